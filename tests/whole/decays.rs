//! Secondary vertices.

use std::collections::BTreeSet;

use crate::collisions::figures;
use crate::common::{Shell, assert_within, read_csv};

const JOB: &str = "--detector trackml --chain triplet --keep secondary_vertices";

/// The tracks reach to |eta| = 4 and below 0.1 GeV, where a decay often cannot be told from the collision.
#[test]
fn k0s_are_found_and_pure_at_pile_up_50() {
    let found = figures(&Shell::new(), &format!("{JOB} --scenario ttbar-pu50 --events 6"));
    assert_within(
        &found,
        &[("k0s_efficiency", 55.0, 100.0), ("k0s_purity", 88.0, 100.0), ("k0s_mass_bias_mev", -1.5, 1.5)],
    );
}

#[test]
fn b_jets_get_a_vertex_and_light_jets_seldom_do() {
    const EVENTS: usize = 100;
    let shell = Shell::new();
    for (b_fraction, least, most) in [(1, 0.65, 1.0), (0, 0.0, 0.05)] {
        let jets =
            format!("--set collisions.signal=jets --set jets={{count=1,pt_min=50,pt_max=200,b_fraction={b_fraction}}}");
        figures(&shell, &format!("{JOB} --scenario muons {jets} --events {EVENTS}"));
        let vertices = read_csv(&shell.path("out/reco/secondary_vertices.csv"));
        let tagged = BTreeSet::from_iter(vertices.iter().filter(|row| row["pdg"] == "0").map(|row| &row["event"]));
        let share = tagged.len() as f64 / EVENTS as f64;
        assert!((least..=most).contains(&share), "{share} with a b fraction of {b_fraction}");
        let members = read_csv(&shell.path("out/reco/secondary_tracks.csv"));
        assert_eq!(members.len(), vertices.iter().map(|row| row["n_tracks"].parse::<usize>().unwrap()).sum::<usize>());
    }
}

#[test]
fn an_event_with_too_many_tracks_says_so() {
    let ran = Shell::new().run_with(
        &[],
        "run --events 1 --backend cpu --no-report --keep secondary_vertices --set secondary.max_tracks=50",
    );
    assert!(ran.status == Some(0) && ran.err.contains("`secondary.max_tracks`"), "{}", ran.err);
}
