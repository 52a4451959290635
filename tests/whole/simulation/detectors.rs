//! Layouts, defects and fields, and the descriptions that are refused.

use std::collections::BTreeSet;

use glam::Vec3;
use helixa_core::table::Table;

use super::{
    assert_near, beam_of, first_momentum, mean, momentum, only, position, rms, shoot, simulator, trajectories,
};
use crate::common::Shell;

#[test]
fn tilted_modules_overlap_and_hold_their_hits() {
    let layout = "layers.B2.barrel={radius=68,half_length=250,staves=32,modules_per_stave=8,tilt=0.25,module_stagger=0.5} \
        layers.F1+.disk.rings.0.tilt=0.35 layers.F1+.disk.rings.0.lean=0.2 gun.count=4000";
    let (detector, simulator) = simulator("cms-pixel", "muons", &only(layout));
    let first_of =
        |layer| detector.modules.row(detector.modules.layer.iter().position(|other| *other == layer).unwrap());
    let (stave, blade) = (first_of(1), first_of(4));
    assert!((stave.u() - Vec3::new(-0.25f32.sin(), 0.25f32.cos(), 0.0)).length() < 1e-6);
    assert!((blade.v_z + 0.2f32.sin()).abs() < 1e-6);
    assert!((blade.u_z.abs() - 0.35f32.sin() * 0.2f32.cos()).abs() < 1e-6);
    let event = simulator.event(0);
    for hit in (0..event.hits.rows()).map(|row| event.hits.row(row)) {
        let module = detector.modules.row(hit.module as usize);
        assert!((Vec3::new(hit.x, hit.y, hit.z) - module.center()).dot(module.u().cross(module.v())).abs() < 1e-3);
    }
    let central = trajectories(&event).into_iter().filter(|(particle, _)| particle.eta.abs() < 1.0);
    let counts: Vec<_> = central
        .map(|(_, rows)| rows.iter().filter(|row| event.hits.layer[row.hit_id as usize] == 1).count() as u32)
        .collect();
    let cover = 32.0 * 16.2 * 0.25f64.cos() / (std::f64::consts::TAU * 68.0) * 64.8 / 62.5;
    assert_near("hits in the layer", mean(counts.iter().copied()), cover, 0.03);
    assert!(!counts.contains(&0));
}

#[test]
fn dead_modules_give_no_hit_in_any_event() {
    let alive = |settings: &str| -> BTreeSet<u32> {
        let simulator = simulator("cms-pixel", "muons", &only(&format!("physics.noise=30 {settings}"))).1;
        (0..3).flat_map(|number| simulator.event(number).hits.module).collect()
    };
    let all = alive("");
    assert!(all.len() == 1856);
    assert!(all.difference(&alive("defects.dead_modules=[3,1855]")).eq(&[3, 1855]));
    let fewer = alive("defects.dead_fraction=0.2");
    assert_near("alive", fewer.len() as f64 / 1856.0, 0.8, 0.04);
    assert!(fewer != alive("defects.dead_fraction=0.2 defects.seed=1"));
}

#[test]
fn a_misaligned_module_moves_all_its_hits_alike() {
    let simulator = simulator("cms-pixel", "muons", &only("gun.count=3000 defects.shift=0.1")).1;
    let mut shifts = std::collections::BTreeMap::new();
    for event in [0, 1].map(|number| simulator.event(number)) {
        for (hit, truth) in (0..event.hits.rows()).map(|row| (event.hits.row(row), event.truth.row(row))) {
            let shift = Vec3::new(hit.x, hit.y, hit.z).as_dvec3() - position(&truth);
            assert!(shifts.entry(hit.module).or_insert(shift).distance(shift) < 1e-3);
        }
    }
    assert_near("shifts", rms(shifts.values().flat_map(|shift| shift.to_array())), 0.1, 0.04);
    // A turn moves a point by its angle times the lever arm: here u, which is flat within 8.1 mm, and the depth.
    let event = shoot("cms-pixel", "gun.count=3000 gun.eta_min=-1 gun.eta_max=1 defects.rotation=0.01");
    let along_z = (0..event.hits.rows()).map(|row| event.hits.z[row] - event.truth.tz[row]);
    assert_near("turns", rms(along_z), 0.01 * 8.1 / 3f64.sqrt(), 0.12);
}

