//! Numbers that the scan shares with the kernels whose rows it counts.

/// A count that exceeds every work limit. Sums saturate at this value instead of wrapping.
pub const EXCEEDED: u32 = u32::MAX;

/// The rows that one lane of the scan takes at a time. They fill a `vec4`.
pub const SCAN_ROWS_PER_LANE: u32 = 4;
