//! Numbers of the broken-line fit.

/// The tiny weight of each unknown before the first hit. It keeps the first rotations from dividing by zero.
pub const PRIOR_WEIGHT: f32 = 1e-12;
/// Below this tangent t, atan(t) / t is 1 in single precision.
pub const SMALL_TANGENT: f32 = 1e-4;
/// The parameters of a helix. Each hit measures two coordinates, so a fit of n hits has 2 n - 5 degrees of freedom.
pub const HELIX_PARAMETERS: u32 = 5;
