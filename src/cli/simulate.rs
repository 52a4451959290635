//! `helixa simulate`, and `helixa run`, which goes on to reconstruct and evaluate.

use crate::job::reconstructed::Tallied;
use std::ops::Range;
use std::time::Instant;

use helixa_core::hits::HitIds;
use helixa_core::schedule::{Slot, Times};
use helixa_core::table::Table;
use helixa_core::{Error, Result};
use serde::{Deserialize, Serialize};

use super::arguments::{Run, Simulate};
use super::console;
use super::evaluate::{RECONSTRUCTION, REPORT, SIMULATION, reports_on, write_report_if_possible};
use super::reconstruct::conclude;
use super::resolve::device_of;
use super::simulation::Simulation;
use super::writing::{fingerprint_of, tell_kept, work_in_stretches};
use crate::export::{Extras, Names};
use crate::job::reconstructed::{Outline, Reconstructed};
use crate::presets::Kind;
use helixa_analysis::evaluate::{self, Criteria, Evaluation, Report, Study, Tally};
use helixa_analysis::report::{CutFlow, Subject};
use helixa_core::engine::Engine;
use helixa_core::schedule::Chain;
use helixa_io::events::simulated;
use helixa_io::pool::bundles;
use helixa_io::run_json::{Contents, RunInfo};
use helixa_io::store::{Destination, Folder};

/// A batch has consecutive events, which are counted from the first.
fn range_of(indices: &[usize]) -> Range<usize> {
    indices.first().map_or(0..0, |&first| first..first + indices.len())
}

pub fn simulate(arguments: &Simulate) -> Result<()> {
    let Simulate { events, output: folder, writing, common } = arguments;
    let mut config = common.changes.resolve(&[Kind::Detector, Kind::Scenario])?;
    let simulation = Simulation::new(events, &mut config, common)?;
    let guard = writing.overwrite.guard().reading(config.files()).reading(&events.modules);
    let fingerprint = fingerprint_of(&guard, None, common).with("settings", &simulation.info);
    let destination = Destination::claim(
        folder,
        vec![simulation.folder("")?],
        writing.storage(common)?,
        guard,
        crate::cli::console::context(),
    )?;
    let mut engine = Engine::new(&simulation.chain, &simulation.detector, None, common.threads(), &[])?;
    let (progress, mut hits) = (console::progress(simulation.count()), 0);
    let work = |slot: &mut Slot, indices: &[usize]| {
        simulation.run(slot, range_of(indices)).map(|numbers| (simulated::batches(slot, &numbers), numbers))
    };
    let indices = ((0..simulation.count()).map(Ok), &progress);
    let output = work_in_stretches((&destination, fingerprint), indices, &mut hits, |indices, output, hits| {
        engine.process_lists(bundles(indices, common.batch.unwrap_or(1), |_| 1), work, |(sheets, numbers)| {
            progress.inc(numbers.len() as u64);
            *hits += sheets[0].rows();
            output.write(&numbers, [sheets])
        })
    })?;
    drop(progress);
    tell_kept(output.finish([simulation.info.clone()], &reports_on(folder))?);
    console::print(format!("{} events with {hits} hits in {}\n", simulation.count(), folder.display()))
}

/// What `run` has found in its events so far.
#[derive(Serialize, Deserialize)]
struct Sums {
    #[serde(with = "helixa_io::run_json::unabridged")]
    info: RunInfo,
    tally: Tally,
    study: Study,
    reruns: u64,
}

impl Sums {
    /// Takes what the engine's slots have gathered.
    fn gather(&mut self, engine: &mut Engine, criteria: &Criteria) {
        let times = engine.take_times();
        self.info.add_times(&times);
        self.reruns += times.reruns;
        engine.slots().filter_map(Slot::take).for_each(|own| self.tally.merge(own));
        let studies = [std::mem::take(&mut self.study)].into_iter().chain(engine.slots().filter_map(Slot::take));
        self.study = Study::merged(criteria.clone(), false, studies);
    }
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
    let Outline { mut info, tables, examples } = Outline::of(&chain, detector, Extras::default())?;
    info.descend_from(&simulation.info);
    let folders = vec![
        simulation.folder(SIMULATION)?,
        Folder { name: RECONSTRUCTION, contents: Contents::Reconstruction, examples },
    ];
    let guard = arguments.writing.overwrite.guard().reading(config.files()).reading(&arguments.events.modules);
    let destination = Destination::claim(
        &arguments.output,
        folders,
        arguments.writing.storage(common)?,
        guard,
        crate::cli::console::context(),
    )?;
    let mut engine = common.engine(&whole, detector, &tables, false)?;
    let fingerprint =
        fingerprint_of(&destination.guard, engine.gpu(), common).with("settings", (&simulation.info, &info, &criteria));
    let batch = match common.batch {
        Some(batch) => batch,
        None => engine.default_batch(simulation.simulator.try_event(arguments.events.first_event)?.ids.rows()),
    };
    let work = |slot: &mut Slot, indices: &[usize]| {
        let numbers = simulation.run(slot, range_of(indices))?;
        let ids: &HitIds = slot.get().expect("the simulator writes the hit ids");
        let names: Vec<_> = ids.offsets().ranges().map(|rows| Names { ids: &ids.hit_id[rows], truth: None }).collect();
        let reconstructed = Reconstructed::of(slot, &numbers, &names, Extras::default());
        Ok((simulated::batches(slot, &numbers), reconstructed, numbers))
    };
    let mut sums = Sums { info, tally: Tally::default(), study: Study::default(), reruns: 0 };
    let progress = console::progress(simulation.count());
    let indices = ((0..simulation.count()).map(Ok), &progress);
    let output = work_in_stretches((&destination, fingerprint), indices, &mut sums, |indices, output, sums| {
        engine.process_lists(bundles(indices, batch, |_| 1), work, |(simulated, reconstructed, numbers)| {
            progress.inc(numbers.len() as u64);
            reconstructed.events.iter().for_each(|event| sums.info.add(event));
            output.write(&numbers, [simulated, reconstructed.sheets])
        })?;
        sums.gather(&mut engine, &criteria);
        Ok(())
    })?;
    drop(progress);
    let (Sums { mut info, tally, study, reruns }, mut times) = (sums, Times::default());
    (times.parts, times.reruns) = (info.times.clone(), reruns);
    conclude(&mut info, &engine);
    tell_kept(output.finish([simulation.info.clone(), info], &reports_on(&reco_path))?);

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
        written
            .extend(write_report_if_possible(&subject, &path, &destination.guard).then(|| path.display().to_string()));
    }
    let (last, seconds) = (written.pop().unwrap_or_default(), start.elapsed().as_secs_f64());
    console::print(format!("\nWrote {} and {last} in {seconds:.1} s.\n", written.join(", ")))
}
