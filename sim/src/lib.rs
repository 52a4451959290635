//! The simulator: generates collisions, follows their particles through a detector, and makes
//! hits with full truth.
//!
//! An event passes through three steps: `generate` (or `hepmc`) makes the particles of each collision, `transport`
//! follows them and records their crossings of sensors, and `readout` turns those into hits. Within one version, an
//! event depends only on the detector, the scenario, the seed and its number.
//!
//! The physics and the propagation are written independently of the reconstruction's, and in double precision. A
//! mistake on either side therefore shows in the pulls of the fitted tracks.
//!
//! Units are mm, GeV, T and rad. This crate is internal: only what the `helixa` crate re-exports is stable.

mod collision;
mod event;
mod generate;
mod geometry;
mod hepmc;
mod kinematics;
mod particle_tables;
mod physics;
mod propagation;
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

pub use event::SimulatedEvent;
pub use physics::scattering::highland_width;
pub use scenario::Scenario;
pub use simulator::Simulator;
