//! The doublets, seeds or track candidates that a user brings for a chain to start from.

use std::ops::Range;

use crate::{Error, Result, table};

/// A table that a chain can start from, beside the hits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Given {
    Seeds,
    TrackHits,
    Doublets,
}

impl Given {
    const ALL: [Self; 3] = [Self::Seeds, Self::TrackHits, Self::Doublets];

    /// Returns the name that `--from` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Seeds => "seeds",
            Self::TrackHits => "track_hits",
            Self::Doublets => "doublets",
        }
    }

    /// Returns the table of this name, or an error that lists the names.
    pub fn named(name: &str) -> Result<Self> {
        let unknown =
            || Error::input(format!("a chain can start from `doublets`, `seeds` or `track_hits`, not from `{name}`"));
        Self::ALL.into_iter().find(|given| given.name() == name).ok_or_else(unknown)
    }
}

table! {
    /// Each of a user's doublets is two rows of [`Hits`](crate::hits::Hits), from 0 in each event. They are ordered by
    /// the outer hit, and then by the layer of the inner one.
    pub struct GivenDoublets("given_doublets") of GivenDoublet {
        /// This is the hit that a particle from the beam meets first.
        inner: u32,
        /// This is the other hit.
        outer: u32,
        /// A doublet with a higher score is likelier to be true.
        score: f32,
    }
}

table! {
    /// Each of a user's seeds is three rows of [`Hits`](crate::hits::Hits), from 0 in each event.
    pub struct GivenSeeds("given_seeds") of GivenSeed {
        /// This is the innermost hit.
        bottom: u32,
        /// This is the middle hit.
        middle: u32,
        /// This is the outermost hit.
        top: u32,
        /// A seed with a higher quality is better.
        quality: f32,
        /// The seed points to this z on the beam line, in mm. It is NaN if it is to be computed.
        z_vertex: f32,
    }
}

table! {
    /// Each row is one of a user's track candidates.
    pub struct GivenTracks("given_tracks") of GivenTrack {
        /// The candidate's hits begin at this row of [`GivenHits`], from 0 in each event.
        first: u32,
        /// The candidate has this number of hits.
        n_hits: u32,
        /// Its hits are on this number of layers.
        n_layers: u32,
        /// These are the lower 32 bits of the user's id.
        id_low: u32,
        /// These are the upper 32 bits of the user's id.
        id_high: u32,
    }
}

table! {
    /// The candidates' hits are rows of [`Hits`](crate::hits::Hits) from 0 in each event. They are listed candidate by
    /// candidate, from the inside out.
    pub struct GivenHits("given_hits") of GivenHit { hit: u32 }
}

table! {
    /// This table has the user's id for each of the [`Tracks`](crate::results::Tracks), as its lower and upper 32 bits.
    pub struct TrackIds("track_ids") of TrackId { low: u32, high: u32 }
}

impl GivenTrack {
    /// Returns the candidate's rows of [`GivenHits`], given the first of its event.
    pub fn rows(self, first_of_event: usize) -> Range<usize> {
        let first = first_of_event + self.first as usize;
        first..first + self.n_hits as usize
    }

    /// Returns the user's id as a row of [`TrackIds`].
    pub fn id(self) -> TrackId {
        TrackId { low: self.id_low, high: self.id_high }
    }
}

impl TrackIds {
    /// Returns the user's id for one track of the batch.
    pub fn id(&self, row: usize) -> u64 {
        u64::from(self.high[row]) << u32::BITS | u64::from(self.low[row])
    }
}
