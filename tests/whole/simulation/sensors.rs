//! Stereo strips, trapezoids, annuli, known dead modules and the alignment error, in the simulator.

use std::collections::BTreeSet;
use std::sync::Arc;

use glam::{Vec2, Vec3};
use helixa_core::detector::Detector;
use helixa_core::table::Table;
use helixa_sim::SimulatedEvent;
use helixa_systems::physics::sensors::error_axes;

use super::{assert_near, beam_of, mean, momentum, only, position, rms, simulator, trajectories};
use crate::common::Shell;

on_both_backends! {
    a_stereo_sensor_gives_two_hits_on_strips_that_cross_at_its_angle,
    the_two_sides_of_a_sensor_share_its_material,
    a_trapezoid_takes_exactly_the_particles_within_its_outline,
    annuli_tile_a_ring_and_measure_across_their_radial_strips,
    the_alignment_error_widens_the_errors_of_hits_and_moves_none,
}

const STRIPS: &str =
    "pitch_u = 0.08, thickness = 0.3, sigma_u = 0.02, sigma_v = 10, material = 0.02, readout = 'strips'";
/// Straight tracks from the origin that cover a disk at z = 500 from r = 91 to 212 mm.
const FORWARD: &str = "gun.count=3000 gun.pt_min=1e4 gun.pt_max=1e4 gun.eta_min=1.59 gun.eta_max=2.4 beam.sigma_xy=0 \
    beam.sigma_z=0";

/// An event of the gun in a detector of one layer, with no physics but that in `settings`.
fn shoot_at(sensor: &str, layer: &str, settings: &str) -> (Arc<Detector>, SimulatedEvent) {
    let shell = Shell::new();
    let parts = format!("sensors.s = {{ {sensor}, {STRIPS} }}\nlayers = [{{ name = 'L', sensor = 's', {layer} }}]");
    shell.write("one.toml", &format!("name = 'one'\nfield.uniform = 0.1\nworld.radius = 400\n{parts}"));
    let (detector, simulator) = simulator(shell.path("one.toml").to_str().unwrap(), "muons", &only(settings));
    (detector, simulator.event(0))
}

fn stereo_barrel(settings: &str) -> (Arc<Detector>, SimulatedEvent) {
    let sensor = "half_u = 20, half_v = 50, pitch_v = 100, stereo = 0.04, stereo_gap = 3";
    shoot_at(sensor, "barrel = { radius = 200, half_length = 50, staves = 20, modules_per_stave = 1 }", settings)
}

fn hit_position(event: &SimulatedEvent, row: usize) -> Vec3 {
    Vec3::new(event.hits.x[row], event.hits.y[row], event.hits.z[row])
}

/// Where each particle of [`FORWARD`] crosses the disk, and its number of hits.
fn crossings(event: &SimulatedEvent) -> Vec<(Vec2, usize)> {
    let on_disk = |eta: f32, phi: f32| 500.0 / eta.sinh() * Vec2::from_angle(phi);
    trajectories(event).iter().map(|(particle, rows)| (on_disk(particle.eta, particle.phi), rows.len())).collect()
}

fn a_stereo_sensor_gives_two_hits_on_strips_that_cross_at_its_angle() {
    let (detector, event) = stereo_barrel(&format!("{} gun.eta_min=-0.2 gun.eta_max=0.2", beam_of(300, 13, 100.0)));
    assert_eq!(detector.modules.rows(), 40);
    let (inner, outer) = (detector.modules.row(0), detector.modules.row(1));
    assert_eq!([inner.center_x, outer.center_x], [198.5, 201.5]);
    assert_near("stereo angle", inner.v().cross(outer.v()).x.asin().into(), 0.04, 1e-4);
    assert_eq!(inner.v_y, -outer.v_y);

    let pairs: Vec<_> = trajectories(&event).into_iter().filter(|(_, rows)| rows.len() == 2).collect();
    assert!(pairs.len() > 150, "{}", pairs.len());
    for (_, rows) in pairs {
        let modules = [0, 1].map(|side| event.hits.module[rows[side].hit_id as usize]);
        assert!(modules[0] % 2 == 0 && modules[1] == modules[0] + 1, "{modules:?}");
        for (row, module) in rows.iter().zip(modules) {
            let (hit, module) = (hit_position(&event, row.hit_id as usize), detector.modules.row(module as usize));
            assert!((hit - position(row).as_vec3()).dot(module.u()).abs() < 1e-3);
            assert!((hit - module.center()).dot(module.v()).abs() < 1e-3);
        }
    }
}

fn the_two_sides_of_a_sensor_share_its_material() {
    let narrow_beam = "gun.phi_min=0 gun.phi_max=0.001 physics.scattering=true";
    let (detector, event) = stereo_barrel(&format!("{} {narrow_beam}", beam_of(2000, 13, 10.0)));
    assert_eq!(detector.layers[0].sensor.material, 0.01);
    let angles = trajectories(&event).into_iter().map(|(_, rows)| (momentum(&rows[1]).z - momentum(&rows[0]).z) / 10.0);
    let highland = 0.0136 / 10.0 * 0.01f64.sqrt() * (1.0 + 0.038 * 0.01f64.ln());
    assert_near("scattering in one side", rms(angles), highland, 0.08);
}

