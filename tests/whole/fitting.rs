//! The fitted momentum and its error: for any particle, in any field, and from soft tracks to hard ones.

use std::fmt::Write;

use helixa_core::results::Track;
use helixa_core::schedule::Placement;
use helixa_core::table::Table;

use crate::common::{Found, Rig, Shell, backends, cpu, gpu};

/// Particles of one kind and one pT, in GeV.
#[derive(Clone, Copy)]
struct Gun {
    pdg: i32,
    pt: f32,
    eta: [f32; 2],
    events: u64,
}

const PER_EVENT: usize = 10;
const MUONS: Gun = Gun { pdg: 13, pt: 2.0, eta: [-1.0, 1.0], events: 60 };

#[derive(Debug)]
struct Figures {
    /// Tracks per particle.
    found: f32,
    /// The median of pT / true pT - 1.
    bias_percent: f32,
    /// Half of the central 68 % interval of the residual of q/pT over its error.
    pull: f32,
}

fn quantile(values: &mut [f32], share: f32) -> f32 {
    values.sort_by(f32::total_cmp);
    values[(share * values.len() as f32) as usize]
}

impl Gun {
    fn reconstruct(self, detector: &str, chain: &str, settings: &[&str], placement: &Placement) -> Found {
        let Self { pdg, pt, eta: [low, high], .. } = self;
        let gun = format!("gun={{count={PER_EVENT},pdg={pdg},pt_min={pt},pt_max={pt},eta_min={low},eta_max={high}}}");
        // Secondaries have other momenta than the gun's.
        let alone = [&gun, "physics.nuclear_interactions=false", "physics.conversions=false", "physics.loopers=false"];
        let mut rig = Rig::on(detector, chain, &[&alone, settings].concat());
        let events = rig.hits("muons", 0..self.events);
        rig.reconstruct(placement, &events)
    }

    fn measure(self, detector: &str, chain: &str, settings: &[&str], placement: &Placement) -> Figures {
        let tracks = self.reconstruct(detector, chain, settings, placement).tracks;
        let rows = || (0..tracks.rows()).map(|row| tracks.row(row));
        let mut ratios: Vec<_> = rows().map(|track| track.pt / self.pt).collect();
        let pull = |track: Track| track.charge as f32 * (1.0 / track.pt - 1.0 / self.pt) / track.var_qopt.sqrt();
        let mut pulls: Vec<_> = rows().map(pull).collect();
        Figures {
            found: tracks.rows() as f32 / (self.events as usize * PER_EVENT) as f32,
            bias_percent: 100.0 * (quantile(&mut ratios, 0.5) - 1.0),
            pull: 0.5 * (quantile(&mut pulls, 0.8413) - quantile(&mut pulls, 0.1587)),
        }
    }
}

impl Figures {
    #[track_caller]
    fn assert(&self, max_bias_percent: f32, [low, high]: [f32; 2]) {
        assert!(self.bias_percent.abs() < max_bias_percent && (low..high).contains(&self.pull), "{self:?}");
    }
}

/// Writes a detector whose layers are barrels of this number of `staves`, and returns its path.
fn barrels(shell: &Shell, field: &str, radii: &[f64], staves: u32) -> String {
    let mut text = format!("name = 'barrels'\nfield.{field}\nbeam = {{ sigma_xy = 0.005, sigma_z = 1 }}\n");
    let mut layers = String::new();
    for (index, radius) in radii.iter().enumerate() {
        let half_u = if staves == 1 { 400.0 } else { 1.02 * radius * (std::f64::consts::PI / f64::from(staves)).tan() };
        let half_v = 2.0 * radius;
        writeln!(
            text,
            "sensors.s{index} = {{ half_u = {half_u}, half_v = {half_v}, pitch_u = 0.025, pitch_v = 0.05, \
             thickness = 0.1, sigma_u = 0.006, sigma_v = 0.015, material = 0.008 }}"
        )
        .unwrap();
        writeln!(
            layers,
            "[[layers]]\nname = 'L{index}'\nsensor = 's{index}'\nbarrel = {{ radius = {radius}, \
             half_length = {half_v}, staves = {staves}, modules_per_stave = 1, stagger = 0 }}"
        )
        .unwrap();
    }
    shell.write("detector.toml", &(text + &layers));
    shell.path("detector.toml").to_str().unwrap().to_owned()
}

