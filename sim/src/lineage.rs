//! The tables of an event's particles and of their ancestors.

use glam::{DVec2, DVec3};
use helixa_core::detector::Detector;

use crate::path::impact;
use crate::transport::Birth;
use crate::truth::{Ancestor, Ancestors, NO_PARENT, Particle, Particles};

/// A particle along the beam is given this px in GeV, so that its eta is finite.
const LEAST_PT_GEV: f64 = 1e-9;

#[derive(Clone, Copy, Default)]
struct Counts {
    hits: u32,
    layers: u32,
}

pub struct Lineage<'a> {
    detector: &'a Detector,
    births: &'a [Birth],
    counts: Vec<Counts>,
    /// For each layer, the particle that hit it last.
    last_on_layer: Vec<Option<u32>>,
}

impl<'a> Lineage<'a> {
    pub fn new(detector: &'a Detector, births: &'a [Birth]) -> Self {
        Self { detector, births, counts: vec![Counts::default(); births.len()], last_on_layer: Vec::new() }
    }

    /// Returns the hit's place along the trajectory. A particle's hits must come together.
    pub fn count_hit(&mut self, particle: u32, layer: usize) -> u32 {
        if layer >= self.last_on_layer.len() {
            self.last_on_layer.resize(layer + 1, None);
        }
        let counts = &mut self.counts[particle as usize];
        counts.layers += u32::from(self.last_on_layer[layer].replace(particle) != Some(particle));
        counts.hits += 1;
        counts.hits - 1
    }

    /// A charged particle that the generator decayed, such as a ρ or a B meson, is only an ancestor
    /// unless it left a hit.
    fn is_listed(&self, row: usize) -> bool {
        let birth = &self.births[row];
        birth.species.charge != 0 && (birth.decay.is_none() || self.counts[row].hits > 0)
    }

    /// Returns the id of each birth, or 0 if it is in neither table.
    pub fn write(&self, particles: &mut Particles, ancestors: &mut Ancestors) -> Vec<u64> {
        let all = 0..self.births.len();
        let mut has_heir = vec![false; all.len()];
        for row in all.clone().rev() {
            if let Some(parent) = self.births[row].parent {
                has_heir[parent as usize] |= has_heir[row] || self.is_listed(row);
            }
        }
        let (listed, mut others): (Vec<_>, Vec<_>) = all.clone().partition(|&row| self.is_listed(row));
        others.retain(|&row| has_heir[row]);
        let mut ids = vec![NO_PARENT; all.len()];
        listed.iter().chain(&others).zip(1..).for_each(|(&row, id)| ids[row] = id);
        listed.iter().for_each(|&row| particles.push(self.describe(row, &ids)));
        for Particle { particle_id, vertex_id, origin, pdg, charge, pt, eta, phi, vx, vy, vz, parent_id, .. } in
            others.iter().map(|&row| self.describe(row, &ids))
        {
            ancestors.push(Ancestor {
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
        ids
    }

    fn describe(&self, row: usize, ids: &[u64]) -> Particle {
        let (birth, beam) = (&self.births[row], &self.detector.description.beam);
        let is_along_beam = birth.momentum.truncate().length_squared() < LEAST_PT_GEV.powi(2);
        let momentum = if is_along_beam { DVec3::new(LEAST_PT_GEV, 0.0, birth.momentum.z) } else { birth.momentum };
        let bending = self.detector.bending() * f64::from(birth.species.charge);
        let (d0, z0) = impact(birth.position, momentum, bending, DVec2::new(beam.x, beam.y));
        let ([vx, vy, vz], pt) = (birth.position.as_vec3().to_array(), momentum.truncate().length());
        Particle {
            particle_id: ids[row],
            vertex_id: birth.collision.into(),
            origin: birth.origin,
            pdg: birth.species.pdg,
            charge: birth.species.charge,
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
            parent_id: birth.parent.map_or(NO_PARENT, |parent| ids[parent as usize]),
        }
    }
}
