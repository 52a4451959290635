//! Runs a chain on many events, with several batches in flight.

use std::ops::Range;
use std::sync::Arc;

use helixa_core::detector::Detector;
use helixa_core::gpu::Gpu;
use helixa_core::schedule::{Placement, Slot, Times, run_in_order};
use helixa_core::{Error, ErrorKind, Result};

use crate::config::Chain;

/// Enough hits in a batch to fill a large GPU, and to make launching its kernels cheap.
const HITS_PER_GPU_BATCH: usize = 2_000_000;
const HITS_PER_SOFTWARE_BATCH: usize = 100_000;
const MAX_DEFAULT_BATCH: usize = 256;

struct Worker {
    slot: Slot,
    /// Lowered when a batch does not fit the GPU.
    max_events: usize,
}

pub struct Engine {
    workers: Vec<Worker>,
    gpu: Option<Arc<Gpu>>,
}

impl Engine {
    /// After each batch, the tables named in `outputs` are in host memory.
    pub fn new(
        chain: &Chain,
        detector: &Arc<Detector>,
        gpu: Option<Arc<Gpu>>,
        in_flight: usize,
        outputs: &[&str],
    ) -> Result<Self> {
        let placement = Placement { gpu: gpu.clone(), on_cpu: Vec::new() };
        let worker =
            |_| Ok(Worker { slot: Slot::new(chain.schedule(detector)?, &placement, outputs)?, max_events: usize::MAX });
        Ok(Self { workers: (0..in_flight.max(1)).map(worker).collect::<Result<_>>()?, gpu })
    }

    /// Shares so many bytes of GPU memory among the batches in flight, which shrink to fit.
    #[must_use]
    pub fn with_gpu_budget(self, bytes: u64) -> Self {
        let share = bytes / self.workers.len() as u64;
        let limited = |worker: Worker| Worker { slot: worker.slot.with_gpu_budget(share), ..worker };
        Self { workers: self.workers.into_iter().map(limited).collect(), ..self }
    }

    pub fn gpu(&self) -> Option<&Gpu> {
        self.gpu.as_deref()
    }

    /// Events in a batch. On the CPU one event stays in a core's cache.
    pub fn default_batch(&self, hits_per_event: usize) -> usize {
        let hits = self
            .gpu()
            .map_or(0, |gpu| if gpu.adapter().is_software() { HITS_PER_SOFTWARE_BATCH } else { HITS_PER_GPU_BATCH });
        (hits / hits_per_event.max(1)).clamp(1, MAX_DEFAULT_BATCH)
    }

    /// Calls `work` with a free slot for each of `batches`, and gives the results to `consume` in
    /// their order. A batch that is too large for the GPU is worked in parts.
    pub fn process<T: Send>(
        &mut self,
        batches: impl Iterator<Item = Range<usize>> + Send,
        work: impl Fn(&mut Slot, Range<usize>) -> Result<T> + Sync,
        mut consume: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let work_in_parts = |worker: &mut Worker, mut events: Range<usize>| {
            let mut results = Vec::new();
            while !events.is_empty() {
                let count = events.len().min(worker.max_events);
                match work(&mut worker.slot, events.start..events.start + count) {
                    Ok(result) => {
                        results.push(result);
                        events.start += count;
                    }
                    Err(error) if error.kind() != ErrorKind::TooLarge => return Err(error),
                    Err(_) if count > 1 => worker.max_events = count / 2,
                    Err(error) => {
                        return Err(Error::failure(format!(
                            "one event is too large for the GPU: {error}; use `--backend cpu`"
                        )));
                    }
                }
            }
            Ok(results)
        };
        run_in_order(&mut self.workers, batches, work_in_parts, |results| {
            results.into_iter().try_for_each(&mut consume)
        })
    }

    pub fn slots(&mut self) -> impl Iterator<Item = &mut Slot> {
        self.workers.iter_mut().map(|worker| &mut worker.slot)
    }

    /// The times of all slots since the last call.
    pub fn take_times(&mut self) -> Times {
        let mut times = Times::default();
        self.slots().for_each(|slot| times.merge(&slot.take_times()));
        times
    }
}

/// The events from 0 to `events` in batches of `size`.
pub fn batches(events: usize, size: usize) -> impl Iterator<Item = Range<usize>> + Clone + Send {
    (0..events).step_by(size).map(move |first| first..first.saturating_add(size).min(events))
}
