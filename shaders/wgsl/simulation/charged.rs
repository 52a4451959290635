//! Follows a charged particle step by step, from its production to its end.

use bytemuck::{Pod, Zeroable};
use glam::{Vec2, Vec3};

use super::apparatus::{Absorber, Apparatus};
use super::chamber::{NUDGE_MM, SECTOR_EDGE, is_in_gas, row_beyond, search_sector, sector_at, sector_axis};
use super::history::{Birth, Crossing, History};
use super::intersect::{Behind, Search, begin_search};
use super::maths::{NOTHING, TINY, across, greater, lesser, quotient};
use super::matter::{draw_energy_loss, draw_kept_after_radiation, draw_scattering, highland_width, momentum_after_loss};
use super::navigate::search_shells;
use super::path::{Heading, Stride, advance, field_at, longest_step, turn_rate};
use super::random::{draw_bits, draw_uniform, jumped, stream};
use super::reactions::{DECAYS, REACTS, VANISHES, nuclear_cross_section};
use super::world::{LEAST_COSINE, flight_time, is_in_world, longest_line};

pub const ELECTRON: i32 = 11;
/// In place of how a path ends: it goes on.
pub const FLIES_ON: u32 = NOTHING;
/// After a longer step, the surface on which it began is well behind.
const SHORT_STEP_MM: f32 = 1.0;
/// The end of a step is moved by at most this length to bring it onto its surface.
const LARGEST_CORRECTION_MM: f32 = 1.0;

/// This leaves 6 of the 23 bits of a mantissa.
const DROPPED_PATH_BITS: u32 = 17;

/// A gas acts in thin slices that are this far apart along the path, and each has the material of that length.
///
/// Slices at the pad rows would make the scattering depend on where a looper meets them. Rounding errors would then grow
/// exponentially, and two backends would soon follow different paths.
pub const GAS_SLICE_MM: f32 = 30.0;

/// A charged particle on its way. A GPU keeps this between two launches.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Flight {
    /// Its position is a local origin of whole mm, which is exact, plus a small offset. So far from the beam, the rounding
    /// errors of hundreds of steps do not add up.
    pub local_origin: Vec3,
    pub offset: Vec3,
    pub time: f32,
    pub direction: Vec3,
    pub momentum: f32,
    /// The length left until it decays, at its present momentum.
    pub to_decay: f32,
    /// The mean free paths left until it reacts with matter.
    pub to_reaction: f32,
    /// The angle in rad that it may still turn.
    pub angle_left: f32,
    /// How often it has turned towards the beam or away from it again.
    pub leg: u32,
    pub has_moved_outwards: u32,
    pub hits: u32,
    pub last_crossing: u32,
    /// A pad row nearby, from which the search for the next one starts.
    pub nearby_row: u32,
    /// These three are the fields of [`Behind`].
    pub arrived: u32,
    pub before: u32,
    pub next_here: u32,
    /// Its row among the births.
    pub particle: u32,
    /// The surfaces and the slices of gas that it has crossed.
    pub scatterings: u32,
    /// The length of gas left until the next slice.
    pub to_gas_slice: f32,
}

/// What a step has led to.
#[derive(Clone, Copy, Debug)]
struct Arrival {
    has_decayed: bool,
    /// The surface at its end, or `NOTHING`.
    surface: u32,
    /// The cosine of the angle between the path and that surface's normal.
    incidence: f32,
    /// Where the path meets the surface.
    point: Vec3,
    /// The sector of a step through gas, or `NOTHING`.
    sector: u32,
}

#[inline(always)]
pub fn position_of(flight: &Flight) -> Vec3 {
    flight.local_origin + flight.offset
}

/// q² / β², to which scattering and ionisation are proportional.
#[inline(always)]
fn ionisation_of(birth: &Birth, momentum: f32) -> f32 {
    let inverse_beta_gamma = birth.mass / momentum;
    (birth.charge * birth.charge) as f32 * (1.0 + inverse_beta_gamma * inverse_beta_gamma)
}

/// The step to the surface that a search has found, with its end brought exactly onto that surface.
#[inline(always)]
fn stride_to_surface(apparatus: &impl Apparatus, heading: &Heading, search: &Search, length: f32) -> Stride {
    let stride = advance(apparatus, heading, length);
    let direction = heading.direction + stride.turn;
    let height = search.height + stride.displacement.dot(search.normal);
    let to_surface = -quotient(height, direction.dot(search.normal));
    let correction = lesser(greater(to_surface, -LARGEST_CORRECTION_MM), LARGEST_CORRECTION_MM);
    Stride {
        length: length + correction,
        displacement: stride.displacement + direction * correction,
        turn: stride.turn + direction.cross(heading.field) * (heading.charge_over_momentum * correction),
    }
}

