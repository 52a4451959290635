//! Finds the pairs of doublets that form a link, on the CPU.
//!
//! A doublet's partners are the doublets that end on its inner hit. It has few, and few of them pass, so nested loops
//! would spend their time on mispredicted branches. Instead each cut runs over a flat list and writes the next list.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::cuts::{is_aligned_in_rz, passes_circle_cuts};
use super::{Link, LinkFinder, LinkHit};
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
    link_hits: Vec<LinkHit>,
    /// The r and z of each doublet's inner hit.
    inner_r: Vec<f32>,
    inner_z: Vec<f32>,
    aligned: Vec<Aligned>,
    /// The contents of `aligned`, unpacked into a list of inner doublets and a list of outer ones.
    pairs: [Vec<u32>; 2],
    /// One bit for each doublet, set if it has a link.
    is_linked: Vec<u16>,
    /// The doublets that have a link, in ascending order.
    pub linked: Vec<u32>,
    /// The links, still as rows of the doublets. Those that share the outer doublet are in ascending order.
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
        let has_costly_doublets = by_hit.count.iter().copied().fold(0, u32::max) >= stage.allowance.unit;
        for event in 0..doublets.events() {
            if has_costly_doublets {
                let partners =
                    doublets.inner[doublets.event(event)].iter().map(|&middle| by_hit.count[middle as usize]);
                let most = stage.allowance.most_tests(notes, event, partners.map(|count| count as usize));
                let refused = self.link_hits[points.event(event)].iter_mut().filter(|hit| hit.count as usize > most);
                refused.for_each(|middle| middle.count = 0);
            }
            let first_link = self.links.len();
            let most_links = first_link + stage.link_ration.limit.per_event as usize;
            if !self.find_links(stage, doublets, event, |links| links.len() <= most_links) {
                self.links.truncate(first_link);
                self.find_rationed_links(stage, doublets, event, notes);
            }
        }
        dispatch!(Level::new(), simd => self.list_linked(simd));
    }

    /// Appends an event's links. After each round it shows the list to `goes_on`, and returns false if that does.
    fn find_links(
        &mut self,
        stage: &LinkFinder,
        doublets: &Doublets,
        event: usize,
        mut goes_on: impl FnMut(&mut Vec<Link>) -> bool,
    ) -> bool {
        let rows = doublets.event(event);
        // No doublet ends on a point before this one, so the doublets that begin there have no partners.
        let first_middle = doublets.outer.get(rows.start).copied().unwrap_or(0);
        rows.clone().step_by(ROUND).all(|start| {
            self.run_round(stage, doublets, start..rows.end.min(start + ROUND), first_middle);
            goes_on(&mut self.links)
        })
    }

    fn run_round(&mut self, stage: &LinkFinder, doublets: &Doublets, rows: Range<usize>, first_middle: u32) {
        dispatch!(Level::new(), simd => {
            self.find_aligned(simd, stage, doublets, rows, first_middle);
            self.keep_circles(simd, stage, doublets);
        });
    }

    /// Searches an event with too many links twice: to count those of each doublet, and to keep those within the cap.
    #[cold]
    fn find_rationed_links(&mut self, stage: &LinkFinder, doublets: &Doublets, event: usize, notes: &mut Notes) {
        let ration = &stage.link_ration;
        let rows = doublets.event(event);
        let mut kept = self.links.len();
        let mut counts = vec![0; rows.len()];
        let mut total = 0;
        let is_counted = self.find_links(stage, doublets, event, |links| {
            total += links.len() - kept;
            links.drain(kept..).for_each(|link| counts[link.outer as usize - rows.start] += 1);
            total <= ration.max_counted as usize
        });
        let Some(cap) = is_counted.then(|| ration.cap(&counts)).flatten() else {
            return notes.stop(event, ration.limit.note);
        };
        notes.give_up_part(event, ration.limit.note);
        self.find_links(stage, doublets, event, |links| {
            let of_round = links.split_off(kept);
            links.extend(of_round.into_iter().filter(|link| counts[link.outer as usize - rows.start] <= cap));
            kept = links.len();
            true
        });
    }

    /// Lays out the hits so that the cuts can load them quickly, and clears the marks.
    fn prepare(&mut self, stage: &LinkFinder, points: &Points, doublets: &Doublets, by_hit: &DoubletsByHit) {
        self.link_hits.clear();
        for run in points.layer_key.chunk_by(|a, b| a == b) {
            let cuts = stage.layers[(run[0] % stage.cuts.layers) as usize];
            let rows = self.link_hits.len()..self.link_hits.len() + run.len();
            let [r, z, x, y] = [&points.r, &points.z, &points.x, &points.y].map(|column| &column[rows.clone()]);
            let (first, count) = (&by_hit.first[rows.clone()], &by_hit.count[rows]);
            self.link_hits.extend((0..run.len()).map(|row| LinkHit {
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
        for ((inner_r, inner_z), &inner) in self.inner_r.iter_mut().zip(&mut self.inner_z).zip(&doublets.inner) {
            (*inner_r, *inner_z) = (r[inner as usize], z[inner as usize]);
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
        let mut outers = [0; ROUND + LANES];
        let mut count = 0;
        for start in rows.clone().step_by(LANES) {
            let middles: Words<S> = lanes::read(simd, &doublets.inner, start);
            let bits = lanes::first_bits(middles.simd_ge(first_middle), rows.end - start);
            count += lanes::write_set(simd, bits, start as u32, &mut outers[count..]);
        }
        let (inner_r, inner_z) = (&self.inner_r[..], &self.inner_z[..self.inner_r.len()]);
        let (middles, lasts) = (&doublets.inner[..], &doublets.outer[..doublets.inner.len()]);
        let link_hits = &self.link_hits[..];
        let position_error = stage.cuts.position_error;
        let mut tested = 0;
        let mut found = 0;
        // Each pass tests the next block of partners of every doublet that still has some.
        while count > 0 {
            self.aligned.resize(self.aligned.len().max(found + count), Aligned::default());
            let aligned = &mut self.aligned[..];
            let mut unfinished = 0;
            for index in 0..count {
                let outer = outers[index % ROUND];
                let middle = &link_hits[middles[outer as usize] as usize];
                let last = &link_hits[lasts[outer as usize] as usize];
                let first = middle.first as usize + tested;
                let untested = middle.count as usize - tested;
                let (r, z) = (Floats::splat(simd, last.r), Floats::splat(simd, last.z));
                let chord = [
                    r - Floats::from_slice(simd, &inner_r[first..first + LANES]),
                    z - Floats::from_slice(simd, &inner_z[first..first + LANES]),
                ];
                let second = [r - middle.r, z - middle.z];
                let passed = is_aligned_in_rz(chord, second, middle.tolerance2, position_error);
                let bits = lanes::first_bits(passed, untested);
                // Both lists are always written, and grow only if the entry is wanted. That avoids two branches.
                aligned[found] = Aligned { outer, first: first as u32, bits };
                found += usize::from(bits != 0);
                outers[unfinished % ROUND] = outer;
                unfinished += usize::from(untested > LANES);
            }
            count = unfinished;
            tested += LANES;
        }
        self.aligned.truncate(found);
    }

    /// Applies the circle cuts to the aligned pairs, and records those that pass as links.
    #[inline(always)]
    fn keep_circles<S: Simd>(&mut self, simd: S, stage: &LinkFinder, doublets: &Doublets) {
        let room = self.pairs[0].len().max((self.aligned.len() + 1) * LANES);
        self.pairs.iter_mut().for_each(|rows| rows.resize(room, 0));
        let [inners, outers] = self.pairs.each_mut().map(|rows| &mut rows[..room]);
        let mut pairs = 0;
        for &Aligned { outer, first, bits } in &self.aligned {
            outers[pairs..pairs + LANES].fill(outer);
            pairs += lanes::write_set(simd, bits, first, &mut inners[pairs..pairs + LANES]);
        }
        let (middles, lasts) = (&doublets.inner[..], &doublets.outer[..doublets.inner.len()]);
        let link_hits = &self.link_hits[..];
        let mut gathered = [[0.0; LANES]; 7];
        for (inners, outers) in inners[..pairs].chunks(LANES).zip(outers[..pairs].chunks(LANES)) {
            for (lane, (&inner, &outer)) in (0..LANES).zip(inners.iter().zip(outers)) {
                let first = &link_hits[middles[inner as usize] as usize];
                let middle = &link_hits[middles[outer as usize] as usize];
                let last = &link_hits[lasts[outer as usize] as usize];
                let values = [first.x, first.y, middle.x, middle.y, last.x, last.y, first.max_d0];
                gathered.iter_mut().zip(values).for_each(|(column, value)| column[lane] = value);
            }
            let [x1, y1, x2, y2, x3, y3, max_d0] = lanes::blocks(simd, &gathered);
            let passed = passes_circle_cuts(&stage.cuts, [[x1, y1], [x2, y2], [x3, y3]], max_d0);
            for lane in lanes::set_bits(lanes::first_bits(passed, inners.len())) {
                for doublet in [inners[lane] as usize, outers[lane] as usize] {
                    self.is_linked[doublet / LANES] |= 1 << (doublet % LANES);
                }
                self.links.push(Link { cell: inners[lane], outer: outers[lane] });
            }
        }
    }

    /// Turns the bits of `is_linked` into the list `linked`.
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
