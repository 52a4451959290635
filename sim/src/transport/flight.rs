//! One particle from its birth to its end.

use std::f64::consts::TAU;

use glam::DVec3;

use super::{Birth, Chamber, Crossing, PROMPT_MM, Transport};
use crate::geometry::{Meeting, Surface};
use crate::kinematics::{kinetic_energy, momentum_from};
use crate::path::{Path, bending};
use crate::physics::reactions::{CONVERSIONS_PER_RADIATION_LENGTH, MESON_CROSS_SECTION};
use crate::physics::{Medium, energy_loss, scattering};
use crate::random::{Random, exponential};
use crate::species::{ELECTRON, PHOTON, Species};

/// A grazing path crosses at most 100 times the thickness.
const LEAST_COSINE: f64 = 0.01;
/// Particles with a shorter cτ in mm belong to the collision, and decay whatever the settings say.
const SHORT_LIVED_MM: f64 = 1.0;
/// A slower hadron breaks up no nucleus. This is its kinetic energy.
const NUCLEAR_THRESHOLD_GEV: f64 = 0.05;
/// Surfaces that are met within this length in mm are met at one point.
const SAME_POINT_MM: f64 = 1e-3;

/// An end that makes new particles: a decay, or else a reaction with matter.
pub struct End {
    pub is_decay: bool,
    pub position: DVec3,
    pub momentum: DVec3,
    pub surface: Option<Surface>,
}

/// What ends a step.
enum Limit {
    Length,
    Decay,
    Reaction,
    PadRow(u32),
    Surface(Meeting),
}

pub struct Flight<'a> {
    transport: &'a Transport,
    random: &'a mut Random,
    species: Species,
    path: Path,
    momentum: f64,
    /// The length left until it decays, at its present momentum.
    to_decay: f64,
    is_decay_planned: bool,
    /// The mean free paths left until it reacts with matter.
    to_reaction: f64,
    /// The angle left until it has made the most turns allowed.
    to_last_turn: f64,
    leg: u32,
    has_moved_outwards: bool,
}

impl<'a> Flight<'a> {
    /// Records the crossings of a particle. `just_crossed` is scratch space.
    pub fn fly(
        transport: &'a Transport,
        random: &'a mut Random,
        birth: &Birth,
        particle: u32,
        just_crossed: &mut Vec<Surface>,
        crossings: &mut Vec<Crossing>,
    ) -> Option<End> {
        let (physics, species, momentum) = (&transport.physics, birth.species, birth.momentum.length());
        let direction = birth.momentum.normalize_or(DVec3::Z);
        let decays = species.ctau < SHORT_LIVED_MM || physics.decays && species.ctau.is_finite();
        let to_decay = match &birth.decay {
            Some(planned) => planned.flight,
            None if decays => exponential(random) * species.ctau * momentum / species.mass,
            None => f64::INFINITY,
        };
        if to_decay <= PROMPT_MM {
            let position = birth.position + to_decay * direction;
            return Some(End { is_decay: true, position, momentum: birth.momentum, surface: birth.surface });
        }
        let reacts = match species.pdg {
            PHOTON => physics.conversions && momentum > physics.min_momentum,
            _ => physics.nuclear_interactions && species.is_hadron(),
        };
        if species.charge == 0 && !reacts && to_decay.is_infinite() {
            return None;
        }
        let flight = Self {
            transport,
            species,
            path: Path::new(&transport.field, birth.position, direction, 0.0),
            momentum,
            to_decay,
            is_decay_planned: birth.decay.is_some(),
            to_reaction: if reacts { exponential(random) } else { f64::INFINITY },
            to_last_turn: TAU * physics.max_turns,
            leg: 0,
            has_moved_outwards: false,
            random,
        };
        just_crossed.clear();
        just_crossed.extend(birth.surface);
        flight.until_end(particle, just_crossed, crossings)
    }

