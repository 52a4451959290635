//! The Kalman filter over a track's hits, and the fixed-point smoother that gives its position where no hit is used.
//!
//! The smoother carries that position along as two more components of the state, so it stores nothing for each hit.

use glam::{Mat2, Vec2, Vec3};

use super::geometry::{LineFrame, LineHit, LineHits, NO_INDEX, Planes, has_field, hit_in_frame};
use super::state::{
    Innovation, LineState, diagonal, diagonal_of, drifted, innovation_of, outer, scattered, state_of_pair, stepped,
    updated,
};
use super::transport::{
    bent_pair, material_between, moved, path_factor, point_of, qop_growth, scattered_in_gap, slanted_strength,
    softness_of, step_to,
};

/// The filter starts with variances this many times those of its first two hits. More would cost digits.
const START_INFLATION: f32 = 1000.0;

/// The hits of one track, in the order of its flight.
pub trait LineTrack {
    fn row_of_hit(&self, place: u32) -> u32;
}

/// A track's position at one z, with its covariances with itself and with the filter's position and slopes.
#[derive(Clone, Copy, Debug)]
pub struct FixedPoint {
    pub position: Vec2,
    pub slopes: Vec2,
    pub covariance: Mat2,
    pub with_position: Mat2,
    pub with_slopes: Mat2,
    pub by_qop: Vec2,
}

#[derive(Clone, Copy, Debug)]
pub struct LineFilter {
    pub state: LineState,
    /// The station at which the state is.
    pub station: u32,
    /// The q/p about which the way through the field is linearised, and the 1/p^2 by which the track scatters.
    pub reference: f32,
    pub inverse_p2: f32,
    pub chi2: f32,
    pub has_point: bool,
    pub point: FixedPoint,
}

/// What a fit starts from.
#[derive(Clone, Copy, Debug)]
pub struct LineGuess {
    pub frame: LineFrame,
    pub qop: f32,
    pub inverse_p2: f32,
    /// The filter runs from the place `first` to the place `last`, which may be the lower one.
    pub first: u32,
    pub last: u32,
}

#[inline(always)]
pub fn hits_of_run(guess: &LineGuess) -> u32 {
    guess.first.max(guess.last) - guess.first.min(guess.last) + 1
}

#[inline(always)]
pub fn place_in_run(guess: &LineGuess, count: u32) -> u32 {
    if guess.last < guess.first { guess.first.wrapping_sub(count) } else { guess.first + count }
}

#[inline(always)]
pub fn hit_of_run(
    planes: &impl Planes,
    hits: &impl LineHits,
    track: &impl LineTrack,
    guess: &LineGuess,
    count: u32,
) -> LineHit {
    hit_in_frame(planes, &guess.frame, hits.line_hit(track.row_of_hit(place_in_run(guess, count))))
}

/// The variance of q/p with which a fit starts.
#[inline(always)]
pub fn start_variance(planes: &impl Planes, qop: f32) -> f32 {
    planes.planar_layout().qop_error * planes.planar_layout().qop_error + qop * qop
}

/// A vague state at the run's first hit. Its mean comes from the first two pixels on different stations, if there are
/// such, and never from the hit at the place `left_out`.
#[inline(always)]
pub fn start_filter(
    planes: &impl Planes,
    hits: &impl LineHits,
    track: &impl LineTrack,
    guess: &LineGuess,
    left_out: u32,
) -> LineFilter {
    let count = hits_of_run(guess);
    let start = hit_of_run(planes, hits, track, guess, 0);
    let mut near = start;
    let mut far = start;
    let mut found = 0u32;
    let mut next = 0u32;
    while found < 2 && next < count {
        let hit = hit_of_run(planes, hits, track, guess, next);
        let is_point = planes.station(hit.station).has_pixels != 0 || next + 2 >= count + found;
        let is_apart = found == 0 || hit.station != near.station || planes.has_cylinders() || next + 1 == count;
        if is_point && is_apart && place_in_run(guess, next) != left_out {
            if found == 0 {
                near = hit;
            } else {
                far = hit;
            }
            found += 1;
        }
        next += 1;
    }
    let pair = bent_pair(planes, &guess.frame, state_of_pair(&far, &near), far.position, guess.qop, 0.0);
    let kink = planes.station(near.station).strength * softness_of(planes, guess.inverse_p2);
    let known = moved(planes, &guess.frame, scattered(pair, kink), guess.qop, start.position.z);
    let state = LineState {
        of_position: diagonal(Vec2::splat(diagonal_of(known.of_position).length() * START_INFLATION)),
        mixed: Mat2::ZERO,
        of_slopes: diagonal(Vec2::splat(diagonal_of(known.of_slopes).length() * START_INFLATION)),
        var_qop: start_variance(planes, guess.qop),
        ..known
    };
    let point = point_at(&state);
    LineFilter {
        state,
        station: start.station,
        reference: guess.qop,
        inverse_p2: guess.inverse_p2,
        chi2: 0.0,
        has_point: false,
        point,
    }
}

#[inline(always)]
fn point_at(state: &LineState) -> FixedPoint {
    FixedPoint {
        position: state.position,
        slopes: state.slopes,
        covariance: state.of_position,
        with_position: state.of_position,
        with_slopes: state.mixed,
        by_qop: state.position_by_qop,
    }
}

#[inline(always)]
fn with_qop_growth(running: LineFilter, growth: f32) -> LineFilter {
    let mut result = running;
    result.reference *= growth;
    result.inverse_p2 *= growth * growth;
    result.state.qop *= growth;
    result
}

