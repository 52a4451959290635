//! Finds the doublets: pairs of hits on two layers that could belong to one track from the beam.
//!
//! `pairs` says which layers are paired, and `cuts` derives the cuts.

mod audit;
mod cpu;
mod cuts;
mod derive;
mod pairs;
mod timing;

use helixa_core::export::{Columns, Tables, Values};
use helixa_core::hits::HitTimes;
use helixa_shaders::ca::doublets as kernels;
use helixa_shaders::ca::doublets::timing::doublet_time_sigmas;

pub(crate) use self::pairs::SIZE_UNITS_PER_PIXEL;
pub use self::pairs::{Pair, PairSettings, Pairs};
use crate::ca::hit_index::azimuth::RADIANS_PER_UNIT;
use crate::ca::hit_index::{PhiBins, Points};
use crate::ca::walk_settings::WalkSettings;
use crate::prelude::*;

const TOO_MANY_DOUBLETS: &str = "The search for doublets (pairs of hits) exceeded a work limit. The hits with the most \
    partners were given up, so tracks are missing in the densest region, or everywhere if the event had to be stopped. \
    Raise `doublets.max_per_event`, `doublets.max_per_hit` or `doublets.max_tests_per_hit`, or make fewer doublets \
    with a higher `doublets.min_pt`.";

/// A hit with at most this many doublets is not in a dense region, so `max_per_event` does not give it up.
const ORDINARY_DOUBLETS_PER_HIT: u32 = 64;

/// The largest `position_error` of doublets and links, in mm.
pub(crate) const MAX_POSITION_ERROR_MM: f64 = 1000.0;

settings! {
    pub struct DoubletSettings("doublets") {
        /// If true, the straight line through the two hits of a doublet in (r, z) must meet the beam within `max_z0`,
        /// and their radii may differ by at most the `max_dr` of their layer pair. Turning it off makes many more
        /// doublets.
        origin_cut: bool = true;
        /// Largest distance in mm along the beam between the centre of the beam spot and the origin of a doublet.
        /// Raising it finds tracks from further out and makes more doublets. If it is not set, it is 3.5 standard
        /// deviations of the beam spot in z, and at least 20 mm.
        max_z0: Option<f64> = None, positive;
        /// If true, the circle through the beam and the two hits of a doublet must have a pT of at least `min_pt`. If
        /// false, only the `max_dphi` of each layer pair limits the bending.
        momentum_cut: bool = true;
        /// Lowest transverse momentum in GeV of a doublet, taken as a track from the beam. Lowering it finds softer
        /// tracks, but makes more doublets, which costs time and adds fakes. In `ca` it follows `tracking.min_pt`, and
        /// lowering either one also opens the cuts of `links` and `quality` that you have not set.
        min_pt: f64 = 0.5015, between(0.001, 1e6);
        /// Sideways displacement of the inner hit, in mm, that the momentum cut allows for. Raising it keeps more
        /// tracks near `min_pt`, and tracks that miss the beam slightly, and makes more doublets.
        position_error: f64 = 0.0, between(0.0, MAX_POSITION_ERROR_MM);
        /// If true, the length of a barrel cluster must agree with the slope of the doublet, by the limits of its layer
        /// pair. This removes many false doublets. Turn it off if your cluster lengths are unreliable.
        cluster_cuts: bool = true;
        /// If hits have times, the outer hit of a doublet may be this many standard deviations earlier than light, or
        /// later than a proton of the doublet's momentum. Raise it to find heavier particles, which makes more doublets.
        time_sigmas: f64 = 3.3, positive;
        /// Work limit on the doublets in one event. Beyond it, the outer hits with the most doublets get none. Raising
        /// it lets denser events through and takes more memory.
        max_per_event: u32 = 16_000_000, positive;
        /// Work limit on the doublets that share one outer hit. A hit that exceeds it gets none. Raise it for very
        /// dense events or very loose cuts.
        max_per_hit: u32 = 4_000, positive;
        /// Work limit on the inner hits that are tried for one outer hit, over all its layer pairs. A hit that exceeds
        /// it gets no doublets. Raise it for very dense events or very loose cuts.
        max_tests_per_hit: u32 = 30_000, positive;
        /// Most layers that a track may cross without a hit between the two hits of a doublet. Raising it recovers
        /// tracks with missing hits and makes many more doublets. It applies only if `pairs` is empty.
        max_skipped_layers: u32 = 1;
        /// Lowest transverse momentum in GeV of a doublet that skips a layer, if that is above `min_pt`. Lowering it
        /// recovers soft tracks with a missing hit and makes many more doublets. It applies only if `pairs` is empty.
        skip_min_pt: f64 = 0.85, positive;
        /// Doublets are built only on layers whose resolution `sigma_v` is at most this many mm. The default leaves out
        /// strip layers, and raising it takes them in. It applies only if `pairs` is empty.
        max_layer_error: f64 = 0.1, positive;
        /// Largest difference between the measured and the expected length of a barrel cluster, in eighths of a pixel.
        /// Raising it loses fewer real hits and makes more doublets. It applies only if `pairs` is empty.
        max_size_difference: f64 = 18.0, positive;
        /// Amount in eighths of a pixel by which a barrel cluster is expected to be longer than the track's path
        /// through the sensor along z. If it is set, both clusters are compared with that expectation. If not, the
        /// inner cluster is compared with the bare path, and the outer cluster with the inner one. It applies only if
        /// `pairs` is empty.
        size_offset: Option<f64> = None, non_negative;
        /// The pairs of layers on which doublets are built. Each names its `inner` and `outer` layer, and has a largest
        /// difference in azimuth `max_dphi` in rad, a range `z` for the inner hit in mm, and a largest difference in
        /// radius `max_dr` in mm. docs/reconstruction.md lists the optional keys. If the list is empty, the pairs are
        /// derived from the detector, `min_pt` and `max_z0`.
        pairs: Vec<PairSettings> = Vec::new();
    }
}

