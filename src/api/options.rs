//! Options by the names of the command line, and the jobs that they describe.

use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use helixa_core::context::Interrupt;
use helixa_core::{Error, Result};
use helixa_io::events::given::GivenFile;

use crate::config::{Changes, Definition};
use crate::job::choices::{BACKENDS, UNITS};
use crate::job::{Compute, CriteriaChoice, Environment, ReconstructJob, Sample, SimulateJob, Source};

const FOR_FILES: [&str; 4] = ["output", "format", "events-per-file", "force"];

/// Options, named as on the command line. Each function takes those of its command.
///
/// ```
/// let options = helixa::Options::new().with("detector", "trackml").with("set", "field.uniform=2");
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    /// Each name with its value, unless it is a flag.
    entries: Vec<(String, Option<OsString>)>,
    interrupt: Interrupt,
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds `--name=value`.
    pub fn with(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.entries.push((name.to_owned(), Some(value.as_ref().to_owned())));
        self
    }

    /// Adds `--name`, for an option without a value.
    pub fn flag(mut self, name: &str) -> Self {
        self.entries.push(match name.split_once('=') {
            Some((name, value)) => (name.to_owned(), Some(value.into())),
            None => (name.to_owned(), None),
        });
        self
    }

    /// While `flag` is set, simulation and reconstruction end with an error after their current batches.
    pub fn interrupted_by(self, flag: Arc<AtomicBool>) -> Self {
        Self { interrupt: Interrupt(flag), ..self }
    }

    pub(super) fn environment(&self) -> Environment {
        let mut environment = Environment::default();
        environment.context.interrupt = self.interrupt.clone();
        environment
    }

    pub(super) fn simulate_job(&self) -> Result<SimulateJob> {
        let (mut reader, default) = (Reader::new(self), Sample::default());
        let sample = Sample {
            detector: reader.definition("detector")?.unwrap_or(default.detector),
            modules: reader.path("modules")?,
            scenario: reader.definition("scenario")?.unwrap_or(default.scenario),
            events: reader.number("events")?.unwrap_or(default.events),
            first_event: reader.number("first-event")?.unwrap_or(default.first_event),
            seed: reader.number("seed")?.unwrap_or(default.seed),
        };
        let job = SimulateJob { sample, changes: reader.changes()?, compute: reader.compute()? };
        reader.finish(job)
    }

    pub(super) fn reconstruct_job(&self) -> Result<ReconstructJob> {
        let mut reader = Reader::new(self);
        let source = Source {
            detector: reader.definition("detector")?,
            modules: reader.path("modules")?,
            chain: reader.definition("chain")?,
            ignored_columns: reader.list("ignore-column")?,
            unit: reader.text("unit")?.map(|word| UNITS.parse(word)).transpose()?,
        };
        let job = ReconstructJob {
            source,
            keep: reader.list("keep")?,
            from: reader.text("from")?.map(GivenFile::parse).transpose()?,
            from_table: None,
            submission: reader.flag("submission")?,
            changes: reader.changes()?,
            compute: reader.compute()?,
        };
        reader.finish(job)
    }

    pub(super) fn criteria(&self) -> Result<CriteriaChoice> {
        let mut reader = Reader::new(self);
        let criteria = CriteriaChoice(reader.list("criteria")?);
        reader.finish(criteria)
    }
}

/// Looks options up by name. One that nobody has asked for in the end is unknown to the job.
struct Reader<'a> {
    entries: &'a [(String, Option<OsString>)],
    asked: Vec<&'static str>,
}

impl<'a> Reader<'a> {
    fn new(options: &'a Options) -> Self {
        Self { entries: &options.entries, asked: Vec::new() }
    }

    fn finish<T>(self, job: T) -> Result<T> {
        let Some((name, _)) = self.entries.iter().find(|(name, _)| !self.asked.contains(&name.as_str())) else {
            return Ok(job);
        };
        Err(Error::input(if FOR_FILES.contains(&name.as_str()) {
            format!("`--{name}` is for writing files, and these tables stay in memory")
        } else {
            format!("unknown option `--{name}`; there are --{}", self.asked.join(", --"))
        }))
    }

    fn occurrences(&mut self, name: &'static str) -> impl Iterator<Item = Option<&'a OsStr>> + use<'a> {
        self.asked.push(name);
        self.entries.iter().filter(move |(given, _)| given == name).map(|(_, value)| value.as_deref())
    }

    fn flag(&mut self, name: &'static str) -> Result<bool> {
        match self.occurrences(name).collect::<Vec<_>>()[..] {
            [] => Ok(false),
            [None] => Ok(true),
            _ => Err(Error::input(format!("`--{name}` takes no value, and can be given only once"))),
        }
    }

    fn values(&mut self, name: &'static str) -> Result<Vec<&'a OsStr>> {
        let missing = || Error::input(format!("`--{name}` needs a value"));
        self.occurrences(name).map(|value| value.ok_or_else(missing)).collect()
    }

    fn value(&mut self, name: &'static str) -> Result<Option<&'a OsStr>> {
        match self.values(name)?[..] {
            [] => Ok(None),
            [value] => Ok(Some(value)),
            _ => Err(Error::input(format!("`--{name}` can be given only once"))),
        }
    }

    fn path(&mut self, name: &'static str) -> Result<Option<PathBuf>> {
        Ok(self.value(name)?.map(PathBuf::from))
    }

    fn text(&mut self, name: &'static str) -> Result<Option<&'a str>> {
        self.value(name)?.map(|value| as_text(name, value)).transpose()
    }

    fn definition(&mut self, name: &'static str) -> Result<Option<Definition>> {
        Ok(self.text(name)?.map(Definition::from))
    }

    fn number<T: FromStr<Err: Display>>(&mut self, name: &'static str) -> Result<Option<T>> {
        let parse = |text: &str| text.parse().map_err(|error| Error::input(format!("`--{name} {text}`: {error}")));
        self.text(name)?.map(parse).transpose()
    }

    /// The option can be repeated, and each value can be several with commas between them.
    fn list(&mut self, name: &'static str) -> Result<Vec<String>> {
        let mut items = Vec::new();
        for value in self.values(name)? {
            items.extend(as_text(name, value)?.split(',').map(str::to_owned));
        }
        Ok(items)
    }

    fn changes(&mut self) -> Result<Changes> {
        let mut changes = Changes { file: self.path("config")?, assignments: Vec::new() };
        for assignment in self.values("set")? {
            changes.assign(as_text("set", assignment)?)?;
        }
        Ok(changes)
    }

    fn compute(&mut self) -> Result<Compute> {
        let default = Compute::default();
        Ok(Compute {
            backend: self.text("backend")?.map_or(Ok(default.backend), |word| BACKENDS.parse(word))?,
            device: self.number("device")?,
            on_cpu: self.list("on-cpu")?,
            threads: self.number("threads")?,
            batch: self.number("batch")?,
            in_flight: self.number("in-flight")?,
            gpu_mebibytes: self.number("gpu-memory")?.unwrap_or(default.gpu_mebibytes),
            shader_checks: self.flag("shader-checks")?,
        })
    }
}

fn as_text<'a>(name: &str, value: &'a OsStr) -> Result<&'a str> {
    value.to_str().ok_or_else(|| Error::input(format!("the value of `--{name}` is not UTF-8")))
}
