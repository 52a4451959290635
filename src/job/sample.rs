//! Which events a job simulates.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use helixa_analysis::evaluate::beam_line;
use helixa_analysis::explain::Labelled;
use helixa_core::detector::Detector;
use helixa_core::engine::Engine;
use helixa_core::hits::{EventNumber, EventNumbers};
use helixa_core::schedule::{Chain, Placement, Plugin, Slot};
use helixa_core::table::Table;
use helixa_core::{Error, Result};
use helixa_io::events::modules::detector_with;
use helixa_io::events::simulated;
use helixa_io::events::truth::EventTruth;
use helixa_io::format::batch::NamedBatch;
use helixa_io::run_json::{Contents, RunInfo};
use helixa_io::store::Folder;
use helixa_sim::{Simulator, check_size};

use super::checks::warn_of_simulation_settings;
use super::environment::Environment;
use crate::config::{Config, DEFAULT_DETECTOR, DEFAULT_SCENARIO, Definition, scenario_for};

/// Other programs read event numbers as signed integers.
const MAX_FIRST_EVENT: u64 = i64::MAX as u64;

/// A detector, what collides in it, and which events of that are wanted.
#[derive(Clone, Debug)]
pub struct Sample {
    pub detector: Definition,
    /// A table of exact sensor planes, in place of those that the detector lays out.
    pub modules: Option<PathBuf>,
    pub scenario: Definition,
    pub events: u32,
    pub first_event: u64,
    pub seed: u64,
}

impl Default for Sample {
    fn default() -> Self {
        Self {
            detector: DEFAULT_DETECTOR.into(),
            modules: None,
            scenario: DEFAULT_SCENARIO.into(),
            events: 100,
            first_event: 0,
            seed: 1,
        }
    }
}

/// A [`Sample`] that is ready to be simulated.
pub(super) struct Simulation {
    pub detector: Arc<Detector>,
    pub scenario_name: Definition,
    pub simulator: Simulator,
    /// The simulator as a stage.
    pub stage: Plugin,
    pub info: RunInfo,
    numbers: Range<u64>,
}

impl Sample {
    pub(super) fn prepare(&self, config: &mut Config, environment: &Environment) -> Result<Simulation> {
        if self.first_event > MAX_FIRST_EVENT {
            return Err(Error::input(format!("`--first-event` must be at most {MAX_FIRST_EVENT}")));
        }
        let numbers = self.first_event..self.first_event + u64::from(self.events);
        let description = config.detector(&self.detector)?;
        let (detector, _) = detector_with(description, self.modules.as_deref(), &environment.context)?;
        let scenario_name = scenario_for(&self.scenario, &detector.description);
        let scenario = config.scenario(&scenario_name)?;
        let mut info = RunInfo::new(Contents::Simulation, &detector.description, &scenario.settings());
        info.events = self.events.into();
        info.first_event = Some(self.first_event);
        info.seed = Some(self.seed);
        let simulator = Simulator::new(detector.clone(), scenario, self.seed);
        simulator.check(numbers.clone())?;
        warn_of_simulation_settings(config, &detector, &info, self.modules.is_some(), environment.messages());
        let stage = simulator.clone().plugin();
        Ok(Simulation { detector, scenario_name, simulator, stage, info, numbers })
    }
}

impl Simulation {
    pub fn numbers(&self) -> Range<u64> {
        self.numbers.clone()
    }

    pub fn count(&self) -> usize {
        self.info.events as usize
    }

    /// The simulator's tables that its files are made of.
    pub fn tables(&self) -> Vec<&'static str> {
        let hits: &[_] = if self.detector.description.tpc.is_some() { &["tpc_hits"] } else { &["hits", "hit_extras"] };
        let times: &[_] = if self.detector.has_times { &["hit_times"] } else { &[] };
        let cells = ["fired_cells", "cell_times", "truth_cells", "cell_links"];
        let [hits, times] = if self.simulator.writes_cells() { [&cells[..], &[]] } else { [hits, times] };
        [hits, times, &["hit_ids", "truth", "particles", "ancestors", "collisions"]].concat()
    }

    /// The `run.json` of these events if `engine` has simulated them, since their last digits depend on the device.
    pub fn info_from(&self, engine: &Engine) -> RunInfo {
        let mut info = self.info.clone();
        if engine.is_on_gpu(self.stage.name) {
            let (backend, device) = engine.device();
            (info.backend, info.device) = (backend.to_owned(), device);
        }
        info
    }

    /// The chain that only simulates.
    pub fn chain(&self) -> Chain {
        // The truth names the cells' clusters, which the stage of the reconstruction finds.
        let connecting = helixa_systems::plugins().into_iter().filter(|stage| stage.writes("cell_links"));
        let plugins = [self.stage.clone()].into_iter().chain(connecting.filter(|_| self.simulator.writes_cells()));
        Chain { plugins: plugins.collect(), settings: toml::Table::new() }
    }

    /// The table `modules`, and every other table without rows.
    pub fn examples(&self) -> Result<Vec<NamedBatch>> {
        let unused = Slot::new(self.chain().schedule(&self.detector)?, &Placement::default(), &[])?;
        let mut examples = simulated::batches(&self.detector, &unused, &[]);
        if self.detector.description.tpc.is_none() {
            examples.push(simulated::modules(&self.detector));
        }
        Ok(examples)
    }

    pub fn folder(&self, name: &'static str) -> Result<Folder> {
        Ok(Folder { name, contents: Contents::Simulation, examples: self.examples()? })
    }

    /// Roughly the size of the first event, from which that of a GPU's batches follows.
    pub fn hits_per_event(&self) -> Result<usize> {
        self.simulator.estimate_hits(self.numbers.start)
    }

    /// Simulates the event with this index again, with its truth. That is quicker than reading its files.
    pub fn labelled(&self, index: usize) -> Result<Labelled> {
        let number = self.numbers.start + index as u64;
        let description = &self.detector.description;
        let event = self.simulator.try_event(number)?;
        let hits: Box<dyn Table> =
            if description.tpc.is_some() { Box::new(event.tpc_hits) } else { Box::new(event.hits) };
        let truth = EventTruth {
            hit_ids: event.ids.hit_id,
            truth: event.truth,
            particles: event.particles,
            collisions: Some(event.collisions),
            ..EventTruth::default()
        };
        Ok(Labelled { number, hits, truth, beam: beam_line(description) })
    }
}

/// Runs a slot whose first stage is the simulator.
pub(super) fn run_events(slot: &mut Slot, numbers: &[u64]) -> Result<()> {
    let mut table = EventNumbers::default();
    for &event in numbers {
        table.push(EventNumber { event });
        table.end_event();
    }
    slot.run(&[&table])?;
    numbers.iter().enumerate().try_for_each(|(event, &number)| check_size(number, |table| slot.rows_in(table, event)))
}
