//! Grows one tracklet from a chain. A Kalman filter fits the chain's first clusters, and follows the track outwards and
//! then inwards through every pad row, across the edges of sectors and the central electrode.

use std::ops::Range;

use glam::{Vec2, Vec3A, Vec3Swizzles};
use helixa_shaders::tpc::constants::{MIN_CHAIN_LENGTH, NO_MATCH, ROW_STEP};
use helixa_shaders::tpc::tracklets::constants::{
    GAS_UPDATE_INTERVAL, MAX_ROWS_TO_STEP_BACK, SEED_ANGLE_ERROR, SEED_CLUSTERS, SEED_CURVATURE_ERROR, SUSPECTED_KINK,
};

use super::TrackletCuts;
use super::audit::Auditor;
use super::kink::KinkFinder;
use crate::audit::Watch;
use crate::chain;
use crate::prelude::*;
use crate::tpc::chamber::{Chamber, PadRow};
use crate::tpc::cleaner::Chains;
use crate::tpc::grid::{Clusters, RowGrid};
use crate::tpc::sector_state::{GasEffects, SectorState, position_variances, predicted_point};

const OUTWARDS: i32 = 1;
const INWARDS: i32 = -1;

pub(super) struct Constructor<'a, W> {
    pub chamber: &'a Chamber,
    pub cuts: &'a TrackletCuts,
    pub grids: &'a [RowGrid],
    /// The first cluster of each bin.
    pub bin_starts: &'a [u32],
    pub clusters: &'a Clusters,
    pub chains: &'a Chains,
    /// Whether each cluster is on a piece of an earlier wave.
    pub is_used: &'a [bool],
    pub watch: W,
}

/// The result of a search in one direction.
struct Followed {
    /// The row after the last one that belongs to the tracklet, in the direction of the search.
    end_row: i32,
    /// The state from which a search in the other direction can start.
    turning_state: SectorState,
}

#[inline(always)]
pub(super) fn is_in_window(residuals: Vec2, half_size: Vec2) -> bool {
    (residuals.x.abs() <= half_size.x) & (residuals.y.abs() <= half_size.y)
}

