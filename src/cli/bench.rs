//! `helixa bench`.

use std::time::Duration;

use helixa_core::table::Table;
use helixa_core::{Error, Result};
use serde_json::json;

use super::arguments::Bench;
use super::console;
use super::resolve::{Job, Start, device_of, warn_if_over_budget};
use crate::export::Extras;
use helixa_analysis::bench::{Measurement, Method, load_of, measure, peak_memory_bytes, replicate};
use helixa_io::events::input::Input;

pub const DEFAULT_MEGABYTES: usize = 1000;
pub const MAX_MEGABYTES: u64 = 1 << 20;
/// A GPU's stages are timed after the rate is measured, for this share of the time.
const STAGE_TIMING_SHARE: f64 = 0.15;
const BYTES_PER_MEGABYTE: usize = 1_000_000;

/// The events to cycle through.
pub fn copies_of<'a, T: Table + Clone>(events: impl Iterator<Item = &'a T>, megabytes: usize) -> Result<Vec<T>> {
    match &events.collect::<Vec<_>>()[..] {
        [] => Err(Error::input("there is no event to measure")),
        originals => Ok(replicate(originals, megabytes * BYTES_PER_MEGABYTE)),
    }
}

pub fn bench(arguments: &Bench) -> Result<()> {
    arguments.common.limit_threads();
    let (source, job) = (&arguments.source, arguments.source.resolve(&arguments.common.changes)?);
    match job.starts_from {
        Start::Hits => bench_on(arguments, &job, &source.read_hits(&job)?),
        Start::TpcHits => bench_on(arguments, &job, &source.read_tpc_hits(&job)?),
        Start::Tracks => Err(Error::input("`bench` needs a chain that starts from hits")),
    }
}

fn bench_on<T: Table + Clone>(arguments: &Bench, job: &Job, input: &Input<T>) -> Result<()> {
    let (source, common) = (&arguments.source, &arguments.common);
    let events = copies_of(input.events.iter().map(|event| &event.table), arguments.megabytes)
        .map_err(|error| error.at(source.input.display()))?;
    let schedule = job.chain.schedule(&job.detector)?;
    let outputs = Extras::default().tables(&schedule);
    let mut engine = common.engine(&job.chain, &job.detector, &outputs, arguments.kernels)?;
    let batch = engine.adapt_to(load_of(&events));

    let method = Method { batch, duration: Duration::from_secs_f64(arguments.seconds), is_logged: false };
    let measured = console::while_busy("measuring", || measure(&mut engine, &events, method))?;
    let (rate, latency) = (measured.events_per_second(), measured.latency_milliseconds());
    // Less than was asked for, if batches had to be split.
    let batch = measured.events.div_ceil(measured.batches());
    let timing = Method { duration: method.duration.mul_f64(STAGE_TIMING_SHARE), is_logged: true, ..method };
    let timed = engine.gpu().is_some().then(|| measure(&mut engine, &events, timing)).transpose()?;
    let Measurement { times, events: timed_events, .. } = timed.as_ref().unwrap_or(&measured);
    let Measurement { seconds, events, hits, tracks, stopped_events, .. } = measured;
    warn_if_over_budget(&engine);
    if stopped_events > 0 {
        console::message(format!(
            "warning: {stopped_events} of {events} events were stopped at a work limit, which flatters the rate"
        ));
    }
    let (backend, device) = device_of(&engine);
    let (threads, device_bytes) = (engine.in_flight(), engine.peak_device_bytes());
    let (hit_rate, tracks_per_event) = (hits as f64 / seconds, tracks as f64 / events as f64);
    if !arguments.json {
        return console::print(format!(
            "{rate:.1} events/s and {hit_rate:.3e} hits/s on {device}\n\
             {events} events in {seconds:.2} s, {tracks_per_event:.1} tracks each; threads: {threads}, batch: {batch}\n\
             a batch takes {:.3} ms in the median, and {:.3} ms at the 99th percentile\n{}",
            latency.median,
            latency.p99,
            console::stage_times(times, *timed_events)
        ));
    }
    let stage = |part: &helixa_core::schedule::Time| json!({ "name": part.name, "clock": part.clock, "microseconds_per_event": 1e6 * part.seconds / *timed_events as f64 });
    let report = json!({
        "backend": backend,
        "device": device,
        "threads": threads,
        "batch": batch,
        "events": events,
        "seconds": seconds,
        "events_per_second": rate,
        "hits_per_second": hit_rate,
        "batch_latency_ms": latency,
        "tracks_per_event": tracks_per_event,
        "stopped_events": stopped_events,
        "reruns": measured.times.reruns,
        "peak_memory_bytes": peak_memory_bytes(),
        "device_memory_bytes": device_bytes,
        "stages": times.parts.iter().map(stage).collect::<Vec<_>>(),
    });
    console::print(format!("{report:#}\n"))
}
