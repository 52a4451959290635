//! The simulator: generates collisions, follows their particles through a detector, and makes hits with full truth.
//!
//! The physics has one source for both backends, in `helixa_shaders::simulation`. This crate prepares what that code
//! reads (`model`), and runs it: `kernels` records the launches for a GPU, and `twin` has the loops for the CPU. Within
//! one version and on one device, an event depends only on the detector, the scenario, the seed and its number.
//!
//! The physics and the propagation are written independently of the reconstruction's. A mistake on either side therefore
//! shows in the pulls of the fitted tracks.
//!
//! Units are mm, GeV, T, rad and ns. This crate is internal: only what the `helixa` crate re-exports is stable.

mod cells;
mod collision;
mod event;
mod hepmc;
mod history;
mod kernels;
mod lanes;
mod merge;
mod model;
mod readout;
mod recorded;
mod scenario;
mod simulator;
mod species;
mod stage;
#[cfg(test)]
mod tests;
mod transport;
pub mod truth;
mod twin;

pub use cells::TruthCells;
pub use event::{SimulatedEvent, check_size};
pub use scenario::Scenario;
pub use simulator::Simulator;
