//! The cuts on a doublet, for eight of them at once.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, mask32x8};

use super::{DoubletCuts, Pair};

/// Keeps a division finite, in mm.
const LEAST_LENGTH_MM: f32 = 1e-3;

/// What the cuts read of a hit. The two azimuths of a doublet are on the same side of the seam.
#[derive(Clone, Copy)]
pub(super) struct End<S: Simd> {
    pub r: f32x8<S>,
    pub z: f32x8<S>,
    pub phi: f32x8<S>,
    pub size: f32x8<S>,
}

/// The cuts that need no outer hit.
#[inline(always)]
pub(super) fn may_be_inner<S: Simd>(pair: &Pair, inner: End<S>) -> mask32x8<S> {
    let is_long_enough = inner.size.simd_le(0.0) | inner.size.simd_ge(pair.min_size);
    inner.z.simd_ge(pair.z_min) & inner.z.simd_le(pair.z_max) & is_long_enough
}

#[inline(always)]
pub(super) fn may_be_outer<S: Simd>(pair: &Pair, outer: End<S>) -> mask32x8<S> {
    outer.r.simd_ge(pair.outer_r_min) & outer.r.simd_le(pair.outer_r_max)
}

/// How far in azimuth the inner hit may be: within `max_dphi`, and no further than the other cuts allow.
#[inline(always)]
pub(super) fn reach<S: Simd>(cuts: &DoubletCuts, pair: &Pair, outer: End<S>) -> f32x8<S> {
    let mut inner_r = f32x8::splat(outer.r.simd, pair.inner_r_min);
    if cuts.origin_cut != 0 {
        // A line from the beam has covered this share of its way when it enters the pair's range in z.
        let (low, high) = (cuts.beam_z - cuts.max_z0, cuts.beam_z + cuts.max_z0);
        let forwards = (pair.z_min - high) / (outer.z - high).max(LEAST_LENGTH_MM);
        let backwards = (low - pair.z_max) / (low - outer.z).max(LEAST_LENGTH_MM);
        inner_r = inner_r.max(outer.r * forwards.max(backwards));
    }
    ((outer.r - inner_r).max(0.0) * pair.reach_per_mm + pair.reach_at_zero).min(pair.max_dphi)
}

#[inline(always)]
fn points_at_beam<S: Simd>(cuts: &DoubletCuts, pair: &Pair, inner: End<S>, outer: End<S>) -> mask32x8<S> {
    let (dr, dz) = (outer.r - inner.r, outer.z - inner.z);
    let z0_times_dr = (outer.z - cuts.beam_z).mul_sub(dr, outer.r * dz);
    dr.simd_le(pair.max_dr) & z0_times_dr.abs().simd_le(dr * cuts.max_z0)
}

#[inline(always)]
fn is_stiff_enough<S: Simd>(cuts: &DoubletCuts, pair: &Pair, inner: End<S>, outer: End<S>) -> mask32x8<S> {
    let turn = (outer.phi - inner.phi).abs().mul_sub(cuts.radians_per_unit, pair.dphi_error).max(0.0);
    let dr = outer.r - inner.r;
    (turn * turn * (outer.r * -pair.curvature2).mul_add(inner.r, 4.0)).simd_le(dr * dr * pair.curvature2)
}

#[inline(always)]
fn sizes_agree<S: Simd>(pair: &Pair, inner: End<S>, outer: End<S>) -> mask32x8<S> {
    let (dr, dz) = ((outer.r - inner.r).abs(), (outer.z - inner.z).abs());
    let inner_excess = (inner.size - pair.size_offset).mul_sub(dr, dz * pair.size_per_slope);
    let outer_size = inner.size.mul_add(-pair.outer_size_per_inner, outer.size - pair.size_offset);
    let outer_excess = outer_size.mul_sub(dr, dz * pair.outer_size_per_slope);
    let outer_fits = outer.size.simd_le(0.0) | outer_excess.abs().simd_le(dr * pair.max_size_step);
    inner.size.simd_le(0.0) | (inner_excess.abs().simd_le(dr * pair.max_size_error) & outer_fits)
}

/// False for an inner cluster that is too short for any hit within these ranges. It only saves tests.
#[inline(always)]
pub(super) fn may_reach<S: Simd>(pair: &Pair, inner: End<S>, [r, z]: [[f32; 2]; 2]) -> mask32x8<S> {
    let (most_dr, least_dz) = ((r[1] - inner.r).max(inner.r - r[0]), (z[0] - inner.z).max(inner.z - z[1]).max(0.0));
    // One more unit of length covers all rounding.
    let longest = inner.size + (pair.max_size_error - pair.size_offset + 1.0);
    let per_slope = if pair.has_size_cuts != 0 { pair.size_per_slope } else { 0.0 };
    inner.size.simd_le(0.0) | (longest * most_dr).simd_ge(least_dz * per_slope)
}

/// For hits that may be its ends.
#[inline(always)]
pub(super) fn is_doublet<S: Simd>(
    cuts: &DoubletCuts,
    pair: &Pair,
    inner: End<S>,
    outer: End<S>,
    reach: f32x8<S>,
) -> mask32x8<S> {
    let mut passed = (outer.phi - inner.phi).abs().simd_le(reach);
    if pair.has_size_cuts != 0 {
        passed &= sizes_agree(pair, inner, outer);
    }
    if cuts.origin_cut != 0 {
        passed &= points_at_beam(cuts, pair, inner, outer);
    }
    if cuts.momentum_cut != 0 {
        passed &= is_stiff_enough(cuts, pair, inner, outer);
    }
    passed
}
