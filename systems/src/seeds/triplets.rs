//! The triplets of one middle point.
//!
//! ACTS sweeps through bottoms and tops in order of slope, and a failed kink test ends the walk, or
//! moves its start for all later bottoms. Here no bottom waits for another: each says which tops it
//! would hide, and a triplet is dropped if a bottom of lower slope hides its top.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, mask32x8};

use super::doublets::Doublets;
use super::points::SpacePoint;
use super::settings::Cuts;

/// Most bottoms have fewer tops within their reach.
const BLOCK: usize = 8;
/// Room for rounding in a bottom's reach.
const REACH_MARGIN: f32 = 1.001;

#[derive(Clone, Copy)]
pub(super) struct Triplet {
    /// Rows of [`SpacePoints`](super::SpacePoints).
    pub bottom: u32,
    pub top: u32,
    /// Of the bottom doublet.
    pub cot: f32,
    /// The signed inverse of the diameter.
    pub bend: f32,
    pub d0: f32,
    /// The top doublet's place in order of slope.
    place: u32,
}

#[derive(Default)]
pub(super) struct Sweep {
    reaches: Vec<f32>,
    firsts: Vec<u32>,
    /// For each count of tops, the lowest slope of a bottom that hides so many.
    hiding: Vec<f32>,
    triplets: Vec<Triplet>,
}

impl Sweep {
    /// In order of the bottoms, and then of the tops.
    #[inline(always)]
    pub fn search<S: Simd>(
        &mut self,
        simd: S,
        cuts: &Cuts,
        middle: &SpacePoint,
        bottoms: &Doublets,
        tops: &Doublets,
    ) -> &[Triplet] {
        self.find_windows(cuts, middle, bottoms, tops);
        self.hiding.clear();
        self.hiding.resize(tops.count + 1, f32::MAX);
        self.triplets.clear();
        for row in 0..bottoms.count {
            let hidden = self.try_bottom(simd, cuts, middle, bottoms, row, tops);
            let lowest = &mut self.hiding[hidden];
            *lowest = if bottoms.cot[row] < *lowest { bottoms.cot[row] } else { *lowest };
        }
        if cuts.sweep != 0 {
            (0..tops.count).rev().for_each(|count| self.hiding[count] = self.hiding[count].min(self.hiding[count + 1]));
            self.triplets.retain(|triplet| triplet.cot <= self.hiding[triplet.place as usize + 1]);
        }
        &self.triplets
    }

    /// For each bottom, the largest kink that any top allows, and the first top within it.
    #[inline(always)]
    fn find_windows(&mut self, cuts: &Cuts, middle: &SpacePoint, bottoms: &Doublets, tops: &Doublets) {
        let most = |column: &[f32]| column[..tops.count].iter().fold(0, |most, value| value.abs().to_bits().max(most));
        let [var_cot, inverse_chord, cot] =
            [&tops.var_cot, &tops.inverse_chord, &tops.cot].map(|column| f32::from_bits(most(column)));
        let mixing = if cuts.linear_kinks != 0 { 2.0 } else { 0.0 };
        let reach = |((&own_cot, &own_variance), &own_inverse): ((&f32, &f32), &f32)| {
            let shared = 2.0 * (own_cot.abs() * cot * middle.var_r + middle.var_z) * own_inverse * inverse_chord;
            let (error2, kink2) = (own_variance + var_cot + shared, cuts.max_kink2 * (1.0 + own_cot * own_cot));
            (error2 + kink2 + mixing * (error2 * kink2).sqrt()).sqrt() * REACH_MARGIN
        };
        self.reaches.clear();
        self.reaches
            .extend(bottoms.cot[..bottoms.count].iter().zip(&bottoms.var_cot).zip(&bottoms.inverse_chord).map(reach));
        // All bisections take each step together, so that none waits for its own last load.
        self.firsts.clear();
        self.firsts.resize(bottoms.count, 0);
        let mut size = tops.count as u32 + 1;
        while size > 1 {
            let half = size / 2;
            let slopes = &tops.cot[half as usize - 1..];
            for ((first, cot), reach) in self.firsts.iter_mut().zip(&bottoms.cot).zip(&self.reaches) {
                *first += half * u32::from(slopes[(*first as usize).min(slopes.len() - 1)] < cot - reach);
            }
            size -= half;
        }
    }

    /// Adds a bottom's triplets, and returns how many tops it hides from bottoms of higher slope.
    #[inline(always)]
    fn try_bottom<S: Simd>(
        &mut self,
        simd: S,
        cuts: &Cuts,
        middle: &SpacePoint,
        bottoms: &Doublets,
        row: usize,
        tops: &Doublets,
    ) -> usize {
        let (cot, u, v) = (bottoms.cot[row], bottoms.u[row], bottoms.v[row]);
        let (secant2, mut start) = (1.0 + cot * cot, self.firsts[row] as usize);
        let mut hidden = start;
        loop {
            let block = |column: &[f32]| f32x8::from_slice(simd, &column[start..start + BLOCK]);
            let top_cot = block(&tops.cot);
            let inside = top_cot.simd_le(cot + self.reaches[row]).to_bitmask() as u32;
            let bits = |mask: mask32x8<S>| mask.to_bitmask() as u32 & inside;
            let shared = (top_cot * (cot * middle.var_r) + middle.var_z)
                * block(&tops.inverse_chord)
                * (2.0 * bottoms.inverse_chord[row]);
            let (error2, kink) = (block(&tops.var_cot) + bottoms.var_cot[row] + shared, top_cot - cot);
            let excess = if cuts.linear_kinks != 0 {
                let beyond = (kink.abs() - error2.max(0.0).sqrt()).max(0.0);
                beyond * beyond
            } else {
                kink * kink - error2
            };
            let slope = (block(&tops.v) - v) / (block(&tops.u) - u);
            let intercept = slope * -u + v;
            let (norm2, intercept2) = (slope * slope + 1.0, intercept * intercept);
            let d0 = ((slope - intercept * middle.r) * middle.r).abs();

            let is_possible = bits(excess.simd_le(cuts.max_kink2 * secant2));
            let is_stiff = is_possible & bits(norm2.simd_ge(intercept2 * cuts.min_diameter2) & norm2.simd_lt(f32::MAX));
            let is_smooth = is_stiff & bits((excess * norm2).simd_le(intercept2 * (cuts.kink2_per_bend2 * secant2)));
            let (is_lower, is_impossible, is_kinked) =
                (bits(top_cot.simd_le(cot)), inside & !is_possible, is_stiff & !is_smooth);
            let hides = (is_impossible & is_lower) << 1 | (is_kinked & is_lower);
            hidden = if hides == 0 { hidden } else { start + (hides | 1).ilog2() as usize };
            let ends = if cuts.sweep != 0 { (is_impossible | is_kinked) & !is_lower } else { 0 };
            let mut accepted = is_smooth & bits(d0.simd_le(cuts.max_d0)) & (ends & ends.wrapping_neg()).wrapping_sub(1);
            while accepted != 0 {
                let lane = accepted.trailing_zeros() as usize;
                let (place, bend) = ((start + lane) as u32, intercept[lane] / norm2[lane].sqrt());
                self.triplets.push(Triplet {
                    bottom: bottoms.point[row],
                    top: tops.point[start + lane],
                    cot,
                    bend,
                    d0: d0[lane],
                    place,
                });
                accepted &= accepted - 1;
            }
            if inside >> (BLOCK - 1) == 0 || ends != 0 {
                return hidden;
            }
            start += BLOCK;
        }
    }
}
