//! The adaptive method: a mixture of vertices, fitted to all tracks at once.
//!
//! It starts from the density peaks. Every track is shared among the nearby vertices and a flat
//! background (expectation-maximisation, after Dempster, Laird and Rubin), with heavy tails so that
//! outliers pull little. Between fits, each vertex is split, merged or removed as the likelihood says.

use std::ops::Range;

use helixa_core::gpu::Recorder;
use helixa_core::primitives::{compact_on_cpu, scan_on_cpu};
use helixa_shaders::vertices as kernels;

use super::{Line, Site, Sites};
use crate::prelude::*;

/// A track's likelihood is (1 + chi2 / this)^-4: a Gaussian core with Student's tails.
const TAIL_CHI2: f32 = 8.0;
/// Fits of a trial split.
const SPLIT_ITERATIONS: u32 = 4;
/// A smaller share of tracks cannot make two vertices.
const LEAST_SHARE_TO_SPLIT: f32 = 3.0;
const SQRT_TAU: f32 = 2.506_628;
/// A vertex with a smaller share of tracks has faded away.
const LEAST_SHARE: f32 = 1e-3;

settings! {
    pub struct AdaptiveSettings("adaptive") {
        /// The density peaks count neighbours within so many variances, ...
        seed_chi2: f64 = 3.0, positive;
        /// ... of tracks with at most this error in mm.
        max_seed_error: f64 = 0.2, positive;
        /// Rounds of fitting, each followed by splitting, merging and removal.
        rounds: u32 = 3, between(1.0, 50.0);
        /// Iterations of the fit in each round, and after the last.
        iterations: u32 = 2, between(1.0, 50.0);
        /// A track and a vertex further apart than this, in mm, ignore each other.
        reach: f64 = 2.0, positive;
        /// Tracks per mm that belong to no vertex.
        noise_density: f64 = 0.015, between(1e-6, 1e6);
        /// A vertex is split if that raises the log-likelihood by so much.
        split_gain: f64 = 2.0, non_negative;
        /// A vertex is removed unless it raises the log-likelihood by so much.
        keep_gain: f64 = 2.0, non_negative;
        /// Neighbours are merged if their squared distance is within so many variances.
        merge_chi2: f64 = 12.0, non_negative;
        /// A track joins its likeliest vertex if it belongs there with this probability.
        min_probability: f64 = 0.72, fraction;
        /// Fewest tracks on a vertex.
        min_tracks: u32 = 2, positive;
        /// Largest error of a vertex in mm.
        max_error: f64 = 0.25, positive;
    }
}

constants! {
    pub(super) struct Adaptive {
        rounds: u32,
        iterations: u32,
        splits: u32,
        reach: f32,
        noise_density: f32,
        split_gain: f32,
        keep_gain: f32,
        merge_chi2: f32,
        min_probability: f32,
        min_tracks: u32,
        min_weight: f32,
    }
}

impl Adaptive {
    pub fn new(settings: &AdaptiveSettings, splits: bool) -> Self {
        Self {
            rounds: settings.rounds,
            iterations: settings.iterations,
            splits: splits.into(),
            reach: settings.reach as f32,
            noise_density: settings.noise_density as f32,
            split_gain: settings.split_gain as f32,
            keep_gain: settings.keep_gain as f32,
            merge_chi2: settings.merge_chi2 as f32,
            min_probability: settings.min_probability as f32,
            min_tracks: settings.min_tracks,
            min_weight: settings.max_error.powi(-2) as f32,
        }
    }
}

table! {
    /// One row for each of [`Line`]. An event's vertices take its first rows, in order of z.
    pub struct Mixture("mixture") of Component {
        /// Of the track: 1 if it is a density peak, and its row of [`Peaks`].
        is_peak: u32,
        peak: u32,
        /// Of the track: its likelihood, summed over the vertices and the background.
        total: f32,
        /// In an event's first row: the number of its vertices.
        count: u32,
        z: f32,
        /// The tracks that the vertex holds, each counted by its probability.
        share: f32,
        /// One over the variance of z.
        weight: f32,
        /// What it becomes in the next round: nothing, itself, or two halves.
        successors: u32,
        low_z: f32,
        low_share: f32,
        high_z: f32,
        high_share: f32,
        old_weight: f32,
    }
}

table! {
    /// The rows of [`Line`] from which the mixture starts.
    pub struct Peaks("peaks") of Peak { source: u32 }
}

pub(super) fn record(
    adaptive: &Adaptive,
    line: &mut Line,
    mixture: &mut Mixture,
    peaks: &mut Peaks,
    sites: &mut Sites,
    gpu: &mut Recorder,
) {
    gpu.shape_like(mixture, line);
    let mut launch = |gpu: &mut Recorder, mixture: &mut Mixture, peaks: &Peaks, kernel| {
        let is_per_event = [&kernels::SEED, &kernels::REBUILD].contains(&kernel);
        let launch = if is_per_event { gpu.for_events(kernel) } else { gpu.for_rows(kernel, line) };
        launch.write(line).write(mixture).read(peaks).write(sites).constant("adaptive", adaptive);
    };
    launch(gpu, mixture, peaks, &kernels::MARK_PEAKS);
    gpu.compact(mixture, ["is_peak", "peak"], peaks, None);
    let fit =
        || (0..adaptive.iterations).flat_map(|_| [&kernels::EXPECT, &kernels::MAXIMISE]).chain([&kernels::EXPECT]);
    let rounds = (0..adaptive.rounds).flat_map(|_| fit().chain([&kernels::REVIEW, &kernels::REBUILD]));
    for kernel in [&kernels::SEED].into_iter().chain(rounds).chain(fit()).chain([&kernels::ATTACH, &kernels::FINISH]) {
        launch(gpu, mixture, peaks, kernel);
    }
}

pub(super) fn compute(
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
