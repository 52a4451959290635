//! Fits one piece, or several that are joined, with a Kalman filter from the outside in.

use glam::{Vec2, Vec3A, Vec3Swizzles};
use helixa_shaders::physics::helix::{arc_over_chord, half_curvature};
use helixa_shaders::tpc::chamber::Geometry;
use helixa_shaders::tpc::merge::constants::{
    START_ANGLE_ERROR, START_CURVATURE_ERROR, START_SAGITTA_ERROR_MM, TRUSTED_CLUSTERS,
};

use super::{Joins, MergeCuts};
use crate::chain;
use crate::prelude::*;
use crate::tpc::chamber::Chamber;
use crate::tpc::grid::{Clusters, RowGrid};
use crate::tpc::sector_state::{GasEffects, SectorState, SectorStates, position_variances, predicted_point};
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
        let to_axis = self.chamber.axis(sector);
        let rotation = self.chamber.axis(grid.sector).rotate(Vec2::new(to_axis.x, -to_axis.y));
        let transverse = Vec2::new(self.chamber.rows[grid.pad_row as usize].x, point.x);
        Vec3A::from((rotation.rotate(transverse), point.y))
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
    ///
    /// The tangent at the end of a chord of length l is turned from it by asin(k l / 2), for the curvature k. If the
    /// middle point divides the chord into a and b, its sagitta is k a b / 2, so an error e in it is 2 e / (a b) in k.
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

        let first_chord = (middle - bottom).xy();
        let second_chord = (top - middle).xy();
        let chord = top - bottom;
        let chord_length = chord.xy().length();
        let bend = half_curvature(first_chord, second_chord, chord.xy());
        let sine = (bend * chord_length).clamp(-1.0, 1.0);
        let tangent = Vec2::new((1.0 - sine * sine).sqrt(), sine).rotate(chord.xy() / chord_length);
        let cot = chord.z / (chord_length * arc_over_chord(sine));
        let turn = self.chamber.layout.turn;
        let qopt = 2.0 * bend / turn;
        let lever2 = first_chord.length() * second_chord.length();
        let qopt_error = (START_CURVATURE_ERROR + 2.0 * START_SAGITTA_ERROR_MM / lever2) / turn.abs();
        SectorState::new(sector, top, tangent.y, cot, qopt, START_ANGLE_ERROR, qopt_error)
    }

    /// Turns a track into a sector's frame the shorter way round, and says whether it got there.
    #[inline(always)]
    fn rotate_to_sector(&self, track: &mut SectorState, sector: u32) -> bool {
        let sectors = self.chamber.layout.sectors_per_side;
        while track.sector != sector {
            let steps_anticlockwise = (sector + sectors - track.sector) % sectors;
            let direction = if 2 * steps_anticlockwise < sectors { 1.0 } else { -1.0 };
            if !track.rotate(self.chamber, direction) {
                return false;
            }
        }
        true
    }

    /// Moves a track to a cluster and updates it there, unless it cannot reach the cluster or that is an outlier.
    ///
    /// A true cluster's chi2 has two degrees of freedom, so a cut at X loses the fraction exp(-X / 2) of them. At the
    /// default of 16, that is one in 3,000.
    #[inline(always)]
    fn filter_cluster(&self, track: &mut SectorState, gas: &GasEffects, cluster: u32) {
        let grid = self.grid_of(cluster);
        let point = grid.unpack(self.clusters.packed[cluster as usize]);
        let pads = &self.chamber.rows[grid.pad_row as usize];
        let is_in_sector = self.rotate_to_sector(track, grid.sector);
        let cluster_variances = track.cluster_variances(self.chamber, pads);
        if is_in_sector && track.step(self.chamber, gas, pads.x) {
            let weights = (cluster_variances + position_variances(track)).recip();
            let residuals = point - predicted_point(track);
            let chi2 = (residuals * residuals).dot(weights);
            if track.n_fitted < TRUSTED_CLUSTERS || chi2 <= self.cuts.outlier_chi2 {
                track.update(residuals, weights);
            }
        }
    }
}
