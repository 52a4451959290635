//! Long stereo strips, on barrels and on disks.

use super::events::{assert_twins_agree, figures};
use crate::common::{Rig, Shell, assert_within};

/// Makes the strips of `trackml`'s outer layers as long as their modules, and gives them two sides.
fn long_stereo_strips() -> Vec<String> {
    let rig = Rig::on("trackml", "triplet", &[]);
    let sensors = rig.detector.description.sensors.iter().filter(|(_, sensor)| sensor.pitch_v > 1.0);
    let changes = sensors.flat_map(|(name, sensor)| {
        let length = 2.0 * sensor.half_v;
        let numbers = [("pitch_v", length), ("sigma_v", length / 12f64.sqrt()), ("stereo", 0.04), ("stereo_gap", 2.0)];
        let numbers = numbers.map(|(key, value)| format!("sensors.{name}.{key}={value:.4}"));
        numbers.into_iter().chain([format!("sensors.{name}.readout='strips'")])
    });
    changes.chain(["field.uniform=3".to_owned()]).collect()
}

#[test]
fn tracks_that_bend_along_the_strips_of_a_disk_are_fitted_right() {
    let settings = [long_stereo_strips(), vec!["gun.eta_min=1.5".to_owned(), "gun.pt_max=3".to_owned()]].concat();
    let muons = format!("--detector trackml --scenario muons --events 6 --set {}", settings.join(" --set "));
    let bounds = [
        ("acts_efficiency", 98.0, 100.0),
        ("charge_right", 100.0, 100.0),
        ("pt_bias", -0.3, 0.3),
        ("qopt_pull", 0.85, 1.2),
    ];
    assert_within(&figures(&Shell::new(), &muons), &bounds);

    let mut rig = Rig::on("trackml", "triplet", &Vec::from_iter(settings.iter().map(String::as_str)));
    let events = rig.hits("muons", 0..1);
    assert_twins_agree(&rig, &events, 0.99);
}

#[test]
fn decays_beyond_the_pixels_are_seeded_on_stereo_strips() {
    let decays = "--set collisions.signal='displaced' --set displaced.ctau=60 --set displaced.eta_max=0.5 --set minbias.dn_deta=0";
    let events = format!(
        "--detector trackml --scenario muons --events 60 {decays} --set {}",
        long_stereo_strips().join(" --set ")
    );
    assert_within(&figures(&Shell::new(), &events), &[("efficiency_4_layers", 95.0, 100.0), ("fake", 0.0, 1.0)]);
}

#[test]
fn an_error_that_no_strip_has_and_material_in_percent_are_named() {
    let shell = Shell::new();
    let name = "long_strip";
    for (changes, cure) in [
        (&["readout='strips'", "pitch_v=12", "sigma_v=0.02"][..], "sigma_v=3.464"),
        (&["material=1.5"], "material=0.015"),
    ] {
        let options: String = changes.iter().map(|change| format!("--set sensors.{name}.{change} ")).collect();
        let ran = shell.run_with(
            &[],
            &format!("simulate --detector trackml --scenario muons --events 1 {options} --backend cpu --force -o out"),
        );
        assert!(ran.err.contains(&format!("--set sensors.{name}.{cure}")), "{}", ran.err);
    }
}
