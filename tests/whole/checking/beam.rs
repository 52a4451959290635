//! A beam spot that is not where the detector says, in hits that come without a `run.json`.

use super::{MUONS, assert_silent, cure_in, number_after, reconstruct, simulate, warning_with, warnings};
use crate::common::Shell;

#[test]
fn a_beam_off_the_axis_is_measured_to_30_um() {
    let shell = Shell::new();
    let line = reconstruct("bare --detector cms-pixel");
    for (sample, x, y) in [(MUONS, 1.0, 0.0), (MUONS, 1.0, -1.8), ("--events 2 --backend cpu", -1.2, 1.6)] {
        simulate(&shell, &format!("{sample} --set beam.x={x} --set beam.y={y}"));
        let warning = warning_with(&shell, &line, &["against their azimuth"]);
        let miss = (number_after(&warning, "beam.x=") - x).hypot(number_after(&warning, "beam.y=") - y);
        assert!(miss < 0.03, "{warning}");
        assert_silent(&shell, &format!("{line} {}", cure_in(&warning)));
    }
}

#[test]
fn a_beam_spot_that_is_shifted_or_longer_in_z_is_measured_beyond_the_searchs_end() {
    let shell = Shell::new();
    let line = reconstruct("bare --detector cms-pixel");
    for (key, value, tolerance) in [("beam.z", 150.0, 15.0), ("beam.z", -70.0, 10.0), ("beam.sigma_z", 90.0, 25.0)] {
        simulate(&shell, &format!("--scenario muons --events 400 --set gun.count=8 --backend cpu --set {key}={value}"));
        let warning = warning_with(&shell, &line, &["puts the beam spot"]);
        assert!((number_after(&warning, &format!("{key}=")) - value).abs() < tolerance, "{warning}");
        assert_silent(&shell, &format!("{line} {}", cure_in(&warning)));
    }
}

#[test]
fn a_beam_spot_so_far_away_that_few_events_have_tracks_shows_in_the_hits() {
    let shell = Shell::new();
    let line = reconstruct("bare --detector cms-pixel");
    for z in [150.0, -170.0] {
        simulate(&shell, &format!("--scenario muons --events 20 --backend cpu --set beam.z={z}"));
        let warning = warning_with(&shell, &line, &["puts the beam spot"]);
        assert!((number_after(&warning, "beam.z=") - z).abs() < 40.0, "{warning}");
        assert_silent(&shell, &format!("{line} {}", cure_in(&warning)));
        // Here the cut leaves no track, and the beam is not to blame.
        let strict = format!("{line} --set beam.z={z} --set doublets.min_pt=1000");
        assert!(warnings(&shell, &strict).iter().all(|warning| !warning.contains("beam spot")));
    }
}

#[test]
fn a_run_notices_that_a_hepmc_file_has_moved_its_collisions() {
    let shell = Shell::new();
    let mut text = "HepMC::Version 3.02.06\nHepMC::Asciiv3-START_EVENT_LISTING\nE 0 1 42\nU GEV MM\n".to_owned();
    text += "P 1 0 2212 0 0 7000 7000 0.938 4\nP 2 0 2212 0 0 -7000 7000 0.938 4\nV -1 0 [1,2] @ 0 0.6 0 0\n";
    for index in 0..40 {
        let (py, px) = (0.157 * f64::from(index)).sin_cos();
        text += &format!("P {} -1 13 {} {} 0 3.00186 0.10566 1\n", index + 3, 3.0 * px, 3.0 * py);
    }
    shell.write("moved.hepmc", &(text + "HepMC::Asciiv3-END_EVENT_LISTING\n"));
    let line = "run --scenario muons --events 3 --set hepmc.signal=moved.hepmc --set hepmc.repeat=true --backend cpu \
        --no-tables --no-report --force -o out";
    let warning = warning_with(&shell, line, &["against their azimuth", "hepmc.beam_spot=false"]);
    assert!((number_after(&warning, "beam.y=") - 0.6).abs() < 0.03, "{warning}");
    assert_silent(&shell, &format!("{line} {} --set hepmc.beam_spot=false", cure_in(&warning)));
}
