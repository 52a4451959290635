//! A track's state (x, y, tx, ty, q/p) at some z, and the Kalman filter's steps on it.
//!
//! q/p is kept apart, as in Friedland's two-stage filter (IEEE Trans. Autom. Control 14 (1969) 359): the covariance of
//! the other four is that for a known q/p, and two vectors say how they move with it. Behind a magnet a whole covariance
//! would span ten orders of magnitude, which single precision cannot hold.

use glam::{Mat2, Vec2};

use super::geometry::{LineHit, Planes, SMALL, has_field};

/// The first hit behind a magnet takes nearly all of the slopes' variance. This share stays, lest rounding make it negative.
const ROUNDING_SHARE: f32 = 2e-6;

#[derive(Clone, Copy, Debug)]
pub struct LineState {
    pub position: Vec2,
    pub slopes: Vec2,
    pub z: f32,
    pub qop: f32,
    /// The covariances of the position, of the position with the slopes, and of the slopes.
    pub of_position: Mat2,
    pub mixed: Mat2,
    pub of_slopes: Mat2,
    pub position_by_qop: Vec2,
    pub slopes_by_qop: Vec2,
    pub var_qop: f32,
}

/// Where a track arrives, with the derivatives of that by its slopes and by its q/p at the start.
#[derive(Clone, Copy, Debug)]
pub struct LineStep {
    pub position: Vec2,
    pub slopes: Vec2,
    pub z: f32,
    pub position_by_slopes: Mat2,
    pub slopes_by_slopes: Mat2,
    pub position_by_qop: Vec2,
    pub slopes_by_qop: Vec2,
}

#[inline(always)]
pub fn outer(first: Vec2, second: Vec2) -> Mat2 {
    Mat2::from_cols(first * second.x, first * second.y)
}

#[inline(always)]
pub fn diagonal(entries: Vec2) -> Mat2 {
    Mat2::from_cols(Vec2::new(entries.x, 0.0), Vec2::new(0.0, entries.y))
}

#[inline(always)]
pub fn diagonal_of(matrix: Mat2) -> Vec2 {
    Vec2::new(matrix.x_axis.x, matrix.y_axis.y)
}

#[inline(always)]
fn inverted(matrix: Mat2, determinant_: f32) -> Mat2 {
    let first = Vec2::new(matrix.y_axis.y, -matrix.x_axis.y);
    Mat2::from_cols(first, Vec2::new(-matrix.y_axis.x, matrix.x_axis.x)) * (1.0 / determinant_)
}

/// The covariance of the position, with the part from q/p.
#[inline(always)]
pub fn position_covariance(planes: &impl Planes, state: &LineState) -> Mat2 {
    if has_field(planes) {
        return state.of_position + outer(state.position_by_qop, state.position_by_qop) * state.var_qop;
    }
    state.of_position
}

/// Moves the state along a straight line.
#[inline(always)]
pub fn drifted(state: LineState, z: f32) -> LineState {
    let gap = z - state.z;
    let mixed = state.mixed + state.of_slopes * gap;
    LineState {
        position: state.position + state.slopes * gap,
        z,
        of_position: state.of_position + (mixed + state.mixed.transpose()) * gap,
        mixed,
        position_by_qop: state.position_by_qop + state.slopes_by_qop * gap,
        ..state
    }
}

/// Moves the state by a step that was computed for a q/p which is lower than its own by `excess`.
#[inline(always)]
pub fn stepped(state: LineState, by: &LineStep, excess: f32) -> LineState {
    let lever = by.position_by_slopes;
    let mixed = state.mixed + lever * state.of_slopes;
    LineState {
        position: by.position + by.position_by_qop * excess,
        slopes: by.slopes + by.slopes_by_qop * excess,
        z: by.z,
        of_position: state.of_position + mixed * lever.transpose() + lever * state.mixed.transpose(),
        mixed: mixed * by.slopes_by_slopes.transpose(),
        of_slopes: by.slopes_by_slopes * state.of_slopes * by.slopes_by_slopes.transpose(),
        position_by_qop: state.position_by_qop + lever * state.slopes_by_qop + by.position_by_qop,
        slopes_by_qop: by.slopes_by_slopes * state.slopes_by_qop + by.slopes_by_qop,
        ..state
    }
}

/// The covariance of the slopes after scattering by an angle of variance 1.
#[inline(always)]
pub fn scattering_shape(slopes: Vec2) -> Mat2 {
    (Mat2::IDENTITY + outer(slopes, slopes)) * (1.0 + slopes.dot(slopes))
}

#[inline(always)]
pub fn scattered(state: LineState, variance: f32) -> LineState {
    LineState { of_slopes: state.of_slopes + scattering_shape(state.slopes) * variance, ..state }
}

