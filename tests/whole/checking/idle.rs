//! Settings and options that can have no effect, and changes that open gaps.

use super::{MUONS, assert_silent, cure_in, number_after, reconstruct, simulate, warning_with, warnings};
use crate::common::{Shell, reference_data};

const SIMULATE: &str = "simulate --scenario muons --events 1 --backend cpu --force -o other";

fn assert_idle(shell: &Shell, line: &str, change: &str, reason: &str) {
    let key = format!("`{}` has no effect", change.split('=').next().unwrap());
    warning_with(shell, &format!("{line} --set {change}"), &[&key, reason]);
}

#[test]
fn a_setting_that_the_input_or_the_chain_overrules_says_so_and_does_change_nothing() {
    let shell = Shell::new();
    simulate(&shell, MUONS);
    let line = reconstruct("sim --format csv");
    let results = || ["tracks", "vertices"].map(|table| shell.read(&format!("reco/{table}.csv")));
    shell.ok(&line);
    let usual = results();
    for (change, reason) in [
        ("sensors.barrel.sigma_u=0.05", "--ignore-column sigma_u"),
        ("layers.B1.barrel.radius=31", "table of modules"),
        ("sensors.disk.half_v=20", "table of modules"),
        ("defects.shift=0.1", "only the simulator"),
        ("vertex.max_chi2=0.1", "`vertex.method` is \"adaptive\""),
    ] {
        assert_idle(&shell, &line, change, reason);
        assert!(results() == usual, "{change}");
    }
    assert_silent(&shell, &format!("{line} --set sensors.barrel.sigma_u=0.012 --ignore-column sigma_u"));
    assert!(results() != usual);
    assert_idle(&shell, &format!("{line} --chain ca-patatrack"), "adaptive.reach=2", "not \"adaptive\"");
    assert_idle(&shell, &format!("{line} --chain ca-patatrack"), "doublets.skip_min_pt=2", "`doublets.pairs`");
    shell.refused(
        &format!("{line} --chain triplet --set doublets.min_pt=1"),
        &["`doublets.min_pt`", "this chain's sections"],
    );
    assert!(shell.run_with(&[], &format!("{line} --in-flight 2")).err.contains("`--in-flight` has no effect"));
}

#[test]
fn a_setting_of_a_generator_that_is_not_in_use_says_so() {
    let shell = Shell::new();
    shell.ok(SIMULATE);
    let hits = || std::fs::read(shell.path("other/hits.parquet")).unwrap();
    let usual = hits();
    for (change, reason) in [
        ("jets.pt_min=100", "--set collisions.signal=jets"),
        ("minbias.dn_deta=3", "soft collisions"),
        ("hepmc.repeat=true", "names no file"),
        ("physics.diffusion=false", "no TPC"),
        ("defects.seed=3", "are all 0"),
    ] {
        assert_idle(&shell, SIMULATE, change, reason);
        assert!(hits() == usual, "{change}");
    }
    assert_silent(&shell, &format!("{SIMULATE} --set minbias.dn_deta=3 --set collisions.pileup=1"));
    let run = "run --scenario pp --events 1 --backend cpu --no-report --force -o out";
    assert_idle(&shell, run, "gun.count=5", "`collisions.signal` is \"minbias\"");
    assert_idle(&shell, run, "vertex.outlier_chi2=5", "`vertex.method`");
    assert_idle(
        &shell,
        &format!("{SIMULATE} --modules other/modules.parquet -o third").replace("-o other", ""),
        "layers.0.barrel.staves=4",
        "table of modules",
    );
}

#[test]
fn files_of_settings_are_checked_too_but_not_those_that_the_program_printed() {
    let shell = Shell::new();
    shell.write("jets.toml", "[jets]\ncount = 4\n");
    let as_scenario = SIMULATE.replace("muons", "jets.toml");
    warning_with(&shell, &format!("{SIMULATE} --config jets.toml"), &["`jets.count` has no effect"]);
    warning_with(&shell, &as_scenario, &["`jets.count` has no effect"]);
    shell.write("printed.toml", &shell.ok("config muons"));
    assert_silent(&shell, &format!("{SIMULATE} --config printed.toml"));

    // One file may serve both commands.
    shell.write("both.toml", "defects.dead_fraction = 0.01\ndefects.seed = 2\n");
    assert_silent(&shell, &format!("{SIMULATE} --config both.toml"));
    assert_silent(&shell, &reconstruct("other --config both.toml"));
}

#[test]
fn the_errors_of_acts_give_way_to_the_sensors_like_any_others() {
    let Some(muons) = reference_data("acts-generic/muons") else { return };
    let shell = Shell::new();
    let line = reconstruct(&format!("{} --detector trackml --format csv", muons.display()));
    let change = "sensors.pixel.sigma_u=0.03";
    assert_idle(&shell, &line, change, "--ignore-column sigma_u");
    let with_own_errors = shell.read("reco/tracks.csv");
    assert_silent(&shell, &format!("{line} --set {change} --ignore-column sigma_u"));
    assert!(shell.read("reco/tracks.csv") != with_own_errors);
}

#[test]
fn a_radius_that_opens_gaps_gets_the_number_of_staves_that_closes_them() {
    let shell = Shell::new();
    let scan = "run --scenario muons --events 1 --backend cpu --scan layers.B1.barrel.radius=29,33,40 -o scan";
    let all = warnings(&shell, scan);
    // Six staves on each side of the radius r cover 12 (atan(8.1 / (r - 1.6)) + atan(8.1 / (r + 1.6))) rad.
    let covered: Vec<_> = all.iter().map(|warning| number_after(warning, "cover only ")).collect();
    assert_eq!(covered, [92.0, 76.0], "{all:?}");
    assert_silent(&shell, &format!("{SIMULATE} --set layers.B1.barrel.radius=40 {}", cure_in(&all[1])));
}
