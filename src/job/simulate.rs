//! `simulate`: hits and their truth.

use helixa_core::Result;
use helixa_core::context::Threads;
use helixa_core::detector::Detector;
use helixa_core::engine::Engine;
use helixa_core::gpu::GpuOptions;
use helixa_core::schedule::Slot;
use helixa_io::events::simulated;
use helixa_io::format::batch::NamedBatch;
use helixa_io::pool::bundles;
use helixa_io::run_json::RunInfo;
use helixa_io::store::Guard;

use super::checkpoints::Resumable;
use super::collected::{Collected, Collector};
use super::compute::Compute;
use super::environment::Environment;
use super::event_loop::start_engine;
use super::output::{OutputFolder, tell_of_earlier_results};
use super::run_folder::reports_on;
use super::sample::{Sample, Simulation, run_events};
use super::warnings::warn_of_gpu_limits;
use crate::config::{Changes, Kind};

const DOCUMENTS: [Kind; 2] = [Kind::Detector, Kind::Scenario];

#[derive(Clone, Debug, Default)]
pub struct SimulateJob {
    pub sample: Sample,
    pub changes: Changes,
    pub compute: Compute,
}

#[derive(Clone, Copy, Debug)]
pub struct SimulateOutcome {
    pub events: usize,
    /// The rows of the first table, and its name, which is `hits` or `cells`.
    pub hits: usize,
    pub table: &'static str,
}

impl SimulateJob {
    pub fn to_memory(&self, environment: &Environment) -> Result<Collected> {
        let environment = &self.compute.enter(environment)?;
        let simulation = self.sample.prepare(&mut environment.config(&self.changes, &DOCUMENTS)?, environment)?;
        let mut collector = Collector::new(&simulation.examples()?);
        let (mut engine, batch_size) = self.engine(&simulation, environment)?;
        let batches = bundles(simulation.numbers().map(Ok), batch_size, |_| 1);
        let work = |slot: &mut Slot, numbers: &[u64]| {
            simulate_batch(&simulation.detector, slot, numbers, environment.threads())
        };
        let mut counts = HitCounts::default();
        engine.process_lists(batches, work, |(numbers, tables)| {
            counts.add(&numbers, &tables[0]);
            collector.add(numbers, tables)
        })?;
        collector.finish(conclude(&simulation, &counts, &engine, environment))
    }

    pub fn to_folder(&self, folder: &OutputFolder, environment: &Environment) -> Result<SimulateOutcome> {
        let environment = &self.compute.enter(environment)?;
        let mut config = environment.config(&self.changes, &DOCUMENTS)?;
        let simulation = self.sample.prepare(&mut config, environment)?;
        let guard = Guard::new(folder.force).reading(config.files()).reading(&self.sample.modules);
        let destination = folder.claim(vec![simulation.folder("")?], guard, environment)?;
        let (mut engine, batch_size) = self.engine(&simulation, environment)?;
        let fingerprint = self.compute.fingerprint(&destination.guard, engine.gpu()).with("settings", &simulation.info);
        let work = |slot: &mut Slot, numbers: &[u64]| {
            simulate_batch(&simulation.detector, slot, numbers, environment.threads())
        };

        let meter = environment.counting("events", Some(simulation.count()));
        let run = Resumable { destination: &destination, fingerprint, meter: &meter, messages: environment.messages() };
        let mut counts = HitCounts::default();
        let output = run.work_through(simulation.numbers().map(Ok), &mut counts, |numbers, output, counts| {
            engine.process_lists(bundles(numbers, batch_size, |_| 1), work, |(numbers, tables)| {
                meter.advance(numbers.len());
                counts.add(&numbers, &tables[0]);
                output.write(&numbers, [tables])
            })
        })?;
        drop(meter);

        let info = conclude(&simulation, &counts, &engine, environment);
        tell_of_earlier_results(output.finish([info], &reports_on(&folder.path))?, environment);
        let table = if simulation.simulator.writes_cells() { "cells" } else { "hits" };
        Ok(SimulateOutcome { events: simulation.count(), hits: counts.hits, table })
    }

    /// Returns it with the size of its batches.
    fn engine(&self, simulation: &Simulation, environment: &Environment) -> Result<(Engine, usize)> {
        // One set of options may serve `reconstruct` too, so the names of its stages are no mistake here.
        let chain = simulation.chain();
        let mut compute = self.compute.clone();
        compute.on_cpu.retain(|stage| stage == simulation.stage.name);
        let resources = compute.open(&chain, GpuOptions::default(), environment)?;
        start_engine(resources, &chain, simulation, &simulation.tables())
    }
}

/// What the simulated events add up to. A checkpoint holds it.
#[derive(Default, serde::Serialize, serde::Deserialize)]
struct HitCounts {
    hits: usize,
    empty_events: u64,
}

impl HitCounts {
    fn add(&mut self, numbers: &[u64], hits: &NamedBatch) {
        self.hits += hits.rows();
        self.empty_events +=
            numbers.iter().filter(|number| hits.events().binary_search(number).is_err()).count() as u64;
    }
}

fn conclude(simulation: &Simulation, counts: &HitCounts, engine: &Engine, environment: &Environment) -> RunInfo {
    warn_of_gpu_limits(engine, environment.messages());
    let warnings = environment.messages().warnings();
    RunInfo { warnings, empty_events: counts.empty_events, ..simulation.info_from(engine) }
}

/// Returns the events' numbers with their tables, of which the first is `hits`.
fn simulate_batch(
    detector: &Detector,
    slot: &mut Slot,
    numbers: &[u64],
    threads: &Threads,
) -> Result<(Vec<u64>, Vec<NamedBatch>)> {
    run_events(slot, numbers)?;
    let slot = &*slot;
    let copy = || simulated::batches(detector, slot, numbers);
    // A GPU has too few batches in flight for their own threads to do the copying.
    Ok((numbers.to_vec(), if numbers.len() == 1 { copy() } else { threads.install(copy)? }))
}
