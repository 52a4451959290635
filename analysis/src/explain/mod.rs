//! Names the cut that lost each missed particle, and counts what each cut removes.
//!
//! The stages report their candidates as rows of hits, and this module labels them.

mod change;
mod event;
mod history;
mod labelled;
mod labels;
mod ledger;
mod tables;

use std::sync::Arc;

use helixa_core::Result;
use helixa_core::detector::Detector;
use helixa_core::schedule::run_in_order;

use self::event::{Examiner, Missed};
pub use self::labelled::{Labelled, Product};
use self::ledger::Flow;
use crate::evaluate::Criteria;
use helixa_core::schedule::Chain;

pub struct Explanation {
    pub events: usize,
    /// The particles that the criteria select.
    pub selected: usize,
    criteria: Criteria,
    product: Product,
    flows: Vec<Flow>,
    missed: Vec<Missed>,
}

/// Runs a chain on the CPU, and calls `progress` after each event. `unchanged` is the chain without the user's changes.
pub fn explain(
    (chain, detector): (&Chain, &Arc<Detector>),
    unchanged: Option<&Chain>,
    criteria: &Criteria,
    events: &[Labelled],
    threads: usize,
    mut progress: impl FnMut(),
) -> Result<Explanation> {
    let examiners = (0..threads.min(events.len()).max(1)).map(|_| Examiner::new(chain, unchanged, detector, criteria));
    let mut examiners = examiners.collect::<Result<Vec<_>>>()?;
    let (mut selected, mut missed) = (0, Vec::new());
    run_in_order(&mut examiners, events.iter(), Examiner::examine, |(count, of_event)| {
        selected += count;
        missed.extend(of_event);
        progress();
        Ok(())
    })?;
    let mut flows = examiners[0].flows();
    for other in examiners[1..].iter().map(Examiner::flows) {
        let totals = flows.iter_mut().flat_map(|flow| &mut flow.counts);
        totals.zip(other.into_iter().flat_map(|flow| flow.counts)).for_each(|(total, counts)| *total += counts);
    }
    let (criteria, product) = (examiners[0].criteria.clone(), examiners[0].product);
    Ok(Explanation { events: events.len(), selected, criteria, product, flows, missed })
}
