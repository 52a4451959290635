//! Throughput from hit columns in ordinary host memory to tracks and vertices in host memory.

use std::thread::ThreadId;
use std::time::{Duration, Instant};

use helixa_core::Result;
use helixa_core::results::Tracks;
use helixa_core::schedule::{BatchLog, Slot, Times};
use helixa_core::table::Table;

use helixa_core::engine::{Engine, Load};

/// The warm-up takes this share of the measuring time, ...
const WARM_UP_SHARE: f64 = 0.2;
/// ... and at least so many batches for each one in flight, in which the buffers find their size.
const WARM_UP_BATCHES: usize = 4;
/// Tiny events would otherwise spend the memory on their bookkeeping.
const MAX_COPIED_EVENTS: usize = 200_000;
/// Their logs would take up the memory, so a logged measurement ends after so many batches.
const MAX_LOGGED_BATCHES: usize = 20_000;

/// One batch that a thread has run.
pub struct Lap {
    pub thread: ThreadId,
    pub start: Instant,
    pub end: Instant,
    pub events: usize,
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
    /// Empty unless the batches were logged.
    pub laps: Vec<Lap>,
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

/// Of some measured values. All are 0 if there is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
pub struct Spread {
    pub mean: f64,
    pub deviation: f64,
    pub median: f64,
    /// The least value that 99 % do not exceed.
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
    /// Events in a batch.
    pub batch: usize,
    pub duration: Duration,
    /// Without a log, the GPU's stages are not timed either, which would slow them.
    pub is_logged: bool,
}

/// The load of cycling through `events` without end.
pub fn load_of(events: &[impl Table]) -> Load {
    let hits_per_event = events.iter().map(Table::rows).sum::<usize>() / events.len().max(1);
    Load { hits_per_event, events: None, is_streamed: false }
}

/// Repeats `events` until they take up `bytes`, so that no cache holds them.
pub fn replicate<T: Table + Clone>(events: &[&T], bytes: usize) -> Vec<T> {
    let once: usize = events.iter().map(|hits| hits.rows() * hits.schema().row_bytes()).sum();
    let copies = bytes.div_ceil(once.max(1)).min(MAX_COPIED_EVENTS / events.len()).max(1);
    (0..copies).flat_map(|_| events.iter().map(|&hits| hits.clone())).collect()
}

pub fn measure(engine: &mut Engine, events: &[impl Table], method: Method) -> Result<Measurement> {
    if let Some(gpu) = engine.gpu() {
        gpu.pause_clock(!method.is_logged);
    }
    let warming = Method { duration: method.duration.mul_f64(WARM_UP_SHARE), is_logged: false, ..method };
    let warm = cycle(engine, events, 0, WARM_UP_BATCHES * engine.in_flight(), warming)?;
    let measured = cycle(engine, events, warm.events, 1, method)?;
    Ok(Measurement { warm_up: warm.times, ..measured })
}

fn cycle(
    engine: &mut Engine,
    events: &[impl Table],
    first: usize,
    least_batches: usize,
    Method { batch, duration, is_logged }: Method,
) -> Result<Measurement> {
    let (start, most_batches) = (Instant::now(), if is_logged { MAX_LOGGED_BATCHES } else { usize::MAX });
    let numbers = (0..most_batches).take_while(|&number| number < least_batches || start.elapsed() < duration);
    let batches = numbers.map(|number| first + number * batch..first + (number + 1) * batch);
    let work = |slot: &mut Slot, numbers: std::ops::Range<usize>| {
        let pieces: Vec<&dyn Table> = numbers.map(|number| &events[number % events.len()] as &dyn Table).collect();
        let start = Instant::now();
        let log =
            if is_logged { slot.run_logged(&pieces)? } else { slot.run(&pieces).map(|()| BatchLog::default())? };
        let lap = Lap { thread: std::thread::current().id(), start, end: Instant::now(), events: pieces.len(), log };
        let stopped = (0..pieces.len()).filter(|&event| slot.notes().is_stopped(event)).count();
        Ok((lap, [pieces.iter().map(|hits| hits.rows()).sum(), slot.get::<Tracks>().map_or(0, Tracks::rows), stopped]))
    };
    let (mut events, mut totals, mut latencies, mut laps) = (0, [0; 3], Vec::new(), Vec::new());
    engine.process(batches, work, |(lap, counts)| {
        events += lap.events;
        totals.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
        latencies.push((lap.end - lap.start).as_secs_f64());
        laps.extend(is_logged.then_some(lap));
        Ok(())
    })?;
    let (seconds, times, [hits, tracks, stopped_events]) = (start.elapsed().as_secs_f64(), engine.take_times(), totals);
    let warm_up = Times::default();
    Ok(Measurement { start, seconds, events, hits, tracks, stopped_events, times, warm_up, latencies, laps })
}

/// The most memory that this process has held, where the system tells (Linux).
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
