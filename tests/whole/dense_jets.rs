//! The cellular automaton in the cores of jets, where clusters merge and the combinations explode.

use std::fmt::Write;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use serde_json::Value;

use crate::common::{Shell, assert_within, gpu};

const RUN: &str = "run --detector cms-pixel --chain ca --threads 1 --no-tables --no-report --json --force -o out";

fn backend_names() -> impl Iterator<Item = &'static str> {
    ["cpu"].into_iter().chain(gpu().map(|_| "gpu"))
}

#[test]
fn the_tracks_of_hard_jets_share_their_merged_clusters() {
    let shell = Shell::new();
    let jets =
        "collisions.signal = 'jets'\njets = { pt_min = 1000, pt_max = 1000, eta_max = 1 }\nminbias.dn_deta = 0\n";
    shell.write("jets.toml", jets);
    let run = |options: &str| shell.json(&format!("{RUN} --scenario jets.toml --events 60 --seed 31 {options}"));
    for backend in backend_names() {
        let figures = run(&format!("--backend {backend}"));
        assert_within(&figures, &[("efficiency_4_layers", 85.0, 100.0), ("fake", 0.0, 3.0), ("duplicate", 0.0, 1.0)]);
        assert_within(&figures, &[("d0_pull", 0.85, 1.2), ("z0_pull", 0.85, 1.2), ("qopt_pull", 0.85, 1.2)]);
    }
    assert_within(&run("--backend cpu --set hit_index.find_jet_cores=false"), &[("efficiency_4_layers", 0.0, 83.0)]);
}

/// A collision that gives `count` pions of 5 to 60 GeV within 0.02 of one direction.
fn narrow_jet(count: usize) -> String {
    let random = &mut Pcg64::seed_from_u64(4);
    let mut text = format!(
        "HepMC::Version 3.02.06\nHepMC::Asciiv3-START_EVENT_LISTING\nE 0 1 {}\nU GEV MM\n\
         P 1 0 2212 0 0 7000 7000 0.938 4\nP 2 0 2212 0 0 -7000 7000 0.938 4\nV -1 0 [1,2]\n",
        count + 2
    );
    for index in 0..count {
        let pt: f64 = random.random_range(5.0..60.0);
        let phi: f64 = -2.0 + random.random_range(-0.014..0.014);
        let eta: f64 = -0.3 + random.random_range(-0.014..0.014);
        let pdg = if index % 2 == 0 { 211 } else { -211 };
        let [px, py, pz, energy] = [phi.cos(), phi.sin(), eta.sinh(), eta.cosh()].map(|factor| pt * factor);
        writeln!(text, "P {} -1 {pdg} {px} {py} {pz} {energy} 0.13957 1", index + 3).unwrap();
    }
    text + "HepMC::Asciiv3-END_EVENT_LISTING\n"
}

/// A software driver takes too long to reach the default limits, so `faults::regions` holds the GPU to the CPU.
#[test]
fn a_jet_that_exceeds_the_work_limits_spares_the_pile_up_and_keeps_tracks_itself() {
    let shell = Shell::new();
    shell.write("jet.hepmc", &narrow_jet(170));
    let scenario =
        "extends = 'ttbar-pu50'\ncollisions.pileup = 20\nhepmc.signal = 'jet.hepmc'\nphysics.merging = false\n";
    shell.write("jet.toml", scenario);
    let ran = shell.run_with(&[], &format!("{RUN} --scenario jet.toml --events 1 --criteria min_pt=5 --backend cpu"));
    let figures: Value = serde_json::from_str(&ran.out).unwrap();
    // Only the pile-up has soft particles, and the jet has nearly all those above 5 GeV.
    assert_within(&figures, &[("efficiency_soft", 90.0, 100.0), ("criteria_efficiency", 35.0, 100.0)]);
    for words in ["densest region", "`walk.max_steps`", "too_many_candidates: 1"] {
        assert!(ran.err.contains(words), "{words}: {}", ran.err);
    }
}

/// Tracks then cross the nearest disks in both directions, so the pairs of layers form loops.
#[test]
fn collisions_may_be_on_both_sides_of_a_disk() {
    let shell = Shell::new();
    let last_backend = backend_names().last().unwrap();
    for (beam, backend) in [("z=-231", "cpu"), ("sigma_z=150", "cpu"), ("z=360", last_backend)] {
        let line = format!("{RUN} --scenario muons --events 10 --set beam.{beam} --backend {backend}");
        assert_within(
            &shell.json(&line),
            &[("efficiency_4_layers", 97.0, 100.0), ("fake", 0.0, 1.0), ("duplicate", 0.0, 1.0)],
        );
    }
}
