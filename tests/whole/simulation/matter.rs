//! Scattering, energy loss, decays and reactions against the formulae of the Particle Data Group,
//! which are written out here a second time.

use helixa_core::table::Table;
use helixa_sim::SimulatedEvent;
use helixa_sim::truth::{CONVERSION, DECAY, NUCLEAR, PROMPT, Particle, TruthRow};

use super::{
    assert_near, beam_of, birthplace, first_momentum, mean, momentum, particles, position, rms, shoot, trajectories,
};

const ELECTRON_GEV: f64 = 0.000_510_999;
const MUON: (u32, f64) = (13, 0.105_658);
const PION: (u32, f64) = (211, 0.139_570);
const PROTON: (u32, f64) = (2212, 0.938_272);
/// The rms of the central 98 % of a Gaussian of width 1.
const CENTRAL_RMS: f64 = 0.9346;

/// Shoots through a beam pipe of silicon, with no field and with modules that weigh nothing.
fn through_silicon(thickness: f64, settings: &str) -> SimulatedEvent {
    let target = format!("passive.0.material={thickness} passive.0.substance=silicon sensors.barrel.material=0");
    // The middle of a stave is between two modules.
    shoot("cms-pixel", &format!("{settings} field.uniform=0 {target} beam.z=30"))
}

fn first_hits(event: &SimulatedEvent) -> Vec<TruthRow> {
    super::truth(event).filter(|row| row.index == 0).collect()
}

fn highland(p: f64, mass: f64, thickness: f64) -> f64 {
    let beta = p / p.hypot(mass);
    0.0136 / (beta * p) * thickness.sqrt() * (1.0 + 0.038 * (thickness / (beta * beta)).ln())
}

/// The width of the Gaussian that has the same central 98 %, which is what Highland's formula gives.
fn central_width(mut angles: Vec<f64>) -> f64 {
    angles.sort_by(|a, b| a.abs().total_cmp(&b.abs()));
    rms(angles[..angles.len() * 98 / 100].iter().copied()) / CENTRAL_RMS
}

/// In GeV per g/cm². `density_effect` takes log10(βγ).
fn bethe(p: f64, mass: f64, z_over_a: f64, excitation_gev: f64, density_effect: impl Fn(f64) -> f64) -> f64 {
    let (beta, gamma, ratio) = (p / p.hypot(mass), p.hypot(mass) / mass, ELECTRON_GEV / mass);
    let free = 2.0 * ELECTRON_GEV * (beta * gamma).powi(2);
    let most = free / (1.0 + 2.0 * gamma * ratio + ratio * ratio);
    let bracket = 0.5 * (free * most / excitation_gev.powi(2)).ln() - beta * beta;
    0.307_075e-3 * z_over_a / (beta * beta) * (bracket - 0.5 * density_effect((p / mass).log10()))
}

/// Sternheimer's fit for silicon. The simulator uses his general rules instead.
fn silicon_density_effect(x: f64) -> f64 {
    if x < 0.2015 {
        return 0.14 * 10f64.powf(2.0 * (x - 0.2015));
    }
    2.0 * 10f64.ln() * x - 4.4355 + 0.14921 * (2.8716 - x).max(0.0).powf(3.2546)
}

fn scattering_follows_highland_with_and_without_tails() {
    for ((pdg, mass), p, thickness) in [(MUON, 2.0, 0.02), (PION, 0.3, 0.002), (PROTON, 0.5, 0.01), (MUON, 50.0, 0.5)] {
        for tails in [false, true] {
            let settings =
                format!("{} physics.scattering=true physics.scattering_tails={tails}", beam_of(40_000, pdg, p));
            let hits = first_hits(&through_silicon(thickness, &settings));
            let angles: Vec<_> = hits.iter().map(|row| f64::from(row.tpz) / p).collect();
            let expected = highland(p, mass, thickness);
            let beyond = |widths: f64| mean(angles.iter().map(|angle| angle.abs() > widths * expected));
            if tails {
                // Rutherford's law, projected: half of (χc / angle)², with χc² a fifth of the width squared.
                assert_near("beyond 6 widths", beyond(6.0), 0.1 / 36.0, 0.3);
            } else {
                assert_eq!(beyond(6.0), 0.0);
            }
            assert_near(&format!("width: {pdg}, {p} GeV, tails {tails}"), central_width(angles), expected, 0.02);
        }
    }
}

