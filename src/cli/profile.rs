//! `helixa profile`.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use helixa_core::detector::Detector;
use helixa_core::gpu::{Gpu, GpuOptions};
use helixa_core::table::Table;
use helixa_core::{Error, Result};
use helixa_sim::{SimulatedEvent, Simulator};

use super::arguments::{Common, DEFAULT_DETECTOR, Source, count_up_to, seconds};
use super::bench::{DEFAULT_MEGABYTES, MAX_MEGABYTES, copies_of};
use super::console;
use super::resolve::{Start, device_of, warn_if_over_budget};
use super::writing::{Overwrite, write_documents};
use crate::config::Config;
use crate::presets::Kind;
use helixa_analysis::profile::sweep::Choice;
use helixa_analysis::profile::{self, Subject, graph, trace};
use helixa_core::schedule::Chain;
use helixa_io::events::input::Input;
use helixa_io::events::modules::detector_with;
use helixa_io::events::unit::Unit;
use helixa_io::pool::{self, ahead};
use helixa_io::store::{Guard, Target};

#[derive(clap::Args)]
pub struct Profile {
    /// Hits, as for `bench` [default: simulated events]
    input: Option<PathBuf>,
    /// A preset or a TOML file [default: the one in INPUT's run.json, or without INPUT cms-pixel]
    #[arg(long)]
    detector: Option<String>,
    /// Exact sensor planes [default: the table `modules` or `detectors` in INPUT or its parent]
    #[arg(long, value_name = "FILE")]
    modules: Option<PathBuf>,
    /// A preset or a TOML file [default: the detector's]
    #[arg(long)]
    chain: Option<String>,
    /// Skip this column of the hits without a word, even if it seems to be a misspelt one
    #[arg(long, value_name = "NAME", value_delimiter = ',', requires = "input")]
    ignore_column: Vec<String>,
    /// The unit of the hits' lengths and errors [default: mm]
    #[arg(long, value_parser = super::arguments::unit, requires = "input")]
    unit: Option<Unit>,
    /// What to simulate without INPUT, and for the sweep of pile-up
    #[arg(long, default_value = "ttbar-pu50")]
    scenario: String,
    /// How many events to simulate
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = count_up_to(1 << 20))]
    events: usize,
    /// With its number, this decides a simulated event
    #[arg(long, value_name = "K", default_value_t = 1)]
    seed: u64,
    /// How long each measurement takes, after its warm-up
    #[arg(long, default_value_t = 1.0, value_parser = seconds)]
    seconds: f64,
    /// The events are copied until they fill so much memory
    #[arg(long, default_value_t = DEFAULT_MEGABYTES, value_parser = count_up_to(MAX_MEGABYTES))]
    megabytes: usize,
    /// Also measure against these choices, or with no value against all
    #[arg(long, value_name = "CHOICE", value_delimiter = ',', num_args = 0..=1, value_parser = choice)]
    sweep: Option<Vec<Choice>>,
    /// The points of the sweep of pile-up
    #[arg(long, value_name = "N", value_delimiter = ',', default_value = "50,200,500", requires = "sweep")]
    pileups: Vec<u32>,
    /// Leave the GPU's clock unread, as on a device that has none
    #[arg(long)]
    no_timestamps: bool,
    /// Write a trace for ui.perfetto.dev
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Write the schedule for Graphviz
    #[arg(long, value_name = "FILE")]
    graph: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    overwrite: Overwrite,
    #[command(flatten)]
    common: Common,
}

pub fn profile(arguments: &Profile) -> Result<()> {
    arguments.common.limit_threads();
    for path in arguments.trace.iter().chain(&arguments.graph) {
        if path.parent().is_some_and(|folder| !Path::new(".").join(folder).is_dir()) {
            return Err(Error::input("its folder does not exist").at(path.display()));
        }
    }
    if arguments.trace.is_some() && arguments.trace == arguments.graph {
        return Err(Error::input("`--trace` and `--graph` need a file each"));
    }
    let (hits, clusters) = (|event: SimulatedEvent| event.hits, |event: SimulatedEvent| event.tpc_hits);
    let needs_hits = || Err(Error::input("`profile` needs a chain that starts from this detector's hits"));
    let Some(source) = arguments.source() else {
        let mut config = arguments.common.changes.resolve(&Kind::ALL)?;
        let description = config.detector(arguments.detector.as_deref().unwrap_or(DEFAULT_DETECTOR))?;
        let (detector, _) = detector_with(description, arguments.modules.as_deref(), crate::cli::console::context())?;
        let chain = config.chain(arguments.chain.as_ref().unwrap_or(&detector.description.chain), &detector)?;
        let guard =
            arguments.checked(arguments.overwrite.guard().reading(config.files()).reading(&arguments.modules))?;
        return match (chain.schedule(&detector)?.inputs(), &detector.description.tpc) {
            (["hits"], None) => arguments.run(chain, &detector, None, hits, &guard),
            (["tpc_hits"], Some(_)) => arguments.run(chain, &detector, None, clusters, &guard),
            _ => needs_hits(),
        };
    };
    let job = source.resolve(&arguments.common.changes)?;
    let guard = arguments.checked(arguments.overwrite.guard_of(&source, &job))?;
    match job.starts_from {
        Start::Hits => arguments.run(job.chain.clone(), &job.detector, Some(source.read_hits(&job)?), hits, &guard),
        Start::TpcHits => {
            arguments.run(job.chain.clone(), &job.detector, Some(source.read_tpc_hits(&job)?), clusters, &guard)
        }
        Start::Tracks => needs_hits(),
    }
}

