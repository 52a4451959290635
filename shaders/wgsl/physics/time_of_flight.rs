//! What the times of hits say of a track: whether they belong together, when it started, and what its mass is.
//!
//! A particle of mass m arrives at t = t0 + f (1 + k), where f is the time that light takes for its path, and
//! k = 1 / beta - 1 is its *slowness*. The mass is not known, so everything is computed for a pion, a kaon and a proton,
//! which are the three components of each vector here.

use glam::Vec3;

use super::helix::arc_over_chord;

pub const LIGHT_MM_PER_NS: f32 = 299.792_46;
/// The error in ns that marks a hit or a track without a time.
pub const UNTIMED_NS: f32 = 1000.0;
pub const MASSES_GEV: Vec3 = Vec3::new(0.139_57, 0.493_68, 0.938_27);
/// The shares of these three among the charged particles of a collision.
const ABUNDANCES: Vec3 = Vec3::new(0.8, 0.13, 0.07);

/// No mass is ruled out by more than this, which keeps the odds from being subnormal and slow.
const LEAST_LOG_ODDS: f32 = -20.0;
/// The curvature of a doublet is rough, so its 1 / pT may be larger by this factor, and then by this many 1/GeV.
const ROUGH_FACTOR: f32 = 1.1;
const ROUGH_INVERSE_PT: f32 = 0.2;
/// A length of path is measured from hit to hit, but not from a hit that is nearer than this many of its errors.
const LEAST_STEP_IN_ERRORS: f32 = 20.0;

/// A hit with its time in ns, and the variance of that in ns^2.
#[derive(Clone, Copy, Debug, Default)]
pub struct TimedHit {
    pub position: Vec3,
    pub t: f32,
    pub variance: f32,
}

#[inline(always)]
pub fn has_time(variance: f32) -> bool {
    variance < 0.25 * UNTIMED_NS * UNTIMED_NS
}

/// The variance of a hit's time. Its `length_error` in mm along the sensor shifts it along the path too.
#[inline(always)]
pub fn time_variance(sigma_t: f32, length_error: f32) -> f32 {
    sigma_t * sigma_t + 0.5 * length_error * length_error / (LIGHT_MM_PER_NS * LIGHT_MM_PER_NS)
}

/// The time in ns that light takes along a helix of this curvature, between two points that are `gap` apart.
#[inline(always)]
pub fn flight_across(gap: Vec3, curvature: f32) -> f32 {
    let chord = gap.truncate().length();
    let arc = chord * arc_over_chord(0.5 * curvature * chord);
    (arc * arc + gap.z * gap.z).sqrt() / LIGHT_MM_PER_NS
}

/// By how many standard deviations the `outer` hit of a doublet is earlier than light, or later than a proton.
/// `bending` is the curvature at a pT of 1 GeV.
#[inline(always)]
pub fn sigmas_out_of_time(inner: TimedHit, outer: TimedHit, curvature: f32, bending: f32) -> f32 {
    let gap = outer.position - inner.position;
    let flight = flight_across(gap, curvature);
    let inverse_pt = ROUGH_FACTOR * (curvature / bending).abs() + ROUGH_INVERSE_PT;
    let inverse_p2 = inverse_pt * inverse_pt * gap.truncate().length_squared() / gap.dot(gap);
    let slowest = flight * (1.0 + MASSES_GEV.z * MASSES_GEV.z * inverse_p2).sqrt();
    let taken = outer.t - inner.t;
    (flight - taken).max(taken - slowest) / (inner.variance + outer.variance).sqrt()
}

/// The weighted means of some hits' flights f and delays t - f, and the sums of the products of their deviations.
#[derive(Clone, Copy, Debug, Default)]
pub struct TimeSums {
    pub hits: u32,
    pub weight: f32,
    pub flight: f32,
    pub delay: f32,
    pub flight2: f32,
    pub product: f32,
    pub delay2: f32,
}

