//! `helixa simulate`, and `helixa run`, which goes on to reconstruct and evaluate.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use helixa_core::detector::Detector;
use helixa_core::hits::{EventNumber, EventNumbers, HitIds};
use helixa_core::schedule::{Placement, Slot};
use helixa_core::table::Table;
use helixa_core::{Error, Result};
use helixa_sim::Simulator;

use super::arguments::{Common, Events, Run, Simulate};
use super::console;
use super::reconstruct::{Reconstructed, ReconstructionFolder};
use super::resolve::{detector_with, device_of};
use crate::config::{Chain, Config};
use crate::engine::{Engine, batches};
use crate::evaluate::{self, Report, Tally};
use crate::io::output::Output;
use crate::io::run_json::{Contents, RunInfo};
use crate::io::sheets::{Extras, Names};
use crate::io::simulated;
use crate::presets::Kind;

struct Simulation<'a> {
    events: &'a Events,
    detector: Arc<Detector>,
    simulator: Simulator,
    /// The chain of its one stage.
    chain: Chain,
    info: RunInfo,
}

impl<'a> Simulation<'a> {
    fn new(events: &'a Events, config: &mut Config, common: &Common) -> Result<Self> {
        let (detector, _) = detector_with(config.detector(&events.detector)?, events.modules.as_deref())?;
        let scenario = config.scenario(&events.scenario)?;
        let info = RunInfo {
            events: events.events.into(),
            first_event: Some(events.first_event),
            seed: Some(events.seed),
            ..RunInfo::new(Contents::Simulation, &detector.description, &scenario.settings())
        };
        common.limit_file_threads();
        let simulator = Simulator::new(detector.clone(), scenario, events.seed);
        simulator.check(events.first_event..events.first_event + u64::from(events.events))?;
        let chain = Chain { plugins: vec![simulator.clone().plugin()], settings: toml::Table::new() };
        Ok(Self { events, detector, simulator, chain, info })
    }

    fn create_folder(&self, folder: &Path, common: &Common) -> Result<Output> {
        let mut examples =
            simulated::sheets(&Slot::new(self.chain.schedule(&self.detector)?, &Placement::default(), &[])?, &[]);
        examples.extend(self.detector.description.tpc.is_none().then(|| simulated::modules(&self.detector)));
        let mut output = Output::create(folder, common.format, Contents::Simulation, &examples)?;
        output.write(examples).map(|()| output)
    }

    fn count(&self) -> usize {
        self.events.events as usize
    }

    /// Runs a slot on some of the events, and returns their numbers.
    fn run(&self, slot: &mut Slot, range: Range<usize>) -> Result<Vec<u64>> {
        let mut numbers = EventNumbers::default();
        for index in range {
            numbers.push(EventNumber { event: self.events.first_event + index as u64 });
            numbers.end_event();
        }
        slot.run(&[&numbers]).map(|()| numbers.event)
    }
}

pub fn simulate(arguments: &Simulate) -> Result<()> {
    let common = &arguments.common;
    let simulation =
        Simulation::new(&arguments.events, &mut common.changes.resolve(&[Kind::Detector, Kind::Scenario])?, common)?;
    let mut output = simulation.create_folder(&arguments.output, common)?;
    let mut engine = Engine::new(&simulation.chain, &simulation.detector, None, common.threads(), &[])?;
    let (progress, mut hits) = (console::progress(simulation.count()), 0);
    let work = |slot: &mut Slot, range| {
        simulation.run(slot, range).map(|numbers| (numbers.len(), simulated::sheets(slot, &numbers)))
    };
    engine.process(batches(simulation.count(), common.batch.unwrap_or(1)), work, |(events, sheets)| {
        progress.inc(events as u64);
        hits += sheets[0].rows();
        output.write(sheets)
    })?;
    drop(progress);
    output.finish(simulation.info.clone())?;
    console::print(format!("{} events with {hits} hits in {}\n", simulation.count(), arguments.output.display()))
}

pub fn run(arguments: &Run) -> Result<()> {
    let (common, start) = (&arguments.common, Instant::now());
    let mut config = common.changes.resolve(&Kind::ALL)?;
    let simulation = Simulation::new(&arguments.events, &mut config, common)?;
    let detector = &simulation.detector;
    let chain_name = arguments.chain.as_ref().unwrap_or(&detector.description.chain);
    let chain = config.chain(chain_name, detector)?;
    let plugins = simulation.chain.plugins.iter().chain(&chain.plugins).cloned().chain([evaluate::plugin()]).collect();
    let whole = Chain { plugins, settings: chain.settings.clone() };
    let schedule = whole
        .schedule(detector)
        .map_err(|error| error.at(format!("`run` needs a chain that finds tracks, and `{chain_name}` finds none")))?;
    if let Some(table) = schedule.inputs().iter().find(|table| ["hits", "tpc_hits"].contains(table)) {
        let name = &detector.description.name;
        return Err(Error::input(format!(
            "chain `{chain_name}` reads `{table}`, which detector `{name}` does not give"
        )));
    }

    let (sim_path, reco_path) = (arguments.output.join("sim"), arguments.output.join("reco"));
    let mut sim = simulation.create_folder(&sim_path, common)?;
    let mut reco = ReconstructionFolder::create(&reco_path, common.format, &chain, detector, Extras::default())?;
    reco.info.seed = simulation.info.seed;
    let mut engine = common.engine(&whole, detector, &reco.tables, false)?;
    let batch = match common.batch {
        Some(batch) => batch,
        None => engine.default_batch(simulation.simulator.try_event(arguments.events.first_event)?.ids.rows()),
    };
    let work = |slot: &mut Slot, range| {
        let numbers = simulation.run(slot, range)?;
        let ids: &HitIds = slot.get().expect("the simulator writes the hit ids");
        let names: Vec<_> = ids.offsets().ranges().map(|rows| Names { ids: &ids.hit_id[rows], truth: None }).collect();
        Ok((
            numbers.len(),
            simulated::sheets(slot, &numbers),
            Reconstructed::of(slot, &numbers, &names, Extras::default()),
        ))
    };
    let progress = console::progress(simulation.count());
    engine.process(batches(simulation.count(), batch), work, |(events, simulated, reconstructed)| {
        progress.inc(events as u64);
        sim.write(simulated).and_then(|()| reco.write(reconstructed))
    })?;
    drop(progress);
    sim.finish(simulation.info.clone())?;
    reco.finish(&engine)?;

    let mut tally = Tally::default();
    engine.slots().filter_map(Slot::take).for_each(|own| tally.merge(own));
    let (scenario, device) = (&arguments.events.scenario, device_of(&engine).1);
    console::print(format!(
        "Scenario {scenario} in {}, chain {chain_name}, on {device}\n\n{}",
        detector.description.name,
        Report(tally)
    ))?;
    console::print(console::stage_times(&engine.take_times(), simulation.count()))?;
    let seconds = start.elapsed().as_secs_f64();
    console::print(format!("\nWrote {} and {} in {seconds:.1} s.\n", sim_path.display(), reco_path.display()))
}
