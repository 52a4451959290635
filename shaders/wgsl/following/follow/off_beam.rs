//! Seeds that need not come from the beam, as after a decay, a conversion or an interaction.
//!
//! Any three points lie on a circle, so only z tests such a triplet: it must rise evenly with the arc. That is little
//! evidence, and it counts only where the free hits are sparse.
//!
//! `bend` is half the curvature in 1/mm.

use glam::{Vec2, Vec3A, Vec3Swizzles};

use super::constants::{D0_SIGMAS, MAX_D0_PER_RADIUS, MIN_GAP_MM, MIN_OFF_BEAM_COSINE, SCATTERING_GEV2};
use super::geometry::{radial_exposure, z_error_on};
use super::likelihood::beam_profile;
use crate::physics::helix::{arc_over_chord, half_curvature};
use crate::physics::kalman::surface::Surface;

/// A middle and a top hit, with what the search needs of its pass and of the field.
#[derive(Clone, Copy, Debug, Default)]
pub struct OuterHits {
    pub middle: Vec3A,
    pub top: Vec3A,
    /// The variances of the two hits in z, as the track sees them, in mm^2.
    pub middle_var_z: f32,
    pub top_var_z: f32,
    /// The radiation lengths that the track crosses at the middle hit.
    pub material: f32,
    pub max_bend: f32,
    /// q/pT over `bend`, in mm/GeV.
    pub qopt_per_bend: f32,
    /// The particle's squared mass in GeV^2.
    pub mass2: f32,
}

/// The part of a surface in which a bottom hit can be. It is empty if `half_length` is not positive.
#[derive(Clone, Copy, Debug, Default)]
pub struct BottomBox {
    /// The transverse position of its centre.
    pub centre: Vec2,
    /// Half its width in azimuth, in rad.
    pub half_width: f32,
    /// The coordinate of its centre along the surface, and half its length there, in mm.
    pub along: f32,
    pub half_length: f32,
}

/// How well three hits agree with one helix.
#[derive(Clone, Copy, Debug, Default)]
pub struct OffBeamFit {
    /// Whether the track leads outwards through all three hits, and passes `min_pt`.
    pub is_possible: bool,
    /// Of the bottom hit's z, with 1 degree of freedom.
    pub chi2: f32,
    /// The probability density of the bottom hit, per mm^2 of its surface.
    pub density: f32,
}

/// The largest |d0| in mm of the tracks that are sought through a middle hit at the radius `r`. They must have passed
/// a layer further in.
#[inline(always)]
pub fn d0_reach(var_d0: f32, r: f32) -> f32 {
    (D0_SIGMAS * var_d0.sqrt()).min(MAX_D0_PER_RADIUS * r)
}

/// The variance in mm^2 of a bottom hit's z, `near` mm before the middle hit. The levers are those of a prompt seed.
#[inline(always)]
fn bottom_var_z(outer_hits: &OuterHits, inner: &Surface, near: f32, bend: f32) -> f32 {
    let gap = outer_hits.top - outer_hits.middle;
    let far = gap.xy().length();
    let cot = gap.z / far;
    let secant2 = 1.0 + cot * cot;
    let qopt = bend * outer_hits.qopt_per_bend;
    let inverse_beta2 = 1.0 + outer_hits.mass2 * qopt * qopt / secant2;
    let var_kink = SCATTERING_GEV2 * outer_hits.material * qopt * qopt * inverse_beta2;
    let ratio = near / far;
    let bottom_error = z_error_on(inner, cot);
    let of_hits = outer_hits.middle_var_z * (1.0 + ratio) * (1.0 + ratio) + outer_hits.top_var_z * ratio * ratio;
    var_kink * secant2 * near * near + bottom_error * bottom_error + of_hits
}

/// The box around the straight line through the two hits, where it meets the surface `inner` or comes nearest to it.
///
/// A curved track is off that line by `bend` near (near + far), with the distances of the bottom and the top hit from
/// the middle one.
#[inline(always)]
pub fn bottom_box(outer_hits: &OuterHits, inner: &Surface, max_chi2: f32) -> BottomBox {
    let gap = outer_hits.top - outer_hits.middle;
    let far = gap.xy().length();
    let tangent = gap.xy() / far;
    let cot = gap.z / far;
    let from_perigee = outer_hits.middle.xy().dot(tangent);
    let miss2 = outer_hits.middle.xy().length_squared() - from_perigee * from_perigee;
    let to_cylinder = from_perigee - (inner.position * inner.position - miss2).max(0.0).sqrt();
    let near = if inner.is_cylinder != 0 { to_cylinder } else { (outer_hits.middle.z - inner.position) / cot };
    if !(near.is_finite() && near > 0.0 && near <= from_perigee) {
        return BottomBox { centre: Vec2::ZERO, half_width: 0.0, along: 0.0, half_length: 0.0 };
    }
    let centre = outer_hits.middle.xy() - tangent * near;
    let r = centre.length().max(MIN_GAP_MM);
    let cosine = ((from_perigee - near) / r).clamp(MIN_OFF_BEAM_COSINE, 1.0);
    let sine = (1.0 - cosine * cosine).sqrt();
    let half_offset = outer_hits.max_bend * near * (near + far);
    // The bend also makes the arcs longer than the chords.
    let stretch = arc_over_chord(outer_hits.max_bend * (near + far)) - 1.0;
    let half_z =
        (max_chi2 * bottom_var_z(outer_hits, inner, near, outer_hits.max_bend)).sqrt() + cot.abs() * near * stretch;
    if inner.is_cylinder != 0 {
        let half_arc = (half_offset * sine + inner.depth) / cosine;
        let along = outer_hits.middle.z - cot * near;
        let half_length = half_z + cot.abs() * half_arc;
        return BottomBox { centre, half_width: half_offset / (r * cosine), along, half_length };
    }
    let half_length = half_offset * sine + (half_z + inner.depth) / cot.abs();
    BottomBox { centre, half_width: half_offset / r, along: r, half_length }
}

/// Real tracks are taken to be spread evenly in `bend`, and so in their offset from the straight line.
#[inline(always)]
pub fn fit_off_beam(outer_hits: &OuterHits, inner: &Surface, bottom: Vec3A) -> OffBeamFit {
    let first = outer_hits.middle - bottom;
    let second = outer_hits.top - outer_hits.middle;
    let near = first.xy().length().max(MIN_GAP_MM);
    let far = second.xy().length();
    let bend = half_curvature(first.xy(), second.xy(), (first + second).xy());
    let is_apart = outer_hits.middle.xy().length() - bottom.xy().length() >= MIN_GAP_MM;
    let is_possible = is_apart && first.xy().dot(second.xy()) > 0.0 && bend.abs() <= outer_hits.max_bend;

    let arc_ratio = near * arc_over_chord(bend * near) / (far * arc_over_chord(bend * far));
    let dz = first.z - second.z * arc_ratio;
    let var_z = bottom_var_z(outer_hits, inner, near, bend);
    let offset_range = 2.0 * outer_hits.max_bend * near * (near + far);
    let per_area = beam_profile(dz, var_z) / offset_range;
    OffBeamFit { is_possible, chi2: dz * dz / var_z, density: per_area * radial_exposure(inner, second.z / far) }
}
