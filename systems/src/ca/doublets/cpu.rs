//! The doublet search on the CPU.
//!
//! Eight outer hits that are neighbours in azimuth have nearly the same search window. So they share one SIMD block,
//! and each inner hit is tested against all eight at once.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x8, i32x8, mask32x8, u32x8};
use helixa_core::hits::HitTimes;

use super::cuts::{
    DoubletHit, Extent, is_cluster_long_enough, is_doublet, may_be_inner, may_be_outer, window_half_width,
};
use super::timing::TimedDoublets;
use super::{DoubletCuts, DoubletFinder, Doublets, DoubletsByHit, Pair, Pairs};
use crate::ca::hit_index::azimuth::{TURN, find_window};
use crate::ca::hit_index::{PhiBins, Points};
use crate::physics::lanes;
use crate::prelude::*;

/// The outer hits in one SIMD block.
const WIDTH: usize = 8;
/// The azimuth sectors by which [`InnerHits`] are looked up.
const SECTORS: usize = 512;

/// The points that may be the inner hit of one layer pair, in order of azimuth.
///
/// Those near an azimuth of 0 are repeated one turn earlier or later, so that no window wraps around.
#[derive(Default)]
struct InnerHits {
    count: usize,
    /// The columns r, z, phi and size. Like `rows`, they have spare room after the first `count` entries.
    columns: [Vec<f32>; 4],
    rows: Vec<u32>,
    /// For each sector, an index at or before that of its first hit.
    sector_starts: Vec<u32>,
}

/// Returns the sector of an azimuth. The sectors cover two turns, from -1/2 to 3/2, to include the repeated hits.
#[inline(always)]
fn sector_of(phi: f32) -> usize {
    (((phi + 0.5 * TURN as f32) * (0.5 * SECTORS as f32 / TURN as f32)) as usize).min(SECTORS - 1)
}

/// The result of testing eight inner hits: their rows, and for each outer hit one bit for each that passed.
#[derive(Clone, Copy, Default)]
struct TestedBlock {
    rows: [u32; WIDTH],
    passed: [i32; WIDTH],
}

#[derive(Default)]
pub(super) struct Scratch {
    /// The inner hits of each pair that ends on the current layer.
    inner: Vec<InnerHits>,
    tested: Vec<TestedBlock>,
    /// The inner and the outer rows of the doublets of eight outer hits.
    found: [Vec<u32>; 2],
}

/// What the search of one event has found so far.
struct Tally {
    /// An outer hit with more doublets than this is given up.
    cap: usize,
    doublets: usize,
    has_given_up: bool,
}

pub(super) struct Search<'a> {
    pub stage: &'a DoubletFinder,
    pub pairs: &'a Pairs,
    pub points: &'a Points,
    pub bins: &'a PhiBins,
    pub times: Option<&'a HitTimes>,
}

#[inline(always)]
fn load_hits<S: Simd>(simd: S, points: &Points, start: usize) -> DoubletHit<S> {
    DoubletHit {
        r: lanes::read(simd, &points.r, start),
        z: lanes::read(simd, &points.z, start),
        phi: lanes::read::<S, i32x8<S>>(simd, &points.phi, start).to_float(),
        size: lanes::read(simd, &points.size, start),
    }
}

/// Returns the smallest and the largest of the values.
#[inline(always)]
fn range_of<S: Simd>(simd: S, values: &[f32]) -> [f32; 2] {
    let (blocks, rest) = values.as_chunks::<WIDTH>();
    let (mut low, mut high) = (f32x8::splat(simd, f32::MAX), f32x8::splat(simd, f32::MIN));
    for block in blocks {
        (low, high) = (low.min(f32x8::load_array_ref(simd, block)), high.max(f32x8::load_array_ref(simd, block)));
    }
    rest.iter().fold([low.reduce_min(), high.reduce_max()], |[low, high], &value| [low.min(value), high.max(value)])
}

