//! Numbers of the track selection.

/// The state of a candidate that has failed a cut, or has lost a hit to a better one.
pub const DROPPED: u32 = 0;
/// The state of a candidate that still competes for its hits.
pub const UNDECIDED: u32 = 1;
/// The state of a candidate that has won all its hits.
pub const ACCEPTED: u32 = 2;

/// At most this many holes count against a track. With more, the particle has probably stopped.
pub const MAX_HOLES: u32 = 2;
/// A track that passes within this distance of a dead module may have crossed it.
pub const DEAD_MARGIN_MM: f32 = 0.5;
/// The doublets per hit are capped at this. More come from loose cuts, and say nothing about the event.
pub const MAX_CROWDING: f32 = 30.0;

/// An arc of length s and curvature k is longer than its chord by the factor 1 + (k s)^2 / `ARC_SERIES_DIVISOR`.
pub const ARC_SERIES_DIVISOR: f32 = 24.0;
/// The squared turning angle in that series is capped at this, in rad^2, since the series fails for loopers.
pub const MAX_TURN2: f32 = 4.0;

/// A track is supported by the convincing tracks within this many standard deviations of its z0.
pub const SUPPORT_SIGMAS: f32 = 2.0;
/// The search for support covers at most this many bins of z0 to each side, which bounds its cost.
pub const MAX_SUPPORT_BINS: f32 = 32.0;
/// This many supporting tracks make a vertex certain, so more add nothing.
pub const MAX_SUPPORT: u32 = 8;
/// The evidence that full support adds.
pub const MAX_SUPPORT_EVIDENCE: f32 = 2.0;
