//! Warnings that must suit the command, and must not blame what is in order.

use super::{assert_silent, cure_in, number_after, reconstruct, simulate, warning_with};
use crate::common::Shell;

#[test]
fn run_suggests_no_option_that_it_lacks() {
    let line = "run --scenario muons --events 1 --set doublets.min_pt=1000 --backend cpu --no-report -o out";
    let warning = warning_with(&Shell::new(), line, &["hits are on tracks or seeds"]);
    assert!(!warning.contains("--unit"), "{warning}");
}

#[test]
fn events_that_were_simulated_without_a_hit_get_no_warning() {
    let shell = Shell::new();
    let sample = "--scenario muons --events 12 --set gun.count=1 --set gun.eta_min=0 --set gun.eta_max=7 --backend cpu";
    for (command, input) in [("simulate", "out"), ("run --no-report", "out/sim")] {
        assert_silent(&shell, &format!("{command} {sample} -o out"));
        assert!(shell.read(&format!("{input}/run.json")).contains("empty_events"));
        assert_silent(&shell, &reconstruct(input));
        std::fs::remove_dir_all(shell.path("out")).unwrap();
    }
}

#[test]
fn a_built_in_signal_beside_a_file_says_that_it_has_no_effect() {
    let shell = Shell::new();
    let beams = "P 1 0 2212 0 0 70 70 1 4\nP 2 0 2212 0 0 -70 70 1 4\nV -1 0 [1,2]";
    shell
        .write("in.hepmc", &format!("HepMC::Asciiv3-START_EVENT_LISTING\nE 0 1 3\n{beams}\nP 3 -1 13 5 0 0 5 0.1 1\n"));
    let line = "simulate --scenario muons --events 1 --set hepmc.signal=in.hepmc --backend cpu -o sim";
    assert_silent(&shell, line);
    warning_with(&shell, &format!("{line} --set collisions.signal=jets"), &["`collisions.signal` has no effect"]);
}

#[test]
fn a_beam_far_off_in_z_is_named_from_a_few_events() {
    let shell = Shell::new();
    let line = reconstruct("bare --detector cms-pixel");
    for sample in ["--events 4", "--events 8 --set gun.count=8"] {
        for seed in 1..=3 {
            simulate(&shell, &format!("--scenario muons {sample} --seed {seed} --backend cpu --set beam.z=150"));
            let warning = warning_with(&shell, &line, &["puts the beam spot"]);
            assert!((number_after(&warning, "beam.z=") - 150.0).abs() < 60.0, "{warning}");
        }
    }
}

#[test]
fn misaligned_hits_without_a_run_json_get_the_alignment_error_that_mends_their_chi2() {
    let shell = Shell::new();
    let central = "--set gun.eta_min=-0.5 --set gun.eta_max=0.5";
    simulate(&shell, &format!("--scenario muons --events 5 {central} --backend cpu --set defects.shift=0.04"));
    let line = reconstruct("bare --detector cms-pixel");
    let warning = warning_with(&shell, &line, &["A misalignment of the modules"]);
    assert!((0.028..0.052).contains(&number_after(&warning, "--set alignment_error=")), "{warning}");
    assert_silent(&shell, &format!("{line} {}", cure_in(&warning)));
}
