//! What a [`Reconstructor`](super::Reconstructor) reads.

use std::path::Path;

use helixa_core::{Error, Result};

use super::{Column, Tables};
use helixa_io::format::memory::MemoryTable;
use helixa_io::run_json::RunInfo;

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
    pub(super) path: Option<&'a Path>,
    tables: Vec<MemoryTable>,
    pub(super) run_json: Option<&'a str>,
}

impl<'a> Input<'a> {
    /// No tables yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds rows to a table, such as `hits`, `modules` or `truth`. They have the columns of its file.
    pub fn with(mut self, table: &'a str, columns: impl IntoIterator<Item = (&'a str, Column<'a>)>) -> Self {
        use arrow_array::*;
        let array = |column| -> ArrayRef {
            match column {
                Column::I32(values) => std::sync::Arc::new(Int32Array::from(values.to_vec())),
                Column::I64(values) => std::sync::Arc::new(Int64Array::from(values.to_vec())),
                Column::U32(values) => std::sync::Arc::new(UInt32Array::from(values.to_vec())),
                Column::U64(values) => std::sync::Arc::new(UInt64Array::from(values.to_vec())),
                Column::F32(values) => std::sync::Arc::new(Float32Array::from(values.to_vec())),
                Column::F64(values) => std::sync::Arc::new(Float64Array::from(values.to_vec())),
                _ => unreachable!(),
            }
        };
        let Ok(batch) = RecordBatch::try_from_iter(columns.into_iter().map(|(name, column)| (name, array(column))))
        else {
            return self;
        };
        match self.tables.iter_mut().find(|own| own.name == table) {
            Some(own) => own.batches.push(batch),
            None => self.tables.push(MemoryTable { name: table.to_owned(), batches: vec![batch] }),
        }
        self
    }

    /// Adds the text of a `run.json`, which names the detector.
    pub fn with_run_json(self, text: &'a str) -> Self {
        Self { run_json: Some(text), ..self }
    }

    pub(super) fn table(&self, name: &str) -> Option<&MemoryTable> {
        self.tables.iter().find(|own| own.name == name)
    }

    pub(super) fn require(&self, name: &str) -> Result<&MemoryTable> {
        self.table(name).ok_or_else(|| Error::input(format!("the input has no table `{name}`")))
    }

    pub(super) fn info(&self) -> Result<Option<RunInfo>> {
        self.run_json.map(|text| RunInfo::parse(text, Path::new(helixa_io::run_json::FILE_NAME))).transpose()
    }
}

impl<'a> From<&'a Path> for Input<'a> {
    fn from(path: &'a Path) -> Self {
        Self { path: Some(path), ..Self::default() }
    }
}

impl<'a> From<&'a Tables> for Input<'a> {
    fn from(tables: &'a Tables) -> Self {
        let chunks = tables.names().flat_map(|name| tables.chunks(name).map(move |chunk| (name, chunk)));
        chunks.fold(Self::new(), |input, (name, chunk)| input.with(name, chunk)).with_run_json(tables.run_json())
    }
}
