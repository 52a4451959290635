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
}

#[derive(Default)]
pub(super) struct Sweep {
    /// For each bottom, the highest slope of a top within its reach, and the bucket of the lowest.
    highest: Vec<f32>,
    buckets: Vec<u32>,
    /// For each count of tops, the lowest slope of a bottom that hides so many.
    hiding: Vec<f32>,
    /// A bottom, the first top of a block, and the tops of that block that pass.
    passed: Vec<[u32; 3]>,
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
        self.find_reaches(cuts, middle, bottoms, tops);
        self.hiding.clear();
        self.hiding.resize(tops.count + 1, f32::MAX);
        let passed = if cuts.linear_kinks != 0 {
            self.try_bottoms::<S, true>(simd, cuts, middle, bottoms, tops)
        } else {
            self.try_bottoms::<S, false>(simd, cuts, middle, bottoms, tops)
        };
        let mut lowest = f32::MAX;
        for own in self.hiding.iter_mut().rev() {
            lowest = if *own < lowest { *own } else { lowest };
            *own = lowest;
        }
        self.triplets.clear();
        for &[row, start, mut lanes] in &self.passed[..passed] {
            let (row, cot) = (row as usize, bottoms.cot[row as usize]);
            while lanes != 0 {
                let top = (start + lanes.trailing_zeros()) as usize;
                lanes &= lanes - 1;
                if cuts.sweep == 0 || cot <= self.hiding[top + 1] {
                    let slope = (tops.v[top] - bottoms.v[row]) / (tops.u[top] - bottoms.u[row]);
                    let intercept = bottoms.v[row] - slope * bottoms.u[row];
                    let (bend, d0) =
                        (intercept / (1.0 + slope * slope).sqrt(), ((slope - intercept * middle.r) * middle.r).abs());
                    self.triplets.push(Triplet { bottom: bottoms.point[row], top: tops.point[top], cot, bend, d0 });
                }
            }
        }
        &self.triplets
    }

    /// A bottom's reach is the largest kink that any top allows it.
    #[inline(always)]
    fn find_reaches(&mut self, cuts: &Cuts, middle: &SpacePoint, bottoms: &Doublets, tops: &Doublets) {
        let most = |column: &[f32]| {
            f32::from_bits(column[..tops.count].iter().fold(0, |most, value| value.abs().to_bits().max(most)))
        };
        let (most_variance, most_inverse, most_cot) = (most(&tops.var_cot), most(&tops.inverse_chord), most(&tops.cot));
        let (mixing, count) = (if cuts.linear_kinks != 0 { 2.0 } else { 0.0 }, bottoms.count);
        self.highest.resize(count, 0.0);
        self.buckets.resize(count, 0);
        let (cot, var_cot, inverse_chord) =
            (&bottoms.cot[..count], &bottoms.var_cot[..count], &bottoms.inverse_chord[..count]);
        let (highest, buckets) = (&mut self.highest[..count], &mut self.buckets[..count]);
        for row in 0..count {
            let shared =
                2.0 * (cot[row].abs() * most_cot * middle.var_r + middle.var_z) * inverse_chord[row] * most_inverse;
            let (error2, kink2) = (var_cot[row] + most_variance + shared, cuts.max_kink2 * (1.0 + cot[row] * cot[row]));
            let reach = (error2 + kink2 + mixing * (error2 * kink2).sqrt()).sqrt() * REACH_MARGIN;
            (highest[row], buckets[row]) = (cot[row] + reach, tops.buckets.of(cot[row] - reach));
        }
    }

    /// Notes what each bottom hides and which tops pass with it, and returns the number of the
    /// latter notes. The tests are multiplied out, so that none divides.
    #[inline(always)]
    fn try_bottoms<S: Simd, const LINEAR: bool>(
        &mut self,
        simd: S,
        cuts: &Cuts,
        middle: &SpacePoint,
        bottoms: &Doublets,
        tops: &Doublets,
    ) -> usize {
        let (count, padded, mut passed) = (bottoms.count, tops.count + BLOCK, 0);
        let (top_cot, top_variance, top_inverse) =
            (&tops.cot[..padded], &tops.var_cot[..padded], &tops.inverse_chord[..padded]);
        let (top_u, top_v) = (&tops.u[..padded], &tops.v[..padded]);
        let (own_cot, own_variance, own_inverse) =
            (&bottoms.cot[..count], &bottoms.var_cot[..count], &bottoms.inverse_chord[..count]);
        let (own_u, own_v, highest, buckets) =
            (&bottoms.u[..count], &bottoms.v[..count], &self.highest[..count], &self.buckets[..count]);
        let (can_end, max_slant) = (if cuts.sweep != 0 { u32::MAX } else { 0 }, cuts.max_d0 / middle.r);
        for row in 0..count {
            let (cot, u, v) =
                (f32x8::splat(simd, own_cot[row]), f32x8::splat(simd, own_u[row]), f32x8::splat(simd, own_v[row]));
            let (secant2, mut start) = (cot * cot + 1.0, tops.firsts[buckets[row] as usize] as usize);
            let mut hidden = start;
            // The part of a kink's variance that both doublets get from the middle point.
            let with_one = f32x8::splat(simd, 2.0 * own_inverse[row]);
            let (with_cot, with_one) = (with_one * cot * middle.var_r, with_one * middle.var_z);
            loop {
                let block = |column: &[f32]| f32x8::from_slice(simd, &column[start..][..BLOCK]);
                let (other_cot, kink) = (block(top_cot), block(top_cot) - cot);
                let error2 =
                    (other_cot * with_cot + with_one) * block(top_inverse) + (block(top_variance) + own_variance[row]);
                let excess = if LINEAR {
                    let beyond = (kink.abs() - error2.max(0.0).sqrt()).max(0.0);
                    beyond * beyond
                } else {
                    kink * kink - error2
                };
                let (run, climb) = (block(top_u) - u, block(top_v) - v);
                let (norm2, intercept) = (run * run + climb * climb, v * run - u * climb);
                let is_possible = excess.simd_le(secant2 * cuts.max_kink2);
                let is_stiff = is_possible & norm2.simd_ge(intercept * intercept * cuts.min_diameter2);
                let is_smooth =
                    is_stiff & (excess * norm2).simd_le(intercept * intercept * secant2 * cuts.kink2_per_bend2);
                let is_near = (climb - intercept * middle.r).abs().simd_le(run.abs() * max_slant);

                let bits = |mask: mask32x8<S>| mask.to_bitmask() as u32;
                let (lower, impossible, kinked) =
                    (bits(other_cot.simd_le(cot)), !bits(is_possible), bits(is_stiff ^ is_smooth));
                let hides = (impossible & lower) << 1 | (kinked & lower);
                hidden = std::hint::select_unpredictable(hides == 0, hidden, start + (hides | 1).ilog2() as usize);
                let ends = (impossible | kinked) & !lower & can_end;
                let lanes = bits(is_smooth & is_near) & (ends & ends.wrapping_neg()).wrapping_sub(1);
                if passed == self.passed.len() {
                    self.passed.push([0; 3]);
                }
                self.passed[passed] = [row as u32, start as u32, lanes];
                passed += usize::from(lanes != 0);
                if (top_cot[start + BLOCK - 1] > highest[row]) | (ends as u8 != 0) | (start + BLOCK >= tops.count) {
                    break;
                }
                start += BLOCK;
            }
            let lowest = &mut self.hiding[hidden];
            *lowest = if own_cot[row] < *lowest { own_cot[row] } else { *lowest };
        }
        passed
    }
}
