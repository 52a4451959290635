//! Finds one cluster's straightest pair of neighbours on the CPU. The window and the kink are ALICE's.

use fearless_simd::prelude::*;
use glam::{Vec2, Vec4};
use helixa_shaders::tpc::constants::ROW_STEP;

use super::{Input, LinkCuts, Neighbour, NeighbourFinder};
use crate::physics::lanes::{Floats, LANES, Mask, first_bits, load, pad, write_set};
use crate::tpc::grid::RowGrid;

/// The index of an outer candidate in its list takes this number of bits in a pair's sort key.
pub(super) const CANDIDATE_BITS: u32 = 10;
/// This number of outer candidates is tried at once.
const BLOCK: usize = 4;

/// A pad row in which the clusters of the middle row seek a neighbour.
///
/// A straight track from the beam through (x, y) crosses the row at x' at y x' / x, so that is the centre of the window
/// in y. A track at an angle a to that line, because it bends or is displaced, is about |x' - x| tan(a) from the
/// centre. In z the window is z +- `dzdr` |x' - x|, which assumes nothing about where the collision was. If `dzdr` is
/// 0, the window in z is made like that in y, and so points at z = 0.
#[derive(Default)]
pub(super) struct NeighbourRow {
    grid: RowGrid,
    pub first_cluster: u32,
    /// The coordinates of the row's clusters, with a SIMD block of padding.
    y: Vec<f32>,
    z: Vec<f32>,
    /// The window's centre is the middle cluster's y and z times this.
    pub projection: Vec2,
    /// The window reaches this far in mm to each side, in y and in z.
    pub half_size: Vec2,
    /// The clusters in the latest window, counted from `first_cluster`.
    pub candidates: Vec<u32>,
}

impl NeighbourRow {
    /// Unpacks the clusters of a grid at `x`, for a middle row at `middle_x`.
    #[inline(always)]
    fn load(&mut self, cuts: &LinkCuts, input: Input, grid: RowGrid, middle_x: f32, x: f32) {
        let clusters = grid.clusters(input.bin_starts);
        let packed = &input.clusters.packed[clusters.clone()];
        pad(&mut self.y, packed.iter().map(|&packed| grid.unpack(packed).x));
        pad(&mut self.z, packed.iter().map(|&packed| grid.unpack(packed).y));
        self.candidates.resize(self.y.len() + LANES, 0);
        self.grid = grid;
        self.first_cluster = clusters.start as u32;
        let ratio = x / middle_x;
        if cuts.dzdr == 0.0 {
            self.projection = Vec2::splat(ratio);
            self.half_size = Vec2::splat(cuts.window);
        } else {
            self.projection = Vec2::new(ratio, 1.0);
            self.half_size = Vec2::new(cuts.window, cuts.dzdr * (x - middle_x).abs());
        }
    }

    /// Returns the low and the high corner of the window of a middle cluster.
    #[inline(always)]
    fn window(&self, middle: Vec2) -> [Vec2; 2] {
        let centre = middle * self.projection;
        [centre - self.half_size, centre + self.half_size]
    }

    /// Says which clusters of a block are inside the window in y, and which in z.
    #[inline(always)]
    pub fn is_in_window<S: Simd>(&self, middle: Vec2, y: Floats<S>, z: Floats<S>) -> [Mask<S>; 2] {
        let [low, high] = self.window(middle);
        [y.simd_ge(low.x) & y.simd_le(high.x), z.simd_ge(low.y) & z.simd_le(high.y)]
    }

    /// Lists the clusters in the window of a middle cluster in `candidates`, and returns their number.
    #[inline(always)]
    fn find_candidates<S: Simd>(&mut self, simd: S, bin_starts: &[u32], middle: Vec2) -> usize {
        let [low, high] = self.window(middle);
        let span = self.grid.span(bin_starts, low, high);
        let mut start = span.start - self.first_cluster as usize;
        let end = span.end - self.first_cluster as usize;
        let mut count = 0;
        while start < end {
            let [in_y, in_z] = self.is_in_window(middle, load(simd, &self.y, start), load(simd, &self.z, start));
            let is_candidate = first_bits(in_y & in_z, end - start);
            count += write_set(simd, is_candidate, start as u32, &mut self.candidates[count..]);
            start += LANES;
        }
        count
    }

    /// Returns the y and z of a cluster that is counted from `first_cluster`.
    #[inline(always)]
    pub fn point(&self, cluster_in_row: u32) -> Vec2 {
        Vec2::new(self.y[cluster_in_row as usize], self.z[cluster_in_row as usize])
    }
}

/// Returns the squared kinks of four outer candidates with one inner candidate.
///
/// Let u and d be the candidates' offsets in (y, z) from the middle cluster, and a > 0 and b < 0 their steps in x. The
/// three are on a line if the slopes u / a and d / b are equal. Multiplying the difference by a b avoids the division,
/// and gives the kink a d - b u. So the arguments are b u, and a d.
///
/// The cut is |a d - b u|^2 < `max_kink`^2 (a^2 + b^2). For b = -a, the kink is 2 a times the distance of the middle
/// cluster from the midpoint of the other two, so that distance must be below `max_kink` / sqrt(2).
#[inline(always)]
pub(super) fn kink2(up_y: Vec4, up_z: Vec4, down: Vec2) -> Vec4 {
    (down.x - up_y) * (down.x - up_y) + (down.y - up_z) * (down.y - up_z)
}

