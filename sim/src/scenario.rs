//! What collides, and which effects are simulated.

use std::path::PathBuf;
use std::sync::Arc;

use helixa_core::settings::rules::non_negative;
use helixa_core::settings::{Resolved, check, section};
use helixa_core::{Error, Result, settings};
use serde::{Deserialize, Serialize};

use crate::hepmc::Records;
use crate::species::{KNOWN, Species};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Signal {
    Gun,
    Minbias,
    Jets,
    Ttbar,
    Ions,
    Displaced,
    None,
}

settings! {
    pub struct Beams("collisions") {
        /// The first collision: "gun", "minbias", "jets", "ttbar", "ions", "displaced" or "none".
        signal: Signal = Signal::Gun;
        /// Mean number of further, soft collisions.
        pileup: f64 = 0.0, between(0.0, 5000.0);
    }
}

settings! {
    pub struct Gun("gun") {
        /// Particles in each event, of either charge, from one point in the beam spot.
        count: u32 = 100, between(0.0, 1e6);
        /// PDG code, such as 11, 13, 211, 321, 2212, or the neutral 22, 310 and 3122.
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
    pub struct Minbias("minbias") {
        /// Mean charged particles of a soft collision per unit of eta at 0. It also scales underlying events.
        dn_deta: f64 = 6.5, between(0.0, 1000.0);
        /// They are made up to this |eta|. Their density falls by 4 % at 2.5 and by 14 % at 4.
        eta_max: f64 = 4.0, between(0.0, 10.0);
    }
}

settings! {
    pub struct Jets("jets") {
        /// Jets in each event, in pairs that are opposite in azimuth, over an underlying event.
        count: u32 = 2, between(0.0, 1000.0);
        /// In GeV, flat in the logarithm.
        pt_min: f64 = 50.0, between(1.0, 1e5);
        pt_max: f64 = 500.0, between(1.0, 1e5);
        eta_max: f64 = 2.5, between(0.0, 10.0);
        /// Share of the pairs that are from b quarks.
        b_fraction: f64 = 0.0, fraction;
    }
}

settings! {
    pub struct Ions("ions") {
        /// Mean charged particles per unit of eta at 0.
        dn_deta: f64 = 2000.0, between(0.0, 20_000.0);
        /// They are made up to this |eta|. Their density falls by 4 % at 2.5 and by 14 % at 4.
        eta_max: f64 = 2.5, between(0.0, 10.0);
        /// Elliptic flow, about a plane that is drawn for each event.
        v2: f64 = 0.03, between(0.0, 0.5);
    }
}

settings! {
    pub struct Displaced("displaced") {
        /// Neutral, long-lived particles in each event, over an underlying event.
        count: u32 = 2, between(0.0, 1e6);
        /// In GeV.
        mass: f64 = 10.0, between(0.001, 1e5);
        /// Mean proper decay length in mm.
        ctau: f64 = 10.0, between(0.0, 1e6);
        /// Each decays to the particle with this PDG code and its antiparticle.
        pdg: u32 = 13;
        /// In GeV, flat in the logarithm.
        pt_min: f64 = 5.0, between(0.001, 1e5);
        pt_max: f64 = 50.0, between(0.001, 1e5);
        eta_max: f64 = 2.0, between(0.0, 10.0);
    }
}

settings! {
    pub struct Hepmc("hepmc") {
        /// A HepMC3 ASCII file, plain or gzipped. Its record n replaces `collisions.signal` in event n.
        signal: Option<PathBuf> = None;
        /// Start the signal file again when it ends. Otherwise asking for more events is an error.
        repeat: bool = false;
        /// A file from which each pile-up collision is drawn, and then turned by a random azimuth.
        pileup: Option<PathBuf> = None;
        /// Move each record by a draw from the beam spot. Turn it off if the file has one already.
        beam_spot: bool = true;
    }
}

settings! {
    pub struct Physics("physics") {
        /// Multiple scattering in modules, passive parts and gas.
        scattering: bool = true;
        /// Rare, hard scatters beside the Gaussian core.
        scattering_tails: bool = true;
        /// Loss by ionisation, with its fluctuations.
        energy_loss: bool = true;
        /// Electrons also lose energy by radiation.
        bremsstrahlung: bool = true;
        /// Muons, pions, kaons and hyperons decay in flight.
        decays: bool = true;
        /// Photons convert to electron pairs.
        conversions: bool = true;
        /// Hadrons break up nuclei.
        nuclear_interactions: bool = true;
        /// Follow a particle after it has turned back towards the beam.
        loopers: bool = true;
        /// A particle is dropped after so many turns in the field, ...
        max_turns: f64 = 50.0, between(0.5, 10_000.0);
        /// ... or if it is charged and has less momentum than this, in GeV.
        min_momentum: f64 = 0.01, between(0.0005, 1e5);
        /// A charged particle that starts with less pT in GeV is listed, but not followed.
        min_pt: f64 = 0.0, non_negative;
        /// Smear hits by their errors.
        smearing: bool = true;
        /// In a TPC, that includes the diffusion over the drift.
        diffusion: bool = true;
        /// In a TPC, the pads stop short of the sectors' edges.
        sector_gaps: bool = true;
        /// Hits on modules state the size of their cluster.
        cluster_sizes: bool = true;
        /// Clusters that touch become one hit.
        merging: bool = true;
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
    pub(crate) minbias: Minbias,
    pub(crate) jets: Jets,
    pub(crate) ions: Ions,
    pub(crate) displaced: Displaced,
    pub(crate) hepmc: Hepmc,
    pub(crate) physics: Physics,
    pub(crate) signal_records: Option<Arc<Records>>,
    pub(crate) pileup_records: Option<Arc<Records>>,
}

impl Scenario {
    /// The top-level keys that `--set` sends to the scenario.
    pub const SECTIONS: [&str; 8] = ["collisions", "gun", "minbias", "jets", "ions", "displaced", "hepmc", "physics"];

    /// Also reads and checks the HepMC files that it names.
    pub fn from_toml(document: &toml::Table) -> Result<Self> {
        if let Some(key) = document.keys().find(|key| !Self::SECTIONS.contains(&key.as_str())) {
            return Err(Error::input(format!(
                "unknown setting `{key}`: a scenario's sections are {}",
                Self::SECTIONS.join(", ")
            )));
        }
        let mut scenario = Self {
            collisions: section(document)?,
            gun: section(document)?,
            minbias: section(document)?,
            jets: section(document)?,
            ions: section(document)?,
            displaced: section(document)?,
            hepmc: section(document)?,
            physics: section(document)?,
            signal_records: None,
            pileup_records: None,
        };
        scenario.check()?;
        let read = |path: &Option<PathBuf>| path.as_deref().map(|path| Records::read(path).map(Arc::new)).transpose();
        (scenario.signal_records, scenario.pileup_records) =
            (read(&scenario.hepmc.signal)?, read(&scenario.hepmc.pileup)?);
        Ok(scenario)
    }

    /// What takes more than one setting to see.
    fn check(&self) -> Result<()> {
        let Self { gun, jets, displaced, .. } = self;
        let ranges = [
            ("gun.pt", gun.pt_min, gun.pt_max),
            ("gun.eta", gun.eta_min, gun.eta_max),
            ("gun.phi", gun.phi_min, gun.phi_max),
            ("jets.pt", jets.pt_min, jets.pt_max),
            ("displaced.pt", displaced.pt_min, displaced.pt_max),
        ];
        for (name, low, high) in ranges {
            check(&format!("{name}_max (less {name}_min)"), high - low, non_negative)?;
        }
        species_of("gun.pdg", gun.pdg)?;
        let threshold = 2.0 * species_of("displaced.pdg", displaced.pdg)?.mass;
        if displaced.mass <= threshold {
            return Err(Error::input(format!(
                "setting `displaced.mass` must be above {threshold}, that of its two products, not {}",
                displaced.mass
            )));
        }
        if self.hepmc.pileup.is_some() && self.collisions.pileup == 0.0 {
            return Err(Error::input("setting `hepmc.pileup`: no collision is drawn, as `collisions.pileup` is 0"));
        }
        Ok(())
    }

    /// Every section with its defaults filled in.
    pub fn settings(&self) -> Vec<Resolved> {
        vec![
            Resolved::of(&self.collisions),
            Resolved::of(&self.gun),
            Resolved::of(&self.minbias),
            Resolved::of(&self.jets),
            Resolved::of(&self.ions),
            Resolved::of(&self.displaced),
            Resolved::of(&self.hepmc),
            Resolved::of(&self.physics),
        ]
    }
}

fn species_of(key: &str, pdg: u32) -> Result<Species> {
    i32::try_from(pdg).ok().and_then(Species::known).ok_or_else(|| {
        let mut codes = KNOWN.map(|species| species.pdg);
        codes.sort_unstable();
        Error::input(format!("setting `{key}` must be one of {codes:?}, not {pdg}"))
    })
}
