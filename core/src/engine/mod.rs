//! Runs a chain on many events, with several batches in flight.

mod batching;
mod workers;

use std::ops::Range;
use std::sync::Arc;

pub use self::batching::Load;
use self::batching::{Batching, Work, default_batching, in_flight_for_memory, most_in_flight};
use self::workers::Workers;
use crate::Result;
use crate::context::Interrupt;
use crate::detector::Detector;
use crate::gpu::Gpu;
use crate::hits::EventNumbers;
use crate::schedule::{Chain, Placement, Slot, Times, run_in_order};
use crate::table::Table;

/// The most events that may be asked for in a batch.
pub const MAX_BATCH: usize = 8192;

/// The hardware that an engine may use, and how it batches events. A field that is `None` adapts to the device and the
/// events.
#[derive(Clone)]
pub struct Resources {
    pub placement: Placement,
    pub threads: usize,
    /// The GPU memory in bytes that all batches in flight may take together.
    pub gpu_budget: u64,
    /// The number of events in a batch.
    pub batch: Option<usize>,
    /// The number of batches in flight on a GPU. On the CPU, each thread has one batch.
    pub in_flight: Option<usize>,
    pub interrupt: Interrupt,
}

impl Resources {
    /// Changes the defaults to those for events that come from tables in memory, and whose results go to others.
    #[must_use]
    pub fn for_tables_in_memory(self) -> Self {
        let by_default = in_flight_for_memory(self.threads, !self.placement.on_cpu.is_empty());
        Self { in_flight: self.in_flight.or(Some(by_default)), ..self }
    }

    /// Builds an engine for a chain. After each batch, the tables named in `outputs` are in host memory.
    pub fn engine(self, chain: &Chain, detector: &Arc<Detector>, outputs: &[&str]) -> Result<Engine> {
        let placement = &self.placement;
        let in_flight = match placement.gpu {
            Some(_) => self.in_flight.unwrap_or_else(|| most_in_flight(self.threads, !placement.on_cpu.is_empty())),
            None => self.threads,
        };
        let slots = (0..in_flight.max(1)).map(|_| Slot::new(chain.schedule(detector)?, placement, outputs));
        let slots = slots.collect::<Result<Vec<_>>>()?;
        let is_simulated = slots[0].schedule().inputs().contains(&EventNumbers::default().schema().name);
        let is_tpc = detector.description.tpc.is_some();
        let work = Work {
            is_tpc,
            is_of_cells: detector.has_cells,
            is_simulated,
            has_cpu_stages: !placement.on_cpu.is_empty(),
            device_bytes_per_hit: slots[0].schedule().device_bytes_per_hit,
        };
        let workers = Workers::new(slots);
        let budget = self.gpu_budget;
        Ok(Engine { workers, resources: self, work }.with_gpu_budget(budget))
    }
}

/// A chain that is ready to run, with a [`Slot`] and a thread for each batch in flight.
pub struct Engine {
    workers: Workers,
    resources: Resources,
    work: Work,
}

impl Engine {
    /// Builds an engine without a memory budget. After each batch, the tables named in `outputs` are in host memory.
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

    /// Returns the most GPU memory, in bytes, that the buffers can have taken at once.
    pub fn peak_device_bytes(&self) -> u64 {
        self.workers.peak_device_bytes()
    }

    /// Returns the number of events so far that were too large or too dense for the GPU.
    pub fn events_left_to_cpu(&self) -> u64 {
        self.workers.events_left_to_cpu.load(std::sync::atomic::Ordering::Relaxed)
    }

    /// Forgets the times and counts of earlier work, for an engine that is used again.
    pub fn reset_counts(&mut self) {
        self.take_times();
        *self.workers.events_left_to_cpu.get_mut() = 0;
    }

    /// Returns the names of the backend and of its device.
    pub fn device(&self) -> (&'static str, String) {
        self.gpu().map_or(("cpu", "CPU".to_owned()), |gpu| ("gpu", gpu.adapter().to_string()))
    }

    pub fn is_on_gpu(&self, stage: &str) -> bool {
        self.gpu().is_some() && !self.resources.placement.on_cpu.contains(&stage)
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

    fn default_batching(&self, fewest_in_flight: usize, load: Load) -> Batching {
        match self.gpu() {
            Some(gpu) => default_batching(
                gpu.adapter(),
                self.gpu_budget(),
                [fewest_in_flight, self.in_flight()],
                self.work,
                load,
            ),
            // One event stays in a core's cache.
            None => Batching { batch: 1, in_flight: self.in_flight() },
        }
    }

    /// Returns the number of events in a batch, for an endless stream of events of this size.
    pub fn default_batch(&self, hits_per_event: usize) -> usize {
        self.batch_for(Load { hits_per_event, events: None, is_streamed: true })
    }

    /// Returns the number of events in a batch. Unlike [`adapt_to`](Self::adapt_to), it keeps all slots and buffers.
    pub fn batch_for(&self, load: Load) -> usize {
        self.resources.batch.unwrap_or_else(|| self.default_batching(self.in_flight(), load).batch)
    }

    /// Settles the number of batches in flight, and returns the number of events in each.
    pub fn adapt_to(&mut self, load: Load) -> usize {
        let Batching { batch, in_flight } = self.default_batching(self.resources.in_flight.unwrap_or(1), load);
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

    /// Does what [`process`](Self::process) does, for batches that are lists of events and not ranges of numbers.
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
        let workers = &self.workers;
        let mut indices = Vec::from_iter(0..self.in_flight());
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

    /// Returns the times of all slots since the last call.
    pub fn take_times(&mut self) -> Times {
        let mut times = Times::default();
        self.slots().for_each(|slot| times.merge(&slot.take_times()));
        times
    }
}

/// Splits the events from 0 to `events` into batches of `size`.
pub fn batches(events: usize, size: usize) -> impl Iterator<Item = Range<usize>> + Clone + Send {
    (0..events).step_by(size).map(move |first| first..first.saturating_add(size).min(events))
}
