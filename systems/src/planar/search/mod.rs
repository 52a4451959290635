//! Finds the tracks, in passes of seeding, following and competing for hits.

mod audit;
mod cpu;
mod settings;

use helixa_core::gpu::Pool;
use helixa_core::hits::{HitTimes, Hits};
use helixa_core::results::TrackHits;
use helixa_shaders::planar as kernels;
use helixa_shaders::planar::cuts::LineCuts;
use helixa_shaders::planar::seed::SEED_BITS;

pub(super) use self::settings::PlaneSettings;
use super::geometry::{Geometry, PlanarWords};
use super::view::View;
use crate::audit::{Audit, Off};
use crate::prelude::*;

/// Sorting is quadratic in the hits of one sector of a station.
const MAX_HITS_PER_SECTOR: u32 = 16_384;
/// A seed's comparisons count towards the work limit in units of this many.
const TESTS_PER_UNIT: u32 = 256;
const TOO_CROWDED: &str = "The hits of an event lie too densely for the search through planes, so it has no tracks. Mask \
    noisy pixels, split the event in time, check the field, or raise `planes.max_tests`.";

table! {
    /// The tracks before their fit. Their hits are in [`TrackHits`].
    pub struct Lines("lines") of Line {
        /// Its first row of the tracks' hits, counted through the batch.
        first_hit: u32,
        n_hits: u32,
        /// It is 0 unless a field has measured it.
        qop: f32,
        score: f32,
    }
}

table! {
    struct LineKeys("line_keys") of LineKey { bin: u32, key: u32, slot: u32, grouped: u32 }
}

table! {
    /// The sectors of each station, each with the entry at which its free hits begin.
    struct LineBins("line_bins") of LineBin { count: u32, first: u32, first_free: u32 }
}

table! {
    /// The hits by station and azimuth, each with the entry of the first free one from there on.
    struct SortedHits("sorted_hits") of SortedHit { source: u32, entry: u32 }
}

table! {
    struct FreeEntries("free_hits") of FreeEntry { x: f32, y: f32, z: f32, hit: u32 }
}

table! {
    /// Each hit has a row here, with the candidate that it seeds.
    struct LineSeeds("line_seeds") of LineSeed {
        /// This alone is not about the hit, but about the free entry of the same number.
        azimuth: f32,
        is_taken: u32,
        claim: u32,
        /// The number of the hits that it has proposed in this pass, and their first row in the pool.
        proposed: u32,
        first: u32,
        score: f32,
        qop: f32,
        is_track: u32,
        track: u32,
        n_hits: u32,
        first_hit: u32,
    }
}

constants! {
    /// A candidate's hit, with its place along the flight.
    struct TrailHit { hit: u32, along: f32 }
}

static TRAILS: Pool<TrailHit> = Pool::new("line_trails");

/// The stage `plane_search`.
pub(super) struct LineFinder {
    geometry: Geometry,
    passes: Vec<LineCuts>,
    limit: Limit,
    allowance: Allowance,
    audit: Option<Audit>,
}

fn check_detector(detector: &Detector, geometry: &Geometry, min_hits: u32) -> Result<()> {
    let name = &detector.description.name;
    if geometry.has_barrels && geometry.has_field() {
        return Err(Error::input(format!(
            "this chain follows tracks through barrels only if they are straight, and detector `{name}` has a field; give \
             `--set field.uniform=0`, or, in a solenoid, `--chain auto`"
        )));
    }
    let searched: Vec<_> = geometry.stations.iter().filter(|station| station.is_searched != 0).collect();
    let with_pixels = searched.iter().filter(|station| station.has_pixels != 0).count();
    if with_pixels < 2 || searched.len() < 3 {
        return Err(Error::input(format!(
            "this chain needs three layers, of which two have pixels, and detector `{name}` leaves it {} with {with_pixels}",
            searched.len()
        )));
    }
    if min_hits as usize > searched.iter().map(|station| 1 + station.has_overlaps as usize).sum() {
        let cause = format!("the tracks take hits of only {} layers, so none can have {min_hits}", searched.len());
        return Err(Error::input(format!("setting `planes.min_hits`: {cause}")));
    }
    Ok(())
}