#[test]
fn slow_protons_lose_what_bethe_says() {
    let protons = Gun { pdg: 2212, pt: 0.35, eta: [-0.8, 0.8], events: 40 };
    for placement in backends() {
        protons.measure("trackml", "triplet", &["kalman.mass=0.938"], &placement).assert(1.0, [0.8, 1.25]);
        let backend = if placement.gpu.is_some() { "gpu" } else { "cpu" };
        let figures = Shell::new().json(&format!(
            "run --detector alice-tpc --scenario muons --set kalman.mass=0.938 --events 40 --backend {backend} \
             --set gun={{count=10,pdg=2212,pt_min=0.3,pt_max=0.4,eta_min=-0.8,eta_max=0.8}} \
             --no-tables --no-report --json -o out"
        ));
        let [bias, pull] = ["pt_bias", "qopt_pull"].map(|name| figures[name].as_f64().unwrap());
        assert!(bias.abs() < 1.0 && (0.8..1.25).contains(&pull), "{backend}: {bias} %, {pull}");
    }
}

/// Events of helium-3 nuclei with a pT of 1.4 GeV, which the gun does not know.
fn helium_events(events: usize) -> String {
    const PT: f64 = 1.4;
    const MASS: f64 = 2.80839;
    let mut text = "HepMC::Version 3.02.06\nHepMC::Asciiv3-START_EVENT_LISTING\n".to_owned();
    for event in 0..events {
        writeln!(text, "E {event} 1 {}\nU GEV MM", PER_EVENT + 2).unwrap();
        text += "P 1 0 2212 0 0 7000 7000 0.938 4\nP 2 0 2212 0 0 -7000 7000 0.938 4\nV -1 0 [1,2] @ 0 0 0 0\n";
        for index in 0..PER_EVENT {
            let number = (event * PER_EVENT + index) as f64;
            let (px, py, pz) = (PT * (2.4 * number).cos(), PT * (2.4 * number).sin(), 0.8 * PT * number.sin());
            let energy = PT.hypot(pz).hypot(MASS);
            writeln!(text, "P {} -1 1000020030 {px} {py} {pz} {energy} {MASS} 1", index + 3).unwrap();
        }
    }
    text + "HepMC::Asciiv3-END_EVENT_LISTING\n"
}

#[test]
fn the_loss_of_a_nucleus_follows_its_charge() {
    let shell = Shell::new();
    shell.write("helium.hepmc", &helium_events(50));
    for (detector, chain) in [("trackml", "triplet"), ("alice-tpc", "tpc")] {
        let fitted_as = |particle: &str| {
            let figures = shell.json(&format!(
                "run --detector {detector} --chain {chain} --scenario muons --set hepmc.signal=helium.hepmc --events 50 \
                 --set kalman.{particle} --backend cpu --threads 1 --no-tables --no-report --json --force -o out"
            ));
            ["pt_bias", "qopt_pull"].map(|name| figures[name].as_f64().unwrap())
        };
        let [bias, pull] = fitted_as("particle=helium3");
        assert!(bias.abs() < 0.5 && (0.8..1.25).contains(&pull), "{detector}: {bias} %, {pull}");
        // This mass gives the right speed with a charge of 1, but half the loss.
        let [bias, _] = fitted_as("mass=1.404");
        assert!(bias < -3.0, "{detector}: {bias} %");
    }
}

#[test]
fn a_particle_is_a_mass_and_a_charge() {
    let fit = |settings: &[&str]| Gun { events: 1, ..MUONS }.reconstruct("trackml", "triplet", settings, &cpu());
    assert_eq!(fit(&["kalman.particle='helium4'"]), fit(&["kalman.mass=3.72738", "kalman.charge=2"]));
    assert_eq!(fit(&["kalman.particle='electron'"]), fit(&["kalman.mass=0.000511"]));
    let both = "--set kalman.particle=kaon --set kalman.mass=0.9";
    let ran =
        Shell::new().run_with(&[], &format!("run --detector trackml --chain triplet --scenario muons {both} -o out"));
    assert!(ran.status != Some(0) && ran.err.contains("would have no effect"), "{}", ran.err);
}

