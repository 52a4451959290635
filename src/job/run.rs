//! `run`: simulation, reconstruction and evaluation in one pass.

use std::path::PathBuf;

use helixa_analysis::evaluate::{self, Criteria, Evaluation, Report, Study, Tally};
use helixa_analysis::report::{CutFlow, Subject};
use helixa_core::engine::Engine;
use helixa_core::gpu::GpuOptions;
use helixa_core::hits::HitIds;
use helixa_core::schedule::{Chain, Slot, Times};
use helixa_core::table::Table;
use helixa_core::{Error, Result};
use helixa_io::events::simulated;
use helixa_io::format::batch::NamedBatch;
use helixa_io::pool::bundles;
use helixa_io::run_json::{Contents, RunInfo};
use helixa_io::store::{Folder, Guard};
use serde::{Deserialize, Serialize};

use super::checkpoints::Resumable;
use super::compute::Compute;
use super::environment::Environment;
use super::evaluate::{CriteriaChoice, write_report_if_possible};
use super::output::{OutputFolder, tell_of_earlier_results};
use super::reconstructed::{Outline, Reconstructed};
use super::run_folder::{RECONSTRUCTION, REPORT, SIMULATION, reports_on};
use super::sample::{Sample, Simulation, run_events};
use super::totals::Totals;
use super::warnings::conclude;
use crate::config::{Changes, Definition, Kind};
use crate::export::{Exports, Names};

#[derive(Clone, Debug)]
pub struct RunJob {
    pub sample: Sample,
    /// By default, the one that the detector names.
    pub chain: Option<Definition>,
    pub changes: Changes,
    pub compute: Compute,
    pub criteria: CriteriaChoice,
    pub output: OutputFolder,
    pub with_report: bool,
}

pub struct RunOutcome {
    /// A line that names the scenario, the detector, the chain and the device.
    pub heading: String,
    pub evaluation: Evaluation,
    pub times: Times,
    pub events: usize,
    /// The folders and the report.
    pub written: Vec<PathBuf>,
}

/// What the events so far have given.
#[derive(Serialize, Deserialize)]
struct Sums {
    totals: Totals,
    tally: Tally,
    study: Study,
    reruns: u64,
}

impl Sums {
    /// Takes what the engine's slots have gathered.
    fn gather(&mut self, engine: &mut Engine, criteria: &Criteria) {
        let times = engine.take_times();
        self.totals.add_times(&times);
        self.reruns += times.reruns;
        for tally in engine.slots().filter_map(Slot::take) {
            self.tally.merge(tally);
        }
        let studies = [std::mem::take(&mut self.study)].into_iter().chain(engine.slots().filter_map(Slot::take));
        self.study = Study::merged(criteria.clone(), false, studies);
    }
}