/// By default, tracks are sought within this many standard deviations of the beam spot in z.
const DEFAULT_Z0_SIGMAS: f64 = 3.5;
/// The default range in z0 is never narrower than this, even for a point-like beam spot.
const LEAST_Z0_HALF_RANGE_MM: f64 = 20.0;

/// Returns how far along z from the centre of the beam spot tracks are sought, in mm.
pub(crate) fn z0_half_range(stated: Option<f64>, detector: &Detector) -> f64 {
    stated.unwrap_or((DEFAULT_Z0_SIGMAS * detector.description.beam.sigma_z).max(LEAST_Z0_HALF_RANGE_MM))
}

impl DoubletSettings {
    pub(crate) fn limit(&self, setup: &mut Setup) -> Limit {
        let note = setup.note("too_many_doublets", TOO_MANY_DOUBLETS);
        Limit { per_row: self.max_per_hit, per_event: self.max_per_event, note }
    }

    pub(crate) fn z0_half_range(&self, detector: &Detector) -> f64 {
        z0_half_range(self.max_z0, detector)
    }
}

table! {
    /// The doublets, as two rows of [`Points`] each. They are ordered by their outer hit.
    pub struct Doublets("doublets") of Doublet { inner: u32, outer: u32 }
}

table! {
    /// The [`Doublets`] that end on each of the [`Points`].
    pub struct DoubletsByHit("doublets_by_hit") of DoubletRange { count: u32, first: u32 }
}

table! {
    /// What the cuts read of each of the [`Points`], packed so that the GPU loads it at once.
    struct DoubletHits("doublet_hits") of DoubletHit { r: f32, z: f32, phi: f32, size: f32 }
}

table! {
    /// The results of each outer hit's first 256 tests, one bit each. The GPU counts the doublets before it writes
    /// them, and this saves it from testing twice.
    struct Passed("passed") of PassedRow { a: u32, b: u32, c: u32, d: u32, e: u32, f: u32, g: u32, h: u32 }
}

constants! {
    struct DoubletCuts {
        layers: u32,
        origin_cut: u32,
        momentum_cut: u32,
        beam_z: f32,
        max_z0: f32,
        radians_per_unit: f32,
        max_tests: u32,
        time_sigmas: f32,
        /// A track's curvature in 1/mm times its pT in GeV.
        bending: f32,
    }
}

impl DoubletCuts {
    /// Returns by how many standard deviations two points are out of time.
    #[inline(always)]
    fn time_sigmas_of(&self, points: &Points, times: &HitTimes, [inner, outer]: [u32; 2]) -> f32 {
        doublet_time_sigmas(points.timed(inner as usize, times), points.timed(outer as usize, times), self.bending)
    }
}

