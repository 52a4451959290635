//! Gives each pad row of each sector a grid of about one cluster to a bin, and packs every cluster's y and z into one
//! 32-bit word, as ALICE does.
//!
//! Binning or packing a cluster takes only a subtraction and a product, and a grid's divisions are correctly rounded on
//! both backends. So both sort and pack alike, to the bit.

mod cpu;

use std::ops::Range;

use glam::{UVec2, Vec2};
use helixa_core::export::Values;
use helixa_core::hits::TpcHits;
use helixa_core::primitives::ordered_bits;
use helixa_shaders::tpc::grid as kernels;
use helixa_shaders::tpc::grid::constants::{
    COORDINATE_BITS, COORDINATE_MASK, GRID_MARGIN_MM, HALF_WIDTH_PER_BIN_MM, MAX_Z_BINS, MIN_BIN_MM, PACKING_STEPS,
};

use super::chamber::Chamber;
use crate::prelude::*;

const TOO_MANY_CLUSTERS_IN_A_BIN: &str = "More clusters lay close together on one pad row than the work limit allows, \
    so they were left out, and the tracks through them may be short or missing. Check that no cluster is listed many \
    times. If the clusters are real, raise `tpc_grid.max_clusters_per_bin`.";

settings! {
    pub struct GridSettings("tpc_grid") {
        /// A work limit on the number of clusters in one bin of a pad row's search grid. A bin is at least 20 mm wide
        /// in y and z, and holds about one cluster on average. The clusters of a bin above the limit are left out,
        /// with a warning.
        max_clusters_per_bin: u32 = 100, positive;
    }
}

table! {
    /// One grid for each pad row of each sector of each event, in that nesting. Lengths are in mm.
    pub struct RowGrids("row_grids") of RowGrid {
        /// The number of its rows of [`RowBins`], and the first of them. y runs fastest, and an empty bin ends them.
        bins: u32,
        first_bin: u32,
        /// The sector is counted on its side of the chamber.
        sector: u32,
        pad_row: u32,
        bins_y: u32,
        bins_z: u32,
        low_y: f32,
        low_z: f32,
        bins_per_y: f32,
        bins_per_z: f32,
        /// The lengths that one unit of a packed coordinate stands for.
        step_y: f32,
        step_z: f32,
        steps_per_y: f32,
        steps_per_z: f32,
    }
}

table! {
    /// The number of [`Clusters`] in each bin, and the first of them.
    pub struct RowBins("row_bins") of RowBin { count: u32, first: u32 }
}

table! {
    /// The clusters, in order of sector, pad row, bin and id.
    pub struct Clusters("clusters") of Cluster {
        /// The row of [`TpcHits`], from 0 in each event.
        source: u32,
        /// Its row of [`RowGrids`].
        grid: u32,
        /// The low 16 bits hold y, and the high 16 bits hold z.
        packed: u32,
    }
}

table! {
    /// For each of the [`RowGrids`], the number of its clusters, and their extreme coordinates as ordered bits.
    struct RowExtents("row_extents") of RowExtent { count: u32, low_y: u32, low_z: u32, high_y: u32, high_z: u32 }
}

table! {
    struct ClusterKeys("cluster_keys") of ClusterKey { bin: u32, key: u32, slot: u32, grouped: u32 }
}

impl Clusters {
    /// Returns the clusters' rows in the order of the input.
    pub(super) fn input_order(&self) -> Vec<usize> {
        let mut order = Vec::from_iter(0..self.rows());
        for rows in self.offsets().ranges() {
            order[rows].sort_unstable_by_key(|&row| self.source[row]);
        }
        order
    }

    /// Returns the hit that each cluster of `order` links to, as a column of a file.
    pub(super) fn linked_hits(&self, order: &[usize], links: &[u32]) -> Values<'static> {
        let hit_of = |linked: u32| if linked == NONE { NONE } else { self.source[linked as usize] };
        Values::HitsOrNone(order.iter().map(|&cluster| hit_of(links[cluster])).collect())
    }

    /// Returns the rows of [`TpcHits`] that some clusters came from.
    pub(super) fn hits(&self, clusters: impl Iterator<Item = u32>) -> Vec<u32> {
        clusters.map(|cluster| self.source[cluster as usize]).collect()
    }

    /// Returns the cluster of each hit, in a batch of one event.
    pub(super) fn by_hit(&self) -> Vec<u32> {
        let mut clusters = vec![NONE; self.rows()];
        self.source.iter().zip(0..).for_each(|(&hit, cluster)| clusters[hit as usize] = cluster);
        clusters
    }
}

