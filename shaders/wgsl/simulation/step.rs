//! One step of a charged particle: to the next surface, pad row, slice of gas or decay, or the longest that is allowed.

use bytemuck::{Pod, Zeroable};
use glam::Vec3;

use super::apparatus::Apparatus;
use super::chamber::{NUDGE_MM, is_in_gas, row_beyond, search_sector, sector_at, sector_axis};
use super::flight::{Flight, position_of};
use super::history::Birth;
use super::intersect::{Behind, Search, begin_search};
use super::maths::{NOTHING, greater, lesser, quotient, whole_part};
use super::navigate::search_shells;
use super::path::{Heading, Stride, advance, field_at, longest_step, turn_rate};
use super::world::{flight_time, longest_line};

/// After a longer step, the surface on which it began is well behind.
const SHORT_STEP_MM: f32 = 1.0;
/// The end of a step is moved by at most this length to bring it onto its surface.
const LARGEST_CORRECTION_MM: f32 = 1.0;

/// A step as it would be if no surface were in its way.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(4))]
pub struct Plan {
    pub heading: Heading,
    pub stride: Stride,
    /// It is 1 if the particle decays at the end.
    pub decays: u32,
    /// The sector of a step through gas, or `NOTHING`.
    pub sector: u32,
}

/// What a step has led to.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(4))]
pub struct Arrival {
    /// It is 1 if the particle has decayed.
    pub has_decayed: u32,
    /// The surface at its end, or `NOTHING`.
    pub surface: u32,
    /// The cosine of the angle between the path and that surface's normal.
    pub incidence: f32,
    /// Where the path meets the surface.
    pub point: Vec3,
    /// The sector of a step through gas, or `NOTHING`.
    pub sector: u32,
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
    let whole = Vec3::new(whole_part(offset.x) as f32, whole_part(offset.y) as f32, whole_part(offset.z) as f32);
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

#[inline(always)]
pub fn plan_step(apparatus: &impl Apparatus, birth: &Birth, flight: &Flight) -> Plan {
    let position = position_of(flight);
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
    let stride = advance(apparatus, &heading, lesser(length, greater(flight.to_decay, 0.0)));
    Plan { heading, stride, decays: (flight.to_decay < length) as u32, sector }
}

/// A search along a step that has found nothing yet.
#[inline(always)]
pub fn search_along(plan: &Plan, flight: &Flight) -> Search {
    let behind = Behind { arrived: flight.arrived, before: flight.before, next_here: flight.next_here };
    begin_search(&plan.heading, &plan.stride, behind)
}

/// Looks for the first pad row or edge of the sector in which a step begins. Returns the new `nearby_row`.
#[inline(always)]
pub fn search_gas(apparatus: &impl Apparatus, search: &mut Search, sector: u32, nearby_row: u32) -> u32 {
    let axis = sector_axis(apparatus, sector);
    let beyond = row_beyond(apparatus, axis.dot(search.start.truncate()) + NUDGE_MM, nearby_row);
    search_sector(apparatus, search, axis, beyond);
    beyond
}

/// Moves the particle to the surface that the search has found, or else as planned.
#[inline(always)]
pub fn finish_step(
    apparatus: &impl Apparatus,
    birth: &Birth,
    flight: &mut Flight,
    plan: &Plan,
    search: &Search,
) -> Arrival {
    let mut has_decayed = plan.decays;
    let mut stride = plan.stride;
    if search.surface != NOTHING {
        has_decayed = 0;
        stride = stride_to_surface(apparatus, &plan.heading, search, stride.length * search.fraction);
    }

    let point = flight.local_origin + (flight.offset + stride.displacement);
    if search.fraction > 0.0 {
        move_by(flight, &stride, search.surface);
        flight.angle_left -= stride.length * turn_rate(apparatus, &plan.heading);
        flight.time += flight_time(stride.length, flight.momentum, birth.mass);
        flight.to_gas_slice -= if plan.sector != NOTHING { stride.length } else { 0.0 };
    } else {
        flight.next_here = search.surface + 1;
    }
    let incidence = flight.direction.dot(search.normal);
    Arrival { has_decayed, surface: search.surface, incidence, point, sector: plan.sector }
}

#[inline(always)]
pub fn take_step(apparatus: &impl Apparatus, birth: &Birth, flight: &mut Flight) -> Arrival {
    let plan = plan_step(apparatus, birth, &*flight);
    let mut search = search_along(&plan, &*flight);
    if plan.sector != NOTHING {
        flight.nearby_row = search_gas(apparatus, &mut search, plan.sector, flight.nearby_row);
    }
    search_shells(apparatus, &mut search, plan.stride.displacement);
    finish_step(apparatus, birth, flight, &plan, &search)
}
