//! The processes that replace a particle by new ones: decay, photon conversion and nuclear interaction.

use glam::DVec3;
use rand::RngExt;

use super::Medium;
use crate::kinematics::{self, MAX_PRODUCTS, kinetic_energy, momentum_from};
use crate::random::{Random, across, any_direction, choose, exponential, gaussian_pair, poisson};
use crate::species::{ELECTRON, ELECTRON_MASS_GEV, PHOTON, PI_ZERO, PION, PROTON, Species};

/// Mean conversions of a hard photon per radiation length.
const CONVERSIONS_PER_RADIATION_LENGTH: f64 = 7.0 / 9.0;
/// A meson's nuclear cross section over a baryon's.
const MESON_CROSS_SECTION: f64 = 0.8;
/// The kinetic energy that a hadron needs for a nuclear interaction.
const NUCLEAR_THRESHOLD_GEV: f64 = 0.05;

/// The mean number of protons that are knocked out of a nucleus.
const MEAN_KNOCKED_OUT: f64 = 1.0;
/// The mean kinetic energy of a knocked-out proton.
const KNOCK_OUT_GEV: f64 = 0.08;
/// The mean number of new pions is this times ln(1 + energy / [`PION_SCALE_GEV`]): 1.2 at 1 GeV and 6 at 20 GeV.
const PIONS_PER_LOG: f64 = 2.0;
const PION_SCALE_GEV: f64 = 1.2;
/// The Gaussian width of each component of a product's momentum across the projectile's direction.
const SIGMA_KT_GEV: f64 = 0.25;

pub type Product = (Species, DVec3);

/// For a photon or a hadron, returns a function that gives the mean free paths per radiation length of a medium.
pub fn per_radiation_length(species: &Species, momentum: f64) -> impl Fn(&Medium) -> f64 + use<> {
    let is_slow = momentum * momentum < NUCLEAR_THRESHOLD_GEV * (NUCLEAR_THRESHOLD_GEV + 2.0 * species.mass);
    let (conversions, cross_section) = match species.pdg.abs() {
        PHOTON => (CONVERSIONS_PER_RADIATION_LENGTH, 0.0),
        _ if is_slow => (0.0, 0.0),
        // The PDG codes of mesons have three digits.
        ..1000 => (0.0, MESON_CROSS_SECTION),
        _ => (0.0, 1.0),
    };
    move |medium| conversions + cross_section * medium.nuclear_depth
}

pub fn decay(random: &mut Random, parent: &Species, momentum: DVec3, mut emit: impl FnMut(Product)) {
    let (_, codes) = *choose(random, parent.modes, |mode| mode.0);
    let (mut products, mut masses) = ([*parent; MAX_PRODUCTS], [0.0; MAX_PRODUCTS]);
    for (index, &code) in codes.iter().enumerate() {
        products[index] = Species::of(code).conjugated_if(parent.pdg < 0);
        masses[index] = products[index].mass;
    }
    let momenta = kinematics::decay(random, momentum, parent.mass, &masses[..codes.len()]);
    products.into_iter().zip(momenta).take(codes.len()).for_each(&mut emit);
}

/// Converts a photon, and shares its energy as Bethe and Heitler do. The pair flies along the photon, because
/// scattering soon outweighs its true opening angle.
pub fn convert(random: &mut Random, photon: DVec3, mut emit: impl FnMut(Product)) {
    let share = loop {
        let share: f64 = random.random();
        if random.random::<f64>() < 1.0 - 4.0 / 3.0 * share * (1.0 - share) {
            break share;
        }
    };
    let kinetic = (photon.length() - 2.0 * ELECTRON_MASS_GEV).max(0.0);
    for (pdg, share) in [(ELECTRON, share), (-ELECTRON, 1.0 - share)] {
        emit((Species::of(pdg), photon.normalize() * momentum_from(share * kinetic, ELECTRON_MASS_GEV)));
    }
}

/// Knocks out slow protons, and shares the energy that is left between the projectile and new
/// pions. The nucleus takes up the balance of charge and momentum.
pub fn hit_nucleus(random: &mut Random, projectile: &Species, momentum: DVec3, mut emit: impl FnMut(Product)) {
    let (axis, proton) = (momentum.normalize(), Species::of(PROTON));
    let mut energy_left = kinetic_energy(momentum.length(), projectile.mass);
    for _ in 0..poisson(random, MEAN_KNOCKED_OUT) {
        let kinetic = KNOCK_OUT_GEV * exponential(random);
        if kinetic < energy_left {
            energy_left -= kinetic;
            emit((proton, momentum_from(kinetic, proton.mass) * any_direction(random)));
        }
    }
    let mut outgoing = vec![(*projectile, exponential(random))];
    for _ in 0..poisson(random, PIONS_PER_LOG * (energy_left / PION_SCALE_GEV).ln_1p()) {
        let pion = Species::of([PION, -PION, PI_ZERO][random.random_range(0..3u32) as usize]);
        if pion.mass < energy_left {
            energy_left -= pion.mass;
            outgoing.push((pion, exponential(random)));
        }
    }
    let total: f64 = outgoing.iter().map(|(_, share)| share).sum();
    for (species, share) in outgoing {
        let magnitude = momentum_from(energy_left * share / total, species.mass);
        let direction = (magnitude * axis + across(axis, SIGMA_KT_GEV * gaussian_pair(random))).normalize();
        emit((species, magnitude * direction));
    }
}
