//! Numbers of the broken-line fit.

/// The weight that stands for "nothing known". It keeps the first rotations from dividing by zero.
pub const NO_KNOWLEDGE: f32 = 1e-12;
/// Below this tangent t, atan(t) / t is 1 in single precision.
pub const SMALL_TANGENT: f32 = 1e-4;
