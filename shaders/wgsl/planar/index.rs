//! The hits that no track has taken yet, by station and then by azimuth about the beam.

use glam::{Vec2, Vec3};

use super::geometry::{Planes, SMALL, off_beam, station_normal};

/// A walk may have this number of hits too many at each end, since testing them is quicker than a further search.
const SPARE_HITS: u32 = 4;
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
    /// The entry at which a sector's hits begin. Those of the next, on this station or the next, begin where they end.
    fn first_free(&self, sector: u32) -> u32;
    fn free_azimuth(&self, entry: u32) -> f32;
    fn free_hit(&self, entry: u32) -> FreeHit;
}

/// A measure of azimuth from 0 to [`FULL_TURN`] that needs no arc tangent. It grows by at most 1 in a radian.
#[inline(always)]
pub fn diamond_angle(point: Vec2) -> f32 {
    let rise = point.y / (point.x.abs() + point.y.abs() + SMALL);
    if point.x < 0.0 { 3.0 - rise } else { 1.0 + rise }
}

/// Sectors count through all stations.
#[inline(always)]
pub fn sector_of(planes: &impl Planes, station: u32, azimuth: f32) -> u32 {
    let sectors = planes.planar_layout().sectors;
    station * sectors + ((azimuth * (sectors as f32 / FULL_TURN)) as i32 as u32).min(sectors - 1)
}

/// The entry at which a station's hits begin.
#[inline(always)]
pub fn first_on(planes: &impl Planes, free: &impl FreeHits, station: u32) -> u32 {
    free.first_free(station * planes.planar_layout().sectors)
}

/// A walk through the hits of a station that lie within a range of azimuth, and a few beside it.
#[derive(Clone, Copy, Debug, Default)]
pub struct FreeRange {
    /// The walk goes on at `begin` once it has come to `end`.
    pub begin: u32,
    pub end: u32,
    pub entry: u32,
    pub left: u32,
}

/// The half-width in azimuth that holds all points within `across` of a ray, from this `radius` on.
#[inline(always)]
pub fn azimuth_reach(across: f32, radius: f32) -> f32 {
    if radius > across { across / radius } else { FULL_TURN }
}

/// Two entries of a station, between which the hits pass this azimuth.
#[derive(Clone, Copy, Debug)]
struct Bracket {
    low: u32,
    high: u32,
}

#[inline(always)]
fn bracket_of(planes: &impl Planes, free: &impl FreeHits, station: u32, azimuth: f32) -> Bracket {
    let sector = sector_of(planes, station, azimuth);
    let mut bracket = Bracket { low: free.first_free(sector), high: free.first_free(sector + 1) };
    while bracket.high - bracket.low > SPARE_HITS {
        let middle = (bracket.low + bracket.high) >> 1;
        let is_below = free.free_azimuth(middle) < azimuth;
        bracket.low = if is_below { middle + 1 } else { bracket.low };
        bracket.high = if is_below { bracket.high } else { middle };
    }
    bracket
}

#[inline(always)]
pub fn hits_around(planes: &impl Planes, free: &impl FreeHits, station: u32, azimuth: f32, reach: f32) -> FreeRange {
    let begin = first_on(planes, free, station);
    let end = first_on(planes, free, station + 1);
    if 2.0 * reach >= FULL_TURN {
        return FreeRange { begin, end, entry: begin, left: end - begin };
    }
    let wraps_below = azimuth < reach;
    let wraps_above = azimuth + reach >= FULL_TURN;
    let first = bracket_of(planes, free, station, azimuth - reach + if wraps_below { FULL_TURN } else { 0.0 }).low;
    let after = bracket_of(planes, free, station, azimuth + reach - if wraps_above { FULL_TURN } else { 0.0 }).high;
    let count = after + (if wraps_below || wraps_above { end - begin } else { 0u32 }) - first;
    FreeRange { begin, end, entry: if first == end { begin } else { first }, left: count.min(end - begin) }
}

#[inline(always)]
pub fn next_in(range: FreeRange) -> FreeRange {
    FreeRange {
        entry: if range.entry + 1 == range.end { range.begin } else { range.entry + 1 },
        left: range.left - 1,
        ..range
    }
}

#[inline(always)]
pub fn azimuths_apart(azimuth: f32, other: f32) -> f32 {
    let apart = (azimuth - other).abs();
    apart.min(FULL_TURN - apart)
}

/// The free hits of a station that may lie within `reach` of a straight track through this point of it.
#[inline(always)]
pub fn hits_near(
    planes: &impl Planes,
    free: &impl FreeHits,
    index: u32,
    point: Vec3,
    tangent: Vec3,
    reach: f32,
) -> FreeRange {
    let station = planes.station(index);
    let offset = off_beam(planes, point);
    let radius = offset.length();
    // The sensors lie to either side of the station's surface, where the track is elsewhere.
    let mut shift = tangent.truncate() * station.half_depth;
    if planes.has_cylinders() {
        shift /= tangent.dot(station_normal(planes, index, point)).abs().max(SMALL);
    }
    let per_radius = 1.0 / (radius + SMALL);
    let across = reach + offset.perp_dot(shift).abs() * per_radius;
    let along = reach + offset.dot(shift).abs() * per_radius;
    let mut nearest = radius - along;
    if planes.is_simple() {
        let beam_offset = (offset - point.truncate()).abs().dot(Vec2::splat(1.0));
        if nearest > station.ends.y + beam_offset || radius + along + across < station.ends.x - beam_offset {
            return FreeRange::default();
        }
        nearest = nearest.max(station.ends.x - beam_offset - across);
    }
    hits_around(planes, free, index, diamond_angle(offset), azimuth_reach(across, nearest))
}
