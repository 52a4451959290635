//! Builds the library's jobs from the dataclasses of `helixa._jobs`, which have the names and fields of these structs.

use std::path::PathBuf;

use helixa::internal::Given;
use helixa::internal::job::choices::{BACKENDS, FORMATS, SWEEPS, UNITS};
use helixa::internal::job::{
    self, AlignJob, CriteriaChoice, DetectorJob, Kind, ProfileJob, ReconstructJob, RunJob, ShowJob, SimulateJob,
    TuneJob,
};
use helixa::{Error, Result};
use helixa_analysis::align::Expectation;
use helixa_analysis::tune::Bound as Limit;
use helixa_io::events::given::GivenFile;
use pyo3::prelude::*;
use toml::Value;

use crate::documents::PlainValue;

/// What messages and `run.json` call a user's seeds or track candidates that are not in a file.
pub const CANDIDATES: &str = "candidates";

/// Python gives the name of a preset or a file, or the document itself as a dict.
struct Definition(job::Definition);

impl FromPyObject<'_, '_> for Definition {
    type Error = PyErr;

    fn extract(object: Borrowed<PyAny>) -> PyResult<Self> {
        Ok(Self(match object.extract()? {
            PlainValue(Value::Table(document)) => job::Definition::Table(document),
            _ => job::Definition::Named(object.extract()?),
        }))
    }
}

#[derive(FromPyObject)]
struct Changes {
    file: Option<PathBuf>,
    written: Vec<String>,
    assignments: Vec<(String, PlainValue)>,
}

impl Changes {
    fn build(self) -> Result<job::Changes> {
        let mut changes = job::Changes { file: self.file, assignments: Vec::new() };
        self.written.iter().try_for_each(|assignment| changes.assign(assignment))?;
        changes.assignments.extend(self.assignments.into_iter().map(|(key, PlainValue(value))| (key, value)));
        Ok(changes)
    }
}

#[derive(FromPyObject)]
struct Compute {
    backend: String,
    device: Option<usize>,
    on_cpu: Vec<String>,
    threads: Option<usize>,
    batch: Option<usize>,
    in_flight: Option<usize>,
    gpu_memory: Option<usize>,
    shader_checks: bool,
}

impl Compute {
    fn build(self) -> Result<job::Compute> {
        Ok(job::Compute {
            backend: BACKENDS.parse(&self.backend)?,
            device: self.device,
            on_cpu: self.on_cpu,
            threads: self.threads,
            batch: self.batch,
            in_flight: self.in_flight,
            gpu_mebibytes: self.gpu_memory.unwrap_or(job::DEFAULT_GPU_MEBIBYTES),
            shader_checks: self.shader_checks,
        })
    }
}

#[derive(FromPyObject)]
struct Source {
    detector: Option<Definition>,
    chain: Option<Definition>,
    modules: Option<PathBuf>,
    ignored_columns: Vec<String>,
    unit: Option<String>,
}

impl Source {
    fn build(self) -> Result<job::Source> {
        Ok(job::Source {
            detector: self.detector.map(|detector| detector.0),
            chain: self.chain.map(|chain| chain.0),
            modules: self.modules,
            ignored_columns: self.ignored_columns,
            unit: self.unit.map(|unit| UNITS.parse(&unit)).transpose()?,
        })
    }
}

#[derive(FromPyObject)]
pub struct OutputFolder {
    path: PathBuf,
    format: String,
    events_per_file: Option<usize>,
    force: bool,
}

impl OutputFolder {
    pub fn build(self) -> Result<job::OutputFolder> {
        let Self { path, format, events_per_file, force } = self;
        Ok(job::OutputFolder { path, format: FORMATS.parse(&format)?, events_per_file, force })
    }
}

#[derive(FromPyObject)]
pub struct Simulate {
    detector: Definition,
    modules: Option<PathBuf>,
    scenario: Definition,
    events: u32,
    first_event: u64,
    seed: u64,
    changes: Changes,
    compute: Compute,
}

impl Simulate {
    pub fn build(self) -> Result<SimulateJob> {
        let sample = job::Sample {
            detector: self.detector.0,
            modules: self.modules,
            scenario: self.scenario.0,
            events: self.events,
            first_event: self.first_event,
            seed: self.seed,
        };
        Ok(SimulateJob { sample, changes: self.changes.build()?, compute: self.compute.build()? })
    }
}

#[derive(FromPyObject)]
pub struct Measure {
    simulation: Simulate,
    chain: Option<Definition>,
    criteria: Vec<String>,
    with_page: bool,
}

impl Measure {
    pub fn build(self) -> Result<RunJob> {
        let SimulateJob { sample, changes, compute } = self.simulation.build()?;
        let (chain, criteria) = (self.chain.map(|chain| chain.0), CriteriaChoice(self.criteria));
        Ok(RunJob { sample, chain, changes, compute, criteria, with_report: self.with_page, keep: Vec::new() })
    }
}

#[derive(FromPyObject)]
pub struct Reconstruct {
    source: Source,
    changes: Changes,
    compute: Compute,
    keep: Vec<String>,
    submission: bool,
    start_from: Option<String>,
    candidates_file: Option<PathBuf>,
}

