//! The checked columns of a table, which can name the file and line of each row.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{ArrowPrimitiveType, Float32Type, Float64Type, Int64Type, UInt64Type};
use arrow_array::{ArrayRef, PrimitiveArray, RecordBatch, RecordBatchOptions};
use arrow_buffer::OffsetBuffer;
use arrow_select::concat::concat_batches;
use helixa_core::reading::MAX_ROWS_PER_EVENT;
use helixa_core::{Error, Result};

use super::convert::Conversion;
pub use super::convert::Kind;
use super::header::Header;
pub use super::header::Wanted;

/// An event's number and its rows.
pub type EventRows = (u64, Range<usize>);

/// How a file counts the rows of one of its pieces.
#[derive(Clone)]
pub(super) enum Numbering {
    /// CSV has a line for each row.
    Lines(Arc<[u64]>),
    /// Parquet and tables in memory count rows, of which there are `before` ahead of the piece.
    Rows { before: usize },
    /// Each row of the file holds lists, and the frame's rows are their entries.
    Lists { before: usize, offsets: OffsetBuffer<i32> },
    /// The frame's rows are these rows of another frame.
    Picked { from: Arc<Frame>, rows: Arc<[usize]> },
}

/// Where some consecutive rows of a frame come from.
#[derive(Clone)]
pub(super) struct Origin {
    pub path: Arc<Path>,
    pub numbering: Numbering,
    /// Among those of the piece.
    pub rows: Range<usize>,
}

impl Origin {
    fn place(&self, row: usize) -> String {
        let (path, row) = (self.path.display(), self.rows.start + row);
        match &self.numbering {
            Numbering::Lines(lines) => format!("{path}:{}", lines[row]),
            Numbering::Rows { before } => format!("{path}, row {}", before + row + 1),
            Numbering::Lists { before, offsets } => {
                let list = offsets.partition_point(|&offset| offset as usize <= row) - 1;
                format!("{path}, row {}, entry {}", before + list + 1, row - offsets[list] as usize + 1)
            }
            Numbering::Picked { from, rows } => from.place(rows[row]),
        }
    }

    /// Converts an array that has a value for each of these rows.
    pub fn convert(&self, column: &Conversion, array: &ArrayRef) -> Result<ArrayRef> {
        column.apply(array).map_err(|refusal| match refusal.row {
            Some(row) => Error::input(refusal.cause).at(self.place(row)),
            None => Error::input(refusal.cause).at(self.path.display()),
        })
    }
}

/// Consecutive rows of a table, or all of them.
#[derive(Clone)]
pub struct Frame {
    pub path: PathBuf,
    pub rows: usize,
    pub(super) header: Arc<Header>,
    /// The wanted columns that the table has. Each has the type of its [`Kind`], and no nulls.
    batch: RecordBatch,
    pub(super) origins: Vec<Origin>,
}

macro_rules! accessors {
    ($optional:ident, $required:ident, $native:ty, $arrow:ty) => {
        pub fn $optional(&self, name: &str) -> Option<&[$native]> {
            Some(self.batch.column_by_name(name)?.as_primitive::<$arrow>().values())
        }

        pub fn $required(&self, name: &str) -> Result<&[$native]> {
            self.$optional(name).ok_or_else(|| self.header.missing(name))
        }
    };
}

impl Frame {
    /// The columns of a table without any row.
    pub(super) fn empty(path: &Path, header: Header) -> Self {
        let batch = RecordBatch::new_empty(header.schema.clone());
        Self { path: path.to_owned(), rows: 0, header: Arc::new(header), batch, origins: Vec::new() }
    }

    /// Returns a frame without rows that reads fewer columns of this table.
    pub(crate) fn with_columns(&self, is_kept: impl Fn(&str) -> bool) -> Self {
        Self::empty(&self.path, self.header.with_columns(is_kept))
    }

    /// A piece of the same table, from a converted array for each of the header's columns.
    pub(super) fn with_rows(&self, arrays: Vec<ArrayRef>, origin: Origin) -> Self {
        self.with_batch(self.batch_of(arrays, origin.rows.len()), vec![origin])
    }

