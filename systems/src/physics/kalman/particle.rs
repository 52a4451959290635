//! The kind of particle that the filter takes every track for.

use serde::{Deserialize, Serialize};

use super::medium::KalmanSettings;
use crate::prelude::*;

/// A mass within this fraction of the electron's is taken to mean an electron.
const ELECTRON_MASS_TOLERANCE: f64 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Particle {
    Electron,
    Muon,
    Pion,
    Kaon,
    Proton,
    Deuteron,
    Triton,
    Helium3,
    Helium4,
}

/// A mass in GeV, and the size of a charge.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Hypothesis {
    pub mass: f64,
    pub charge: f64,
}

impl Particle {
    fn hypothesis(self) -> Hypothesis {
        let (mass, charge) = match self {
            Self::Electron => (0.000_511, 1.0),
            Self::Muon => (0.105_66, 1.0),
            Self::Pion => (0.139_57, 1.0),
            Self::Kaon => (0.493_68, 1.0),
            Self::Proton => (0.938_27, 1.0),
            Self::Deuteron => (1.875_61, 1.0),
            Self::Triton => (2.808_92, 1.0),
            Self::Helium3 => (2.808_39, 2.0),
            Self::Helium4 => (3.727_38, 2.0),
        };
        Hypothesis { mass, charge }
    }
}

impl Hypothesis {
    pub fn of(settings: &KalmanSettings) -> Result<Self> {
        let stated = Self { mass: settings.mass, charge: settings.charge };
        match settings.particle {
            None => Ok(stated),
            Some(particle) if stated == Particle::Pion.hypothesis() => Ok(particle.hypothesis()),
            Some(_) => Err(Error::input(
                "setting `kalman.particle`: it sets the mass and the charge, so `kalman.mass` and `kalman.charge` \
                 would have no effect; leave out either the particle or those two",
            )),
        }
    }

    pub fn is_electron(self) -> bool {
        self.charge == 1.0 && (self.mass / Particle::Electron.hypothesis().mass - 1.0).abs() < ELECTRON_MASS_TOLERANCE
    }
}

/// Whether the settings leave the particle open. Tracks are then taken for pions, though some are heavier.
pub(super) fn is_guessed(settings: &KalmanSettings) -> bool {
    let stated = Hypothesis { mass: settings.mass, charge: settings.charge };
    settings.particle.is_none() && stated == Particle::Pion.hypothesis()
}
