//! Events in memory with their truth, and what a chain makes of them.

use helixa_core::context::Context;

use helixa_core::detector::Detector;
use helixa_core::results::Seeds;
use helixa_core::results::{TrackHits, Tracks};
use helixa_core::schedule::{Schedule, Slot};
use helixa_core::table::Table;
use helixa_core::{Error, Result};

use crate::evaluate::{Criteria, TruthView, beam_line, hit_lists};
use helixa_io::dataset::Dataset;
use helixa_io::events::truth::{EventTruth, has_truth, read_truth};
use helixa_io::stream::Input;

pub struct Labelled {
    pub number: u64,
    pub hits: Box<dyn Table>,
    /// Its `hit_ids` are those of `hits`.
    pub truth: EventTruth,
    pub beam: [f32; 2],
}

impl Labelled {
    /// Gives the events that were read from `input` their truth.
    pub fn join<'a, T: Table>(
        input: impl Into<Dataset<'a>>,
        hits: Input<T>,
        detector: &Detector,
        context: &Context,
    ) -> Result<Vec<Self>> {
        let input = input.into();
        if !has_truth(input)? {
            return Err(Error::input("this needs the truth of the hits, and there is none").at(input.name().display()));
        }
        let (mut truths, beam) = (read_truth(input, true, context)?, beam_line(&detector.description));
        let events = hits.events.into_iter().map(|event| Self {
            number: event.number,
            hits: Box::new(event.table),
            truth: EventTruth { hit_ids: event.ids, ..truths.remove(&event.number).unwrap_or_default() },
            beam,
        });
        Ok(events.collect())
    }

    pub fn known(&self) -> TruthView<'_> {
        let EventTruth { hit_ids, truth, particles, .. } = &self.truth;
        TruthView { event: 0, beam: self.beam, hit_ids, truth, particles }
    }
}

/// What a chain ends with.
#[derive(Clone, Copy, PartialEq)]
pub enum Product {
    Tracks,
    Seeds,
}

impl Product {
    pub fn of(schedule: &Schedule) -> Result<Self> {
        let is_written = |product: &Self| schedule.stages().any(|(_, written)| written.contains(&product.tables()[0]));
        let product = [Self::Tracks, Self::Seeds].into_iter().find(is_written);
        product.ok_or_else(|| Error::input("this needs a chain that finds tracks or seeds"))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Tracks => "tracks",
            Self::Seeds => "seeds",
        }
    }

    /// Returns the tables that [`lists`](Self::lists) reads.
    pub fn tables(self) -> &'static [&'static str] {
        match self {
            Self::Tracks => &["track_hits", "tracks"],
            Self::Seeds => &["seeds"],
        }
    }

    pub fn criteria(self, asked: &Criteria) -> Criteria {
        if self == Self::Seeds { asked.for_seeds() } else { asked.clone() }
    }

    /// Returns the hits of each track or seed, in one event of a slot's latest batch.
    pub fn lists(self, slot: &Slot, event: usize) -> Vec<Vec<u32>> {
        const WRITTEN: &str = "the chain writes its product";
        if self == Self::Seeds {
            let seeds: &Seeds = slot.get().expect(WRITTEN);
            return seeds.event(event).map(|row| vec![seeds.bottom[row], seeds.middle[row], seeds.top[row]]).collect();
        }
        let (tracks, hits): (&Tracks, &TrackHits) = (slot.get().expect(WRITTEN), slot.get().expect(WRITTEN));
        hit_lists(tracks, hits, event).map(<[u32]>::to_vec).collect()
    }
}
