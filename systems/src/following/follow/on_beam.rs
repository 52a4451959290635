//! The search for the two likeliest triplets from the beam around a middle hit.
//!
//! The middle hit and a top hit give a helix through the beam, which predicts where the bottom hit is. A triplet's odds
//! are those of its top hit times those of its bottom hit. `helix.rs` has the windows, the cuts and the odds.
//!
//! The GPU takes one top hit after another, and skips a window that cannot beat the triplets so far. Here a block of top
//! hits is searched at once, and then gone through in that order, so that both backends keep and count the same.

use std::ops::ControlFlow;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use helixa_shaders::following::follow::likelihood;

use super::block_maths::is_hopeless;
use super::bottoms::{BottomList, Bottoms};
use super::grid::GridHit;
use super::layer_links::LayerLink;
use super::seed_hits::{SeedHit, TopBlock};
use super::triplets::{BestTriplets, SeedSearch, Triplet};
use crate::physics::lanes::{self, Floats, LANES};

/// The lists that are kept from one middle hit to the next.
#[derive(Default)]
pub(super) struct SearchLists {
    bottoms: BottomList,
    /// One for each inward link on which the current block has searched.
    found: Vec<Bottoms>,
}

/// How far the search around a middle hit has come.
struct Progress {
    best: BestTriplets,
    tries: u32,
    max_tries: u32,
}

impl Progress {
    /// Counts some top hits, and breaks off at the first one that comes after the limit is passed.
    #[inline(always)]
    fn try_tops(&mut self, count: usize) -> ControlFlow<()> {
        let allowed = self.max_tries.saturating_add(1).saturating_sub(self.tries) as usize;
        self.tries += count.min(allowed) as u32;
        if count > allowed { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

impl SeedSearch<'_> {
    /// Also returns the number of hits that were tried.
    pub fn find_best_triplets(&self, middle: &GridHit, lists: &mut SearchLists) -> (BestTriplets, u32) {
        if self.inward_links(middle).next().is_none() {
            return Default::default();
        }
        let mut progress = Progress { best: BestTriplets::default(), tries: 0, max_tries: self.max_tries(middle) };
        let _ = dispatch!(Level::new(), simd => self.search_links(simd, middle, lists, &mut progress));
        (progress.best, progress.tries)
    }

    #[inline(always)]
    fn search_links<S: Simd>(
        &self,
        simd: S,
        middle: &GridHit,
        lists: &mut SearchLists,
        progress: &mut Progress,
    ) -> ControlFlow<()> {
        // In an overfull cell a single doublet can use up the tries, and then the rest of a block would be wasted work.
        let width = if progress.max_tries < self.pass.max_tries { 1 } else { LANES };
        for outward in self.outward_links(middle) {
            let Some(window) = self.top_window(middle, outward, self.reach()) else { continue };
            let mut runs = self.grid.runs(window);
            let mut run = runs.next().unwrap_or_default();
            loop {
                let tops = self.columns.take_block(simd, &mut run, &mut runs, width);
                if tops.count > 0 {
                    let of_doublets = self.search_block(middle, outward, &tops, lists, &progress.best);
                    let numbers = &tops.numbers.to_array()[..tops.count];
                    self.take_in_order(numbers, &of_doublets.to_array(), &lists.found, progress)?;
                }
                if tops.count < width {
                    break;
                }
            }
        }
        ControlFlow::Continue(())
    }

    /// The odds that a triplet must beat to be kept.
    #[inline(always)]
    fn odds_to_beat(&self, best: &BestTriplets) -> f32 {
        best.0[self.pass.seeds_per_hit as usize - 1].odds.max(self.pass.min_seed_odds)
    }

    /// Fills `lists.found` for a block of top hits. Returns the odds of their doublets.
    #[inline(always)]
    fn search_block<S: Simd>(
        &self,
        middle_hit: &GridHit,
        outward: &LayerLink,
        tops: &TopBlock<S>,
        SearchLists { bottoms, found }: &mut SearchLists,
        best: &BestTriplets,
    ) -> Floats<S> {
        let middle = &SeedHit::new(self.medium, middle_hit);
        let TopBlock { hits, numbers, count } = *tops;
        let (doublets, [is_stiff, is_apart, meets_beam]) = self.doublets(middle, hits);
        let mut passed = lanes::first_bits(is_stiff & is_apart & meets_beam, count);
        if self.grid.has_times() {
            for lane in lanes::set_bits(passed) {
                let top = &self.grid.hits[numbers[lane] as usize];
                passed ^= u32::from(!self.is_in_time(doublets.bend[lane], middle_hit, top)) << lane;
            }
        }
        let outer = &self.medium.surfaces[outward.surface as usize];
        let of_borrowing = self.grid.odds_of_borrowing(numbers);
        let of_doublets = outward.chance * self.doublet_odds(middle, &doublets, outer) * of_borrowing;
        let needed_odds = self.odds_to_beat(best) / of_doublets;
        found.clear();
        for inward in self.inward_links(middle_hit) {
            let windows = self.bottom_windows(middle, &doublets, inward);
            let has_hope = !is_hopeless(windows.determinant, windows.density * needed_odds / inward.chance);
            let searched = passed & lanes::first_bits(windows.exists & has_hope, count);
            if searched != 0 {
                found.push(self.find_bottoms(
                    (middle_hit, middle),
                    &doublets,
                    inward,
                    &windows,
                    (searched, needed_odds),
                    bottoms,
                ));
            }
        }
        of_doublets
    }

    /// Offers the triplet of each of a block's top hits, and counts the tries.
    #[inline(always)]
    fn take_in_order(
        &self,
        tops: &[u32],
        of_doublets: &[f32; LANES],
        found: &[Bottoms],
        progress: &mut Progress,
    ) -> ControlFlow<()> {
        // Without a new triplet or the end of the tries, the order makes no difference.
        let tries = found.iter().map(|link| link.tries.iter().sum::<u32>()).sum::<u32>() + tops.len() as u32;
        if !found.iter().any(|link| link.has_any) && tries <= progress.max_tries.saturating_sub(progress.tries) {
            progress.tries += tries;
            return ControlFlow::Continue(());
        }
        let mut counted = 0;
        for lane in lanes::set_bits(found.iter().fold(0, |all, link| all | link.searched)) {
            progress.try_tops(lane + 1 - counted)?;
            counted = lane + 1;
            let needed_odds = self.odds_to_beat(&progress.best) / of_doublets[lane];
            let mut triplet = Triplet { top: tops[lane], ..Triplet::NONE };
            for link in found.iter().filter(|link| link.searched >> lane & 1 != 0) {
                if likelihood::is_hopeless(link.determinant[lane], link.density[lane] * needed_odds / link.chance) {
                    continue;
                }
                progress.tries += link.tries[lane];
                if link.odds[lane] > triplet.odds {
                    triplet.bottom = link.number[lane];
                    triplet.odds = link.odds[lane];
                }
            }
            triplet.odds *= of_doublets[lane];
            if self.passes_min_seed_score(&triplet) {
                progress.best.offer(triplet);
            }
        }
        progress.try_tops(tops.len() - counted)
    }
}
