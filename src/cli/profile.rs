//! `helixa profile`.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use clap::ValueEnum;
use helixa_core::detector::Detector;
use helixa_core::gpu::{Gpu, GpuOptions};
use helixa_core::table::Table;
use helixa_core::{Error, Result};
use helixa_sim::{SimulatedEvent, Simulator};

use super::arguments::{Common, DEFAULT_DETECTOR, Source, count_up_to, seconds};
use super::bench::{DEFAULT_MEGABYTES, MAX_MEGABYTES, copies_of};
use super::console;
use super::resolve::{Start, device_of, warn_if_over_budget};
use crate::config::{Chain, Config};
use crate::io::cannot_write;
use crate::io::input::Input;
use crate::io::modules::detector_with;
use crate::io::pool::{self, ahead};
use crate::io::unit::Unit;
use crate::presets::Kind;
use crate::profile::sweep::Choice;
use crate::profile::{self, Subject, graph, trace};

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
    #[arg(long, value_enum, requires = "input")]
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
    #[arg(long, value_name = "CHOICE", value_delimiter = ',', num_args = 0..=1)]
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
    common: Common,
}

pub fn profile(arguments: &Profile) -> Result<()> {
    arguments.common.limit_threads();
    arguments.trace.iter().try_for_each(|path| check_replaceable(path, trace::OPENING, "trace"))?;
    arguments.graph.iter().try_for_each(|path| check_replaceable(path, graph::OPENING, "graph"))?;
    if arguments.trace.is_some() && arguments.trace == arguments.graph {
        return Err(Error::input("`--trace` and `--graph` need a file each"));
    }
    let (hits, clusters) = (|event: SimulatedEvent| event.hits, |event: SimulatedEvent| event.tpc_hits);
    let needs_hits = || Err(Error::input("`profile` needs a chain that starts from this detector's hits"));
    let Some(source) = arguments.source() else {
        let mut config = arguments.common.changes.resolve(&Kind::ALL)?;
        let description = config.detector(arguments.detector.as_deref().unwrap_or(DEFAULT_DETECTOR))?;
        let (detector, _) = detector_with(description, arguments.modules.as_deref())?;
        let chain = config.chain(arguments.chain.as_ref().unwrap_or(&detector.description.chain), &detector)?;
        return match (chain.schedule(&detector)?.inputs(), &detector.description.tpc) {
            (["hits"], None) => arguments.run(chain, &detector, None, hits),
            (["tpc_hits"], Some(_)) => arguments.run(chain, &detector, None, clusters),
            _ => needs_hits(),
        };
    };
    let job = source.resolve(&arguments.common.changes)?;
    match job.starts_from {
        Start::Hits => arguments.run(job.chain.clone(), &job.detector, Some(source.read_hits(&job)?), hits),
        Start::TpcHits => arguments.run(job.chain.clone(), &job.detector, Some(source.read_tpc_hits(&job)?), clusters),
        Start::Tracks => needs_hits(),
    }
}

fn write(path: &Path, text: String) -> Result<()> {
    std::fs::write(path, text).map_err(|error| cannot_write(path, error))
}

/// `--trace hits.csv` must not cost the user the hits. Only a file that starts with `opening` is replaced.
fn check_replaceable(path: &Path, opening: &str, what: &str) -> Result<()> {
    if path.parent().is_some_and(|folder| !Path::new(".").join(folder).is_dir()) {
        return Err(Error::input("its folder does not exist").at(path.display()));
    }
    let mut start = Vec::new();
    if path.is_file() {
        let read = File::open(path).and_then(|file| file.take(opening.len() as u64).read_to_end(&mut start));
        read.map_err(|error| cannot_write(path, error))?;
    }
    if path.is_dir() || !opening.as_bytes().starts_with(&start) {
        return Err(
            Error::input(format!("this exists, and is no earlier {what}; choose another name")).at(path.display())
        );
    }
    Ok(())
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

    fn choices(&self) -> &[Choice] {
        self.sweep.as_deref().map_or(&[], |some| if some.is_empty() { Choice::value_variants() } else { some })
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
    ) -> Result<()> {
        // A bad scenario or pile-up is refused before anything is measured.
        for &pileup in self.pileups.iter().filter(|_| self.choices().contains(&Choice::Pileup)) {
            self.simulator(detector, Some(pileup))?;
        }
        let simulate = |pileup| {
            let simulator = &self.simulator(detector, pileup)?;
            let jobs = (0..self.events as u64).map(|number| Ok(move || simulator.try_event(number).map(table)));
            let events: Vec<T> = pool::scope(|scope| ahead(scope, pool::threads(), jobs).collect())?;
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
        let mut subject =
            Subject { chain, detector, resources, events: &events, duration: Duration::from_secs_f64(self.seconds) };
        let mut profile = console::while_busy("profiling", || self.take_profile(&subject))?;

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
    fn take_profile<T: Table>(&self, subject: &Subject<T>) -> Result<profile::Profile> {
        let mut trial = subject.try_out(true)?;
        warn_if_over_budget(&trial.engine);
        let device = device_of(&trial.engine);
        self.trace.iter().try_for_each(|path| write(path, trace::of(&trial.measured, &device.1).to_string()))?;
        let profile = profile::Profile::of(&mut trial, device)?;
        self.graph.iter().try_for_each(|path| write(path, profile.dot())).map(|()| profile)
    }
}