/// Takes the filter to this z of the frame, which is on `station`, through the material on the way.
#[inline(always)]
pub fn filter_at(planes: &impl Planes, frame: &LineFrame, running: LineFilter, z: f32, station: u32) -> LineFilter {
    let mut result = running;
    let gap = z - running.state.z;
    if has_field(planes) {
        let by = step_to(
            planes,
            frame,
            running.state.position.extend(running.state.z),
            running.state.slopes,
            running.reference,
            z,
        );
        result.state = stepped(running.state, &by, running.state.qop - running.reference);
        result.point.with_position += running.point.with_slopes * by.position_by_slopes.transpose();
        result.point.with_slopes = running.point.with_slopes * by.slopes_by_slopes.transpose();
    } else {
        result.state = drifted(running.state, z);
        result.point.with_position += running.point.with_slopes * gap;
    }
    let start = point_of(planes, frame, &running.state);
    let end = point_of(planes, frame, &result.state);
    let with_flight = if gap * frame.sense < 0.0 { -1.0 } else { 1.0 };
    let material = material_between(planes, start, end, running.station, station, running.reference, with_flight);
    result.station = station;
    if material.moments.x > 0.0 {
        result.state = scattered_in_gap(result.state, material.moments * softness_of(planes, running.inverse_p2), gap);
        return with_qop_growth(result, material.qop_growth);
    }
    result
}

/// Takes the filter through its station, whose sensor has this normal in the frame.
#[inline(always)]
pub fn filter_through(planes: &impl Planes, running: LineFilter, normal: Vec3, with_flight: f32) -> LineFilter {
    let station = planes.station(running.station);
    let factor = path_factor(running.state.slopes.extend(1.0), normal);
    let variance = slanted_strength(station, factor) * softness_of(planes, running.inverse_p2);
    let result = LineFilter { state: scattered(running.state, variance), ..running };
    if has_field(planes) {
        return with_qop_growth(result, qop_growth(planes, station, factor * with_flight, running.reference));
    }
    result
}

#[inline(always)]
fn point_updated(point: FixedPoint, state: &LineState, hit: &Innovation) -> FixedPoint {
    let gain = point.with_position * hit.weighting;
    let taken = gain * hit.projection;
    FixedPoint {
        position: point.position + gain * hit.residual + point.by_qop * hit.qop_change,
        covariance: point.covariance - taken * point.with_position.transpose(),
        with_position: gain * hit.axes.transpose(),
        with_slopes: point.with_slopes - taken * state.mixed,
        by_qop: point.by_qop - taken * state.position_by_qop,
        ..point
    }
}

/// Adds a hit at the filter's z.
#[inline(always)]
pub fn filter_with(planes: &impl Planes, running: LineFilter, hit: &LineHit) -> LineFilter {
    let innovation = innovation_of(planes, &running.state, hit);
    let mut result = LineFilter {
        state: updated(planes, running.state, &innovation),
        chi2: running.chi2 + innovation.chi2,
        ..running
    };
    if running.has_point {
        result.point = point_updated(running.point, &running.state, &innovation);
    }
    result
}

/// Runs the filter over all hits. It ends behind the sensor of the last.
#[inline(always)]
pub fn filtered(planes: &impl Planes, hits: &impl LineHits, track: &impl LineTrack, guess: &LineGuess) -> LineFilter {
    let with_flight = if guess.last < guess.first { -1.0 } else { 1.0 };
    let mut running = start_filter(planes, hits, track, guess, NO_INDEX);
    for count in 0..hits_of_run(guess) {
        let hit = hit_of_run(planes, hits, track, guess, count);
        running = filter_with(planes, filter_at(planes, &guess.frame, running, hit.position.z, hit.station), &hit);
        running = filter_through(planes, running, hit.u.cross(hit.v), with_flight);
    }
    running
}

/// The track's position at the z of `probe`, from all hits of the run but that at the place `left_out`. Its covariance
/// is complete. The probe must not lie ahead of the run's first hit.
#[inline(always)]
pub fn smoothed(
    planes: &impl Planes,
    hits: &impl LineHits,
    track: &impl LineTrack,
    guess: &LineGuess,
    probe: &LineHit,
    left_out: u32,
) -> FixedPoint {
    let with_flight = if guess.last < guess.first { -1.0 } else { 1.0 };
    let count = hits_of_run(guess);
    let mut running = start_filter(planes, hits, track, guess, left_out);
    let mut next = 0u32;
    while next < count || !running.has_point {
        let hit = hit_of_run(planes, hits, track, guess, next.min(count - 1));
        let is_left_out = place_in_run(guess, next) == left_out;
        let has_passed =
            left_out == NO_INDEX && (hit.position.z - probe.position.z) * guess.frame.sense * with_flight > 0.0;
        let is_at_probe = !running.has_point && (next == count || is_left_out || has_passed);
        let mut node = hit;
        if is_at_probe {
            node = *probe;
        }
        running = filter_at(planes, &guess.frame, running, node.position.z, node.station);
        if is_at_probe {
            running.has_point = true;
            running.point = point_at(&running.state);
        } else {
            running = filter_with(planes, running, &hit);
        }
        running = filter_through(planes, running, node.u.cross(node.v), with_flight);
        next += (!is_at_probe || is_left_out) as u32;
    }
    let point = running.point;
    FixedPoint { covariance: point.covariance + outer(point.by_qop, point.by_qop) * running.state.var_qop, ..point }
}
