//! Numbers of the broken-line fit.

/// The tiny weight of each unknown before the first hit. It keeps the first rotations from dividing by zero.
pub const PRIOR_WEIGHT: f32 = 1e-12;
/// Below this tangent t, atan(t) / t is 1 in single precision.
pub const SMALL_TANGENT: f32 = 1e-4;
/// The parameters of a helix. Each hit measures two coordinates, so a fit of n hits has 2 n - 5 degrees of freedom.
pub const HELIX_PARAMETERS: u32 = 5;
/// The series of a step's turn are used up to this squared angle in rad^2, about half a turn.
pub const MAX_SQUARED_TURN: f32 = 10.0;
/// The first guess of a momentum takes the field at the hits to be at least this share of that at the origin.
pub const LEAST_FIELD_SHARE: f32 = 0.01;
/// A track is fitted again if the guess of its momentum was wrong by this share plus this number of its errors.
pub const GUESS_TOLERANCE: f32 = 0.1;
pub const GUESS_SIGMAS: f32 = 3.0;
/// A track at a tube has at least this squared cosine to the radius.
pub const LEAST_SQUARED_COSINE: f32 = 0.01;
