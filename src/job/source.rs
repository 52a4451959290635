//! How a job reads its input, and which detector and chain go with it.

use std::path::PathBuf;
use std::sync::Arc;

use helixa_analysis::evaluate::TrackKind;
use helixa_analysis::explain::{Labelled, LabelledEvents, Product};
use helixa_analysis::report::clustered;
use helixa_core::cells::Cells;
use helixa_core::context::Context;
use helixa_core::detector::{Description, Detector};
use helixa_core::hits::{Hits, TpcHits};
use helixa_core::results::TrackList;
use helixa_core::schedule::Chain;
use helixa_core::settings::Resolved;
use helixa_core::table::Table;
use helixa_core::{Error, Result};
use helixa_io::dataset::Dataset;
use helixa_io::events::cells::CellLayout;
use helixa_io::events::input::{self, HitOptions, Supply};
use helixa_io::events::modules::{self, ModuleIds, detector_with_table};
use helixa_io::events::times::StatedTimes;
use helixa_io::folder::folder_of;
use helixa_io::format::memory::Place;
use helixa_io::layout::Layout;
use helixa_io::store::Guard;
use helixa_io::stream::Reader;
use helixa_io::unit::Unit;
use helixa_systems::cells::{HostClusterer, without_clustering};

use super::environment::Environment;
use super::run_folder::parts_of_run;
use crate::config::{ChangedKeys, Config, DEFAULT_DETECTOR, Definition, Kind};

/// The documents that a job with an input can change.
pub(super) const DOCUMENTS: [Kind; 2] = [Kind::Detector, Kind::Chain];

/// What is `None` comes with the input.
#[derive(Clone, Debug, Default)]
pub struct Source {
    pub detector: Option<Definition>,
    /// A table of exact sensor planes.
    pub modules: Option<PathBuf>,
    /// By default, the one that the detector names.
    pub chain: Option<Definition>,
    /// Columns of the hits that are not to be read.
    pub ignored_columns: Vec<String>,
    /// That of the lengths and uncertainties in the input.
    pub unit: Option<Unit>,
}

/// The table that a chain starts from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Start {
    Cells,
    Hits,
    TpcHits,
    Tracks,
}

/// A chain with the detector that its input needs.
pub(super) struct Prepared {
    pub source: Source,
    pub detector: Arc<Detector>,
    pub chain: Chain,
    pub start: Start,
    pub stated_times: StatedTimes,
    /// The stages' wording for each thing that they count in an event.
    pub explanations: Vec<(&'static str, String)>,
    pub changed_keys: ChangedKeys,
    /// The section from which the chain's settings were derived, if they were.
    pub tracking: Option<Resolved>,
    /// Whether the chain makes tracks from hits.
    finds_tracks: bool,
    settings_files: Vec<PathBuf>,
    module_ids: Option<ModuleIds>,
    /// `None` unless the chain starts from hits on layers.
    layout: Option<Layout>,
    cell_layout: Option<CellLayout>,
    needs_cell_times: bool,
    /// Makes hits of the cells as they are read, for a chain that has been relieved of that.
    clusterer: Option<HostClusterer>,
}

impl Source {
    pub(super) fn prepare(&self, input: Dataset, mut config: Config, environment: &Environment) -> Result<Prepared> {
        let stated = self.stated_detector(input, &mut config)?;
        let is_stated = stated.is_some();
        // A chain that reads no hits can do with any detector.
        let description = stated.map_or_else(|| config.detector(DEFAULT_DETECTOR), Ok)?;
        let mut nominal = Detector::new(description)?;
        let cell_layout = if nominal.layers.is_empty() { None } else { CellLayout::of(input, config.wants_cells())? };
        let stated_times = StatedTimes::of_hits_or_cells(input, cell_layout.as_ref(), &self.ignored_columns);
        nominal.has_cells = cell_layout.is_some();
        nominal.awaits_modules = true;
        nominal.has_times = !nominal.layers.is_empty() && stated_times.are_used_in(&nominal);
        let nominal = Arc::new(nominal);
        let chain = config.chain(self.chain_of(&nominal), &nominal)?;
        let schedule = chain.schedule(&nominal)?;
        let start = match schedule.inputs() {
            inputs if inputs.contains(&"fired_cells") => Start::Cells,
            inputs if inputs.contains(&"hits") => Start::Hits,
            inputs if inputs.contains(&"tpc_hits") => Start::TpcHits,
            _ => Start::Tracks,
        };
        if self.modules.is_some() && nominal.description.tpc.is_some() {
            return Err(Error::input("`--modules` is for layers of sensors, and this detector is a TPC"));
        }
        let tracking = config.tracking(&self.chain_of(&nominal))?;
        let mut prepared = Prepared {
            tracking,
            source: self.clone(),
            detector: nominal,
            chain,
            start,
            stated_times,
            explanations: schedule.note_explanations(),
            changed_keys: config.changed_keys(),
            finds_tracks: schedule.stages().any(|(_, written)| written.contains(&"track_hits")),
            settings_files: config.files(),
            module_ids: None,
            layout: None,
            cell_layout,
            needs_cell_times: schedule.inputs().contains(&"cell_times"),
            clusterer: None,
        };
        if matches!(start, Start::Cells | Start::Hits) {
            if !is_stated {
                return Err(no_detector_in(input));
            }
            prepared.layout = (start == Start::Hits).then(|| Layout::of(input)).transpose()?;
            prepared.read_modules(input, environment)?;
            if start == Start::Cells {
                // Only now can the masked cells be checked.
                prepared.chain.schedule(&prepared.detector)?;
            }
            let Detector { description, modules, .. } = &*prepared.detector;
            if description.defects.names_known_modules() {
                description.defects.check_dead_modules(modules.layer.len() as u32)?;
            }
        }
        Ok(prepared)
    }

