//! What the families of stages share: the Kalman filter, sensors, and vector arithmetic.

pub(crate) mod dead;
pub mod kalman;
pub(crate) mod lanes;
#[cfg(test)]
pub(crate) mod probe;
pub mod sensors;
#[cfg(test)]
mod twin_tests;
