//! Soft hadrons: of proton collisions at 13 TeV, and of lead collisions at 5 TeV.

use rand::RngExt;

use super::{any_azimuth, either_charge};
use crate::collision::Generated;
use crate::kinematics::momentum_of;
use crate::random::{Random, choose, gamma, poisson, uniform};
use crate::scenario::{Ions, Minbias};
use crate::species::{
    K_LONG, K_SHORT, KAON, LAMBDA, NEUTRON, PI_ZERO, PION, PROTON, SIGMA_MINUS, SIGMA_PLUS, Species, XI_MINUS, XI_ZERO,
};

/// The relative abundance of each species together with its antiparticle. They are counted after all strong and
/// electromagnetic decays except that of the neutral pion, which also stands in for the other sources of photons.
const ABUNDANCES: [(i32, f64); 12] = [
    (PION, 0.484),
    (PI_ZERO, 0.325),
    (KAON, 0.060),
    (K_SHORT, 0.029),
    (K_LONG, 0.029),
    (PROTON, 0.027),
    (NEUTRON, 0.026),
    (LAMBDA, 0.012),
    (SIGMA_PLUS, 0.003),
    (SIGMA_MINUS, 0.003),
    (XI_MINUS, 0.001),
    (XI_ZERO, 0.001),
];

/// The shape of the negative binomial distribution of a soft collision's multiplicity.
const SOFT_DISPERSION: f64 = 1.4;
/// The mean multiplicity of a hard collision's underlying event, relative to that of a soft collision.
const UNDERLYING_ACTIVITY: f64 = 2.2;
/// The shape of the underlying event's negative binomial distribution, which is narrower than a soft collision's.
const UNDERLYING_DISPERSION: f64 = 6.0;

/// dN/deta is a Fermi function of |eta|, which falls to half at this value.
const PLATEAU_END: f64 = 6.0;
/// The width in eta of the Fermi function's edge.
const PLATEAU_EDGE: f64 = 1.1;

/// A pT spectrum of the form pT^rise (1 + pT / scale)^-power, with a mean that grows with the mass.
struct Spectrum {
    rise: f64,
    power: f64,
    massless_mean_gev: f64,
    mean_per_mass: f64,
}

const PROTONS: Spectrum = Spectrum { rise: 1.9, power: 7.7, massless_mean_gev: 0.46, mean_per_mass: 0.58 };
const LEAD: Spectrum = Spectrum { rise: 1.0, power: 14.0, massless_mean_gev: 0.41, mean_per_mass: 1.05 };

impl Spectrum {
    fn draw(&self, random: &mut Random, mass: f64) -> f64 {
        let (numerator_shape, denominator_shape) = (self.rise + 1.0, self.power - self.rise - 1.0);
        let scale = (denominator_shape - 1.0) / numerator_shape * (self.massless_mean_gev + self.mean_per_mass * mass);
        // The ratio of two gamma variates has exactly this spectrum.
        scale * gamma(random, numerator_shape) / gamma(random, denominator_shape)
    }
}

pub fn any_hadron(random: &mut Random) -> Species {
    let &(pdg, _) = choose(random, &ABUNDANCES, |&(_, share)| share);
    either_charge(random, pdg)
}

/// Adds a Poisson number of hadrons. `dn_deta` counts only the charged ones.
fn add_hadrons(
    random: &mut Random,
    spectrum: &Spectrum,
    dn_deta: f64,
    eta_max: f64,
    azimuth: impl Fn(&mut Random) -> f64,
    particles: &mut Vec<Generated>,
) {
    let charged_fraction: f64 =
        ABUNDANCES.iter().filter(|(pdg, _)| Species::of(*pdg).charge != 0).map(|(_, share)| share).sum();
    let count = poisson(random, 2.0 * eta_max * dn_deta / charged_fraction);
    for _ in 0..count {
        let eta = uniform(random, -eta_max, eta_max);
        if random.random::<f64>() * (1.0 + ((eta.abs() - PLATEAU_END) / PLATEAU_EDGE).exp()) < 1.0 {
            let species = any_hadron(random);
            let pt = spectrum.draw(random, species.mass);
            particles.push(Generated::new(species, momentum_of(pt, eta, azimuth(random))));
        }
    }
}

pub fn soft_collision(random: &mut Random, settings: &Minbias, particles: &mut Vec<Generated>) {
    let activity = gamma(random, SOFT_DISPERSION) / SOFT_DISPERSION;
    add_hadrons(random, &PROTONS, activity * settings.dn_deta, settings.eta_max, any_azimuth, particles);
}

pub fn underlying_event(random: &mut Random, settings: &Minbias, particles: &mut Vec<Generated>) {
    let activity = UNDERLYING_ACTIVITY * gamma(random, UNDERLYING_DISPERSION) / UNDERLYING_DISPERSION;
    add_hadrons(random, &PROTONS, activity * settings.dn_deta, settings.eta_max, any_azimuth, particles);
}

pub fn ion_collision(random: &mut Random, &Ions { dn_deta, eta_max, v2 }: &Ions, particles: &mut Vec<Generated>) {
    let reaction_plane = any_azimuth(random);
    let azimuth_with_flow = |random: &mut Random| loop {
        let phi = any_azimuth(random);
        if random.random::<f64>() * (1.0 + 2.0 * v2) < 1.0 + 2.0 * v2 * (2.0 * (phi - reaction_plane)).cos() {
            return phi;
        }
    };
    add_hadrons(random, &LEAD, dn_deta, eta_max, azimuth_with_flow, particles);
}
