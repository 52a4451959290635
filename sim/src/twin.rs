//! The simulator on the CPU, one event at a time, so that all of it stays in a core's cache.

use helixa_core::hits::{Hit, TpcHit};
use helixa_core::table::Table;
use helixa_shaders::simulation::apparatus::Apparatus;
use helixa_shaders::simulation::digitise::{
    Deposit, Deposits, digitise, footprint_of, merged, module_hit, noise_position,
};
use helixa_shaders::simulation::family::{Census, Description, Register, count_family, register_family};
use helixa_shaders::simulation::follow::{follow_particle, not_yet_begun};
use helixa_shaders::simulation::generate::{
    Emitter, RecordedCollision, Recordings, draw_pileup, event_stream, generate_primary, prepare_emitter,
    signal_emitters,
};
use helixa_shaders::simulation::history::{Birth, Crossing, History, RecordedParticle};

use crate::event::SimulatedEvent;
use crate::merge::{Grouping, Member};
use crate::model::Model;
use crate::recorded::{RecordedCollisions, RecordedParticles};
use crate::truth::{Ancestor, ArrivalTime, Collision, HitExtra, NOISE, Particle, TruthRow};

/// An estimate of an event's hits follows about this many of its primaries.
const PRIMARIES_OF_ESTIMATE: usize = 1000;

/// Working memory, which is kept from event to event.
#[derive(Default)]
pub struct Scratch {
    births: Vec<Birth>,
    crossings: Vec<Crossing>,
    deposits: DepositList,
    grouping: Grouping,
}

#[derive(Default)]
struct DepositList(Vec<Deposit>);

/// The HepMC records of a batch. Without a file, they are never read.
#[derive(Clone, Copy)]
pub struct Records<'a> {
    pub collisions: &'a RecordedCollisions,
    pub particles: &'a RecordedParticles,
}

/// The history of one event.
pub struct EventHistory<'a> {
    pub births: &'a mut Vec<Birth>,
    pub crossings: &'a mut Vec<Crossing>,
    pub records: Records<'a>,
}

impl Recordings for Records<'_> {
    fn recorded_collision(&self, event: u32, number: u32) -> RecordedCollision {
        self.collisions.row(self.collisions.event(event as usize).start + number as usize)
    }
}

impl History for EventHistory<'_> {
    #[inline(always)]
    fn birth(&self, row: u32) -> Birth {
        self.births[row as usize]
    }

    #[inline(always)]
    fn set_birth(&mut self, row: u32, birth: Birth) {
        self.births[row as usize] = birth;
    }

    #[inline(always)]
    fn add_birth(&mut self, birth: Birth) -> u32 {
        self.births.push(birth);
        self.births.len() as u32 - 1
    }

    #[inline(always)]
    fn crossing(&self, row: u32) -> Crossing {
        self.crossings[row as usize]
    }

    #[inline(always)]
    fn add_crossing(&mut self, crossing: Crossing) -> u32 {
        self.crossings.push(crossing);
        self.crossings.len() as u32 - 1
    }

    fn recorded(&self, event: u32, row: u32) -> RecordedParticle {
        self.records.particles.row(self.records.particles.event(event as usize).start + row as usize)
    }
}

impl Deposits for DepositList {
    #[inline(always)]
    fn add_deposit(&mut self, deposit: Deposit) {
        self.0.push(deposit);
    }
}

/// The rows come in their order, so their numbers are not needed.
impl Register for SimulatedEvent {
    #[inline(always)]
    fn add_listed(&mut self, _: u32, birth: &Birth, description: &Description) {
        let &Description { pt, eta, phi, d0, z0, hits: n_hits, layers: n_layers, parent_id } = description;
        let &Birth { origin, pdg, charge, .. } = birth;
        let [particle_id, vertex_id, parent_id] = [birth.id, birth.collision, parent_id].map(u64::from);
        let [vx, vy, vz] = birth.position.to_array();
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
        let &Description { pt, eta, phi, parent_id, .. } = description;
        let &Birth { origin, pdg, charge, .. } = birth;
        let [particle_id, vertex_id, parent_id] = [birth.id, birth.collision, parent_id].map(u64::from);
        let [vx, vy, vz] = birth.position.to_array();
        self.ancestors.push(Ancestor {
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
            parent_id,
        });
    }
}

/// The emitters of the event with this number, which is the `event`-th of its batch.
fn emitters(model: &Model, records: Records, event: u32, number: u64) -> impl Iterator<Item = Emitter> {
    let of_event = event_stream(model, number as u32, (number >> u32::BITS) as u32);
    let count = signal_emitters(model) + draw_pileup(model, of_event);
    (0..count).map(move |emitter| prepare_emitter(model, &records, of_event, event, emitter))
}

