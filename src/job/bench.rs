//! `bench`: throughput, from hits in host memory to tracks and vertices in host memory.

use helixa_analysis::bench::{Method, Spread, bytes_of, load_of, measure, peak_memory_bytes, replicate};
use helixa_analysis::page::count_of;
use helixa_core::gpu::GpuOptions;
use helixa_core::schedule::Times;
use helixa_core::table::Table;
use helixa_core::{Error, Result};
use helixa_io::dataset::Dataset;
use helixa_io::stream::{Event, Reader};
use serde::Serialize;

use super::compute::Compute;
use super::environment::Environment;
use super::limits::{check_count, duration_of};
use super::source::{DOCUMENTS, Prepared, Source, Start};
use super::warnings::warn_of_gpu_limits;
use crate::config::Changes;
use crate::export::Exports;

pub const DEFAULT_MEGABYTES: usize = 1000;
pub(super) const MAX_MEGABYTES: usize = 1 << 20;
const BYTES_PER_MEGABYTE: usize = 1_000_000;
/// A GPU's stages are timed after the rate is measured, for this share of the time.
const STAGE_TIMING_SHARE: f64 = 0.15;

#[derive(Clone, Debug)]
pub struct BenchJob {
    pub source: Source,
    pub changes: Changes,
    pub compute: Compute,
    /// How long to measure, after the warm-up.
    pub seconds: f64,
    /// The events fill this memory, so that no cache holds them. They are repeated if they are too few, and no more are
    /// read than it takes.
    pub megabytes: usize,
    /// Times each GPU kernel instead of each stage.
    pub time_kernels: bool,
}

/// Its JSON is that of `bench --json`, but for the stages.
#[derive(Serialize)]
pub struct BenchOutcome {
    pub backend: &'static str,
    pub device: String,
    pub threads: usize,
    /// Fewer events than were asked for, if batches had to be split.
    pub batch: usize,
    pub events: usize,
    pub seconds: f64,
    pub events_per_second: f64,
    pub hits_per_second: f64,
    pub batch_latency_ms: Spread,
    pub tracks_per_event: f64,
    pub stopped_events: usize,
    pub reruns: u64,
    pub peak_memory_bytes: Option<u64>,
    pub device_memory_bytes: u64,
    /// Each stage's time for the `timed_events`.
    #[serde(skip)]
    pub times: Times,
    #[serde(skip)]
    pub timed_events: usize,
}

impl BenchJob {
    pub fn run(&self, input: Dataset, environment: &Environment) -> Result<BenchOutcome> {
        check_count("--megabytes", self.megabytes, MAX_MEGABYTES)?;
        duration_of(self.seconds)?;
        let environment = &self.compute.enter(environment)?;
        let prepared = self.source.prepare(input, environment.config(&self.changes, &DOCUMENTS)?, environment)?;
        let context = &environment.context;
        match prepared.start {
            Start::Cells => {
                let events = read_copies(prepared.cells(input, context)?, input, self.megabytes, environment)?;
                self.measure(&prepared, &events, environment)
            }
            Start::Hits => {
                let events = read_copies(prepared.hits(input, context)?, input, self.megabytes, environment)?;
                self.measure(&prepared, &events, environment)
            }
            Start::TpcHits => {
                let events = read_copies(prepared.tpc_hits(input, context)?, input, self.megabytes, environment)?;
                self.measure(&prepared, &events, environment)
            }
            Start::Tracks => Err(Error::input("`bench` needs a chain that starts from hits")),
        }
    }

    fn measure(&self, prepared: &Prepared, events: &[impl Table], environment: &Environment) -> Result<BenchOutcome> {
        let Prepared { chain, detector, .. } = prepared;
        let outputs = Exports::new(&chain.schedule(detector)?, &[], false)?.tables();
        let options = GpuOptions { time_kernels: self.time_kernels, ..GpuOptions::default() };
        let mut engine = self.compute.open(chain, options, environment)?.engine(chain, detector, &outputs)?;
        let batch = engine.adapt_to(load_of(events));
        let method = Method { batch, duration: duration_of(self.seconds)?, is_logged: false };
        let measured = environment.while_busy("measuring", || measure(&mut engine, events, method))?;
        // Timestamps slow a GPU down, so they get a measurement of their own.
        let timing = Method { duration: method.duration.mul_f64(STAGE_TIMING_SHARE), is_logged: true, ..method };
        let timed = if engine.gpu().is_some() { Some(measure(&mut engine, events, timing)?) } else { None };
        let timed = timed.as_ref().unwrap_or(&measured);

        warn_of_gpu_limits(&engine, environment.messages());
        if measured.stopped_events > 0 {
            environment.messages().warn(format!(
                "{} of {} events reached a work limit and were cut short, which flatters the rate. `reconstruct` on this \
                 input names the setting that raises the limit.",
                measured.stopped_events, measured.events
            ));
        }
        let (backend, device) = engine.device();
        Ok(BenchOutcome {
            backend,
            device,
            threads: engine.in_flight(),
            batch: measured.events.div_ceil(measured.batches()),
            events: measured.events,
            seconds: measured.seconds,
            events_per_second: measured.events_per_second(),
            hits_per_second: measured.hits as f64 / measured.seconds,
            batch_latency_ms: measured.latency_milliseconds(),
            tracks_per_event: measured.tracks as f64 / measured.events as f64,
            stopped_events: measured.stopped_events,
            reruns: measured.times.reruns,
            peak_memory_bytes: peak_memory_bytes(),
            device_memory_bytes: engine.peak_device_bytes(),
            times: timed.times.clone(),
            timed_events: timed.events,
        })
    }
}

/// As many of an input's first events as fill the memory. If all are too few, they are repeated.
pub(super) fn read_copies<T: Table + Clone>(
    mut reader: Reader<T>,
    input: Dataset,
    megabytes: usize,
    environment: &Environment,
) -> Result<Vec<T>> {
    let bytes = megabytes * BYTES_PER_MEGABYTE;
    // An event without hits must count too, or it would be left out.
    let weight = |event: &Event<T>| bytes_of(&event.table).max(1);
    let events = environment.while_busy("reading hits", || reader.read_first(bytes, weight))?;
    if events.iter().map(weight).sum::<usize>() >= bytes {
        let count = count_of(events.len() as u64, "event");
        environment.messages().note(format!("`--megabytes {megabytes}` is filled by {count}, so no more are read"));
    }
    let tables = events.into_iter().map(|event| event.table).collect();
    repeated(tables, megabytes).map_err(|error| error.at(input.name().display()))
}

pub(super) fn copies_of<'a, T: Table + Clone>(events: impl Iterator<Item = &'a T>, megabytes: usize) -> Result<Vec<T>> {
    repeated(events.cloned().collect(), megabytes)
}

fn repeated<T: Table + Clone>(events: Vec<T>, megabytes: usize) -> Result<Vec<T>> {
    if events.is_empty() {
        return Err(Error::input("there is no event to measure"));
    }
    Ok(replicate(events, megabytes * BYTES_PER_MEGABYTE))
}