impl Search<'_> {
    pub fn run(&self, scratch: &mut Scratch, by_hit: &mut DoubletsByHit, doublets: &mut Doublets, notes: &mut Notes) {
        by_hit.reshape_like(self.points);
        doublets.clear();
        for event in 0..self.points.events() {
            let ration = &self.stage.ration;
            let rows = self.points.event(event);
            let mut tally = self.search(event, ration.limit.per_row, scratch, by_hit, doublets);
            if tally.doublets > ration.limit.per_event as usize {
                doublets.discard_open_event();
                let is_counted = tally.doublets <= ration.max_counted as usize;
                match is_counted.then(|| ration.cap(&by_hit.count[rows.clone()])).flatten() {
                    Some(cap) => tally = self.search(event, cap, scratch, by_hit, doublets),
                    None => notes.stop(event, ration.limit.note),
                }
            }
            if tally.has_given_up {
                notes.give_up_part(event, ration.limit.note);
            }
            if !ration.limit.end_event(doublets, 0, notes) {
                by_hit.count[rows.clone()].fill(0);
                by_hit.first[rows].fill(doublets.rows() as u32);
            }
        }
    }

    /// Finds the doublets of one event, and gives up the outer hits that have more than `cap`.
    ///
    /// Beyond the event's limit the doublets are only counted, and beyond the ration's `max_counted` the search ends.
    fn search(
        &self,
        event: usize,
        cap: u32,
        scratch: &mut Scratch,
        by_hit: &mut DoubletsByHit,
        doublets: &mut Doublets,
    ) -> Tally {
        let mut tally = Tally { cap: cap as usize, doublets: 0, has_given_up: false };
        dispatch!(Level::new(), simd => self.in_event(simd, event, &mut tally, scratch, by_hit, doublets));
        tally
    }

    #[inline(always)]
    fn in_event<S: Simd>(
        &self,
        simd: S,
        event: usize,
        tally: &mut Tally,
        scratch: &mut Scratch,
        by_hit: &mut DoubletsByHit,
        doublets: &mut Doublets,
    ) {
        let DoubletFinder { cuts, ration, .. } = self.stage;
        let first_key = event as u32 * cuts.layers;
        for layer in 0..cuts.layers {
            let pairs = self.pairs.ending_on(layer);
            let rows = self.bins.layer(first_key + layer);
            let inner_hits: usize = pairs.iter().map(|pair| self.bins.layer(first_key + pair.inner).len()).sum();
            scratch.inner.resize_with(scratch.inner.len().max(pairs.len()), InnerHits::default);
            let extent = Extent {
                r: range_of(simd, &self.points.r[rows.clone()]),
                z: range_of(simd, &self.points.z[rows.clone()]),
            };
            for (inner, pair) in scratch.inner.iter_mut().zip(pairs) {
                inner.collect(simd, pair, self.points, self.bins.layer(first_key + pair.inner), extent);
            }
            for start in rows.clone().step_by(WIDTH) {
                let block = start..rows.end.min(start + WIDTH);
                scratch.tested.clear();
                let mut outer = load_hits(simd, self.points, start);
                if inner_hits > cuts.max_tests as usize {
                    let is_given_up = self.has_too_many_tests(first_key, pairs, outer, block.clone());
                    tally.has_given_up |= is_given_up.any_true();
                    // No pair takes an outer hit at this radius.
                    outer.r = is_given_up.select(f32x8::splat(simd, f32::MAX), outer.r);
                }
                for (inner, pair) in scratch.inner.iter().zip(pairs) {
                    // With the usual switches as constants, the loop has no branches.
                    if cuts.origin_cut != 0 && cuts.momentum_cut != 0 && pair.has_size_cuts != 0 {
                        let cuts = DoubletCuts { origin_cut: 1, momentum_cut: 1, ..*cuts };
                        let pair = Pair { has_size_cuts: 1, ..*pair };
                        inner.test(&cuts, &pair, outer, block.len(), &mut scratch.tested);
                    } else {
                        inner.test(cuts, pair, outer, block.len(), &mut scratch.tested);
                    }
                }
                if let Some(times) = self.times {
                    self.drop_out_of_time(times, block.clone(), &mut scratch.tested);
                }
                write(simd, block, tally, scratch, by_hit, doublets);
                if tally.doublets > ration.limit.per_event as usize {
                    doublets.discard_open_event();
                    if tally.doublets > ration.max_counted as usize {
                        return;
                    }
                }
            }
        }
    }

    /// Few pairs of hits pass the other cuts, so only those get this one.
    #[inline(always)]
    fn drop_out_of_time(&self, times: &HitTimes, block: Range<usize>, tested: &mut [TestedBlock]) {
        let outer: [_; WIDTH] =
            std::array::from_fn(|lane| self.points.timed((block.start + lane).min(block.end - 1), times));
        let cuts = &self.stage.cuts;
        let mut waiting = TimedDoublets::default();
        for index in 0..tested.len() {
            let TestedBlock { rows, passed } = tested[index];
            let mut left = passed.iter().rev().fold(0, |all, &bits| all << WIDTH | bits as u64);
            while left != 0 {
                let place = left.trailing_zeros() as usize;
                let (lane, bit) = (place / WIDTH, place % WIDTH);
                left &= left - 1;
                waiting.push((index, lane, bit), [self.points.timed(rows[bit] as usize, times), outer[lane]]);
                if waiting.is_full() {
                    waiting.drain(cuts, |(index, lane, bit)| tested[index].passed[lane] ^= 1 << bit);
                }
            }
        }
        waiting.drain(cuts, |(index, lane, bit)| tested[index].passed[lane] ^= 1 << bit);
    }

    /// Applies `max_tests_per_hit` to the windows that the GPU searches, so that both backends give up the same hits.
    #[inline(always)]
    fn has_too_many_tests<S: Simd>(
        &self,
        first_key: u32,
        pairs: &[Pair],
        outer: DoubletHit<S>,
        block: Range<usize>,
    ) -> mask32x8<S> {
        let mut tests = [0; WIDTH];
        for pair in pairs {
            let half_width = window_half_width(&self.stage.cuts, pair, outer);
            for lane in lanes::set_bits(lanes::first_bits(may_be_outer(pair, outer), block.len())) {
                let phi = self.points.phi[block.start + lane];
                let [run, wrapped] = find_window(self.bins, first_key + pair.inner, phi, half_width[lane] as i32);
                tests[lane] += (run.len() + wrapped.len()) as u32;
            }
        }
        u32x8::from_slice(outer.r.simd, &tests).simd_gt(self.stage.cuts.max_tests)
    }
}

