//! Where the time and the memory of a chain go, and how they change with its schedule.

pub mod graph;
mod phases;
mod stages;
pub mod sweep;
mod text;
pub mod trace;

use std::sync::Arc;
use std::time::Duration;

use helixa_core::Result;
use helixa_core::detector::Detector;
use helixa_core::engine::{Engine, Resources};
use helixa_core::schedule::{Chain, Slot};
use helixa_core::table::Table;
use serde::Serialize;

use self::graph::CriticalPath;
use self::phases::Phases;
use self::stages::{Stage, TableSize};
use self::sweep::Sweep;
use crate::bench::{Measurement, Method, Spread, load_of, measure, peak_memory_bytes};

const FORMAT_VERSION: u32 = 1;
const MICROSECONDS: f64 = 1e6;

/// A chain on some events, with all that decides its speed.
#[derive(Clone)]
pub struct Subject<'a, T> {
    pub chain: Chain,
    /// The tables that come back to the host.
    pub outputs: Vec<&'static str>,
    pub detector: &'a Arc<Detector>,
    pub resources: Resources,
    pub events: &'a [T],
    /// How long each measurement takes.
    pub duration: Duration,
}

/// A measurement, with the engine that made it.
pub struct Trial {
    pub engine: Engine,
    pub measured: Measurement,
}

impl Trial {
    /// Returns any slot, since all have the same stages and tables.
    fn slot(&mut self) -> &mut Slot {
        self.engine.slots().next().expect("an engine has a slot")
    }
}

impl<T: Table> Subject<'_, T> {
    /// Returns the engine, and the number of events in each of its batches.
    fn engine(&self) -> Result<(Engine, usize)> {
        let mut engine = self.resources.clone().engine(&self.chain, self.detector, &self.outputs)?;
        let batch = engine.adapt_to(load_of(self.events));
        Ok((engine, batch))
    }

    pub fn try_out(&self, is_logged: bool) -> Result<Trial> {
        let (mut engine, batch) = self.engine()?;
        let measured = measure(&mut engine, self.events, Method { batch, duration: self.duration, is_logged })?;
        Ok(Trial { engine, measured })
    }
}

/// How a trial went as a whole.
#[derive(Default, Serialize)]
pub struct Summary {
    /// The mean number of events in a batch. It is below the number asked for if batches had to be split.
    batch: f64,
    in_flight: usize,
    batches: usize,
    events: usize,
    seconds: f64,
    events_per_second: f64,
    batch_latency_ms: Spread,
    hits_per_event: f64,
    tracks_per_event: f64,
    stopped_events: usize,
    device_memory_bytes: u64,
    reruns: u64,
    warm_up_reruns: u64,
}

impl Summary {
    fn of(Trial { engine, measured }: &Trial) -> Self {
        let per_event = |count: usize| count as f64 / measured.events as f64;
        Self {
            batch: measured.events as f64 / measured.batches() as f64,
            in_flight: engine.in_flight(),
            batches: measured.batches(),
            events: measured.events,
            seconds: measured.seconds,
            events_per_second: measured.events_per_second(),
            batch_latency_ms: measured.latency_milliseconds(),
            hits_per_event: per_event(measured.hits),
            tracks_per_event: per_event(measured.tracks),
            stopped_events: measured.stopped_events,
            device_memory_bytes: engine.peak_device_bytes(),
            reruns: measured.times.reruns,
            warm_up_reruns: measured.warm_up.reruns,
        }
    }
}

/// The result of `helixa profile`. `Display` gives its text, and `Serialize` its JSON.
#[derive(Serialize)]
pub struct Profile {
    format_version: u32,
    backend: &'static str,
    device: String,
    /// This says whether the GPU's clock gave times. It is `None` if no stage ran on a GPU.
    timestamps: Option<bool>,
    #[serde(flatten)]
    summary: Summary,
    peak_memory_bytes: Option<u64>,
    gpu_budget_bytes: u64,
    uploaded_bytes_per_event: f64,
    read_back_bytes_per_event: f64,
    /// The share of the wall time in which the GPU worked.
    gpu_busy: Option<f64>,
    phases: Phases,
    stages: Vec<Stage>,
    tables: Vec<TableSize>,
    /// This is `None` if some stage has no time.
    critical_path: Option<CriticalPath>,
    pub sweeps: Vec<Sweep>,
}

impl Profile {
    /// Makes the profile of a trial whose batches were logged.
    pub fn of(trial: &mut Trial, (backend, device): (&'static str, String)) -> Result<Self> {
        let plan = trial.slot().plan()?;
        let tables = stages::table_sizes(trial);
        let Measurement { logged, events, seconds, .. } = &trial.measured;
        let submissions = || logged.iter().flat_map(|batch| &batch.log.submissions);
        let gpu_spans = submissions().flat_map(|submission| &submission.spans);
        let gpu_seconds = phases::covered(gpu_spans.map(|span| [span.start, span.end]));
        // Some drivers offer timestamps and leave them all zero.
        let is_timed = gpu_seconds > 0.0;
        let stages = stages::of(&plan, logged, &tables, is_timed);
        let per_event = |bytes: u64| bytes as f64 / *events as f64;
        Ok(Self {
            format_version: FORMAT_VERSION,
            backend,
            device,
            timestamps: submissions().next().map(|_| is_timed),
            summary: Summary::of(trial),
            peak_memory_bytes: peak_memory_bytes(),
            gpu_budget_bytes: trial.engine.gpu_budget(),
            uploaded_bytes_per_event: per_event(submissions().map(|submission| submission.uploaded_bytes).sum()),
            read_back_bytes_per_event: per_event(submissions().map(|submission| submission.read_back_bytes).sum()),
            gpu_busy: is_timed.then(|| gpu_seconds / seconds),
            phases: Phases::of(&trial.measured, trial.engine.in_flight(), is_timed),
            critical_path: CriticalPath::of(&stages),
            stages,
            tables,
            sweeps: Vec::new(),
        })
    }
}
