//! The slots of the batches in flight, and how they keep within the GPU's memory.
//!
//! Each slot has an equal share of the memory budget. When a batch does not fit, these steps are tried in turn:
//!
//! 1. The slot splits its batches into smaller parts.
//! 2. If a single event exceeds the share, the first slot goes on alone with the whole budget.
//! 3. If an event needs even more, the budget is ignored.
//! 4. An event that the GPU cannot bind, or whose loops a software driver cannot finish, is left to the CPU.
//!
//! A card that runs out of memory lowers the budget to what it has. Parts also shrink if they take too long for a watchdog.
//!
//! After many parts have fitted, whole batches are tried again, so that one large event does not slow a whole run.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::schedule::Slot;
use crate::{Error, ErrorKind, Result};

/// Each time that a batch does not fit, later ones lose one in this number of their events.
const SHRINKING_DIVISOR: usize = 4;

/// Until a part has run on the GPU, parts are this many times smaller. The sizes of their tables can then be guessed
/// generously, and foretell those of whole batches.
const PILOT_DIVISOR: usize = 8;

/// Whole batches are first tried again after this number of parts have fitted.
const FIRST_RETRY_INTERVAL: usize = 1024;
/// A retry that fails spends the time of about 30 parts on allocating buffers, so each interval is this factor longer.
const RETRY_INTERVAL_GROWTH: usize = 4;

/// Windows resets a card whose work takes 2 s, and other desktops wait little longer.
const LONGEST_SUBMISSION: Duration = Duration::from_secs(1);

/// Returns the number of events that fill the longest submission, if `events` took this `time`.
fn timely_events(events: usize, time: Duration) -> usize {
    ((events as f64 * LONGEST_SUBMISSION.div_duration_f64(time)) as usize).max(1)
}

struct Worker {
    slot: Slot,
    /// The most events in one part. It is lowered when a batch does not fit the GPU.
    max_events: usize,
    /// The most events that end in time, to judge by the latest part.
    timely_events: usize,
    /// The number of parts that have fitted since `max_events` was lowered.
    fitted_parts: usize,
    /// The number of parts that must fit before whole batches are tried again.
    retry_interval: usize,
    budget: u64,
}

pub struct Workers {
    workers: Vec<Mutex<Worker>>,
    budget: u64,
    /// This is set while the first slot works alone. It changes only while every worker is locked.
    is_alone: AtomicBool,
    /// The peak before the budgets last changed.
    earlier_peak_bytes: AtomicU64,
    pub events_left_to_cpu: AtomicU64,
    needs_pilot: AtomicBool,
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

    fn limit_to(&mut self, max_events: usize) {
        (self.max_events, self.fitted_parts) = (max_events, 0);
    }
}

impl Workers {
    pub fn new(slots: Vec<Slot>) -> Self {
        let forecast = Arc::default();
        let worker = |mut slot: Slot| {
            slot.forecast = Some(Arc::clone(&forecast));
            Mutex::new(Worker {
                slot,
                max_events: usize::MAX,
                timely_events: usize::MAX,
                fitted_parts: 0,
                retry_interval: FIRST_RETRY_INTERVAL,
                budget: u64::MAX,
            })
        };
        let (is_alone, earlier_peak_bytes, events_left_to_cpu) = Default::default();
        Self {
            needs_pilot: slots.iter().any(Slot::has_gpu).into(),
            workers: slots.into_iter().map(worker).collect(),
            budget: u64::MAX,
            is_alone,
            earlier_peak_bytes,
            events_left_to_cpu,
        }
    }

    pub fn len(&self) -> usize {
        self.workers.len()
    }

    pub fn slots(&mut self) -> impl Iterator<Item = &mut Slot> {
        self.workers.iter_mut().map(|worker| &mut worker.get_mut().unwrap_or_else(PoisonError::into_inner).slot)
    }

