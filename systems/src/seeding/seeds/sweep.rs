//! The search for the triplets of one middle point.
//!
//! The tops are sorted by slope, and a bottom tests only those in its window of slopes, which holds every kink that
//! could pass. So the work does not grow with bottoms times tops.
//!
//! ACTS sweeps through the bottoms in order of slope too, and takes two shortcuts when a top fails a kink cut:
//!
//! - If the top's slope is above the bottom's, that bottom tests no further tops.
//! - Otherwise all later bottoms skip the tops before it, and the top itself if it failed at the lowest pT.
//!
//! These lose a few valid triplets, because the allowed kink depends on each top's curvature. `seeds.sweep` reproduces
//! that without making one bottom wait for another. Each bottom records which tops it *hides* from later ones, and a
//! triplet is dropped if a bottom of lower slope hides its top.

use std::ops::Range;

use fearless_simd::mask32x8;
use fearless_simd::prelude::*;
use helixa_shaders::seeding::seeds::constants::SLOPE_WINDOW_MARGIN;

use super::config::{Config, Cuts};
use super::doublets::Doublets;
use super::points::SpacePoint;
use super::triplets::{BLOCK, Bottom, Tops, Triplet};

/// The `highest_cot` of a bottom that the work limit has given up.
const GIVEN_UP: f32 = f32::NEG_INFINITY;

/// The tops of one block that pass all cuts with a bottom.
#[derive(Clone, Copy, Default)]
struct PassedBlock {
    bottom: u32,
    first_top: u32,
    /// One bit for each top of the block.
    lanes: u32,
}

#[derive(Default)]
pub(super) struct Sweep {
    /// For each bottom, the upper end of its window of slopes.
    highest_cot: Vec<f32>,
    /// For each bottom, the bucket of the tops in which its window starts.
    first_bucket: Vec<u32>,
    /// Entry n is the lowest slope of any bottom that hides the first n tops.
    hiding_cot: Vec<f32>,
    /// Only the first `passed_blocks` are in use.
    passed: Vec<PassedBlock>,
    passed_blocks: usize,
    triplets: Vec<Triplet>,
}

impl PassedBlock {
    /// Lists the tops that make a triplet with the bottom, since no bottom of lower slope hides them.
    #[inline(always)]
    fn tops(self, cuts: &Cuts, bottoms: &Doublets, hiding_cot: &[f32]) -> impl Iterator<Item = usize> {
        let cot = bottoms.cot[self.bottom as usize];
        let tops = crate::physics::lanes::set_bits(self.lanes).map(move |lane| self.first_top as usize + lane);
        tops.filter(move |&top| cuts.sweep == 0 || cot <= hiding_cot[top + 1])
    }
}

impl Sweep {
    /// The triplets, ordered by bottom and then by top. Call [`find_slope_windows`](Self::find_slope_windows) first.
    /// The search ends early once it has more triplets than an event may have.
    #[inline(always)]
    pub fn search<S: Simd>(
        &mut self,
        simd: S,
        config: &Config,
        middle: &SpacePoint,
        bottoms: &Doublets,
        tops: &Doublets,
    ) -> &[Triplet] {
        self.test(simd, &config.cuts, middle, bottoms, tops);
        self.list_triplets(config, middle, bottoms, tops)
    }

    /// Makes the first half of [`search`](Self::search), which finds the pairs of doublets that pass the cuts.
    #[inline(always)]
    pub fn test<S: Simd>(&mut self, simd: S, cuts: &Cuts, middle: &SpacePoint, bottoms: &Doublets, tops: &Doublets) {
        self.hiding_cot.clear();
        self.hiding_cot.resize(tops.count + 1, f32::MAX);
        self.passed_blocks = if cuts.linear_kinks != 0 {
            self.test_bottoms::<S, true>(simd, cuts, middle, bottoms, tops)
        } else {
            self.test_bottoms::<S, false>(simd, cuts, middle, bottoms, tops)
        };
        // A bottom that hides the first n tops also hides every smaller number of them.
        let mut lowest = f32::MAX;
        for cot in self.hiding_cot.iter_mut().rev() {
            lowest = if *cot < lowest { *cot } else { lowest };
            *cot = lowest;
        }
    }

