//! The geometry of a track that comes from the beam.
//!
//! `bend` is half its curvature in 1/mm, and anticlockwise is positive.

use glam::Vec3A;

use super::constants::{LEAST_SEED_ERRORS_PER_QOPT, LONG_SEED_MM, MIN_EXPOSURE, SEED_ERRORS};
use crate::physics::helix::arc_over_chord;
use crate::physics::kalman::surface::Surface;

/// The angle in rad between the track's first direction and the azimuth at which it reaches the radius `r`. It is
/// asin(`bend` r).
#[inline(always)]
pub fn deflection(bend: f32, r: f32) -> f32 {
    bend * r * arc_over_chord(bend * r)
}

/// The factor by which the arc per unit of radius is longer at `far_r` than at `near_r`.
#[inline(always)]
pub fn arc_stretch(bend: f32, near_r: f32, far_r: f32) -> f32 {
    arc_over_chord(bend * far_r) / arc_over_chord(bend * near_r)
}

/// The area across the track, in transverse offset and z, that a unit of a surface's area covers. This is
/// `State::exposure` for a track that runs along the radius.
#[inline(always)]
pub fn radial_exposure(surface: &Surface, cot: f32) -> f32 {
    if surface.is_cylinder != 0 { 1.0 } else { cot.abs().max(MIN_EXPOSURE) }
}

/// The error in z of a hit on this surface, as a track with this slope sees it. It has the sign of the slope on a disk.
#[inline(always)]
pub fn z_error_on(surface: &Surface, cot: f32) -> f32 {
    let z_per_v = if surface.is_cylinder != 0 { 1.0 } else { cot };
    surface.sigma_v * z_per_v
}

/// The track's radius after a transverse `arc`. It is sin(`bend` arc) / `bend`, to third order.
#[inline(always)]
pub fn radius_after(bend: f32, arc: f32) -> f32 {
    arc * (1.0 - bend * bend * arc * arc * (1.0 / 6.0))
}

/// The errors with which the filter starts inwards from the top of a seed, whose ends are `chord` mm apart.
///
/// Over long steps, [`SEED_ERRORS`] would grow to so many times a hit's error that the update exhausts single
/// precision. A long seed is also that much better measured: its angles by its length, and its q/pT by the square.
#[inline(always)]
pub fn inward_seed_errors(chord: f32, qopt: f32) -> Vec3A {
    let share = (LONG_SEED_MM / chord).min(1.0);
    let of_length = SEED_ERRORS * Vec3A::new(share, share * share, share);
    of_length.max(LEAST_SEED_ERRORS_PER_QOPT * qopt.abs()).min(SEED_ERRORS)
}
