//! Numbers that several families of stages use.

pub const FRAC_PI_2: f32 = std::f32::consts::FRAC_PI_2;
pub const PI: f32 = std::f32::consts::PI;
pub const TAU: f32 = std::f32::consts::TAU;

/// The pT in GeV that is reported for a track that does not bend.
pub const MAX_PT: f32 = 1e6;
/// Below this field in T, no momentum can be measured.
pub const MIN_FIELD: f64 = 0.01;

/// The quality of a candidate that has failed a cut.
pub const REJECTED: u32 = 0;
/// The quality of a track that passes the loose cuts only.
pub const LOOSE: u32 = 1;
/// The quality of a track that passes all cuts, and of every track that a Kalman filter has fitted.
pub const TIGHT: u32 = 2;
