//! What each stage leaves and each cut removes, in a sample of the events.

use std::sync::Arc;

use helixa_core::detector::Detector;
use helixa_core::{Error, Result};

use super::Replay;
use crate::evaluate::{Criteria, TrackKind};
use crate::explain::{Explanation, explain};
use crate::layers::LayerStudy;
use crate::page::{Axis, Bars, Page, count_of};

/// The explanation of a sample of a report's events.
pub struct CutFlow {
    explanation: Explanation,
    /// The residuals of the sample, with its number of events.
    layers: Option<(LayerStudy, usize)>,
    detector: Arc<Detector>,
}

impl CutFlow {
    /// The number of hits in the sample. Following the cuts takes several times as long as a `run` of the same events.
    const ENOUGH_HITS: usize = 25_000;
    /// A beam has so few hits in an event that the efficiency of a plane needs many more events.
    const ENOUGH_BEAM_HITS: usize = 600_000;

    pub fn enough_hits(kind: TrackKind) -> usize {
        if kind == TrackKind::Beam { Self::ENOUGH_BEAM_HITS } else { Self::ENOUGH_HITS }
    }

    pub fn of(Replay { detector, chain, events }: &Replay, criteria: &Criteria, threads: usize) -> Result<Self> {
        let threads = threads.min(events.len());
        let explanation = explain((chain, detector), None, criteria, events.iter().map(Ok), threads, || ())?;
        if events.is_empty() || explanation.survivors().next().is_none() {
            return Err(Error::input("there are no events, or no stage of this chain reports its cuts"));
        }
        // A chain that ends with seeds, or is a TPC's, has no residuals.
        let layers = LayerStudy::of(chain, detector, events.iter().map(|event| &*event.hits)).ok();
        let layers = layers.filter(|layers| !layers.is_empty()).map(|layers| (layers, events.len()));
        Ok(Self { explanation, layers, detector: detector.clone() })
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

    pub(super) fn add_to(&self, page: &mut Page) {
        let explanation = &self.explanation;
        let events = count_of(explanation.events as u64, "event");
        let notes = vec![format!("A sample of {events}, run again on the CPU")];
        let name = |stage: &str, cut: &str| {
            if cut.starts_with(&format!("{stage}.")) { cut.to_owned() } else { format!("{stage}: {cut}") }
        };
        let losses = explanation.losses().into_iter().map(|(stage, cut, count)| (name(stage, cut), vec![count as f64]));
        let axis = Axis { is_whole: true, ..Axis::linear("Selected particles lost") };
        let losses = Bars::new("losses", "Particles lost at each cut", axis, losses);
        if !losses.rows.is_empty() {
            page.bars(&Bars { notes: notes.clone(), ..losses });
        }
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
