//! The slots of the batches in flight, and how they keep within the GPU's memory.
//!
//! Each has an equal share, and splits the batches that exceed it. If one event exceeds it, the
//! first slot goes on alone with the whole budget. Only an event that needs even more breaks the
//! budget.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use helixa_core::schedule::Slot;
use helixa_core::{Error, ErrorKind, Result};

/// Batches lose this part of their events each time that one does not fit.
const SHRINKING_DIVISOR: usize = 4;

struct Worker {
    slot: Slot,
    /// Lowered when a batch does not fit the GPU.
    max_events: usize,
    budget: u64,
}

pub struct Workers {
    workers: Vec<Mutex<Worker>>,
    budget: u64,
    /// Changes only while every worker is locked.
    is_alone: AtomicBool,
    /// The peak before the budgets last changed.
    earlier_peak_bytes: AtomicU64,
}

/// A panic ends the run anyway, so a poisoned lock needs no report of its own.
fn lock(worker: &Mutex<Worker>) -> MutexGuard<'_, Worker> {
    worker.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Worker {
    fn set_budget(&mut self, bytes: u64) {
        self.budget = bytes;
        self.slot.set_gpu_budget(bytes);
    }
}

impl Workers {
    pub fn new(slots: Vec<Slot>) -> Self {
        let worker = |slot| Mutex::new(Worker { slot, max_events: usize::MAX, budget: u64::MAX });
        let (is_alone, earlier_peak_bytes) = Default::default();
        Self { workers: slots.into_iter().map(worker).collect(), budget: u64::MAX, is_alone, earlier_peak_bytes }
    }

    pub fn len(&self) -> usize {
        self.workers.len()
    }

    pub fn slots(&mut self) -> impl Iterator<Item = &mut Slot> {
        self.workers.iter_mut().map(|worker| &mut worker.get_mut().unwrap_or_else(PoisonError::into_inner).slot)
    }

    /// Keeps so many slots, and gives each its share of the budget.
    pub fn share(&mut self, budget: u64, count: usize) {
        self.workers.truncate(count);
        (self.budget, *self.is_alone.get_mut()) = (budget, false);
        self.workers.iter().for_each(|worker| lock(worker).set_budget(budget / self.len() as u64));
    }

    pub fn peak_device_bytes(&self) -> u64 {
        let peaks = self.workers.iter().map(|worker| lock(worker).slot.peak_device_bytes());
        peaks.sum::<u64>().max(self.earlier_peak_bytes.load(Ordering::Relaxed))
    }

    /// Calls `work` with the slot at `index`, on as many of `events` at a time as fit the GPU.
    pub fn work_in_parts<T>(
        &self,
        index: usize,
        mut events: Range<usize>,
        work: impl Fn(&mut Slot, Range<usize>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut results = Vec::new();
        while !events.is_empty() {
            let mut worker = self.active(index);
            // Equal parts, because a small rest would leave most of the GPU idle.
            let count = events.len().div_ceil(events.len().div_ceil(worker.max_events));
            match work(&mut worker.slot, events.start..events.start + count) {
                Ok(result) => {
                    results.push(result);
                    events.start += count;
                }
                Err(error) if error.kind() != ErrorKind::TooLarge => return Err(error),
                Err(_) if count > 1 => worker.max_events = count - count.div_ceil(SHRINKING_DIVISOR),
                Err(_) if worker.budget < u64::MAX => {
                    let too_small = worker.budget;
                    drop(worker);
                    self.go_alone(if too_small < self.budget { self.budget } else { u64::MAX });
                }
                Err(error) => {
                    return Err(Error::failure(format!(
                        "one event is too large for the GPU: {error}; use `--backend cpu`"
                    )));
                }
            }
        }
        Ok(results)
    }

    fn active(&self, index: usize) -> MutexGuard<'_, Worker> {
        let own = lock(&self.workers[index]);
        if !self.is_alone.load(Ordering::Relaxed) {
            return own;
        }
        drop(own);
        lock(&self.workers[0])
    }

    /// Frees all buffers, and leaves the work to the first slot, one event at a time.
    fn go_alone(&self, budget: u64) {
        let mut workers: Vec<_> = self.workers.iter().map(lock).collect();
        if workers[0].budget < budget {
            let peak = workers.iter().map(|worker| worker.slot.peak_device_bytes()).sum();
            self.earlier_peak_bytes.fetch_max(peak, Ordering::Relaxed);
            workers.iter_mut().for_each(|worker| worker.set_budget(budget));
            workers[0].max_events = 1;
            self.is_alone.store(true, Ordering::Relaxed);
        }
    }
}
