//! Which of a user's candidates a fit can take.

use helixa_core::imported::{GivenHits, GivenTrack, GivenTracks};

use crate::prelude::*;

const CANDIDATES_WITH_TOO_FEW_LAYERS: &str = "Some of your track candidates have hits on fewer than 3 layers, which \
    fix no helix. They were left out and give no tracks. Add hits to them, or remove them from the file that `--from` \
    names.";
const CANDIDATES_WITH_TOO_MANY_HITS: &str = "Some of your track candidates have more than 256 hits, which is a fixed \
    limit of the fit. They were left out and give no tracks. Check that the file that `--from` names gives each \
    candidate a separate `track_id`.";

/// Fewer layers fix no helix.
const MIN_LAYERS: u32 = 3;
/// Work limit: the hits of one candidate. The follower's own tracks can have no more either.
const MAX_HITS: u32 = 256;

constants! {
    pub(super) struct Admission { min_layers: u32, max_hits: u32, too_short_note: u32, too_long_note: u32 }
}

/// Lets those candidates pass that a fit can take, and counts the others.
pub(super) struct Gate {
    too_short: Note,
    too_long: Note,
}

impl Gate {
    pub fn new(setup: &mut Setup) -> Result<Self> {
        crate::require_layers(setup.detector)?;
        setup.input::<GivenTracks>()?.input::<GivenHits>()?;
        Ok(Self {
            too_short: setup.note("candidates_with_too_few_layers", CANDIDATES_WITH_TOO_FEW_LAYERS),
            too_long: setup.note("candidates_with_too_many_hits", CANDIDATES_WITH_TOO_MANY_HITS),
        })
    }

    pub fn constants(&self) -> Admission {
        let (too_short_note, too_long_note) = (self.too_short.index(), self.too_long.index());
        Admission { min_layers: MIN_LAYERS, max_hits: MAX_HITS, too_short_note, too_long_note }
    }

    pub fn admits(&self, track: GivenTrack, event: usize, notes: &mut Notes) -> bool {
        let refusal = (track.n_layers < MIN_LAYERS).then_some(self.too_short);
        let refusal = refusal.or((track.n_hits > MAX_HITS).then_some(self.too_long));
        refusal.inspect(|&note| notes.add(event, note)).is_none()
    }
}
