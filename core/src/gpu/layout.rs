//! Where a batch's bookkeeping lies in the state buffer, and which tables share their rows.

use super::record::{Access, Recorder};
use crate::table::Schema;
use crate::{Error, Result};

/// Words at the start of the state buffer.
pub(super) mod word {
    /// This is set when a table's buffer is too small. Every later kernel then returns at once.
    pub const OVERFLOW: usize = 0;
    /// This is set when a software driver has ended a loop early.
    pub const LOOP_CUT: usize = 1;
    /// This is set when a fused kernel has met an event that is too large for one workgroup.
    pub const FUSED_REFUSED: usize = 2;
    /// A number that changes with every submission, so that a stale read-back shows.
    pub const SERIAL: usize = 3;
    /// The number of words before the tables' offsets.
    pub const HEADER: usize = 4;
}

/// The most workgroups that share the scan of one event.
pub(crate) const SCAN_TILES: u32 = 32;

/// What decides the rows of a table on the GPU.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Shape {
    /// The host uploads it.
    Input,
    /// A scan sets the rows, and the buffer grows if they do not fit.
    Counted,
    /// Kernels append the rows of all events in any order, and the buffer grows if they do not fit.
    Appended,
    /// Every event has this number of rows.
    PerEvent(usize),
    /// The batch has this number of rows, which all count as its first event's.
    PerBatch(usize),
    /// There is one row for each row of another table.
    Like(&'static Schema),
}

impl Shape {
    /// Tells whether only the GPU knows the number of rows.
    pub fn is_set_by_kernels(self) -> bool {
        matches!(self, Self::Counted | Self::Appended)
    }
}

#[derive(Debug)]
pub(crate) struct TableLayout {
    pub schema: &'static Schema,
    pub shape: Shape,
    /// The table whose offsets and capacity this one uses: itself, unless it is `Like` another.
    pub owner: usize,
}

/// The tables of a run of GPU stages.
#[derive(Debug, Default)]
pub(crate) struct Layout {
    pub tables: Vec<TableLayout>,
}

impl Layout {
    /// Lays out the tables of some stages. A table that no stage shapes comes from the host.
    pub fn of<'a>(stages: impl Iterator<Item = &'a Recorder> + Clone) -> Result<Self> {
        let shapes: Vec<_> = stages.clone().flat_map(|stage| &stage.shapes).collect();
        // Tables that only one stage's kernels use are registered nowhere else.
        let bound = stages.clone().flat_map(|stage| &stage.dispatches).flat_map(|dispatch| &dispatch.bindings);
        for schema in bound.map(|binding| binding.schema) {
            if shapes.iter().any(|(shaped, _)| shaped.name == schema.name && *shaped != schema) {
                return Err(Error::failure(format!("two tables are named `{}`", schema.name)));
            }
        }
        let mut layout = Self::default();
        for (schema, _) in &shapes {
            layout.add(schema, &shapes);
        }
        for dispatch in stages.flat_map(|stage| &stage.dispatches) {
            if let Some(schema) = dispatch.grid.table() {
                layout.add(schema, &shapes);
            }
            for binding in &dispatch.bindings {
                let index = layout.add(binding.schema, &shapes);
                if binding.access != Access::Read && layout.tables[index].shape == Shape::Input {
                    let (kernel, table) = (dispatch.kernel.entry, binding.schema.name);
                    return Err(Error::failure(format!(
                        "kernel `{kernel}` writes `{table}`, which no stage gave a shape"
                    )));
                }
            }
        }
        Ok(layout)
    }

    fn add(&mut self, schema: &'static Schema, shapes: &[&(&'static Schema, Shape)]) -> usize {
        if let Some(index) = self.find(schema.name) {
            return index;
        }
        let shape = shapes.iter().find(|(shaped, _)| shaped.name == schema.name).map_or(Shape::Input, |entry| entry.1);
        let owner = match shape {
            Shape::Like(other) => {
                let other = self.add(other, shapes);
                self.tables[other].owner
            }
            _ => self.tables.len(),
        };
        self.tables.push(TableLayout { schema, shape, owner });
        self.tables.len() - 1
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.tables.iter().position(|table| table.schema.name == name)
    }

    pub fn index(&self, schema: &Schema) -> usize {
        self.find(schema.name).expect("every recorded table is in the layout")
    }
}

/// Word positions in the state buffer: the header, each table's offsets, the events' notes, and
/// the partial sums of a scan.
#[derive(Clone, Copy, Debug)]
pub(super) struct StateWords {
    pub tables: usize,
    pub events: usize,
    pub notes_per_event: usize,
}

impl StateWords {
    pub fn offsets(self, table: usize) -> std::ops::Range<usize> {
        let first = word::HEADER + table * (self.events + 1);
        first..first + self.events + 1
    }

    pub fn notes(self) -> std::ops::Range<usize> {
        let first = self.offsets(self.tables).start;
        first..first + self.events * self.notes_per_event
    }

    pub fn len(self) -> usize {
        self.notes().end + self.events * SCAN_TILES as usize
    }
}
