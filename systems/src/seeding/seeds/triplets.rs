//! The cuts on a triplet, which is a bottom and a top doublet with the same middle point.
//!
//! In the [conformal plane](Doublets::conformal_map) the circle through the three points is the line v = A u + B
//! through the bottom and the top point. Below, A is the `gradient`, B the `intercept`, and r the middle point's
//! radius.
//!
//! **pT.** The circle's diameter is D = sqrt(1 + A^2) / |B|, and pT = `bending` D / 2.
//!
//! **Impact parameter.** A point that is d0 beside the beam has u = -1 / r and v = d0 / r^2, to first order in d0 / r.
//! It lies on the line if |d0| = |(A - B r) r|.
//!
//! **Kink.** The two doublets of a track have the same slope, but for the hits' errors and for scattering. Highland's
//! formula gives a scattering angle of H / p = H sin(theta) / pT, where H depends on the material. An angle changes
//! cot(theta) by 1 / sin^2(theta) times as much, so with n = `scattering_sigmas` the cut is
//!
//! ```text
//! (cot_top - cot_bottom)^2 <= error^2 + (n H / pT)^2 (1 + cot_bottom^2).
//! ```
//!
//! As in ACTS, the hits' error counts at one standard deviation, and the cut is made twice: at the lowest pT, and at
//! the triplet's pT.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, mask32x8};

use super::config::Cuts;
use super::doublets::Doublets;
use super::points::SpacePoint;

/// The number of tops that are tested at once. Most bottoms have fewer in their window of slopes.
pub(super) const BLOCK: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Triplet {
    /// Rows of [`SpacePoints`](super::SpacePoints).
    pub bottom: u32,
    pub top: u32,
    /// The slope of the bottom doublet.
    pub cot: f32,
    /// The signed inverse of the diameter, in 1/mm.
    pub bend: f32,
    /// The size of the impact parameter, in mm.
    pub d0: f32,
}

impl Triplet {
    #[inline(always)]
    pub fn of(middle: &SpacePoint, bottoms: &Doublets, bottom: usize, tops: &Doublets, top: usize) -> Self {
        let gradient = (tops.v[top] - bottoms.v[bottom]) / (tops.u[top] - bottoms.u[bottom]);
        let intercept = bottoms.v[bottom] - gradient * bottoms.u[bottom];
        Self {
            bottom: bottoms.point[bottom],
            top: tops.point[top],
            cot: bottoms.cot[bottom],
            bend: intercept / (1.0 + gradient * gradient).sqrt(),
            d0: ((gradient - intercept * middle.r) * middle.r).abs(),
        }
    }
}

/// The tops' columns with their padding. Slices of one known length share their bounds check.
pub(super) struct Tops<'a> {
    pub cot: &'a [f32],
    var_cot: &'a [f32],
    inverse_chord: &'a [f32],
    u: &'a [f32],
    v: &'a [f32],
}

impl<'a> Tops<'a> {
    #[inline(always)]
    pub fn of(tops: &'a Doublets) -> Self {
        let padded = |column: &'a [f32]| &column[..tops.count + BLOCK];
        Self {
            cot: padded(&tops.cot),
            var_cot: padded(&tops.var_cot),
            inverse_chord: padded(&tops.inverse_chord),
            u: padded(&tops.u),
            v: padded(&tops.v),
        }
    }
}

/// One bottom doublet, repeated in every SIMD lane.
pub(super) struct Bottom<S: Simd> {
    cot: f32x8<S>,
    /// 1 + cot^2 = 1 / sin^2(theta).
    secant2: f32x8<S>,
    var_cot: f32,
    u: f32x8<S>,
    v: f32x8<S>,
    /// The middle point's errors move the two slopes in opposite directions. That adds
    /// (`shared_r` cot + `shared_z`) / chord to the variance of the kink, with the top's slope and chord.
    shared_r: f32x8<S>,
    shared_z: f32x8<S>,
}

/// The outcome of the cuts for one bottom and a block of tops.
pub(super) struct TripletTests<S: Simd> {
    /// The top's slope is at most the bottom's.
    pub is_lower: mask32x8<S>,
    pub passes_kink_at_min_pt: mask32x8<S>,
    /// The kink is allowed at the triplet's pT, which means that `kink2` is at most `allowed2`.
    pub passes_kink: mask32x8<S>,
    pub passes_pt: mask32x8<S>,
    pub passes_d0: mask32x8<S>,
    pub kink2: f32x8<S>,
    pub allowed2: f32x8<S>,
}

impl<S: Simd> Bottom<S> {
    #[inline(always)]
    pub fn new(simd: S, middle: &SpacePoint, bottoms: &Doublets, row: usize) -> Self {
        let cot = f32x8::splat(simd, bottoms.cot[row]);
        let two_over_chord = f32x8::splat(simd, 2.0 * bottoms.inverse_chord[row]);
        Self {
            cot,
            secant2: cot * cot + 1.0,
            var_cot: bottoms.var_cot[row],
            u: f32x8::splat(simd, bottoms.u[row]),
            v: f32x8::splat(simd, bottoms.v[row]),
            shared_r: two_over_chord * cot * middle.var_r,
            shared_z: two_over_chord * middle.var_z,
        }
    }

    /// Tests the block of tops from `start`. The cuts are multiplied by powers of du, so that none divides: A du = dv,
    /// B du = `intercept_du`, and (1 + A^2) du^2 = `norm2`.
    #[inline(always)]
    pub fn triplet_tests(
        &self,
        simd: S,
        cuts: &Cuts,
        is_linear: bool,
        middle: &SpacePoint,
        tops: &Tops,
        start: usize,
    ) -> TripletTests<S> {
        let Self { cot, secant2, var_cot, u, v, shared_r, shared_z } = *self;
        let block = |column: &[f32]| f32x8::from_slice(simd, &column[start..][..BLOCK]);
        let top_cot = block(tops.cot);
        let kink = top_cot - cot;
        let shared = (top_cot * shared_r + shared_z) * block(tops.inverse_chord);
        let error2 = shared + (block(tops.var_cot) + var_cot);
        // This is the part of the squared kink that scattering must explain.
        let excess2 = if is_linear {
            let excess = (kink.abs() - error2.max(0.0).sqrt()).max(0.0);
            excess * excess
        } else {
            kink * kink - error2
        };
        let du = block(tops.u) - u;
        let dv = block(tops.v) - v;
        let norm2 = du * du + dv * dv;
        let intercept_du = v * du - u * dv;
        let kink2 = excess2 * norm2;
        let allowed2 = intercept_du * intercept_du * secant2 * cuts.kink2_per_bend2;
        TripletTests {
            is_lower: top_cot.simd_le(cot),
            passes_kink_at_min_pt: excess2.simd_le(secant2 * cuts.max_kink2),
            passes_kink: kink2.simd_le(allowed2),
            passes_pt: norm2.simd_ge(intercept_du * intercept_du * cuts.min_diameter2),
            passes_d0: (dv - intercept_du * middle.r).abs().simd_le(du.abs() * (cuts.max_d0 / middle.r)),
            kink2,
            allowed2,
        }
    }
}
