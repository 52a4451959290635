//! Follows a track from station to station with the general Kalman filter.

use glam::{Vec2, Vec3};

use super::cuts::{LEAST_SENSOR_GAP_MM, LineCuts, MAX_LINE_HITS, Trail};
use super::geometry::{
    LineFrame, LineHit, LineHits, NO_INDEX, Planes, along_station, coverage_at, has_field, hit_in_frame, into_frame,
    station_normal,
};
use super::index::{FreeHits, hits_near, next_in};
use super::odds::{
    END_CHANCE, MAX_TIME_CHI2, density_at, quick_log, residual_odds, softness_after, time_after, time_chi2, time_odds,
    time_with,
};
use super::route::{NEVER_MM, cursor_from, gaps_ahead, has_left};
use super::state::{LineState, diagonal_of, drifted, innovation_of, position_covariance, scattered, updated};
use super::transport::{moved, path_factor, point_of, slanted_strength, softness_of, step_to, tangent_of};

const LEAST_STEREO_RAD: f32 = 0.002;
/// A step measures the momentum for the first time if that widens its window by this factor in variance.
const WIDE_STEP: f32 = 10.0;
/// Its q/p is refined in this number of rounds, and must then change by less than this share of its first error.
const WIDE_STEP_ROUNDS: u32 = 3;
const AIMED_SHARE: f32 = 0.02;
/// The variance of q/p never falls below this share of its square, which allows for the loss of energy.
const LEAST_QOP_VARIANCE: f32 = 1e-4;

/// A candidate while it is followed.
#[derive(Clone, Copy, Debug)]
pub struct LineWalk {
    pub state: LineState,
    pub frame: LineFrame,
    /// This is 1 while the frame's z rises, and otherwise -1.
    pub heading: f32,
    /// 1 / (beta p)^2, as far as it is known without a field.
    pub softness: f32,
    /// The time at the state, and its variance.
    pub time: Vec2,
    pub score: f32,
    pub hits: u32,
    /// How many of those are strips.
    pub strips: u32,
    /// At the step that first measures the momentum, the walk takes the hit with this number among those that fit. It
    /// is `NO_INDEX` once that step is done, and `has_more_branches` then says whether there were more.
    pub branch: u32,
    pub has_more_branches: bool,
    /// The number of hits that it has looked at.
    pub tests: u32,
}

#[inline(always)]
fn time_at(walk: &LineWalk, z: f32) -> Vec2 {
    time_after(walk.time, (z - walk.state.z) * walk.frame.sense * walk.state.slopes.extend(1.0).length())
}

#[inline(always)]
fn window_reach(planes: &impl Planes, cuts: &LineCuts, state: &LineState, station: u32) -> f32 {
    let covariance = position_covariance(planes, state);
    let largest = covariance.x_axis.x.max(covariance.y_axis.y) + covariance.x_axis.y.abs();
    (cuts.max_chi2 * (largest + planes.station(station).variance)).sqrt()
}

/// The best hit of a station for a walk, and how many hits were near enough to be fitted.
#[derive(Clone, Copy, Debug)]
struct LineChoice {
    hit: u32,
    near: u32,
    fitting: u32,
    tests: u32,
}

#[derive(Clone, Copy, Debug)]
struct WantedHit {
    /// Its number among those that fit, or `NO_INDEX` for the best.
    number: u32,
    /// It must be off the sensor with this normal and this distance from the origin. A normal of zero excludes none.
    taken_normal: Vec3,
    taken_distance: f32,
    /// A strip may also be on that sensor, if it runs at an angle to this axis.
    taken_u: Vec3,
}

