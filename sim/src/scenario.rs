//! What collides, and which effects are simulated.

use helixa_core::settings::rules::non_negative;
use helixa_core::settings::{Resolved, check, section};
use helixa_core::{Error, Result, settings};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Signal {
    Gun,
    Ttbar,
    None,
}

settings! {
    pub struct Beams("collisions") {
        /// The first collision: "gun", "ttbar" or "none".
        signal: Signal = Signal::Gun;
        /// Mean number of further, soft collisions.
        pileup: f64 = 0.0, between(0.0, 5000.0);
    }
}

settings! {
    pub struct Gun("gun") {
        /// Particles in each event, of either charge, from one point in the beam spot.
        count: u32 = 100, between(0.0, 1e6);
        /// PDG code: 11, 13, 211, 321 or 2212.
        pdg: u32 = 13;
        /// In GeV, flat in the logarithm.
        pt_min: f64 = 1.0, between(0.001, 1e5);
        pt_max: f64 = 10.0, between(0.001, 1e5);
        eta_min: f64 = -2.5, between(-10.0, 10.0);
        eta_max: f64 = 2.5, between(-10.0, 10.0);
        /// In rad.
        phi_min: f64 = -std::f64::consts::PI;
        phi_max: f64 = std::f64::consts::PI;
    }
}

settings! {
    pub struct Physics("physics") {
        /// Gaussian multiple scattering in modules and passive parts.
        scattering: bool = true;
        /// Smear hits by their sensor's errors.
        smearing: bool = true;
        /// Chance that a crossing leaves a hit.
        hit_efficiency: f64 = 0.99, fraction;
        /// Mean noise hits for each hit of a particle.
        noise: f64 = 0.0, between(0.0, 100.0);
    }
}

#[derive(Clone, Debug)]
pub struct Scenario {
    pub(crate) collisions: Beams,
    pub(crate) gun: Gun,
    pub(crate) physics: Physics,
}

impl Scenario {
    /// The top-level keys that `--set` sends to the scenario.
    pub const SECTIONS: [&str; 3] = ["collisions", "gun", "physics"];

    pub fn from_toml(document: &toml::Table) -> Result<Self> {
        if let Some(key) = document.keys().find(|key| !Self::SECTIONS.contains(&key.as_str())) {
            return Err(Error::input(format!(
                "unknown setting `{key}`: a scenario's sections are {}",
                Self::SECTIONS.join(", ")
            )));
        }
        let gun: Gun = section(document)?;
        for (name, low, high) in
            [("pt", gun.pt_min, gun.pt_max), ("eta", gun.eta_min, gun.eta_max), ("phi", gun.phi_min, gun.phi_max)]
        {
            check(&format!("gun.{name}_max (less gun.{name}_min)"), high - low, non_negative)?;
        }
        if crate::generate::Species::with_code(gun.pdg).is_none() {
            return Err(Error::input(format!("setting `gun.pdg` must be 11, 13, 211, 321 or 2212, not {}", gun.pdg)));
        }
        Ok(Self { collisions: section(document)?, gun, physics: section(document)? })
    }

    /// Every section with its defaults filled in.
    pub fn settings(&self) -> Vec<Resolved> {
        vec![Resolved::of(&self.collisions), Resolved::of(&self.gun), Resolved::of(&self.physics)]
    }
}
