//! The adaptive method, which fits a mixture of vertices to all tracks at once.
//!
//! # The model
//!
//! Vertex k lies at z_k and has the *multiplicity* n_k, which is its expected number of tracks. The background adds
//! b_i to track i. With its error s_i, let chi2_ik = (z_i - z_k)^2 / s_i^2, and
//!
//! ```text
//! u_ik = 1 / (1 + chi2_ik / 8)                       the damping
//! L_i  = b_i + sum_k n_k u_ik^4                      the track's total likelihood
//! ln L = sum_i ln L_i - sum_k n_k                    the event's extended log-likelihood
//! ```
//!
//! u^4 has the shape of Student's t with 7 degrees of freedom. It is exp(-chi2 / 2) near the vertex, but its tails let
//! outliers pull little. L_i is multiplied through by the Gaussian's norm sqrt(2 pi) s_i, which shifts ln L by a
//! constant. If tracks have times, each term has a second such factor in time, which is a mean over three masses.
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
//! - It is *removed* unless it adds `keep_gain` to ln L, or merges. It adds sum_i ln(L_i / (L_i - n_k u_ik^4)) - n_k.
//! - It is *split* if two halves a and b in its place add `split_gain`. With L'_i for the likelihoods that the halves
//!   give, they add sum_i ln(L'_i / L_i) + n_k - n_a - n_b.
//! - It is *merged* with its neighbour if the chi2 of their distance, d^2 / (1 / W_a + 1 / W_b), is below `merge_chi2`.
//!
//! [`helixa_shaders::vertexing::vertices::thresholds`] derives the background and these limits for each event. Last, the
//! tracks that have joined a vertex fit its x, y and z.

mod cpu;
mod seeds;
mod settings;

use std::ops::Range;

use helixa_core::gpu::{Launch, Recorder};
use helixa_core::results::{TrackList, TrackTimes, VertexPoint, VertexPoints};
use helixa_shaders::vertexing::perigee::BeamLine;
use helixa_shaders::vertexing::point_fit::on_beam_line;
use helixa_shaders::vertexing::vertices as kernels;
use helixa_shaders::vertexing::vertices::thresholds::{Adaptive, EventScale};

pub use self::settings::AdaptiveSettings;
use super::{SortedTracks, VertexFinder, VertexFits};
use crate::prelude::*;
use crate::vertexing::load_tracks::BeamDistances;
use crate::vertexing::points::{Perigees, WholeTracks, as_row};

/// More steps in one launch could use up lavapipe's budget of loop iterations, however few the tracks are.
const MAX_FUSED_STEPS: u32 = 64;

table! {
    /// One row for each event.
    struct EventScales("event_scales") of use EventScale {
        tracks: f32, typical_error: f32, reach: f32, max_seed_variance: f32, other_collisions: f32, unresolved: f32,
    }
}

table! {
    /// The GPU's workspace, with one row for each of the [`SortedTracks`].
    struct Mixture("mixture") of MixedTrack {
        /// The background's term in the track's likelihood, and the sum of all terms.
        background: f32,
        total: f32,
        /// Its probability to belong to the vertex that it has joined.
        probability: f32,
        /// An event's first row has the number of its vertices here, and its first rows have their times.
        count: u32,
        t: f32,
        var_t: f32,
    }
}

table! {
    /// An event's first rows hold its vertices, and the lower and the upper successor of each.
    struct ComponentLists("component_lists") of ListedComponents {
        z: f32, multiplicity: f32, weight: f32, standing: u32, t: f32, time_weight: f32,
        low_z: f32, low_multiplicity: f32, low_weight: f32, low_standing: u32, low_t: f32, low_time_weight: f32,
        high_z: f32, high_multiplicity: f32, high_weight: f32, high_standing: u32, high_t: f32, high_time_weight: f32,
    }
}

table! {
    /// On the GPU, the future row of [`VertexPoints`] for each of the [`VertexFits`].
    pub(super) struct FittedPoints("fitted_points") of PointOfFit {
        x: f32, y: f32, var_x: f32, var_y: f32, cov_xy: f32, cov_xz: f32, cov_yz: f32, t: f32, var_t: f32,
    }
}

constants! {
    /// One launch takes the steps from `first` to just before `end`.
    struct Steps { first: u32, end: u32, per_round: u32 }
}

/// What is known of each row of the list of tracks.
#[derive(Clone, Copy)]
pub(super) struct TrackFacts<'a> {
    pub list: &'a TrackList,
    pub distances: Option<&'a BeamDistances>,
    pub times: Option<&'a TrackTimes>,
}

