//! The events that some arguments ask to simulate.

use std::ops::Range;
use std::sync::Arc;

use helixa_core::Result;
use helixa_core::detector::Detector;
use helixa_core::hits::{EventNumber, EventNumbers};
use helixa_core::schedule::{Placement, Slot};
use helixa_core::table::Table;
use helixa_sim::{SimulatedEvent, Simulator};

use super::arguments::{Common, Events};
use crate::config::Config;
use helixa_analysis::evaluate;
use helixa_analysis::explain::Labelled;
use helixa_analysis::report::{CutFlow, Replay, sample_of};
use helixa_core::schedule::Chain;
use helixa_io::events::modules::detector_with;
use helixa_io::events::simulated;
use helixa_io::events::truth::EventTruth;
use helixa_io::format::batch::NamedBatch;
use helixa_io::run_json::{Contents, RunInfo};
use helixa_io::store::Folder;

pub struct Simulation<'a> {
    events: &'a Events,
    pub detector: Arc<Detector>,
    pub simulator: Simulator,
    /// The chain of its one stage.
    pub chain: Chain,
    pub info: RunInfo,
}

impl<'a> Simulation<'a> {
    pub fn new(events: &'a Events, config: &mut Config, common: &Common) -> Result<Self> {
        let (detector, _) = detector_with(
            config.detector(&events.detector)?,
            events.modules.as_deref(),
            crate::cli::console::context(),
        )?;
        let scenario = config.scenario(&events.scenario)?;
        let info = RunInfo {
            events: events.events.into(),
            first_event: Some(events.first_event),
            seed: Some(events.seed),
            ..RunInfo::new(Contents::Simulation, &detector.description, &scenario.settings())
        };
        common.limit_threads();
        let simulator = Simulator::new(detector.clone(), scenario, events.seed);
        simulator.check(events.first_event..events.first_event + u64::from(events.events))?;
        let chain = Chain {
            plugins: vec![simulator.clone().plugin(crate::cli::console::context().threads.clone())],
            settings: toml::Table::new(),
        };
        Ok(Self { events, detector, simulator, chain, info })
    }

    /// The table `modules`, and every other without rows.
    pub fn first_sheets(&self) -> Result<Vec<NamedBatch>> {
        let unused = Slot::new(self.chain.schedule(&self.detector)?, &Placement::default(), &[])?;
        let mut sheets = simulated::batches(&unused, &[]);
        sheets.extend(self.detector.description.tpc.is_none().then(|| simulated::modules(&self.detector)));
        Ok(sheets)
    }

    pub fn folder(&self, name: &'static str) -> Result<Folder> {
        Ok(Folder { name, contents: Contents::Simulation, examples: self.first_sheets()? })
    }

    pub fn count(&self) -> usize {
        self.events.events as usize
    }

    /// Simulates the first events again, which is quicker than reading their files.
    pub fn replay(&self, chain: Chain) -> Result<Replay> {
        let (description, first) = (&self.detector.description, self.events.first_event);
        let event = |number| {
            let SimulatedEvent { hits, tpc_hits, ids, truth, particles, .. } = self.simulator.try_event(number)?;
            let hits: Box<dyn Table> = if description.tpc.is_some() { Box::new(tpc_hits) } else { Box::new(hits) };
            let (rows, truth) =
                (hits.rows(), EventTruth { hit_ids: ids.hit_id, truth, particles, ..EventTruth::default() });
            Ok((Labelled { number, hits, truth, beam: evaluate::beam_line(description) }, rows))
        };
        let events = sample_of((first..first + u64::from(self.events.events)).map(event), CutFlow::ENOUGH_HITS)?;
        Ok(Replay { detector: self.detector.clone(), chain, events })
    }

    /// Runs a slot on some of the events, and returns their numbers.
    pub fn run(&self, slot: &mut Slot, range: Range<usize>) -> Result<Vec<u64>> {
        let mut numbers = EventNumbers::default();
        for index in range {
            numbers.push(EventNumber { event: self.events.first_event + index as u64 });
            numbers.end_event();
        }
        slot.run(&[&numbers]).map(|()| numbers.event)
    }
}
