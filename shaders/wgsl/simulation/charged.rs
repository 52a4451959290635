//! What happens to a charged particle at the end of a step: a hit, the effects of material, or its end.
//!
//! [`fly_one_step`] puts the parts together for one particle. The CPU calls each part for many particles at once.

use bytemuck::{Pod, Zeroable};
use glam::Vec2;

use super::apparatus::{Absorber, Apparatus};
use super::chamber::{NUDGE_MM, SECTOR_EDGE, sector_axis};
use super::flight::{Flight, position_of};
use super::history::{Birth, Crossing, History};
use super::maths::{NOTHING, TINY, across, greater};
use super::matter::{
    EnergyLoss, draw_kept_after_radiation, draw_scattering, draw_soft_loss, has_hard_transfer, highland_width,
    momentum_after_loss, with_hard_transfer,
};
use super::random::{Random, draw_bits, draw_uniform, jumped, stream};
use super::reactions::{DECAYS, REACTS, VANISHES, nuclear_cross_section};
use super::step::{Arrival, take_step};
use super::world::{LEAST_COSINE, is_in_world};

pub const ELECTRON: i32 = 11;
/// In place of how a path ends: it goes on.
pub const FLIES_ON: u32 = NOTHING;

/// This leaves 6 of the 23 bits of a mantissa.
const DROPPED_PATH_BITS: u32 = 17;

/// A gas acts in thin slices that are this far apart along the path, and each has the material of that length.
///
/// Slices at the pad rows would make the scattering depend on where a looper meets them. Rounding errors would then grow
/// exponentially, and two backends would soon follow different paths.
pub const GAS_SLICE_MM: f32 = 30.0;

/// A passage through material, while its losses of energy are drawn.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(4))]
pub struct Passage {
    pub random: Random,
    pub loss: EnergyLoss,
    /// The radiation lengths in which the particle is still to radiate. They are 0 for all but electrons.
    pub radiator: f32,
}

/// q² / β², to which scattering and ionisation are proportional.
#[inline(always)]
fn ionisation_of(birth: &Birth, momentum: f32) -> f32 {
    let inverse_beta_gamma = birth.mass / momentum;
    (birth.charge * birth.charge) as f32 * (1.0 + inverse_beta_gamma * inverse_beta_gamma)
}

/// The readout element that is sensitive where a step has ended, or `NOTHING`.
#[inline(always)]
pub fn element_at(apparatus: &impl Apparatus, arrival: &Arrival) -> u32 {
    let volume = apparatus.volume();
    if arrival.surface < volume.modules {
        return if apparatus.plane(arrival.surface).is_dead == 0 { arrival.surface } else { NOTHING };
    }
    let first_row = volume.modules + volume.passives;
    if !apparatus.has_chamber() || arrival.surface < first_row || arrival.surface >= SECTOR_EDGE {
        return NOTHING;
    }
    let row = arrival.surface - first_row;
    let axis: Vec2 = sector_axis(apparatus, arrival.sector);
    let y = axis.perp_dot(arrival.point.truncate());
    let sector = arrival.sector + if arrival.point.z >= 0.0 { 0u32 } else { apparatus.gas().sectors_per_side };
    if y.abs() <= apparatus.pad_line(row).half_width { sector * apparatus.gas().rows + row } else { NOTHING }
}

/// Gives a readout element its chance to record a hit. If it does not, the crossing's element is `NOTHING`.
#[inline(always)]
pub fn draw_crossing(
    apparatus: &impl Apparatus,
    birth: &Birth,
    flight: &Flight,
    element: u32,
    arrival: &Arrival,
) -> Crossing {
    // A hit's draws are named by its place, so that a hit which only one backend makes leaves all others as they are.
    let passage = (flight.scatterings << 8).wrapping_add((flight.leg << 1) + (arrival.incidence > 0.0) as u32);
    let mut random = jumped(stream(birth.first_key, birth.second_key), element, passage);
    let is_recorded = draw_uniform(&mut random) < apparatus.effects().hit_efficiency;
    let first_key = draw_bits(&mut random);
    Crossing {
        position: arrival.point,
        time: flight.time,
        momentum: flight.direction * flight.momentum,
        ionisation: ionisation_of(birth, flight.momentum),
        particle: flight.particle,
        element: if is_recorded { element } else { NOTHING },
        index: flight.hits,
        leg: flight.leg,
        earlier: flight.last_crossing,
        event: birth.event,
        first_key,
        second_key: birth.first_key,
    }
}

/// The path through a surface in units of its thickness, within 0.8 %.
///
/// For a grazing looper, the exact value would magnify a rounding error in its position a hundredfold at each crossing.
/// With fewer digits, both backends nearly always get the very same value.
#[inline(always)]
fn path_per_thickness(incidence: f32) -> f32 {
    let exact = 1.0 / greater(incidence.abs(), LEAST_COSINE);
    f32::from_bits(((exact.to_bits() >> (DROPPED_PATH_BITS - 1)) + 1) >> 1 << DROPPED_PATH_BITS)
}

/// The shell of a module or a passive part, or `NOTHING` for a surface without material.
#[inline(always)]
fn shell_of(apparatus: &impl Apparatus, surface: u32) -> u32 {
    let volume = apparatus.volume();
    if surface < volume.modules {
        return volume.passives + apparatus.plane(surface).layer;
    }
    if surface - volume.modules < volume.passives { surface - volume.modules } else { NOTHING }
}

