//! Tells by its mass which neutral particle has given two tracks of opposite charge. Masses are in GeV.

use glam::Vec3;

use crate::physics::time_of_flight::MASSES_GEV;
use crate::vertexing::perigee::{Approach, Perigee, relative_momentum_error};
use crate::vertexing::point_fit::{Symmetric, variance_along, with_error};

const ELECTRON_GEV: f32 = 0.000_511;
pub const K0S_GEV: f32 = 0.497_611;
pub const LAMBDA_GEV: f32 = 1.115_683;
/// Energy loss and the error of the vertex widen any peak by this much.
const LEAST_WIDTH_GEV: f32 = 0.001;
/// A conversion's mass is mostly the error of its opening angle.
const CONVERSION_WIDTH_GEV: f32 = 0.006;
/// A peak of this width is neither rewarded nor penalised.
const USUAL_WIDTH_GEV: f32 = 0.005;
/// A pair must lie within six widths of a peak, and within this distance.
const MAX_MASS_CHI2: f32 = 36.0;
const MAX_MASS_OFFSET_GEV: f32 = 0.2;
/// These are the logarithms of the odds against a K0S of the same width. Few random pairs have no mass.
const LAMBDA_SCORE: f32 = -2.0;
const CONVERSION_SCORE: f32 = 3.0;
pub const NO_SCORE: f32 = -1e9;

/// A track as it leaves a vertex.
#[derive(Clone, Copy, Debug, Default)]
pub struct Daughter {
    pub momentum: Vec3,
    pub covariance: Symmetric,
}

#[inline(always)]
pub fn daughter_at(track: &Perigee, near: &Approach) -> Daughter {
    let momentum = near.tangent.extend(near.cot) * track.pt;
    let in_size = with_error(&Symmetric::default(), momentum * relative_momentum_error(track));
    let in_azimuth = with_error(&in_size, near.tangent.perp().extend(0.0) * (track.pt * track.transverse.y.sqrt()));
    Daughter {
        momentum,
        covariance: with_error(&in_azimuth, Vec3::new(0.0, 0.0, track.pt * track.longitudinal.z.sqrt())),
    }
}

/// The logarithm of one over the density of Student's t, but for its power. Scattering gives all residuals such tails.
#[inline(always)]
pub fn surprise(chi2: f32) -> f32 {
    (1.0 + 0.25 * chi2).ln()
}

/// `score` is what the mass adds to the logarithm of the odds that the pair is this particle.
#[derive(Clone, Copy, Debug, Default)]
pub struct Identity {
    pub pdg: i32,
    pub mass: f32,
    pub score: f32,
}

/// The mass of a pair. It is summed from positive terms, since E^2 - p^2 would cancel in a stiff one.
#[inline(always)]
fn pair_mass(first: Vec3, first_mass: f32, second: Vec3, second_mass: f32) -> f32 {
    let first2 = first.dot(first);
    let second2 = second.dot(second);
    let first_mass2 = first_mass * first_mass;
    let second_mass2 = second_mass * second_mass;
    let momenta = (first2 * second2).sqrt();
    let energies = ((first2 + first_mass2) * (second2 + second_mass2)).sqrt();
    let excess = (first2 * second_mass2 + second2 * first_mass2 + first_mass2 * second_mass2) / (energies + momenta);
    let opening = first.normalize() - second.normalize();
    (first_mass2 + second_mass2 + 2.0 * excess + momenta * opening.dot(opening)).sqrt()
}

#[inline(always)]
fn score_of_mass(offset: f32, width: f32) -> f32 {
    let chi2 = offset * offset / (width * width);
    let score = -2.2 * surprise(chi2) - 1.5 * (width / USUAL_WIDTH_GEV).ln();
    if chi2 < MAX_MASS_CHI2 && offset.abs() < MAX_MASS_OFFSET_GEV { score } else { NO_SCORE }
}

/// Takes the pair for the decay of a particle of the mass `peak` into one of `first_mass` and a pion.
#[inline(always)]
fn as_decay(pdg: i32, peak: f32, first: &Daughter, first_mass: f32, pion: &Daughter) -> Identity {
    let mass = pair_mass(first.momentum, first_mass, pion.momentum, MASSES_GEV.x);
    let first_energy2 = first.momentum.dot(first.momentum) + first_mass * first_mass;
    let ratio = ((pion.momentum.dot(pion.momentum) + MASSES_GEV.x * MASSES_GEV.x) / first_energy2).sqrt();
    // This is the derivative of half the squared mass by the first momentum.
    let lever = first.momentum * ratio - pion.momentum;
    let spread = variance_along(&first.covariance, lever) + variance_along(&pion.covariance, lever) / (ratio * ratio);
    let width = (spread.max(0.0) / (mass * mass) + LEAST_WIDTH_GEV * LEAST_WIDTH_GEV).sqrt();
    Identity { pdg, mass, score: score_of_mass(mass - peak, width) }
}

#[inline(always)]
fn likelier(known: Identity, other: Identity, prior: f32) -> Identity {
    if other.score + prior > known.score {
        return Identity { score: other.score + prior, ..other };
    }
    known
}

#[inline(always)]
pub fn identify(positive: &Daughter, negative: &Daughter) -> Identity {
    let mut best = as_decay(310, K0S_GEV, positive, MASSES_GEV.x, negative);
    best = likelier(best, as_decay(3122, LAMBDA_GEV, positive, MASSES_GEV.z, negative), LAMBDA_SCORE);
    best = likelier(best, as_decay(-3122, LAMBDA_GEV, negative, MASSES_GEV.z, positive), LAMBDA_SCORE);
    let mass = pair_mass(positive.momentum, ELECTRON_GEV, negative.momentum, ELECTRON_GEV);
    likelier(best, Identity { pdg: 22, mass, score: score_of_mass(mass, CONVERSION_WIDTH_GEV) }, CONVERSION_SCORE)
}

/// The sums over the tracks of a vertex, all taken as pions.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mother {
    pub momentum: Vec3,
    pub mass: f32,
}

#[inline(always)]
pub fn with_pion(parent: Mother, momentum: Vec3) -> Mother {
    if parent.mass == 0.0 {
        return Mother { momentum, mass: MASSES_GEV.x };
    }
    Mother {
        momentum: parent.momentum + momentum,
        mass: pair_mass(parent.momentum, parent.mass, momentum, MASSES_GEV.x),
    }
}
