//! The search for triplets that need not come from the beam. [`off_beam`] has its windows, cuts and odds.

use glam::Vec3Swizzles;
use helixa_core::NONE;
use helixa_shaders::following::follow::constants::{MIN_GAP_MM, Z0_PER_D0};
use helixa_shaders::following::follow::geometry::radial_exposure;
use helixa_shaders::following::follow::off_beam::{self, OuterHits, bottom_box, fit_off_beam};

use super::grid::{GridHit, Window};
use super::layer_links::LayerLink;
use super::tops::Reach;
use super::triplets::{BestTriplets, SeedSearch, Triplet};
use crate::ca::hit_index::azimuth::azimuth;

impl SeedSearch<'_> {
    /// The twin of [`SeedSearch::find_best_triplets`] for a pass with `off_beam`.
    pub fn find_off_beam_triplets(&self, middle: &GridHit) -> (BestTriplets, u32) {
        let pass = self.pass;
        let mut best = BestTriplets::default();
        let mut tries = 0;
        if self.inward_links(middle).next().is_none() {
            return (best, 0);
        }
        let d0 = off_beam::d0_reach(pass.var_d0, middle.r);
        let reach = Reach { d0, z0: pass.max_z0 + Z0_PER_D0 * d0 };
        let max_tries = self.max_tries(middle);
        for outward in self.outward_links(middle) {
            let Some(window) = self.top_window(middle, outward, reach) else { continue };
            let tops = self.grid.runs(window).map(|run| run.len() as u32).sum::<u32>();
            if tops > pass.max_tops {
                continue;
            }
            for (top, number) in self.grid.runs(window).flat_map(|run| self.grid.numbered(run)) {
                if tries > max_tries {
                    return (best, tries);
                }
                tries += 1;
                if !self.is_within_reach(middle, top, reach) {
                    continue;
                }
                let outer_hits = self.outer_hits(middle, top);
                let mut found = Triplet { top: number, ..Triplet::NONE };
                for inward in self.inward_links(middle) {
                    tries += self.find_off_beam_bottom(&outer_hits, inward, &mut found);
                }
                // Any hit of the window is as likely to be the right top hit.
                found.odds *= outward.chance / tops as f32;
                if found.bottom != NONE && self.passes_min_seed_score(&found) {
                    best.offer(found);
                }
            }
        }
        (best, tries)
    }

    /// The first two tests of [`SeedSearch::doublets`], for a track that may miss the beam by `reach`.
    #[inline(always)]
    fn is_within_reach(&self, middle: &GridHit, top: &GridHit, reach: Reach) -> bool {
        let gap = (top.position() - middle.position()).xy();
        let twice_area = middle.position().xy().perp_dot(gap);
        let max_distance = self.pass.max_bend * middle.r * top.r + reach.d0;
        let is_stiff = twice_area * twice_area <= max_distance * max_distance * gap.length_squared();
        is_stiff && top.r - middle.r >= MIN_GAP_MM
    }

    fn outer_hits(&self, middle: &GridHit, top: &GridHit) -> OuterHits {
        let surface = self.surface(middle);
        let gap = top.position() - middle.position();
        let cot = gap.z / gap.xy().length().max(MIN_GAP_MM);
        OuterHits {
            middle: middle.position(),
            top: top.position(),
            middle_var_z: variance_in_z(middle, cot),
            top_var_z: variance_in_z(top, cot),
            material: surface.material * (1.0 + cot * cot).sqrt() / radial_exposure(surface, cot),
            max_bend: self.pass.max_bend,
            qopt_per_bend: 2.0 / self.medium.physics.bending,
            mass2: self.medium.physics.mass2,
        }
    }

    /// Keeps the likeliest bottom hit in `found`. Returns the number of hits tried, plus one for each sector.
    fn find_off_beam_bottom(&self, outer_hits: &OuterHits, link: &LayerLink, found: &mut Triplet) -> u32 {
        let inner = &self.medium.surfaces[link.surface as usize];
        let place = bottom_box(outer_hits, inner, self.pass.seed_chi2);
        let (low, high) = (place.along - place.half_length, place.along + place.half_length);
        if !(place.half_length > 0.0 && high >= inner.low && low <= inner.high) {
            return 0;
        }
        let window = Window::new(inner, azimuth(place.centre.x, place.centre.y), place.half_width, low, high);
        let mut tries = 0;
        for run in self.grid.runs(window) {
            tries += run.len() as u32 + 1;
            for (bottom, number) in self.grid.numbered(run) {
                let fit = fit_off_beam(outer_hits, inner, bottom.position());
                let odds = link.chance * fit.density / self.grid.density_at(inner, bottom.along(inner));
                if fit.is_possible && fit.chi2 <= self.pass.seed_chi2 && odds > found.odds {
                    found.bottom = number;
                    found.odds = odds;
                }
            }
        }
        tries
    }
}

/// A hit's variance in z as a track of this slope sees it. An error in radius counts `cot` times.
#[inline(always)]
fn variance_in_z(hit: &GridHit, cot: f32) -> f32 {
    let v = hit.measurement.axes[1];
    v.z * v.z + cot * cot * v.xy().length_squared()
}
