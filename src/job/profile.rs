//! `profile`: where time and memory go.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use helixa_analysis::profile::sweep::Choice;
use helixa_analysis::profile::{Profile, Subject, graph, trace};
use helixa_core::detector::Detector;
use helixa_core::gpu::GpuOptions;
use helixa_core::schedule::Chain;
use helixa_core::table::Table;
use helixa_core::{Error, Result};
use helixa_io::dataset::Dataset;
use helixa_io::events::modules::detector_with;
use helixa_io::pool::{self, ahead};
use helixa_io::store::{Guard, Target};
use helixa_sim::{SimulatedEvent, Simulator};

use super::bench::{DEFAULT_MEGABYTES, MAX_MEGABYTES, copies_of, read_copies};
use super::compute::Compute;
use super::environment::Environment;
use super::limits::{check_count, duration_of};
use super::output::write_documents;
use super::source::{DOCUMENTS, Source, Start};
use super::warnings::warn_of_gpu_limits;
use crate::config::{Changes, DEFAULT_DETECTOR, DEFAULT_SCENARIO, Definition, Kind, scenario_for};
use crate::export::Exports;

const MAX_SIMULATED_EVENTS: usize = 1 << 20;

#[derive(Clone)]
pub struct ProfileJob {
    pub source: Source,
    pub changes: Changes,
    pub compute: Compute,
    /// What is simulated if there is no input, and for the sweep of pile-up.
    pub scenario: Definition,
    pub events: usize,
    pub seed: u64,
    /// How long each measurement takes, after its warm-up.
    pub seconds: f64,
    /// The events are copied until they fill this memory, so that no cache holds them.
    pub megabytes: usize,
    pub sweeps: Vec<Choice>,
    pub pileups: Vec<u32>,
    /// Leaves the GPU's clock unread, as on a device that has none.
    pub no_timestamps: bool,
    pub trace: Option<PathBuf>,
    pub graph: Option<PathBuf>,
    pub force: bool,
}

impl Default for ProfileJob {
    fn default() -> Self {
        Self {
            source: Source::default(),
            changes: Changes::default(),
            compute: Compute::default(),
            scenario: DEFAULT_SCENARIO.into(),
            events: 16,
            seed: 1,
            seconds: 1.0,
            megabytes: DEFAULT_MEGABYTES,
            sweeps: Vec::new(),
            pileups: vec![50, 200, 500],
            no_timestamps: false,
            trace: None,
            graph: None,
            force: false,
        }
    }
}

pub struct ProfileOutcome {
    pub profile: Profile,
}

impl ProfileOutcome {
    /// Fails if a measurement of a sweep has failed. The rest of the profile holds all the same.
    pub fn verdict(&self) -> Result<()> {
        let failure = self.profile.sweeps.iter().flat_map(|sweep| &sweep.failures).next();
        failure.map_or(Ok(()), |failure| Err(Error::failure(format!("a sweep is incomplete: {failure}"))))
    }
}

/// A chain that is ready to be profiled.
struct Profiler<'a> {
    job: &'a ProfileJob,
    chain: &'a Chain,
    detector: &'a Arc<Detector>,
    guard: Guard,
    environment: &'a Environment,
}

impl ProfileJob {
    /// Without an input, it simulates its events.
    pub fn run(&self, input: Option<Dataset>, environment: &Environment) -> Result<ProfileOutcome> {
        self.check(input.is_some())?;
        let environment = &self.compute.enter(environment)?;
        match input {
            Some(input) => self.run_on_input(input, environment),
            None => self.run_on_simulation(environment),
        }
    }

    fn check(&self, has_input: bool) -> Result<()> {
        check_count("--events", self.events, MAX_SIMULATED_EVENTS)?;
        check_count("--megabytes", self.megabytes, MAX_MEGABYTES)?;
        duration_of(self.seconds)?;
        if !has_input && (self.source.unit.is_some() || !self.source.ignored_columns.is_empty()) {
            return Err(Error::input("`--unit` and `--ignore-column` describe an INPUT, and none is given"));
        }
        for path in self.trace.iter().chain(&self.graph) {
            if path.parent().is_some_and(|folder| !Path::new(".").join(folder).is_dir()) {
                return Err(Error::input("its folder does not exist").at(path.display()));
            }
        }
        if self.trace.is_some() && self.trace == self.graph {
            return Err(Error::input("`--trace` and `--graph` need a file each"));
        }
        Ok(())
    }

    fn run_on_input(&self, input: Dataset, environment: &Environment) -> Result<ProfileOutcome> {
        let prepared = self.source.prepare(input, environment.config(&self.changes, &DOCUMENTS)?, environment)?;
        let guard = prepared.guard(input, self.force);
        let profiler = Profiler::new(self, &prepared.chain, &prepared.detector, guard, environment)?;
        let context = &environment.context;
        match prepared.start {
            Start::Cells => {
                let events = read_copies(prepared.cells(input, context)?, input, self.megabytes, environment)?;
                profiler.run(Some(events), |_| unreachable!("only a profile without an input simulates"))
            }
            Start::Hits => {
                let events = read_copies(prepared.hits(input, context)?, input, self.megabytes, environment)?;
                profiler.run(Some(events), |event| event.hits)
            }
            Start::TpcHits => {
                let events = read_copies(prepared.tpc_hits(input, context)?, input, self.megabytes, environment)?;
                profiler.run(Some(events), |event| event.tpc_hits)
            }
            Start::Tracks => Err(needs_hits()),
        }
    }

