//! `helixa evaluate`, and what `run`, `display` and `compare` share with it.

use std::path::{Path, PathBuf};

use helixa_core::Result;

use super::console;
use super::writing::{Overwrite, write_documents};
use helixa_analysis::evaluate::{Criteria, Evaluation, Stored, is_tpc};
use helixa_analysis::page::Page;
use helixa_analysis::report::{CutFlow, Replay, Subject};
use helixa_io::events::truth::read_truth;
use helixa_io::events::unit::Unit;
use helixa_io::folder::is_table;
use helixa_io::store::Guard;

/// The names under a folder that `run` wrote.
pub const SIMULATION: &str = "sim";
pub const RECONSTRUCTION: &str = "reco";
pub const REPORT: &str = "report.html";

#[derive(clap::Args)]
pub struct Evaluate {
    /// The folder with the hits and their truth
    input: PathBuf,
    /// The folder that `reconstruct` wrote, or a file with another program's table `track_hits`
    #[arg(value_name = "RECO_DIR")]
    reconstruction: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Where the report goes, with its numbers beside it as JSON [default: RECO_DIR/report.html]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Only print the figures
    #[arg(long, conflicts_with = "output")]
    no_report: bool,
    #[command(flatten)]
    overwrite: Overwrite,
    #[command(flatten)]
    criteria: CriteriaOptions,
}

/// Which particles count, and when a track has found one.
#[derive(clap::Args)]
pub struct CriteriaOptions {
    /// Which particles count, and when a track has found one: cms, acts, trackml or alice, and then changes such as
    /// min_pt=0.5,purity=1 [default: cms, and alice in a TPC]
    #[arg(long, value_name = "PRESET,KEY=VALUE", value_delimiter = ',')]
    criteria: Vec<String>,
}

impl CriteriaOptions {
    /// The criteria that were asked for, starting from `usual`, such as [`Criteria::usual`].
    pub fn resolve(&self, usual: Criteria) -> Result<Criteria> {
        usual.changed_by(&self.criteria)
    }

    /// Adds the figures by these criteria to those that are printed, if any were asked for.
    pub fn add_figures(&self, evaluation: &mut Evaluation) {
        if !self.criteria.is_empty() {
            evaluation.report.0.add_totals(&evaluation.study);
        }
    }
}

/// The simulation and the reconstruction in a folder that `run` wrote.
pub fn parts_of_run(folder: &Path) -> Option<[PathBuf; 2]> {
    Some([SIMULATION, RECONSTRUCTION].map(|part| folder.join(part)))
        .filter(|parts| parts.iter().all(|part| part.is_dir()))
}

/// The files of the reports on what a folder holds, which may be a part of a run.
pub fn reports_on(folder: &Path) -> Vec<PathBuf> {
    let run =
        folder.parent().filter(|run| parts_of_run(run).is_some_and(|parts| parts.iter().any(|own| own == folder)));
    let around = run.into_iter().flat_map(|run| [run.to_owned(), run.join(RECONSTRUCTION)]);
    let folders = around.filter(|other| other != folder).chain([folder.to_owned()]);
    let targets = folders.flat_map(|folder| Page::targets(&folder.join(REPORT))).flatten();
    targets.filter(|target| target.holds_ours()).map(|target| target.path).collect()
}

/// The figures do not depend on the report, so one that nobody named may fail with a warning. Returns whether it is written.
pub fn write_report_if_possible(subject: &Subject, path: &Path, guard: &Guard) -> bool {
    let drawn = subject.page().documents(path).and_then(|documents| guard.redraw(documents));
    drawn.inspect_err(|error| console::message(format!("warning: no report: {error}"))).is_ok()
}

pub fn evaluate(arguments: &Evaluate) -> Result<()> {
    let Evaluate { input, reconstruction, .. } = arguments;
    // A misspelt criterion is refused before the long read.
    arguments.criteria.resolve(Criteria::default())?;
    let guard = arguments.overwrite.guard().reading_events(input).reading_results(reconstruction);
    arguments.output.iter().try_for_each(|path| guard.check(&Page::targets(path)?))?;
    let (mut truths, stored, mut evaluation) = console::while_busy("evaluating", || {
        let (truths, stored) =
            (read_truth(input, true, crate::cli::console::context())?, Stored::read(reconstruction, input)?);
        let criteria = arguments.criteria.resolve(Criteria::usual(is_tpc(&truths)))?;
        stored.evaluate(&truths, &criteria, |_, _| ()).map(|evaluation| (truths, stored, evaluation))
    })?;
    arguments.criteria.add_figures(&mut evaluation);
    if let Some(count) = stored.info.as_ref().map(|info| info.stopped_events.len()).filter(|&count| count > 0) {
        console::message(format!("warning: events stopped at a work limit, whose particles count as missed: {count}"));
    }
    if let Some(unit) = stored.info.as_ref().and_then(|info| info.unit).filter(|&unit| unit != Unit::Mm) {
        console::message(format!("note: the hits were in {unit}, but the truth is taken to be in mm"));
    }
    if !arguments.no_report {
        let numbers: Vec<_> = truths.keys().copied().collect();
        let cut_flow = stored.info.as_ref().ok_or_else(|| "no run.json gives the chain".to_owned()).and_then(|info| {
            let explain =
                |replay| CutFlow::of(&replay, &evaluation.study.criteria, helixa_core::context::Threads::all_cores());
            let replayed = || {
                Replay::read(
                    input,
                    info,
                    &mut truths,
                    &numbers,
                    CutFlow::ENOUGH_HITS,
                    |detector| {
                        crate::config::Config::default().chain_from("of run.json", info.settings.clone(), detector)
                    },
                    crate::cli::console::context(),
                )
                .and_then(explain)
            };
            console::while_busy("following the cuts", replayed).map_err(|error| error.to_string())
        });
        let (name, simulation) = (reconstruction.display().to_string(), stored.source.as_ref());
        let subject =
            Subject { name, evaluation: &evaluation, reconstruction: stored.info.as_ref(), simulation, cut_flow };
        let beside =
            if is_table(reconstruction) { reconstruction.with_extension(REPORT) } else { reconstruction.join(REPORT) };
        let guard = guard.reading(stored.info.iter().flat_map(|info| &info.modules));
        let is_written = match &arguments.output {
            Some(path) => write_documents(&guard, subject.page().documents(path)?).map(|()| true)?,
            None => write_report_if_possible(&subject, &beside, &guard),
        };
        if is_written {
            console::message(format!("report: {}", arguments.output.as_ref().unwrap_or(&beside).display()));
        }
    }
    if !arguments.json {
        return console::print(evaluation.report);
    }
    console::print(format!("{:#}\n", evaluation.report.json()))
}
