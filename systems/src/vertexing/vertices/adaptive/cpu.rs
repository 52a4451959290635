//! The mixture's fit on the CPU.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::Adaptive;
use crate::physics::lanes::{self, Floats, LANES, Mask, Words, ln};
use crate::prelude::*;
use crate::vertexing::vertices::{Line, Site, Sites};

/// A track's likelihood is (1 + chi2 / this)^-4: a Gaussian core with Student's tails.
const TAIL_CHI2: f32 = 8.0;
/// Fits of a trial split.
const SPLIT_ITERATIONS: u32 = 4;
/// A smaller share of tracks cannot make two vertices.
const LEAST_SHARE_TO_SPLIT: f32 = 3.0;
const SQRT_TAU: f32 = 2.506_628;
/// A vertex with a smaller share of tracks has faded away.
const LEAST_SHARE: f32 = 1e-3;

#[derive(Clone, Copy, Default)]
struct Vertex {
    z: f32,
    /// The tracks that it holds, each counted by its probability.
    share: f32,
    /// One over the variance of z.
    weight: f32,
}

/// What a vertex becomes in the next round.
#[derive(Clone, Copy)]
enum Fate {
    Removed,
    Kept(Vertex),
    Split([Vertex; 2]),
}

#[derive(Default)]
pub(in crate::vertexing::vertices) struct Scratch {
    /// Of one event, in order of z.
    vertices: Vec<Vertex>,
    fates: Vec<Fate>,
    /// Each track's likelihood from the background, ...
    background: Vec<f32>,
    /// ... from that and all vertices, ...
    total: Vec<f32>,
    /// ... and from the likeliest vertex.
    most: Vec<f32>,
}

pub(in crate::vertexing::vertices) fn compute(
    adaptive: &Adaptive,
    line: &mut Line,
    sites: &mut Sites,
    scratch: &mut Scratch,
) {
    for event in 0..line.events() {
        let rows = line.event(event);
        let peaks = rows.clone().filter(|&row| line.cluster[row] as usize == row);
        scratch.vertices.clear();
        scratch.vertices.extend(peaks.map(|row| Vertex {
            z: line.z[row],
            share: line.density[row] as f32 + 1.0,
            weight: 0.0,
        }));
        let (z, variance, pt2) = (&line.z[rows.clone()], &line.variance[rows.clone()], &line.pt2[rows.clone()]);
        scratch.background.clear();
        scratch.background.extend(variance.iter().map(|variance| adaptive.noise_density * SQRT_TAU * variance.sqrt()));
        let homes = &mut line.vertex[rows.clone()];
        dispatch!(Level::new(), simd => {
            let mut fit = EventFit { simd, adaptive, z, variance, own: &mut *scratch };
            for round in 0..=adaptive.rounds {
                fit.iterate();
                if round < adaptive.rounds {
                    fit.review_all();
                }
            }
            fit.attach(rows.start, homes);
            for (row, &vertex) in rows.zip(&fit.own.vertices) {
                sites.set(row, fit.finish(vertex, row as u32, pt2, homes));
            }
        });
    }
}

struct EventFit<'a, S: Simd> {
    simd: S,
    adaptive: &'a Adaptive,
    z: &'a [f32],
    variance: &'a [f32],
    own: &'a mut Scratch,
}

/// A block of the tracks near one vertex. Lanes past the last of them have no likelihood.
#[derive(Clone, Copy)]
struct Near<S: Simd> {
    counts: Mask<S>,
    distance: Floats<S>,
    variance: Floats<S>,
    total: Floats<S>,
}

impl<S: Simd> Near<S> {
    /// How much each track's weight is damped at a vertex, and that vertex's term in its likelihood.
    #[inline(always)]
    fn seen_from(self, shift: f32, share: f32) -> [Floats<S>; 2] {
        let (distance, tail) = (self.distance - shift, self.variance * TAIL_CHI2);
        let damping = self.counts.select(tail / distance.mul_add(distance, tail), Floats::splat(tail.simd, 0.0));
        [damping, share * ((damping * damping) * (damping * damping))]
    }
}

/// Sums over the tracks of one vertex, relative to its z.
#[derive(Clone, Copy)]
struct Sums<S: Simd> {
    share: Floats<S>,
    weight: Floats<S>,
    moment: Floats<S>,
}

impl<S: Simd> Sums<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        let zero = Floats::splat(simd, 0.0);
        Self { share: zero, weight: zero, moment: zero }
    }

    #[inline(always)]
    fn add(&mut self, near: Near<S>, [damping, term]: [Floats<S>; 2], total: Floats<S>) {
        let probability = term / total;
        let weight = probability * damping / near.variance;
        *self = Self {
            share: self.share + probability,
            weight: self.weight + weight,
            moment: weight.mul_add(near.distance, self.moment),
        };
    }

    #[inline(always)]
    fn vertex(self) -> Vertex {
        let (share, weight) = (self.share.reduce_sum(), self.weight.reduce_sum());
        Vertex { z: if share > LEAST_SHARE { self.moment.reduce_sum() / weight } else { 0.0 }, share, weight }
    }
}