/// Finds the hit that is wanted among those of a station that fit the walk.
#[inline(always)]
fn choose_hit(
    planes: &impl Planes,
    hits: &impl LineHits,
    free: &impl FreeHits,
    cuts: &LineCuts,
    walk: &LineWalk,
    station: u32,
    wanted: &WantedHit,
) -> LineChoice {
    let state = &walk.state;
    let point = point_of(planes, &walk.frame, state);
    let tangent = tangent_of(planes, &walk.frame, state);
    let reach = window_reach(planes, cuts, state, station);
    let mut stretch = 1.0;
    if planes.has_cylinders() {
        stretch = path_factor(tangent, station_normal(planes, station, point));
    }
    let mut range = hits_near(planes, free, station, point, tangent, reach * stretch);
    let mut choice = LineChoice { hit: NO_INDEX, near: 0, fitting: 0, tests: 0 };
    let mut best = 2.0 * cuts.max_chi2 + MAX_TIME_CHI2;
    while range.left > 0 {
        let entry = free.free_hit(range.entry);
        let at = into_frame(planes, &walk.frame, entry.position);
        let miss = at.truncate() - (state.position + state.slopes * (at.z - state.z));
        if miss.dot(miss) <= reach * reach {
            choice.near += 1;
            let hit = hit_in_frame(planes, &walk.frame, hits.line_hit(entry.hit));
            let is_other_side =
                planes.station(station).has_pixels == 0 && hit.u.cross(wanted.taken_u).length() > LEAST_STEREO_RAD;
            let is_other_sensor =
                (at.dot(wanted.taken_normal) - wanted.taken_distance).abs() > LEAST_SENSOR_GAP_MM || is_other_side;
            let mut chi2 = innovation_of(planes, &drifted(*state, at.z), &hit).chi2;
            let mut fits = is_other_sensor && chi2 <= cuts.max_chi2;
            if planes.has_times() {
                let of_time = time_chi2(time_at(walk, at.z), hits.hit_time(entry.hit));
                fits = fits && of_time <= cuts.time_sigmas2;
                chi2 += of_time.min(MAX_TIME_CHI2);
            }
            if fits && if wanted.number == NO_INDEX { chi2 < best } else { choice.fitting == wanted.number } {
                best = chi2;
                choice.hit = entry.hit;
            }
            choice.fitting += fits as u32;
        }
        choice.tests += 1;
        range = next_in(range);
    }
    choice
}

#[inline(always)]
fn softness_on(planes: &impl Planes, walk: &LineWalk) -> f32 {
    if has_field(planes) {
        return softness_of(planes, walk.state.qop * walk.state.qop + walk.state.var_qop);
    }
    walk.softness
}

/// Scatters the walk in a station whose sensor has this normal in the frame. It meets material with this `chance`.
#[inline(always)]
pub fn walk_through(planes: &impl Planes, walk: LineWalk, station: u32, normal: Vec3, chance: f32) -> LineWalk {
    let strength = slanted_strength(planes.station(station), path_factor(walk.state.slopes.extend(1.0), normal));
    LineWalk { state: scattered(walk.state, chance * strength * softness_on(planes, &walk)), ..walk }
}

/// Adds the hit in this row, and goes through its sensor.
#[inline(always)]
fn walk_with(
    planes: &impl Planes,
    hits: &impl LineHits,
    free: &impl FreeHits,
    cuts: &LineCuts,
    walk: LineWalk,
    row: u32,
    hit: &LineHit,
) -> LineWalk {
    let state = drifted(walk.state, hit.position.z);
    let innovation = innovation_of(planes, &state, hit);
    let area = innovation.spread2.sqrt() * hit.sigma.x * hit.sigma.y;
    let density = density_at(planes, free, hit.station, point_of(planes, &walk.frame, &state));
    let mut odds = residual_odds(innovation.chi2.abs(), area * density);
    let mut result = LineWalk { state: updated(planes, state, &innovation), hits: walk.hits + 1, ..walk };
    if planes.has_times() {
        let expected = time_at(&walk, hit.position.z);
        odds *= time_odds(cuts, expected, hits.hit_time(row));
        result.time = time_with(expected, hits.hit_time(row));
    }
    result.strips += 1 - planes.station(hit.station).has_pixels;
    result.score += quick_log(odds);
    result.softness = softness_after(walk.softness, innovation.chi2);
    result.state.var_qop = result.state.var_qop.max(LEAST_QOP_VARIANCE * result.state.qop * result.state.qop);
    walk_through(planes, result, hit.station, hit.u.cross(hit.v), 1.0)
}

