//! Which of a user's candidates a fit can take.

use helixa_core::imported::{GivenHits, GivenTrack, GivenTracks};
use helixa_shaders::imported::constants::{MAX_CANDIDATE_HITS, MIN_CANDIDATE_LAYERS};

use crate::prelude::*;

const CANDIDATES_WITH_TOO_FEW_LAYERS: &str = "Some of your track candidates have hits on fewer than 3 layers, which \
    is too few to fit a helix. They were left out and give no tracks. Add hits to them, or remove them from the file \
    that `--from` names.";
const CANDIDATES_WITH_TOO_MANY_HITS: &str = "Some of your track candidates have more than 256 hits, which is a fixed \
    limit of the fit. They were left out and give no tracks. Check that the file that `--from` names gives each \
    candidate a separate `track_id`.";

constants! {
    pub(super) struct AdmissionNotes { too_short_note: u32, too_long_note: u32 }
}

/// Decides which candidates a fit can take, and counts the others.
pub(super) struct Admission {
    too_short: Note,
    too_long: Note,
}

impl Admission {
    pub fn new(setup: &mut Setup) -> Result<Self> {
        crate::planar::require_helices(setup.detector)?;
        setup.input::<GivenTracks>()?.input::<GivenHits>()?;
        Ok(Self {
            too_short: setup.note("candidates_with_too_few_layers", CANDIDATES_WITH_TOO_FEW_LAYERS),
            too_long: setup.note("candidates_with_too_many_hits", CANDIDATES_WITH_TOO_MANY_HITS),
        })
    }

    pub fn constants(&self) -> AdmissionNotes {
        AdmissionNotes { too_short_note: self.too_short.index(), too_long_note: self.too_long.index() }
    }

    /// Whether a fit can take a candidate. If not, the reason is counted.
    pub fn admits(&self, candidate: GivenTrack, event: usize, notes: &mut Notes) -> bool {
        if candidate.n_layers < MIN_CANDIDATE_LAYERS {
            notes.add(event, self.too_short);
            return false;
        }
        if candidate.n_hits > MAX_CANDIDATE_HITS {
            notes.add(event, self.too_long);
            return false;
        }
        true
    }
}
