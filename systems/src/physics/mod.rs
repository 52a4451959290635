//! What the families of stages share: the Kalman filter, sensors, and vector arithmetic.

pub mod kalman;
pub(crate) mod lanes;
pub(crate) mod sensors;
