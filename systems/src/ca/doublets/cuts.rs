//! The cuts on a doublet, for eight doublets at once. They are those of Bocci et al., Front. Big Data 3 (2020).
//!
//! Below, i is the inner hit and o the outer one, and dr, dz and dphi are the differences from i to o. Each inequality
//! is multiplied out, so that no cut divides.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, mask32x8};
use helixa_shaders::ca::doublets::constants::LEAST_LENGTH_MM;

use super::{DoubletCuts, Pair};

/// What the cuts read of a hit. The caller shifts azimuths by whole turns, so that their difference never wraps.
#[derive(Clone, Copy)]
pub(super) struct DoubletHit<S: Simd> {
    pub r: f32x8<S>,
    pub z: f32x8<S>,
    pub phi: f32x8<S>,
    pub size: f32x8<S>,
}

/// The smallest and largest r and z of the hits on a layer, in mm.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub r: [f32; 2],
    pub z: [f32; 2],
}

/// Applies the cuts on the inner hit alone: its range in z, and its least cluster length where that is known.
#[inline(always)]
pub(super) fn may_be_inner<S: Simd>(pair: &Pair, inner: DoubletHit<S>) -> mask32x8<S> {
    let is_long_enough = inner.size.simd_le(0.0) | inner.size.simd_ge(pair.min_size);
    inner.z.simd_ge(pair.z_min) & inner.z.simd_le(pair.z_max) & is_long_enough
}

/// Applies the cut on the outer hit alone, which is its range in r.
#[inline(always)]
pub(super) fn may_be_outer<S: Simd>(pair: &Pair, outer: DoubletHit<S>) -> mask32x8<S> {
    outer.r.simd_ge(pair.outer_r_min) & outer.r.simd_le(pair.outer_r_max)
}

/// Returns how far in azimuth the inner hit can be from the outer one, in units of the integer azimuth.
///
/// The momentum cut allows a dphi that grows linearly with dr, so the smallest possible r_i sets the window. A line
/// from z0 on the beam to the outer hit enters the pair's range of z at r = r_o (z_min - z0) / (z_o - z0). That is
/// smallest for the largest z0 that the origin cut allows. Tracks that fly towards negative z are the mirror image.
#[inline(always)]
pub(super) fn window_half_width<S: Simd>(cuts: &DoubletCuts, pair: &Pair, outer: DoubletHit<S>) -> f32x8<S> {
    let mut inner_r = f32x8::splat(outer.r.simd, pair.inner_r_min);
    if cuts.origin_cut != 0 {
        let low = cuts.beam_z - cuts.max_z0;
        let high = cuts.beam_z + cuts.max_z0;
        let forwards = (pair.z_min - high) / (outer.z - high).max(LEAST_LENGTH_MM);
        let backwards = (low - pair.z_max) / (low - outer.z).max(LEAST_LENGTH_MM);
        inner_r = inner_r.max(outer.r * forwards.max(backwards));
    }
    ((outer.r - inner_r).max(0.0) * pair.window_per_mm + pair.window_at_zero).min(pair.max_dphi)
}

/// Tests that the doublet points back to the beam spot.
///
/// A track from the beam is nearly straight in (r, z), and the line through both hits meets r = 0 at
/// z0 = z_o - r_o dz / dr. The cut |z0 - beam_z| <= max_z0 is multiplied by dr, so a negative dr fails it.
#[inline(always)]
fn passes_origin_cut<S: Simd>(
    cuts: &DoubletCuts,
    pair: &Pair,
    inner: DoubletHit<S>,
    outer: DoubletHit<S>,
) -> mask32x8<S> {
    let dr = outer.r - inner.r;
    let dz = outer.z - inner.z;
    let z0_times_dr = (outer.z - cuts.beam_z).mul_sub(dr, outer.r * dz);
    dr.simd_le(pair.max_dr) & z0_times_dr.abs().simd_le(dr * cuts.max_z0)
}

