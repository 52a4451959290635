//! Collisions from HepMC3 files.

use std::io::Write;

use helixa_core::table::Table;
use helixa_sim::truth::{DECAY, PROMPT};

use super::{assert_reproducible, birthplace, first_momentum, only, particles, simulator};
use crate::common::{Shell, reference_data};

/// Record n has a muon of n + 1 GeV, and a Σ- that decays after 60 mm.
pub(super) fn file(records: u32, units: &str, [momentum, length]: [f64; 2]) -> String {
    let mut text = "HepMC::Version 3.03.01\nHepMC::Asciiv3-START_EVENT_LISTING\n".to_owned();
    let particle = |start: &str, [px, py, mass]: [f64; 3], status| {
        let energy = (px * px + py * py + mass * mass).sqrt();
        format!("P {start} {} {} 0 {} {} {status}\n", px * momentum, py * momentum, energy * momentum, mass * momentum)
    };
    for record in 0..records {
        text += &format!("E {record} 2 5\nU {units}\n{}", particle("1 0 2212", [0.0, 0.0, 1.0], 4));
        text += &format!("V -1 0 [1] @ 0 0 {} 0\n", 30.0 * length);
        text += &particle("2 -1 13", [0.0, f64::from(record + 1), 0.1], 1);
        text += &particle("3 -1 3112", [1.0, 0.0, 1.2], 2);
        text += &format!("V -2 0 [3] @ {} 0 {} 0\n", 60.0 * length, 30.0 * length);
        text += &(particle("4 -2 -211", [0.25, 0.0, 0.14], 1) + &particle("5 -2 2112", [0.75, 0.0, 0.94], 1));
    }
    text + "HepMC::Asciiv3-END_EVENT_LISTING\n"
}

fn a_charged_parent_bends_and_takes_its_products_along() {
    let shell = Shell::new();
    shell.write("in.hepmc", &file(3, "GEV MM", [1.0; 2]));
    let settings = only(&format!("hepmc.signal={} hepmc.beam_spot=false", shell.path("in.hepmc").display()));
    let event = simulator("cms-pixel", "muons", &settings).1.event(2);
    let [muon, sigma, pion] = particles(&event).collect::<Vec<_>>()[..] else { panic!("{:?}", event.particles) };
    assert_eq!((muon.pdg, muon.charge, muon.pt, muon.vz, muon.origin, muon.n_layers), (13, -1, 3.0, 30.0, PROMPT, 4));
    assert_eq!((sigma.n_layers, pion.parent_id, pion.origin, pion.n_layers), (1, sigma.particle_id, DECAY, 3));
    let (radius, turn) = (1.0 / 1.142_57e-3, 60.0 * 1.142_57e-3f64);
    assert!(birthplace(&pion).distance([radius * turn.sin(), radius * (1.0 - turn.cos()), 30.0].into()) < 1e-3);
    assert!((first_momentum(&pion).truncate().to_angle() - turn).abs() < 1e-5);
}

#[test]
fn units_gzip_and_line_ends_change_nothing() {
    let shell = Shell::new();
    shell.write("in/plain.hepmc", &file(2, "GEV MM", [1.0; 2]));
    shell.write("in/other.hepmc", &file(2, "MEV CM", [1000.0, 0.1]).replace('\n', "\r\n"));
    let packed = std::fs::File::create(shell.path("in/packed.hepmc")).unwrap();
    let mut encoder = flate2::write::GzEncoder::new(packed, flate2::Compression::fast());
    encoder.write_all(shell.read("in/plain.hepmc").as_bytes()).and_then(|()| encoder.finish()).unwrap();
    let [plain, other, packed] = ["plain", "other", "packed"].map(|name| {
        shell.write("in/scenario.toml", &format!("hepmc.signal = '{name}.hepmc'"));
        shell.ok("simulate --scenario in/scenario.toml --events 2 --format csv -o out");
        shell.read("out/hits.csv")
    });
    assert!(plain.lines().count() > 10);
    assert!(plain == other);
    assert!(plain == packed);
}

