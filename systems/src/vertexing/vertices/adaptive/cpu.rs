//! The adaptive fit of one event on the CPU. The parent module derives its formulae.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use helixa_core::results::TrackTimes;
use helixa_shaders::vertexing::vertices::components::{
    Component, Components, DOUBTFUL, GONE, MERGERS_TRIED_WITH_TIMES, NEEDED, half_of, heirs_of, merge_run, moved,
};
use helixa_shaders::vertexing::vertices::constants::{
    MIN_MULTIPLICITY, MIN_MULTIPLICITY_TO_SPLIT, SPLIT_ITERATIONS, TAIL_CHI2, TINY_LIKELIHOOD,
};
use helixa_shaders::vertexing::vertices::thresholds::{
    Adaptive, EventScale, Thresholds, is_needed, is_worth_splitting, splits_in, thresholds_for,
};

use crate::physics::lanes::{self, Floats, LANES, Mask, Words, ln};
use crate::prelude::*;
use crate::vertexing::vertices::{SortedTracks, VertexFit, VertexFits};

/// The vertices of one event, and what its tracks make of them. Tracks are counted from the event's first.
#[derive(Default)]
pub(super) struct EventMixture {
    /// In order of z.
    pub vertices: Vec<Component>,
    successors: Vec<[Component; 2]>,
    /// The tracks in reach of each vertex.
    reaches: Vec<Range<usize>>,
    /// The background's term in each track's likelihood.
    background: Vec<f32>,
    /// Each track's likelihood, summed over the background and all vertices.
    total: Vec<f32>,
    /// The term that a vertex must exceed for each track to join it.
    best_likelihood: Vec<f32>,
    /// The tracks' times and probabilities for each mass, and their variance. They are empty without times.
    times: [Vec<f32>; 3],
    shares: [Vec<f32>; 3],
    var_t: Vec<f32>,
}

impl Components for EventMixture {
    fn component(&self, index: u32) -> Component {
        self.vertices[index as usize]
    }

    fn successor(&self, index: u32) -> Component {
        self.successors[index as usize][0]
    }

    fn set_successor(&mut self, index: u32, vertex: Component) {
        self.successors[index as usize][0] = vertex;
    }
}

impl EventMixture {
    /// `sources` are the tracks' rows of `times`.
    pub fn take_tracks(&mut self, background: impl Iterator<Item = f32>, times: Option<&TrackTimes>, sources: &[u32]) {
        self.background.clear();
        self.background.extend(background);
        self.times.iter_mut().chain(&mut self.shares).chain([&mut self.var_t]).for_each(Vec::clear);
        let Some(times) = times else { return };
        for time in sources.iter().map(|&source| times.row(source as usize)) {
            let shares = [(1.0 - time.kaon_share - time.proton_share).max(0.0), time.kaon_share, time.proton_share];
            for (mass, t0) in [time.pion_t0, time.kaon_t0, time.proton_t0].into_iter().enumerate() {
                self.times[mass].push(t0);
                self.shares[mass].push(shares[mass]);
            }
            self.var_t.push(time.var_of_each);
        }
    }

    pub fn has_times(&self) -> bool {
        !self.var_t.is_empty()
    }

    /// A track's probability to belong to the vertex that it has joined.
    pub fn probability(&self, track: usize) -> f32 {
        self.best_likelihood[track] / self.total[track]
    }

    /// Fits the mixture, attaches the tracks in `rows`, and writes each vertex to one of those rows of `fits`.
    pub fn fit(
        &mut self,
        adaptive: &Adaptive,
        scale: &EventScale,
        rows: Range<usize>,
        tracks: &mut SortedTracks,
        fits: &mut VertexFits,
    ) {
        let (z, variance, pt2) = (&tracks.z[rows.clone()], &tracks.variance[rows.clone()], &tracks.pt2[rows.clone()]);
        let vertex_of_track = &mut tracks.vertex[rows.clone()];
        dispatch!(Level::new(), simd => {
            let has_times = self.has_times();
            let mut fit = EventFit { simd, adaptive, scale, z, variance, has_times, mixture: &mut *self };
            for round in 0..=adaptive.rounds {
                fit.iterate();
                if round < adaptive.rounds {
                    fit.review_vertices(splits_in(adaptive, round));
                }
            }
            fit.attach_tracks(rows.start, vertex_of_track);
            for index in 0..fit.mixture.vertices.len() {
                fits.set(rows.start + index, fit.finish_vertex(index, rows.start, pt2, vertex_of_track));
            }
        });
    }
}

