//! The mixture's fit on the CPU.

use std::ops::Range;

use helixa_core::primitives::{compact_on_cpu, scan_on_cpu};

use super::{Adaptive, Component, Mixture, Peaks};
use crate::prelude::*;
use crate::vertices::{Line, Site, Sites};

/// A track's likelihood is (1 + chi2 / this)^-4: a Gaussian core with Student's tails.
const TAIL_CHI2: f32 = 8.0;
/// Fits of a trial split.
const SPLIT_ITERATIONS: u32 = 4;
/// A smaller share of tracks cannot make two vertices.
const LEAST_SHARE_TO_SPLIT: f32 = 3.0;
const SQRT_TAU: f32 = 2.506_628;
/// A vertex with a smaller share of tracks has faded away.
const LEAST_SHARE: f32 = 1e-3;

pub(in crate::vertices) fn compute(
    adaptive: &Adaptive,
    line: &mut Line,
    mixture: &mut Mixture,
    peaks: &mut Peaks,
    sites: &mut Sites,
    notes: &mut Notes,
) {
    mixture.shape_like(line);
    mixture
        .is_peak
        .iter_mut()
        .zip(&line.cluster)
        .zip(0..)
        .for_each(|((is_peak, &root), row)| *is_peak = (root == row).into());
    scan_on_cpu(line.offsets().ranges(), &mut mixture.is_peak, &mut mixture.peak, peaks, None, notes);
    compact_on_cpu(&mixture.is_peak, &mixture.peak, &mut peaks.source);
    for event in 0..line.events() {
        let (tracks, count) = (line.event(event), peaks.event(event).len());
        for (row, &peak) in tracks.clone().zip(&peaks.source[peaks.event(event)]) {
            (mixture.z[row], mixture.share[row]) = (line.z[peak as usize], line.density[peak as usize] as f32 + 1.0);
        }
        let mut fit = EventFit { adaptive, line, mixture, vertices: tracks.start..tracks.start + count, tracks };
        for _ in 0..adaptive.rounds {
            fit.iterate();
            fit.vertices.clone().for_each(|vertex| fit.review(vertex));
            fit.rebuild();
        }
        fit.iterate();
        fit.tracks.clone().for_each(|track| fit.attach(track));
        fit.vertices.clone().for_each(|vertex| sites.set(vertex, fit.finish(vertex)));
    }
}

struct EventFit<'a> {
    adaptive: &'a Adaptive,
    line: &'a mut Line,
    mixture: &'a mut Mixture,
    tracks: Range<usize>,
    vertices: Range<usize>,
}

/// Sums over the tracks of one vertex, relative to its z.
#[derive(Clone, Copy, Default)]
struct Sums {
    share: f32,
    weight: f32,
    moment: f32,
}

impl Sums {
    fn add(&mut self, probability: f32, damping: f32, distance: f32, variance: f32) {
        let weight = probability * damping / variance;
        (self.share, self.weight, self.moment) =
            (self.share + probability, self.weight + weight, self.moment + weight * distance);
    }

    fn shift(self) -> f32 {
        if self.share > LEAST_SHARE { self.moment / self.weight } else { 0.0 }
    }
}

/// How much a track's weight is damped at a distance, and its likelihood there.
fn likelihood(distance: f32, variance: f32) -> (f32, f32) {
    let damping = TAIL_CHI2 * variance / (TAIL_CHI2 * variance + distance * distance);
    (damping, (damping * damping) * (damping * damping))
}

