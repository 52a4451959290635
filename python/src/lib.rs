//! `helixa._native`: runs the library's jobs for the Python package.
//!
//! The package checks its arguments and describes each job in a dataclass of `helixa._jobs`. Every function that
//! does work takes a `listener`, which it calls with each message.

mod calls;
mod documents;
mod jobs;
mod tables;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;
    use std::path::PathBuf;
    use std::sync::{Mutex, MutexGuard, PoisonError};

    use helixa::Error;
    use helixa::internal::job::{CriteriaChoice, Environment, EvaluateJob, MemoryReconstructor, ReportTarget};
    use helixa_analysis::evaluate::{Report, TrackKind};
    use helixa_analysis::report::histograms;
    use helixa_core::context::Interrupt;
    use helixa_io::format::memory::MemoryTable;
    use pyo3::prelude::*;
    use pyo3::types::PyBytes;

    use crate::calls::{exception_for, run, run_with_interrupt};
    use crate::tables::{Input, Results, import_table};
    use crate::{documents, jobs};

    #[pymodule_export]
    use crate::tables::ArrowTable;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn simulate(job: jobs::Simulate, listener: &Bound<PyAny>) -> PyResult<Results> {
        run(listener, |environment| Results::new(job.build()?.to_memory(environment)?))
    }

    #[pyfunction]
    fn simulate_to_folder(job: jobs::Simulate, folder: jobs::OutputFolder, listener: &Bound<PyAny>) -> PyResult<()> {
        run(listener, |environment| job.build()?.to_folder(&folder.build()?, environment).map(drop))
    }

    #[pyfunction]
    fn reconstruct_to_folder(
        job: jobs::Reconstruct,
        input: Input,
        candidates: Option<&Bound<PyAny>>,
        folder: jobs::OutputFolder,
        listener: &Bound<PyAny>,
    ) -> PyResult<()> {
        let candidates = import_candidates(candidates)?;
        run(listener, |environment| {
            let mut job = job.build()?;
            job.from_table = candidates;
            job.to_folder(input.dataset(), &folder.build()?, environment).map(drop)
        })
    }

    fn import_candidates(table: Option<&Bound<PyAny>>) -> PyResult<Option<MemoryTable>> {
        table.map(|table| import_table(jobs::CANDIDATES, table)).transpose()
    }

    /// The package lets one thread call it at a time, since all its calls share one interrupt.
    #[pyclass(frozen, module = "helixa._native")]
    struct Reconstructor {
        inner: Mutex<MemoryReconstructor>,
        interrupt: Interrupt,
    }

    #[pymethods]
    impl Reconstructor {
        #[new]
        fn new(job: jobs::Reconstruct, listener: &Bound<PyAny>) -> PyResult<Self> {
            run(listener, |environment| {
                let inner = MemoryReconstructor::new(job.build()?, environment)?;
                Ok(Self { inner: Mutex::new(inner), interrupt: environment.context.interrupt.clone() })
            })
        }

        fn reconstruct(
            &self,
            input: Input,
            candidates: Option<&Bound<PyAny>>,
            listener: &Bound<PyAny>,
        ) -> PyResult<Results> {
            let candidates = import_candidates(candidates)?;
            run_with_interrupt(listener, &self.interrupt, |environment| {
                let mut reconstructor = self.lock();
                reconstructor.set_from_table(candidates);
                let collected = reconstructor.run(input.dataset(), &environment.context.messages);
                // The caller's memory is not held beyond the call.
                reconstructor.set_from_table(None);
                Results::new(collected?)
            })
        }

        /// Returns the `run.json` that an input would get, before its first event.
        fn outline(&self, python: Python, input: Input) -> PyResult<String> {
            let outline = || serde_json::to_string(&self.lock().outline(input.dataset())?).map_err(Error::failure);
            python.detach(outline).map_err(exception_for)
        }
    }

    impl Reconstructor {
        fn lock(&self) -> MutexGuard<'_, MemoryReconstructor> {
            self.inner.lock().unwrap_or_else(PoisonError::into_inner)
        }
    }

    /// Returns the figures and the histograms as one JSON object, and the page as HTML if it is asked for.
    #[pyfunction]
    fn evaluate(
        input: Input,
        found: Input,
        criteria: Vec<String>,
        with_page: bool,
        listener: &Bound<PyAny>,
    ) -> PyResult<(String, Option<String>)> {
        let report = if with_page { ReportTarget::Memory } else { ReportTarget::Nowhere };
        let job = EvaluateJob { criteria: CriteriaChoice(criteria), report, force: false };
        run(listener, |environment| {
            let outcome = job.run(input.dataset(), found.dataset(), environment)?;
            let results = serde_json::json!({
                "figures": outcome.evaluation.report.json(),
                "histograms": histograms(&outcome.evaluation.study),
            });
            Ok((results.to_string(), outcome.page.map(|page| page.html())))
        })
    }

    /// Returns the figures, the histograms and `run.json` as one JSON object, and the page as HTML if it is asked for.
    #[pyfunction]
    fn measure(job: jobs::Measure, listener: &Bound<PyAny>) -> PyResult<(String, Option<String>)> {
        run(listener, |environment| {
            let outcome = job.build()?.to_memory(environment)?;
            let results = serde_json::json!({
                "figures": outcome.evaluation.report.json(),
                "events_per_second": outcome.times.events_per_second(),
                "histograms": histograms(&outcome.evaluation.study),
                "info": outcome.info,
            });
            Ok((results.to_string(), outcome.page.map(|page| page.html())))
        })
    }

    /// Evaluates one shard, and returns its counts and residuals in the form that `merge_tallies` takes.
    #[pyfunction]
    fn tally(input: Input, found: Input, criteria: Vec<String>, listener: &Bound<PyAny>) -> PyResult<Vec<u8>> {
        let job = EvaluateJob { criteria: CriteriaChoice(criteria), ..EvaluateJob::default() };
        run(listener, |environment| {
            let Report(tally) = job.run(input.dataset(), found.dataset(), environment)?.evaluation.report;
            serde_json::to_vec(&tally).map_err(Error::failure)
        })
    }

    /// Returns the figures of all shards as JSON and as text, or `None` if there is no tally.
    #[pyfunction]
    fn merge_tallies(tallies: &Bound<PyAny>) -> PyResult<Option<(String, String)>> {
        let python = tallies.py();
        let mut total: Option<Report> = None;
        for packed in tallies.try_iter()? {
            let packed = packed?;
            let bytes = packed.cast::<PyBytes>()?.as_bytes();
            let tally = python.detach(|| serde_json::from_slice(bytes).map_err(Error::input)).map_err(exception_for)?;
            match &mut total {
                Some(Report(total)) => total.merge(tally),
                None => total = Some(Report(tally)),
            }
        }
        Ok(python.detach(|| total.map(|report| (report.json().to_string(), report.to_string()))))
    }

    /// Returns the profile as JSON.
    #[pyfunction]
    fn profile(job: jobs::Profile, input: Option<Input>, listener: &Bound<PyAny>) -> PyResult<String> {
        run(listener, |environment| {
            let outcome = job.build()?.run(input.as_ref().map(Input::dataset), environment)?;
            outcome.verdict()?;
            serde_json::to_string(&outcome.profile).map_err(Error::failure)
        })
    }

    /// Returns the figures as JSON, the page as HTML, and the file of the tuned chain.
    #[pyfunction]
    fn tune(job: jobs::Tune, input: Input, listener: &Bound<PyAny>) -> PyResult<(String, String, PathBuf)> {
        run(listener, |environment| {
            let outcome = job.build()?.run(input.dataset(), environment)?;
            outcome.verdict()?;
            Ok((outcome.page.json().to_string(), outcome.page.html(), outcome.chain_file))
        })
    }

    /// Returns the figures as JSON, and the page as HTML.
    #[pyfunction]
    fn align(
        job: jobs::Align,
        input: Input,
        folder: jobs::OutputFolder,
        listener: &Bound<PyAny>,
    ) -> PyResult<(String, String)> {
        run(listener, |environment| {
            let page = job.build()?.to_folder(input.dataset(), &folder.build()?, environment)?.page;
            Ok((page.json().to_string(), page.html()))
        })
    }

    /// Returns the figures as JSON, the page as HTML, and the text for a terminal.
    #[pyfunction]
    fn design(job: jobs::Design, listener: &Bound<PyAny>) -> PyResult<(String, String, String)> {
        run(listener, |environment| {
            let outcome = job.build()?.run(environment)?;
            Ok((outcome.page.json().to_string(), outcome.page.html(), outcome.text))
        })
    }

    /// Returns the number of the layer that each point in (r, z) is on, or `None` if it is far from all.
    #[pyfunction]
    fn layers_at(job: jobs::Design, points: Vec<[f64; 2]>, listener: &Bound<PyAny>) -> PyResult<Vec<Option<u16>>> {
        run(listener, |environment| job.build()?.layers_at(&points, environment))
    }

    /// A setting's key, value and description.
    type Setting<'py> = (String, Option<Bound<'py, PyAny>>, String);

    #[pyfunction]
    fn list_settings(python: Python<'_>, job: jobs::Show) -> PyResult<Vec<Setting<'_>>> {
        let listed = python.detach(|| job.build()?.list(&Environment::default())).map_err(exception_for)?;
        let mut settings = Vec::new();
        for setting in listed {
            let value = setting.value.map(|value| documents::to_python(python, &value)).transpose()?;
            settings.push((setting.key, value, setting.description));
        }
        Ok(settings)
    }

    /// Keeps other runs from writing tables into a folder.
    #[pyclass(module = "helixa._native")]
    struct Lock(Option<helixa::internal::Lock>);

    #[pymethods]
    impl Lock {
        #[new]
        fn new(folder: PathBuf) -> PyResult<Self> {
            let lock = helixa::internal::Lock::take(&folder, "tables").map_err(exception_for)?;
            Ok(Self(Some(lock)))
        }

        fn close(&mut self) {
            self.0 = None;
        }
    }

    #[pyfunction]
    fn check_criteria(criteria: Vec<String>) -> PyResult<()> {
        CriteriaChoice(criteria).resolve(TrackKind::default()).map(drop).map_err(exception_for)
    }

    #[pyfunction]
    fn has_truth(input: Input) -> PyResult<bool> {
        helixa::internal::has_truth(input.dataset()).map_err(exception_for)
    }

    /// Returns the numbers of the GPUs over which workers may spread. Beside a graphics card, an integrated GPU is none.
    #[pyfunction]
    fn allotted_gpus(python: Python) -> Vec<usize> {
        python.detach(|| {
            let adapters = helixa::internal::adapters();
            let mut numbers = helixa::internal::allotted(&adapters);
            let has_card = numbers.iter().any(|&number| adapters[number].is_discrete());
            numbers.retain(|&number| adapters[number].is_discrete() == has_card);
            numbers
        })
    }

    /// Runs the command line, and returns its exit status. Bad usage and `--help` end the process.
    #[pyfunction]
    fn main(python: Python, arguments: Vec<OsString>) -> u8 {
        python.detach(|| helixa::internal::status_of(arguments))
    }
}
