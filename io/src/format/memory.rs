//! Tables in a program's memory, read by the same rules as files.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::RecordBatch;
use helixa_core::{Error, Result};

use super::frame::{Frame, Numbering, Origin, Wanted};
use super::header::Header;
use super::pieces::{Piece, Pieces};
use super::source::Source;
use crate::event_range::EventRange;

/// One job converts this many rows.
const ROWS_PER_PIECE: usize = 1 << 17;

/// A table in memory.
///
/// A column that is read may hold integers or floats of any width, booleans, decimals or text, and may be a dictionary.
/// The other columns may have any type.
#[derive(Clone, Debug, PartialEq)]
pub struct MemoryTable {
    pub name: String,
    /// All have the same names for their columns.
    pub batches: Vec<RecordBatch>,
}

/// Where a table is.
#[derive(Clone)]
pub enum Place<'a> {
    File(PathBuf),
    /// All that came through a pipe, so that it can be read more than once.
    Piped(Source),
    Memory(&'a MemoryTable),
}

impl From<PathBuf> for Place<'_> {
    fn from(path: PathBuf) -> Self {
        Self::File(path)
    }
}

impl<'a> Place<'a> {
    /// A file, or a pipe that is now read to its end.
    pub(crate) fn keeping_pipe(path: PathBuf) -> Result<Self> {
        if super::is_pipe(&path) { Source::new(&path).map(Self::Piped) } else { Ok(Self::File(path)) }
    }

    pub(crate) fn pieces(&self, wanted: Wanted<'a>) -> Result<Pieces<'a>> {
        match self {
            Self::File(path) => Pieces::of(&Source::new(path)?, wanted),
            Self::Piped(source) => Pieces::of(source, wanted),
            Self::Memory(table) => table.pieces(wanted),
        }
    }

    /// The events that a table here is known to hold in ascending order, given those that its `run.json` lists.
    /// A program may have rearranged a table in memory, so only a file is relied on.
    pub(crate) fn written_events(&self, simulated: &Range<u64>) -> Range<u64> {
        if matches!(self, Self::File(_)) { simulated.clone() } else { 0..0 }
    }

    pub fn read(&self, wanted: Wanted<'a>) -> Result<Frame> {
        self.pieces(wanted)?.whole()
    }
}

/// Some rows of one batch of a table.
#[derive(Clone)]
pub(crate) struct Span<'a> {
    batch: &'a RecordBatch,
    /// The rows of the table ahead of the batch.
    rows_before: usize,
    pub rows: Range<usize>,
}

fn names_of(batch: &RecordBatch) -> impl Iterator<Item = &String> {
    batch.schema_ref().fields().iter().map(|field| field.name())
}

impl MemoryTable {
    /// The wanted columns without any row.
    pub(crate) fn empty(&self, wanted: Wanted) -> Result<Frame> {
        let names: Vec<_> = self.batches.first().into_iter().flat_map(names_of).cloned().collect();
        if self.batches.iter().any(|batch| !names_of(batch).eq(&names)) {
            return Err(Error::input("its chunks have different columns").at(&self.name));
        }
        Ok(Frame::empty(Path::new(&self.name), Header::new(self.name.clone(), &names, wanted)?))
    }

    /// All rows, in spans that each make one job.
    pub(crate) fn spans(&self) -> Vec<Span<'_>> {
        let (mut spans, mut rows_before) = (Vec::new(), 0);
        for batch in &self.batches {
            for start in (0..batch.num_rows()).step_by(ROWS_PER_PIECE) {
                spans.push(Span { batch, rows_before, rows: start..batch.num_rows().min(start + ROWS_PER_PIECE) });
            }
            rows_before += batch.num_rows();
        }
        spans
    }

    fn pieces<'a>(&'a self, wanted: Wanted) -> Result<Pieces<'a>> {
        let (empty, spans) = (self.empty(wanted)?, self.spans());
        let rows = spans.iter().map(|span| span.rows.len()).sum();
        let columns = empty.clone();
        let piece = move |span: Span<'a>| -> Result<Piece<'a>> {
            let empty = columns.clone();
            Ok(Piece::new(EventRange::ALL, move || span.read(&empty)))
        };
        Ok(Pieces { empty, rows: Some(rows), pieces: Box::new(spans.into_iter().map(piece)) })
    }
}

impl Span<'_> {
    /// Some of its rows, counted from its first.
    pub fn part(&self, rows: Range<usize>) -> Self {
        Self { rows: self.rows.start + rows.start..self.rows.start + rows.end, ..*self }
    }

    /// Whether `next` goes on where this ends, in the same batch.
    pub fn is_followed_by(&self, next: &Self) -> bool {
        self.rows_before == next.rows_before && self.rows.end == next.rows.start
    }

    /// Converts the columns that `empty` has.
    pub fn read(&self, empty: &Frame) -> Result<Frame> {
        let numbering = Numbering::Rows { before: self.rows_before };
        let origin = Origin { path: Arc::from(&*empty.path), numbering, rows: self.rows.clone() };
        let arrays = empty.header.columns.iter().map(|column| {
            origin.convert(column, &self.batch.column(column.position).slice(self.rows.start, self.rows.len()))
        });
        Ok(empty.with_rows(arrays.collect::<Result<_>>()?, origin))
    }
}
