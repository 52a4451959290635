//! What holds for the paths of charged and neutral particles alike.

use glam::Vec3;

use super::apparatus::Apparatus;
use super::kinematics::energy;
use super::maths::{TINY, greater};

pub const SPEED_OF_LIGHT_MM_PER_NS: f32 = 299.792_45;
/// A grazing path crosses at most 100 times a surface's thickness.
pub const LEAST_COSINE: f32 = 0.01;

#[inline(always)]
pub fn is_in_world(apparatus: &impl Apparatus, point: Vec3) -> bool {
    let volume = apparatus.volume();
    point.z.abs() <= volume.half_length && point.truncate().length_squared() <= volume.radius * volume.radius
}

/// An upper bound on the length of a straight line inside the world.
#[inline(always)]
pub fn longest_line(apparatus: &impl Apparatus) -> f32 {
    2.0 * (apparatus.volume().radius + apparatus.volume().half_length)
}

/// The time in ns that a particle takes for a path length.
#[inline(always)]
pub fn flight_time(length: f32, momentum: f32, mass: f32) -> f32 {
    length * energy(momentum, mass) / (SPEED_OF_LIGHT_MM_PER_NS * greater(momentum, TINY))
}