/// Takes a second hit on the station of `first`, where two of its modules overlap or a sensor has two sides.
#[inline(always)]
pub fn walk_with_overlap(
    planes: &impl Planes,
    hits: &impl LineHits,
    free: &impl FreeHits,
    trail: &mut Trail,
    cuts: &LineCuts,
    walk: LineWalk,
    first: &LineHit,
) -> LineWalk {
    if planes.station(first.station).has_overlaps == 0 || walk.hits >= MAX_LINE_HITS {
        return walk;
    }
    let normal = first.u.cross(first.v);
    let wanted = WantedHit {
        number: NO_INDEX,
        taken_normal: normal,
        taken_distance: first.position.dot(normal),
        taken_u: first.u,
    };
    let choice = choose_hit(planes, hits, free, cuts, &walk, first.station, &wanted);
    let searched = LineWalk { tests: walk.tests + choice.tests, ..walk };
    let missed =
        if planes.station(first.station).has_two_sides != 0 { quick_log(1.0 - cuts.hit_efficiency) } else { 0.0 };
    let without = LineWalk { score: walk.score + missed, ..searched };
    if choice.hit == NO_INDEX {
        return without;
    }
    let hit = hit_in_frame(planes, &walk.frame, hits.line_hit(choice.hit));
    let longer = walk_with(planes, hits, free, cuts, searched, choice.hit, &hit);
    if longer.score <= without.score {
        return without;
    }
    trail.at_hand[walk.hits as usize] = choice.hit;
    longer
}

/// Follows the way of the q/p that a hit suggests, since the linear guess across a magnet is too rough for it.
#[inline(always)]
fn aimed_at(planes: &impl Planes, walk: LineWalk, last_measured: &LineState, hit: &LineHit) -> LineWalk {
    let mut aimed = walk;
    for _ in 0..WIDE_STEP_ROUNDS {
        let qop = aimed.state.qop + innovation_of(planes, &drifted(aimed.state, hit.position.z), hit).qop_change;
        let start = last_measured.position + last_measured.position_by_qop * (qop - last_measured.qop);
        let slopes = last_measured.slopes + last_measured.slopes_by_qop * (qop - last_measured.qop);
        let by = step_to(planes, &walk.frame, start.extend(last_measured.z), slopes, qop, walk.state.z);
        aimed.state.position = by.position;
        aimed.state.slopes = by.slopes;
        aimed.state.position_by_qop =
            last_measured.position_by_qop + by.position_by_slopes * last_measured.slopes_by_qop + by.position_by_qop;
        aimed.state.slopes_by_qop = by.slopes_by_slopes * last_measured.slopes_by_qop + by.slopes_by_qop;
        aimed.state.qop = qop;
    }
    aimed
}

#[inline(always)]
fn is_wide_step(planes: &impl Planes, walk: &LineWalk) -> bool {
    let state = &walk.state;
    let others = diagonal_of(state.of_position).length();
    has_field(planes)
        && walk.branch != NO_INDEX
        && state.position_by_qop.length_squared() * state.var_qop > WIDE_STEP * others
}

