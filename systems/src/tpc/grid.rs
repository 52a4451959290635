//! Gives each row of each sector a grid of about one cluster to a bin, and packs every cluster's y
//! and z into one word.
//!
//! A cluster needs only a subtraction and a product, and a row's quotients are correctly rounded on
//! both backends. So both sort and pack alike, to the bit.

use helixa_core::export::Values;
use std::ops::Range;

use glam::{UVec2, Vec2};
use helixa_core::gpu::Recorder;
use helixa_core::hits::TpcHits;
use helixa_core::primitives::ordered_bits;
use helixa_shaders::tpc as kernels;

use super::chamber::Chamber;
use crate::prelude::*;

const TOO_MANY_CLUSTERS_IN_A_BIN: &str = "One bin of a pad row held more clusters than the work limit allows, so the \
    event was given up and has no links or tracks. If the clusters are real, raise `tpc_grid.max_clusters_per_bin`.";

/// No bin is smaller, in mm, and a grid reaches so far beyond its last cluster.
const LEAST_BIN_MM: f32 = 20.0;
const MARGIN_MM: f32 = 1.0;
/// A row has at most a bin for every so many mm of its half width, and so many in z.
const MM_PER_Y_BIN: f32 = 10.0;
const MAX_Z_BINS: u32 = 150;
/// A packed coordinate reaches the grid's end at this number.
const STEPS: f32 = 65533.0;

settings! {
    pub struct GridSettings("tpc_grid") {
        /// Work limit: clusters in one bin of a row.
        max_clusters_per_bin: u32 = 100, positive;
    }
}

table! {
    /// One for each row of each sector. Its place in the batch names the row.
    pub struct RowGrids("row_grids") of RowGrid {
        /// Its rows of [`RowBins`]: y runs fastest, and an empty bin ends them.
        bins: u32,
        first_bin: u32,
        /// Counted on its own side.
        sector: u32,
        pad_row: u32,
        bins_y: u32,
        bins_z: u32,
        low_y: f32,
        low_z: f32,
        bins_per_y: f32,
        bins_per_z: f32,
        step_y: f32,
        step_z: f32,
        steps_per_y: f32,
        steps_per_z: f32,
    }
}

table! {
    pub struct RowBins("row_bins") of RowBin { count: u32, first: u32 }
}

table! {
    /// In order of sector, row, bin and id.
    pub struct Clusters("clusters") of Cluster {
        /// The row of [`TpcHits`], from 0 in each event.
        source: u32,
        /// Its row of [`RowGrids`].
        place: u32,
        /// y in the low half, and z in the high.
        packed: u32,
    }
}

table! {
    /// For each of the [`RowGrids`], its clusters and their extremes as sort keys.
    struct RowExtents("row_extents") of RowExtent { count: u32, low_y: u32, low_z: u32, high_y: u32, high_z: u32 }
}

table! {
    struct ClusterKeys("cluster_keys") of ClusterKey { bin: u32, key: u32, slot: u32, grouped: u32 }
}

impl Clusters {
    /// Returns the clusters' rows in the order of the input.
    pub(super) fn input_order(&self) -> Vec<usize> {
        let mut order = vec![0; self.rows()];
        for rows in self.offsets().ranges() {
            for row in rows.clone() {
                order[rows.start + self.source[row] as usize] = row;
            }
        }
        order
    }

    /// Returns the hit that each cluster of `order` links to, as a column of a file.
    pub(super) fn linked_hits(&self, order: &[usize], links: &[u32]) -> Values<'static> {
        let hit_of = |linked: u32| if linked == NONE { NONE } else { self.source[linked as usize] };
        Values::HitsOrNone(order.iter().map(|&cluster| hit_of(links[cluster])).collect())
    }

    pub(super) fn hits(&self, clusters: impl Iterator<Item = u32>) -> Vec<u32> {
        clusters.map(|cluster| self.source[cluster as usize]).collect()
    }

    /// The cluster of each hit, in a batch of one event.
    pub(super) fn by_hit(&self) -> Vec<u32> {
        let mut clusters = vec![NONE; self.rows()];
        self.source.iter().zip(0..).for_each(|(&hit, cluster)| clusters[hit as usize] = cluster);
        clusters
    }
}

