//! Adds one event to all figures.

use helixa_io::events::truth::is_listed;

use super::criteria::Criteria;
use super::study::Study;
use super::tally::{Tally, UNJUDGED_VERTICES, UNLISTED_PARTICLES};
use super::view::{EventView, Finds};
use super::{acts, tpc, tracks, vertices};

impl EventView<'_> {
    pub(super) fn add_to(&self, tally: &mut Tally, study: &mut Study, criteria: &Criteria) {
        tally.events += 1;
        self.note_gaps_in_truth(tally);
        let mut vertices = None;
        if self.finds != Finds::Seeds {
            let verdicts = if self.is_tpc { tpc::evaluate(self, tally) } else { tracks::evaluate(self, tally) };
            vertices = self.vertexing().map(|vertexing| vertices::evaluate(self, vertexing, &verdicts, tally));
            if !self.is_tpc {
                acts::evaluate(self, tally);
            }
        }
        if let Some(seeds) = self.seeds {
            acts::evaluate_seeds(&self.known, seeds, tally);
        }
        study.add(self, criteria, vertices.as_ref());
    }

    fn note_gaps_in_truth(&self, tally: &mut Tally) {
        tally.unknown.extend(self.unknown);
        let unlisted = self.known.all_particles().filter(|particle| !is_listed(particle)).count();
        if unlisted > 0 {
            tally.add(UNLISTED_PARTICLES, unlisted);
        }
        if self.vertices.is_some() && self.collisions.is_none() {
            tally.add(UNJUDGED_VERTICES, 1);
        }
    }
}