    /// Keeps `count` slots, and gives each its share of the budget.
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
        self.retry_whole_batches(index);
        // The events before `singly_until` go one at a time, because one of them is too dense.
        let (mut results, mut singly_until) = (Vec::new(), 0);
        while !events.is_empty() {
            let mut worker = self.active(index);
            self.keep_below_ceiling(&mut worker);
            let most = if events.start < singly_until { 1 } else { worker.max_events.min(worker.timely_events) };
            let is_pilot = self.needs_pilot.load(Ordering::Relaxed);
            let most = if is_pilot { most.min(events.len().div_ceil(PILOT_DIVISOR)) } else { most };
            // The parts are of equal size, because a small remainder would leave most of the GPU idle.
            let count = events.len().div_ceil(events.len().div_ceil(most));
            let part = events.start..events.start + count;
            let is_large = |error: &Error| error.kind() == ErrorKind::TooLarge;
            match work(&mut worker.slot, part.clone()) {
                Ok(result) => {
                    self.needs_pilot.store(false, Ordering::Relaxed);
                    worker.timely_events =
                        worker.slot.longest_wait().map_or(usize::MAX, |time| timely_events(count, time));
                    results.push(result);
                    events.start += count;
                    worker.fitted_parts += usize::from(worker.max_events < usize::MAX);
                }
                Err(error) if !is_large(&error) && error.kind() != ErrorKind::TooDense => return Err(error),
                Err(error) if is_large(&error) && count > 1 => {
                    worker.limit_to(count - count.div_ceil(SHRINKING_DIVISOR))
                }
                Err(_) if count > 1 => singly_until = part.end,
                Err(error) if is_large(&error) && worker.budget < u64::MAX => {
                    let too_small = worker.budget;
                    drop(worker);
                    self.continue_with_one_slot(if too_small < self.budget { self.budget } else { u64::MAX });
                }
                Err(_) => {
                    results.push(worker.slot.without_gpu(|slot| work(slot, part))?);
                    events.start += 1;
                    self.events_left_to_cpu.fetch_add(1, Ordering::Relaxed);
                }
            }
        }
        Ok(results)
    }

    /// Lowers a worker's budget to its share of what the card has turned out to have. One that works alone may try for all.
    fn keep_below_ceiling(&self, worker: &mut Worker) {
        let share = worker.slot.memory_ceiling().map_or(u64::MAX, |bytes| bytes / self.len() as u64);
        if share < worker.budget && !self.is_alone.load(Ordering::Relaxed) {
            worker.set_budget(share);
        }
    }

    /// Locks the worker at `index`, or the first one while that works alone.
    fn active(&self, index: usize) -> MutexGuard<'_, Worker> {
        let worker = lock(&self.workers[index]);
        if !self.is_alone.load(Ordering::Relaxed) {
            return worker;
        }
        drop(worker);
        lock(&self.workers[0])
    }

    /// Leaves the work to the first slot, one event at a time.
    fn continue_with_one_slot(&self, budget: u64) {
        let mut workers: Vec<_> = self.workers.iter().map(lock).collect();
        if workers[0].budget < budget || !self.is_alone.load(Ordering::Relaxed) {
            self.reset_budgets(&mut workers, budget, true);
        }
    }

    /// Lifts the limits, if all has fitted for long enough.
    fn retry_whole_batches(&self, index: usize) {
        let mut worker = self.active(index);
        if worker.fitted_parts < worker.retry_interval {
            return;
        }
        worker.retry_interval *= RETRY_INTERVAL_GROWTH;
        worker.limit_to(usize::MAX);
        drop(worker);
        if self.is_alone.load(Ordering::Relaxed) {
            let mut workers: Vec<_> = self.workers.iter().map(lock).collect();
            self.reset_budgets(&mut workers, self.budget / self.len() as u64, false);
        }
    }

    /// Frees all buffers, and gives each worker this budget.
    fn reset_budgets(&self, workers: &mut [MutexGuard<'_, Worker>], budget: u64, is_alone: bool) {
        let peak = workers.iter().map(|worker| worker.slot.peak_device_bytes()).sum();
        self.earlier_peak_bytes.fetch_max(peak, Ordering::Relaxed);
        for worker in workers {
            worker.set_budget(budget);
            worker.limit_to(if is_alone { 1 } else { usize::MAX });
        }
        self.is_alone.store(is_alone, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_is_sized_to_end_before_a_watchdog_bites() {
        let after = |events, seconds| timely_events(events, Duration::from_secs_f64(seconds));
        assert_eq!([after(32, 0.5), after(256, 4.0), after(1, 30.0), after(8, 0.0)], [64, 64, 1, usize::MAX]);
    }
}
