//! Random streams, and the distributions that several modules draw from.

use glam::{DVec2, DVec3};
use rand::{RngExt, SeedableRng};
use rand_distr::{Exp1, Gamma, Poisson, StandardNormal, UnitSphere};

/// A named generator, because the algorithm of `StdRng` may change with the version of `rand`.
pub type Random = rand_pcg::Pcg64;

/// Each purpose has a separate stream, so that a change of the physics settings leaves the collisions as they were.
#[derive(Clone, Copy)]
pub enum Purpose {
    Generation,
    Transport,
    Readout,
    Defects,
}

pub fn stream(seed: u64, event: u64, purpose: Purpose) -> Random {
    // Each number is spread over 128 bits, so that nearby seeds and events share nothing.
    let spread = |value: u64, draw: usize| {
        Random::seed_from_u64(value).random_iter::<u128>().nth(draw).expect("the stream is endless")
    };
    Random::new(spread(seed, 2 * purpose as usize), spread(event, 2 * purpose as usize + 1))
}

pub fn uniform(random: &mut Random, low: f64, high: f64) -> f64 {
    low + (high - low) * random.random::<f64>()
}

pub fn log_uniform(random: &mut Random, low: f64, high: f64) -> f64 {
    uniform(random, low.ln(), high.ln()).exp()
}

pub fn gaussian(random: &mut Random) -> f64 {
    random.sample(StandardNormal)
}

pub fn gaussian_pair(random: &mut Random) -> DVec2 {
    DVec2::new(gaussian(random), gaussian(random))
}

pub fn gaussian_vector(random: &mut Random) -> DVec3 {
    gaussian_pair(random).extend(gaussian(random))
}

pub fn exponential(random: &mut Random) -> f64 {
    random.sample(Exp1)
}

/// A gamma variate of scale 1, whose mean is therefore `shape`.
pub fn gamma(random: &mut Random, shape: f64) -> f64 {
    Gamma::new(shape, 1.0).map_or(0.0, |distribution| random.sample(distribution))
}

pub fn poisson(random: &mut Random, mean: f64) -> usize {
    Poisson::new(mean).map_or(0, |distribution| random.sample(distribution) as usize)
}

pub fn any_direction(random: &mut Random) -> DVec3 {
    DVec3::from(random.sample::<[f64; 3], _>(UnitSphere))
}

/// The vector with the given `components` in the plane perpendicular to the unit vector `direction`.
pub fn across(direction: DVec3, components: DVec2) -> DVec3 {
    let (first, second) = direction.any_orthonormal_pair();
    components.x * first + components.y * second
}

/// Draws one of `choices` with a probability of its `weight`. The weights must add up to 1.
pub fn choose<'a, T>(random: &mut Random, choices: &'a [T], weight: impl Fn(&T) -> f64) -> &'a T {
    let mut left = random.random::<f64>();
    let chosen = choices.iter().find(|choice| {
        left -= weight(choice);
        left < 0.0
    });
    chosen.unwrap_or(&choices[0])
}
