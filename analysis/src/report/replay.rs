//! A few events of a finished reconstruction, ready to be run again with its settings.

use std::path::Path;
use std::sync::Arc;

use helixa_core::context::Context;
use helixa_core::detector::{Description, Detector};
use helixa_core::hits::{Hits, TpcHits};
use helixa_core::schedule::Chain;
use helixa_core::{Error, Result};
use helixa_io::dataset::Dataset;
use helixa_io::events::input::{self, HitOptions, Supply};
use helixa_io::events::modules::{self, ModuleIds, detector_with_table};
use helixa_io::events::truth::{ByEvent, EventTruth};
use helixa_io::format::memory::Place;
use helixa_io::layout::Layout;
use helixa_io::run_json::RunInfo;
use helixa_io::stream::{Event, Reader, Stream};

use crate::explain::{Labelled, Product};

/// Every event costs some time, so in a sample it counts as this number of hits more than it has.
const HITS_PER_EMPTY_EVENT: usize = 100;

pub struct Replay {
    pub detector: Arc<Detector>,
    pub chain: Chain,
    pub events: Vec<Labelled>,
}

/// Takes the first events, until they have `enough_hits` in all. Each event comes with its number of hits.
pub fn sample_of<T>(events: impl IntoIterator<Item = Result<(T, usize)>>, enough_hits: usize) -> Result<Vec<T>> {
    let (mut sample, mut hits) = (Vec::new(), 0);
    for event in events {
        let (event, hit_count) = event?;
        sample.push(event);
        hits += hit_count + HITS_PER_EMPTY_EVENT;
        if hits >= enough_hits {
            break;
        }
    }
    Ok(sample)
}

/// An input's hits, with the detector that they are in.
pub struct HitFiles<'a> {
    input: Dataset<'a>,
    pub detector: Arc<Detector>,
    module_ids: Option<ModuleIds>,
}

impl<'a> HitFiles<'a> {
    /// Without `modules`, those of the input are taken if it has any. In memory, `modules` may name one of its tables.
    pub fn open(
        input: impl Into<Dataset<'a>>,
        description: Description,
        modules: Option<&Path>,
        context: &Context,
    ) -> Result<Self> {
        let input = input.into();
        let place = match modules {
            Some(path) => Some(table_named(input, path)),
            None if description.tpc.is_some() => None,
            None => modules::find(input)?,
        };
        let (detector, module_ids) = detector_with_table(description, place.as_ref(), context)?;
        Ok(Self { input, detector, module_ids })
    }

    fn supply(&self) -> Result<Supply<'a>> {
        Ok(match self.input {
            Dataset::Path(path) => Supply::from(path),
            Dataset::Memory(tables) => Supply::in_memory(tables.require("hits")?, self.input.info()?.as_ref()),
        })
    }

    /// Reads the hits of the events with these ascending numbers. For `None`, it reads the first event.
    pub fn hits(&self, numbers: Option<&[u64]>, options: HitOptions) -> Result<Vec<Event<Hits>>> {
        let options = HitOptions { modules: self.module_ids.as_ref(), ..options };
        self.choose(&input::hits(self.supply()?, &Layout::of(self.input)?, &self.detector, options)?, numbers)
    }

    /// Reads the TPC clusters of the events with these ascending numbers. For `None`, it reads the first event.
    pub fn clusters(&self, numbers: Option<&[u64]>, options: HitOptions) -> Result<Vec<Event<TpcHits>>> {
        let tpc = self.detector.description.tpc.as_ref().ok_or_else(|| Error::input("this detector is no TPC"))?;
        self.choose(&input::tpc_hits(self.supply()?, tpc, options)?, numbers)
    }

    fn choose<T: Send>(&self, reader: &Reader<T>, numbers: Option<&[u64]>) -> Result<Vec<Event<T>>> {
        // Only helixa's own folders are sorted by event. In any other file, more rows of an event may follow at the
        // very end.
        let is_in_order = self.input.path().is_some_and(Path::is_dir) && self.input.info()?.is_some();
        let wanted = numbers.map_or(1, <[u64]>::len);
        let consume = |stream: Stream<T>| {
            let mut chosen = Vec::new();
            for event in stream.events {
                let is_wanted = |event: &Event<T>| numbers.is_none_or(|all| all.binary_search(&event.number).is_ok());
                chosen.extend(Some(event?).filter(|event| chosen.len() < wanted && is_wanted(event)));
                if is_in_order && chosen.len() == wanted {
                    break;
                }
            }
            Ok(chosen)
        };
        reader.stream(consume, || ())
    }
}

/// Returns the input's table of that name if it is in memory and has one, or else the file.
fn table_named<'a>(input: Dataset<'a>, path: &Path) -> Place<'a> {
    let in_memory = match input {
        Dataset::Memory(tables) => path.to_str().and_then(|name| tables.table(name)),
        Dataset::Path(_) => None,
    };
    in_memory.map_or_else(|| Place::File(path.to_owned()), Place::Memory)
}

impl Replay {
    /// Reads a sample of the events with these ascending `numbers`, and takes their truth out of `truths`.
    pub fn read<'a>(
        input: impl Into<Dataset<'a>>,
        info: &RunInfo,
        truths: &mut ByEvent<EventTruth>,
        numbers: &[u64],
        enough_hits: usize,
        chain_for: impl FnOnce(&Arc<Detector>) -> Result<Chain>,
        context: &Context,
    ) -> Result<Self> {
        let modules = info.modules.as_ref().map(Path::new);
        let ignored_columns = &info.ignored_columns;
        let files = HitFiles::open(input, Description::from_toml(info.detector.clone())?, modules, context)?;
        let chain = chain_for(&files.detector)?;
        let space_points_suffice = Product::of(&chain.schedule(&files.detector)?)? == Product::Seeds;
        let hits_of = |number| truths.get(number).map_or(0, |truth| truth.hit_ids.len());
        let numbers = sample_of(numbers.iter().map(|number| Ok((*number, hits_of(number)))), enough_hits)?;
        let options = HitOptions { space_points_suffice, ignored_columns, unit: info.unit, ..HitOptions::new(context) };
        let events = if files.detector.description.tpc.is_some() {
            Labelled::take_truth(files.clusters(Some(&numbers), options)?, truths, &files.detector)
        } else {
            Labelled::take_truth(files.hits(Some(&numbers), options)?, truths, &files.detector)
        };
        Ok(Self { detector: files.detector, chain, events })
    }
}
