//! What a reconstruction or an evaluation reads.

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::Path;

use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::Schema;
use helixa_core::context::Threads;
use helixa_core::{Error, Result};
use helixa_io::dataset::{Dataset, MemoryTables};
use helixa_io::format::memory::MemoryTable;
use rayon::prelude::*;

use super::column::Column;
use super::tables::Tables;

/// A file or a folder, or the tables of such a folder in memory.
///
/// It is made from a [`Path`], from [`Tables`], or from your own columns:
///
/// ```
/// let (x, y, z) = ([29.0_f32, 68.0], [0.0_f32, 1.0], [3.0_f64, 7.0]);
/// let input = helixa::Input::new().with("hits", [("x", x[..].into()), ("y", y[..].into()), ("z", z[..].into())]);
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Input<'a> {
    path: Option<&'a Path>,
    results: Option<&'a Tables>,
    /// Rows that follow those of the `results`, each with the name of their table.
    chunks: Vec<(&'a str, Vec<(&'a str, Column<'a>)>)>,
    run_json: Option<&'a str>,
}

// Nothing in it can change, so a panic leaves it whole.
impl UnwindSafe for Input<'_> {}
impl RefUnwindSafe for Input<'_> {}

/// An [`Input`] in the form that jobs read.
pub(super) enum ResolvedInput<'a> {
    Path(&'a Path),
    Memory(MemoryTables),
}

impl ResolvedInput<'_> {
    pub fn dataset(&self) -> Dataset<'_> {
        match self {
            Self::Path(path) => Dataset::Path(path),
            Self::Memory(tables) => Dataset::Memory(tables),
        }
    }
}

impl<'a> Input<'a> {
    /// It has no tables yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds rows to a table, such as `hits`, `modules` or `truth`. They have the columns of that table's file.
    pub fn with(mut self, table: &'a str, columns: impl IntoIterator<Item = (&'a str, Column<'a>)>) -> Self {
        self.chunks.push((table, columns.into_iter().collect()));
        self
    }

    /// Adds the text of a `run.json`, which names the detector.
    pub fn with_run_json(self, text: &'a str) -> Self {
        Self { run_json: Some(text), ..self }
    }

    /// Copies the user's own columns into record batches. [`Tables`] are record batches already.
    pub(super) fn resolve(self, threads: &Threads) -> Result<ResolvedInput<'a>> {
        if let Some(path) = self.path {
            return Ok(ResolvedInput::Path(path));
        }
        let mut memory = self.results.map(Tables::as_input).unwrap_or_default();
        memory.run_json = self.run_json.map(str::to_owned).or(memory.run_json);
        for (name, columns) in &self.chunks {
            let batch = batch_of(columns, threads).map_err(|error| error.at(name))?;
            match memory.tables.iter_mut().find(|table| table.name == *name) {
                Some(table) => table.batches.push(batch),
                None => memory.tables.push(MemoryTable { name: (*name).to_owned(), batches: vec![batch] }),
            }
        }
        Ok(ResolvedInput::Memory(memory))
    }
}

fn batch_of(columns: &[(&str, Column)], threads: &Threads) -> Result<RecordBatch> {
    let Some(&(first_name, first)) = columns.first() else {
        let no_rows = RecordBatchOptions::new().with_row_count(Some(0));
        return RecordBatch::try_new_with_options(Schema::empty().into(), Vec::new(), &no_rows).map_err(Error::failure);
    };
    if let Some((name, column)) = columns.iter().find(|(_, column)| column.rows() != first.rows()) {
        let cause = format!("`{name}` has {} rows, and `{first_name}` has {}", column.rows(), first.rows());
        return Err(Error::input(cause));
    }
    let arrays: Vec<_> = threads.install(|| columns.par_iter().map(|(_, column)| column.to_array()).collect())?;
    let named = columns.iter().zip(arrays).map(|((name, _), array)| (name, array, false));
    RecordBatch::try_from_iter_with_nullable(named).map_err(Error::input)
}

impl<'a> From<&'a Path> for Input<'a> {
    fn from(path: &'a Path) -> Self {
        Self { path: Some(path), ..Self::default() }
    }
}

impl<'a> From<&'a Tables> for Input<'a> {
    fn from(tables: &'a Tables) -> Self {
        Self { results: Some(tables), ..Self::default() }
    }
}
