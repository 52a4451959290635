//! The fishbone: kills the longer of two cells that end on one hit and point the same way.
//!
//! Such cells describe one particle twice. They come from overlapping modules and from layer pairs that skip a layer. A
//! killed cell still kills others, so the result does not depend on their order. `overlaps` can then give a track the
//! second hit in a layer that it lost with the killed cell.

mod audit;
mod kill;
mod overlaps;

use helixa_core::detector::Layer;
use helixa_core::hits::Hits;
use helixa_shaders::ca::fishbone as kernels;

use crate::audit::Audit;
use crate::ca::doublets::DoubletSettings;
use crate::ca::hit_index::azimuth::RADIANS_PER_UNIT;
use crate::ca::hit_index::{PhiBins, Points};
use crate::ca::links::{Cells, CellsByHit, Links};
use crate::prelude::*;

const TOO_MANY_RIVAL_CELLS: &str = "The removal of parallel doublets (the fishbone) needed more comparisons than the \
    work limit allows. It left out the densest region, where tracks may therefore be worse or lack a second hit in a \
    layer. Raise `fishbone.max_million_tests`.";

/// Tests count towards `max_million_tests` in whole units of this size, so an ordinary cell costs no bookkeeping.
const TESTS_PER_UNIT: u32 = 512;
/// For each million tests, the search for a second hit may go through this many hits, but at least through one unit.
const OVERLAP_WINDOW_PER_MILLION: u32 = 20;

settings! {
    pub struct FishboneSettings("fishbone") {
        /// If true, the longer of two parallel cells (linked doublets) with the same outer hit is removed, since both
        /// describe one particle. Turning it off gives more candidates and more duplicate tracks.
        enabled: bool = true;
        /// Largest angle in rad between two cells that count as parallel. Raising it removes more duplicates, but may
        /// merge particles that are close together, as in jets.
        max_angle: f64 = 0.003162, between(0.0, 0.5);
        /// If true, a cell that skips a layer is also removed when its two hits are linked through a third hit between
        /// them. This saves candidates that only lack a hit. It needs `enabled`.
        kill_skips: bool = false;
        /// If true, a track also gets the second hit that its particle leaves in a layer where two modules overlap.
        /// Such hits improve the fit and count as evidence in `selection`.
        find_overlaps: bool = false;
        /// Largest chi2, with two degrees of freedom, between a second hit and the position that the track predicts for
        /// it from the first. Raising it picks up more overlap hits, and more wrong ones. Only `find_overlaps` uses it.
        max_overlap_chi2: f64 = 14.0, positive;
        /// Uncertainty in rad of the track's direction between the two hits of an overlap. It adds to the hit errors in
        /// their chi2, so raising it accepts more second hits. Only `find_overlaps` uses it.
        overlap_angle: f64 = 0.004, between(0.0, 0.5);
        /// Work limit on the cells and links that are compared in one event, in millions. Only searches through 512 or
        /// more count. Beyond it, the cells with the most rivals are kept without a test. A search for a second hit is
        /// left out if it has over 20 hits for each million. Raising it lets denser events take longer.
        max_million_tests: u32 = 200, between(1.0, Allowance::MAX_MILLIONS);
    }
}

table! {
    /// One row for each of the [`Cells`].
    pub struct Killed("killed") of KilledRow {
        /// It is 1 if the cell was killed.
        is_dead: u32,
        /// A second point of a living cell's track in the layer of its inner hit, or [`NONE`].
        inner_overlap: u32,
        /// A second point in the layer of its outer hit, or [`NONE`]. It is sought only for cells that have a link,
        /// since no other can be the outermost of a track.
        outer_overlap: u32,
    }
}

table! {
    /// The number of comparisons that each of the [`Cells`] would need.
    struct RivalTests("rival_tests") of RivalTest { tests: u32 }
}

/// A second hit of the same particle is never further than this from the predicted track, in mm across it.
const MAX_OVERLAP_DISTANCE_MM: f32 = 0.4;

constants! {
    struct Fishbone {
        enabled: u32,
        max_sin2: f32,
        kill_skips: u32,
        max_overlap_chi2: f32,
        overlap_angle2: f32,
        max_overlap_distance2: f32,
        /// A search for a second hit among more hits than this is given up, with the note `limit_note`.
        max_overlap_window: u32,
        limit_note: u32,
    }
}

constants! {
    /// `half_width` is how far the two hits of an overlap can be apart in azimuth, in units of the integer azimuth.
    struct OverlapWindow { is_barrel: u32, half_width: i32 }
}