/// The clusters of one pad row: their number, and the corners of the rectangle around them.
#[derive(Clone, Copy)]
struct Extent {
    count: u32,
    low: Vec2,
    high: Vec2,
}

/// A point is a y and a z in mm. `bin_starts` is the column `first` of [`RowBins`].
impl RowGrid {
    /// n clusters get about sqrt(n) bins along each axis, unless the bins would be too small or too many.
    fn new(chamber: &Chamber, grid_in_event: u32, extent: Extent) -> Self {
        let sector = grid_in_event / chamber.layout.rows % chamber.layout.sectors_per_side;
        let pad_row = grid_in_event % chamber.layout.rows;
        let low = if extent.count == 0 { Vec2::ZERO } else { extent.low };
        let span = if extent.count == 0 { Vec2::ZERO } else { extent.high - extent.low };
        let half_width = chamber.rows[pad_row as usize].edge;
        let max_bins = UVec2::new((half_width * (1.0 / HALF_WIDTH_PER_BIN_MM)) as u32 + 1, MAX_Z_BINS);
        let bins_that_fit = (span * (1.0 / MIN_BIN_MM)).as_uvec2();
        let bins = (bins_that_fit.min(UVec2::splat(extent.count.isqrt())) + 1).min(max_bins);
        let bin_size = ((span + GRID_MARGIN_MM) / bins.as_vec2()).max(Vec2::splat(MIN_BIN_MM));
        let step_size = bins.as_vec2() * bin_size / PACKING_STEPS;
        Self {
            bins: bins.x * bins.y + 1,
            first_bin: 0,
            sector,
            pad_row,
            bins_y: bins.x,
            bins_z: bins.y,
            low_y: low.x,
            low_z: low.y,
            bins_per_y: 1.0 / bin_size.x,
            bins_per_z: 1.0 / bin_size.y,
            step_y: step_size.x,
            step_z: step_size.y,
            steps_per_y: 1.0 / step_size.x,
            steps_per_z: 1.0 / step_size.y,
        }
    }

    /// Returns a point's bin in y and in z. A point outside the grid gets the nearest bin.
    #[inline(always)]
    fn bin_at(&self, point: Vec2) -> [u32; 2] {
        let clamped = |in_bins: f32, bins: u32| (in_bins as i32).clamp(0, bins as i32 - 1) as u32;
        [
            clamped((point.x - self.low_y) * self.bins_per_y, self.bins_y),
            clamped((point.y - self.low_z) * self.bins_per_z, self.bins_z),
        ]
    }

    /// Returns the row of [`RowBins`] of the bin that holds a point.
    #[inline(always)]
    fn bin_row(&self, point: Vec2) -> u32 {
        let [y_bin, z_bin] = self.bin_at(point);
        self.first_bin + z_bin * self.bins_y + y_bin
    }

    /// Rounds to the nearest step by counting half steps. A GPU could fuse an added 0.5, and round differently.
    fn pack(&self, point: Vec2) -> u32 {
        let steps = |offset: f32, per_mm: f32| ((offset * (2.0 * per_mm)) as i32 as u32).div_ceil(2);
        let y = steps(point.x - self.low_y, self.steps_per_y);
        let z = steps(point.y - self.low_z, self.steps_per_z);
        y | (z << COORDINATE_BITS)
    }

    #[inline(always)]
    pub fn unpack(&self, packed: u32) -> Vec2 {
        Vec2::new(
            self.low_y + f32::from((packed & COORDINATE_MASK) as u16) * self.step_y,
            self.low_z + f32::from((packed >> COORDINATE_BITS) as u16) * self.step_z,
        )
    }