/// The same kernel is launched whether or not the steps are fused, so both forms round alike.
pub(super) fn record(
    (stage, adaptive): (&VertexFinder, &Adaptive),
    is_fused: bool,
    (facts, whole): (TrackFacts, WholeTracks),
    tracks: &mut SortedTracks,
    (fits, fitted): (&mut VertexFits, &mut FittedPoints),
    gpu: &mut Recorder,
) {
    let (scales, mixture, lists) = &mut <(EventScales, Mixture, ComponentLists)>::default();
    gpu.shape_per_event(scales, 1);
    gpu.shape_like(mixture, tracks);
    gpu.shape_like(lists, tracks);
    gpu.shape_like(fitted, tracks);
    let mut seeding = |launch: Launch, tracks: &mut SortedTracks| {
        let launch = launch.read(facts.list).read_optional(facts.distances).read_optional(facts.times);
        let launch = launch.write(tracks).write(scales).write(mixture);
        launch.constant("cuts", &stage.cuts).constant("adaptive", adaptive).allowance(&stage.allowance);
    };
    seeding(gpu.for_events(&kernels::SURVEY), tracks);
    seeding(gpu.for_rows(&kernels::WEIGH, tracks), tracks);
    seeding(gpu.for_rows(&kernels::FIND_PEAKS, tracks), tracks);

    // An iteration has two steps. A round ends with one more sum of the likelihoods, and two closing steps.
    let per_round = 2 * adaptive.iterations + 3;
    // The seeding comes first, and the last fit counts as a round.
    let all_steps = 1 + (adaptive.rounds + 1) * per_round;
    let per_launch = if is_fused { MAX_FUSED_STEPS } else { 1 };
    for first in (0..all_steps).step_by(per_launch as usize) {
        let steps = Steps { first, end: all_steps.min(first + per_launch), per_round };
        let launch = match is_fused {
            true => gpu.for_events(&kernels::MIXTURE),
            false => gpu.for_shared_events(&kernels::MIXTURE, tracks),
        };
        let launch = launch.read(scales).read_optional(facts.times);
        let launch = launch.write(tracks).write(mixture).write_numbered(lists).write(fits);
        launch.constant("adaptive", adaptive).constant("steps", &steps).notes();
    }
    let launch = whole.bind(gpu.for_shared_events(&kernels::FIT_POINTS, tracks)).row_type(&VertexPoints::default());
    launch.read(tracks).read(mixture).write(fits).write(fitted);
}

/// The memory for one batch, which is reused for the next.
#[derive(Default)]
pub(super) struct Scratch {
    event: cpu::EventMixture,
    /// One for each row of [`VertexFits`].
    pub points: Vec<VertexPoint>,
}

pub(super) fn compute(
    (stage, adaptive): (&VertexFinder, &Adaptive),
    (facts, perigees): (TrackFacts, &mut Perigees),
    tracks: &mut SortedTracks,
    fits: &mut VertexFits,
    Scratch { event: mixture, points }: &mut Scratch,
    notes: &mut Notes,
) {
    points.resize(tracks.rows(), VertexPoint::default());
    for event in 0..tracks.events() {
        let rows = tracks.event(event);
        if let Some(scale) = seeds::start(stage, adaptive, facts, rows.clone(), tracks, mixture, notes) {
            mixture.fit(adaptive, &scale, rows.clone(), tracks, fits);
            fit_points(&stage.beam, rows, (tracks, mixture, perigees), fits, points);
        }
    }
}

/// Each track counts by the square of its probability, as in the weight of z.
fn fit_points(
    beam: &BeamLine,
    rows: Range<usize>,
    (tracks, mixture, perigees): (&SortedTracks, &cpu::EventMixture, &mut Perigees),
    fits: &mut VertexFits,
    points: &mut [VertexPoint],
) {
    for (row, vertex) in rows.clone().zip(&mixture.vertices) {
        let fit = fits.row(row);
        if fit.is_vertex == 0 {
            continue;
        }
        let own = (fit.from_row as usize..fit.to_row as usize).filter(|&track| tracks.vertex[track] as usize == row);
        let members = own.map(|track| (tracks.source[track] as usize, mixture.probability(track - rows.start).powi(2)));
        let fitted = perigees.fit(beam, fit.z, members);
        if let Some(fitted) = &fitted {
            fits.z[row] = fitted.position.z;
            fits.weight[row] = 1.0 / (fitted.covariance.diagonal.z * (fit.chi2 / fit.ndof.max(1) as f32).max(1.0));
        }
        let var_t = if mixture.has_times() { 1.0 / vertex.time_weight } else { beam.var_t };
        points[row] = as_row(beam, &fitted.unwrap_or_else(|| on_beam_line(beam, fit.z)), vertex.t, var_t);
    }
}
