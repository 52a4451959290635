//! Jets, and top pairs that decay to six of them.

use std::f64::consts::PI;

use glam::{DVec2, DVec3};
use rand::RngExt;

use super::hadrons::any_hadron;
use super::{any_azimuth, either_charge};
use crate::collision::Generated;
use crate::kinematics::{decay, energy, momentum_of};
use crate::random::{Random, across, gamma, gaussian, gaussian_pair, log_uniform, poisson, uniform};
use crate::scenario::Jets;
use crate::species::B_ZERO;

/// The mean number of hadrons in a jet is this times ln(1 + pT / [`MULTIPLICITY_SCALE_GEV`]), which is 15 at 65 GeV.
const HADRONS_PER_LOG: f64 = 4.0;
const MULTIPLICITY_SCALE_GEV: f64 = 1.5;
/// Shares of a jet's momentum are gamma variates of this shape: a few hadrons take most.
const SHARE_SHAPE: f64 = 0.6;
/// The Gaussian width of each component of a hadron's momentum across the jet's axis.
const SIGMA_KT_GEV: f64 = 0.45;
/// The shapes of the beta distribution of a B meson's share of its jet, whose mean is 0.7.
const B_SHARE_SHAPES: [f64; 2] = [7.0, 3.0];

const TOP_MASS_GEV: f64 = 172.5;
const W_MASS_GEV: f64 = 80.37;
const B_QUARK_MASS_GEV: f64 = 4.8;
/// A top's pT follows a gamma distribution with this mean and the shape [`TOP_PT_SHAPE`].
const TOP_MEAN_PT_GEV: f64 = 120.0;
const TOP_PT_SHAPE: f64 = 2.5;
/// The Gaussian width of the pair's rapidity.
const PAIR_SIGMA_RAPIDITY: f64 = 0.9;
/// The Gaussian width of each top's rapidity about the pair's.
const TOP_SIGMA_RAPIDITY: f64 = 0.75;
/// The Gaussian width of the pair's px and py.
const PAIR_SIGMA_PT_GEV: f64 = 40.0;

fn fragment(random: &mut Random, mut jet: DVec3, is_b: bool, particles: &mut Vec<Generated>) {
    let axis = jet.normalize();
    if is_b {
        let [meson_share, other_share] = B_SHARE_SHAPES.map(|shape| gamma(random, shape));
        let meson = jet * meson_share / (meson_share + other_share);
        particles.push(Generated::new(either_charge(random, B_ZERO), meson));
        jet -= meson;
    }
    let mean = HADRONS_PER_LOG * (jet.truncate().length() / MULTIPLICITY_SCALE_GEV).ln_1p();
    let shares: Vec<f64> = (0..=poisson(random, mean - 1.0)).map(|_| gamma(random, SHARE_SHAPE)).collect();
    let total: f64 = shares.iter().sum();
    for share in shares {
        let kick = across(axis, SIGMA_KT_GEV * gaussian_pair(random));
        particles.push(Generated::new(any_hadron(random), jet * share / total + kick));
    }
}

pub fn pairs(random: &mut Random, settings: &Jets, particles: &mut Vec<Generated>) {
    for first in (0..settings.count).step_by(2) {
        let (pt, phi) = (log_uniform(random, settings.pt_min, settings.pt_max), any_azimuth(random));
        let is_b = random.random_bool(settings.b_fraction);
        for phi in [phi, phi + PI].into_iter().take((settings.count - first) as usize) {
            let eta = uniform(random, -settings.eta_max, settings.eta_max);
            fragment(random, momentum_of(pt, eta, phi), is_b, particles);
        }
    }
}

pub fn top_pair(random: &mut Random, particles: &mut Vec<Generated>) {
    let relative_pt =
        TOP_MEAN_PT_GEV * gamma(random, TOP_PT_SHAPE) / TOP_PT_SHAPE * DVec2::from_angle(any_azimuth(random));
    let pair_pt = PAIR_SIGMA_PT_GEV * gaussian_pair(random);
    let pair_rapidity = PAIR_SIGMA_RAPIDITY * gaussian(random);
    let relative_rapidity = TOP_SIGMA_RAPIDITY * gaussian(random);
    for side in [1.0, -1.0] {
        let transverse = 0.5 * pair_pt + side * relative_pt;
        let transverse_mass = energy(transverse.length(), TOP_MASS_GEV);
        let top = transverse.extend(transverse_mass * (pair_rapidity + side * relative_rapidity).sinh());
        let [w, b, ..] = decay(random, top, TOP_MASS_GEV, &[W_MASS_GEV, B_QUARK_MASS_GEV]);
        let [first, second, ..] = decay(random, w, W_MASS_GEV, &[0.0; 2]);
        for (quark, is_b) in [(b, true), (first, false), (second, false)] {
            fragment(random, quark, is_b, particles);
        }
    }
}
