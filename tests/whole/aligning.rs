//! `align`.

use serde_json::Value;

use crate::common::Shell;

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
    let figures = before_and_after(&Shell::new(), "--detector cms-pixel", [70, 6]);
    assert_regained(&figures, "efficiency_4_layers", &["pt_resolution", "d0_resolution_mm", "z0_resolution_mm"]);
}

#[test]
fn too_few_tracks_give_a_message_and_no_modules() {
    let shell = Shell::new();
    shell.ok("simulate --detector telescope --events 10 --backend cpu -o sim");
    shell.refused("align sim --backend cpu -o aligned", &["too few tracks", "10 events"]);
    assert!(!shell.path("aligned/modules.parquet").exists());
    shell.refused("align sim --shift 0 -o aligned", &["--shift"]);
}
