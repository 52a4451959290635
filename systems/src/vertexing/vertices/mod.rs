//! Finds primary vertices along the beam: it sorts the tracks in z, clusters them, and fits, splits and ranks the
//! clusters. The method follows that of CMS (Bocci et al., Front. Big Data 3, 2020), and `adaptive` is an alternative
//! to its fit.
//!
//! Until the output is written, a vertex is stored in the row of one of the tracks, so no earlier step allocates.
//! Tracks are summed in a fixed order, so no result depends on timing.

pub(crate) mod adaptive;
mod cluster;
mod fit;
mod output;
pub(crate) mod settings;
mod sort;

use helixa_core::gpu::Recorder;
use helixa_core::results::{TrackList, TrackVertices, Vertices};
use helixa_shaders::vertexing::vertices as kernels;

use self::adaptive::{Adaptive, AdaptiveSettings};
pub use self::settings::VertexSettings;
use self::settings::{Method, VertexCuts};
use self::sort::{TrackKeys, ZBins};
use crate::prelude::*;

const INVALID_VERTEX_TRACKS: &str = "Some tracks have an impossible z0, error of z0 or pT. They were left out of the \
    vertices, and have the `vertex_id` -3. If the tracks are your own, check that those columns are finite, that \
    `var_z0` is a positive variance in mm², and that `pt` is not negative.";
const TOO_MANY_TRACKS_IN_A_BIN: &str = "More tracks had nearly the same z0 than the vertex finder's work limit \
    allows. The event keeps its tracks, but has no vertices. If the tracks are real, raise \
    `vertex.max_tracks_per_bin`.";
const TOO_MANY_NEAR_TRACKS: &str = "The vertex finder needed more comparisons of nearby tracks than its work limit \
    allows. The event keeps its tracks, but has no vertices. Raise `vertex.max_million_tests`, or lower \
    `vertex.max_distance`.";

/// A track counts towards `max_million_tests` only if it has at least this number of near tracks. The fused kernel
/// takes no event that is so large.
const TESTS_PER_UNIT: u32 = 2048;

table! {
    /// The selected tracks of each event, in order of z0.
    pub struct SortedTracks("sorted_tracks") of SortedTrack {
        /// The track's row of [`TrackList`].
        source: u32,
        /// The track's z0 in mm.
        z: f32,
        /// The variance of z0 in mm^2.
        variance: f32,
        /// The square of the capped pT, in GeV^2.
        pt2: f32,
        /// The number of its neighbours, or 0 if the track is too imprecise to seed a vertex.
        density: u32,
        /// The row of its cluster's root, or [`NONE`].
        cluster: u32,
        /// Its vertex's row of [`VertexFits`], or [`NONE`].
        vertex: u32,
    }
}

table! {
    /// A forest over the rows of [`SortedTracks`], with a tree for each cluster. A root has itself as its parent.
    pub struct Parents("parents") of Parent { parent: u32 }
}

table! {
    /// Room for one vertex in each row of [`SortedTracks`].
    pub struct VertexFits("vertex_fits") of VertexFit {
        /// This is 1 if the row holds a vertex. Otherwise the other columns mean nothing.
        is_vertex: u32,
        /// The vertex's row of [`Vertices`].
        output_row: u32,
        /// Its tracks are among the rows of [`SortedTracks`] from `from_row` to just before `to_row`.
        from_row: u32,
        to_row: u32,
        z: f32,
        weight: f32,
        chi2: f32,
        ndof: u32,
        sum_pt2: f32,
    }
}

/// The stage `vertices`.
pub(crate) struct VertexFinder {
    cuts: VertexCuts,
    /// If present, the adaptive fit replaces the fit and the split of CMS.
    adaptive: Option<Adaptive>,
    fused: bool,
    bin_limit: Limit,
    allowance: Allowance,
    invalid_tracks: Note,
}

impl Stage for VertexFinder {
    const NAME: &'static str = "vertices";
    type Reads = (TrackList,);
    type Writes = (TrackKeys, ZBins, SortedTracks, Parents, VertexFits, Vertices, TrackVertices);

