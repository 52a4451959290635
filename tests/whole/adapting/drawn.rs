//! `--chain auto` on detectors that are drawn at random.

use std::f64::consts::SQRT_2;

use helixa_core::GEV_PER_TESLA_MM;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::barrels::Barrels;
use crate::common::Shell;

/// Thirty of them have four layers or more.
const DETECTORS: u64 = 33;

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

/// A drawn detector with its `tracking.min_pt`, and the figures that have missed their bounds in it.
struct Trial {
    shell: Shell,
    barrels: Barrels,
    min_pt: f64,
    misses: Vec<String>,
}

impl Trial {
    fn new(number: u64) -> Self {
        let random = &mut Pcg64::seed_from_u64(number);
        let barrels = draw(random, number);
        let shell = Shell::new();
        shell.write("detector.toml", &barrels.toml());
        Self { shell, barrels, min_pt: log_uniform(random, 0.15, 1.0), misses: Vec::new() }
    }

    fn min_layers(&self) -> usize {
        self.barrels.radii.len().min(4)
    }

    fn expect(&mut self, events: &str, bounds: &[(&str, f64, f64)]) {
        let (min_pt, min_layers) = (self.min_pt, self.min_layers());
        let figures = self.shell.json(&format!(
            "run --detector detector.toml --chain auto --set tracking.min_pt={min_pt} {events} \
             --criteria min_pt=0,min_layers={min_layers} --backend cpu --threads 1 --no-tables --no-report --json \
             --force -o out"
        ));
        for &(name, low, high) in bounds {
            if !figures[name].as_f64().is_some_and(|value| (low..=high).contains(&value)) {
                self.misses.push(format!("{name} is {} with {events}", figures[name]));
            }
        }
    }

    fn expect_of_muons(&mut self, [low, high]: [f64; 2], events: u32, bounds: &[(&str, f64, f64)]) {
        let gun = format!("gun={{count=10,pt_min={low:.4},pt_max={high:.4},eta_min=-1,eta_max=1}}");
        let bounds = [bounds, &[("criteria_efficiency", 98.0, 100.0)]].concat();
        self.expect(&format!("--scenario muons --set {gun} --events {events}"), &bounds);
    }
}

fn in_every_detector(check: impl Fn(&mut Trial)) {
    let mut failures = Vec::new();
    for number in 0..DETECTORS {
        let trial = &mut Trial::new(number);
        check(trial);
        if !trial.misses.is_empty() {
            failures
                .push(format!("{number}: {:#?} from {:.3} GeV in {:.3?}", trial.misses, trial.min_pt, trial.barrels));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn auto_finds_and_fits_isolated_muons_in_any_detector() {
    in_every_detector(|trial| {
        // Softer muons never reach the last layer that they need.
        let reaching_pt = 0.5 * GEV_PER_TESLA_MM * trial.barrels.field * trial.barrels.radii[trial.min_layers() - 1];
        // Three layers are known to do worse with grazing muons, and to give too wide errors. The manual says so.
        let (grazing_margin, least_pull, most_pull) =
            if trial.min_layers() == 3 { (SQRT_2, 0.7, 1.25) } else { (1.0, 0.85, 1.2) };
        let least_pt = (grazing_margin * reaching_pt).max(1.3 * trial.min_pt);
        trial.expect_of_muons([least_pt, 2.0 * least_pt], 40, &[]);
        // The median of pT is unbiased only where the detector can tell the charge.
        trial.expect_of_muons([2.0 * least_pt, 2.0 * least_pt + 3.0], 40, &[("pt_bias", -1.0, 1.0)]);
        let pulls = ["qopt_pull", "d0_pull", "z0_pull"].map(|name| (name, least_pull, most_pull));
        trial.expect_of_muons([2.0 * least_pt, 200.0], 100, &pulls);
    });
}

/// Decays are off, because a pion and its muon on one track are no chance combination, but count as a fake.
#[test]
fn auto_makes_few_fakes_in_any_detector_of_four_layers_or_more() {
    in_every_detector(|trial| {
        let events = "--scenario ttbar-pu50 --set collisions.pileup=20 --set physics.decays=false --events 4";
        // Three hits leave one degree of freedom, which cannot tell a track from chance.
        if trial.min_layers() > 3 {
            trial.expect(events, &[("fake", 0.0, 1.0)]);
        }
    });
}
