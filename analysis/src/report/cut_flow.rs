//! What each stage leaves and each cut removes, in a sample of the events.

use helixa_core::{Error, Result};

use super::Replay;
use crate::evaluate::Criteria;
use crate::explain::{Explanation, explain};
use crate::page::{Axis, Bars, Page};

pub struct CutFlow(Explanation);

impl CutFlow {
    /// The size of its sample. Following the cuts takes several times as long as a whole `run` of the same events.
    pub const ENOUGH_HITS: usize = 25_000;

    pub fn of(Replay { detector, chain, events }: &Replay, criteria: &Criteria, threads: usize) -> Result<Self> {
        let explanation = explain((chain, detector), None, criteria, events, threads, || ())?;
        if events.is_empty() || explanation.survivors().next().is_none() {
            return Err(Error::input("there is no event, or no stage that reports its cuts"));
        }
        Ok(Self(explanation))
    }

    pub(super) fn add_to(&self, page: &mut Page) {
        let explanation = &self.0;
        let notes =
            vec![format!("A sample of {}, run again on the CPU", super::count_events(explanation.events as u64))];
        let name = |stage: &str, cut: &str| {
            if cut.starts_with(&format!("{stage}.")) { cut.to_owned() } else { format!("{stage}: {cut}") }
        };
        let losses = explanation.losses().into_iter().map(|(stage, cut, count)| (name(stage, cut), vec![count as f64]));
        let losses = Bars::new(
            "losses",
            "Causes of loss",
            Axis { is_whole: true, ..Axis::linear("Selected particles lost") },
            losses,
        );
        if !losses.rows.is_empty() {
            page.bars(&Bars { notes: notes.clone(), ..losses });
        }
        let per_event = |counts: [u64; 2]| counts.map(|count| count as f64 / explanation.events as f64).to_vec();
        let left = explanation.survivors().map(|(step, counts)| (step, per_event(counts)));
        let left = Bars::new("candidates_left", "Left after each stage", Axis::log("Candidates per event"), left);
        page.bars(&Bars { notes, legend: vec!["true".to_owned(), "false".to_owned()], ..left });
        page.paragraph(&format!(
            "{} The command “helixa explain” takes all events, and lists each particle.",
            explanation.summary()
        ));
        page.table(&explanation.cuts_table(false));
    }
}
