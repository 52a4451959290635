//! The adaptive fit on the CPU. The parent module derives its formulae.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use helixa_shaders::vertexing::vertices::constants::{
    MIN_MULTIPLICITY, MIN_MULTIPLICITY_TO_SPLIT, SPLIT_ITERATIONS, SQRT_TWO_PI, TAIL_CHI2,
};

use super::Adaptive;
use crate::physics::lanes::{self, Floats, LANES, Mask, Words, ln};
use crate::prelude::*;
use crate::vertexing::vertices::{SortedTracks, VertexFit, VertexFits};

#[derive(Clone, Copy, Default)]
struct Vertex {
    z: f32,
    /// The sum of the tracks' probabilities to belong to the vertex.
    multiplicity: f32,
    /// One over the variance of z, in 1/mm^2.
    weight: f32,
}

/// What a vertex becomes in the next round.
#[derive(Clone, Copy)]
enum Decision {
    Remove,
    Keep(Vertex),
    Split([Vertex; 2]),
}

/// The memory for one event, which is reused for the next.
#[derive(Default)]
pub(in crate::vertexing::vertices) struct Scratch {
    /// The vertices, in order of z.
    vertices: Vec<Vertex>,
    decisions: Vec<Decision>,
    /// The background's term in each track's likelihood.
    background: Vec<f32>,
    /// Each track's likelihood, summed over the background and all vertices.
    total: Vec<f32>,
    /// The term that a vertex must exceed for each track to join it.
    best_likelihood: Vec<f32>,
}

pub(in crate::vertexing::vertices) fn compute(
    adaptive: &Adaptive,
    tracks: &mut SortedTracks,
    fits: &mut VertexFits,
    scratch: &mut Scratch,
) {
    for event in 0..tracks.events() {
        let rows = tracks.event(event);
        seed_vertices(tracks, rows.clone(), &mut scratch.vertices);
        let z = &tracks.z[rows.clone()];
        let variance = &tracks.variance[rows.clone()];
        let pt2 = &tracks.pt2[rows.clone()];
        let vertex_of_track = &mut tracks.vertex[rows.clone()];
        scratch.background.clear();
        scratch.background.extend(variance.iter().map(|&variance| background_likelihood(adaptive, variance)));
        dispatch!(Level::new(), simd => {
            let mut fit = EventFit { simd, adaptive, z, variance, scratch: &mut *scratch };
            for round in 0..=adaptive.rounds {
                fit.iterate();
                if round < adaptive.rounds {
                    fit.review_vertices();
                }
            }
            fit.attach_tracks(rows.start, vertex_of_track);
            for (row, &vertex) in rows.zip(&fit.scratch.vertices) {
                fits.set(row, fit.finish_vertex(vertex, row as u32, pt2, vertex_of_track));
            }
        });
    }
}

/// Starts a vertex at each density peak, with the peak's track and its neighbours as the multiplicity.
fn seed_vertices(tracks: &SortedTracks, rows: Range<usize>, vertices: &mut Vec<Vertex>) {
    vertices.clear();
    for peak in rows.filter(|&row| tracks.cluster[row] as usize == row) {
        vertices.push(Vertex { z: tracks.z[peak], multiplicity: tracks.density[peak] as f32 + 1.0, weight: 0.0 });
    }
}

#[inline(always)]
fn background_likelihood(adaptive: &Adaptive, variance: f32) -> f32 {
    adaptive.noise_density * SQRT_TWO_PI * variance.sqrt()
}

/// A SIMD block of the tracks in reach of one vertex.
#[derive(Clone, Copy)]
struct TrackBlock<S: Simd> {
    /// The lanes past the last track in reach are false. They have no likelihood.
    is_track: Mask<S>,
    /// Each track's z0, measured from the vertex.
    distance: Floats<S>,
    variance: Floats<S>,
    total: Floats<S>,
}

/// How a block of tracks responds to one vertex.
#[derive(Clone, Copy)]
struct Response<S: Simd> {
    /// The factor u on each track's weight.
    damping: Floats<S>,
    /// The vertex's term n u^4 in each track's likelihood.
    likelihood: Floats<S>,
}

impl<S: Simd> TrackBlock<S> {
    /// Returns the response to a vertex that lies `shift` mm from the one that the distances are measured from.
    #[inline(always)]
    fn response_at(self, shift: f32, multiplicity: f32) -> Response<S> {
        let distance = self.distance - shift;
        let tail = self.variance * TAIL_CHI2;
        let damping = self.is_track.select(tail / distance.mul_add(distance, tail), Floats::splat(tail.simd, 0.0));
        Response { damping, likelihood: multiplicity * ((damping * damping) * (damping * damping)) }
    }
}

