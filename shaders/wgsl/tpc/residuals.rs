//! Where a track crosses a pad row, as its clusters on the other rows say.

use glam::{Mat2, Mat3A, Vec2, Vec3A};

use super::sector_state::SectorState;

/// A cluster gets a residual only if the two filters together have this number of others.
const LEAST_OTHER_CLUSTERS: u32 = 5;

/// The y and z of a track on a pad row, and their variances.
#[derive(Clone, Copy, Debug, Default)]
pub struct RowCrossing {
    pub is_known: bool,
    pub point: Vec2,
    pub variances: Vec2,
}

#[inline(always)]
fn transverse_covariance(track: SectorState) -> Mat3A {
    Mat3A::from_cols(
        Vec3A::new(track.var_y, track.cov_y_sin, track.cov_y_qopt),
        Vec3A::new(track.cov_y_sin, track.var_sin, track.cov_sin_qopt),
        Vec3A::new(track.cov_y_qopt, track.cov_sin_qopt, track.var_qopt),
    )
}

#[inline(always)]
fn longitudinal_covariance(track: SectorState) -> Mat2 {
    Mat2::from_cols(Vec2::new(track.var_z, track.cov_z_cot), Vec2::new(track.cov_z_cot, track.var_cot))
}

/// Corrects the `better` state by the `other`, which rests on different clusters.
///
/// With the covariances C and D, the weighted mean is x + C (C + D)^-1 (x' - x), and its covariance C - C (C + D)^-1 C.
/// Only the first row of each block is needed. Starting from the better state keeps that difference well conditioned.
#[inline(always)]
fn weighted_mean(better: SectorState, other: SectorState) -> RowCrossing {
    let with_y = transverse_covariance(better).x_axis;
    let sum = transverse_covariance(better) + transverse_covariance(other);
    let normals =
        Mat3A::from_cols(sum.y_axis.cross(sum.z_axis), sum.z_axis.cross(sum.x_axis), sum.x_axis.cross(sum.y_axis));
    let gain_y = normals * with_y / sum.determinant();
    let y = better.y + gain_y.dot(Vec3A::new(other.y - better.y, other.sin - better.sin, other.qopt - better.qopt));

    let with_z = longitudinal_covariance(better).x_axis;
    let total = longitudinal_covariance(better) + longitudinal_covariance(other);
    let gain_z = Vec2::new(with_z.perp_dot(total.y_axis), total.x_axis.perp_dot(with_z)) / total.determinant();
    let z = better.z + gain_z.dot(Vec2::new(other.z - better.z, other.cot - better.cot));

    let variances = Vec2::new(better.var_y - gain_y.dot(with_y), better.var_z - gain_z.dot(with_z));
    RowCrossing { is_known: true, point: Vec2::new(y, z), variances: variances.max(Vec2::ZERO) }
}

/// Joins the predictions of a filter from the outside and one from the inside. One that did not get here has no cluster.
#[inline(always)]
pub fn crossing_between(from_outside: SectorState, from_inside: SectorState) -> RowCrossing {
    let mut better = from_outside;
    let mut other = from_inside;
    if from_inside.n_fitted > from_outside.n_fitted {
        better = from_inside;
        other = from_outside;
    }
    let mut crossing = RowCrossing {
        is_known: true,
        point: Vec2::new(better.y, better.z),
        variances: Vec2::new(better.var_y, better.var_z),
    };
    if other.n_fitted > 0 {
        crossing = weighted_mean(better, other);
    }
    let sum = crossing.point + crossing.variances;
    if better.n_fitted + other.n_fitted < LEAST_OTHER_CLUSTERS || !(sum.x + sum.y).is_finite() {
        return RowCrossing::default();
    }
    crossing
}
