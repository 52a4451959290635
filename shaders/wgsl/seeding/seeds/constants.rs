//! Numbers of the grid seeder that both backends use.

/// The sign of a bottom point's radius minus its middle point's. It turns their differences outwards.
pub const BOTTOM_SIDE: f32 = -1.0;
/// The sign of a top point's radius minus its middle point's.
pub const TOP_SIDE: f32 = 1.0;

/// A bottom doublet's window of slopes is widened by this factor, so that rounding cannot leave out a top that passes.
pub const SLOPE_WINDOW_MARGIN: f32 = 1.001;

/// The largest value of `seeds.max_support`, which sizes the list of the supporting hits' radii.
pub const MAX_SUPPORT: usize = 8;
/// This is above the inverse diameter in 1/mm of any triplet. It stands for infinity, which WGSL lacks.
pub const NO_BEND: f32 = 1e30;
