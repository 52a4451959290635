//! Triplet seeding and the Kalman follower, on simulated events.

mod cores;
mod dead;
mod displaced;
mod events;
mod loopers;
mod strips;

use std::collections::BTreeSet;

use helixa_core::hits::Hits;
use helixa_core::results::Seeds;
use helixa_core::schedule::Placement;
use helixa_core::table::Table;

use crate::common::{
    Found, OUTPUTS, Rig, Shell, assert_within, backends, barrel_track, cpu, gpu, invented_detector, pieces,
};
use crate::faults::twins::{Precision, Snapshot, faults_between};

const LIGHT: &str = "collisions.pileup=4";
const BARRELS: [&str; 10] = ["PB1", "PB2", "PB3", "PB4", "SB1", "SB2", "SB3", "SB4", "LB1", "LB2"];

fn trackml(chain: &str, settings: &[&str]) -> Rig {
    Rig::on("trackml", chain, settings)
}

fn seeds(rig: &Rig, placement: &Placement, events: &[Hits]) -> Seeds {
    let mut slot = rig.slot(placement, &["seeds"]);
    slot.run(&pieces(events)).unwrap();
    slot.get::<Seeds>().unwrap().clone()
}

/// Each seed as its event and its hits.
fn hit_triples(seeds: &Seeds) -> BTreeSet<(usize, [u32; 3])> {
    let rows = (0..seeds.events()).flat_map(|event| seeds.event(event).map(move |row| (event, row)));
    rows.map(|(event, row)| (event, [seeds.bottom[row], seeds.middle[row], seeds.top[row]])).collect()
}

#[test]
fn the_seeders_twins_agree_in_any_batch() {
    let Some(gpu) = gpu() else { return };
    let with_z_bins =
        ["collisions.pileup=20", "seeds.max_gap=100", "seeds.neighbour_bins=2", "confirmation.forward.tops_inside=1"];
    for (chain, settings) in
        [("seeds-acts", &with_z_bins[..1]), ("seeds-sycl", &with_z_bins[..1]), ("seeds-confirm", &with_z_bins)]
    {
        let mut rig = trackml(chain, settings);
        let mut events = rig.hits("ttbar-pu50", 0..2);
        events.insert(1, Hits::from_iter([]));
        let (expected, found) = (seeds(&rig, &cpu(), &events), seeds(&rig, &gpu, &events));
        let rows = |seeds: &Seeds| (0..seeds.rows()).map(|row| seeds.row(row)).collect::<Vec<_>>();
        let same = hit_triples(&expected).intersection(&hit_triples(&found)).count();
        assert!(same > 1000, "{chain}: {same}");
        assert!(1000 * same >= 999 * found.rows().max(expected.rows()), "{chain}: {same} of {}", found.rows());
        let [expected_copy, found_copy] = [&expected, &found].map(|seeds| Snapshot::of(&[seeds]));
        let faults = faults_between(chain, &expected_copy, &found_copy, Precision::of_stage("seeds"));
        assert!(faults.is_empty(), "{faults:#?}");
        assert_eq!(rows(&seeds(&rig, &gpu, &events[2..])), rows(&found)[found.event(2)], "{chain}");
    }
}

#[test]
fn the_followers_twins_agree_and_batches_change_no_bit() {
    let shell = Shell::new();
    shell.write("grid.toml", "extends = 'seeds-confirm'\nstages = ['seeds', 'follow', 'kalman_fit', 'load_tracks', 'vertices']\nfollow.passes = [{ min_pt = 0.2 }]");
    for chain in ["triplet", "ca-follow", shell.path("grid.toml").to_str().unwrap()] {
        let mut rig = trackml(chain, &[LIGHT]);
        let mut events = rig.hits("ttbar-pu50", 0..3);
        // Repeated hits make ties, and nearly empty events must leave no trace.
        events[0] =
            (0..events[0].rows()).chain((0..events[0].rows()).step_by(50)).map(|row| events[0].row(row)).collect();
        events.splice(1..1, [Hits::from_iter([]), Hits::from_iter([events[0].row(0)])]);
        let expected = rig.reconstruct(&cpu(), &events);
        assert!(expected.tracks.rows() > 500);
        assert!(expected.tracks.event(1).is_empty());
        assert!(expected.tracks.event(2).is_empty());
        for placement in backends() {
            let mut slot = rig.slot(&placement, &OUTPUTS);
            let (whole, mut joined) = (Found::by(&mut slot, &events), Found::default());
            events.chunks(2).for_each(|batch| joined.append(&Found::by(&mut slot, batch)));
            assert!(joined == whole, "{chain}: {}", whole.agreement(&expected));
            assert!(whole.agreement(&expected) >= 0.999, "{chain}: {}", whole.agreement(&expected));
            let [expected, found] = [&expected, &whole].map(|all| Snapshot::of(&[&all.tracks, &all.track_hits]));
            let faults = faults_between(chain, &expected, &found, Precision::KALMAN);
            assert!(faults.is_empty(), "{faults:#?}");
        }
    }
}