#[test]
fn the_fit_of_ca_follows_a_solenoid() {
    let shell = Shell::new();
    let short = "solenoid = { strength = 3, half_length = 400, radius = 700 }";
    let short = barrels(&shell, short, &[30.0, 80.0, 160.0, 260.0, 380.0, 500.0], 24);
    for placement in backends() {
        Gun { eta: [2.5, 3.5], ..MUONS }.measure("trackml", "ca", &[], &placement).assert(1.0, [0.85, 1.2]);
        Gun { pt: 1.0, eta: [0.5, 1.3], ..MUONS }.measure(&short, "ca", &[], &placement).assert(0.2, [0.85, 1.2]);
    }
}

#[test]
fn the_errors_of_ca_are_right_for_soft_and_hard_tracks_in_a_large_tracker() {
    let shell = Shell::new();
    let radii = [18.0, 37.0, 57.0, 130.0, 260.0, 400.0, 670.0, 1000.0, 1500.0, 2000.0];
    let detector = barrels(&shell, "uniform = 2", &radii, 24);
    for placement in backends() {
        for pt in [0.7, 100.0] {
            Gun { pt, events: 120, ..MUONS }.measure(&detector, "ca", &[], &placement).assert(0.1, [0.9, 1.15]);
        }
    }
}

#[test]
fn a_magnet_between_the_layers_measures_momentum() {
    let shell = Shell::new();
    // The simulator takes steps of 100 mm, which are exact if the field bends only at their ends.
    let map = "map = { r = [0, 700, 900, 1500, 1700, 4000], z = [-5000, 5000], \
        br = [[0, 0], [0, 0], [0, 0], [0, 0], [0, 0], [0, 0]], \
        bz = [[0.03, 0.03], [0.03, 0.03], [1.2, 1.2], [1.2, 1.2], [0.03, 0.03], [0.03, 0.03]] }";
    let detector = barrels(&shell, map, &[200.0, 400.0, 600.0, 1800.0, 2100.0, 2400.0], 1);
    let beam = Gun { pt: 20.0, eta: [-0.05, 0.05], ..MUONS };
    for placement in backends() {
        for chain in ["ca", "triplet"] {
            let figures = beam.measure(&detector, chain, &["gun.phi_min=-0.04", "gun.phi_max=0.04"], &placement);
            figures.assert(0.3, [0.85, 1.2]);
        }
    }
}

/// The long tails of an electron's residual take many tracks to give a width.
const ELECTRONS: Gun = Gun { pdg: 11, pt: 4.0, eta: [-2.4, 2.4], events: 400 };

#[test]
fn the_fit_of_electrons_allows_for_radiation() {
    let as_pions = ELECTRONS.measure("trackml", "triplet", &[], &cpu());
    assert!(as_pions.bias_percent < -4.0 && as_pions.pull > 4.0, "{as_pions:?}");
    let figures = ELECTRONS.measure("trackml", "triplet", &["kalman.particle='electron'"], &cpu());
    figures.assert(2.0, [0.85, 1.2]);
    assert!((0.98..1.02).contains(&figures.found), "{figures:?}");
}

#[test]
fn both_backends_fit_electrons_alike() {
    let Some(gpu) = gpu() else { return };
    let few = Gun { events: 15, ..ELECTRONS };
    let [ours, theirs] = [cpu(), gpu].map(|on| few.reconstruct("trackml", "triplet", &["kalman.mass=0.000511"], &on));
    assert_eq!(ours.hit_lists(), theirs.hit_lists());
    let gap = |row: usize| {
        let (ours, theirs) = (ours.tracks.row(row), theirs.tracks.row(row));
        (1.0 / ours.pt - 1.0 / theirs.pt).abs() / ours.var_qopt.sqrt()
    };
    // Rounding may let a branch merge into another component.
    let mut gaps: Vec<_> = (0..ours.tracks.rows()).map(gap).collect();
    assert!(quantile(&mut gaps, 0.9) < 0.05 && quantile(&mut gaps, 0.99) < 0.5, "{gaps:?}");
}
