//! Exotic particles in HepMC files, and the formats beside plain HepMC3.

use std::io::Write;

use helixa_sim::truth::{DECAY, PROMPT};
use lzma_rust2::{XzOptions, XzWriter};

use super::{only, particles, simulator};
use crate::common::Shell;

/// A chargino with Pythia's status 62 decays after 80 mm. The other particles are stable.
const RECORD: &str = "HepMC::IO_GenEvent-START_EVENT_LISTING
E 0 0 0 0 0 0 -1 2 1 2 0 0
U GEV MM
V -1 0 0 0 4 0 2 6 0
P 1 2212 0 0 7000 7000 0.938 4 0 0 -1 0
P 2 2212 0 0 -7000 7000 0.938 4 0 0 -1 0
P 3 -1000024 300 0 0 500 400 62 0 0 -2 0
P 4 1009323 0 300 0 500 400 1 0 0 0 0
P 5 -10000300 0 -300 0 500 400 1 0 0 0 0
P 6 9900042 -300 0 0 500 400 1 0 0 0 0
P 7 4900213 30 40 0 60 33 1 0 0 0 0
P 8 9900015 -30 40 0 60 33 1 0 0 0 0
V -2 0 80 0 4 133 0 2 0
P 9 1000022 295 0 0 495 397 1 0 0 0 0
P 10 -211 5 0 0 5 0.14 1 0 0 0 0
HepMC::IO_GenEvent-END_EVENT_LISTING
";

fn exotic_particles_leave_hits_by_their_charge_and_their_flight() {
    let shell = Shell::new();
    shell.write("in.hepmc", RECORD);
    let settings = only(&format!("hepmc.signal={} hepmc.beam_spot=false", shell.path("in.hepmc").display()));
    let event = simulator("cms-pixel", "muons", &settings).1.event(0);
    let summary = Vec::from_iter(particles(&event).map(|particle| (particle.pdg, particle.charge, particle.n_layers)));
    assert_eq!(
        summary,
        [(-1_000_024, -1, 2), (-211, -1, 2), (1_009_323, 1, 4), (-10_000_300, -3, 4), (9_900_042, 2, 4)]
    );
    assert_eq!((event.particles.origin[1], event.particles.parent_id[1]), (DECAY, event.particles.particle_id[0]));
}

fn each_collision_of_a_record_is_a_vertex() {
    let mut text = "HepMC::Asciiv3-START_EVENT_LISTING\nE 0 3 9\n".to_owned();
    for (first, z) in [(1, -12), (4, 3), (7, 30)] {
        let (second, muon) = (first + 1, first + 2);
        text += &format!("P {first} 0 2212 0 0 70 70 1 4\nP {second} 0 2212 0 0 -70 70 1 4\n");
        text += &format!("V -{first} 0 [{first},{second}] @ 0 0 {z} 0\nP {muon} -{first} 13 5 0 0 5 0.1 1\n");
    }
    let shell = Shell::new();
    shell.write("in.hepmc", &text);
    let settings = only(&format!("hepmc.signal={} hepmc.beam_spot=false", shell.path("in.hepmc").display()));
    let event = simulator("cms-pixel", "muons", &settings).1.event(0);
    assert_eq!(event.collisions.z, [-12.0, 3.0, 30.0]);
    assert_eq!((event.particles.vertex_id, event.particles.origin), (vec![0, 1, 2], vec![PROMPT; 3]));
}

fn packed(text: &str) -> Vec<u8> {
    let mut encoder = XzWriter::new(Vec::new(), XzOptions::with_preset(0)).unwrap();
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn xz_changes_nothing_and_a_damaged_one_is_refused() {
    let shell = Shell::new();
    let simulate = |name: &str| {
        format!("simulate --scenario muons --set hepmc.signal={name} --events 2 --backend cpu --format csv -o out")
    };
    shell.write("plain", &RECORD.repeat(2));
    let twice = packed(RECORD).repeat(2);
    std::fs::write(shell.path("packed"), &twice).unwrap();
    let [plain, packed] = ["plain", "packed"].map(|name| {
        shell.ok(&simulate(name));
        shell.read("out/hits.csv")
    });
    assert!(plain.lines().count() > 20);
    assert_eq!(plain, packed);
    std::fs::write(shell.path("cut.xz"), &twice[..twice.len() - 40]).unwrap();
    shell.refused(&simulate("cut.xz"), &["cut.xz:"]);
}

on_both_backends!(exotic_particles_leave_hits_by_their_charge_and_their_flight, each_collision_of_a_record_is_a_vertex);