impl EventFit<'_> {
    /// Those of `rows` whose place in `column` is within reach of `z`.
    fn near(&self, column: &[f32], rows: &Range<usize>, z: f32) -> Range<usize> {
        let first = rows.start + column[rows.clone()].partition_point(|&own| z - own > self.adaptive.reach);
        first..first + column[first..rows.end].partition_point(|&own| own - z <= self.adaptive.reach)
    }

    fn near_tracks(&self, vertex: usize) -> Range<usize> {
        self.near(&self.line.z, &self.tracks, self.mixture.z[vertex])
    }

    fn term(&self, track: usize, vertex: usize) -> f32 {
        self.mixture.share[vertex]
            * likelihood(self.line.z[track] - self.mixture.z[vertex], self.line.variance[track]).1
    }

    fn background(&self, track: usize) -> f32 {
        self.adaptive.noise_density * SQRT_TAU * self.line.variance[track].sqrt()
    }

    fn iterate(&mut self) {
        for _ in 0..self.adaptive.iterations {
            self.expect();
            self.vertices.clone().for_each(|vertex| self.maximise(vertex));
        }
        self.expect();
    }

    fn expect(&mut self) {
        self.tracks.clone().for_each(|track| self.mixture.total[track] = self.background(track));
        for vertex in self.vertices.clone() {
            self.near_tracks(vertex).for_each(|track| self.mixture.total[track] += self.term(track, vertex));
        }
    }

    fn maximise(&mut self, vertex: usize) {
        let mut sums = Sums::default();
        for track in self.near_tracks(vertex) {
            let (distance, variance) = (self.line.z[track] - self.mixture.z[vertex], self.line.variance[track]);
            let (damping, likelihood) = likelihood(distance, variance);
            sums.add(self.mixture.share[vertex] * likelihood / self.mixture.total[track], damping, distance, variance);
        }
        self.mixture.z[vertex] += sums.shift();
        (self.mixture.share[vertex], self.mixture.weight[vertex]) = (sums.share, sums.weight);
    }

    /// The track's likelihood without this vertex.
    fn others(&self, track: usize, vertex: usize) -> f32 {
        (self.mixture.total[track] - self.term(track, vertex)).max(self.background(track))
    }

    /// Weighs the vertex against nothing and against two halves, with all others held fixed.
    fn review(&mut self, vertex: usize) {
        let (own, tracks) = (self.mixture.row(vertex), self.near_tracks(vertex));
        let (mut gain, mut spread) = (-own.share, 0.0);
        for track in tracks.clone() {
            gain += (self.mixture.total[track] / self.others(track, vertex)).ln();
            let distance = self.line.z[track] - own.z;
            spread +=
                self.term(track, vertex) / self.mixture.total[track] * distance * distance / self.line.variance[track];
        }
        let successors = (gain >= self.adaptive.keep_gain && own.share > LEAST_SHARE).into();
        let mut next = Component { successors, low_z: own.z, low_share: own.share, old_weight: own.weight, ..own };
        if successors != 0 && self.adaptive.splits != 0 && own.share >= LEAST_SHARE_TO_SPLIT {
            let width = (spread / own.weight).sqrt();
            let mut halves = [(-width, 0.5 * own.share), (width, 0.5 * own.share)];
            let mut split_gain = 0.0;
            for iteration in 0..=SPLIT_ITERATIONS {
                let mut sums = [Sums::default(); 2];
                for track in tracks.clone() {
                    let (distance, variance) = (self.line.z[track] - own.z, self.line.variance[track]);
                    let terms = halves.map(|(shift, _)| likelihood(distance - shift, variance));
                    let total = self.others(track, vertex) + halves[0].1 * terms[0].1 + halves[1].1 * terms[1].1;
                    (0..2).for_each(|side| {
                        sums[side].add(halves[side].1 * terms[side].1 / total, terms[side].0, distance, variance)
                    });
                    if iteration == SPLIT_ITERATIONS {
                        split_gain += (total / self.mixture.total[track]).ln();
                    }
                }
                if iteration < SPLIT_ITERATIONS {
                    halves = sums.map(|sums| (sums.shift(), sums.share));
                }
            }
            if split_gain + own.share - halves[0].1 - halves[1].1 >= self.adaptive.split_gain {
                let [(low, low_share), (high, high_share)] = halves;
                next = Component {
                    successors: 2,
                    low_z: own.z + low,
                    low_share,
                    high_z: own.z + high,
                    high_share,
                    ..next
                };
            }
        }
        self.mixture.set(vertex, next);
    }

    /// Replaces the vertices by their successors, in order of z.
    fn rebuild(&mut self) {
        let (mixture, mut end) = (&mut *self.mixture, self.tracks.start);
        // The weight of the latest vertex, if it may be merged.
        let mut open_weight = 0.0;
        for vertex in self.vertices.clone() {
            let Component { successors, low_z, low_share, high_z, high_share, old_weight, .. } = mixture.row(vertex);
            let joint = open_weight + old_weight;
            if successors == 1
                && open_weight > 0.0
                && (low_z - mixture.z[end - 1]).powi(2) * open_weight * old_weight < self.adaptive.merge_chi2 * joint
            {
                mixture.z[end - 1] += (low_z - mixture.z[end - 1]) * old_weight / joint;
                mixture.share[end - 1] += low_share;
                open_weight = 0.0;
                continue;
            }
            // There are never more vertices than tracks.
            for (z, share) in [(low_z, low_share), (high_z, high_share)]
                .into_iter()
                .take((successors as usize).min(self.tracks.end - end))
            {
                let mut place = end;
                while place > self.tracks.start && mixture.z[place - 1] > z {
                    (mixture.z[place], mixture.share[place]) = (mixture.z[place - 1], mixture.share[place - 1]);
                    place -= 1;
                }
                (mixture.z[place], mixture.share[place], end) = (z, share, end + 1);
                open_weight = if successors == 1 && place + 1 == end { old_weight } else { 0.0 };
            }
        }
        self.vertices.end = end;
    }

    fn attach(&mut self, track: usize) {
        let (mut best, mut most) = (NONE, self.adaptive.min_probability * self.mixture.total[track]);
        for vertex in self.near(&self.mixture.z, &self.vertices, self.line.z[track]) {
            if self.term(track, vertex) > most {
                (best, most) = (vertex as u32, self.term(track, vertex));
            }
        }
        self.line.vertex[track] = best;
    }

    /// The error counts each track by the square of its probability: one that may belong elsewhere
    /// says less than its share suggests. It grows if the tracks scatter more than they should.
    fn finish(&mut self, vertex: usize) -> Site {
        let (z, tracks) = (self.mixture.z[vertex], self.near_tracks(vertex));
        let (mut weight, mut chi2, mut count, mut sum_pt2) = (0.0, 0.0, 0u32, 0.0);
        for track in tracks.clone() {
            let (distance, variance) = (self.line.z[track] - z, self.line.variance[track]);
            weight += (self.term(track, vertex) / self.mixture.total[track]).powi(2) * likelihood(distance, variance).0
                / variance;
            if self.line.vertex[track] as usize == vertex {
                (chi2, count, sum_pt2) =
                    (chi2 + distance * distance / variance, count + 1, sum_pt2 + self.line.pt2[track]);
            }
        }
        let is_vertex = count >= self.adaptive.min_tracks && weight >= self.adaptive.min_weight;
        for track in tracks.filter(|_| !is_vertex) {
            if self.line.vertex[track] as usize == vertex {
                self.line.vertex[track] = NONE;
            }
        }
        let ndof = count.max(1) - 1;
        let weight = weight / (chi2 / ndof.max(1) as f32).max(1.0);
        Site { is_vertex: is_vertex.into(), z, weight, chi2, ndof, sum_pt2, ..Site::default() }
    }
}
