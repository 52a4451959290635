//! A charged particle, step by step from its birth to its end.

use std::f64::consts::TAU;

use glam::DVec3;

use super::{Birth, Chamber, Crossing, End, Fate, LEAST_COSINE, Transport};
use crate::geometry::{Meeting, Surface};
use crate::kinematics::{kinetic_energy, momentum_from};
use crate::path::{Path, bending};
use crate::physics::reactions::per_radiation_length;
use crate::physics::{Medium, energy_loss, scattering};
use crate::random::Random;
use crate::species::{ELECTRON, Species};

/// Surfaces that are met within this length in mm are met at one point.
const SAME_POINT_MM: f64 = 1e-3;

/// What ends a step.
#[derive(Clone, Copy)]
enum Limit {
    Length,
    Decay,
    Reaction,
    PadRow(u32),
    /// With the cosine of the path's angle to its normal.
    Surface(Surface, f64),
}

pub struct Flight<'a> {
    transport: &'a Transport,
    random: &'a mut Random,
    species: Species,
    path: Path,
    momentum: f64,
    fate: Fate,
    is_decay_planned: bool,
    /// The angle left until it has made the most turns allowed.
    to_last_turn: f64,
    leg: u32,
    has_moved_outwards: bool,
}

impl<'a> Flight<'a> {
    pub fn new(transport: &'a Transport, random: &'a mut Random, birth: &Birth, fate: Fate) -> Self {
        Self {
            transport,
            random,
            species: birth.species,
            path: Path::new(&transport.field, birth.position, birth.momentum.normalize_or(DVec3::Z), 0.0),
            momentum: birth.momentum.length(),
            fate,
            is_decay_planned: birth.decay.is_some(),
            to_last_turn: TAU * transport.physics.max_turns,
            leg: 0,
            has_moved_outwards: false,
        }
    }

    /// Records the crossings. The particle starts on the surfaces that it has `just_crossed`.
    pub fn fly(mut self, particle: u32, just_crossed: &mut Vec<Surface>, crossings: &mut Vec<Crossing>) -> Option<End> {
        let Transport { geometry, chamber, physics, .. } = self.transport;
        while self.momentum >= physics.min_momentum && self.to_last_turn > 0.0 {
            self.path.bending = bending(self.species.charge, self.momentum);
            let gas = chamber.as_ref().filter(|chamber| chamber.holds(&self.path));
            let (length, limit) = self.step(gas, just_crossed);
            if !geometry.world.holds(self.path.position) || (self.leg > 0 && !physics.loopers) {
                return None;
            }
            if length > SAME_POINT_MM {
                just_crossed.clear();
            }
            match limit {
                Limit::Decay => return Some(self.end(true, None)),
                Limit::Reaction => return Some(self.end(false, None)),
                Limit::PadRow(unit) => crossings.push(self.crossing(particle, unit)),
                Limit::Surface(Surface::Module(module), _) if !geometry.is_dead[module as usize] => {
                    crossings.push(self.crossing(particle, module));
                }
                Limit::Surface(..) | Limit::Length => {}
            }
            if let Some(gas) = gas {
                let thickness = length / gas.tpc.gas.radiation_length;
                self.pass(&gas.medium, thickness, gas.thickness.max(thickness));
            }
            if let Limit::Surface(surface, cosine) = limit {
                just_crossed.push(surface);
                if let Some(slab) = self.transport.slab(surface) {
                    let thickness = slab.thickness / cosine.max(LEAST_COSINE);
                    self.pass(&slab.medium, thickness, thickness);
                    if self.fate.to_reaction <= 0.0 && self.momentum > 0.0 {
                        return Some(self.end(false, Some(surface)));
                    }
                }
            }
        }
        None
    }

    /// Moves to whatever comes next.
    fn step(&mut self, gas: Option<&Chamber>, just_crossed: &[Surface]) -> (f64, Limit) {
        let Transport { geometry, field, .. } = self.transport;
        let (mut length, mut limit) = (self.path.longest_step(field).min(geometry.world.longest_line()), Limit::Length);
        if self.fate.to_decay < length {
            (length, limit) = (self.fate.to_decay.max(0.0), Limit::Decay);
        }
        let boundary = gas.and_then(|gas| {
            let rate = per_radiation_length(&self.species, self.momentum)(&gas.medium) / gas.tpc.gas.radiation_length;
            if self.fate.to_reaction < rate * length {
                (length, limit) = (self.fate.to_reaction.max(0.0) / rate.max(f64::MIN_POSITIVE), Limit::Reaction);
            }
            gas.next_boundary(field, &self.path, length)
        });
        let mut end = match boundary {
            Some(boundary) => {
                (length, limit) = (boundary.length, boundary.unit.map_or(Limit::Length, Limit::PadRow));
                boundary.path
            }
            None => self.path.advanced(field, length),
        };
        if let Some(Meeting { surface, length: way, path, normal }) =
            geometry.first_surface(field, &self.path, end.position, length, just_crossed)
        {
            (length, end, limit) = (way.max(0.0), path, Limit::Surface(surface, path.direction.dot(normal).abs()));
        }
        self.fate.to_decay -= length;
        self.to_last_turn -= length * self.path.winding();
        self.path = end;
        let is_outwards = end.position.truncate().dot(end.direction.truncate()) > 0.0;
        self.leg += u32::from(self.has_moved_outwards && is_outwards != self.leg.is_multiple_of(2));
        self.has_moved_outwards |= is_outwards;
        (length, limit)
    }

    /// Passes so many radiation lengths, which are part of a scatterer of `whole`.
    fn pass(&mut self, medium: &Medium, thickness: f64, whole: f64) {
        if thickness <= 0.0 || self.momentum == 0.0 {
            return;
        }
        let (physics, species, before) = (&self.transport.physics, &self.species, self.momentum);
        self.fate.to_reaction -= thickness * per_radiation_length(species, before)(medium);
        if physics.scattering {
            let part = [whole, thickness / whole];
            let angles = scattering::angles(self.random, species, before, part, physics.scattering_tails);
            self.path.direction = scattering::deflected(self.path.direction, angles);
        }
        if physics.energy_loss {
            let loss = medium.ionisation.loss(self.random, species, before, thickness);
            self.momentum = momentum_from((kinetic_energy(before, species.mass) - loss).max(0.0), species.mass);
        }
        if physics.bremsstrahlung && species.pdg.abs() == ELECTRON {
            self.momentum *= energy_loss::kept_after_radiation(self.random, thickness);
        }
        if !self.is_decay_planned {
            self.fate.to_decay *= self.momentum / before;
        }
    }

    fn crossing(&self, particle: u32, unit: u32) -> Crossing {
        let ionisation = f64::from(self.species.charge.pow(2)) * (1.0 + (self.species.mass / self.momentum).powi(2));
        let (position, momentum) = (self.path.position, (self.path.direction * self.momentum).as_vec3());
        Crossing { position, momentum, ionisation: ionisation as f32, particle, unit, leg: self.leg }
    }

    fn end(&self, is_decay: bool, surface: Option<Surface>) -> End {
        End { is_decay, position: self.path.position, momentum: self.path.direction * self.momentum, surface }
    }
}
