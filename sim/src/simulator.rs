//! Simulates whole events: generation, transport and readout.

use std::ops::Range;
use std::sync::Arc;

use bevy_ecs::prelude::Resource;
use glam::DVec3;
use helixa_core::detector::Detector;
use helixa_core::reading::MAX_ROWS_PER_EVENT;
use helixa_core::table::Table;
use helixa_core::{Error, Result};

use crate::collision::GeneratedCollision;
use crate::event::SimulatedEvent;
use crate::generate;
use crate::particle_tables::ParticleTables;
use crate::random::{Purpose, Random, gaussian_vector, poisson, stream};
use crate::readout::{ModuleReadout, PadReadout, read_out};
use crate::scenario::Scenario;
use crate::transport::{History, Transport};
use crate::truth::{Collision, Collisions};

#[derive(Clone, Resource)]
pub struct Simulator {
    pub(crate) detector: Arc<Detector>,
    transport: Arc<Transport>,
    scenario: Scenario,
    seed: u64,
}

impl Simulator {
    pub fn new(detector: Arc<Detector>, scenario: Scenario, seed: u64) -> Self {
        Self { transport: Arc::new(Transport::new(&detector, &scenario.physics)), detector, scenario, seed }
    }

    /// Fails if a dead module does not exist, or if the HepMC signal file is too short for these events.
    pub fn check(&self, events: Range<u64>) -> Result<()> {
        let modules = self.detector.modules.rows();
        if let Some(id) = self.detector.description.defects.dead_modules.iter().find(|&&id| id as usize >= modules) {
            let last = modules - 1;
            return Err(Error::input(format!(
                "setting `defects.dead_modules`: the detector has no module {id}, only 0 to {last}"
            )));
        }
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

    /// Fails if the event is too large to be read again, or if the temporary copy of a HepMC file cannot be read back.
    pub fn try_event(&self, number: u64) -> Result<SimulatedEvent> {
        let mut event = SimulatedEvent::default();
        let history = self.collide(number, &mut event.collisions)?;
        self.read_out(number, &history, &mut event);
        event.tables().into_iter().for_each(Table::end_event);
        event.check_size(number, MAX_ROWS_PER_EVENT)?;
        Ok(event)
    }

    /// Generates the signal and the pile-up of an event, and follows their particles through the detector.
    fn collide(&self, number: u64, collisions: &mut Collisions) -> Result<History> {
        let generation_random = &mut stream(self.seed, number, Purpose::Generation);
        let transport_random = &mut stream(self.seed, number, Purpose::Transport);
        let mut history = History::default();
        let mut add_collision = |random: &mut Random, generated: GeneratedCollision| {
            let vertex_id = collisions.rows() as u32;
            let position = self.draw_vertex(random, &generated);
            let [x, y, z] = position.as_vec3().to_array();
            collisions.push(Collision { vertex_id: vertex_id.into(), x, y, z });
            self.transport.run(transport_random, &generated, vertex_id, position, &mut history);
        };
        if let Some(signal) = generate::signal(generation_random, &self.scenario, number)? {
            add_collision(generation_random, signal);
        }
        for _ in 0..poisson(generation_random, self.scenario.collisions.pileup) {
            let pileup = generate::pileup(generation_random, &self.scenario)?;
            add_collision(generation_random, pileup);
        }
        Ok(history)
    }

    fn read_out(&self, number: u64, history: &History, event: &mut SimulatedEvent) {
        let random = &mut stream(self.seed, number, Purpose::Readout);
        let physics = &self.scenario.physics;
        let particles = ParticleTables::new(&self.detector, &history.particles);
        if let Some(chamber) = &self.transport.chamber {
            read_out(&PadReadout { chamber, physics }, physics, random, &history.crossings, particles, event);
        } else {
            let modules = ModuleReadout { detector: &self.detector, geometry: &self.transport.geometry, physics };
            read_out(&modules, physics, random, &history.crossings, particles, event);
        }
    }

    fn draw_vertex(&self, random: &mut Random, collision: &GeneratedCollision) -> DVec3 {
        if collision.is_from_file && !self.scenario.hepmc.beam_spot {
            return collision.position;
        }
        let beam = &self.detector.description.beam;
        let spread = DVec3::new(beam.sigma_xy, beam.sigma_xy, beam.sigma_z) * gaussian_vector(random);
        collision.position + DVec3::new(beam.x, beam.y, beam.z) + spread
    }
}

#[cfg(test)]
mod tests {
    use helixa_core::hits::HitId;

    use super::*;

    #[test]
    fn an_event_that_cannot_be_read_again_is_refused() {
        let event =
            SimulatedEvent { ids: (0..3).map(|hit_id| HitId { hit_id }).collect(), ..SimulatedEvent::default() };
        assert!(event.check_size(7, 3).is_ok());
        let message = event.check_size(7, 2).unwrap_err().to_string();
        assert!(message.starts_with("event 7 has 3 rows of `hits`"), "{message}");
    }
}