impl RowGrid {
    fn new(chamber: &Chamber, place: u32, count: u32, low: Vec2, high: Vec2) -> Self {
        let (sector, row) =
            (place / chamber.layout.rows % chamber.layout.sectors_per_side, place % chamber.layout.rows);
        let edge = chamber.rows[row as usize].edge;
        let (low, span) = if count == 0 { (Vec2::ZERO, Vec2::ZERO) } else { (low, high - low) };
        let most = UVec2::new((edge * (1.0 / MM_PER_Y_BIN)) as u32 + 1, MAX_Z_BINS);
        let bins = ((span * (1.0 / LEAST_BIN_MM)).as_uvec2().min(UVec2::splat(count.isqrt())) + 1).min(most);
        let size = ((span + MARGIN_MM) / bins.as_vec2()).max(Vec2::splat(LEAST_BIN_MM));
        let step = bins.as_vec2() * size / STEPS;
        Self {
            bins: bins.x * bins.y + 1,
            first_bin: 0,
            sector,
            pad_row: row,
            bins_y: bins.x,
            bins_z: bins.y,
            low_y: low.x,
            low_z: low.y,
            bins_per_y: 1.0 / size.x,
            bins_per_z: 1.0 / size.y,
            step_y: step.x,
            step_z: step.y,
            steps_per_y: 1.0 / step.x,
            steps_per_z: 1.0 / step.y,
        }
    }

    /// The bin's place in y and in z. Beyond the grid, its edge counts.
    #[inline(always)]
    fn bin_at(&self, point: Vec2) -> [u32; 2] {
        let along = |value: f32, bins: u32| (value as i32).clamp(0, bins as i32 - 1) as u32;
        [
            along((point.x - self.low_y) * self.bins_per_y, self.bins_y),
            along((point.y - self.low_z) * self.bins_per_z, self.bins_z),
        ]
    }

    fn pack(&self, point: Vec2) -> u32 {
        let steps = |offset: f32, per_mm: f32| ((offset * (2.0 * per_mm)) as i32 as u32).div_ceil(2);
        steps(point.x - self.low_y, self.steps_per_y) | steps(point.y - self.low_z, self.steps_per_z) << 16
    }

    /// y and z.
    #[inline(always)]
    pub fn unpack(&self, packed: u32) -> Vec2 {
        Vec2::new(
            self.low_y + f32::from(packed as u16) * self.step_y,
            self.low_z + f32::from((packed >> 16) as u16) * self.step_z,
        )
    }

    /// All clusters of the row.
    pub fn clusters(&self, firsts: &[u32]) -> Range<usize> {
        firsts[self.first_bin as usize] as usize..firsts[(self.first_bin + self.bins - 1) as usize] as usize
    }

    /// One run that holds all [`runs`](Self::runs) of a rectangle.
    #[inline(always)]
    pub fn span(&self, firsts: &[u32], low: Vec2, high: Vec2) -> Range<usize> {
        let bin = |[y, z]: [u32; 2]| (self.first_bin + z * self.bins_y + y) as usize;
        firsts[bin(self.bin_at(low))] as usize..firsts[bin(self.bin_at(high)) + 1] as usize
    }

    /// The clusters in the bins that a rectangle touches, as a run for each bin in z.
    #[inline(always)]
    pub fn runs<'a>(&self, firsts: &'a [u32], low: Vec2, high: Vec2) -> impl Iterator<Item = Range<usize>> + 'a {
        let ([low_y, low_z], [high_y, high_z], first, width) =
            (self.bin_at(low), self.bin_at(high), self.first_bin, self.bins_y);
        (low_z..high_z + 1).map(move |z| {
            firsts[(first + z * width + low_y) as usize] as usize
                ..firsts[(first + z * width + high_y + 1) as usize] as usize
        })
    }
}

impl RowGrids {
    /// The rows as a list, for code that reads all of one at once.
    pub(super) fn list<'a>(&self, list: &'a mut Vec<RowGrid>) -> &'a [RowGrid] {
        list.clear();
        list.extend((0..self.rows()).map(|place| self.row(place)));
        list
    }
}

/// The stage `tpc_grid`.
pub(crate) struct ClusterIndex {
    chamber: Chamber,
    limit: Limit,
}

impl Stage for ClusterIndex {
    const NAME: &'static str = "tpc_grid";
    const ROLE: Role = Role::Tracking;
    type Reads = (TpcHits,);
    type Writes = (RowGrids, RowBins, Clusters);

    fn new(setup: &mut Setup) -> Result<Self> {
        let (chamber, settings) = (Chamber::of(setup.detector)?, setup.settings::<GridSettings>()?);
        let limit = Limit {
            per_row: settings.max_clusters_per_bin,
            per_event: u32::MAX,
            note: setup.note("too_many_clusters_in_a_bin", TOO_MANY_CLUSTERS_IN_A_BIN),
        };
        setup.input::<TpcHits>()?;
        Ok(Self { chamber, limit })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits,) = reads;
        let (grids, bins, clusters) = writes;
        let gpu = gpu.recorder();
        record(self, hits, grids, bins, clusters, gpu);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits,) = reads;
        let (grids, bins, clusters) = writes;
        let notes = &mut **batch.notes();
        let scratch = &mut *batch.scratch::<Scratch>();
        let tables: [&mut dyn Table; 3] = [grids, bins, clusters];
        tables.into_iter().for_each(Table::clear);
        (0..hits.events()).for_each(|event| scratch.index(self, hits, event, grids, bins, clusters, notes));
    }
}

