//! A few events of a finished reconstruction, ready to be run again with its settings.

use std::path::Path;
use std::sync::Arc;

use helixa_core::cells::Cells;
use helixa_core::context::{Context, Messages};
use helixa_core::detector::{Description, Detector};
use helixa_core::hits::{Hits, TpcHits};
use helixa_core::schedule::Chain;
use helixa_core::table::Table;
use helixa_core::{Error, Result};
use helixa_io::dataset::Dataset;
use helixa_io::event_range::EventRange;
use helixa_io::events::cells::CellLayout;
use helixa_io::events::input::{self, HitOptions, Supply};
use helixa_io::events::modules::{self, ModuleIds, detector_with_table};
use helixa_io::events::times::StatedTimes;
use helixa_io::events::truth::TruthReader;
use helixa_io::format::memory::Place;
use helixa_io::layout::Layout;
use helixa_io::run_json::RunInfo;
use helixa_io::stream::{Event, Reader};
use helixa_systems::cells::{HostClusterer, without_clustering};

use crate::explain::{Labelled, Product};

/// Every event costs some time, so in a sample it counts as this number of hits more than it has.
const HITS_PER_EMPTY_EVENT: usize = 100;

pub struct Replay {
    pub detector: Arc<Detector>,
    pub chain: Chain,
    pub events: Vec<Labelled>,
}

/// Takes the first events, until they have `enough_hits` in all. Each event comes with its number of hits.
pub fn sample_of<T>(events: impl IntoIterator<Item = Result<(usize, T)>>, enough_hits: usize) -> Result<Vec<T>> {
    let (mut sample, mut hits) = (Vec::new(), 0);
    for event in events {
        let (hit_count, event) = event?;
        sample.push(event);
        hits += hit_count + HITS_PER_EMPTY_EVENT;
        if hits >= enough_hits {
            break;
        }
    }
    Ok(sample)
}

/// The first of some stored events, until they have `enough_hits` in all. It has at least one event, if there is any.
#[derive(Clone, Copy)]
pub struct Sample<'a> {
    /// The numbers of the events to choose from, in ascending order. For `None`, all are.
    pub among: Option<&'a [u64]>,
    pub enough_hits: usize,
}

impl Sample<'_> {
    fn read<T: Send>(self, mut reader: Reader<T>) -> Result<Vec<Event<T>>> {
        if let Some(numbers) = self.among {
            let Some(range) = EventRange::around(numbers.iter().copied()) else { return Ok(Vec::new()) };
            reader.events = range;
        }
        let is_eligible = |number| self.among.is_none_or(|numbers| numbers.binary_search(&number).is_ok());
        let weight =
            |event: &Event<T>| if is_eligible(event.number) { event.ids.len() + HITS_PER_EMPTY_EVENT } else { 0 };
        reader.read_first(self.enough_hits.max(1), weight)
    }
}

/// An input's hits, with the detector that they are in.
pub struct HitFiles<'a> {
    input: Dataset<'a>,
    pub detector: Arc<Detector>,
    module_ids: Option<ModuleIds>,
    /// If the hits are made of cells: where those are, and the settings of the chain that clusters them.
    cells: Option<(CellLayout, toml::Table)>,
}

/// Makes hits of each event's cells as they are read.
pub fn clustered<'a>(cells: Reader<'a, Cells>, clusterer: &'a HostClusterer) -> Reader<'a, Hits> {
    cells.converted(|event| {
        clusterer.hits_of(&event.table).map(|(table, ids)| Event { number: event.number, table, ids })
    })
}

