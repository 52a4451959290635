//! What a job gets from its caller, beside its own fields.

use std::sync::Arc;

use helixa_core::Result;
use helixa_core::context::{Context, Messages, Threads};

use super::limits::check_count;
use crate::config::{Changes, Config, Kind, Registry};

const MAX_THREADS: usize = 4096;
/// A few threads for each core do no harm. Thousands spend minutes in waking each other.
const MAX_THREADS_PER_CORE: usize = 8;

/// The stages that chains can name, where messages and progress go, and the threads. The default is silent.
#[derive(Clone, Default)]
pub struct Environment {
    pub registry: Registry,
    pub context: Context,
    pub progress: Option<Arc<dyn Progress>>,
}

/// A step of a job that takes a while.
#[derive(Clone, Copy, Debug)]
pub enum Activity {
    /// Work of unknown length, such as "reading hits".
    Busy(&'static str),
    /// Work on things that can be counted, such as "events".
    Counting { unit: &'static str, total: Option<usize> },
}

/// Shows how far a job has come. There is one activity at a time.
pub trait Progress: Send + Sync {
    fn begin(&self, activity: Activity);
    /// Adds things that were just done.
    fn advance(&self, count: usize);
    /// Starts from things that an earlier run has done, which say nothing of the speed.
    fn skip_to(&self, count: usize);
    fn end(&self);
}

/// An activity, which ends when this is dropped.
pub(super) struct Meter<'a>(Option<&'a dyn Progress>);

impl Meter<'_> {
    pub fn advance(&self, count: usize) {
        self.0.inspect(|progress| progress.advance(count));
    }

    pub fn skip_to(&self, count: usize) {
        self.0.inspect(|progress| progress.skip_to(count));
    }
}

impl Drop for Meter<'_> {
    fn drop(&mut self) {
        self.0.inspect(|progress| progress.end());
    }
}

impl Environment {
    pub(super) fn messages(&self) -> &Messages {
        &self.context.messages
    }

    pub(super) fn threads(&self) -> &Threads {
        &self.context.threads
    }

    /// The same with the threads that a job asks for, if it asks.
    pub(super) fn with_threads(&self, asked: Option<usize>) -> Result<Self> {
        let mut environment = self.clone();
        if let Some(asked) = asked {
            check_count("--threads", asked, MAX_THREADS)?;
            let cores = Threads::all_cores();
            let count = asked.min(MAX_THREADS_PER_CORE * cores);
            if count < asked {
                self.messages()
                    .note(format!("this machine has {cores} cores, so `--threads {asked}` is cut to {count}"));
            }
            environment.context.threads = Threads::new(count);
        }
        Ok(environment)
    }

    /// For a job that has documents of these `kinds`.
    pub(super) fn config(&self, changes: &Changes, kinds: &[Kind]) -> Result<Config> {
        Config::with(&self.registry, changes, kinds).map(|config| config.reporting_to(self.messages()))
    }

    pub(super) fn counting(&self, unit: &'static str, total: Option<usize>) -> Meter<'_> {
        self.begin(Activity::Counting { unit, total })
    }

    pub(super) fn while_busy<T>(&self, what: &'static str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.context.interrupt.check()?;
        let _meter = self.begin(Activity::Busy(what));
        work()
    }

    fn begin(&self, activity: Activity) -> Meter<'_> {
        Meter(self.progress.as_deref().inspect(|progress| progress.begin(activity)))
    }
}
