//! From crossings of modules to hits.

use glam::Vec3;
use helixa_core::table::Table;
use helixa_sim::truth::NOISE;

use super::{assert_near, beam_of, mean, only, position, rms, shoot, simulator, truth};

fn smearing_inefficiency_and_noise_have_their_stated_size() {
    let ideal = shoot("cms-pixel", "gun.count=5000");
    let event = shoot("cms-pixel", "gun.count=5000 physics.smearing=true physics.hit_efficiency=0.8 physics.noise=0.5");
    let noise = event.truth.particle_id.iter().filter(|id| **id == NOISE).count() as f64;
    let signal = event.hits.rows() as f64 - noise;
    assert_near("efficiency", signal / ideal.hits.rows() as f64, 0.8, 0.02);
    assert_near("noise", noise / signal, 0.5, 0.04);
    assert_eq!(f64::from(event.particles.n_hits.iter().sum::<u32>()), signal);
    let barrel = (0..event.hits.rows()).filter(|&row| event.hits.layer[row] < 4);
    let pulls = barrel.map(|row| (event.hits.z[row] - event.truth.tz[row]) / event.hits.sigma_v[row]);
    assert_near("pulls", rms(pulls), 1.0, 0.03);
}

fn a_cluster_is_as_long_as_its_track_is_in_the_sensor() {
    for eta in [1.0, 2.0f64] {
        let gun = format!("{} gun.eta_min={eta} gun.eta_max={eta} beam.sigma_z=1", beam_of(2000, 13, 100.0));
        let hits = shoot("cms-pixel", &gun).hits;
        let sizes =
            (0..hits.rows()).filter(|&row| hits.layer[row] == 0).map(|row| f64::from(hits.size_v[row].abs()) / 8.0);
        // A length of n pixels touches n + 1 on average, of which the imbalance takes part of one.
        let beyond = mean(sizes) - eta.sinh() * 0.285 / 0.15;
        assert!((0.4..1.0).contains(&beyond), "{beyond}");
        assert!(
            shoot("cms-pixel", &format!("{gun} physics.cluster_sizes=false")).hits.size_v.iter().all(|size| *size == 0)
        );
    }
}

#[test]
fn close_particles_share_their_inner_hits_and_keep_their_truth() {
    // At 4 mrad they are 1 pixel apart in the first layer, and 6 in the last.
    let gun = format!("{} field.uniform=0 beam.z=30 gun.phi_min=0.1 gun.phi_max=0.104", beam_of(2, 13, 10.0));
    let simulator = simulator("cms-pixel", "muons", &only(&format!("{gun} physics.merging=true"))).1;
    let (mut merged, mut apart) = (0, 0);
    for event in (0..200).map(|number| simulator.event(number)) {
        assert_eq!(event.particles.n_layers, [4, 4]);
        let rows: Vec<_> = truth(&event).collect();
        for makers in rows.chunk_by(|a, b| a.hit_id == b.hit_id) {
            let hit = event.hits.row(makers[0].hit_id as usize);
            let middle = makers.iter().map(position).sum::<glam::DVec3>() / makers.len() as f64;
            assert!(Vec3::new(hit.x, hit.y, hit.z).as_dvec3().distance(middle) < 1e-3);
            let other =
                rows.iter().find(|row| row.index == makers[0].index && row.particle_id != makers[0].particle_id);
            let distance = position(other.unwrap()).distance(position(&makers[0]));
            assert!(if makers.len() == 2 { distance < 0.25 } else { distance > 0.1 }, "{distance}");
            *if makers.len() == 2 { &mut merged } else { &mut apart } += 1;
        }
    }
    assert!(merged > 200, "{merged} {apart}");
    assert!(apart > 200, "{merged} {apart}");
}

fn a_strip_gives_only_its_middle_along_v() {
    let (detector, simulator) = simulator("trackml", "muons", &only("gun.count=3000 physics.smearing=true"));
    let (event, layer) = (simulator.event(0), detector.layer_named("LB1").unwrap());
    let rows: Vec<_> = (0..event.hits.rows()).filter(|&row| usize::from(event.hits.layer[row]) == layer).collect();
    for &row in &rows {
        let strips = (event.hits.z[row] - detector.modules.center_z[event.hits.module[row] as usize] + 54.0) / 10.8;
        assert!((strips.fract() - 0.5).abs() < 1e-3);
    }
    assert_near(
        "along v",
        rms(rows.iter().map(|&row| event.hits.z[row] - event.truth.tz[row])),
        10.8 / 12f64.sqrt(),
        0.04,
    );
    let across =
        |&row: &usize| (event.hits.x[row] - event.truth.tx[row]).hypot(event.hits.y[row] - event.truth.ty[row]);
    assert_near("along u", rms(rows.iter().map(across)), 0.03, 0.06);
}

on_both_backends!(
    smearing_inefficiency_and_noise_have_their_stated_size,
    a_cluster_is_as_long_as_its_track_is_in_the_sensor,
    a_strip_gives_only_its_middle_along_v
);
