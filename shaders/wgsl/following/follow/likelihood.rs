//! The terms of a candidate's score, which is the logarithm of a likelihood ratio.
//!
//! Two hypotheses are compared. Under the first, one particle made the hits, and each hit's residual has a probability
//! density that follows from its covariance. Under the second the hits are unrelated, and the chance of finding one in
//! a small area is that area times the local density of free hits. The ratio of the two is the hit's *odds*.

use glam::Vec3A;

use super::constants::{
    CANDIDATE_BITS, HITS_AT_FULL_PRIOR, INFLATION_CHI2, MAX_SCORE_STEPS, ODDS_MARGIN, PION_FLIGHT_MM_PER_GEV,
    PRIOR_HITS_PER_ROW, SEED_ERRORS, STEPS_PER_SCORE, STUDENT_DOF,
};
use crate::physics::constants::TAU;

/// The odds of a hit. `determinant` is that of its residual's covariance in mm^4, and `density` is in hits per mm^2.
///
/// In two dimensions, Student's t with n degrees of freedom has the density
///
/// ```text
/// (1 + chi2 / n)^-(n / 2 + 1) / (2 pi sqrt(determinant)).
/// ```
#[inline(always)]
pub fn hit_odds(chi2: f32, determinant: f32, density: f32) -> f32 {
    let base = 1.0 + chi2 * (1.0 / STUDENT_DOF);
    let base2 = base * base;
    1.0 / (TAU * determinant.sqrt() * density * base2 * base2)
}

/// Whether a hit with no residual stays below the needed odds, by more than `ODDS_MARGIN`. `least_density` is the density
/// of hits times those odds.
#[inline(always)]
pub fn is_hopeless(determinant: f32, least_density: f32) -> bool {
    TAU * TAU * determinant * least_density * least_density > ODDS_MARGIN * ODDS_MARGIN
}

/// The factor on the prior odds of a track that starts with these `errors`, among `hits` free hits in `rows` rows.
///
/// Tracks are in proportion to the hits, as the grid's densities count them. The filter takes the errors for a prior
/// whose integral is 1, but the true prior is flat, and so is less within narrower errors.
#[inline(always)]
pub fn prior_factor(hits: u32, rows: u32, errors: Vec3A) -> f32 {
    let of_hits = ((hits as f32 + PRIOR_HITS_PER_ROW * rows as f32) / HITS_AT_FULL_PRIOR).min(1.0);
    let shares = errors / SEED_ERRORS;
    of_hits * shares.x * shares.y * shares.z
}

/// The factor by which the grid's prior hits lower the odds of a triplet in a sparse event. A longer track has no need to
/// be given it back.
#[inline(always)]
pub fn dilution_of_triplet(hits: u32, rows: u32) -> f32 {
    let of_one_hit = 1.0 + PRIOR_HITS_PER_ROW * rows as f32 / hits as f32;
    of_one_hit * of_one_hit
}

/// An upper bound on the chi2 at which a hit's odds fall to 1, if they are `best_odds` at a chi2 of 0.
///
/// Solving [`hit_odds`] for it gives n (`best_odds`^(1/4) - 1).
#[inline(always)]
pub fn chi2_at_even_odds(best_odds: f32) -> f32 {
    STUDENT_DOF * best_odds.sqrt().sqrt()
}

/// The probability density in 1/mm of a track's `distance` from the beam spot, in z or in d0.
///
/// It has the shape of Student's t in one dimension, (1 + chi2 / n)^-((n + 1) / 2), and a Gaussian's normalisation.
#[inline(always)]
pub fn beam_profile(distance: f32, variance: f32) -> f32 {
    let base = 1.0 + distance * distance / (STUDENT_DOF * variance);
    1.0 / ((TAU * variance * base).sqrt() * base * base * base)
}

/// The probability that a charged pion decays within a transverse `arc` in mm.
#[inline(always)]
pub fn decay_chance(arc: f32, qopt: f32) -> f32 {
    arc * qopt.abs() / PION_FLIGHT_MM_PER_GEV
}

/// The factor on a track's covariance after a hit with this chi2.
///
/// A large residual suggests a hard scatter, after which the track is less certain than a Gaussian filter believes.
/// For Student's t, the covariance given a residual is proportional to n + chi2.
#[inline(always)]
pub fn inflation(chi2: f32) -> f32 {
    ((STUDENT_DOF + chi2) / (STUDENT_DOF + INFLATION_CHI2)).max(1.0)
}

/// The score of a candidate that has lost some of its hits. Each takes an equal share of the score with it. It also
/// costs `penalty`, because a hit that fits a better track is evidence against this one.
#[inline(always)]
pub fn score_after_losses(score: f32, hits: f32, lost: f32, penalty: f32) -> f32 {
    score * (1.0 - lost / hits) - penalty * lost
}

/// A candidate's claim on its hits, as one integer, so that an atomic maximum finds the best claim on each hit.
///
/// `margin` is its score above the lowest allowed. Its `number` breaks ties, and makes each claim unique.
#[inline(always)]
pub fn claim_of(margin: f32, number: u32) -> u32 {
    let steps = ((margin * STEPS_PER_SCORE) as u32).min(MAX_SCORE_STEPS);
    ((steps + 1) << CANDIDATE_BITS) | number
}
