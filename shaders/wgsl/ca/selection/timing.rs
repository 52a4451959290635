//! What the times of its hits cost a candidate.

use glam::Vec3;

use crate::physics::time_of_flight::{TimedPath, TimedTrack, chi2_of_any_mass, fit_masses, sum_times};

/// The momentum of a pixel track is known to about this fraction.
const MOMENTUM_ERROR: f32 = 0.05;
/// This is the mean of -2 ln of a mass's abundance, as far as a track's times tell the masses apart.
const MEAN_MASS_CHI2: f32 = 0.7;

/// The chi2 of a candidate's times beyond that which a real track has on average, so that times move no threshold.
#[inline]
pub fn excess_time_chi2(track: &impl TimedTrack, hits: u32, z0: f32, qopt: f32, cot: f32, bending: f32) -> f32 {
    let path = TimedPath { hits, start: Vec3::new(0.0, 0.0, z0), curvature: qopt * bending, ..TimedPath::default() };
    let sums = sum_times(track, &path);
    if sums.hits < 2 {
        return 0.0;
    }
    let fits = fit_masses(sums, qopt.abs() / (1.0 + cot * cot).sqrt(), MOMENTUM_ERROR);
    chi2_of_any_mass(fits.chi2) - MEAN_MASS_CHI2 - (sums.hits - 1) as f32
}
