//! Runs each command's job, and prints its outcome.

use helixa_analysis::page::significant;
use helixa_core::{Error, Result};
use helixa_io::dataset::Dataset;

use super::arguments::{
    Align, Bench, Command, Compare, Detector, Display, Evaluate, Explain, Profile, Reconstruct, Run, Simulate, Tune,
};
use super::console::{print, print_json};
use super::{listings, run_times, times};
use crate::job::{Definition, Environment, EvaluateJob, RunOutcome, ScanJob};

const PRINTING: &str = "printing the figures";

pub fn dispatch(command: Command, environment: &Environment) -> Result<()> {
    match command {
        Command::Run(arguments) if arguments.scan.is_empty() => run(arguments, environment),
        Command::Run(arguments) => scan(arguments, environment),
        Command::Detector(arguments) => detector(arguments, environment),
        Command::Simulate(arguments) => simulate(arguments, environment),
        Command::Reconstruct(arguments) => reconstruct(arguments, environment),
        Command::Align(arguments) => align(arguments, environment),
        Command::Evaluate(arguments) => evaluate(arguments, environment),
        Command::Bench(arguments) => bench(arguments, environment),
        Command::Profile(arguments) => profile(arguments, environment),
        Command::Explain(arguments) => explain(arguments, environment),
        Command::Tune(arguments) => tune(arguments, environment),
        Command::Compare(arguments) => compare(arguments, environment),
        Command::Display(arguments) => display(arguments, environment),
        Command::Config(arguments) => print(listings::config(arguments, environment)?),
        Command::Devices => print(listings::devices()),
        Command::Completions { shell } => print(listings::completions(shell, &environment.registry)),
    }
}

/// A low rate keeps three digits.
fn rate_text(rate: f64) -> String {
    if rate < 10.0 { significant(rate) } else { format!("{rate:.1}") }
}

fn run(arguments: Run, environment: &Environment) -> Result<()> {
    let (keep, as_json) = (arguments.keep(), arguments.json);
    let (job, folder) = arguments.job()?;
    let RunOutcome { heading, evaluation, mut times, written, .. } = job.to_folder(&folder, keep, environment)?;
    if as_json {
        let mut figures = evaluation.report.json();
        times.stopwatch.end_phase(PRINTING);
        figures["events_per_second"] = times.events_per_second().into();
        return print_json(&figures);
    }
    print(format!("{heading}\n\n{}", evaluation.report))?;
    times.stopwatch.end_phase(PRINTING);
    print(run_times::text(&times))?;
    let mut written: Vec<_> = written.iter().map(|path| path.display().to_string()).collect();
    let last = written.pop().unwrap_or_default();
    let (seconds, rate) = (times.stopwatch.total().wall_seconds, times.events_per_second());
    print(format!("\nWrote {} and {last} in {seconds:.1} s, at {} events/s.\n", written.join(", "), rate_text(rate)))
}

fn detector(arguments: Detector, environment: &Environment) -> Result<()> {
    let as_json = arguments.json;
    let outcome = arguments.job()?.run(environment)?;
    if as_json { print_json(&outcome.page.json()) } else { print(outcome.text) }
}

fn scan(arguments: Run, environment: &Environment) -> Result<()> {
    let (as_json, axes) = (arguments.json, arguments.scan.clone());
    let (job, folder) = arguments.job()?;
    let outcome = ScanJob::parse(job, folder, &axes)?.run(environment)?;
    if as_json {
        return print_json(&outcome.sweep.page().json());
    }
    print(format!("{}\nWrote {}, with scan.json and scan.csv.\n", outcome.sweep.text(), outcome.page.display()))
}

fn simulate(arguments: Simulate, environment: &Environment) -> Result<()> {
    let (job, folder) = arguments.job()?;
    let outcome = job.to_folder(&folder, environment)?;
    print(format!("{} events with {} {} in {}\n", outcome.events, outcome.hits, outcome.table, folder.path.display()))
}

fn reconstruct(arguments: Reconstruct, environment: &Environment) -> Result<()> {
    super::allocator::keep_freed_memory();
    let input = arguments.input.clone();
    let (job, folder) = arguments.job()?;
    let outcome = job.to_folder(Dataset::Path(&input), &folder, environment)?;
    let found = match ["tracks", "vertices", "seeds", "links"].map(|table| outcome.rows.get(table)) {
        [None, _, Some(seeds), _] => format!(" and {seeds} seeds"),
        [None, _, _, Some(links)] => format!(" and the links of {links} clusters"),
        [tracks, vertices, ..] => format!(", {} tracks and {} vertices", tracks.unwrap_or(&0), vertices.unwrap_or(&0)),
    };
    outcome.layers.iter().try_for_each(|table| print(format!("{table}\n")))?;
    print(format!("{} events{found} in {}\n", outcome.events, folder.path.display()))
}