/// Adds a hit by West's update, which loses no digits if all times have a large offset.
#[inline(always)]
pub fn with_time(sums: TimeSums, flight: f32, t: f32, variance: f32) -> TimeSums {
    let weight = sums.weight + 1.0 / variance;
    let share = 1.0 / (variance * weight);
    let by_flight = flight - sums.flight;
    let by_delay = t - flight - sums.delay;
    let factor = share * sums.weight;
    TimeSums {
        hits: sums.hits + 1,
        weight,
        flight: sums.flight + share * by_flight,
        delay: sums.delay + share * by_delay,
        flight2: sums.flight2 + factor * by_flight * by_flight,
        product: sums.product + factor * by_flight * by_delay,
        delay2: sums.delay2 + factor * by_delay * by_delay,
    }
}

/// The line of delay against flight, for each mass.
#[derive(Clone, Copy, Debug, Default)]
pub struct MassFits {
    pub chi2: Vec3,
    pub t0: Vec3,
    pub var_t0: Vec3,
    pub slowness: Vec3,
}

/// Fits t0 and the slowness, which is held near that of each mass by the momentum and its `relative_error`.
#[inline(always)]
pub fn fit_masses(sums: TimeSums, inverse_p: f32, relative_error: f32) -> MassFits {
    let ratios2 = MASSES_GEV * MASSES_GEV * (inverse_p * inverse_p);
    let inverse_beta = Vec3::new((1.0 + ratios2.x).sqrt(), (1.0 + ratios2.y).sqrt(), (1.0 + ratios2.z).sqrt());
    let expected = inverse_beta - 1.0;
    let error = ratios2 / inverse_beta * relative_error;
    let variance = error * error / (error * error * sums.flight2 + 1.0);
    let pull = sums.product - expected * sums.flight2;
    let slowness = expected + variance * pull;
    MassFits {
        chi2: sums.delay2 - expected * (pull + sums.product) - variance * pull * pull,
        t0: sums.delay - slowness * sums.flight,
        var_t0: 1.0 / sums.weight + variance * (sums.flight * sums.flight),
        slowness,
    }
}

#[inline(always)]
fn least_of(values: Vec3) -> f32 {
    values.x.min(values.y).min(values.z)
}

/// The probability of each mass, up to a common factor.
#[inline(always)]
pub fn mass_odds(chi2: Vec3) -> Vec3 {
    let half = (0.5 * (least_of(chi2) - chi2)).max(Vec3::splat(LEAST_LOG_ODDS));
    ABUNDANCES * Vec3::new(half.x.exp(), half.y.exp(), half.z.exp())
}

/// The chi2 of a particle of unknown mass, which is -2 ln of the likelihood's mean over the three.
#[inline(always)]
pub fn chi2_of_any_mass(chi2: Vec3) -> f32 {
    let odds = mass_odds(chi2);
    least_of(chi2) - 2.0 * (odds.x + odds.y + odds.z).ln()
}

/// The hits of one track, from the inside out.
pub trait TimedTrack {
    fn hit(&self, place: u32) -> TimedHit;
    /// The hit's error along its sensor, in mm.
    fn length_error(&self, place: u32) -> f32;
}

/// Where a track starts and how it bends, and what is known of its times.
#[derive(Clone, Copy, Debug, Default)]
pub struct TimedPath {
    pub hits: u32,
    pub start: Vec3,
    pub curvature: f32,
    /// A hit counts for less if its chi2 to this line is above 1 / `strictness`. With 0, all count in full.
    pub t0: f32,
    pub slowness: f32,
    pub strictness: f32,
}

#[inline(always)]
pub fn sum_times(track: &impl TimedTrack, path: &TimedPath) -> TimeSums {
    let mut sums = TimeSums::default();
    let mut anchor = path.start;
    let mut anchor_flight = 0.0;
    for place in 0..path.hits {
        let hit = track.hit(place);
        let gap = hit.position - anchor;
        let flight = anchor_flight + flight_across(gap, path.curvature);
        if has_time(hit.variance) {
            let residual = hit.t - path.t0 - flight * (1.0 + path.slowness);
            sums = with_time(sums, flight, hit.t, hit.variance.max(path.strictness * residual * residual));
        }
        if gap.length() > LEAST_STEP_IN_ERRORS * track.length_error(place) {
            anchor = hit.position;
            anchor_flight = flight;
        }
    }
    sums
}
