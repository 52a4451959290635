//! The triplets of one middle point.
//!
//! ACTS sweeps through bottoms and tops in order of slope, and a failed kink test ends the walk, or
//! moves its start for all later bottoms. Here no bottom waits for another: each says which tops it
//! would hide, and a triplet is dropped if a bottom of lower slope hides its top.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, mask32x8};

use super::doublets::Doublets;
use super::points::SpacePoint;
use super::settings::{Cuts, Rules};

/// Most bottoms have fewer tops within their reach.
pub(super) const BLOCK: usize = 8;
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

impl Triplet {
    #[inline(always)]
    pub fn of(middle: &SpacePoint, bottoms: &Doublets, row: usize, tops: &Doublets, top: usize) -> Self {
        let slope = (tops.v[top] - bottoms.v[row]) / (tops.u[top] - bottoms.u[row]);
        let intercept = bottoms.v[row] - slope * bottoms.u[row];
        let (bend, d0) = (intercept / (1.0 + slope * slope).sqrt(), ((slope - intercept * middle.r) * middle.r).abs());
        Self { bottom: bottoms.point[row], top: tops.point[top], cot: bottoms.cot[row], bend, d0 }
    }
}

/// The tops' columns with their padding. Slices of one known length share their bounds check.
pub(super) struct Tops<'a> {
    cot: &'a [f32],
    var_cot: &'a [f32],
    inverse_chord: &'a [f32],
    u: &'a [f32],
    v: &'a [f32],
}

impl<'a> Tops<'a> {
    #[inline(always)]
    pub fn of(tops: &'a Doublets) -> Self {
        let padded = |column: &'a [f32]| &column[..tops.count + BLOCK];
        let (cot, var_cot, inverse_chord) = (padded(&tops.cot), padded(&tops.var_cot), padded(&tops.inverse_chord));
        Self { cot, var_cot, inverse_chord, u: padded(&tops.u), v: padded(&tops.v) }
    }
}

/// One bottom doublet in every lane.
pub(super) struct Bottom<S: Simd> {
    cot: f32x8<S>,
    secant2: f32x8<S>,
    var_cot: f32,
    u: f32x8<S>,
    v: f32x8<S>,
    /// The part of a kink's variance that both doublets get from the middle point.
    with_cot: f32x8<S>,
    with_one: f32x8<S>,
}

/// A bottom's triplets with a block of tops.
pub(super) struct Tests<S: Simd> {
    /// The top's slope is at most the bottom's.
    is_lower: mask32x8<S>,
    /// The kink is allowed at the lowest pT, and at the triplet's own.
    pub is_possible: mask32x8<S>,
    pub is_smooth: mask32x8<S>,
    pub is_stiff: mask32x8<S>,
    pub is_near: mask32x8<S>,
    /// The two sides of `is_smooth`.
    pub kink2: f32x8<S>,
    pub allowed2: f32x8<S>,
}

impl<S: Simd> Bottom<S> {
    #[inline(always)]
    pub fn new(simd: S, middle: &SpacePoint, bottoms: &Doublets, row: usize) -> Self {
        let (cot, twice) = (f32x8::splat(simd, bottoms.cot[row]), f32x8::splat(simd, 2.0 * bottoms.inverse_chord[row]));
        Self {
            cot,
            secant2: cot * cot + 1.0,
            var_cot: bottoms.var_cot[row],
            u: f32x8::splat(simd, bottoms.u[row]),
            v: f32x8::splat(simd, bottoms.v[row]),
            with_cot: twice * cot * middle.var_r,
            with_one: twice * middle.var_z,
        }
    }

    /// The tests are multiplied out, so that none divides.
    #[inline(always)]
    pub fn test(
        &self,
        simd: S,
        cuts: &Cuts,
        is_linear: bool,
        middle: &SpacePoint,
        tops: &Tops,
        start: usize,
    ) -> Tests<S> {
        let Self { cot, secant2, var_cot, u, v, with_cot, with_one } = *self;
        let block = |column: &[f32]| f32x8::from_slice(simd, &column[start..][..BLOCK]);
        let (other_cot, kink) = (block(tops.cot), block(tops.cot) - cot);
        let error2 = (other_cot * with_cot + with_one) * block(tops.inverse_chord) + (block(tops.var_cot) + var_cot);
        let excess = if is_linear {
            let beyond = (kink.abs() - error2.max(0.0).sqrt()).max(0.0);
            beyond * beyond
        } else {
            kink * kink - error2
        };
        let (run, climb) = (block(tops.u) - u, block(tops.v) - v);
        let (norm2, intercept) = (run * run + climb * climb, v * run - u * climb);
        let (kink2, allowed2) = (excess * norm2, intercept * intercept * secant2 * cuts.kink2_per_bend2);
        Tests {
            is_lower: other_cot.simd_le(cot),
            is_possible: excess.simd_le(secant2 * cuts.max_kink2),
            is_smooth: kink2.simd_le(allowed2),
            is_stiff: norm2.simd_ge(intercept * intercept * cuts.min_diameter2),
            is_near: (climb - intercept * middle.r).abs().simd_le(run.abs() * (cuts.max_d0 / middle.r)),
            kink2,
            allowed2,
        }
    }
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
    pub triplets: Vec<Triplet>,
}