/// Tests that the circle through the beam and both hits has a curvature of at most k, that of the lowest pT.
///
/// Seen from the beam, which is on the circle, the chord c between the hits subtends the angle dphi. For a circle of
/// radius R, that gives c = 2 R sin(dphi). By the law of cosines, c^2 = dr^2 + 4 r_i r_o sin^2(dphi / 2) too.
/// For small angles,
///
/// ```text
/// 4 R^2 dphi^2 = dr^2 + r_i r_o dphi^2,   and R >= 1 / k becomes   dphi^2 (4 - k^2 r_i r_o) <= k^2 dr^2.
/// ```
///
/// The angle is first reduced by what an error in the inner hit's position can explain.
#[inline(always)]
fn passes_momentum_cut<S: Simd>(
    cuts: &DoubletCuts,
    pair: &Pair,
    inner: DoubletHit<S>,
    outer: DoubletHit<S>,
) -> mask32x8<S> {
    let dphi = (outer.phi - inner.phi).abs();
    let bending = dphi.mul_sub(cuts.radians_per_unit, pair.dphi_error).max(0.0);
    let dr = outer.r - inner.r;
    let radial_factor = (outer.r * -pair.max_curvature2).mul_add(inner.r, 4.0);
    (bending * bending * radial_factor).simd_le(dr * dr * pair.max_curvature2)
}

/// Tests that the lengths of the clusters agree with the doublet's slope.
///
/// In a barrel sensor of thickness t, a track covers t |dz / dr| along z. So its cluster should be
/// `size_offset + size_per_slope |dz / dr|` long, where `size_per_slope` is t in eighths of a pixel. The outer cluster
/// is compared either with its own expected length or with the inner cluster; see [`Pair`]. An unknown inner length
/// passes both tests, and an unknown outer length passes the second.
#[inline(always)]
fn passes_cluster_cuts<S: Simd>(pair: &Pair, inner: DoubletHit<S>, outer: DoubletHit<S>) -> mask32x8<S> {
    let dr = (outer.r - inner.r).abs();
    let dz = (outer.z - inner.z).abs();
    let inner_excess = (inner.size - pair.size_offset).mul_sub(dr, dz * pair.size_per_slope);
    let outer_size = inner.size.mul_add(-pair.outer_size_per_inner, outer.size - pair.size_offset);
    let outer_excess = outer_size.mul_sub(dr, dz * pair.outer_size_per_slope);
    let outer_fits = outer.size.simd_le(0.0) | outer_excess.abs().simd_le(dr * pair.max_outer_size_error);
    inner.size.simd_le(0.0) | (inner_excess.abs().simd_le(dr * pair.max_inner_size_error) & outer_fits)
}

/// Rejects inner hits whose cluster is too short for the slope to any hit of the `outer` layer.
///
/// [`passes_cluster_cuts`] would reject all their doublets, so this only saves time. The GPU does without it.
#[inline(always)]
pub(super) fn is_cluster_long_enough<S: Simd>(pair: &Pair, inner: DoubletHit<S>, outer: Extent) -> mask32x8<S> {
    let most_dr = (outer.r[1] - inner.r).max(inner.r - outer.r[0]);
    let least_dz = (outer.z[0] - inner.z).max(inner.z - outer.z[1]).max(0.0);
    // One more unit of length covers all rounding.
    let longest = inner.size + (pair.max_inner_size_error - pair.size_offset + 1.0);
    let per_slope = if pair.has_size_cuts != 0 { pair.size_per_slope } else { 0.0 };
    inner.size.simd_le(0.0) | (longest * most_dr).simd_ge(least_dz * per_slope)
}

/// Applies the cuts that need both hits, to hits that have passed [`may_be_inner`] and [`may_be_outer`].
#[inline(always)]
pub(super) fn is_doublet<S: Simd>(
    cuts: &DoubletCuts,
    pair: &Pair,
    inner: DoubletHit<S>,
    outer: DoubletHit<S>,
    half_width: f32x8<S>,
) -> mask32x8<S> {
    let mut passed = (outer.phi - inner.phi).abs().simd_le(half_width);
    if pair.has_size_cuts != 0 {
        passed &= passes_cluster_cuts(pair, inner, outer);
    }
    if cuts.origin_cut != 0 {
        passed &= passes_origin_cut(cuts, pair, inner, outer);
    }
    if cuts.momentum_cut != 0 {
        passed &= passes_momentum_cut(cuts, pair, inner, outer);
    }
    passed
}
