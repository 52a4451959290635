//! An unfinished table: one file, or a folder of parts.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use helixa_core::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::disk::{self, partial};
use crate::format::batch::{NamedBatch, SUBMISSION};
use crate::format::{Format, cannot_write};
use crate::store::table_writer::{SavedFile, TableWriter};
use crate::store::writers::Writers;

/// How tables are stored.
#[derive(Clone, Copy, Debug)]
pub struct Storage {
    format: Format,
    events_per_file: Option<usize>,
}

impl Storage {
    pub fn new(format: Format, events_per_file: Option<usize>) -> Result<Self> {
        if format == Format::Csv && events_per_file.is_some() {
            return Err(Error::input("`--events-per-file` writes Parquet, so it does not go with `--format csv`"));
        }
        Ok(Self { format, events_per_file })
    }

    pub fn events_per_file(self) -> Option<usize> {
        self.events_per_file
    }

    fn format_of(self, table: &NamedBatch) -> Format {
        if table.name == SUBMISSION { Format::Csv } else { self.format }
    }

    fn is_in_parts(self, table: &NamedBatch) -> bool {
        self.events_per_file.is_some() && table.columns()[0].0 == "event"
    }

    /// As `run.json` lists it.
    pub(super) fn file_name(self, table: &NamedBatch) -> String {
        let name = table.name;
        if self.is_in_parts(table) { name.to_owned() } else { format!("{name}.{}", self.format_of(table).suffix()) }
    }
}

/// Whether a name from [`Storage::file_name`] is that of a folder.
pub(super) fn names_parts(name: &str) -> bool {
    !name.contains('.')
}

/// How far a table had come at a checkpoint.
#[derive(Serialize, Deserialize)]
pub(super) enum SavedTable {
    File(SavedFile),
    Parts { count: usize, bytes: u64 },
}

pub(super) struct TableFiles<'a> {
    pub example: &'a NamedBatch,
    writers: &'a Writers,
    /// The partial file or folder.
    path: PathBuf,
    /// For parts, only between the first event of one and its last.
    open: Option<TableWriter<'a>>,
    parts: Option<Parts>,
}

#[derive(Default)]
struct Parts {
    closed: usize,
    /// This many are on the disk for sure, and only they have their names.
    saved: usize,
    saved_bytes: u64,
}

fn part(folder: &Path, index: usize) -> PathBuf {
    folder.join(crate::folder::part_name(index))
}

fn size_of(path: &Path) -> Result<u64> {
    path.metadata().map(|metadata| metadata.len()).map_err(|error| cannot_write(path, error))
}

impl<'a> TableFiles<'a> {
    pub fn create(folder: &Path, storage: Storage, writers: &'a Writers, example: &'a NamedBatch) -> Result<Self> {
        let path = partial(&folder.join(storage.file_name(example)));
        if storage.is_in_parts(example) {
            fs::create_dir(&path).map_err(|error| cannot_write(&path, error))?;
            return Ok(Self { example, writers, path, open: None, parts: Some(Parts::default()) });
        }
        let mut writer =
            TableWriter::create(disk::create(&path)?, &path, storage.format_of(example), example, writers)?;
        writer.write(example, 0..example.rows())?;
        Ok(Self { example, writers, path, open: Some(writer), parts: None })
    }

    /// Drops what was written after the checkpoint. Fails if anything from before it is missing.
    pub fn restore(
        folder: &Path,
        storage: Storage,
        writers: &'a Writers,
        example: &'a NamedBatch,
        saved: SavedTable,
        saved_rows: &[u8],
    ) -> Result<Self> {
        let path = partial(&folder.join(storage.file_name(example)));
        match saved {
            SavedTable::File(file) => {
                let writer =
                    TableWriter::restore(&path, storage.format_of(example), example, writers, file, saved_rows)?;
                Ok(Self { example, writers, path, open: Some(writer), parts: None })
            }
            SavedTable::Parts { count, bytes } => {
                let kept: std::collections::HashSet<_> = (0..count).map(|index| part(&path, index)).collect();
                if kept.iter().map(|part| size_of(part)).sum::<Result<u64>>()? != bytes {
                    return Err(cannot_write(&path, "its parts have changed"));
                }
                let mut later = disk::entries(&path).into_iter().filter(|part| !kept.contains(part));
                later.try_for_each(|part| disk::remove_file(&part))?;
                let parts = Parts { closed: count, saved: count, saved_bytes: bytes };
                Ok(Self { example, writers, path, open: None, parts: Some(parts) })
            }
        }
    }

    pub fn is_in_parts(&self) -> bool {
        self.parts.is_some()
    }

    fn writer(&mut self) -> Result<&mut TableWriter<'a>> {
        if let (None, Some(parts)) = (&self.open, &self.parts) {
            let path = partial(&part(&self.path, parts.closed));
            self.open =
                Some(TableWriter::create(disk::create(&path)?, &path, Format::Parquet, self.example, self.writers)?);
        }
        Ok(self.open.as_mut().expect("a single file is open until its end"))
    }

    pub fn write(&mut self, table: &NamedBatch, rows: Range<usize>) -> Result<()> {
        self.writer()?.write(table, rows)
    }

    /// Starts to encode the last rows of the file or of the present part, which may be empty.
    pub fn end_rows(&mut self) -> Result<()> {
        self.writer()?.end_rows()
    }

    /// Follows [`end_rows`](Self::end_rows).
    pub fn close_file(&mut self) -> Result<()> {
        self.open.take().map_or(Ok(()), TableWriter::finish)?;
        self.parts.iter_mut().for_each(|parts| parts.closed += 1);
        Ok(())
    }

    /// Brings the files that are closed to the disk.
    pub fn sync_closed(&mut self) -> Result<()> {
        let Some(parts) = &mut self.parts else { return disk::sync_file(&self.path) };
        for path in (parts.saved..parts.closed).map(|index| part(&self.path, index)) {
            disk::sync_file(&partial(&path))?;
            disk::rename(&partial(&path), &path)?;
            parts.saved_bytes += size_of(&path)?;
        }
        parts.saved = parts.closed;
        disk::sync_folder(&self.path);
        Ok(())
    }

    /// A table in parts must be between two of them.
    pub fn save(&mut self, saved_rows: &mut Vec<u8>) -> Result<SavedTable> {
        if self.parts.is_none() {
            return self.writer()?.save(saved_rows).map(SavedTable::File);
        }
        self.sync_closed()?;
        let (count, bytes) = self.parts.as_ref().map_or((0, 0), |parts| (parts.saved, parts.saved_bytes));
        Ok(SavedTable::Parts { count, bytes })
    }
}
