//! The fit of a track: its state at its first hit, and its parameters where it began.

use glam::{Vec2, Vec3};

use super::filter::{LineFilter, LineGuess, LineTrack, filter_at, filtered, start_variance};
use super::geometry::{LineFrame, LineHits, NO_INDEX, Planes, frame_along, has_field, off_beam, out_of_frame};
use super::state::{LineState, diagonal_of, drifted};
use super::transport::{assumed_inverse_momentum, point_of, tangent_of};

/// In a field, each round of the fit starts from the q/p of the one before.
const FIT_ROUNDS: u32 = 2;
/// q/p counts as measured if the hits have brought its variance down to this share.
const MEASURED_SHARE: f32 = 0.1;
/// A track along the beam has no closest approach to it. It is taken to have this transverse slope at least.
const LEAST_TRANSVERSE_SLOPE: f32 = 1e-7;
/// A track begins no further from the middle of the beam spot than this number of its widths.
const ORIGIN_SIGMAS: f32 = 4.0;
/// A measured momentum is at most this, in GeV.
const MAX_MOMENTUM_GEV: f32 = 1e6;

#[derive(Clone, Copy, Debug)]
pub struct LineFit {
    pub frame: LineFrame,
    pub at_hit: LineState,
    pub at_origin: LineState,
    pub chi2: f32,
    pub has_momentum: bool,
    pub inverse_momentum: f32,
}

/// The change of the frame's z that takes a straight track to its closest approach to the beam.
#[inline(always)]
fn gap_to_beam(offset: Vec2, tangent: Vec3) -> f32 {
    -offset.dot(tangent.truncate())
        / tangent.truncate().length_squared().max(LEAST_TRANSVERSE_SLOPE * LEAST_TRANSVERSE_SLOPE)
}

/// The frame's z at which the track began. It is never behind its first hit, where the filter is.
#[inline(always)]
fn origin_z(planes: &impl Planes, frame: &LineFrame, state: &LineState) -> f32 {
    let beam = planes.planar_layout();
    if beam.is_parallel != 0 {
        return beam.start_z;
    }
    let mut z =
        state.z + gap_to_beam(off_beam(planes, point_of(planes, frame, state)), tangent_of(planes, frame, state));
    if !planes.has_cylinders() {
        z = z.clamp(beam.beam_z - ORIGIN_SIGMAS * beam.beam_sigma_z, beam.beam_z + ORIGIN_SIGMAS * beam.beam_sigma_z);
    }
    if (z - state.z) * frame.sense < 0.0 { z } else { state.z }
}

#[inline(always)]
pub fn has_measured(planes: &impl Planes, running: &LineFilter) -> bool {
    has_field(planes) && running.state.var_qop < MEASURED_SHARE * start_variance(planes, running.reference)
}

/// The unit vector from a track's hit at the place `first` to that at `last`.
#[inline(always)]
pub fn chord_of_track(hits: &impl LineHits, track: &impl LineTrack, first: u32, last: u32) -> Vec3 {
    (hits.line_hit(track.row_of_hit(last)).position - hits.line_hit(track.row_of_hit(first)).position).normalize()
}

/// Fits a track of `count` hits. Its `qop` is 0 if the search has not measured it.
#[inline(always)]
pub fn fit_line(planes: &impl Planes, hits: &impl LineHits, track: &impl LineTrack, count: u32, qop: f32) -> LineFit {
    let chord = chord_of_track(hits, track, 0, count - 1);
    let frame = frame_along(planes, chord);
    let assumed = assumed_inverse_momentum(planes, chord);
    let inverse_p2 = if qop != 0.0 { qop * qop } else { assumed * assumed };
    let mut guess = LineGuess { frame, qop, inverse_p2, first: count - 1, last: 0 };
    let mut running = filtered(planes, hits, track, &guess);
    if has_measured(planes, &running) {
        for _ in 1..FIT_ROUNDS {
            // The filter starts at the last hit, where the particle has lost energy.
            let kept = if running.reference != 0.0 { guess.qop / running.reference } else { 1.0 };
            guess.qop = running.state.qop * kept;
            guess.inverse_p2 = guess.qop * guess.qop;
            running = filtered(planes, hits, track, &guess);
        }
    }
    let has_momentum = has_measured(planes, &running);
    let at_origin = filter_at(planes, &frame, running, origin_z(planes, &frame, &running.state), NO_INDEX).state;
    let inverse_momentum = if has_momentum { at_origin.qop.abs().max(1.0 / MAX_MOMENTUM_GEV) } else { assumed };
    LineFit { frame, at_hit: running.state, at_origin, chi2: running.chi2, has_momentum, inverse_momentum }
}

/// The derivatives of some quantity by a state.
#[derive(Clone, Copy, Debug)]
struct LineGradient {
    by_position: Vec2,
    by_slopes: Vec2,
    by_qop: f32,
}

#[inline(always)]
fn response_to_qop(state: &LineState, gradient: &LineGradient) -> f32 {
    gradient.by_position.dot(state.position_by_qop) + gradient.by_slopes.dot(state.slopes_by_qop) + gradient.by_qop
}

#[inline(always)]
fn covariance_of(state: &LineState, first: &LineGradient, second: &LineGradient) -> f32 {
    let with_position = first.by_position.dot(state.of_position * second.by_position + state.mixed * second.by_slopes);
    let with_slopes =
        second.by_position.dot(state.mixed * first.by_slopes) + first.by_slopes.dot(state.of_slopes * second.by_slopes);
    with_position + with_slopes + response_to_qop(state, first) * response_to_qop(state, second) * state.var_qop
}