fn align(arguments: Align, environment: &Environment) -> Result<()> {
    let (input, as_json) = (arguments.input.clone(), arguments.json);
    let (job, folder) = arguments.job()?;
    let outcome = job.to_folder(Dataset::Path(&input), &folder, environment)?;
    if as_json {
        return print_json(&outcome.page.json());
    }
    let folder = folder.path.display();
    print(format!(
        "{}\nWrote {folder}/alignment.html. Give `--modules {folder}/modules` to use the aligned modules.\n",
        outcome.text
    ))
}

fn evaluate(arguments: Evaluate, environment: &Environment) -> Result<()> {
    let (input, reconstruction, as_json) = (arguments.input.clone(), arguments.reconstruction.clone(), arguments.json);
    let reconstruction = reconstruction.ok_or_else(|| EvaluateJob::lacks_reconstruction(&input))?;
    let outcome = arguments.job().run(Dataset::Path(&input), Dataset::Path(&reconstruction), environment)?;
    let report = outcome.evaluation.report;
    if as_json { print_json(&report.json()) } else { print(report) }
}

fn bench(arguments: Bench, environment: &Environment) -> Result<()> {
    let (input, as_json) = (arguments.input.clone(), arguments.json);
    let outcome = arguments.job()?.run(Dataset::Path(&input), environment)?;
    if as_json {
        let mut json = serde_json::to_value(&outcome).map_err(Error::failure)?;
        json["stages"] = times::json(&outcome.times, outcome.timed_events);
        return print_json(&json);
    }
    let (rate, hit_rate, latency) = (outcome.events_per_second, outcome.hits_per_second, &outcome.batch_latency_ms);
    print(format!("{} events/s and {hit_rate:.3e} hits/s on {}\n", rate_text(rate), outcome.device))?;
    print(format!(
        "{} events in {:.2} s, {:.1} tracks each; threads: {}, batch: {}\n",
        outcome.events, outcome.seconds, outcome.tracks_per_event, outcome.threads, outcome.batch
    ))?;
    print(format!(
        "a batch takes {:.3} ms in the median, and {:.3} ms at the 99th percentile\n",
        latency.median, latency.p99
    ))?;
    print(times::text(&outcome.times, outcome.timed_events))
}

fn profile(arguments: Profile, environment: &Environment) -> Result<()> {
    let (input, as_json) = (arguments.input.clone(), arguments.json);
    let outcome = arguments.job()?.run(input.as_ref().map(Dataset::from), environment)?;
    if as_json { print_json(&outcome.profile) } else { print(&outcome.profile) }?;
    outcome.verdict()
}

fn explain(arguments: Explain, environment: &Environment) -> Result<()> {
    let (input, as_json, listed) = (arguments.input.clone(), arguments.json, arguments.list);
    let explanation = arguments.job()?.run(Dataset::Path(&input), environment)?;
    if as_json { print_json(&explanation.json()) } else { print(explanation.text(listed)) }
}

fn tune(arguments: Tune, environment: &Environment) -> Result<()> {
    let (input, as_json) = (arguments.input.clone(), arguments.json);
    let (goal, job) = (arguments.design.goal(), arguments.job()?);
    let outcome = match goal {
        Some(goal) => job.run_on_detector(&Definition::Named(input.display().to_string()), &goal, environment)?,
        None => job.run(Dataset::Path(&input), environment)?,
    };
    if as_json {
        print_json(&outcome.page.json())?;
    } else {
        print(format!(
            "{}\nWrote {} and {}.\n",
            outcome.text,
            outcome.chain_file.display(),
            outcome.page_file.display()
        ))?;
    }
    outcome.verdict()
}

fn compare(arguments: Compare, environment: &Environment) -> Result<()> {
    let as_json = arguments.json;
    let outcome = arguments.job().run(environment)?;
    if as_json { print_json(&outcome.page.json()) } else { print(outcome.comparison.text()) }?;
    outcome.verdict()
}

fn display(arguments: Display, environment: &Environment) -> Result<()> {
    let outcome = arguments.job()?.run(environment)?;
    print(format!("Event {} with {} hits in {}\n", outcome.event, outcome.hits, outcome.page.display()))
}