    /// Shows `keeps` the number of triplets of each bottom that has been tested, and gives up those that it refuses.
    pub fn ration_triplets(&mut self, cuts: &Cuts, bottoms: &Doublets, mut keeps: impl FnMut(u32) -> bool) {
        for blocks in self.passed[..self.passed_blocks].chunk_by_mut(|a, b| a.bottom == b.bottom) {
            let count: usize = blocks.iter().map(|block| block.tops(cuts, bottoms, &self.hiding_cot).count()).sum();
            if !keeps(count as u32) {
                blocks.iter_mut().for_each(|block| block.lanes = 0);
            }
        }
    }

    /// Makes the second half of [`search`](Self::search).
    #[inline(always)]
    pub fn list_triplets(
        &mut self,
        config: &Config,
        middle: &SpacePoint,
        bottoms: &Doublets,
        tops: &Doublets,
    ) -> &[Triplet] {
        self.triplets.clear();
        for block in &self.passed[..self.passed_blocks] {
            for top in block.tops(&config.cuts, bottoms, &self.hiding_cot) {
                self.triplets.push(Triplet::of(middle, bottoms, block.bottom as usize, tops, top));
            }
            if self.triplets.len() > config.triplet_ration.limit.per_event as usize {
                break;
            }
        }
        &self.triplets
    }

    /// The tops that a bottom of the latest search had to test.
    pub fn tops_in_window(&self, bottom: usize, tops: &Doublets) -> Range<usize> {
        let first = tops.first_in_bucket[self.first_bucket[bottom] as usize] as usize;
        first..first + tops.cot[first..tops.count].partition_point(|&cot| cot <= self.highest_cot[bottom])
    }

    /// Shows `keeps` the number of tops in the window of each bottom that may have `unit` or more, and gives up those
    /// that it refuses.
    #[inline(always)]
    pub fn ration_tests(
        &mut self,
        bottoms: &Doublets,
        tops: &Doublets,
        unit: u32,
        mut keeps: impl FnMut(usize) -> bool,
    ) {
        let slopes = &tops.cot[..tops.count];
        let unit = unit as usize;
        if slopes.len() < unit {
            return;
        }
        for ((&cot, highest), &bucket) in bottoms.cot.iter().zip(&mut self.highest_cot).zip(&self.first_bucket) {
            let near = &slopes[tops.first_in_bucket[bucket as usize] as usize..];
            let may_fill_a_unit = near.get(unit - 1).is_some_and(|&top| top <= *highest);
            if may_fill_a_unit {
                let lowest = cot - (*highest - cot);
                let start = near.partition_point(|&top| top < lowest);
                let end = near.partition_point(|&top| top <= *highest);
                if !keeps(end.saturating_sub(start)) {
                    *highest = GIVEN_UP;
                }
            }
        }
    }

    /// A bottom's window reaches as far as the kink cut at the lowest pT, with the largest error that any top has.
    #[inline(always)]
    pub fn find_slope_windows(&mut self, cuts: &Cuts, middle: &SpacePoint, bottoms: &Doublets, tops: &Doublets) {
        let max_var_cot = largest_size(&tops.var_cot[..tops.count]);
        let max_inverse_chord = largest_size(&tops.inverse_chord[..tops.count]);
        let max_cot = largest_size(&tops.cot[..tops.count]);
        // Adding two terms linearly adds twice their product to the sum of their squares.
        let cross_factor = if cuts.linear_kinks != 0 { 2.0 } else { 0.0 };
        let count = bottoms.count;
        self.highest_cot.resize(count, 0.0);
        self.first_bucket.resize(count, 0);
        let cot = &bottoms.cot[..count];
        let var_cot = &bottoms.var_cot[..count];
        let inverse_chord = &bottoms.inverse_chord[..count];
        let highest_cot = &mut self.highest_cot[..count];
        let first_bucket = &mut self.first_bucket[..count];
        for row in 0..count {
            let of_middle = cot[row].abs() * max_cot * middle.var_r + middle.var_z;
            let shared = 2.0 * of_middle * inverse_chord[row] * max_inverse_chord;
            let error2 = var_cot[row] + max_var_cot + shared;
            let kink2 = cuts.max_kink2 * (1.0 + cot[row] * cot[row]);
            let half_width = (error2 + kink2 + cross_factor * (error2 * kink2).sqrt()).sqrt() * SLOPE_WINDOW_MARGIN;
            highest_cot[row] = cot[row] + half_width;
            first_bucket[row] = tops.buckets.of(cot[row] - half_width);
        }
    }

