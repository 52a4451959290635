//! Which cells touch. They are in read-out order, so each finds those before it by a short search backwards.

use bytemuck::{Pod, Zeroable};

/// A cell's key has its `channel_v` above these bits, and its `channel_u` in them.
pub const CHANNEL_BITS: u32 = 16;
pub const LAST_CHANNEL: u32 = 0xffff;

/// How cells join into clusters.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Neighbourhood {
    /// The largest differences between the channels of two cells that join.
    pub reach_u: u32,
    pub reach_v: u32,
    /// This is 1 if cells join only if they share a `channel_u` or a `channel_v`.
    pub needs_side: u32,
    pub time_window: f32,
}

/// The cells of a batch.
pub trait FiredCells {
    fn module_of(&self, row: u32) -> u32;
    fn key_of(&self, row: u32) -> u32;
    /// This is 0 for cells without times.
    fn time_of(&self, row: u32) -> f32;
}

pub trait CellForest {
    /// Puts two cells into one cluster, unless the `earlier` one is masked.
    fn join(&mut self, row: u32, earlier: u32);
}

#[inline(always)]
fn is_before(cells: &impl FiredCells, row: u32, of_module: u32, key: u32) -> bool {
    cells.module_of(row) != of_module || cells.key_of(row) < key
}

/// The first row from `begin` to `end` that is on the module and has at least this key. No row before `end` is on a
/// later module.
#[inline(always)]
fn first_from(cells: &impl FiredCells, begin: u32, end: u32, of_module: u32, key: u32) -> u32 {
    // The row is mostly near, so the steps start small and double.
    let mut high = end;
    let mut stride = 1u32;
    while high - begin >= stride && !is_before(cells, high.wrapping_sub(stride), of_module, key) {
        high -= stride;
        stride *= 2;
    }
    let mut low = high - (stride - 1).min(high - begin);
    while low < high {
        let middle = low + ((high - low) >> 1);
        if is_before(cells, middle, of_module, key) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    high
}

/// Whether a cell has the channel of the one before it, and is within its time window.
#[inline(always)]
pub fn is_repeat(cells: &impl FiredCells, time_window: f32, begin: u32, row: u32) -> bool {
    if row == begin {
        return false;
    }
    let is_same = cells.key_of(row - 1) == cells.key_of(row) && cells.module_of(row - 1) == cells.module_of(row);
    is_same && cells.time_of(row) - cells.time_of(row - 1) <= time_window
}

/// Joins a cell to all its neighbours before it. Its event's cells start at `begin`.
#[inline(always)]
pub fn join_neighbours(
    cells: &impl FiredCells,
    forest: &mut impl CellForest,
    rule: &Neighbourhood,
    begin: u32,
    row: u32,
) {
    let of_module = cells.module_of(row);
    let channel_u = cells.key_of(row) & LAST_CHANNEL;
    let channel_v = cells.key_of(row) >> CHANNEL_BITS;
    let time = cells.time_of(row);
    let mut end = row;
    for lines_back in 0..rule.reach_v.min(channel_v) + 1 {
        let line = (channel_v - lines_back) << CHANNEL_BITS;
        let reach_u = if lines_back > 0 && rule.needs_side != 0 { 0u32 } else { rule.reach_u };
        let highest = line | (channel_u + reach_u).min(LAST_CHANNEL);
        let first = first_from(cells, begin, end, of_module, line | (channel_u - reach_u.min(channel_u)));
        let mut other = first;
        while other < end && cells.key_of(other) <= highest {
            if (cells.time_of(other) - time).abs() <= rule.time_window {
                forest.join(row, other);
            }
            other += 1;
        }
        end = first;
    }
}
