//! Runs a chain on many events, with several batches in flight.

mod pace;
mod workers;

use crate::context::Interrupt;
use std::ops::Range;
use std::sync::Arc;

use crate::Result;
use crate::detector::Detector;
use crate::gpu::Gpu;
use crate::schedule::{Placement, Slot, Times, run_in_order};

pub use self::pace::Load;
use self::pace::{Pace, default_pace, most_in_flight};
use self::workers::Workers;
use crate::schedule::Chain;

/// The most events that may be asked for in a batch.
pub const MAX_BATCH: usize = 8192;

/// What an engine may use, and how. What is `None` adapts to the device and the events.
#[derive(Clone)]
pub struct Resources {
    pub placement: Placement,
    pub threads: usize,
    /// In bytes, for all batches in flight.
    pub gpu_budget: u64,
    pub batch: Option<usize>,
    /// Only for a GPU. On the CPU, each thread has one batch.
    pub in_flight: Option<usize>,
    pub interrupt: Interrupt,
}

impl Resources {
    /// After each batch, the tables named in `outputs` are in host memory.
    pub fn engine(self, chain: &Chain, detector: &Arc<Detector>, outputs: &[&str]) -> Result<Engine> {
        let Self { placement, threads, in_flight, gpu_budget, .. } = &self;
        let on_gpu = || in_flight.unwrap_or_else(|| most_in_flight(*threads, !placement.on_cpu.is_empty()));
        let count = if placement.gpu.is_some() { on_gpu() } else { *threads };
        let slots = (0..count.max(1)).map(|_| Slot::new(chain.schedule(detector)?, placement, outputs));
        let (workers, budget) = (Workers::new(slots.collect::<Result<_>>()?), *gpu_budget);
        Ok(Engine { workers, resources: self, is_tpc: detector.description.tpc.is_some() }.with_gpu_budget(budget))
    }
}

pub struct Engine {
    workers: Workers,
    resources: Resources,
    is_tpc: bool,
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
        let placement = Placement { gpu, on_cpu: Vec::new() };
        Resources {
            placement,
            threads: in_flight,
            gpu_budget: u64::MAX,
            batch: None,
            in_flight: Some(in_flight),
            interrupt: Interrupt::default(),
        }
        .engine(chain, detector, outputs)
    }

    /// Shares these bytes of GPU memory among the batches in flight, which shrink to fit.
    #[must_use]
    pub fn with_gpu_budget(mut self, bytes: u64) -> Self {
        self.resources.gpu_budget = bytes;
        self.workers.share(bytes, self.workers.len());
        self
    }

    pub fn gpu_budget(&self) -> u64 {
        self.resources.gpu_budget
    }

    /// The most GPU memory that the buffers can have taken at once.
    pub fn peak_device_bytes(&self) -> u64 {
        self.workers.peak_device_bytes()
    }

    /// The events so far that were too large or too dense for the GPU.
    pub fn events_left_to_cpu(&self) -> u64 {
        self.workers.events_left_to_cpu.load(std::sync::atomic::Ordering::Relaxed)
    }

    /// Forgets the times and counts of earlier work, for an engine that is used again.
    pub fn reset_counts(&mut self) {
        self.take_times();
        *self.workers.events_left_to_cpu.get_mut() = 0;
    }

    /// The names of the backend and of its device.
    pub fn device(&self) -> (&'static str, String) {
        self.gpu().map_or(("cpu", "CPU".to_owned()), |gpu| ("gpu", gpu.adapter().to_string()))
    }

    pub fn gpu(&self) -> Option<&Gpu> {
        self.resources.placement.gpu.as_deref()
    }

    pub fn in_flight(&self) -> usize {
        self.workers.len()
    }

    /// Compiles the kernels now, and not when the first batch comes.
    pub fn compile(&mut self) -> Result<()> {
        self.slots().next().map_or(Ok(()), Slot::compile)
    }

    fn default_pace(&self, fewest_in_flight: usize, load: Load) -> Pace {
        match self.gpu() {
            Some(gpu) => {
                default_pace(gpu.adapter(), self.gpu_budget(), [fewest_in_flight, self.in_flight()], self.is_tpc, load)
            }
            // One event stays in a core's cache.
            None => Pace { batch: 1, in_flight: self.in_flight() },
        }
    }

    /// Events in a batch, for an endless stream of events of this size.
    pub fn default_batch(&self, hits_per_event: usize) -> usize {
        self.batch_for(Load { hits_per_event, events: None, is_streamed: true })
    }

    /// Events in a batch. It leaves the slots and their buffers as they are, for an engine that is used again.
    pub fn batch_for(&self, load: Load) -> usize {
        self.resources.batch.unwrap_or_else(|| self.default_pace(self.in_flight(), load).batch)
    }

    /// Settles the number of batches in flight, and returns the number of events in each.
    pub fn adapt_to(&mut self, load: Load) -> usize {
        let Pace { batch, in_flight } = self.default_pace(self.resources.in_flight.unwrap_or(1), load);
        self.workers.share(self.gpu_budget(), in_flight);
        self.resources.batch.unwrap_or(batch)
    }

    /// Calls `work` with a free slot for each of `batches`, and gives the results to `consume` in
    /// their order. A batch that is too large for the GPU is worked in parts.
    pub fn process<T: Send>(
        &mut self,
        batches: impl Iterator<Item = Range<usize>> + Send,
        work: impl Fn(&mut Slot, Range<usize>) -> Result<T> + Sync,
        consume: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        self.in_order(batches, |workers, index, events| workers.work_in_parts(index, events, &work), consume)
    }

    /// As [`process`](Self::process), for batches that bring their events along.
    pub fn process_lists<E: Send, T: Send>(
        &mut self,
        batches: impl Iterator<Item = Result<Vec<E>>> + Send,
        work: impl Fn(&mut Slot, &[E]) -> Result<T> + Sync,
        consume: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let work_on_list = |workers: &Workers, index, events: Result<Vec<E>>| {
            let events = events?;
            workers.work_in_parts(index, 0..events.len(), |slot, part| work(slot, &events[part]))
        };
        self.in_order(batches, work_on_list, consume)
    }

    fn in_order<J: Send, T: Send>(
        &self,
        jobs: impl Iterator<Item = J> + Send,
        work: impl Fn(&Workers, usize, J) -> Result<Vec<T>> + Sync,
        mut consume: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let (workers, mut indices) = (&self.workers, Vec::from_iter(0..self.in_flight()));
        let consume_all = |results: Vec<T>| results.into_iter().try_for_each(&mut consume);
        let work_unless_interrupted = |index: &mut usize, job| {
            self.resources.interrupt.check()?;
            work(workers, *index, job)
        };
        run_in_order(&mut indices, jobs, work_unless_interrupted, consume_all)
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
