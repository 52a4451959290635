//! Tables that a program lends from its own memory, read by the same rules as files.

use arrow_array::cast::AsArray;
use arrow_array::{RecordBatch, types};
use arrow_schema::DataType;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use helixa_core::{Error, Result};

use super::cells::{self, Cell, Values};
use super::frame::{Frame, Origin, Wanted};
use super::pieces::{Piece, Pieces};

/// So many rows are converted in one job.
const ROWS_PER_PIECE: usize = 1 << 17;

macro_rules! columns {
    ($($variant:ident $type:ty => $cell:ident),*) => {
        /// Borrowed numbers. Any type will do for any column, as long as the values fit it.
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum Column<'a> {
            $(#[doc = concat!("Values of `", stringify!($type), "`.")] $variant(&'a [$type])),*
        }

        impl<'a> Column<'a> {
            pub fn rows(self) -> usize {
                match self { $(Self::$variant(values) => values.len()),* }
            }

            pub fn cell(self, row: usize) -> Cell {
                match self { $(Self::$variant(values) => Cell::$cell(values[row].into())),* }
            }

            pub(crate) fn is_constant(self, rows: Range<usize>) -> bool {
                match self {
                    $(Self::$variant(values) => {
                        let first = values[rows.start];
                        values[rows].iter().fold(true, |is_same, &value| is_same & (value == first))
                    }),*
                }
            }

            /// Whether all values were good. Without an exit, the loop is vectorised.
            #[inline]
            pub(crate) fn convert_into<T: Default>(self, target: &mut Vec<T>, rows: Range<usize>, convert: impl Fn(Cell) -> Option<T>) -> bool {
                match self {
                    $(Self::$variant(values) => {
                        let converted = values[rows].iter().map(|&value| convert(Cell::$cell(value.into())));
                        target.extend(converted.clone().map(Option::unwrap_or_default));
                        converted.fold(true, |is_good, value| is_good & value.is_some())
                    }),*
                }
            }

            /// Fails with the first bad value and what it should have been.
            fn append_to(self, target: &mut Values, rows: Range<usize>) -> Result<(), (String, &'static str)> {
                let first = rows.start - target.rows();
                match self {
                    $(Self::$variant(values) => target
                        .extend(values[rows].iter().map(|&value| Cell::$cell(value.into())))
                        .map_err(|expected| (values[first + target.rows()].to_string(), expected))),*
                }
            }
        }

        $(impl<'a> From<&'a [$type]> for Column<'a> {
            fn from(values: &'a [$type]) -> Self {
                Self::$variant(values)
            }
        })*
    };
}

columns!(I32 i32 => Whole, I64 i64 => Whole, U32 u32 => Whole, U64 u64 => Whole, F32 f32 => Float, F64 f64 => Float);

/// Consecutive rows of a table, as named columns.
pub type Chunk<'a> = Vec<(&'a str, Column<'a>)>;

/// A table in memory.
#[derive(Clone, Debug, PartialEq)]
pub struct MemoryTable {
    pub name: String,
    /// There is at least one.
    pub batches: Vec<RecordBatch>,
}

fn chunk_of(batch: &RecordBatch) -> Result<Chunk<'_>> {
    let mut chunk = Vec::new();
    for (field, array) in batch.schema_ref().fields().iter().zip(batch.columns()) {
        let column = match array.data_type() {
            DataType::Int32 => Column::I32(array.as_primitive::<types::Int32Type>().values()),
            DataType::Int64 => Column::I64(array.as_primitive::<types::Int64Type>().values()),
            DataType::UInt32 => Column::U32(array.as_primitive::<types::UInt32Type>().values()),
            DataType::UInt64 => Column::U64(array.as_primitive::<types::UInt64Type>().values()),
            DataType::Float32 => Column::F32(array.as_primitive::<types::Float32Type>().values()),
            DataType::Float64 => Column::F64(array.as_primitive::<types::Float64Type>().values()),
            other => return Err(Error::input(format!("`{}` has values of type {other}", field.name()))),
        };
        chunk.push((field.name().as_str(), column));
    }
    Ok(chunk)
}

/// Where a table is.
#[derive(Clone)]
pub enum Place<'a> {
    File(PathBuf),
    Memory(&'a MemoryTable),
}