/// Moves the particle by a step that ends on `surface`, if on any.
#[inline(always)]
fn move_by(flight: &mut Flight, stride: &Stride, surface: u32) {
    let offset = flight.offset + stride.displacement;
    let whole = Vec3::new((offset.x as i32) as f32, (offset.y as i32) as f32, (offset.z as i32) as f32);
    flight.local_origin += whole;
    flight.offset = offset - whole;
    // The second term keeps the direction a unit vector against rounding.
    flight.direction += stride.turn + flight.direction * (0.5 - 0.5 * flight.direction.dot(flight.direction));
    flight.to_decay -= stride.length;
    flight.before = if stride.length < SHORT_STEP_MM { flight.arrived } else { NOTHING };
    flight.arrived = surface;
    flight.next_here = 0;
    let is_outwards = position_of(&*flight).truncate().dot(flight.direction.truncate()) > 0.0;
    // Even legs lead outwards and odd ones inwards. An inward start does not count as turning back.
    flight.leg += (flight.has_moved_outwards != 0 && is_outwards == ((flight.leg & 1) != 0)) as u32;
    flight.has_moved_outwards |= is_outwards as u32;
}

/// Moves to the next surface, pad row, slice of gas or decay, or by the longest step allowed.
#[inline(always)]
fn take_step(apparatus: &impl Apparatus, birth: &Birth, flight: &mut Flight) -> Arrival {
    let position = position_of(&*flight);
    let heading = Heading {
        position,
        direction: flight.direction,
        charge_over_momentum: birth.charge as f32 / flight.momentum,
        field: field_at(apparatus, position),
    };
    let mut length = lesser(longest_step(apparatus, &heading), longest_line(apparatus));
    let mut sector = NOTHING;
    let just_ahead = position + flight.direction * NUDGE_MM;
    if apparatus.has_chamber() && is_in_gas(apparatus, just_ahead) {
        sector = sector_at(apparatus, just_ahead);
        length = lesser(length, greater(flight.to_gas_slice, NUDGE_MM));
    }
    let mut has_decayed = flight.to_decay < length;
    let mut stride = advance(apparatus, &heading, lesser(length, greater(flight.to_decay, 0.0)));

    let behind = Behind { arrived: flight.arrived, before: flight.before, next_here: flight.next_here };
    let mut search = begin_search(&heading, &stride, behind);
    if sector != NOTHING {
        let axis = sector_axis(apparatus, sector);
        flight.nearby_row = row_beyond(apparatus, axis.dot(position.truncate()) + NUDGE_MM, flight.nearby_row);
        search_sector(apparatus, &mut search, axis, flight.nearby_row);
    }
    search_shells(apparatus, &mut search, stride.displacement);
    if search.surface != NOTHING {
        has_decayed = false;
        stride = stride_to_surface(apparatus, &heading, &search, stride.length * search.fraction);
    }

    let point = flight.local_origin + (flight.offset + stride.displacement);
    if search.fraction > 0.0 {
        move_by(flight, &stride, search.surface);
        flight.angle_left -= stride.length * turn_rate(apparatus, &heading);
        flight.time += flight_time(stride.length, flight.momentum, birth.mass);
        flight.to_gas_slice -= if sector != NOTHING { stride.length } else { 0.0 };
    } else {
        flight.next_here = search.surface + 1;
    }
    Arrival { has_decayed, surface: search.surface, incidence: flight.direction.dot(search.normal), point, sector }
}

/// The readout element that is sensitive where a step has ended, or `NOTHING`.
#[inline(always)]
fn element_at(apparatus: &impl Apparatus, arrival: &Arrival) -> u32 {
    let volume = apparatus.volume();
    if arrival.surface < volume.modules {
        return if apparatus.plane(arrival.surface).is_dead == 0 { arrival.surface } else { NOTHING };
    }
    let first_row = volume.modules + volume.passives;
    if !apparatus.has_chamber() || arrival.surface < first_row || arrival.surface >= SECTOR_EDGE {
        return NOTHING;
    }
    let row = arrival.surface - first_row;
    let y = sector_axis(apparatus, arrival.sector).perp_dot(arrival.point.truncate());
    let sector = arrival.sector + if arrival.point.z >= 0.0 { 0u32 } else { apparatus.gas().sectors_per_side };
    if y.abs() <= apparatus.pad_line(row).half_width { sector * apparatus.gas().rows + row } else { NOTHING }
}