impl InnerHits {
    /// Collects the points of the pair's inner `layer` that could form a doublet with a hit within `outer`.
    #[inline(always)]
    fn collect<S: Simd>(&mut self, simd: S, pair: &Pair, points: &Points, layer: Range<usize>, outer: Extent) {
        let first_from = |least: i32| layer.start + points.phi[layer.clone()].partition_point(|&phi| phi < least);
        let margin = pair.max_dphi as i32 + 1;
        let repeated_before = first_from(TURN - margin)..layer.end;
        let repeated_after = layer.start..first_from(margin);
        let runs = [(repeated_before, -TURN), (layer, 0), (repeated_after, TURN)];

        let room = self.rows.len().max(runs.iter().map(|(run, _)| run.len()).sum::<usize>() + WIDTH);
        self.rows.resize(room, 0);
        self.columns.iter_mut().for_each(|column| column.resize(room, 0.0));
        let rows = &mut self.rows[..room];
        let [r, z, phi, size] = self.columns.each_mut().map(|column| &mut column[..room]);

        let lane = u32x8::from_fn(simd, |lane| lane as u32);
        let mut count = 0;
        for (run, phi_shift) in runs {
            for start in run.clone().step_by(WIDTH) {
                let hits = load_hits(simd, points, start);
                let hit_rows = lane + start as u32;
                let is_in_run = hit_rows.simd_lt(run.end as u32);
                let kept = may_be_inner(pair, hits) & is_cluster_long_enough(pair, hits, outer) & is_in_run;
                let to = count..count + WIDTH;
                hit_rows.compress(kept).store_slice(&mut rows[to.clone()]);
                hits.r.compress(kept).store_slice(&mut r[to.clone()]);
                hits.z.compress(kept).store_slice(&mut z[to.clone()]);
                (hits.phi + phi_shift as f32).compress(kept).store_slice(&mut phi[to.clone()]);
                hits.size.compress(kept).store_slice(&mut size[to]);
                count += kept.to_bitmask().count_ones() as usize;
            }
        }
        self.count = count;
        self.index_sectors();
    }

