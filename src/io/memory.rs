//! Tables that a program lends from its own memory, read by the same rules as files.

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::path::{Path, PathBuf};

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
            pub(crate) fn rows(self) -> usize {
                match self { $(Self::$variant(values) => values.len()),* }
            }

            fn bytes(self) -> &'a [u8] {
                match self { $(Self::$variant(values) => bytemuck::cast_slice(values)),* }
            }

            pub(crate) fn cell(self, row: usize) -> Cell {
                match self { $(Self::$variant(values) => Cell::$cell(values[row].into())),* }
            }

            pub(super) fn is_constant(self, rows: Range<usize>) -> bool {
                match self {
                    $(Self::$variant(values) => {
                        let first = values[rows.start];
                        values[rows].iter().fold(true, |is_same, &value| is_same & (value == first))
                    }),*
                }
            }

            /// Whether all values were good. Without an exit, the loop is vectorised.
            #[inline]
            pub(super) fn convert_into<T: Default>(self, target: &mut Vec<T>, rows: Range<usize>, convert: impl Fn(Cell) -> Option<T>) -> bool {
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

#[derive(Clone, Debug)]
pub struct Lent<'a> {
    pub name: &'a str,
    /// At least one.
    pub chunks: Vec<Chunk<'a>>,
}

impl Hash for Lent<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        for (name, column) in self.chunks.iter().flatten() {
            (name, std::mem::discriminant(column), column.bytes()).hash(state);
        }
    }
}

/// Where a table is.
#[derive(Clone)]
pub enum Place<'a> {
    File(PathBuf),
    Memory(&'a Lent<'a>),
}

impl From<PathBuf> for Place<'_> {
    fn from(path: PathBuf) -> Self {
        Self::File(path)
    }
}

impl<'a> Place<'a> {
    pub(super) fn pieces(&self, wanted: Wanted<'a>) -> Result<Pieces<'a>> {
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
pub(super) struct Span<'a> {
    pub chunk: &'a Chunk<'a>,
    /// Those of the table before the chunk.
    pub rows_before: usize,
    pub rows: Range<usize>,
}

impl<'a> Lent<'a> {
    /// The wanted columns without any row, and all rows in pieces.
    pub(super) fn spans(&'a self, wanted: Wanted) -> Result<(Frame, Vec<Span<'a>>)> {
        let names = |chunk: &'a Chunk<'a>| chunk.iter().map(|(name, _)| *name);
        let header = names(&self.chunks[0]).map(str::to_owned).collect();
        let empty = Frame::empty(Path::new(self.name), header, wanted, Origin::default())?;
        let (mut spans, mut rows_before) = (Vec::new(), 0);
        for chunk in &self.chunks {
            let rows = chunk.first().map_or(0, |(_, column)| column.rows());
            if let Some((name, column)) = chunk.iter().find(|(_, column)| column.rows() != rows) {
                let cause = format!("`{name}` has {} rows, and `{}` has {rows}", column.rows(), chunk[0].0);
                return Err(Error::input(cause).at(self.name));
            }
            if !names(chunk).eq(names(&self.chunks[0])) {
                return Err(Error::input("its chunks have different columns").at(self.name));
            }
            empty
                .columns
                .iter()
                .try_for_each(|own| check_digits(own, chunk[own.position].1))
                .map_err(|error| error.at(self.name))?;
            let span = |start| Span { chunk, rows_before, rows: start..rows.min(start + ROWS_PER_PIECE) };
            spans.extend((0..rows).step_by(ROWS_PER_PIECE).map(span));
            rows_before += rows;
        }
        Ok((empty, spans))
    }

    fn pieces(&'a self, wanted: Wanted) -> Result<Pieces<'a>> {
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
