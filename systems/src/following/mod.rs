//! Following seeds through the detector with a Kalman filter, and the final fit.

pub mod follow;
pub mod kalman_fit;
