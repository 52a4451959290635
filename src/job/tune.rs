//! `tune`: a search for the settings with the highest efficiency.

use std::cell::Cell;
use std::path::PathBuf;
use std::sync::Arc;

use helixa_analysis::page::{Page, number};
use helixa_analysis::tune::{Bound, Budget, CHAIN_FILE, Cost, Derivation, Figures, PAGE_FILE, Store, Study};
use helixa_analysis::tune::{chain_target, check_journal};
use helixa_core::detector::Detector;
use helixa_core::gpu::GpuOptions;
use helixa_core::{Error, Result};
use helixa_io::dataset::Dataset;
use helixa_io::store::lock_for_documents;
use helixa_systems::cells::without_clustering;

use super::compute::Compute;
use super::environment::Environment;
use super::evaluate::CriteriaChoice;
use super::limits::{MAX_EVENTS, check_count, duration_of};
use super::output::write_documents;
use super::source::{DOCUMENTS, Source};
use crate::config::{Changes, Config, Kind, owner_of};

/// By default, one event in three is kept from the search, to check its result.
const CHECK_ONE_IN: usize = 3;
const MAX_TRIALS: usize = 100_000;

#[derive(Clone)]
pub struct TuneJob {
    pub source: Source,
    pub changes: Changes,
    pub compute: Compute,
    pub criteria: CriteriaChoice,
    /// Each is `key`, `key=low:high` or `key=a,b,c`.
    pub vary: Vec<String>,
    pub max_fake: Option<Bound>,
    pub max_duplicate: Option<Bound>,
    pub max_count: Option<Bound>,
    pub max_time: Option<Bound>,
    pub trials: usize,
    /// No trial starts after this time.
    pub seconds: Option<f64>,
    /// How many of the last events are kept from the search.
    pub check_events: Option<usize>,
    pub seed: u64,
    /// Goes on from the trials in the folder, even if that search has ended.
    pub resume: bool,
    pub output: PathBuf,
    pub force: bool,
}

impl Default for TuneJob {
    fn default() -> Self {
        Self {
            source: Source::default(),
            changes: Changes::default(),
            compute: Compute::default(),
            criteria: CriteriaChoice::default(),
            vary: Vec::new(),
            max_fake: None,
            max_duplicate: None,
            max_count: None,
            max_time: None,
            trials: 100,
            seconds: None,
            check_events: None,
            seed: 1,
            resume: false,
            output: "helixa-tune".into(),
            force: false,
        }
    }
}

pub struct TuneOutcome {
    /// The result as a table for a terminal.
    pub text: String,
    pub page: Page,
    /// The tuned chain, or the tuned detector.
    pub chain_file: PathBuf,
    pub page_file: PathBuf,
    pub(super) is_within_limits: bool,
}

impl TuneOutcome {
    /// Fails if no trial kept within the limits. The files are written all the same.
    pub fn verdict(&self) -> Result<()> {
        if self.is_within_limits {
            return Ok(());
        }
        Err(Error::failure("no trial is within the limits; the nearest was written"))
    }
}