    /// Records which tops each bottom hides and which pass with it. Returns the number of entries in `passed`.
    #[inline(always)]
    fn test_bottoms<S: Simd, const LINEAR: bool>(
        &mut self,
        simd: S,
        cuts: &Cuts,
        middle: &SpacePoint,
        bottoms: &Doublets,
        tops: &Doublets,
    ) -> usize {
        let count = bottoms.count;
        let columns = Tops::of(tops);
        let bottom_cot = &bottoms.cot[..count];
        let highest_cot = &self.highest_cot[..count];
        let first_bucket = &self.first_bucket[..count];
        let can_end = if cuts.sweep != 0 { u32::MAX } else { 0 };
        let bits = |mask: mask32x8<S>| mask.to_bitmask() as u32;
        let mut passed = 0;
        for row in (0..count).filter(|&row| highest_cot[row] != GIVEN_UP) {
            let bottom = Bottom::new(simd, middle, bottoms, row);
            let mut start = tops.first_in_bucket[first_bucket[row] as usize] as usize;
            let mut hidden_end = start;
            loop {
                let tests = bottom.triplet_tests(simd, cuts, LINEAR, middle, &columns, start);
                // ACTS makes the second kink cut only if the first one and the cut on pT have passed.
                let is_stiff = tests.passes_kink_at_min_pt & tests.passes_pt;
                let is_smooth = is_stiff & tests.passes_kink;
                let lower = bits(tests.is_lower);
                let fails_at_min_pt = !bits(tests.passes_kink_at_min_pt);
                let fails_at_its_pt = bits(is_stiff ^ is_smooth);

                // Bit n says that the first n tops of the block are hidden.
                let hides = (fails_at_min_pt & lower) << 1 | (fails_at_its_pt & lower);
                let new_end = start + (hides | 1).ilog2() as usize;
                hidden_end = std::hint::select_unpredictable(hides == 0, hidden_end, new_end);

                let ends_sweep = (fails_at_min_pt | fails_at_its_pt) & !lower & can_end;
                let before_end = (ends_sweep & ends_sweep.wrapping_neg()).wrapping_sub(1);
                let lanes = bits(is_smooth & tests.passes_d0) & before_end;
                // An empty block is written too, and then overwritten, which avoids an unpredictable branch.
                if passed == self.passed.len() {
                    self.passed.push(PassedBlock::default());
                }
                self.passed[passed] = PassedBlock { bottom: row as u32, first_top: start as u32, lanes };
                passed += usize::from(lanes != 0);

                let leaves_window = columns.cot[start + BLOCK - 1] > highest_cot[row];
                if leaves_window | (ends_sweep as u8 != 0) | (start + BLOCK >= tops.count) {
                    break;
                }
                start += BLOCK;
            }
            let lowest = &mut self.hiding_cot[hidden_end];
            *lowest = if bottom_cot[row] < *lowest { bottom_cot[row] } else { *lowest };
        }
        passed
    }
}

/// The largest absolute value. Positive floats order as their bits do, and comparing those vectorises.
#[inline(always)]
fn largest_size(values: &[f32]) -> f32 {
    f32::from_bits(values.iter().fold(0, |largest, value| value.abs().to_bits().max(largest)))
}
