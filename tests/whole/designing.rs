//! Ideal layers, cones, and what `helixa detector` computes of them.

use rand::{RngExt, SeedableRng};
use serde_json::Value;

use crate::common::{Shell, assert_within, gaussian_physics, read_csv};

const STRAIGHT_MUONS: &str = "--scenario muons --set gun.pt_min=1000 --set gun.pt_max=1000 --format csv --force";

/// A detector around a point-like beam spot, with these entries of `layers` and `passive`.
fn write_detector(shell: &Shell, material: f64, layers: &[String], passive: &str) {
    let layers: Vec<_> =
        layers.iter().zip(0..).map(|(layer, at)| format!("{{ name = 'L{at}', sensor = 's', {layer} }}")).collect();
    let text = format!(
        "name = 'mine'\nchain = 'auto'\nfield.uniform = 2\nbeam = {{ sigma_xy = 1e-4, sigma_z = 1e-4 }}\n\
        sensors.s = {{ sigma_u = 0.01, sigma_v = 0.01, material = {material} }}\nlayers = [{}]\npassive = [{passive}]",
        layers.join(", ")
    );
    shell.write("mine.toml", &text);
}

fn barrels(radii: &[f64]) -> Vec<String> {
    radii.iter().map(|radius| format!("barrel = {{ radius = {radius}, half_length = {} }}", 2.0 * radius)).collect()
}

fn along_eta(design: &Value, key: &str, eta: f64) -> f64 {
    let place = design["eta"].as_array().unwrap().iter().position(|at| (at.as_f64().unwrap() - eta).abs() < 1e-9);
    design[key][place.unwrap()].as_f64().unwrap()
}

fn resolution(design: &Value, pt: f64, eta: f64) -> [f64; 3] {
    let point = design["resolution"].as_array().unwrap().iter().find(|point| point["pt"] == pt && point["eta"] == eta);
    ["sigma_pt_rel", "sigma_d0", "sigma_z0"].map(|key| point.unwrap()[key].as_f64().unwrap())
}

fn assert_close(found: f64, expected: f64, share: f64, what: &str) {
    assert!((found / expected - 1.0).abs() < share, "{what}: {found} is not {expected}");
}

#[test]
fn material_and_area_agree_with_a_sum_by_hand() {
    let shell = Shell::new();
    let mut layers = barrels(&[30.0, 60.0, 100.0]);
    layers.push("material = 0.02, disk = { z = 400, inner_radius = 20, outer_radius = 150, mirror = true }".into());
    let passive = "{ name = 'pipe', r = [15, 15], z = [-900, 900], material = 0.002 }, \
        { name = 'cone', r = [20, 120], z = [250, 350], material = 0.03, mirror = true }";
    write_detector(&shell, 0.01, &layers, passive);
    let design = shell.json("detector mine.toml --json");
    assert_close(along_eta(&design, "x0", 0.0), 0.032, 2e-3, "across the barrel");
    assert_close(along_eta(&design, "x0", 1.0), 0.032 * 1f64.cosh(), 2e-3, "through the barrel");
    let polar = 2.0 * (-2f64).exp().atan();
    let forwards = 0.002 / polar.sin() + 0.03 / (std::f64::consts::FRAC_PI_4 - polar).sin() + 0.02 / polar.cos();
    for eta in [-2.0, 2.0] {
        assert_close(along_eta(&design, "x0", eta), forwards, 2e-3, "through the cone and the disk");
    }
    assert_eq!([0.0, 2.0, 4.0].map(|eta| along_eta(&design, "hits", eta)), [3.0, 1.0, 0.0]);
    let area = std::f64::consts::PI * (8.0 * (900.0 + 3600.0 + 10_000.0) + 2.0 * (22_500.0 - 400.0)) / 1e6;
    assert_close(design["silicon_area"].as_f64().unwrap(), area, 2e-3, "the area");
}

