//! The adaptive method, which fits a mixture of vertices to all tracks at once.
//!
//! # The model
//!
//! Vertex k lies at z_k and has the *multiplicity* n_k, which is its expected number of tracks. A flat background adds
//! rho tracks per mm. For track i with the error s_i, let chi2_ik = (z_i - z_k)^2 / s_i^2, and
//!
//! ```text
//! u_ik = 1 / (1 + chi2_ik / 8)                       the damping
//! L_i  = rho sqrt(2 pi) s_i + sum_k n_k u_ik^4       the track's total likelihood
//! ln L = sum_i ln L_i - sum_k n_k                    the event's extended log-likelihood
//! ```
//!
//! u^4 has the shape of Student's t with 7 degrees of freedom. It is exp(-chi2 / 2) near the vertex, but its tails let
//! outliers pull little. L_i is multiplied through by the Gaussian's norm sqrt(2 pi) s_i, which shifts ln L by a
//! constant.
//!
//! # The fit
//!
//! The density peaks are the first vertices. Track i belongs to vertex k with the probability p_ik = n_k u_ik^4 / L_i.
//! Setting the derivatives of ln L by n_k and z_k to zero gives
//!
//! ```text
//! n_k = sum_i p_ik,     z_k = sum_i w_ik z_i / W_k,     with w_ik = p_ik u_ik / s_i^2 and W_k = sum_i w_ik.
//! ```
//!
//! Computing p and these sums in turn is expectation-maximisation (Dempster, Laird and Rubin). After each round of
//! such iterations, every vertex is judged with all others held fixed:
//!
//! - It is *removed* unless it adds `keep_gain` to ln L. It adds sum_i ln(L_i / (L_i - n_k u_ik^4)) - n_k.
//! - It is *split* if two halves a and b in its place add `split_gain`. With L'_i for the likelihoods that the halves
//!   give, they add sum_i ln(L'_i / L_i) + n_k - n_a - n_b.
//! - It is *merged* with its neighbour if the chi2 of their distance, d^2 / (1 / W_a + 1 / W_b), is below `merge_chi2`.

mod cpu;

use helixa_core::gpu::Recorder;
use helixa_shaders::vertexing::vertices as kernels;

pub(super) use self::cpu::{Scratch, compute};
use super::{SortedTracks, VertexFits, VertexSettings};
use crate::prelude::*;

settings! {
    pub struct AdaptiveSettings("adaptive") {
        /// The adaptive vertex fit starts from peaks in the density of tracks. Two tracks add to each other's density
        /// if their squared distance in z0, over the sum of their variances, is at most this. Lowering it gives more
        /// and finer starting vertices. This section is used only if `vertex.method` is "adaptive".
        seed_chi2: f64 = 3.0, positive;
        /// The largest error of z0, in mm, of a track that may be a starting vertex. Less precise tracks still take
        /// part in the fit. Raise it if the detector has few tracks that are so precise.
        max_seed_error: f64 = 0.2, positive;
        /// The number of rounds in which vertices are fitted, and then split, merged or removed. A last fit follows
        /// them. A vertex can split once in each round, so more rounds resolve denser groups, and take longer.
        rounds: u32 = 3, between(1.0, 50.0);
        /// The number of times that each fit shares the tracks among the vertices and moves the vertices. More
        /// iterations converge further, and take longer.
        iterations: u32 = 2, between(1.0, 50.0);
        /// The largest distance in z, in mm, at which a track can pull on a vertex or join it. It should be several
        /// times the error of z0 of most tracks. Raising it takes longer.
        reach: f64 = 2.0, positive;
        /// The expected number of tracks per mm of z that come from no vertex. Raising it leaves more outlying tracks
        /// unattached, and removes more small vertices.
        noise_density: f64 = 0.015, between(1e-6, 1e6);
        /// A vertex is split in two if that raises the event's log-likelihood by at least this. Lowering it separates
        /// more close collisions, and cuts more true vertices in two.
        split_gain: f64 = 2.0, non_negative;
        /// A vertex is kept only if it raises the event's log-likelihood by at least this. Raising it gives fewer fake
        /// vertices, and loses those with few tracks.
        keep_gain: f64 = 2.0, non_negative;
        /// Two adjacent vertices are merged if their squared distance, over the sum of their variances, is below
        /// this. Raising it merges more of them, and 0 merges none.
        merge_chi2: f64 = 12.0, non_negative;
        /// After the fit, a track joins its likeliest vertex if its probability to belong there is above this.
        /// Raising it gives purer vertices, and leaves more tracks unattached.
        min_probability: f64 = 0.72, fraction;
        /// The fewest tracks that must join a vertex for it to be written. A starting vertex needs as many tracks, and
        /// at least two. Raising it gives fewer fake vertices, and loses small true ones.
        min_tracks: u32 = 2, positive;
        /// The largest error of z, in mm, of a vertex that is written, before that error is scaled by the chi2.
        /// Lowering it drops vertices of few or imprecise tracks.
        max_error: f64 = 0.25, positive;
    }
}

