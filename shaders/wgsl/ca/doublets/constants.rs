//! Numbers of the cuts on doublets.

/// The smallest length in mm that is divided by. It keeps a quotient finite where two z coincide.
pub const LEAST_LENGTH_MM: f32 = 1e-3;