    /// Returns all clusters of the pad row.
    pub fn clusters(&self, bin_starts: &[u32]) -> Range<usize> {
        let end_bin = self.first_bin + self.bins - 1;
        bin_starts[self.first_bin as usize] as usize..bin_starts[end_bin as usize] as usize
    }

    /// Returns one range of clusters that holds all the [`runs`](Self::runs) of a rectangle.
    #[inline(always)]
    pub fn span(&self, bin_starts: &[u32], low: Vec2, high: Vec2) -> Range<usize> {
        bin_starts[self.bin_row(low) as usize] as usize..bin_starts[self.bin_row(high) as usize + 1] as usize
    }

    /// Returns the clusters in the bins that a rectangle touches, as one range for each bin in z.
    #[inline(always)]
    pub fn runs<'a>(&self, bin_starts: &'a [u32], low: Vec2, high: Vec2) -> impl Iterator<Item = Range<usize>> + 'a {
        let [low_y, low_z] = self.bin_at(low);
        let [high_y, high_z] = self.bin_at(high);
        let Self { first_bin, bins_y, .. } = *self;
        (low_z..high_z + 1).map(move |z_bin| {
            let first = first_bin + z_bin * bins_y;
            bin_starts[(first + low_y) as usize] as usize..bin_starts[(first + high_y + 1) as usize] as usize
        })
    }
}

impl RowGrids {
    /// Copies the grids into `list`, for code that reads all the fields of one grid at once.
    pub(super) fn list<'a>(&self, list: &'a mut Vec<RowGrid>) -> &'a [RowGrid] {
        list.clear();
        list.extend((0..self.rows()).map(|grid| self.row(grid)));
        list
    }
}

/// The stage `tpc_grid`.
pub(crate) struct ClusterIndex {
    chamber: Chamber,
    ration: Ration,
}

impl Stage for ClusterIndex {
    const NAME: &'static str = "tpc_grid";
    const ROLE: Role = Role::Tracking;
    type Reads = (TpcHits,);
    type Writes = (RowGrids, RowBins, Clusters);

    fn new(setup: &mut Setup) -> Result<Self> {
        let chamber = Chamber::of(setup.detector)?;
        let settings: GridSettings = setup.settings()?;
        let limit = Limit {
            per_row: settings.max_clusters_per_bin,
            per_event: u32::MAX,
            note: setup.note("too_many_clusters_in_a_bin", TOO_MANY_CLUSTERS_IN_A_BIN),
        };
        setup.input::<TpcHits>()?;
        Ok(Self { chamber, ration: limit.sparing(0) })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits,) = reads;
        let (grids, bins, clusters) = writes;
        let gpu = gpu.recorder();
        let chamber = &self.chamber;
        let extents = &mut RowExtents::default();
        let keys = &mut ClusterKeys::default();
        gpu.shape_per_event(grids, chamber.grids_per_event());
        gpu.shape_like(extents, grids);
        gpu.shape_like(keys, hits);
        gpu.fill(extents, "count", 0);
        gpu.fill(extents, "low_y", ordered_bits(f32::MAX));
        gpu.fill(extents, "low_z", ordered_bits(f32::MAX));
        gpu.fill(extents, "high_y", ordered_bits(f32::MIN));
        gpu.fill(extents, "high_z", ordered_bits(f32::MIN));
        chamber.bind(gpu.for_rows(&kernels::EXTENTS, hits)).read(hits).atomic(extents);
        chamber.bind(gpu.for_rows(&kernels::GRIDS, grids)).read(extents).write(grids);
        gpu.scan(grids, ["bins", "first_bin"], bins, None);
        chamber.bind(gpu.for_rows(&kernels::KEYS, hits)).read(hits).read(grids).write(keys);
        gpu.sort_rationed(keys, bins, clusters, self.ration);
        chamber.bind(gpu.for_rows(&kernels::PACK, clusters)).read(hits).read(grids).write(clusters);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits,) = reads;
        let (grids, bins, clusters) = writes;
        let notes = &mut **batch.notes();
        let scratch = &mut *batch.scratch::<cpu::Scratch>();
        grids.clear();
        bins.clear();
        clusters.clear();
        for event in 0..hits.events() {
            scratch.index_event(self, hits, event, grids, bins, clusters, notes);
        }
    }
}
