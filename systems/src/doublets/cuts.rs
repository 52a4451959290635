//! The cuts on a doublet, for a block of inner hits and one outer hit.

use fearless_simd::i32x16;
use fearless_simd::prelude::*;

use super::{DoubletCuts, Pair};
use crate::lanes::{Floats, Mask};

/// What the cuts read of a hit.
#[derive(Clone, Copy)]
pub(super) struct End<S: Simd> {
    pub r: Floats<S>,
    pub z: Floats<S>,
    pub phi: i32x16<S>,
    pub size: Floats<S>,
}

/// In the units of the azimuth, the short way round.
#[inline(always)]
fn dphi<S: Simd>(inner: End<S>, outer: End<S>) -> Floats<S> {
    (((outer.phi - inner.phi) << 16u32) >> 16u32).to_float()
}

#[inline(always)]
fn is_in_window<S: Simd>(pair: &Pair, inner: End<S>, outer: End<S>) -> Mask<S> {
    inner.z.simd_ge(pair.z_min) & inner.z.simd_le(pair.z_max) & dphi(inner, outer).abs().simd_le(pair.max_dphi as f32)
}

#[inline(always)]
fn points_at_beam<S: Simd>(cuts: &DoubletCuts, pair: &Pair, inner: End<S>, outer: End<S>) -> Mask<S> {
    let dr = outer.r - inner.r;
    let z0_times_dr = (inner.z - cuts.beam_z) * outer.r - inner.r * (outer.z - cuts.beam_z);
    dr.simd_ge(0.0) & dr.simd_le(pair.max_dr) & z0_times_dr.abs().simd_le(dr * cuts.max_z0)
}

#[inline(always)]
fn is_stiff_enough<S: Simd>(cuts: &DoubletCuts, pair: &Pair, inner: End<S>, outer: End<S>) -> Mask<S> {
    let (dphi, dr) = ((dphi(inner, outer).abs() * cuts.radians_per_unit - pair.dphi_error).max(0.0), outer.r - inner.r);
    (dphi * dphi * (-(outer.r * pair.curvature2 * inner.r) + 4.0)).simd_le(dr * pair.curvature2 * dr)
}

#[inline(always)]
fn sizes_agree<S: Simd>(pair: &Pair, inner: End<S>, outer: End<S>) -> Mask<S> {
    let (dr, dz) = ((outer.r - inner.r).abs(), (outer.z - inner.z).abs());
    let with_outer = outer.size.simd_le(0.0) | (inner.size - outer.size).abs().simd_le(pair.max_size_step);
    let with_slope = (inner.size * dr - dz * pair.size_per_slope).abs().simd_le(dr * pair.max_size_error);
    inner.size.simd_le(0.0) | (inner.size.simd_ge(pair.min_size) & with_outer & with_slope)
}

#[inline(always)]
pub(super) fn is_doublet<S: Simd>(cuts: &DoubletCuts, pair: &Pair, inner: End<S>, outer: End<S>) -> Mask<S> {
    let mut passed = is_in_window(pair, inner, outer);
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
