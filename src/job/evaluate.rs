//! `evaluate`: a reconstruction against the truth of its input.

use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use helixa_analysis::evaluate::{Criteria, Evaluation, Evaluator, Stored, TrackKind};
use helixa_analysis::explain::ranking::MOST_HITS;
use helixa_analysis::page::Page;
use helixa_analysis::report::{CutFlow, Replay, Sample, Subject};
use helixa_core::context::Messages;
use helixa_core::detector::Detector;
use helixa_core::{Error, Result};
use helixa_io::dataset::Dataset;
use helixa_io::events::truth::{TruthReader, has_truth};
use helixa_io::folder::is_table;
use helixa_io::run_json::RunInfo;
use helixa_io::store::Guard;
use helixa_io::unit::Unit;

use super::environment::Environment;
use super::output::write_documents;
use super::run_folder::{REPORT, parts_of_run};
use crate::config::Config;

/// Which particles count, and when a track has found one: presets and `key=value`, applied in their order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CriteriaChoice(pub Vec<String>);

impl CriteriaChoice {
    /// Starts from the usual criteria for the kind of detector.
    pub fn resolve(&self, kind: TrackKind) -> Result<Criteria> {
        Criteria::usual(kind).changed_by(&self.0)
    }

    /// Adds the figures by these criteria to the standard ones, if any criteria were chosen.
    pub(super) fn add_figures(&self, evaluation: &mut Evaluation) {
        if !self.0.is_empty() {
            evaluation.report.0.add_totals(&evaluation.study);
        }
    }
}

/// Where the report goes.
#[derive(Clone, Debug, Default)]
pub enum ReportTarget {
    /// None is drawn, which is quicker.
    #[default]
    Nowhere,
    /// It is only returned.
    Memory,
    /// It is written into the reconstruction's folder, or beside its file.
    Beside,
    File(PathBuf),
}

#[derive(Clone, Debug, Default)]
pub struct EvaluateJob {
    pub criteria: CriteriaChoice,
    pub report: ReportTarget,
    pub force: bool,
}

pub struct EvaluateOutcome {
    pub evaluation: Evaluation,
    pub page: Option<Page>,
}

impl EvaluateJob {
    /// The error for a command line that names only one folder.
    pub fn lacks_reconstruction(input: &Path) -> Error {
        whole_run_error(input).unwrap_or_else(|| {
            let input = input.display();
            Error::input(format!("the reconstruction is missing; type `helixa evaluate {input} RECO_DIR`"))
        })
    }

    /// `reconstruction` may also be another program's table `track_hits`.
    pub fn run(&self, input: Dataset, reconstruction: Dataset, environment: &Environment) -> Result<EvaluateOutcome> {
        // A misspelt criterion, or a report that cannot be written, is refused before the long read.
        self.criteria.resolve(TrackKind::Helices)?;
        refuse_whole_run(input).and_then(|()| refuse_whole_run(reconstruction))?;
        let guard = input.path().into_iter().fold(Guard::new(self.force), Guard::reading_events);
        let guard = reconstruction.path().into_iter().fold(guard, Guard::reading_results);
        if let ReportTarget::File(path) = &self.report {
            guard.check(&Page::targets(path)?)?;
        }

        let context = &environment.context;
        let truth = environment.while_busy("reading the truth", || TruthReader::open(input, true, context))?;
        let stored = Stored::open(reconstruction, input)?;
        let evaluator = Evaluator::new(&stored, &truth, &self.criteria.resolve(stored.kind(truth.is_tpc()))?, context)?;
        let has_report = !matches!(self.report, ReportTarget::Nowhere);
        let chain_info = stored.info.as_ref().filter(|_| has_report);
        let (mut evaluation, cut_flow) = environment.while_busy("evaluating", || match chain_info {
            Some(info) => evaluate_and_follow_cuts(&evaluator, input, info, environment),
            None => Ok((evaluator.evaluate(context)?, Err("no run.json gives the chain".to_owned()))),
        })?;
        self.criteria.add_figures(&mut evaluation);
        stored.info.iter().for_each(|info| tell_of_reconstruction(info, environment.messages()));
        if !has_report {
            return Ok(EvaluateOutcome { evaluation, page: None });
        }

        environment.context.interrupt.check()?;
        let subject = Subject {
            name: reconstruction.path().map_or("tables in memory".to_owned(), |path| path.display().to_string()),
            evaluation: &evaluation,
            reconstruction: stored.info.as_ref(),
            simulation: stored.source.as_ref(),
            cut_flow,
        };
        let page = subject.page();
        let guard = guard.reading(stored.info.iter().flat_map(|info| &info.modules));
        self.write_report(&page, reconstruction, &guard, environment)?;
        Ok(EvaluateOutcome { evaluation, page: Some(page) })
    }

