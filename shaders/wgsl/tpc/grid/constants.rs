//! The fixed numbers of a pad row's grid. They are ALICE's, so that the clusters are sorted and packed as there.

/// No bin is smaller than this length in mm, in y or in z.
pub const MIN_BIN_MM: f32 = 20.0;
/// A grid reaches this far in mm beyond its last cluster, so that this cluster is inside the last bin.
pub const GRID_MARGIN_MM: f32 = 1.0;
/// A row has at most one bin in y for this length in mm of its half width, and one more.
pub const HALF_WIDTH_PER_BIN_MM: f32 = 10.0;
/// A row has at most this number of bins in z.
pub const MAX_Z_BINS: u32 = 150;
/// A packed coordinate has this value at the grid's end. It is 2^16 - 3, so that rounding cannot overflow 16 bits.
pub const PACKING_STEPS: f32 = 65533.0;
/// A packed cluster has y in this number of low bits, and z in as many high bits.
pub const COORDINATE_BITS: u32 = 16;
/// The bits of y in a packed cluster.
pub const COORDINATE_MASK: u32 = 65535;
