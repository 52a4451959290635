//! `helixa simulate`, and `helixa run`, which goes on to reconstruct and evaluate.

use std::time::Instant;

use helixa_core::hits::HitIds;
use helixa_core::schedule::Slot;
use helixa_core::table::Table;
use helixa_core::{Error, Result};

use super::arguments::{Run, Simulate};
use super::console;
use super::evaluate::{RECONSTRUCTION, REPORT, SIMULATION, remove_outdated_reports, write_report_if_possible};
use super::reconstruct::ReconstructionFolder;
use super::resolve::device_of;
use super::simulation::Simulation;
use crate::config::Chain;
use crate::engine::{Engine, batches};
use crate::evaluate::{self, Criteria, Evaluation, Report, Study, Tally};
use crate::io::reconstructed::Reconstructed;
use crate::io::run_json::RunInfo;
use crate::io::sheets::{Extras, Names};
use crate::io::simulated;
use crate::presets::Kind;
use crate::report::{CutFlow, Subject};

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
    remove_outdated_reports(&arguments.output)?;
    console::print(format!("{} events with {hits} hits in {}\n", simulation.count(), arguments.output.display()))
}

pub fn run(arguments: &Run) -> Result<()> {
    let (common, start) = (&arguments.common, Instant::now());
    let mut config = common.changes.resolve(&Kind::ALL)?;
    let simulation = Simulation::new(&arguments.events, &mut config, common)?;
    let detector = &simulation.detector;
    let chain_name = arguments.chain.as_ref().unwrap_or(&detector.description.chain);
    let chain = config.chain(chain_name, detector)?;
    let criteria = arguments.criteria.resolve(Criteria::usual(detector.description.tpc.is_some()))?;
    let plugins = [&simulation.chain.plugins[..], &chain.plugins, &[evaluate::plugin_with(criteria.clone())]].concat();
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

    let (sim_path, reco_path) = (arguments.output.join(SIMULATION), arguments.output.join(RECONSTRUCTION));
    let mut sim = simulation.create_folder(&sim_path, common)?;
    let mut reco = ReconstructionFolder::create(&reco_path, common.format, &chain, detector, Extras::default())?;
    reco.info.descend_from(&simulation.info);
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
    let times = engine.take_times();
    reco.info.times.clone_from(&times.parts);
    reco.finish(&engine)?;
    remove_outdated_reports(&reco_path)?;

    let mut tally = Tally::default();
    engine.slots().filter_map(Slot::take).for_each(|own| tally.merge(own));
    let study = Study::merged(criteria, false, engine.slots().filter_map(Slot::take));
    let mut evaluation = Evaluation { report: Report(tally), study };
    arguments.criteria.add_figures(&mut evaluation);
    let (scenario, device) = (&arguments.events.scenario, device_of(&engine).1);
    console::print(format!(
        "Scenario {scenario} in {}, chain {chain_name}, on {device}\n\n{}",
        detector.description.name, evaluation.report
    ))?;
    console::print(console::stage_times(&times, simulation.count()))?;
    drop(engine);

    let mut written = vec![sim_path.display().to_string(), reco_path.display().to_string()];
    if !arguments.no_report {
        let explain = |replay| CutFlow::of(&replay, &evaluation.study.criteria, common.threads());
        let cut_flow = console::while_busy("following the cuts", || simulation.replay(chain).and_then(explain));
        let (info, path) = (RunInfo::read(&reco_path)?, arguments.output.join(REPORT));
        let subject = Subject {
            name: format!("{scenario}, chain {chain_name}"),
            evaluation: &evaluation,
            reconstruction: info.as_ref(),
            simulation: Some(&simulation.info),
            cut_flow: cut_flow.map_err(|error| error.to_string()),
        };
        written.extend(write_report_if_possible(&subject, &path).then(|| path.display().to_string()));
    }
    let (last, seconds) = (written.pop().unwrap_or_default(), start.elapsed().as_secs_f64());
    console::print(format!("\nWrote {} and {last} in {seconds:.1} s.\n", written.join(", ")))
}