/// A SIMD block of the tracks in reach of one vertex.
#[derive(Clone, Copy)]
struct TrackBlock<S: Simd> {
    start: usize,
    /// The lanes past the last track in reach are false. They have no likelihood.
    is_track: Mask<S>,
    z: Floats<S>,
    variance: Floats<S>,
    total: Floats<S>,
}

/// How a block of tracks responds to one vertex. Each pair has the values in z and in time.
#[derive(Clone, Copy)]
struct Response<S: Simd> {
    /// The vertex's term in each track's likelihood.
    likelihood: Floats<S>,
    distances: [Floats<S>; 2],
    /// The weights of a track that is certain to belong to the vertex.
    weights: [Floats<S>; 2],
}

/// The sums of p, w and w times the distance, over the tracks of one vertex.
#[derive(Clone, Copy)]
struct Sums<S: Simd> {
    multiplicity: Floats<S>,
    weights: [Floats<S>; 2],
    moments: [Floats<S>; 2],
}

impl<S: Simd> Sums<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        let zero = Floats::splat(simd, 0.0);
        Self { multiplicity: zero, weights: [zero; 2], moments: [zero; 2] }
    }

    #[inline(always)]
    fn add(&mut self, response: Response<S>, total: Floats<S>, has_times: bool) {
        let probability = response.likelihood / total;
        self.multiplicity += probability;
        self.add_along(0, probability, response);
        if has_times {
            self.add_along(1, probability, response);
        }
    }

    #[inline(always)]
    fn add_along(&mut self, axis: usize, probability: Floats<S>, response: Response<S>) {
        let weight = probability * response.weights[axis];
        self.weights[axis] += weight;
        self.moments[axis] = weight.mul_add(response.distances[axis], self.moments[axis]);
    }

    #[inline(always)]
    fn moved(self, vertex: &Component) -> Component {
        let (weight, time_weight) = (self.weights[0].reduce_sum(), self.weights[1].reduce_sum());
        let sums = Component { multiplicity: self.multiplicity.reduce_sum(), weight, time_weight, ..*vertex };
        moved(vertex, &sums, self.moments[0].reduce_sum(), self.moments[1].reduce_sum())
    }
}

struct EventFit<'a, S: Simd> {
    simd: S,
    adaptive: &'a Adaptive,
    scale: &'a EventScale,
    z: &'a [f32],
    variance: &'a [f32],
    has_times: bool,
    mixture: &'a mut EventMixture,
}

