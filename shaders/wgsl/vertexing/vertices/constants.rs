//! The fixed numbers of the vertex finder.

/// The number of bins in which an event's tracks are sorted along z. The two end bins take all tracks beyond them.
pub const Z_BINS: usize = 512;

/// A |z0| or an error of z0 above this length in mm (1 km) is a mistake in the input. Below it, no sum overflows.
pub const MAX_LENGTH_MM: f32 = 1e6;
/// An error of z0 below this length in mm (1 nm) is a mistake in the input. Above it, no sum of weights overflows.
pub const MIN_ERROR_MM: f32 = 1e-6;

/// The 2-means that splits a vertex stops after this number of iterations, as that of CMS does.
pub const MAX_SPLIT_ROUNDS: u32 = 20;

/// In the adaptive fit, a track's likelihood is (1 + chi2 / `TAIL_CHI2`)^-4. With 8, it has the core exp(-chi2 / 2).
pub const TAIL_CHI2: f32 = 8.0;
/// The square root of 2 pi, which normalises a Gaussian.
pub const SQRT_TWO_PI: f32 = 2.506_628;
/// The adaptive fit moves the two halves of a trial split this number of times before it judges them.
pub const SPLIT_ITERATIONS: u32 = 4;
/// A vertex with a lower multiplicity, in tracks, has too few tracks for two vertices and is not tried for a split.
pub const MIN_MULTIPLICITY_TO_SPLIT: f32 = 3.0;
/// A vertex with a lower multiplicity, in tracks, has faded away. Its mean would be 0 / 0, so it is no longer moved.
pub const MIN_MULTIPLICITY: f32 = 1e-3;
/// Two tracks whose times differ by a larger chi2 than this may both start a vertex, however close they are in z.
pub const SEED_TIME_CHI2: f32 = 4.0;
/// This keeps the quotients finite for a track that is far from a vertex in time. With a smaller value the products
/// would be subnormal, which is very slow on a CPU.
pub const TINY_LIKELIHOOD: f32 = 1e-11;