fn a_looper_comes_back_through_the_layers() {
    // Its circle is 140 mm wide, and it takes 3 turns to leave the barrel.
    let gun = format!("{} gun.eta_min=0.2 gun.eta_max=0.2", beam_of(50, 211, 0.08));
    let event = shoot("cms-pixel", &format!("{gun} physics.loopers=true"));
    for (particle, rows) in trajectories(&event) {
        for row in rows.iter().filter(|row| row.tz < 260.0) {
            let half_turns = f64::from(row.tz) / 0.2f64.sinh() / (std::f64::consts::PI * 0.08 / 1.142_57e-3);
            assert_eq!(row.leg, half_turns as u32);
        }
        assert!(particle.n_hits > 12);
    }
    assert!(shoot("cms-pixel", &gun).truth.leg.iter().all(|leg| *leg == 0));
}

fn a_solenoid_conserves_the_canonical_angular_momentum() {
    let (detector, simulator) = simulator("trackml", "muons", &only("gun.count=300 gun.pt_min=0.3 beam.sigma_xy=0"));
    let field = &detector.description.field;
    let mut least_field = f64::MAX;
    for (particle, rows) in trajectories(&simulator.event(0)) {
        for (at, p) in
            rows.iter().map(|row| (position(row), momentum(row))).filter(|(at, _)| at.truncate().length() < 400.0)
        {
            // The flux through the circle, over 2 pi. Bz is a parabola in r, so this is exact.
            let r = at.truncate().length();
            let flux = 0.5 * r * r * field.at(r / 2f64.sqrt(), at.z)[1];
            let canonical = at.truncate().perp_dot(p.truncate()) + f64::from(particle.charge) * 0.299_792_458e-3 * flux;
            // The model's Br is of first order in r, which leaves this much.
            assert!(canonical.abs() < 1e-4 + 0.02 * 0.299_792_458e-3 * flux, "{canonical} at {at}");
            assert!((p.length() / first_momentum(&particle).length() - 1.0).abs() < 1e-5);
            least_field = least_field.min(field.at(r, at.z)[1]);
        }
    }
    assert!(least_field < 1.5, "{least_field}");
}

#[test]
fn a_map_of_the_solenoid_gives_its_hits_and_travels_in_run_json() {
    let (shell, (detector, exact)) = (Shell::new(), simulator("trackml", "muons", &only("")));
    let node = |(r, z): (i32, i32)| {
        let [br, bz] = detector.description.field.at(r.into(), z.into());
        format!("{z},{r},{br},{bz}\n")
    };
    let nodes = (-100..=100).flat_map(|z| (0..=36).map(move |r| (30 * r, 30 * z)));
    shell.write("in/map.csv", &("z,r,br,bz\n".to_owned() + &nodes.map(node).collect::<String>()));
    shell.write("in/mapped.toml", "extends = 'trackml'\nfield.map = 'map.csv'\n");
    let hits_with = |detector: &str, settings: &str| shoot(detector, settings).hits;
    let (mapped, exact) = (hits_with(shell.path("in/mapped.toml").to_str().unwrap(), ""), exact.event(0).hits);
    assert!(mapped.module == exact.module);
    assert!(mapped.x != exact.x);
    assert!(mapped.x.iter().zip(&exact.x).all(|(a, b)| (a - b).abs() < 0.05));
    assert!(hits_with("trackml", "field.uniform=2").module != exact.module);
    // A map replaces the uniform field of the detector that it is set on.
    let on_cms = simulator("cms-pixel", "muons", &format!("field.map={}", shell.path("in/map.csv").display())).0;
    assert_near("central field", on_cms.description.field.central(), 1.993, 0.002);
    shell.ok("simulate --detector in/mapped.toml --scenario muons --events 1 -o sim");
    std::fs::remove_file(shell.path("in/map.csv")).unwrap();
    shell.ok("reconstruct sim --backend cpu -o reco");
}

