//! What the two searches for the likeliest triplets around a middle hit share: `on_beam.rs` and `off_beam.rs`.

use helixa_core::NONE;
use helixa_shaders::following::follow::work::tries_for_each;
use helixa_shaders::physics::time_of_flight::sigmas_out_of_time;

use super::config::Pass;
use super::grid::{Grid, GridHit};
use super::layer_links::{LayerLink, LayerLinks};
use super::seed_hits::SeedColumns;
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
    pub columns: &'a SeedColumns,
    pub pass: &'a Pass,
    pub links: &'a LayerLinks,
}

impl<'s> SeedSearch<'s> {
    #[inline(always)]
    pub fn surface(&self, hit: &GridHit) -> &'s Surface {
        &self.medium.surfaces[usize::from(hit.surface)]
    }

    /// The hits on the surfaces that have links both ways, each with its number.
    pub fn middle_hits(&self) -> impl Iterator<Item = (&'s GridHit, u32)> + use<'s> {
        let grid = self.grid;
        let surfaces = self.medium.surfaces.iter().zip(&self.links.ranges);
        surfaces
            .filter(|(_, links)| links.first < links.first_outwards && links.first_outwards < links.end)
            .flat_map(move |(surface, _)| grid.numbered(grid.hits_on(surface)))
    }

    /// The links from `first` until `end` that start where a middle hit is.
    #[inline(always)]
    fn usable(&self, middle: &GridHit, first: u32, end: u32) -> impl Iterator<Item = &'s LayerLink> + use<'s> {
        let along = middle.along(self.surface(middle));
        self.links.links[first as usize..end as usize].iter().filter(move |link| link.starts_at(along))
    }

    #[inline(always)]
    pub fn inward_links(&self, middle: &GridHit) -> impl Iterator<Item = &'s LayerLink> + use<'s> {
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

    /// By how many standard deviations two hits of a seed with this half curvature are out of time.
    #[inline(always)]
    pub fn time_sigmas(&self, bend: f32, inner: &GridHit, outer: &GridHit) -> f32 {
        if !self.grid.has_times() {
            return 0.0;
        }
        let [inner, outer] = [inner, outer].map(|hit| self.grid.timed(hit));
        sigmas_out_of_time(inner, outer, 2.0 * bend, self.medium.physics.bending)
    }

    #[inline(always)]
    pub fn is_in_time(&self, bend: f32, inner: &GridHit, outer: &GridHit) -> bool {
        self.time_sigmas(bend, inner, outer) <= self.pass.time_sigmas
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
