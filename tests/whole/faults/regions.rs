//! A work limit gives up only the region that explodes, and does so alike on both backends.

use super::events::{Event, PLAIN, Particle, spray};
use super::explosions::{bent_doublets, kinked_doublets, two_stacks};
use super::subject::{Subject, name_of, subject};
use crate::common::{cpu, gpu};

type Crowd = fn(&Subject) -> Event;

fn small_stack(subject: &Subject) -> Event {
    Event::stacked(subject, PLAIN, &[16; 4])
}

/// Its outer hits have more doublets than an ordinary hit.
fn large_stack(subject: &Subject) -> Event {
    Event::stacked(subject, PLAIN, &[140, 6, 2])
}

/// Each limit is lowered until the crowd exceeds it. The particles elsewhere must come out as they do alone.
fn assert_spared(chain: &str, cases: &[(&str, &str, Crowd)]) {
    let usual = subject(chain).ideal(1.0, &[]);
    let elsewhere = Event::short(&usual, spray(5, 2).skip(1), if usual.is_for_tpc() { 80 } else { 6 });
    let alone = usual.reconstruct(&cpu(), std::slice::from_ref(&elsewhere)).remove(0);
    assert!(alone.found.len() >= 4, "{alone:?}");
    for &(limit, note, crowd) in cases {
        let limited = usual.with(&Vec::from_iter(limit.split(' ')));
        let events = [elsewhere.and(&crowd(&usual))];
        let outcome = limited.reconstruct(&cpu(), &events).remove(0);
        assert!(outcome.notes.get(note) == Some(&1) && !outcome.is_stopped, "{limit}: {outcome:?}");
        assert!(alone.found.is_subset(&outcome.found), "{limit}: {outcome:?} against {alone:?}");
        if let Some(gpu) = gpu() {
            let twin = limited.reconstruct(&gpu, &events).remove(0);
            let is_same = twin.found == outcome.found && twin.notes == outcome.notes && !twin.is_stopped;
            assert!(is_same, "{limit} on the {}: {twin:?} against {outcome:?}", name_of(&gpu));
        }
    }
}

#[test]
fn the_automaton_spares_the_rest_of_an_event() {
    assert_spared(
        "ca",
        &[
            ("hit_index.max_hits_per_bin=9", "too_many_hits_in_a_bin", small_stack),
            ("doublets.max_per_event=500", "too_many_doublets", large_stack),
            ("doublets.max_per_hit=12", "too_many_doublets", small_stack),
            ("doublets.max_tests_per_hit=12", "too_many_doublets", small_stack),
            ("links.max_links=100", "too_many_links", small_stack),
            ("links.max_million_tests=1", "too_many_links", |subject| kinked_doublets(subject, 63)),
            ("walk.max_steps=20", "too_many_candidates", small_stack),
            // The fishbone would leave only one copy of each cell.
            ("walk.max_candidate_hits=5000 fishbone.enabled=false", "too_many_candidates", small_stack),
        ],
    );
}

#[test]
fn the_seeder_spares_the_rest_of_an_event() {
    assert_spared(
        "seeds-acts",
        &[
            ("seeds.max_points_per_bin=30", "too_many_space_points_in_a_bin", small_stack),
            ("seeds.max_doublets_per_hit=12", "too_many_seed_doublets", small_stack),
            ("seeds.max_doublets=500", "too_many_seed_doublets", large_stack),
            ("seeds.max_triplets_per_doublet=12", "too_many_triplets", small_stack),
            ("seeds.max_triplets=500", "too_many_triplets", small_stack),
            ("seeds.max_million_tests=1", "too_many_triplets", |subject| bent_doublets(subject, 63)),
        ],
    );
}

#[test]
fn the_follower_spares_the_rest_of_an_event() {
    assert_spared("triplet", &[("follow.max_hits_per_cell=12", "too_many_hits_in_a_cell", small_stack)]);
}

#[test]
fn the_chamber_spares_the_rest_of_an_event() {
    assert_spared(
        "tpc",
        &[
            ("tpc_grid.max_clusters_per_bin=12", "too_many_clusters_in_a_bin", small_stack),
            ("tpc.max_million_tests=1", "too_many_neighbours", |subject| two_stacks(subject, &[60; 9])),
        ],
    );
}

/// The particles are 1.5 mrad apart, so each doublet is linked with many others. Their hits have no modules, so
/// the fishbone would take neighbours for one particle.
#[test]
fn a_walk_that_is_cut_short_keeps_the_best_paths() {
    let limited = subject("ca").ideal(1.0, &[]).with(&[
        "walk.max_steps=20",
        "fishbone.enabled=false",
        "fishbone.find_overlaps=false",
    ]);
    let jet = (0..25).map(|index| Particle {
        pt: 50.0,
        phi: PLAIN.phi + 0.0015 * f64::from(index % 5),
        cot: PLAIN.cot + 0.0015 * f64::from(index / 5),
        ..PLAIN
    });
    let events = [Event::of(&limited, jet)];
    for placement in crate::common::backends() {
        let outcome = limited.reconstruct(&placement, &events).remove(0);
        assert!(outcome.notes.contains_key("too_many_candidates"), "{outcome:?}");
        let is_one_particle = |hits: &&Vec<u32>| hits.len() >= 4 && hits.iter().all(|hit| hit / 4 == hits[0] / 4);
        assert_eq!(outcome.found.iter().filter(is_one_particle).count(), 25, "{:?}", outcome.found);
    }
}