#[test]
fn files_serve_as_signal_and_as_pile_up_in_any_split() {
    let shell = Shell::new();
    shell.write("in.hepmc", &file(6, "GEV MM", [1.0; 2]));
    assert_reproducible(&shell, "--set hepmc.signal=in.hepmc --set hepmc.pileup=in.hepmc");
    let settings = only(&format!("collisions.signal=none hepmc.pileup={}", shell.path("in.hepmc").display()));
    let event = simulator("cms-pixel", "ttbar-pu50", &settings).1.event(0);
    let muons: Vec<_> = particles(&event).filter(|particle| particle.pdg == 13).collect();
    assert!(muons.len() == event.collisions.rows());
    assert!(muons.len() > 30);
    assert!((1..=6u8).all(|pt| muons.iter().any(|muon| (muon.pt - f32::from(pt)).abs() < 1e-5)));
    assert!(muons.windows(2).all(|pair| pair[0].phi != pair[1].phi));
    assert!(muons.windows(2).all(|pair| pair[0].vz != pair[1].vz));
}

#[test]
fn a_short_or_broken_file_is_refused_before_anything_is_written() {
    let (shell, good) = (Shell::new(), file(3, "GEV MM", [1.0; 2]));
    let command = "simulate --set hepmc.signal=in.hepmc -o out --events";
    shell.refused(&format!("{command} 1"), &["in.hepmc"]);
    let cases: [(&str, &[&str]); 4] = [
        (&good.replace(" 13 0 3 ", " 13 0 x "), &["in.hepmc:25:", "py", "`x`"]),
        (&good[..good.rfind("P 5").unwrap()], &["in.hepmc:21:", "5 particles, but has 4"]),
        ("x,y,z\n", &["in.hepmc:1:", "no HepMC3"]),
        ("", &["in.hepmc", "no event"]),
    ];
    for (text, words) in cases {
        shell.write("in.hepmc", text);
        shell.refused(&format!("{command} 1"), words);
    }
    shell.write("in.hepmc", &good);
    shell.refused(&format!("{command} 2 --first-event 2"), &["in.hepmc", "3 events", "hepmc.repeat"]);
    assert!(!shell.path("out").exists());
    shell.ok(&format!("{command} 4 --set hepmc.repeat=true"));
}

#[test]
fn every_final_charged_particle_of_pythia_is_there() {
    let Some(path) = reference_data("hepmc/ttbar.hepmc3.gz") else { return };
    let text = std::io::read_to_string(flate2::read::GzDecoder::new(std::fs::File::open(&path).unwrap())).unwrap();
    let world = "field.uniform=0 world.radius=30000 world.half_length=30000";
    let simulator = simulator("cms-pixel", "muons", &only(&format!("hepmc.signal={} {world}", path.display()))).1;
    for (record, number) in text.split("\nE ").skip(1).zip(0..) {
        let lines = record.lines().map(|line| line.split(' ').collect::<Vec<_>>());
        let finals = lines.filter(|words| words[0] == "P" && words[9] == "1");
        let charged =
            finals.filter(|words| ["11", "13", "211", "321", "2212"].contains(&words[3].trim_start_matches('-')));
        let (event, mut count) = (simulator.event(number), 0);
        for words in charged {
            let [px, py, pz] = [4, 5, 6].map(|place| words[place].parse::<f32>().unwrap());
            let is_it = |row: &usize| {
                event.particles.pdg[*row].to_string() == words[3]
                    && (event.particles.pt[*row] / px.hypot(py) - 1.0).abs() < 1e-5
            };
            // A very forward hyperon leaves even this world before it decays.
            assert!((0..event.particles.rows()).any(|row| is_it(&row)) || pz.abs() > 50.0, "{words:?}");
            count += 1;
        }
        assert!(count > 100);
        assert!(event.particles.rows() <= count + 10);
    }
}

on_both_backends!(a_charged_parent_bends_and_takes_its_products_along);
