//! Searches the settings of a chain for the highest efficiency within some limits.

mod figures;
mod journal;
mod model;
mod outcome;
mod parameter;
mod scan;
mod search;
mod seed_counts;

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use helixa_core::detector::Detector;
use helixa_core::engine::{Resources, batches};
use helixa_core::schedule::{Chain, Slot};
use helixa_core::settings::{Resolved, set};
use helixa_core::{Error, Result};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toml::Value;

use self::figures::Limit;
pub use self::figures::{Bound, Cost, Figures};
use self::journal::Journal;
pub use self::journal::{Store, check_journal};
pub use self::outcome::{CHAIN_FILE, Outcome, PAGE_FILE, SIGNATURE, cell_of, chain_target};
pub use self::parameter::{Parameter, split_list};
pub use self::scan::{Step, Sweep, has_curves};
use self::search::Search;
pub use self::seed_counts::seed_counter;
use crate::evaluate::Criteria;
use crate::explain::{Labelled, Product};

/// One run of the chain on the events of the search.
#[derive(Clone, Serialize, Deserialize)]
pub struct Trial {
    /// There is a value for each parameter. The first trial is the chain as it was given, and has none.
    pub values: Vec<Value>,
    pub figures: Figures,
}

/// A section that no stage reads, and from which a chain's other settings are derived.
pub struct Derivation<'a> {
    /// The values from which the chain before tuning was derived.
    pub section: Resolved,
    /// Makes the chain anew, with other values for some keys of the section.
    pub derive: &'a Derive<'a>,
}

pub type Derive<'a> = dyn Fn(&[(&str, &Value)]) -> Result<Chain> + Sync + 'a;

/// The chain that is tuned, the settings that may vary, and the goal.
pub struct Study<'a> {
    /// The chain before tuning, with its defaults filled in.
    chain: Chain,
    derivation: Option<Derivation<'a>>,
    detector: &'a Arc<Detector>,
    parameters: Vec<Parameter>,
    product: Product,
    criteria: Criteria,
    /// There is at least one bound.
    bounds: Vec<(Cost, Bound)>,
    seed: u64,
}

/// When a search ends.
pub struct Budget {
    pub trials: usize,
    pub time: Option<Duration>,
}

/// Returns the chain with every setting spelled out.
fn with_defaults(chain: Chain, detector: &Arc<Detector>) -> Result<Chain> {
    let settings = chain.schedule(detector)?.settings().iter().map(Resolved::entry).collect();
    Ok(Chain { settings, ..chain })
}

impl<'a> Study<'a> {
    /// `varied` are the values of `--vary`. Without `bounds`, the fake rate may not rise.
    pub fn new(
        (chain, detector): (&Chain, &'a Arc<Detector>),
        derivation: Option<Derivation<'a>>,
        varied: &[String],
        criteria: &Criteria,
        mut bounds: Vec<(Cost, Bound)>,
        seed: u64,
    ) -> Result<Self> {
        let chain = with_defaults(chain.clone(), detector)?;
        let product = Product::of(&chain.schedule(detector)?)?;
        let mut settings = chain.settings.clone();
        settings.extend(derivation.iter().map(|derivation| derivation.section.entry()));
        let parameters = varied.iter().map(|text| Parameter::parse(text, &settings)).collect::<Result<_>>()?;
        if bounds.is_empty() {
            bounds.push((Cost::Fake, Bound::Relative(1.0)));
        }
        let criteria = product.criteria(criteria);
        let study = Self { chain, derivation, detector, parameters, product, criteria, bounds, seed };
        for (index, parameter) in study.parameters.iter().enumerate() {
            if study.parameters[..index].iter().any(|other| other.key == parameter.key) {
                return Err(Error::input(format!("`--vary {}` is given twice", parameter.key)));
            }
            parameter
                .check(|value| study.changed([(parameter, &value)]).map(drop))
                .map_err(|error| error.at(format!("`--vary {}`", parameter.key)))?;
        }
        Ok(study)
    }

    /// Returns the chain with some settings changed, or an error if it refuses the values.
    fn changed<'b>(&self, changes: impl IntoIterator<Item = (&'b Parameter, &'b Value)>) -> Result<Chain> {
        let section = self.derivation.as_ref().map(|derivation| derivation.section.section);
        let changes = changes.into_iter().map(|(parameter, value)| (parameter.key.as_str(), value));
        let (deriving, plain): (Vec<_>, Vec<_>) = changes.partition(|(key, _)| key.split('.').next() == section);
        let mut chain = match &self.derivation {
            Some(Derivation { derive, .. }) if !deriving.is_empty() => {
                with_defaults(derive(&deriving)?, self.detector)?
            }
            _ => self.chain.clone(),
        };
        plain.into_iter().try_for_each(|(key, value)| set(&mut chain.settings, key, value.clone()))?;
        chain.schedule(self.detector).map(|_| chain)
    }

    fn chain_with(&self, values: &[Value]) -> Result<Chain> {
        self.changed(self.parameters.iter().zip(values))
    }

