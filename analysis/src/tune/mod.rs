//! Searches the settings of a chain for the highest efficiency within some limits.

mod figures;
mod journal;
mod model;
mod outcome;
mod scan;
mod search;
mod space;

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use helixa_core::detector::Detector;
use helixa_core::schedule::Slot;
use helixa_core::settings::Resolved;
use helixa_core::settings::set;
use helixa_core::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::json;
use toml::Value;

use self::figures::Limit;
pub use self::figures::{Bound, Cost, Figures};
use self::journal::Journal;
pub use self::journal::{Store, check_journal};
pub use self::outcome::{CHAIN_FILE, Outcome, PAGE_FILE, chain_target};
pub use self::scan::{Step, Sweep};
use self::search::Search;
use self::space::Knob;
pub use self::space::split_list;
use crate::evaluate::Criteria;
use crate::explain::{Labelled, Product};
use helixa_core::engine::{Resources, batches};
use helixa_core::schedule::Chain;

#[derive(Clone, Serialize, Deserialize)]
pub struct Trial {
    /// One for each knob. The first trial is the chain as it was given, and has none.
    pub values: Vec<Value>,
    pub figures: Figures,
}

/// What is tuned, on what, and to what end.
pub struct Study<'a> {
    /// With its defaults filled in.
    chain: Chain,
    detector: &'a Arc<Detector>,
    knobs: Vec<Knob>,
    product: Product,
    criteria: Criteria,
    /// At least one.
    bounds: Vec<(Cost, Bound)>,
    seed: u64,
}

/// When a search ends.
pub struct Budget {
    pub trials: usize,
    pub time: Option<Duration>,
}

impl<'a> Study<'a> {
    /// `varied` are the values of `--vary`. Without `bounds`, the fake rate may not rise.
    pub fn new(
        (chain, detector): (&Chain, &'a Arc<Detector>),
        varied: &[String],
        criteria: &Criteria,
        mut bounds: Vec<(Cost, Bound)>,
        seed: u64,
    ) -> Result<Self> {
        let schedule = chain.schedule(detector)?;
        let sections = schedule.settings().iter().map(Resolved::entry);
        let (chain, product) = (Chain { settings: sections.collect(), ..chain.clone() }, Product::of(&schedule)?);
        let knobs = varied.iter().map(|text| Knob::parse(text, &chain.settings)).collect::<Result<_>>()?;
        if bounds.is_empty() {
            bounds.push((Cost::Fake, Bound::Relative(1.0)));
        }
        let study = Self { chain, detector, knobs, product, criteria: product.criteria(criteria), bounds, seed };
        for (index, knob) in study.knobs.iter().enumerate() {
            if study.knobs[..index].iter().any(|other| other.key == knob.key) {
                return Err(Error::input(format!("`--vary {}` is given twice", knob.key)));
            }
            knob.check(|value| study.changed([(knob, &value)]).map(drop))
                .map_err(|error| error.at(format!("`--vary {}`", knob.key)))?;
        }
        Ok(study)
    }

    /// Fails if the chain refuses these values.
    fn changed<'b>(&self, changes: impl IntoIterator<Item = (&'b Knob, &'b Value)>) -> Result<Chain> {
        let mut chain = self.chain.clone();
        changes.into_iter().try_for_each(|(knob, value)| set(&mut chain.settings, &knob.key, value.clone()))?;
        chain.schedule(self.detector).map(|_| chain)
    }

    fn chain_with(&self, values: &[Value]) -> Result<Chain> {
        self.changed(self.knobs.iter().zip(values))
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
            let judge = |(index, event): (usize, &Labelled)| {
                Figures::judge(slot, index, &event.known(), self.product, &self.criteria)
            };
            Ok(events.iter().enumerate().map(judge).collect::<Vec<_>>())
        };
        // A GPU's first round is slow while its buffers grow.
        let is_warmed = engine.gpu().is_some() && self.bounds.iter().any(|(cost, _)| *cost == Cost::Time);
        let mut total = Figures::default();
        for _ in 0..=usize::from(is_warmed) {
            total = Figures::default();
            engine.process(batches(events.len(), batch), work, |own| {
                own.iter().for_each(|own| total.add(own));
                Ok(())
            })?;
            total.set_time(&engine.take_times(), &[]);
        }
        Ok(total)
    }

    /// All that the trials depend on.
    fn setup(&self, events: &[Labelled]) -> serde_json::Value {
        let summary =
            |event: &Labelled| [event.number, event.hits.rows() as u64, event.known().all_particles().count() as u64];
        json!({
            "events": events.iter().map(summary).collect::<Vec<_>>(),
            "detector": self.detector.description,
            "stages": self.chain.plugins.iter().map(|plugin| plugin.name).collect::<Vec<_>>(),
            "settings": self.chain.settings,
            "ranges": self.knobs,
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
        for (events, name) in [(training, "search"), (check, "check")] {
            let selects = |event: &Labelled| {
                event.known().all_particles().any(|own| self.criteria.selects(&own, event.known().beam))
            };
            if !events.iter().any(selects) {
                let selection = self.criteria.selection();
                return Err(Error::input(format!(
                    "the events for the {name} have no particle with {selection}; see `--criteria`"
                )));
            }
        }
        let (mut journal, mut trials) = Journal::open(store, &self.setup(training), self.knobs.len())?;
        while trials.is_empty()
            || (trials.len() < budget.trials && budget.time.is_none_or(|most| began.elapsed() < most))
        {
            let Some(values) = self.next_values(&trials) else { break };
            let trial = Trial { figures: self.measure(&values, training, resources)?, values };
            journal.add(&trial)?;
            trials.push(trial);
            let best = search::best(&trials, &self.limits(&trials[0].figures));
            progress(trials.len(), (best + 1 == trials.len()).then_some(&trials[best].figures));
        }
        let best = search::best(&trials, &self.limits(&trials[0].figures));
        let start = self.measure(&[], check, resources)?;
        let checked = [start, if best == 0 { start } else { self.measure(&trials[best].values, check, resources)? }];
        Ok(Outcome { study: self, trials, best, checked, journal })
    }

    /// `None` once nothing new is found that the chain accepts.
    fn next_values(&self, trials: &[Trial]) -> Option<Vec<Value>> {
        let Some(start) = trials.first() else { return Some(Vec::new()) };
        let search = Search { knobs: &self.knobs, limits: &self.limits(&start.figures), seed: self.seed };
        search.candidates(trials).into_iter().find(|values| self.chain_with(values).is_ok())
    }
}
