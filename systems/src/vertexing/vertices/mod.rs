//! Finds primary vertices along the beam: it sorts the tracks in z, clusters them, and fits, splits and ranks the
//! clusters. The method follows that of CMS (Bocci et al., Front. Big Data 3, 2020), and `adaptive` is an alternative
//! to its clustering and its fit, which works in x, y and time too.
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
use helixa_core::results::{TrackList, TrackTimes, TrackVertices, Tracks, VertexPoints, Vertices};
use helixa_shaders::vertexing::perigee::BeamLine;
use helixa_shaders::vertexing::vertices as kernels;
use helixa_shaders::vertexing::vertices::thresholds::Adaptive;

use self::adaptive::{AdaptiveSettings, FittedPoints, TrackFacts};
pub use self::settings::VertexSettings;
use self::settings::{Method, VertexCuts};
use self::sort::{TrackKeys, ZBins};
use super::impacts::{self, Primaries, TrackImpacts};
use super::load_tracks::BeamDistances;
use super::points::{Perigees, WholeTracks, beam_for_fit};
use crate::physics::kalman::TrackCouplings;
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
    /// If present, the adaptive method replaces those of CMS.
    adaptive: Option<Adaptive>,
    beam: BeamLine,
    fused: bool,
    bin_limit: Limit,
    allowance: Allowance,
    invalid_tracks: Note,
}

impl Stage for VertexFinder {
    const NAME: &'static str = "vertices";
    type Reads = (TrackList, Option<BeamDistances>, Option<TrackTimes>, Option<Tracks>, Option<TrackCouplings>);
    type Writes =
        (TrackKeys, ZBins, SortedTracks, Parents, VertexFits, Vertices, TrackVertices, VertexPoints, TrackImpacts);

    fn new(setup: &mut Setup) -> Result<Self> {
        let mut settings: VertexSettings = setup.settings()?;
        let adaptive_settings: AdaptiveSettings = setup.settings()?;
        let adaptive = (settings.method == Method::Adaptive)
            .then(|| adaptive_settings.for_kernels(setup.detector, settings.split));
        if adaptive.is_some() {
            settings.max_chi2 = adaptive_settings.seed_chi2;
        }
        let beam = beam_for_fit(setup.detector, adaptive_settings.beam_constraint);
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
        Ok(Self { cuts, adaptive, beam, fused: settings.fused, bin_limit, allowance, invalid_tracks })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (list, distances, times, whole_tracks, couplings) = reads;
        let (keys, bins, tracks, parents, fits, vertices, assignments, points, impacts) = writes;
        let whole = WholeTracks { beam: &self.beam, tracks: whole_tracks, couplings };
        let gpu = gpu.recorder();
        let is_fused = self.fused && !gpu.unfused();
        let fitted = &mut FittedPoints::default();
        gpu.shape_like(fits, tracks);
        sort::record(self, list, keys, bins, tracks, assignments, gpu);
        if let Some(adaptive) = &self.adaptive {
            let facts = TrackFacts { list, distances, times };
            adaptive::record((self, adaptive), is_fused, (facts, whole), tracks, (fits, fitted), gpu);
        } else {
            self.record_methods_of_cms(is_fused, list, tracks, parents, fits, gpu);
        }
        output::record(
            &self.beam,
            tracks,
            (fits, self.adaptive.map(|_| &*fitted)),
            (vertices, points),
            assignments,
            gpu,
        );
        impacts::record(gpu, whole, Primaries { list, assignments, vertices, points }, impacts);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (list, distances, times, whole_tracks, couplings) = reads;
        let (keys, bins, tracks, parents, fits, vertices, assignments, points, impacts) = writes;
        let notes = &mut **batch.notes();
        let (scratch, perigees) = &mut *batch.scratch::<(adaptive::Scratch, Perigees)>();
        perigees.fill(WholeTracks { beam: &self.beam, tracks: whole_tracks, couplings });
        sort::compute(self, list, keys, bins, tracks, assignments, notes);
        parents.shape_like(tracks);
        fits.shape_like(tracks);
        if let Some(adaptive) = &self.adaptive {
            let facts = TrackFacts { list, distances, times };
            adaptive::compute((self, adaptive), (facts, perigees), tracks, fits, scratch, notes);
        } else {
            for event in 0..tracks.events() {
                cluster::cluster(self, list, tracks.event(event), tracks, &mut parents.parent, notes);
                fit::fit_and_split(&self.cuts, tracks.event(event), tracks, fits);
            }
        }
        let fitted = self.adaptive.map(|_| &scratch.points[..]);
        output::compute(
            &self.beam,
            tracks,
            (fits, fitted),
            (vertices, points),
            assignments,
            &mut parents.parent,
            notes,
        );
        impacts::compute(&self.beam, &perigees.all, Primaries { list, assignments, vertices, points }, impacts);
    }

    fn exports() -> Vec<Export> {
        vec![impacts::export()]
    }
}

impl VertexFinder {
    /// Records the launches that cluster the sorted tracks and fit the vertices.
    fn record_methods_of_cms(
        &self,
        is_fused: bool,
        list: &TrackList,
        tracks: &mut SortedTracks,
        parents: &mut Parents,
        fits: &mut VertexFits,
        gpu: &mut Recorder,
    ) {
        gpu.shape_like(parents, tracks);
        if is_fused {
            let launch = gpu.for_events(&kernels::FUSED).read(list).write(tracks).atomic(parents).write(fits);
            launch.constant("cuts", &self.cuts).allowance(&self.allowance);
            return;
        }
        for kernel in [&kernels::GATHER, &kernels::DENSITY, &kernels::LINK, &kernels::LABEL] {
            let launch = gpu.for_rows(kernel, tracks).read(list).write(tracks).atomic(parents);
            launch.constant("cuts", &self.cuts).allowance(&self.allowance);
        }
        let fit_kernels: &[_] =
            if self.cuts.splits != 0 { &[&kernels::FIT, &kernels::SPLIT, &kernels::REFIT] } else { &[&kernels::FIT] };
        for kernel in fit_kernels {
            gpu.for_rows(kernel, tracks).write(tracks).write(fits).constant("cuts", &self.cuts);
        }
    }
}
