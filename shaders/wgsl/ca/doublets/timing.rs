//! The cut on the times of a doublet.

use crate::physics::helix::half_curvature;
use crate::physics::time_of_flight::{TimedHit, sigmas_out_of_time};

/// By how many standard deviations two hits are out of time for a track from the beam, from which x and y are measured.
#[inline(always)]
pub fn doublet_time_sigmas(inner: TimedHit, outer: TimedHit, bending: f32) -> f32 {
    let first = inner.position.truncate();
    let chord = outer.position.truncate();
    sigmas_out_of_time(inner, outer, 2.0 * half_curvature(first, chord - first, chord), bending)
}
