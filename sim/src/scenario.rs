//! What collides, and which effects are simulated.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use helixa_core::detector::Beam;
use helixa_core::settings::{Resolved, section};
use helixa_core::{Error, Result, settings};
use serde::{Deserialize, Serialize};

use crate::hepmc::Records;
use crate::species::{KNOWN, Species};

/// The generator of an event's first collision.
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
    pub struct CollisionSettings("collisions") {
        /// The first collision of each event. It is one of "gun" (single particles), "minbias" (a soft proton
        /// collision), "jets", "ttbar" (a top pair that decays to six jets), "ions" (a lead collision), "displaced"
        /// (long-lived particles) and "none". The section of the same name sets it up; "ttbar" and "none" have none.
        signal: Signal = Signal::Gun;
        /// The mean number of minimum-bias collisions that are added to each event. Their number is drawn from a
        /// Poisson distribution. The number of hits grows in proportion.
        pileup: f64 = 0.0, between(0.0, 5000.0);
    }
}

settings! {
    pub struct Gun("gun") {
        /// The number of particles that the gun shoots in each event, all from one point of the beam spot.
        /// The gun is used only if `collisions.signal` is "gun".
        count: u32 = 100, between(0.0, 1e6);
        /// The PDG code of the gun's particles, such as 11 (electron), 13 (muon), 211 (pion), 321 (kaon),
        /// 2212 (proton), 22 (photon), 310 (K0S) or 3122 (Lambda). Particle and antiparticle are equally likely.
        pdg: u32 = 13;
        /// The lowest transverse momentum of the gun's particles, in GeV. The spectrum is flat in log(pT).
        pt_min: f64 = 1.0, between(0.001, 1e5);
        /// The highest transverse momentum of the gun's particles, in GeV. Set it to `pt_min` for a fixed pT.
        pt_max: f64 = 10.0, between(0.001, 1e5);
        /// With this, the gun's pT takes only this number of values, which are evenly spaced in log(pT) from the lowest
        /// to the highest. So does its momentum, if `p_min` is set.
        steps: Option<u32> = None, between(2.0, 1000.0);
        /// The lowest pseudorapidity of the gun's particles. The distribution is flat in eta.
        eta_min: f64 = -2.5, between(-10.0, 10.0);
        /// The highest pseudorapidity of the gun's particles.
        eta_max: f64 = 2.5, between(-10.0, 10.0);
        /// The lowest azimuth of the gun's particles, in rad. The distribution is flat in phi.
        phi_min: f64 = -std::f64::consts::PI;
        /// The highest azimuth of the gun's particles, in rad.
        phi_max: f64 = std::f64::consts::PI;
        /// The lowest momentum of the gun's particles, in GeV. With it, the spectrum is flat in log(p), and `pt_min`
        /// and `pt_max` are not used. In a parallel beam it replaces `beam.momentum`.
        p_min: Option<f64> = None, between(0.001, 1e5);
        /// The highest momentum of the gun's particles, in GeV. If only one of the two is set, all have that momentum.
        p_max: Option<f64> = None, between(0.001, 1e5);
        /// The sign of the charge of the gun's particles, 1 or -1. If it is not set, both are equally likely.
        charge: Option<f64> = None, between(-1.0, 1.0);
    }
}

impl Gun {
    pub(crate) fn momenta(&self) -> Option<[f64; 2]> {
        Some([self.p_min.or(self.p_max)?, self.p_max.or(self.p_min)?])
    }

    /// The share of the particles that are the antiparticle of `pdg`.
    pub(crate) fn anti_share(&self) -> f32 {
        let is_anti = |sign: f64| sign * f64::from(Species::of(self.pdg as i32).charge) < 0.0;
        self.charge.map_or(0.5, |sign| is_anti(sign).into())
    }
}

settings! {
    pub struct CellSettings("cells") {
        /// Whether `simulate` writes the fired pixels and strips as a table `cells`, in place of `hits`. The option
        /// `--cells` sets this.
        enabled: bool = false;
        /// The charge at which a cell fires, as a share of that which a fast particle leaves at normal incidence.
        threshold: f64 = 0.08, between(0.001, 2.0);
        /// The Gaussian noise on the charge of each cell near a track, as a share of the same charge.
        noise: f64 = 0.01, between(0.0, 1.0);
        /// The Gaussian width in mm by which diffusion spreads the charge, so that neighbours share it.
        diffusion: f64 = 0.005, between(0.0, 0.2);
    }
}

