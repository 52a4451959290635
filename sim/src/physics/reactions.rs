//! The ends of a particle that make new ones: decay, conversion and nuclear interaction.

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
/// A slower hadron breaks up no nucleus. This is its kinetic energy.
const NUCLEAR_THRESHOLD_GEV: f64 = 0.05;

/// Protons that are knocked out of a nucleus, and their mean kinetic energy.
const MEAN_KNOCKED_OUT: f64 = 1.0;
const KNOCK_OUT_GEV: f64 = 0.08;
/// So many pions are made per unit of ln(1 + energy / scale): 1.2 at 1 GeV and 6 at 20 GeV.
const PIONS_PER_LOG: f64 = 2.0;
const PION_SCALE_GEV: f64 = 1.2;
/// Momentum across the projectile's direction, in each direction.
const SIGMA_KT_GEV: f64 = 0.25;

pub type Product = (Species, DVec3);

/// The mean free paths of a photon or a hadron in a radiation length of any medium.
pub fn per_radiation_length(species: &Species, momentum: f64) -> impl Fn(&Medium) -> f64 + use<> {
    let is_slow = momentum * momentum < NUCLEAR_THRESHOLD_GEV * (NUCLEAR_THRESHOLD_GEV + 2.0 * species.mass);
    let (conversions, cross_section) = match species.pdg.abs() {
        PHOTON => (CONVERSIONS_PER_RADIATION_LENGTH, 0.0),
        _ if is_slow => (0.0, 0.0),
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

/// The pair flies along the photon. Scattering soon outweighs its true opening angle.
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
    let mut spare = kinetic_energy(momentum.length(), projectile.mass);
    for _ in 0..poisson(random, MEAN_KNOCKED_OUT) {
        let kinetic = KNOCK_OUT_GEV * exponential(random);
        if kinetic < spare {
            spare -= kinetic;
            emit((proton, momentum_from(kinetic, proton.mass) * any_direction(random)));
        }
    }
    let mut leaving = vec![(*projectile, exponential(random))];
    for _ in 0..poisson(random, PIONS_PER_LOG * (spare / PION_SCALE_GEV).ln_1p()) {
        let pion = Species::of([PION, -PION, PI_ZERO][random.random_range(0..3u32) as usize]);
        if pion.mass < spare {
            spare -= pion.mass;
            leaving.push((pion, exponential(random)));
        }
    }
    let total: f64 = leaving.iter().map(|(_, share)| share).sum();
    for (species, share) in leaving {
        let size = momentum_from(spare * share / total, species.mass);
        let direction = (size * axis + across(axis, SIGMA_KT_GEV * gaussian_pair(random))).normalize();
        emit((species, size * direction));
    }
}
