//! The Kalman filter that following and the final fit share, after Kalman, and Frühwirth (1987).
//!
//! A state lies on no surface. It is a point of the track with the errors of the five perigee
//! parameters about that point, and a hit is a point in space with a flat error ellipse. So one
//! update serves barrels, disks and tilted modules alike.
//!
//! The filter's maths has one source for both backends, [`helixa_shaders::physics::kalman`]. Here is what the CPU does
//! in its own way: it holds the detector, navigates through it, and writes the output.

mod medium;
mod navigate;
mod output;
mod particle;
mod sampling;
mod surfaces;
#[cfg(test)]
mod tests;

pub(crate) use helixa_shaders::physics::kalman::constants::{INWARDS, OUTWARDS};
pub(crate) use helixa_shaders::physics::kalman::state::{Measurement, State};
pub(crate) use helixa_shaders::physics::kalman::surface::Surface;

pub use self::medium::FieldGrid;
pub(crate) use self::medium::{KalmanSettings, Medium, loss_per_radiation_length};
pub(crate) use self::navigate::Cursor;
pub(crate) use self::output::describe;
pub use self::output::{TrackCoupling, TrackCouplings};