settings! {
    pub struct Minbias("minbias") {
        /// The mean number of charged particles per unit of pseudorapidity, at eta = 0, in a minimum-bias collision.
        /// It applies to the pile-up and to the signal "minbias". The signals "jets", "ttbar" and "displaced" have an
        /// underlying event that is 2.2 times as dense, so 0 removes that too.
        dn_deta: f64 = 6.5, between(0.0, 1000.0);
        /// The largest |eta| of the particles of minimum-bias collisions and underlying events. Their density is 4 %
        /// below the central one at |eta| = 2.5, and 14 % at 4. Lowering it saves time, but loses forward hits.
        eta_max: f64 = 4.0, between(0.0, 10.0);
    }
}

settings! {
    pub struct Jets("jets") {
        /// The number of jets in each event, if `collisions.signal` is "jets". They come in pairs of equal pT that are
        /// back to back in azimuth.
        count: u32 = 2, between(0.0, 1000.0);
        /// The lowest transverse momentum of a jet, in GeV. The spectrum is flat in log(pT).
        pt_min: f64 = 50.0, between(1.0, 1e5);
        /// The highest transverse momentum of a jet, in GeV. A harder jet has more tracks, in a narrower cone.
        pt_max: f64 = 500.0, between(1.0, 1e5);
        /// The largest |eta| of a jet's axis. The distribution is flat in eta.
        eta_max: f64 = 2.5, between(0.0, 10.0);
        /// The fraction of the pairs, from 0 to 1, that are b jets. Each b jet has a B meson with a displaced decay.
        b_fraction: f64 = 0.0, fraction;
    }
}

settings! {
    pub struct Ions("ions") {
        /// The mean number of charged particles per unit of pseudorapidity, at eta = 0, in a lead collision.
        /// It is used if `collisions.signal` is "ions". Lower it for a more peripheral collision.
        dn_deta: f64 = 2000.0, between(0.0, 20_000.0);
        /// The largest |eta| of the particles of a lead collision. Lowering it saves time, but loses forward hits.
        eta_max: f64 = 2.5, between(0.0, 10.0);
        /// The elliptic flow coefficient of a lead collision. Azimuths follow 1 + 2 v2 cos 2(phi - psi), where the
        /// angle psi of the reaction plane is drawn for each event. With 0 they are uniform.
        v2: f64 = 0.03, between(0.0, 0.5);
    }
}

settings! {
    pub struct Displaced("displaced") {
        /// The number of neutral, long-lived particles in each event, if `collisions.signal` is "displaced".
        count: u32 = 2, between(0.0, 1e6);
        /// The mass of the long-lived particle, in GeV. It must exceed the mass of its two decay products.
        mass: f64 = 10.0, between(0.001, 1e5);
        /// The mean proper decay length of the long-lived particle, in mm. Its mean flight is ctau times p / mass.
        ctau: f64 = 10.0, between(0.0, 1e6);
        /// The PDG code of the decay products. The long-lived particle decays to this particle and its antiparticle,
        /// so 13 gives a pair of muons.
        pdg: u32 = 13;
        /// The lowest transverse momentum of the long-lived particle, in GeV. The spectrum is flat in log(pT).
        pt_min: f64 = 5.0, between(0.001, 1e5);
        /// The highest transverse momentum of the long-lived particle, in GeV.
        pt_max: f64 = 50.0, between(0.001, 1e5);
        /// The largest |eta| of the long-lived particle. The distribution is flat in eta.
        eta_max: f64 = 2.0, between(0.0, 10.0);
    }
}

