//! The vertex finder's settings, and the form in which both backends read them.

use helixa_shaders::vertexing::vertices::constants::Z_BINS;
use serde::{Deserialize, Serialize};

use crate::prelude::*;

/// The bins of the sort span this number of standard deviations of the beam spot in z, half of them to each side.
const BEAM_SIGMAS_IN_BINS: f64 = 8.0;
/// For the bins, a shorter beam spot counts as this long, in mm.
const MIN_BEAM_SIGMA_MM: f64 = 1.0;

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
        /// How tracks are grouped into vertices. With "density", each track follows its closest neighbour of higher
        /// density. "dbscan" takes runs of seed tracks without a gap, and "iterative" takes connected groups of
        /// compatible seed tracks. "adaptive" fits a mixture of vertices to all tracks. It has the section `adaptive`,
        /// and of this section it uses only `max_distance`, `split`, `pt_max`, `fused` and the two work limits.
        method: Method = Method::Density;
        /// The largest distance in z0, in mm, at which two tracks can be neighbours. Raise it for tracks with large
        /// errors. Lowering it separates close vertices better, but cuts more of them in two.
        max_distance: f64 = 0.7, positive;
        /// The largest chi2 at which two tracks are compatible: their squared distance in z0 over the sum of their
        /// variances. Raising it attaches more tracks, and merges more vertices.
        max_chi2: f64 = 9.0, positive;
        /// The largest error of z0, in mm, of a track that may seed a vertex. Less precise tracks can still join one.
        /// Raise it if the detector has few tracks that are so precise.
        max_seed_error: f64 = 0.1, positive;
        /// The fewest neighbours that a track needs to seed a vertex, not counting itself. Raising it gives fewer fake
        /// vertices, and loses those with few tracks.
        min_neighbours: u32 = 2, positive;
        /// The first fit removes a track from its vertex if the track's chi2 to that vertex is above this. A removed
        /// track joins no other vertex.
        outlier_chi2: f64 = 50.0, positive;
        /// Whether a vertex that looks like two collisions is split. The adaptive method tries that in every round.
        /// The other methods try it once, and then fit all vertices a second time.
        split: bool = true;
        /// The lowest chi2 per degree of freedom at which a vertex is tried for a split. Lowering it separates more
        /// close collisions, and cuts more true vertices in two.
        split_chi2: f64 = 9.0, non_negative;
        /// The fewest degrees of freedom (tracks minus one) at which a vertex is tried for a split. Lowering it lets
        /// smaller vertices be split.
        split_min_ndof: u32 = 4, positive;
        /// A trial split is accepted if the squared distance between its two halves, over the sum of their variances,
        /// is at least this. Raising it accepts fewer splits.
        split_min_separation: f64 = 4.0, non_negative;
        /// The second fit, which follows the splitting, removes a track from its vertex if the track's chi2 to that
        /// vertex is above this. It is not used if `split` is false.
        final_outlier_chi2: f64 = 5000.0, positive;
        /// The cap in GeV on each track's pT in a vertex's `sum_pt2`, by which vertices are ranked. A cap keeps one
        /// mismeasured track from choosing the leading vertex.
        pt_max: f64 = 1e6, between(0.001, 1e6);
        /// Whether the GPU runs many steps of an event in one kernel, which saves launches. The output is the same
        /// either way. If an event is too large for that, the GPU goes back to one kernel for each step.
        fused: bool = false;
        /// A work limit on the number of tracks in one of the 512 bins in which they are sorted along z. An event
        /// above it gets no vertices, and a warning.
        max_tracks_per_bin: u32 = 50_000, positive;
        /// A work limit on the pairs of tracks within `max_distance` of each other in one event, in millions. Only
        /// tracks with at least 2048 such partners are counted. An event above it gets no vertices, and a warning.
        max_million_tests: u32 = 500, between(1.0, Allowance::MAX_MILLIONS);
    }
}

constants! {
    /// The [`VertexSettings`] in single precision.
    pub(super) struct VertexCuts {
        /// This is 1 if each track follows a denser neighbour, and 0 if clusters are made of core tracks.
        follows_density: u32,
        /// This is 1 if neighbours need only be near, and 0 if they must also be compatible.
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
        bins_per_mm: f32,
        invalid_note: u32,
    }
}

impl VertexCuts {
    pub fn new(settings: &VertexSettings, detector: &Detector, invalid_tracks: Note) -> Self {
        let beam = &detector.description.beam;
        // The bins are centred on z = 0, so they must also span the beam spot's offset.
        let binned_length = BEAM_SIGMAS_IN_BINS * beam.sigma_z.max(MIN_BEAM_SIGMA_MM) + 2.0 * beam.z.abs();
        Self {
            follows_density: (settings.method == Method::Density).into(),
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
            bins_per_mm: (Z_BINS as f64 / binned_length) as f32,
            invalid_note: invalid_tracks.index(),
        }
    }
}
