//! Fitted values against true ones.

use super::rules::{EvaluationScope, TrueParticle};

/// Below this argument, two terms of the hyperbolic sine's series are good to one part in a million.
const SMALL_SINH_ARGUMENT: f32 = 0.1;

/// A track's parameters at the beam line, with their variances.
#[derive(Clone, Copy, Debug, Default)]
pub struct FittedTrack {
    pub charge: f32,
    pub pt: f32,
    pub eta: f32,
    pub phi: f32,
    pub d0: f32,
    pub z0: f32,
    pub var_qopt: f32,
    pub var_cot: f32,
    pub var_phi: f32,
    pub var_d0: f32,
    pub var_z0: f32,
}

/// A track's values less those of its particle. A value is NaN if the truth does not give it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Residuals {
    pub pt_percent: f32,
    pub phi_mrad: f32,
    pub eta: f32,
    pub d0_mm: f32,
    pub z0_mm: f32,
    pub qopt_pull: f32,
    pub phi_pull: f32,
    pub cot_pull: f32,
    pub d0_pull: f32,
    pub z0_pull: f32,
}

/// Like the track, the particle is taken at its closest approach to the reconstruction's beam line. It starts so near to
/// that point that its path there is straight.
#[inline]
pub fn residuals_of(scope: &EvaluationScope, track: &FittedTrack, particle: &TrueParticle) -> Residuals {
    let x = particle.x - scope.reference_x;
    let y = particle.y - scope.reference_y;
    let true_d0 = x * particle.phi.sin() - y * particle.phi.cos();
    // The track's azimuth is good enough for this short way, so that z0 can be judged where the truth has none.
    let past_closest_approach = x * track.phi.cos() + y * track.phi.sin();
    let true_z0 = particle.z - past_closest_approach * hyperbolic_sine(particle.eta);
    let d0_mm = track.d0 - true_d0;
    let z0_mm = track.z0 - true_z0;
    let qopt = track.charge / track.pt - particle.charge / particle.pt;
    let phi = within_half_turn(track.phi - particle.phi);
    Residuals {
        pt_percent: 100.0 * (track.pt / pt_per_charge(particle) - 1.0),
        phi_mrad: 1000.0 * phi,
        eta: track.eta - particle.eta,
        d0_mm,
        z0_mm,
        qopt_pull: qopt / track.var_qopt.sqrt(),
        phi_pull: phi / track.var_phi.sqrt(),
        cot_pull: cot_theta_difference(track.eta, particle.eta) / track.var_cot.sqrt(),
        d0_pull: d0_mm / track.var_d0.sqrt(),
        z0_pull: z0_mm / track.var_z0.sqrt(),
    }
}

/// A track's pT follows from its curvature, as if it had a charge of 1. An unknown charge counts as 1.
#[inline]
pub fn pt_per_charge(particle: &TrueParticle) -> f32 {
    if particle.charge.abs() > 1.0 { particle.pt / particle.charge.abs() } else { particle.pt }
}

/// Returns the same angle between -π and π.
#[inline]
pub fn within_half_turn(angle: f32) -> f32 {
    let shifted = angle + std::f32::consts::PI;
    let turns = (shifted / std::f32::consts::TAU).floor();
    shifted - turns * std::f32::consts::TAU - std::f32::consts::PI
}

/// cot θ is sinh η. The difference of two such sines is written as a product, since they would cancel all but the last
/// few bits, which differ from device to device.
#[inline]
fn cot_theta_difference(eta: f32, true_eta: f32) -> f32 {
    let growth = (0.5 * (eta + true_eta)).exp();
    (growth + 1.0 / growth) * hyperbolic_sine(0.5 * (eta - true_eta))
}

#[inline]
pub fn hyperbolic_sine(argument: f32) -> f32 {
    if argument.abs() < SMALL_SINH_ARGUMENT {
        return argument * (1.0 + argument * argument / 6.0);
    }
    let growth = argument.exp();
    0.5 * (growth - 1.0 / growth)
}
