//! One output file. Its rows are encoded in groups on all cores, and appended in their order.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;
use helixa_core::Result;
use helixa_core::context::Threads;
use helixa_core::table::Column;
use serde::{Deserialize, Serialize};

use super::tail::Tail;
use crate::as_base64;
use crate::format::batch::{BatchBuilder, NamedBatch, values_of};
use crate::format::csv::writer as csv_writer;
use crate::format::parquet::writer as parquet_writer;
use crate::format::{Format, cannot_write};
use crate::pool::{self, Promise};

/// A group ends with the event that brings it to this many rows. So the batches leave no trace in the
/// file, and a reader finds whole events in each group.
const ROWS_PER_GROUP: usize = 1 << 17;

enum Sink {
    Csv(Tail),
    Parquet(Box<parquet_writer::Writer<Tail>>),
}

/// What it takes to go on with a file, so that it ends as if it had never been closed.
#[derive(Serialize, Deserialize)]
pub struct SavedFile {
    bytes: u64,
    /// For Parquet, the description of the groups in those bytes.
    #[serde(with = "as_base64")]
    footer: Vec<u8>,
    /// The rows of the next group, one column after the other.
    #[serde(with = "as_base64")]
    waiting: Vec<u8>,
}

enum Encoded {
    Csv(Vec<u8>),
    Parquet(parquet_writer::Group),
}

pub struct TableWriter {
    path: PathBuf,
    sink: Sink,
    threads: Threads,
    /// The rows of the next group.
    waiting: Vec<RecordBatch>,
    waiting_rows: usize,
    encoding: VecDeque<Promise<Encoded>>,
}

impl TableWriter {
    pub fn create(file: File, path: &Path, format: Format, example: &NamedBatch, threads: &Threads) -> Result<Self> {
        Self::open(file, 0, path, format, example, threads)
    }

    fn open(
        file: File,
        known_bytes: u64,
        path: &Path,
        format: Format,
        example: &NamedBatch,
        threads: &Threads,
    ) -> Result<Self> {
        let mut file = Tail::new(file, known_bytes);
        let sink = match format {
            Format::Csv => {
                file.write_all(csv_writer::header(example).as_bytes()).map_err(|error| cannot_write(path, error))?;
                file.forget_known();
                Sink::Csv(file)
            }
            Format::Parquet => Sink::Parquet(Box::new(
                parquet_writer::Writer::create(file, example).map_err(|error| cannot_write(path, error))?,
            )),
        };
        Ok(Self {
            path: path.to_owned(),
            sink,
            threads: threads.clone(),
            waiting: Vec::new(),
            waiting_rows: 0,
            encoding: VecDeque::new(),
        })
    }

    /// Brings the complete groups to the disk.
    pub fn save(&mut self) -> Result<SavedFile> {
        self.append_groups(0)?;
        let (tail, footer) = match &mut self.sink {
            Sink::Csv(tail) => (tail, Vec::new()),
            Sink::Parquet(writer) => writer.pause().map_err(|error| cannot_write(&self.path, error))?,
        };
        let size = tail.sync();
        let mut waiting = Vec::new();
        for index in 0..self.waiting.first().map_or(0, RecordBatch::num_columns) {
            for batch in &self.waiting {
                waiting.extend_from_slice(values_of(batch.column(index)).bytes());
            }
        }
        Ok(SavedFile { bytes: size.map_err(|error| cannot_write(&self.path, error))?, footer, waiting })
    }

