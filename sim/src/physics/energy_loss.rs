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
/// Matter of a lower density, in g/cm³, counts as a gas.
const DENSEST_GAS: f64 = 0.1;
/// The lowest energy transfer that is drawn as a single collision, in mean excitation energies. Well above the
/// atoms' binding energy, their electrons can be taken as free.
const LEAST_HARD_TRANSFER: f64 = 10.0;
/// Bethe's logarithm fails for particles that are about to stop. This keeps them losing energy.
const LEAST_LOGARITHM: f64 = 1.0;

#[derive(Clone, Debug)]
pub struct Ionisation {
    /// Landau's ξ for a unit charge at the speed of light, per radiation length.
    xi: f64,
    excitation: f64,
    /// The log10(βγ) at which the density effect sets in: Sternheimer's x0.
    onset: f64,
    /// The log10(βγ) at which it becomes linear: Sternheimer's x1.
    limit: f64,
    sternheimer_c: f64,
    sternheimer_a: f64,
}

impl Ionisation {
    pub fn new(matter: &Matter) -> Self {
        let plasma_ev = PLASMA_EV * (matter.density * matter.z_over_a).sqrt();
        let sternheimer_c = 2.0 * (matter.excitation_ev / plasma_ev).ln() + 1.0;
        // The general rules of Sternheimer and Peierls, with a straight line in place of their steps for gases.
        let (onset, limit) = match (matter.density < DENSEST_GAS, matter.excitation_ev < 100.0) {
            (true, _) if sternheimer_c < 12.25 => ((0.2 * sternheimer_c - 0.35).clamp(1.6, 2.0), 4.0),
            (true, _) => ((0.326 * sternheimer_c - 2.5).max(2.0), (0.326 * sternheimer_c - 0.5).max(5.0)),
            (false, true) => ((0.326 * sternheimer_c - 1.0).max(0.2), 2.0),
            (false, false) => ((0.326 * sternheimer_c - 1.5).max(0.2), 3.0),
        };
        Self {
            xi: HALF_K * matter.z_over_a * matter.mass_per_radiation_length(),
            excitation: GEV_PER_EV * matter.excitation_ev,
            onset,
            limit,
            sternheimer_c,
            sternheimer_a: (sternheimer_c - 2.0 * LN_10 * onset) / (limit - onset).powi(3),
        }
    }

    fn density_effect(&self, beta_gamma2: f64) -> f64 {
        let logarithm = beta_gamma2.ln();
        let log10_beta_gamma = logarithm * (0.5 / LN_10);
        if log10_beta_gamma < self.onset {
            return 0.0;
        }
        logarithm - self.sternheimer_c + self.sternheimer_a * (self.limit - log10_beta_gamma).max(0.0).powi(3)
    }

    /// Draws the energy loss in GeV over `thickness` radiation lengths. The many soft collisions add up to a Gaussian,
    /// and the few hard ones are drawn one by one. That gives Landau's shape with Bethe's mean.
    pub fn loss(&self, random: &mut Random, species: &Species, momentum: f64, thickness: f64) -> f64 {
        let beta_gamma2 = (momentum / species.mass).powi(2);
        let gamma2 = 1.0 + beta_gamma2;
        let beta2 = beta_gamma2 / gamma2;
        let mass_ratio = ELECTRON_MASS_GEV / species.mass;
        let xi = self.xi * thickness * f64::from(species.charge.pow(2)) / beta2;
        // The largest energy transfer to an electron, first for an infinitely heavy projectile and then for this one.
        let heavy_max_transfer = 2.0 * ELECTRON_MASS_GEV * beta_gamma2;
        let inverse_max_transfer =
            (1.0 + 2.0 * gamma2.sqrt() * mass_ratio + mass_ratio * mass_ratio) / heavy_max_transfer;

        // Bethe's formula, restricted to transfers below the cut, gives the mean of the soft collisions.
        let cut = xi.max(LEAST_HARD_TRANSFER * self.excitation).min(1.0 / inverse_max_transfer);
        let logarithm = (heavy_max_transfer * cut / self.excitation.powi(2)).ln()
            - beta2 * (1.0 + cut * inverse_max_transfer)
            - self.density_effect(beta_gamma2);
        let mut loss = (xi * logarithm.max(LEAST_LOGARITHM) + (xi * cut).sqrt() * gaussian(random)).max(0.0);

        // Hard transfers T have the density ξ / T², so they are a Poisson process in 1 / T. Each is kept with the
        // probability 1 - β² T / Tmax.
        let mean_spacing = 1.0 / xi;
        let mut inverse_transfer = 1.0 / cut;
        loop {
            inverse_transfer -= mean_spacing * exponential(random);
            if inverse_transfer <= inverse_max_transfer {
                return loss;
            }
            if random.random::<f64>() * inverse_transfer > beta2 * inverse_max_transfer {
                loss += 1.0 / inverse_transfer;
            }
        }
    }
}

/// Draws the fraction of its energy that an electron keeps after `thickness` radiation lengths.
pub fn kept_after_radiation(random: &mut Random, thickness: f64) -> f64 {
    (-gamma(random, thickness / LN_2)).exp()
}
