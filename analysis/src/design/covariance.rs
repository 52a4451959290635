//! The errors with which an ideal fit measures a track, from the full covariance of its hits with scattering.

use glam::DVec3;
use helixa_core::detector::Field;
use helixa_shaders::physics::material::Kinematics;
use nalgebra::{Matrix5, Vector5};

use super::path::{PARAMETERS, PathPoint};
use super::tracer::{Crossing, ExpectedHit};

const PION_MASS_GEV: f64 = 0.13957;
/// No track is found with hits on fewer layers.
pub(super) const LEAST_LAYERS: usize = 3;
const QOPT: usize = PARAMETERS - 1;
/// A curvature that is known less well than this, in 1/GeV, was not measured: the track has crossed no field.
const UNMEASURED_QOPT: f64 = 1e4;

/// The relative error of pT, and the errors of d0 and z0 in mm. Without a field the first is NaN.
pub(super) type Errors = [f64; 3];

pub(super) fn layers_with_hits(crossings: &[Crossing]) -> usize {
    let mut layers: Vec<_> = crossings.iter().flat_map(|crossing| &crossing.hit).map(|hit| hit.layer).collect();
    layers.sort_unstable();
    layers.dedup();
    layers.len()
}

/// Runs an information filter from the last hit to the beam. It always speaks of the parameters at the beam that would give
/// the present piece of the track, so a step between two crossings changes nothing.
///
/// A hit adds h h' / sigma² to the information W, where h is its change with the parameters. A kink of variance k moves the
/// parameters along some g, which adds k g g' to the inverse of W, and so takes W g g' W / (1 / k + g' W g) from W.
pub(super) fn errors_of(crossings: &[Crossing], start: &PathPoint, field: &Field) -> Option<Errors> {
    let last_hit = crossings.iter().rposition(|crossing| crossing.hit.is_some())?;
    let mut information = Matrix5::zeros();
    let mut scatterers = Vec::new();
    for crossing in crossings[..=last_hit].iter().rev() {
        let variance = crossing.radiation_lengths * variance_per_thickness(crossing, crossing.whole_radiation_lengths);
        let kinks = shifts_by_kinks(&crossing.point, field)?.map(|shift| {
            let weighted = information * shift;
            let loss = variance / (1.0 + variance * shift.dot(&weighted));
            information -= weighted * weighted.transpose() * loss;
            Kink { shift, weighted, loss }
        });
        scatterers.push(Scatterer { crossing, variance, kinks });
        for change in crossing.hit.iter().flat_map(|hit| changes_of(hit, &crossing.point)) {
            information += change * change.transpose();
        }
    }
    information[(QOPT, QOPT)] += UNMEASURED_QOPT.powi(-2);
    let covariance = information.cholesky()?.inverse();
    let errors = (covariance.diagonal() + variance_of_tails(&scatterers, covariance)).map(f64::sqrt);
    let qopt = start.at.qop.abs() / start.at.direction.truncate().length();
    let of_pt = if errors[QOPT] < 0.5 * UNMEASURED_QOPT { errors[QOPT] / qopt } else { f64::NAN };
    Some([of_pt, errors[0], errors[1]])
}

/// What the filter did at a kink in one direction: it took `loss` times the square of `weighted` from the information.
struct Kink {
    shift: Vector5<f64>,
    weighted: Vector5<f64>,
    loss: f64,
}

struct Scatterer<'a> {
    crossing: &'a Crossing,
    /// Of each projected angle, in rad².
    variance: f64,
    kinks: [Kink; 2],
}

/// Highland's variance in rad² for each radiation length of a scatterer that has this thickness in all.
fn variance_per_thickness(crossing: &Crossing, radiation_lengths: f64) -> f64 {
    let pion = Kinematics::new(crossing.point.at.qop as f32, 0.0, PION_MASS_GEV.powi(2) as f32);
    let variance = f64::from(pion.scattering_variance(radiation_lengths as f32));
    if variance > 0.0 { variance / radiation_lengths } else { 0.0 }
}

