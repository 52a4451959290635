//! Soft hadrons: of proton collisions at 13 TeV, and of lead collisions at 5 TeV.

use glam::Vec3;

use super::apparatus::Apparatus;
use super::kinematics::momentum_of;
use super::maths::{exponential, unit_vector};
use super::random::{Random, draw_between, draw_bits, draw_gamma, draw_uniform};
use super::reactions::draw_mode;

/// The shape of the negative binomial distribution of a soft collision's multiplicity.
pub const SOFT_DISPERSION: f32 = 1.4;
/// The mean multiplicity of a hard collision's underlying event, relative to that of a soft collision.
pub const UNDERLYING_ACTIVITY: f32 = 2.2;
/// The shape of the underlying event's negative binomial distribution, which is narrower than a soft collision's.
pub const UNDERLYING_DISPERSION: f32 = 6.0;

/// dN/deta is a Fermi function of |eta|, which falls to half at this value.
pub const PLATEAU_END: f32 = 6.0;
/// The width in eta of the Fermi function's edge.
pub const PLATEAU_EDGE: f32 = 1.1;

/// A pT spectrum of the form pT^rise (1 + pT / scale)^-power, with a mean that grows with the mass.
#[derive(Clone, Copy, Debug)]
struct Spectrum {
    rise: f32,
    power: f32,
    massless_mean_gev: f32,
    mean_per_mass: f32,
}

#[inline(always)]
fn spectrum_of(is_lead: bool) -> Spectrum {
    if is_lead {
        return Spectrum { rise: 1.0, power: 14.0, massless_mean_gev: 0.41, mean_per_mass: 1.05 };
    }
    Spectrum { rise: 1.9, power: 7.7, massless_mean_gev: 0.46, mean_per_mass: 0.58 }
}

#[inline(always)]
fn draw_pt(random: &mut Random, spectrum: Spectrum, mass: f32) -> f32 {
    let numerator_shape = spectrum.rise + 1.0;
    let denominator_shape = spectrum.power - numerator_shape;
    let mean = spectrum.massless_mean_gev + spectrum.mean_per_mass * mass;
    // The ratio of two gamma variates has exactly this spectrum.
    let numerator = draw_gamma(random, numerator_shape);
    let denominator = draw_gamma(random, denominator_shape);
    mean * (denominator_shape - 1.0) / numerator_shape * numerator / denominator
}

/// Draws a kind or its antiparticle, with equal probability.
#[inline(always)]
pub fn draw_either_charge(random: &mut Random, kind: u32) -> u32 {
    kind ^ (draw_bits(random) & 1)
}

#[inline(always)]
pub fn draw_hadron(apparatus: &impl Apparatus, random: &mut Random) -> u32 {
    let mode = draw_mode(apparatus, random, 0, apparatus.catalogue().hadron_modes);
    draw_either_charge(random, apparatus.word(apparatus.mode(mode).kinds_at))
}

#[inline(always)]
fn draw_eta(random: &mut Random, eta_max: f32) -> f32 {
    let mut eta = 0.0f32;
    let mut is_accepted = false;
    while !is_accepted {
        eta = draw_between(random, -eta_max, eta_max);
        is_accepted = draw_uniform(random) * (1.0 + exponential((eta.abs() - PLATEAU_END) / PLATEAU_EDGE)) < 1.0;
    }
    eta
}

/// The momentum of a hadron from a proton collision.
#[inline(always)]
pub fn draw_soft_momentum(apparatus: &impl Apparatus, random: &mut Random, mass: f32) -> Vec3 {
    let eta = draw_eta(random, apparatus.generators().soft_eta_max);
    let pt = draw_pt(random, spectrum_of(false), mass);
    momentum_of(pt, eta, draw_uniform(random))
}

/// The momentum of a hadron from a lead collision whose reaction plane has the azimuth `plane`, in turns.
#[inline(always)]
pub fn draw_ion_momentum(apparatus: &impl Apparatus, random: &mut Random, mass: f32, plane: f32) -> Vec3 {
    let modulation = 2.0 * apparatus.generators().flow;
    let eta = draw_eta(random, apparatus.generators().ion_eta_max);
    let pt = draw_pt(random, spectrum_of(true), mass);
    let mut turns = 0.0;
    let mut is_accepted = false;
    while !is_accepted {
        turns = draw_uniform(random);
        is_accepted =
            draw_uniform(random) * (1.0 + modulation) < 1.0 + modulation * unit_vector(2.0 * (turns - plane)).x;
    }
    momentum_of(pt, eta, turns)
}