impl RunJob {
    pub fn run(&self, environment: &Environment) -> Result<RunOutcome> {
        let environment = &self.compute.enter(environment)?;
        let mut config = environment.config(&self.changes, &Kind::ALL)?;
        let simulation = self.sample.prepare(&mut config, environment)?;
        let detector = &simulation.detector;
        let chain_name = self.chain_of(&simulation);
        let chain = config.chain(&chain_name, detector)?;
        let criteria = self.criteria.resolve(detector.description.tpc.is_some())?;
        let whole = whole_chain(&simulation, &chain, &chain_name, &criteria)?;

        let exports = Exports::new(&chain.schedule(detector)?, &[], false)?;
        let Outline { mut info, tables, examples } = Outline::new(&chain, detector, &exports)?;
        info.descend_from(&simulation.info);
        let reconstruction = Folder { name: RECONSTRUCTION, contents: Contents::Reconstruction, examples };
        let guard = Guard::new(self.output.force).reading(config.files()).reading(&self.sample.modules);
        let destination =
            self.output.claim(vec![simulation.folder(SIMULATION)?, reconstruction], guard, environment)?;
        let resources = self.compute.open(&whole, GpuOptions::default(), environment)?;
        let mut engine = resources.engine(&whole, detector, &tables)?;
        let fingerprint = (self.compute.fingerprint(&destination.guard, engine.gpu()))
            .with("settings", (&simulation.info, &info, &criteria));
        let batch_size = simulation.batch_size(&engine, self.compute.batch)?;

        let mut sums = Sums { totals: Totals::new(info), tally: Tally::default(), study: Study::default(), reruns: 0 };
        let meter = environment.counting("events", Some(simulation.count()));
        let run = Resumable { destination: &destination, fingerprint, meter: &meter, messages: environment.messages() };
        let work = |slot: &mut Slot, numbers: &[u64]| run_batch(slot, numbers, &exports);
        let output = run.work_through(simulation.numbers().map(Ok), &mut sums, |numbers, output, sums| {
            engine.process_lists(bundles(numbers, batch_size, |_| 1), work, |(simulated, reconstructed)| {
                meter.advance(reconstructed.events.len());
                sums.totals.add(&reconstructed);
                output.write(&reconstructed.numbers(), [simulated, reconstructed.tables])
            })?;
            sums.gather(&mut engine, &criteria);
            Ok(())
        })?;
        drop(meter);

        let mut info = sums.totals.info;
        let mut times = Times::default();
        times.parts.clone_from(&info.times);
        times.reruns = sums.reruns;
        conclude(&mut info, &engine, &chain.schedule(detector)?.note_explanations(), environment.messages());
        drop(engine);
        let mut written = [SIMULATION, RECONSTRUCTION].map(|part| self.output.path.join(part)).to_vec();
        let earlier = output.finish([simulation.info.clone(), info.clone()], &reports_on(&written[1]))?;
        tell_of_earlier_results(earlier, environment);

        let mut evaluation = Evaluation { report: Report(sums.tally), study: sums.study };
        self.criteria.add_figures(&mut evaluation);
        if self.with_report {
            written.extend(self.write_report(&simulation, chain, &evaluation, &destination.guard, environment)?);
        }
        let scenario = &self.sample.scenario;
        let heading =
            format!("Scenario {scenario} in {}, chain {chain_name}, on {}", detector.description.name, info.device);
        Ok(RunOutcome { heading, evaluation, times, events: simulation.count(), written })
    }

    pub(super) fn chain_of(&self, simulation: &Simulation) -> Definition {
        self.chain.clone().unwrap_or_else(|| (&simulation.detector.description.chain).into())
    }

    /// Returns its path, unless it could not be written.
    fn write_report(
        &self,
        simulation: &Simulation,
        chain: Chain,
        evaluation: &Evaluation,
        guard: &Guard,
        environment: &Environment,
    ) -> Result<Option<PathBuf>> {
        let threads = environment.threads().count();
        let follow = || CutFlow::of(&simulation.replay(chain)?, &evaluation.study.criteria, threads);
        let cut_flow = environment.while_busy("following the cuts", follow);
        let info = RunInfo::read(&self.output.path.join(RECONSTRUCTION))?;
        let subject = Subject {
            name: format!("{}, chain {}", self.sample.scenario, self.chain_of(simulation)),
            evaluation,
            reconstruction: info.as_ref(),
            simulation: Some(&simulation.info),
            cut_flow: cut_flow.map_err(|error| error.to_string()),
        };
        let path = self.output.path.join(REPORT);
        Ok(write_report_if_possible(&subject.page(), &path, guard, environment.messages()).then_some(path))
    }
}

/// The simulator, the reconstruction and the evaluation as one chain.
fn whole_chain(simulation: &Simulation, chain: &Chain, name: &Definition, criteria: &Criteria) -> Result<Chain> {
    let mut whole = chain.clone();
    whole.plugins.insert(0, simulation.stage.clone());
    whole.plugins.push(evaluate::plugin_with(criteria.clone()));
    let no_tracks = format!("`run` needs a chain that finds tracks, and `{name}` finds none, so use `reconstruct`");
    let schedule = whole.schedule(&simulation.detector).map_err(|error| error.at(no_tracks))?;
    if let Some(table) = schedule.inputs().iter().find(|table| ["hits", "tpc_hits"].contains(table)) {
        let detector = &simulation.detector.description.name;
        return Err(Error::input(format!("chain `{name}` reads `{table}`, which detector `{detector}` does not give")));
    }
    Ok(whole)
}

/// Returns the simulation's tables and the reconstruction's.
fn run_batch(slot: &mut Slot, numbers: &[u64], exports: &Exports) -> Result<(Vec<NamedBatch>, Reconstructed)> {
    run_events(slot, numbers)?;
    let ids: &HitIds = slot.get().expect("the simulator writes the hit ids");
    let names: Vec<_> = ids.offsets().ranges().map(|rows| Names { ids: &ids.hit_id[rows], truth: None }).collect();
    Ok((simulated::batches(slot, numbers), Reconstructed::from_slot(slot, numbers, &names, exports)))
}
