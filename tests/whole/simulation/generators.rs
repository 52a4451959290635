//! The built-in generators against their settings.

use glam::{DVec2, DVec3};
use helixa_sim::SimulatedEvent;
use helixa_sim::truth::{DECAY, PROMPT, Particle};

use super::{assert_near, birthplace, first_momentum, mean, only, particles, simulator};
use crate::common::Shell;

/// No particle is followed, so these are quick.
fn generated(scenario: &str, settings: &str, events: u64) -> Vec<SimulatedEvent> {
    let simulator = simulator("alice-tpc", scenario, &only(&format!("physics.min_pt=1e4 {settings}"))).1;
    (0..events).map(|number| simulator.event(number)).collect()
}

fn central(event: &SimulatedEvent) -> impl Iterator<Item = Particle> + Clone {
    particles(event).filter(|particle| particle.origin == PROMPT && particle.eta.abs() < 0.5)
}

#[test]
fn soft_collisions_have_their_density_spectrum_and_spread() {
    let events = generated("pp", "minbias.dn_deta=8", 4000);
    let counts: Vec<_> = events.iter().map(|event| central(event).count() as f64).collect();
    assert_near("dN/deta", mean(counts.iter().copied()), 8.0, 0.04);
    // A Poisson distribution's variance would be 8.
    assert_near("variance", mean(counts.iter().map(|count| (count - 8.0).powi(2))), 8.0 + 64.0 / 1.4, 0.15);
    let mean_pt = |pdg| {
        mean(events.iter().flat_map(central).filter(|particle| particle.pdg.abs() == pdg).map(|particle| particle.pt))
    };
    assert!(mean_pt(211) < mean_pt(321));
    assert!(mean_pt(321) < mean_pt(2212));
    assert!(mean(events.iter().flat_map(central).map(|particle| particle.charge)).abs() < 0.02);
}

#[test]
fn ions_have_the_chosen_density_and_flow() {
    for (settings, density, flow) in [("", 2000.0, 0.03), ("ions.dn_deta=600 ions.v2=0.2", 600.0, 0.2)] {
        let events = generated("pbpb-central", settings, 20);
        assert_near("dN/deta", mean(events.iter().map(|event| central(event).count() as f64)), density, 0.03);
        let v2 = |event: &SimulatedEvent| {
            let sum: DVec2 = event.particles.phi.iter().map(|&phi| DVec2::from_angle(2.0 * f64::from(phi))).sum();
            sum.length() / event.particles.phi.len() as f64
        };
        assert_near("v2", mean(events.iter().map(v2)), flow, 0.2);
    }
}

#[test]
fn jets_are_narrow_opposite_and_carry_their_momentum() {
    let jets = "collisions.signal=jets jets.pt_min=100 jets.pt_max=100 jets.eta_max=0 minbias.dn_deta=0";
    let events = generated("pp", jets, 300);
    assert_near(
        "charged pT",
        mean(events.iter().map(|event| event.particles.pt.iter().sum::<f32>())),
        2.0 * 58.0,
        0.08,
    );
    for event in &events {
        let hard: Vec<_> = particles(event)
            .filter(|particle| particle.pt > 10.0)
            .map(|particle| first_momentum(&particle).normalize())
            .collect();
        assert!(hard.iter().all(|direction| direction.dot(hard[0]).abs() > 0.95));
    }
    let b_mesons = |events: &[SimulatedEvent]| {
        mean(events.iter().map(|event| event.ancestors.pdg.iter().filter(|pdg| pdg.abs() == 511).count() as f64))
    };
    assert_eq!(b_mesons(&events), 0.0);
    assert_near("B mesons", b_mesons(&generated("pp", &format!("{jets} jets.b_fraction=0.5"), 300)), 1.0, 0.15);
    assert_near("B mesons of tops", b_mesons(&generated("ttbar-pu50", "collisions.pileup=0", 100)), 2.0, 0.01);
}

#[test]
fn displaced_decays_have_their_length_and_mass() {
    let settings =
        "collisions.signal=displaced displaced.count=3000 displaced.mass=20 displaced.ctau=30 minbias.dn_deta=0";
    let event = generated("pp", settings, 1).remove(0);
    let collision =
        DVec3::from([&event.collisions.x, &event.collisions.y, &event.collisions.z].map(|column| f64::from(column[0])));
    let muons: Vec<_> = particles(&event).collect();
    let proper_length = |pair: &[Particle]| {
        let ([a, b], flight) = ([0, 1].map(|index| first_momentum(&pair[index])), birthplace(&pair[0]) - collision);
        let mass = ((a.length() + b.length()).powi(2) - (a + b).length_squared()).sqrt();
        assert!(pair[0].origin == DECAY, "{mass}");
        assert!(pair[0].pdg == -pair[1].pdg, "{mass}");
        assert!((mass - 20.0).abs() < 0.2, "{mass}");
        assert!(flight.reject_from(a + b).length() < 1e-3);
        flight.length() * 20.0 / (a + b).length()
    };
    assert_near("ctau", mean(muons.chunks(2).map(proper_length)), 30.0, 0.06);
}

#[test]
fn absurd_generator_settings_are_refused_by_key() {
    let shell = Shell::new();
    let assignments = "gun.pdg=6 jets.pt_max=10 ions.dn_deta=-1 displaced.mass=0.1 displaced.pdg=7 minbias.eta_max=50 \
        collisions.signal=higgs physics.max_turns=0 physics.min_momentum=0 physics.looper=true hepmc.pileup=x";
    for assignment in assignments.split_whitespace() {
        shell.refused(
            &format!("simulate --scenario pp --set {assignment} -o out"),
            &[assignment.split('=').next().unwrap()],
        );
    }
}