    fn limits(&self, start: &Figures) -> Vec<Limit> {
        self.bounds.iter().map(|&(cost, bound)| bound.limit(cost, start)).collect()
    }

    fn measure(&self, values: &[Value], events: &[Labelled], resources: &Resources) -> Result<Figures> {
        let mut engine = resources.clone().engine(&self.chain_with(values)?, self.detector, self.product.tables())?;
        let mean_hits = events.iter().map(|event| event.hits.rows()).sum::<usize>() / events.len();
        let batch = resources.batch.unwrap_or_else(|| engine.default_batch(mean_hits));
        let work = |slot: &mut Slot, range: Range<usize>| {
            let events = &events[range];
            slot.run(&events.iter().map(|event| &*event.hits).collect::<Vec<_>>())?;
            let slot = &*slot;
            let judge = |(index, event): (usize, &Labelled)| {
                Figures::judge(slot, index, &event.truth_view(), self.product, &self.criteria)
            };
            match &resources.placement.gpu {
                // Matching a batch's tracks takes one thread far longer than finding them takes a GPU.
                Some(gpu) => gpu.threads().install(|| events.par_iter().enumerate().map(judge).collect::<Vec<_>>()),
                None => Ok(events.iter().enumerate().map(judge).collect()),
            }
        };
        let is_gpu_timed = engine.gpu().is_some() && self.bounds.iter().any(|(cost, _)| *cost == Cost::Time);
        let mut run_once = || {
            let mut total = Figures::default();
            engine.process(batches(events.len(), batch), work, |of_batch| {
                of_batch.iter().for_each(|of_event| total.add(of_event));
                Ok(())
            })?;
            total.set_time(&engine.take_times(), |_| true);
            Ok(total)
        };
        if is_gpu_timed {
            // A GPU's first run is slow while its buffers grow.
            run_once()?;
        }
        run_once()
    }

    /// Returns all that the trials depend on.
    fn setup(&self, events: &[Labelled]) -> serde_json::Value {
        let summary = |event: &Labelled| {
            [event.number, event.hits.rows() as u64, event.truth_view().all_particles().count() as u64]
        };
        json!({
            "events": events.iter().map(summary).collect::<Vec<_>>(),
            "detector": self.detector.description,
            "stages": self.chain.plugins.iter().map(|plugin| plugin.name).collect::<Vec<_>>(),
            "settings": self.chain.settings,
            "ranges": self.parameters,
            "criteria": self.criteria,
            "limits": self.bounds,
            "seed": self.seed,
            "program_version": env!("CARGO_PKG_VERSION"),
        })
    }

    /// Searches on `training`, and runs the start and the best on `check` too. `progress` gets the
    /// number of trials so far, and each new best.
    pub fn run(
        &self,
        (training, check): (&[Labelled], &[Labelled]),
        resources: &Resources,
        store: &Store,
        budget: &Budget,
        mut progress: impl FnMut(usize, Option<&Figures>),
    ) -> Result<Outcome<'_>> {
        let began = Instant::now();
        self.check_selection(training, "search")?;
        self.check_selection(check, "check")?;
        let (mut journal, mut trials) = Journal::open(store, &self.setup(training), self.parameters.len())?;
        let has_time = || budget.time.is_none_or(|time| began.elapsed() < time);
        while trials.is_empty() || (trials.len() < budget.trials && has_time()) {
            let Some(values) = self.next_values(&trials) else { break };
            let trial = Trial { figures: self.measure(&values, training, resources)?, values };
            journal.add(&trial)?;
            trials.push(trial);
            let best = search::best(&trials, &self.limits(&trials[0].figures));
            progress(trials.len(), (best + 1 == trials.len()).then_some(&trials[best].figures));
        }
        let best = search::best(&trials, &self.limits(&trials[0].figures));
        let start = self.measure(&[], check, resources)?;
        let tuned = if best == 0 { start } else { self.measure(&trials[best].values, check, resources)? };
        Ok(Outcome { study: self, trials, best, checked: [start, tuned], journal })
    }

    /// Fails if the criteria select no particle of the events, since they then have no efficiency.
    fn check_selection(&self, events: &[Labelled], purpose: &str) -> Result<()> {
        for event in events {
            if event.truth_view().selected(&self.criteria).any(|is_selected| is_selected) {
                return Ok(());
            }
        }
        Err(Error::input(format!(
            "the events for the {purpose} have no particle with {}; loosen `--criteria`, or give more events",
            self.criteria.selection()
        )))
    }

    /// Returns the values for the next trial, or `None` if the chain accepts none that are new.
    fn next_values(&self, trials: &[Trial]) -> Option<Vec<Value>> {
        let Some(start) = trials.first() else { return Some(Vec::new()) };
        let search = Search { parameters: &self.parameters, limits: &self.limits(&start.figures), seed: self.seed };
        search.candidates(trials).into_iter().find(|values| self.chain_with(values).is_ok())
    }
}
