//! Simulation into memory.

use std::ops::Range;
use std::path::PathBuf;

use helixa_core::{Error, Result};

use super::documents::{Chain, Detector, Scenario};
use super::figures::{Criteria, Measurement};
use super::options::Options;
use super::tables::Tables;
use crate::job::{Backend, Environment, RunJob, Sample, SimulateJob};

/// Makes the hits of a detector, with their truth.
#[derive(Clone, Debug)]
#[must_use]
pub struct Simulator(SimulateJob);

impl Simulator {
    /// It has the seed 1, and uses all cores.
    pub fn new(detector: &Detector, scenario: Scenario) -> Self {
        let sample = Sample { detector: detector.definition(), scenario: scenario.definition(), ..Sample::default() };
        Self(SimulateJob { sample, ..SimulateJob::default() })
    }

    /// Sets the random seed. In one version of helixa, the same seed and event number give the same event.
    pub fn seed(mut self, seed: u64) -> Self {
        self.0.sample.seed = seed;
        self
    }

    /// Takes the exact position of every sensor from a file, in place of the layout that the detector describes.
    pub fn modules(mut self, file: impl Into<PathBuf>) -> Self {
        self.0.sample.modules = Some(file.into());
        self
    }

    /// Sets the number of CPU threads.
    pub fn threads(mut self, count: usize) -> Self {
        self.0.compute.threads = Some(count);
        self
    }

    /// Chooses where the work is done. By default, that is a hardware GPU if there is one.
    pub fn backend(mut self, backend: Backend) -> Self {
        self.0.compute.backend = backend;
        self
    }

    /// Simulates the events with these numbers.
    pub fn events(&self, numbers: Range<u64>) -> Result<Tables> {
        run(&self.job_for(numbers)?, &Environment::default())
    }

    /// Simulates, reconstructs and evaluates the events with these numbers, as `helixa run --no-tables` does.
    ///
    /// It keeps no hit and no track, so its memory does not grow with the number of events.
    pub fn measure(&self, numbers: Range<u64>, chain: &Chain, criteria: &Criteria) -> Result<Measurement> {
        let SimulateJob { sample, compute, .. } = self.job_for(numbers)?;
        let job = RunJob {
            keep: Vec::new(),
            sample,
            chain: Some(chain.definition.clone()),
            changes: chain.changes.clone(),
            compute,
            criteria: criteria.0.clone(),
            with_report: false,
        };
        let environment = Environment { registry: chain.registry.clone(), ..Environment::default() };
        let outcome = job.to_memory(&environment)?;
        Ok(Measurement::new(outcome.evaluation, outcome.info.warnings))
    }

    fn job_for(&self, numbers: Range<u64>) -> Result<SimulateJob> {
        let too_many = |_| Error::input(format!("at most {} events can be simulated at once", u32::MAX));
        let mut job = self.0.clone();
        job.sample.first_event = numbers.start;
        job.sample.events = numbers.end.saturating_sub(numbers.start).try_into().map_err(too_many)?;
        Ok(job)
    }
}

/// Simulates hits and their truth. The options are those of `helixa simulate`.
pub fn simulate(options: &Options) -> Result<Tables> {
    run(&options.simulate_job()?, &options.environment())
}

fn run(job: &SimulateJob, environment: &Environment) -> Result<Tables> {
    Tables::new(job.to_memory(environment)?, &environment.context.messages)
}
