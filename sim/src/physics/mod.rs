//! What matter and time do to a particle.

pub mod energy_loss;
pub mod reactions;
pub mod scattering;

use helixa_core::detector::Matter;

use self::energy_loss::Ionisation;

/// Matter, with all that depends only on it worked out. Thicknesses are in radiation lengths.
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
