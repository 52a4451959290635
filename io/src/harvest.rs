//! How many hits a run has used. Next to none is the sign of hits that only seem to fit the detector.

use helixa_core::results::Seeds;
use helixa_core::results::TrackHits;
use helixa_core::schedule::Slot;
use helixa_core::table::Table;

/// A run of at least so many hits has found next to nothing ...
const MANY_HITS: usize = 20;
/// ... if it uses less than one in so many.
const HITS_PER_USED_HIT: usize = 100;
const HITS_PER_SEED: usize = 3;

#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Harvest {
    hits: usize,
    used: usize,
}

impl Harvest {
    /// Of one event of a slot that has run. A chain that gives neither tracks nor seeds counts no hit.
    pub fn of(slot: &Slot, event: usize, hits: usize) -> Self {
        let on_tracks = || slot.get::<TrackHits>().map(|table| table.event(event).len());
        let on_seeds = || slot.get::<Seeds>().map(|table| HITS_PER_SEED * table.event(event).len());
        let used = slot.is_output("track_hits").then(on_tracks).or_else(|| slot.is_output("seeds").then(on_seeds));
        used.flatten().map_or_else(Self::default, |used| Self { hits, used })
    }

    pub fn add(&mut self, other: Self) {
        (self.hits, self.used) = (self.hits + other.hits, self.used + other.used);
    }

    pub fn warning(self) -> Option<String> {
        let Self { hits, used } = self;
        (hits >= MANY_HITS && used * HITS_PER_USED_HIT < hits).then(|| {
            format!(
                "warning: only {used} of {hits} hits are on tracks or seeds; check that `--detector` and its field are \
                 those of the hits, that `--unit` is theirs (mm, cm or m), and that the cuts suit them"
            )
        })
    }
}
