//! ACTS's triplet seeding: a grid of space points, bottom and top doublets around each middle
//! point, triplets in the conformal plane, weights, and the best few of each middle point.
//!
//! A middle point's top doublets are sorted by slope, and each bottom doublet looks only at those
//! within the largest possible kink. So no step visits bottoms times tops.

mod audit;
mod choose;
mod doublets;
mod estimate;
mod gpu;
mod points;
mod settings;
mod triplets;

use helixa_core::detector::Modules;
use helixa_core::hits::Hits;

use self::choose::Chooser;
use self::doublets::Doublets;
pub(crate) use self::estimate::{estimate, seed_of};
use self::points::{SpaceBins, SpaceKeys, SpacePoints};
use self::settings::{Cuts, Rules};
use self::triplets::Sweep;
use crate::prelude::*;
use helixa_core::results::Seeds;

/// The stage `seeds`.
pub(crate) struct SeedFinder {
    rules: Rules,
}

impl Stage for SeedFinder {
    const NAME: &'static str = "seeds";
    const ROLE: Role = Role::Tracking;
    type Reads = (Hits, Modules);
    type Writes = (SpaceKeys, SpaceBins, SpacePoints, Seeds);

    fn new(setup: &mut Setup) -> Result<Self> {
        crate::require_layers(setup.detector)?;
        let rules = Rules::new(setup)?;
        setup.constant_table(setup.detector.modules.clone())?;
        Ok(Self { rules })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits, modules) = reads;
        let (keys, bins, points, seeds) = writes;
        let gpu = gpu.recorder();
        points::record(&self.rules, hits, modules, keys, bins, points, gpu);
        gpu::record(&self.rules, hits, bins, points, seeds, gpu);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits, modules) = reads;
        let (keys, bins, points, seeds) = writes;
        let notes = &mut **batch.notes();
        let scratch = &mut *batch.scratch::<Scratch>();
        points::compute(&self.rules, hits, modules, keys, bins, points, notes);
        seeds.clear();
        for event in 0..hits.events() {
            let outcome = fearless_simd::dispatch!(fearless_simd::Level::new(), simd => scratch.search(simd, &self.rules, bins, points, event));
            if let Err(note) = outcome {
                notes.stop(event, note);
            } else {
                scratch.chooser.write(&self.rules.cuts, points, hits.event(event).start as u32, seeds);
            }
            seeds.end_event();
        }
        if let Some((audit, settings)) = self.rules.audit.as_ref().filter(|_| !notes.is_stopped(0)) {
            audit::Auditor { audit, settings, rules: &self.rules, hits, bins, points, seeds }.run(scratch);
        }
    }

    fn cuts() -> &'static [&'static Step] {
        audit::STEPS
    }
}

#[derive(Default)]
struct Scratch {
    bottoms: Doublets,
    tops: Doublets,
    sweep: Sweep,
    chooser: Chooser,
}

impl Scratch {
    /// Leaves an event's seeds with the chooser, or says which work limit it passed.
    #[inline(always)]
    fn search<S: fearless_simd::Simd>(
        &mut self,
        simd: S,
        rules: &Rules,
        bins: &SpaceBins,
        points: &SpacePoints,
        event: usize,
    ) -> Result<(), Note> {
        let (cuts, mut totals) = (&rules.cuts, [0; 4]);
        let mut count = |which: usize, largest: usize, added: usize, limit: &Limit| {
            totals[which] += added;
            if largest > limit.per_row as usize || totals[which] > limit.per_event as usize {
                Err(limit.note)
            } else {
                Ok(())
            }
        };
        // The GPU has counted all doublets before it makes a triplet, so their limit goes first here too.
        let (mut outcome, test_limit) = (Ok(()), Limit { per_event: rules.allowance.units, ..rules.triplet_limit });
        self.chooser.clear(points);
        for middle in points.event(event).filter(|&row| cuts.middle_tests(points.r[row]) == [true; 2]) {
            self.tops.find(simd, cuts, bins, points, middle, 1.0);
            let needed =
                if cuts.confirms != 0 { rules.tops_needed(points.r[middle], points.z[middle]).max(1) } else { 1 };
            if self.tops.count < needed as usize {
                continue;
            }
            self.bottoms.find(simd, cuts, bins, points, middle, -1.0);
            count(0, self.tops.count, self.tops.count, &rules.doublet_limit)?;
            count(1, self.bottoms.count, self.bottoms.count, &rules.doublet_limit)?;
            if outcome.is_ok() {
                self.find_reaches(cuts, points, middle);
                outcome = count(2, 0, self.sweep.units(&self.bottoms, &self.tops, rules.allowance.unit), &test_limit);
            }
            if outcome.is_err() {
                continue;
            }
            let triplets = self.sweep.search(simd, rules, &points.row(middle), &self.bottoms, &self.tops);
            // No doublet can have too many unless all together do.
            let suspects = if triplets.len() > rules.triplet_limit.per_row as usize { triplets } else { &[] };
            let largest = suspects.chunk_by(|a, b| a.bottom == b.bottom).map(<[_]>::len).max().unwrap_or(0);
            outcome = count(3, largest, triplets.len(), &rules.triplet_limit);
            if outcome.is_ok() {
                self.chooser.choose(rules, points, middle, triplets);
            }
        }
        outcome
    }

    /// Prepares the doublets that have been found for the sweep.
    #[inline(always)]
    fn find_reaches(&mut self, cuts: &Cuts, points: &SpacePoints, middle: usize) {
        self.tops.sort_by_slope(points, middle);
        self.bottoms.transform(points, middle, -1.0);
        self.sweep.find_reaches(cuts, &points.row(middle), &self.bottoms, &self.tops);
    }
}
