//! Tells by its mass which neutral particle has given two tracks of opposite charge. Masses are in GeV.

use glam::Vec3;

use crate::physics::time_of_flight::MASSES_GEV;
use crate::vertexing::perigee::{Approach, Perigee, relative_momentum_error};

const ELECTRON_GEV: f32 = 0.000_511;
pub const K0S_GEV: f32 = 0.497_611;
pub const LAMBDA_GEV: f32 = 1.115_683;
/// The errors of the tracks' angles widen each peak by about this much.
const K0S_WIDTH_GEV: f32 = 0.008;
const LAMBDA_WIDTH_GEV: f32 = 0.002;
const CONVERSION_WIDTH_GEV: f32 = 0.006;
/// A pair must lie within four widths of a peak.
pub const MAX_MASS_CHI2: f32 = 16.0;
/// Lambdas are rarer than K0S, which is worth this much chi2 if a pair fits both.
const LAMBDA_PENALTY: f32 = 4.0;

/// A track as it leaves a vertex.
#[derive(Clone, Copy, Debug, Default)]
pub struct Daughter {
    pub momentum: Vec3,
    pub relative_error: f32,
}

#[inline(always)]
pub fn daughter_at(track: &Perigee, near: &Approach) -> Daughter {
    Daughter { momentum: near.tangent.extend(near.cot) * track.pt, relative_error: relative_momentum_error(track) }
}

/// `pdg` is 0 for a pair that is no V0.
#[derive(Clone, Copy, Debug, Default)]
pub struct Identity {
    pub pdg: i32,
    pub mass: f32,
    pub chi2: f32,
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

/// The widths grow with the errors of the momenta, by about the momentum of the decay times `relative_error`.
#[inline(always)]
fn as_peak(pdg: i32, mass: f32, peak: f32, width: f32, widening: f32) -> Identity {
    Identity { pdg, mass, chi2: (mass - peak) * (mass - peak) / (width * width + widening * widening) }
}

#[inline(always)]
pub fn identify(positive: &Daughter, negative: &Daughter) -> Identity {
    let plus = positive.momentum;
    let minus = negative.momentum;
    let error = positive.relative_error + negative.relative_error;
    let photon = as_peak(22, pair_mass(plus, ELECTRON_GEV, minus, ELECTRON_GEV), 0.0, CONVERSION_WIDTH_GEV, 0.0);
    if photon.chi2 < MAX_MASS_CHI2 {
        return photon;
    }
    let kaon = as_peak(310, pair_mass(plus, MASSES_GEV.x, minus, MASSES_GEV.x), K0S_GEV, K0S_WIDTH_GEV, 0.15 * error);
    // The proton takes most of a Lambda's momentum.
    let is_particle = plus.dot(plus) > minus.dot(minus);
    let proton = if is_particle { plus } else { minus };
    let pion = if is_particle { minus } else { plus };
    let as_lambda = pair_mass(proton, MASSES_GEV.z, pion, MASSES_GEV.x);
    let lambda = as_peak(if is_particle { 3122 } else { -3122 }, as_lambda, LAMBDA_GEV, LAMBDA_WIDTH_GEV, 0.05 * error);
    if lambda.chi2 < MAX_MASS_CHI2 && lambda.chi2 + LAMBDA_PENALTY < kaon.chi2 {
        return lambda;
    }
    Identity { pdg: if kaon.chi2 < MAX_MASS_CHI2 { 310 } else { 0 }, ..kaon }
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
    Mother { momentum: parent.momentum + momentum, mass: pair_mass(parent.momentum, parent.mass, momentum, MASSES_GEV.x) }
}
