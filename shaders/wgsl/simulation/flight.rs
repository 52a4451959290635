//! The state of a charged particle between two steps.

use bytemuck::{Pod, Zeroable};
use glam::Vec3;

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
    /// These three are the fields of [`Behind`](super::intersect::Behind).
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

#[inline(always)]
pub fn position_of(flight: &Flight) -> Vec3 {
    flight.local_origin + flight.offset
}
