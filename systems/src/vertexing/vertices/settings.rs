//! The vertex finder's settings, and their form for the kernels.

use serde::{Deserialize, Serialize};

use super::adaptive::{Adaptive, AdaptiveSettings};
use crate::prelude::*;

const INVALID_VERTEX_TRACKS: &str = "Some tracks have an impossible z0, error of z0 or pT. They were left out of the \
    vertices, and have the `vertex_id` -3. If the tracks are your own, check those columns and their units.";
const TOO_MANY_TRACKS_IN_A_BIN: &str = "One bin along the beam held more tracks than the work limit allows, so the \
    event was given up and has no vertices. Raise `vertex.max_tracks_per_bin`.";
const TOO_MANY_NEAR_TRACKS: &str = "The vertex finder needed more comparisons of nearby tracks than the work limit \
    allows, so the event was given up and has no vertices. Raise `vertex.max_million_tests`.";

/// Bins of the sort in z. They span four widths of the beam spot to each side, and the end bins
/// take the rest.
pub(super) const Z_BINS: usize = 512;
/// Tracks with fewer near ones are not charged. The fused kernel takes no event with so many.
const TESTS_PER_UNIT: u32 = 2048;
const BEAM_WIDTHS_IN_BINS: f64 = 8.0;
/// Errors outside 1 nm to 1 km, or positions beyond 1 km, are mistakes. Inside them, no sum overflows.
const SMALLEST_ERROR_MM: f32 = 1e-6;
const LARGEST_LENGTH_MM: f32 = 1e6;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    Density,
    Dbscan,
    Iterative,
    Adaptive,
}

settings! {
    pub struct VertexSettings("vertex") {
        /// "density", "dbscan", "iterative" or "adaptive". The last has its own section, and of this
        /// one takes only `max_distance`, `split`, `pt_max`, `fused` and the work limits.
        method: Method = Method::Density;
        /// Tracks are near within this distance in mm, ...
        max_distance: f64 = 0.7, positive;
        /// ... and compatible if also their squared distance is within so many variances.
        max_chi2: f64 = 9.0, positive;
        /// Largest error in mm of a track that may seed a vertex.
        max_seed_error: f64 = 0.1, positive;
        /// Neighbours that a seed needs.
        min_neighbours: u32 = 2, positive;
        /// The first fit removes tracks above this chi2.
        outlier_chi2: f64 = 50.0, positive;
        /// Try to split each vertex once, and then fit all again.
        split: bool = true;
        /// A vertex is tried from this chi2/ndof, ...
        split_chi2: f64 = 9.0, non_negative;
        /// ... and this ndof.
        split_min_ndof: u32 = 4, positive;
        /// It is split if the halves' squared distance is at least so many variances.
        split_min_separation: f64 = 4.0, non_negative;
        /// The second fit removes tracks above this chi2.
        final_outlier_chi2: f64 = 5000.0, positive;
        /// A track adds at most this pT in GeV to `sum_pt2`.
        pt_max: f64 = 1e6, between(0.001, 1e6);
        /// On the GPU, run the fits and the splitting as one kernel. The output is the same.
        fused: bool = false;
        /// Work limit: tracks in one of the 512 bins in z.
        max_tracks_per_bin: u32 = 50_000, positive;
        /// Work limit: pairs of near tracks in one event, in millions. Only tracks with 2048 near ones or more count.
        max_million_tests: u32 = 500, between(1.0, Allowance::MAX_MILLIONS);
    }
}

constants! {
    pub(super) struct Finder {
        /// 1 if the densest neighbour leads, and not the core tracks.
        follows_density: u32,
        /// 1 if core tracks need only be near, and not compatible.
        near_is_enough: u32,
        max_distance: f32,
        max_chi2: f32,
        max_seed_variance: f32,
        min_neighbours: u32,
        outlier_chi2: f32,
        splits: u32,
        split_chi2: f32,
        split_min_ndof: u32,
        split_min_separation: f32,
        final_outlier_chi2: f32,
        pt_max: f32,
        bins: u32,
        bins_per_mm: f32,
        min_variance: f32,
        max_variance: f32,
        max_z: f32,
        invalid_note: u32,
    }
}

pub(super) struct Rules {
    pub finder: Finder,
    pub adaptive: Option<Adaptive>,
    pub fused: bool,
    pub limit: Limit,
    pub allowance: Allowance,
    pub invalid: Note,
}

impl Rules {
    pub fn new(setup: &mut Setup) -> Result<Self> {
        let (mut settings, mixture): (VertexSettings, AdaptiveSettings) = (setup.settings()?, setup.settings()?);
        let adaptive = (settings.method == Method::Adaptive).then(|| Adaptive::new(&mixture, settings.split));
        if adaptive.is_some() {
            (settings.max_chi2, settings.max_seed_error) = (mixture.seed_chi2, mixture.max_seed_error);
            settings.min_neighbours = (mixture.min_tracks - 1).max(1);
        }
        let invalid = setup.note("invalid_vertex_tracks", INVALID_VERTEX_TRACKS);
        let beam = &setup.detector.description.beam;
        let finder = Finder {
            follows_density: matches!(settings.method, Method::Density | Method::Adaptive).into(),
            near_is_enough: (settings.method == Method::Dbscan).into(),
            max_distance: settings.max_distance as f32,
            max_chi2: settings.max_chi2 as f32,
            max_seed_variance: settings.max_seed_error.powi(2) as f32,
            min_neighbours: settings.min_neighbours,
            outlier_chi2: settings.outlier_chi2 as f32,
            splits: settings.split.into(),
            split_chi2: settings.split_chi2 as f32,
            split_min_ndof: settings.split_min_ndof,
            split_min_separation: settings.split_min_separation as f32,
            final_outlier_chi2: settings.final_outlier_chi2 as f32,
            pt_max: settings.pt_max as f32,
            bins: Z_BINS as u32,
            bins_per_mm: (Z_BINS as f64 / (BEAM_WIDTHS_IN_BINS * beam.sigma_z.max(1.0) + 2.0 * beam.z.abs())) as f32,
            min_variance: SMALLEST_ERROR_MM.powi(2),
            max_variance: LARGEST_LENGTH_MM.powi(2),
            max_z: LARGEST_LENGTH_MM,
            invalid_note: invalid.index(),
        };
        let limit = Limit {
            per_row: settings.max_tracks_per_bin,
            per_event: u32::MAX,
            note: setup.note("too_many_tracks_in_a_bin", TOO_MANY_TRACKS_IN_A_BIN),
        };
        let note = setup.note("too_many_near_tracks", TOO_MANY_NEAR_TRACKS);
        let allowance = setup.allowance(settings.max_million_tests, TESTS_PER_UNIT, note);
        Ok(Self { finder, adaptive, fused: settings.fused, limit, allowance, invalid })
    }
}
