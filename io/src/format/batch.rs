//! Rows on their way out, as Arrow record batches.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Int32Type, Int64Type, UInt64Type};
use arrow_array::{ArrayRef, Float32Array, Int32Array, Int64Array, RecordBatch, UInt64Array};
use arrow_schema::DataType;
use helixa_core::table::{Column, Table};

/// The one table that is written as CSV in every format.
pub const SUBMISSION: &str = "submission";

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
        self.batch.column(0).as_primitive::<UInt64Type>().values()
    }

    /// Each column's name and values.
    pub fn columns(&self) -> Vec<(&str, Column<'_>)> {
        let names = self.batch.schema_ref().fields().iter().map(|field| field.name().as_str());
        names.zip(self.batch.columns().iter().map(values_of)).collect()
    }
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
        Column::U16(values) => Arc::new(Int32Array::from_iter_values(values.iter().map(|&value| value.into()))),
        Column::I16(values) => Arc::new(Int32Array::from_iter_values(values.iter().map(|&value| value.into()))),
        Column::I32(values) => Arc::new(Int32Array::from(values.to_vec())),
        Column::U32(values) => Arc::new(Int64Array::from_iter_values(values.iter().map(|&value| value.into()))),
        Column::I64(values) => Arc::new(Int64Array::from(values.to_vec())),
        Column::U64(values) => id_array(values.to_vec()),
        Column::F32(values) => Arc::new(Float32Array::from(values.to_vec())),
    }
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
        let mut numbers = Vec::with_capacity(table.rows());
        for (rows, &number) in table.offsets().ranges().zip(events) {
            numbers.resize(rows.end, number);
        }
        Self::new(name).with_array("event", id_array(numbers))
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
