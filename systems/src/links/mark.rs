//! Marks the doublets that have a link, on the CPU.
//!
//! A doublet has few partners, and few of them pass, so nested loops would spend their time on
//! mispredicted branches. Instead each test runs over a flat list and writes the next list.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::cuts::{circles_the_beam, is_aligned};
use super::{Linked, Rules};
use crate::doublets::{Doublets, DoubletsByHit};
use crate::hit_index::Points;
use crate::lanes::{self, Floats, LANES};
use crate::prelude::*;

/// Blocks that are tested in one go, so that the lists stay in the cache.
const BLOCKS_PER_ROUND: usize = 512;

/// An outer doublet with up to [`LANES`] of the doublets that end where it begins.
#[derive(Clone, Copy, Default)]
struct Block {
    outer: u32,
    first: u32,
    count: u32,
    tolerance2: f32,
}

#[derive(Default)]
pub(super) struct Scratch {
    /// Each doublet's step, padded by one block.
    dr: Vec<f32>,
    dz: Vec<f32>,
    /// For each point, the cuts of its layer.
    tolerance2: Vec<f32>,
    max_d0: Vec<f32>,
    /// The pairs of doublets that are aligned.
    inner: Vec<u32>,
    outer: Vec<u32>,
    pub found: FoundLinks,
}

/// The links as `[outer, inner]` doublets, in ascending order.
#[derive(Default)]
pub(super) struct FoundLinks {
    pub pairs: Vec<[u32; 2]>,
    event: usize,
    in_event: u32,
}

impl FoundLinks {
    /// Keeps one more of an event than its limit allows, which is enough to stop it.
    #[inline(always)]
    fn push(&mut self, pair: [u32; 2], doublets: &Doublets, limit: &Limit) {
        while pair[0] as usize >= doublets.event(self.event).end {
            (self.event, self.in_event) = (self.event + 1, 0);
        }
        if self.in_event <= limit.per_event {
            self.pairs.push(pair);
            self.in_event += 1;
        }
    }
}

pub(super) fn mark_linked(
    rules: &Rules,
    points: &Points,
    doublets: &Doublets,
    by_hit: &DoubletsByHit,
    scratch: &mut Scratch,
    linked: &mut Linked,
) {
    prepare(rules, points, doublets, scratch);
    linked.shape_like(doublets);
    scratch.found.pairs.clear();
    (scratch.found.event, scratch.found.in_event) = (0, 0);
    dispatch!(Level::new(), simd => mark_all(simd, rules, points, doublets, by_hit, scratch, linked));
}

#[inline(always)]
fn mark_all<S: Simd>(
    simd: S,
    rules: &Rules,
    points: &Points,
    doublets: &Doublets,
    by_hit: &DoubletsByHit,
    scratch: &mut Scratch,
    linked: &mut Linked,
) {
    let (mut list, mut blocks) = ([Block::default(); BLOCKS_PER_ROUND + 2], 0);
    for (row, &middle) in doublets.inner.iter().enumerate() {
        let (mut first, mut left) = (by_hit.first[middle as usize], by_hit.count[middle as usize]);
        if left == 0 {
            continue;
        }
        let tolerance2 = scratch.tolerance2[middle as usize];
        loop {
            // Two blocks are enough for nearly every doublet.
            for _ in 0..2 {
                let count = left.min(LANES as u32);
                list[blocks] = Block { outer: row as u32, first, count, tolerance2 };
                (blocks, first, left) = (blocks + usize::from(count > 0), first + count, left - count);
            }
            if blocks >= BLOCKS_PER_ROUND {
                let pairs = find_aligned(simd, rules, &list[..std::mem::take(&mut blocks)], scratch);
                mark_circles(simd, rules, points, doublets, pairs, scratch, linked);
            }
            if left == 0 {
                break;
            }
        }
    }
    let pairs = find_aligned(simd, rules, &list[..blocks], scratch);
    mark_circles(simd, rules, points, doublets, pairs, scratch, linked);
}