impl<S: Simd> EventFit<'_, S> {
    fn reach_of(&self, vertex: Vertex) -> Range<usize> {
        let first = self.z.partition_point(|&own| vertex.z - own > self.adaptive.reach);
        first..self.z.partition_point(|&own| own - vertex.z <= self.adaptive.reach)
    }

    #[inline(always)]
    fn near(&self, vertex: Vertex, start: usize, end: usize) -> Near<S> {
        let (simd, counts, one) = (self.simd, lanes::first(self.simd, end - start), Floats::splat(self.simd, 1.0));
        Near {
            counts,
            distance: lanes::load(simd, self.z, start) - vertex.z,
            variance: counts.select(lanes::load(simd, self.variance, start), one),
            total: counts.select(lanes::load(simd, &self.own.total, start), one),
        }
    }

    #[inline(always)]
    fn iterate(&mut self) {
        for iteration in 0..=self.adaptive.iterations {
            self.own.total.clone_from(&self.own.background);
            for index in 0..self.own.vertices.len() {
                let (vertex, tracks) = (self.own.vertices[index], self.reach_of(self.own.vertices[index]));
                for start in tracks.clone().step_by(LANES) {
                    let [_, term] = self.near(vertex, start, tracks.end).seen_from(0.0, vertex.share);
                    lanes::store(lanes::load(self.simd, &self.own.total, start) + term, &mut self.own.total, start);
                }
            }
            if iteration < self.adaptive.iterations {
                for index in 0..self.own.vertices.len() {
                    self.own.vertices[index] = self.maximise(self.own.vertices[index]);
                }
            }
        }
    }

    #[inline(always)]
    fn maximise(&self, vertex: Vertex) -> Vertex {
        let (tracks, mut sums) = (self.reach_of(vertex), Sums::new(self.simd));
        for start in tracks.clone().step_by(LANES) {
            let near = self.near(vertex, start, tracks.end);
            sums.add(near, near.seen_from(0.0, vertex.share), near.total);
        }
        let moved = sums.vertex();
        Vertex { z: vertex.z + moved.z, ..moved }
    }

    /// The tracks' likelihood without a vertex that has this `term` in it.
    #[inline(always)]
    fn others(&self, near: Near<S>, term: Floats<S>, start: usize) -> Floats<S> {
        near.counts.select((near.total - term).max(lanes::load(self.simd, &self.own.background, start)), near.total)
    }

    #[inline(always)]
    fn review_all(&mut self) {
        self.own.fates.clear();
        for index in 0..self.own.vertices.len() {
            let fate = self.review(self.own.vertices[index]);
            self.own.fates.push(fate);
        }
        rebuild(self.adaptive, &self.own.fates, self.z.len(), &mut self.own.vertices);
    }

    /// Weighs the vertex against nothing and against two halves, with all others held fixed.
    #[inline(always)]
    fn review(&self, vertex: Vertex) -> Fate {
        let (tracks, zero) = (self.reach_of(vertex), Floats::splat(self.simd, 0.0));
        let (mut gain, mut spread) = (zero, zero);
        for start in tracks.clone().step_by(LANES) {
            let near = self.near(vertex, start, tracks.end);
            let [_, term] = near.seen_from(0.0, vertex.share);
            gain += ln(near.total / self.others(near, term, start));
            spread += term / near.total * near.distance * near.distance / near.variance;
        }
        if !(gain.reduce_sum() - vertex.share >= self.adaptive.keep_gain && vertex.share > LEAST_SHARE) {
            return Fate::Removed;
        }
        if self.adaptive.splits == 0 || vertex.share < LEAST_SHARE_TO_SPLIT {
            return Fate::Kept(vertex);
        }
        let width = (spread.reduce_sum() / vertex.weight).sqrt();
        let (mut halves, mut gain) =
            ([-width, width].map(|z| Vertex { z, share: 0.5 * vertex.share, weight: 0.0 }), zero);
        for iteration in 0..=SPLIT_ITERATIONS {
            let mut sums = [Sums::new(self.simd); 2];
            for start in tracks.clone().step_by(LANES) {
                let near = self.near(vertex, start, tracks.end);
                let (low, high) =
                    (near.seen_from(halves[0].z, halves[0].share), near.seen_from(halves[1].z, halves[1].share));
                let total = self.others(near, near.seen_from(0.0, vertex.share)[1], start) + low[1] + high[1];
                if iteration < SPLIT_ITERATIONS {
                    sums[0].add(near, low, total);
                    sums[1].add(near, high, total);
                } else {
                    gain += ln(total / near.total);
                }
            }
            if iteration < SPLIT_ITERATIONS {
                halves = [sums[0].vertex(), sums[1].vertex()];
            }
        }
        if gain.reduce_sum() + vertex.share - halves[0].share - halves[1].share >= self.adaptive.split_gain {
            Fate::Split(halves.map(|half| Vertex { z: vertex.z + half.z, ..half }))
        } else {
            Fate::Kept(vertex)
        }
    }

    /// Gives each track the row of its likeliest vertex. Those rows begin at `first_row`.
    #[inline(always)]
    fn attach(&mut self, first_row: usize, homes: &mut [u32]) {
        homes.fill(NONE);
        self.own.most.clear();
        self.own.most.extend(self.own.total.iter().map(|total| self.adaptive.min_probability * total));
        for index in 0..self.own.vertices.len() {
            let (vertex, tracks) = (self.own.vertices[index], self.reach_of(self.own.vertices[index]));
            for start in tracks.clone().step_by(LANES) {
                let [_, term] = self.near(vertex, start, tracks.end).seen_from(0.0, vertex.share);
                let (most, home) =
                    (lanes::load(self.simd, &self.own.most, start), lanes::read(self.simd, homes, start));
                lanes::store(
                    term.simd_gt(most).select(Words::splat(self.simd, (first_row + index) as u32), home),
                    homes,
                    start,
                );
                lanes::store(term.max(most), &mut self.own.most, start);
            }
        }
    }

    /// The error counts each track by the square of its probability: one that may belong elsewhere
    /// says less than its share suggests. It grows if the tracks scatter more than they should.
    #[inline(always)]
    fn finish(&self, vertex: Vertex, row: u32, pt2: &[f32], homes: &mut [u32]) -> Site {
        let (tracks, zero) = (self.reach_of(vertex), Floats::splat(self.simd, 0.0));
        let (mut weight, mut chi2, mut sum_pt2, mut count) = (zero, zero, zero, 0);
        for start in tracks.clone().step_by(LANES) {
            let near = self.near(vertex, start, tracks.end);
            let [damping, term] = near.seen_from(0.0, vertex.share);
            weight += (term / near.total) * (term / near.total) * damping / near.variance;
            let is_own = lanes::read::<S, Words<S>>(self.simd, homes, start).simd_eq(row) & near.counts;
            chi2 += is_own.select(near.distance * near.distance / near.variance, zero);
            sum_pt2 += is_own.select(lanes::load(self.simd, pt2, start), zero);
            count += is_own.to_bitmask().count_ones();
        }
        let (weight, chi2, ndof) = (weight.reduce_sum(), chi2.reduce_sum(), count.max(1) - 1);
        let is_vertex = count >= self.adaptive.min_tracks && weight >= self.adaptive.min_weight;
        if !is_vertex {
            homes[tracks].iter_mut().filter(|home| **home == row).for_each(|home| *home = NONE);
        }
        let weight = weight / (chi2 / ndof.max(1) as f32).max(1.0);
        Site {
            is_vertex: is_vertex.into(),
            z: vertex.z,
            weight,
            chi2,
            ndof,
            sum_pt2: sum_pt2.reduce_sum(),
            ..Site::default()
        }
    }
}

/// Replaces the vertices by their successors, in order of z. There are never more than `tracks`.
fn rebuild(adaptive: &Adaptive, fates: &[Fate], tracks: usize, vertices: &mut Vec<Vertex>) {
    vertices.clear();
    // The weight of the latest vertex, if it may be merged.
    let mut open_weight = 0.0;
    for fate in fates {
        let successors = match fate {
            Fate::Removed => &[][..],
            Fate::Kept(vertex) => std::slice::from_ref(vertex),
            Fate::Split(halves) => halves,
        };
        if let ([own], Some(latest)) = (successors, vertices.last_mut())
            && open_weight > 0.0
            && (own.z - latest.z).powi(2) * open_weight * own.weight < adaptive.merge_chi2 * (open_weight + own.weight)
        {
            latest.z += (own.z - latest.z) * own.weight / (open_weight + own.weight);
            latest.share += own.share;
            open_weight = 0.0;
            continue;
        }
        for own in successors.iter().take(tracks - vertices.len()) {
            let place = vertices.iter().rposition(|other| other.z <= own.z).map_or(0, |before| before + 1);
            open_weight = if successors.len() == 1 && place == vertices.len() { own.weight } else { 0.0 };
            vertices.insert(place, *own);
        }
    }
}
