//! Modules that are known to be dead make no holes.

use helixa_core::schedule::Placement;

use super::events::{assert_twins_agree, figures};
use crate::adapting::barrels::Barrels;
use crate::common::{Rig, Shell, assert_within, backends};

#[test]
fn a_known_dead_module_stands_in_for_a_hit() {
    let shell = Shell::new();
    shell.write("barrels.toml", &Barrels::at(&[30.0, 60.0, 100.0, 150.0]).toml());
    let muons = "--detector barrels.toml --scenario muons --set gun.count=20 --set gun.eta_min=-1 --set gun.eta_max=1 \
        --events 20 --set defects.dead_fraction=0.1";
    // A third of the muons cross a dead module, and most of those keep three layers.
    assert_within(&figures(&shell, muons), &[("efficiency_3_layers", 0.0, 80.0)]);
    let known = figures(&shell, &format!("{muons} --set defects.known=true"));
    assert_within(&known, &[("efficiency_3_layers", 95.0, 100.0), ("fake", 0.0, 1.0)]);
}

/// With this price of a hole, the cellular automaton keeps no track that has one.
#[test]
fn a_known_dead_module_costs_the_automaton_no_evidence() {
    let tracks = |known: &str, placement: &Placement| {
        let settings =
            ["defects.dead_fraction=0.15", "selection.per_hole=30", "gun.eta_min=-1", "gun.eta_max=1", known];
        let mut rig = Rig::new("ca", &settings);
        let events = rig.hits("muons", 0..3);
        rig.reconstruct(placement, &events).tracks.n_hits.iter().filter(|hits| **hits == 3).count()
    };
    for placement in backends() {
        let [unknown, known] = ["defects.known=false", "defects.known=true"].map(|known| tracks(known, &placement));
        assert!(unknown < 10 && known > 50, "{unknown} and {known}");
    }
}

#[test]
fn the_twins_agree_among_dead_modules() {
    let mut rig = Rig::on("trackml", "triplet", &["defects.dead_fraction=0.2", "defects.known=true"]);
    let events = rig.hits("muons", 0..2);
    assert_twins_agree(&rig, &events, 1.0);
}
