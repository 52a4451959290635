//! Shapes, dead modules and the alignment error, on their way through files and chains.

use helixa::internal::{Config, read_modules};
use helixa_core::context::Context;
use helixa_core::detector::Detector;
use helixa_io::format::memory::Place;

use crate::common::{Shell, assert_within, gaussian_physics, gpu, read_csv};

/// The pixel detector with a ring of stereo annuli, and one of trapezoids.
const SHAPED: &str = "--set sensors.wedge={shape='annulus',half_u=12,half_v=30,pitch_u=0.1,pitch_v=30,thickness=0.3,\
    sigma_u=0.03,sigma_v=9,material=0.02,readout='strips',stereo=0.04,stereo_gap=1} --set layers.F3+.sensor=wedge \
    --set sensors.disk.half_u_narrow=4 --set defects.known_dead_modules=[5,11]";
const MUONS: &str = "--scenario muons --format csv --force --events";

fn detector_of(options: &str) -> Detector {
    let settings: Vec<_> = options.split_whitespace().filter(|word| *word != "--set").collect();
    Detector::new(Config::new(None, &settings).unwrap().detector("cms-pixel").unwrap()).unwrap()
}

#[test]
fn the_table_of_modules_keeps_shapes_and_known_dead_modules() {
    let shell = Shell::new();
    shell.ok(&format!("simulate {MUONS} 2 {SHAPED} --backend cpu -o sim"));
    let laid_out = detector_of(SHAPED);
    let mut description = laid_out.description.clone();
    description.defects.known_dead_modules.clear();
    let (read, _) =
        read_modules(&Place::File(shell.path("sim/modules.csv")), description, &Context::default()).unwrap();
    assert!(read.modules == laid_out.modules && read.shapes == laid_out.shapes);
    assert!(read.modules.has_radial_strips.contains(&1));
    assert_eq!(read.known_dead_modules(), [5, 11]);

    let ran = shell.run_with(&[], "reconstruct sim --backend cpu -o reco");
    assert!(ran.status == Some(0) && !ran.err.contains("warning"), "{}", ran.err);
    shell.ok(&format!("simulate {MUONS} 1 --backend cpu -o plain"));
    shell.refused("reconstruct plain --set defects.known_dead_modules=[1856] -o other", &["no module 1856"]);
    assert!(shell.read("plain/modules.csv").lines().next().unwrap().ends_with(",half_u,half_v"));
}

#[test]
fn hits_beside_a_trapezoid_are_named_although_they_are_in_its_rectangle() {
    let shell = Shell::new();
    shell.ok(&format!("simulate {MUONS} 2 --backend cpu -o sim"));
    shell.ok(&format!("simulate {MUONS} 1 --set sensors.disk.half_u_narrow=1 --backend cpu -o narrow"));
    let ran = shell.run_with(&[], "reconstruct sim --modules narrow/modules.csv --backend cpu -o reco");
    assert!(ran.err.contains("lie outside the module"), "{}", ran.err);
}

#[test]
fn impossible_sensors_are_refused_by_their_key() {
    let shell = Shell::new();
    for (settings, key) in [
        ("sensors.barrel.shape=annulus", "layers.B1.sensor"),
        ("sensors.disk.shape=trapezoid", "sensors.disk.half_u_narrow"),
        ("sensors.disk.half_u_narrow=9", "sensors.disk.half_u_narrow"),
        ("layers.F1+.disk.rings.0.half_u_narrow=9", "rings.0.half_u_narrow"),
        ("sensors.disk.stereo=40", "sensors.disk.stereo"),
        ("alignment_error=20", "alignment_error"),
        ("defects.known_dead_modules=[1856]", "defects.known_dead_modules"),
        ("alignment_error=0.1 --detector alice-tpc", "tpc.errors.base"),
    ] {
        shell.refused(&format!("simulate --events 1 --backend cpu -o sim --set {settings}"), &[key]);
    }
}

#[test]
fn the_alignment_error_mends_the_pulls_on_every_path_and_is_not_stored() {
    let shell = Shell::new();
    let central = "--set gun.pt_min=8 --set gun.eta_min=-0.4 --set gun.eta_max=0.4 --set beam.sigma_z=15";
    let misaligned = format!("{MUONS} 8 {central} {} --set defects.shift=0.04", gaussian_physics());
    let on_gpu = gpu().map(|_| ("ca", "gpu"));
    for (chain, backend) in [("ca", "cpu"), ("triplet", "cpu")].into_iter().chain(on_gpu) {
        let options = format!("--chain {chain} --backend {backend}");
        let figures = shell.json(&format!("run {misaligned} --set alignment_error=0.04 {options} --json -o out"));
        let pulls = ["qopt_pull", "d0_pull", "z0_pull"].map(|name| (name, 0.75, 1.25));
        assert_within(&figures, &[&pulls[..], &[("efficiency_4_layers", 98.0, 100.0)]].concat());
        assert!(!shell.read("out/reco/run.json").contains("warnings"));

        let hits = read_csv(&shell.path("out/sim/hits.csv"));
        assert!(hits.iter().all(|hit| hit["sigma_u"].parse::<f32>().unwrap() < 0.012));
        shell.ok(&format!("reconstruct out/sim {options} --format csv --force -o again"));
        assert!(shell.read("again/tracks.csv") == shell.read("out/reco/tracks.csv"), "{options}");
    }
}
