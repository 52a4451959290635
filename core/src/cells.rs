//! Fired pixels and strips, from which a chain can start in place of hits.

pub use helixa_shaders::cells::measure::channel_count;

use crate::table;

/// A module has at most this number of channels along each axis.
pub const MAX_CHANNELS: u32 = 1 << u16::BITS;

table! {
    /// Within an event the cells are in read-out order: by module, then by `channel_v`, `channel_u` and time.
    pub struct Cells("fired_cells") of Cell {
        /// The cell is on this row of the detector's modules.
        module: u32,
        /// The channels count from the corner of the module's rectangle at which u and v are lowest.
        channel_u: u16,
        channel_v: u16,
        /// This is in any unit, and is 1 for a binary readout.
        charge: f32,
    }
}

table! {
    /// This table has the time of each of the [`Cells`]. It exists only if a chain needs it.
    pub struct CellTimes("cell_times") of CellTime { t: f32 }
}

table! {
    /// Each of the [`Cells`] has a row here. Rows count through the whole batch.
    pub struct CellLinks("cell_links") of CellLink {
        /// This is the first cell of its cluster, or `NONE` if it is masked.
        root: u32,
        /// For the first cell of a cluster, these are its last cell, 1, and the cluster's row.
        last: u32,
        is_first: u32,
        cluster: u32,
    }
}

table! {
    /// Each cluster becomes one hit, whose id is the place of its first cell in the event.
    pub struct Clusters("cell_clusters") of Cluster {
        /// This is the row of that cell, counted through the whole batch.
        source: u32,
    }
}

impl Clusters {
    /// The ids of an event's hits. Its cells begin at the row `first_cell`.
    pub fn hit_ids(&self, event: usize, first_cell: usize) -> Vec<u64> {
        self.source[table::Table::event(self, event)].iter().map(|&row| (row as usize - first_cell) as u64).collect()
    }
}
