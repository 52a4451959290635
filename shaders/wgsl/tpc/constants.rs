//! The fixed numbers that several TPC stages share, and those of the stages that have no folder.

/// A link spans this number of pad rows, as in ALICE. Even and odd rows therefore form separate chains.
pub const ROW_STEP: u32 = 2;
/// A chain needs this number of clusters to start a tracklet, because three points define a circle.
pub const MIN_CHAIN_LENGTH: u32 = 3;
/// This chi2 stands for no match at all. It is finite, because a GPU may assume that no number is infinite.
pub const NO_MATCH: f32 = 1e30;

/// Two legs of a looper are at most this number of turns apart. It allows for legs that were not found between them.
pub const MAX_TURNS_BETWEEN_LEGS: f32 = 2.2;
/// Two legs may miss each other in z by this length in mm, in addition to a part of their pitch. It keeps the window
/// open for flat helices.
pub const LEG_Z_MARGIN_MM: f32 = 30.0;
/// Two legs may miss each other in z by this part of `tpc_loopers.tolerance` times their pitch.
pub const LEG_PITCH_TOLERANCE: f32 = 0.5;
/// Two legs may differ in |cot(theta)| by this part of `tpc_loopers.tolerance` times 1 + |cot(theta)|.
pub const LEG_SLOPE_TOLERANCE: f32 = 0.2;

/// A track that must turn by more than this angle in rad to reach the beam is first moved in steps of one radian,
/// because the series of a helix step hold only up to 2 rad.
pub const MAX_TURN_TO_BEAM: f32 = 1.5;
/// A track makes at most this number of steps of one radian, which is enough for half a turn.
pub const MAX_RADIAN_STEPS: u32 = 4;

/// The number of iterations of the primary vertex's robust mean. Together, they narrow its window 4096 times.
pub const ANNEALING_ROUNDS: u32 = 12;
/// Each iteration multiplies the squared width of that window by this factor, and so halves the width.
pub const ANNEALING_FACTOR: f32 = 0.25;
