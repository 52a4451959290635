//! Names the cut that lost each missed particle, and counts what each cut removes.
//!
//! The stages report their candidates as rows of hits, and this module labels them.

mod event;
mod history;
mod labelled;
mod labels;
mod ledger;
mod tables;

use std::path::Path;
use std::sync::Arc;

use helixa_core::detector::Detector;
use helixa_core::schedule::run_in_order;
use helixa_core::{Error, Result};

use self::event::{Examiner, Missed};
pub use self::labelled::{Labelled, Product};
use self::ledger::Flow;
use crate::config::{Chain, Config};
use crate::evaluate::Criteria;
use crate::io::input::{HitOptions, read_hits, read_tpc_hits};
use crate::io::modules;
use crate::io::run_json::RunInfo;

/// A report's cut flow is that of the first events, until they have so many hits.
const HITS_FOR_A_REPORT: usize = 100_000;

pub struct Explanation {
    pub events: usize,
    /// The particles that the criteria select.
    pub selected: usize,
    criteria: Criteria,
    product: Product,
    flows: Vec<Flow>,
    missed: Vec<Missed>,
}

/// Runs a chain on the CPU, and calls `progress` after each event.
pub fn explain(
    (chain, detector): (&Chain, &Arc<Detector>),
    criteria: &Criteria,
    events: &[Labelled],
    threads: usize,
    mut progress: impl FnMut(),
) -> Result<Explanation> {
    let examiners = (0..threads.min(events.len()).max(1)).map(|_| Examiner::new(chain, detector, criteria));
    let mut examiners = examiners.collect::<Result<Vec<_>>>()?;
    let (mut selected, mut missed) = (0, Vec::new());
    run_in_order(&mut examiners, events.iter(), Examiner::examine, |(count, own)| {
        selected += count;
        missed.extend(own);
        progress();
        Ok(())
    })?;
    let mut flows = examiners[0].flows();
    for other in examiners[1..].iter().map(Examiner::flows) {
        let totals = flows.iter_mut().flat_map(|flow| &mut flow.counts);
        totals.zip(other.into_iter().flat_map(|flow| flow.counts)).for_each(|(total, own)| *total += own);
    }
    let (criteria, product) = (examiners[0].criteria.clone(), examiners[0].product);
    Ok(Explanation { events: events.len(), selected, criteria, product, flows, missed })
}

/// For a report: explains the first events of `input`, with the detector and the settings in a
/// reconstruction's `run.json`. It fails if those cannot be run again on `input`.
#[allow(dead_code)]
pub fn cut_flow(input: &Path, reconstruction: &RunInfo, criteria: &Criteria, threads: usize) -> Result<Explanation> {
    let config = Config::default();
    let description = config.detector_from(reconstruction.detector.clone())?;
    let (detector, ids) = match modules::find(input)?.filter(|_| description.tpc.is_none()) {
        Some(path) => modules::read(&path, description).map(|(detector, ids)| (Arc::new(detector), Some(ids)))?,
        None => (Arc::new(Detector::new(description)?), None),
    };
    let chain = config.chain_from("of run.json", reconstruction.settings.clone(), &detector)?;
    let space_points_suffice = Product::of(&chain.schedule(&detector)?)? == Product::Seeds;
    let options = HitOptions { modules: ids.as_ref(), space_points_suffice, ..HitOptions::default() };
    let events = match &detector.description.tpc {
        Some(tpc) => Labelled::join(input, read_tpc_hits(input, tpc, &[])?, &detector)?,
        None => Labelled::join(input, read_hits(input, &detector, &options)?, &detector)?,
    };
    let mut hits = 0;
    let is_needed = |event: &&Labelled| {
        hits += event.hits.rows();
        hits - event.hits.rows() < HITS_FOR_A_REPORT
    };
    let count = events.iter().take_while(is_needed).count();
    let explanation = explain((&chain, &detector), criteria, &events[..count], threads, || ())?;
    if explanation.flows.is_empty() { Err(Error::input("this chain's stages report no cuts")) } else { Ok(explanation) }
}