/// Returns what the tails of the scattering add to the variance of each parameter. `scatterers` run towards the beam.
///
/// Highland's widths do not add in quadrature, because rare hard scatters become common in a stack of layers (Lynch and
/// Dahl). If n layers share a parameter's error, each therefore scatters as a slice of one that is n times as thick.
fn variance_of_tails(scatterers: &[Scatterer], covariance: Matrix5<f64>) -> Vector5<f64> {
    let mut response = covariance;
    let mut shares = Vec::new();
    for scatterer in scatterers.iter().rev() {
        let mut share = Vector5::zeros();
        for Kink { shift, weighted, loss } in scatterer.kinks.iter().rev() {
            response -= response * weighted * shift.transpose() * *loss;
            share += (response * weighted).map(|change| change * change * scatterer.variance);
        }
        shares.push((scatterer.crossing, share));
    }
    Vector5::from_fn(|parameter, _| {
        let shares =
            || shares.iter().map(|(crossing, share)| (*crossing, share[parameter])).filter(|&(_, share)| share > 0.0);
        let sum_of_powers = |power| shares().map(|(_, share)| share.powi(power)).sum::<f64>();
        let layers = sum_of_powers(1).powi(2) / sum_of_powers(2).max(f64::MIN_POSITIVE);
        let growth = |crossing: &Crossing| {
            let alone = crossing.whole_radiation_lengths;
            let in_stack = alone.max(layers * crossing.radiation_lengths);
            variance_per_thickness(crossing, in_stack) / variance_per_thickness(crossing, alone) - 1.0
        };
        shares().map(|(crossing, share)| share * growth(crossing)).sum()
    })
}

/// How each measured coordinate changes with the parameters, in units of its error.
fn changes_of(hit: &ExpectedHit, point: &PathPoint) -> [Vector5<f64>; 2] {
    let (normal, direction) = (hit.axes[0].cross(hit.axes[1]), point.at.direction);
    let in_plane = point.by.map(|by| by.position - direction * (by.position.dot(normal) / direction.dot(normal)));
    [0, 1].map(|axis| Vector5::from(in_plane.map(|shift| shift.dot(hit.axes[axis]) / hit.errors[axis])))
}

/// The changes of the parameters that turn the track by one radian at this point, in each of two directions.
fn shifts_by_kinks(point: &PathPoint, field: &Field) -> Option<[Vector5<f64>; 2]> {
    let (first, second): (DVec3, DVec3) = point.at.direction.normalize().any_orthonormal_pair();
    let turning = point.turning(field) * point.at.qop;
    let across_track = point.by.map(|by| {
        // The changed track meets the plane across this one a little earlier or later.
        let turned = by.direction - turning * by.position.dot(point.at.direction);
        Vector5::new(by.position.dot(first), by.position.dot(second), turned.dot(first), turned.dot(second), by.qop)
    });
    let inverse = Matrix5::from_columns(&across_track).try_inverse()?;
    Some([2, 3].map(|angle| inverse.column(angle).into()))
}

/// Half of the central 68.27 % interval of a mixture of Gaussians, each given by its weight and its width.
pub(super) fn width_of_mixture(parts: &[(f64, f64)]) -> Option<f64> {
    const HALVINGS: usize = 24;
    let parts = || parts.iter().filter(|(weight, width)| *weight > 0.0 && width.is_finite());
    let share_within = |reach: f64, width: f64| libm::erf(reach / width * std::f64::consts::FRAC_1_SQRT_2);
    let wanted = share_within(1.0, 1.0) * parts().map(|(weight, _)| weight).sum::<f64>();
    let [mut low, mut high] = [f64::min, f64::max].map(|pick| parts().map(|&(_, width)| width).fold(f64::NAN, pick));
    for _ in 0..HALVINGS {
        let middle = (low * high).sqrt();
        let within: f64 = parts().map(|&(weight, width)| weight * share_within(middle, width)).sum();
        *(if within < wanted { &mut low } else { &mut high }) = middle;
    }
    Some(high).filter(|width| width.is_finite())
}
