//! What a job hands down to everything that it calls: where messages go, which threads work, and when to stop.

use std::fmt::{self, Display};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, Result};

/// The surroundings of one job. The default keeps its messages to itself and uses all cores.
#[derive(Clone, Debug, Default)]
pub struct Context {
    pub messages: Messages,
    pub threads: Threads,
    pub interrupt: Interrupt,
}

/// A flag by which another thread asks a job to stop after its current batches.
#[derive(Clone, Debug, Default)]
pub struct Interrupt(pub Arc<AtomicBool>);

impl Interrupt {
    /// Fails while the flag is set.
    pub fn check(&self) -> Result<()> {
        if self.0.load(Ordering::Relaxed) { Err(Error::failure("interrupted")) } else { Ok(()) }
    }
}

type Listener = dyn Fn(&str) + Send + Sync;

/// The messages of one job. Clones share them, so any thread can add one.
#[derive(Clone, Default)]
pub struct Messages {
    lines: Arc<Mutex<Vec<String>>>,
    listener: Option<Arc<Listener>>,
}

impl Messages {
    const WARNING: &str = "warning: ";

    /// Also gives each line to `listener` as soon as it is added.
    pub fn with_listener(listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { listener: Some(Arc::new(listener)), ..Self::default() }
    }

    /// Says what happened, what it costs, and which setting or option cures it.
    pub fn warn(&self, text: impl Display) {
        self.status(format!("{}{text}", Self::WARNING));
    }

    /// Points out something that does no harm.
    pub fn note(&self, text: impl Display) {
        self.status(format!("note: {text}"));
    }

    /// Adds a line as it is. A repeated line is dropped, since a table may be opened many times.
    pub fn status(&self, text: impl Display) {
        let line = text.to_string();
        let mut lines = self.lock();
        if lines.contains(&line) {
            return;
        }
        if let Some(listener) = &self.listener {
            listener(&line);
        }
        lines.push(line);
    }

    /// Every line so far, in order.
    pub fn lines(&self) -> Vec<String> {
        self.lock().clone()
    }

    /// The warnings so far, without their prefix.
    pub fn warnings(&self) -> Vec<String> {
        self.lock().iter().filter_map(|line| line.strip_prefix(Self::WARNING)).map(str::to_owned).collect()
    }

    fn lock(&self) -> MutexGuard<'_, Vec<String>> {
        self.lines.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Messages {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.lines()).finish()
    }
}

/// The thread pools of a job, which start when they are first needed. Clones share them.
#[derive(Clone, Debug)]
pub struct Threads {
    count: usize,
    for_files: Arc<OnceLock<Result<ThreadPool>>>,
    for_loops: Arc<OnceLock<Result<ThreadPool>>>,
}

impl Default for Threads {
    fn default() -> Self {
        Self::new(Self::all_cores())
    }
}

impl Threads {
    pub fn new(count: usize) -> Self {
        Self { count: count.max(1), for_files: Arc::default(), for_loops: Arc::default() }
    }

    /// The number of cores that this process may use.
    pub fn all_cores() -> usize {
        std::thread::available_parallelism().map_or(1, usize::from)
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// The pool that decodes and encodes files. Its queue is long, so loops that a GPU waits for have another.
    pub fn for_files(&self) -> Result<&ThreadPool> {
        self.started(&self.for_files)
    }

    /// Runs `work`, whose parallel iterators then use this job's threads.
    pub fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> Result<T> {
        Ok(self.started(&self.for_loops)?.install(work))
    }

    fn started<'a>(&self, pool: &'a OnceLock<Result<ThreadPool>>) -> Result<&'a ThreadPool> {
        // Whoever waits for a task that panicked reports it.
        let builder = || ThreadPoolBuilder::new().num_threads(self.count).panic_handler(drop);
        pool.get_or_init(|| builder().build().map_err(Error::failure)).as_ref().map_err(Error::clone)
    }
}
