//! Follows a charged particle step by step, from its production to its end.

use std::f64::consts::TAU;

use glam::DVec3;

use super::{Chamber, Crossing, Interaction, LEAST_COSINE, Remaining, SimulatedParticle, Transport};
use crate::geometry::{Intersection, Surface};
use crate::kinematics::{kinetic_energy, momentum_from};
use crate::physics::reactions::per_radiation_length;
use crate::physics::{Medium, energy_loss, scattering};
use crate::propagation::{TrackState, bending};
use crate::random::Random;
use crate::species::{ELECTRON, Species};

/// Crossings that are closer together than this count as being at one point.
const SAME_POINT_MM: f64 = 1e-3;

/// What ends a step.
#[derive(Clone, Copy)]
enum StepEnd {
    Length,
    Decay,
    Reaction,
    PadRow(u32),
    /// A surface, with the cosine of the angle of incidence.
    Surface(Surface, f64),
}

pub struct ChargedTrack<'a> {
    transport: &'a Transport,
    random: &'a mut Random,
    species: Species,
    state: TrackState,
    momentum: f64,
    remaining: Remaining,
    is_decay_planned: bool,
    /// The angle in rad that it may still turn before it reaches `physics.max_turns`.
    angle_left: f64,
    leg: u32,
    has_moved_outwards: bool,
}

impl<'a> ChargedTrack<'a> {
    pub fn new(
        transport: &'a Transport,
        random: &'a mut Random,
        production: &SimulatedParticle,
        remaining: Remaining,
    ) -> Self {
        Self {
            transport,
            random,
            species: production.species,
            state: TrackState::new(
                &transport.field,
                production.position,
                production.momentum.normalize_or(DVec3::Z),
                0.0,
            ),
            momentum: production.momentum.length(),
            remaining,
            is_decay_planned: production.decay.is_some(),
            angle_left: TAU * transport.physics.max_turns,
            leg: 0,
            has_moved_outwards: false,
        }
    }

    /// Records the crossings of sensors, and returns the decay or reaction that ends the particle, if any. It starts
    /// on the surfaces that it has `just_crossed`.
    pub fn follow(
        mut self,
        particle: u32,
        just_crossed: &mut Vec<Surface>,
        crossings: &mut Vec<Crossing>,
    ) -> Option<Interaction> {
        let Transport { geometry, chamber, physics, .. } = self.transport;
        while self.momentum >= physics.min_momentum && self.angle_left > 0.0 {
            self.state.bending = bending(self.species.charge, self.momentum);
            let gas = chamber.as_ref().filter(|chamber| chamber.contains(&self.state));
            let (length, step_end) = self.step(gas, just_crossed);
            if !geometry.world.contains(self.state.position) || (self.leg > 0 && !physics.loopers) {
                return None;
            }
            if length > SAME_POINT_MM {
                just_crossed.clear();
            }
            match step_end {
                StepEnd::Decay => return Some(self.interaction(true, None)),
                StepEnd::Reaction => return Some(self.interaction(false, None)),
                StepEnd::PadRow(element) => crossings.push(self.crossing(particle, element)),
                StepEnd::Surface(Surface::Module(module), _) if !geometry.is_dead[module as usize] => {
                    crossings.push(self.crossing(particle, module));
                }
                StepEnd::Surface(..) | StepEnd::Length => {}
            }
            if let Some(gas) = gas {
                let thickness = length / gas.tpc.gas.radiation_length;
                self.cross_material(&gas.medium, thickness, gas.thickness.max(thickness));
            }
            if let StepEnd::Surface(surface, cosine) = step_end {
                just_crossed.push(surface);
                if let Some(slab) = self.transport.slab(surface) {
                    let thickness = slab.thickness / cosine.max(LEAST_COSINE);
                    self.cross_material(&slab.medium, thickness, thickness);
                    if self.remaining.to_reaction <= 0.0 && self.momentum > 0.0 {
                        return Some(self.interaction(false, Some(surface)));
                    }
                }
            }
        }
        None
    }

