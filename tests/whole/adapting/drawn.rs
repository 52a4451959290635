//! `--chain auto` on detectors that are drawn at random.

use std::f64::consts::SQRT_2;

use helixa_core::GEV_PER_TESLA_MM;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::barrels::Barrels;
use crate::common::Shell;

const DETECTORS: u64 = 30;

fn log_uniform(random: &mut Pcg64, low: f64, high: f64) -> f64 {
    random.random_range(low.ln()..high.ln()).exp()
}

/// The detectors take turns in their number of layers and their kind of beam, so that each of those is met.
fn draw(random: &mut Pcg64, number: u64) -> Barrels {
    let layers = 3 + number as i32 % 12;
    let first = log_uniform(random, 15.0, 60.0);
    let last = log_uniform(random, first + 25.0 * f64::from(layers), 2000.0);
    // Gaps grow outwards, as in real trackers.
    let radius = |layer: i32| first + (last - first) * (f64::from(layer) / f64::from(layers - 1)).powf(1.5);
    let radii: Vec<_> = (0..layers).map(radius).collect();
    let sigma_u = log_uniform(random, 0.003, 0.2);
    let sigma_v = (sigma_u * random.random_range(1.0..3.0)).min(0.2);
    let usual = Barrels { field: random.random_range(0.3..4.0), sigma_u, sigma_v, ..Barrels::at(&radii) };
    match number % 5 {
        0 => Barrels { beam_sigma_z: 0.3, ..usual },
        1 => Barrels { beam_sigma_z: 150.0, ..usual },
        2 => Barrels { beam_sigma_xy: log_uniform(random, 0.1, 2.0), ..usual },
        3 => Barrels { beam_xy: [random.random_range(-5.0..5.0), random.random_range(-5.0..5.0)], ..usual },
        _ => usual,
    }
}

#[test]
fn auto_finds_isolated_muons_in_any_detector() {
    let shell = Shell::new();
    let mut failures = Vec::new();
    for number in 0..DETECTORS {
        let random = &mut Pcg64::seed_from_u64(number);
        let barrels = draw(random, number);
        let min_pt = log_uniform(random, 0.15, 1.0);
        shell.write("detector.toml", &barrels.toml());
        let min_layers = barrels.radii.len().min(4);
        // Softer muons never reach the last layer that they need, or meet it at more than 45 degrees.
        let reaching_pt = GEV_PER_TESLA_MM * barrels.field * barrels.radii[min_layers - 1] / SQRT_2;
        let least_pt = reaching_pt.max(1.3 * min_pt);
        for [low, high] in [[least_pt, 2.0 * least_pt], [2.0 * least_pt, 200.0]] {
            let gun = format!("gun={{count=10,pt_min={low},pt_max={high},eta_min=-1,eta_max=1}}");
            let figures = shell.json(&format!(
                "run --detector detector.toml --chain auto --set tracking.min_pt={min_pt} --scenario muons --set {gun} \
                 --events 40 --criteria min_pt=0,min_layers={min_layers} --backend cpu --threads 1 --no-tables \
                 --no-report --json --force -o out"
            ));
            let efficiency = &figures["criteria_efficiency"];
            let selected = &figures["details"]["criteria_efficiency"]["denominator"];
            if !efficiency.as_f64().is_some_and(|efficiency| efficiency >= 98.0) {
                failures.push(format!("{number}: {efficiency} % of {selected} from {low:.2} GeV in {barrels:.3?}"));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
