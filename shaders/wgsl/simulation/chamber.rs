//! Steps through a TPC's gas, from pad row to pad row.

use glam::{Vec2, Vec3};

use super::apparatus::{Apparatus, pair_at};
use super::intersect::{Search, is_due_here, plane_crossings, starts_on, take_nearest};
use super::maths::{NOTHING, azimuth, lesser, rounded_down};
use crate::physics::constants::TAU;

/// A particle on a boundary belongs to the volume in which it will be after this path length.
pub const NUDGE_MM: f32 = 0.02;
/// The number of a sector's edge among the surfaces. It only ends a step.
pub const SECTOR_EDGE: u32 = NOTHING - 1;

#[inline(always)]
pub fn is_in_gas(apparatus: &impl Apparatus, point: Vec3) -> bool {
    let gas = apparatus.gas();
    let r2 = point.truncate().length_squared();
    point.z.abs() <= gas.drift_length
        && r2 >= gas.inner_radius * gas.inner_radius
        && r2 <= gas.outer_radius * gas.outer_radius
}

/// The x axis of a sector of either side.
#[inline(always)]
pub fn sector_axis(apparatus: &impl Apparatus, sector: u32) -> Vec2 {
    let per_side = apparatus.gas().sectors_per_side;
    let on_side = if sector < per_side { sector } else { sector.wrapping_sub(per_side) };
    pair_at(apparatus, apparatus.gas().axes_at + 2 * on_side)
}

/// The sector that a point is in, among those of one side.
#[inline(always)]
pub fn sector_at(apparatus: &impl Apparatus, point: Vec3) -> u32 {
    let per_side = apparatus.gas().sectors_per_side as i32;
    let sector = rounded_down(azimuth(point.truncate()) * (per_side as f32 * (1.0 / TAU)));
    (if sector < 0 { sector + per_side } else { sector }) as u32
}

/// The first row beyond `x`, or the number of rows. The search starts at `nearby`.
#[inline(always)]
pub fn row_beyond(apparatus: &impl Apparatus, x: f32, nearby: u32) -> u32 {
    let rows = apparatus.gas().rows;
    let mut row = nearby;
    while row < rows && apparatus.pad_line(row).x <= x {
        row += 1;
    }
    while row > 0 && apparatus.pad_line(row - 1).x > x {
        row -= 1;
    }
    row
}

#[inline(always)]
fn try_row(apparatus: &impl Apparatus, search: &mut Search, normal: Vec3, row: u32) {
    let surface = apparatus.volume().modules + apparatus.volume().passives + row;
    let height = search.start.dot(normal) - apparatus.pad_line(row).x;
    let is_on_row = starts_on(&*search, surface, height);
    if is_on_row && is_due_here(&*search, surface) {
        take_nearest(search, surface, 0.0, normal, height);
    }
    let fraction = plane_crossings(&*search, normal, if is_on_row { 0.0 } else { height }).x;
    if fraction < search.fraction {
        take_nearest(search, surface, fraction, normal, height);
    }
}

#[inline(always)]
fn try_edge(search: &mut Search, normal: Vec3) {
    let height = search.start.dot(normal);
    let crossings = plane_crossings(&*search, normal, if height.abs() < search.tolerance { 0.0 } else { height });
    let fraction = lesser(crossings.x, crossings.y);
    if fraction < search.fraction {
        take_nearest(search, SECTOR_EDGE, fraction, normal, height);
    }
}

/// Looks for the first pad row or edge of the sector with this x axis.
///
/// `beyond` is the first row that is clearly beyond the start. The start may be on the row before it, so the one before
/// that is tried too.
#[inline(always)]
pub fn search_sector(apparatus: &impl Apparatus, search: &mut Search, axis: Vec2, beyond: u32) {
    let gas = apparatus.gas();
    let normal = axis.extend(0.0);
    let end = (beyond + 1).min(gas.rows);
    // The row ahead goes first, since most others are then out of reach.
    let first = beyond.max(2) - 2;
    let is_outwards = search.linear.dot(normal) > 0.0;
    for tried in first..end {
        try_row(apparatus, search, normal, if is_outwards { first + end - 1 - tried } else { tried });
    }
    try_edge(search, axis.rotate(Vec2::new(-gas.edge_sin, gas.edge_cos)).extend(0.0));
    try_edge(search, axis.rotate(Vec2::new(-gas.edge_sin, -gas.edge_cos)).extend(0.0));
}