impl<'a, W: Watch<Auditor<'a>>> Constructor<'_, W> {
    /// Returns the pad rows of the tracklet that grows from a start hit, and fills their `slots` with a cluster or
    /// [`NONE`]. Returns `None` if the chain gives no seed.
    pub fn construct(&self, start: u32, slots: &mut [u32]) -> Option<Range<usize>> {
        let is_free = |cluster: &u32| !self.is_used[*cluster as usize];
        let free_run = chain(start, &self.chains.up).skip_while(|cluster| !is_free(cluster));
        let mut seed = [0; SEED_CLUSTERS];
        let mut count = 0;
        for cluster in free_run.take(SEED_CLUSTERS).take_while(is_free) {
            seed[count] = cluster;
            count += 1;
        }
        if count < MIN_CHAIN_LENGTH as usize {
            return None;
        }
        self.watch.report(|auditor| auditor.begin(&seed[..MIN_CHAIN_LENGTH as usize]));
        let track = self.fit_seed(&seed[..count])?;

        let grid_index = self.clusters.grid[seed[count - 1] as usize];
        let first_grid = grid_index - grid_index % self.chamber.grids_per_event() as u32;
        let seed_row = self.grids[grid_index as usize].pad_row as i32;
        let outer = self.follow(track, first_grid, seed_row + 1, OUTWARDS, slots);
        // This search covers the seed's rows again, so it fills the rows between them and may replace its clusters.
        let inner = self.follow(outer.turning_state, first_grid, seed_row, INWARDS, slots);
        Some((inner.end_row + 1) as usize..outer.end_row as usize)
    }

    /// Filters consecutive clusters of a chain, starting from the straight line through the first and the last.
    /// The path is short, so the gas is ignored.
    #[inline(always)]
    fn fit_seed(&self, seed: &[u32]) -> Option<SectorState> {
        let first_grid = self.clusters.grid[seed[0] as usize] as usize;
        let RowGrid { sector, pad_row, .. } = self.grids[first_grid];
        let pads_of = |index: usize| &self.chamber.rows[pad_row as usize + ROW_STEP as usize * index];
        let position_of = |index: usize| {
            let grid = &self.grids[first_grid + ROW_STEP as usize * index];
            let point = grid.unpack(self.clusters.packed[seed[index] as usize]);
            Vec3A::new(pads_of(index).x, point.x, point.y)
        };
        let origin = position_of(0);
        let chord = position_of(seed.len() - 1) - origin;
        let sine = chord.y / chord.xy().length();
        let cot = chord.z / chord.xy().length();
        let qopt_error = SEED_CURVATURE_ERROR / self.chamber.layout.turn.abs();
        let mut track = SectorState::new(sector, origin, sine, cot, 0.0, SEED_ANGLE_ERROR, qopt_error);
        for index in 0..seed.len() {
            let pads = pads_of(index);
            if !track.step(self.chamber, &GasEffects::default(), pads.x) {
                return None;
            }
            let variances = self.search_variances(&track, pads) + position_variances(&track);
            track.update(position_of(index).yz() - predicted_point(&track), variances.recip());
        }
        Some(track)
    }

    /// Returns the variances in y and z that a cluster is given during the search.
    #[inline(always)]
    fn search_variances(&self, track: &SectorState, pads: &PadRow) -> Vec2 {
        track.cluster_variances(self.chamber, pads) + self.cuts.extra_variance
    }

    /// Moves a track to a pad row, in the next sector if it has passed the edge. Says whether it got there.
    #[inline(always)]
    fn step_to_row(&self, track: &mut SectorState, gas: &GasEffects, pads: &PadRow) -> bool {
        if !track.step(self.chamber, gas, pads.x) {
            return false;
        }
        if track.y.abs() <= pads.edge {
            return true;
        }
        track.rotate(self.chamber, track.y.signum()) && track.step(self.chamber, gas, pads.x)
    }

    /// Searches row by row from `first_row`, until the track leaves the chamber, turns back, is lost or kinks.
    /// `first_grid` is the event's first grid.
    fn follow(
        &self,
        mut track: SectorState,
        first_grid: u32,
        first_row: i32,
        direction: i32,
        slots: &mut [u32],
    ) -> Followed {
        let Self { chamber, cuts, .. } = *self;
        let first_sector = track.sector;
        let mut gas = track.gas_effects(chamber, cuts.mass2);
        let mut turning_state = track;
        let mut kinks = KinkFinder::new(first_row);
        let mut row = first_row;
        let mut end_row = first_row;
        let mut misses = 0;
        let mut previous_row_had_cluster = true;
        while let Some(pads) = chamber.rows.get(row as usize).filter(|_| misses < cuts.max_misses) {
            // These hardly change in one step, so they are computed before it and need not wait for it.
            let cluster_variances = self.search_variances(&track, pads);
            if !self.step_to_row(&mut track, &gas, pads) {
                break;
            }
            let variances = cluster_variances + position_variances(&track);
            let weights = variances.recip();
            let errors = Vec2::new(variances.x.sqrt(), variances.y.sqrt());
            let half_size = cuts.window_half_size(errors);
            let (cluster, residuals) = self.nearest_cluster(&track, first_grid + row as u32, half_size, weights);
            self.watch.report(|auditor| auditor.searched(&track, row, errors, cluster, self.is_used));
            slots[row as usize] = cluster;
            row += direction;
            if cluster == NONE {
                // No cluster is expected in the gap between two sectors, or within one error of it.
                misses += u32::from(track.y.abs() + errors.x < pads.half_width);
                previous_row_had_cluster = false;
                continue;
            }
            track.update(residuals, weights);
            kinks.add_pulls(residuals * weights * errors, row);
            // A lone cluster at the end may be another track's, so only the second in succession extends the tracklet.
            end_row = if previous_row_had_cluster { row } else { end_row };
            misses = 0;
            previous_row_had_cluster = true;
            if kinks.largest_sum() > cuts.kink_sum {
                break;
            }
            let is_near_seed = track.sector == first_sector && row - first_row <= MAX_ROWS_TO_STEP_BACK;
            if is_near_seed && kinks.largest_sum() < SUSPECTED_KINK * cuts.kink_sum {
                turning_state = track;
            }
            if track.n_fitted.is_multiple_of(GAS_UPDATE_INTERVAL) {
                gas = track.gas_effects(chamber, cuts.mass2);
            }
        }

        // A sharp kink leaves the window before a sum reaches the cut, so for a lost track a suspicion is enough.
        let is_lost = misses >= cuts.max_misses;
        let kink_limit = if is_lost { SUSPECTED_KINK * cuts.kink_sum } else { cuts.kink_sum };
        let has_kinked = kinks.largest_sum() > kink_limit;
        self.watch.report(|auditor| {
            auditor.ended(row, direction, misses, has_kinked.then_some([kinks.largest_sum(), kink_limit]));
        });
        if has_kinked {
            end_row = if direction == OUTWARDS { end_row.min(kinks.kink_row()) } else { end_row.max(kinks.kink_row()) };
        }
        Followed { end_row, turning_state }
    }

    /// Returns the free cluster of least chi2 in the window, or [`NONE`], and its residuals. `row_grid` is the grid of
    /// the pad row in sector 0.
    #[inline(always)]
    fn nearest_cluster(&self, track: &SectorState, row_grid: u32, half_size: Vec2, weights: Vec2) -> (u32, Vec2) {
        let layout = &self.chamber.layout;
        let point = predicted_point(track);
        // Side 0 reads z > 0, and side 1 reads z < 0. A window across the central electrode covers both.
        let first_side = u32::from(track.z + half_size.y < 0.0);
        let last_side = u32::from(track.z - half_size.y < 0.0);
        let mut best = (NO_MATCH, NONE, Vec2::ZERO);
        for side in first_side..last_side + 1 {
            let sector = side * layout.sectors_per_side + track.sector;
            let grid = &self.grids[(row_grid + sector * layout.rows) as usize];
            for run in grid.runs(self.bin_starts, point - half_size, point + half_size) {
                let columns = self.clusters.packed[run.clone()].iter().zip(&self.is_used[run.clone()]);
                for (cluster, (&packed, &is_used)) in run.zip(columns) {
                    let residuals = grid.unpack(packed) - point;
                    let chi2 = (residuals * residuals).dot(weights);
                    let (best_chi2, ..) = best;
                    let is_better = is_in_window(residuals, half_size) & (chi2 < best_chi2) & !is_used;
                    self.watch.report(|auditor| auditor.tried(cluster as u32, residuals));
                    best = std::hint::select_unpredictable(is_better, (chi2, cluster as u32, residuals), best);
                }
            }
        }
        let (_, cluster, residuals) = best;
        (cluster, residuals)
    }
}