    fn until_end(
        mut self,
        particle: u32,
        just_crossed: &mut Vec<Surface>,
        crossings: &mut Vec<Crossing>,
    ) -> Option<End> {
        let Transport { geometry, chamber, physics, .. } = self.transport;
        let is_charged = self.species.charge != 0;
        loop {
            if is_charged {
                if self.momentum < physics.min_momentum || self.to_last_turn < 0.0 {
                    return None;
                }
                self.path.bending = bending(self.species.charge, self.momentum);
            }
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
                Limit::Surface(Meeting { surface: Surface::Module(module), .. })
                    if is_charged && !geometry.is_dead[module as usize] =>
                {
                    crossings.push(self.crossing(particle, module));
                }
                Limit::Surface(_) | Limit::Length => {}
            }
            if let Some(gas) = gas {
                let thickness = length / gas.tpc.gas.radiation_length;
                self.pass(&gas.medium, thickness, gas.thickness.max(thickness));
            }
            if let Limit::Surface(Meeting { surface, normal, .. }) = limit {
                just_crossed.push(surface);
                if let Some(slab) = self.transport.slab(surface) {
                    let thickness = slab.thickness / self.path.direction.dot(normal).abs().max(LEAST_COSINE);
                    self.pass(&slab.medium, thickness, thickness);
                    if self.to_reaction <= 0.0 && self.momentum > 0.0 {
                        return Some(self.end(false, Some(surface)));
                    }
                }
            }
        }
    }

    /// Moves to whatever comes next.
    fn step(&mut self, gas: Option<&Chamber>, just_crossed: &[Surface]) -> (f64, Limit) {
        let Transport { geometry, field, .. } = self.transport;
        let across_world = 2.0 * (geometry.world.r[1] + geometry.world.z[1]);
        let (mut length, mut limit) = (self.path.longest_step(field).min(across_world), Limit::Length);
        if self.to_decay < length {
            (length, limit) = (self.to_decay, Limit::Decay);
        }
        let mut boundary = None;
        if let Some(gas) = gas {
            let to_reaction = self.to_reaction.max(0.0) * gas.tpc.gas.radiation_length / self.reactions_in(&gas.medium);
            if to_reaction < length {
                (length, limit) = (to_reaction, Limit::Reaction);
            }
            if self.species.charge != 0 {
                boundary = gas.next_boundary(field, &self.path, length);
            }
        }
        let mut end = match boundary {
            Some(boundary) => {
                (length, limit) = (boundary.length, boundary.unit.map_or(Limit::Length, Limit::PadRow));
                boundary.path
            }
            None => self.path.advanced(field, length),
        };
        if let Some(meeting) = geometry.first_surface(field, &self.path, end.position, length, just_crossed) {
            (length, end, limit) = (meeting.length.max(0.0), meeting.path, Limit::Surface(meeting));
        }
        self.to_decay -= length;
        self.to_last_turn -= length * self.path.winding();
        self.path = end;
        let is_outwards = end.position.truncate().dot(end.direction.truncate()) > 0.0;
        self.leg += u32::from(self.has_moved_outwards && is_outwards != self.leg.is_multiple_of(2));
        self.has_moved_outwards |= is_outwards;
        (length, limit)
    }

    /// Mean free paths per radiation length.
    fn reactions_in(&self, medium: &Medium) -> f64 {
        match self.species.pdg.unsigned_abs() {
            _ if self.species.pdg == PHOTON => CONVERSIONS_PER_RADIATION_LENGTH,
            _ if kinetic_energy(self.momentum, self.species.mass) < NUCLEAR_THRESHOLD_GEV => 0.0,
            ..1000 => MESON_CROSS_SECTION * medium.nuclear_depth,
            _ => medium.nuclear_depth,
        }
    }

    /// Passes so many radiation lengths, which are part of a scatterer of `whole`.
    fn pass(&mut self, medium: &Medium, thickness: f64, whole: f64) {
        self.to_reaction -= thickness * self.reactions_in(medium);
        if self.species.charge == 0 || thickness <= 0.0 || self.momentum == 0.0 {
            return;
        }
        let (physics, species, before) = (&self.transport.physics, &self.species, self.momentum);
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
            self.to_decay *= self.momentum / before;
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
