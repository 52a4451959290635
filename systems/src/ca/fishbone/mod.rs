//! Kills the longer of two cells that end on one hit and point the same way.
//!
//! Such cells come from overlapping modules and from pairs that skip a layer. A killed cell still
//! kills others, so no order is involved. The hits that are lost with it can come back as twins.

mod audit;
mod kill;
mod twins;

use helixa_core::hits::Hits;
use helixa_shaders::ca::fishbone as kernels;

use crate::audit::Audit;
use crate::ca::hit_index::azimuth::RADIANS_PER_UNIT;
use crate::ca::hit_index::{PhiBins, Points};
use crate::ca::links::{Cells, CellsByHit, Links};
use crate::prelude::*;

const TOO_MANY_RIVAL_CELLS: &str = "The removal of parallel doublets (the fishbone) needed more comparisons than the \
    work limit allows, so the event was given up and has no tracks. Raise `fishbone.max_million_tests`.";

/// Searches with fewer comparisons are not charged.
const TESTS_PER_UNIT: u32 = 512;

settings! {
    pub struct FishboneSettings("fishbone") {
        /// With false, no cell is killed.
        enabled: bool = true;
        /// Two cells within this angle in rad are the same.
        max_angle: f64 = 0.003162, between(0.0, 0.5);
        /// Also kill a cell whose two hits a link joins through a third.
        kill_skips: bool = false;
        /// Add to each track the second hits that it leaves in overlapping modules.
        find_overlaps: bool = false;
        /// A second hit is within this chi2 of the first, ...
        max_overlap_chi2: f64 = 14.0, positive;
        /// ... given an error of so many rad in the direction between them.
        overlap_angle: f64 = 0.004, between(0.0, 0.5);
        /// Work limit: cells, links and second hits tried in one event, in millions. Only searches through 512 or more count.
        max_million_tests: u32 = 200, between(1.0, Allowance::MAX_MILLIONS);
    }
}

table! {
    /// One row for each of the [`Cells`].
    pub struct Killed("killed") of KilledRow {
        is_dead: u32,
        /// For a living cell: a second point of its track in the same layer, or [`NONE`].
        inner_twin: u32,
        /// Looked for only if the cell has a link, since no other can end a track.
        outer_twin: u32,
    }
}

/// Twins are further apart than this, in mm across the track, only by accident.
const MAX_TWIN_DISTANCE_MM: f32 = 0.4;

constants! {
    struct Fishbone {
        enabled: u32,
        max_sin2: f32,
        kill_skips: u32,
        max_twin_chi2: f32,
        twin_angle2: f32,
        max_twin_distance2: f32,
    }
}

constants! {
    /// `reach` is how far in azimuth a track can turn within the layer.
    struct Overlap { is_barrel: u32, reach: i32 }
}

/// The stage `fishbone`.
pub(crate) struct FishboneCleaner {
    fishbone: Fishbone,
    finds_twins: bool,
    layers: Vec<Overlap>,
    allowance: Allowance,
    audit: Option<Audit>,
}

impl Stage for FishboneCleaner {
    const NAME: &'static str = "fishbone";
    const ROLE: Role = Role::Tracking;
    type Reads = (Hits, Points, PhiBins, Cells, CellsByHit, Links);
    type Writes = (Killed,);

    fn new(setup: &mut Setup) -> Result<Self> {
        let (settings, doublets): (FishboneSettings, crate::ca::doublets::DoubletSettings) =
            (setup.settings()?, setup.settings()?);
        let half_curvature = 0.5 * setup.detector.bending().abs() / doublets.min_pt;
        let layers = setup.detector.layers.iter().map(|layer| {
            let depth = if layer.is_barrel {
                layer.r[1] - layer.r[0]
            } else {
                (layer.z[1] - layer.z[0]) * layer.r[1] / layer.position.abs()
            };
            let reach = half_curvature * depth + f64::from(MAX_TWIN_DISTANCE_MM) / layer.r[1];
            Overlap { is_barrel: layer.is_barrel.into(), reach: (reach.min(1.0) / RADIANS_PER_UNIT) as i32 }
        });
        let fishbone = Fishbone {
            enabled: settings.enabled.into(),
            max_sin2: settings.max_angle.sin().powi(2) as f32,
            kill_skips: settings.kill_skips.into(),
            max_twin_chi2: settings.max_overlap_chi2 as f32,
            twin_angle2: settings.overlap_angle.powi(2) as f32,
            max_twin_distance2: MAX_TWIN_DISTANCE_MM.powi(2),
        };
        let audit = setup.audit().filter(|_| settings.enabled);
        let (layers, note) = (layers.collect(), setup.note("too_many_rival_cells", TOO_MANY_RIVAL_CELLS));
        let allowance = setup.allowance(settings.max_million_tests, TESTS_PER_UNIT, note);
        Ok(Self { fishbone, finds_twins: settings.find_overlaps, layers, allowance, audit })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits, points, bins, cells, by_hit, links) = reads;
        let (killed,) = writes;
        let gpu = gpu.recorder();
        let fishbone = &self.fishbone;
        gpu.shape_like(killed, cells);
        gpu.for_rows(&kernels::KILL, cells)
            .read(hits)
            .read(points)
            .read(cells)
            .read(by_hit)
            .read(links)
            .write(killed)
            .allowance(&self.allowance)
            .constant("fishbone", fishbone);
        if self.finds_twins {
            gpu.for_rows(&kernels::TWINS, cells)
                .read(hits)
                .read(points)
                .read(bins)
                .read(cells)
                .write(killed)
                .constant("fishbone", fishbone)
                .allowance(&self.allowance)
                .list("layers", &self.layers);
        }
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits, points, bins, cells, by_hit, links) = reads;
        let (killed,) = writes;
        let notes = &mut **batch.notes();
        let (steps, passages) = &mut *batch.scratch::<(kill::Scratch, twins::Scratch)>();
        let fishbone = &self.fishbone;
        killed.reshape_like(cells);
        killed.is_dead.fill(0);
        killed.inner_twin.fill(NONE);
        killed.outer_twin.fill(NONE);
        let rivals = kill::Rivals { rules: fishbone, hits, points, cells, by_hit, links };
        if fishbone.enabled != 0 {
            rivals.kill(steps, &mut killed.is_dead, |cell, tests| self.allowance.covers(notes, cells, cell, tests));
        }
        if let Some(audit) = self.audit.as_ref().filter(|_| !notes.is_stopped(0)) {
            audit::run(audit, &rivals, killed);
        }
        if self.finds_twins {
            twins::Search { rules: self, hits, points, bins }.run(cells, passages, killed, notes);
        }
    }

    fn cuts() -> &'static [&'static Step] {
        audit::STEPS
    }
}
