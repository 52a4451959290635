//! The simulator against geometry and formulae.

use glam::Vec3;
use helixa_core::table::Table;
use helixa_sim::truth::NOISE;

use crate::common::{Rig, Shell};

const IDEAL: [&str; 3] = ["physics.scattering=false", "physics.smearing=false", "physics.hit_efficiency=1"];

fn rms(values: &[f32]) -> f32 {
    (values.iter().map(|value| value * value).sum::<f32>() / values.len() as f32).sqrt()
}

#[test]
fn without_physics_every_hit_is_on_its_helix_and_its_module() {
    let mut rig = Rig::new("vertices", &[IDEAL[0], IDEAL[1], IDEAL[2], "gun.count=3000", "gun.pt_min=0.3"]);
    let event = rig.simulate("muons", 0..1).remove(0);
    for row in 0..event.hits.rows() {
        let (hit, particle) = (event.hits.row(row), event.particles.row(event.truth.particle_id[row] as usize - 1));
        let radius = f64::from(particle.pt) / (rig.detector.bending() * f64::from(particle.charge));
        let [x, y, z, phi] =
            [hit.x - particle.vx, hit.y - particle.vy, hit.z - particle.vz, particle.phi].map(f64::from);
        let arc = 2.0 * radius * (x.hypot(y) / (2.0 * radius)).asin();
        assert!(((x - radius * phi.sin()).hypot(y + radius * phi.cos()) - radius.abs()).abs() < 2e-3);
        assert!((z - arc * f64::from(particle.eta).sinh()).abs() < 2e-3);
        let module = rig.detector.modules.row(hit.module as usize);
        let local = Vec3::new(hit.x, hit.y, hit.z) - module.center();
        assert!(
            local.dot(module.u().cross(module.v())).abs() < 1e-3 && local.dot(module.u()).abs() <= module.half_u + 1e-3
        );
    }
    // A barrel's modules cover 64.8 mm of every 67 along z.
    let central: Vec<_> =
        (0..3000).map(|row| event.particles.row(row)).filter(|particle| particle.eta.abs() < 0.7).collect();
    let layers = central.iter().map(|particle| particle.n_layers).sum::<u32>() as f32 / central.len() as f32;
    assert!((layers - 4.0 * 64.8 / 67.0).abs() < 0.05, "{layers}");
}

#[test]
fn scattering_follows_highland() {
    let gun = [
        "gun.count=20000",
        "gun.pt_min=2",
        "gun.pt_max=2",
        "gun.eta_min=0",
        "gun.eta_max=0",
        "passive.0.material=0.02",
    ];
    let event = Rig::new("vertices", &gun).simulate("muons", 0..1).remove(0);
    let first_hits = (0..event.truth.rows()).filter(|&row| event.truth.index[row] == 0 && event.hits.layer[row] == 0);
    let angles: Vec<f32> = first_hits.map(|row| event.truth.tpz[row] / 2.0).collect();
    let expected = 0.0136 / 2.0 * 0.02f32.sqrt() * (1.0 + 0.038 * 0.02f32.ln());
    assert!(angles.len() > 5000 && (rms(&angles) / expected - 1.0).abs() < 0.04, "{} for {expected}", rms(&angles));
}

#[test]
fn smearing_inefficiency_and_noise_have_their_stated_size() {
    let simulate = |settings: &[&str]| {
        Rig::new("vertices", &[&["gun.count=5000", "beam.sigma_z=0"], settings].concat())
            .simulate("muons", 0..1)
            .remove(0)
    };
    let (ideal, event) = (simulate(&IDEAL), simulate(&["physics.hit_efficiency=0.8", "physics.noise=0.5"]));
    let noise = event.truth.particle_id.iter().filter(|id| **id == NOISE).count() as f32;
    let signal = event.hits.rows() as f32 - noise;
    assert!((signal / ideal.hits.rows() as f32 - 0.8).abs() < 0.02 && (noise / signal - 0.5).abs() < 0.02);
    assert_eq!(event.particles.n_hits.iter().sum::<u32>() as f32, signal);
    let barrel = (0..event.hits.rows()).filter(|&row| event.hits.layer[row] < 4);
    let pulls: Vec<f32> =
        barrel.map(|row| (event.hits.z[row] - event.truth.tz[row]) / event.hits.sigma_v[row]).collect();
    assert!((rms(&pulls) - 1.0).abs() < 0.03);
}

#[test]
fn an_event_depends_only_on_settings_seed_and_number() {
    let shell = Shell::new();
    let simulate = |folder: &str, options: &str| {
        shell.ok(&format!("simulate --set collisions.pileup=3 --format csv -o {folder} {options}"));
        ["hits", "truth", "particles", "vertices"]
            .map(|table| shell.read(&format!("{folder}/{table}.csv")).split_once('\n').unwrap().1.to_owned())
    };
    let whole = simulate("a", "--events 6 --threads 1");
    assert!(simulate("b", "--events 6 --threads 8 --batch 4") == whole);
    let (first, second) = (simulate("c", "--events 3"), simulate("d", "--events 3 --first-event 3"));
    assert!((0..4).all(|table| first[table].clone() + &second[table] == whole[table]));
    assert!(simulate("e", "--events 6 --seed 2")[0] != whole[0]);
}