settings! {
    pub struct Hepmc("hepmc") {
        /// A HepMC3 or HepMC2 text file, plain or packed with gzip or xz, to use in place of `collisions.signal`. Event
        /// n takes the file's record n, counted from 0.
        signal: Option<PathBuf> = None;
        /// Whether the file `hepmc.signal` starts again when it ends. If false, it is an error to ask for more events
        /// than the file has.
        repeat: bool = false;
        /// A HepMC file to use in place of the built-in pile-up. Each pile-up collision is a random record of
        /// it, rotated by a random azimuth. `collisions.pileup` still sets their mean number.
        pileup: Option<PathBuf> = None;
        /// Whether each collision from a HepMC file is shifted by a random point of the detector's beam spot.
        /// Set it to false if the generator has already spread the vertices.
        beam_spot: bool = true;
    }
}

settings! {
    pub struct Physics("physics") {
        /// Whether charged particles undergo multiple Coulomb scattering in modules, passive material and gas.
        scattering: bool = true;
        /// Whether multiple scattering includes rare single scatters by large angles. If false, it is Gaussian.
        scattering_tails: bool = true;
        /// Whether charged particles lose energy by ionisation, with Bethe's mean and Landau's fluctuations.
        energy_loss: bool = true;
        /// Whether electrons and positrons lose energy by bremsstrahlung. The radiated photons are not followed.
        bremsstrahlung: bool = true;
        /// Whether muons, charged pions, kaons and hyperons decay in flight. Neutral pions, D and B mesons, displaced
        /// signals and the particles that a HepMC file has decayed always do.
        decays: bool = true;
        /// Whether photons convert to electron-positron pairs in material.
        conversions: bool = true;
        /// Whether hadrons interact inelastically with nuclei, which ends their tracks and makes secondaries.
        nuclear_interactions: bool = true;
        /// Whether a particle is still followed once the field has turned it back towards the beam. Such a looper can
        /// cross the same layer many times. If false, it ends where it turns back.
        loopers: bool = true;
        /// The number of full turns in the field after which a particle is dropped. Lowering it saves time, and
        /// removes the late hits of loopers.
        max_turns: f64 = 50.0, between(0.5, 10_000.0);
        /// The momentum in GeV below which a charged particle is dropped and a photon does not convert. Raising it
        /// saves time, and removes the hits of very soft particles.
        min_momentum: f64 = 0.01, between(0.0005, 1e5);
        /// The transverse momentum in GeV that a charged particle needs at its production to be followed. A softer one
        /// is listed in the table `particles`, but leaves no hits.
        min_pt: f64 = 0.0, non_negative;
        /// Whether the positions of hits are smeared by the detector's Gaussian resolution.
        smearing: bool = true;
        /// Whether the smearing of a TPC's clusters includes diffusion, which grows with the drift distance.
        diffusion: bool = true;
        /// Whether a TPC has dead zones between its sectors, as the detector's `tpc.edge_gap` sets them. If false, the
        /// pad rows reach the edges of the sectors.
        sector_gaps: bool = true;
        /// Whether hits on modules carry the size of their cluster, which follows from the track's angle to the
        /// sensor. If false, the sizes are 0, and reconstruction cannot cut on them.
        cluster_sizes: bool = true;
        /// Whether clusters that touch are merged into one hit, at their charge-weighted mean position.
        merging: bool = true;
        /// The probability, from 0 to 1, that a particle leaves a hit where it crosses a live module or a pad row.
        hit_efficiency: f64 = 0.99, fraction;
        /// The mean number of noise hits per hit of a particle, so 0.1 adds 10 %. Every module, or every pad row of
        /// every sector, is equally likely to get one.
        noise: f64 = 0.0, between(0.0, 100.0);
        /// On sensors that measure time, a noise hit comes this many ns later than light would from the beam spot, on
        /// average. The delays are exponential, like those of slow background from the calorimeters.
        noise_delay: f64 = 2.0, between(0.0, 100.0);
    }
}

/// All the settings of a simulation but the detector and the seed.
#[derive(Clone, Debug)]
pub struct Scenario {
    pub(crate) collisions: CollisionSettings,
    pub(crate) gun: Gun,
    pub(crate) minbias: Minbias,
    pub(crate) jets: Jets,
    pub(crate) ions: Ions,
    pub(crate) displaced: Displaced,
    pub(crate) hepmc: Hepmc,
    pub(crate) physics: Physics,
    pub(crate) cells: CellSettings,
    pub(crate) signal_records: Option<Arc<Records>>,
    pub(crate) pileup_records: Option<Arc<Records>>,
}