impl Sweep {
    /// In order of the bottoms, and then of the tops. It follows [`find_reaches`](Self::find_reaches),
    /// and ends once there are more than an event may have.
    #[inline(always)]
    pub fn search<S: Simd>(
        &mut self,
        simd: S,
        Rules { cuts, triplet_limit, .. }: &Rules,
        middle: &SpacePoint,
        bottoms: &Doublets,
        tops: &Doublets,
    ) -> &[Triplet] {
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
                    self.triplets.push(Triplet::of(middle, bottoms, row, tops, top));
                }
            }
            if self.triplets.len() > triplet_limit.per_event as usize {
                break;
            }
        }
        &self.triplets
    }

    /// The tops within the reach of a bottom of the latest search.
    pub fn reach(&self, bottom: usize, tops: &Doublets) -> std::ops::Range<usize> {
        let first = tops.firsts[self.buckets[bottom] as usize] as usize;
        first..first + tops.cot[first..tops.count].partition_point(|&cot| cot <= self.highest[bottom])
    }

    /// What the search will cost: the tops within the reach of each bottom, in whole units.
    #[inline(always)]
    pub fn units(&self, bottoms: &Doublets, tops: &Doublets, unit: u32) -> usize {
        let (slopes, unit) = (&tops.cot[..tops.count], unit as usize);
        let of_bottom = |((&cot, &highest), &bucket): ((&f32, &f32), &u32)| {
            let near = &slopes[tops.firsts[bucket as usize] as usize..];
            if !near.get(unit - 1).is_some_and(|&top| top <= highest) {
                return 0;
            }
            let lowest = cot - (highest - cot);
            near.partition_point(|&top| top <= highest).saturating_sub(near.partition_point(|&top| top < lowest)) / unit
        };
        if slopes.len() < unit {
            0
        } else {
            bottoms.cot.iter().zip(&self.highest).zip(&self.buckets).map(of_bottom).sum()
        }
    }

    /// A bottom's reach is the largest kink that any top allows it.
    #[inline(always)]
    pub fn find_reaches(&mut self, cuts: &Cuts, middle: &SpacePoint, bottoms: &Doublets, tops: &Doublets) {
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
    /// latter notes.
    #[inline(always)]
    fn try_bottoms<S: Simd, const LINEAR: bool>(
        &mut self,
        simd: S,
        cuts: &Cuts,
        middle: &SpacePoint,
        bottoms: &Doublets,
        tops: &Doublets,
    ) -> usize {
        let (count, columns, mut passed) = (bottoms.count, Tops::of(tops), 0);
        let (own_cot, highest, buckets) = (&bottoms.cot[..count], &self.highest[..count], &self.buckets[..count]);
        let can_end = if cuts.sweep != 0 { u32::MAX } else { 0 };
        for row in 0..count {
            let (bottom, mut start) =
                (Bottom::new(simd, middle, bottoms, row), tops.firsts[buckets[row] as usize] as usize);
            let mut hidden = start;
            loop {
                let Tests { is_lower, is_possible, is_stiff, is_smooth, is_near, .. } =
                    bottom.test(simd, cuts, LINEAR, middle, &columns, start);
                let is_stiff = is_possible & is_stiff;
                let is_smooth = is_stiff & is_smooth;
                let bits = |mask: mask32x8<S>| mask.to_bitmask() as u32;
                let (lower, impossible, kinked) = (bits(is_lower), !bits(is_possible), bits(is_stiff ^ is_smooth));
                let hides = (impossible & lower) << 1 | (kinked & lower);
                hidden = std::hint::select_unpredictable(hides == 0, hidden, start + (hides | 1).ilog2() as usize);
                let ends = (impossible | kinked) & !lower & can_end;
                let lanes = bits(is_smooth & is_near) & (ends & ends.wrapping_neg()).wrapping_sub(1);
                if passed == self.passed.len() {
                    self.passed.push([0; 3]);
                }
                self.passed[passed] = [row as u32, start as u32, lanes];
                passed += usize::from(lanes != 0);
                if (columns.cot[start + BLOCK - 1] > highest[row]) | (ends as u8 != 0) | (start + BLOCK >= tops.count) {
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