impl From<PathBuf> for Place<'_> {
    fn from(path: PathBuf) -> Self {
        Self::File(path)
    }
}

impl<'a> Place<'a> {
    pub(crate) fn pieces(&self, wanted: Wanted<'a>) -> Result<Pieces<'a>> {
        match self {
            Self::File(path) => Pieces::of(path, wanted),
            Self::Memory(table) => table.pieces(wanted),
        }
    }

    pub fn read(&self, wanted: Wanted<'a>) -> Result<Frame> {
        self.pieces(wanted)?.whole()
    }
}

/// Some rows of a chunk.
#[derive(Clone)]
pub(crate) struct Span<'a> {
    pub chunk: Arc<Chunk<'a>>,
    /// Those of the table before the chunk.
    pub rows_before: usize,
    pub rows: Range<usize>,
}

impl MemoryTable {
    /// The wanted columns without any row, and all rows in pieces.
    pub(crate) fn spans<'a>(&'a self, wanted: Wanted) -> Result<(Frame, Vec<Span<'a>>)> {
        let chunks: Vec<_> = self.batches.iter().map(|batch| chunk_of(batch).map(Arc::new)).collect::<Result<_>>()?;
        let names = |chunk: &Chunk<'a>| chunk.clone().into_iter().map(|(name, _)| name);
        let header = names(&chunks[0]).map(str::to_owned).collect();
        let empty = Frame::empty(Path::new(&self.name), header, wanted, Origin::default())?;
        let (mut spans, mut rows_before) = (Vec::new(), 0);
        for chunk in &chunks {
            let rows = chunk.first().map_or(0, |(_, column)| column.rows());
            if let Some((name, column)) = chunk.iter().find(|(_, column)| column.rows() != rows) {
                let cause = format!("`{name}` has {} rows, and `{}` has {rows}", column.rows(), chunk[0].0);
                return Err(Error::input(cause).at(&self.name));
            }
            if !names(chunk).eq(names(&chunks[0])) {
                return Err(Error::input("its chunks have different columns").at(&self.name));
            }
            empty
                .columns
                .iter()
                .try_for_each(|own| check_digits(own, chunk[own.position].1))
                .map_err(|error| error.at(&self.name))?;
            let span =
                |start| Span { chunk: chunk.clone(), rows_before, rows: start..rows.min(start + ROWS_PER_PIECE) };
            spans.extend((0..rows).step_by(ROWS_PER_PIECE).map(span));
            rows_before += rows;
        }
        Ok((empty, spans))
    }

    fn pieces<'a>(&'a self, wanted: Wanted) -> Result<Pieces<'a>> {
        let (empty, spans) = self.spans(wanted)?;
        let (rows, example) = (spans.iter().map(|span| span.rows.len()).sum(), empty.clone());
        let piece = move |span: Span<'a>| -> Result<Piece<'a>> {
            let empty = example.clone();
            Ok(Box::new(move || span.read(&empty)))
        };
        Ok(Pieces { empty, rows: Some(rows), pieces: Box::new(spans.into_iter().map(piece)) })
    }
}

/// Ids that have been through `f32` may have lost their last digits.
fn check_digits(wanted: &cells::Column, given: Column) -> Result<()> {
    let most = (1u32 << f32::MANTISSA_DIGITS) as f32;
    match (&wanted.values, given) {
        (Values::Ids(_) | Values::Integers(_), Column::F32(values))
            if values.iter().any(|value| value.abs() > most) =>
        {
            Err(Error::input(format!("`{}` has floats of 32 bits, which are not exact above {most}", wanted.name)))
        }
        _ => Ok(()),
    }
}

impl Span<'_> {
    pub fn read(&self, empty: &Frame) -> Result<Frame> {
        let mut frame = empty.clone();
        frame.origin = Origin::Rows { first: self.rows_before + self.rows.start, files: vec![(0, empty.path.clone())] };
        frame.rows = self.rows.len();
        for index in 0..frame.columns.len() {
            let column = &mut frame.columns[index];
            if let Err((value, expected)) =
                self.chunk[column.position].1.append_to(&mut column.values, self.rows.clone())
            {
                let (row, cause) = (column.values.rows(), format!("`{}` must be {expected}, not {value}", column.name));
                return Err(frame.error(row, cause));
            }
        }
        Ok(frame)
    }
}