/// The sums of p, w and w times the distance, over the tracks of one vertex.
#[derive(Clone, Copy)]
struct Sums<S: Simd> {
    multiplicity: Floats<S>,
    weight: Floats<S>,
    moment: Floats<S>,
}

impl<S: Simd> Sums<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        let zero = Floats::splat(simd, 0.0);
        Self { multiplicity: zero, weight: zero, moment: zero }
    }

    #[inline(always)]
    fn add(&mut self, block: TrackBlock<S>, response: Response<S>, total: Floats<S>) {
        let probability = response.likelihood / total;
        let weight = probability * response.damping / block.variance;
        self.multiplicity += probability;
        self.weight += weight;
        self.moment = weight.mul_add(block.distance, self.moment);
    }

    /// Returns the vertex that these sums give. Its z is measured from the same point as the distances.
    #[inline(always)]
    fn vertex(self) -> Vertex {
        let multiplicity = self.multiplicity.reduce_sum();
        let weight = self.weight.reduce_sum();
        let z = if multiplicity > MIN_MULTIPLICITY { self.moment.reduce_sum() / weight } else { 0.0 };
        Vertex { z, multiplicity, weight }
    }
}

/// The fit of one event. Tracks are counted from the event's first.
struct EventFit<'a, S: Simd> {
    simd: S,
    adaptive: &'a Adaptive,
    z: &'a [f32],
    variance: &'a [f32],
    scratch: &'a mut Scratch,
}

