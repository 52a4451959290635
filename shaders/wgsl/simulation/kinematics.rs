//! Momenta, boosts, and decays by phase space.

use glam::{Vec2, Vec3};

use super::maths::{across, exponential, greater, logarithm, unit_vector};
use super::random::{Random, draw_direction, draw_uniform};

/// The most products of one decay.
pub const MAX_PRODUCTS: usize = 5;
/// Two unit vectors count as opposite if the square of their sum is below this.
const OPPOSITE_LIMIT: f32 = 1e-8;

#[inline(always)]
pub fn hyperbolic_sine(value: f32) -> f32 {
    let growing = exponential(value);
    0.5 * (growing - 1.0 / growing)
}

/// The azimuth is given in whole turns.
#[inline(always)]
pub fn momentum_of(pt: f32, eta: f32, turns: f32) -> Vec3 {
    unit_vector(turns).extend(hyperbolic_sine(eta)) * pt
}

#[inline(always)]
pub fn energy(momentum: f32, mass: f32) -> f32 {
    (momentum * momentum + mass * mass).sqrt()
}

/// The momentum that goes with a kinetic energy.
#[inline(always)]
pub fn momentum_from(kinetic: f32, mass: f32) -> f32 {
    (kinetic * (kinetic + 2.0 * mass)).sqrt()
}

#[inline(always)]
pub fn kinetic_energy(momentum: f32, mass: f32) -> f32 {
    momentum * momentum / (energy(momentum, mass) + mass)
}

/// The momentum of either of two products, in the parent's frame.
#[inline(always)]
fn breakup_momentum(parent: f32, first: f32, second: f32) -> f32 {
    let sum = first + second;
    let difference = first - second;
    let square = (parent - sum) * (parent + sum) * (parent - difference) * (parent + difference);
    greater(square, 0.0).sqrt() / (2.0 * parent)
}

/// Draws the momentum of one product of an isotropic decay in two. The other product has the rest of `momentum`.
#[inline]
pub fn draw_product(random: &mut Random, momentum: Vec3, mass: f32, product_mass: f32, other_mass: f32) -> Vec3 {
    let size = breakup_momentum(mass, other_mass, product_mass);
    let at_rest = draw_direction(random) * size;
    let beta_gamma = momentum * (1.0 / mass);
    let gamma = (1.0 + beta_gamma.dot(beta_gamma)).sqrt();
    at_rest + beta_gamma * (at_rest.dot(beta_gamma) / (gamma + 1.0) + energy(size, product_mass))
}

/// Draws the invariant masses of the first product, of the first two together, and so on up to all `count`.
///
/// This is the method of Raubold and Lynch: the masses are drawn uniformly, and are accepted in proportion to the product
/// of the breakup momenta. The decay is then flat in phase space.
#[inline]
pub fn draw_system_masses(
    random: &mut Random,
    mass: f32,
    products: [f32; MAX_PRODUCTS],
    count: usize,
) -> [f32; MAX_PRODUCTS] {
    let mut thresholds = products;
    for last in 1..count {
        thresholds[last] += thresholds[last - 1];
    }
    let q_value = mass - thresholds[count - 1];
    let mut systems = thresholds;
    systems[count - 1] = mass;
    let mut is_accepted = count == 2;
    while !is_accepted {
        // Sorted uniform numbers are drawn from the largest down: the largest of n is the n-th root of one.
        let mut share = 1.0;
        let mut weight = 1.0;
        for taken in 1..count {
            let last = count - taken;
            if last > 1 {
                share *= root_of(draw_uniform(random), last - 1);
                systems[last - 1] = thresholds[last - 1] + share * q_value;
            }
            let largest = breakup_momentum(thresholds[last] + q_value, thresholds[last - 1], products[last]);
            weight *= breakup_momentum(systems[last], systems[last - 1], products[last]) / largest;
        }
        is_accepted = weight >= draw_uniform(random);
    }
    systems
}

#[inline(always)]
fn root_of(value: f32, degree: usize) -> f32 {
    exponential(logarithm(value) / degree as f32)
}

/// Turns `vector` as the shortest rotation turns the unit vector `before` into `after`.
#[inline]
pub fn turned_with(vector: Vec3, before: Vec3, after: Vec3) -> Vec3 {
    // A rotation is two reflections. If the directions are opposite, any plane through them serves for the first.
    let sum = before + after;
    let middle = if sum.dot(sum) > OPPOSITE_LIMIT { sum } else { across(before, Vec2::new(1.0, 0.0)) };
    let reflected = vector - middle * (2.0 * vector.dot(middle) / middle.dot(middle));
    reflected - after * (2.0 * reflected.dot(after))
}