    fn run_on_simulation(&self, environment: &Environment) -> Result<ProfileOutcome> {
        let mut config = environment.config(&self.changes, &Kind::ALL)?;
        let description = config.detector(self.source.detector.clone().unwrap_or(DEFAULT_DETECTOR.into()))?;
        let (detector, _) = detector_with(description, self.source.modules.as_deref(), &environment.context)?;
        let chain = config.chain(self.source.chain_of(&detector), &detector)?;
        let guard = Guard::new(self.force).reading(config.files()).reading(&self.source.modules);
        let profiler = Profiler::new(self, &chain, &detector, guard, environment)?;
        match (chain.schedule(&detector)?.inputs(), &detector.description.tpc) {
            (["hits"] | ["hit_times", "hits"], None) => profiler.run(None, |event| event.hits),
            (["tpc_hits"], Some(_)) => profiler.run(None, |event| event.tpc_hits),
            _ => Err(needs_hits()),
        }
    }

    /// Those of the trace and the graph.
    fn targets(&self) -> [Option<Target>; 2] {
        [(&self.trace, trace::OPENING), (&self.graph, graph::OPENING)]
            .map(|(path, opening)| path.as_ref().map(|path| Target::new(path, opening)))
    }
}

fn needs_hits() -> Error {
    Error::input("`profile` needs a chain that starts from this detector's hits")
}

impl<'a> Profiler<'a> {
    /// Refuses a bad pile-up, or a file that cannot be written, before anything is measured.
    fn new(
        job: &'a ProfileJob,
        chain: &'a Chain,
        detector: &'a Arc<Detector>,
        guard: Guard,
        environment: &'a Environment,
    ) -> Result<Self> {
        let mut config = environment.config(&job.changes, &Kind::ALL)?;
        // Only the scenario's files matter here. With an input it may go unused, and otherwise its errors show later.
        let _ = config.scenario(&job.scenario);
        let guard = guard.reading(config.files());
        guard.check(job.targets().iter().flatten())?;
        let profiler = Self { job, chain, detector, guard, environment };
        for &pileup in job.pileups.iter().filter(|_| job.sweeps.contains(&Choice::Pileup)) {
            profiler.simulator(Some(pileup))?;
        }
        Ok(profiler)
    }

    fn simulator(&self, pileup: Option<u32>) -> Result<Simulator> {
        let mut changes = self.job.changes.clone();
        changes.assignments.extend(pileup.map(|pileup| ("collisions.pileup".to_owned(), pileup.into())));
        let scenario = self
            .environment
            .config(&changes, &Kind::ALL)?
            .scenario(scenario_for(&self.job.scenario, &self.detector.description))?;
        let simulator = Simulator::new(self.detector.clone(), scenario, self.job.seed);
        simulator.check(0..self.job.events as u64)?;
        Ok(simulator)
    }

    fn simulate<T: Table + Clone>(&self, pileup: Option<u32>, hits_of: fn(SimulatedEvent) -> T) -> Result<Vec<T>> {
        let (simulator, threads) = (&self.simulator(pileup)?, self.environment.threads());
        let tasks = (0..self.job.events as u64).map(|number| Ok(move || simulator.try_event(number).map(hits_of)));
        let events: Vec<T> = pool::scope(threads, |scope| ahead(scope, threads.count(), tasks).collect())?;
        copies_of(events.iter(), self.job.megabytes)
    }

    /// `hits_of` takes from a simulated event what the chain reads.
    fn run<T: Table + Clone>(
        &self,
        events: Option<Vec<T>>,
        hits_of: fn(SimulatedEvent) -> T,
    ) -> Result<ProfileOutcome> {
        let Self { job, environment, .. } = self;
        let events = match events {
            Some(events) => events,
            None => environment.while_busy("simulating", || self.simulate(None, hits_of))?,
        };
        let options = GpuOptions { time_kernels: true, no_timestamps: job.no_timestamps, ..GpuOptions::default() };
        let mut subject = Subject {
            chain: self.chain.clone(),
            outputs: Exports::new(&self.chain.schedule(self.detector)?, &[], false)?.tables(),
            detector: self.detector,
            resources: job.compute.open(self.chain, options, environment)?,
            events: &events,
            duration: duration_of(job.seconds)?,
        };
        let mut profile = environment.while_busy("profiling", || self.take_profile(&subject))?;

        // A timestamp after every kernel takes time, so the sweeps run without, as `bench` does.
        if subject.resources.placement.gpu.take().is_some() && !job.sweeps.is_empty() {
            let options = GpuOptions { no_timestamps: true, ..GpuOptions::default() };
            subject.resources.placement.gpu = job.compute.open_gpu(options, environment)?;
        }
        for &choice in &job.sweeps {
            let sweep = || subject.sweep(choice, &job.pileups, &|pileup| self.simulate(Some(pileup), hits_of));
            profile.sweeps.push(environment.while_busy("sweeping", sweep)?);
        }
        Ok(ProfileOutcome { profile })
    }

    /// Also writes the trace and the graph.
    fn take_profile<T: Table>(&self, subject: &Subject<T>) -> Result<Profile> {
        let mut trial = subject.try_out(true)?;
        warn_of_gpu_limits(&trial.engine, self.environment.messages());
        let device = trial.engine.device();
        let [trace, graph] = self.job.targets();
        let trace = trace.map(|target| (target, trace::of(&trial.measured, &device.1).to_string()));
        let profile = Profile::of(&mut trial, device)?;
        let graph = graph.map(|target| (target, profile.dot()));
        write_documents(&self.guard, trace.into_iter().chain(graph).collect(), self.environment)?;
        Ok(profile)
    }
}
