//! The field between two hits of the broken-line fit, in units of the field at the origin.

use glam::{Vec2, Vec3A};

use crate::physics::kalman::constants::MAX_FIELD_STEPS;
use crate::physics::kalman::medium::Environment;
use crate::physics::kalman::transport::{EARLY_SAMPLE, LATE_SAMPLE};

/// Over this share of the Kalman filter's longest step, the field is taken to be linear between its values at the hits.
pub const LINEAR_SHARE: f32 = 0.25;

/// B_r / r and B_z at a radius and a z.
#[inline]
pub fn relative_field(medium: &impl Environment, r: f32, z: f32) -> Vec2 {
    medium.field(r * r, z) / medium.physics().bending
}

/// The clockwise bending at a `point`, which is as in [`sampled_bending`].
#[inline]
fn bending_at(medium: &impl Environment, point: Vec3A, slope: f32) -> f32 {
    let field = relative_field(medium, point.x, point.y);
    field.y - slope * field.x * point.z
}

/// The two ends, outer and inner, of the linear bending that turns and shifts a track as much as the real one does.
///
/// `outer` and `inner` hold r, z, and the component of the transverse position along the flight. `steps` is the length
/// of the stretch over that of the Kalman filter's longest step.
#[inline]
pub fn sampled_bending(medium: &impl Environment, outer: Vec3A, inner: Vec3A, slope: f32, steps: f32) -> Vec2 {
    let count = 1 + (steps as u32).min(MAX_FIELD_STEPS - 1);
    let mut sum = 0.0;
    let mut moment = 0.0;
    for index in 0..2 * count {
        let within_step = if index % 2 == 0 { EARLY_SAMPLE } else { LATE_SAMPLE };
        let share = ((index / 2) as f32 + within_step) / count as f32;
        let bending = bending_at(medium, outer + (inner - outer) * share, slope);
        sum += bending;
        moment += bending * (share - 0.5);
    }
    Vec2::new(sum - 6.0 * moment, sum + 6.0 * moment) / (2 * count) as f32
}