#[test]
fn tracks_and_their_errors_are_right_in_the_solenoid() {
    let shell = Shell::new();
    let forward = "--set gun.eta_min=-3 --set gun.eta_max=3 --set gun.pt_min=0.9 --set physics.scattering_tails=false --set kalman.field_error=0";
    shell.ok(&format!("run --detector trackml --chain triplet --scenario muons --events 20 {forward} --backend cpu --format csv --no-report -o out"));
    let pulls = ["qopt_pull", "d0_pull", "z0_pull"].map(|name| (name, 0.85, 1.15));
    let figures = shell.json("evaluate out/sim out/reco --json --no-report");
    assert_within(
        &figures,
        &[
            ("acts_efficiency", 99.0, 100.0),
            ("acts_fake", 0.0, 0.5),
            ("pt_bias", -0.1, 0.1),
            ("pt_resolution", 0.5, 2.0),
        ],
    );
    assert_within(&figures, &pulls);
    let header = shell.read("out/reco/tracks.csv").lines().next().unwrap().to_owned();
    let of_fit = header.split(',').filter(|name| !name.contains("ip_"));
    assert_eq!(of_fit.filter(|name| name.starts_with("var_") || name.starts_with("cov_")).count(), 15);
}

#[test]
fn the_follower_extends_the_automatons_tracks_and_serves_other_detectors() {
    let shell = Shell::new();
    let invented =
        invented_detector(shell.0.path(), -3.0, 300.0, &[35.0, 70.0, 120.0, 190.0, 270.0], &[360.0, 480.0, 640.0]);
    for (detector, chain, figure) in [
        ("trackml", "ca-follow", "acts_efficiency"),
        ("cms-pixel", "triplet", "efficiency_4_layers"),
        (&invented, "triplet", "efficiency_4_layers"),
    ] {
        let shifted = "--set beam.x=1 --set beam.y=-0.5 --set beam.z=15 --set collisions.pileup=20";
        shell.ok(&format!(
            "run --detector {detector} --chain {chain} --events 6 {shifted} --backend cpu --no-report -o out"
        ));
        assert_within(
            &shell.json("evaluate out/sim out/reco --json --no-report"),
            &[(figure, 90.0, 100.0), ("fake", 0.0, 3.0), ("duplicate", 0.0, 1.0)],
        );
    }
}

#[test]
fn extreme_tracks_are_found_whole_at_the_seam() {
    for field in ["field.uniform=2", "field.uniform=-2"] {
        let rig = trackml("triplet", &[field, "kalman.energy_loss=0"]);
        let layers = BARRELS.map(|name| rig.detector.layer_named(name).unwrap() as u16);
        let cases = [(1e4, std::f64::consts::PI, 10), (f64::INFINITY, 0.0, 10), (-0.4, -1e-8, 10), (0.15, -3.1, 6)];
        let events =
            cases.map(|(pt, phi, count)| Hits::from_iter(barrel_track(&rig.detector, &layers[..count], pt, phi, 0.3)));
        for placement in backends() {
            let tracks = rig.reconstruct(&placement, &events).tracks;
            assert_eq!(tracks.n_hits, cases.map(|(.., count)| count as u32));
            for (row, (pt, ..)) in cases.into_iter().enumerate() {
                let error = f64::from(tracks.charge[row] as f32 / tracks.pt[row]) - 1.0 / pt;
                assert!(error.abs() < 1e-3 * (1.0 + 1.0 / pt.abs()), "{pt} GeV: {:?}", tracks.row(row));
            }
        }
    }
}

#[test]
fn impossible_settings_name_their_key() {
    let shell = Shell::new();
    assert!(shell.ok("config triplet").contains("[pass]"));
    assert!(shell.ok("config tpc").contains("dzdr = 2.5"));
    let cases = [
        ("triplet", "follow.passes.1.min_pt=0"),
        ("triplet", "follow.passes.0.min_tp=1"),
        ("triplet", "follow.passes=[]"),
        ("triplet", "pass.branches=99"),
        ("triplet", "pass.min_pt=5"),
        ("seeds-acts", "seeds.scattering_sigmas=1e22"),
        ("triplet", "field.uniform=0"),
        ("seeds-acts", "seeds.max_r=5000"),
        ("seeds-acts", "seeds.min_gap=400"),
        ("seeds-confirm", "confirmation.forward.radius=-1"),
    ];
    for (chain, change) in cases {
        shell.refused(
            &format!("config --detector trackml --chain {chain} --set {change}"),
            &[change.split('=').next().unwrap()],
        );
    }
}
