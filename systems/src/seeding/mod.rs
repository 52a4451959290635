//! Seeds of three hits, from which a follower starts.

pub mod seeds;
pub mod track_seeds;
