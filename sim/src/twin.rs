//! The simulator on the CPU, one event at a time, so that all of it stays in a core's cache.

use helixa_core::table::Table;
use helixa_shaders::simulation::family::{Census, Description, Register, count_family, register_family};
use helixa_shaders::simulation::generate::{
    Emitter, count_pileup, event_stream, generate_primary, prepare_emitter, signal_emitters,
};
use helixa_shaders::simulation::history::{Birth, History};

use crate::event::SimulatedEvent;
use crate::history::{EventHistory, Lists, Records};
use crate::model::Model;
use crate::readout::Readout;
use crate::transport::Transport;
use crate::truth::{Ancestor, Collision, Particle};

/// An estimate of an event's hits follows about this many of its primaries.
const PRIMARIES_OF_ESTIMATE: usize = 1000;

/// Working memory, which is kept from event to event.
#[derive(Default)]
pub struct Scratch {
    lists: Lists,
    transport: Transport,
    readout: Readout,
}

/// What both tables say of a particle.
#[inline(always)]
fn as_ancestor(birth: &Birth, description: &Description) -> Ancestor {
    let &Description { pt, eta, phi, parent_id, .. } = description;
    let &Birth { origin, pdg, charge, .. } = birth;
    let [particle_id, vertex_id, parent_id] = [birth.id, birth.collision, parent_id].map(u64::from);
    let [vx, vy, vz] = birth.position.to_array();
    Ancestor { particle_id, vertex_id, origin, pdg, charge, pt, eta, phi, vx, vy, vz, parent_id }
}

/// The rows come in their order, so their numbers are not needed.
impl Register for SimulatedEvent {
    #[inline(always)]
    fn add_listed(&mut self, _: u32, birth: &Birth, description: &Description) {
        let Ancestor { particle_id, vertex_id, origin, pdg, charge, pt, eta, phi, vx, vy, vz, parent_id } =
            as_ancestor(birth, description);
        let &Description { d0, z0, hits: n_hits, layers: n_layers, .. } = description;
        self.particles.push(Particle {
            particle_id,
            vertex_id,
            origin,
            pdg,
            charge,
            pt,
            eta,
            phi,
            vx,
            vy,
            vz,
            n_hits,
            n_layers,
            d0,
            z0,
            parent_id,
        });
    }

    #[inline(always)]
    fn add_ancestor(&mut self, _: u32, birth: &Birth, description: &Description) {
        self.ancestors.push(as_ancestor(birth, description));
    }
}

/// The emitters of the event with this number, which is the `event`-th of its batch.
pub fn emitters(model: &Model, records: Records, event: u32, number: u64) -> impl Iterator<Item = Emitter> {
    let of_event = event_stream(model, number as u32, (number >> u32::BITS) as u32);
    let count = signal_emitters(model) + count_pileup(model, &records, of_event, event);
    (0..count).map(move |emitter| prepare_emitter(model, &records, of_event, event, emitter))
}

impl EventHistory<'_> {
    /// Adds every `stride`-th primary of an emitter.
    #[inline(never)]
    pub fn generate(&mut self, model: &Model, emitter: &Emitter, event: u32, stride: usize) {
        for number in (0..emitter.primaries).step_by(stride) {
            let birth = generate_primary(model, self, emitter, event, number);
            self.add_birth(birth);
        }
    }

    #[inline(never)]
    fn register(&mut self, model: &Model, primaries: u32, tables: &mut SimulatedEvent) {
        let all_listed = (0..primaries).map(|root| count_family(self, root).listed).sum();
        let [first_listed, first_ancestor] = [tables.particles.rows(), tables.ancestors.rows()];
        for root in 0..primaries {
            let listed = (tables.particles.rows() - first_listed) as u32;
            let ancestors = (tables.ancestors.rows() - first_ancestor) as u32;
            register_family(model, self, tables, root, Census { listed, ancestors }, all_listed);
        }
    }
}

impl Scratch {
    /// Appends the event with this number to `tables`. Its `records` have the same place in theirs.
    pub fn simulate(&mut self, model: &Model, records: Records, number: u64, tables: &mut SimulatedEvent) {
        let event = tables.ids.events() as u32;
        let first_collision = tables.collisions.rows();
        let mut history = EventHistory::new(&mut self.lists, records);
        for emitter in emitters(model, records, event, number) {
            let Emitter { collision, x, y, z, t, .. } = emitter;
            if first_collision + collision as usize == tables.collisions.rows() {
                tables.collisions.push(Collision { vertex_id: collision.into(), x, y, z, t });
            }
            history.generate(model, &emitter, event, 1);
        }
        let primaries = history.lists.births.len() as u32;
        self.transport.follow_all(model, &mut history);
        history.register(model, primaries, tables);
        self.readout.read_out(model, &self.lists.births, &self.lists.crossings, tables);
        tables.tables().into_iter().for_each(Table::end_event);
    }

    /// Estimates the hits of the event with this number from some of its particles. It is the first of its `records`.
    pub fn estimate_hits(&mut self, model: &Model, records: Records, number: u64) -> usize {
        let emitters = Vec::from_iter(emitters(model, records, 0, number));
        let primaries: usize = emitters.iter().map(|emitter| emitter.primaries as usize).sum();
        let mut history = EventHistory::new(&mut self.lists, records);
        emitters.iter().for_each(|emitter| history.generate(model, emitter, 0, 1 + primaries / PRIMARIES_OF_ESTIMATE));
        let scale = primaries as f32 / history.lists.births.len().max(1) as f32;
        self.transport.follow_all(model, &mut history);
        (history.lists.crossings.len() as f32 * scale * (1.0 + model.effects.noise)) as usize
    }
}
