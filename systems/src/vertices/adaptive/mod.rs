//! The adaptive method: a mixture of vertices, fitted to all tracks at once.
//!
//! It starts from the density peaks. Every track is shared among the nearby vertices and a flat
//! background (expectation-maximisation, after Dempster, Laird and Rubin), with heavy tails so that
//! outliers pull little. Between fits, each vertex is split, merged or removed as the likelihood says.

mod cpu;

use helixa_core::gpu::Recorder;
use helixa_shaders::vertices as kernels;

pub(super) use self::cpu::compute;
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
