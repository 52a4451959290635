//! `helixa compare`.

use std::path::{Path, PathBuf};

use helixa_core::gpu::{Gpu, GpuOptions, adapters};
use helixa_core::{Error, Result};

use super::console;
use super::evaluate::{CriteriaOptions, RECONSTRUCTION, parts_of_run};
use super::writing::{Overwrite, write_documents};
use helixa_analysis::compare::{Comparison, Side, Stages, Threshold};
use helixa_analysis::evaluate::{Criteria, Stored, is_tpc};
use helixa_analysis::page::Page;
use helixa_analysis::report::Replay;
use helixa_io::events::truth::{ByEvent, EventTruth, read_truth};

#[derive(clap::Args)]
pub struct Compare {
    /// The reference: a folder that `run` or `reconstruct` wrote, or a file with another program's table `track_hits`
    a: PathBuf,
    /// The same for what is compared with it
    b: PathBuf,
    /// The hits and truth for a side that `run` did not write [default: those of the other side]
    #[arg(long)]
    input: Option<PathBuf>,
    /// Their names in the plots [default: their paths]
    #[arg(long, value_name = "A,B", value_parser = two_labels)]
    labels: Option<[String; 2]>,
    /// End with status 1 if efficiency, fake or duplicate rate differ by more than so many points. FIGURE=0.5 limits
    /// any one figure, FIGURE=-0.5 only its fall, and FIGURE=+0.5 only its rise
    #[arg(long, value_name = "[FIGURE=]LIMIT", value_delimiter = ',')]
    threshold: Vec<Threshold>,
    /// The page to write, with its numbers beside it as JSON
    #[arg(short, long, value_name = "FILE", default_value = "compare.html")]
    output: PathBuf,
    /// Print those numbers
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    overwrite: Overwrite,
    #[command(flatten)]
    criteria: CriteriaOptions,
}

fn two_labels(text: &str) -> Result<[String; 2], &'static str> {
    text.split_once(',')
        .map(|(a, b)| [a, b].map(|label| label.trim().to_owned()))
        .ok_or("expected two names with a comma between them")
}

/// A side's input, if it is of a `run`, and its reconstruction.
fn locate(side: &Path) -> (Option<PathBuf>, PathBuf) {
    let around = side.parent().filter(|_| side.ends_with(RECONSTRUCTION));
    match parts_of_run(side).or_else(|| parts_of_run(around?)) {
        Some([simulation, reconstruction]) => (Some(simulation), reconstruction),
        None => (None, side.to_owned()),
    }
}

impl Compare {
    /// With the truth of B's input.
    fn evaluate(&self) -> Result<(Comparison, ByEvent<EventTruth>)> {
        let [(own_a, a), (own_b, b)] = [&self.a, &self.b].map(|side| locate(side));
        if self.input.is_some() && own_a.is_some() && own_b.is_some() {
            return Err(Error::input("`--input` has no use: `run` wrote both sides, so each has its own"));
        }
        let shared = self.input.as_ref().or(own_a.as_ref()).or(own_b.as_ref());
        let shared = shared.ok_or_else(|| Error::input("give `--input`: neither side is a folder that `run` wrote"))?;
        let [input_a, input_b] = [&own_a, &own_b].map(|own| own.as_ref().unwrap_or(shared));
        let [label_a, label_b] =
            self.labels.clone().unwrap_or_else(|| [&self.a, &self.b].map(|side| side.display().to_string()));
        let (stored_a, stored_b) = (Stored::read(&a, input_a)?, Stored::read(&b, input_b)?);
        let mut truths = read_truth(input_a, true, crate::cli::console::context())?;
        let criteria = self.criteria.resolve(Criteria::usual(is_tpc(&truths)))?;
        let side_a = Side::new(label_a, stored_a, &truths, &criteria)?;
        if input_b != input_a {
            truths.clear();
            truths = read_truth(input_b, true, crate::cli::console::context())?;
        }
        Ok((Comparison::new([side_a, Side::new(label_b, stored_b, &truths, &criteria)?]), truths))
    }
}

/// Takes the events in which the tracks differ, if there are any, and the GPU that one side had, if it is here.
fn compare_stages(comparison: &Comparison, mut truths: ByEvent<EventTruth>) -> Option<Result<Stages>> {
    let (info, differing) = (comparison.common_settings()?, &comparison.agreement.as_ref()?.differing_events);
    let numbers = if differing.is_empty() { truths.keys().copied().collect() } else { differing.clone() };
    let was_used =
        |device: String| comparison.sides.iter().flat_map(|side| &side.stored.info).any(|own| own.device == device);
    let gpu = match adapters().into_iter().find(|adapter| was_used(adapter.to_string())) {
        Some(adapter) => Gpu::open(adapter, GpuOptions::default()),
        None => Gpu::open_best(GpuOptions::default()),
    };
    Some(gpu.and_then(|gpu| {
        let input = &comparison.sides[1].stored.input;
        Stages::compare(
            &Replay::read(
                input,
                info,
                &mut truths,
                &numbers,
                Stages::ENOUGH_HITS,
                |detector| crate::config::Config::default().chain_from("of run.json", info.settings.clone(), detector),
                crate::cli::console::context(),
            )?,
            &gpu,
            crate::Program::running().map_or(&[][..], |program| &program.tables),
        )
    }))
}

pub fn compare(arguments: &Compare) -> Result<()> {
    let mut guard = arguments.overwrite.guard();
    for (input, reconstruction) in [&arguments.a, &arguments.b].map(|side| locate(side)) {
        let inputs = input.iter().chain(&arguments.input);
        guard = inputs.fold(guard.reading_results(&reconstruction), |guard, input| guard.reading_events(input));
    }
    guard.check(&Page::targets(&arguments.output)?)?;
    let (mut comparison, truths) = console::while_busy("evaluating", || arguments.evaluate())?;
    let breaches = comparison.breaches(&arguments.threshold)?;
    let stages = console::while_busy("running each stage on both backends", || compare_stages(&comparison, truths));
    comparison.stages = stages.map(|stages| stages.map_err(|error| error.to_string()));
    let page = comparison.page(&breaches);
    let modules = comparison.sides.iter().flat_map(|side| &side.stored.info).flat_map(|info| &info.modules);
    write_documents(&guard.reading(modules), page.documents(&arguments.output)?)?;
    console::message(format!("plots: {}", arguments.output.display()));
    console::print(if arguments.json { format!("{:#}\n", page.json()) } else { comparison.text() })?;
    if breaches.is_empty() {
        Ok(())
    } else {
        Err(Error::failure(format!("B is beyond the threshold: {}", breaches.join("; "))))
    }
}
