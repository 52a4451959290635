//! The search for the two likeliest triplets around a middle hit.
//!
//! The middle hit and a top hit give a helix through the beam, which predicts where the bottom hit is. A triplet's odds
//! are those of its top hit times those of its bottom hit. `helix.rs` has the windows, the cuts and the odds.

use helixa_core::NONE;
use helixa_shaders::following::follow::work::tries_for_each;

use super::config::Pass;
use super::grid::{Grid, GridHit};
use super::helix::Doublet;
use super::layer_links::{LayerLink, LayerLinks};
use crate::physics::kalman::{Medium, Surface};

/// The other two hits of a middle hit's triplet, as numbers in the [`Grid`].
#[derive(Clone, Copy)]
pub(super) struct Triplet {
    pub bottom: u32,
    pub top: u32,
    pub odds: f32,
}

impl Triplet {
    pub const NONE: Self = Self { bottom: NONE, top: NONE, odds: 0.0 };
}

/// The two likeliest triplets of a middle hit, which have different top hits.
#[derive(Clone, Copy)]
pub(super) struct BestTriplets(pub [Triplet; 2]);

impl Default for BestTriplets {
    fn default() -> Self {
        Self([Triplet::NONE; 2])
    }
}

impl BestTriplets {
    #[inline(always)]
    pub fn offer(&mut self, triplet: Triplet) {
        let [first, second] = self.0;
        if triplet.odds > second.odds {
            self.0 = if triplet.odds > first.odds { [triplet, first] } else { [first, triplet] };
        }
    }
}

pub(super) struct SeedSearch<'a> {
    pub medium: &'a Medium,
    pub grid: &'a Grid,
    pub pass: &'a Pass,
    pub links: &'a LayerLinks,
}

impl<'s> SeedSearch<'s> {
    #[inline(always)]
    pub fn surface(&self, hit: &GridHit) -> &'s Surface {
        &self.medium.surfaces[usize::from(hit.surface)]
    }

    /// The links from `first` until `end` that start where a middle hit is.
    #[inline(always)]
    fn usable(&self, middle: &GridHit, first: u32, end: u32) -> impl Iterator<Item = &'s LayerLink> + Clone + use<'s> {
        let along = middle.along(self.surface(middle));
        self.links.links[first as usize..end as usize].iter().filter(move |link| link.starts_at(along))
    }

    #[inline(always)]
    pub fn inward_links(&self, middle: &GridHit) -> impl Iterator<Item = &'s LayerLink> + Clone + use<'s> {
        let range = self.links.ranges[usize::from(middle.surface)];
        self.usable(middle, range.first, range.first_outwards)
    }

    #[inline(always)]
    pub fn outward_links(&self, middle: &GridHit) -> impl Iterator<Item = &'s LayerLink> + use<'s> {
        let range = self.links.ranges[usize::from(middle.surface)];
        self.usable(middle, range.first_outwards, range.end)
    }

    #[inline(always)]
    pub fn max_tries(&self, middle: &GridHit) -> u32 {
        tries_for_each(self.pass.max_tries, self.grid.cell_size(self.medium, middle))
    }

    /// Also returns the number of hits that were tried.
    pub fn find_best_triplets(&self, middle: &GridHit) -> (BestTriplets, u32) {
        let reach = self.reach();
        let mut best = BestTriplets::default();
        let mut tries = 0;
        let inward_links = self.inward_links(middle);
        if inward_links.clone().next().is_none() {
            return (best, 0);
        }
        let max_tries = self.max_tries(middle);
        for outward in self.outward_links(middle) {
            let Some(window) = self.top_window(middle, outward, reach) else { continue };
            for run in self.grid.runs(window) {
                for (top, number) in self.grid.numbered(run) {
                    if tries > max_tries {
                        return (best, tries);
                    }
                    tries += 1;
                    let [is_stiff, is_apart] = self.doublet_tests(middle, top, reach);
                    if !(is_stiff & is_apart) {
                        continue;
                    }
                    let doublet = self.doublet(middle, top);
                    if !self.meets_beam(&doublet) || !self.is_in_time(&doublet, middle, top) {
                        continue;
                    }
                    let of_doublet =
                        outward.chance * self.doublet_odds(&doublet) * self.grid.weight(number).of_borrowing();
                    let last_kept = best.0[self.pass.seeds_per_hit as usize - 1];
                    let needed_odds = last_kept.odds.max(self.pass.min_seed_odds) / of_doublet;
                    let mut found = Triplet { top: number, ..Triplet::NONE };
                    for inward in inward_links.clone() {
                        tries += self.find_bottom(&doublet, inward, needed_odds, &mut found);
                    }
                    found.odds *= of_doublet;
                    if self.passes_min_seed_score(&found) {
                        best.offer(found);
                    }
                }
            }
        }
        (best, tries)
    }

    /// Keeps the likeliest bottom hit in `found`. Returns the number of hits tried, plus one for each sector.
    #[inline(always)]
    fn find_bottom(&self, doublet: &Doublet, link: &LayerLink, needed_odds: f32, found: &mut Triplet) -> u32 {
        let Some(window) = self.bottom_window(doublet, link, needed_odds) else { return 0 };
        let mut tries = 0;
        for run in self.grid.runs(window.cells) {
            tries += run.len() as u32 + 1;
            for (bottom, number) in self.grid.numbered(run) {
                if !window.holds(doublet.middle, bottom) || !self.is_in_time(doublet, bottom, doublet.middle) {
                    continue;
                }
                let fit = self.fit_triplet(doublet, bottom, window.along);
                let odds = link.chance * fit.odds * self.grid.weight(number).of_borrowing();
                if fit.tests(self.pass) == [true; 2] && odds > found.odds {
                    found.bottom = number;
                    found.odds = odds;
                }
            }
        }
        tries
    }

    #[inline(always)]
    pub fn passes_min_seed_score(&self, triplet: &Triplet) -> bool {
        triplet.odds > self.pass.min_seed_odds
    }

    /// The pT in GeV of a track with this half curvature.
    pub fn pt_of(&self, bend: f32) -> f32 {
        (0.5 * self.medium.physics.bending / bend).abs()
    }
}
