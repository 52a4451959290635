//! The fixed numbers of the fit and the merging of track pieces.

/// The error in rad of the direction at the start of a fit. It is wide, so that the clusters decide.
pub const START_ANGLE_ERROR: f32 = 0.2;
/// The smallest error in 1/mm of the curvature at the start of a fit. It is the curvature at 0.5 GeV in 0.5 T.
pub const START_CURVATURE_ERROR: f32 = 3e-4;
/// The starting curvature comes from three clusters. Its error also covers this error in mm of their sagitta.
pub const START_SAGITTA_ERROR_MM: f32 = 6.0;
/// A fit rejects no outlier until it has this number of clusters, because its prediction is not yet reliable.
pub const TRUSTED_CLUSTERS: u32 = 6;

/// Pieces are sorted in this number of bins of |cot(theta)|.
pub const SLOPE_BINS: usize = 512;
/// For the sort, a larger |cot(theta)|, or one that is not a number, counts as this.
pub const MAX_SLOPE: f32 = 8.0;

/// The preselection lets two pieces differ in cot(theta) and in q/pT by this number of the shorter one's errors.
pub const PRESELECTION_SIGMAS: f32 = 5.0;
/// For scattering between the pieces, it allows this further difference in cot(theta), times 1 + |cot(theta)|.
pub const SLOPE_MARGIN: f32 = 0.02;
/// For energy loss between the pieces, it allows this further relative difference in q/pT.
pub const QOPT_MARGIN: f32 = 0.2;
/// Two pieces are compared only if the track turns by less than this angle in rad between them, which is nearly half
/// a turn.
pub const MAX_TURN_BETWEEN_PIECES: f32 = 3.0;
/// Two pieces are compared only if one's helix passes within this distance in mm of the other in z.
pub const MAX_Z_MISS_MM: f32 = 200.0;
/// The step from one piece to the other is made this number of times, so that the last corrects the earlier one.
pub const APPROACH_STEPS: u32 = 2;

/// Each pad row between two pieces adds this to the chi2 by which offers are ranked, so the adjacent piece wins.
pub const CHI2_PER_GAP_ROW: f32 = 0.1;
/// An offer's cost is an integer, with this number of steps for each unit of chi2.
pub const COST_STEPS_PER_CHI2: f32 = 8.0;
/// An offer has its piece's number in this number of low bits, and its cost above them.
pub const PIECE_BITS: u32 = 20;
/// For the work limit, one chi2 counts as this number of preselection tests, which take about as long.
pub const TESTS_PER_CHI2: u32 = 128;
