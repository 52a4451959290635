//! Primary vertices of simulated collisions: their number, their x and y, and the beam line.

use serde_json::Value;

use crate::common::{Shell, assert_within, read_csv, reference_data};

const QUIET: &str = "--backend cpu --no-report --force --format csv -o out";

/// Runs a job, and returns its figures.
pub fn figures(shell: &Shell, options: &str) -> Value {
    shell.ok(&format!("run {options} {QUIET}"));
    shell.json("evaluate out/sim out/reco --json")
}

/// The share in percent of the events with two tracks that have exactly one vertex.
fn share_with_one_vertex(shell: &Shell, events: usize) -> f64 {
    let [tracks, vertices] = ["tracks", "vertices"].map(|table| {
        let mut counts = vec![0; events];
        read_csv(&shell.path(&format!("out/reco/{table}.csv")))
            .iter()
            .for_each(|row| counts[row["event"].parse::<usize>().unwrap()] += 1);
        counts
    });
    let possible = Vec::from_iter((0..events).filter(|&event| tracks[event] >= 2));
    assert!(2 * possible.len() > events);
    100.0 * possible.iter().filter(|&&event| vertices[event] == 1).count() as f64 / possible.len() as f64
}

fn assert_lone_collisions_give_one_vertex(detector: &str, beams: &[&str]) {
    const EVENTS: usize = 300;
    let shell = Shell::new();
    for beam in beams {
        let found = figures(
            &shell,
            &format!("--detector {detector} --scenario muons --set gun.count=12 --events {EVENTS} {beam}"),
        );
        let share = share_with_one_vertex(&shell, EVENTS);
        assert!(share >= 97.0, "{detector} {beam}: {share}");
        println!("{detector} {beam}");
        assert_within(&found, &["vertex_x_pull", "vertex_y_pull", "vertex_z_pull"].map(|name| (name, 0.85, 1.2)));
    }
}

#[test]
fn a_lone_collision_gives_one_vertex_with_right_errors_in_any_beam() {
    let beams = [
        "--set beam.sigma_xy=0.001",
        "--set beam.sigma_xy=0.2",
        "--set beam.sigma_xy=3",
        "--set beam.dxdz=0.025 --set beam.dydz=-0.01",
    ];
    assert_lone_collisions_give_one_vertex("cms-pixel", &beams);
    assert_lone_collisions_give_one_vertex("trackml --chain triplet", &beams[2..]);
}

#[test]
fn the_precise_tracks_of_alice_3_give_one_vertex() {
    let Some(file) = reference_data("detectors/alice3.toml") else { return };
    assert_lone_collisions_give_one_vertex(&file.display().to_string(), &[""]);
}

#[test]
fn two_tracks_are_enough_for_a_vertex() {
    let shell = Shell::new();
    let pairs = "--scenario muons --set gun={count=2,eta_min=-1.5,eta_max=1.5} --events 300";
    for detector in ["cms-pixel", "trackml --chain triplet"] {
        figures(&shell, &format!("--detector {detector} {pairs}"));
        let share = share_with_one_vertex(&shell, 300);
        assert!(share >= 97.0, "{detector}: {share}");
    }
}

#[test]
fn impact_parameters_to_the_vertex_are_free_of_a_wide_beam() {
    let shell = Shell::new();
    figures(&shell, "--scenario muons --set gun.count=30 --set beam.sigma_xy=1 --events 20");
    let tracks = read_csv(&shell.path("out/reco/tracks.csv"));
    let share_within_two_errors = |name: &str| {
        let number = |row: &std::collections::HashMap<String, String>, name: &str| row[name].parse::<f64>().unwrap();
        let within = tracks.iter().filter(|row| number(row, name).powi(2) < 4.0 * number(row, &format!("var_{name}")));
        within.count() as f64 / tracks.len() as f64
    };
    assert!(share_within_two_errors("d0") < 0.3);
    assert!((0.9..0.995).contains(&share_within_two_errors("ip_d0")));
    assert!((0.9..0.995).contains(&share_within_two_errors("ip_z0")));
}

#[test]
fn the_beam_line_is_found_within_ten_microns_and_quoted_as_settings() {
    let shell = Shell::new();
    let beam = "--set beam.x=0.3 --set beam.y=-0.2 --set beam.dxdz=0.001";
    shell.ok(&format!("simulate --scenario muons --set gun.count=40 --events 100 {beam} --format csv -o sim"));
    let ran = shell.run_with(&[], "reconstruct sim/hits.csv --detector cms-pixel --backend cpu -o out");
    assert!(["beam.x=", "beam.y=", "beam.dxdz="].iter().all(|key| ran.err.contains(key)), "{}", ran.err);
    let info: Value = serde_json::from_str(&shell.read("out/run.json")).unwrap();
    assert_within(&info["fitted_beam"], &[("x", 0.29, 0.31), ("y", -0.21, -0.19), ("dxdz", 0.0008, 0.0012)]);
}

#[test]
fn the_leading_vertex_is_the_hard_collision_and_explain_counts_the_lost_ones() {
    let shell = Shell::new();
    let found = figures(&shell, "--events 10 --set collisions.pileup=20");
    assert_within(&found, &[("leading_vertex_is_hard", 90.0, 100.0)]);
    let fates = shell.json("explain out/sim --json")["collisions"].clone();
    let found_by_explain = fates.as_array().unwrap().iter().find(|row| row["fate"] == "found").unwrap();
    let evaluated = found["details"]["vertex_efficiency_all"]["numerator"].as_i64().unwrap();
    assert!((found_by_explain["collisions"].as_i64().unwrap() - evaluated).abs() <= 2, "{fates} against {evaluated}");
}

#[test]
fn the_quoted_settings_cure_a_tilt_that_was_left_out_and_a_wrong_z_on_a_tilted_beam() {
    let shell = Shell::new();
    let tilt = "--set beam.dxdz=0.002 --set beam.dydz=-0.001";
    shell.ok(&format!("simulate --events 10 --set collisions.pileup=20 {tilt} --format csv -o sim"));
    let warnings = |settings: &str| {
        let ran = shell.run_with(
            &[],
            &format!("reconstruct sim/hits.csv --detector cms-pixel {settings} --backend cpu --force -o out"),
        );
        Vec::from_iter(ran.err.lines().filter(|line| line.starts_with("warning")).map(str::to_owned))
    };
    for wrong in [String::new(), format!("{tilt} --set beam.z=90 --set beam.x=0.18 --set beam.y=-0.09")] {
        let given = warnings(&wrong);
        let cures = Vec::from_iter(given.iter().map(|warning| warning.rsplit('`').nth(1).unwrap()));
        assert!(!cures.is_empty(), "{wrong}");
        assert_eq!(warnings(&format!("{wrong} {}", cures.join(" "))), [""; 0], "{given:?}");
    }
}
