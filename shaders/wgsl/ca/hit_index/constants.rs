//! The integer azimuth, and the bins in which hits are indexed by it.

/// Units of azimuth in a full turn. It is a power of two, so a mask wraps any angle into one turn.
pub const TURN: i32 = 1 << 16;
/// One unit of azimuth is 96 microradians.
pub const RADIANS_PER_UNIT: f64 = std::f64::consts::TAU / TURN as f64;
/// A bin is 2^7 units, or 12 mrad, wide. That is a tenth of a usual search window.
pub const BIN_SHIFT: u32 = 7;
/// Azimuth bins in each layer.
pub const BINS_PER_LAYER: u32 = (TURN as u32) >> BIN_SHIFT;

/// The arctangent works on fixed-point numbers with this many bits after the point. Their squares fit an `i32`.
pub const FRACTION_BITS: u32 = 15;
/// Coordinates are truncated to this many steps per mm, which is 2^`FRACTION_BITS`.
pub const FIXED_POINT: f32 = 32768.0;
/// The polynomial in t^2 for atan(t) / t, highest power first, in quarters of a unit of azimuth.
/// It is from Abramowitz and Stegun 4.4.49.
pub const ARCTANGENT: [i32; 5] = [869, -3552, 7516, -13781, 41716];
/// The polynomial times t has two more bits after the point than t, because it is in quarters of a unit.
pub const ANGLE_BITS: u32 = FRACTION_BITS + 2;
/// Half a unit of azimuth, which is added to round to the nearest unit.
pub const HALF_UNIT: i32 = 65536;

/// A window in azimuth with more hits than this is not searched for a jet's core, which bounds the work for each hit.
pub const MAX_CORE_WINDOW: u32 = 512;
