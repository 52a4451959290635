//! `evaluate` warns if the truth and the reconstruction do not belong together.

use crate::common::Shell;
use crate::messy_tables::{Cells, cells_of, joined};

const SAMPLE: &str = "--scenario muons --events 3 --set gun.count=12 --format csv --backend cpu --force";

fn with_run() -> Shell {
    let shell = Shell::new();
    shell.ok(&format!("run {SAMPLE} --no-report -o out"));
    shell
}

fn warnings(shell: &Shell, reconstruction: &str) -> Vec<String> {
    let ran = shell.run_with(&[], &format!("evaluate out/sim {reconstruction} --no-report"));
    assert_eq!(ran.status, Some(0), "{}", ran.err);
    ran.err.lines().filter(|line| line.starts_with("warning:")).map(str::to_owned).collect()
}

fn assert_one_warning(shell: &Shell, reconstruction: &str, words: &[&str]) {
    let warnings = warnings(shell, reconstruction);
    assert!(warnings.len() == 1 && words.iter().all(|word| warnings[0].contains(word)), "{words:?}: {warnings:?}");
}

fn column_of(cells: &Cells, name: &str) -> usize {
    cells[0].iter().position(|found| found == name).unwrap()
}

fn scaled(table: &str, name: &str, factor: f64) -> String {
    let mut cells = cells_of(table);
    let column = column_of(&cells, name);
    for row in &mut cells[1..] {
        row[column] = (factor * row[column].parse::<f64>().unwrap()).to_string();
    }
    joined(&cells, ",")
}

#[test]
fn truth_in_other_units_is_named_here_and_in_the_report() {
    let shell = with_run();
    assert_eq!(warnings(&shell, "out/reco"), [""; 0]);
    let particles = shell.read("out/sim/particles.csv");
    let cases: [(_, _, &[&str]); 3] = [
        ("vz", 0.1, &["`vz` is 0.100 times", "in mm"]),
        ("phi", 1f64.to_degrees(), &["another direction", "in rad"]),
        ("pt", 1000.0, &["MeV", "Divide the true momenta by 1000"]),
    ];
    for (column, factor, words) in cases {
        shell.write("out/sim/particles.csv", &scaled(&particles, column, factor));
        assert_one_warning(&shell, "out/reco", words);
    }
    assert!(shell.json("evaluate out/sim out/reco --json")["warnings"][0].as_str().unwrap().contains("MeV"));
    assert!(shell.read("out/reco/report.html").contains("seems to be in MeV"));
}

#[test]
fn true_vertices_in_cm_are_named() {
    let shell = with_run();
    shell.write("out/sim/vertices.csv", &scaled(&shell.read("out/sim/vertices.csv"), "z", 0.1));
    assert_one_warning(&shell, "out/reco", &["true `vertices` is 0.100 times", "in mm"]);
}

#[test]
fn a_bias_of_pt_is_named_with_the_factor_that_mends_the_field() {
    let shell = Shell::new();
    shell.ok(&format!("run {} --set field.uniform=3 --no-report -o out", SAMPLE.replace("count=12", "count=60")));
    assert_eq!(warnings(&shell, "out/reco"), [""; 0]);
    shell.ok("reconstruct out/sim --set field.uniform=4 --backend cpu -o stronger");
    assert_one_warning(&shell, "stronger", &["off by +3", "multiply its strength by 0.7"]);
}

#[test]
fn particles_of_another_seed_are_named() {
    let shell = with_run();
    shell.ok(&format!("simulate {SAMPLE} --seed 77 -o other"));
    shell.write("out/sim/particles.csv", &shell.read("other/particles.csv"));
    let warnings = warnings(&shell, "out/reco");
    assert!(warnings.iter().any(|warning| warning.contains("another seed")), "{warnings:?}");
    assert!(warnings.iter().all(|warning| !warning.contains("`vz`")), "{warnings:?}");
}

#[test]
fn labels_of_other_hits_are_named() {
    let shell = with_run();
    let mut truth = cells_of(&shell.read("out/sim/truth.csv"));
    let column = column_of(&truth, "particle_id");
    truth.iter_mut().zip(0..).skip(1).for_each(|(row, number)| row[column] = (number % 11 + 1).to_string());
    shell.write("out/sim/truth.csv", &joined(&truth, ","));
    assert_one_warning(&shell, "out/reco", &["match no particle", "`helixa reconstruct`"]);
}

#[test]
fn a_reconstruction_of_an_earlier_simulation_is_named() {
    let shell = with_run();
    shell.ok("reconstruct out/sim --detector cms-pixel --set beam.sigma_z=45 --backend cpu -o assuming");
    assert_eq!(warnings(&shell, "assuming"), [""; 0], "a reconstruction may assume another detector");
    shell.ok(&format!("simulate {SAMPLE} --set sensors.barrel.sigma_u=0.013 -o out/sim"));
    let words = ["another simulation", "`sensors.barrel.sigma_u` is 0.01 here, and 0.013 there", "reconstruct out/sim"];
    assert_one_warning(&shell, "out/reco", &words);
}

#[test]
fn clusters_of_one_or_two_hits_are_named() {
    let shell = with_run();
    let mut lists = shell.read("out/reco/track_hits.csv");
    shell.write("lists.csv", &lists);
    assert_eq!(warnings(&shell, "lists.csv"), [""; 0]);
    let tracks = shell.read("out/reco/tracks.csv").lines().count() - 1;
    assert!(lists.starts_with("event,track_id,hit_id\n"));
    lists.extend((0..14).map(|hit| format!("0,{},{hit}\n", 1000 + hit / 2)));
    shell.write("lists.csv", &lists);
    assert_one_warning(&shell, "lists.csv", &[&format!("7 of {} tracks", tracks + 7), "fewer than 3 hits"]);
}

#[test]
fn the_folder_of_a_run_gets_the_command_to_type() {
    let shell = with_run();
    for arguments in ["out", "out out", "out/sim out", "out out/reco"] {
        shell.refused(&format!("evaluate {arguments}"), &["`helixa evaluate out/sim out/reco`"]);
    }
    shell.refused("evaluate out/sim", &["`helixa evaluate out/sim RECO_DIR`"]);
}
