//! The doublet search on the CPU.
//!
//! Eight outer hits that follow one another in azimuth have nearly the same window. So they take the
//! lanes, and each inner hit is tested against them all.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x8, i32x8, u32x8};

use super::cuts::{End, is_doublet, may_be_inner, may_be_outer, may_reach, reach};
use super::{DoubletCuts, DoubletFinder, Doublets, DoubletsByHit, Pair, Pairs};
use crate::ca::hit_index::azimuth::{TURN, window};
use crate::ca::hit_index::{PhiBins, Points};
use crate::physics::lanes;
use crate::prelude::*;

const WIDTH: usize = 8;
const SECTORS: usize = 512;

/// The points that may be a pair's inner hit, with those near the seam repeated beyond it.
#[derive(Default)]
struct InnerHits {
    count: usize,
    /// r, z, phi and size. Like `rows`, they are longer than `count`.
    columns: [Vec<f32>; 4],
    rows: Vec<u32>,
    /// For each sector, a place at or before its first hit.
    sector_starts: Vec<u32>,
}

/// The sectors also cover half a turn to both sides of the seam.
#[inline(always)]
fn sector_of(phi: f32) -> usize {
    (((phi + 0.5 * TURN as f32) * (0.5 * SECTORS as f32 / TURN as f32)) as usize).min(SECTORS - 1)
}

/// Eight inner hits, and for each outer hit the bits of those that passed.
#[derive(Clone, Copy, Default)]
struct Verdicts {
    rows: [u32; WIDTH],
    passed: [i32; WIDTH],
}

#[derive(Default)]
pub(super) struct Scratch {
    /// For each pair that ends on the present layer.
    inner: Vec<InnerHits>,
    verdicts: Vec<Verdicts>,
    /// The inner and the outer rows of the doublets of eight outer hits.
    found: [Vec<u32>; 2],
}

pub(super) struct Search<'a> {
    pub stage: &'a DoubletFinder,
    pub pairs: &'a Pairs,
    pub points: &'a Points,
    pub bins: &'a PhiBins,
}

#[inline(always)]
fn ends<S: Simd>(simd: S, points: &Points, start: usize) -> End<S> {
    End {
        r: lanes::read(simd, &points.r, start),
        z: lanes::read(simd, &points.z, start),
        phi: lanes::read::<S, i32x8<S>>(simd, &points.phi, start).to_float(),
        size: lanes::read(simd, &points.size, start),
    }
}

/// The least and the greatest.
#[inline(always)]
fn range_of<S: Simd>(simd: S, values: &[f32]) -> [f32; 2] {
    let (blocks, rest) = values.as_chunks::<WIDTH>();
    let (mut low, mut high) = (f32x8::splat(simd, f32::MAX), f32x8::splat(simd, f32::MIN));
    for block in blocks {
        (low, high) = (low.min(f32x8::load_array_ref(simd, block)), high.max(f32x8::load_array_ref(simd, block)));
    }
    rest.iter().fold([low.reduce_min(), high.reduce_max()], |[low, high], &own| [low.min(own), high.max(own)])
}

