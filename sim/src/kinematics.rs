//! Momenta, boosts, and decays by phase space.

use glam::{DVec2, DVec3};
use rand::RngExt;

use crate::random::{Random, any_direction};

/// The most products of one decay.
pub const MAX_PRODUCTS: usize = 5;

pub fn momentum_of(pt: f64, eta: f64, phi: f64) -> DVec3 {
    let exp_eta = eta.exp();
    pt * DVec2::from_angle(phi).extend(0.5 * (exp_eta - 1.0 / exp_eta))
}

pub fn energy(momentum: f64, mass: f64) -> f64 {
    (momentum * momentum + mass * mass).sqrt()
}

/// The momentum that goes with a kinetic energy.
pub fn momentum_from(kinetic: f64, mass: f64) -> f64 {
    (kinetic * (kinetic + 2.0 * mass)).sqrt()
}

pub fn kinetic_energy(momentum: f64, mass: f64) -> f64 {
    momentum * momentum / (energy(momentum, mass) + mass)
}

/// Boosts a particle from the rest frame of a system to the frame in which that system has p / m = `beta_gamma`.
fn boosted(momentum: DVec3, mass: f64, beta_gamma: DVec3) -> DVec3 {
    let gamma = energy(beta_gamma.length(), 1.0);
    momentum + beta_gamma * (momentum.dot(beta_gamma) / (gamma + 1.0) + energy(momentum.length(), mass))
}

/// The momentum of either of two products, in the parent's frame.
fn breakup_momentum(parent: f64, first: f64, second: f64) -> f64 {
    let squared = (parent.powi(2) - (first + second).powi(2)) * (parent.powi(2) - (first - second).powi(2));
    squared.max(0.0).sqrt() / (2.0 * parent)
}

/// The momenta of a decay's products, flat in phase space. They must be lighter than the parent.
pub fn decay(random: &mut Random, momentum: DVec3, mass: f64, products: &[f64]) -> [DVec3; MAX_PRODUCTS] {
    let systems = system_masses(random, mass, products);
    let (mut momenta, mut system) = ([DVec3::ZERO; MAX_PRODUCTS], momentum);
    for last in (1..products.len()).rev() {
        let at_rest = breakup_momentum(systems[last], systems[last - 1], products[last]) * any_direction(random);
        momenta[last] = boosted(at_rest, products[last], system / systems[last]);
        system -= momenta[last];
    }
    momenta[0] = system;
    momenta
}

/// Draws the invariant masses of the first product, of the first two together, and so on, by Raubold and Lynch's
/// method: they are drawn uniformly, and accepted in proportion to the product of the breakup momenta.
fn system_masses(random: &mut Random, mass: f64, products: &[f64]) -> [f64; MAX_PRODUCTS] {
    let (count, q_value) = (products.len(), mass - products.iter().sum::<f64>());
    let threshold = |last: usize| products[..=last].iter().sum::<f64>();
    let mut systems = [products[0]; MAX_PRODUCTS];
    systems[count - 1] = mass;
    if count == 2 {
        return systems;
    }
    let max_weight: f64 = (1..count)
        .map(|last| breakup_momentum(threshold(last) + q_value, threshold(last - 1), products[last]))
        .product();
    loop {
        let between = &mut systems[1..count - 1];
        between.fill_with(|| q_value * random.random::<f64>());
        between.sort_by(f64::total_cmp);
        between.iter_mut().zip(1..).for_each(|(system, last)| *system += threshold(last));
        let weight: f64 =
            (1..count).map(|last| breakup_momentum(systems[last], systems[last - 1], products[last])).product();
        if weight >= max_weight * random.random::<f64>() {
            return systems;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{mean, random, seeded};

    proptest! {
        #![proptest_config(seeded())]
        #[test]
        fn a_decay_conserves_energy_and_momentum(
            masses in prop::collection::vec(0.0..1.0f64, 2..=MAX_PRODUCTS),
            q_value in 0.01..5.0f64,
            parent in prop::array::uniform3(-50.0..50.0f64),
            seed: u64,
        ) {
            let (parent, mass) = (DVec3::from(parent), masses.iter().sum::<f64>() + q_value);
            let momenta = decay(&mut random(seed), parent, mass, &masses);
            let total: f64 = masses.iter().zip(momenta).map(|(&mass, momentum)| energy(momentum.length(), mass)).sum();
            prop_assert!((total - energy(parent.length(), mass)).abs() < 1e-7);
            prop_assert!(momenta.iter().sum::<DVec3>().distance(parent) < 1e-9);
        }
    }

    #[test]
    fn equal_products_share_the_energy_equally() {
        let random = &mut random(1);
        let decays: Vec<_> = (0..20_000).map(|_| decay(random, DVec3::ZERO, 4.0, &[0.0; 4])).collect();
        for product in 0..4 {
            assert!((mean(decays.iter().map(|momenta| momenta[product].length())) - 1.0).abs() < 0.015);
        }
    }
}
