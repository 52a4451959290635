//! The elementary functions against the standard library, and the random numbers against their distributions.

use std::f64::consts::TAU;

use glam::{DVec2, Vec2, Vec3};
use helixa_shaders::simulation::kinematics::{MAX_PRODUCTS, draw_product, draw_system_masses, energy};
use helixa_shaders::simulation::maths::{azimuth, exponential, logarithm, unit_vector};
use helixa_shaders::simulation::random::{Random, branch, draw_bits, draw_gamma, draw_gaussians, draw_poisson, stream};
use proptest::prelude::*;

use super::seeded;

const DRAWS: u32 = 200_000;

/// Each draw comes from a stream of its own, with consecutive numbers, as those of a collision's particles do.
fn assert_moments(what: &str, mean: f64, variance: f64, draw: impl Fn(&mut Random) -> f32) {
    let values = (0..DRAWS).map(|number| f64::from(draw(&mut branch(stream(1, 0), number))) - mean);
    let sums = values.fold([0.0; 3], |[first, second, fourth], x| [first + x, second + x * x, fourth + x.powi(4)]);
    let [bias, square, fourth] = sums.map(|sum| sum / f64::from(DRAWS));
    assert!(bias.abs() < 4.0 * (variance / f64::from(DRAWS)).sqrt(), "{what}: the mean is off by {bias}");
    let error = ((fourth - square * square) / f64::from(DRAWS)).sqrt();
    assert!((square - variance).abs() < 4.0 * error, "{what}: the variance is {square}");
}

#[test]
fn every_distribution_has_its_mean_and_variance() {
    assert_moments("Gaussian", 0.0, 2.0, |random| draw_gaussians(random).element_sum());
    for shape in [0.02, 0.6, 1.4, 7.0, 5000.0] {
        assert_moments(&format!("gamma {shape}"), shape, shape, |random| draw_gamma(random, shape as f32));
    }
    for mean in [0.1, 3.0, 47.0, 50.0, 200.0, 700_000.0] {
        assert_moments(&format!("Poisson {mean}"), mean, mean, |random| draw_poisson(random, mean as f32) as f32);
    }
}

#[test]
fn neighbouring_draws_streams_and_seeds_are_independent() {
    let first_draw = |mut random: Random| draw_bits(&mut random);
    let pairs: [&dyn Fn(u32) -> [u32; 2]; 4] = [
        &|number| [number, number + 1].map(|draws| first_draw(Random { draws, ..stream(0, 0) })),
        &|number| [number, number + 1].map(|number| first_draw(branch(stream(0, 0), number))),
        &|number| [number, number + 1].map(|seed| first_draw(branch(stream(seed, 0), 0))),
        &|number| [stream(number, 7), branch(stream(number, 7), 0)].map(first_draw),
    ];
    for (pair, shift) in pairs.into_iter().flat_map(|pair| [0, 14, 28].map(|shift| (pair, shift))) {
        let mut counts = [0.0; 256];
        (0..DRAWS).map(|number| pair(2 * number)).for_each(|bits| {
            let [first, second] = bits.map(|bits| (bits >> shift) as usize % 16);
            counts[16 * first + second] += 1.0;
        });
        let expected = f64::from(DRAWS) / 256.0;
        let chi2: f64 = counts.iter().map(|count| (count - expected).powi(2) / expected).sum();
        assert!((chi2 - 255.0).abs() < 4.0 * 510f64.sqrt(), "{chi2}");
    }
}

/// The momenta of a decay's products, as the simulator takes them from the last to the first.
fn decay(random: &mut Random, momentum: Vec3, mass: f32, products: &[f32]) -> Vec<Vec3> {
    let mut masses = [0.0; MAX_PRODUCTS];
    masses[..products.len()].copy_from_slice(products);
    let systems = draw_system_masses(random, mass, masses, products.len());
    let mut momenta = vec![momentum; products.len()];
    for last in (1..products.len()).rev() {
        let taken = draw_product(random, momenta[0], systems[last], masses[last], systems[last - 1]);
        momenta[last] = taken;
        momenta[0] -= taken;
    }
    momenta
}

#[test]
fn equal_products_share_the_energy_equally() {
    let random = &mut stream(1, 0);
    let decays: Vec<_> = (0..20_000).map(|_| decay(random, Vec3::ZERO, 4.0, &[0.0; 4])).collect();
    for product in 0..4 {
        let mean = decays.iter().map(|momenta| momenta[product].length()).sum::<f32>() / 20_000.0;
        assert!((mean - 1.0).abs() < 0.015, "{mean}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 5000, ..seeded() })]
    #[test]
    fn elementary_functions_are_exact_to_their_last_digits(exponent in -80.0..80.0f32, turns in -1.5..1.5f32) {
        let epsilon = f64::from(f32::EPSILON);
        let power = exponent.exp();
        prop_assert!((f64::from(exponential(exponent)) / f64::from(exponent).exp() - 1.0).abs() < 2.0 * epsilon);
        prop_assert!((f64::from(logarithm(power)) / f64::from(power).ln() - 1.0).abs() < 3.0 * epsilon);
        let exact = DVec2::from_angle(TAU * f64::from(turns));
        prop_assert!(unit_vector(turns).as_dvec2().distance(exact) < 3.0 * epsilon);
        let vector: Vec2 = exact.as_vec2() * power.sqrt();
        prop_assert!((f64::from(azimuth(vector)) - vector.as_dvec2().to_angle()).abs() < 3.0 * epsilon);
    }

    #[test]
    fn a_decay_conserves_energy(
        masses in prop::collection::vec(0.0..1.0f32, 2..=MAX_PRODUCTS),
        q_value in 0.01..5.0f32,
        parent in prop::array::uniform3(-50.0..50.0f32),
        seed: u32,
    ) {
        let (parent, mass) = (Vec3::from(parent), masses.iter().sum::<f32>() + q_value);
        let momenta = decay(&mut stream(seed, 0), parent, mass, &masses);
        let total: f32 = masses.iter().zip(momenta).map(|(&mass, momentum)| energy(momentum.length(), mass)).sum();
        prop_assert!((total / energy(parent.length(), mass) - 1.0).abs() < 1e-5);
    }
}