/// The stage `doublets`.
pub(crate) struct DoubletFinder {
    cuts: DoubletCuts,
    ration: Ration,
    pairs: Pairs,
    auditor: Option<audit::Auditor>,
}

/// Returns the layer pairs of this chain. They are built once, for the first stage that asks.
pub(crate) fn pairs(setup: &mut Setup) -> Result<Pairs> {
    if let Some(pairs) = setup.get::<Pairs>() {
        return Ok(pairs.clone());
    }
    let settings: DoubletSettings = setup.settings()?;
    let walk: WalkSettings = setup.settings()?;
    let pairs = Pairs::new(&settings, setup.detector, walk.min_hits)?;
    setup.resource(pairs.clone());
    Ok(pairs)
}

impl Stage for DoubletFinder {
    const NAME: &'static str = "doublets";
    const ROLE: Role = Role::Tracking;
    type Reads = (Points, PhiBins, Option<HitTimes>);
    type Writes = (DoubletsByHit, Doublets);

    fn new(setup: &mut Setup) -> Result<Self> {
        let settings: DoubletSettings = setup.settings()?;
        let pairs = pairs(setup)?;
        crate::expect_times(setup)?;
        let detector = setup.detector;
        let cuts = DoubletCuts {
            layers: detector.layers.len() as u32,
            origin_cut: settings.origin_cut.into(),
            momentum_cut: settings.momentum_cut.into(),
            beam_z: detector.description.beam.z as f32,
            max_z0: settings.z0_half_range(detector) as f32,
            radians_per_unit: RADIANS_PER_UNIT as f32,
            max_tests: settings.max_tests_per_hit,
            time_sigmas: settings.time_sigmas as f32,
            bending: detector.bending() as f32,
        };
        let limit = settings.limit(setup);
        let auditor = audit::Auditor::of(setup, &settings, cuts, &pairs);
        Ok(Self { cuts, ration: limit.sparing(ORDINARY_DOUBLETS_PER_HIT), pairs, auditor })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (points, bins, times) = reads;
        let (by_hit, doublets) = writes;
        let gpu = gpu.recorder();
        let (packed_hits, passed) = (&mut DoubletHits::default(), &mut Passed::default());
        gpu.shape_like(by_hit, points);
        gpu.shape_like(packed_hits, points);
        gpu.shape_like(passed, points);
        gpu.for_rows(&kernels::PACK_HITS, points).read(points).write_packed(packed_hits);
        gpu.for_row_groups(&kernels::FIND, points)
            .read(points)
            .read_packed(packed_hits)
            .write_numbered(passed)
            .read(bins)
            .read_optional(times)
            .write(by_hit)
            .write(doublets)
            .constant("cuts", &self.cuts)
            .list("pairs", &self.pairs.pairs)
            .list("by_outer_layer", &self.pairs.by_outer_layer)
            .define("PASSED_WORDS", passed.schema().columns.len() as u32);
        gpu.ration(by_hit, "count", self.ration);
        gpu.scan(by_hit, ["count", "first"], doublets, Some(self.ration.limit));
        gpu.fill_pass(&kernels::FIND);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (points, bins, times) = reads;
        let (by_hit, doublets) = writes;
        let notes = &mut **batch.notes();
        let scratch = &mut *batch.scratch::<cpu::Scratch>();
        cpu::Search { stage: self, pairs: &self.pairs, points, bins, times }.run(scratch, by_hit, doublets, notes);
        if let Some(auditor) = self.auditor.as_ref().filter(|_| !notes.is_limited(0)) {
            auditor.run(points, bins, times);
        }
    }

    fn exports() -> Vec<Export> {
        vec![Export::table::<Doublets>().reading::<Points>().computed(doublet_columns)]
    }

    fn cuts() -> &'static [&'static Step] {
        audit::STEPS
    }
}

/// Makes the columns of `--keep doublets`: the two hits, and whether one particle left both.
fn doublet_columns<'a>(tables: &Tables<'a>) -> Columns<'a> {
    let (doublets, points): (&Doublets, &Points) = (tables.required(), tables.required());
    let hits_of = |ends: &[u32]| Values::HitsOfBatch(ends.iter().map(|&point| points.source[point as usize]).collect());
    vec![
        ("inner", hits_of(&doublets.inner)),
        ("outer", hits_of(&doublets.outer)),
        ("is_true", Values::SameParticle(["inner", "outer"])),
    ]
}
