//! The grid triplet seeder of ACTS 48.1.
//!
//! A seed is three hits, called bottom, middle and top by rising radius, that could lie on one helix from the beam
//! spot. The field is taken to be uniform, and no layer numbers are used.
//!
//! | Step | File |
//! |---|---|
//! | Sort the hits into a grid | `points.rs` |
//! | Pair each middle point with points further in (bottoms) and further out (tops) | `doublets.rs` |
//! | Find the bottoms and tops that can make a triplet | `sweep.rs` |
//! | Cut on a triplet's kink, pT and impact parameter | `triplets.rs` |
//! | Weigh the triplets, and keep the best few of each middle point | `choose.rs` |
//! | Search again without the densest region, if the event exceeds a work limit | `rationed.rs` |
//!
//! Throughout, "slope" is cot(theta), and "bend" is the signed inverse of a circle's diameter, or half its curvature.

mod audit;
mod choose;
mod config;
mod doublets;
mod estimate;
mod gpu;
mod points;
mod rationed;
mod settings;
mod sweep;
mod triplets;

use fearless_simd::{Level, Simd, dispatch};
use helixa_core::detector::Modules;
use helixa_core::hits::Hits;
use helixa_core::results::Seeds;
use helixa_shaders::seeding::seeds::constants::{BOTTOM_SIDE, TOP_SIDE};

use self::choose::Chooser;
use self::config::{Config, Cuts};
use self::doublets::Doublets;
pub(crate) use self::estimate::{estimate, seed_of};
use self::points::{SpaceBins, SpaceKeys, SpacePoints};
use self::sweep::Sweep;
use crate::prelude::*;

/// The stage `seeds`.
pub(crate) struct SeedFinder {
    config: Config,
}

impl Stage for SeedFinder {
    const NAME: &'static str = "seeds";
    const ROLE: Role = Role::Tracking;
    type Reads = (Hits, Modules);
    type Writes = (SpaceKeys, SpaceBins, SpacePoints, Seeds);

    fn new(setup: &mut Setup) -> Result<Self> {
        crate::planar::require_helices(setup.detector)?;
        let config = Config::new(setup)?;
        setup.constant_table(setup.detector.modules.clone())?;
        Ok(Self { config })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits, modules) = reads;
        let (keys, bins, points, seeds) = writes;
        let gpu = gpu.recorder();
        points::record(&self.config, hits, modules, keys, bins, points, gpu);
        gpu::record(&self.config, hits, bins, points, seeds, gpu);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits, modules) = reads;
        let (keys, bins, points, seeds) = writes;
        let notes = &mut **batch.notes();
        let scratch = &mut *batch.scratch::<Scratch>();
        points::compute(&self.config, hits, modules, keys, bins, points, notes);
        seeds.clear();
        for event in 0..hits.events() {
            if !dispatch!(Level::new(), simd => scratch.search(simd, &self.config, bins, points, event)) {
                rationed::Search { config: &self.config, bins, points, event }.run(scratch, notes);
            }
            if !notes.is_stopped(event) {
                scratch.chooser.write(&self.config.cuts, points, hits.event(event).start as u32, seeds);
            }
            seeds.end_event();
        }
        if let Some((audit, settings)) = self.config.audit.as_ref().filter(|_| !notes.is_limited(0)) {
            audit::Auditor { audit, settings, config: &self.config, hits, bins, points, seeds }.run(scratch);
        }
    }

    fn cuts() -> &'static [&'static Step] {
        audit::STEPS
    }
}

/// The lists of the CPU's search, which are kept from one middle point to the next.
#[derive(Default)]
struct Scratch {
    bottoms: Doublets,
    tops: Doublets,
    sweep: Sweep,
    chooser: Chooser,
}

/// The work of one kind that an event has caused so far.
struct WorkCounter {
    limit: Limit,
    total: usize,
}

impl WorkCounter {
    fn new(limit: Limit) -> Self {
        Self { limit, total: 0 }
    }

    /// Adds `work`, of which no single hit or doublet caused more than `largest_row`. Says whether the limit holds.
    #[inline(always)]
    fn add(&mut self, work: usize, largest_row: usize) -> bool {
        self.total += work;
        largest_row <= self.limit.per_row as usize && self.total <= self.limit.per_event as usize
    }
}

impl Scratch {
    /// Leaves an event's seeds with the chooser, or returns false as soon as the event exceeds a work limit.
    #[inline(always)]
    fn search<S: Simd>(
        &mut self,
        simd: S,
        config: &Config,
        bins: &SpaceBins,
        points: &SpacePoints,
        event: usize,
    ) -> bool {
        let Config { cuts, allowance, .. } = config;
        let mut top_work = WorkCounter::new(config.doublet_ration.limit);
        let mut bottom_work = WorkCounter::new(config.doublet_ration.limit);
        let mut triplet_work = WorkCounter::new(config.triplet_ration.limit);
        let mut test_units = 0;
        self.chooser.clear(points);
        for middle in points.event(event) {
            if !self.find_doublets(simd, config, bins, points, middle) {
                continue;
            }
            if !top_work.add(self.tops.count, self.tops.count)
                || !bottom_work.add(self.bottoms.count, self.bottoms.count)
            {
                return false;
            }
            self.prepare_sweep(cuts, points, middle);
            self.sweep.ration_tests(&self.bottoms, &self.tops, allowance.unit, |tests| {
                test_units += tests / allowance.unit as usize;
                true
            });
            if test_units > allowance.units as usize {
                return false;
            }
            let triplets = self.sweep.search(simd, config, &points.row(middle), &self.bottoms, &self.tops);
            // No doublet can have too many triplets unless all of them together do.
            let suspects = if triplets.len() > triplet_work.limit.per_row as usize { triplets } else { &[] };
            let largest = suspects.chunk_by(|a, b| a.bottom == b.bottom).map(<[_]>::len).max().unwrap_or(0);
            if !triplet_work.add(triplets.len(), largest) {
                return false;
            }
            self.chooser.choose(config, points, middle, triplets);
        }
        true
    }

    /// Finds the doublets of a point, and returns false if it cannot be the middle of a seed.
    #[inline(always)]
    fn find_doublets<S: Simd>(
        &mut self,
        simd: S,
        config: &Config,
        bins: &SpaceBins,
        points: &SpacePoints,
        middle: usize,
    ) -> bool {
        let cuts = &config.cuts;
        if cuts.middle_tests(points.r[middle]) != [true; 2] {
            return false;
        }
        self.tops.find(simd, cuts, bins, points, middle, TOP_SIDE);
        let needed = if cuts.confirms != 0 { config.tops_needed(points.r[middle], points.z[middle]).max(1) } else { 1 };
        if self.tops.count < needed as usize {
            return false;
        }
        self.bottoms.find(simd, cuts, bins, points, middle, BOTTOM_SIDE);
        true
    }

    /// Maps the doublets that have been found, sorts the tops, and gives each bottom its window of slopes.
    #[inline(always)]
    fn prepare_sweep(&mut self, cuts: &Cuts, points: &SpacePoints, middle: usize) {
        self.tops.sort_by_slope(points, middle);
        self.bottoms.conformal_map(points, middle, BOTTOM_SIDE);
        self.sweep.find_slope_windows(cuts, &points.row(middle), &self.bottoms, &self.tops);
    }
}
