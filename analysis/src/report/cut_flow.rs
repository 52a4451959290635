//! What each stage leaves and each cut removes, in a sample of the events.

use std::borrow::Borrow;
use std::panic::resume_unwind;
use std::sync::Arc;

use helixa_core::context::Threads;
use helixa_core::detector::Detector;
use helixa_core::schedule::Chain;
use helixa_core::{Error, Result};

use super::sample_of;
use crate::design::{ResolutionGrid, expected_resolution};
use crate::evaluate::{Criteria, TrackKind};
use crate::explain::ranking::LossRanking;
use crate::explain::{Explanation, Labelled, explain};
use crate::layers::LayerStudy;
use crate::page::{Axis, Bars, Page, count_of};

/// What a report learns beside the evaluation, from the detector and from a sample of the events.
pub struct CutFlow {
    explanation: Explanation,
    losses: LossRanking,
    /// The residuals of the sample, with its number of events.
    layers: Option<(LayerStudy, usize)>,
    detector: Arc<Detector>,
    /// Only helices have one.
    pub(super) expected: Option<ResolutionGrid>,
}

impl CutFlow {
    /// The number of hits in the sample. Following the cuts takes several times as long as a `run` of the same events.
    const ENOUGH_HITS: usize = 25_000;
    /// A beam has so few hits in an event that the efficiency of a plane needs many more events.
    const ENOUGH_BEAM_HITS: usize = 600_000;

    /// `event_at` gives each of `count` events by its index, and is asked only for as many of the first as are needed.
    pub fn of<E: Borrow<Labelled> + Sync>(
        (chain, detector): (&Chain, &Arc<Detector>),
        (count, event_at): (usize, impl Fn(usize) -> Result<E> + Sync),
        criteria: &Criteria,
        threads: &Threads,
    ) -> Result<Self> {
        let kind = TrackKind::of(&detector.description, chain);
        let with_hits = |index| event_at(index).map(|event| (event.borrow().hits.rows(), event));
        let enough_hits = if kind == TrackKind::Beam { Self::ENOUGH_BEAM_HITS } else { Self::ENOUGH_HITS };
        let first = sample_of((0..count).map(with_hits), enough_hits)?;
        let events = || first.iter().map(|event| event.borrow());
        let follow_cuts = || {
            let at_once = threads.count().min(first.len());
            let explanation = explain((chain, detector), None, criteria, events().map(Ok), at_once, || ())?;
            if first.is_empty() || explanation.survivors().next().is_none() {
                return Err(Error::input("there are no events, or no stage of this chain reports its cuts"));
            }
            let losses =
                LossRanking::new((chain, detector), (&explanation, &first), (count, &event_at), threads.count())?;
            Ok((explanation, losses))
        };
        // A chain that ends with seeds has no residuals.
        let study_layers = || LayerStudy::of(chain, detector, events().map(|event| &*event.hits)).ok();
        let expect = || (!kind.is_planar()).then(|| expected_resolution(detector, criteria.min_layers as usize));
        // One crowded event keeps a single core for seconds, so the other studies run beside its cuts.
        let (cuts, (layers, expected)) = std::thread::scope(|scope| {
            let others = scope.spawn(|| (study_layers(), threads.install(expect)));
            (follow_cuts(), others.join().unwrap_or_else(|panic| resume_unwind(panic)))
        });
        let ((explanation, losses), expected) = (cuts?, expected?);
        let layers = layers.filter(|layers| !layers.is_empty()).map(|layers| (layers, first.len()));
        Ok(Self { explanation, losses, layers, detector: detector.clone(), expected })
    }

    pub(super) fn add_layers(&self, page: &mut Page) {
        if let Some((layers, events)) = &self.layers {
            page.section("Layers").paragraph(&format!(
                "These figures use no truth. They are from a sample of {}, and “reconstruct --keep residuals” gives them \
                for all.",
                count_of(*events as u64, "event")
            ));
            layers.add_to(page, &self.detector);
        }
    }

    fn add_losses(&self, page: &mut Page, all_events: u64) {
        let name = |stage: &str, cut: &str| {
            if cut.starts_with(&format!("{stage}.")) { cut.to_owned() } else { format!("{stage}: {cut}") }
        };
        let (ranked, events) = (self.losses.ranked(), self.losses.events as u64);
        let rows = ranked.iter().map(|&(stage, cut, count)| (name(stage, cut), vec![count as f64]));
        let axis = Axis { is_whole: true, ..Axis::linear("Selected particles lost") };
        let mut bars = Bars::new("losses", "Particles lost at each cut", axis, rows);
        bars.errors = ranked.iter().map(|&(_, _, count)| (count as f64).sqrt()).collect();
        let which = if events < all_events { "the first" } else { "all" };
        bars.notes.push(format!(
            "{} lost in {which} {}, run again on the CPU",
            self.losses.losses(),
            count_of(events, "event")
        ));
        bars.notes.extend(
            (!self.losses.is_leader_sure()).then(|| "The first cause is not clearly ahead of the second".to_owned()),
        );
        if !ranked.is_empty() {
            page.bars(&bars);
        }
    }

    pub(super) fn add_to(&self, page: &mut Page, all_events: u64) {
        let explanation = &self.explanation;
        let events = count_of(explanation.events as u64, "event");
        let notes = vec![format!("A sample of {events}, run again on the CPU")];
        self.add_losses(page, all_events);
        let per_event = |counts: [u64; 2]| counts.map(|count| count as f64 / explanation.events as f64).to_vec();
        let left = explanation.survivors().map(|(step, counts)| (step, per_event(counts)));
        let left =
            Bars::new("candidates_left", "Candidates left after each stage", Axis::log("Candidates per event"), left);
        page.bars(&Bars { notes, legend: vec!["true".to_owned(), "false".to_owned()], ..left });
        page.paragraph(&format!(
            "{} The command “helixa explain” does this for all events, and lists each missed particle.",
            explanation.summary()
        ));
        page.table(&explanation.cuts_table(false));
    }
}
