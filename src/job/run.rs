//! `run`: simulation, reconstruction and evaluation in one pass.

use std::panic::resume_unwind;
use std::path::PathBuf;
use std::thread::{self, Scope, ScopedJoinHandle};

use helixa_analysis::evaluate::{Evaluation, Report};
use helixa_analysis::page::Page;
use helixa_analysis::report::{CutFlow, Subject};
use helixa_core::Result;
use helixa_core::gpu::GpuOptions;
use helixa_io::format::batch::NamedBatch;
use helixa_io::run_json::{Contents, RunInfo};
use helixa_io::store::{Destination, Folder, Guard, Output, SummedTime};

use super::checkpoints::{Resumable, Stretch};
use super::compute::Compute;
use super::environment::{Environment, Meter};
use super::evaluate::{CriteriaChoice, write_report_if_possible};
use super::event_loop::{EventLoop, LoopTimes, Sums, gather_figures};
use super::output::{OutputFolder, tell_of_earlier_results};
use super::run_folder::{RECONSTRUCTION, REPORT, SIMULATION, reports_on};
use super::run_plan::RunPlan;
use super::sample::{Sample, Simulation};
use super::stopwatch::Stopwatch;
use super::warnings::{HitSource, conclude};
use crate::config::{Changes, Definition};

#[derive(Clone, Debug, Default)]
pub struct RunJob {
    pub sample: Sample,
    /// By default, the one that the detector names.
    pub chain: Option<Definition>,
    pub changes: Changes,
    pub compute: Compute,
    pub criteria: CriteriaChoice,
    pub with_report: bool,
    /// Further tables that are wanted of the reconstruction.
    pub keep: Vec<String>,
}

/// What a run keeps in its folder, beside the report.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Keep {
    Tables,
    OnlyRunJson,
}

pub struct RunOutcome {
    /// A line that names the scenario, the detector, the chain and the device.
    pub heading: String,
    pub evaluation: Evaluation,
    /// The `run.json` of the reconstruction.
    pub info: RunInfo,
    pub page: Option<Page>,
    pub times: RunTimes,
    /// The folders and the report.
    pub written: Vec<PathBuf>,
}

#[derive(Clone, Debug)]
pub struct RunTimes {
    /// Its phases add up to the time of the job, and a caller may add its own.
    pub stopwatch: Stopwatch,
    pub event_loop: LoopTimes,
    /// What other threads did beside the loop, in seconds summed over them.
    pub beside: Vec<(&'static str, f64)>,
}

impl RunTimes {
    /// The events of this run over all its time so far.
    pub fn events_per_second(&self) -> f64 {
        self.event_loop.events as f64 / self.stopwatch.total().wall_seconds
    }
}

impl RunJob {
    /// Writes no file.
    pub fn to_memory(&self, environment: &Environment) -> Result<RunOutcome> {
        let stopwatch = Stopwatch::start();
        let environment = &self.compute.enter(environment)?;
        let plan = RunPlan::new(self, environment)?;
        thread::scope(|scope| {
            let mut run = Run::start(self, &plan, Keep::OnlyRunJson, stopwatch, environment, scope)?;
            let mut sums = Sums::new(plan.outline.info.clone());
            let meter = environment.counting("events", Some(plan.simulation.count()));
            run.work_on(&mut plan.simulation.numbers().map(Ok), &mut sums, &meter, |_, _| Ok(()))?;
            drop(meter);
            run.conclude(&mut sums)?;
            run.finish(sums, scope)
        })
    }

