//! Residuals compare like with like, and denominators follow from the truth alone.

use serde_json::Value;

use crate::common::{Shell, assert_within, gaussian_physics, gpu};

/// The figures of a run on each backend, and those that `evaluate` gives for the last one's tables.
fn figures_of(shell: &Shell, options: &str) -> Vec<Value> {
    let backends = ["cpu"].into_iter().chain(gpu().map(|_| "gpu"));
    let run = |backend| shell.json(&format!("run {options} --backend {backend} --no-report --json --force -o out"));
    let mut figures = Vec::from_iter(backends.map(run));
    figures.push(shell.json("evaluate out/sim out/reco --no-report --json"));
    figures
}

/// Each record has 10 helium nuclei of either charge, with a pT of 20 GeV and cot θ of about ±1.
fn helium_file(records: u32) -> String {
    let mut text = "HepMC::Asciiv3-START_EVENT_LISTING\n".to_owned();
    for record in 0..records {
        text += &format!("E {record} 1 11\nP 1 0 2212 0 0 7000 7000 0.938 4\n");
        for nucleus in 0..10 {
            let (sin, cos) = (0.6 * f64::from(nucleus) + 0.37 * f64::from(record)).sin_cos();
            let pdg = if nucleus % 2 == 0 { 1_000_020_040 } else { -1_000_020_040 };
            let pz = if nucleus < 5 { 18.0 } else { -22.0 };
            text += &format!("P {} 1 {pdg} {} {} {pz} 30 3.727 1\n", nucleus + 2, 20.0 * cos, 20.0 * sin);
        }
    }
    text
}

/// The beam's width times cot θ is six times the resolution in z0.
#[test]
fn z0_is_taken_at_the_closest_approach_and_pt_per_charge() {
    let shell = Shell::new();
    shell.write("helium.hepmc", &helium_file(30));
    let sample = "--scenario muons --events 30 --set hepmc.signal=helium.hepmc --set beam.sigma_xy=0.15";
    for figures in figures_of(&shell, &format!("{sample} {}", gaussian_physics())) {
        assert!(figures["details"]["z0_pull"]["denominator"].as_u64() > Some(200), "{figures}");
        assert_within(&figures, &[("z0_pull", 0.8, 1.25), ("pt_bias", -2.0, 2.0), ("charge_right", 100.0, 100.0)]);
    }
}

#[test]
fn a_wrong_beam_changes_no_denominator() {
    let shell = Shell::new();
    let sample = "--scenario muons --events 4 --set gun.count=25 --set gun.pt_min=0.6 --set gun.pt_max=3";
    shell.ok(&format!("run {sample} --set beam.x=-0.9 --set beam.y=0.8 --backend cpu --no-report -o ."));
    shell.ok("reconstruct sim --detector cms-pixel --backend cpu -o wrong");
    let evaluate = |folder| shell.json(&format!("evaluate sim {folder} --criteria max_radius=0.5 --no-report --json"));
    let denominators = |figures: &Value| {
        ["efficiency_3_layers_near_beam", "efficiency_soft", "vertex_efficiency", "criteria_efficiency"]
            .map(|name| figures["details"][name]["denominator"].as_u64().unwrap())
    };
    let right = denominators(&evaluate("reco"));
    assert!(right.iter().all(|&count| count >= 4), "{right:?}");
    let wrong = evaluate("wrong");
    assert_eq!(denominators(&wrong), right);
    // The tracks refer to the wrong beam line, and so must the true d0 and z0.
    assert_within(&wrong, &[("d0_pull", 0.5, 2.0), ("z0_pull", 0.5, 2.0)]);

    std::fs::remove_file(shell.path("sim/run.json")).unwrap();
    assert_eq!(denominators(&evaluate("wrong")), right, "without run.json, the particles show where the beam is");
}
