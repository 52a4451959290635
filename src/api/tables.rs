//! Results in memory.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::Path;
use std::sync::OnceLock;

use arrow_select::concat::concat_batches;
use helixa_core::context::Messages;
use helixa_core::{Error, Result};
use helixa_io::dataset::MemoryTables;
use helixa_io::format::batch::NamedBatch;

use super::column::Column;
use super::rows::{Event, Rows, position_of};
use crate::job::{Collected, Environment};

/// The tables of a simulation or a reconstruction, with the names and columns of their files.
pub struct Tables {
    collected: Collected,
    /// Each table in one piece, once somebody has asked for that.
    joined: Vec<OnceLock<NamedBatch>>,
    run_json: String,
    messages: Vec<String>,
}

// Its rows never change, so a panic leaves it whole.
impl UnwindSafe for Tables {}
impl RefUnwindSafe for Tables {}

impl Tables {
    pub(super) fn new(collected: Collected, messages: &Messages) -> Result<Self> {
        let joined = vec![OnceLock::new(); collected.tables.len()];
        Ok(Self { run_json: collected.run_json()?, collected, joined, messages: messages.lines() })
    }

    pub(super) fn as_input(&self) -> MemoryTables {
        MemoryTables { tables: self.collected.memory_tables(), run_json: Some(self.run_json.clone()) }
    }

    /// The names of the tables.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.collected.tables.iter().map(|chunks| chunks[0].name)
    }

    /// The events in ascending order, those without rows included. Their columns are slices, and nothing is copied.
    pub fn events(&self) -> impl ExactSizeIterator<Item = Event<'_>> {
        self.collected.events.iter().map(|&number| Event { number, tables: &self.collected.tables })
    }

    /// The rows of all events. The first call for a large table joins its [`chunks`](Self::chunks), which is a copy.
    pub fn table(&self, name: &str) -> Result<Rows<'_>> {
        let index = position_of(name, &self.collected.tables)?;
        let whole = match &self.collected.tables[index][..] {
            [only] => only,
            chunks => self.joined[index].get_or_init(|| join(chunks)),
        };
        Ok(Rows::all_of(whole))
    }

    /// A table's rows without a copy, as runs of named columns. There is none if the table is unknown.
    pub fn chunks(&self, table: &str) -> impl Iterator<Item = Vec<(&str, Column<'_>)>> + use<'_> {
        let chunks = self.collected.tables.iter().find(|chunks| chunks[0].name == table).into_iter().flatten();
        chunks.map(|chunk| {
            let columns = chunk.batch.columns().iter().map(|array| Column::of_array(array));
            Rows::all_of(chunk).names().zip(columns).collect()
        })
    }

    /// A copy of any column. Whole numbers beyond 2^53 are rounded.
    pub fn floats(&self, table: &str, column: &str) -> Result<Vec<f64>> {
        Ok(self.pieces_of(table, column)?.into_iter().flat_map(Column::to_floats).collect())
    }

    /// A copy of a column of whole numbers, in a type that holds them all.
    pub fn integers<T: TryFrom<i128>>(&self, table: &str, column: &str) -> Result<Vec<T>> {
        let unfit = || Error::input(format!("`{column}` of `{table}` does not fit {}", std::any::type_name::<T>()));
        let mut values = Vec::new();
        for piece in self.pieces_of(table, column)? {
            values.extend(piece.to_integers::<T>().ok_or_else(unfit)?);
        }
        Ok(values)
    }

    fn pieces_of(&self, table: &str, column: &str) -> Result<Vec<Column<'_>>> {
        let named = self.chunks(table).flatten().filter(|(name, _)| *name == column);
        let pieces: Vec<_> = named.map(|(_, piece)| piece).collect();
        if pieces.is_empty() {
            return Err(Error::input(format!("there is no table `{table}` with a column `{column}`")));
        }
        Ok(pieces)
    }

    /// The text of `run.json`: the detector, all settings, the device, and whatever was limited or failed.
    pub fn run_json(&self) -> &str {
        &self.run_json
    }

    /// What the command would have printed to standard error. A warning starts with `warning: `.
    pub fn messages(&self) -> &[String] {
        &self.messages
    }

    /// The warnings among the messages, without their prefix. Each says that something was limited or looks wrong.
    pub fn warnings(&self) -> &[String] {
        &self.collected.info.warnings
    }

    /// Writes Parquet files and `run.json`, as the command does. Other results that were there move to `earlier/`.
    pub fn write(&self, folder: impl AsRef<Path>) -> Result<()> {
        self.collected.write(folder.as_ref(), &Environment::default())
    }
}

fn join(chunks: &[NamedBatch]) -> NamedBatch {
    let batch = concat_batches(chunks[0].batch.schema_ref(), chunks.iter().map(|chunk| &chunk.batch));
    NamedBatch { name: chunks[0].name, batch: batch.expect("the chunks of a table have the same columns") }
}

impl fmt::Debug for Tables {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = |chunks: &Vec<NamedBatch>| (chunks[0].name, chunks.iter().map(NamedBatch::rows).sum::<usize>());
        formatter.debug_map().entries(self.collected.tables.iter().map(size)).finish()
    }
}
