//! Hits on the long strips of a disk.
//!
//! Such a hit is stated at the middle of its strip, which may be 50 mm from the track. Over that distance a track of
//! 1 GeV bends by a millimetre, so the filter's straight lines would miss by many times the strip's pitch.

use glam::{Vec2, Vec3Swizzles};

use super::constants::{LONG_STRIP_SIGMA_MM, MAX_STEP_TURN_RAD};
use super::medium::Environment;
use super::state::{Measurement, State};
use crate::physics::helix::turn_series;

/// Half the length of a strip over the error of a position that is uniform along it: the root of 3.
const HALF_LENGTH_PER_SIGMA: f32 = 1.732_050_8;
/// A track with a smaller |cot(theta)| gives no place on a disk.
const LEAST_COT: f32 = 0.01;

impl State {
    /// The hit, moved along its strip to where this track crosses it, or to the nearer end. Other hits stay as they are.
    #[inline(always)]
    pub fn on_strip(&self, medium: &impl Environment, hit: &Measurement) -> Measurement {
        if !medium.has_long_strips() {
            return *hit;
        }
        let along = hit.axes[1].xy();
        if along.length_squared() < LONG_STRIP_SIGMA_MM * LONG_STRIP_SIGMA_MM || self.cot.abs() < LEAST_COT {
            return *hit;
        }
        let arc = (hit.position.z - self.position.z) / self.cot;
        let angle = (self.curvature() * arc).clamp(-MAX_STEP_TURN_RAD, MAX_STEP_TURN_RAD);
        let series = turn_series(angle * angle);
        let stride = Vec2::new(1.0 - angle * angle * series.y, angle * series.x) * arc;
        let gap = self.position.xy() + self.global(stride) - hit.position.xy();
        let sigmas = (gap.dot(along) / along.length_squared()).clamp(-HALF_LENGTH_PER_SIGMA, HALF_LENGTH_PER_SIGMA);
        Measurement { position: hit.position + hit.axes[1] * sigmas, axes: hit.axes }
    }
}
