//! Events in memory with their truth, and what a chain makes of them.

use helixa_core::context::Context;
use helixa_core::detector::Detector;
use helixa_core::results::{Seeds, TrackHits, Tracks};
use helixa_core::schedule::{Schedule, Slot};
use helixa_core::table::Table;
use helixa_core::{Error, Result};
use helixa_io::dataset::Dataset;
use helixa_io::events::truth::{ByEvent, EventTruth, has_truth, read_truth};
use helixa_io::stream::{Event, Input};

use crate::evaluate::{Criteria, TruthView, beam_line, hit_lists};

/// One event's hits with their truth.
pub struct Labelled {
    pub number: u64,
    pub hits: Box<dyn Table>,
    /// Its `hit_ids` are those of `hits`.
    pub truth: EventTruth,
    /// The beam line's x and y, in mm.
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
            let cause = "this command needs to know which particle made each hit, but the input has no truth";
            return Err(Error::input(cause).at(input.name().display()));
        }
        let mut truths = read_truth(input, true, context)?;
        Ok(Self::take_truth(hits.events, &mut truths, detector))
    }

    /// Moves the truth of each event out of `truths`.
    pub(crate) fn take_truth<T: Table>(
        events: Vec<Event<T>>,
        truths: &mut ByEvent<EventTruth>,
        detector: &Detector,
    ) -> Vec<Self> {
        let beam = beam_line(&detector.description);
        let label = |Event { number, table, ids }| {
            let truth = EventTruth { hit_ids: ids, ..truths.remove(&number).unwrap_or_default() };
            Self { number, hits: Box::new(table), truth, beam }
        };
        events.into_iter().map(label).collect()
    }

    pub fn truth_view(&self) -> TruthView<'_> {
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
        product.ok_or_else(|| {
            Error::input("this command needs a chain that finds tracks or seeds; choose one with `--chain`")
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Tracks => "tracks",
            Self::Seeds => "seeds",
        }
    }

    /// Returns the tables that [`hit_lists`](Self::hit_lists) reads.
    pub fn tables(self) -> &'static [&'static str] {
        match self {
            Self::Tracks => &["track_hits", "tracks"],
            Self::Seeds => &["seeds"],
        }
    }

    /// Adapts the matching rule to seeds, if those are the product.
    pub fn criteria(self, asked: &Criteria) -> Criteria {
        if self == Self::Seeds { asked.for_seeds() } else { asked.clone() }
    }

    /// Returns the hits of each track or seed, in one event of a slot's latest batch.
    pub fn hit_lists(self, slot: &Slot, event: usize) -> Vec<Vec<u32>> {
        const WRITTEN: &str = "the chain writes its product";
        if self == Self::Seeds {
            let seeds: &Seeds = slot.get().expect(WRITTEN);
            return seeds.event(event).map(|row| vec![seeds.bottom[row], seeds.middle[row], seeds.top[row]]).collect();
        }
        let tracks: &Tracks = slot.get().expect(WRITTEN);
        let hits: &TrackHits = slot.get().expect(WRITTEN);
        hit_lists(tracks, hits, event).map(<[u32]>::to_vec).collect()
    }
}
