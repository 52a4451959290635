//! A lighter follower for straight tracks through planes whose pixels measure x and y about equally well.
//!
//! Both coordinates then share one covariance of three numbers. The score is that of the general follower.

use glam::{Vec2, Vec3};

use super::cuts::{LEAST_SENSOR_GAP_MM, LineCuts, MAX_LINE_HITS, Trail};
use super::geometry::{LineHits, NO_INDEX, Planes, coverage_at, off_beam};
use super::index::{FreeHit, FreeHits, hits_near, next_in};
use super::odds::{
    END_CHANCE, MAX_TIME_CHI2, density_at, quick_log, residual_odds, softness_after, time_after, time_chi2, time_odds,
    time_with,
};
use super::route::NEVER_MM;
use super::transport::assumed_softness;

/// A candidate at the latest hit or hole that it has met.
#[derive(Clone, Copy, Debug, Default)]
pub struct StraightWalk {
    pub point: Vec3,
    pub slopes: Vec2,
    /// The variance of a coordinate, its covariance with the slope, and the variance of that.
    pub covariance: Vec3,
    /// The variance of the slopes that a station of strength 1 adds.
    pub kink: f32,
    /// The time at the point with its variance, and the particle's path for each mm of z.
    pub time: Vec2,
    pub path_per_z: f32,
    /// This is 1 while z rises, and otherwise -1.
    pub heading: i32,
    pub score: f32,
    pub hits: u32,
    pub tests: u32,
}

/// The variance of the slopes that a station of strength 1 adds to a track whose momentum is not known.
#[inline(always)]
pub fn assumed_kink(planes: &impl Planes, slopes: Vec2) -> f32 {
    let secant2 = 1.0 + slopes.dot(slopes);
    assumed_softness(planes, slopes.extend(1.0)) * secant2 * secant2
}

/// Restarts a walk behind the hit `second`, on the line from `first`. Each is on a station of the same name.
#[inline(always)]
pub fn straight_from(
    planes: &impl Planes,
    so_far: StraightWalk,
    first: Vec3,
    first_station: u32,
    second: Vec3,
    second_station: u32,
) -> StraightWalk {
    let per_gap = 1.0 / (second.z - first.z);
    let here = planes.station(second_station);
    let of_slopes = (here.variance + planes.station(first_station).variance) * per_gap * per_gap;
    let covariance = Vec3::new(here.variance, here.variance * per_gap, of_slopes + here.strength * so_far.kink);
    StraightWalk {
        point: second,
        slopes: (second - first).truncate() * per_gap,
        covariance,
        heading: if per_gap < 0.0 { -1 } else { 1 },
        ..so_far
    }
}

#[inline(always)]
fn covariance_after(covariance: Vec3, gap: f32) -> Vec3 {
    let mixed = covariance.y + covariance.z * gap;
    Vec3::new(covariance.x + (mixed + covariance.y) * gap, mixed, covariance.z)
}

#[inline(always)]
fn straight_at(walk: &StraightWalk, z: f32) -> Vec3 {
    (walk.point.truncate() + walk.slopes * (z - walk.point.z)).extend(z)
}

#[inline(always)]
fn straight_time(walk: &StraightWalk, z: f32) -> Vec2 {
    time_after(walk.time, (z - walk.point.z) * walk.path_per_z)
}

/// The hit of a station that is nearest to a walk.
#[derive(Clone, Copy, Debug)]
struct NearestHit {
    found: FreeHit,
    /// The number of hits within the window, and of those that were looked at.
    near: u32,
    tests: u32,
}

