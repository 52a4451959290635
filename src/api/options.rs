//! The options of the command line, for a function.

use std::ffi::{OsStr, OsString};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use helixa_core::{Error, Result};

const FOR_FILES: [&str; 4] = ["--output", "--format", "--events-per-file", "--force"];

/// Options, named as on the command line. Each function takes those of its command.
///
/// ```
/// let options = helixa::Options::new().with("detector", "trackml").with("set", "field.uniform=2");
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    words: Vec<OsString>,
    interrupt: Arc<AtomicBool>,
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds `--name=value`.
    pub fn with(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.words.push_mut(format!("--{name}=").into()).push(value);
        self
    }

    /// Adds `--name`, for an option without a value.
    pub fn flag(mut self, name: &str) -> Self {
        self.words.push(format!("--{name}").into());
        self
    }

    /// While `flag` is set, simulation and reconstruction end with an error after their current batches.
    pub fn interrupted_by(self, flag: Arc<AtomicBool>) -> Self {
        Self { interrupt: flag, ..self }
    }

    pub(super) fn check_interrupt(&self) -> Result<()> {
        if self.interrupt.load(Ordering::Relaxed) { Err(Error::failure("interrupted")) } else { Ok(()) }
    }

    /// `fixed` stands in for the arguments that a function has no use for.
    pub(super) fn parse<A: clap::Args>(&self, fixed: &[&str]) -> Result<A> {
        let is_given =
            |name: &&str| self.words.iter().any(|word| word.to_string_lossy().split('=').next() == Some(name));
        if let Some(name) = FOR_FILES.into_iter().find(is_given) {
            return Err(Error::input(format!("`{name}` is for writing files, and these tables stay in memory")));
        }
        let command = A::augment_args(clap::Command::new("helixa").no_binary_name(true).disable_help_flag(true));
        let words = fixed.iter().map(OsString::from).chain(self.words.iter().cloned());
        command.try_get_matches_from(words).and_then(|matches| A::from_arg_matches(&matches)).map_err(|error| {
            // The rest is advice for a shell.
            let text = error.to_string();
            let is_cause = |line: &&str| !["Usage:", "For more"].iter().any(|start| line.starts_with(start));
            let lines = text.lines().map(str::trim).take_while(is_cause);
            let lines: Vec<_> = lines.filter(|line| !line.is_empty() && !line.starts_with("tip: to pass")).collect();
            Error::input(lines.join("; ").trim_start_matches("error: "))
        })
    }
}