impl AdaptiveSettings {
    /// Gives the density clustering, whose peaks start the fit, the cuts of this section.
    pub fn set_seeding_cuts(&self, clustering: &mut VertexSettings) {
        clustering.max_chi2 = self.seed_chi2;
        clustering.max_seed_error = self.max_seed_error;
        clustering.min_neighbours = (self.min_tracks - 1).max(1);
    }
}

constants! {
    /// The [`AdaptiveSettings`] of the fit, in single precision.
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
    /// The GPU's workspace, with one row for each of the [`SortedTracks`]. An event's first rows also hold its
    /// vertices, in order of z.
    struct Mixture("mixture") of Component {
        /// The track's likelihood, summed over the vertices and the background.
        total: f32,
        /// An event's first row has the number of its vertices here.
        count: u32,
        z: f32,
        /// The sum of the tracks' probabilities to belong to the vertex.
        multiplicity: f32,
        /// One over the variance of z, in 1/mm^2.
        weight: f32,
        /// The number of vertices that take its place in the next round: 0, 1 or 2.
        successors: u32,
        /// The `low_` columns describe the only successor or the lower half, and the `high_` columns the upper half.
        low_z: f32,
        low_multiplicity: f32,
        high_z: f32,
        high_multiplicity: f32,
        /// The weight at the time of the review, which decides on merging.
        old_weight: f32,
    }
}

constants! {
    /// One launch takes the steps from `first` to just before `end`.
    struct Steps { first: u32, end: u32, per_round: u32 }
}

/// More steps in one launch could use up lavapipe's budget of loop iterations, however few the tracks are.
const MAX_FUSED_STEPS: u32 = 64;

/// The same kernel is launched whether or not the steps are fused, so both forms round alike.
pub(super) fn record(
    adaptive: &Adaptive,
    is_fused: bool,
    tracks: &mut SortedTracks,
    fits: &mut VertexFits,
    gpu: &mut Recorder,
) {
    let mixture = &mut Mixture::default();
    gpu.shape_like(mixture, tracks);
    // An iteration has two steps. A round ends with one more sum of the likelihoods, and two closing steps.
    let per_round = 2 * adaptive.iterations + 3;
    // The seeding comes first, and the last fit counts as a round.
    let all_steps = 1 + (adaptive.rounds + 1) * per_round;
    let per_launch = if is_fused { MAX_FUSED_STEPS } else { 1 };
    for first in (0..all_steps).step_by(per_launch as usize) {
        let steps = Steps { first, end: all_steps.min(first + per_launch), per_round };
        let launch = gpu.for_events(&kernels::MIXTURE).write(tracks).write(mixture).write(fits);
        launch.constant("adaptive", adaptive).constant("steps", &steps).notes();
    }
}