    /// Fills `sector_starts` from every eighth hit, which is close enough for [`Self::count_below`] to start from.
    #[inline(always)]
    fn index_sectors(&mut self) {
        let [_, _, phi, _] = &self.columns;
        self.sector_starts.clear();
        self.sector_starts.resize(SECTORS + 1, 0);
        for index in (0..self.count).step_by(WIDTH) {
            self.sector_starts[sector_of(phi[index]) + 1] = index as u32;
        }
        let mut latest = 0;
        for start in &mut self.sector_starts {
            latest = latest.max(*start);
            *start = latest;
        }
    }

    /// Counts the hits whose azimuth is below `phi`.
    #[inline(always)]
    fn count_below<S: Simd>(&self, simd: S, phi: f32) -> usize {
        let mut start = self.sector_starts[sector_of(phi)] as usize;
        loop {
            let smaller =
                lanes::first_bits(lanes::load(simd, &self.columns[2], start).simd_lt(phi), self.count - start);
            start += smaller.count_ones() as usize;
            if smaller != u32::from(u16::MAX) {
                return start;
            }
        }
    }

    /// Tests the first `count` of the `outer` hits against every inner hit that is in the window of any of them.
    #[inline(always)]
    fn test<S: Simd>(
        &self,
        cuts: &DoubletCuts,
        pair: &Pair,
        outer: DoubletHit<S>,
        count: usize,
        tested: &mut Vec<TestedBlock>,
    ) {
        let simd = outer.r.simd;
        // Local copies can stay in registers throughout the loop.
        let (cuts, pair) = (&{ *cuts }, &{ *pair });
        let is_active = may_be_outer(pair, outer) & f32x8::from_fn(simd, |lane| lane as f32).simd_lt(count as f32);
        let no_window = f32x8::splat(simd, f32::NEG_INFINITY);
        let half_width = is_active.select(window_half_width(cuts, pair, outer), no_window);
        if is_active.all_false() {
            return;
        }
        let low = (outer.phi - half_width).reduce_min();
        let high = (outer.phi + half_width).reduce_max();
        let first = self.count_below(simd, low);
        let end = self.count_below(simd, high.next_up());
        let [r, z, phi, size] = self.columns.each_ref().map(|column| &column[..end]);
        for start in (first..end).step_by(WIDTH) {
            let mut passed = i32x8::splat(simd, 0);
            for at in (start..end.min(start + WIDTH)).rev() {
                let inner = DoubletHit {
                    r: f32x8::splat(simd, r[at]),
                    z: f32x8::splat(simd, z[at]),
                    phi: f32x8::splat(simd, phi[at]),
                    size: f32x8::splat(simd, size[at]),
                };
                // A lane of the mask that passes is -1, so this shifts the bits up and appends the new one.
                passed = passed + passed - is_doublet(cuts, pair, inner, outer, half_width).to_vector();
            }
            let rows = u32x8::from_slice(simd, &self.rows[start..start + WIDTH]).to_array();
            tested.push(TestedBlock { rows, passed: passed.to_array() });
        }
    }
}

/// Appends the doublets of a block of outer hits.
#[inline(always)]
fn write<S: Simd>(
    simd: S,
    block: Range<usize>,
    tally: &mut Tally,
    scratch: &mut Scratch,
    by_hit: &mut DoubletsByHit,
    doublets: &mut Doublets,
) {
    let room = scratch.found[0].len().max(scratch.tested.len() * WIDTH * WIDTH);
    scratch.found.iter_mut().for_each(|rows| rows.resize(room, 0));
    let [inner, outer] = scratch.found.each_mut().map(|rows| &mut rows[..room]);
    let mut found = 0;
    for (lane, row) in (0..WIDTH).zip(block) {
        let before = found;
        for TestedBlock { rows, passed } in &scratch.tested {
            let bits = passed[lane] as u8;
            inner[found..found + WIDTH].copy_from_slice(&lanes::chosen(simd, bits, rows));
            outer[found..found + WIDTH].fill(row as u32);
            found += bits.count_ones() as usize;
        }
        if found - before > tally.cap {
            tally.has_given_up = true;
            found = before;
        }
        by_hit.count[row] = (found - before) as u32;
        by_hit.first[row] = (doublets.inner.len() + before) as u32;
    }
    doublets.inner.extend_from_slice(&inner[..found]);
    doublets.outer.extend_from_slice(&outer[..found]);
    tally.doublets += found;
}