/// Passes over the hits of a sensor at `taken_z`.
#[inline(always)]
fn nearest_hit(
    planes: &impl Planes,
    hits: &impl LineHits,
    free: &impl FreeHits,
    cuts: &LineCuts,
    walk: &StraightWalk,
    index: u32,
    taken_z: f32,
) -> NearestHit {
    let station = planes.station(index);
    let furthest = (station.position - walk.point.z).abs() + station.half_depth;
    let variance = station.variance
        + walk.covariance.x
        + (2.0 * walk.covariance.y.abs() + walk.covariance.z * furthest) * furthest;
    let reach2 = cuts.max_chi2 * variance;
    let mut range =
        hits_near(planes, free, index, straight_at(walk, station.position), walk.slopes.extend(1.0), reach2.sqrt());
    let mut nearest = NearestHit { found: FreeHit { position: Vec3::ZERO, hit: NO_INDEX }, near: 0, tests: 0 };
    let mut least = NEVER_MM;
    while range.left > 0 {
        let entry = free.free_hit(range.entry);
        let mut miss2 = (entry.position - straight_at(walk, entry.position.z)).truncate().length_squared();
        if miss2 <= reach2 && (entry.position.z - taken_z).abs() > LEAST_SENSOR_GAP_MM {
            let mut fits = true;
            if planes.has_times() {
                let of_time = time_chi2(straight_time(walk, entry.position.z), hits.hit_time(entry.hit));
                fits = of_time <= cuts.time_sigmas2;
                miss2 += of_time.min(MAX_TIME_CHI2) * variance;
            }
            if fits && miss2 < least {
                least = miss2;
                nearest.found = entry;
            }
            nearest.near += 1;
        }
        nearest.tests += 1;
        range = next_in(range);
    }
    nearest
}

/// The walk behind a further hit on a station. Its score has risen by the logarithm of that hit's odds.
#[inline(always)]
fn straight_with(
    planes: &impl Planes,
    hits: &impl LineHits,
    free: &impl FreeHits,
    cuts: &LineCuts,
    walk: &StraightWalk,
    index: u32,
    hit: &FreeHit,
) -> StraightWalk {
    let station = planes.station(index);
    let predicted = straight_at(walk, hit.position.z);
    let before = covariance_after(walk.covariance, hit.position.z - walk.point.z);
    let weight = 1.0 / (before.x + station.variance);
    let residual = (hit.position - predicted).truncate();
    let chi2 = residual.length_squared() * weight;
    let gains = before.truncate() * weight;
    let mut odds = residual_odds(chi2, (before.x + station.variance) * density_at(planes, free, index, predicted));
    let mut result = *walk;
    if planes.has_times() {
        let expected = straight_time(walk, hit.position.z);
        odds *= time_odds(cuts, expected, hits.hit_time(hit.hit));
        result.time = time_with(expected, hits.hit_time(hit.hit));
    }
    result.kink = softness_after(walk.kink, chi2);
    result.point = predicted + (residual * gains.x).extend(0.0);
    result.slopes += residual * gains.y;
    result.covariance =
        (gains * station.variance).extend(before.z - gains.y * before.y + station.strength * result.kink);
    result.score += quick_log(odds);
    result.hits += 1;
    result
}

/// The walk behind a station on which it has no hit, and which it meets with this `chance`.
#[inline(always)]
fn straight_through(planes: &impl Planes, walk: StraightWalk, index: u32, chance: f32) -> StraightWalk {
    let station = planes.station(index);
    let mut result = walk;
    if planes.has_times() {
        result.time = straight_time(&walk, station.position);
    }
    result.point = straight_at(&walk, station.position);
    result.covariance = covariance_after(walk.covariance, station.position - walk.point.z);
    result.covariance.z += chance * station.strength * walk.kink;
    result
}

/// The walk with the best hit on the next station that has one, up to `cuts.skips` further on. It may have gained none.
#[inline(always)]
pub fn with_third_hit(
    planes: &impl Planes,
    hits: &impl LineHits,
    free: &impl FreeHits,
    cuts: &LineCuts,
    pair: StraightWalk,
    start: u32,
) -> StraightWalk {
    let mut walk = pair;
    let mut searched = 0u32;
    let mut index = start + 1;
    while index < planes.planar_layout().planes && searched <= cuts.skips {
        let station = planes.station(index);
        if station.is_searched != 0 {
            let nearest = nearest_hit(planes, hits, free, cuts, &walk, index, NEVER_MM);
            walk.tests += nearest.tests;
            if nearest.found.hit != NO_INDEX {
                return straight_with(planes, hits, free, cuts, &walk, index, &nearest.found);
            }
            searched += 1;
        }
        if searched <= cuts.skips {
            let covered = coverage_at(planes, station, straight_at(&walk, station.position).truncate().length());
            walk = straight_through(planes, walk, index, covered);
            walk.score += quick_log(1.0 - cuts.hit_efficiency * covered * station.is_searched as f32);
        }
        index += 1;
    }
    StraightWalk { tests: walk.tests, ..pair }
}

