//! Fits the point that some tracks pass, by the method of Gauss and Newton.
//!
//! Each track measures two things of the point: its distance across the track, and its z. Their normal equations are
//! summed and solved, as in Billoir and Qian, NIM A 311 (1992) 139, with the momenta left as they are.

use glam::Vec3;

use super::perigee::{Approach, BeamLine, beam_at};

/// A track with this chi2 to a point has half its weight there.
const HALF_WEIGHT_CHI2: f32 = 16.0;
/// In each iteration, the variance of where the point may still be shrinks by this factor.
const ANNEALING: f32 = 1.0 / 16.0;
/// This weight in 1/mm^2 holds z in place if no track does.
const LEAST_WEIGHT: f32 = 1e-8;

/// A symmetric matrix. `mixed` has its terms xy, xz and yz.
#[derive(Clone, Copy, Debug, Default)]
pub struct Symmetric {
    pub diagonal: Vec3,
    pub mixed: Vec3,
}

#[inline(always)]
pub fn times_vector(matrix: &Symmetric, vector: Vec3) -> Vec3 {
    let mixed = matrix.mixed;
    let others = Vec3::new(
        mixed.x * vector.y + mixed.y * vector.z,
        mixed.x * vector.x + mixed.z * vector.z,
        mixed.y * vector.x + mixed.z * vector.y,
    );
    matrix.diagonal * vector + others
}

/// The variance of a point with this covariance, in the quantity that has these derivatives by its position.
#[inline(always)]
pub fn variance_along(covariance: &Symmetric, derivatives: Vec3) -> f32 {
    derivatives.dot(times_vector(covariance, derivatives))
}

/// Adds an independent error, which moves the point by `shift`.
#[inline(always)]
pub fn with_error(covariance: &Symmetric, shift: Vec3) -> Symmetric {
    let mixed = Vec3::new(shift.x * shift.y, shift.x * shift.z, shift.y * shift.z);
    Symmetric { diagonal: covariance.diagonal + shift * shift, mixed: covariance.mixed + mixed }
}

#[inline(always)]
fn inverted(matrix: &Symmetric) -> Symmetric {
    let first = Vec3::new(matrix.diagonal.x, matrix.mixed.x, matrix.mixed.y);
    let second = Vec3::new(matrix.mixed.x, matrix.diagonal.y, matrix.mixed.z);
    let third = Vec3::new(matrix.mixed.y, matrix.mixed.z, matrix.diagonal.z);
    let top = second.cross(third);
    let middle = third.cross(first);
    let factor = 1.0 / first.dot(top);
    Symmetric {
        diagonal: Vec3::new(top.x, middle.y, first.cross(second).z) * factor,
        mixed: Vec3::new(top.y, top.z, middle.z) * factor,
    }
}

/// The normal equations at one point. The sums over several tracks are the sums of each number.
#[derive(Clone, Copy, Debug, Default)]
pub struct PointSums {
    pub information: Symmetric,
    pub gradient: Vec3,
    pub chi2: f32,
}

#[inline(always)]
fn with_measurement(sums: PointSums, derivatives: Vec3, residual: f32, weight: f32) -> PointSums {
    let weighted = derivatives * weight;
    let mixed = Vec3::new(weighted.x * derivatives.y, weighted.x * derivatives.z, weighted.y * derivatives.z);
    PointSums {
        information: Symmetric {
            diagonal: sums.information.diagonal + weighted * derivatives,
            mixed: sums.information.mixed + mixed,
        },
        gradient: sums.gradient + weighted * residual,
        chi2: sums.chi2 + weight * residual * residual,
    }
}

/// The derivatives of a track's d0 by the position of the point.
#[inline(always)]
pub fn across_track(track: &Approach) -> Vec3 {
    track.tangent.perp().extend(0.0)
}

