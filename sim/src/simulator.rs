//! Whole events, and the stage that makes them.

use std::sync::Arc;

use bevy_ecs::prelude::{Res, Resource};
use glam::{DVec2, DVec3};
use helixa_core::detector::Detector;
use helixa_core::hits::{EventNumbers, Hit, HitId, HitIds, Hits};
use helixa_core::schedule::{On, Plugin, Reads, Writes};
use helixa_core::table::Table;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

use crate::digitise::{digitise, noise};
use crate::generate::{self, Generated};
use crate::geometry::Geometry;
use crate::path::impact;
use crate::scenario::{Scenario, Signal};
use crate::transport::{Crossing, transport};
use crate::truth::{Collision, Collisions, HitExtra, HitExtras, NOISE, PROMPT, Particle, Particles, Truth, TruthRow};
use crate::{Random, gaussian, poisson};

/// One event in each table.
#[derive(Clone, Debug, PartialEq)]
pub struct SimulatedEvent {
    pub hits: Hits,
    pub ids: HitIds,
    pub extras: HitExtras,
    pub truth: Truth,
    pub particles: Particles,
    pub collisions: Collisions,
}

#[derive(Clone, Resource)]
pub struct Simulator {
    detector: Arc<Detector>,
    geometry: Arc<Geometry>,
    scenario: Scenario,
    seed: u64,
}

type Recorded = (Hit, HitExtra, TruthRow);

impl Simulator {
    pub fn new(detector: Arc<Detector>, scenario: Scenario, seed: u64) -> Self {
        Self { geometry: Arc::new(Geometry::new(&detector)), detector, scenario, seed }
    }

    /// The stage that turns [`EventNumbers`] into hits and truth.
    pub fn plugin(self) -> Plugin {
        Plugin::new("simulate", move |setup| {
            setup.input::<EventNumbers>()?.table::<Hits>()?.table::<HitIds>()?.table::<HitExtras>()?;
            setup
                .table::<Truth>()?
                .table::<Particles>()?
                .table::<Collisions>()?
                .resource(self.clone())
                .cpu_system(simulate)
        })
    }

    pub fn event(&self, number: u64) -> SimulatedEvent {
        // Each of the two is spread over 128 bits, so that nearby seeds and numbers share nothing.
        let spread = |value: u64| Random::seed_from_u64(value).random::<u128>();
        let random = &mut Random::new(spread(self.seed), spread(number));
        let (mut recorded, mut particles, mut collisions) = (Vec::new(), Vec::new(), Vec::new());
        let (beam, signal) = (&self.detector.description.beam, self.scenario.collisions.signal);
        let count = usize::from(signal != Signal::None) + poisson(random, self.scenario.collisions.pileup);
        for vertex_id in 0..count as u64 {
            let spread = DVec3::new(
                beam.sigma_xy * gaussian(random),
                beam.sigma_xy * gaussian(random),
                beam.sigma_z * gaussian(random),
            );
            let origin = DVec3::new(beam.x, beam.y, beam.z) + spread;
            collisions.push(Collision { vertex_id, x: origin.x as f32, y: origin.y as f32, z: origin.z as f32 });
            let generated = match (vertex_id, signal) {
                (0, Signal::Gun) => generate::gun(random, &self.scenario.gun),
                (0, Signal::Ttbar) => generate::ttbar(random),
                _ => generate::soft_collision(random),
            };
            for particle in &generated {
                let particle_id = particles.len() as u64 + 1;
                particles
                    .push(Particle { vertex_id, ..self.follow(particle_id, origin, particle, &mut recorded, random) });
            }
        }
        for _ in 0..poisson(random, self.scenario.physics.noise * recorded.len() as f64) {
            let (hit, extra, truth) = self.record(&noise(&self.geometry, random), NOISE, 0, random);
            recorded.push((hit, extra, TruthRow { tpx: 0.0, tpy: 0.0, tpz: 0.0, ..truth }));
        }
        // In read-out order, so that a hit's id tells nothing of its particle.
        recorded
            .sort_by(|(a, ..), (b, ..)| a.module.cmp(&b.module).then(a.z.total_cmp(&b.z)).then(a.x.total_cmp(&b.x)));
        SimulatedEvent {
            hits: recorded.iter().map(|(hit, ..)| *hit).collect(),
            ids: (0..recorded.len() as u64).map(|hit_id| HitId { hit_id }).collect(),
            extras: recorded.iter().map(|(_, extra, _)| *extra).collect(),
            truth: recorded.iter().zip(0..).map(|((.., truth), hit_id)| TruthRow { hit_id, ..*truth }).collect(),
            particles: particles.into_iter().collect(),
            collisions: collisions.into_iter().collect(),
        }
    }

