//! Multiple Coulomb scattering: a Gaussian core, and Rutherford's tail.

use glam::{DVec2, DVec3};
use rand::RngExt;
use rand_distr::UnitCircle;

use crate::kinematics::energy;
use crate::random::{Random, across, gaussian_pair};
use crate::species::Species;

const HIGHLAND_GEV: f64 = 0.0136;
const HIGHLAND_LOG: f64 = 0.038;
/// Single scatters count as the tail from so many of Highland's widths in space angle.
const TAIL_START: f64 = 2.5;
/// Their chance is (χc / angle)², and Molière's χc² is about 0.2 of the width squared.
const TAIL_CHANCE: f64 = 0.2 / (TAIL_START * TAIL_START);
/// The nucleus' size ends the tail at about so many times its start.
const TAIL_REACH: f64 = 50.0;
/// With this narrower core, the central 98 % of core and tail together have Highland's width.
const CORE_SHARE: f64 = 0.945;

/// The width of the projected angle after so many radiation lengths.
fn highland(species: &Species, momentum: f64, thickness: f64) -> f64 {
    let charge_over_beta = f64::from(species.charge.abs()) * energy(momentum, species.mass) / momentum;
    let squared = thickness * charge_over_beta * charge_over_beta;
    HIGHLAND_GEV / momentum * squared.sqrt() * (1.0 + HIGHLAND_LOG * squared.ln()).max(0.0)
}

/// The two projected angles after a `share` of a scatterer's `thickness`. Highland's formula does
/// not add up over slices, so a gas is taken as one scatterer that is crossed bit by bit.
pub fn angles(
    random: &mut Random,
    species: &Species,
    momentum: f64,
    [thickness, share]: [f64; 2],
    tails: bool,
) -> DVec2 {
    let width = highland(species, momentum, thickness);
    let core = width * share.sqrt() * gaussian_pair(random);
    if !tails {
        return core;
    }
    // Below 1, this is the share of hard scatters that are harder than this one.
    let harder = random.random::<f64>() / (TAIL_CHANCE * share);
    if harder >= 1.0 {
        return CORE_SHARE * core;
    }
    let hard = TAIL_START * width / (harder + TAIL_REACH.powi(-2)).sqrt();
    CORE_SHARE * core + hard * DVec2::from(random.sample::<[f64; 2], _>(UnitCircle))
}

pub fn deflected(direction: DVec3, angles: DVec2) -> DVec3 {
    (direction + across(direction, angles)).normalize()
}