fn a_trapezoid_takes_exactly_the_particles_within_its_outline() {
    let sensor = "half_u = 5, half_u_narrow = 1, half_v = 50, pitch_v = 100";
    let ring = "disk = { z = 500, rings = [{ radius = 150, modules = 4, half_u = 90, half_u_narrow = 20 }] }";
    let (_, event) = shoot_at(sensor, ring, FORWARD);
    let mut inside = 0;
    for (point, hits) in crossings(&event) {
        let (along, across) = (point.abs().max_element(), point.abs().min_element());
        let depth = (20.0 + 0.7 * (along - 100.0) - across).min(50.0 - (along - 150.0).abs());
        assert!(depth.abs() < 0.01 || hits == usize::from(depth > 0.0), "{hits} hits at {point}");
        inside += hits;
    }
    assert!((1000..2000).contains(&inside), "{inside}");
}

fn annuli_tile_a_ring_and_measure_across_their_radial_strips() {
    let half_u = 150.0 * std::f64::consts::PI / 6.0;
    let sensor = format!("shape = 'annulus', half_u = {half_u}, half_v = 50, pitch_v = 40");
    let ring = "disk = { z = 500, rings = [{ radius = 150, modules = 6 }] }";
    let (detector, event) = shoot_at(&sensor, ring, &format!("{FORWARD} physics.smearing=true physics.noise=0.3"));
    assert!((Vec2::from(detector.layers[0].r.map(|r| r as f32)) - Vec2::new(100.0, 200.0)).length() < 1e-3);
    for (point, hits) in crossings(&event) {
        let depth = 50.0 - (point.length() - 150.0).abs();
        assert!(depth.abs() < 0.01 || hits == usize::from(depth > 0.0), "{hits} hits at {point}");
    }
    assert!(event.truth.particle_id.iter().filter(|&&id| id == 0).count() > 300);

    let mut pulls = Vec::new();
    for truth in super::truth(&event) {
        let (row, true_radius) = (truth.hit_id as usize, position(&truth).truncate().length());
        assert!((99.99..200.01).contains(&true_radius), "{true_radius}");
        // The strips are 40, 40 and 20 mm long.
        let hit = hit_position(&event, row);
        assert!([120.0, 160.0, 190.0].iter().any(|middle| (hit.truncate().length() - middle).abs() < 1e-3), "{hit}");
        let [across, along] = error_axes(&event.hits, &detector.modules, row, false).map(Vec3::from);
        assert!((along - 10.0 * hit.with_z(0.0).normalize()).length() < 1e-3, "{along} at {hit}");
        pulls.push((hit - position(&truth).as_vec3()).dot(across) / across.length_squared());
    }
    assert_near("pull across the strips", rms(pulls.iter().copied()), 1.0, 0.05);
    assert!(mean(pulls).abs() < 0.08);
}

fn the_alignment_error_widens_the_errors_of_hits_and_moves_none() {
    let hits = |settings: &str| simulator("cms-pixel", "muons", settings).1.event(0).hits;
    let (plain, widened) = (hits(""), hits("alignment_error=0.03 sensors.disk.alignment_error=0"));
    assert_eq!((&plain.x, &plain.z), (&widened.x, &widened.z));
    assert!(plain.layer.contains(&0) && plain.layer.contains(&4));
    for row in 0..plain.rows() {
        let added = if plain.layer[row] < 4 { 0.03 } else { 0.0 };
        assert!((widened.sigma_u[row] - plain.sigma_u[row].hypot(added)).abs() < 1e-7);
        assert!((widened.sigma_v[row] - plain.sigma_v[row].hypot(added)).abs() < 1e-7);
    }
}

#[test]
fn reconstruction_is_told_of_dead_modules_only_if_they_are_known() {
    let dead_and_known = |settings: &str| {
        let (detector, simulator) = simulator("cms-pixel", "muons", &only(&format!("physics.noise=100 {settings}")));
        let alive = BTreeSet::from_iter(simulator.event(0).hits.module);
        (Vec::from_iter((0..1856).filter(|module| !alive.contains(module))), detector.known_dead_modules().to_vec())
    };
    let defects = "defects.dead_modules=[3] defects.dead_fraction=0.05 defects.known_dead_modules=[900,7]";
    let (dead, known) = dead_and_known(defects);
    assert!(dead.len() > 50 && [3, 7, 900].iter().all(|module| dead.contains(module)), "{dead:?}");
    assert_eq!(known, [7, 900]);
    assert_eq!(dead_and_known(&format!("{defects} defects.known=true")), (dead.clone(), dead));
}
