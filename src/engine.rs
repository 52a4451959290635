//! Runs a chain on many events, with several batches in flight.

mod workers;

use std::ops::Range;
use std::sync::Arc;

use helixa_core::Result;
use helixa_core::detector::Detector;
use helixa_core::gpu::Gpu;
use helixa_core::schedule::{Placement, Slot, Times, run_in_order};

use self::workers::Workers;
use crate::config::Chain;

/// Enough hits in a batch to fill a large GPU, and to make launching its kernels cheap.
const HITS_PER_GPU_BATCH: usize = 2_000_000;
const HITS_PER_SOFTWARE_BATCH: usize = 100_000;
const MAX_DEFAULT_BATCH: usize = 256;

pub struct Engine {
    workers: Workers,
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
        let slots = (0..in_flight.max(1)).map(|_| Slot::new(chain.schedule(detector)?, &placement, outputs));
        Ok(Self { workers: Workers::new(slots.collect::<Result<_>>()?), gpu })
    }

    /// Shares so many bytes of GPU memory among the batches in flight, which shrink to fit.
    #[must_use]
    pub fn with_gpu_budget(mut self, bytes: u64) -> Self {
        self.workers.share(bytes);
        self
    }

    /// The most GPU memory that the buffers can have taken at once.
    pub fn peak_device_bytes(&mut self) -> u64 {
        self.workers.peak_device_bytes()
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
        let workers = &self.workers;
        let work_in_parts = |index: &mut usize, events| workers.work_in_parts(*index, events, &work);
        run_in_order(&mut Vec::from_iter(0..workers.len()), batches, work_in_parts, |results| {
            results.into_iter().try_for_each(&mut consume)
        })
    }

    pub fn slots(&mut self) -> impl Iterator<Item = &mut Slot> {
        self.workers.slots()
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
