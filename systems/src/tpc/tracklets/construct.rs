//! Grows one tracklet from a chain: outwards and then inwards through every row, across the edges
//! of sectors and the central electrode.
//!
//! A particle that decays goes on as another, often at a small angle. Cumulative sums of the
//! residuals (Page, 1954) show such a kink, and say where it began.

use glam::{Vec2, Vec3A, Vec4};

use super::Tracking;
use super::audit::Auditor;
use crate::audit::Watch;
use crate::chain;
use crate::prelude::*;
use crate::tpc::chamber::Chamber;
use crate::tpc::cleaner::{Chains, MIN_CHAIN};
use crate::tpc::grid::{Clusters, RowGrid};
use crate::tpc::links::ROW_STEP;
use crate::tpc::ray::{Gas, Ray};

/// The clusters of a chain that give the first estimate.
const SEED_CLUSTERS: usize = 8;
/// What is known before them: of the direction, and of the curvature in 1/mm.
const FIRST_SPREAD: f32 = 0.3;
const FIRST_CURVATURE: f32 = 1.5e-3;
/// The way in starts from what the way out knew at most so many rows on.
const MAX_BACK_STEP: i32 = 40;
/// The gas's effect is worked out anew every so many clusters.
const GAS_INTERVAL: u32 = 8;
/// A residual of so many errors adds nothing to a sum, and none counts for more than the second.
const KINK_SLACK: f32 = 0.6;
const MAX_PULL: f32 = 2.5;

pub(super) struct Constructor<'a, W> {
    pub chamber: &'a Chamber,
    pub tracking: &'a Tracking,
    pub grids: &'a [RowGrid],
    pub firsts: &'a [u32],
    pub clusters: &'a Clusters,
    pub chains: &'a Chains,
    pub is_used: &'a [bool],
    pub watch: W,
}

#[inline(always)]
pub(super) fn is_within(residuals: Vec2, reach: Vec2) -> bool {
    (residuals.x.abs() <= reach.x) & (residuals.y.abs() <= reach.y)
}