#[test]
fn a_bad_field_map_is_refused() {
    let shell = Shell::new();
    let good = "r,z,br,bz\n0,-600,0,2\n0,600,0,2\n200,-600,0,2\n200,600,0,2\n";
    let cases: [(&str, &str, &[&str]); 7] = [
        ("br,bz", "br,b", &["map.csv:1", "`bz`"]),
        ("0,600,0,2", "0,600,0,two", &["map.csv:3", "`bz`", "two"]),
        ("0,600,0,2", "0,600,0", &["map.csv:3", "3 fields"]),
        ("200,600", "200,-600", &["map.csv:5", "also at map.csv:4"]),
        ("200,600,0,2\n", "", &["map.csv", "r = 200, z = 600 is missing"]),
        ("200,", "20,", &["field.map", "layer `B1`"]),
        (",2\n", ",20000\n", &["field.map.bz"]),
    ];
    for (old, new, words) in cases {
        shell.write("map.csv", &good.replace(old, new));
        shell.refused("simulate --set field.map=map.csv -o out", words);
    }
    shell.refused("simulate --set field.map=gone.csv -o out", &["gone.csv"]);
}

#[test]
fn an_impossible_detector_is_refused_by_key() {
    let shell = Shell::new();
    let cases = [
        ("cms-pixel", "layers.B2.barrel.radius=30", "overlaps `B1`"),
        ("cms-pixel", "layers.B4.barrel.radius=90", "from the inside out"),
        ("cms-pixel", "layers.F1+.disk.z=200", "overlaps `B2`"),
        ("cms-pixel", "layers.F2-.disk.z=-325", "overlaps `F1-`"),
        ("cms-pixel", "layers.F3+.disk.z=358", "in order of z"),
        ("cms-pixel", "layers.B1.barrel.half_length=-5", "not -5"),
        ("cms-pixel", "layers.B1.barrel.tilt=15", "not 15"),
        ("cms-pixel", "sensors.disk.half_u=-1", "above 0"),
        ("cms-pixel", "sensors.disk.substance=cheese", "silicon"),
        ("cms-pixel", "world.radius=-100", "not -100"),
        ("cms-pixel", "defects.dead_modules=[1856]", "only 0 to 1855"),
        ("cms-pixel", "defects.shift=-1", "not -1"),
        ("alice-tpc", "tpc.pad_rows.1.x=900", "not overlap"),
        ("alice-tpc", "tpc.pad_rows.0.pad_width=-4", "not -4"),
        ("alice-tpc", "tpc.drift_length=0", "not 0"),
        ("alice-tpc", "tpc.edge_gap=149", "no room"),
        ("alice-tpc", "tpc.sectors_per_side=2", "not 2"),
        ("alice-tpc", "tpc.gas.density=0", "not 0"),
        ("alice-tpc", "defects={shift=1}", "has none"),
    ];
    for (detector, assignment, cause) in cases {
        let key = assignment.split('=').next().unwrap();
        shell.refused(&format!("simulate --detector {detector} --set {assignment} -o out"), &[key, cause]);
    }
    let text = shell.ok("config cms-pixel").replace("radius = 109.0", "radius = 69.0");
    let line = 1 + text.lines().position(|line| line.contains("radius = 69.0")).unwrap();
    shell.write("bad.toml", &text);
    shell.refused("simulate --detector bad.toml -o out", &[&format!("bad.toml:{line}:"), "overlaps"]);
    assert!(!shell.path("out").exists());
}

on_both_backends!(a_looper_comes_back_through_the_layers, a_solenoid_conserves_the_canonical_angular_momentum);
