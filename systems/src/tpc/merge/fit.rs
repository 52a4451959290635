//! Fits one piece, or several that are joined, from the outside in.

use glam::{Vec2, Vec3A, Vec3Swizzles};
use helixa_shaders::physics::helix::{arc_over_chord, half_curvature};

use super::Merging;
use crate::tpc::chamber::Chamber;
use crate::tpc::grid::{Clusters, RowGrid};
use crate::tpc::ray::{Ray, Rays};
use crate::tpc::tracklets::{PieceClusters, Pieces};

/// The error of the first direction.
const FIRST_SPREAD: f32 = 0.2;
/// That of the first curvature, in 1/mm: this floor, plus that of so many mm of sagitta.
const FIRST_CURVATURE: f32 = 3e-4;
const FIRST_SAGITTA_MM: f32 = 6.0;
/// Until it has so many clusters, a ray rejects none.
const TRUSTED_CLUSTERS: u32 = 6;

pub(super) struct Fitter<'a> {
    pub chamber: &'a Chamber,
    pub merging: &'a Merging,
    pub grids: &'a [RowGrid],
    pub clusters: &'a Clusters,
    pub pieces: &'a Pieces,
    pub members: &'a PieceClusters,
}

impl Fitter<'_> {
    pub fn members(&self, piece: u32) -> &[u32] {
        self.members.of(self.pieces, piece)
    }

    /// A cluster's sector and row, and its y and z.
    #[inline(always)]
    fn cluster(&self, cluster: u32) -> (u32, usize, Vec2) {
        let grid = &self.grids[self.clusters.place[cluster as usize] as usize];
        (grid.sector, grid.pad_row as usize, grid.unpack(self.clusters.packed[cluster as usize]))
    }

    /// The rows of a piece's innermost and outermost cluster.
    pub fn rows(&self, piece: u32) -> [u32; 2] {
        let members = self.members(piece);
        [members[0], members[members.len() - 1]].map(|cluster| self.cluster(cluster).1 as u32)
    }

    /// A cluster in the frame of any sector.
    fn seen_from(&self, frame: u32, cluster: u32) -> Vec3A {
        let (sector, row, point) = self.cluster(cluster);
        let [own, other] = [sector, frame].map(|sector| self.chamber.axes[sector as usize]);
        let rotation = Vec2::new(own.cos, own.sin).rotate(Vec2::new(other.cos, -other.sin));
        Vec3A::from((rotation.rotate(Vec2::new(self.chamber.rows[row].x, point.x)), point.y))
    }

    /// `inwards` gives the pieces, from `outermost` to `innermost`.
    pub fn fit(&self, [innermost, outermost]: [u32; 2], inwards: impl Iterator<Item = u32>) -> Ray {
        let (chamber, inner, outer) = (self.chamber, self.members(innermost), self.members(outermost));
        let ends = [
            inner[0],
            if innermost == outermost { outer[outer.len() / 2] } else { inner[inner.len() - 1] },
            outer[outer.len() - 1],
        ];
        let sector = self.cluster(ends[2]).0;
        let [bottom, middle, top] = ends.map(|cluster| self.seen_from(sector, cluster));
        let (first, second, whole) = ((middle - bottom).xy(), (top - middle).xy(), top - bottom);
        let (chord, lever) = (whole.xy().length(), first.length() * second.length());
        let bend = half_curvature(first, second, whole.xy());
        let sin = (bend * chord).clamp(-1.0, 1.0);
        let tangent = Vec2::new((1.0 - sin * sin).sqrt(), sin).rotate(whole.xy() / chord);
        let qopt_spread = (FIRST_CURVATURE + 2.0 * FIRST_SAGITTA_MM / lever) / chamber.layout.turn.abs();
        let cot = whole.z / (chord * arc_over_chord(sin));
        let mut ray =
            Ray::new(sector, top, tangent.y, cot, 2.0 * bend / chamber.layout.turn, FIRST_SPREAD, qopt_spread);
        let gas = ray.gas(chamber, self.merging.mass2);
        for &cluster in inwards.flat_map(|piece| self.members(piece).iter().rev()) {
            let (sector, row, point) = self.cluster(cluster);
            let (sectors, pads) = (chamber.layout.sectors_per_side, &chamber.rows[row]);
            while ray.sector != sector
                && ray
                    .rotate(chamber, if 2 * ((sector + sectors - ray.sector) % sectors) < sectors { 1.0 } else { -1.0 })
            {
            }
            let own_variances = ray.cluster_variances(chamber, pads);
            if ray.sector == sector && ray.step(chamber, &gas, pads.x) {
                let weights = (own_variances + Vec2::new(ray.var_y, ray.var_z)).recip();
                let residuals = point - Vec2::new(ray.y, ray.z);
                if ray.n_fitted < TRUSTED_CLUSTERS || (residuals * residuals).dot(weights) <= self.merging.outlier_chi2
                {
                    ray.update(residuals, weights);
                }
            }
        }
        ray
    }
}

impl Rays {
    /// What the pieces are sorted by. A track's legs agree in it.
    pub fn slope(&self, piece: usize) -> f32 {
        self.cot[piece].abs().min(super::MAX_SLOPE)
    }
}
