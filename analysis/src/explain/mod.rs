//! Names the cut that lost each missed particle, and counts what each cut removes.
//!
//! The stages report their candidates as rows of hits. Only this module knows the truth, and labels them with it.

mod change;
mod collisions;
mod event;
mod history;
mod labelled;
mod labels;
pub mod ranking;
mod recorder;
mod tables;

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::sync::Arc;

use helixa_core::Result;
use helixa_core::detector::Detector;
use helixa_core::schedule::{Chain, run_in_order};

use self::collisions::Fate;
use self::event::{Explainer, Missed};
pub use self::labelled::{Labelled, LabelledEvents, Product};
use self::recorder::StepCounts;
use crate::evaluate::Criteria;

pub struct Explanation {
    pub events: usize,
    /// The number of particles that the criteria select.
    pub selected: usize,
    criteria: Criteria,
    product: Product,
    steps: Vec<StepCounts>,
    missed: Vec<Missed>,
    /// The number of collisions of each fate. It is empty for a chain without vertices.
    collisions: BTreeMap<Fate, usize>,
}

/// Runs a chain on the CPU, and calls `progress` after each event. `unchanged` is the chain without the user's changes.
pub fn explain<E: Borrow<Labelled> + Send>(
    (chain, detector): (&Chain, &Arc<Detector>),
    unchanged: Option<&Chain>,
    criteria: &Criteria,
    events: impl Iterator<Item = Result<E>> + Send,
    threads: usize,
    mut progress: impl FnMut(),
) -> Result<Explanation> {
    let mut explainers = Vec::new();
    for _ in 0..threads.max(1) {
        explainers.push(Explainer::new(chain, unchanged, detector, criteria)?);
    }
    let (mut count, mut selected, mut missed) = (0, 0, Vec::new());
    let work = |explainer: &mut Explainer, event: Result<E>| explainer.explain(event?.borrow());
    run_in_order(&mut explainers, events, work, |(selected_in_event, missed_in_event)| {
        count += 1;
        selected += selected_in_event;
        missed.extend(missed_in_event);
        progress();
        Ok(())
    })?;

    let mut steps = explainers[0].step_counts();
    for explainer in &explainers[1..] {
        for (total, part) in steps.iter_mut().zip(explainer.step_counts()) {
            total.counts.iter_mut().zip(part.counts).for_each(|(sum, counts)| *sum += counts);
        }
    }
    let mut collisions = BTreeMap::new();
    for (&fate, count) in explainers.iter().flat_map(|explainer| &explainer.collisions) {
        *collisions.entry(fate).or_default() += count;
    }
    let (criteria, product) = (explainers[0].criteria.clone(), explainers[0].product);
    Ok(Explanation { events: count, selected, criteria, product, steps, missed, collisions })
}
