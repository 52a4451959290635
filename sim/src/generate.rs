//! Charged particles of a collision, from parametrised spectra.

use std::f64::consts::{PI, TAU};

use glam::DVec3;
use rand::RngExt;
use rand_distr::{Exp1, Gamma};

use crate::scenario::Gun;
use crate::{Random, gaussian, poisson};

/// Soft collisions at 13 TeV are flat in eta up to this, ...
const SOFT_MAX_ETA: f64 = 4.0;
/// ... with so many charged particles per unit of it on average.
const SOFT_DENSITY: f64 = 6.2;
/// The shape of the negative binomial distribution of their number.
const SOFT_DISPERSION: f64 = 1.4;
/// Their spectrum is pT (1 + pT / scale)^-power, whose mean is 0.6 GeV.
const SOFT_PT_SCALE_GEV: f64 = 1.35;
const SOFT_PT_POWER: f64 = 7.5;
/// A hard collision's underlying event is so much busier than the mean soft one.
const UNDERLYING_ACTIVITY: f64 = 2.2;

/// Both tops decay to three quarks.
const JETS: usize = 6;
const JET_MIN_PT_GEV: f64 = 20.0;
const JET_PT_SLOPE_GEV: f64 = 45.0;
const JET_SIGMA_ETA: f64 = 1.4;
const JET_CHARGED_FRACTION: f64 = 0.6;
const JET_MEAN_PARTICLES: f64 = 9.0;
/// Shares of a jet's momentum are gamma variates of this shape: a few particles take most.
const JET_SHARE_SHAPE: f64 = 0.6;
/// Momentum across the jet's axis, in each direction.
const JET_SIGMA_KT_GEV: f64 = 0.45;

#[derive(Clone, Copy)]
pub struct Species {
    /// The PDG code of the positive particle.
    pub positive_code: i32,
    pub mass: f64,
}

const ELECTRON: Species = Species { positive_code: -11, mass: 0.000_511 };
const MUON: Species = Species { positive_code: -13, mass: 0.105_658 };
const PION: Species = Species { positive_code: 211, mass: 0.139_570 };
const KAON: Species = Species { positive_code: 321, mass: 0.493_677 };
const PROTON: Species = Species { positive_code: 2212, mass: 0.938_272 };
const PION_FRACTION: f64 = 0.82;
const KAON_FRACTION: f64 = 0.12;

impl Species {
    pub fn with_code(code: u32) -> Option<Self> {
        [ELECTRON, MUON, PION, KAON, PROTON].into_iter().find(|species| species.positive_code.unsigned_abs() == code)
    }

    fn hadron(random: &mut Random) -> Self {
        match random.random::<f64>() {
            draw if draw < PION_FRACTION => PION,
            draw if draw < PION_FRACTION + KAON_FRACTION => KAON,
            _ => PROTON,
        }
    }
}

pub struct Generated {
    pub species: Species,
    pub charge: i32,
    pub momentum: DVec3,
}

fn momentum(pt: f64, eta: f64, phi: f64) -> DVec3 {
    pt * DVec3::new(phi.cos(), phi.sin(), eta.sinh())
}

fn of_either_charge(random: &mut Random, species: Species, momentum: DVec3) -> Generated {
    Generated { species, charge: if random.random() { 1 } else { -1 }, momentum }
}

fn uniform(random: &mut Random, low: f64, high: f64) -> f64 {
    low + (high - low) * random.random::<f64>()
}

fn gamma(random: &mut Random, shape: f64) -> f64 {
    random.sample(Gamma::new(shape, 1.0).expect("the shapes are positive constants"))
}

pub fn gun(random: &mut Random, gun: &Gun) -> Vec<Generated> {
    let species = Species::with_code(gun.pdg).expect("the scenario was checked");
    let shoot = |_| {
        let pt = uniform(random, gun.pt_min.ln(), gun.pt_max.ln()).exp();
        let (eta, phi) = (uniform(random, gun.eta_min, gun.eta_max), uniform(random, gun.phi_min, gun.phi_max));
        of_either_charge(random, species, momentum(pt, eta, phi))
    };
    (0..gun.count).map(shoot).collect()
}

pub fn soft_collision(random: &mut Random) -> Vec<Generated> {
    let activity = gamma(random, SOFT_DISPERSION) / SOFT_DISPERSION;
    soft_particles(random, activity)
}

fn soft_particles(random: &mut Random, activity: f64) -> Vec<Generated> {
    let count = poisson(random, activity * SOFT_DENSITY * 2.0 * SOFT_MAX_ETA);
    let draw = |_| {
        // The ratio of two gamma variates has exactly this spectrum.
        let pt = SOFT_PT_SCALE_GEV * gamma(random, 2.0) / gamma(random, SOFT_PT_POWER - 2.0);
        let (eta, phi) = (uniform(random, -SOFT_MAX_ETA, SOFT_MAX_ETA), uniform(random, -PI, PI));
        let species = Species::hadron(random);
        of_either_charge(random, species, momentum(pt, eta, phi))
    };
    (0..count).map(draw).collect()
}

pub fn ttbar(random: &mut Random) -> Vec<Generated> {
    let mut particles = soft_particles(random, UNDERLYING_ACTIVITY);
    for _ in 0..JETS {
        let pt = JET_MIN_PT_GEV + JET_PT_SLOPE_GEV * random.sample::<f64, _>(Exp1);
        let jet = momentum(JET_CHARGED_FRACTION * pt, JET_SIGMA_ETA * gaussian(random), uniform(random, 0.0, TAU));
        let (across, up) = jet.normalize().any_orthonormal_pair();
        let shares: Vec<f64> =
            (0..=poisson(random, JET_MEAN_PARTICLES - 1.0)).map(|_| gamma(random, JET_SHARE_SHAPE)).collect();
        let total: f64 = shares.iter().sum();
        for share in shares {
            let kick = JET_SIGMA_KT_GEV * (across * gaussian(random) + up * gaussian(random));
            let species = Species::hadron(random);
            particles.push(of_either_charge(random, species, jet * share / total + kick));
        }
    }
    particles
}