/// Follows a walk from the station `start` until it leaves the detector, or has met too many holes in a row.
#[inline(always)]
pub fn walk_on(
    planes: &impl Planes,
    hits: &impl LineHits,
    free: &impl FreeHits,
    trail: &mut Trail,
    cuts: &LineCuts,
    begun: LineWalk,
    start: u32,
) -> LineWalk {
    let frame = &begun.frame;
    let is_backwards = begun.heading * frame.sense < 0.0 && planes.planar_layout().is_parallel == 0;
    let mut walk = begun;
    let mut last_measured = walk.state;
    let mut cursor = cursor_from(
        planes,
        start,
        point_of(planes, frame, &walk.state),
        tangent_of(planes, frame, &walk.state) * walk.heading,
    );
    let mut holes = 0.0;
    let mut chance_of_holes = 1.0;
    let mut goes_on = true;
    while goes_on {
        let tangent = tangent_of(planes, frame, &walk.state) * walk.heading;
        let gaps = gaps_ahead(planes, &cursor, point_of(planes, frame, &walk.state), tangent);
        let is_plane_next = gaps.x <= gaps.y;
        let index = (if is_plane_next { cursor.plane } else { cursor.cylinder }) as u32;
        cursor.plane += if is_plane_next { cursor.plane_step } else { 0 };
        cursor.cylinder += if is_plane_next { 0 } else { cursor.cylinder_step };
        goes_on = gaps.x.min(gaps.y) < NEVER_MM && walk.hits < MAX_LINE_HITS;
        if goes_on {
            let z = walk.state.z + walk.heading * gaps.x.min(gaps.y);
            if planes.has_times() {
                walk.time = time_at(&walk, z);
            }
            walk.state = moved(planes, frame, walk.state, walk.state.qop, z);
            let station = planes.station(index);
            let point = point_of(planes, frame, &walk.state);
            let is_wide = is_wide_step(planes, &walk);
            let mut choice = LineChoice { hit: NO_INDEX, near: 0, fitting: 0, tests: 0 };
            let along = along_station(planes, index, point);
            let slack = window_reach(planes, cuts, &walk.state, index)
                + station.half_depth * walk.state.slopes.length().max(planes.has_cylinders() as u32 as f32);
            if station.is_searched != 0 && along > station.ends.x - slack && along < station.ends.y + slack {
                let number = if is_wide { walk.branch } else { NO_INDEX };
                let wanted = WantedHit { number, taken_normal: Vec3::ZERO, taken_distance: 1.0, taken_u: Vec3::ZERO };
                choice = choose_hit(planes, hits, free, cuts, &walk, index, &wanted);
                walk.tests += choice.tests;
                // The branch after the last hit is that with a hole here, which may then branch at the next station.
                if is_wide {
                    walk.has_more_branches = choice.hit != NO_INDEX;
                    walk.branch =
                        if choice.hit != NO_INDEX { NO_INDEX } else { walk.branch.wrapping_sub(choice.fitting) };
                }
            }
            let mut is_taken = false;
            if choice.hit != NO_INDEX {
                let hit = hit_in_frame(planes, frame, hits.line_hit(choice.hit));
                if is_wide {
                    walk = aimed_at(planes, walk, &last_measured, &hit);
                }
                let mut longer = walk_with(planes, hits, free, cuts, walk, choice.hit, &hit);
                if is_wide && station.has_pixels == 0 {
                    // Any strip suits some momentum, so it says nothing for the track.
                    longer.score = walk.score - quick_log(choice.fitting as f32);
                }
                longer.score += quick_log(chance_of_holes);
                let last_change = (longer.state.qop - walk.state.qop).abs();
                let is_aimed = last_change < AIMED_SHARE * planes.planar_layout().qop_error;
                if is_wide && !is_aimed {
                    // No track of a momentum that is sought leads to this hit.
                    return LineWalk { hits: 0, ..walk };
                }
                // A hit that measures something new, such as the momentum, is judged by those that follow it.
                is_taken = longer.score > walk.score || is_wide;
                if is_taken {
                    trail.at_hand[walk.hits as usize] = choice.hit;
                    walk = longer;
                    if choice.near > 1 || station.has_two_sides != 0 {
                        walk = walk_with_overlap(planes, hits, free, trail, cuts, walk, &hit);
                    }
                    last_measured = walk.state;
                    holes = 0.0;
                    chance_of_holes = 1.0;
                }
            }
            if !is_taken {
                let covered = coverage_at(planes, station, along);
                walk = walk_through(
                    planes,
                    walk,
                    index,
                    into_frame(planes, frame, station_normal(planes, index, point)),
                    covered,
                );
                if station.is_searched != 0 && covered > 0.0 {
                    // Without a momentum it is not known whether the track has met the station at all.
                    let inefficiency = (1.0 - cuts.hit_efficiency)
                        * if station.has_two_sides != 0 { 1.0 - cuts.hit_efficiency } else { 1.0 };
                    chance_of_holes *= if is_wide { 1.0 } else { 1.0 - (1.0 - inefficiency) * covered };
                    holes += 1.0;
                }
                let is_out = !has_field(planes) && has_left(planes, point, tangent, is_backwards);
                goes_on = holes <= cuts.max_holes as f32 && !is_out;
            }
        }
    }
    walk.score += quick_log(chance_of_holes.max(END_CHANCE));
    walk
}