    fn batch_of(&self, arrays: Vec<ArrayRef>, rows: usize) -> RecordBatch {
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        RecordBatch::try_new_with_options(self.header.schema.clone(), arrays, &options)
            .expect("the arrays fit the header")
    }

    fn with_batch(&self, batch: RecordBatch, origins: Vec<Origin>) -> Self {
        Self { path: self.path.clone(), rows: batch.num_rows(), header: self.header.clone(), batch, origins }
    }

    /// Ranges of rows of frames that have the columns of this one, one after the other. A single range is not copied.
    pub(crate) fn joined<'a>(&self, parts: impl IntoIterator<Item = (&'a Self, Range<usize>)>) -> Self {
        let (mut batches, mut origins) = (Vec::new(), Vec::new());
        for (frame, rows) in parts {
            batches.push(frame.batch.slice(rows.start, rows.len()));
            origins.extend(frame.origins_of(rows));
        }
        self.with_batch(concat_batches(&self.header.schema, &batches).expect("a table has one schema"), origins)
    }

    /// A copy of some rows, in the order given.
    pub(crate) fn picked(self: &Arc<Self>, rows: Arc<[usize]>) -> Self {
        let pick = |(column, array): (&Conversion, &ArrayRef)| match column.kind {
            Kind::Id => picked_values::<UInt64Type>(array, &rows),
            Kind::Integer => picked_values::<Int64Type>(array, &rows),
            Kind::Finite | Kind::AnyFloat => picked_values::<Float32Type>(array, &rows),
            Kind::Double => picked_values::<Float64Type>(array, &rows),
        };
        let arrays = self.header.columns.iter().zip(self.batch.columns()).map(pick).collect();
        let all = 0..rows.len();
        let numbering = Numbering::Picked { from: self.clone(), rows };
        self.with_rows(arrays, Origin { path: Arc::from(&*self.path), numbering, rows: all })
    }

    fn origins_of(&self, rows: Range<usize>) -> impl Iterator<Item = Origin> {
        let mut before = 0;
        self.origins.iter().filter_map(move |origin| {
            let in_piece = |row: usize| origin.rows.start + row.saturating_sub(before).min(origin.rows.len());
            let rows = in_piece(rows.start)..in_piece(rows.end);
            before += origin.rows.len();
            (!rows.is_empty()).then(|| Origin { rows, ..origin.clone() })
        })
    }

    /// A column that may have been meant to be `name`.
    pub(crate) fn lookalike(&self, name: &str) -> Option<&String> {
        self.header.lookalike(name)
    }

    /// Multiplies those of the named columns of floats that the table has.
    pub(crate) fn scale(&mut self, names: &[&str], factor: f32) {
        let scaled = |(column, array): (&Conversion, &ArrayRef)| match array.as_primitive_opt::<Float32Type>() {
            Some(floats) if factor != 1.0 && names.contains(&column.name) => {
                Arc::new(floats.unary::<_, Float32Type>(|value| factor * value))
            }
            _ => array.clone(),
        };
        let arrays = self.header.columns.iter().zip(self.batch.columns()).map(scaled).collect();
        self.batch = self.batch_of(arrays, self.rows);
    }

    accessors!(optional_ids, ids, u64, UInt64Type);
    accessors!(optional_integers, integers, i64, Int64Type);
    accessors!(optional_floats, floats, f32, Float32Type);
    accessors!(optional_doubles, doubles, f64, Float64Type);

    /// Whether the table has a column, wanted or not.
    pub fn has_column(&self, name: &str) -> bool {
        self.header.has(name)
    }

    /// Several required columns of floats.
    pub fn all_floats<const N: usize>(&self, names: [&str; N]) -> Result<[&[f32]; N]> {
        let mut columns = [&[][..]; N];
        for (column, name) in columns.iter_mut().zip(names) {
            *column = self.floats(name)?;
        }
        Ok(columns)
    }

    /// Each row's event number. TrackML's submissions call that column `event_id`.
    pub fn event_numbers(&self) -> Option<&[u64]> {
        self.optional_ids("event").or_else(|| self.optional_ids("event_id"))
    }

    /// The rows of each event in their order. Without event numbers, all are in event 0.
    pub fn rows_by_event(&self) -> BTreeMap<u64, Vec<usize>> {
        let mut groups = BTreeMap::<u64, Vec<usize>>::new();
        self.runs_of_events().for_each(|(number, rows)| groups.entry(number).or_default().extend(rows));
        groups
    }

    /// Each run of consecutive rows that belong to one event.
    pub(crate) fn runs_of_events(&self) -> impl Iterator<Item = EventRows> {
        let (numbers, mut end) = (self.event_numbers(), 0);
        std::iter::from_fn(move || {
            let start = Some(end).filter(|&start| start < self.rows)?;
            end = numbers.map_or(self.rows, |numbers| start + run_length(&numbers[start..]));
            Some((numbers.map_or(0, |numbers| numbers[start]), start..end))
        })
    }

    /// Sorts the rows of one event by a column of ids, which must be unique, and returns the ids.
    /// Without that column, rows are numbered from 0.
    pub fn sort_by_id(&self, rows: &mut [usize], name: &str) -> Result<Vec<u64>> {
        if let Some(&row) = rows.get(MAX_ROWS_PER_EVENT) {
            return Err(self.overfull(row));
        }
        let Some(ids) = self.optional_ids(name) else { return Ok((0..rows.len() as u64).collect()) };
        rows.sort_by_key(|&row| ids[row]);
        match rows.windows(2).find(|pair| ids[pair[0]] == ids[pair[1]]) {
            Some(pair) => {
                Err(self.error(pair[1], format!("{name} {} is also at {}", ids[pair[1]], self.place(pair[0]))))
            }
            None => Ok(rows.iter().map(|&row| ids[row]).collect()),
        }
    }

    /// The rows of one event in ascending order of a column of unique ids, if it has that column.
    pub fn sorted_by_id(self, name: &str) -> Result<Self> {
        if self.rows <= MAX_ROWS_PER_EVENT && self.optional_ids(name).is_none_or(|ids| ids.is_sorted_by(u64::lt)) {
            return Ok(self);
        }
        let mut rows = Vec::from_iter(0..self.rows);
        self.sort_by_id(&mut rows, name)?;
        Ok(Arc::new(self).picked(rows.into()))
    }

    /// The file of a row, with its line or its row in there.
    pub fn place(&self, row: usize) -> String {
        self.origins_of(row..row + 1).next().map_or_else(|| self.path.display().to_string(), |origin| origin.place(0))
    }

    pub fn error(&self, row: usize, cause: impl Display) -> Error {
        Error::input(cause).at(self.place(row))
    }

    /// The error for the row that takes its event past the limit.
    pub(crate) fn overfull(&self, row: usize) -> Error {
        let advice = if self.has_column("event") { "" } else { "; without a column `event`, all rows are one event" };
        self.error(row, format!("this event has more than the limit of {MAX_ROWS_PER_EVENT} rows{advice}"))
    }
}

fn picked_values<T: ArrowPrimitiveType>(array: &ArrayRef, rows: &[usize]) -> ArrayRef {
    let values = array.as_primitive::<T>().values();
    Arc::new(PrimitiveArray::<T>::from_iter_values(rows.iter().map(|&row| values[row])))
}

/// How many numbers at the start equal the first one.
fn run_length(numbers: &[u64]) -> usize {
    /// A block is compared without an early exit, so that it is vectorised.
    const BLOCK: usize = 32;
    let first = numbers[0];
    let is_constant = |block: &&[u64]| block.iter().fold(0, |bits, number| bits | (number ^ first)) == 0;
    let in_blocks = BLOCK * numbers.chunks_exact(BLOCK).take_while(is_constant).count();
    in_blocks + numbers[in_blocks..].iter().take_while(|&&number| number == first).count()
}
