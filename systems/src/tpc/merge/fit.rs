//! Fits one piece, or several that are joined, with a Kalman filter from the outside in.

use glam::Vec3A;
use helixa_shaders::tpc::start::{helix_through, in_sector};

use super::{Joins, MergeCuts};
use crate::chain;
use crate::prelude::*;
use crate::tpc::chamber::Chamber;
use crate::tpc::grid::{Clusters, RowGrid};
use crate::tpc::sector_state::{GasEffects, SectorState, SectorStates};
use crate::tpc::tracklets::{PieceClusters, Pieces};

pub(super) struct Fitter<'a> {
    pub chamber: &'a Chamber,
    pub cuts: &'a MergeCuts,
    pub grids: &'a [RowGrid],
    pub clusters: &'a Clusters,
    pub pieces: &'a Pieces,
    pub members: &'a PieceClusters,
}

impl Fitter<'_> {
    /// Fits each piece by itself.
    pub fn fit_pieces(&self, states: &mut SectorStates) {
        states.shape_like(self.pieces);
        for piece in 0..self.pieces.rows() as u32 {
            states.set(piece as usize, self.fit(piece, piece, std::iter::once(piece)));
        }
    }

    /// Counts the clusters of each track, and fits again the tracks that have several pieces.
    pub fn refit_tracks(&self, states: &mut SectorStates, joins: &mut Joins) {
        for innermost in (0..joins.rows() as u32).filter(|&piece| joins.inner[piece as usize] == NONE) {
            let outwards = || chain(innermost, &joins.outer);
            joins.n_hits[innermost as usize] = outwards().map(|piece| self.pieces.n_hits[piece as usize]).sum();
            if let Some(outermost) = outwards().skip(1).last() {
                states.set(innermost as usize, self.fit(innermost, outermost, chain(outermost, &joins.inner)));
            }
        }
    }

    pub fn clusters_of(&self, piece: u32) -> &[u32] {
        self.members.of(self.pieces, piece)
    }

    #[inline(always)]
    pub fn grid_of(&self, cluster: u32) -> &RowGrid {
        &self.grids[self.clusters.grid[cluster as usize] as usize]
    }

    /// Returns a cluster's position in the frame of any sector.
    fn position_in_sector(&self, sector: u32, cluster: u32) -> Vec3A {
        let grid = self.grid_of(cluster);
        let point = grid.unpack(self.clusters.packed[cluster as usize]);
        let x = self.chamber.rows[grid.pad_row as usize].x;
        in_sector(self.chamber, sector, grid.sector, Vec3A::new(x, point.x, point.y))
    }

    /// Returns the state on the innermost cluster. `inwards` gives the pieces from `outermost` to `innermost`.
    fn fit(&self, innermost: u32, outermost: u32, inwards: impl Iterator<Item = u32>) -> SectorState {
        let mut track = self.starting_state(innermost, outermost);
        let gas = track.gas_effects(self.chamber, self.cuts.mass2);
        for &cluster in inwards.flat_map(|piece| self.clusters_of(piece).iter().rev()) {
            self.filter_cluster(&mut track, &gas, cluster);
        }
        track
    }

    /// Returns the helix through three clusters, at the outermost of them.
    #[inline(always)]
    fn starting_state(&self, innermost: u32, outermost: u32) -> SectorState {
        let inner = self.clusters_of(innermost);
        let outer = self.clusters_of(outermost);
        let last = outer[outer.len() - 1];
        let middle_index = if innermost == outermost { inner.len() / 2 } else { inner.len() - 1 };
        let sector = self.grid_of(last).sector;
        let bottom = self.position_in_sector(sector, inner[0]);
        let middle = self.position_in_sector(sector, inner[middle_index]);
        let top = self.position_in_sector(sector, last);
        helix_through(self.chamber, sector, bottom, middle, top)
    }

    /// Moves a track to a cluster and updates it there, unless it cannot reach the cluster or that is an outlier.
    #[inline(always)]
    fn filter_cluster(&self, track: &mut SectorState, gas: &GasEffects, cluster: u32) {
        let grid = self.grid_of(cluster);
        let point = grid.unpack(self.clusters.packed[cluster as usize]);
        let pads = &self.chamber.rows[grid.pad_row as usize];
        let is_in_sector = track.rotate_to(self.chamber, grid.sector);
        let cluster_variances = track.cluster_variances(self.chamber, pads);
        if is_in_sector && track.step(self.chamber, gas, pads.x) {
            track.take_cluster(point, cluster_variances, self.cuts.outlier_chi2);
        }
    }
}