    pub(super) fn chain_of(&self, detector: &Detector) -> Definition {
        self.chain.clone().unwrap_or_else(|| (&detector.description.chain).into())
    }

    /// The job's own detector, or else the one in the input's `run.json`.
    fn stated_detector(&self, input: Dataset, config: &mut Config) -> Result<Option<Description>> {
        if let Some(path) = input.path().filter(|path| !path.exists()) {
            return Err(Error::input("no such file or folder").at(path.display()));
        }
        if let Some(definition) = &self.detector {
            return config.detector(definition).map(Some);
        }
        if let Some(info) = input.info()? {
            return config.detector_from(info.detector).map(Some);
        }
        match input.path().and_then(parts_of_run) {
            Some([simulation, _]) => {
                let cause = format!("`run` wrote this folder; its events are in {}", simulation.display());
                Err(Error::input(cause).at(input.name().display()))
            }
            None => Ok(None),
        }
    }
}

pub(super) fn no_detector_in(input: Dataset) -> Error {
    let place = input.path().map_or(input.name(), folder_of);
    Error::input(format!("give `--detector`: {} has no run.json that names one", place.display()))
}

impl Prepared {
    /// Replaces the modules that the detector lays out by exact ones, if the job or the input has any.
    fn read_modules(&mut self, input: Dataset, environment: &Environment) -> Result<()> {
        let table = match (&self.source.modules, &self.cell_layout, input.path()) {
            (Some(path), ..) => Some(Place::File(modules::table_at(path)?)),
            (None, Some(cells), Some(path)) => cells.modules_of(path)?.map(Place::File),
            _ => modules::find(input)?,
        };
        if let (Some(Place::File(path)), Some(stated)) = (&table, &mut self.source.modules) {
            stated.clone_from(path);
        }
        if let (Some(Place::File(path)), None) = (&table, &self.source.modules) {
            environment.messages().status(format!("modules: {}", path.display()));
        }
        let Detector { has_times, has_cells, .. } = *self.detector;
        if table.is_some() {
            let description = self.detector.description.clone();
            (self.detector, self.module_ids) = detector_with_table(description, table.as_ref(), &environment.context)?;
        }
        let detector = Arc::make_mut(&mut self.detector);
        (detector.has_times, detector.has_cells, detector.awaits_modules) = (has_times, has_cells, false);
        Ok(())
    }

    /// Makes the chain start from hits. Any cells are then clustered on the host while they are read.
    pub fn starting_from_hits(mut self) -> Result<Self> {
        if self.start == Start::Cells {
            self.clusterer = Some(HostClusterer::new(&self.chain.settings, &self.detector)?);
            (self.chain, self.start) = (without_clustering(self.chain), Start::Hits);
        }
        Ok(self)
    }

