//! Counter-based random numbers, and the distributions that the simulator draws from.
//!
//! A draw is a hash of a 64-bit key and of the number of draws so far. Each event, collision and particle has a key of
//! its own, which follows from its parent's. So no draw depends on the order in which particles are followed, and a
//! rounding difference between two backends stays with one particle and its descendants.

use bytemuck::{Pod, Zeroable};
use glam::{Vec2, Vec3};

use super::maths::{exponential, greater, logarithm, unit_vector};

/// 2^32 over the golden ratio. Its multiples are spread evenly over all 32-bit numbers.
const GOLDEN_STEP: u32 = 0x9e37_79b9;
/// A Poisson count with a larger mean is drawn in leaps.
const LARGEST_DIRECT_MEAN: f32 = 48.0;
/// A leap stops this many standard deviations short of the mean, so that it never overshoots.
const LEAP_MARGIN_SIGMAS: f32 = 6.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C, align(4))]
pub struct Random {
    pub first_key: u32,
    pub second_key: u32,
    pub draws: u32,
}

/// A permutation of all 32-bit numbers in which every bit affects every other, from Wellons's hash prospector.
#[inline(always)]
fn scrambled(value: u32) -> u32 {
    let once = (value ^ (value >> 16)).wrapping_mul(0x21f0_aaad);
    let twice = (once ^ (once >> 15)).wrapping_mul(0x735a_2d97);
    twice ^ (twice >> 15)
}

#[inline(always)]
pub fn stream(first_key: u32, second_key: u32) -> Random {
    Random { first_key, second_key, draws: 0 }
}

/// The independent stream with this number. It does not depend on how much the parent has drawn.
#[inline(always)]
pub fn branch(parent: Random, number: u32) -> Random {
    // These are three rounds of a Feistel network, so different parents never give the same key.
    let salt = scrambled(number.wrapping_add(GOLDEN_STEP));
    let first = parent.first_key.wrapping_add(scrambled(parent.second_key ^ salt));
    let second = parent.second_key.wrapping_add(scrambled(first ^ GOLDEN_STEP));
    stream(first.wrapping_add(scrambled(second.wrapping_add(salt))), second)
}

/// The same stream, at a place that two numbers name. What is drawn there does not depend on what was drawn before.
#[inline(always)]
pub fn jumped(random: Random, first: u32, second: u32) -> Random {
    Random { draws: scrambled(scrambled(first.wrapping_add(GOLDEN_STEP)).wrapping_add(second)), ..random }
}

#[inline(always)]
pub fn draw_bits(random: &mut Random) -> u32 {
    random.draws = random.draws.wrapping_add(1);
    scrambled(scrambled(random.draws.wrapping_mul(GOLDEN_STEP).wrapping_add(random.first_key)) ^ random.second_key)
}

/// A whole number below `count`. The remainder's bias is at most `count` parts in 2^32.
#[inline(always)]
pub fn draw_index(random: &mut Random, count: u32) -> u32 {
    draw_bits(random) % count
}

/// A number between 0 and 1, and never either of them.
#[inline(always)]
pub fn draw_uniform(random: &mut Random) -> f32 {
    (((draw_bits(random) >> 9) as i32) as f32 + 0.5) * (1.0 / 8_388_608.0)
}

#[inline(always)]
pub fn draw_between(random: &mut Random, low: f32, high: f32) -> f32 {
    low + (high - low) * draw_uniform(random)
}

#[inline(always)]
pub fn draw_log_uniform(random: &mut Random, low: f32, high: f32) -> f32 {
    low * exponential(logarithm(high / low) * draw_uniform(random))
}

/// An exponential variate of mean 1.
#[inline(always)]
pub fn draw_exponential(random: &mut Random) -> f32 {
    -logarithm(draw_uniform(random))
}

/// Two independent Gaussian variates of width 1, by the method of Box and Muller.
#[inline(always)]
pub fn draw_gaussians(random: &mut Random) -> Vec2 {
    let radius = (2.0 * draw_exponential(random)).sqrt();
    unit_vector(draw_uniform(random)) * radius
}

/// A unit vector in any direction.
#[inline(always)]
pub fn draw_direction(random: &mut Random) -> Vec3 {
    let cosine = 2.0 * draw_uniform(random) - 1.0;
    (unit_vector(draw_uniform(random)) * (1.0 - cosine * cosine).sqrt()).extend(cosine)
}

/// A gamma variate of scale 1, whose mean is therefore `shape`, by the method of Marsaglia and Tsang (2000).
#[inline]
pub fn draw_gamma(random: &mut Random, shape: f32) -> f32 {
    let mut factor = 1.0;
    let mut mode = shape - 1.0 / 3.0;
    if shape < 1.0 {
        factor = exponential(-draw_exponential(random) / shape);
        mode += 1.0;
    }
    let width = 1.0 / (9.0 * mode).sqrt();
    let mut cube = 0.0;
    while cube <= 0.0 {
        let gaussian = draw_gaussians(random).x;
        let root = 1.0 + width * gaussian;
        let square = gaussian * gaussian;
        let chance = draw_uniform(random);
        cube = root * root * root;
        // The first bound is cheap, and accepts most draws.
        if cube > 0.0
            && chance > 1.0 - 0.0331 * square * square
            && logarithm(chance) > 0.5 * square + mode * (1.0 - cube + logarithm(cube))
        {
            cube = 0.0;
        }
    }
    factor * mode * cube
}

/// If this is true, [`draw_poisson`] would give 0. It takes no loop.
#[inline(always)]
pub fn is_poisson_zero(random: Random, mean: f32) -> bool {
    let mut ahead = random;
    mean <= LARGEST_DIRECT_MEAN && draw_uniform(&mut ahead) <= exponential(-mean)
}

/// The number of arrivals of a Poisson process of rate 1 within the time `mean`.
#[inline]
pub fn draw_poisson(random: &mut Random, mean: f32) -> u32 {
    let mut count = 0u32;
    let mut time_left = mean;
    // The time of the n-th arrival is a gamma variate of shape n, so many arrivals take one draw.
    while time_left > LARGEST_DIRECT_MEAN {
        let arrivals = (time_left - LEAP_MARGIN_SIGMAS * time_left.sqrt()) as u32;
        count += arrivals;
        time_left = greater(time_left - draw_gamma(random, arrivals as f32), 0.0);
    }
    let threshold = exponential(-time_left);
    let mut product = draw_uniform(random);
    while product > threshold {
        count += 1;
        product *= draw_uniform(random);
    }
    count
}