impl OverlapWindow {
    /// A track from the beam with the curvature k gains k / 2 in azimuth for each mm of radius.
    fn new(layer: &Layer, half_curvature: f64) -> Self {
        let radial_depth = if layer.is_barrel {
            layer.r[1] - layer.r[0]
        } else {
            (layer.z[1] - layer.z[0]) * layer.r[1] / layer.position.abs()
        };
        let radians = half_curvature * radial_depth + f64::from(MAX_OVERLAP_DISTANCE_MM) / layer.r[1];
        Self { is_barrel: layer.is_barrel.into(), half_width: (radians.min(1.0) / RADIANS_PER_UNIT) as i32 }
    }
}

/// The stage `fishbone`.
pub(crate) struct FishboneCleaner {
    fishbone: Fishbone,
    finds_overlaps: bool,
    layers: Vec<OverlapWindow>,
    allowance: Allowance,
    note: Note,
    audit: Option<Audit>,
}

impl Stage for FishboneCleaner {
    const NAME: &'static str = "fishbone";
    const ROLE: Role = Role::Tracking;
    type Reads = (Hits, Points, PhiBins, Cells, CellsByHit, Links);
    type Writes = (Killed,);

    fn new(setup: &mut Setup) -> Result<Self> {
        let settings: FishboneSettings = setup.settings()?;
        let doublets: DoubletSettings = setup.settings()?;
        let half_curvature = 0.5 * setup.detector.bending().abs() / doublets.min_pt;
        let layers = setup.detector.layers.iter().map(|layer| OverlapWindow::new(layer, half_curvature)).collect();
        let note = setup.note("too_many_rival_cells", TOO_MANY_RIVAL_CELLS);
        let fishbone = Fishbone {
            enabled: settings.enabled.into(),
            max_sin2: settings.max_angle.sin().powi(2) as f32,
            kill_skips: settings.kill_skips.into(),
            max_overlap_chi2: settings.max_overlap_chi2 as f32,
            overlap_angle2: settings.overlap_angle.powi(2) as f32,
            max_overlap_distance2: MAX_OVERLAP_DISTANCE_MM.powi(2),
            max_overlap_window: (OVERLAP_WINDOW_PER_MILLION * settings.max_million_tests).max(TESTS_PER_UNIT),
            limit_note: note.index(),
        };
        let audit = setup.audit().filter(|_| settings.enabled);
        let allowance = setup.allowance(settings.max_million_tests, TESTS_PER_UNIT, note);
        Ok(Self { fishbone, finds_overlaps: settings.find_overlaps, layers, allowance, note, audit })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits, points, bins, cells, by_hit, links) = reads;
        let (killed,) = writes;
        let gpu = gpu.recorder();
        let fishbone = &self.fishbone;
        gpu.shape_like(killed, cells);
        let mut allowance = self.allowance;
        if gpu.rationed() && fishbone.enabled != 0 {
            let tests = &mut RivalTests::default();
            gpu.shape_like(tests, cells);
            let count = gpu.for_rows(&kernels::COUNT_TESTS, cells).read(cells).read(by_hit).write(tests);
            count.constant("fishbone", fishbone);
            allowance = gpu.ration_tests(tests, "tests", &allowance);
        }
        gpu.for_rows(&kernels::KILL, cells)
            .read(hits)
            .read(points)
            .read(cells)
            .read(by_hit)
            .read(links)
            .write(killed)
            .allowance(&allowance)
            .constant("fishbone", fishbone);
        if self.finds_overlaps {
            gpu.for_rows(&kernels::OVERLAPS, cells)
                .read(hits)
                .read(points)
                .read(bins)
                .read(cells)
                .write(killed)
                .constant("fishbone", fishbone)
                .notes()
                .list("layers", &self.layers);
        }
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits, points, bins, cells, by_hit, links) = reads;
        let (killed,) = writes;
        let notes = &mut **batch.notes();
        let (kill_scratch, overlap_scratch) = &mut *batch.scratch::<(kill::Scratch, overlaps::Scratch)>();
        let fishbone = &self.fishbone;
        killed.reshape_like(cells);
        killed.is_dead.fill(0);
        killed.inner_overlap.fill(NONE);
        killed.outer_overlap.fill(NONE);
        let comparison = kill::Comparison { rules: fishbone, hits, points, cells, by_hit, links };
        if fishbone.enabled != 0 {
            let most_tests = |event| self.allowance.most_tests(notes, event, comparison.tests(event));
            comparison.kill(kill_scratch, &mut killed.is_dead, most_tests);
        }
        if let Some(audit) = self.audit.as_ref().filter(|_| !notes.is_limited(0)) {
            audit::run(audit, &comparison, killed);
        }
        if self.finds_overlaps {
            overlaps::Search { stage: self, hits, points, bins }.run(cells, overlap_scratch, killed, notes);
        }
    }

    fn cuts() -> &'static [&'static Step] {
        audit::STEPS
    }
}