impl Search<'_> {
    pub fn run(&self, scratch: &mut Scratch, by_hit: &mut DoubletsByHit, doublets: &mut Doublets, notes: &mut Notes) {
        by_hit.reshape_like(self.points);
        doublets.clear();
        for event in 0..self.points.events() {
            let largest = dispatch!(Level::new(), simd => self.in_event(simd, event, scratch, by_hit, doublets));
            if !self.stage.limit.end_event(doublets, largest, notes) {
                by_hit.count[self.points.event(event)].fill(0);
                by_hit.first[self.points.event(event)].fill(doublets.rows() as u32);
            }
        }
    }

    /// Returns the most doublets on one hit.
    #[inline(always)]
    fn in_event<S: Simd>(
        &self,
        simd: S,
        event: usize,
        scratch: &mut Scratch,
        by_hit: &mut DoubletsByHit,
        doublets: &mut Doublets,
    ) -> u32 {
        let (cuts, mut largest) = (&self.stage.cuts, 0);
        let first_key = event as u32 * cuts.layers;
        for layer in 0..cuts.layers {
            let (pairs, rows) = (self.pairs.ending_on(layer), self.bins.layer(first_key + layer));
            if self.has_too_many_tests(simd, first_key, pairs, rows.clone()) {
                return Limit::EXCEEDED;
            }
            scratch.inner.resize_with(scratch.inner.len().max(pairs.len()), InnerHits::default);
            let extent = [range_of(simd, &self.points.r[rows.clone()]), range_of(simd, &self.points.z[rows.clone()])];
            for (inner, pair) in scratch.inner.iter_mut().zip(pairs) {
                inner.collect(simd, pair, self.points, self.bins.layer(first_key + pair.inner), extent);
            }
            for start in rows.clone().step_by(WIDTH) {
                let block = start..rows.end.min(start + WIDTH);
                scratch.verdicts.clear();
                for (inner, pair) in scratch.inner.iter().zip(pairs) {
                    let outer = ends(simd, self.points, start);
                    // With the usual switches as constants, the loop has no branches.
                    if cuts.origin_cut != 0 && cuts.momentum_cut != 0 && pair.has_size_cuts != 0 {
                        let (cuts, pair) = (
                            DoubletCuts { origin_cut: 1, momentum_cut: 1, ..*cuts },
                            Pair { has_size_cuts: 1, ..*pair },
                        );
                        inner.test(&cuts, &pair, outer, block.len(), &mut scratch.verdicts);
                    } else {
                        inner.test(cuts, pair, outer, block.len(), &mut scratch.verdicts);
                    }
                }
                largest = largest.max(write(simd, block, scratch, by_hit, doublets));
                if self.stage.limit.is_passed(doublets, largest) {
                    return largest;
                }
            }
        }
        largest
    }

    /// The work limit counts the hits in the windows that the GPU searches.
    #[inline(always)]
    fn has_too_many_tests<S: Simd>(&self, simd: S, first_key: u32, pairs: &[Pair], rows: Range<usize>) -> bool {
        let most = self.stage.cuts.max_tests as usize;
        if pairs.iter().map(|pair| self.bins.layer(first_key + pair.inner).len()).sum::<usize>() <= most {
            return false;
        }
        for start in rows.clone().step_by(WIDTH) {
            let (outer, mut tests) = (ends(simd, self.points, start), [0; WIDTH]);
            for pair in pairs {
                let reach = reach(&self.stage.cuts, pair, outer);
                for lane in lanes::set_bits(lanes::first_bits(may_be_outer(pair, outer), rows.end - start)) {
                    let [run, rest] =
                        window(self.bins, first_key + pair.inner, self.points.phi[start + lane], reach[lane] as i32);
                    tests[lane] += run.len() + rest.len();
                }
            }
            if tests.iter().any(|&tests| tests > most) {
                return true;
            }
        }
        false
    }
}

impl InnerHits {
    /// `outer` has the ranges of the outer hits in r and z.
    #[inline(always)]
    fn collect<S: Simd>(&mut self, simd: S, pair: &Pair, points: &Points, layer: Range<usize>, outer: [[f32; 2]; 2]) {
        let below = |phi: i32| layer.start + points.phi[layer.clone()].partition_point(|&own| own < phi);
        let margin = pair.max_dphi as i32 + 1;
        let runs = [(below(TURN - margin)..layer.end, -TURN), (layer.clone(), 0), (layer.start..below(margin), TURN)];
        let room = self.rows.len().max(runs.iter().map(|(run, _)| run.len()).sum::<usize>() + WIDTH);
        self.rows.resize(room, 0);
        self.columns.iter_mut().for_each(|column| column.resize(room, 0.0));
        let (rows, [r, z, phi, size]) = (&mut self.rows[..room], self.columns.each_mut().map(|own| &mut own[..room]));
        let (mut count, lane) = (0, u32x8::from_fn(simd, |lane| lane as u32));
        for (run, turn) in runs {
            for start in run.clone().step_by(WIDTH) {
                let (hits, own) = (ends(simd, points, start), lane + start as u32);
                let kept = may_be_inner(pair, hits) & may_reach(pair, hits, outer) & own.simd_lt(run.end as u32);
                let to = count..count + WIDTH;
                own.compress(kept).store_slice(&mut rows[to.clone()]);
                hits.r.compress(kept).store_slice(&mut r[to.clone()]);
                hits.z.compress(kept).store_slice(&mut z[to.clone()]);
                (hits.phi + turn as f32).compress(kept).store_slice(&mut phi[to.clone()]);
                hits.size.compress(kept).store_slice(&mut size[to]);
                count += kept.to_bitmask().count_ones() as usize;
            }
        }
        self.count = count;
        self.sector_starts.clear();
        self.sector_starts.resize(SECTORS + 1, 0);
        for place in (0..count).step_by(WIDTH) {
            self.sector_starts[sector_of(phi[place]) + 1] = place as u32;
        }
        self.sector_starts.iter_mut().fold(0, |before, start| {
            *start = before.max(*start);
            *start
        });
    }

