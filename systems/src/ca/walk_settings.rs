//! The settings of the stage `walk`. The doublets need them too, to know which layer pairs can start a track.

use crate::prelude::*;

settings! {
    pub struct WalkSettings("walk") {
        /// Fewest layers on a track. 4 is the quadruplet mode.
        min_hits: u32 = 3, between(3.0, 256.0);
        /// Also make candidates that stop one layer short, in case the last hit is wrong.
        fall_back: bool = false;
        /// Keep a candidate of three hits only if it points at the hole described below.
        hole_rule: bool = false;
        /// The hole's radius in mm.
        hole_radius: f64 = 160.0, positive;
        /// Its smallest and largest |z| in mm.
        hole_z_min: f64 = 250.0, non_negative;
        hole_z_max: f64 = 330.0, positive;
        /// Work limit: links followed from one outermost cell.
        max_steps: u32 = 8_000, positive;
        /// Work limit: hits on all the candidates of one event.
        max_candidate_hits: u32 = 5_000_000, positive;
    }
}
