//! The buffers of a runner's tables, and how they grow and shrink.

use super::Gpu;
use super::buffers::{capacity_for, with_headroom};
use super::forecast::Counted;
use super::launches::DeviceTable;
use super::layout::{Layout, Shape, StateWords};
use crate::Result;
use crate::table::Schema;
use crate::timing::Times;

/// A pool that has overflowed has counted only the rows of its launches so far. In a runner's first batch, as many may
/// follow again.
const FIRST_POOL_GROWTH: u64 = 2;

pub(super) struct Memory {
    pub tables: Vec<DeviceTable>,
    /// For each table whose rows only kernels know, those that the present batch has been seen to need.
    pub needs: Vec<u64>,
    /// The most rows of input in a batch that has run to its end, or 0 if none has.
    pub largest_load: u64,
    /// This is true while neither a batch nor a forecast has told the sizes of the tables.
    pub is_guessing: bool,
}

impl Layout {
    /// The tables that have the rows of the table `owner`, with their indices.
    fn members(&self, owner: usize) -> impl Iterator<Item = (usize, &'static Schema)> {
        let tables = self.tables.iter().enumerate();
        tables.filter(move |(_, table)| table.owner == owner).map(|(index, table)| (index, table.schema))
    }

    fn row_bytes(&self, owner: usize) -> u64 {
        self.members(owner).map(|(_, schema)| schema.row_bytes() as u64).sum()
    }

    /// The indices of the tables whose rows only kernels know.
    pub(super) fn counted(&self) -> impl Iterator<Item = usize> + use<> {
        let indices = (0..self.tables.len()).filter(|&index| self.tables[index].shape.is_set_by_kernels());
        Vec::from_iter(indices).into_iter()
    }
}

impl Memory {
    pub fn new(layout: &Layout) -> Self {
        let tables = layout.tables.iter().map(|table| DeviceTable::new(table.schema)).collect();
        Self { tables, needs: vec![0; layout.tables.len()], largest_load: 0, is_guessing: true }
    }

    /// `outputs` are the indices of the tables that are read back.
    pub fn counted(&self, layout: &Layout, outputs: &[usize]) -> Vec<Counted> {
        let describe = |index: usize| Counted {
            name: layout.tables[index].schema.name,
            row_bytes: layout.row_bytes(index),
            capacity: self.tables[index].capacity,
            need: self.needs[index],
            is_output: layout.members(index).any(|(member, _)| outputs.contains(&member)),
        };
        layout.counted().map(describe).collect()
    }

    /// Returns the capacity that a table needs for `rows` and the bytes that it would add, unless it has the room.
    pub fn growth(
        &self,
        gpu: &Gpu,
        layout: &Layout,
        owner: usize,
        rows: u64,
        events: usize,
    ) -> Result<Option<[u64; 2]>> {
        if rows.max(1) <= self.tables[owner].capacity {
            return Ok(None);
        }
        let widest = layout.members(owner).map(|(_, schema)| schema).max_by_key(|schema| schema.row_bytes());
        let widest = widest.expect("a table owns itself");
        let capacity = capacity_for(gpu, widest.name, rows, events, widest.row_bytes())?;
        Ok(Some([capacity, (capacity - self.tables[owner].capacity) * layout.row_bytes(owner)]))
    }

    /// Grows a table and all those that share its rows.
    pub fn grow(&mut self, gpu: &Gpu, layout: &Layout, owner: usize, capacity: u64) -> Result<()> {
        layout.members(owner).try_for_each(|(index, _)| self.tables[index].grow(gpu, capacity))
    }

    /// Frees the counted tables that are clearly larger than their need. The next attempt makes them anew.
    pub fn free_excess(&mut self, layout: &Layout, events: usize) {
        for owner in layout.counted() {
            if self.tables[owner].capacity > with_headroom(with_headroom(self.needs[owner], events), events) {
                layout.members(owner).for_each(|(index, schema)| self.tables[index] = DeviceTable::new(schema));
            }
        }
    }

    /// Notes the rows that an attempt has counted, and which tables were too short for them.
    pub fn note_rows(&mut self, gpu: &Gpu, layout: &Layout, state: &[u32], words: StateWords, times: &mut Times) {
        for index in layout.counted() {
            let table = &layout.tables[index];
            self.needs[index] = state[words.offsets(index).end - 1].into();
            if self.needs[index] > self.tables[index].capacity {
                *times.overflows.entry(table.schema.name).or_default() += 1;
                let guess = self.needs[index] * FIRST_POOL_GROWTH;
                let is_first_pool = table.shape == Shape::Appended && self.is_guessing;
                // A guess that the GPU cannot bind must not refuse a batch whose real need may fit.
                if is_first_pool && self.growth(gpu, layout, index, guess, words.events).is_ok() {
                    self.needs[index] = guess;
                }
            }
        }
    }
}
