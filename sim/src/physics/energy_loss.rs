//! Energy loss by ionisation, after Bethe, and by radiation, after Bethe and Heitler.

use std::f64::consts::{LN_2, LN_10};

use helixa_core::detector::Matter;
use rand::RngExt;

use crate::random::{Random, exponential, gamma, gaussian};
use crate::species::{ELECTRON_MASS_GEV, Species};

/// Half of 4π N_A r_e² m_e c², in GeV cm²/g.
const HALF_K: f64 = 0.5 * 0.307_075e-3;
/// The plasma energy at 1 g/cm³ and Z/A = 1.
const PLASMA_EV: f64 = 28.816;
const GEV_PER_EV: f64 = 1e-9;
/// In g/cm³. Matter that is thinner is a gas.
const DENSEST_GAS: f64 = 0.1;
/// Collisions are drawn one by one only well above the atoms' binding, in mean excitation energies.
const LEAST_HARD_TRANSFER: f64 = 10.0;
/// Bethe's logarithm fails for particles that are about to stop. This keeps them losing energy.
const LEAST_LOGARITHM: f64 = 1.0;

#[derive(Clone, Debug)]
pub struct Ionisation {
    /// Landau's ξ for a unit charge at the speed of light, per radiation length.
    xi: f64,
    excitation: f64,
    /// The density effect sets in, and reaches its limit, at these log10(βγ).
    onset: f64,
    limit: f64,
    /// Sternheimer's C and a.
    offset: f64,
    bend: f64,
}

impl Ionisation {
    pub fn new(matter: &Matter) -> Self {
        let plasma_ev = PLASMA_EV * (matter.density * matter.z_over_a).sqrt();
        let offset = 2.0 * (matter.excitation_ev / plasma_ev).ln() + 1.0;
        // The general rules of Sternheimer and Peierls, with their steps for gases made a line.
        let (onset, limit) = match (matter.density < DENSEST_GAS, matter.excitation_ev < 100.0) {
            (true, _) if offset < 12.25 => ((0.2 * offset - 0.35).clamp(1.6, 2.0), 4.0),
            (true, _) => ((0.326 * offset - 2.5).max(2.0), (0.326 * offset - 0.5).max(5.0)),
            (false, true) => ((0.326 * offset - 1.0).max(0.2), 2.0),
            (false, false) => ((0.326 * offset - 1.5).max(0.2), 3.0),
        };
        Self {
            xi: HALF_K * matter.z_over_a * matter.mass_per_radiation_length(),
            excitation: GEV_PER_EV * matter.excitation_ev,
            onset,
            limit,
            offset,
            bend: (offset - 2.0 * LN_10 * onset) / (limit - onset).powi(3),
        }
    }

    fn density_effect(&self, beta_gamma2: f64) -> f64 {
        let logarithm = beta_gamma2.ln();
        let decades = logarithm * (0.5 / LN_10);
        if decades < self.onset {
            return 0.0;
        }
        logarithm - self.offset + self.bend * (self.limit - decades).max(0.0).powi(3)
    }

    /// The loss in GeV over so many radiation lengths. The many soft collisions add up to a
    /// Gaussian, and the few hard ones are drawn, which gives Landau's shape with Bethe's mean.
    pub fn loss(&self, random: &mut Random, species: &Species, momentum: f64, thickness: f64) -> f64 {
        let (beta_gamma2, ratio) = ((momentum / species.mass).powi(2), ELECTRON_MASS_GEV / species.mass);
        let gamma2 = 1.0 + beta_gamma2;
        let beta2 = beta_gamma2 / gamma2;
        let xi = self.xi * thickness * f64::from(species.charge.pow(2)) / beta2;
        let free_limit = 2.0 * ELECTRON_MASS_GEV * beta_gamma2;
        let per_most = (1.0 + 2.0 * gamma2.sqrt() * ratio + ratio * ratio) / free_limit;
        let cut = xi.max(LEAST_HARD_TRANSFER * self.excitation).min(1.0 / per_most);
        let logarithm = (free_limit * cut / self.excitation.powi(2)).ln()
            - beta2 * (1.0 + cut * per_most)
            - self.density_effect(beta_gamma2);
        let mut loss = (xi * logarithm.max(LEAST_LOGARITHM) + (xi * cut).sqrt() * gaussian(random)).max(0.0);
        // Transfers T have the density ξ/T², so they are evenly spread in 1/T.
        let (mut inverse, spacing) = (1.0 / cut, 1.0 / xi);
        loop {
            inverse -= spacing * exponential(random);
            if inverse <= per_most {
                return loss;
            }
            if random.random::<f64>() * inverse > beta2 * per_most {
                loss += 1.0 / inverse;
            }
        }
    }
}

/// The share of its energy that an electron keeps over so many radiation lengths.
pub fn kept_after_radiation(random: &mut Random, thickness: f64) -> f64 {
    (-gamma(random, thickness / LN_2)).exp()
}