    /// Cuts the file back to where it was saved.
    pub fn restore(
        path: &Path,
        format: Format,
        example: &NamedBatch,
        threads: &Threads,
        saved: SavedFile,
    ) -> Result<Self> {
        let cut = || {
            let file = File::options().write(true).open(path)?;
            if file.metadata()?.len() < saved.bytes {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            file.set_len(saved.bytes).and_then(|()| File::options().append(true).open(path))
        };
        let file = cut().map_err(|error| cannot_write(path, error))?;
        let mut writer = Self::open(file, saved.bytes, path, format, example, threads)?;
        if let Sink::Parquet(parquet) = &mut writer.sink {
            parquet.append_again(path, saved.footer).map_err(|error| cannot_write(path, error))?;
        }
        let rows = saved.waiting.len()
            / example.columns().iter().map(|(_, values)| values.scalar_type().bytes()).sum::<usize>();
        let (mut builder, mut rest) = (BatchBuilder::new(example.name), &saved.waiting[..]);
        for (name, values) in example.columns() {
            let bytes = rest.split_off(..rows * values.scalar_type().bytes()).unwrap_or_default();
            builder = match values {
                Column::I32(_) => builder.with(name, Column::I32(&bytemuck::pod_collect_to_vec(bytes))),
                Column::I64(_) => builder.with(name, Column::I64(&bytemuck::pod_collect_to_vec(bytes))),
                Column::U64(_) => builder.with(name, Column::U64(&bytemuck::pod_collect_to_vec(bytes))),
                _ => builder.with(name, Column::F32(&bytemuck::pod_collect_to_vec(bytes))),
            };
        }
        writer.write(&builder.finish(), 0..rows).map(|()| writer)
    }

    /// The `rows` are those of whole events.
    pub fn write(&mut self, table: &NamedBatch, rows: Range<usize>) -> Result<()> {
        let (events, mut start) = (&table.events()[..rows.end], rows.start);
        while start < events.len() {
            let least = events.len().min(start + ROWS_PER_GROUP - self.waiting_rows);
            let end = least + events[least..].iter().take_while(|&&event| event == events[least - 1]).count();
            self.waiting.push(table.batch.slice(start, end - start));
            self.waiting_rows += end - start;
            start = end;
            if self.waiting_rows >= ROWS_PER_GROUP {
                self.start_group()?;
            }
        }
        self.append_groups(self.threads.count())
    }

    fn start_group(&mut self) -> Result<()> {
        let (rows, path) = (std::mem::take(&mut self.waiting), self.path.clone());
        self.waiting_rows = 0;
        let encoder = if let Sink::Parquet(writer) = &self.sink { Some(writer.encoder()) } else { None };
        let encoder = encoder.transpose().map_err(|error| cannot_write(&path, error))?;
        self.encoding.push_back(pool::start(&self.threads, move || match encoder {
            Some(encoder) => encoder.encode(&rows).map(Encoded::Parquet).map_err(|error| cannot_write(&path, error)),
            None => csv_writer::encode(&rows).map(Encoded::Csv).map_err(|error| cannot_write(&path, error)),
        })?);
        Ok(())
    }

    /// Appends the groups that are ready, and waits for more until only `most_left` are left.
    fn append_groups(&mut self, most_left: usize) -> Result<()> {
        while let Some(next) = self.encoding.front() {
            let must_wait = self.encoding.len() > most_left;
            let Some(encoded) = (if must_wait { Some(next.wait()) } else { next.if_ready() }) else { break };
            self.encoding.pop_front();
            match (&mut self.sink, encoded?) {
                (Sink::Csv(file), Encoded::Csv(text)) => {
                    file.write_all(&text).map_err(|error| cannot_write(&self.path, error))?;
                }
                (Sink::Parquet(writer), Encoded::Parquet(group)) => {
                    writer.append(group).map_err(|error| cannot_write(&self.path, error))?;
                }
                _ => unreachable!("a group is encoded in the format of its file"),
            }
        }
        Ok(())
    }

    /// No more rows will come, so the last group can be encoded.
    pub fn end_rows(&mut self) -> Result<()> {
        if self.waiting.is_empty() { Ok(()) } else { self.start_group() }
    }

    /// Follows [`end_rows`](Self::end_rows).
    pub fn finish(mut self) -> Result<()> {
        self.append_groups(0)?;
        let mut file = match self.sink {
            Sink::Csv(file) => file,
            Sink::Parquet(writer) => writer.finish().map_err(|error| cannot_write(&self.path, error))?,
        };
        file.settle().map_err(|error| cannot_write(&self.path, error))
    }
}