#[test]
fn without_material_the_resolution_is_glucksterns() {
    let shell = Shell::new();
    write_detector(&shell, 1e-9, &barrels(&[100.0, 200.0, 300.0, 400.0, 500.0, 600.0]), "");
    let [of_pt, _, of_z0] = resolution(&shell.json("detector mine.toml --json"), 100.0, 0.0);
    // Six hits make n = 5 intervals over 500 mm.
    let n = 5f64;
    let of_curvature =
        0.01 / 500f64.powi(2) * (720.0 * n.powi(3) / ((n - 1.0) * (n + 1.0) * (n + 2.0) * (n + 3.0))).sqrt();
    assert_close(of_pt, of_curvature * 100.0 / (0.299_792e-3 * 2.0), 0.01, "pT");
    assert_close(of_z0, 0.01 * (1.0 / 6.0 + 350f64.powi(2) / 175_000.0).sqrt(), 0.01, "z0");
}

#[test]
fn the_presets_are_short_and_their_analytic_resolution_is_the_simulated_one() {
    let shell = Shell::new();
    for (preset, pt, eta) in [("odd", 1.0, 0.5), ("alice3", 10.0, 2.0), ("cld", 1.0, 0.0), ("cms-phase2", 100.0, 0.5)] {
        let text = std::fs::read_to_string(format!("{}/presets/detectors/{preset}.toml", env!("CARGO_MANIFEST_DIR")));
        assert!(text.unwrap().lines().count() < 80, "{preset}");
        let design = shell.json(&format!("detector {preset} --json"));
        assert_eq!(design["warnings"], serde_json::json!([]), "{preset}");
        let gun =
            format!("--set gun.pt_min={pt} --set gun.pt_max={pt} --set gun.eta_min={eta} --set gun.eta_max={eta}");
        let figures = shell.json(&format!(
            "run --detector {preset} --scenario muons {gun} --set gun.count=20 --events 150 --backend cpu --no-tables \
            --no-report --json -o {preset}"
        ));
        let simulated = [("pt_resolution", 0.01), ("d0_resolution_mm", 1.0), ("z0_resolution_mm", 1.0)];
        for ((name, unit), analytic) in simulated.into_iter().zip(resolution(&design, pt, eta)) {
            assert_close(unit * figures[name].as_f64().unwrap(), analytic, 0.1, &format!("{name} of {preset}"));
        }
    }
}

#[test]
fn ideal_layers_of_any_size_give_each_track_one_hit() {
    let (shell, mut random) = (Shell::new(), rand_pcg::Pcg64Mcg::seed_from_u64(4));
    for _ in 0..4 {
        let radius = 10f64.powf(random.random_range(0.5..3.3));
        let mut layers = barrels(&[radius]);
        let [z, inner, outer] = [2.5, 0.5, 4.0].map(|factor| factor * radius);
        layers.push(format!("disk = {{ z = {z}, inner_radius = {inner}, outer_radius = {outer}, mirror = true }}"));
        write_detector(&shell, 1e-4, &layers, "");
        let perfect = format!("{} --set physics.hit_efficiency=1 --set physics.noise=0", gaussian_physics());
        shell.ok(&format!("simulate --detector mine.toml {STRAIGHT_MUONS} {perfect} --set gun.eta_min=-1.4 --set gun.eta_max=1.4 --events 10 -o sim"));
        for particle in read_csv(&shell.path("sim/particles.csv")) {
            let slope = particle["eta"].parse::<f64>().unwrap().sinh().abs();
            if (slope - 0.625).abs() > 0.01 {
                assert_eq!(particle["n_hits"], if slope > 0.625 { "2" } else { "1" }, "{radius}: {particle:?}");
            }
        }
    }
}

#[test]
fn a_cone_scatters_simulated_tracks_as_the_fit_and_the_analytic_curve_expect() {
    let shell = Shell::new();
    let layers: Vec<_> = [400, 500, 600, 700, 800]
        .map(|z| format!("disk = {{ z = {z}, inner_radius = 30, outer_radius = 400, mirror = true }}"))
        .into();
    write_detector(
        &shell,
        0.001,
        &layers,
        "{ name = 'cone', r = [20, 220], z = [150, 350], material = 0.05, mirror = true }",
    );
    let [_, analytic, _] = resolution(&shell.json("detector mine.toml --json"), 2.0, 1.8);
    let [_, bare, _] = resolution(&shell.json("detector mine.toml --set passive.cone.material=0 --json"), 2.0, 1.8);
    assert!(analytic > 1.2 * bare, "{analytic} and {bare}");
    let gun = "--set gun.pt_min=2 --set gun.pt_max=2 --set gun.eta_min=-1.8 --set gun.eta_max=-1.8 --set gun.count=20";
    let figures =
        shell.json(&format!("run --detector mine.toml --scenario muons {gun} --backend cpu --no-report --json"));
    assert_within(&figures, &[("d0_resolution_mm", 0.9 * analytic, 1.1 * analytic), ("d0_pull", 0.9, 1.12)]);
}