    /// How many have a smaller azimuth.
    #[inline(always)]
    fn before<S: Simd>(&self, simd: S, phi: f32) -> usize {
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

    /// Tests the first `count` of the `outer` hits against all that any of them can reach.
    #[inline(always)]
    fn test<S: Simd>(
        &self,
        cuts: &DoubletCuts,
        pair: &Pair,
        outer: End<S>,
        count: usize,
        verdicts: &mut Vec<Verdicts>,
    ) {
        let (simd, cuts, pair) = (outer.r.simd, &{ *cuts }, &{ *pair });
        let counts = may_be_outer(pair, outer) & f32x8::from_fn(simd, |lane| lane as f32).simd_lt(count as f32);
        let reach = counts.select(reach(cuts, pair, outer), f32x8::splat(simd, f32::NEG_INFINITY));
        if counts.all_false() {
            return;
        }
        let (low, high) = ((outer.phi - reach).reduce_min(), (outer.phi + reach).reduce_max());
        let (first, end) = (self.before(simd, low), self.before(simd, high.next_up()));
        let [r, z, phi, size] = self.columns.each_ref().map(|column| &column[..end]);
        for start in (first..end).step_by(WIDTH) {
            let mut passed = i32x8::splat(simd, 0);
            for at in (start..end.min(start + WIDTH)).rev() {
                let inner = End {
                    r: f32x8::splat(simd, r[at]),
                    z: f32x8::splat(simd, z[at]),
                    phi: f32x8::splat(simd, phi[at]),
                    size: f32x8::splat(simd, size[at]),
                };
                // A lane that passes is -1.
                passed = passed + passed - is_doublet(cuts, pair, inner, outer, reach).to_vector();
            }
            let rows = u32x8::from_slice(simd, &self.rows[start..start + WIDTH]).to_array();
            verdicts.push(Verdicts { rows, passed: passed.to_array() });
        }
    }
}

/// Appends the doublets of a block of outer hits, and returns the most that one of them has.
#[inline(always)]
fn write<S: Simd>(
    simd: S,
    block: Range<usize>,
    scratch: &mut Scratch,
    by_hit: &mut DoubletsByHit,
    doublets: &mut Doublets,
) -> u32 {
    let room = scratch.found[0].len().max(scratch.verdicts.len() * WIDTH * WIDTH);
    scratch.found.iter_mut().for_each(|rows| rows.resize(room, 0));
    let [inner, outer] = scratch.found.each_mut().map(|rows| &mut rows[..room]);
    let (mut found, mut largest) = (0, 0);
    for (lane, row) in (0..WIDTH).zip(block) {
        let before = found;
        for Verdicts { rows, passed } in &scratch.verdicts {
            let bits = passed[lane] as u8;
            inner[found..found + WIDTH].copy_from_slice(&lanes::chosen(simd, bits, rows));
            outer[found..found + WIDTH].fill(row as u32);
            found += bits.count_ones() as usize;
        }
        (by_hit.count[row], by_hit.first[row]) = ((found - before) as u32, (doublets.inner.len() + before) as u32);
        largest = largest.max(found - before);
    }
    doublets.inner.extend_from_slice(&inner[..found]);
    doublets.outer.extend_from_slice(&outer[..found]);
    largest as u32
}
