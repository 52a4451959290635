//! Rows on their way out, as Arrow record batches.
//!
//! Called within a pool of threads, the functions that copy a long column share that work among the pool.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Int32Type, Int64Type, UInt64Type};
use arrow_array::{ArrayRef, Float32Array, Int32Array, Int64Array, RecordBatch, UInt64Array};
use arrow_buffer::Buffer;
use arrow_schema::DataType;
use helixa_core::table::{Column, Table};
use rayon::prelude::*;

/// The one table that is written as CSV in every format.
pub const SUBMISSION: &str = "submission";
/// Copying fewer rows than this takes less time than handing them to another thread.
const MIN_ROWS_PER_TASK: usize = 1 << 15;

/// Some rows of one output table. Its columns are `i32`, `i64`, `u64` or `f32`, and have no nulls.
#[derive(Clone, Debug)]
pub struct NamedBatch {
    pub name: &'static str,
    pub batch: RecordBatch,
}

impl NamedBatch {
    pub fn rows(&self) -> usize {
        self.batch.num_rows()
    }

    /// The first column, which holds each row's event number.
    pub fn events(&self) -> &[u64] {
        events_of(&self.batch)
    }

    /// Each column's name and values.
    pub fn columns(&self) -> Vec<(&str, Column<'_>)> {
        let names = self.batch.schema_ref().fields().iter().map(|field| field.name().as_str());
        names.zip(self.batch.columns().iter().map(values_of)).collect()
    }
}

pub(crate) fn events_of(batch: &RecordBatch) -> &[u64] {
    batch.column(0).as_primitive::<UInt64Type>().values()
}

/// Shares the memory of a column of floats.
pub(crate) fn float_bytes(array: &ArrayRef) -> Buffer {
    array.as_primitive::<Float32Type>().values().inner().clone()
}

/// The values of a column that is written.
pub(crate) fn values_of(array: &ArrayRef) -> Column<'_> {
    match array.data_type() {
        DataType::Int32 => Column::I32(array.as_primitive::<Int32Type>().values()),
        DataType::Int64 => Column::I64(array.as_primitive::<Int64Type>().values()),
        DataType::UInt64 => Column::U64(array.as_primitive::<UInt64Type>().values()),
        _ => Column::F32(array.as_primitive::<Float32Type>().values()),
    }
}

/// Copies a column into the type that files have for it.
pub fn array_of(column: Column) -> ArrayRef {
    match column {
        Column::U16(values) => Arc::new(Int32Array::from(copy_as::<_, i32>(values))),
        Column::I16(values) => Arc::new(Int32Array::from(copy_as::<_, i32>(values))),
        Column::I32(values) => Arc::new(Int32Array::from(copy_as::<_, i32>(values))),
        Column::U32(values) => Arc::new(Int64Array::from(copy_as::<_, i64>(values))),
        Column::I64(values) => Arc::new(Int64Array::from(copy_as::<_, i64>(values))),
        Column::U64(values) => id_array(copy_as(values)),
        Column::F32(values) => Arc::new(Float32Array::from(copy_as::<_, f32>(values))),
    }
}

/// Outside a pool, rayon would start one for the whole process.
fn is_worth_sharing(rows: usize) -> bool {
    rows >= 2 * MIN_ROWS_PER_TASK && rayon::current_thread_index().is_some()
}

fn copy_as<T: Copy + Sync, Wider: From<T> + Send>(values: &[T]) -> Vec<Wider> {
    if is_worth_sharing(values.len()) {
        return values.par_iter().with_min_len(MIN_ROWS_PER_TASK).map(|&value| value.into()).collect();
    }
    values.iter().map(|&value| value.into()).collect()
}

/// Repeats each event's number for each of its rows.
fn event_column(table: &dyn Table, events: &[u64]) -> Vec<u64> {
    let mut column = vec![0; table.rows()];
    let mut rest = &mut column[..];
    let mut runs = Vec::new();
    for (rows, &number) in table.offsets().ranges().zip(events) {
        runs.extend(rest.split_off_mut(..rows.len()).map(|run| (run, number)));
    }
    let fill = |(run, number): (&mut [u64], u64)| run.fill(number);
    if is_worth_sharing(table.rows()) {
        runs.into_par_iter().for_each(fill);
    } else {
        runs.into_iter().for_each(fill);
    }
    column
}

/// Takes over a list of ids without a copy.
pub fn id_array(ids: Vec<u64>) -> ArrayRef {
    Arc::new(UInt64Array::from(ids))
}

/// Collects the columns of a [`NamedBatch`].
#[must_use]
pub struct BatchBuilder {
    name: &'static str,
    columns: Vec<(String, ArrayRef)>,
}

impl BatchBuilder {
    pub fn new(name: &'static str) -> Self {
        Self { name, columns: Vec::new() }
    }

    /// Begins with the column `event`, which has a value for each row of `table`.
    pub fn with_events(name: &'static str, table: &dyn Table, events: &[u64]) -> Self {
        Self::new(name).with_array("event", id_array(event_column(table, events)))
    }

    pub fn with_array(mut self, name: &str, array: ArrayRef) -> Self {
        self.columns.push((name.to_owned(), array));
        self
    }

    pub fn with(self, name: &str, column: Column) -> Self {
        self.with_array(name, array_of(column))
    }

    /// Adds every column of `table`.
    pub fn with_all(self, table: &dyn Table) -> Self {
        table.named_columns().into_iter().fold(self, |builder, (name, column)| builder.with(name, column))
    }

    pub fn finish(self) -> NamedBatch {
        let columns = self.columns.into_iter().map(|(name, array)| (name, array, false));
        let batch = RecordBatch::try_from_iter_with_nullable(columns).expect("the columns of a table have one length");
        NamedBatch { name: self.name, batch }
    }
}

#[cfg(test)]
mod tests {
    use helixa_core::context::Threads;
    use helixa_core::results::TrackHits;

    use super::*;

    #[test]
    fn a_pool_of_threads_gives_the_same_rows() {
        let mut table = TrackHits::default();
        for rows in [MIN_ROWS_PER_TASK, 0, 3 * MIN_ROWS_PER_TASK + 1, 2] {
            table.track_id.extend(0..rows as u32);
            table.hit.extend((0..rows as u32).rev());
            table.end_event();
        }
        let build = || BatchBuilder::with_events("track_hits", &table, &[4, 5, 7, 9]).with_all(&table).finish();
        let shared = Threads::new(3).install(build).unwrap();
        assert_eq!(shared.batch, build().batch);
        let runs: Vec<_> = shared.events().chunk_by(u64::eq).map(|run| (run[0], run.len())).collect();
        assert_eq!(runs, [(4, MIN_ROWS_PER_TASK), (7, 3 * MIN_ROWS_PER_TASK + 1), (9, 2)]);
    }
}
