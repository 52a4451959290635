//! One output file. Its rows are encoded in groups on all cores, and appended in their order.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use helixa_core::Result;

use super::pool::{self, Promise};
use super::sheets::{Sheet, Values};
use super::{Format, cannot_write, csv_file, parquet_writer};

/// A group ends with the event that brings it to so many rows. So the batches leave no trace in the
/// file, and a reader finds whole events in each group.
const ROWS_PER_GROUP: usize = 1 << 17;
/// The Parquet library writes 8 KiB at a time, which would be a system call each.
const BUFFER_BYTES: usize = 1 << 18;

enum Sink {
    Csv(BufWriter<File>),
    Parquet(Box<parquet_writer::Writer<BufWriter<File>>>),
}

enum Encoded {
    Csv(Vec<u8>),
    Parquet(parquet_writer::Group),
}

pub struct TableWriter {
    path: PathBuf,
    sink: Sink,
    /// The rows of the next group.
    waiting: Vec<(Arc<Sheet>, Range<usize>)>,
    waiting_rows: usize,
    encoding: VecDeque<Promise<Encoded>>,
}

impl TableWriter {
    pub fn create(path: PathBuf, format: Format, example: &Sheet) -> Result<Self> {
        let file = File::create(&path).map_err(|error| cannot_write(&path, error))?;
        let mut file = BufWriter::with_capacity(BUFFER_BYTES, file);
        let sink = match format {
            Format::Csv => {
                file.write_all(csv_file::header(example).as_bytes()).map_err(|error| cannot_write(&path, error))?;
                Sink::Csv(file)
            }
            Format::Parquet => Sink::Parquet(Box::new(
                parquet_writer::Writer::create(file, example).map_err(|error| cannot_write(&path, error))?,
            )),
        };
        Ok(Self { path, sink, waiting: Vec::new(), waiting_rows: 0, encoding: VecDeque::new() })
    }

    /// `sheet` holds whole events.
    pub fn write(&mut self, sheet: Sheet) -> Result<()> {
        let sheet = Arc::new(sheet);
        let Values::Ids(events) = &sheet.columns[0].1 else { unreachable!("every sheet starts with ids") };
        let mut start = 0;
        while start < events.len() {
            let least = events.len().min(start + ROWS_PER_GROUP - self.waiting_rows);
            let end = least + events[least..].iter().take_while(|&&event| event == events[least - 1]).count();
            self.waiting.push((sheet.clone(), start..end));
            self.waiting_rows += end - start;
            start = end;
            if self.waiting_rows >= ROWS_PER_GROUP {
                self.start_group()?;
            }
        }
        self.append_groups(pool::threads())
    }

    fn start_group(&mut self) -> Result<()> {
        let (rows, path) = (std::mem::take(&mut self.waiting), self.path.clone());
        self.waiting_rows = 0;
        let encoder = if let Sink::Parquet(writer) = &self.sink { Some(writer.encoder()) } else { None };
        self.encoding.push_back(pool::start(move || match encoder {
            Some(encoder) => encoder.encode(&rows).map(Encoded::Parquet).map_err(|error| cannot_write(&path, error)),
            None => csv_file::encode(&rows).map(Encoded::Csv).map_err(|error| cannot_write(&path, error)),
        })?);
        Ok(())
    }

    /// Appends the groups that are ready, and waits for more until only so many are left.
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
                _ => unreachable!("a group is encoded for its own file"),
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
        file.flush().map_err(|error| cannot_write(&self.path, error))
    }
}