/// The search for the neighbours of one pad row's clusters.
pub(super) struct RowSearch<'a> {
    pub ups: &'a mut NeighbourRow,
    pub downs: &'a mut NeighbourRow,
    /// The distances in x to the outer and the inner row, in mm. The second is negative.
    pub up_step: f32,
    pub down_step: f32,
    /// The cut on [`kink2`] in this row.
    pub max_kink2: f32,
    /// A cluster with more pairs of candidates than this tries none.
    pub most_pairs: usize,
}

/// What the search of one cluster found.
pub(super) struct Outcome {
    pub best: Option<Neighbour>,
    /// This includes the candidates beyond `max_candidates`, which were not tried.
    pub outer_candidates: usize,
    /// The number of pairs that were to be tried.
    pub pairs: usize,
}

impl<'a> RowSearch<'a> {
    /// Returns `None` if the row has no clusters, or is too near the inner or outer end to have both neighbours.
    #[inline(always)]
    pub fn new(
        stage: &NeighbourFinder,
        input: Input,
        grid_index: usize,
        [ups, downs]: &'a mut [NeighbourRow; 2],
    ) -> Option<Self> {
        const STEP: usize = ROW_STEP as usize;
        let pad_rows = &stage.chamber.rows;
        let grid = input.grids.row(grid_index);
        let pad_row = grid.pad_row as usize;
        if grid.clusters(input.bin_starts).is_empty() || pad_row < STEP || pad_row + STEP >= pad_rows.len() {
            return None;
        }
        let x = pad_rows[pad_row].x;
        let up_x = pad_rows[pad_row + STEP].x;
        let down_x = pad_rows[pad_row - STEP].x;
        ups.load(&stage.cuts, input, input.grids.row(grid_index + STEP), x, up_x);
        downs.load(&stage.cuts, input, input.grids.row(grid_index - STEP), x, down_x);
        let up_step = up_x - x;
        let down_step = down_x - x;
        let max_kink2 = stage.cuts.max_kink2 * (up_step * up_step + down_step * down_step);
        Some(Self { ups, downs, up_step, down_step, max_kink2, most_pairs: usize::MAX })
    }

    /// Finds the pair of candidates with the smallest kink below `max_kink2`, for the cluster at `middle`.
    ///
    /// A float that is not negative orders as its bits do. So each pair gets a key with its kink in the high 32 bits,
    /// and below them the indices of its inner and its outer candidate. The least key wins, which settles ties as ALICE
    /// does.
    #[inline(always)]
    pub fn straightest_pair<S: Simd>(
        &mut self,
        simd: S,
        cuts: &LinkCuts,
        bin_starts: &[u32],
        middle: Vec2,
        max_kink2: f32,
    ) -> Outcome {
        let Self { up_step, down_step, .. } = *self;
        let ups = &mut *self.ups;
        let downs = &mut *self.downs;
        let up_count = ups.find_candidates(simd, bin_starts, middle);
        let down_count = downs.find_candidates(simd, bin_starts, middle);
        let ups_tried = up_count.min(cuts.max_candidates as usize);
        let pairs = ups_tried * down_count;
        if pairs > self.most_pairs {
            return Outcome { best: None, outer_candidates: up_count, pairs };
        }
        let no_pair = u64::from(max_kink2.to_bits()) << 32;
        let mut best_key = no_pair;
        for first_up in (0..ups_tried).step_by(BLOCK) {
            // The last candidate is repeated to fill the block, and its copies lose the tie.
            let block: [Vec2; BLOCK] = std::array::from_fn(|lane| {
                let up = ups.candidates[(first_up + lane).min(ups_tried - 1)];
                (ups.point(up) - middle) * down_step
            });
            let up_y = Vec4::from(block.map(|up| up.x));
            let up_z = Vec4::from(block.map(|up| up.y));
            for (&down, down_index) in downs.candidates[..down_count].iter().zip(0u64..) {
                let kinks = kink2(up_y, up_z, (downs.point(down) - middle) * up_step);
                let least = kinks.min_element();
                let lane = kinks.cmpeq(Vec4::splat(least)).bitmask().trailing_zeros();
                let up_index = first_up as u64 + u64::from(lane);
                let key = (u64::from(least.to_bits()) << 32) | (down_index << CANDIDATE_BITS) | up_index;
                best_key = best_key.min(key);
            }
        }
        let best = (best_key < no_pair).then(|| {
            let up_index = best_key as usize & ((1 << CANDIDATE_BITS) - 1);
            let down_index = (best_key as u32 >> CANDIDATE_BITS) as usize;
            Neighbour {
                up: ups.first_cluster + ups.candidates[up_index],
                down: downs.first_cluster + downs.candidates[down_index],
            }
        });
        Outcome { best, outer_candidates: up_count, pairs }
    }
}