/// The derivatives of a track's z0 by the position of the point.
#[inline(always)]
pub fn along_z(track: &Approach) -> Vec3 {
    (track.tangent * track.cot).extend(-1.0)
}

/// Adds a track with a `weight` of up to 1. Its z0 is first freed of its correlation with d0.
#[inline(always)]
pub fn with_track(sums: PointSums, track: &Approach, weight: f32) -> PointSums {
    let per_d0 = track.covariance / track.var_d0;
    let with_d0 = with_measurement(sums, across_track(track), track.d0, weight / track.var_d0);
    let derivatives = along_z(track) - across_track(track) * per_d0;
    with_measurement(
        with_d0,
        derivatives,
        track.z0 - per_d0 * track.d0,
        weight / (track.var_z0 - per_d0 * track.covariance),
    )
}

/// The weight that lets an outlier pull little, while the point may still be off by the variance `spread`.
#[inline(always)]
pub fn outlier_weight(track: &Approach, spread: f32) -> f32 {
    let in_z = spread * (1.0 + track.cot * track.cot);
    let chi2 = track.d0 * track.d0 / (track.var_d0 + spread) + track.z0 * track.z0 / (track.var_z0 + in_z);
    HALF_WEIGHT_CHI2 / (HALF_WEIGHT_CHI2 + chi2)
}

#[derive(Clone, Copy, Debug, Default)]
pub struct FittedPoint {
    pub position: Vec3,
    pub covariance: Symmetric,
    pub chi2: f32,
}

/// Solves the equations that were summed at `start`. The `damping` in 1/mm^2 holds the point there.
#[inline(always)]
pub fn solved(sums: &PointSums, start: Vec3, damping: f32) -> FittedPoint {
    let damped = Symmetric { diagonal: sums.information.diagonal + damping, mixed: sums.information.mixed };
    let covariance = inverted(&damped);
    let shift = times_vector(&covariance, sums.gradient);
    FittedPoint { position: start - shift, covariance, chi2: (sums.chi2 - shift.dot(sums.gradient)).max(0.0) }
}

/// The tracks of one primary vertex.
pub trait Members {
    /// Sums them at a point, each with its [`outlier_weight`].
    fn sums_at(&self, point: Vec3, spread: f32) -> PointSums;
}

/// A primary vertex of which only z is known.
#[inline(always)]
pub fn on_beam_line(beam: &BeamLine, z: f32) -> FittedPoint {
    let covariance = Symmetric { diagonal: Vec3::new(beam.var_xy, beam.var_xy, 0.0), mixed: Vec3::ZERO };
    FittedPoint { position: beam_at(beam, z), covariance, chi2: 0.0 }
}

/// Fits a primary vertex that was found at `z`. It starts on the beam line, which is one more measurement.
#[inline(always)]
pub fn fit_primary(members: &impl Members, beam: &BeamLine, z: f32) -> FittedPoint {
    let mut fitted = on_beam_line(beam, z);
    let mut spread = beam.var_xy;
    for _ in 0..beam.iterations {
        let point = fitted.position;
        let offset = point - beam_at(beam, point.z);
        let mut sums = members.sums_at(point, spread);
        sums = with_measurement(sums, Vec3::new(1.0, 0.0, -beam.dxdz), offset.x, 1.0 / beam.var_constraint);
        sums = with_measurement(sums, Vec3::new(0.0, 1.0, -beam.dydz), offset.y, 1.0 / beam.var_constraint);
        fitted = solved(&sums, point, LEAST_WEIGHT);
        spread *= ANNEALING;
    }
    fitted
}

/// Tells whether a fit has given a point. A user's own tracks may lack the errors that it needs.
#[inline(always)]
pub fn has_converged(fitted: &FittedPoint) -> bool {
    let variances = fitted.covariance.diagonal;
    (fitted.position + variances).dot(Vec3::splat(1.0)).is_finite()
        && variances.x.min(variances.y).min(variances.z) > 0.0
}
