//! A detector, a scenario and a seed, ready to be simulated.

use std::ops::Range;
use std::sync::Arc;

use bevy_ecs::prelude::Resource;
use helixa_core::detector::Detector;
use helixa_core::table::{Companion, Table};
use helixa_core::{Error, Result};

use crate::event::SimulatedEvent;
use crate::history::Records;
use crate::model::Model;
use crate::recorded::Fetcher;
use crate::scenario::Scenario;
use crate::twin::Scratch;

#[derive(Clone, Resource)]
pub struct Simulator {
    pub(crate) detector: Arc<Detector>,
    pub(crate) model: Arc<Model>,
    pub(crate) scenario: Scenario,
}

impl Simulator {
    pub fn new(detector: Arc<Detector>, scenario: Scenario, seed: u64) -> Self {
        Self { model: Arc::new(Model::new(&detector, &scenario, seed)), detector, scenario }
    }

    /// Whether the host must fetch HepMC records for each event.
    pub fn reads_files(&self) -> bool {
        self.scenario.signal_records.is_some() || self.scenario.pileup_records.is_some()
    }

    pub fn writes_cells(&self) -> bool {
        self.scenario.writes_cells()
    }

    /// Fails if a dead module does not exist, or if the HepMC signal file is too short for these events.
    pub fn check(&self, events: Range<u64>) -> Result<()> {
        self.scenario.check_against(&self.detector.description.beam)?;
        if self.writes_cells() {
            self.detector.check_can_have_cells()?;
        }
        self.detector.description.defects.check_dead_modules(self.detector.modules.rows() as u32)?;
        let Some(records) = &self.scenario.signal_records else { return Ok(()) };
        if self.scenario.hepmc.repeat || events.is_empty() || events.end <= records.count() as u64 {
            return Ok(());
        }
        let cause = format!(
            "the file has {} events, too few to simulate events {} to {}; ask for fewer, or set `hepmc.repeat=true` \
             to use its events again",
            records.count(),
            events.start,
            events.end - 1
        );
        Err(Error::input(cause).at(records.path.display()))
    }

    /// # Panics
    /// If [`Self::try_event`] fails.
    pub fn event(&self, number: u64) -> SimulatedEvent {
        self.try_event(number).unwrap_or_else(|error| panic!("{error}"))
    }

    /// Simulates one event on the CPU.
    ///
    /// Fails if the event is too large to be read again, or if the temporary copy of a HepMC file cannot be read back.
    pub fn try_event(&self, number: u64) -> Result<SimulatedEvent> {
        let mut event = SimulatedEvent::default();
        self.with_records(number, |records| Scratch::default().simulate(&self.model, records, number, &mut event))?;
        event.check_last(number)?;
        if self.model.has_times {
            *event.hits.companion_mut() = Companion::of(event.hit_times.clone());
        }
        Ok(event)
    }

    /// Estimates an event's number of hits within a few milliseconds, from some of its particles.
    pub fn estimate_hits(&self, number: u64) -> Result<usize> {
        self.with_records(number, |records| Scratch::default().estimate_hits(&self.model, records, number))
    }

    fn with_records<T>(&self, number: u64, work: impl FnOnce(Records) -> T) -> Result<T> {
        let (mut collisions, mut particles) = Default::default();
        Fetcher { collisions: &mut collisions, particles: &mut particles }.add_event(
            &self.scenario,
            &self.model,
            number,
        )?;
        Ok(work(Records { collisions: &collisions, particles: &particles }))
    }
}
