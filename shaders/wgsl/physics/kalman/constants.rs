//! Numbers of the navigation from surface to surface, and of the field's grid.

/// The direction along a track in which the particle flew.
pub const OUTWARDS: f32 = 1.0;
/// The direction towards the track's origin.
pub const INWARDS: f32 = -1.0;

/// The arc in mm to a surface that is never reached.
pub const UNREACHED_MM: f32 = 1e30;
/// No step turns by more than this angle, within which the series of the helix hold.
pub const MAX_STEP_TURN_RAD: f32 = 2.0;
/// A step to a disk turns by less. It can be long in z too, and the field is sampled only twice along it.
pub const MAX_TURN_TO_DISK_RAD: f32 = 1.0;
/// A layer is searched if the track passes within this distance of its edge.
pub const LAYER_EDGE_MM: f32 = 6.0;

/// A hit with a larger error across the beam, along its axis v, is on a long strip of a disk.
pub const LONG_STRIP_SIGMA_MM: f32 = 5.0;

/// While following, a hit is taken to be no better than this share of the variance of its residual. An update that
/// shrinks the state's variance by more would leave it to rounding.
pub const LEAST_VARIANCE_SHARE: f32 = 3e-5;

/// A point is moved to at least this many cells below the number of nodes, so that its cell has a far side.
pub const LAST_CELL_MARGIN: f32 = 1.001;
/// A step through a field that changes quickly is divided into at most this number of parts.
pub const MAX_FIELD_STEPS: u32 = 64;