impl EventHistory<'_> {
    /// Adds every `stride`-th primary of an emitter.
    #[inline(never)]
    fn generate(&mut self, model: &Model, emitter: &Emitter, event: u32, stride: usize) {
        for number in (0..emitter.primaries).step_by(stride) {
            let birth = generate_primary(model, self, emitter, event, number);
            self.births.push(birth);
        }
    }

    /// Products are appended to the births, so this loop reaches them too.
    #[inline(never)]
    fn follow_all(&mut self, model: &Model) {
        let mut row = 0;
        while row < self.births.len() {
            follow_particle(model, self, &mut not_yet_begun(row as u32), true, u32::MAX);
            row += 1;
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
    fn new_history<'a>(&'a mut self, records: Records<'a>) -> EventHistory<'a> {
        self.births.clear();
        self.crossings.clear();
        EventHistory { births: &mut self.births, crossings: &mut self.crossings, records }
    }

    /// Appends the event with this number to `tables`. Its `records` have the same place in theirs.
    pub fn simulate(&mut self, model: &Model, records: Records, number: u64, tables: &mut SimulatedEvent) {
        let event = tables.ids.events() as u32;
        let first_collision = tables.collisions.rows();
        let mut history = self.new_history(records);
        for emitter in emitters(model, records, event, number) {
            let Emitter { collision, x, y, z, .. } = emitter;
            if first_collision + collision as usize == tables.collisions.rows() {
                tables.collisions.push(Collision { vertex_id: collision.into(), x, y, z });
            }
            history.generate(model, &emitter, event, 1);
        }
        let primaries = history.births.len() as u32;
        history.follow_all(model);
        history.register(model, primaries, tables);
        self.digitise_all(model);
        self.write_hits(model, tables);
        tables.tables().into_iter().for_each(Table::end_event);
    }

    /// Estimates the hits of the event with this number from some of its particles. It is the first of its `records`.
    pub fn estimate_hits(&mut self, model: &Model, records: Records, number: u64) -> usize {
        let emitters = Vec::from_iter(emitters(model, records, 0, number));
        let primaries: usize = emitters.iter().map(|emitter| emitter.primaries as usize).sum();
        let mut history = self.new_history(records);
        emitters.iter().for_each(|emitter| history.generate(model, emitter, 0, 1 + primaries / PRIMARIES_OF_ESTIMATE));
        let scale = primaries as f32 / history.births.len().max(1) as f32;
        history.follow_all(model);
        (history.crossings.len() as f32 * scale * (1.0 + model.effects.noise)) as usize
    }

    #[inline(never)]
    fn digitise_all(&mut self, model: &Model) {
        self.deposits.0.clear();
        for (crossing, row) in self.crossings.iter().zip(0..) {
            digitise(model, &mut self.deposits, crossing, row);
        }
    }

    #[inline(never)]
    fn write_hits(&mut self, model: &Model, tables: &mut SimulatedEvent) {
        let Self { births, crossings, deposits: DepositList(deposits), grouping } = self;
        let mut hit_id = 0;
        let add_group = |members: &[Member]| {
            let parts = members.iter().map(|member| &deposits[member.deposit as usize]);
            add_hit(model, &parts.clone().skip(1).fold(deposits[members[0].deposit as usize], merged), tables);
            tables.ids.hit_id.push(hit_id);
            for deposit in parts {
                match crossings.get(deposit.crossing as usize) {
                    Some(crossing) => add_truth(hit_id, births[crossing.particle as usize].id.into(), crossing, tables),
                    None => {
                        let noise = Crossing { position: noise_position(model, deposit), ..Crossing::default() };
                        add_truth(hit_id, NOISE, &noise, tables);
                    }
                }
            }
            hit_id += 1;
        };
        let elements = model.volume.readout_elements as usize;
        let footprint = |deposit: &Deposit| footprint_of(model, deposit);
        grouping.for_each_hit(deposits, elements, footprint, model.effects.merging != 0, add_group);
    }
}

#[inline(always)]
fn add_hit(model: &Model, cluster: &Deposit, tables: &mut SimulatedEvent) {
    if model.has_chamber() {
        let [sector, row] =
            [cluster.element / model.gas.rows, cluster.element % model.gas.rows].map(|part| part as u16);
        tables.tpc_hits.push(TpcHit { sector, row, y: cluster.measured.x, z: cluster.measured.y });
        return;
    }
    let hit = module_hit(model, cluster);
    let [x, y, z] = hit.position.to_array();
    let [sigma_u, sigma_v] = hit.sigma.to_array();
    let (module, layer, size_v) = (cluster.element, hit.layer as u16, hit.size_v as i16);
    tables.hits.push(Hit { x, y, z, sigma_u, sigma_v, module, layer, size_v });
    tables.extras.push(HitExtra { size_u: hit.size_u as i16 });
}

#[inline(always)]
fn add_truth(hit_id: u64, particle_id: u64, crossing: &Crossing, tables: &mut SimulatedEvent) {
    let &Crossing { index, leg, time, .. } = crossing;
    let [tx, ty, tz] = crossing.position.to_array();
    let [tpx, tpy, tpz] = crossing.momentum.to_array();
    tables.truth.push(TruthRow { hit_id, particle_id, index, tx, ty, tz, tpx, tpy, tpz, leg });
    tables.times.push(ArrivalTime { time });
}
