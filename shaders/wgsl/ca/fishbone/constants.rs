//! Numbers of the search for second hits in overlapping modules.

/// Two hits that are closer than this along the track, in mm, cannot be on different modules.
pub const MIN_SEPARATION_MM: f32 = 0.2;
