//! Multiple Coulomb scattering: a Gaussian core, and Rutherford's tail.

use glam::{DVec2, DVec3};
use rand::RngExt;
use rand_distr::UnitCircle;

use crate::kinematics::energy;
use crate::random::{Random, across, gaussian_pair};
use crate::species::Species;

const HIGHLAND_GEV: f64 = 0.0136;
const HIGHLAND_LOG: f64 = 0.038;
/// The tail of single scatters starts at this space angle, in units of Highland's width.
const TAIL_START: f64 = 2.5;
/// The probability of a scatter in the tail is (χc / angle)². Molière's χc² is about 0.2 of the squared width.
const TAIL_CHANCE: f64 = 0.2 / (TAIL_START * TAIL_START);
/// The finite size of the nucleus ends the tail at about this multiple of its start.
const TAIL_REACH: f64 = 50.0;
/// The core is narrowed by this factor, so that the central 98 % of core and tail together have Highland's width.
const CORE_SCALE: f64 = 0.945;

/// Highland's width in rad of the projected scattering angle after `thickness` = x radiation lengths:
///
/// ```text
/// theta0 = 13.6 MeV / (beta p) * |q| sqrt(x) * (1 + 0.038 ln(x q^2 / beta^2))
/// ```
///
/// The reconstruction has this formula too, in `helixa_shaders::physics::material`. The simulator keeps a separate copy
/// on purpose, in double precision: with shared code a mistake would cancel, and the pulls of fitted tracks would test
/// nothing. `tests/whole/simulation/scattering.rs` checks that the two agree.
pub fn highland_width(charge: i32, mass: f64, momentum: f64, thickness: f64) -> f64 {
    let charge_over_beta = f64::from(charge.abs()) * energy(momentum, mass) / momentum;
    let effective_thickness = thickness * charge_over_beta * charge_over_beta;
    let correction = (1.0 + HIGHLAND_LOG * effective_thickness.ln()).max(0.0);
    HIGHLAND_GEV / momentum * effective_thickness.sqrt() * correction
}

/// Draws the two projected angles after a `fraction` of a scatterer that is `thickness` radiation lengths thick.
///
/// Because of its logarithm, Highland's formula does not add up over slices. A gas is therefore treated as one
/// scatterer, and each step in it gets its fraction of the whole variance.
pub fn angles(
    random: &mut Random,
    species: &Species,
    momentum: f64,
    thickness: f64,
    fraction: f64,
    has_tails: bool,
) -> DVec2 {
    let width = highland_width(species.charge, species.mass, momentum, thickness);
    let core = width * fraction.sqrt() * gaussian_pair(random);
    if !has_tails {
        return core;
    }
    // One draw decides whether there is a hard scatter and, if it is below 1, serves as the quantile of its angle.
    let quantile = random.random::<f64>() / (TAIL_CHANCE * fraction);
    if quantile >= 1.0 {
        return CORE_SCALE * core;
    }
    let hard_angle = TAIL_START * width / (quantile + TAIL_REACH.powi(-2)).sqrt();
    CORE_SCALE * core + hard_angle * DVec2::from(random.sample::<[f64; 2], _>(UnitCircle))
}

pub fn deflected(direction: DVec3, angles: DVec2) -> DVec3 {
    (direction + across(direction, angles)).normalize()
}