impl Stage for LineFinder {
    const NAME: &'static str = "plane_search";
    const ROLE: Role = Role::Tracking;
    type Reads = (PlanarWords, Hits, Option<HitTimes>);
    type Writes = (Lines, TrackHits);

    fn new(setup: &mut Setup) -> Result<Self> {
        crate::expect_times(setup)?;
        let settings: PlaneSettings = setup.settings()?;
        let geometry = Geometry::set_up(setup)?;
        check_detector(setup.detector, &geometry, settings.min_hits)?;
        let mut passes = settings.cuts(setup.detector)?;
        let has_seeds = |cuts: &LineCuts| {
            geometry.stations.iter().any(|station| station.partners > 0 && station.rank % cuts.stride == cuts.first)
        };
        passes.retain(has_seeds);
        let note = setup.note("crowded_planes", TOO_CROWDED);
        let limit = Limit { per_row: MAX_HITS_PER_SECTOR, per_event: (1 << SEED_BITS) - 1, note };
        let allowance = setup.allowance(settings.max_tests, TESTS_PER_UNIT, note);
        Ok(Self { geometry, passes, limit, allowance, audit: setup.audit() })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (words, hits, times) = reads;
        let (lines, track_hits) = writes;
        let (keys, bins, sorted) = (&mut LineKeys::default(), &mut LineBins::default(), &mut SortedHits::default());
        let (free, seeds) = (&mut FreeEntries::default(), &mut LineSeeds::default());
        let (gpu, geometry) = (gpu.recorder(), &self.geometry);
        gpu.shape_like(keys, hits);
        gpu.shape_like(free, hits);
        gpu.shape_like(seeds, hits);
        gpu.shape_per_event(bins, (geometry.layout.stations * geometry.layout.sectors + 1) as usize);
        gpu.open_pool(&TRAILS);
        geometry.bind(gpu.for_rows(&kernels::KEY_HITS, hits), words, hits, None).read(bins).write(keys).write(seeds);
        gpu.sort(keys, bins, sorted, self.limit);
        for cuts in &self.passes {
            gpu.for_events(&kernels::INDEX_FREE_HITS)
                .read(hits)
                .read(keys)
                .write(sorted)
                .write(bins)
                .write(seeds)
                .write_packed(free);
            geometry
                .bind(gpu.for_rows(&kernels::PROPOSE_LINES, hits), words, hits, times)
                .read(bins)
                .read_packed(free)
                .atomic(seeds)
                .write_pool(&TRAILS)
                .allowance(&self.allowance)
                .constant("cuts", cuts);
            gpu.for_rows(&kernels::TAKE_LINES, hits).write(seeds).write_pool(&TRAILS).constant("cuts", cuts);
        }
        gpu.scan(seeds, ["is_track", "track"], lines, None);
        gpu.scan(seeds, ["n_hits", "first_hit"], track_hits, None);
        gpu.for_rows(&kernels::WRITE_LINES, hits).read(seeds).read_pool(&TRAILS).write(lines).write(track_hits);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (_, hits, times) = reads;
        let (lines, track_hits) = writes;
        let view = View { geometry: &self.geometry, hits, times };
        let search = &mut *batch.scratch::<cpu::Search>();
        lines.clear();
        track_hits.clear();
        for event in 0..hits.events() {
            let notes = &mut **batch.notes();
            match (&self.audit, view.as_plain()) {
                (Some(audit), _) => {
                    search.run(self, view, event, notes, &audit::Auditor::new(audit, view, &self.passes))
                }
                (None, Some(plain)) => search.run(self, plain, event, notes, Off),
                (None, None) => search.run(self, view, event, notes, Off),
            }
            search.write(lines, track_hits);
        }
    }

    fn cuts() -> &'static [&'static Step] {
        audit::STEPS
    }
}
