//! The settings of the generators, as their shared code takes them.

use std::f64::consts::TAU;

use helixa_core::detector::{BeamKind, Detector};
use helixa_shaders::simulation::apparatus::Generators;
use helixa_shaders::simulation::generate::{
    GUN, HEPMC_RECORD, ION_HADRONS, LONG_LIVED, PAIRED_JET, SOFT_HADRONS, TOP_JET,
};
use helixa_shaders::simulation::hadrons::{PLATEAU_EDGE, PLATEAU_END};
use helixa_shaders::simulation::jets::JETS_PER_TOP;

use crate::scenario::{Scenario, Signal};
use crate::species::{ABUNDANCES, Species};

const PROTON: i32 = 2212;
/// A parallel beam starts this far in mm ahead of all material.
const RUN_UP_MM: f64 = 5.0;

/// The z at which a parallel beam starts.
pub fn start_of_beam(detector: &Detector) -> f64 {
    let of_material = detector.description.passive.iter().map(|part| part.z[0]);
    detector.layers.iter().map(|layer| layer.z[0]).chain(of_material).fold(f64::MAX, f64::min) - RUN_UP_MM
}

/// Beta gamma of the centre of mass, if protons of this momentum hit protons at rest.
fn boost_on_target(momentum: f64) -> f64 {
    let mass = Species::of(PROTON).mass;
    momentum / (2.0 * mass * (mass + momentum.hypot(mass))).sqrt()
}

/// The mean number of all hadrons up to `eta_max`, for a plateau of `dn_deta` charged ones per unit of eta.
fn mean_hadrons(dn_deta: f64, eta_max: f64) -> f32 {
    let charged = ABUNDANCES.iter().filter(|(pdg, _)| Species::of(*pdg).charge != 0);
    let charged_fraction: f64 = charged.map(|(_, share)| share).sum();
    let (end, edge) = (f64::from(PLATEAU_END), f64::from(PLATEAU_EDGE));
    // This is the integral of the Fermi function from eta to infinity.
    let beyond = |eta: f64| edge * ((end - eta) / edge).exp().ln_1p();
    (2.0 * (beyond(0.0) - beyond(eta_max)) * dn_deta / charged_fraction) as f32
}

/// The kind and the number of the signal's emitters, without an underlying event.
fn signal_emitters(scenario: &Scenario) -> (u32, u32) {
    match scenario.collisions.signal {
        _ if scenario.signal_records.is_some() => (HEPMC_RECORD, 1),
        Signal::None => (GUN, 0),
        Signal::Gun => (GUN, 1),
        Signal::Minbias => (SOFT_HADRONS, 1),
        Signal::Ions => (ION_HADRONS, 1),
        Signal::Jets => (PAIRED_JET, scenario.jets.count),
        Signal::Ttbar => (TOP_JET, 2 * JETS_PER_TOP),
        Signal::Displaced => (LONG_LIVED, 1),
    }
}

pub fn generators(scenario: &Scenario, detector: &Detector, seed: u64, time_errors_at: u32) -> Generators {
    let beam = &detector.description.beam;
    let Scenario { gun, jets, displaced, minbias, ions, .. } = scenario;
    let (signal, signal_emitters) = signal_emitters(scenario);
    let (count, pt, eta, phi) = match signal {
        PAIRED_JET => (0, [jets.pt_min, jets.pt_max], [-jets.eta_max, jets.eta_max], [0.0, TAU]),
        LONG_LIVED => {
            let eta = [-displaced.eta_max, displaced.eta_max];
            (displaced.count, [displaced.pt_min, displaced.pt_max], eta, [0.0, TAU])
        }
        _ => (gun.count, [gun.pt_min, gun.pt_max], [gun.eta_min, gun.eta_max], [gun.phi_min, gun.phi_max]),
    };
    let of_beam = beam.momentum.filter(|_| beam.is_parallel()).map(|momentum| [momentum; 2]);
    let momenta = gun.momenta().or(of_beam).filter(|_| signal == GUN);
    let pt = momenta.unwrap_or(pt);
    let on_target = beam.momentum.filter(|_| beam.kind == Some(BeamKind::Target));
    // Whole turns would only cost digits.
    let whole_turns = (phi[0] / TAU).round();
    Generators {
        first_seed_key: seed as u32,
        second_seed_key: (seed >> u32::BITS) as u32,
        signal,
        signal_emitters,
        has_underlying_event: matches!(signal, PAIRED_JET | TOP_JET | LONG_LIVED).into(),
        is_pileup_recorded: scenario.pileup_records.is_some().into(),
        shifts_records: scenario.hepmc.beam_spot.into(),
        pileup: scenario.collisions.pileup as f32,
        beam_z: beam.z as f32,
        beam_sigma_xy: beam.sigma_xy as f32,
        beam_sigma_z: if beam.is_parallel() { 0.0 } else { beam.sigma_z as f32 },
        beam_dxdz: beam.slopes()[0] as f32,
        beam_dydz: beam.slopes()[1] as f32,
        beam_sigma_t: beam.spread_t() as f32,
        noise_delay: scenario.physics.noise_delay as f32,
        time_errors_at,
        count,
        pt_min: pt[0] as f32,
        pt_max: pt[1] as f32,
        pt_steps: gun.steps.filter(|_| signal == GUN).unwrap_or(0) as f32,
        eta_min: eta[0] as f32,
        eta_max: eta[1] as f32,
        turns_min: (phi[0] / TAU - whole_turns) as f32,
        turns_max: (phi[1] / TAU - whole_turns) as f32,
        b_fraction: jets.b_fraction as f32,
        soft_hadrons: mean_hadrons(minbias.dn_deta, minbias.eta_max),
        soft_eta_max: minbias.eta_max as f32,
        ion_hadrons: mean_hadrons(ions.dn_deta, ions.eta_max),
        ion_eta_max: ions.eta_max as f32,
        flow: ions.v2 as f32,
        is_in_momentum: momenta.is_some().into(),
        anti_share: gun.anti_share(),
        is_parallel: beam.is_parallel().into(),
        divergence: beam.divergence() as f32,
        start_z: if beam.is_parallel() { start_of_beam(detector) as f32 } else { 0.0 },
        boost: on_target.map_or(0.0, boost_on_target) as f32,
    }
}
