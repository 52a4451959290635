//! The fixed numbers of the tracklet search.

/// The first estimate of a tracklet is fitted to at most this number of its chain's clusters.
pub const SEED_CLUSTERS: usize = 8;
/// The error in rad of the direction before that fit. It is wide, so that the clusters decide.
pub const SEED_ANGLE_ERROR: f32 = 0.3;
/// The error in 1/mm of the curvature before that fit. It is the curvature of a track of 0.1 GeV in 0.5 T.
pub const SEED_CURVATURE_ERROR: f32 = 1.5e-3;

/// The inward search starts from the state that the outward search had at most this number of rows beyond the seed.
/// A later state is more precise, but its step back to the seed is longer.
pub const MAX_ROWS_TO_STEP_BACK: i32 = 40;
/// The effects of the gas depend on the fitted momentum, so they are computed again after this number of clusters.
pub const GAS_UPDATE_INTERVAL: u32 = 8;

/// Each cluster lowers the cumulative sums by this number of standard deviations, so without a kink they stay near 0.
pub const KINK_SLACK: f32 = 0.6;
/// A residual counts for at most this number of standard deviations, so that one wrong cluster makes no kink.
pub const MAX_PULL: f32 = 2.5;
/// A cumulative sum above this part of `tpc_tracklets.kink_sum` makes a kink suspected.
pub const SUSPECTED_KINK: f32 = 0.5;

/// A claim on a cluster has the tracklet's number in this number of low bits, and its length above them.
pub const TRACKLET_BITS: u32 = 20;
