//! Views of a table's columns as slices.

use std::ops::Range;

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Int32Type, Int64Type, UInt64Type};
use helixa_core::{Error, Result};
use helixa_io::format::batch::NamedBatch;

use super::column::Column;

/// A type that the columns of results have: `f32` for measurements, `u64` for ids, and `i32` or `i64` for the rest.
pub trait Element: sealed::Element {}

mod sealed {
    pub trait Element: Sized {
        fn values_of(array: &arrow_array::ArrayRef) -> Option<&[Self]>;
    }
}

macro_rules! elements {
    ($($type:ty = $arrow:ty),*) => {$(
        impl Element for $type {}

        impl sealed::Element for $type {
            fn values_of(array: &arrow_array::ArrayRef) -> Option<&[Self]> {
                array.as_primitive_opt::<$arrow>().map(|array| &array.values()[..])
            }
        }
    )*};
}

elements!(f32 = Float32Type, i32 = Int32Type, i64 = Int64Type, u64 = UInt64Type);

/// The rows of one table, of all events or of one.
#[derive(Clone, Debug)]
pub struct Rows<'a> {
    table: &'static str,
    batch: &'a RecordBatch,
    rows: Range<usize>,
}

impl<'a> Rows<'a> {
    pub(super) fn all_of(table: &'a NamedBatch) -> Self {
        Self { table: table.name, batch: &table.batch, rows: 0..table.rows() }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether there is no row.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The names of the columns, which are those of the table's file.
    pub fn names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.batch.schema_ref().fields().iter().map(|field| field.name().as_str())
    }

    /// One column, without a copy. If it has another type than `T`, the error says which.
    pub fn column<T: Element>(&self, name: &str) -> Result<&'a [T]> {
        let array = self.batch.column_by_name(name).ok_or_else(|| {
            let names: Vec<_> = self.names().collect();
            Error::input(format!("`{}` has no column `{name}`, only {}", self.table, names.join(", ")))
        })?;
        let values = T::values_of(array).ok_or_else(|| {
            let (actual, asked) = (type_of(Column::of_array(array)), std::any::type_name::<T>());
            Error::input(format!("`{name}` of `{}` has values of {actual}, not of {asked}", self.table))
        })?;
        Ok(&values[self.rows.clone()])
    }
}

fn type_of(column: Column) -> &'static str {
    match column {
        Column::I32(_) => "i32",
        Column::I64(_) => "i64",
        Column::U32(_) => "u32",
        Column::U64(_) => "u64",
        Column::F32(_) => "f32",
        Column::F64(_) => "f64",
    }
}

/// One event of some [`Tables`](crate::Tables).
#[derive(Clone, Copy)]
pub struct Event<'a> {
    pub(super) number: u64,
    pub(super) tables: &'a [Vec<NamedBatch>],
}

impl<'a> Event<'a> {
    /// Its number, as in the column `event`.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// Its rows of a table, such as `"hits"` or `"tracks"`.
    pub fn table(&self, name: &str) -> Result<Rows<'a>> {
        let chunks = &self.tables[position_of(name, self.tables)?];
        if !Rows::all_of(&chunks[0]).names().next().is_some_and(|first| first.starts_with("event")) {
            return Err(Error::input(format!("the rows of `{name}` belong to no event")));
        }
        // Events ascend through the chunks, and none is split between two.
        let is_before = |chunk: &NamedBatch| chunk.events().last().is_some_and(|&last| last < self.number);
        let chunk = &chunks[chunks.partition_point(is_before).min(chunks.len() - 1)];
        let start = chunk.events().partition_point(|&event| event < self.number);
        let end = chunk.events().partition_point(|&event| event <= self.number);
        Ok(Rows { rows: start..end, ..Rows::all_of(chunk) })
    }
}

impl std::fmt::Debug for Event<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_tuple("Event").field(&self.number).finish()
    }
}

pub(super) fn position_of(name: &str, tables: &[Vec<NamedBatch>]) -> Result<usize> {
    tables.iter().position(|chunks| chunks[0].name == name).ok_or_else(|| {
        let names: Vec<_> = tables.iter().map(|chunks| chunks[0].name).collect();
        Error::input(format!("there is no table `{name}`, only {}", names.join(", ")))
    })
}
