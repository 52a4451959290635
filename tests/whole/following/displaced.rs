//! Tracks that start far from the beam, or that have a kink.

use glam::Vec2;
use helixa_core::hits::{Hit, Hits};

use super::events::{assert_twins_agree, figures, ideal_rig, through_barrels};
use crate::common::{Rig, Shell, assert_within, backends, cpu};

/// Slow, heavy particles, whose muons start anywhere in the tracker and point far from the beam.
const FAR_DECAYS: [&str; 7] = [
    "minbias.dn_deta=0",
    "collisions.signal='displaced'",
    "displaced.count=6",
    "displaced.ctau=150",
    "displaced.pt_min=10",
    "displaced.pt_max=20",
    "displaced.eta_max=0.5",
];

#[test]
fn muons_from_far_decays_are_found_while_four_layers_remain() {
    let shell = Shell::new();
    let decays = format!("--detector trackml --scenario muons --events 30 --set {}", FAR_DECAYS.join(" --set "));
    let found = figures(&shell, &decays);
    assert_within(&found, &[("efficiency_4_layers", 95.0, 100.0), ("fake", 0.0, 1.0), ("duplicate", 0.0, 1.0)]);
    let through_beam = figures(&shell, &format!("{decays} --set follow.passes.5.min_score=1000"));
    assert_within(&through_beam, &[("efficiency_4_layers", 0.0, 70.0)]);
}

#[test]
fn the_twins_agree_on_far_decays() {
    let mut rig = Rig::on("trackml", "triplet", &FAR_DECAYS);
    let events = rig.hits("muons", 0..10);
    assert_twins_agree(&rig, &events, 1.0);
}

/// Turns the hits after the fourth about it, which is what a kink there does to a track that keeps its momentum.
fn kinked(mut hits: Vec<Hit>, angle: f32) -> Hits {
    let pivot = Vec2::new(hits[3].x, hits[3].y);
    for hit in &mut hits[4..] {
        [hit.x, hit.y] = (pivot + Vec2::from_angle(angle).rotate(Vec2::new(hit.x, hit.y) - pivot)).to_array();
    }
    Hits::from_iter(hits)
}

#[test]
fn a_hadron_that_scatters_off_a_nucleus_is_one_track_with_its_momentum() {
    let rig = ideal_rig(&[]);
    let events = [0.025, -0.02].map(|angle| kinked(through_barrels(&rig, 4.0, 1.0, 0.2), angle));
    for placement in backends() {
        let tracks = rig.reconstruct(&placement, &events).tracks;
        assert_eq!(tracks.n_hits, [10, 10]);
        assert!(tracks.pt.iter().all(|pt| (pt - 4.0).abs() < 0.04), "{:?}", tracks.pt);
        assert!(tracks.chi2.iter().all(|chi2| *chi2 < 15.0), "{:?}", tracks.chi2);
    }
    let pieces = ideal_rig(&["follow.kink_chance=0"]).reconstruct(&cpu(), &events).tracks;
    assert_eq!(pieces.n_hits.len(), 4);
}