    /// Records a particle's hits, and describes it.
    fn follow(
        &self,
        particle_id: u64,
        origin: DVec3,
        particle: &Generated,
        recorded: &mut Vec<Recorded>,
        random: &mut Random,
    ) -> Particle {
        let (physics, first) = (&self.scenario.physics, recorded.len());
        for crossing in transport(&self.detector, &self.geometry, physics.scattering, origin, particle, random) {
            if random.random_bool(physics.hit_efficiency) {
                recorded.push(self.record(&crossing, particle_id, recorded.len() - first, random));
            }
        }
        let hits = &recorded[first..];
        let bending = self.detector.bending() * f64::from(particle.charge);
        let beam = &self.detector.description.beam;
        let (d0, z0) = impact(origin, particle.momentum, bending, DVec2::new(beam.x, beam.y));
        Particle {
            particle_id,
            vertex_id: 0,
            origin: PROMPT,
            pdg: particle.species.positive_code * particle.charge,
            charge: particle.charge,
            pt: particle.momentum.truncate().length() as f32,
            eta: (particle.momentum.z / particle.momentum.truncate().length()).asinh() as f32,
            phi: particle.momentum.truncate().to_angle() as f32,
            vx: origin.x as f32,
            vy: origin.y as f32,
            vz: origin.z as f32,
            n_hits: hits.len() as u32,
            // A particle passes each layer once.
            n_layers: hits.chunk_by(|(a, ..), (b, ..)| a.layer == b.layer).count() as u32,
            d0: d0 as f32,
            z0: z0 as f32,
            parent_id: 0,
        }
    }

    fn record(&self, crossing: &Crossing, particle_id: u64, index: usize, random: &mut Random) -> Recorded {
        let (hit, extra) = digitise(&self.detector, &self.geometry, self.scenario.physics.smearing, crossing, random);
        let ([tx, ty, tz], [tpx, tpy, tpz]) =
            (crossing.position.as_vec3().to_array(), crossing.momentum.as_vec3().to_array());
        (hit, extra, TruthRow { hit_id: 0, particle_id, index: index as u32, tx, ty, tz, tpx, tpy, tpz })
    }
}

#[allow(clippy::too_many_arguments)]
fn simulate(
    _: On,
    simulator: Res<Simulator>,
    numbers: Reads<EventNumbers>,
    mut hits: Writes<Hits>,
    mut ids: Writes<HitIds>,
    mut extras: Writes<HitExtras>,
    mut truth: Writes<Truth>,
    mut particles: Writes<Particles>,
    mut collisions: Writes<Collisions>,
) {
    let simulator = &*simulator;
    let events: Vec<_> = numbers.event.par_iter().map(|&number| simulator.event(number)).collect();
    let mut tables: [&mut dyn Table; 6] =
        [&mut **hits, &mut **ids, &mut **extras, &mut **truth, &mut **particles, &mut **collisions];
    tables.iter_mut().for_each(|table| table.clear());
    for event in &events {
        let pieces: [&dyn Table; 6] =
            [&event.hits, &event.ids, &event.extras, &event.truth, &event.particles, &event.collisions];
        tables.iter_mut().zip(pieces).for_each(|(table, piece)| table.append(piece));
    }
}