fn prepare(rules: &Rules, points: &Points, doublets: &Doublets, scratch: &mut Scratch) {
    scratch.dr.resize(doublets.rows() + LANES, 0.0);
    scratch.dz.resize(doublets.rows() + LANES, 0.0);
    let (r, z) = (&points.r[..], &points.z[..points.r.len()]);
    for ((dr, dz), (&inner, &outer)) in
        scratch.dr.iter_mut().zip(&mut scratch.dz).zip(doublets.inner.iter().zip(&doublets.outer))
    {
        (*dr, *dz) = (r[outer as usize] - r[inner as usize], z[outer as usize] - z[inner as usize]);
    }
    scratch.tolerance2.clear();
    scratch.max_d0.clear();
    for run in points.layer_key.chunk_by(|a, b| a == b) {
        let cuts = rules.layers[(run[0] % rules.cuts.layers) as usize];
        scratch.tolerance2.extend(std::iter::repeat_n(cuts.tolerance2, run.len()));
        scratch.max_d0.extend(std::iter::repeat_n(cuts.max_d0, run.len()));
    }
    scratch.inner.resize((BLOCKS_PER_ROUND + 3) * LANES, 0);
    scratch.outer.resize((BLOCKS_PER_ROUND + 3) * LANES, 0);
}

/// Returns the number of aligned pairs.
#[inline(always)]
fn find_aligned<S: Simd>(simd: S, rules: &Rules, blocks: &[Block], scratch: &mut Scratch) -> usize {
    let (dr, dz, inner_rows, outer_rows) =
        (&scratch.dr[..], &scratch.dz[..scratch.dr.len()], &mut scratch.inner[..], &mut scratch.outer[..]);
    let (error, mut pairs) = (rules.cuts.position_error, 0);
    for &Block { outer, first, count, tolerance2 } in blocks {
        let second = [Floats::splat(simd, dr[outer as usize]), Floats::splat(simd, dz[outer as usize])];
        let steps = [lanes::load(simd, dr, first as usize), lanes::load(simd, dz, first as usize)];
        let aligned = lanes::first_bits(is_aligned(steps, second, tolerance2, error), count as usize);
        outer_rows[pairs..pairs + LANES].fill(outer);
        pairs += lanes::write_set(simd, aligned, first, &mut inner_rows[pairs..]);
    }
    pairs
}

#[inline(always)]
fn mark_circles<S: Simd>(
    simd: S,
    rules: &Rules,
    points: &Points,
    doublets: &Doublets,
    pairs: usize,
    scratch: &mut Scratch,
    linked: &mut Linked,
) {
    let (mut x, mut y, mut max_d0) = ([[0.0; LANES]; 3], [[0.0; LANES]; 3], [0.0; LANES]);
    for (inner, outer) in scratch.inner[..pairs].chunks(LANES).zip(scratch.outer[..pairs].chunks(LANES)) {
        for (lane, (&inner, &outer)) in inner.iter().zip(outer).enumerate() {
            let hits = [doublets.inner[inner as usize], doublets.inner[outer as usize], doublets.outer[outer as usize]];
            for (place, hit) in hits.into_iter().enumerate() {
                (x[place][lane], y[place][lane]) = (points.x[hit as usize], points.y[hit as usize]);
            }
            max_d0[lane] = scratch.max_d0[hits[0] as usize];
        }
        let triplet = [
            [lanes::load(simd, &x[0], 0), lanes::load(simd, &y[0], 0)],
            [lanes::load(simd, &x[1], 0), lanes::load(simd, &y[1], 0)],
            [lanes::load(simd, &x[2], 0), lanes::load(simd, &y[2], 0)],
        ];
        let passed =
            lanes::first_bits(circles_the_beam(&rules.cuts, triplet, lanes::load(simd, &max_d0, 0)), inner.len());
        let mut set = [0; LANES];
        let count = lanes::write_set(simd, passed, 0, &mut set);
        for &lane in &set[..count] {
            let (inner, outer) = (inner[lane as usize], outer[lane as usize]);
            (linked.count[inner as usize], linked.count[outer as usize]) = (1, 1);
            scratch.found.push([outer, inner], doublets, &rules.link_limit);
        }
    }
}