fn the_mean_loss_follows_bethe_and_the_peak_follows_landau() {
    let (thickness, grams) = (0.01, 0.01 * 21.82);
    let mut peaks_checked = 0;
    for ((pdg, mass), p) in [(PROTON, 0.5), (PION, 0.15), (MUON, 0.37), (PION, 1.0), (PROTON, 5.0), (MUON, 2.0)] {
        let event = through_silicon(thickness, &format!("{} physics.energy_loss=true", beam_of(60_000, pdg, p)));
        let lost = |row: &TruthRow| p.hypot(mass) - momentum(row).length().hypot(mass);
        let mut losses: Vec<_> = first_hits(&event).iter().map(lost).collect();
        let expected = grams * bethe(p, mass, 0.49848, 173e-9, silicon_density_effect);
        assert_near(&format!("mean loss: {pdg}, {p} GeV"), mean(losses.iter().copied()), expected, 0.025);
        // Landau's distribution holds only for fast particles.
        if p / mass > 3.0 {
            peaks_checked += 1;
            losses.sort_by(f64::total_cmp);
            let densest = losses
                .windows(losses.len() / 5)
                .min_by(|a, b| (a[a.len() - 1] - a[0]).total_cmp(&(b[b.len() - 1] - b[0])));
            let beta2 = p * p / (p * p + mass * mass);
            let xi = 0.5 * 0.307_075e-3 * 0.49848 * grams / beta2;
            let logarithms = (2.0 * ELECTRON_GEV * (p / mass).powi(2) / 173e-9).ln() + (xi / 173e-9).ln();
            let peak = xi * (logarithms + 0.2 - beta2 - silicon_density_effect((p / mass).log10()));
            assert_near(&format!("peak: {pdg}, {p} GeV"), mean(densest.unwrap().iter().copied()), peak, 0.04);
        }
    }
    assert_eq!(peaks_checked, 4);
}

fn a_gas_scatters_and_slows_as_one_slab_of_it_would() {
    let ((pdg, mass), p) = (PION, 0.5);
    let physics = "physics.scattering=true physics.scattering_tails=true physics.energy_loss=true";
    let event = shoot("alice-tpc", &format!("{} {physics} field.uniform=0 passive=[]", beam_of(8000, pdg, p)));
    let whole: Vec<_> = trajectories(&event).into_iter().filter(|(_, rows)| rows.len() == 152).collect();
    let length = mean(whole.iter().map(|(_, rows)| position(&rows[151]).distance(position(&rows[0]))));
    let angles = whole.iter().map(|(_, rows)| f64::from(rows[151].tpz - rows[0].tpz) / p).collect();
    assert_near("width in gas", central_width(angles), highland(p, mass, length / 288_120.0), 0.04);
    let energy = |row: &TruthRow| momentum(row).length().hypot(mass);
    let loss = mean(whole.iter().map(|(_, rows)| energy(&rows[0]) - energy(&rows[151])));
    assert_near("mean loss in gas", loss, 1.025e-4 * length * bethe(p, mass, 0.497, 125e-9, |_| 0.0), 0.03);
}

fn an_electron_keeps_one_over_e_of_its_energy_per_radiation_length() {
    let event = through_silicon(0.2, &format!("{} physics.bremsstrahlung=true", beam_of(20_000, 11, 10.0)));
    let kept = first_hits(&event).iter().map(|row| momentum(row).length() / 10.0).sum::<f64>();
    let reaching = first_hits(&through_silicon(0.2, &beam_of(20_000, 11, 10.0))).len() as f64;
    assert_near("energy kept", kept / reaching, (-0.2f64).exp(), 0.01);
}

fn a_slow_proton_stops() {
    // At 0.1 GeV its range is 0.06 g/cm², and at 0.3 GeV it is 2.5 g/cm².
    let hits =
        |p: f64| through_silicon(0.02, &format!("{} physics.energy_loss=true", beam_of(100, 2212, p))).hits.rows();
    assert!(hits(0.1) == 0);
    assert!(hits(0.3) > 300);
}

