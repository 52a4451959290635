//! The simulator: generates collisions, follows their particles through a detector, and makes
//! hits with full truth.
//!
//! An event depends only on the detector, the scenario, the seed and its number. This crate is
//! internal: only what the `helixa` crate re-exports is stable.

mod digitise;
mod generate;
mod helix;
mod navigate;
mod scenario;
mod simulator;
mod transport;
pub mod truth;

pub use scenario::Scenario;
pub use simulator::{SimulatedEvent, Simulator};

/// The generator is named, and not `StdRng`, because its stream must never change.
type Random = rand_pcg::Pcg64;

fn gaussian(random: &mut Random) -> f64 {
    rand::RngExt::sample(random, rand_distr::StandardNormal)
}

fn poisson(random: &mut Random, mean: f64) -> usize {
    rand_distr::Poisson::new(mean).map_or(0, |distribution| rand::RngExt::sample(random, distribution) as usize)
}