#[derive(Default)]
struct Scratch {
    extents: Vec<(u32, Vec2, Vec2)>,
    grids: Vec<RowGrid>,
    bins: Vec<u32>,
}

fn record(
    stage: &ClusterIndex,
    hits: &TpcHits,
    grids: &mut RowGrids,
    bins: &mut RowBins,
    clusters: &mut Clusters,
    gpu: &mut Recorder,
) {
    let (chamber, extents, keys) = (&stage.chamber, &mut RowExtents::default(), &mut ClusterKeys::default());
    gpu.shape_per_event(grids, chamber.places());
    gpu.shape_like(extents, grids);
    gpu.shape_like(keys, hits);
    let (lowest, highest) = (ordered_bits(f32::MIN), ordered_bits(f32::MAX));
    for (column, value) in
        [("count", 0), ("low_y", highest), ("low_z", highest), ("high_y", lowest), ("high_z", lowest)]
    {
        gpu.fill(extents, column, value);
    }
    chamber.give(gpu.for_rows(&kernels::EXTENTS, hits)).read(hits).atomic(extents);
    chamber.give(gpu.for_rows(&kernels::GRIDS, grids)).read(extents).write(grids);
    gpu.scan(grids, ["bins", "first_bin"], bins, None);
    chamber.give(gpu.for_rows(&kernels::KEYS, hits)).read(hits).read(grids).write(keys);
    gpu.sort(keys, bins, clusters, stage.limit);
    chamber.give(gpu.for_rows(&kernels::PACK, clusters)).read(hits).read(grids).write(clusters);
}

impl Scratch {
    fn index(
        &mut self,
        stage: &ClusterIndex,
        hits: &TpcHits,
        event: usize,
        grids: &mut RowGrids,
        bins: &mut RowBins,
        clusters: &mut Clusters,
        notes: &mut Notes,
    ) {
        let (chamber, rows) = (&stage.chamber, hits.event(event));
        let located = || {
            let places = hits.sector[rows.clone()].iter().zip(&hits.row[rows.clone()]);
            let points = hits.y[rows.clone()].iter().zip(&hits.z[rows.clone()]);
            places.zip(points).map(|((&sector, &row), (&y, &z))| {
                (usize::from(sector) * chamber.rows.len() + usize::from(row), Vec2::new(y, z))
            })
        };
        self.extents.clear();
        self.extents.resize(chamber.places(), (0, Vec2::MAX, Vec2::MIN));
        for (place, point) in located() {
            let (count, low, high) = &mut self.extents[place];
            (*count, *low, *high) = (*count + 1, low.min(point), high.max(point));
        }
        let (first_place, first_bin, mut end_bin) = (grids.rows() as u32, bins.rows(), bins.rows() as u32);
        self.grids.clear();
        for (&(count, low, high), place) in self.extents.iter().zip(0..) {
            let grid = RowGrid { first_bin: end_bin, ..RowGrid::new(chamber, place, count, low, high) };
            end_bin += grid.bins;
            self.grids.push(grid);
            grids.push(grid);
        }
        bins.set_rows(end_bin as usize);
        self.bins.clear();
        self.bins.extend(located().map(|(place, point)| {
            let grid = &self.grids[place];
            let [y, z] = grid.bin_at(point);
            grid.first_bin + z * grid.bins_y + y
        }));
        self.bins.iter().for_each(|&bin| bins.count[bin as usize] += 1);
        if bins.count[first_bin..].iter().copied().max().unwrap_or(0) > stage.limit.per_row {
            notes.stop(event, stage.limit.note);
            bins.count[first_bin..].fill(0);
            self.bins.clear();
        }
        // Filling from the back turns each bin's end into its first cluster.
        let mut end = clusters.rows() as u32;
        for (first, count) in bins.first[first_bin..].iter_mut().zip(&bins.count[first_bin..]) {
            end += count;
            *first = end;
        }
        clusters.set_rows(end as usize);
        for (source, ((place, point), &bin)) in located().zip(&self.bins).enumerate().rev() {
            bins.first[bin as usize] -= 1;
            let cluster = Cluster {
                source: source as u32,
                place: first_place + place as u32,
                packed: self.grids[place].pack(point),
            };
            clusters.set(bins.first[bin as usize] as usize, cluster);
        }
        let tables: [&mut dyn Table; 3] = [grids, bins, clusters];
        tables.into_iter().for_each(Table::end_event);
    }
}
