//! A job's tables in memory.

use std::path::Path;

use arrow_array::RecordBatch;
use arrow_select::concat::concat_batches;
use helixa_core::{Error, Result};
use helixa_io::format::batch::NamedBatch;
use helixa_io::format::memory::MemoryTable;
use helixa_io::run_json::RunInfo;
use helixa_io::store::{Fingerprint, Folder, Guard, Output};

use super::environment::Environment;
use super::output::OutputFolder;
use super::run_folder::reports_on;

/// Batches with fewer rows are joined. Larger ones stay where their threads made them, which saves a copy.
const ROWS_PER_CHUNK: usize = 1 << 16;

/// What a job would have written to a folder.
#[derive(Clone, Debug)]
pub struct Collected {
    /// The chunks of each table. There is at least one, and no event is split between two.
    pub tables: Vec<Vec<NamedBatch>>,
    /// The ascending numbers of the events, those without rows included.
    pub events: Vec<u64>,
    pub info: RunInfo,
}

impl Collected {
    pub fn run_json(&self) -> Result<String> {
        serde_json::to_string(&self.info).map_err(Error::failure)
    }

    /// The same tables as the input of another job. No rows are copied.
    pub fn memory_tables(&self) -> Vec<MemoryTable> {
        let table = |chunks: &Vec<NamedBatch>| MemoryTable {
            name: chunks[0].name.to_owned(),
            batches: chunks.iter().map(|chunk| chunk.batch.clone()).collect(),
        };
        self.tables.iter().map(table).collect()
    }

    /// Writes Parquet files and `run.json`.
    pub fn write(&self, path: &Path, environment: &Environment) -> Result<()> {
        // The rows of an example are written too.
        let examples = self.tables.iter().map(|chunks| chunks[0].clone()).collect();
        let folder = Folder { name: "", contents: self.info.contents, examples };
        let destination = OutputFolder::new(path).claim(vec![folder], Guard::new(false), environment)?;
        let (mut output, _) = Output::start::<()>(&destination, Fingerprint::new(&destination.guard))?;
        for chunk in self.tables.iter().flat_map(|chunks| &chunks[1..]) {
            output.write(&[], [vec![chunk.clone()]])?;
        }
        output.finish([self.info.clone()], &reports_on(path)).map(drop)
    }
}

/// Gathers the batches of a job as they arrive.
pub(super) struct Collector {
    tables: Vec<GrowingTable>,
    events: Vec<u64>,
}

struct GrowingTable {
    example: NamedBatch,
    chunks: Vec<NamedBatch>,
    /// The small batches that will make the next chunk.
    waiting: Vec<RecordBatch>,
    waiting_rows: usize,
}

impl Collector {
    /// The `examples` give each table's columns, and the rows of a table that has no events.
    pub fn new(examples: &[NamedBatch]) -> Self {
        let table = |example: &NamedBatch| GrowingTable {
            example: example.clone(),
            chunks: Vec::new(),
            waiting: Vec::new(),
            waiting_rows: 0,
        };
        Self { tables: examples.iter().map(table).collect(), events: Vec::new() }
    }

    pub fn add(&mut self, events: impl IntoIterator<Item = u64>, batches: Vec<NamedBatch>) -> Result<()> {
        self.events.extend(events);
        for batch in batches.into_iter().filter(|batch| batch.rows() > 0) {
            let table = self.tables.iter_mut().find(|table| table.example.name == batch.name);
            table.expect("every table has an example").add(batch.batch)?;
        }
        Ok(())
    }

    pub fn finish(self, info: RunInfo) -> Result<Collected> {
        let tables = self.tables.into_iter().map(GrowingTable::finish).collect::<Result<_>>()?;
        Ok(Collected { tables, events: self.events, info })
    }
}

impl GrowingTable {
    fn add(&mut self, batch: RecordBatch) -> Result<()> {
        if batch.num_rows() >= ROWS_PER_CHUNK {
            self.close_chunk()?;
        }
        self.waiting_rows += batch.num_rows();
        self.waiting.push(batch);
        if self.waiting_rows >= ROWS_PER_CHUNK { self.close_chunk() } else { Ok(()) }
    }

    fn close_chunk(&mut self) -> Result<()> {
        self.waiting_rows = 0;
        let batch = match &std::mem::take(&mut self.waiting)[..] {
            [] => return Ok(()),
            [only] => only.clone(),
            several => concat_batches(self.example.batch.schema_ref(), several).map_err(Error::failure)?,
        };
        self.chunks.push(NamedBatch { name: self.example.name, batch });
        Ok(())
    }

    fn finish(mut self) -> Result<Vec<NamedBatch>> {
        self.close_chunk()?;
        Ok(if self.chunks.is_empty() { vec![self.example] } else { self.chunks })
    }
}