/// The absorber that acts where a step has ended, or `NOTHING`.
#[inline(always)]
pub fn absorber_at(apparatus: &impl Apparatus, flight: &Flight, arrival: &Arrival) -> u32 {
    // A slice of gas that is due on a surface with material waits for the next step.
    let shell = shell_of(apparatus, arrival.surface);
    let is_slice = shell == NOTHING && arrival.sector != NOTHING && flight.to_gas_slice < NUDGE_MM;
    if is_slice { apparatus.volume().shells } else { shell }
}

/// Scatters the particle in the `absorber` with this `index`, and draws the soft part of its energy loss.
#[inline(always)]
pub fn enter_material(
    apparatus: &impl Apparatus,
    birth: &Birth,
    flight: &mut Flight,
    absorber: &Absorber,
    index: u32,
    incidence: f32,
) -> Passage {
    let effects = apparatus.effects();
    let is_slice = index == apparatus.volume().shells;
    let of_surface = absorber.thickness * path_per_thickness(incidence);
    let thickness = if is_slice { GAS_SLICE_MM * apparatus.gas().radiation_lengths_per_mm } else { of_surface };
    let mut random = jumped(stream(birth.first_key, birth.second_key), NOTHING, flight.scatterings);
    flight.scatterings += 1;
    flight.to_gas_slice += if is_slice { GAS_SLICE_MM } else { 0.0 };
    if thickness <= TINY {
        return Passage::default();
    }

    let momentum = flight.momentum;
    let ionisation = ionisation_of(birth, momentum);
    flight.to_reaction -= thickness * absorber.nuclear_depth * nuclear_cross_section(birth.pdg, birth.mass, momentum);
    if effects.scattering != 0 {
        // A slice is part of a scatterer that is as thick as the whole gas.
        let in_all = greater(thickness, absorber.thickness);
        let width = highland_width(ionisation, momentum, in_all);
        let angles = draw_scattering(&mut random, width, thickness / in_all, effects.scattering_tails != 0);
        flight.direction =
            (flight.direction + across(flight.direction, angles)) * (1.0 + angles.dot(angles)).sqrt().recip();
    }
    let mut loss = EnergyLoss::default();
    if effects.energy_loss != 0 {
        loss = draw_soft_loss(&mut random, absorber, birth.mass, momentum, thickness * ionisation);
    }
    let radiates = effects.bremsstrahlung != 0 && birth.pdg.abs() == ELECTRON;
    Passage { random, loss, radiator: if radiates { thickness } else { 0.0 } }
}

/// Takes the `loss` in GeV from the particle, and then all but the fraction of its momentum that it has `kept`.
#[inline(always)]
pub fn leave_material(birth: &Birth, flight: &mut Flight, loss: f32, kept: f32) {
    let before = flight.momentum;
    flight.momentum = momentum_after_loss(before, birth.mass, loss) * kept;
    // The decay length is proportional to the momentum, unless a generator has fixed it.
    if birth.planned == NOTHING {
        flight.to_decay *= flight.momentum / before;
    }
}

#[inline(always)]
fn cross_material(apparatus: &impl Apparatus, birth: &Birth, flight: &mut Flight, index: u32, incidence: f32) {
    let passage = enter_material(apparatus, birth, flight, apparatus.absorber(index), index, incidence);
    let mut random = passage.random;
    let mut loss = passage.loss;
    while has_hard_transfer(&loss) {
        loss = with_hard_transfer(&mut random, loss);
    }
    let mut kept = 1.0;
    if passage.radiator > 0.0 {
        kept = draw_kept_after_radiation(&mut random, passage.radiator);
    }
    leave_material(birth, flight, loss.sum, kept);
}

/// Whether a particle is fast enough, and has turned little enough, to be followed further.
#[inline(always)]
pub fn can_fly(apparatus: &impl Apparatus, flight: &Flight) -> bool {
    flight.momentum >= apparatus.effects().min_momentum && flight.angle_left > 0.0
}

/// How a path ends before the surface at the end of its step has any effect, or `FLIES_ON`.
#[inline(always)]
pub fn ending_on_arrival(apparatus: &impl Apparatus, flight: &Flight, arrival: &Arrival) -> u32 {
    let is_dropped_looper = flight.leg > 0 && apparatus.effects().loopers == 0;
    if !is_in_world(apparatus, position_of(flight)) || is_dropped_looper {
        return VANISHES;
    }
    if arrival.has_decayed != 0 { DECAYS } else { FLIES_ON }
}

#[inline(always)]
pub fn ending_in_material(flight: &Flight) -> u32 {
    if flight.to_reaction <= 0.0 && flight.momentum > 0.0 { REACTS } else { FLIES_ON }
}

/// Takes one step and applies what happens on it. Returns how the path ends there, or `FLIES_ON`.
#[inline(always)]
pub fn fly_one_step(apparatus: &impl Apparatus, history: &mut impl History, birth: &Birth, flight: &mut Flight) -> u32 {
    if !can_fly(apparatus, &*flight) {
        return VANISHES;
    }
    let arrival = take_step(apparatus, birth, flight);
    let how = ending_on_arrival(apparatus, &*flight, &arrival);
    if how != FLIES_ON {
        return how;
    }
    let element = element_at(apparatus, &arrival);
    if element != NOTHING {
        let crossing = draw_crossing(apparatus, birth, &*flight, element, &arrival);
        if crossing.element != NOTHING {
            flight.last_crossing = history.add_crossing(crossing);
            flight.hits += 1;
        }
    }
    let absorber = absorber_at(apparatus, &*flight, &arrival);
    if absorber != NOTHING {
        cross_material(apparatus, birth, flight, absorber, arrival.incidence);
    }
    ending_in_material(&*flight)
}
