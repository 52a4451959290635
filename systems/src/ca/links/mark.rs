//! Finds the pairs of doublets that form a link, on the CPU.
//!
//! A doublet has few partners, and few of them pass, so nested loops would spend their time on
//! mispredicted branches. Instead each test runs over a flat list and writes the next list.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::cuts::{circles_the_beam, is_aligned};
use super::{Joint, Link, LinkFinder};
use crate::ca::doublets::{Doublets, DoubletsByHit};
use crate::ca::hit_index::Points;
use crate::physics::lanes::{self, Floats, LANES, Words};
use crate::prelude::*;

/// Doublets that are tested in one go, so that the lists stay in the cache.
const ROUND: usize = 1024;

/// An outer doublet, and which of the [`LANES`] doublets from `first` are aligned with it.
#[derive(Clone, Copy, Default)]
struct Aligned {
    outer: u32,
    first: u32,
    bits: u32,
}

#[derive(Default)]
pub(super) struct Marker {
    joints: Vec<Joint>,
    /// The r and z of each doublet's inner hit.
    inner_r: Vec<f32>,
    inner_z: Vec<f32>,
    aligned: Vec<Aligned>,
    /// The same as pairs of an inner and an outer doublet.
    pairs: [Vec<u32>; 2],
    /// A bit for each doublet.
    is_linked: Vec<u16>,
    /// The doublets that have a link, in ascending order.
    pub linked: Vec<u32>,
    /// As rows of the doublets. Those with the same outer one are in ascending order.
    pub links: Vec<Link>,
}

impl Marker {
    pub fn mark(
        &mut self,
        stage: &LinkFinder,
        points: &Points,
        doublets: &Doublets,
        by_hit: &DoubletsByHit,
        notes: &mut Notes,
    ) {
        self.prepare(stage, points, doublets, by_hit);
        if by_hit.count.iter().copied().fold(0, u32::max) >= stage.allowance.unit {
            for (row, &middle) in doublets.inner.iter().enumerate() {
                stage.allowance.covers(notes, doublets, row, by_hit.count[middle as usize] as usize);
            }
        }
        dispatch!(Level::new(), simd => {
            for event in 0..doublets.events() {
                // The doublets that begin before this point, mostly on the innermost layer, continue none.
                let first_middle = doublets.outer.get(doublets.event(event).start).copied().unwrap_or(0);
                let most_links = self.links.len() + stage.link_limit.per_event as usize;
                let rows = doublets.event(event);
                for start in rows.clone().step_by(ROUND) {
                    if notes.is_stopped(event) {
                        break;
                    }
                    self.find_aligned(simd, stage, doublets, start..rows.end.min(start + ROUND), first_middle);
                    self.keep_circles(simd, stage, doublets);
                    if self.links.len() > most_links {
                        notes.stop(event, stage.link_limit.note);
                    }
                }
            }
            self.list_linked(simd);
        });
    }

    fn prepare(&mut self, stage: &LinkFinder, points: &Points, doublets: &Doublets, by_hit: &DoubletsByHit) {
        self.joints.clear();
        for run in points.layer_key.chunk_by(|a, b| a == b) {
            let (cuts, rows) =
                (stage.layers[(run[0] % stage.cuts.layers) as usize], self.joints.len()..self.joints.len() + run.len());
            let [r, z, x, y] = [&points.r, &points.z, &points.x, &points.y].map(|column| &column[rows.clone()]);
            let (first, count) = (&by_hit.first[rows.clone()], &by_hit.count[rows]);
            self.joints.extend((0..run.len()).map(|row| Joint {
                r: r[row],
                z: z[row],
                first: first[row],
                count: count[row],
                x: x[row],
                y: y[row],
                tolerance2: cuts.tolerance2,
                max_d0: cuts.max_d0,
            }));
        }
        let room = self.inner_r.len().max(doublets.rows() + LANES);
        self.inner_r.resize(room, 0.0);
        self.inner_z.resize(room, 0.0);
        let (r, z) = (&points.r[..], &points.z[..points.r.len()]);
        for ((own_r, own_z), &inner) in self.inner_r.iter_mut().zip(&mut self.inner_z).zip(&doublets.inner) {
            (*own_r, *own_z) = (r[inner as usize], z[inner as usize]);
        }
        self.is_linked.clear();
        self.is_linked.resize(doublets.rows().div_ceil(LANES), 0);
        self.links.clear();
    }

