//! Results in memory.

use std::path::Path;

use helixa_core::{Error, Result};

use super::Column;
use crate::cli::evaluate::reports_on;
use helixa_io::format::Format;
use helixa_io::format::batch::NamedBatch;
use helixa_io::format::cells::Cell;
use helixa_io::run_json::RunInfo;
use helixa_io::store::{Destination, Fingerprint, Folder, Guard, Output, Storage};

/// The tables of a simulation or a reconstruction, with the names and columns of their files.
pub struct Tables {
    /// The chunks of each table, of which there is at least one.
    tables: Vec<Vec<NamedBatch>>,
    info: RunInfo,
    run_json: String,
    messages: Vec<String>,
}

/// [`Tables`] while their batches arrive.
pub(super) struct Collector(Vec<Vec<NamedBatch>>);

impl Collector {
    pub fn new(examples: &[NamedBatch]) -> Self {
        Self(examples.iter().map(|sheet| vec![sheet.clone()]).collect())
    }

    pub fn add(&mut self, sheets: Vec<NamedBatch>) {
        for sheet in sheets {
            let chunks = self.0.iter_mut().find(|chunks| chunks[0].name == sheet.name).expect("it had an example");
            let last = chunks.last_mut().expect("there is a chunk");
            if last.rows() == 0 {
                *last = sheet;
            } else if sheet.rows() > 0 {
                chunks.push(sheet);
            }
        }
    }

    pub fn finish(self, info: RunInfo) -> Result<Tables> {
        let run_json = serde_json::to_string(&info).map_err(Error::failure)?;
        Ok(Tables { tables: self.0, info, run_json, messages: Vec::new() })
    }
}

fn lend(values: helixa_core::table::Column<'_>) -> Column<'_> {
    use helixa_core::table::Column as Typed;
    match values {
        Typed::I32(values) => Column::I32(values),
        Typed::I64(values) => Column::I64(values),
        Typed::U64(values) => Column::U64(values),
        Typed::F32(values) => Column::F32(values),
        _ => unreachable!("files have no other types"),
    }
}

impl Tables {
    pub(super) fn with_messages(self, messages: Vec<String>) -> Self {
        Self { messages, ..self }
    }

    /// The names of the tables.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.tables.iter().map(|chunks| chunks[0].name)
    }

    /// A table's rows without a copy, as runs of named columns. There is none if the table is unknown.
    pub fn chunks(&self, table: &str) -> impl Iterator<Item = Vec<(&str, Column<'_>)>> + use<'_> {
        let chunks = self.tables.iter().find(|chunks| chunks[0].name == table).into_iter().flatten();
        chunks.map(|sheet| sheet.columns().into_iter().map(|(name, values)| (name, lend(values))).collect())
    }

    /// A copy of any column. Whole numbers beyond 2^53 are rounded.
    pub fn floats(&self, table: &str, column: &str) -> Result<Vec<f64>> {
        self.copy(table, column, "numbers", |cell| match cell {
            Cell::Whole(value) => Some(value as f64),
            Cell::Float(value) => Some(value),
            _ => None,
        })
    }

    /// A copy of a column of whole numbers, in a type that holds them all.
    pub fn integers<T: TryFrom<i128>>(&self, table: &str, column: &str) -> Result<Vec<T>> {
        let whole = |cell| if let Cell::Whole(value) = cell { value.try_into().ok() } else { None };
        self.copy(table, column, std::any::type_name::<T>(), whole)
    }

    fn copy<T>(&self, table: &str, name: &str, kind: &str, convert: impl Fn(Cell) -> Option<T>) -> Result<Vec<T>> {
        let find = |chunk: Vec<_>| chunk.into_iter().find_map(|(own, column)| (own == name).then_some(column));
        let chunks: Vec<Column> = self.chunks(table).filter_map(find).collect();
        if chunks.is_empty() {
            return Err(Error::input(format!("there is no table `{table}` with a column `{name}`")));
        }
        let cells = chunks.into_iter().flat_map(|chunk| (0..chunk.rows()).map(move |row| chunk.cell(row)));
        let unfit = || Error::input(format!("`{name}` of `{table}` does not fit {kind}"));
        cells.map(convert).collect::<Option<_>>().ok_or_else(unfit)
    }

    /// The text of `run.json`: the detector, all settings, the device, and whatever was limited or failed.
    pub fn run_json(&self) -> &str {
        &self.run_json
    }

    /// What the command would have printed to standard error. A warning starts with `warning: `.
    pub fn messages(&self) -> &[String] {
        &self.messages
    }

    /// Writes Parquet files and `run.json`, as the command does. Other results that were there move to `earlier/`.
    pub fn write(&self, folder: impl AsRef<Path>) -> Result<()> {
        // An example's own rows are written too.
        let examples = self.tables.iter().map(|chunks| chunks[0].clone()).collect();
        let (folders, guard) = (vec![Folder { name: "", contents: self.info.contents, examples }], Guard::new(false));
        let destination = Destination::claim(
            folder.as_ref(),
            folders,
            Storage::new(Format::Parquet, None)?,
            guard,
            crate::cli::console::context(),
        )?;
        let (mut output, _) = Output::start::<()>(&destination, Fingerprint::new(&destination.guard))?;
        let mut others = self.tables.iter().flat_map(|chunks| &chunks[1..]);
        others.try_for_each(|sheet| output.write(&[], [vec![sheet.clone()]]))?;
        output.finish([self.info.clone()], &reports_on(folder.as_ref())).map(drop)
    }
}

impl std::fmt::Debug for Tables {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let rows = |chunks: &Vec<NamedBatch>| (chunks[0].name, chunks.iter().map(NamedBatch::rows).sum::<usize>());
        formatter.debug_map().entries(self.tables.iter().map(rows)).finish()
    }
}
