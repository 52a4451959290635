//! `explain`: the cut that lost each missed particle.

use std::path::PathBuf;

use helixa_analysis::explain::{self, Explanation, Labelled};
use helixa_core::Result;
use helixa_io::dataset::Dataset;
use helixa_systems::cells::without_clustering;

use super::environment::Environment;
use super::evaluate::CriteriaChoice;
use super::limits::{MAX_EVENTS, check_count};
use super::output::write_documents;
use super::source::{DOCUMENTS, Source};
use crate::config::{Changes, Config};

#[derive(Clone, Debug, Default)]
pub struct ExplainJob {
    pub source: Source,
    pub changes: Changes,
    pub criteria: CriteriaChoice,
    /// How many of the first events are taken. By default, all.
    pub events: Option<usize>,
    pub threads: Option<usize>,
    /// A folder for the tables of losses, cuts and missed particles.
    pub output: Option<PathBuf>,
    pub force: bool,
}

impl ExplainJob {
    pub fn run(&self, input: Dataset, environment: &Environment) -> Result<Explanation> {
        check_count("--events", self.events, MAX_EVENTS)?;
        let environment = &environment.with_threads(self.threads)?;
        let prepared = self.source.prepare(input, environment.config(&self.changes, &DOCUMENTS)?, environment)?;
        let prepared = prepared.starting_from_hits()?;
        let (chain, detector) = (&prepared.chain, &prepared.detector);
        let criteria = self.criteria.resolve(prepared.track_kind())?;
        let guard = prepared.guard(input, self.force);
        if let Some(folder) = &self.output {
            guard.check(&Explanation::empty_tables().map(|table| table.document(folder).0))?;
            guard.check(&[Explanation::empty_collisions_table().document(folder).0])?;
        }
        // The input does not say which chain has reconstructed it, so the user may expect another one.
        environment.messages().status(format!("chain: {}", self.source.chain_of(detector)));
        // There is none if it takes the changes to make the chain valid.
        let unchanged = Config::unchanged(&environment.registry)
            .chain(self.source.chain_of(detector), detector)
            .ok()
            .map(without_clustering);

        let check = |event: Labelled| {
            environment.context.interrupt.check()?;
            criteria.check_truth(&event.truth.unknown).map(|()| event)
        };
        let explanation = prepared.stream_labelled(input, self.events, &environment.context, |events, count| {
            let meter = environment.counting("events", count);
            let threads = environment.threads().count().min(count.unwrap_or(usize::MAX));
            let events = events.map(|event| event.and_then(check));
            explain::explain((chain, detector), unchanged.as_ref(), &criteria, events, threads, || meter.advance(1))
        })?;

        if let Some(folder) = &self.output {
            let tables = [
                explanation.losses_table(),
                explanation.cuts_table(true),
                explanation.missed_table(usize::MAX),
                explanation.collisions_table(),
            ];
            write_documents(&guard, tables.map(|table| table.document(folder)).into(), environment)?;
        }
        Ok(explanation)
    }
}
