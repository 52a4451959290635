//! The tables of an event's particles and of their ancestors.

use glam::{DVec2, DVec3};
use helixa_core::detector::Detector;

use crate::propagation::impact_parameters;
use crate::transport::SimulatedParticle;
use crate::truth::{Ancestor, Ancestors, NO_PARENT, Particle, Particles};

/// A particle along the beam is given this px in GeV, so that its eta is finite.
const LEAST_PT_GEV: f64 = 1e-9;

#[derive(Clone, Copy, Default)]
struct Counts {
    hits: u32,
    layers: u32,
}

/// Counts each particle's hits, and then writes [`Particles`] and [`Ancestors`].
pub struct ParticleTables<'a> {
    detector: &'a Detector,
    particles: &'a [SimulatedParticle],
    counts: Vec<Counts>,
    /// For each layer, the particle that hit it last.
    last_on_layer: Vec<Option<u32>>,
}

impl<'a> ParticleTables<'a> {
    pub fn new(detector: &'a Detector, particles: &'a [SimulatedParticle]) -> Self {
        Self { detector, particles, counts: vec![Counts::default(); particles.len()], last_on_layer: Vec::new() }
    }

    /// Returns the hit's number along the trajectory. A particle's hits must be counted one after another.
    pub fn count_hit(&mut self, particle: u32, layer: usize) -> u32 {
        if layer >= self.last_on_layer.len() {
            self.last_on_layer.resize(layer + 1, None);
        }
        let counts = &mut self.counts[particle as usize];
        let is_new_layer = self.last_on_layer[layer].replace(particle) != Some(particle);
        counts.layers += u32::from(is_new_layer);
        counts.hits += 1;
        counts.hits - 1
    }

    /// A charged particle that the generator decayed, such as a ρ or a B meson, is only an ancestor
    /// unless it left a hit.
    fn is_listed(&self, row: usize) -> bool {
        let particle = &self.particles[row];
        particle.species.charge != 0 && (particle.decay.is_none() || self.counts[row].hits > 0)
    }

    /// For each particle, whether a listed one descends from it.
    fn find_ancestors(&self) -> Vec<bool> {
        let mut is_ancestor = vec![false; self.particles.len()];
        // A parent comes before its products, so one pass backwards reaches every generation.
        for (row, particle) in self.particles.iter().enumerate().rev() {
            if let Some(parent) = particle.parent {
                is_ancestor[parent as usize] |= is_ancestor[row] || self.is_listed(row);
            }
        }
        is_ancestor
    }

    /// Fills both tables. Returns the `particle_id` of each simulated particle, or 0 if it is in neither.
    pub fn write(&self, particles: &mut Particles, ancestors: &mut Ancestors) -> Vec<u64> {
        let is_ancestor = self.find_ancestors();
        let (listed, mut unlisted): (Vec<_>, Vec<_>) = (0..self.particles.len()).partition(|&row| self.is_listed(row));
        unlisted.retain(|&row| is_ancestor[row]);
        let mut ids = vec![NO_PARENT; self.particles.len()];
        for (&row, id) in listed.iter().chain(&unlisted).zip(1..) {
            ids[row] = id;
        }
        for row in listed {
            particles.push(self.describe(row, &ids));
        }
        for row in unlisted {
            ancestors.push(as_ancestor(self.describe(row, &ids)));
        }
        ids
    }

    fn describe(&self, row: usize, ids: &[u64]) -> Particle {
        let particle = &self.particles[row];
        let beam = &self.detector.description.beam;
        let is_along_beam = particle.momentum.truncate().length_squared() < LEAST_PT_GEV.powi(2);
        let momentum =
            if is_along_beam { DVec3::new(LEAST_PT_GEV, 0.0, particle.momentum.z) } else { particle.momentum };
        let pt = momentum.truncate().length();
        let bending = self.detector.bending() * f64::from(particle.species.charge);
        let (d0, z0) = impact_parameters(particle.position, momentum, bending, DVec2::new(beam.x, beam.y));
        let [vx, vy, vz] = particle.position.as_vec3().to_array();
        Particle {
            particle_id: ids[row],
            vertex_id: particle.collision.into(),
            origin: particle.origin,
            pdg: particle.species.pdg,
            charge: particle.species.charge,
            pt: pt as f32,
            eta: ((momentum.length() + momentum.z.abs()) / pt).ln().copysign(momentum.z) as f32,
            phi: momentum.truncate().to_angle() as f32,
            vx,
            vy,
            vz,
            n_hits: self.counts[row].hits,
            n_layers: self.counts[row].layers,
            d0: d0 as f32,
            z0: z0 as f32,
            parent_id: particle.parent.map_or(NO_PARENT, |parent| ids[parent as usize]),
        }
    }
}

fn as_ancestor(particle: Particle) -> Ancestor {
    let Particle { particle_id, vertex_id, origin, pdg, charge, pt, eta, phi, vx, vy, vz, parent_id, .. } = particle;
    Ancestor { particle_id, vertex_id, origin, pdg, charge, pt, eta, phi, vx, vy, vz, parent_id }
}
