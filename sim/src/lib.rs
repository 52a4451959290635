//! The simulator: generates collisions, follows their particles through a detector, and makes
//! hits with full truth.
//!
//! An event depends only on the detector, the scenario, the seed and its number. This crate is
//! internal: only what the `helixa` crate re-exports is stable.

mod digitise;
mod generate;
mod geometry;
mod path;
mod random;
mod scenario;
mod simulator;
#[cfg(test)]
mod testing;
mod transport;
pub mod truth;

pub use scenario::Scenario;
pub use simulator::{SimulatedEvent, Simulator};

use random::{Random, gaussian, poisson};
