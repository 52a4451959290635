//! The stages that start a chain from a user's own seeds or track candidates.
//!
//! Candidates get the fit that their chain has. No cut removes one: each becomes a track, or is
//! counted with the reason why it cannot be fitted.

pub(crate) mod candidates;
pub(crate) mod kalman_fit;
pub(crate) mod seeds;
pub(crate) mod selection;

use std::ops::Range;

use crate::prelude::*;

/// Fewer layers fix no helix.
const MIN_LAYERS: u32 = 3;
/// Work limit: the hits of one candidate. The follower's own tracks can have no more either.
const MAX_HITS: u32 = 256;

table! {
    /// Three rows of [`Hits`](helixa_core::hits::Hits) from 0 in each event, from the inside out.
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
    /// Rows of [`Hits`](helixa_core::hits::Hits) from 0 in each event, track by track, from the inside out.
    pub struct GivenHits("given_hits") of GivenHit { hit: u32 }
}

table! {
    /// For each of the [`Tracks`](crate::tracks::Tracks), the halves of the user's id.
    pub struct TrackIds("track_ids") of TrackId { low: u32, high: u32 }
}

impl GivenTrack {
    /// Its rows of [`GivenHits`], given the first of its event.
    fn rows(self, first_of_event: usize) -> Range<usize> {
        let first = first_of_event + self.first as usize;
        first..first + self.n_hits as usize
    }

    fn id(self) -> TrackId {
        TrackId { low: self.id_low, high: self.id_high }
    }
}

impl TrackIds {
    pub fn id(&self, row: usize) -> u64 {
        u64::from(self.high[row]) << u32::BITS | u64::from(self.low[row])
    }
}

constants! {
    struct Admission { min_layers: u32, max_hits: u32, too_short_note: u32, too_long_note: u32 }
}

/// Lets those candidates pass that a fit can take, and counts the others.
#[derive(Resource)]
struct Gate {
    too_short: Note,
    too_long: Note,
}

impl Gate {
    fn new(setup: &mut Setup) -> Result<Self> {
        crate::require_layers(setup.detector)?;
        setup.input::<helixa_core::hits::Hits>()?.input::<GivenTracks>()?.input::<GivenHits>()?;
        Ok(Self {
            too_short: setup.note("candidates_with_too_few_layers"),
            too_long: setup.note("candidates_with_too_many_hits"),
        })
    }

    fn constants(&self) -> Admission {
        let (too_short_note, too_long_note) = (self.too_short.index(), self.too_long.index());
        Admission { min_layers: MIN_LAYERS, max_hits: MAX_HITS, too_short_note, too_long_note }
    }

    fn admits(&self, track: GivenTrack, event: usize, notes: &mut Notes) -> bool {
        let refusal = (track.n_layers < MIN_LAYERS).then_some(self.too_short);
        let refusal = refusal.or((track.n_hits > MAX_HITS).then_some(self.too_long));
        refusal.inspect(|&note| notes.add(event, note)).is_none()
    }
}
