//! Electric charges from the digits of PDG codes, by the Monte Carlo numbering scheme of the Particle Data Group.
//!
//! A code of up to seven digits is n nr nL nq1 nq2 nq3 nJ. Its class is n with nr, and its quarks are nq1 to nq3.

use helixa_shaders::simulation::reactions::FIRST_NUCLEUS;

/// The digit of a gluino or a gluon among the quarks of an R-hadron.
const GLUINO: u32 = 9;

/// The charge in units of e. A dyon's magnetic charge is not part of it.
pub fn charge_of(pdg: i32) -> f64 {
    let code = pdg.unsigned_abs();
    let of_positive_code = match code {
        // Nuclei are 10LZZZAAAI.
        _ if code >= FIRST_NUCLEUS as u32 => f64::from(code / 10_000 % 1000),
        // Q-balls and other multiply charged particles are 100XXXY0, with the charge XXX.Y.
        10_000_000..10_100_000 => f64::from(code / 10 % 10_000) / 10.0,
        // Dyons are 411XXX0 if their electric charge XXX has the sign of the magnetic one, and otherwise 412XXX0.
        4_110_000..4_120_000 => f64::from(code / 10 % 1000),
        4_120_000..4_130_000 => -f64::from(code / 10 % 1000),
        _ => f64::from(charge_in_thirds(code)) / 3.0,
    };
    of_positive_code * f64::from(pdg.signum())
}

fn charge_in_thirds(code: u32) -> i32 {
    let [nr, nl, nq1, nq2, nq3] = [100_000, 10_000, 1000, 100, 10].map(|place| code / place % 10);
    match code {
        // In a hidden valley, only the partners of the known fermions are charged.
        4_900_001..=4_900_016 => of_elementary(code % 100),
        4_900_000..5_000_000 => 0,
        // Left-right symmetry brings a W and two doubly charged Higgs bosons. Its leptons are heavy neutrinos.
        9_900_024 => 3,
        9_900_041 | 9_900_042 => 6,
        9_900_000..9_900_100 => 0,
        // These are doubly charged Higgs bosons too.
        5_100_061 | 5_100_062 => 6,
        // These are quarkonia in a colour octet, whose last digits name a state and no quarks.
        9_940_000..9_960_000 => 0,
        // A pentaquark, of seven or nine digits, has four quarks and then an antiquark.
        9_100_000..9_900_000 | 100_000_000.. if nl > 0 && nq1 > 0 => {
            quark(nr) + quark(nl) + quark(nq1) + quark(nq2) - quark(nq3)
        }
        // A tetraquark has two quarks, a 0 and two antiquarks.
        100_000_000.. => quark(nr) + quark(nl) - quark(nq2) - quark(nq3),
        // Superpartners, excited fermions and Kaluza-Klein states end in the code of the particle that they resemble.
        _ if code % 10_000 < 100 => of_elementary(code % 100),
        // An R-meson with a positive code has the squark, and never the antisquark.
        1_000_100..1_001_000 | 2_000_100..2_001_000 => quark(nq2) - quark(nq3),
        _ if nq1 == 0 || nq1 == GLUINO => of_meson(nq2, nq3),
        _ => quark(nq1) + quark(nq2) + quark(nq3),
    }
}

fn of_elementary(code: u32) -> i32 {
    match code {
        1..=8 => quark(code),
        11 | 13 | 15 | 17 => -3,
        24 | 34 | 37 => 3,
        38 => 6,
        // This is the leptoquark.
        42 => -1,
        // These are Pythia's charged partners of dark matter.
        56 | 57 => 3,
        59 => 6,
        _ => 0,
    }
}

/// In a meson with a positive code, the heavier quark is the antiquark if it is down-like.
fn of_meson(heavier: u32, lighter: u32) -> i32 {
    if heavier % 2 == 1 { quark(lighter) - quark(heavier) } else { quark(heavier) - quark(lighter) }
}

fn quark(digit: u32) -> i32 {
    match digit {
        2 | 4 | 6 | 8 => 2,
        1 | 3 | 5 | 7 => -1,
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_class_of_code_has_its_charge() {
        let classes: [(&str, &[(i32, f64)]); 12] = [
            ("gluino R-mesons", &[(1_000_993, 0.0), (1_009_113, 0.0), (1_009_213, 1.0), (1_009_323, 1.0)]),
            ("gluino R-baryons", &[(1_091_114, -1.0), (1_092_114, 0.0), (1_092_224, 2.0), (1_093_334, -1.0)]),
            ("squark R-mesons", &[(1_000_612, 1.0), (1_000_622, 0.0), (1_000_512, 0.0), (1_000_522, -1.0)]),
            ("squark R-baryons", &[(1_006_113, 0.0), (1_006_211, 1.0), (1_006_223, 2.0), (1_005_113, -1.0)]),
            ("hidden valley", &[(4_900_011, -1.0), (4_900_101, 0.0), (4_900_211, 0.0), (4_901_114, 0.0)]),
            ("left-right", &[(9_900_012, 0.0), (9_900_015, 0.0), (9_900_024, 1.0), (9_900_042, 2.0)]),
            ("partners", &[(2_000_013, -1.0), (1_000_037, 1.0), (4_000_011, -1.0), (5_100_024, 1.0)]),
            ("nuclei", &[(1_000_010_020, 1.0), (1_010_010_030, 1.0), (1_000_822_080, 82.0), (1_000_000_010, 0.0)]),
            ("Q-balls", &[(10_000_300, 3.0), (10_010_000, 100.0), (10_000_050, 0.5)]),
            ("dyons", &[(4_110_000, 0.0), (4_110_050, 5.0), (4_120_120, -12.0)]),
            ("multiquarks", &[(9_221_132, 1.0), (9_331_122, -2.0), (100_410_413, 0.0), (100_520_513, 1.0)]),
            ("generators' states", &[(9_942_003, 0.0), (9_900_441, 0.0), (9_902_210, 1.0)]),
        ];
        for (class, members) in classes {
            for &(pdg, charge) in members {
                assert_eq!([pdg, -pdg].map(charge_of), [charge, -charge], "{pdg} among the {class}");
            }
        }
    }
}
