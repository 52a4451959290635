//! Sorts an event's clusters into their grids on the CPU, by counting.

use glam::Vec2;
use helixa_core::hits::TpcHits;

use super::{Cluster, ClusterIndex, Clusters, Extent, RowBins, RowGrid, RowGrids};
use crate::prelude::*;
use crate::tpc::chamber::Chamber;

/// The memory for one event, which is reused for the next.
#[derive(Default)]
pub(super) struct Scratch {
    extents: Vec<Extent>,
    grids: Vec<RowGrid>,
    /// The row of [`RowBins`] of each hit.
    bin_of_hit: Vec<u32>,
}

/// Returns the grid of each of an event's hits, counted in that event, and its y and z.
#[inline(always)]
fn located_hits(
    chamber: &Chamber,
    hits: &TpcHits,
    event: usize,
) -> impl DoubleEndedIterator<Item = (usize, Vec2)> + ExactSizeIterator {
    let rows = hits.event(event);
    let pad_rows = hits.sector[rows.clone()].iter().zip(&hits.row[rows.clone()]);
    let points = hits.y[rows.clone()].iter().zip(&hits.z[rows]);
    pad_rows.zip(points).map(|((&sector, &pad_row), (&y, &z))| {
        (usize::from(sector) * chamber.rows.len() + usize::from(pad_row), Vec2::new(y, z))
    })
}

impl Scratch {
    /// Appends one event to the three tables.
    pub fn index_event(
        &mut self,
        stage: &ClusterIndex,
        hits: &TpcHits,
        event: usize,
        grids: &mut RowGrids,
        bins: &mut RowBins,
        clusters: &mut Clusters,
        notes: &mut Notes,
    ) {
        let chamber = &stage.chamber;
        let first_grid = grids.rows() as u32;
        let first_bin = bins.rows();
        self.measure_rows(chamber, hits, event);
        self.lay_out_grids(chamber, grids, bins);
        self.count_bins(chamber, hits, event, bins);
        if bins.count[first_bin..].iter().copied().max().unwrap_or(0) > stage.ration.limit.per_row {
            stage.ration.apply(&mut bins.count[first_bin..], event, notes);
        }

        // `first` starts as each bin's end. Filling the bin from the back turns it into the bin's first cluster.
        let mut end = clusters.rows() as u32;
        for (first, count) in bins.first[first_bin..].iter_mut().zip(&bins.count[first_bin..]) {
            end += count;
            *first = end;
        }
        clusters.set_rows(end as usize);
        for (hit, ((grid, point), &bin)) in located_hits(chamber, hits, event).zip(&self.bin_of_hit).enumerate().rev() {
            if bins.count[bin as usize] == 0 {
                continue;
            }
            bins.first[bin as usize] -= 1;
            let packed = self.grids[grid].pack(point);
            let cluster = Cluster { source: hit as u32, grid: first_grid + grid as u32, packed };
            clusters.set(bins.first[bin as usize] as usize, cluster);
        }
        grids.end_event();
        bins.end_event();
        clusters.end_event();
    }

    fn measure_rows(&mut self, chamber: &Chamber, hits: &TpcHits, event: usize) {
        self.extents.clear();
        self.extents.resize(chamber.grids_per_event(), Extent { count: 0, low: Vec2::MAX, high: Vec2::MIN });
        for (grid, point) in located_hits(chamber, hits, event) {
            let extent = &mut self.extents[grid];
            extent.count += 1;
            extent.low = extent.low.min(point);
            extent.high = extent.high.max(point);
        }
    }

    /// Appends the event's grids, and their empty bins.
    fn lay_out_grids(&mut self, chamber: &Chamber, grids: &mut RowGrids, bins: &mut RowBins) {
        let mut end_bin = bins.rows() as u32;
        self.grids.clear();
        for (&extent, index) in self.extents.iter().zip(0..) {
            let grid = RowGrid { first_bin: end_bin, ..RowGrid::new(chamber, index, extent) };
            end_bin += grid.bins;
            self.grids.push(grid);
            grids.push(grid);
        }
        bins.set_rows(end_bin as usize);
    }

    fn count_bins(&mut self, chamber: &Chamber, hits: &TpcHits, event: usize, bins: &mut RowBins) {
        self.bin_of_hit.clear();
        self.bin_of_hit.extend(located_hits(chamber, hits, event).map(|(grid, point)| self.grids[grid].bin_row(point)));
        for &bin in &self.bin_of_hit {
            bins.count[bin as usize] += 1;
        }
    }
}