impl TuneJob {
    pub fn run(&self, input: Dataset, environment: &Environment) -> Result<TuneOutcome> {
        let budget = self.budget()?;
        let is_of_detector =
            |text: &&String| owner_of(text.split('=').next().unwrap_or_default().trim()) == Kind::Detector;
        if let Some(text) = self.vary.iter().find(is_of_detector) {
            return Err(Error::input(format!(
                "`--vary {text}` is a setting of the detector; to tune that, type `helixa tune DETECTOR --minimise pt`"
            )));
        }
        let environment = &self.compute.enter(environment)?;
        let prepared = self.source.prepare(input, environment.config(&self.changes, &DOCUMENTS)?, environment)?;
        let prepared = prepared.starting_from_hits()?;
        let criteria = self.criteria.resolve(prepared.track_kind())?;
        // As in every job, a chain follows the detector's own layout, and not a table of modules.
        let mut described = Detector::new(prepared.detector.description.clone())?;
        (described.has_cells, described.awaits_modules) = (prepared.detector.has_cells, true);
        let described = Arc::new(described);
        let (definition, registry, own_changes) =
            (self.source.chain_of(&described), &environment.registry, &self.changes);
        let derive = |values: &[(&str, &toml::Value)]| {
            let changes =
                values.iter().fold(own_changes.clone(), |changes, &(key, value)| changes.with(key, value.clone()));
            Config::with(registry, &changes, &DOCUMENTS)?.chain(definition.clone(), &described).map(without_clustering)
        };
        let derivation = prepared.tracking.clone().map(|section| Derivation { section, derive: &derive });
        let chain = (&prepared.chain, &prepared.detector);
        let study = Study::new(chain, derivation, &self.vary, &criteria, self.bounds(), self.seed)?;

        let (folder, page_file) = (&self.output, self.output.join(PAGE_FILE));
        let guard = prepared.guard(input, self.force);
        let _lock = lock_for_documents(folder, "tune")?;
        guard.check(Page::targets(&page_file)?.iter().chain([&chain_target(folder)]))?;
        check_journal(folder, &guard, self.resume)?;

        let events = prepared.read_labelled(input, environment)?;
        events.iter().try_for_each(|event| criteria.check_truth(&event.truth.unknown))?;
        let searched = self.events_for_search(events.len()).map_err(|error| error.at(input.name().display()))?;
        let resources = self.compute.open(&prepared.chain, GpuOptions::default(), environment)?;
        let messages = environment.messages();
        let store = Store {
            folder,
            guard: &guard,
            resume: self.resume,
            fingerprint: self.compute.fingerprint(&guard, resources.placement.gpu.as_deref()),
            on_resume: &|trials| {
                messages.status(format!("resuming the search in {} after {trials} trials", folder.display()))
            },
        };

        let meter = environment.counting("trials", Some(budget.trials));
        let shown_trials = Cell::new(0);
        let on_trial = |trials: usize, best: Option<&Figures>| {
            meter.advance(trials.saturating_sub(shown_trials.replace(trials)));
            best.inspect(|best| messages.status(describe_best(trials - 1, best)));
        };
        let outcome = study.run(events.split_at(searched), &resources, &store, &budget, on_trial)?;
        drop(meter);

        write_documents(&guard, outcome.documents(folder)?, environment)?;
        outcome.tidy();
        outcome.warnings().iter().for_each(|warning| messages.warn(warning));
        Ok(TuneOutcome {
            text: outcome.text(),
            page: outcome.page(),
            chain_file: folder.join(CHAIN_FILE),
            page_file,
            is_within_limits: outcome.is_within_limits(),
        })
    }

    pub(super) fn budget(&self) -> Result<Budget> {
        if self.vary.is_empty() {
            return Err(Error::input("`--vary` must name at least one setting"));
        }
        check_count("--trials", self.trials, MAX_TRIALS)?;
        check_count("--check-events", self.check_events, MAX_EVENTS)?;
        Ok(Budget { trials: self.trials, time: self.seconds.map(duration_of).transpose()? })
    }

    fn bounds(&self) -> Vec<(Cost, Bound)> {
        let bounds = [self.max_fake, self.max_duplicate, self.max_count, self.max_time];
        Cost::ALL.into_iter().zip(bounds).filter_map(|(cost, bound)| Some((cost, bound?))).collect()
    }

    fn events_for_search(&self, all: usize) -> Result<usize> {
        let checked = self.check_events.unwrap_or((all / CHECK_ONE_IN).max(1));
        if checked < all {
            return Ok(all - checked);
        }
        Err(Error::input(format!("it has {all} events, and the check takes {checked}: none is left for the search")))
    }
}

fn describe_best(trial: usize, best: &Figures) -> String {
    let costs = Cost::ALL.map(|cost| format!("{} {}", cost.name(), number(cost.of(best)))).join(", ");
    let efficiency = number(best.efficiency().percent().unwrap_or(0.0));
    format!("trial {trial}: efficiency {efficiency}, {costs} (rates in %)")
}