impl<S: Simd> EventFit<'_, S> {
    #[inline(always)]
    fn splat(&self, value: f32) -> Floats<S> {
        Floats::splat(self.simd, value)
    }

    fn thresholds(&self) -> Thresholds {
        thresholds_for(self.adaptive, self.scale, self.mixture.vertices.len() as u32)
    }

    #[inline(always)]
    fn block(&self, start: usize, end: usize) -> TrackBlock<S> {
        let is_track = lanes::first(self.simd, end - start);
        TrackBlock {
            start,
            is_track,
            z: lanes::load(self.simd, self.z, start),
            variance: is_track.select(lanes::load(self.simd, self.variance, start), self.splat(1.0)),
            total: is_track.select(lanes::load(self.simd, &self.mixture.total, start), self.splat(1.0)),
        }
    }

    #[inline(always)]
    fn time_variance(&self, block: TrackBlock<S>) -> Floats<S> {
        block.is_track.select(lanes::load(self.simd, &self.mixture.var_t, block.start), self.splat(1.0))
    }

    #[inline(always)]
    fn response(&self, block: TrackBlock<S>, vertex: &Component) -> Response<S> {
        let zero = self.splat(0.0);
        let distance = block.z - vertex.z;
        let tail = block.variance * TAIL_CHI2;
        // One division serves both the damping u and the weight u / s^2.
        let inverse = block.is_track.select(1.0 / distance.mul_add(distance, tail), zero);
        let damping = tail * inverse;
        let likelihood = vertex.multiplicity * ((damping * damping) * (damping * damping));
        let in_z = Response { likelihood, distances: [distance, zero], weights: [inverse * TAIL_CHI2, zero] };
        if self.has_times { self.with_time(in_z, block, vertex.t) } else { in_z }
    }

    /// Completes a response in z with the means over the three masses.
    #[inline(always)]
    fn with_time(&self, in_z: Response<S>, block: TrackBlock<S>, t: f32) -> Response<S> {
        let variance = self.time_variance(block);
        let tail = variance * TAIL_CHI2;
        let (mut likelihood, mut damped, mut moment) =
            (self.splat(TINY_LIKELIHOOD), self.splat(TINY_LIKELIHOOD), self.splat(0.0));
        for (times, shares) in self.mixture.times.iter().zip(&self.mixture.shares) {
            let distance = lanes::load(self.simd, times, block.start) - t;
            let damping = tail / distance.mul_add(distance, tail);
            let term = lanes::load(self.simd, shares, block.start) * ((damping * damping) * (damping * damping));
            likelihood += term;
            damped += term * damping;
            moment += term * damping * distance;
        }
        Response {
            likelihood: in_z.likelihood * likelihood,
            distances: [in_z.distances[0], moment / damped],
            weights: [in_z.weights[0], damped / likelihood / variance],
        }
    }

    /// Runs the iterations of one round. It ends with a sum, so the totals belong to the vertices' final positions.
    #[inline(always)]
    fn iterate(&mut self) {
        for iteration in 0..=self.adaptive.iterations {
            self.sum_likelihoods();
            if iteration < self.adaptive.iterations {
                for index in 0..self.mixture.vertices.len() {
                    self.mixture.vertices[index] = self.moved_vertex(index);
                }
            }
        }
    }

    /// The expectation step.
    #[inline(always)]
    fn sum_likelihoods(&mut self) {
        let EventMixture { vertices, reaches, background, total, .. } = &mut *self.mixture;
        total.clone_from(background);
        reaches.clear();
        reaches.extend(vertices.iter().map(|vertex| {
            let first = self.z.partition_point(|&z| vertex.z - z > self.scale.reach);
            first..self.z.partition_point(|&z| z - vertex.z <= self.scale.reach)
        }));
        for index in 0..self.mixture.vertices.len() {
            let (vertex, tracks) = self.vertex(index);
            for start in tracks.clone().step_by(LANES) {
                let response = self.response(self.block(start, tracks.end), &vertex);
                let total = lanes::load(self.simd, &self.mixture.total, start) + response.likelihood;
                lanes::store(total, &mut self.mixture.total, start);
            }
        }
    }

    /// A vertex with the tracks in its reach.
    #[inline(always)]
    fn vertex(&self, index: usize) -> (Component, Range<usize>) {
        (self.mixture.vertices[index], self.mixture.reaches[index].clone())
    }

    /// The maximisation step.
    #[inline(always)]
    fn moved_vertex(&self, index: usize) -> Component {
        let (vertex, tracks) = self.vertex(index);
        let mut sums = Sums::new(self.simd);
        for start in tracks.clone().step_by(LANES) {
            let block = self.block(start, tracks.end);
            sums.add(self.response(block, &vertex), block.total, self.has_times);
        }
        sums.moved(&vertex)
    }

    /// Takes one vertex's term out of the tracks' totals. Rounding must not leave less than the background.
    #[inline(always)]
    fn likelihood_without(&self, block: TrackBlock<S>, vertex_likelihood: Floats<S>) -> Floats<S> {
        let background = lanes::load(self.simd, &self.mixture.background, block.start);
        block.is_track.select((block.total - vertex_likelihood).max(background), block.total)
    }

    #[inline(always)]
    fn review_vertices(&mut self, splits: bool) {
        let (thresholds, count) = (self.thresholds(), self.mixture.vertices.len());
        self.mixture.successors.clear();
        for index in 0..count {
            let successors = self.review_vertex(&thresholds, index, splits);
            self.mixture.successors.push(successors);
        }
        let mergers_tried = if self.has_times { MERGERS_TRIED_WITH_TIMES } else { 1 };
        for first in 0..count as u32 {
            merge_run(self.mixture, &thresholds, first, count as u32, mergers_tried);
        }
        let EventMixture { vertices, successors, .. } = &mut *self.mixture;
        let heirs = successors.iter().flat_map(|pair| &pair[..heirs_of(pair[0].standing) as usize]);
        vertices.clear();
        // Vertices are stored in the tracks' rows, so there are never more than those.
        vertices.extend(heirs.take(self.z.len()));
        vertices.sort_by(|a, b| a.z.total_cmp(&b.z));
    }

    /// Compares the likelihood with this vertex to that without it, and to that with two halves in its place.
    #[inline(always)]
    fn review_vertex(&self, thresholds: &Thresholds, index: usize, splits: bool) -> [Component; 2] {
        let (mut vertex, tracks) = self.vertex(index);
        let (mut log_ratio, mut chi2, mut time_chi2) = (self.splat(0.0), self.splat(0.0), self.splat(0.0));
        for start in tracks.clone().step_by(LANES) {
            let block = self.block(start, tracks.end);
            let Response { likelihood, distances: [in_z, in_time], .. } = self.response(block, &vertex);
            let probability = likelihood / block.total;
            log_ratio += ln(block.total / self.likelihood_without(block, likelihood));
            chi2 += probability * in_z * in_z / block.variance;
            if self.has_times {
                time_chi2 += probability * in_time * in_time / self.time_variance(block);
            }
        }
        vertex.standing = match is_needed(thresholds, log_ratio.reduce_sum(), vertex.multiplicity, vertex.weight) {
            _ if vertex.multiplicity <= MIN_MULTIPLICITY => GONE,
            true => NEEDED,
            false => DOUBTFUL,
        };
        if !splits || vertex.standing != NEEDED || vertex.multiplicity < MIN_MULTIPLICITY_TO_SPLIT {
            return [vertex; 2];
        }
        let (chi2, time_chi2) = (chi2.reduce_sum(), time_chi2.reduce_sum());
        let halves = [half_of(&vertex, -1.0, chi2, time_chi2), half_of(&vertex, 1.0, chi2, time_chi2)];
        self.try_split(thresholds, &vertex, tracks, halves).unwrap_or([vertex; 2])
    }

    /// Fits two halves in the place of a vertex, and returns them if they gain enough.
    #[inline(always)]
    fn try_split(
        &self,
        thresholds: &Thresholds,
        vertex: &Component,
        tracks: Range<usize>,
        [mut low, mut high]: [Component; 2],
    ) -> Option<[Component; 2]> {
        let mut log_ratio = self.splat(0.0);
        // The last pass moves nothing, and only sums the likelihood.
        for iteration in 0..=SPLIT_ITERATIONS {
            let mut sums = [Sums::new(self.simd); 2];
            for start in tracks.clone().step_by(LANES) {
                let block = self.block(start, tracks.end);
                let (of_low, of_high) = (self.response(block, &low), self.response(block, &high));
                let others = self.likelihood_without(block, self.response(block, vertex).likelihood);
                let total = others + of_low.likelihood + of_high.likelihood;
                if iteration < SPLIT_ITERATIONS {
                    sums[0].add(of_low, total, self.has_times);
                    sums[1].add(of_high, total, self.has_times);
                } else {
                    log_ratio += ln(total / block.total);
                }
            }
            if iteration < SPLIT_ITERATIONS {
                (low, high) = (sums[0].moved(&low), sums[1].moved(&high));
            }
        }
        let gain = log_ratio.reduce_sum() + vertex.multiplicity - low.multiplicity - high.multiplicity;
        is_worth_splitting(thresholds, gain, low.weight.min(high.weight)).then_some([low, high])
    }

    /// Gives each track the row of its likeliest vertex, if that is likely enough. The rows begin at `first_row`.
    #[inline(always)]
    fn attach_tracks(&mut self, first_row: usize, vertex_of_track: &mut [u32]) {
        let min_probability = self.thresholds().min_probability;
        self.mixture.best_likelihood.clear();
        self.mixture.best_likelihood.extend(self.mixture.total.iter().map(|total| min_probability * total));
        for index in 0..self.mixture.vertices.len() {
            let (vertex, tracks) = self.vertex(index);
            let row = Words::splat(self.simd, (first_row + index) as u32);
            for start in tracks.clone().step_by(LANES) {
                let likelihood = self.response(self.block(start, tracks.end), &vertex).likelihood;
                let best_likelihood = lanes::load(self.simd, &self.mixture.best_likelihood, start);
                let best_row = lanes::read(self.simd, vertex_of_track, start);
                lanes::store(likelihood.simd_gt(best_likelihood).select(row, best_row), vertex_of_track, start);
                lanes::store(likelihood.max(best_likelihood), &mut self.mixture.best_likelihood, start);
            }
        }
    }

    /// Computes a vertex's weights, chi2 and sum of pT squared. If it fails the cuts, its tracks are detached.
    ///
    /// The weights count each track by the square of its probability, because one that may belong elsewhere says less
    /// about the position than its probability suggests. That of z is lowered if chi2 / ndof is above 1.
    #[inline(always)]
    fn finish_vertex(&mut self, index: usize, first_row: usize, pt2: &[f32], vertex_of_track: &mut [u32]) -> VertexFit {
        let (vertex, tracks) = self.vertex(index);
        let (row, zero) = ((first_row + index) as u32, self.splat(0.0));
        let (mut weight, mut time_weight, mut log_ratio, mut chi2, mut sum_pt2) = (zero, zero, zero, zero, zero);
        let mut n_tracks = 0;
        for start in tracks.clone().step_by(LANES) {
            let block = self.block(start, tracks.end);
            let Response { likelihood, distances: [distance, _], weights } = self.response(block, &vertex);
            let probability = likelihood / block.total;
            weight += probability * probability * weights[0];
            time_weight += probability * probability * weights[1];
            log_ratio += ln(block.total / self.likelihood_without(block, likelihood));
            let vertex_rows: Words<S> = lanes::read(self.simd, vertex_of_track, start);
            let is_attached = vertex_rows.simd_eq(row) & block.is_track;
            chi2 += is_attached.select(distance * distance / block.variance, zero);
            sum_pt2 += is_attached.select(lanes::load(self.simd, pt2, start), zero);
            n_tracks += is_attached.to_bitmask().count_ones();
        }
        let (weight, chi2, ndof) = (weight.reduce_sum(), chi2.reduce_sum(), n_tracks.max(1) - 1);
        let is_vertex = n_tracks >= self.adaptive.min_tracks
            && weight >= self.adaptive.min_weight
            && is_needed(&self.thresholds(), log_ratio.reduce_sum(), vertex.multiplicity, vertex.weight);
        if !is_vertex {
            for attached in vertex_of_track[tracks.clone()].iter_mut().filter(|attached| **attached == row) {
                *attached = NONE;
            }
        }
        self.mixture.vertices[index].time_weight = time_weight.reduce_sum();
        VertexFit {
            is_vertex: is_vertex.into(),
            output_row: 0,
            from_row: (first_row + tracks.start) as u32,
            to_row: (first_row + tracks.end) as u32,
            z: vertex.z,
            weight: weight / (chi2 / ndof.max(1) as f32).max(1.0),
            chi2,
            ndof,
            sum_pt2: sum_pt2.reduce_sum(),
        }
    }
}