    fn new(setup: &mut Setup) -> Result<Self> {
        let mut settings: VertexSettings = setup.settings()?;
        let adaptive_settings: AdaptiveSettings = setup.settings()?;
        let adaptive = (settings.method == Method::Adaptive).then(|| Adaptive::new(&adaptive_settings, settings.split));
        if adaptive.is_some() {
            adaptive_settings.set_seeding_cuts(&mut settings);
        }
        let invalid_tracks = setup.note("invalid_vertex_tracks", INVALID_VERTEX_TRACKS);
        let cuts = VertexCuts::new(&settings, setup.detector, invalid_tracks);
        let bin_limit = Limit {
            per_row: settings.max_tracks_per_bin,
            per_event: u32::MAX,
            note: setup.note("too_many_tracks_in_a_bin", TOO_MANY_TRACKS_IN_A_BIN),
        };
        let too_many_tests = setup.note("too_many_near_tracks", TOO_MANY_NEAR_TRACKS);
        let allowance = setup.allowance(settings.max_million_tests, TESTS_PER_UNIT, too_many_tests);
        setup.input::<TrackList>()?;
        Ok(Self { cuts, adaptive, fused: settings.fused, bin_limit, allowance, invalid_tracks })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (list,) = reads;
        let (keys, bins, tracks, parents, fits, vertices, assignments) = writes;
        let gpu = gpu.recorder();
        gpu.shape_like(parents, tracks);
        gpu.shape_like(fits, tracks);
        sort::record(self, list, keys, bins, tracks, assignments, gpu);
        self.record_finding(list, tracks, parents, fits, gpu);
        output::record(tracks, fits, vertices, assignments, gpu);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (list,) = reads;
        let (keys, bins, tracks, parents, fits, vertices, assignments) = writes;
        let notes = &mut **batch.notes();
        let scratch = &mut *batch.scratch::<adaptive::Scratch>();
        sort::compute(self, list, keys, bins, tracks, assignments, notes);
        parents.shape_like(tracks);
        fits.shape_like(tracks);
        for event in 0..tracks.events() {
            cluster::cluster(self, list, tracks.event(event), tracks, &mut parents.parent, notes);
        }
        if let Some(adaptive) = &self.adaptive {
            adaptive::compute(adaptive, tracks, fits, scratch);
        } else {
            for event in 0..tracks.events() {
                fit::fit_and_split(&self.cuts, tracks.event(event), tracks, fits);
            }
        }
        output::compute(tracks, fits, vertices, assignments, &mut parents.parent, notes);
    }
}

impl VertexFinder {
    /// Records the launches that cluster the sorted tracks and fit the vertices.
    fn record_finding(
        &self,
        list: &TrackList,
        tracks: &mut SortedTracks,
        parents: &mut Parents,
        fits: &mut VertexFits,
        gpu: &mut Recorder,
    ) {
        let is_fused = self.fused && !gpu.unfused();
        if is_fused && self.adaptive.is_none() {
            let launch = gpu.for_events(&kernels::FUSED).read(list).write(tracks).atomic(parents).write(fits);
            launch.constant("cuts", &self.cuts).allowance(&self.allowance);
            return;
        }
        for kernel in [&kernels::GATHER, &kernels::DENSITY, &kernels::LINK, &kernels::LABEL] {
            let launch = gpu.for_rows(kernel, tracks).read(list).write(tracks).atomic(parents);
            launch.constant("cuts", &self.cuts).allowance(&self.allowance);
        }
        if let Some(adaptive) = &self.adaptive {
            adaptive::record(adaptive, is_fused, tracks, fits, gpu);
            return;
        }
        let fit_kernels: &[_] =
            if self.cuts.splits != 0 { &[&kernels::FIT, &kernels::SPLIT, &kernels::REFIT] } else { &[&kernels::FIT] };
        for kernel in fit_kernels {
            gpu.for_rows(kernel, tracks).write(tracks).write(fits).constant("cuts", &self.cuts);
        }
    }
}