    pub fn to_folder(&self, folder: &OutputFolder, keep: Keep, environment: &Environment) -> Result<RunOutcome> {
        let stopwatch = Stopwatch::start();
        let environment = &self.compute.enter(environment)?;
        let plan = RunPlan::new(self, environment)?;
        let guard = Guard::new(folder.force).reading(&plan.files).reading(&self.sample.modules);
        let destination = folder.claim(folders_of(&plan, keep)?, guard, environment)?;
        let parts = [SIMULATION, RECONSTRUCTION].map(|part| folder.path.join(part));
        let mut outcome = thread::scope(|scope| {
            let mut run = Run::start(self, &plan, keep, stopwatch, environment, scope)?;
            let mut sums = Sums::new(plan.outline.info.clone());
            let output = run.work_through(&destination, &mut sums)?;
            run.conclude(&mut sums)?;
            let empty_events = sums.totals.empty_events as u64;
            let simulated = RunInfo { empty_events, ..plan.simulation.info_from(&run.events.engine) };
            let earlier = output.finish([simulated, sums.totals.info.clone()], &reports_on(&parts[1]))?;
            tell_of_earlier_results(earlier, environment);
            // The report states run.json as it was written, with its list of files.
            sums.totals.info = RunInfo::read(&parts[1])?.unwrap_or(sums.totals.info);
            run.stopwatch.end_phase("closing the files");
            run.finish(sums, scope)
        })?;

        outcome.written.extend(parts);
        if let Some(page) = &outcome.page {
            let path = folder.path.join(REPORT);
            let is_written = write_report_if_possible(page, &path, &destination.guard, environment.messages());
            outcome.written.extend(is_written.then_some(path));
            outcome.times.stopwatch.end_phase(DRAWING);
        }
        if keep == Keep::Tables {
            outcome.times.beside.push(("encoding the tables", destination.writers.encoding.seconds()));
            outcome.times.beside.push(("writing the files", destination.writers.appending.seconds()));
        }
        Ok(outcome)
    }

    pub(super) fn chain_of(&self, simulation: &Simulation) -> Definition {
        self.chain.clone().unwrap_or_else(|| (&simulation.detector.description.chain).into())
    }
}

fn folders_of(plan: &RunPlan, keep: Keep) -> Result<Vec<Folder>> {
    let examples = plan.outline.examples.clone();
    let reconstruction = Folder { name: RECONSTRUCTION, contents: Contents::Reconstruction, examples };
    let mut folders = vec![plan.simulation.folder(SIMULATION)?, reconstruction];
    if keep == Keep::OnlyRunJson {
        folders.iter_mut().for_each(|folder| folder.examples.clear());
    }
    Ok(folders)
}

const DRAWING: &str = "drawing the report";

/// A run that has begun. Its threads end with the `'scope`.
struct Run<'scope, 'a> {
    job: &'a RunJob,
    plan: &'a RunPlan,
    environment: &'a Environment,
    stopwatch: Stopwatch,
    events: EventLoop<'a>,
    /// Only the report needs it.
    cut_flow: Option<ScopedJoinHandle<'scope, Result<CutFlow>>>,
    cut_flow_time: SummedTime,
    /// The warnings about the description, until they have been given.
    contradictions: Option<ScopedJoinHandle<'scope, Result<Vec<String>>>>,
}

impl<'scope, 'a> Run<'scope, 'a> {
    fn start(
        job: &'a RunJob,
        plan: &'a RunPlan,
        keep: Keep,
        mut stopwatch: Stopwatch,
        environment: &'a Environment,
        scope: &'scope Scope<'scope, 'a>,
    ) -> Result<Self> {
        stopwatch.end_phase("reading the settings");
        // The cut flow of a single large event takes seconds, and needs nothing from the loop.
        let (threads, cut_flow_time) = (environment.threads(), SummedTime::default());
        let time = cut_flow_time.clone();
        let cut_flow =
            job.with_report.then(|| scope.spawn(move || time.measure(|| plan.cut_flow(&environment.context))));
        let contradictions = Some(scope.spawn(|| plan.contradictions(&environment.context.interrupt)));

        let resources = job.compute.open(&plan.whole, GpuOptions::default(), environment)?;
        stopwatch.end_phase("opening the device");
        let exports = (keep == Keep::Tables).then_some(&plan.exports);
        let events = EventLoop::new(resources, &plan.whole, &plan.simulation, exports, threads)?;
        stopwatch.end_phase("compiling the stages");
        Ok(Self { job, plan, environment, stopwatch, events, cut_flow, cut_flow_time, contradictions })
    }

