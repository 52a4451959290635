//! A table cut into pieces that any thread can decode: row groups of Parquet, or blocks of CSV.

use std::path::Path;
use std::sync::Arc;

use helixa_core::reading::MAX_ROWS_PER_EVENT;
use helixa_core::{Error, Result};

use super::frame::{Frame, Origin, Wanted};
use super::{csv_file, is_parquet, parquet_file};
use crate::layout::parquet_parts;

pub type Piece<'a> = Box<dyn FnOnce() -> Result<Frame> + Send + 'a>;

pub struct Pieces<'a> {
    /// The table's columns without any row.
    pub empty: Frame,
    /// An estimate, where the format gives one.
    pub rows: Option<usize>,
    pub pieces: Box<dyn Iterator<Item = Result<Piece<'a>>> + Send + 'a>,
}

impl<'a> Pieces<'a> {
    /// `path` is a file, or a folder of Parquet parts.
    pub fn of(path: &Path, wanted: Wanted<'a>) -> Result<Self> {
        if is_parquet(path) { Self::of_parquet(path, wanted) } else { Self::of_csv(path, wanted) }
    }

    /// The whole table, decoded on this thread.
    pub fn whole(self) -> Result<Frame> {
        join(self.empty, self.pieces.map(|piece| piece?()))
    }

    fn of_csv(path: &Path, wanted: Wanted) -> Result<Self> {
        let mut reader = csv_file::Reader::open(path)?;
        let (names, header) = reader.header()?;
        let empty = Frame::empty(path, names, wanted, Origin::Lines { header, rows: Vec::new() })?;
        let example = empty.clone();
        let piece = move |block: csv_file::Block| -> Piece<'a> {
            let mut frame = example.clone();
            Box::new(move || {
                let lines = block.parse(&frame.path, frame.header.len(), &mut frame.columns)?;
                (frame.rows, frame.origin) = (lines.len(), Origin::Lines { header, rows: lines });
                Ok(frame)
            })
        };
        Ok(Self { empty, rows: None, pieces: Box::new(reader.map(move |block| block.map(&piece))) })
    }

    fn of_parquet(path: &Path, wanted: Wanted<'a>) -> Result<Self> {
        let parts = if path.is_dir() { parquet_parts(path)? } else { vec![path.to_owned()] };
        let first = parquet_file::Reader::open(&parts[0])?;
        first.refuse_unstored(wanted.columns.iter().map(|(name, _)| *name))?;
        let (empty, rows) =
            (Frame::empty(path, first.header(), wanted, Origin::default())?, first.rows().saturating_mul(parts.len()));
        let (expected, mut rows_before) = (empty.column_names(), 0usize);
        let mut groups_of = move |reader: parquet_file::Reader| {
            let example = Frame::empty(&reader.path, reader.header(), wanted, Origin::default())?;
            if example.column_names() != expected {
                let cause = format!("its columns are not those of the first part: {}", expected.join(", "));
                return Err(Error::input(cause).at(reader.path.display()));
            }
            let (reader, file_start) = (Arc::new(reader), rows_before);
            let piece = |group: usize| -> Piece<'a> {
                let (reader, mut frame, first) = (reader.clone(), example.clone(), rows_before);
                rows_before = rows_before.saturating_add(reader.rows_of(group));
                frame.origin = Origin::Rows { first, files: vec![(file_start, frame.path.clone())] };
                Box::new(move || {
                    frame.rows = reader.read_group(group, first - file_start, &mut frame.columns)?;
                    Ok(frame)
                })
            };
            Ok((0..reader.groups()).map(piece).collect())
        };
        let others = parts.into_iter().skip(1).map(|part| parquet_file::Reader::open(&part));
        let groups = [Ok(first)].into_iter().chain(others).map(move |reader| groups_of(reader?));
        Ok(Self { empty, rows: Some(rows), pieces: Box::new(crate::pool::unbundle(groups)) })
    }
}

/// The whole table from its decoded pieces.
pub fn join(mut whole: Frame, pieces: impl Iterator<Item = Result<Frame>>) -> Result<Frame> {
    let is_one_event = !whole.has_column("event") && !whole.has_column("event_id");
    for piece in pieces {
        let piece = piece?;
        whole.append(&piece, 0..piece.rows);
        if is_one_event && whole.rows > MAX_ROWS_PER_EVENT {
            return Err(whole.overfull(MAX_ROWS_PER_EVENT));
        }
    }
    Ok(whole)
}
