//! Kinds of particles: masses, charges, lifetimes and main decays.

mod charge;

pub use helixa_shaders::simulation::charged::ELECTRON;
use helixa_shaders::simulation::matter::ELECTRON_MASS_GEV;
use helixa_shaders::simulation::reactions::PHOTON;

pub use self::charge::charge_of;

pub const MUON: i32 = 13;
pub const PI_ZERO: i32 = 111;
pub const PION: i32 = 211;
pub const K_LONG: i32 = 130;
pub const K_SHORT: i32 = 310;
pub const KAON: i32 = 321;
pub const B_ZERO: i32 = 511;
pub const NEUTRON: i32 = 2112;
pub const PROTON: i32 = 2212;
pub const SIGMA_MINUS: i32 = 3112;
pub const LAMBDA: i32 = 3122;
pub const SIGMA_PLUS: i32 = 3222;
pub const XI_MINUS: i32 = 3312;
pub const XI_ZERO: i32 = 3322;
const OMEGA: i32 = 3334;
const D_ZERO: i32 = 421;
const NU_E: i32 = 12;
const NU_MU: i32 = 14;

/// A branching fraction, and the PDG codes of the products. Those of an antiparticle are conjugated.
pub type Mode = (f64, &'static [i32]);

#[derive(Clone, Copy, Debug)]
pub struct Species {
    /// The PDG code.
    pub pdg: i32,
    pub charge: i32,
    pub mass: f64,
    /// The mean proper decay length in mm. It is infinite if there are no `modes`.
    pub ctau: f64,
    pub modes: &'static [Mode],
}

const fn stable(pdg: i32, charge: i32, mass: f64) -> Species {
    unstable(pdg, charge, mass, f64::INFINITY, &[])
}

const fn unstable(pdg: i32, charge: i32, mass: f64, ctau: f64, modes: &'static [Mode]) -> Species {
    Species { pdg, charge, mass, ctau, modes }
}

/// The common species come first, because the table is searched in order. The few modes of the D and B mesons
/// stand in for hundreds of real ones.
#[rustfmt::skip]
pub const KNOWN: [Species; 20] = [
    stable(PHOTON, 0, 0.0),
    unstable(PION, 1, 0.139_570, 7804.5, &[(1.0, &[-MUON, NU_MU])]),
    unstable(PI_ZERO, 0, 0.134_977, 2.5e-5, &[(1.0, &[PHOTON, PHOTON])]),
    stable(ELECTRON, -1, ELECTRON_MASS_GEV as f64),
    unstable(KAON, 1, 0.493_677, 3711.0, &[
        (0.636, &[-MUON, NU_MU]), (0.207, &[PION, PI_ZERO]), (0.056, &[PION, PION, -PION]),
        (0.050, &[PI_ZERO, -ELECTRON, NU_E]), (0.033, &[PI_ZERO, -MUON, NU_MU]), (0.018, &[PION, PI_ZERO, PI_ZERO]),
    ]),
    stable(PROTON, 1, 0.938_272),
    stable(NEUTRON, 0, 0.939_565),
    unstable(K_SHORT, 0, 0.497_611, 26.844, &[(0.693, &[PION, -PION]), (0.307, &[PI_ZERO, PI_ZERO])]),
    unstable(K_LONG, 0, 0.497_611, 15_340.0, &[
        (0.203, &[PION, ELECTRON, -NU_E]), (0.203, &[-PION, -ELECTRON, NU_E]),
        (0.136, &[PION, MUON, -NU_MU]), (0.136, &[-PION, -MUON, NU_MU]),
        (0.196, &[PI_ZERO, PI_ZERO, PI_ZERO]), (0.126, &[PION, -PION, PI_ZERO]),
    ]),
    unstable(LAMBDA, 0, 1.115_683, 78.9, &[(0.641, &[PROTON, -PION]), (0.359, &[NEUTRON, PI_ZERO])]),
    unstable(MUON, -1, 0.105_658, 658_638.0, &[(1.0, &[ELECTRON, -NU_E, NU_MU])]),
    stable(NU_MU, 0, 0.0),
    stable(NU_E, 0, 0.0),
    unstable(SIGMA_PLUS, 1, 1.189_37, 24.04, &[(0.516, &[PROTON, PI_ZERO]), (0.484, &[NEUTRON, PION])]),
    unstable(SIGMA_MINUS, -1, 1.197_449, 44.34, &[(1.0, &[NEUTRON, -PION])]),
    unstable(XI_MINUS, -1, 1.321_71, 49.1, &[(1.0, &[LAMBDA, -PION])]),
    unstable(XI_ZERO, 0, 1.314_86, 87.1, &[(1.0, &[LAMBDA, PI_ZERO])]),
    unstable(OMEGA, -1, 1.672_45, 24.61, &[
        (0.678, &[LAMBDA, -KAON]), (0.236, &[XI_ZERO, -PION]), (0.086, &[XI_MINUS, PI_ZERO]),
    ]),
    unstable(D_ZERO, 0, 1.864_84, 0.123, &[
        (0.45, &[-KAON, PION, PI_ZERO]), (0.25, &[-KAON, PION, PION, -PION]),
        (0.2, &[K_SHORT, PION, -PION]), (0.1, &[-KAON, -MUON, NU_MU]),
    ]),
    unstable(B_ZERO, 0, 5.279_7, 0.455, &[
        (0.45, &[-D_ZERO, PION, -PION, PI_ZERO]), (0.35, &[-D_ZERO, PION, PION, -PION, -PION]),
        (0.1, &[-D_ZERO, -PION, -MUON, NU_MU]), (0.1, &[-D_ZERO, -PION, -ELECTRON, NU_E]),
    ]),
];

/// The relative abundance in a collision of each species together with its antiparticle. They are counted after all strong
/// and electromagnetic decays except that of the neutral pion, which also stands in for the other sources of photons.
pub const ABUNDANCES: [(i32, f64); 12] = [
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

impl Species {
    pub fn known(pdg: i32) -> Option<Self> {
        let species = KNOWN.iter().find(|species| species.pdg.unsigned_abs() == pdg.unsigned_abs())?;
        Some(species.conjugated_if(pdg < 0))
    }

    /// Panics unless the code is in [`KNOWN`].
    pub fn of(pdg: i32) -> Self {
        Self::known(pdg).expect("the code is in the table")
    }

    /// A particle that is not in the table gets this mass, and never decays by itself.
    pub fn with_mass(pdg: i32, mass: f64) -> Self {
        Self::known(pdg).unwrap_or_else(|| {
            let charge = charge_of(pdg) as i32;
            // Energy loss is not defined for a charge without mass.
            stable(pdg, charge, mass.max(if charge == 0 { 0.0 } else { ELECTRON_MASS_GEV.into() }))
        })
    }

    #[must_use]
    pub fn conjugated_if(self, is_anti: bool) -> Self {
        let is_self_conjugate = matches!(self.pdg, PHOTON | PI_ZERO | K_SHORT | K_LONG);
        if is_anti && !is_self_conjugate { Self { pdg: -self.pdg, charge: -self.charge, ..self } } else { self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn charges_follow_from_the_digits() {
        let others = [(-15, 1), (411, 1), (431, 1), (521, 1), (531, 0), (2224, 2), (-4122, -1), (1_000_020_040, 2)];
        let more = [(1_000_022, 0), (1_000_015, -1), (-24, -1), (9_010_221, 0), (100_213, 1)];
        for (pdg, charge) in KNOWN.iter().map(|species| (species.pdg, species.charge)).chain(others).chain(more) {
            assert_eq!(charge_of(pdg), f64::from(charge), "{pdg}");
        }
    }

    #[test]
    fn every_decay_is_allowed_and_the_shares_add_up() {
        for parent in KNOWN.iter().filter(|species| species.ctau.is_finite()) {
            assert!((parent.modes.iter().map(|mode| mode.0).sum::<f64>() - 1.0).abs() < 1e-9, "{}", parent.pdg);
            for (_, codes) in parent.modes {
                let products = || codes.iter().map(|&code| Species::of(code));
                assert_eq!(products().map(|product| product.charge).sum::<i32>(), parent.charge, "{codes:?}");
                assert!(products().map(|product| product.mass).sum::<f64>() < parent.mass, "{codes:?}");
            }
        }
    }
}
