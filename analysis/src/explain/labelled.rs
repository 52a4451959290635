//! Events with their truth, and what a chain makes of them.

use helixa_core::context::Context;
use helixa_core::detector::Detector;
use helixa_core::results::{Seeds, TrackHits, Tracks};
use helixa_core::schedule::{Schedule, Slot};
use helixa_core::table::Table;
use helixa_core::{Error, Result};
use helixa_io::dataset::Dataset;
use helixa_io::events::truth::{EventTruth, TruthReader, has_truth};
use helixa_io::stream::{Event, Reader, Stream, read_in_step, side_by_side};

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

/// Events in ascending order, as they are read.
pub type LabelledEvents<'a> = &'a mut (dyn Iterator<Item = Result<Labelled>> + Send);

impl Labelled {
    /// Gives an event its truth, if the input has any for it.
    pub(crate) fn new(event: Event<impl Table>, truth: Option<EventTruth>, detector: &Detector) -> Self {
        let truth = EventTruth { hit_ids: event.ids, ..truth.unwrap_or_default() };
        Self { number: event.number, hits: Box::new(event.table), truth, beam: beam_line(&detector.description) }
    }

    /// Gives the events of `hits` with the truth of `input` to `consume`, and an estimate of their number.
    ///
    /// It must take all the events, and must start afresh if it is called again.
    pub fn stream<T: Table, R>(
        hits: &Reader<T>,
        input: Dataset,
        detector: &Detector,
        context: &Context,
        mut consume: impl FnMut(LabelledEvents, Option<usize>) -> Result<R>,
    ) -> Result<R> {
        if !has_truth(input)? {
            let cause = "this command needs to know which particle made each hit, but the input has no truth";
            return Err(Error::input(cause).at(input.name().display()));
        }
        let truth = TruthReader::open(input, true, context)?;
        read_in_step(&truth.tables(), hits.events, context, |pass| {
            let with_truth = |mut stream: Stream<T>| {
                let (_, count) = stream.foresee()?;
                let numbered = Box::new(stream.events.map(|event| event.map(|event| (event.number, event))));
                let events = side_by_side(numbered, truth.events(pass, &context.messages)?);
                let label = |(_, (event, truth))| Option::map(event, |event| Self::new(event, truth, detector));
                consume(&mut events.filter_map(|event| event.map(label).transpose()), count)
            };
            hits.stream(with_truth, || ())
        })
    }

    pub fn truth_view(&self) -> TruthView<'_> {
        TruthView::of(&self.truth, self.beam)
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
