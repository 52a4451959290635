//! What the truth of some events lacks, for the warnings that follow the last of them.

use std::collections::BTreeSet;
use std::path::Path;

use helixa_core::context::Messages;
use helixa_sim::truth::NOISE;

use super::event_truth::{EventTruth, Quantity};

#[derive(Default)]
pub(super) struct TruthGaps {
    /// Whether an event has hits but no labels.
    has_unlabelled_event: bool,
    /// The hits that are not noise.
    particle_hits: usize,
    unlisted_particles: usize,
    hits_of_unlisted: u64,
    first_event_with_unlisted: Option<u64>,
    unknown: BTreeSet<Quantity>,
}

impl TruthGaps {
    pub fn of(number: u64, event: &EventTruth) -> Self {
        let unlisted_particles = event.unlisted_particles().count();
        Self {
            has_unlabelled_event: !event.hit_ids.is_empty() && event.truth.hit_id.is_empty(),
            particle_hits: event.truth.particle_id.iter().filter(|&&id| id != NOISE).count(),
            unlisted_particles,
            hits_of_unlisted: event.unlisted_particles().map(|particle| u64::from(particle.n_hits)).sum(),
            first_event_with_unlisted: (unlisted_particles > 0).then_some(number),
            unknown: event.unknown.clone(),
        }
    }

    pub fn add(&mut self, later: Self) {
        self.has_unlabelled_event |= later.has_unlabelled_event;
        self.particle_hits += later.particle_hits;
        self.unlisted_particles += later.unlisted_particles;
        self.hits_of_unlisted += later.hits_of_unlisted;
        self.first_event_with_unlisted = self.first_event_with_unlisted.or(later.first_event_with_unlisted);
        self.unknown.extend(later.unknown);
    }

    pub fn warn_of_labels(&self, messages: &Messages) {
        if self.has_unlabelled_event {
            warn_of_unlabelled_event(messages);
        }
    }

    pub fn warn_of_particles(&self, input: &Path, messages: &Messages) {
        let Self { particle_hits, unlisted_particles, hits_of_unlisted, .. } = self;
        let input = input.display();
        if let Some(first_event) = self.first_event_with_unlisted {
            messages.warn(format!(
                "The truth of {input} names particles that its list of particles lacks: {unlisted_particles} in all, \
                 the first in event {first_event}. They made {hits_of_unlisted} of the {particle_hits} hits that are \
                 not noise. Their tracks are not fakes, but efficiencies and resolutions cover only the listed \
                 particles. If the list should be complete, check that it is of the same events and was not cut short."
            ));
        }
        if !self.unknown.is_empty() {
            messages.warn(format!(
                "The truth of {input} does not give {} for its particles, so the figures that need them are left out. \
                 To get those figures, add these columns to the table `particles`.",
                Quantity::list_columns(self.unknown.iter().copied())
            ));
        }
    }
}

/// A table that lists no noise may rightly lack an event, but so does one that was cut short.
pub(super) fn warn_of_unlabelled_event(messages: &Messages) {
    messages.warn(
        "Some events have hits but no row in `truth`, so all their hits count as noise and all their tracks as fakes. \
         Check that the table `truth` is complete.",
    );
}
