//! The search's own functions on single doublets and triplets, for the audit.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::bottoms::BottomList;
use super::grid::GridHit;
use super::helix::TripletFits;
use super::layer_links::LayerLink;
use super::seed_hits::{SeedHit, TopHits};
use super::triplets::SeedSearch;
use crate::physics::lanes::{self, Floats, LANES, Words};

/// One lane of [`SeedSearch::doublets`], with its odds.
pub(super) struct Doublet<'a> {
    pub middle: &'a GridHit,
    pub top: &'a GridHit,
    pub bend: f32,
    pub z0: f32,
    pub odds: f32,
    pub tests: [bool; 3],
}

/// One lane of [`TripletFits`].
pub(super) struct TripletFit {
    pub bend: f32,
    pub chi2: f32,
    pub odds: f32,
    pub tests: [bool; 2],
}

impl TripletFit {
    #[inline(always)]
    fn new<S: Simd>(fits: &TripletFits<S>, lane: usize) -> Self {
        let tests = [fits.tests[0].test(lane), fits.tests[1].test(lane)];
        Self { bend: fits.bend[lane], chi2: fits.chi2[lane], odds: fits.odds[lane], tests }
    }
}

impl SeedSearch<'_> {
    pub fn doublet<'a>(&self, middle: &'a GridHit, top: &'a GridHit) -> Doublet<'a> {
        let [middle_hit, top_hit] = [middle, top].map(|hit| SeedHit::new(self.medium, hit));
        dispatch!(Level::new(), simd => {
            let (doublets, [is_stiff, is_apart, meets_beam]) = self.doublets(&middle_hit, TopHits::splat(simd, &top_hit));
            let odds = self.doublet_odds(&middle_hit, &doublets, self.surface(top))[0];
            let tests = [is_stiff.test(0), is_apart.test(0), meets_beam.test(0)];
            Doublet { middle, top, bend: doublets.bend[0], z0: doublets.z0[0], odds, tests }
        })
    }

    /// Fits any hit as the doublet's bottom hit. The odds are for a density of 1.
    pub fn fit_triplet(&self, doublet: &Doublet, bottom: &GridHit) -> TripletFit {
        let [middle, top, hit] = [doublet.middle, doublet.top, bottom].map(|hit| SeedHit::new(self.medium, hit));
        dispatch!(Level::new(), simd => {
            let (doublets, _) = self.doublets(&middle, TopHits::splat(simd, &top));
            let place = TopHits::splat(simd, &hit).place;
            let fits = self.fit_triplets(&middle, &doublets, place, self.surface(bottom), Floats::splat(simd, 1.0));
            TripletFit::new(&fits, 0)
        })
    }

    /// The number and the fit of each hit in the doublet's window on a link.
    pub fn fit_window(&self, doublet: &Doublet, link: &LayerLink, list: &mut BottomList) -> Vec<(u32, TripletFit)> {
        let [middle, top] = [doublet.middle, doublet.top].map(|hit| SeedHit::new(self.medium, hit));
        let inner = &self.medium.surfaces[link.surface as usize];
        let mut fitted = Vec::new();
        dispatch!(Level::new(), simd => {
            let (doublets, _) = self.doublets(&middle, TopHits::splat(simd, &top));
            let windows = self.bottom_windows(&middle, &doublets, link);
            self.list_bottoms(&middle, inner, &windows, lanes::first_bits(windows.exists, 1), list);
            for start in (0..list.count).step_by(LANES) {
                let numbers = Words::from_slice(simd, &list.numbers[start..start + LANES]);
                let fits = self.fit_triplets(&middle, &doublets, self.columns.places(numbers), inner, windows.density);
                for lane in 0..LANES.min(list.count - start) {
                    fitted.push((numbers[lane], TripletFit::new(&fits, lane)));
                }
            }
        });
        fitted
    }
}
