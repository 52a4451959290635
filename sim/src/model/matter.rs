//! The constants of energy loss in a substance.

use std::f64::consts::LN_10;

use helixa_core::detector::Matter;
use helixa_shaders::simulation::apparatus::Absorber;

/// Half of 4π N_A r_e² m_e c², in GeV cm²/g.
const HALF_K: f64 = 0.5 * 0.307_075e-3;
/// The plasma energy at 1 g/cm³ and Z/A = 1.
const PLASMA_EV: f64 = 28.816;
const GEV_PER_EV: f64 = 1e-9;
/// Matter of a lower density, in g/cm³, counts as a gas.
const DENSEST_GAS: f64 = 0.1;

/// `thickness` is in radiation lengths.
pub fn absorber(matter: &Matter, thickness: f64) -> Absorber {
    let plasma_ev = PLASMA_EV * (matter.density * matter.z_over_a).sqrt();
    let sternheimer_c = 2.0 * (matter.excitation_ev / plasma_ev).ln() + 1.0;
    // The general rules of Sternheimer and Peierls, with a straight line in place of their steps for gases.
    let (onset, limit) = match (matter.density < DENSEST_GAS, matter.excitation_ev < 100.0) {
        (true, _) if sternheimer_c < 12.25 => ((0.2 * sternheimer_c - 0.35).clamp(1.6, 2.0), 4.0),
        (true, _) => ((0.326 * sternheimer_c - 2.5).max(2.0), (0.326 * sternheimer_c - 0.5).max(5.0)),
        (false, true) => ((0.326 * sternheimer_c - 1.0).max(0.2), 2.0),
        (false, false) => ((0.326 * sternheimer_c - 1.5).max(0.2), 3.0),
    };
    Absorber {
        thickness: thickness as f32,
        nuclear_depth: (matter.radiation_length / matter.interaction_length) as f32,
        xi: (HALF_K * matter.z_over_a * matter.mass_per_radiation_length()) as f32,
        excitation: (GEV_PER_EV * matter.excitation_ev) as f32,
        onset: onset as f32,
        limit: limit as f32,
        sternheimer_c: sternheimer_c as f32,
        sternheimer_a: ((sternheimer_c - 2.0 * LN_10 * onset) / (limit - onset).powi(3)) as f32,
    }
}