    /// Lists the doublets that are aligned with those of `rows`.
    #[inline(always)]
    fn find_aligned<S: Simd>(
        &mut self,
        simd: S,
        stage: &LinkFinder,
        doublets: &Doublets,
        rows: Range<usize>,
        first_middle: u32,
    ) {
        let (mut outers, mut count) = ([0; ROUND + LANES], 0);
        for start in rows.clone().step_by(LANES) {
            let middles: Words<S> = lanes::read(simd, &doublets.inner, start);
            let bits = lanes::first_bits(middles.simd_ge(first_middle), rows.end - start);
            count += lanes::write_set(simd, bits, start as u32, &mut outers[count..]);
        }
        let (inner_r, inner_z) = (&self.inner_r[..], &self.inner_z[..self.inner_r.len()]);
        let (middles, lasts, joints) = (&doublets.inner[..], &doublets.outer[..doublets.inner.len()], &self.joints[..]);
        let (error, mut skipped, mut found) = (stage.cuts.position_error, 0, 0);
        // Each pass takes the next block of every doublet that has more partners.
        while count > 0 {
            self.aligned.resize(self.aligned.len().max(found + count), Aligned::default());
            let (aligned, mut unfinished) = (&mut self.aligned[..], 0);
            for index in 0..count {
                let outer = outers[index % ROUND];
                let (middle, last) =
                    (&joints[middles[outer as usize] as usize], &joints[lasts[outer as usize] as usize]);
                let (first, left) = (middle.first as usize + skipped, middle.count as usize - skipped);
                let (r, z) = (Floats::splat(simd, last.r), Floats::splat(simd, last.z));
                let chord = [
                    r - Floats::from_slice(simd, &inner_r[first..first + LANES]),
                    z - Floats::from_slice(simd, &inner_z[first..first + LANES]),
                ];
                let bits =
                    lanes::first_bits(is_aligned(chord, [r - middle.r, z - middle.z], middle.tolerance2, error), left);
                aligned[found] = Aligned { outer, first: first as u32, bits };
                found += usize::from(bits != 0);
                outers[unfinished % ROUND] = outer;
                unfinished += usize::from(left > LANES);
            }
            (count, skipped) = (unfinished, skipped + LANES);
        }
        self.aligned.truncate(found);
    }

    /// Keeps the aligned pairs whose circle passes too.
    #[inline(always)]
    fn keep_circles<S: Simd>(&mut self, simd: S, stage: &LinkFinder, doublets: &Doublets) {
        let room = self.pairs[0].len().max((self.aligned.len() + 1) * LANES);
        self.pairs.iter_mut().for_each(|rows| rows.resize(room, 0));
        let ([inners, outers], mut pairs) = (self.pairs.each_mut().map(|rows| &mut rows[..room]), 0);
        for &Aligned { outer, first, bits } in &self.aligned {
            outers[pairs..pairs + LANES].fill(outer);
            pairs += lanes::write_set(simd, bits, first, &mut inners[pairs..pairs + LANES]);
        }
        let (middles, lasts, joints) = (&doublets.inner[..], &doublets.outer[..doublets.inner.len()], &self.joints[..]);
        let mut gathered = [[0.0; LANES]; 7];
        for (inners, outers) in inners[..pairs].chunks(LANES).zip(outers[..pairs].chunks(LANES)) {
            for (lane, (&inner, &outer)) in (0..LANES).zip(inners.iter().zip(outers)) {
                let first = &joints[middles[inner as usize] as usize];
                let (middle, last) =
                    (&joints[middles[outer as usize] as usize], &joints[lasts[outer as usize] as usize]);
                let own = [first.x, first.y, middle.x, middle.y, last.x, last.y, first.max_d0];
                gathered.iter_mut().zip(own).for_each(|(column, value)| column[lane] = value);
            }
            let [x1, y1, x2, y2, x3, y3, max_d0] = lanes::blocks(simd, &gathered);
            let passed = circles_the_beam(&stage.cuts, [[x1, y1], [x2, y2], [x3, y3]], max_d0);
            for lane in lanes::set_bits(lanes::first_bits(passed, inners.len())) {
                for doublet in [inners[lane] as usize, outers[lane] as usize] {
                    self.is_linked[doublet / LANES] |= 1 << (doublet % LANES);
                }
                self.links.push(Link { cell: inners[lane], outer: outers[lane] });
            }
        }
    }

    #[inline(always)]
    fn list_linked<S: Simd>(&mut self, simd: S) {
        self.linked.resize(self.is_linked.iter().map(|bits| bits.count_ones() as usize).sum::<usize>() + LANES, 0);
        let mut count = 0;
        for (block, &bits) in self.is_linked.iter().enumerate() {
            count += lanes::write_set(simd, bits.into(), (block * LANES) as u32, &mut self.linked[count..]);
        }
        self.linked.truncate(count);
    }
}