impl<'a, W: Watch<Auditor<'a>>> Constructor<'_, W> {
    /// Fills `slots` with a cluster or [`NONE`] for each row of the range that it returns.
    pub fn construct(&self, start: u32, slots: &mut [u32]) -> Option<std::ops::Range<usize>> {
        let chain = chain(start, &self.chains.up);
        let is_free = |cluster: &u32| !self.is_used[*cluster as usize];
        let (mut seed, mut count) = ([0; SEED_CLUSTERS], 0);
        for cluster in chain.skip_while(|cluster| !is_free(cluster)).take(SEED_CLUSTERS).take_while(is_free) {
            (seed[count], count) = (cluster, count + 1);
        }
        if count < MIN_CHAIN as usize {
            return None;
        }
        self.watch.report(|auditor| auditor.begin(&seed[..MIN_CHAIN as usize]));
        let place = self.clusters.place[seed[0] as usize];
        let (grid, first_place) = (&self.grids[place as usize], place - place % self.chamber.places() as u32);
        let (sector, first_row) = (grid.sector, grid.pad_row as usize);
        let point = |index: usize| {
            let own = self.grids[place as usize + ROW_STEP * index].unpack(self.clusters.packed[seed[index] as usize]);
            Vec3A::new(self.chamber.rows[first_row + ROW_STEP * index].x, own.x, own.y)
        };
        let (gap, qopt_spread) = (point(count - 1) - point(0), FIRST_CURVATURE / self.chamber.layout.turn.abs());
        let chord = gap.truncate().length();
        let mut ray = Ray::new(sector, point(0), gap.y / chord, gap.z / chord, 0.0, FIRST_SPREAD, qopt_spread);
        for index in 0..count {
            let (row, own) = (&self.chamber.rows[first_row + ROW_STEP * index], point(index));
            ray.step(self.chamber, &Gas::default(), row.x).then_some(())?;
            let variances = ray.cluster_variances(self.chamber, row)
                + self.tracking.extra_variance
                + Vec2::new(ray.var_y, ray.var_z);
            ray.update(Vec2::new(own.y - ray.y, own.z - ray.z), variances.recip());
        }
        let last_row = (first_row + ROW_STEP * (count - 1)) as i32;
        let (end, back) = self.follow(ray, first_place, last_row + 1, 1, slots);
        let (before, _) = self.follow(back, first_place, last_row, -1, slots);
        Some((before + 1) as usize..end as usize)
    }

    /// Searches from `first_row`. Returns the row after the last that counts, and the ray to go back with.
    fn follow(&self, mut ray: Ray, first_place: u32, first_row: i32, way: i32, slots: &mut [u32]) -> (i32, Ray) {
        let (chamber, tracking) = (self.chamber, self.tracking);
        let (mut gas, mut back, mut end) = (ray.gas(chamber, tracking.mass2), ray, first_row);
        let (mut sums, mut calm_until, mut misses, mut row) = (Vec4::ZERO, Vec4::splat(first_row as f32), 0, first_row);
        let (first_sector, mut follows_hit) = (ray.sector, true);
        while let Some(pads) = chamber.rows.get(row as usize).filter(|_| misses < tracking.max_misses) {
            // They hardly change in a step, and so need not wait for it.
            let own_variances = ray.cluster_variances(chamber, pads) + tracking.extra_variance;
            let goes_on = ray.step(chamber, &gas, pads.x)
                && (ray.y.abs() <= pads.edge
                    || (ray.rotate(chamber, ray.y.signum()) && ray.step(chamber, &gas, pads.x)));
            if !goes_on {
                break;
            }
            let variances = own_variances + Vec2::new(ray.var_y, ray.var_z);
            let (weights, errors) = (variances.recip(), Vec2::new(variances.x.sqrt(), variances.y.sqrt()));
            let (cluster, residuals) = self.nearest(&ray, first_place + row as u32, tracking.reach(errors), weights);
            self.watch.report(|auditor| auditor.searched(&ray, row, errors, cluster, self.is_used));
            slots[row as usize] = cluster;
            row += way;
            if cluster == NONE {
                // The gap between two sectors is no miss.
                misses += u32::from(ray.y.abs() + errors.x < pads.half_width);
                follows_hit = false;
                continue;
            }
            ray.update(residuals, weights);
            let pulls = (residuals * weights * errors).clamp(Vec2::splat(-MAX_PULL), Vec2::splat(MAX_PULL));
            sums = (sums + Vec4::new(pulls.x, -pulls.x, pulls.y, -pulls.y) - KINK_SLACK).max(Vec4::ZERO);
            calm_until = Vec4::select(sums.cmpeq(Vec4::ZERO), Vec4::splat(row as f32), calm_until);
            // A lone cluster at the end may be another track's.
            (end, misses, follows_hit) = (if follows_hit { row } else { end }, 0, true);
            if sums.max_element() > tracking.kink_sum {
                break;
            }
            if ray.sector == first_sector
                && row - first_row <= MAX_BACK_STEP
                && sums.max_element() < 0.5 * tracking.kink_sum
            {
                back = ray;
            }
            if ray.n_fitted.is_multiple_of(GAS_INTERVAL) {
                gas = ray.gas(chamber, tracking.mass2);
            }
        }
        // A track that is lost while a sum is rising has kinked too.
        let most = if misses < tracking.max_misses { 1.0 } else { 0.5 } * tracking.kink_sum;
        let has_kinked = sums.max_element() > most;
        self.watch.report(|auditor| auditor.ended(row, way, misses, has_kinked.then_some([sums.max_element(), most])));
        if has_kinked {
            let kink = calm_until[sums.max_position()] as i32;
            end = if way > 0 { end.min(kink) } else { end.max(kink) };
        }
        (end, back)
    }

    /// The free cluster of least chi2 within reach, or [`NONE`], and its residuals. `place` is that
    /// of the row in sector 0.
    #[inline(always)]
    fn nearest(&self, ray: &Ray, place: u32, reach: Vec2, weights: Vec2) -> (u32, Vec2) {
        let (layout, point) = (&self.chamber.layout, Vec2::new(ray.y, ray.z));
        let mut best = (f32::MAX, NONE, Vec2::ZERO);
        for side in u32::from(ray.z + reach.y < 0.0)..1 + u32::from(ray.z - reach.y < 0.0) {
            let grid = &self.grids[(place + (side * layout.sectors_per_side + ray.sector) * layout.rows) as usize];
            for run in grid.runs(self.firsts, point - reach, point + reach) {
                for (cluster, (&packed, &is_used)) in
                    run.clone().zip(self.clusters.packed[run.clone()].iter().zip(&self.is_used[run]))
                {
                    let residuals = grid.unpack(packed) - point;
                    let chi2 = (residuals * residuals).dot(weights);
                    let is_better = is_within(residuals, reach) & (chi2 < best.0) & !is_used;
                    self.watch.report(|auditor| auditor.tried(cluster as u32, residuals));
                    best = std::hint::select_unpredictable(is_better, (chi2, cluster as u32, residuals), best);
                }
            }
        }
        (best.1, best.2)
    }
}
