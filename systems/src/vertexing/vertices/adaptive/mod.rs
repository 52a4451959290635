//! The adaptive method: a mixture of vertices, fitted to all tracks at once.
//!
//! It starts from the density peaks. Every track is shared among the nearby vertices and a flat
//! background (expectation-maximisation, after Dempster, Laird and Rubin), with heavy tails so that
//! outliers pull little. Between fits, each vertex is split, merged or removed as the likelihood says.

mod cpu;

use helixa_core::gpu::Recorder;
use helixa_shaders::vertexing::vertices as kernels;

pub(super) use self::cpu::{Scratch, compute};
use super::{Line, Sites};
use crate::prelude::*;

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
    struct Mixture("mixture") of Component {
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

constants! {
    /// The steps that one launch takes.
    struct Steps { first: u32, end: u32 }
}

/// More steps in one launch could run out of lavapipe's loops, however few the tracks.
const MAX_FUSED_STEPS: u32 = 64;

/// The fused form and the other launch the same kernel, so they round alike.
pub(super) fn record(adaptive: &Adaptive, is_fused: bool, line: &mut Line, sites: &mut Sites, gpu: &mut Recorder) {
    let mixture = &mut Mixture::default();
    gpu.shape_like(mixture, line);
    // The seeding, and then for each round and the end: the iterations, one more sharing, and two closing steps.
    let steps = 1 + (adaptive.rounds + 1) * (2 * adaptive.iterations + 3);
    let at_once = if is_fused { MAX_FUSED_STEPS } else { 1 };
    for first in (0..steps).step_by(at_once as usize) {
        gpu.for_events(&kernels::MIXTURE)
            .write(line)
            .write(mixture)
            .write(sites)
            .constant("adaptive", adaptive)
            .constant("steps", &Steps { first, end: steps.min(first + at_once) })
            .notes();
    }
}
