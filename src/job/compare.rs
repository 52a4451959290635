//! `compare`: two reconstructions side by side.

use std::path::{Path, PathBuf};

use helixa_analysis::compare::{Comparison, Stages, Threshold};
use helixa_analysis::evaluate::{Evaluator, Stored};
use helixa_analysis::page::Page;
use helixa_analysis::report::Sample;
use helixa_core::gpu::{Gpu, GpuOptions, adapters};
use helixa_core::{Error, Result};
use helixa_io::dataset::Dataset;
use helixa_io::events::truth::TruthReader;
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

        let context = &environment.context;
        let inputs = self.inputs(&locations)?.map(Dataset::Path);
        let stored_a = Stored::open(Dataset::Path(&locations[0].reconstruction), inputs[0])?;
        let stored_b = Stored::open(Dataset::Path(&locations[1].reconstruction), inputs[1])?;
        let truth_a = TruthReader::open(inputs[0], true, context)?;
        let is_shared = inputs[0].path() == inputs[1].path();
        let own_truth_b = if is_shared { None } else { Some(TruthReader::open(inputs[1], true, context)?) };
        let truth_b = own_truth_b.as_ref().unwrap_or(&truth_a);

        let criteria = self.criteria.resolve(stored_a.kind(truth_a.is_tpc()))?;
        let a = Evaluator::new(&stored_a, &truth_a, &criteria, context)?;
        let b = Evaluator::new(&stored_b, truth_b, &criteria, context)?;
        let paths = || self.sides.each_ref().map(|side| side.display().to_string());
        let labels = self.labels.clone().unwrap_or_else(paths);
        let mut comparison =
            environment.while_busy("evaluating", || Comparison::evaluate(labels, [&a, &b], context))?;
        let breaches = comparison.breaches(&self.thresholds)?;
        let by_stage = || Ok(compare_stages(&comparison, inputs[1], truth_b, environment));
        let stages = environment.while_busy("running each stage on both backends", by_stage)?;
        comparison.stages = stages.map(|stages| stages.map_err(|error| error.to_string()));

        let page = comparison.page(&breaches);
        let modules = comparison.sides.iter().flat_map(|side| &side.info).flat_map(|info| &info.modules);
        write_documents(&guard.reading(modules), page.documents(&self.output)?, environment)?;
        environment.messages().status(format!("plots: {}", self.output.display()));
        Ok(CompareOutcome { comparison, page, breaches })
    }

    /// The hits and truth of each side.
    fn inputs<'a>(&'a self, [a, b]: &'a [Location; 2]) -> Result<[&'a Path; 2]> {
        if self.input.is_some() && a.input.is_some() && b.input.is_some() {
            return Err(Error::input("`--input` has no use: `run` wrote both sides, so each has its own"));
        }
        let shared = self.input.as_ref().or(a.input.as_ref()).or(b.input.as_ref());
        let shared = shared.ok_or_else(|| Error::input("give `--input`: neither side is a folder that `run` wrote"))?;
        Ok([a, b].map(|side| side.input.as_ref().unwrap_or(shared).as_path()))
    }
}

/// For two sides that differ only in their backend, finds the stage at which they part.
fn compare_stages(
    comparison: &Comparison,
    input: Dataset,
    truth: &TruthReader,
    environment: &Environment,
) -> Option<Result<Stages>> {
    let info = comparison.common_settings()?;
    let differing = &comparison.agreement.as_ref()?.differing_events;
    let sample = Sample { among: (!differing.is_empty()).then_some(differing), enough_hits: Stages::ENOUGH_HITS };
    let compare = || {
        let gpu = open_gpu_of(comparison, environment)?;
        let replay = replay(input, info, truth, sample, environment)?;
        Stages::compare(&replay, &gpu, &environment.registry.user_tables())
    };
    Some(compare())
}

/// The GPU that one side ran on, if it is in this machine, and otherwise the best.
fn open_gpu_of(comparison: &Comparison, environment: &Environment) -> Result<std::sync::Arc<Gpu>> {
    let used: Vec<_> = comparison.sides.iter().flat_map(|side| &side.info).map(|info| &info.device).collect();
    let options = GpuOptions { threads: environment.threads().clone(), ..GpuOptions::default() };
    match adapters().into_iter().find(|adapter| used.contains(&&adapter.to_string())) {
        Some(adapter) => Gpu::open(adapter, options),
        None => Gpu::open_best(options),
    }
}