    fn write_report(
        &self,
        page: &Page,
        reconstruction: Dataset,
        guard: &Guard,
        environment: &Environment,
    ) -> Result<()> {
        let written = match (&self.report, reconstruction.path()) {
            (ReportTarget::File(path), _) => {
                write_documents(guard, page.documents(path)?, environment)?;
                Some(path.clone())
            }
            (ReportTarget::Beside, Some(path)) => {
                let beside = if is_table(path) { path.with_extension(REPORT) } else { path.join(REPORT) };
                write_report_if_possible(page, &beside, guard, environment.messages()).then_some(beside)
            }
            _ => None,
        };
        written.iter().for_each(|path| environment.messages().status(format!("report: {}", path.display())));
        Ok(())
    }
}

/// A folder may hold events or results of its own beside the two parts of a run, and is then taken for those.
fn refuse_whole_run(given: Dataset) -> Result<()> {
    let has_own_tables = || has_truth(given).unwrap_or(false) || given.info().is_ok_and(|info| info.is_some());
    given.path().and_then(whole_run_error).filter(|_| !has_own_tables()).map_or(Ok(()), Err)
}

/// Says what to type in place of a folder, if `run` wrote it.
fn whole_run_error(folder: &Path) -> Option<Error> {
    let [simulation, reconstruction] = parts_of_run(folder)?;
    let command = format!("helixa evaluate {} {}", simulation.display(), reconstruction.display());
    Some(Error::input(format!("this folder holds a whole run; type `{command}`")).at(folder.display()))
}

fn tell_of_reconstruction(info: &RunInfo, messages: &Messages) {
    if let stopped @ 1.. = info.stopped_events.len() {
        messages.warn(format!(
            "{stopped} of {} events reached a work limit in this reconstruction, so all their particles count as missed. \
             The `warnings` in its run.json name the setting that raises the limit.",
            info.events
        ));
    }
    if let Some(unit) = info.unit.filter(|&unit| unit != Unit::Mm) {
        messages.note(format!("the hits were in {unit}, but the truth is taken to be in mm"));
    }
}

/// Follows the cuts in the first events while all events are evaluated. Returns the cut flow, or why there is none.
fn evaluate_and_follow_cuts(
    evaluator: &Evaluator,
    input: Dataset,
    info: &RunInfo,
    environment: &Environment,
) -> Result<(Evaluation, Result<CutFlow, String>)> {
    // These messages wait, so that the order of all messages is always the same.
    let mut aside = environment.clone();
    aside.context.messages = Messages::default();
    let follow = || follow_cuts(evaluator, input, info, &aside);
    let held_before = evaluator.truth.held_tables();
    let (evaluation, mut cut_flow) = std::thread::scope(|scope| {
        let following = scope.spawn(follow);
        let evaluation = evaluator.evaluate(&environment.context);
        (evaluation, following.join().unwrap_or_else(|panic| resume_unwind(panic)))
    });
    let evaluation = evaluation?;
    // A table has turned out not to be in order, so the first events may have lacked some of their truth.
    if evaluator.truth.held_tables() > held_before {
        cut_flow = follow();
    }
    aside.messages().lines().into_iter().for_each(|line| environment.messages().status(line));
    Ok((evaluation, cut_flow.map_err(|error| error.to_string())))
}

fn follow_cuts(evaluator: &Evaluator, input: Dataset, info: &RunInfo, environment: &Environment) -> Result<CutFlow> {
    let Evaluator { truth, criteria, beam, .. } = evaluator;
    let mut replay = replay(input, info, truth, Sample { among: None, enough_hits: MOST_HITS }, environment)?;
    replay.events.iter_mut().for_each(|event| event.beam = *beam);
    replay.events.iter().try_for_each(|event| criteria.check_truth(&event.truth.unknown))?;
    let Replay { detector, chain, events } = &replay;
    let interrupt = &environment.context.interrupt;
    let event_at = |index: usize| interrupt.check().map(|()| &events[index]);
    CutFlow::of((chain, detector), (events.len(), event_at), criteria, environment.threads())
}

/// Some events of a stored reconstruction, with the chain that its `run.json` describes.
pub(super) fn replay(
    input: Dataset,
    info: &RunInfo,
    truth: &TruthReader,
    sample: Sample,
    environment: &Environment,
) -> Result<Replay> {
    let config = Config::unchanged(&environment.registry);
    let chain_for = |detector: &Arc<Detector>| config.chain_from("of run.json", info.settings.clone(), detector);
    Replay::read(input, info, truth, sample, chain_for, &environment.context)
}

/// The figures do not depend on the report, so one that the user has not named may fail with only a warning.
pub(super) fn write_report_if_possible(page: &Page, path: &Path, guard: &Guard, messages: &Messages) -> bool {
    let written = page.documents(path).and_then(|documents| guard.redraw(documents));
    if let Err(error) = &written {
        messages.warn(format!(
            "no report was written, though the figures are complete: {error}. `evaluate -o FILE` writes it elsewhere."
        ));
    }
    written.is_ok()
}
