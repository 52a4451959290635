//! Layers that have gaps or cut through each other, and a world that is too small for them.

use super::{assert_silent, cure_in, number_after, warning_with};
use crate::common::{Shell, read_csv};

const SIMULATE: &str = "simulate --scenario muons --events 1 --set gun.count=1 --backend cpu --force -o sim";

#[test]
fn gaps_in_rings_and_along_staves_get_the_number_of_modules_that_closes_them() {
    let shell = Shell::new();
    let ring = "layers.F1+.disk.rings.0={radius=78,modules=20}";
    // Twenty modules of 16.2 mm cover 40 asin(8.1 / 78) rad, and eight of 64.8 mm cover 518 mm.
    for (change, covered) in [(ring, 66.0), ("layers.B4.barrel.half_length=285", 91.0)] {
        let line = format!("{SIMULATE} --set {change}");
        let warning = warning_with(&shell, &line, &["cover only"]);
        assert_eq!(number_after(&warning, "cover only "), covered, "{warning}");
        assert_silent(&shell, &format!("{line} {}", cure_in(&warning)));
    }
    let apart = "layers.F1+.disk.rings=[{radius=70,modules=40},{radius=150,modules=80}]";
    warning_with(&shell, &format!("{SIMULATE} --set {apart}"), &["layer F1+", "from 102 to 118 mm open"]);
}

#[test]
fn layers_that_a_tilt_drives_through_each_other_are_named() {
    let shell = Shell::new();
    let close = format!("{SIMULATE} --set layers.B2.barrel.radius=37 --set layers.B2.barrel.staves=60");
    assert_silent(&shell, &close);
    let warning = warning_with(&shell, &format!("{close} --set layers.B2.barrel.tilt=1"), &["layers B1 and B2 cut"]);
    assert!((29.0..32.5).contains(&number_after(&warning.replace(',', ""), "at r = ")), "{warning}");
}

#[test]
fn a_world_that_the_user_makes_smaller_than_the_sensors_says_so() {
    let shell = Shell::new();
    warning_with(&shell, &format!("{SIMULATE} --set world.radius=100"), &["`world.radius` has no effect"]);
    shell.write("short.toml", "extends = 'cms-pixel'\nworld.half_length = 300");
    warning_with(&shell, &format!("{SIMULATE} --detector short.toml"), &["`world.half_length` has no effect"]);
    // Here the world that is too small is the preset's.
    assert_silent(&shell, &format!("{SIMULATE} --set layers.B4.barrel.radius=300 --set layers.B4.barrel.staves=124"));
}

#[test]
fn a_scan_shows_the_loss_of_acceptance_that_the_efficiency_hides() {
    let shell = Shell::new();
    let run = "run --scenario muons --events 4 --backend cpu --no-report";
    shell.ok(&format!("{} --scan layers.B1.barrel.radius=29,55 -o scan", run.replace(" --no-report", "")));
    let rows = read_csv(&shell.path("scan/scan.csv"));
    let figure = |row: usize, name: &str| rows[row][name].parse::<f64>().unwrap();
    assert!(figure(1, "efficiency") > 98.0);
    let [before, after] = [0, 1].map(|row| figure(row, "efficiency_times_acceptance"));
    assert!(after < before - 1.0, "{before} and {after}");
    let single = shell.json(&format!("{run} --set layers.B1.barrel.radius=55 --json -o single"));
    assert!((single["efficiency_times_acceptance"].as_f64().unwrap() - after).abs() < 0.01);
    assert!(shell.read("scan/scan.html").contains("missed, with hits or without"));
}
