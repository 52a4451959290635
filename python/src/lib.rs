//! `helixa._native`: the library's functions for the Python package, which gives them their shape.

mod columns;
mod waiting;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use helixa::{Figures, Input, Options};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use self::columns::{Address, Buffer};
use self::waiting::{Interrupt, raised};

/// Each option's name, with its value unless it is a flag.
type Words = Vec<(String, Option<OsString>)>;

fn options(words: Words) -> Options {
    words.into_iter().fold(Options::new(), |options, (name, value)| match value {
        Some(value) => options.with(&name, value),
        None => options.flag(&name),
    })
}

/// Owns the memory that Arrow's arrays point into.
#[pyclass(frozen, module = "helixa._native")]
struct Tables(helixa::Tables);

#[pymethods]
impl Tables {
    fn names(&self) -> Vec<&str> {
        self.0.names().collect()
    }

    fn chunks(&self, table: &str) -> PyResult<Vec<Vec<Address<'_>>>> {
        self.0.chunks(table).map(|chunk| chunk.into_iter().map(columns::address).collect()).collect()
    }

    fn run_json(&self) -> &str {
        self.0.run_json()
    }

    fn messages(&self) -> Vec<String> {
        self.0.messages().to_vec()
    }
}

#[pyfunction]
fn simulate(python: Python, words: Words) -> PyResult<Tables> {
    let interrupt = Interrupt::default();
    let options = interrupt.attach_to(options(words));
    interrupt.wait(python, || helixa::simulate(&options)).map(Tables)
}

#[pyclass(frozen, module = "helixa._native")]
struct Reconstructor {
    inner: Mutex<helixa::Reconstructor>,
    interrupt: Interrupt,
}

#[pymethods]
impl Reconstructor {
    #[new]
    fn new(python: Python, words: Words) -> PyResult<Self> {
        let interrupt = Interrupt::default();
        let options = interrupt.attach_to(options(words));
        let inner = Mutex::new(interrupt.wait(python, || helixa::Reconstructor::new(&options))?);
        Ok(Self { inner, interrupt })
    }

    fn outline(&self, python: Python, path: PathBuf) -> PyResult<String> {
        self.interrupt.wait(python, || self.inner.lock().unwrap_or_else(PoisonError::into_inner).outline(&path))
    }

    fn reconstruct(
        &self,
        python: Python,
        path: Option<PathBuf>,
        chunks: Vec<(String, Vec<(String, Buffer)>)>,
        run_json: Option<&str>,
    ) -> PyResult<Tables> {
        let input = path.as_deref().map_or_else(Input::new, Input::from);
        let input = run_json.into_iter().fold(input, Input::with_run_json);
        let input = chunks.iter().fold(input, |input, (table, columns)| {
            input.with(table, columns.iter().map(|(name, buffer)| (name.as_str(), buffer.column())))
        });
        let work = || self.inner.lock().unwrap_or_else(PoisonError::into_inner).reconstruct(input);
        self.interrupt.wait(python, work).map(Tables)
    }
}

/// Figures in the form that [`merge`] takes.
#[pyfunction]
fn evaluate(python: Python, input: PathBuf, reconstruction: PathBuf, words: Words) -> PyResult<Vec<u8>> {
    Interrupt::default().wait(python, || helixa::evaluate(input, reconstruction, &options(words))?.pack())
}

/// The sum of packed figures, as JSON and as text. `None` if there are none.
#[pyfunction]
fn merge(python: Python, packed: &Bound<PyAny>) -> PyResult<Option<(String, String)>> {
    let mut sum: Option<Figures> = None;
    for bytes in packed.try_iter()? {
        let figures = Figures::unpack(bytes?.cast::<PyBytes>()?.as_bytes()).map_err(raised)?;
        match &mut sum {
            Some(sum) => sum.merge(figures),
            None => sum = Some(figures),
        }
    }
    Ok(python.detach(|| sum.map(|sum| (sum.json(), sum.to_string()))))
}

/// Keeps the program and other sharded runs from writing tables into a folder.
#[pyclass(module = "helixa._native")]
struct Lock(Option<helixa::internal::Lock>);

#[pymethods]
impl Lock {
    #[new]
    fn new(folder: PathBuf) -> PyResult<Self> {
        helixa::internal::Lock::take(&folder, "tables").map(Some).map(Self).map_err(raised)
    }

    fn close(&mut self) {
        self.0.take();
    }
}

#[pyfunction]
fn check_criteria(words: Words) -> PyResult<()> {
    helixa::internal::check_criteria(&options(words)).map_err(raised)
}

#[pyfunction]
fn has_truth(input: PathBuf) -> PyResult<bool> {
    helixa::internal::has_truth(&input).map_err(raised)
}

#[pyfunction]
fn hardware_gpus(python: Python) -> usize {
    python.detach(|| helixa::internal::adapters().iter().filter(|adapter| !adapter.is_software()).count())
}

/// The command line. It takes over the process's panic hook, and may end the process.
#[pyfunction]
fn main(python: Python, arguments: Vec<OsString>) -> u8 {
    python.detach(|| helixa::internal::status_of(arguments))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        Lock, Reconstructor, Tables, check_criteria, evaluate, hardware_gpus, has_truth, main, merge, simulate,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
