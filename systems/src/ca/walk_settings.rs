//! The settings of the stage `walk`. The doublets need them too, to know which layer pairs can start a track.

use crate::prelude::*;

settings! {
    pub struct WalkSettings("walk") {
        /// Fewest layers that a track candidate must have hits in. With 3, triplets are kept. With 4 (the quadruplet
        /// mode) there are far fewer fakes, but particles that leave only three hits are lost.
        min_hits: u32 = 3, between(3.0, 256.0);
        /// If true, a path also gives a candidate without its outermost hit, so that one wrong last hit does not cost
        /// the whole track. This needs `early_duplicates.spared_layers` of 1 or more, and makes more candidates to fit.
        fall_back: bool = false;
        /// If true, a candidate with only three layers is kept only if it points at the gap between the barrel and the
        /// first disk, which explains its missing fourth hit. This removes most fake triplets and many real ones.
        hole_rule: bool = false;
        /// Radius in mm at which the hole rule looks for the gap, normally that of the outermost barrel layer. Only
        /// `hole_rule` uses it.
        hole_radius: f64 = 160.0, positive;
        /// Smallest |z| in mm of the gap at `hole_radius`. Lowering it widens the gap, so `hole_rule` keeps more
        /// triplets.
        hole_z_min: f64 = 250.0, non_negative;
        /// Largest |z| in mm of the gap at `hole_radius`. Raising it widens the gap, so `hole_rule` keeps more
        /// triplets.
        hole_z_max: f64 = 330.0, positive;
        /// Work limit on the links that are followed inwards from one outermost cell. If a cell exceeds it, only the
        /// best link of each cell is followed in the event's dense regions. Raise it for very dense events.
        max_steps: u32 = 8_000, positive;
        /// Work limit on the hits of all the track candidates of one event together. Beyond it, only the best link of
        /// each cell is followed in the event's dense regions. Raising it lets denser events through and takes more
        /// memory.
        max_candidate_hits: u32 = 5_000_000, positive;
    }
}
