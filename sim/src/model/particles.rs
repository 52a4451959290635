//! The kinds of particles with their decays, and the abundances of hadrons.

use helixa_shaders::simulation::apparatus::{Catalogue, Kind, Mode};

use super::Model;
use crate::scenario::Scenario;
use crate::species::{ABUNDANCES, B_ZERO, ELECTRON, KNOWN, PI_ZERO, PION, PROTON, Species};

/// Particles with a shorter cτ in mm belong to the collision, and decay whatever the settings say.
const SHORT_LIVED_MM: f64 = 1.0;
/// The PDG code of a second neutral Higgs boson, which stands for any long-lived particle.
const LONG_LIVED: i32 = 35;

/// The known species and their antiparticles are followed by one kind for all others, which never decay by themselves.
const OTHER_KIND: u32 = 2 * KNOWN.len() as u32;
const LONG_LIVED_KIND: u32 = OTHER_KIND + 1;

/// The index of the [`Kind`] with this PDG code.
pub fn kind_index(pdg: i32) -> u32 {
    let place = KNOWN.iter().position(|species| species.pdg.unsigned_abs() == pdg.unsigned_abs());
    place.map_or(OTHER_KIND, |place| 2 * place as u32 + u32::from(pdg < 0))
}

impl Model {
    pub(super) fn add_particles(&mut self, scenario: &Scenario) {
        self.add_modes(ABUNDANCES.iter().map(|&(pdg, share)| (share, vec![pdg])));
        for species in KNOWN.iter().flat_map(|species| [*species, species.conjugated_if(true)]) {
            let decays = species.ctau < SHORT_LIVED_MM || scenario.physics.decays;
            let conjugate = |&pdg: &i32| Species::of(pdg).conjugated_if(species.pdg < 0).pdg;
            let modes = species.modes.iter().filter(|_| decays);
            self.add_kind(&species, modes.map(|&(share, products)| (share, products.iter().map(conjugate).collect())));
        }
        self.kinds.push(Kind::default());
        let displaced = &scenario.displaced;
        let long_lived = Species { ctau: displaced.ctau, ..Species::with_mass(LONG_LIVED, displaced.mass) };
        self.add_kind(&long_lived, [(1.0, vec![-(displaced.pdg as i32), displaced.pdg as i32])].into_iter());
        self.catalogue = Catalogue {
            electron: kind_index(ELECTRON),
            pion: kind_index(PION),
            neutral_pion: kind_index(PI_ZERO),
            proton: kind_index(PROTON),
            b_meson: kind_index(B_ZERO),
            gun: kind_index(scenario.gun.pdg as i32),
            long_lived: LONG_LIVED_KIND,
            hadron_modes: ABUNDANCES.len() as u32,
        };
    }

    fn add_kind(&mut self, species: &Species, modes: impl Iterator<Item = (f64, Vec<i32>)>) {
        let first_mode = self.modes.len() as u32;
        self.add_modes(modes);
        let modes = self.modes.len() as u32 - first_mode;
        let ctau = if modes > 0 { species.ctau as f32 } else { 0.0 };
        let Species { pdg, charge, mass, .. } = *species;
        self.kinds.push(Kind { pdg, charge, mass: mass as f32, ctau, first_mode, modes });
    }

    /// Each mode is a probability, and the PDG codes of its products.
    fn add_modes(&mut self, modes: impl Iterator<Item = (f64, Vec<i32>)>) {
        let mut cumulative = 0.0;
        for (share, products) in modes {
            cumulative += share;
            let kinds_at = self.add_words(products.iter().copied().map(kind_index));
            self.modes.push(Mode { cumulative: cumulative as f32, products: products.len() as u32, kinds_at });
        }
    }
}