impl Reconstruct {
    pub fn build(self) -> Result<ReconstructJob> {
        let given = self.start_from.as_deref().map(Given::named).transpose()?;
        let path = self.candidates_file.unwrap_or_else(|| CANDIDATES.into());
        Ok(ReconstructJob {
            source: self.source.build()?,
            changes: self.changes.build()?,
            compute: self.compute.build()?,
            keep: self.keep,
            from: given.map(|given| GivenFile { given, path }),
            from_table: None,
            submission: self.submission,
        })
    }
}

#[derive(FromPyObject)]
pub struct Profile {
    source: Source,
    changes: Changes,
    compute: Compute,
    scenario: Definition,
    events: usize,
    seed: u64,
    seconds: f64,
    megabytes: Option<usize>,
    sweeps: Option<Vec<String>>,
    pileups: Option<Vec<u32>>,
    no_timestamps: bool,
    trace: Option<PathBuf>,
    graph: Option<PathBuf>,
    force: bool,
}

impl Profile {
    pub fn build(self) -> Result<ProfileJob> {
        let default = ProfileJob::default();
        let sweeps = match self.sweeps {
            Some(names) => names.iter().map(|name| SWEEPS.parse(name)).collect::<Result<_>>()?,
            None => SWEEPS.all(),
        };
        Ok(ProfileJob {
            source: self.source.build()?,
            changes: self.changes.build()?,
            compute: self.compute.build()?,
            scenario: self.scenario.0,
            events: self.events,
            seed: self.seed,
            seconds: self.seconds,
            megabytes: self.megabytes.unwrap_or(default.megabytes),
            sweeps,
            pileups: self.pileups.unwrap_or(default.pileups),
            no_timestamps: self.no_timestamps,
            trace: self.trace,
            graph: self.graph,
            force: self.force,
        })
    }
}

#[derive(FromPyObject)]
pub struct Align {
    source: Source,
    changes: Changes,
    compute: Compute,
    events: Option<usize>,
    shift: Option<f64>,
    rotation: Option<f64>,
    free_beam: bool,
}

impl Align {
    pub fn build(self) -> Result<AlignJob> {
        Ok(AlignJob {
            source: self.source.build()?,
            changes: self.changes.build()?,
            compute: self.compute.build()?,
            events: self.events,
            expectation: Expectation {
                shift: self.shift.unwrap_or(AlignJob::USUAL.shift),
                rotation: self.rotation.unwrap_or(AlignJob::USUAL.rotation),
                uses_beam: !self.free_beam,
            },
        })
    }
}

#[derive(FromPyObject)]
pub struct Tune {
    source: Source,
    changes: Changes,
    compute: Compute,
    criteria: Vec<String>,
    vary: Vec<String>,
    max_fake: Option<String>,
    max_duplicate: Option<String>,
    max_count: Option<String>,
    max_time: Option<String>,
    trials: usize,
    seconds: Option<f64>,
    check_events: Option<usize>,
    seed: u64,
    resume: bool,
    output: PathBuf,
    force: bool,
}

impl Tune {
    pub fn build(self) -> Result<TuneJob> {
        Ok(TuneJob {
            source: self.source.build()?,
            changes: self.changes.build()?,
            compute: self.compute.build()?,
            criteria: CriteriaChoice(self.criteria),
            vary: self.vary,
            max_fake: parse_limit("max_fake", self.max_fake)?,
            max_duplicate: parse_limit("max_duplicate", self.max_duplicate)?,
            max_count: parse_limit("max_count", self.max_count)?,
            max_time: parse_limit("max_time", self.max_time)?,
            trials: self.trials,
            seconds: self.seconds,
            check_events: self.check_events,
            seed: self.seed,
            resume: self.resume,
            output: self.output,
            force: self.force,
        })
    }
}

fn parse_limit(keyword: &str, text: Option<String>) -> Result<Option<Limit>> {
    let parse = |text: String| text.parse().map_err(|cause| Error::input(format!("`{keyword}={text}`: {cause}")));
    text.map(parse).transpose()
}

#[derive(FromPyObject)]
pub struct Design {
    detectors: Vec<Definition>,
    labels: Option<Vec<String>>,
    modules: Option<PathBuf>,
    changes: Changes,
}

impl Design {
    pub fn build(self) -> Result<DetectorJob> {
        let Self { detectors, labels, modules, changes } = self;
        let detectors = detectors.into_iter().map(|detector| detector.0).collect();
        Ok(DetectorJob { detectors, labels, modules, changes: changes.build()?, output: None, force: false })
    }
}

#[derive(FromPyObject)]
pub struct Show {
    kind: String,
    definition: Definition,
    detector: Option<Definition>,
    changes: Changes,
}

impl Show {
    pub fn build(self) -> Result<ShowJob> {
        let kind = Kind::ALL.into_iter().find(|kind| kind.name() == self.kind);
        Ok(ShowJob {
            kind: kind.ok_or_else(|| Error::failure(format!("there is no kind of document `{}`", self.kind)))?,
            definition: self.definition.0,
            detector: self.detector.map(|detector| detector.0),
            changes: self.changes.build()?,
        })
    }
}
