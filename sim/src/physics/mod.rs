//! Scattering, energy loss, decays and interactions with matter.

pub mod energy_loss;
pub mod reactions;
pub mod scattering;

use helixa_core::detector::Matter;

use self::energy_loss::Ionisation;

/// The precomputed properties of a substance. Thicknesses are in radiation lengths.
#[derive(Clone, Debug)]
pub struct Medium {
    pub ionisation: Ionisation,
    /// Nuclear interaction lengths per radiation length.
    pub nuclear_depth: f64,
}

impl Medium {
    pub fn new(matter: &Matter) -> Self {
        Self { ionisation: Ionisation::new(matter), nuclear_depth: matter.radiation_length / matter.interaction_length }
    }
}
