//! Single particles with flat spectra.

use super::{any_azimuth, either_charge};
use crate::collision::{Generated, GeneratedCollision, PlannedDecay};
use crate::kinematics::{decay, momentum_of};
use crate::random::{Random, exponential, log_uniform, uniform};
use crate::scenario::{Displaced, Gun};
use crate::species::Species;

/// The PDG code of a second neutral Higgs boson, which stands for any long-lived particle.
const LONG_LIVED: i32 = 35;

pub fn shoot(random: &mut Random, gun: &Gun, particles: &mut Vec<Generated>) {
    for _ in 0..gun.count {
        let pt = log_uniform(random, gun.pt_min, gun.pt_max);
        let eta = uniform(random, gun.eta_min, gun.eta_max);
        let phi = uniform(random, gun.phi_min, gun.phi_max);
        particles.push(Generated::new(either_charge(random, gun.pdg as i32), momentum_of(pt, eta, phi)));
    }
}

pub fn long_lived(random: &mut Random, settings: &Displaced, collision: &mut GeneratedCollision) {
    let parent = Species::with_mass(LONG_LIVED, settings.mass);
    let product = Species::of(settings.pdg as i32);
    for _ in 0..settings.count {
        let pt = log_uniform(random, settings.pt_min, settings.pt_max);
        let momentum = momentum_of(pt, uniform(random, -settings.eta_max, settings.eta_max), any_azimuth(random));
        let flight = exponential(random) * settings.ctau * momentum.length() / parent.mass;
        let momenta = decay(random, momentum, parent.mass, &[product.mass; 2]);
        let first = collision.products.len();
        let pair = [product, product.conjugated_if(true)].into_iter().zip(momenta);
        collision.products.extend(pair.map(|(species, momentum)| Generated::new(species, momentum)));
        let decay = Some(PlannedDecay { flight, products: first..collision.products.len() });
        collision.primaries.push(Generated { decay, ..Generated::new(parent, momentum) });
    }
}
