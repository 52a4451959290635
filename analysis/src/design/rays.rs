//! The tracks that stand for all: evenly spread, and the same in every run.

use std::f64::consts::TAU;

use glam::DVec3;
use helixa_core::detector::Beam;

/// The fractional parts of the multiples of these numbers fill an interval evenly, and never line up with modules.
const GOLDEN: f64 = 0.618_033_988_749_895;
const SILVER: f64 = 0.414_213_562_373_095;

fn share(index: usize, step: f64) -> f64 {
    ((index as f64 + 0.5) * step).fract()
}

pub(super) fn azimuth(index: usize) -> f64 {
    TAU * share(index, GOLDEN)
}

/// A place within a bin, from -0.5 to 0.5.
pub(super) fn within_bin(index: usize) -> f64 {
    share(index, SILVER) - 0.5
}

pub(super) fn centre_of(beam: &Beam) -> DVec3 {
    DVec3::new(beam.x, beam.y, beam.z)
}

/// One of `count` points that divide the beam spot along z into equal shares.
pub(super) fn origin_in(beam: &Beam, index: usize, count: usize) -> DVec3 {
    // This is Tukey's approximation of the Gaussian's quantiles.
    let level = (index as f64 + 0.5) / count as f64;
    let sigmas = 4.91 * (level.powf(0.14) - (1.0 - level).powf(0.14));
    let [dxdz, dydz] = beam.slopes();
    // A track at exactly z = 0 would run between two modules.
    centre_of(beam) + DVec3::new(dxdz, dydz, 1.0) * (sigmas * beam.sigma_z + 0.01)
}
