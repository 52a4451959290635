//! Tables whose rows belong to the whole batch, and not to its events.

use super::{Launch, Recorder, Shape};
use crate::table::Table;

impl Recorder {
    /// Gives `table` the same number of rows in every batch. Its contents are undefined.
    pub fn shape_per_batch(&mut self, table: &mut dyn Table, rows: usize) {
        self.shapes.push((table.schema(), Shape::PerBatch(rows)));
    }

    /// Starts every batch with `table` empty, for kernels to [`append`](Launch::append) to. Unlike a
    /// [`Pool`](super::Pool), it can be read back, and then has all its rows in the last event.
    pub fn shape_as_list(&mut self, table: &mut dyn Table) {
        self.shapes.push((table.schema(), Shape::Appended));
    }
}

impl Launch<'_> {
    /// Lets the kernel write a list, and take rows of it by adding to the state word `target_at + events`.
    ///
    /// Rows from `target_capacity` on must not be written. If any were taken, a later launch must set
    /// `STATE_OVERFLOW`, so that the batch runs again with a buffer that holds them all.
    pub fn append(self, table: &mut dyn Table) -> Self {
        self.0.target = Some(table.schema());
        self.notes().write(table)
    }
}
