//! The seeds of one pass: the best triplets of each hit, or the seeds of an earlier stage.

use glam::Vec3Swizzles;
use helixa_core::results::Seeds;
use helixa_shaders::following::follow::constants::{ORDINARY, OVERLAP_MM, TRIES_PER_UNIT};

use super::config::Config;
use super::grid::{Grid, GridHit};
use super::on_beam::SearchLists;
use super::triplets::{BestTriplets, SeedSearch, Triplet};
use crate::prelude::*;

/// The top, middle and bottom hit, as numbers in the [`Grid`]. That is the order in which the follower meets them.
pub(super) type SeedHits = [u32; 3];

#[derive(Default)]
pub(super) struct PassSeeds {
    pub seeds: Vec<SeedHits>,
    /// For each hit of the grid, its two likeliest triplets as a middle hit.
    pub triplets: Vec<[Triplet; 2]>,
    /// For each hit of the grid, the odds of the likeliest first triplet that has it as its top hit.
    best_on_top: Vec<f32>,
    /// For each hit of the event, its number in the grid.
    number_of_hit: Vec<u32>,
    lists: SearchLists,
}

impl PassSeeds {
    /// Finds the seeds among the free hits. It finds none if it stops the event.
    pub fn find(&mut self, config: &Config, search: &SeedSearch, event: usize, notes: &mut Notes) {
        let SeedSearch { grid, pass, .. } = *search;
        self.seeds.clear();
        self.triplets.clear();
        self.triplets.resize(grid.hits.len(), [Triplet::NONE; 2]);
        let mut work = 0;
        for (middle, number) in search.middle_hits() {
            if pass.is_for_cores != 0 && grid.weight(number).role == ORDINARY {
                continue;
            }
            let (BestTriplets(best), tries) = if pass.off_beam != 0 {
                search.find_off_beam_triplets(middle)
            } else {
                search.find_best_triplets(middle, &mut self.lists)
            };
            if tries > 0 && tries > search.max_tries(middle) {
                notes.add(event, config.cut_short);
            }
            work += tries / TRIES_PER_UNIT;
            if work > config.try_limit.per_event {
                return notes.stop(event, config.try_limit.note);
            }
            self.triplets[number as usize] = best;
        }
        self.best_on_top.clear();
        self.best_on_top.resize(self.triplets.len(), 0.0);
        for [best, _] in self.triplets.iter().filter(|[best, _]| best.top != NONE) {
            self.best_on_top[best.top as usize] = self.best_on_top[best.top as usize].max(best.odds);
        }
        for (middle, number) in search.middle_hits() {
            let best = &self.triplets[number as usize];
            for triplet in best[..pass.seeds_per_hit as usize].iter().filter(|triplet| triplet.top != NONE) {
                if pass.thin == 0 || !self.is_redundant(grid, middle, triplet) {
                    self.seeds.push([triplet.top, number, triplet.bottom]);
                }
            }
        }
    }

    /// Whether a likelier triplet has the same top hit, or the top hit's best triplet continues this one outwards.
    ///
    /// A track through n seeding layers has n - 2 triplets, which all lead to the same hits. This leaves the outermost.
    #[inline(always)]
    fn is_redundant(&self, grid: &Grid, middle: &GridHit, triplet: &Triplet) -> bool {
        let [onward, _] = self.triplets[triplet.top as usize];
        let onward_bottom = grid.hits.get(onward.bottom as usize);
        triplet.odds < self.best_on_top[triplet.top as usize]
            || onward_bottom.is_some_and(|bottom| is_same_crossing(middle, bottom))
    }

    /// Takes the seeds of an earlier stage, but for those with a hit that the grid has left out.
    pub fn take(&mut self, grid: &Grid, input: &Seeds, event: usize) {
        self.number_of_hit.clear();
        self.number_of_hit.resize(grid.event_rows.len(), NONE);
        for (hit, number) in grid.hits.iter().zip(0..) {
            self.number_of_hit[hit.source as usize - grid.event_rows.start] = number;
        }
        let numbers = |row: usize| {
            [input.top[row], input.middle[row], input.bottom[row]].map(|hit| self.number_of_hit[hit as usize])
        };
        self.seeds.clear();
        self.seeds.extend(input.event(event).map(numbers).filter(|seed| !seed.contains(&NONE)));
    }
}

/// Whether two hits are one, or may be one track's hits on overlapping modules.
fn is_same_crossing(a: &GridHit, b: &GridHit) -> bool {
    let is_other_module = a.module == NONE || a.module != b.module;
    a.source == b.source
        || (a.surface == b.surface && is_other_module && (a.position() - b.position()).xy().length() < OVERLAP_MM)
}
