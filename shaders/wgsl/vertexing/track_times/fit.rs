//! Fits a track's time at its perigee.

use glam::Vec3;

use crate::physics::time_of_flight::{
    MASSES_GEV, MassFits, TimedPath, TimedTrack, UNTIMED_NS, fit_masses, mass_odds, sum_times,
};

/// The fit is repeated with less weight for the hits whose chi2 is above `OUTLIER_CHI2`.
const FITS: u32 = 3;
const OUTLIER_CHI2: f32 = 9.0;
/// A track loses about this fraction of its momentum on its way, which the fit leaves out.
const LEAST_MOMENTUM_ERROR: f32 = 0.02;
/// The collisions' times have these tails, so that an offset of all times does not make every track a proton.
const BEAM_TAIL_CHI2: f32 = 8.0;

/// The vectors have the values for a pion, a kaon and a proton.
#[derive(Clone, Copy, Debug, Default)]
pub struct FittedTime {
    pub t0: f32,
    pub var_t0: f32,
    pub mass: f32,
    pub of_masses: Vec3,
    pub var_of_each: f32,
    pub shares: Vec3,
}

#[inline(always)]
fn as_shares(odds: Vec3) -> Vec3 {
    odds / (odds.x + odds.y + odds.z)
}

/// Returns 1 for the largest of the three, and 0 for the others.
#[inline(always)]
fn likeliest(odds: Vec3) -> Vec3 {
    if odds.x >= odds.y.max(odds.z) {
        return Vec3::new(1.0, 0.0, 0.0);
    }
    if odds.y >= odds.z { Vec3::new(0.0, 1.0, 0.0) } else { Vec3::new(0.0, 0.0, 1.0) }
}

/// `var_beam` is the variance of the collisions' times. With one timed hit, only that tells the masses apart.
pub fn fit_time(
    track: &impl TimedTrack,
    given_path: TimedPath,
    inverse_p: f32,
    error: f32,
    var_beam: f32,
) -> FittedTime {
    let mut path = given_path;
    let mut fits = MassFits::default();
    for _ in 0..FITS {
        let sums = sum_times(track, &path);
        if sums.hits == 0 {
            let variance = UNTIMED_NS * UNTIMED_NS;
            let shares = Vec3::new(1.0, 0.0, 0.0);
            return FittedTime {
                var_t0: variance,
                mass: MASSES_GEV.x,
                var_of_each: variance,
                shares,
                ..FittedTime::default()
            };
        }
        fits = fit_masses(sums, inverse_p, error.max(LEAST_MOMENTUM_ERROR));
        let best = likeliest(mass_odds(fits.chi2));
        path.t0 = fits.t0.dot(best);
        path.slowness = fits.slowness.dot(best);
        path.strictness = 1.0 / OUTLIER_CHI2;
    }
    let shares = as_shares(mass_odds(fits.chi2));
    let tail = BEAM_TAIL_CHI2 * (fits.var_t0 + var_beam);
    let damping = tail / (tail + fits.t0 * fits.t0);
    let relative = damping / damping.x.max(damping.y).max(damping.z);
    let with_beam = as_shares(shares * relative * relative * relative * relative + 1e-20);
    let chosen = likeliest(with_beam);
    let t0 = fits.t0.dot(chosen);
    let var_t0 = with_beam.dot(fits.var_t0 + (fits.t0 - t0) * (fits.t0 - t0));
    FittedTime {
        t0,
        var_t0,
        mass: MASSES_GEV.dot(chosen),
        of_masses: fits.t0,
        var_of_each: with_beam.dot(fits.var_t0),
        shares,
    }
}