impl<S: Simd> EventFit<'_, S> {
    fn tracks_in_reach(&self, vertex: Vertex) -> Range<usize> {
        let first = self.z.partition_point(|&z| vertex.z - z > self.adaptive.reach);
        let end = self.z.partition_point(|&z| z - vertex.z <= self.adaptive.reach);
        first..end
    }

    #[inline(always)]
    fn block(&self, vertex: Vertex, start: usize, end: usize) -> TrackBlock<S> {
        let simd = self.simd;
        let is_track = lanes::first(simd, end - start);
        let one = Floats::splat(simd, 1.0);
        TrackBlock {
            is_track,
            distance: lanes::load(simd, self.z, start) - vertex.z,
            variance: is_track.select(lanes::load(simd, self.variance, start), one),
            total: is_track.select(lanes::load(simd, &self.scratch.total, start), one),
        }
    }

    /// Runs the iterations of one round. It ends with a sum, so the totals belong to the vertices' final positions.
    #[inline(always)]
    fn iterate(&mut self) {
        for iteration in 0..=self.adaptive.iterations {
            self.sum_likelihoods();
            if iteration < self.adaptive.iterations {
                for index in 0..self.scratch.vertices.len() {
                    self.scratch.vertices[index] = self.move_vertex(self.scratch.vertices[index]);
                }
            }
        }
    }

    /// The expectation step.
    #[inline(always)]
    fn sum_likelihoods(&mut self) {
        self.scratch.total.clone_from(&self.scratch.background);
        for index in 0..self.scratch.vertices.len() {
            let vertex = self.scratch.vertices[index];
            let tracks = self.tracks_in_reach(vertex);
            for start in tracks.clone().step_by(LANES) {
                let response = self.block(vertex, start, tracks.end).response_at(0.0, vertex.multiplicity);
                let total = lanes::load(self.simd, &self.scratch.total, start) + response.likelihood;
                lanes::store(total, &mut self.scratch.total, start);
            }
        }
    }

    /// The maximisation step.
    #[inline(always)]
    fn move_vertex(&self, vertex: Vertex) -> Vertex {
        let tracks = self.tracks_in_reach(vertex);
        let mut sums = Sums::new(self.simd);
        for start in tracks.clone().step_by(LANES) {
            let block = self.block(vertex, start, tracks.end);
            sums.add(block, block.response_at(0.0, vertex.multiplicity), block.total);
        }
        let moved = sums.vertex();
        Vertex { z: vertex.z + moved.z, ..moved }
    }

    /// Takes one vertex's term out of the tracks' totals. Rounding must not leave less than the background.
    #[inline(always)]
    fn likelihood_without(&self, block: TrackBlock<S>, vertex_likelihood: Floats<S>, start: usize) -> Floats<S> {
        let background = lanes::load(self.simd, &self.scratch.background, start);
        block.is_track.select((block.total - vertex_likelihood).max(background), block.total)
    }

    #[inline(always)]
    fn review_vertices(&mut self) {
        self.scratch.decisions.clear();
        for index in 0..self.scratch.vertices.len() {
            let decision = self.review_vertex(self.scratch.vertices[index]);
            self.scratch.decisions.push(decision);
        }
        rebuild_vertices(self.adaptive, &self.scratch.decisions, self.z.len(), &mut self.scratch.vertices);
    }

    /// Compares the likelihood with this vertex to that without it, and to that with two halves in its place.
    #[inline(always)]
    fn review_vertex(&self, vertex: Vertex) -> Decision {
        let tracks = self.tracks_in_reach(vertex);
        let mut log_ratio = Floats::splat(self.simd, 0.0);
        let mut chi2 = Floats::splat(self.simd, 0.0);
        for start in tracks.clone().step_by(LANES) {
            let block = self.block(vertex, start, tracks.end);
            let likelihood = block.response_at(0.0, vertex.multiplicity).likelihood;
            let probability = likelihood / block.total;
            log_ratio += ln(block.total / self.likelihood_without(block, likelihood, start));
            chi2 += probability * block.distance * block.distance / block.variance;
        }
        let gain = log_ratio.reduce_sum() - vertex.multiplicity;
        let is_kept = gain >= self.adaptive.keep_gain && vertex.multiplicity > MIN_MULTIPLICITY;
        if !is_kept {
            return Decision::Remove;
        }
        if self.adaptive.splits == 0 || vertex.multiplicity < MIN_MULTIPLICITY_TO_SPLIT {
            return Decision::Keep(vertex);
        }
        // This is the weighted root mean square of the tracks' distances.
        let width = (chi2.reduce_sum() / vertex.weight).sqrt();
        self.try_split(vertex, tracks, width)
    }

    /// Fits two halves that start `width` mm to each side of the vertex, and keeps them if they gain enough.
    #[inline(always)]
    fn try_split(&self, vertex: Vertex, tracks: Range<usize>, width: f32) -> Decision {
        let mut halves = [-width, width].map(|z| Vertex { z, multiplicity: 0.5 * vertex.multiplicity, weight: 0.0 });
        let mut log_ratio = Floats::splat(self.simd, 0.0);
        // The last pass moves nothing, and only sums the likelihood.
        for iteration in 0..=SPLIT_ITERATIONS {
            let mut sums = [Sums::new(self.simd); 2];
            for start in tracks.clone().step_by(LANES) {
                let block = self.block(vertex, start, tracks.end);
                let low = block.response_at(halves[0].z, halves[0].multiplicity);
                let high = block.response_at(halves[1].z, halves[1].multiplicity);
                let unsplit = block.response_at(0.0, vertex.multiplicity);
                let others = self.likelihood_without(block, unsplit.likelihood, start);
                let total = others + low.likelihood + high.likelihood;
                if iteration < SPLIT_ITERATIONS {
                    sums[0].add(block, low, total);
                    sums[1].add(block, high, total);
                } else {
                    log_ratio += ln(total / block.total);
                }
            }
            if iteration < SPLIT_ITERATIONS {
                halves = [sums[0].vertex(), sums[1].vertex()];
            }
        }
        let gain = log_ratio.reduce_sum() + vertex.multiplicity - halves[0].multiplicity - halves[1].multiplicity;
        if gain >= self.adaptive.split_gain {
            Decision::Split(halves.map(|half| Vertex { z: vertex.z + half.z, ..half }))
        } else {
            Decision::Keep(vertex)
        }
    }

    /// Gives each track the row of its likeliest vertex, if that is likely enough. The rows begin at `first_row`.
    #[inline(always)]
    fn attach_tracks(&mut self, first_row: usize, vertex_of_track: &mut [u32]) {
        vertex_of_track.fill(NONE);
        let thresholds = self.scratch.total.iter().map(|total| self.adaptive.min_probability * total);
        self.scratch.best_likelihood.clear();
        self.scratch.best_likelihood.extend(thresholds);
        for index in 0..self.scratch.vertices.len() {
            let vertex = self.scratch.vertices[index];
            let row = Words::splat(self.simd, (first_row + index) as u32);
            let tracks = self.tracks_in_reach(vertex);
            for start in tracks.clone().step_by(LANES) {
                let likelihood = self.block(vertex, start, tracks.end).response_at(0.0, vertex.multiplicity).likelihood;
                let best_likelihood = lanes::load(self.simd, &self.scratch.best_likelihood, start);
                let best_row = lanes::read(self.simd, vertex_of_track, start);
                lanes::store(likelihood.simd_gt(best_likelihood).select(row, best_row), vertex_of_track, start);
                lanes::store(likelihood.max(best_likelihood), &mut self.scratch.best_likelihood, start);
            }
        }
    }

    /// Computes a vertex's weight, chi2 and sum of pT squared. If it fails the cuts, its tracks are detached.
    ///
    /// The weight counts each track by the square of its probability, because one that may belong elsewhere says less
    /// about the position than its probability suggests. The weight is lowered if chi2 / ndof is above 1.
    #[inline(always)]
    fn finish_vertex(&self, vertex: Vertex, row: u32, pt2: &[f32], vertex_of_track: &mut [u32]) -> VertexFit {
        let tracks = self.tracks_in_reach(vertex);
        let zero = Floats::splat(self.simd, 0.0);
        let mut weight = zero;
        let mut chi2 = zero;
        let mut sum_pt2 = zero;
        let mut n_tracks = 0;
        for start in tracks.clone().step_by(LANES) {
            let block = self.block(vertex, start, tracks.end);
            let response = block.response_at(0.0, vertex.multiplicity);
            let probability = response.likelihood / block.total;
            weight += probability * probability * response.damping / block.variance;
            let vertex_rows: Words<S> = lanes::read(self.simd, vertex_of_track, start);
            let is_attached = vertex_rows.simd_eq(row) & block.is_track;
            chi2 += is_attached.select(block.distance * block.distance / block.variance, zero);
            sum_pt2 += is_attached.select(lanes::load(self.simd, pt2, start), zero);
            n_tracks += is_attached.to_bitmask().count_ones();
        }
        let weight = weight.reduce_sum();
        let chi2 = chi2.reduce_sum();
        let ndof = n_tracks.max(1) - 1;
        let is_vertex = n_tracks >= self.adaptive.min_tracks && weight >= self.adaptive.min_weight;
        if !is_vertex {
            for attached in vertex_of_track[tracks].iter_mut().filter(|attached| **attached == row) {
                *attached = NONE;
            }
        }
        VertexFit {
            is_vertex: is_vertex.into(),
            z: vertex.z,
            weight: weight / (chi2 / ndof.max(1) as f32).max(1.0),
            chi2,
            ndof,
            sum_pt2: sum_pt2.reduce_sum(),
            ..VertexFit::default()
        }
    }
}