/// Gives a readout element its chance to record a hit.
#[inline(always)]
fn record_hit(
    apparatus: &impl Apparatus,
    history: &mut impl History,
    birth: &Birth,
    flight: &mut Flight,
    element: u32,
    arrival: &Arrival,
) {
    // A hit's draws are named by its place, so that a hit which only one backend makes leaves all others as they are.
    let passage = (flight.scatterings << 8).wrapping_add((flight.leg << 1) + (arrival.incidence > 0.0) as u32);
    let mut random = jumped(stream(birth.first_key, birth.second_key), element, passage);
    let chance = draw_uniform(&mut random);
    if chance >= apparatus.effects().hit_efficiency {
        return;
    }
    let first_key = draw_bits(&mut random);
    flight.last_crossing = history.add_crossing(Crossing {
        position: arrival.point,
        time: flight.time,
        momentum: flight.direction * flight.momentum,
        ionisation: ionisation_of(birth, flight.momentum),
        particle: flight.particle,
        element,
        index: flight.hits,
        leg: flight.leg,
        earlier: flight.last_crossing,
        event: birth.event,
        first_key,
        second_key: birth.first_key,
    });
    flight.hits += 1;
}

/// Applies the effects of `thickness.x` radiation lengths, which are part of a scatterer of `thickness.y` in all.
#[inline(always)]
fn cross_material(
    apparatus: &impl Apparatus,
    birth: &Birth,
    flight: &mut Flight,
    absorber: &Absorber,
    thickness: Vec2,
) {
    let effects = apparatus.effects();
    let mut random = jumped(stream(birth.first_key, birth.second_key), NOTHING, flight.scatterings);
    let before = flight.momentum;
    let ionisation = ionisation_of(birth, before);
    flight.to_reaction -= thickness.x * absorber.nuclear_depth * nuclear_cross_section(birth.pdg, birth.mass, before);
    if effects.scattering != 0 {
        let width = highland_width(ionisation, before, thickness.y);
        let angles = draw_scattering(&mut random, width, thickness.x / thickness.y, effects.scattering_tails != 0);
        flight.direction = (flight.direction + across(flight.direction, angles)) * (1.0 + angles.dot(angles)).sqrt().recip();
    }
    if effects.energy_loss != 0 {
        let loss = draw_energy_loss(&mut random, absorber, birth.mass, before, thickness.x * ionisation);
        flight.momentum = momentum_after_loss(before, birth.mass, loss);
    }
    if effects.bremsstrahlung != 0 && birth.pdg.abs() == ELECTRON {
        let kept = draw_kept_after_radiation(&mut random, thickness.x);
        flight.momentum *= kept;
    }
    // The decay length is proportional to the momentum, unless a generator has fixed it.
    if birth.planned == NOTHING {
        flight.to_decay *= flight.momentum / before;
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

/// Takes one step and applies what happens on it. Returns how the path ends there, or `FLIES_ON`.
#[inline(always)]
pub fn fly_one_step(
    apparatus: &impl Apparatus,
    history: &mut impl History,
    birth: &Birth,
    flight: &mut Flight,
) -> u32 {
    let effects = apparatus.effects();
    if !(flight.momentum >= effects.min_momentum && flight.angle_left > 0.0) {
        return VANISHES;
    }
    let arrival = take_step(apparatus, birth, flight);
    if !is_in_world(apparatus, position_of(&*flight)) || (flight.leg > 0 && effects.loopers == 0) {
        return VANISHES;
    }
    if arrival.has_decayed {
        return DECAYS;
    }
    let element = element_at(apparatus, &arrival);
    if element != NOTHING {
        record_hit(apparatus, history, birth, flight, element, &arrival);
    }

    // A slice of gas that is due on a surface with material waits for the next step.
    let shell = shell_of(apparatus, arrival.surface);
    let is_slice = shell == NOTHING && arrival.sector != NOTHING && flight.to_gas_slice < NUDGE_MM;
    if shell != NOTHING || is_slice {
        let absorber = apparatus.absorber(if is_slice { apparatus.volume().shells } else { shell });
        let of_surface = absorber.thickness * path_per_thickness(arrival.incidence);
        let thickness = if is_slice { GAS_SLICE_MM * apparatus.gas().radiation_lengths_per_mm } else { of_surface };
        if thickness > TINY {
            let in_all = greater(thickness, absorber.thickness);
            cross_material(apparatus, birth, flight, absorber, Vec2::new(thickness, in_all));
        }
        flight.scatterings += 1;
        flight.to_gas_slice += if is_slice { GAS_SLICE_MM } else { 0.0 };
    }
    if flight.to_reaction <= 0.0 && flight.momentum > 0.0 { REACTS } else { FLIES_ON }
}