impl<'a> HitFiles<'a> {
    /// Without `modules`, those of the input are taken if it has any. In memory, `modules` may name one of its tables.
    pub fn open(
        input: impl Into<Dataset<'a>>,
        description: Description,
        modules: Option<&Path>,
        reconstruction: Option<&RunInfo>,
        context: &Context,
    ) -> Result<Self> {
        let input = input.into();
        let settings = reconstruction.map(|info| info.settings.clone()).unwrap_or_default();
        let cells = CellLayout::of(input, settings.contains_key("clusters"))?;
        let place = match (modules, &cells, input.path()) {
            (Some(path), ..) => Some(table_named(input, &modules::table_at(path)?)),
            _ if description.tpc.is_some() => None,
            (None, Some(cells), Some(path)) => cells.modules_of(path)?.map(Place::File),
            _ => modules::find(input)?,
        };
        let (detector, module_ids) = detector_with_table(description, place.as_ref(), context)?;
        let mut files = Self { input, detector, module_ids, cells: cells.map(|cells| (cells, settings)) };
        let ignored_columns = reconstruction.map_or(&[][..], |info| &info.ignored_columns);
        let times = StatedTimes::of_hits_or_cells(input, files.cells.as_ref().map(|(cells, _)| cells), ignored_columns);
        let detector = Arc::make_mut(&mut files.detector);
        detector.has_times = !detector.layers.is_empty() && times.are_used_in(detector);
        detector.has_cells = files.cells.is_some();
        Ok(files)
    }

    fn supply(&self) -> Result<Supply<'a>> {
        Ok(match self.input {
            Dataset::Path(path) => Supply::from(path),
            Dataset::Memory(tables) => Supply::in_memory(tables.require("hits")?, self.input.info()?.as_ref()),
        })
    }

    pub fn hits(&self, sample: Sample, options: HitOptions) -> Result<Vec<Event<Hits>>> {
        let options = HitOptions { modules: self.module_ids.as_ref(), ..options };
        if let Some((layout, settings)) = &self.cells {
            let clusterer = HostClusterer::new(settings, &self.detector)?;
            let cells = layout.reader(self.input, &self.detector, options, clusterer.needs_times)?;
            return sample.read(clustered(cells, &clusterer));
        }
        sample.read(input::hits(self.supply()?, &Layout::of(self.input)?, &self.detector, options)?)
    }

    pub fn clusters(&self, sample: Sample, options: HitOptions) -> Result<Vec<Event<TpcHits>>> {
        let tpc = self.detector.description.tpc.as_ref().ok_or_else(|| Error::input("this detector is no TPC"))?;
        sample.read(input::tpc_hits(self.supply()?, tpc, options)?)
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
    /// Reads a sample of the events of `input`, with their `truth`.
    pub fn read(
        input: Dataset,
        info: &RunInfo,
        truth: &TruthReader,
        sample: Sample,
        chain_for: impl FnOnce(&Arc<Detector>) -> Result<Chain>,
        context: &Context,
    ) -> Result<Self> {
        let modules = info.modules.as_ref().map(Path::new);
        let ignored_columns = &info.ignored_columns;
        let files =
            HitFiles::open(input, Description::from_toml(info.detector.clone())?, modules, Some(info), context)?;
        let chain = without_clustering(chain_for(&files.detector)?);
        let space_points_suffice = Product::of(&chain.schedule(&files.detector)?)? == Product::Seeds;
        let options = HitOptions { space_points_suffice, ignored_columns, unit: info.unit, ..HitOptions::new(context) };
        let events = if files.detector.description.tpc.is_some() {
            with_truth(files.clusters(sample, options)?, truth, &files.detector, context)?
        } else {
            with_truth(files.hits(sample, options)?, truth, &files.detector, context)?
        };
        Ok(Self { detector: files.detector, chain, events })
    }
}

fn with_truth(
    events: Vec<Event<impl Table>>,
    truth: &TruthReader,
    detector: &Detector,
    context: &Context,
) -> Result<Vec<Labelled>> {
    let numbers: Vec<_> = events.iter().map(|event| event.number).collect();
    let Some(range) = EventRange::around(numbers.iter().copied()) else { return Ok(Vec::new()) };
    // What the truth lacks is told for all events, when they are evaluated.
    let silent = Context { messages: Messages::default(), ..context.clone() };
    let mut truths = truth.read(range, |number| numbers.binary_search(&number).is_ok(), &silent)?;
    let truths = numbers.iter().map(|number| truths.remove(number));
    Ok(events.into_iter().zip(truths).map(|(event, truth)| Labelled::new(event, truth, detector)).collect())
}
