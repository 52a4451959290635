//! `compare`: reconstructions side by side.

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

use super::detector::check_overlay;
use super::environment::Environment;
use super::evaluate::{CriteriaChoice, replay};
use super::output::write_documents;
use super::run_folder::{RECONSTRUCTION, parts_of_run};

#[derive(Clone, Debug)]
pub struct CompareJob {
    /// The reference, and at least one that is compared with it.
    pub sides: Vec<PathBuf>,
    /// The hits and truth for a side that `run` did not write.
    pub input: Option<PathBuf>,
    pub labels: Option<Vec<String>>,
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
        Err(Error::failure(format!(
            "{} is beyond the threshold: {}",
            self.comparison.suspect(),
            self.breaches.join("; ")
        )))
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
        check_overlay(self.sides.len(), self.labels.as_deref(), "reconstructions")?;
        let locations: Vec<_> = self.sides.iter().map(|side| Location::of(side)).collect();
        let mut guard = Guard::new(self.force);
        for location in &locations {
            guard = guard.reading_results(&location.reconstruction);
            guard = location.input.iter().chain(&self.input).fold(guard, |guard, input| guard.reading_events(input));
        }
        guard.check(&Page::targets(&self.output)?)?;

        let context = &environment.context;
        let inputs: Vec<_> = self.inputs(&locations)?.into_iter().map(Dataset::Path).collect();
        let open = |side: usize| Stored::open(Dataset::Path(&locations[side].reconstruction), inputs[side]);
        let stored: Vec<_> = (0..inputs.len()).map(open).collect::<Result<_>>()?;
        // Sides with the same input share its truth.
        let first_like =
            |side: usize| inputs.iter().position(|input| input.path() == inputs[side].path()).unwrap_or(side);
        let own_truth =
            |side: usize| (first_like(side) == side).then(|| TruthReader::open(inputs[side], true, context));
        let truths: Vec<_> = (0..inputs.len()).map(|side| own_truth(side).transpose()).collect::<Result<_>>()?;
        let truth_of =
            |side: usize| truths[first_like(side)].as_ref().expect("the first side of each input has its truth");

        let criteria = self.criteria.resolve(stored[0].kind(truth_of(0).is_tpc()))?;
        let evaluator = |side: usize| Evaluator::new(&stored[side], truth_of(side), &criteria, context);
        let evaluators: Vec<_> = (0..stored.len()).map(evaluator).collect::<Result<_>>()?;
        let paths = || self.sides.iter().map(|side| side.display().to_string()).collect();
        let labels = self.labels.clone().unwrap_or_else(paths);
        let evaluate = || Comparison::evaluate(labels, &Vec::from_iter(&evaluators), context);
        let mut comparison = environment.while_busy("evaluating", evaluate)?;
        let breaches = comparison.breaches(&self.thresholds)?;
        let by_stage = || Ok(compare_stages(&comparison, inputs[1], truth_of(1), environment));
        let stages = environment.while_busy("running each stage on both backends", by_stage)?;
        comparison.stages = stages.map(|stages| stages.map_err(|error| error.to_string()));

        let page = comparison.page(&breaches);
        let modules = comparison.sides.iter().flat_map(|side| &side.info).flat_map(|info| &info.modules);
        write_documents(&guard.reading(modules), page.documents(&self.output)?, environment)?;
        environment.messages().status(format!("plots: {}", self.output.display()));
        Ok(CompareOutcome { comparison, page, breaches })
    }

    /// The hits and truth of each side.
    fn inputs<'a>(&'a self, locations: &'a [Location]) -> Result<Vec<&'a Path>> {
        if self.input.is_some() && locations.iter().all(|side| side.input.is_some()) {
            return Err(Error::input("`--input` has no use: `run` wrote every side, so each has its own"));
        }
        let shared = self.input.iter().chain(locations.iter().flat_map(|side| &side.input)).next();
        let shared = shared.ok_or_else(|| Error::input("give `--input`: no side is a folder that `run` wrote"))?;
        Ok(locations.iter().map(|side| side.input.as_ref().unwrap_or(shared).as_path()).collect())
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
    let differing = &comparison.agreement()?.differing_events;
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
