//! Numbers that the scan shares with the kernels whose rows it counts.

/// A count that passes every work limit. Sums stick at this value instead of wrapping.
pub const EXCEEDED: u32 = u32::MAX;
