//! How many events go into a batch, and how many batches are in flight, unless the user says.

use crate::gpu::Adapter;

/// A batch gets enough hits to fill this kind of GPU, and to make the cost of launching its kernels negligible.
const HITS_PER_DISCRETE_BATCH: usize = 8_000_000;
const HITS_PER_INTEGRATED_BATCH: usize = 500_000;
const HITS_PER_SOFTWARE_BATCH: usize = 100_000;
/// Files are read and written more slowly than a GPU works, and larger batches would only wait for them in host memory.
const HITS_PER_STREAMED_BATCH: usize = 1_500_000;
/// More events than this gain nothing, unless they are so small that they have fewer hits than this in all.
const MAX_DEFAULT_BATCH: usize = 256;
const HITS_PER_BATCH_OF_SMALL_EVENTS: u64 = 2_500_000;
const MAX_BATCH_OF_SMALL_EVENTS: usize = 4096;
/// While one batch computes, others are filled and unpacked, each by its own thread.
const GPU_IN_FLIGHT: usize = 3;
/// Exporting a batch to tables in memory takes its thread longer than the GPU works on it, so more must be under way.
const EXPORTING_IN_FLIGHT: usize = 6;
/// The memory holds few silicon events with this many hits, and a batch waits for its longest search however few it has.
/// So two larger batches are quicker than three.
const HITS_OF_CROWDED_EVENT: usize = 40_000;
const CROWDED_IN_FLIGHT: usize = 2;
/// An estimate of all the buffers of a chain for silicon. A batch that needs more than its budget is split.
const DEVICE_BYTES_PER_HIT: u64 = 450;
/// The same for each cell, of which about three make a hit.
const DEVICE_BYTES_PER_CELL: u64 = 200;
/// An estimate of all the buffers of a chain for a TPC.
const DEVICE_BYTES_PER_TPC_HIT: u64 = 200;
/// What the buffers of a simulation in silicon add to that, if it runs on the GPU too.
const SIMULATED_BYTES_PER_HIT: u64 = 450;
/// What they add in a TPC, which has far fewer particles for each hit.
const SIMULATED_BYTES_PER_TPC_HIT: u64 = 320;
/// What the read-back of a simulation's tables adds, with room for the fluctuations of smaller batches.
const READ_BACK_BYTES_PER_HIT: u64 = 250;
/// An estimate of a chain's largest buffer, which must fit one binding.
const BINDING_BYTES_PER_HIT: u64 = 100;

/// What is known of the events before they are processed.
#[derive(Clone, Copy)]
pub struct Load {
    pub hits_per_event: usize,
    /// The number of events, or `None` if it is unknown or endless.
    pub events: Option<usize>,
    /// This is true if the events are read from files or written to them.
    pub is_streamed: bool,
}

pub struct Batching {
    /// The number of events in a batch.
    pub batch: usize,
    /// The number of batches that are processed at once.
    pub in_flight: usize,
}

/// Returns the most batches that a GPU has in flight by default. With stages on the CPU, every thread gets one.
pub fn most_in_flight(threads: usize, has_cpu_stages: bool) -> usize {
    if has_cpu_stages { threads } else { GPU_IN_FLIGHT.min(threads) }
}

/// Returns the batches in flight of an engine that works from tables in memory to others. Half the threads convert hits.
pub fn in_flight_for_memory(threads: usize, has_cpu_stages: bool) -> usize {
    most_in_flight(threads, has_cpu_stages).max(EXPORTING_IN_FLIGHT.min(threads / 2))
}

/// What an engine's chain works on.
#[derive(Clone, Copy)]
pub struct Work {
    pub is_tpc: bool,
    /// The input is of cells, each of which counts as a hit of the [`Load`].
    pub is_of_cells: bool,
    /// The hits are made on the GPU.
    pub is_simulated: bool,
    pub has_cpu_stages: bool,
    /// What a stage expects the chain to take for each hit, if it knows better than the general estimate.
    pub device_bytes_per_hit: Option<u64>,
}

impl Work {
    /// Estimates the GPU memory that a batch takes for each of its hits.
    fn bytes_per_hit(self, load: Load) -> u64 {
        let [chain, simulation] = match self.is_tpc {
            true => [DEVICE_BYTES_PER_TPC_HIT, SIMULATED_BYTES_PER_TPC_HIT],
            false if self.is_of_cells && !self.is_simulated => [DEVICE_BYTES_PER_CELL, 0],
            false => [self.device_bytes_per_hit.unwrap_or(DEVICE_BYTES_PER_HIT), SIMULATED_BYTES_PER_HIT],
        };
        let read_back = if load.is_streamed { READ_BACK_BYTES_PER_HIT } else { 0 };
        chain + if self.is_simulated { simulation + read_back } else { 0 }
    }
}

/// Chooses the batching on a GPU with `budget` bytes of memory, and with `fewest` to `most` batches in flight.
pub fn default_batching(
    adapter: &Adapter,
    budget: u64,
    [fewest, most]: [usize; 2],
    work: Work,
    load: Load,
) -> Batching {
    let filling_hits = match (adapter.is_software(), adapter.is_discrete()) {
        (true, _) => HITS_PER_SOFTWARE_BATCH,
        (false, true) if load.is_streamed => HITS_PER_STREAMED_BATCH,
        (false, true) => HITS_PER_DISCRETE_BATCH,
        (false, false) => HITS_PER_INTEGRATED_BATCH,
    };
    let events_in = |hits: u64| (hits / load.hits_per_event.max(1) as u64) as usize;
    let events_at_once = events_in(budget / work.bytes_per_hit(load)).min(load.events.unwrap_or(usize::MAX));
    let hits = (filling_hits as u64).min(adapter.max_binding_bytes() / BINDING_BYTES_PER_HIT);
    let most_events = events_in(HITS_PER_BATCH_OF_SMALL_EVENTS).clamp(MAX_DEFAULT_BATCH, MAX_BATCH_OF_SMALL_EVENTS);
    let full_batch = events_in(hits).clamp(1, most_events);
    let needs_few_threads = !load.is_streamed && !work.has_cpu_stages;
    // Every batch waits for its longest looper and its longest search. If the host has next to nothing to do meanwhile,
    // the memory is better spent on one large batch than on several in flight.
    let is_host_idle = work.is_simulated && needs_few_threads;
    let is_crowded = load.hits_per_event >= HITS_OF_CROWDED_EVENT && !work.is_tpc && !work.is_of_cells;
    let most = if is_crowded && needs_few_threads { CROWDED_IN_FLIGHT.clamp(fewest, most) } else { most };
    let in_flight = (events_at_once / if is_host_idle { full_batch } else { 1 }).clamp(fewest, most);
    Batching { batch: (events_at_once / in_flight).clamp(1, full_batch), in_flight }
}
