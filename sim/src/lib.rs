//! The simulator: generates collisions, follows their particles through a detector, and makes
//! hits with full truth.
//!
//! An event passes `generate` (or `hepmc`), `transport` and `readout`, and depends only on the
//! detector, the scenario, the seed and its number. This crate is internal: only what the `helixa`
//! crate re-exports is stable.

mod generate;
mod geometry;
mod hepmc;
mod kinematics;
mod lineage;
mod path;
mod physics;
mod random;
mod readout;
mod scenario;
mod simulator;
mod species;
mod stage;
#[cfg(test)]
mod testing;
mod transport;
pub mod truth;

pub use scenario::Scenario;
pub use simulator::{SimulatedEvent, Simulator};
