//! Tables pass between Python and Rust as Arrow C streams in PyCapsules, so their columns are not copied.

use std::ffi::CStr;
use std::path::PathBuf;

use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use helixa::Error;
use helixa::internal::job::Collected;
use helixa_io::dataset::{Dataset, MemoryTables};
use helixa_io::format::memory::MemoryTable;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict};

use crate::calls::exception_for;

/// The name that Arrow's PyCapsule interface gives to the capsule of a stream.
const STREAM_CAPSULE: &CStr = c"arrow_array_stream";

/// Python gives a path, or a dict of Arrow tables together with the text of their `run.json`.
pub enum Input {
    Path(PathBuf),
    Memory(MemoryTables),
}

impl Input {
    pub fn dataset(&self) -> Dataset<'_> {
        match self {
            Self::Path(path) => Dataset::Path(path),
            Self::Memory(tables) => Dataset::Memory(tables),
        }
    }
}

impl FromPyObject<'_, '_> for Input {
    type Error = PyErr;

    fn extract(object: Borrowed<PyAny>) -> PyResult<Self> {
        let Ok((by_name, run_json)) = object.extract::<(Bound<PyDict>, Option<String>)>() else {
            return object.extract().map(Self::Path);
        };
        let tables = by_name.iter().map(|(name, table)| import_table(&name.extract::<String>()?, &table));
        Ok(Self::Memory(MemoryTables { tables: tables.collect::<PyResult<_>>()?, run_json }))
    }
}

pub fn import_table(name: &str, table: &Bound<PyAny>) -> PyResult<MemoryTable> {
    let capsule = table.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
    let pointer = capsule.pointer_checked(Some(STREAM_CAPSULE))?;
    // SAFETY: A capsule of this name holds an `ArrowArrayStream`. This moves it out and leaves a released one behind.
    let stream = unsafe { FFI_ArrowArrayStream::from_raw(pointer.cast().as_ptr()) };
    let unreadable = |cause| exception_for(Error::input(cause).at(name));
    let reader = RecordBatchStreamReader::try_new(stream).map_err(unreadable)?;
    let schema = reader.schema();
    let mut batches: Vec<_> = reader.collect::<Result<_, _>>().map_err(unreadable)?;
    // The readers take the names of the columns from the first batch.
    if batches.is_empty() {
        batches.push(RecordBatch::new_empty(schema));
    }
    Ok(MemoryTable { name: name.to_owned(), batches })
}

/// Python gets a job's tables with their names, and the text of their `run.json`.
#[derive(IntoPyObject)]
pub struct Results(Vec<(String, ArrowTable)>, String);

impl Results {
    pub fn new(collected: Collected) -> helixa::Result<Self> {
        let tables = collected.memory_tables().into_iter().map(|table| (table.name, ArrowTable(table.batches)));
        Ok(Self(tables.collect(), collected.run_json()?))
    }
}

/// A table of results, which has at least one batch.
#[pyclass(frozen, module = "helixa._native")]
pub struct ArrowTable(Vec<RecordBatch>);

#[pymethods]
impl ArrowTable {
    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_stream__<'py>(
        &self,
        python: Python<'py>,
        requested_schema: Option<&Bound<PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        // The interface lets a producer keep its own schema.
        let _ = requested_schema;
        let reader = RecordBatchIterator::new(self.0.clone().into_iter().map(Ok), self.0[0].schema());
        PyCapsule::new_with_value(python, FFI_ArrowArrayStream::new(Box::new(reader)), STREAM_CAPSULE)
    }
}