/// Follows a walk from its hit on the station `start` until it leaves the detector or
/// has met too many holes in a row. A hit is taken if it raises the score, with the holes before it.
#[inline(always)]
pub fn straight_on_from(
    planes: &impl Planes,
    hits: &impl LineHits,
    free: &impl FreeHits,
    trail: &mut Trail,
    cuts: &LineCuts,
    begun: StraightWalk,
    start: u32,
) -> StraightWalk {
    let heading = begun.heading;
    let bounds = planes.planar_layout();
    let is_backwards = begun.path_per_z * (heading as f32) < 0.0 && bounds.is_parallel == 0;
    let mut walk = begun;
    let mut index = start;
    // A station is searched again, on its other sensors, after it has given a hit.
    let mut taken_z = walk.point.z;
    let mut holes = 0u32;
    let mut chance_of_holes = 1.0;
    if planes.station(index).has_overlaps == 0 {
        index = (index as i32 + heading) as u32;
        taken_z = NEVER_MM;
    }
    while index < bounds.planes && walk.hits < MAX_LINE_HITS && holes <= cuts.max_holes {
        let station = planes.station(index);
        let is_again = taken_z != NEVER_MM;
        let mut nearest = NearestHit { found: FreeHit { position: Vec3::ZERO, hit: NO_INDEX }, near: 0, tests: 0 };
        if station.is_searched != 0 {
            nearest = nearest_hit(planes, hits, free, cuts, &walk, index, taken_z);
        }
        walk.tests += nearest.tests;
        taken_z = NEVER_MM;
        let mut is_taken = false;
        if nearest.found.hit != NO_INDEX {
            let longer = straight_with(planes, hits, free, cuts, &walk, index, &nearest.found);
            let has_passed_beam = is_backwards && is_leaving(planes, &longer, longer.point);
            is_taken = longer.score + quick_log(chance_of_holes) > walk.score && !has_passed_beam;
            if is_taken {
                trail.at_hand[walk.hits as usize] = nearest.found.hit;
                walk = longer;
                walk.score += quick_log(chance_of_holes);
                holes = 0;
                chance_of_holes = 1.0;
                if nearest.near > 1 && !is_again && station.has_overlaps != 0 {
                    taken_z = nearest.found.position.z;
                }
            }
        }
        if !is_taken && !is_again {
            let point = straight_at(&walk, station.position);
            let radius = point.truncate().length();
            let is_out = is_leaving(planes, &walk, point) && (is_backwards || radius > bounds.greatest_radius);
            if is_out || (is_backwards && radius < bounds.least_radius) {
                holes = NO_INDEX;
            } else {
                let covered = coverage_at(planes, station, radius);
                walk = straight_through(planes, walk, index, covered);
                chance_of_holes *= 1.0 - cuts.hit_efficiency * covered * station.is_searched as f32;
                holes += (covered > 0.0) as u32 * station.is_searched;
            }
        }
        if taken_z == NEVER_MM {
            index = (index as i32 + heading) as u32;
        }
    }
    walk.score += quick_log(chance_of_holes.max(END_CHANCE));
    walk
}

/// Whether a walk moves away from the beam at this point.
#[inline(always)]
fn is_leaving(planes: &impl Planes, walk: &StraightWalk, point: Vec3) -> bool {
    off_beam(planes, point).dot(walk.slopes) * walk.heading as f32 > 0.0
}
