//! The hits that no track has taken yet, by station and then by azimuth about the beam.

use glam::{Vec2, Vec3};

use super::geometry::SMALL;

/// Hits are first sorted into this number of sectors of each station.
pub const INDEX_SECTORS: u32 = 16;
/// The measure of azimuth grows by this in one turn.
pub const FULL_TURN: f32 = 4.0;

#[derive(Clone, Copy, Debug, Default)]
pub struct FreeHit {
    pub position: Vec3,
    /// Its row of the hits, counted through the batch.
    pub hit: u32,
}

/// The free hits of one event.
pub trait FreeHits {
    /// The entry at which a station's hits begin. Those of the next begin where they end.
    fn first_free(&self, station: u32) -> u32;
    fn free_azimuth(&self, entry: u32) -> f32;
    fn free_hit(&self, entry: u32) -> FreeHit;
}

/// A measure of azimuth from 0 to [`FULL_TURN`] that needs no arc tangent. It grows by at most 1 in a radian.
#[inline(always)]
pub fn diamond_angle(point: Vec2) -> f32 {
    let rise = point.y / (point.x.abs() + point.y.abs() + SMALL);
    if point.x < 0.0 { 3.0 - rise } else { 1.0 + rise }
}

#[inline(always)]
pub fn sector_of(azimuth: f32) -> u32 {
    ((azimuth * (INDEX_SECTORS as f32 / FULL_TURN)) as u32).min(INDEX_SECTORS - 1)
}

/// A walk through the hits of a station that lie within a range of azimuth.
#[derive(Clone, Copy, Debug)]
pub struct FreeRange {
    pub begin: u32,
    pub end: u32,
    pub entry: u32,
    /// The range ends at this azimuth, and the walk after this number of entries at the latest.
    pub highest: f32,
    pub left: u32,
}

/// The half-width in azimuth that holds all points within `across` of a ray, from this `radius` on.
#[inline(always)]
pub fn azimuth_reach(across: f32, radius: f32) -> f32 {
    if radius > across { across / radius } else { FULL_TURN }
}

#[inline(always)]
fn wrapped_around(range: FreeRange) -> FreeRange {
    let is_at_end = range.entry == range.end;
    FreeRange {
        entry: if is_at_end { range.begin } else { range.entry },
        highest: if is_at_end { range.highest - FULL_TURN } else { range.highest },
        ..range
    }
}

#[inline(always)]
pub fn hits_around(free: &impl FreeHits, station: u32, azimuth: f32, reach: f32) -> FreeRange {
    let begin = free.first_free(station);
    let end = free.first_free(station + 1);
    if 2.0 * reach >= FULL_TURN || begin == end {
        return FreeRange { begin, end, entry: begin, highest: 2.0 * FULL_TURN, left: end - begin };
    }
    let lowest = if azimuth < reach { azimuth - reach + FULL_TURN } else { azimuth - reach };
    let mut entry = begin;
    let mut size = end - begin;
    while size > 1 {
        let half = size >> 1;
        entry += if free.free_azimuth(entry + half - 1) < lowest { half } else { 0u32 };
        size -= half;
    }
    entry += (free.free_azimuth(entry) < lowest) as u32;
    wrapped_around(FreeRange { begin, end, entry, highest: lowest + 2.0 * reach, left: end - begin })
}

#[inline(always)]
pub fn has_more(free: &impl FreeHits, range: &FreeRange) -> bool {
    range.left > 0 && free.free_azimuth(range.entry) <= range.highest
}

#[inline(always)]
pub fn next_in(range: FreeRange) -> FreeRange {
    wrapped_around(FreeRange { entry: range.entry + 1, left: range.left - 1, ..range })
}