    pub fn cells<'a>(&'a self, input: Dataset<'a>, context: &'a Context) -> Result<Reader<'a, Cells>> {
        let layout = self.cell_layout.as_ref().expect("the chain starts from cells");
        layout.reader(input, &self.detector, self.hit_options(context), self.needs_cell_times)
    }

    pub fn track_kind(&self) -> TrackKind {
        TrackKind::of(&self.detector.description, &self.chain)
    }

    pub fn has_table_of_modules(&self) -> bool {
        self.module_ids.is_some()
    }

    /// Protects all that the job reads from being replaced by what it writes.
    pub fn guard(&self, input: Dataset, force: bool) -> Guard {
        let guard = Guard::new(force).reading(&self.settings_files).reading(&self.source.modules);
        match input.path() {
            None => guard,
            Some(path) if self.start == Start::Tracks => guard.reading_results(path),
            Some(path) => guard.reading_events(path),
        }
    }

    pub fn hits<'a>(&'a self, input: Dataset<'a>, context: &'a Context) -> Result<Reader<'a, Hits>> {
        if let Some(clusterer) = &self.clusterer {
            return Ok(clustered(self.cells(input, context)?, clusterer));
        }
        let layout =
            self.layout.as_ref().ok_or_else(|| Error::input("this chain does not start from hits on layers"))?;
        input::hits(supply(input, "hits")?, layout, &self.detector, self.hit_options(context))
    }

    pub fn tpc_hits<'a>(&'a self, input: Dataset<'a>, context: &'a Context) -> Result<Reader<'a, TpcHits>> {
        let tpc = self.detector.description.tpc.as_ref().expect("the chain was checked against the detector");
        input::tpc_hits(supply(input, "hits")?, tpc, self.hit_options(context))
    }

    pub fn tracks<'a>(&self, input: Dataset<'a>, context: &Context) -> Result<Reader<'a, TrackList>> {
        input::track_list(supply(input, "tracks")?, self.source.unit, context)
    }

    /// Reads all events with their truth into memory, for a chain that finds tracks or seeds.
    pub fn read_labelled(&self, input: Dataset, environment: &Environment) -> Result<Vec<Labelled>> {
        let read = || self.stream_labelled(input, None, &environment.context, |events, _| events.collect());
        environment.while_busy("reading hits", read)
    }

    /// Streams the events with their truth as [`Labelled::stream`] does, or only the `first` few of them.
    pub fn stream_labelled<R>(
        &self,
        input: Dataset,
        first: Option<usize>,
        context: &Context,
        consume: impl FnMut(LabelledEvents, Option<usize>) -> Result<R>,
    ) -> Result<R> {
        Product::of(&self.chain.schedule(&self.detector)?)?;
        match self.start {
            Start::TpcHits => self.with_truth(self.tpc_hits(input, context)?, input, first, context, consume),
            _ => self.with_truth(self.hits(input, context)?, input, first, context, consume),
        }
    }

    fn with_truth<T: Table, R>(
        &self,
        mut hits: Reader<T>,
        input: Dataset,
        first: Option<usize>,
        context: &Context,
        mut consume: impl FnMut(LabelledEvents, Option<usize>) -> Result<R>,
    ) -> Result<R> {
        first.map_or(Ok(()), |count| hits.end_after(count, |_| 1))?;
        let most = first.unwrap_or(usize::MAX);
        Labelled::stream(&hits, input, &self.detector, context, |events, count| {
            // Any further events are read too, since only the end of the stream shows that the first are complete.
            let wanted = events.enumerate().filter(|(index, event)| *index < most || event.is_err());
            consume(&mut wanted.map(|(_, event)| event), count.map(|count| count.min(most)).or(first))
        })
    }

    fn hit_options<'a>(&'a self, context: &'a Context) -> HitOptions<'a> {
        HitOptions {
            modules: self.module_ids.as_ref(),
            ignored_columns: &self.source.ignored_columns,
            unit: self.source.unit,
            space_points_suffice: !self.finds_tracks,
            ..HitOptions::new(context)
        }
    }
}

fn supply<'a>(input: Dataset<'a>, table: &str) -> Result<Supply<'a>> {
    match input {
        Dataset::Path(path) => Ok(Supply::from(path)),
        Dataset::Memory(tables) => Ok(Supply::in_memory(tables.require(table)?, input.info()?.as_ref())),
    }
}