/// Tests gap^2 / (1 / W_a + 1 / W_b) < `merge_chi2`, multiplied out so that nothing is divided.
fn should_merge(adaptive: &Adaptive, gap: f32, first_weight: f32, second_weight: f32) -> bool {
    gap.powi(2) * first_weight * second_weight < adaptive.merge_chi2 * (first_weight + second_weight)
}

/// Carries out the decisions, merges close neighbours, and keeps the vertices in order of z.
///
/// Vertices are stored in the tracks' rows, so there are never more than `n_tracks`. A vertex that has just been split
/// or merged is not merged in the same round.
fn rebuild_vertices(adaptive: &Adaptive, decisions: &[Decision], n_tracks: usize, vertices: &mut Vec<Vertex>) {
    vertices.clear();
    // This is the weight of the latest vertex if that may be merged, and otherwise 0.
    let mut mergeable_weight = 0.0;
    for decision in decisions {
        let successors = match decision {
            Decision::Remove => &[][..],
            Decision::Keep(vertex) => std::slice::from_ref(vertex),
            Decision::Split(halves) => halves,
        };
        if let ([vertex], Some(latest)) = (successors, vertices.last_mut())
            && mergeable_weight > 0.0
            && should_merge(adaptive, vertex.z - latest.z, mergeable_weight, vertex.weight)
        {
            latest.z += (vertex.z - latest.z) * vertex.weight / (mergeable_weight + vertex.weight);
            latest.multiplicity += vertex.multiplicity;
            mergeable_weight = 0.0;
            continue;
        }
        for vertex in successors.iter().take(n_tracks - vertices.len()) {
            let index = vertices.iter().rposition(|other| other.z <= vertex.z).map_or(0, |before| before + 1);
            mergeable_weight = if successors.len() == 1 && index == vertices.len() { vertex.weight } else { 0.0 };
            vertices.insert(index, *vertex);
        }
    }
}
