//! The Kalman filter that following and the final fit share, after Kalman, and Frühwirth (1987).
//!
//! A state lies on no surface. It is a point of the track with the errors of the five perigee
//! parameters about that point, and a hit is a point in space with a flat error ellipse. So one
//! update serves barrels, disks and tilted modules alike.

mod medium;
mod navigate;
mod output;
mod state;
#[cfg(test)]
mod tests;

pub use self::medium::FieldGrid;
pub(crate) use self::medium::{Medium, Surface, loss_per_radiation_length};
pub(crate) use self::navigate::Cursor;
pub use self::output::{TrackCoupling, TrackCouplings};
pub(crate) use self::state::{Measurement, State, arc_over_chord, highland2};

/// Directions along a track.
pub(crate) const OUTWARDS: f32 = 1.0;
pub(crate) const INWARDS: f32 = -1.0;
