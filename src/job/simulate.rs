//! `simulate`: hits and their truth.

use helixa_core::Result;
use helixa_core::engine::Engine;
use helixa_core::schedule::Slot;
use helixa_io::events::simulated;
use helixa_io::format::batch::NamedBatch;
use helixa_io::pool::bundles;
use helixa_io::store::Guard;

use super::checkpoints::Resumable;
use super::collected::{Collected, Collector};
use super::compute::Compute;
use super::environment::Environment;
use super::output::{OutputFolder, tell_of_earlier_results};
use super::run_folder::reports_on;
use super::sample::{Sample, Simulation, run_events};
use crate::config::{Changes, Kind};

const DOCUMENTS: [Kind; 2] = [Kind::Detector, Kind::Scenario];

#[derive(Clone, Debug, Default)]
pub struct SimulateJob {
    pub sample: Sample,
    pub changes: Changes,
    /// The simulator runs on the CPU, so only the threads and the batch size matter.
    pub compute: Compute,
}

#[derive(Clone, Copy, Debug)]
pub struct SimulateOutcome {
    pub events: usize,
    pub hits: usize,
}

impl SimulateJob {
    pub fn to_memory(&self, environment: &Environment) -> Result<Collected> {
        let environment = &self.compute.enter(environment)?;
        let simulation = self.sample.prepare(&mut environment.config(&self.changes, &DOCUMENTS)?, environment)?;
        let mut collector = Collector::new(&simulation.examples()?);
        let batches = bundles(simulation.numbers().map(Ok), self.batch_size(), |_| 1);
        let mut engine = self.engine(&simulation, environment)?;
        engine.process_lists(batches, simulate_batch, |(numbers, tables)| collector.add(numbers, tables))?;
        let mut info = simulation.info;
        info.warnings = environment.messages().warnings();
        collector.finish(info)
    }

    pub fn to_folder(&self, folder: &OutputFolder, environment: &Environment) -> Result<SimulateOutcome> {
        let environment = &self.compute.enter(environment)?;
        let mut config = environment.config(&self.changes, &DOCUMENTS)?;
        let simulation = self.sample.prepare(&mut config, environment)?;
        let guard = Guard::new(folder.force).reading(config.files()).reading(&self.sample.modules);
        let fingerprint = self.compute.fingerprint(&guard, None).with("settings", &simulation.info);
        let destination = folder.claim(vec![simulation.folder("")?], guard, environment)?;
        let mut engine = self.engine(&simulation, environment)?;

        let meter = environment.counting("events", Some(simulation.count()));
        let run = Resumable { destination: &destination, fingerprint, meter: &meter, messages: environment.messages() };
        let mut hits = 0;
        let output = run.work_through(simulation.numbers().map(Ok), &mut hits, |numbers, output, hits| {
            engine.process_lists(bundles(numbers, self.batch_size(), |_| 1), simulate_batch, |(numbers, tables)| {
                meter.advance(numbers.len());
                *hits += tables[0].rows();
                output.write(&numbers, [tables])
            })
        })?;
        drop(meter);

        let mut info = simulation.info.clone();
        info.warnings = environment.messages().warnings();
        tell_of_earlier_results(output.finish([info], &reports_on(&folder.path))?, environment);
        Ok(SimulateOutcome { events: simulation.count(), hits })
    }

    fn batch_size(&self) -> usize {
        self.compute.batch.unwrap_or(1)
    }

    fn engine(&self, simulation: &Simulation, environment: &Environment) -> Result<Engine> {
        self.compute.without_gpu(environment).engine(&simulation.chain(), &simulation.detector, &simulation.tables())
    }
}

/// Returns the events' numbers with their tables, of which the first is `hits`.
fn simulate_batch(slot: &mut Slot, numbers: &[u64]) -> Result<(Vec<u64>, Vec<NamedBatch>)> {
    run_events(slot, numbers)?;
    Ok((numbers.to_vec(), simulated::batches(slot, numbers)))
}
