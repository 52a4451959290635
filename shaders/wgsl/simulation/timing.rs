//! The times that sensors measure. They draw on random numbers of their own, so timing changes no hit's position.

use glam::Vec2;

use super::apparatus::Apparatus;
use super::digitise::{Deposit, noise_position};
use super::random::{draw_exponential, draw_gaussians, stream};
use crate::physics::time_of_flight::{LIGHT_MM_PER_NS, UNTIMED_NS};

/// These complete a cluster's `tie_break` to the key of a stream of random numbers.
const DELAY_KEY: u32 = 1;
const SMEARING_KEY: u32 = 2;

/// When a noise cluster arrives, in ns.
#[inline]
pub fn noise_time(apparatus: &impl Apparatus, noise: &Deposit) -> f32 {
    let mut random = stream(noise.tie_break, DELAY_KEY);
    let mut position = noise_position(apparatus, noise);
    position.z -= apparatus.generators().beam_z;
    position.length() / LIGHT_MM_PER_NS + apparatus.generators().noise_delay * draw_exponential(&mut random)
}

/// The time and its error in ns of the hit whose `first` cluster this is. Its earliest charge came at `arrival`.
#[inline]
pub fn measured_time(apparatus: &impl Apparatus, first: &Deposit, arrival: f32) -> Vec2 {
    let layer = apparatus.plane(first.element).layer;
    let sigma = f32::from_bits(apparatus.word(apparatus.generators().time_errors_at + layer));
    if sigma >= UNTIMED_NS {
        return Vec2::new(0.0, UNTIMED_NS);
    }
    let mut random = stream(first.tie_break, SMEARING_KEY);
    let error = sigma * draw_gaussians(&mut random).x * apparatus.effects().smearing as f32;
    Vec2::new(arrival + error, sigma)
}
