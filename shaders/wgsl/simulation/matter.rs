//! What thin matter does to a charged particle: multiple scattering, ionisation and radiation.
//!
//! The formulae are those of the Particle Data Group. Thicknesses are in radiation lengths.

use bytemuck::{Pod, Zeroable};
use glam::Vec2;

use super::apparatus::Absorber;
use super::kinematics::energy;
use super::maths::{exponential, greater, lesser, logarithm, unit_vector};
use super::random::{Random, draw_exponential, draw_gamma, draw_gaussians, draw_uniform};

pub const ELECTRON_MASS_GEV: f32 = 0.000_510_999;

const HIGHLAND_SCALE_GEV: f32 = 0.0136;
const HIGHLAND_LOG_FACTOR: f32 = 0.038;
/// The tail of single scatters starts at this space angle, in units of Highland's width.
const TAIL_START: f32 = 2.5;
/// The probability of a scatter in the tail is (χc / angle)². Molière's χc² is about 0.2 of the squared width.
const TAIL_CHANCE: f32 = 0.2 / (TAIL_START * TAIL_START);
/// The finite size of the nucleus ends the tail at about this multiple of its start.
const TAIL_REACH: f32 = 50.0;
/// The core is narrowed by this factor, so that the central 98 % of core and tail together have Highland's width.
const CORE_SCALE: f32 = 0.945;

/// The lowest energy transfer that is drawn as a single collision, in mean excitation energies. Well above the
/// atoms' binding energy, their electrons can be taken as free.
const LEAST_HARD_TRANSFER: f32 = 10.0;
/// Bethe's logarithm fails for particles that are about to stop. This keeps them losing energy.
const LEAST_LOGARITHM: f32 = 1.0;

/// The energy loss by ionisation, while its hard transfers T are drawn from the hardest down. Energies are in GeV.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(4))]
pub struct EnergyLoss {
    /// The loss so far.
    pub sum: f32,
    /// 1 / T of the next transfer, and the mean step of 1 / T.
    pub inverse_transfer: f32,
    pub mean_spacing: f32,
    /// Smaller transfers are part of the soft loss.
    pub cut: f32,
    /// β² / Tmax.
    pub suppression: f32,
}

/// Highland's width in rad of the projected scattering angle after `thickness` = x radiation lengths:
///
/// ```text
/// theta0 = 13.6 MeV / (beta p) * |q| sqrt(x) * (1 + 0.038 ln(x q^2 / beta^2))
/// ```
///
/// `ionisation` is q² / β². The reconstruction has this formula too, in `physics::material`. The simulator keeps a
/// separate copy on purpose: with shared code a mistake would cancel, and the pulls of fitted tracks would test nothing.
#[inline(always)]
pub fn highland_width(ionisation: f32, momentum: f32, thickness: f32) -> f32 {
    let effective_thickness = thickness * ionisation;
    let correction = greater(1.0 + HIGHLAND_LOG_FACTOR * logarithm(effective_thickness), 0.0);
    HIGHLAND_SCALE_GEV / momentum * effective_thickness.sqrt() * correction
}

/// Draws the two projected angles after a `fraction` of a scatterer that has Highland's `width` as a whole.
///
/// Because of its logarithm, Highland's formula does not add up over slices. A gas is therefore treated as one
/// scatterer, and each slice of it gets its fraction of the whole variance.
#[inline(always)]
pub fn draw_scattering(random: &mut Random, width: f32, fraction: f32, has_tails: bool) -> Vec2 {
    let core = draw_gaussians(random) * (width * fraction.sqrt());
    if !has_tails {
        return core;
    }
    // One draw decides whether there is a hard scatter and, if there is, serves as the quantile of its angle.
    let draw = draw_uniform(random);
    let chance = TAIL_CHANCE * fraction;
    if draw >= chance {
        return core * CORE_SCALE;
    }
    let hard_angle = TAIL_START * width / (draw / chance + 1.0 / (TAIL_REACH * TAIL_REACH)).sqrt();
    core * CORE_SCALE + unit_vector(draw_uniform(random)) * hard_angle
}

