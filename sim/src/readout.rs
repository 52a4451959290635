//! From an event's crossings to its hits and their truth, on the CPU.

use helixa_core::hits::{HitTime, TpcHit};
use helixa_core::table::Table;
use helixa_shaders::simulation::apparatus::{Apparatus, Plane, SensorType};
use helixa_shaders::simulation::digitise::{
    Deposit, Deposits, ModuleHit, add_noise, digitise, draw_deposit, footprint_of, merged, module_hit, noise_position,
};
use helixa_shaders::simulation::history::{Birth, Crossing};
use helixa_shaders::simulation::maths::NOTHING;
use helixa_shaders::simulation::random::{Random, is_poisson_zero, stream};
use helixa_shaders::simulation::timing::{measured_time, noise_time};

use crate::event::SimulatedEvent;
use crate::lanes::{Block, LANES, consecutive, first_lanes, lanes_other_than, padded, set_bits, vectorised};
use crate::merge::{Grouping, Member};
use crate::model::Model;
use crate::truth::NOISE;

/// The truth is written for this many deposits at a time, so that their crossings stay in the cache for all columns.
const TRUTH_ROWS_AT_ONCE: usize = 128;

#[derive(Default)]
pub struct DepositList(pub Vec<Deposit>);

impl Deposits for DepositList {
    #[inline(always)]
    fn add_deposit(&mut self, deposit: Deposit) {
        self.0.push(deposit);
    }
}

/// Working memory, which is kept from event to event.
#[derive(Default)]
pub struct Readout {
    pub deposits: DepositList,
    grouping: Grouping,
    /// For each hit, the deposit that stands for it. Those of merged clusters come after the others.
    hits: Vec<u32>,
    merged: Vec<Deposit>,
    /// The deposits in the order of their hits.
    parts: Vec<u32>,
    causes: Vec<Crossing>,
}

/// The modules and the sensors of a block of lanes.
#[derive(Default)]
struct Modules {
    planes: Block<Plane>,
    sensors: Block<SensorType>,
}

impl Modules {
    #[inline(always)]
    fn gather<S: fearless_simd::Simd>(&mut self, simd: S, model: &Model, planes: &[Plane], modules: &[u32; LANES]) {
        self.planes.gather(simd, planes, modules);
        self.sensors.gather(simd, &model.sensors, &self.planes.column(|plane| plane.layer));
    }
}

impl Readout {
    /// Appends the event's hits and their truth to `tables`. The particles must have their ids.
    pub fn read_out(&mut self, model: &Model, births: &[Birth], crossings: &[Crossing], tables: &mut SimulatedEvent) {
        self.deposits.0.clear();
        if model.has_chamber() || model.has_radial_strips {
            crossings.iter().zip(0..).for_each(|(crossing, row)| digitise(model, &mut self.deposits, crossing, row));
        } else {
            self.digitise_modules(model, crossings);
        }
        self.group(model, tables);
        if model.has_chamber() {
            self.write_tpc_hits(model, tables);
        } else {
            self.write_module_hits(model, tables);
        }
        if model.has_times {
            self.write_hit_times(model, births, crossings, tables);
        }
        self.write_truth(model, births, crossings, tables);
    }

    /// A hit has the time of its earliest cluster.
    fn write_hit_times(&self, model: &Model, births: &[Birth], crossings: &[Crossing], tables: &mut SimulatedEvent) {
        let SimulatedEvent { collisions, truth, hit_times, .. } = tables;
        let first_collision = collisions.offsets().as_slice()[collisions.events()] as usize;
        let arrival_of = |deposit: &Deposit| match crossings.get(deposit.crossing as usize) {
            Some(crossing) => {
                collisions.t[first_collision + births[crossing.particle as usize].collision as usize] + crossing.time
            }
            None => noise_time(model, deposit),
        };
        let mut deposits = self.parts.iter().map(|&part| &self.deposits.0[part as usize]);
        for of_one_hit in truth.hit_id[truth.hit_id.len() - self.parts.len()..].chunk_by(u64::eq) {
            let first = deposits.next().expect("each row of the truth has a deposit");
            let arrival =
                deposits.by_ref().take(of_one_hit.len() - 1).map(arrival_of).fold(arrival_of(first), f32::min);
            let [t, sigma_t] = measured_time(model, first, arrival).to_array();
            hit_times.push(HitTime { t, sigma_t });
        }
    }

    #[inline(never)]
    pub fn digitise_modules(&mut self, model: &Model, all: &[Crossing]) {
        let (mut crossings, mut modules) = (Block::default(), Modules::default());
        let (mut deposits, mut streams) = (Block::default(), Block::default());
        let mut rows = [Deposit::default(); LANES];
        vectorised!(simd => for first in (0..all.len()).step_by(LANES) {
            let count = LANES.min(all.len() - first);
            crossings.gather(simd, all, &consecutive(first, all.len()));
            modules.gather(simd, model, &model.planes, &crossings.column(|crossing: Crossing| crossing.element));
            let may_have_noise = draw_deposits(model, &crossings, &modules, first as u32, &mut deposits, &mut streams);
            deposits.scatter(simd, &mut rows);
            self.deposits.0.extend_from_slice(&rows[..count]);
            for lane in set_bits(lanes_other_than(simd, &may_have_noise, 0) & first_lanes(count)) {
                add_noise(model, &mut self.deposits, &mut streams.get(lane), rows[lane].event);
            }
        });
    }

