//! The threads that write a run's tables, and the time that they take.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use helixa_core::context::Threads;

/// A time to which many threads add. Clones share it.
#[derive(Clone, Default)]
pub struct SummedTime {
    nanoseconds: Arc<AtomicU64>,
}

impl SummedTime {
    /// Adds the time that `work` takes.
    pub fn measure<T>(&self, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let outcome = work();
        self.nanoseconds.fetch_add(start.elapsed().as_nanos() as u64, Ordering::Relaxed);
        outcome
    }

    pub fn seconds(&self) -> f64 {
        Duration::from_nanos(self.nanoseconds.load(Ordering::Relaxed)).as_secs_f64()
    }
}

/// What all the files of a run share.
#[derive(Clone)]
pub struct Writers {
    pub(super) threads: Threads,
    /// The time spent in turning rows into bytes.
    pub encoding: SummedTime,
    /// The time spent in handing those bytes to the system.
    pub appending: SummedTime,
}

impl Writers {
    pub(super) fn new(threads: Threads) -> Self {
        Self { threads, encoding: SummedTime::default(), appending: SummedTime::default() }
    }
}
