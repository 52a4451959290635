//! Clusters that are on several tracks.

use helixa_core::hits::{Hit, Hits};

use super::events::{assert_twins_agree, figures, ideal_rig, through_barrels};
use crate::common::{Rig, Shell, assert_within, backends, cpu};

const JETS: [&str; 4] = ["collisions.signal='jets'", "jets.pt_min=1000", "jets.eta_max=1", "jets.pt_max=1500"];

fn midway(a: Hit, b: Hit) -> Hit {
    Hit { x: 0.5 * (a.x + b.x), y: 0.5 * (a.y + b.y), z: 0.5 * (a.z + b.z), ..a }
}

#[test]
fn two_particles_with_merged_inner_clusters_give_two_whole_tracks_with_wider_errors() {
    const MERGED: usize = 3;
    let rig = ideal_rig(&[]);
    let [plus, minus] = [100.0, -100.0].map(|pt| through_barrels(&rig, pt, 1.0, 0.3));
    let merged = (0..MERGED).map(|layer| midway(plus[layer], minus[layer]));
    let pair = Hits::from_iter(merged.chain(plus[MERGED..].iter().chain(&minus[MERGED..]).copied()));
    let events = [pair, Hits::from_iter(plus)];
    for placement in backends() {
        let tracks = rig.reconstruct(&placement, &events).tracks;
        assert_eq!(tracks.n_hits, [10, 10, 10]);
        assert_eq!(tracks.charge[0], -tracks.charge[1]);
        assert!(tracks.pt.iter().all(|pt| (pt - 100.0).abs() < 3.0), "{:?}", tracks.pt);
        assert!(tracks.var_d0[0].min(tracks.var_d0[1]) > 2.0 * tracks.var_d0[2], "{:?}", tracks.var_d0);
    }
    let unshared = ideal_rig(&["follow.core_runs=0"]).reconstruct(&cpu(), &events[..1]).tracks;
    assert_eq!(unshared.n_hits.iter().sum::<u32>(), 17);
}

#[test]
fn the_pass_for_cores_finds_more_of_a_jet() {
    let shell = Shell::new();
    let jets = format!("--detector cms-pixel --scenario pp --events 20 --set {}", JETS.join(" --set "));
    let [with, without] = ["", "--set follow.core_runs=0"].map(|option| figures(&shell, &format!("{jets} {option}")));
    let of_others = |name: &str| without[name].as_f64().unwrap();
    let least_efficiency = of_others("efficiency_4_layers") + 3.0;
    assert_within(&with, &[("efficiency_4_layers", least_efficiency, 100.0), ("fake", 0.0, 1.0)]);
}

/// A core has many choices of nearly equal odds, and rounding decides a few of them.
#[test]
fn the_twins_agree_in_jets() {
    let mut rig = Rig::on("trackml", "triplet", &JETS);
    let events = rig.hits("pp", 0..4);
    assert_twins_agree(&rig, &events, 0.99);
}