    /// Moves to the next surface, pad row, decay or reaction, or by the longest step allowed. Returns the length.
    fn step(&mut self, gas: Option<&Chamber>, just_crossed: &[Surface]) -> (f64, StepEnd) {
        let Transport { geometry, field, .. } = self.transport;
        let mut length = self.state.longest_step(field).min(geometry.world.longest_line());
        let mut step_end = StepEnd::Length;
        if self.remaining.to_decay < length {
            (length, step_end) = (self.remaining.to_decay.max(0.0), StepEnd::Decay);
        }
        let boundary = gas.and_then(|gas| {
            let rate = per_radiation_length(&self.species, self.momentum)(&gas.medium) / gas.tpc.gas.radiation_length;
            if self.remaining.to_reaction < rate * length {
                (length, step_end) =
                    (self.remaining.to_reaction.max(0.0) / rate.max(f64::MIN_POSITIVE), StepEnd::Reaction);
            }
            gas.next_boundary(field, &self.state, length)
        });
        let mut end = match boundary {
            Some(boundary) => {
                (length, step_end) = (boundary.length, boundary.element.map_or(StepEnd::Length, StepEnd::PadRow));
                boundary.state
            }
            None => self.state.advanced(field, length),
        };
        if let Some(Intersection { surface, length: distance, state, normal }) =
            geometry.first_surface(field, &self.state, end.position, length, just_crossed)
        {
            length = distance.max(0.0);
            end = state;
            step_end = StepEnd::Surface(surface, state.direction.dot(normal).abs());
        }
        self.remaining.to_decay -= length;
        self.angle_left -= length * self.state.turn_rate();
        self.state = end;
        let is_outwards = end.position.truncate().dot(end.direction.truncate()) > 0.0;
        // Even legs lead outwards and odd ones inwards. An inward start does not count as turning back.
        self.leg += u32::from(self.has_moved_outwards && is_outwards != self.leg.is_multiple_of(2));
        self.has_moved_outwards |= is_outwards;
        (length, step_end)
    }

    /// Applies the effects of `thickness` radiation lengths, which are part of a `scatterer` of that many in all.
    fn cross_material(&mut self, medium: &Medium, thickness: f64, scatterer: f64) {
        if thickness <= 0.0 || self.momentum == 0.0 {
            return;
        }
        let (physics, species, before) = (&self.transport.physics, &self.species, self.momentum);
        self.remaining.to_reaction -= thickness * per_radiation_length(species, before)(medium);
        if physics.scattering {
            let fraction = thickness / scatterer;
            let angles =
                scattering::angles(self.random, species, before, scatterer, fraction, physics.scattering_tails);
            self.state.direction = scattering::deflected(self.state.direction, angles);
        }
        if physics.energy_loss {
            let loss = medium.ionisation.loss(self.random, species, before, thickness);
            self.momentum = momentum_from((kinetic_energy(before, species.mass) - loss).max(0.0), species.mass);
        }
        if physics.bremsstrahlung && species.pdg.abs() == ELECTRON {
            self.momentum *= energy_loss::kept_after_radiation(self.random, thickness);
        }
        // The decay length is proportional to the momentum.
        if !self.is_decay_planned {
            self.remaining.to_decay *= self.momentum / before;
        }
    }

    fn crossing(&self, particle: u32, element: u32) -> Crossing {
        let ionisation = f64::from(self.species.charge.pow(2)) * (1.0 + (self.species.mass / self.momentum).powi(2));
        let (position, momentum) = (self.state.position, (self.state.direction * self.momentum).as_vec3());
        Crossing { position, momentum, ionisation: ionisation as f32, particle, element, leg: self.leg }
    }

    fn interaction(&self, is_decay: bool, surface: Option<Surface>) -> Interaction {
        Interaction { is_decay, position: self.state.position, momentum: self.state.direction * self.momentum, surface }
    }
}
