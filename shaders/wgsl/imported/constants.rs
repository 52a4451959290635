//! The limits on a user's track candidates, which both backends apply.

/// Hits on fewer layers do not determine a helix.
pub const MIN_CANDIDATE_LAYERS: u32 = 3;
/// Work limit: the most hits on one candidate. It is also the largest value of `follow.max_hits`.
pub const MAX_CANDIDATE_HITS: u32 = 256;
