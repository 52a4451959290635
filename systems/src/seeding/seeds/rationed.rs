//! The CPU's search of an event that exceeds a work limit.
//!
//! The ordinary search handles one middle point at a time, and so never has the costs of all rows. This one goes through
//! the event once for each limit, in the order in which the GPU applies them, and once more for the seeds.

use fearless_simd::{Level, dispatch};

use super::Scratch;
use super::config::Config;
use super::points::{SpaceBins, SpacePoints};
use crate::prelude::*;

pub(super) struct Search<'a> {
    pub config: &'a Config,
    pub bins: &'a SpaceBins,
    pub points: &'a SpacePoints,
    pub event: usize,
}

impl Search<'_> {
    /// Leaves the seeds with the chooser, unless the event has to be stopped.
    #[cold]
    pub fn run(&self, scratch: &mut Scratch, notes: &mut Notes) {
        let Self { config, points, event, .. } = *self;
        let middles = self.ration_doublets(scratch, notes);
        let most_tests = self.ration_tests(scratch, &middles, notes);
        let Some(most_triplets) = self.ration_triplets(scratch, &middles, most_tests, notes) else {
            return notes.stop(event, config.triplet_ration.limit.note);
        };
        scratch.chooser.clear(points);
        for &middle in &middles {
            self.test(scratch, middle, most_tests);
            let Scratch { bottoms, tops, sweep, chooser } = &mut *scratch;
            sweep.ration_triplets(&config.cuts, bottoms, |count| count <= most_triplets);
            let triplets = sweep.list_triplets(config, &points.row(middle), bottoms, tops);
            chooser.choose(config, points, middle, triplets);
        }
    }

    /// Returns the middle points that keep their doublets.
    fn ration_doublets(&self, scratch: &mut Scratch, notes: &mut Notes) -> Vec<usize> {
        let ration = &self.config.doublet_ration;
        let rows = self.points.event(self.event);
        let mut tops = vec![0; rows.len()];
        let mut bottoms = vec![0; rows.len()];
        let mut counted_tops = 0;
        for (index, middle) in rows.clone().enumerate() {
            if counted_tops <= ration.max_counted as usize && self.find_doublets(scratch, middle) {
                tops[index] = scratch.tops.count as u32;
                bottoms[index] = scratch.bottoms.count as u32;
                counted_tops += if tops[index] <= ration.limit.per_row { scratch.tops.count } else { 0 };
            }
        }
        ration.apply(&mut tops, self.event, notes);
        bottoms.iter_mut().zip(tops).filter(|&(_, tops)| tops == 0).for_each(|(bottoms, _)| *bottoms = 0);
        ration.apply(&mut bottoms, self.event, notes);
        rows.zip(bottoms).filter(|&(_, bottoms)| bottoms != 0).map(|(middle, _)| middle).collect()
    }

    /// Returns the most tops that a bottom may test.
    fn ration_tests(&self, scratch: &mut Scratch, middles: &[usize], notes: &mut Notes) -> usize {
        let allowance = &self.config.allowance;
        let mut costs = Vec::new();
        for &middle in middles {
            self.find_doublets(scratch, middle);
            scratch.prepare_sweep(&self.config.cuts, self.points, middle);
            scratch.sweep.ration_tests(&scratch.bottoms, &scratch.tops, allowance.unit, |tests| {
                costs.push(tests as u32);
                true
            });
        }
        allowance.most_tests(notes, self.event, costs.into_iter().map(|tests| tests as usize))
    }

    /// Returns the most triplets that a bottom may have, or `None` if the event has too many throughout.
    fn ration_triplets(
        &self,
        scratch: &mut Scratch,
        middles: &[usize],
        most_tests: usize,
        notes: &mut Notes,
    ) -> Option<u32> {
        let ration = &self.config.triplet_ration;
        let mut counts = Vec::new();
        let mut counted = 0;
        for &middle in middles {
            self.test(scratch, middle, most_tests);
            scratch.sweep.ration_triplets(&self.config.cuts, &scratch.bottoms, |count| {
                counts.push(count);
                counted += if count <= ration.limit.per_row { count as usize } else { 0 };
                true
            });
            if counted > ration.max_counted as usize {
                return None;
            }
        }
        let cap = ration.cap(&counts)?;
        if counts.iter().any(|&count| count > cap) {
            notes.give_up_part(self.event, ration.limit.note);
        }
        Some(cap)
    }

    fn find_doublets(&self, scratch: &mut Scratch, middle: usize) -> bool {
        dispatch!(Level::new(), simd => scratch.find_doublets(simd, self.config, self.bins, self.points, middle))
    }

    /// Tests the pairs of doublets of a middle point, but for the bottoms that would test more than `most_tests` tops.
    fn test(&self, scratch: &mut Scratch, middle: usize, most_tests: usize) {
        let Config { cuts, allowance, .. } = self.config;
        self.find_doublets(scratch, middle);
        scratch.prepare_sweep(cuts, self.points, middle);
        let Scratch { bottoms, tops, sweep, .. } = scratch;
        sweep.ration_tests(bottoms, tops, allowance.unit, |tests| tests <= most_tests);
        dispatch!(Level::new(), simd => sweep.test(simd, cuts, &self.points.row(middle), bottoms, tops));
    }
}
