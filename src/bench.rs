//! Throughput from hit columns in ordinary host memory to tracks and vertices in host memory.

use std::time::{Duration, Instant};

use helixa_core::Result;
use helixa_core::schedule::{Slot, Times};
use helixa_core::table::Table;
use helixa_systems::tracks::Tracks;

use crate::engine::Engine;

/// The warm-up takes this share of the measuring time, ...
const WARM_UP_SHARE: f64 = 0.2;
/// ... and at least so many batches for each one in flight, in which the buffers find their size.
const WARM_UP_BATCHES: usize = 4;
/// Tiny events would otherwise spend the memory on their bookkeeping.
const MAX_COPIED_EVENTS: usize = 200_000;

#[derive(Default)]
pub struct Measurement {
    pub seconds: f64,
    pub events: usize,
    pub hits: usize,
    pub tracks: usize,
    pub stopped_events: usize,
    pub times: Times,
}

/// Repeats `events` until they take up `bytes`, so that no cache holds them.
pub fn replicate<T: Table + Clone>(events: &[&T], bytes: usize) -> Vec<T> {
    let once: usize = events.iter().map(|hits| hits.rows() * hits.schema().row_bytes()).sum();
    let copies = bytes.div_ceil(once.max(1)).min(MAX_COPIED_EVENTS / events.len()).max(1);
    (0..copies).flat_map(|_| events.iter().map(|&hits| hits.clone())).collect()
}

pub fn measure(engine: &mut Engine, events: &[impl Table], batch: usize, duration: Duration) -> Result<Measurement> {
    let least_batches = WARM_UP_BATCHES * engine.slots().count();
    let warm = cycle(engine, events, 0, batch, least_batches, duration.mul_f64(WARM_UP_SHARE))?;
    cycle(engine, events, warm.events, batch, 1, duration)
}

fn cycle(
    engine: &mut Engine,
    events: &[impl Table],
    first: usize,
    batch: usize,
    least_batches: usize,
    duration: Duration,
) -> Result<Measurement> {
    let start = Instant::now();
    let numbers = (0..).take_while(|&number| number < least_batches || start.elapsed() < duration);
    let batches = numbers.map(|number| first + number * batch..first + (number + 1) * batch);
    let work = |slot: &mut Slot, numbers: std::ops::Range<usize>| {
        let pieces: Vec<&dyn Table> = numbers.map(|number| &events[number % events.len()] as &dyn Table).collect();
        slot.run(&pieces)?;
        let stopped = (0..pieces.len()).filter(|&event| slot.notes().is_stopped(event)).count();
        Ok([
            pieces.len(),
            pieces.iter().map(|hits| hits.rows()).sum(),
            slot.get::<Tracks>().map_or(0, Tracks::rows),
            stopped,
        ])
    };
    let mut total = Measurement::default();
    engine.process(batches, work, |[events, hits, tracks, stopped]| {
        total.events += events;
        total.hits += hits;
        total.tracks += tracks;
        total.stopped_events += stopped;
        Ok(())
    })?;
    Ok(Measurement { seconds: start.elapsed().as_secs_f64(), times: engine.take_times(), ..total })
}

/// The most memory that this process has held, where the system tells (Linux).
pub fn peak_memory_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.split_whitespace().next()?;
    Some(kibibytes.parse::<u64>().ok()? * 1024)
}
