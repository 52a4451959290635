//! `align`.

use serde_json::Value;

use crate::common::{Shell, invented_detector, read_csv};

const MISALIGNED: &str = "--set defects.shift=0.1 --set defects.rotation=0.001";

/// Returns the figures of other events than those of the alignment: without a misalignment, with it, and aligned.
fn before_and_after(shell: &Shell, detector: &str, events: [u32; 2]) -> [Value; 3] {
    shell.ok(&format!("simulate {detector} {MISALIGNED} --events {} --backend cpu -o for-align", events[0]));
    let alignment = shell.json("align for-align --json --backend cpu -o aligned");
    assert!(alignment.to_string().contains("rotation about z"), "{alignment}");
    [("", ""), (MISALIGNED, ""), (MISALIGNED, "--modules aligned")].map(|(defects, modules)| {
        shell
            .ok(&format!("simulate {detector} {defects} --events {} --seed 2 --backend cpu --force -o sim", events[1]));
        shell.ok(&format!("reconstruct sim {modules} --backend cpu --force -o reco"));
        shell.json("evaluate sim reco --no-report --json")
    })
}

fn assert_regained([ideal, misaligned, aligned]: &[Value; 3], efficiency: &str, resolutions: &[&str]) {
    let ratio = |figures: &Value, name: &str| figures[name].as_f64().unwrap() / ideal[name].as_f64().unwrap();
    assert!(ratio(misaligned, efficiency) < 0.6 && ratio(aligned, efficiency) > 0.99, "{}", aligned[efficiency]);
    for name in resolutions {
        assert!(ratio(aligned, name) < 1.1, "{name}: {} against {}", aligned[name], ideal[name]);
    }
}

#[test]
fn a_misaligned_telescope_regains_its_efficiency_and_resolution() {
    let figures = before_and_after(&Shell::new(), "--detector telescope", [600, 600]);
    assert_regained(&figures, "efficiency", &["tx_resolution_mrad", "ty_resolution_mrad"]);
}

#[test]
fn a_misaligned_barrel_regains_its_efficiency_and_resolution() {
    let shell = Shell::new();
    // Its 318 modules are enough for the iterative solver.
    let detector = invented_detector(&shell.path(""), 3.0, 60.0, &[30.0, 55.0, 80.0, 105.0], &[]);
    let muons = "--scenario muons --set gun={eta_min=-0.55,eta_max=0.55} --set beam.sigma_z=20";
    let figures = before_and_after(&shell, &format!("--detector {detector} {muons}"), [80, 20]);
    assert_regained(&figures, "efficiency_4_layers", &["pt_resolution", "d0_resolution_mm", "z0_resolution_mm"]);
}

#[test]
fn a_mirrored_plane_is_named_and_spoils_no_other() {
    let shell = Shell::new();
    shell.ok("simulate --detector telescope --events 400 --cells --format csv --backend cpu -o sim");
    let cells = read_csv(&shell.path("sim/cells.csv"));
    for (mirrored, name, last_channel) in [("0", "T0", 1151), ("3", "DUT", 399)] {
        let mut text = "event,layer,channel_u,channel_v\n".to_owned();
        for cell in &cells {
            let u: i32 = cell["channel_u"].parse().unwrap();
            let u = if cell["module_id"] == mirrored { last_channel - u } else { u };
            text += &format!("{},{},{u},{}\n", cell["event"], cell["module_id"], cell["channel_v"]);
        }
        shell.write("cells.csv", &text);
        let ran = shell.run_with(&[], "align cells.csv --detector telescope --format csv --backend cpu --force -o out");
        assert!(ran.err.contains(&format!("of layer `{name}` are on tracks")), "{}", ran.err);
        for module in read_csv(&shell.path("out/modules.csv")).iter().filter(|module| module["module_id"] != mirrored) {
            assert!(module["center_x"].parse::<f64>().unwrap().abs() < 0.1, "{module:?}");
        }
    }
}

#[test]
fn too_few_tracks_give_a_message_and_no_modules() {
    let shell = Shell::new();
    shell.ok("simulate --detector telescope --events 10 --backend cpu -o sim");
    shell.refused("align sim --backend cpu -o aligned", &["too few tracks", "10 events"]);
    assert!(!shell.path("aligned/modules.parquet").exists());
    shell.refused("align sim --shift 0 -o aligned", &["--shift"]);
}
