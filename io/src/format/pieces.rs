//! A table cut into pieces that any thread can decode: row groups of Parquet, or blocks of CSV.

use std::path::Path;
use std::sync::Arc;

use helixa_core::Result;
use helixa_core::reading::MAX_ROWS_PER_EVENT;

use super::column_names::plain;
use super::csv;
use super::frame::{EventRows, Frame, Kind, Numbering, Wanted};
use super::parquet::parts::{Part, parts_of};
use super::parquet::reader::{Footer, PartReader};
use super::source::{Source, is_pipe};
use crate::event_range::EventRange;
use crate::pool::unbundle;

pub struct Piece<'a> {
    /// The events that it may have rows of. Only Parquet tells that before it is decoded.
    pub events: EventRange,
    pub decode: Box<dyn FnOnce() -> Result<Frame> + Send + 'a>,
}

impl<'a> Piece<'a> {
    pub(super) fn new(events: EventRange, decode: impl FnOnce() -> Result<Frame> + Send + 'a) -> Self {
        Self { events, decode: Box::new(decode) }
    }
}

pub struct Pieces<'a> {
    /// The table's columns without any row.
    pub empty: Frame,
    /// An estimate, where the format gives one.
    pub rows: Option<usize>,
    pub pieces: Box<dyn Iterator<Item = Result<Piece<'a>>> + Send + 'a>,
}

impl<'a> Pieces<'a> {
    pub(super) fn of(source: &Source, wanted: Wanted<'a>) -> Result<Self> {
        if source.is_parquet()? { Self::of_parquet(source, wanted) } else { Self::of_csv(source, wanted) }
    }

    /// The whole table, decoded on this thread.
    pub fn whole(self) -> Result<Frame> {
        join(self.empty, self.pieces.map(|piece| (piece?.decode)()))
    }

    fn of_csv(source: &Source, wanted: Wanted) -> Result<Self> {
        let (table, blocks) = csv::open(source)?;
        let decoder = Arc::new(csv::Decoder::new(table, wanted)?);
        let empty = decoder.empty.clone();
        let piece = move |block| -> Piece<'a> {
            let decoder = decoder.clone();
            Piece::new(EventRange::ALL, move || decoder.decode(block))
        };
        Ok(Self { empty, rows: None, pieces: Box::new(blocks.map(move |block| block.map(&piece))) })
    }

    /// A part is opened only when its turn comes, because a table may have thousands.
    fn of_parquet(source: &Source, wanted: Wanted<'a>) -> Result<Self> {
        let mut parts = parts_of(source)?.into_iter();
        let first = PartReader::open(parts.next().expect("a table has a part"), wanted, 0)?;
        let rows = first.flat_rows().map(|rows| rows.saturating_mul(1 + parts.len()));
        let mut empty = first.empty.clone();
        empty.path.clone_from(&source.path);

        let (expected, mut rows_before) = (empty.header.clone(), first.stored_rows());
        let open_next = move |part: Part| {
            let reader = PartReader::open(part, wanted, rows_before)?;
            rows_before = rows_before.saturating_add(reader.stored_rows());
            if reader.empty.header.schema != expected.schema {
                let names: Vec<_> = expected.columns.iter().map(|column| column.name).collect();
                let cause = format!("its columns are not those of the first part: {}", names.join(", "));
                return Err(reader.empty.header.error(cause));
            }
            Ok(reader)
        };
        let readers = [Ok(first)].into_iter().chain(parts.map(open_next));
        Ok(Self { empty, rows, pieces: Box::new(unbundle(readers.map(|reader| reader.map(row_groups)))) })
    }
}

fn row_groups<'a>(reader: PartReader) -> Vec<Piece<'a>> {
    let reader = Arc::new(reader);
    let piece = |group| -> Piece<'a> {
        let reader = reader.clone();
        Piece::new(reader.events_in(group).unwrap_or(EventRange::ALL), move || reader.read(group))
    };
    reader.groups().into_iter().map(piece).collect()
}

/// The whole table from its decoded pieces.
pub fn join(empty: Frame, pieces: impl Iterator<Item = Result<Frame>>) -> Result<Frame> {
    let is_one_event = !empty.has_column("event") && !empty.has_column("event_id");
    let (mut frames, mut rows) = (Vec::new(), 0);
    for piece in pieces {
        let piece = piece?;
        if is_one_event && rows + piece.rows > MAX_ROWS_PER_EVENT {
            return Err(piece.overfull(MAX_ROWS_PER_EVENT - rows));
        }
        rows += piece.rows;
        frames.push(piece);
    }
    Ok(empty.joined(frames.iter().map(|frame| (frame, 0..frame.rows))))
}

impl Frame {
    /// Reads a whole file, pipe or folder of Parquet parts.
    pub fn read(path: &Path, wanted: Wanted) -> Result<Self> {
        Pieces::of(&Source::new(path)?, wanted)?.whole()
    }

    /// Reads a Parquet file that has a row for each event, with the event's number in the column `number` and a list
    /// in every other. Returns the lists' entries as rows, and the rows of each event, the empty ones included.
    pub fn read_lists(
        path: &Path,
        number: &'static str,
        columns: &[(&'static str, Kind)],
    ) -> Result<(Self, Vec<EventRows>)> {
        let events = Self::read(path, Wanted::among_others(&[(number, Kind::Id)]))?;
        let Pieces { empty, pieces, .. } = Pieces::of(&Source::new(path)?, Wanted::among_others(columns))?;
        let frames = pieces.map(|piece| (piece?.decode)()).collect::<Result<Vec<_>>>()?;
        let (mut ranges, mut end) = (Vec::new(), 0);
        for origin in frames.iter().flat_map(|frame| &frame.origins) {
            let Numbering::Lists { offsets, .. } = &origin.numbering else {
                return Err(match empty.header.columns.first() {
                    Some(column) => empty.header.error(format!("column `{}` must hold lists of numbers", column.name)),
                    None => empty.header.missing(columns[0].0),
                });
            };
            for length in offsets.lengths() {
                ranges.push(end..end + length);
                end += length;
            }
        }
        let whole = empty.joined(frames.iter().map(|frame| (frame, 0..frame.rows)));
        Ok((whole, events.ids(number)?.iter().copied().zip(ranges).collect()))
    }
}

/// The names of a table's columns in our spelling. A list in Parquet has its whole path, such as `x.list.item`.
///
/// A pipe has none, because a look would use it up.
pub fn header_of(path: &Path) -> Result<Vec<String>> {
    if is_pipe(path) {
        return Ok(Vec::new());
    }
    let source = Source::new(path)?;
    let names = if source.is_parquet()? {
        let Part { source, partition } = parts_of(&source)?.swap_remove(0);
        Footer::read(source)?.paths().into_iter().chain(partition.into_iter().map(|(name, _)| name)).collect()
    } else {
        csv::open(&source)?.0.names
    };
    Ok(names.iter().map(|name| plain(name)).collect())
}