/// Sternheimer's correction to Bethe's logarithm.
#[inline(always)]
fn density_effect(absorber: &Absorber, beta_gamma2: f32) -> f32 {
    let natural = logarithm(beta_gamma2);
    let log10_beta_gamma = natural * (0.5 / std::f32::consts::LN_10);
    let below_limit = greater(absorber.limit - log10_beta_gamma, 0.0);
    let effect = natural - absorber.sternheimer_c + absorber.sternheimer_a * below_limit * below_limit * below_limit;
    if log10_beta_gamma < absorber.onset { 0.0 } else { effect }
}

/// Draws the soft part of the energy loss by ionisation. `ionised` is the thickness times q² / β².
///
/// The many soft collisions add up to a Gaussian, and the few hard ones are drawn one by one. That gives Landau's shape
/// with Bethe's mean.
#[inline(always)]
pub fn draw_soft_loss(random: &mut Random, absorber: &Absorber, mass: f32, momentum: f32, ionised: f32) -> EnergyLoss {
    let inverse_mass = 1.0 / mass;
    let beta_gamma2 = (momentum * inverse_mass) * (momentum * inverse_mass);
    let beta2 = beta_gamma2 / (1.0 + beta_gamma2);
    let mass_ratio = ELECTRON_MASS_GEV * inverse_mass;
    let xi = absorber.xi * ionised;
    // The largest energy transfer to an electron, first for an infinitely heavy projectile and then for this one.
    let heavy_max_transfer = 2.0 * ELECTRON_MASS_GEV * beta_gamma2;
    let recoil = 1.0 + mass_ratio * (2.0 * (1.0 + beta_gamma2).sqrt() + mass_ratio);
    let inverse_max_transfer = recoil / heavy_max_transfer;

    // Bethe's formula, restricted to transfers below the cut, gives the mean of the soft collisions.
    let cut = lesser(greater(xi, LEAST_HARD_TRANSFER * absorber.excitation), heavy_max_transfer / recoil);
    let bracket = logarithm(heavy_max_transfer * cut / (absorber.excitation * absorber.excitation))
        - beta2 * (1.0 + cut * inverse_max_transfer)
        - density_effect(absorber, beta_gamma2);
    let fluctuation = (xi * cut).sqrt() * draw_gaussians(random).x;
    let sum = greater(xi * greater(bracket, LEAST_LOGARITHM) + fluctuation, 0.0);

    // Hard transfers T have the density ξ / T², so they are a Poisson process in 1 / T. Starting from the hardest gives
    // those, which matter most, all their digits.
    let mean_spacing = 1.0 / xi;
    let inverse_transfer = inverse_max_transfer + mean_spacing * draw_exponential(random);
    EnergyLoss { sum, inverse_transfer, mean_spacing, cut, suppression: beta2 * inverse_max_transfer }
}

/// Whether a hard transfer is still to be added. A loss of all zeros has none.
#[inline(always)]
pub fn has_hard_transfer(loss: &EnergyLoss) -> bool {
    loss.cut > 0.0 && loss.inverse_transfer * loss.cut < 1.0
}

/// Adds the next hard transfer with the probability 1 - β² T / Tmax, and draws the one after it.
#[inline(always)]
pub fn with_hard_transfer(random: &mut Random, loss: EnergyLoss) -> EnergyLoss {
    let is_kept = draw_uniform(random) * loss.inverse_transfer > loss.suppression;
    let sum = loss.sum + if is_kept { 1.0 / loss.inverse_transfer } else { 0.0 };
    let inverse_transfer = loss.inverse_transfer + loss.mean_spacing * draw_exponential(random);
    EnergyLoss { sum, inverse_transfer, ..loss }
}

/// The momentum after a loss of energy, or 0 if the particle has stopped.
#[inline(always)]
pub fn momentum_after_loss(momentum: f32, mass: f32, loss: f32) -> f32 {
    let total = energy(momentum, mass);
    let lost_square = loss * (2.0 * total - loss);
    let square = momentum * momentum - lost_square;
    // The change is computed as such, since a loss in gas is near the rounding error of the momentum.
    let change = lost_square / (momentum + greater(square, 0.0).sqrt());
    if loss < total && square > 0.0 { greater(momentum - change, 0.0) } else { 0.0 }
}

/// Draws the fraction of its energy that an electron keeps after radiating, after Bethe and Heitler.
#[inline]
pub fn draw_kept_after_radiation(random: &mut Random, thickness: f32) -> f32 {
    exponential(-draw_gamma(random, thickness * std::f32::consts::LOG2_E))
}