impl Profile {
    fn source(&self) -> Option<Source> {
        Some(Source {
            input: self.input.clone()?,
            detector: self.detector.clone(),
            modules: self.modules.clone(),
            chain: self.chain.clone(),
            ignore_column: self.ignore_column.clone(),
            unit: self.unit,
        })
    }

    /// Those of the trace and the graph.
    fn targets(&self) -> [Option<Target>; 2] {
        [(&self.trace, trace::OPENING), (&self.graph, graph::OPENING)]
            .map(|(path, opening)| path.as_ref().map(|path| Target::new(path, opening)))
    }

    /// Adds the scenario's files, if it has any, and asks for the trace and the graph.
    fn checked(&self, guard: Guard) -> Result<Guard> {
        let mut config = self.common.changes.resolve(&Kind::ALL)?;
        // With INPUT the scenario may go unused, and otherwise its errors show later.
        let _ = config.scenario(&self.scenario);
        let guard = guard.reading(config.files());
        guard.check(self.targets().iter().flatten()).map(|()| guard)
    }

    fn choices(&self) -> &[Choice] {
        self.sweep.as_deref().map_or(&[], |some| if some.is_empty() { &CHOICES } else { some })
    }

    fn simulator(&self, detector: &Arc<Detector>, pileup: Option<u32>) -> Result<Simulator> {
        let changes = &self.common.changes;
        let pileup = pileup.map(|pileup| format!("collisions.pileup={pileup}"));
        let assignments: Vec<_> = changes.set.iter().chain(&pileup).collect();
        let scenario = Config::new(changes.config.as_deref(), &assignments)?.scenario(&self.scenario)?;
        let simulator = Simulator::new(detector.clone(), scenario, self.seed);
        simulator.check(0..self.events as u64).map(|()| simulator)
    }

    /// `table` takes from a simulated event what the chain reads.
    fn run<T: Table + Clone>(
        &self,
        chain: Chain,
        detector: &Arc<Detector>,
        input: Option<Input<T>>,
        table: fn(SimulatedEvent) -> T,
        guard: &Guard,
    ) -> Result<()> {
        // A bad scenario or pile-up is refused before anything is measured.
        for &pileup in self.pileups.iter().filter(|_| self.choices().contains(&Choice::Pileup)) {
            self.simulator(detector, Some(pileup))?;
        }
        let simulate = |pileup| {
            let simulator = &self.simulator(detector, pileup)?;
            let jobs = (0..self.events as u64).map(|number| Ok(move || simulator.try_event(number).map(table)));
            let events: Vec<T> = pool::scope(&crate::cli::console::context().threads, |scope| {
                ahead(scope, crate::cli::console::context().threads.count(), jobs).collect()
            })?;
            copies_of(events.iter(), self.megabytes)
        };
        let events = match input.zip(self.input.as_ref()) {
            Some((input, path)) => copies_of(input.events.iter().map(|event| &event.table), self.megabytes)
                .map_err(|error| error.at(path.display()))?,
            None => console::while_busy("simulating", || simulate(None))?,
        };
        let options = GpuOptions {
            all_checks: self.common.shader_checks,
            no_timestamps: self.no_timestamps,
            ..Default::default()
        };
        let resources = self.common.resources(&chain, GpuOptions { time_kernels: true, ..options.clone() })?;
        let outputs = crate::export::Extras::default().tables(&chain.schedule(detector)?);
        let mut subject = Subject {
            chain,
            outputs,
            detector,
            resources,
            events: &events,
            duration: Duration::from_secs_f64(self.seconds),
        };
        let mut profile = console::while_busy("profiling", || self.take_profile(&subject, guard))?;

        // A timestamp after every kernel takes time, so the sweeps run as `bench` does.
        if subject.resources.placement.gpu.take().is_some() && !self.choices().is_empty() {
            subject.resources.placement.gpu = Some(Gpu::open_best(GpuOptions { no_timestamps: true, ..options })?);
        }
        for &choice in self.choices() {
            let sweep = || subject.sweep(choice, &self.pileups, &|pileup| simulate(Some(pileup)));
            profile.sweeps.push(console::while_busy("sweeping", sweep)?);
        }
        if self.json {
            console::print(serde_json::to_string_pretty(&profile).map_err(Error::failure)? + "\n")?;
        } else {
            console::print(&profile)?;
        }
        let failure = profile.sweeps.iter().flat_map(|sweep| &sweep.failures).next();
        failure.map_or(Ok(()), |failure| Err(Error::failure(format!("a sweep is incomplete: {failure}"))))
    }

    /// Also writes the trace and the graph.
    fn take_profile<T: Table>(&self, subject: &Subject<T>, guard: &Guard) -> Result<profile::Profile> {
        let mut trial = subject.try_out(true)?;
        warn_if_over_budget(&trial.engine);
        let device = device_of(&trial.engine);
        let [trace, graph] = self.targets();
        let trace = trace.map(|target| (target, trace::of(&trial.measured, &device.1).to_string()));
        let profile = profile::Profile::of(&mut trial, device)?;
        let documents = trace.into_iter().chain(graph.map(|target| (target, profile.dot())));
        write_documents(guard, documents.collect()).map(|()| profile)
    }
}

const CHOICES: [Choice; 5] = [Choice::Batch, Choice::InFlight, Choice::Fused, Choice::Pileup, Choice::Backend];

fn choice(text: &str) -> Result<Choice, &'static str> {
    CHOICES
        .into_iter()
        .find(|choice| serde_json::json!(choice) == text)
        .ok_or("possible values: batch, in-flight, fused, pileup, backend")
}
