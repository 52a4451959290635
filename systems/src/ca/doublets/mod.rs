//! Pairs of hits on two layers that could come from one track from the beam.

mod audit;
mod cpu;
mod cuts;
mod derive;
mod pairs;

use helixa_core::export::{Columns, Tables, Values};
use helixa_shaders::ca::doublets as kernels;

pub use self::pairs::{Pair, PairSettings, Pairs};
use crate::ca::hit_index::azimuth::RADIANS_PER_UNIT;
use crate::ca::hit_index::{PhiBins, Points};
use crate::ca::walk_settings::WalkSettings;
use crate::prelude::*;

const TOO_MANY_DOUBLETS: &str = "The search for doublets (pairs of hits) passed a work limit, so the event was given \
    up and has no tracks. Raise `doublets.max_per_event`, `doublets.max_per_hit` or `doublets.max_tests_per_hit`, or \
    make fewer doublets with a higher `doublets.min_pt`.";

settings! {
    pub struct DoubletSettings("doublets") {
        /// Require the line through both hits in (r, z) to meet the beam within `max_z0`.
        origin_cut: bool = true;
        /// In mm from the centre of the beam spot. If not set: 3.5 of its widths, and at least 20.
        max_z0: Option<f64> = None, positive;
        /// Require the circle through both hits and the beam to have at least `min_pt`.
        momentum_cut: bool = true;
        /// In GeV.
        min_pt: f64 = 0.5015, between(0.001, 1e6);
        /// The momentum cut forgives a sideways error of so many mm.
        position_error: f64 = 0.0, between(0.0, 10.0);
        /// Apply the pairs' cuts on cluster length.
        cluster_cuts: bool = true;
        /// Work limit: doublets in one event.
        max_per_event: u32 = 16_000_000, positive;
        /// Work limit: doublets that end on one hit.
        max_per_hit: u32 = 4_000, positive;
        /// Work limit: hits in all the azimuth windows of one hit.
        max_tests_per_hit: u32 = 30_000, positive;
        /// Derived pairs skip at most so many layers, ...
        max_skipped_layers: u32 = 1;
        /// ... and only from this pT in GeV; they ...
        skip_min_pt: f64 = 0.85, positive;
        /// ... use the layers whose `sigma_v` is at most so many mm, ...
        max_layer_error: f64 = 0.1, positive;
        /// ... and allow cluster lengths to be off by so many eighths of a pixel.
        max_size_difference: f64 = 18.0, positive;
        /// If set, they expect each barrel cluster to be so many eighths longer than the slope implies.
        /// If not, they expect that length of the inner one, and the inner one's of the outer.
        size_offset: Option<f64> = None, non_negative;
        /// Layer pairs by name, with their windows in rad and mm. If there are none, they are
        /// derived from the detector, `min_pt` and `max_z0`.
        pairs: Vec<PairSettings> = Vec::new();
    }
}

const BEAM_WIDTHS_IN_REACH: f64 = 3.5;
const LEAST_REACH_MM: f64 = 20.0;

/// How far from the centre of the beam spot tracks are looked for.
pub(crate) fn z0_reach(stated: Option<f64>, detector: &Detector) -> f64 {
    stated.unwrap_or((BEAM_WIDTHS_IN_REACH * detector.description.beam.sigma_z).max(LEAST_REACH_MM))
}

impl DoubletSettings {
    pub(crate) fn z0_reach(&self, detector: &Detector) -> f64 {
        z0_reach(self.max_z0, detector)
    }
}

table! {
    /// Rows of [`Points`], ordered by outer hit.
    pub struct Doublets("doublets") of Doublet { inner: u32, outer: u32 }
}

table! {
    /// The [`Doublets`] that end on each of the [`Points`].
    pub struct DoubletsByHit("doublets_by_hit") of DoubletRange { count: u32, first: u32 }
}

table! {
    /// What the kernel's cuts read of each of the [`Points`].
    struct Ends("doublet_ends") of End { r: f32, z: f32, phi: f32, size: f32 }
}

table! {
    /// A bit for each of a hit's first tests, which the filling pass then need not repeat.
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
    }
}

/// The stage `doublets`.
pub(crate) struct DoubletFinder {
    cuts: DoubletCuts,
    limit: Limit,
    pairs: Pairs,
    auditor: Option<audit::Auditor>,
}

/// The pairs of this chain, for every stage that needs them. The first to ask builds them.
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
    type Reads = (Points, PhiBins);
    type Writes = (DoubletsByHit, Doublets);

    fn new(setup: &mut Setup) -> Result<Self> {
        let settings: DoubletSettings = setup.settings()?;
        let (pairs, detector) = (pairs(setup)?, setup.detector);
        let cuts = DoubletCuts {
            layers: detector.layers.len() as u32,
            origin_cut: settings.origin_cut.into(),
            momentum_cut: settings.momentum_cut.into(),
            beam_z: detector.description.beam.z as f32,
            max_z0: settings.z0_reach(detector) as f32,
            radians_per_unit: RADIANS_PER_UNIT as f32,
            max_tests: settings.max_tests_per_hit,
        };
        let limit = Limit {
            per_row: settings.max_per_hit,
            per_event: settings.max_per_event,
            note: setup.note("too_many_doublets", TOO_MANY_DOUBLETS),
        };
        let auditor = audit::Auditor::of(setup, &settings, cuts, &pairs);
        Ok(Self { cuts, limit, pairs, auditor })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (points, bins) = reads;
        let (by_hit, doublets) = writes;
        let gpu = gpu.recorder();
        let (ends, passed) = (&mut Ends::default(), &mut Passed::default());
        gpu.shape_like(by_hit, points);
        gpu.shape_like(ends, points);
        gpu.shape_like(passed, points);
        gpu.for_rows(&kernels::ENDS, points).read(points).write_packed(ends);
        gpu.for_row_groups(&kernels::FIND, points)
            .read(points)
            .read_packed(ends)
            .write_numbered(passed)
            .read(bins)
            .write(by_hit)
            .write(doublets)
            .constant("cuts", &self.cuts)
            .list("pairs", &self.pairs.pairs)
            .list("by_outer_layer", &self.pairs.by_outer_layer)
            .define("PASSED_WORDS", passed.schema().columns.len() as u32);
        gpu.scan(by_hit, ["count", "first"], doublets, Some(self.limit));
        gpu.fill_pass(&kernels::FIND);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (points, bins) = reads;
        let (by_hit, doublets) = writes;
        let notes = &mut **batch.notes();
        let scratch = &mut *batch.scratch::<cpu::Scratch>();
        cpu::Search { stage: self, pairs: &self.pairs, points, bins }.run(scratch, by_hit, doublets, notes);
        if let Some(auditor) = self.auditor.as_ref().filter(|_| !notes.is_stopped(0)) {
            auditor.run(points, bins);
        }
    }

    fn exports() -> Vec<Export> {
        vec![Export::table::<Doublets>().reading::<Points>().computed(doublet_columns)]
    }

    fn cuts() -> &'static [&'static Step] {
        audit::STEPS
    }
}

/// The file of `--keep doublets` has the two hits, and whether they are of one particle.
fn doublet_columns<'a>(tables: &Tables<'a>) -> Columns<'a> {
    let (doublets, points): (&Doublets, &Points) = (tables.required(), tables.required());
    let hits_of = |ends: &[u32]| Values::HitsOfBatch(ends.iter().map(|&point| points.source[point as usize]).collect());
    vec![
        ("inner", hits_of(&doublets.inner)),
        ("outer", hits_of(&doublets.outer)),
        ("is_true", Values::SameParticle(["inner", "outer"])),
    ]
}
