//! One output file. Its rows are encoded in groups on all cores, and appended in their order.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;
use arrow_buffer::Buffer;
use helixa_core::Result;
use helixa_core::table::Column;
use serde::{Deserialize, Serialize};

use super::appender::{Appender, Encoded, GrowingFile};
use super::tail::Tail;
use super::writers::Writers;
use crate::format::batch::{BatchBuilder, NamedBatch, values_of};
use crate::format::csv::writer as csv_writer;
use crate::format::parquet::writer::{self as parquet_writer, GroupSummary};
use crate::format::{Format, cannot_write};
use crate::pool;

/// A group ends with the event that brings it to this many rows. So the batches leave no trace in the
/// file, and a reader finds whole events in each group.
const ROWS_PER_GROUP: usize = 1 << 17;
/// A CSV file shows no groups, so its own are smaller. Several of them wait in memory, both as rows and as text.
const ROWS_PER_CSV_GROUP: usize = 1 << 14;

/// What it takes to go on with a file, so that it ends as if it had never been closed.
#[derive(Serialize, Deserialize)]
pub struct SavedFile {
    bytes: u64,
    /// For Parquet, the groups in those bytes.
    groups: Vec<GroupSummary>,
    /// Which bytes of the checkpoint's rows are those of the next group, one column after the other.
    waiting: Range<usize>,
}

pub struct TableWriter<'a> {
    path: PathBuf,
    format: Format,
    example: &'a NamedBatch,
    writers: &'a Writers,
    appender: Appender,
    /// The rows of the next group.
    waiting: Vec<RecordBatch>,
    waiting_rows: usize,
}

impl<'a> TableWriter<'a> {
    pub fn create(
        file: File,
        path: &Path,
        format: Format,
        example: &'a NamedBatch,
        writers: &'a Writers,
    ) -> Result<Self> {
        let mut tail = Tail::new(file);
        let begun = match format {
            Format::Csv => tail.write_all(csv_writer::header(example).as_bytes()),
            Format::Parquet => tail.write_all(parquet_writer::MAGIC),
        };
        begun.map_err(|error| cannot_write(path, error))?;
        Ok(Self::new(GrowingFile { tail, groups: Vec::new() }, path, format, example, writers))
    }

    fn new(file: GrowingFile, path: &Path, format: Format, example: &'a NamedBatch, writers: &'a Writers) -> Self {
        let appender = Appender::new(file, path, writers);
        Self { path: path.to_owned(), format, example, writers, appender, waiting: Vec::new(), waiting_rows: 0 }
    }

    /// Brings the complete groups to the disk, and adds the other rows to those of the checkpoint.
    pub fn save(&mut self, saved_rows: &mut Vec<u8>) -> Result<SavedFile> {
        let start = saved_rows.len();
        for index in 0..self.example.batch.num_columns() {
            for batch in &self.waiting {
                saved_rows.extend_from_slice(values_of(batch.column(index)).bytes());
            }
        }
        let file = self.appender.settle()?;
        let bytes = file.tail.sync().map_err(|error| cannot_write(&self.path, error))?;
        Ok(SavedFile { bytes, groups: file.groups.clone(), waiting: start..saved_rows.len() })
    }

    /// Cuts the file back to where it was saved.
    pub fn restore(
        path: &Path,
        format: Format,
        example: &'a NamedBatch,
        writers: &'a Writers,
        saved: SavedFile,
        saved_rows: &[u8],
    ) -> Result<Self> {
        let cut = || {
            let file = File::options().write(true).open(path)?;
            if file.metadata()?.len() < saved.bytes {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            file.set_len(saved.bytes).and_then(|()| File::options().append(true).open(path))
        };
        let tail = Tail::new(cut().map_err(|error| cannot_write(path, error))?);
        let mut writer = Self::new(GrowingFile { tail, groups: saved.groups }, path, format, example, writers);
        let waiting = saved_rows.get(saved.waiting).ok_or_else(|| cannot_write(path, "its checkpoint is cut short"))?;
        let waiting = rows_from_bytes(example, waiting);
        writer.write(&waiting, 0..waiting.rows()).map(|()| writer)
    }

    /// The `rows` are those of whole events.
    pub fn write(&mut self, table: &NamedBatch, rows: Range<usize>) -> Result<()> {
        let (events, mut start) = (&table.events()[..rows.end], rows.start);
        let full = if self.format == Format::Csv { ROWS_PER_CSV_GROUP } else { ROWS_PER_GROUP };
        while start < events.len() {
            let least = events.len().min(start + full - self.waiting_rows);
            let end = least + events[least..].partition_point(|&event| event == events[least - 1]);
            self.waiting.push(table.batch.slice(start, end - start));
            self.waiting_rows += end - start;
            start = end;
            if self.waiting_rows >= full {
                self.start_group()?;
            }
        }
        Ok(())
    }

    fn start_group(&mut self) -> Result<()> {
        let rows = std::mem::take(&mut self.waiting);
        self.waiting_rows = 0;
        let (format, path, time) = (self.format, self.path.clone(), self.writers.encoding.clone());
        let group = pool::start(&self.writers.threads, move || time.measure(|| encode(rows, format, &path)))?;
        self.appender.append(group)
    }

    /// No more rows will come, so the last group can be encoded.
    pub fn end_rows(&mut self) -> Result<()> {
        if self.waiting.is_empty() { Ok(()) } else { self.start_group() }
    }

    /// Follows [`end_rows`](Self::end_rows).
    pub fn finish(mut self) -> Result<()> {
        let GrowingFile { tail, groups } = self.appender.settle()?;
        if self.format == Format::Parquet {
            let footer =
                parquet_writer::footer(self.example, groups).map_err(|error| cannot_write(&self.path, error))?;
            tail.write_all(&footer).map_err(|error| cannot_write(&self.path, error))?;
        }
        tail.settle().map_err(|error| cannot_write(&self.path, error))
    }
}

fn encode(rows: Vec<RecordBatch>, format: Format, path: &Path) -> Result<Encoded> {
    match format {
        Format::Csv => {
            let text = csv_writer::encode(&rows).map_err(|error| cannot_write(path, error))?;
            Ok(Encoded { pieces: vec![Buffer::from_vec(text)], summary: None })
        }
        Format::Parquet => {
            let (pieces, summary) = parquet_writer::encode(&rows).map_err(|error| cannot_write(path, error))?;
            Ok(Encoded { pieces, summary: Some(summary) })
        }
    }
}

/// `bytes` are the columns of `example`, one after the other.
fn rows_from_bytes(example: &NamedBatch, mut bytes: &[u8]) -> NamedBatch {
    let columns = example.columns();
    let rows = bytes.len() / columns.iter().map(|(_, values)| values.scalar_type().bytes()).sum::<usize>();
    let mut builder = BatchBuilder::new(example.name);
    for (name, values) in columns {
        let column = bytes.split_off(..rows * values.scalar_type().bytes()).unwrap_or_default();
        builder = match values {
            Column::I32(_) => builder.with(name, Column::I32(&bytemuck::pod_collect_to_vec(column))),
            Column::I64(_) => builder.with(name, Column::I64(&bytemuck::pod_collect_to_vec(column))),
            Column::U64(_) => builder.with(name, Column::U64(&bytemuck::pod_collect_to_vec(column))),
            _ => builder.with(name, Column::F32(&bytemuck::pod_collect_to_vec(column))),
        };
    }
    builder.finish()
}