    /// Finds the hits, and writes their ids.
    #[inline(never)]
    fn group(&mut self, model: &Model, tables: &mut SimulatedEvent) {
        let Self { deposits: DepositList(deposits), grouping, hits, merged: merged_clusters, parts, .. } = self;
        hits.clear();
        parts.clear();
        let add_hit = |members: &[Member]| {
            for member in members {
                parts.push(member.deposit);
                tables.truth.hit_id.push(hits.len() as u64);
            }
            if let [alone] = members {
                return hits.push(alone.deposit);
            }
            hits.push((deposits.len() + merged_clusters.len()) as u32);
            let others = members[1..].iter().map(|member| &deposits[member.deposit as usize]);
            merged_clusters.push(others.fold(deposits[members[0].deposit as usize], merged));
        };
        let elements = model.volume.readout_elements as usize;
        let footprint = |deposit: &Deposit| footprint_of(model, deposit);
        grouping.for_each_hit(deposits, elements, footprint, model.effects.merging != 0, add_hit);
        deposits.append(merged_clusters);
        tables.ids.hit_id.extend(0..hits.len() as u64);
    }

    fn write_tpc_hits(&self, model: &Model, tables: &mut SimulatedEvent) {
        for &hit in &self.hits {
            let Deposit { element, measured, .. } = self.deposits.0[hit as usize];
            let [sector, row] = [element / model.gas.rows, element % model.gas.rows].map(|part| part as u16);
            tables.tpc_hits.push(TpcHit { sector, row, y: measured.x, z: measured.y });
        }
    }

    #[inline(never)]
    fn write_module_hits(&self, model: &Model, tables: &mut SimulatedEvent) {
        let SimulatedEvent { hits, extras, .. } = tables;
        let (mut clusters, mut modules, mut found) = (Block::default(), Modules::default(), Block::default());
        vectorised!(simd => for chunk in self.hits.chunks(LANES) {
            clusters.gather(simd, &self.deposits.0, &padded(chunk));
            modules.gather(simd, model, &model.nominal_planes, &clusters.column(|cluster: Deposit| cluster.element));
            find_hits(model, &clusters, &modules, &mut found);
            let count = chunk.len();
            found.append(count, &mut hits.x, |hit| hit.position.x);
            found.append(count, &mut hits.y, |hit| hit.position.y);
            found.append(count, &mut hits.z, |hit| hit.position.z);
            found.append(count, &mut hits.sigma_u, |hit| hit.sigma.x);
            found.append(count, &mut hits.sigma_v, |hit| hit.sigma.y);
            found.append(count, &mut hits.layer, |hit| hit.layer as u16);
            found.append(count, &mut hits.size_v, |hit| hit.size_v as i16);
            found.append(count, &mut extras.size_u, |hit| hit.size_u as i16);
            clusters.append(count, &mut hits.module, |cluster| cluster.element);
        });
    }

    /// Writes all columns but `hit_id`.
    #[inline(never)]
    fn write_truth(&mut self, model: &Model, births: &[Birth], crossings: &[Crossing], tables: &mut SimulatedEvent) {
        let SimulatedEvent { truth, times, .. } = tables;
        let id_of = |cause: &Crossing| births.get(cause.particle as usize).map_or(NOISE, |birth| birth.id.into());
        for parts in self.parts.chunks(TRUTH_ROWS_AT_ONCE) {
            let deposits = || parts.iter().map(|&part| &self.deposits.0[part as usize]);
            // Noise is dealt with afterwards. A branch for it would keep these reads from waiting for memory together.
            self.causes.clear();
            self.causes
                .extend(deposits().map(|deposit| crossings[(deposit.crossing as usize).min(crossings.len() - 1)]));
            for (cause, noise) in self.causes.iter_mut().zip(deposits()).filter(|pair| pair.1.crossing == NOTHING) {
                *cause = Crossing { position: noise_position(model, noise), particle: NOTHING, ..Crossing::default() };
            }
            let causes = || self.causes.iter();
            truth.particle_id.extend(causes().map(id_of));
            truth.index.extend(causes().map(|cause| cause.index));
            truth.leg.extend(causes().map(|cause| cause.leg));
            for (axis, column) in [&mut truth.tx, &mut truth.ty, &mut truth.tz].into_iter().enumerate() {
                column.extend(causes().map(|cause| cause.position[axis]));
            }
            for (axis, column) in [&mut truth.tpx, &mut truth.tpy, &mut truth.tpz].into_iter().enumerate() {
                column.extend(causes().map(|cause| cause.momentum[axis]));
            }
            times.time.extend(causes().map(|cause| cause.time));
        }
    }
}

/// Leaves each lane's random numbers in `streams`. Returns 1 for each lane whose share of the noise may be above 0.
#[inline(always)]
fn draw_deposits(
    model: &Model,
    crossings: &Block<Crossing>,
    modules: &Modules,
    first_row: u32,
    deposits: &mut Block<Deposit>,
    streams: &mut Block<Random>,
) -> [u32; LANES] {
    let constants = model.in_registers();
    let mut may_have_noise = [0; LANES];
    for (lane, is_noisy) in may_have_noise.iter_mut().enumerate() {
        let apparatus = constants.on_module(modules.planes.get(lane), modules.sensors.get(lane));
        let crossing = crossings.get(lane);
        let mut random = stream(crossing.first_key, crossing.second_key);
        deposits.set(lane, draw_deposit(&apparatus, &mut random, &crossing, first_row + lane as u32));
        streams.set(lane, random);
        *is_noisy = u32::from(!is_poisson_zero(random, constants.effects.noise));
    }
    may_have_noise
}

#[inline(always)]
fn find_hits(model: &Model, clusters: &Block<Deposit>, modules: &Modules, hits: &mut Block<ModuleHit>) {
    let constants = model.in_registers();
    for lane in 0..LANES {
        let apparatus = constants.on_module(modules.planes.get(lane), modules.sensors.get(lane));
        hits.set(lane, module_hit(&apparatus, &clusters.get(lane)));
    }
}