#[test]
fn gaps_and_wrong_shapes_are_reported() {
    let shell = Shell::new();
    shell.write("gaps.toml", &include_str!("../../examples/six-layers.toml").replace("staves = 12,", "staves = 8,"));
    let warnings = shell.json("detector gaps.toml --json")["warnings"].to_string();
    assert!(warnings.contains("L1") && warnings.contains("staves"), "{warnings}");
    for (change, words) in [
        ("sensors.vertex.material=0.3", "meant in percent"),
        ("passive.foil.material=2", "meant in percent"),
        ("field.uniform=20", "meant in kG"),
        ("beam.sigma_xy=10", "meant in µm"),
        ("layers.L0.barrel.radius=2", "`L0` is not outside `foil`"),
    ] {
        let warnings = shell.json(&format!("detector alice3 --set {change} --json"))["warnings"].to_string();
        assert!(warnings.contains(words), "{change}: {warnings}");
    }
    shell.refused("detector alice3 --set layers.D3.disk.inner_radius=400", &["D3", "radius"]);
    shell.refused("detector alice3 --set layers.L0.barrel.staves=12", &["L0", "modules_per_stave"]);
    shell.refused("detector alice3 --set passive.foil.mirror=true", &["foil", "its own twin"]);
    shell.refused(&format!("detector{}", " cld".repeat(7)), &["1 to 6"]);
}

#[test]
fn a_tuned_layout_keeps_to_its_area_and_is_better() {
    let shell = Shell::new();
    write_detector(&shell, 0.001, &barrels(&[30.0, 60.0, 90.0, 400.0]), "");
    let before = shell.json("detector mine.toml --json");
    shell.ok("tune mine.toml --minimise pt --at-pt 100 --max-eta 1 --trials 30 -o tuned \
        --vary layers.L2.barrel.radius=70:175 --vary layers.L3.barrel.radius=300:600");
    let after = shell.json("detector tuned/tuned.toml --json");
    assert!(after["silicon_area"].as_f64() <= before["silicon_area"].as_f64());
    assert!(resolution(&after, 100.0, 0.0)[0] < 0.8 * resolution(&before, 100.0, 0.0)[0]);
}

#[test]
fn matches_and_the_figures_of_hits_and_kinds_agree_with_the_tables() {
    let shell = Shell::new();
    let figures = shell.json("run --events 2 --set collisions.pileup=40 --chain ca-patatrack --keep matches --format csv --backend cpu --no-report --json -o out");
    let [matches, track_hits] =
        ["matches", "track_hits"].map(|name| read_csv(&shell.path(&format!("out/reco/{name}.csv"))));
    let fakes = matches.iter().filter(|row| row["purity"].parse::<f64>().unwrap() < 0.75).count();
    assert_eq!([&figures["tracks"], &figures["details"]["fake"]["numerator"]], [matches.len(), fakes]);
    let mut uses = std::collections::HashMap::<_, usize>::new();
    track_hits.iter().for_each(|row| *uses.entry((&row["event"], &row["hit_id"])).or_default() += 1);
    let shared: usize = uses.values().filter(|&&count| count > 1).sum();
    for (name, count) in [("hits_per_track", track_hits.len()), ("shared_hits_per_track", shared)] {
        assert_close(figures[name].as_f64().unwrap(), count as f64 / matches.len() as f64, 1e-9, name);
    }
    for (name, criteria) in [("signal", "collision=signal"), ("pileup", "collision=pileup"), ("pions", "pdg=211")] {
        let chosen = shell.json(&format!("evaluate out/sim out/reco --criteria {criteria} --no-report --json"));
        assert_eq!(chosen["criteria_efficiency"].as_f64().unwrap(), figures[format!("efficiency_{name}")], "{name}");
    }
}
