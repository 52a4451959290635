//! `compare`: two reconstructions side by side.

use std::path::{Path, PathBuf};

use helixa_analysis::compare::{Comparison, Side, Stages, Threshold};
use helixa_analysis::evaluate::{Stored, is_tpc};
use helixa_analysis::page::Page;
use helixa_core::gpu::{Gpu, GpuOptions, adapters};
use helixa_core::{Error, Result};
use helixa_io::events::truth::{ByEvent, EventTruth, read_truth};
use helixa_io::store::Guard;

use super::environment::Environment;
use super::evaluate::{CriteriaChoice, replay};
use super::output::write_documents;
use super::run_folder::{RECONSTRUCTION, parts_of_run};

#[derive(Clone, Debug)]
pub struct CompareJob {
    /// The reference, and what is compared with it.
    pub sides: [PathBuf; 2],
    /// The hits and truth for a side that `run` did not write.
    pub input: Option<PathBuf>,
    pub labels: Option<[String; 2]>,
    pub thresholds: Vec<Threshold>,
    pub criteria: CriteriaChoice,
    /// The page.
    pub output: PathBuf,
    pub force: bool,
}

pub struct CompareOutcome {
    pub comparison: Comparison,
    pub page: Page,
    breaches: Vec<String>,
}

impl CompareOutcome {
    /// Fails if the sides differ by more than a threshold.
    pub fn verdict(&self) -> Result<()> {
        if self.breaches.is_empty() {
            return Ok(());
        }
        Err(Error::failure(format!("B is beyond the threshold: {}", self.breaches.join("; "))))
    }
}

/// Where the tables of one side are.
struct Location {
    /// Only a side that `run` wrote has its own.
    input: Option<PathBuf>,
    reconstruction: PathBuf,
}

impl Location {
    fn of(side: &Path) -> Self {
        let around = side.parent().filter(|_| side.ends_with(RECONSTRUCTION));
        match parts_of_run(side).or_else(|| parts_of_run(around?)) {
            Some([simulation, reconstruction]) => Self { input: Some(simulation), reconstruction },
            None => Self { input: None, reconstruction: side.to_owned() },
        }
    }
}

impl CompareJob {
    pub fn run(&self, environment: &Environment) -> Result<CompareOutcome> {
        let locations = self.sides.each_ref().map(|side| Location::of(side));
        let mut guard = Guard::new(self.force);
        for location in &locations {
            guard = guard.reading_results(&location.reconstruction);
            guard = location.input.iter().chain(&self.input).fold(guard, |guard, input| guard.reading_events(input));
        }
        guard.check(&Page::targets(&self.output)?)?;

        let (mut comparison, truths) =
            environment.while_busy("evaluating", || self.evaluate(&locations, environment))?;
        let breaches = comparison.breaches(&self.thresholds)?;
        let by_stage = || Ok(compare_stages(&comparison, truths, environment));
        let stages = environment.while_busy("running each stage on both backends", by_stage)?;
        comparison.stages = stages.map(|stages| stages.map_err(|error| error.to_string()));

        let page = comparison.page(&breaches);
        let modules = comparison.sides.iter().flat_map(|side| &side.stored.info).flat_map(|info| &info.modules);
        write_documents(&guard.reading(modules), page.documents(&self.output)?, environment)?;
        environment.messages().status(format!("plots: {}", self.output.display()));
        Ok(CompareOutcome { comparison, page, breaches })
    }

    /// Also returns the truth of the second side's input.
    fn evaluate(&self, [a, b]: &[Location; 2], environment: &Environment) -> Result<(Comparison, ByEvent<EventTruth>)> {
        if self.input.is_some() && a.input.is_some() && b.input.is_some() {
            return Err(Error::input("`--input` has no use: `run` wrote both sides, so each has its own"));
        }
        let shared = self.input.as_ref().or(a.input.as_ref()).or(b.input.as_ref());
        let shared = shared.ok_or_else(|| Error::input("give `--input`: neither side is a folder that `run` wrote"))?;
        let [input_a, input_b] = [a, b].map(|side| side.input.as_ref().unwrap_or(shared));
        let paths = || self.sides.each_ref().map(|side| side.display().to_string());
        let [label_a, label_b] = self.labels.clone().unwrap_or_else(paths);
        let stored_a = Stored::read(&a.reconstruction, input_a)?;
        let stored_b = Stored::read(&b.reconstruction, input_b)?;

        let mut truths = read_truth(input_a, true, &environment.context)?;
        let criteria = self.criteria.resolve(is_tpc(&truths))?;
        let side_a = Side::new(label_a, stored_a, &truths, &criteria)?;
        if input_b != input_a {
            // The two need not be in memory at once.
            truths.clear();
            truths = read_truth(input_b, true, &environment.context)?;
        }
        let side_b = Side::new(label_b, stored_b, &truths, &criteria)?;
        Ok((Comparison::new([side_a, side_b]), truths))
    }
}

/// For two sides that differ only in their backend, finds the stage at which they part.
fn compare_stages(
    comparison: &Comparison,
    mut truths: ByEvent<EventTruth>,
    environment: &Environment,
) -> Option<Result<Stages>> {
    let info = comparison.common_settings()?;
    let differing = &comparison.agreement.as_ref()?.differing_events;
    let numbers = if differing.is_empty() { truths.keys().copied().collect() } else { differing.clone() };
    let mut compare = || {
        let gpu = open_gpu_of(comparison, environment)?;
        let input = &comparison.sides[1].stored.input;
        let replay = replay(input.into(), info, &mut truths, &numbers, Stages::ENOUGH_HITS, environment)?;
        Stages::compare(&replay, &gpu, &environment.registry.user_tables())
    };
    Some(compare())
}

/// The GPU that one side ran on, if it is in this machine, and otherwise the best.
fn open_gpu_of(comparison: &Comparison, environment: &Environment) -> Result<std::sync::Arc<Gpu>> {
    let used: Vec<_> = comparison.sides.iter().flat_map(|side| &side.stored.info).map(|info| &info.device).collect();
    let options = GpuOptions { threads: environment.threads().clone(), ..GpuOptions::default() };
    match adapters().into_iter().find(|adapter| used.contains(&&adapter.to_string())) {
        Some(adapter) => Gpu::open(adapter, options),
        None => Gpu::open_best(options),
    }
}
