//! What the x, y and time of a vertex, and the time of a track, add to the figures.

use glam::Vec3;

use super::sums::*;
use crate::physics::time_of_flight::UNTIMED_NS;

const MICRONS_PER_MM: f32 = 1000.0;
const PS_PER_NS: f32 = 1000.0;

/// A file may lack the value or its truth, and the residual is then no number.
#[inline]
fn count_measurement(sums: &mut impl Accumulator, spread: u32, pulls: u32, residual: f32, variance: f32, unit: f32) {
    let pull = residual / variance.sqrt();
    if pull.is_finite() {
        sums.add_to_spread(spread, residual * unit);
        sums.add_to_spread(spread + 1, pull);
        sums.add_to_distribution(pulls, pull);
    }
}

/// The vectors have x and y in mm, and then the time in ns, of the vertex that finds a collision.
pub fn count_point(sums: &mut impl Accumulator, residual: Vec3, variance: Vec3, has_time: bool) {
    count_measurement(sums, SPREAD_VERTEX_X, DISTRIBUTION_VERTEX_X_PULL, residual.x, variance.x, MICRONS_PER_MM);
    count_measurement(sums, SPREAD_VERTEX_Y, DISTRIBUTION_VERTEX_Y_PULL, residual.y, variance.y, MICRONS_PER_MM);
    if has_time {
        count_measurement(sums, SPREAD_VERTEX_T, DISTRIBUTION_VERTEX_T_PULL, residual.z, variance.z, PS_PER_NS);
    }
}

/// Counts the track of a prompt particle, unless it has no timed hit.
pub fn count_track_time(sums: &mut impl Accumulator, residual: f32, variance: f32) {
    if variance < 0.5 * UNTIMED_NS * UNTIMED_NS {
        count_measurement(sums, SPREAD_T0, DISTRIBUTION_T0_PULL, residual, variance, PS_PER_NS);
    }
}