/// How x and y at a hit's z move if the hit moves by its error along u, and by that along v.
#[inline(always)]
pub fn error_axes(hit: &LineHit, slopes: Vec2) -> Mat2 {
    Mat2::from_cols(
        (hit.u.truncate() - slopes * hit.u.z) * hit.sigma.x,
        (hit.v.truncate() - slopes * hit.v.z) * hit.sigma.y,
    )
}

/// The inverse of a matrix, which is finite even if that is singular.
#[inline(always)]
pub fn inverse_of(axes: Mat2) -> Mat2 {
    let area = axes.determinant();
    inverted(axes, if area.abs() > SMALL * SMALL { area } else { SMALL * SMALL })
}

/// The state at the second of two hits, if the track between them is straight.
#[inline(always)]
pub fn state_of_pair(first: &LineHit, second: &LineHit) -> LineState {
    let per_gap = 1.0 / (second.position.z - first.position.z);
    let slopes = (second.position - first.position).truncate() * per_gap;
    let first_axes = error_axes(first, slopes);
    let second_axes = error_axes(second, slopes);
    let of_position = second_axes * second_axes.transpose();
    LineState {
        position: second.position.truncate(),
        slopes,
        z: second.position.z,
        qop: 0.0,
        of_position,
        mixed: of_position * per_gap,
        of_slopes: (of_position + first_axes * first_axes.transpose()) * (per_gap * per_gap),
        position_by_qop: Vec2::ZERO,
        slopes_by_qop: Vec2::ZERO,
        var_qop: 0.0,
    }
}

/// A hit against a state at its z. Residuals are along u and v, in units of the hit's errors.
#[derive(Clone, Copy, Debug)]
pub struct Innovation {
    pub axes: Mat2,
    /// This turns a covariance with the position into a gain for the residual.
    pub weighting: Mat2,
    pub projection: Mat2,
    /// The residual that is left once q/p has changed.
    pub residual: Vec2,
    pub qop_change: f32,
    pub var_qop: f32,
    pub chi2: f32,
    /// The determinant of the residual's covariance.
    pub spread2: f32,
}

#[inline(always)]
pub fn innovation_of(planes: &impl Planes, state: &LineState, hit: &LineHit) -> Innovation {
    let axes = error_axes(hit, state.slopes);
    let projection = inverse_of(axes);
    let covariance = projection * state.of_position * projection.transpose() + Mat2::IDENTITY;
    let mut spread2 = covariance.determinant().max(1.0);
    let weight = inverted(covariance, spread2);
    let mut residual = projection * (hit.position.truncate() - state.position);
    let mut qop_change = 0.0;
    let mut var_qop = state.var_qop;
    let mut chi2 = 0.0;
    if has_field(planes) {
        let by_qop = projection * state.position_by_qop;
        let growth = 1.0 + state.var_qop * by_qop.dot(weight * by_qop);
        var_qop /= growth;
        qop_change = var_qop * by_qop.dot(weight * residual);
        residual -= by_qop * qop_change;
        chi2 = qop_change * qop_change / state.var_qop;
        spread2 *= growth;
    }
    chi2 += residual.dot(weight * residual);
    Innovation {
        axes,
        weighting: projection.transpose() * weight,
        projection,
        residual,
        qop_change,
        var_qop,
        chi2,
        spread2,
    }
}

#[inline(always)]
pub fn updated(planes: &impl Planes, state: LineState, hit: &Innovation) -> LineState {
    let position_gain = state.of_position * hit.weighting;
    let slope_gain = state.mixed.transpose() * hit.weighting;
    // These two are products, and not differences, so they stay exact when the hit is far more precise than the state.
    let of_position = position_gain * hit.axes.transpose();
    let mut result = LineState {
        position: state.position + position_gain * hit.residual,
        slopes: state.slopes + slope_gain * hit.residual,
        of_position: (of_position + of_position.transpose()) * 0.5,
        mixed: hit.axes * slope_gain.transpose(),
        of_slopes: state.of_slopes - slope_gain * (hit.projection * state.mixed),
        ..state
    };
    if has_field(planes) {
        result.of_slopes += diagonal(diagonal_of(state.of_slopes) * ROUNDING_SHARE);
        result.position += state.position_by_qop * hit.qop_change;
        result.slopes += state.slopes_by_qop * hit.qop_change;
        result.qop += hit.qop_change;
        result.var_qop = hit.var_qop;
        result.position_by_qop = hit.axes * (hit.weighting.transpose() * state.position_by_qop);
        result.slopes_by_qop -= slope_gain * (hit.projection * state.position_by_qop);
    }
    result
}