/// The variances of the position or of the slopes, or their covariances, from those for a known q/p.
#[inline(always)]
fn with_qop_part(known: Vec2, first: Vec2, second: Vec2, var_qop: f32) -> Vec2 {
    known + first * second * var_qop
}

#[inline(always)]
pub fn position_variances(state: &LineState) -> Vec2 {
    with_qop_part(diagonal_of(state.of_position), state.position_by_qop, state.position_by_qop, state.var_qop)
}

#[inline(always)]
pub fn slope_variances(state: &LineState) -> Vec2 {
    with_qop_part(diagonal_of(state.of_slopes), state.slopes_by_qop, state.slopes_by_qop, state.var_qop)
}

#[inline(always)]
pub fn mixed_covariances(state: &LineState) -> Vec2 {
    with_qop_part(diagonal_of(state.mixed), state.position_by_qop, state.slopes_by_qop, state.var_qop)
}

/// A track at its closest approach to the beam, as the table of tracks has it.
#[derive(Clone, Copy, Debug)]
pub struct LinePerigee {
    pub charge: f32,
    pub pt: f32,
    pub eta: f32,
    pub phi: f32,
    pub d0: f32,
    pub z0: f32,
    /// The variances of phi, d0 and q/pT, and their covariances in the order of the pairs.
    pub transverse: Vec3,
    pub transverse_mixed: Vec3,
    /// The variance of cot(theta), its covariance with z0, and the variance of z0.
    pub longitudinal: Vec3,
}

/// How a vector of the detector's frame changes, along `axis`, with the x and the y of a track's frame.
#[inline(always)]
fn across_frame(frame: &LineFrame, axis: Vec3) -> Vec2 {
    Vec2::new(frame.x.dot(axis), frame.y.dot(axis))
}

/// A parallel beam has no collisions, so there the track stays where it began.
#[inline(always)]
pub fn perigee_of_line(planes: &impl Planes, fit: &LineFit) -> LinePerigee {
    let frame = &fit.frame;
    let beam = planes.planar_layout();
    let tangent = tangent_of(planes, frame, &fit.at_origin);
    let centre = Vec2::new(beam.beam_x, beam.beam_y);
    let mut state = fit.at_origin;
    if beam.is_parallel == 0 {
        state = drifted(state, state.z + gap_to_beam(point_of(planes, frame, &state).truncate() - centre, tangent));
    }
    let flight = tangent * frame.sense;
    let transverse = flight.truncate().length().max(LEAST_TRANSVERSE_SLOPE);
    let ahead = ((flight.truncate() + Vec2::new(LEAST_TRANSVERSE_SLOPE * 1e-3, 0.0)).normalize()).extend(0.0);
    let left = Vec3::Z.cross(ahead);
    let point = out_of_frame(planes, frame, state.position.extend(state.z));
    let cot = flight.z / transverse;
    let d0 = -left.truncate().dot(point.truncate() - centre);
    let secant = (1.0 + cot * cot).sqrt();
    let qopt = state.qop * secant;

    let per_slope = frame.sense / transverse;
    let upwards = across_frame(frame, Vec3::Z - ahead * cot);
    let of_phi =
        LineGradient { by_position: Vec2::ZERO, by_slopes: across_frame(frame, left) * per_slope, by_qop: 0.0 };
    let of_cot = LineGradient { by_position: Vec2::ZERO, by_slopes: upwards * per_slope, by_qop: 0.0 };
    let of_d0 = LineGradient { by_position: -across_frame(frame, left), by_slopes: Vec2::ZERO, by_qop: 0.0 };
    let of_z0 = LineGradient { by_position: upwards, by_slopes: of_phi.by_slopes * (cot * d0), by_qop: 0.0 };
    let by_cot = of_cot.by_slopes * (qopt * cot / (secant * secant));
    let of_qopt = LineGradient { by_position: Vec2::ZERO, by_slopes: by_cot, by_qop: secant };
    let is_measured = if fit.has_momentum { 1.0 } else { 0.0 };
    let eta = (cot.abs() + secant).ln();
    LinePerigee {
        charge: if state.qop < 0.0 { -is_measured } else { is_measured },
        pt: 1.0 / (fit.inverse_momentum * secant),
        eta: if cot < 0.0 { -eta } else { eta },
        phi: ahead.truncate().to_angle(),
        d0,
        z0: point.z,
        transverse: Vec3::new(
            covariance_of(&state, &of_phi, &of_phi),
            covariance_of(&state, &of_d0, &of_d0),
            covariance_of(&state, &of_qopt, &of_qopt) * is_measured,
        ),
        transverse_mixed: Vec3::new(
            covariance_of(&state, &of_phi, &of_d0),
            covariance_of(&state, &of_phi, &of_qopt) * is_measured,
            covariance_of(&state, &of_d0, &of_qopt) * is_measured,
        ),
        longitudinal: Vec3::new(
            covariance_of(&state, &of_cot, &of_cot),
            covariance_of(&state, &of_cot, &of_z0),
            covariance_of(&state, &of_z0, &of_z0),
        ),
    }
}

/// Whether all numbers of a fit are finite, and its chi2 is not negative.
#[inline(always)]
pub fn is_sound(fit: &LineFit, perigee: &LinePerigee) -> bool {
    let errors = perigee.transverse + perigee.transverse_mixed + perigee.longitudinal;
    fit.chi2 >= 0.0
        && (fit.chi2
            + perigee.pt
            + perigee.eta
            + perigee.phi
            + perigee.d0
            + perigee.z0
            + errors.x
            + errors.y
            + errors.z)
            .is_finite()
}
