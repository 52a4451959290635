//! The seeds or track candidates that a user brings for a chain to start from.

use std::ops::Range;

use crate::{Error, Result, table};

/// A table that a chain can start from, beside the hits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Given {
    Seeds,
    TrackHits,
}

impl Given {
    const ALL: [Self; 2] = [Self::Seeds, Self::TrackHits];

    pub fn name(self) -> &'static str {
        match self {
            Self::Seeds => "seeds",
            Self::TrackHits => "track_hits",
        }
    }

    pub fn named(name: &str) -> Result<Self> {
        let unknown = || Error::input(format!("a chain can start from `seeds` or `track_hits`, not from `{name}`"));
        Self::ALL.into_iter().find(|given| given.name() == name).ok_or_else(unknown)
    }
}

table! {
    /// Three rows of [`Hits`](crate::hits::Hits) from 0 in each event, from the inside out.
    pub struct GivenSeeds("given_seeds") of GivenSeed {
        bottom: u32,
        middle: u32,
        top: u32,
        quality: f32,
        /// NaN if it is to be computed.
        z_vertex: f32,
    }
}

table! {
    pub struct GivenTracks("given_tracks") of GivenTrack {
        /// Its first row of [`GivenHits`], from 0 in each event.
        first: u32,
        n_hits: u32,
        n_layers: u32,
        /// The halves of the user's id.
        id_low: u32,
        id_high: u32,
    }
}

table! {
    /// Rows of [`Hits`](crate::hits::Hits) from 0 in each event, track by track, from the inside out.
    pub struct GivenHits("given_hits") of GivenHit { hit: u32 }
}

table! {
    /// For each of the [`Tracks`](crate::results::Tracks), the halves of the user's id.
    pub struct TrackIds("track_ids") of TrackId { low: u32, high: u32 }
}

impl GivenTrack {
    /// Its rows of [`GivenHits`], given the first of its event.
    pub fn rows(self, first_of_event: usize) -> Range<usize> {
        let first = first_of_event + self.first as usize;
        first..first + self.n_hits as usize
    }

    pub fn id(self) -> TrackId {
        TrackId { low: self.id_low, high: self.id_high }
    }
}

impl TrackIds {
    pub fn id(&self, row: usize) -> u64 {
        u64::from(self.high[row]) << u32::BITS | u64::from(self.low[row])
    }
}