fn photons_convert_in_nine_sevenths_of_a_radiation_length() {
    let settings = format!("{} physics.conversions=true", beam_of(40_000, 22, 1.0));
    let event = through_silicon(0.1, &settings);
    assert_near("conversions", event.ancestors.rows() as f64 / 40_000.0, 1.0 - (-0.7f64 / 9.0).exp(), 0.05);
    for pair in particles(&event).collect::<Vec<_>>().chunks(2) {
        assert!(pair[0].origin == CONVERSION);
        assert!(pair[0].parent_id == pair[1].parent_id);
        assert!(pair[0].pdg == -pair[1].pdg);
        assert!((pair[0].pt + pair[1].pt - 1.0).abs() < 1e-3);
        assert!((pair[0].vx.hypot(pair[0].vy) - 22.1).abs() < 1e-3);
    }
    // In the layers, a photon meets as much material as a muon does.
    let layers = "gun.eta_min=-0.5 gun.eta_max=0.5 passive=[] field.uniform=0 beam.sigma_z=40";
    let crossed = shoot("cms-pixel", &format!("{} {layers}", beam_of(5000, 13, 1.0))).hits.rows() as f64 / 5000.0;
    let converted = shoot("cms-pixel", &format!("{settings} {layers}")).ancestors.rows() as f64 / 40_000.0;
    assert_near("in layers", converted, 1.0 - (-7.0 / 9.0 * 0.014 * crossed * 0.5f64.sinh() / 0.5).exp(), 0.07);
}

fn hadrons_interact_in_an_interaction_length_and_gain_no_energy() {
    let kinetic = |product: &Particle| {
        let mass = if product.pdg.abs() == 2212 { PROTON.1 } else { PION.1 };
        first_momentum(product).length().hypot(mass) - mass
    };
    for (pdg, cross_section) in [(2212, 1.0), (2112, 1.0), (211, 0.8), (13, 0.0)] {
        let event = through_silicon(0.5, &format!("{} physics.nuclear_interactions=true", beam_of(30_000, pdg, 20.0)));
        let mut carried = std::collections::BTreeMap::new();
        // A product may fly back through the pipe and interact again.
        let (listed, others) = (&event.particles, &event.ancestors);
        let origins = [&listed.origin[..], &others.origin].concat();
        for product in particles(&event)
            .filter(|product| product.origin == NUCLEAR && origins[product.parent_id as usize - 1] == PROMPT)
        {
            *carried.entry(product.parent_id).or_insert(0.0) += kinetic(&product);
        }
        let expected = 1.0 - (-cross_section * 0.5 * 21.82 / 108.4f64).exp();
        assert!((carried.len() as f64 / 30_000.0 - expected).abs() <= 0.05 * expected, "{pdg}: {}", carried.len());
        assert!(carried.values().all(|energy| *energy < 20.0));
    }
}

fn decays_have_their_lifetimes_and_masses() {
    let event = shoot("alice-tpc", &format!("{} physics.decays=true", beam_of(10_000, 310, 1.0)));
    let pions: Vec<_> = particles(&event).filter(|particle| particle.pdg.abs() == 211).collect();
    assert_near("K0S to charged pions", pions.len() as f64 / 20_000.0, 0.692, 0.02);
    assert_near("K0S flight", mean(pions.iter().map(|pion| birthplace(pion).length())), 26.844 / 0.497_611, 0.03);
    for pair in pions.chunks(2) {
        let [a, b] = [0, 1].map(|index| first_momentum(&pair[index]));
        let mass = ((a.length().hypot(PION.1) + b.length().hypot(PION.1)).powi(2) - (a + b).length_squared()).sqrt();
        assert!(pair[0].origin == DECAY, "{mass}");
        assert!((mass - 0.497_611).abs() < 1e-4, "{mass}");
    }
    let event = shoot("cms-pixel", &format!("{} physics.decays=true field.uniform=0", beam_of(100_000, 211, 0.2)));
    let muons = particles(&event).filter(|muon| muon.pdg.abs() == 13 && birthplace(muon).length() < 200.0);
    assert!(muons.clone().all(|muon| event.particles.charge[muon.parent_id as usize - 1] == muon.charge));
    assert_near("pion decays", muons.count() as f64 / 1e5, 1.0 - (-200.0 * PION.1 / (0.2 * 7804.5)).exp(), 0.07);
}

on_both_backends!(
    scattering_follows_highland_with_and_without_tails,
    the_mean_loss_follows_bethe_and_the_peak_follows_landau,
    a_gas_scatters_and_slows_as_one_slab_of_it_would,
    an_electron_keeps_one_over_e_of_its_energy_per_radiation_length,
    a_slow_proton_stops,
    photons_convert_in_nine_sevenths_of_a_radiation_length,
    hadrons_interact_in_an_interaction_length_and_gain_no_energy,
    decays_have_their_lifetimes_and_masses
);