impl Scenario {
    /// The top-level keys that `--set` sends to the scenario.
    pub const SECTIONS: [&str; 9] =
        ["collisions", "gun", "minbias", "jets", "ions", "displaced", "hepmc", "physics", "cells"];

    /// Reads and checks the settings, and the HepMC files that they name.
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
            cells: section(document)?,
            signal_records: None,
            pileup_records: None,
        };
        scenario.check()?;
        scenario.signal_records = read_records(scenario.hepmc.signal.as_deref())?;
        scenario.pileup_records = read_records(scenario.hepmc.pileup.as_deref())?;
        Ok(scenario)
    }

    /// Checks the particle codes, and that the settings agree with each other.
    fn check(&self) -> Result<()> {
        let Self { gun, jets, displaced, .. } = self;
        let [p_min, p_max] = gun.momenta().unwrap_or_default();
        let ranges = [
            ("gun.p", p_min, p_max),
            ("gun.pt", gun.pt_min, gun.pt_max),
            ("gun.eta", gun.eta_min, gun.eta_max),
            ("gun.phi", gun.phi_min, gun.phi_max),
            ("jets.pt", jets.pt_min, jets.pt_max),
            ("displaced.pt", displaced.pt_min, displaced.pt_max),
        ];
        if let Some((name, low, high)) = ranges.into_iter().find(|(_, low, high)| high < low) {
            return Err(Error::input(format!(
                "setting `{name}_max` is {high}, which is below `{name}_min` = {low}; raise it, or lower `{name}_min`"
            )));
        }
        let shot = species_of("gun.pdg", gun.pdg)?;
        if gun.charge.is_some_and(|sign| sign.abs() != 1.0 || shot.charge == 0) {
            return Err(Error::input(
                "setting `gun.charge` must be 1 or -1, and needs a charged particle as `gun.pdg`",
            ));
        }
        let threshold = 2.0 * species_of("displaced.pdg", displaced.pdg)?.mass;
        if displaced.mass <= threshold {
            return Err(Error::input(format!(
                "setting `displaced.mass` is {} GeV, too light to decay to two particles of `displaced.pdg` = {}; \
                 raise it above {threshold} GeV",
                displaced.mass, displaced.pdg
            )));
        }
        if self.hepmc.pileup.is_some() && self.collisions.pileup == 0.0 {
            return Err(Error::input(
                "setting `hepmc.pileup`: the file would not be used, because `collisions.pileup` is 0; \
                 set that to the mean number of pile-up collisions",
            ));
        }
        Ok(())
    }

    pub fn writes_cells(&self) -> bool {
        self.cells.enabled
    }

    /// Fails if the beam cannot give these events.
    pub(crate) fn check_against(&self, beam: &Beam) -> Result<()> {
        if !beam.is_parallel() {
            return Ok(());
        }
        if !matches!(self.collisions.signal, Signal::Gun | Signal::None) || self.pileup_records.is_some() {
            return Err(Error::input(
                "setting `collisions.signal`: the detector has a parallel beam, in which nothing collides; give \
                 `--scenario test-beam`, or another scenario whose signal is \"gun\"",
            ));
        }
        if beam.momentum.is_none() && self.gun.momenta().is_none() && self.signal_records.is_none() {
            return Err(Error::input("setting `beam.momentum`: to simulate a parallel beam, give its momentum in GeV"));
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
            Resolved::of(&self.cells),
        ]
    }
}

fn read_records(path: Option<&Path>) -> Result<Option<Arc<Records>>> {
    path.map(|path| Records::read(path).map(Arc::new)).transpose()
}

fn species_of(key: &str, pdg: u32) -> Result<Species> {
    i32::try_from(pdg).ok().and_then(Species::known).ok_or_else(|| {
        let mut codes = KNOWN.map(|species| species.pdg);
        codes.sort_unstable();
        Error::input(format!(
            "setting `{key}` must be the PDG code of a particle that the simulator knows, \
             one of {codes:?}, not {pdg}"
        ))
    })
}
