//! What the parts of a detector are made of.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::settings::check;
use crate::settings::rules::between;

const MM_PER_CM: f64 = 10.0;

/// A part's thickness is stated in radiation lengths. Its substance decides how much energy loss
/// and how many nuclear interactions go with that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Substance {
    #[default]
    Silicon,
    Beryllium,
    Carbon,
    Aluminium,
    Copper,
}

/// The properties of a solid or a gas.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Matter {
    /// The density in g/cm³.
    pub density: f64,
    /// The radiation length in mm.
    pub radiation_length: f64,
    /// The mean free path of a nucleon between inelastic nuclear interactions, in mm.
    pub interaction_length: f64,
    /// Z/A, the number of electrons per nucleon.
    pub z_over_a: f64,
    /// The mean excitation energy in eV.
    pub excitation_ev: f64,
}

impl Substance {
    pub fn matter(self) -> Matter {
        // The radiation length and the interaction length are tabulated in g/cm².
        let (density, radiation, interaction, z_over_a, excitation_ev) = match self {
            Self::Silicon => (2.329, 21.82, 108.4, 0.49848, 173.0),
            Self::Beryllium => (1.848, 65.19, 77.8, 0.44384, 63.7),
            Self::Carbon => (2.21, 42.70, 85.8, 0.49955, 78.0),
            Self::Aluminium => (2.699, 24.01, 107.2, 0.48181, 166.0),
            Self::Copper => (8.960, 12.86, 137.3, 0.45636, 322.0),
        };
        let [radiation_length, interaction_length] = [radiation, interaction].map(|mass| MM_PER_CM * mass / density);
        Matter { density, radiation_length, interaction_length, z_over_a, excitation_ev }
    }
}

impl Matter {
    /// The radiation length in g/cm².
    pub fn mass_per_radiation_length(&self) -> f64 {
        self.density * self.radiation_length / MM_PER_CM
    }

    pub(super) fn check(&self, path: &str) -> Result<()> {
        let key = |name: &str| format!("{path}.{name}");
        check(&key("density"), self.density, between(1e-9, 25.0))?;
        check(&key("radiation_length"), self.radiation_length, between(1.0, 1e12))?;
        check(&key("interaction_length"), self.interaction_length, between(1.0, 1e12))?;
        check(&key("z_over_a"), self.z_over_a, between(0.3, 1.0))?;
        check(&key("excitation_ev"), self.excitation_ev, between(10.0, 1000.0))
    }
}
