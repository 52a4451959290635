//! How many hits a run has used. Next to none is the sign of hits that only seem to fit the detector.

use helixa_core::schedule::Slot;

/// A run with fewer hits may well have no track, and so gets no warning.
const MIN_HITS_TO_WARN: usize = 20;
/// A run that uses less than this percentage of its hits has found next to nothing.
const LOW_USAGE_PERCENT: usize = 1;
const HITS_PER_SEED: usize = 3;

/// The hits of some events, and how many of them are on tracks or seeds.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct HitUsage {
    hits: usize,
    used: usize,
}

impl HitUsage {
    /// The usage in one event of a slot that has run.
    ///
    /// No hit is counted if the chain gives neither tracks nor seeds, or if the event was stopped at a work limit,
    /// since the lack of tracks then says nothing about the hits.
    pub fn of(slot: &Slot, event: usize, hits: usize) -> Self {
        let used = if slot.notes().is_stopped(event) {
            None
        } else {
            let in_seeds = || slot.rows_in("seeds", event).map(|seeds| HITS_PER_SEED * seeds);
            slot.rows_in("track_hits", event).or_else(in_seeds)
        };
        used.map_or_else(Self::default, |used| Self { hits, used })
    }

    pub fn add(&mut self, other: Self) {
        self.hits += other.hits;
        self.used += other.used;
    }

    /// The text of a warning, if next to none of the hits were used. Only hits that `are_read` from an input can
    /// belong to another detector or be in another unit.
    pub fn warning_if_low(self, are_read: bool) -> Option<String> {
        let Self { hits, used } = self;
        let is_low = hits >= MIN_HITS_TO_WARN && 100 * used < LOW_USAGE_PERCENT * hits;
        let of_input = "that `--detector` describes the detector and the magnetic field of these hits, that \
            `--unit` is the unit of their lengths (mm, cm or m), that the modules are aligned (`helixa align`)";
        let of_detector = if are_read { of_input } else { "that the particles cross enough layers" };
        is_low.then(|| {
            format!(
                "Only {used} of {hits} hits are on tracks or seeds, so nearly all particles were missed. Check \
                 {of_detector}, and that the chain's cuts, such as its lowest pT, suit the particles."
            )
        })
    }
}
