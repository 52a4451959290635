//! Measures throughput, from hits in ordinary host memory to tracks and vertices in host memory.

use std::ops::Range;
use std::thread::ThreadId;
use std::time::{Duration, Instant};

use helixa_core::Result;
use helixa_core::engine::{Engine, Load};
use helixa_core::results::Tracks;
use helixa_core::schedule::{BatchLog, Slot, Times};
use helixa_core::table::Table;

/// The warm-up lasts this fraction of the measuring time.
const WARM_UP_FRACTION: f64 = 0.2;
/// The warm-up runs at least this number of batches for each one in flight, so that the buffers reach their size.
const WARM_UP_BATCHES: usize = 4;
/// Without this bound, copies of tiny events would spend the memory on their bookkeeping.
const MAX_COPIED_EVENTS: usize = 200_000;
/// A logged measurement ends after this number of batches, since the logs take memory.
const MAX_LOGGED_BATCHES: usize = 20_000;

/// One batch that a thread has run.
pub struct TimedBatch {
    pub thread: ThreadId,
    pub start: Instant,
    pub end: Instant,
    pub events: usize,
    hits: usize,
    tracks: usize,
    stopped_events: usize,
    pub log: BatchLog,
}

pub struct Measurement {
    pub start: Instant,
    pub seconds: f64,
    pub events: usize,
    pub hits: usize,
    pub tracks: usize,
    pub stopped_events: usize,
    pub times: Times,
    pub warm_up: Times,
    /// The seconds from the hits to the results of each batch.
    latencies: Vec<f64>,
    /// This is empty unless the batches were logged.
    pub logged: Vec<TimedBatch>,
}

impl Measurement {
    pub fn events_per_second(&self) -> f64 {
        self.events as f64 / self.seconds
    }

    pub fn batches(&self) -> usize {
        self.latencies.len()
    }

    pub fn latency_milliseconds(&self) -> Spread {
        Spread::of(self.latencies.iter().map(|seconds| 1e3 * seconds))
    }
}

/// Summary statistics of some measured values. All are 0 if there are no values.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
pub struct Spread {
    pub mean: f64,
    /// The standard deviation.
    pub deviation: f64,
    pub median: f64,
    /// The 99th percentile: the lowest value that 99 % do not exceed.
    pub p99: f64,
}

impl Spread {
    pub fn of(values: impl Iterator<Item = f64>) -> Self {
        let mut values: Vec<_> = values.collect();
        if values.is_empty() {
            return Self::default();
        }
        values.sort_unstable_by(f64::total_cmp);
        let count = values.len() as f64;
        let mean = values.iter().sum::<f64>() / count;
        let deviation = (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt();
        let [median, p99] = [50, 99].map(|percent| values[(values.len() * percent).div_ceil(100) - 1]);
        Self { mean, deviation, median, p99 }
    }
}

/// How to measure.
#[derive(Clone, Copy)]
pub struct Method {
    /// The number of events in a batch.
    pub batch: usize,
    pub duration: Duration,
    /// An unlogged measurement does not read the GPU's clock either, since that slows the stages.
    pub is_logged: bool,
}

/// Describes the load of cycling through `events` without end.
pub fn load_of(events: &[impl Table]) -> Load {
    let hits_per_event = events.iter().map(Table::rows).sum::<usize>() / events.len().max(1);
    Load { hits_per_event, events: None, is_streamed: false }
}

/// The memory that an event's rows take.
pub fn bytes_of(hits: &impl Table) -> usize {
    hits.rows() * hits.schema().row_bytes()
}

/// Repeats `events`, of which there must be one, until they take up `bytes`, so that no cache holds them.
pub fn replicate<T: Table + Clone>(mut events: Vec<T>, bytes: usize) -> Vec<T> {
    let originals = events.len();
    let once: usize = events.iter().map(bytes_of).sum();
    let copies = bytes.div_ceil(once.max(1)).min(MAX_COPIED_EVENTS / originals);
    for _ in 1..copies {
        events.extend_from_within(..originals);
    }
    events
}

/// Warms the engine up, and then cycles through `events` for the method's duration.
pub fn measure(engine: &mut Engine, events: &[impl Table], method: Method) -> Result<Measurement> {
    if let Some(gpu) = engine.gpu() {
        gpu.pause_clock(!method.is_logged);
    }
    let warming = Method { duration: method.duration.mul_f64(WARM_UP_FRACTION), is_logged: false, ..method };
    let warm_up = cycle(engine, events, 0, WARM_UP_BATCHES * engine.in_flight(), warming)?;
    let measured = cycle(engine, events, warm_up.events, 1, method)?;
    Ok(Measurement { warm_up: warm_up.times, ..measured })
}

fn cycle(
    engine: &mut Engine,
    events: &[impl Table],
    first_event: usize,
    min_batches: usize,
    Method { batch, duration, is_logged }: Method,
) -> Result<Measurement> {
    let start = Instant::now();
    let max_batches = if is_logged { MAX_LOGGED_BATCHES } else { usize::MAX };
    let numbers = (0..max_batches).take_while(|&number| number < min_batches || start.elapsed() < duration);
    let batches = numbers.map(|number| first_event + number * batch..first_event + (number + 1) * batch);
    let mut total = Measurement {
        start,
        seconds: 0.0,
        events: 0,
        hits: 0,
        tracks: 0,
        stopped_events: 0,
        times: Times::default(),
        warm_up: Times::default(),
        latencies: Vec::new(),
        logged: Vec::new(),
    };
    let work = |slot: &mut Slot, numbers| time_batch(slot, events, numbers, is_logged);
    engine.process(batches, work, |batch| {
        total.events += batch.events;
        total.hits += batch.hits;
        total.tracks += batch.tracks;
        total.stopped_events += batch.stopped_events;
        total.latencies.push((batch.end - batch.start).as_secs_f64());
        total.logged.extend(is_logged.then_some(batch));
        Ok(())
    })?;
    total.seconds = start.elapsed().as_secs_f64();
    total.times = engine.take_times();
    Ok(total)
}

/// Runs the events with these `numbers`, which wrap around at the end of `events`.
fn time_batch(slot: &mut Slot, events: &[impl Table], numbers: Range<usize>, is_logged: bool) -> Result<TimedBatch> {
    let inputs: Vec<&dyn Table> = numbers.map(|number| &events[number % events.len()] as &dyn Table).collect();
    let start = Instant::now();
    let log = if is_logged { slot.run_logged(&inputs)? } else { slot.run(&inputs).map(|()| BatchLog::default())? };
    let end = Instant::now();
    Ok(TimedBatch {
        thread: std::thread::current().id(),
        start,
        end,
        events: inputs.len(),
        hits: inputs.iter().map(|hits| hits.rows()).sum(),
        tracks: slot.get::<Tracks>().map_or(0, Tracks::rows),
        stopped_events: (0..inputs.len()).filter(|&event| slot.notes().is_stopped(event)).count(),
        log,
    })
}

/// Returns the peak resident memory of this process in bytes. Only Linux reports it.
pub fn peak_memory_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.split_whitespace().next()?;
    Some(kibibytes.parse::<u64>().ok()? * 1024)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spread_has_the_known_quantiles() {
        let spread = Spread::of((1..=200).rev().map(f64::from));
        assert_eq!((spread.mean, spread.median, spread.p99), (100.5, 100.0, 198.0));
        assert_eq!(Spread::of([1.0, 3.0].into_iter()), Spread { mean: 2.0, deviation: 1.0, median: 1.0, p99: 3.0 });
        assert_eq!(Spread::of(std::iter::empty()), Spread::default());
    }
}