    /// Runs the events that no earlier run into this folder has done.
    fn work_through<'d>(&mut self, destination: &'d Destination, sums: &mut Sums) -> Result<Output<'d>> {
        let RunPlan { simulation, outline, criteria, .. } = self.plan;
        let fingerprint = (self.job.compute.fingerprint(&destination.guard, self.events.engine.gpu()))
            .with("settings", (&simulation.info, &outline.info, criteria));
        let environment = self.environment;
        let meter = environment.counting("events", Some(simulation.count()));
        let resumable = Resumable { destination, fingerprint, meter: &meter, messages: environment.messages() };
        resumable.work_through(simulation.numbers().map(Ok), sums, |numbers, output, sums| {
            self.stopwatch.end_phase("opening files, keeping checkpoints");
            self.work_on(numbers, sums, &meter, |numbers, tables| output.write(numbers, tables))
        })
    }

    /// Runs some events, and adds them to the sums.
    fn work_on(
        &mut self,
        numbers: Stretch<u64>,
        sums: &mut Sums,
        meter: &Meter,
        write: impl FnMut(&[u64], [Vec<NamedBatch>; 2]) -> Result<()>,
    ) -> Result<()> {
        self.events.process(numbers, &mut sums.totals, meter, write)?;
        self.events.times.wall_seconds += self.stopwatch.end_phase("running the events");
        gather_figures(&mut self.events.engine, &self.plan.criteria, &mut sums.tally, &mut sums.study);
        self.stopwatch.end_phase("adding up the figures");
        Ok(())
    }

    /// Gives the warnings, and notes them for `run.json`.
    fn conclude(&mut self, sums: &mut Sums) -> Result<()> {
        let messages = self.environment.messages();
        if let Some(contradictions) = self.contradictions.take() {
            join(contradictions)?.into_iter().for_each(|warning| messages.warn(warning));
        }
        conclude(&mut sums.totals.info, HitSource::Simulator, &self.events.engine, &self.plan.explanations, messages);
        Ok(())
    }

    fn finish(self, sums: Sums, scope: &'scope Scope<'scope, 'a>) -> Result<RunOutcome> {
        let Self { job, plan, environment, mut stopwatch, events, cut_flow, cut_flow_time, .. } = self;
        let EventLoop { engine, times: event_loop, .. } = events;
        // A driver takes a while to close a GPU, in which the report can be drawn.
        let closing = scope.spawn(move || drop(engine));
        let info = sums.totals.info;
        let mut evaluation = Evaluation { report: Report(sums.tally), study: sums.study };
        job.criteria.add_figures(&mut evaluation);

        let (scenario, chain) = (&plan.simulation.scenario_name, &plan.chain_name);
        let (mut page, mut beside) = (None, Vec::new());
        if let Some(cut_flow) = cut_flow {
            let cut_flow = environment.while_busy("following the cuts", || join(cut_flow));
            environment.context.interrupt.check()?;
            stopwatch.end_phase("waiting for the cut flow");
            beside.push(("following the cuts", cut_flow_time.seconds()));
            let subject = Subject {
                name: format!("{scenario}, chain {chain}"),
                evaluation: &evaluation,
                reconstruction: Some(&info),
                simulation: Some(&plan.simulation.info),
                cut_flow: cut_flow.map_err(|error| error.to_string()),
            };
            page = Some(subject.page());
            stopwatch.end_phase(DRAWING);
        }
        join(closing);
        stopwatch.end_phase("closing the device");

        let detector = &plan.simulation.detector.description.name;
        let heading = format!("Scenario {scenario} in {detector}, chain {chain}, on {}", info.device);
        let times = RunTimes { stopwatch, event_loop, beside };
        Ok(RunOutcome { heading, evaluation, info, page, times, written: Vec::new() })
    }
}

fn join<T>(thread: ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| resume_unwind(panic))
}
