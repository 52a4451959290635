//! Numbers of the track candidates.

/// The length of the shortest candidate. Three hits only just determine a helix, so triplets get stricter rules.
pub const TRIPLET: u32 = 3;
