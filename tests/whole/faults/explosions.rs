//! Work limits: each is reached, none by a real event, and no pathological event harms another.

use std::cell::RefCell;
use std::collections::BTreeSet;

use helixa_core::hits::{Hit, TpcHit};
use helixa_core::results::ListedTrack;
use helixa_core::schedule::Placement;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::events::{Event, PLAIN, Particle, spray};
use super::subject::{Product, Subject, for_every_chain, is_software, name_of, subject};
use crate::common::{Shell, backends, cpu, gpu};

type Trigger = fn(&Subject) -> Event;

/// Each limit with a low value, its name in `run.json`, the stage that applies it, and an event that passes it.
const LIMITS: [(&str, u32, &str, &str, Trigger); 26] = [
    ("hit_index.max_hits_per_bin", 9, "too_many_hits_in_a_bin", "hit_index", stack),
    ("doublets.max_per_event", 500, "too_many_doublets", "doublets", stack),
    ("doublets.max_per_hit", 12, "too_many_doublets", "doublets", stack),
    ("doublets.max_tests_per_hit", 12, "too_many_doublets", "doublets", stack),
    ("links.max_cells", 100, "too_many_links", "links", stack),
    ("links.max_links", 100, "too_many_links", "links", stack),
    ("links.max_million_tests", 1, "too_many_links", "links", |subject| kinked_doublets(subject, 63)),
    ("fishbone.max_million_tests", 1, "too_many_rival_cells", "fishbone", |subject| {
        Event::stacked(subject, PLAIN, &[600, 4, 1])
    }),
    ("walk.max_steps", 8, "too_many_candidates", "walk", stack),
    ("walk.max_candidate_hits", 150, "too_many_candidates", "walk", one_slope),
    ("seeds.max_points_per_bin", 30, "too_many_space_points_in_a_bin", "seeds", stack),
    ("seeds.max_doublets_per_hit", 12, "too_many_seed_doublets", "seeds", stack),
    ("seeds.max_doublets", 500, "too_many_seed_doublets", "seeds", stack),
    ("seeds.max_triplets_per_doublet", 12, "too_many_triplets", "seeds", stack),
    ("seeds.max_triplets", 500, "too_many_triplets", "seeds", stack),
    ("seeds.max_million_tests", 1, "too_many_triplets", "seeds", |subject| bent_doublets(subject, 63)),
    ("follow.max_hits", 8, "tracks_at_max_hits", "follow", |subject| Event::of(subject, [PLAIN])),
    ("follow.max_tries", 100, "searches_cut_short", "follow", |subject| {
        Event::stacked(subject, PLAIN, &[1, 1, 1, 1, 120])
    }),
    ("follow.max_thousand_tries", 1, "too_many_seed_tries", "follow", |subject| {
        Event::stacked(subject, PLAIN, &[40, 3, 40])
    }),
    ("follow.max_hits_per_cell", 12, "too_many_hits_in_a_cell", "follow", stack),
    ("tpc_grid.max_clusters_per_bin", 12, "too_many_clusters_in_a_bin", "tpc_grid", stack),
    ("tpc.max_million_tests", 1, "too_many_neighbours", "tpc_links", |subject| two_stacks(subject, &[60; 9])),
    ("tpc_merge.max_pieces_per_bin", 12, "too_many_pieces", "tpc_merge", one_slope),
    ("tpc_merge.max_million_tests", 1, "too_many_pieces", "tpc_merge", halves),
    ("vertex.max_tracks_per_bin", 20, "too_many_tracks_in_a_bin", "vertices", one_slope),
    ("vertex.max_million_tests", 1, "too_many_near_tracks", "vertices", |subject| {
        Event::short(subject, spray(2200, 37), 6)
    }),
];

/// These end a search, and not its event.
const SOFT: [&str; 2] = ["tracks_at_max_hits", "searches_cut_short"];

/// With their events above, these give up only a region. `regions` checks what they spare.
const REGIONAL: [&str; 15] = [
    "follow.max_hits_per_cell",
    "hit_index.max_hits_per_bin",
    "doublets.max_per_hit",
    "doublets.max_tests_per_hit",
    "links.max_links",
    "links.max_million_tests",
    "fishbone.max_million_tests",
    "walk.max_steps",
    "seeds.max_points_per_bin",
    "seeds.max_doublets_per_hit",
    "seeds.max_triplets_per_doublet",
    "seeds.max_triplets",
    "seeds.max_million_tests",
    "tpc_grid.max_clusters_per_bin",
    "tpc.max_million_tests",
];

fn stack(subject: &Subject) -> Event {
    Event::stacked(subject, PLAIN, &[16; 4])
}

fn one_slope(subject: &Subject) -> Event {
    Event::short(subject, spray(60, 1), 40)
}

/// 63 times `outer` doublets, each with 256 partners of which none is aligned with it.
pub fn kinked_doublets(subject: &Subject, outer: usize) -> Event {
    Event::stacked(subject, PLAIN, &[256, 63]).and(&Event::stacked(
        subject,
        Particle { z0: 5.0, ..PLAIN },
        &[0, 0, outer],
    ))
}

/// 63 times `bottoms` doublets, each with 256 tops of the right slope that bend too much.
pub fn bent_doublets(subject: &Subject, bottoms: usize) -> Event {
    let aside = |copies: &[usize]| Event::stacked(subject, Particle { phi: PLAIN.phi + 0.02, ..PLAIN }, copies);
    Event::stacked(subject, PLAIN, &[0, 63]).and(&aside(&[bottoms, 0, 256]))
}

/// In neighbouring bins of a TPC.
pub fn two_stacks(subject: &Subject, copies: &[usize]) -> Event {
    Event::stacked(subject, PLAIN, copies).and(&Event::stacked(subject, Particle { z0: 25.0, ..PLAIN }, copies))
}

/// Tracks of one slope, each in two pieces.
fn halves(subject: &Subject) -> Event {
    let whole = Event::short(subject, spray(130, 1), 75);
    whole.filter(|row| !(25..45).contains(&whole.layer(row)))
}

fn limits_of(subject: &Subject) -> impl Iterator<Item = (&'static str, u32, &'static str, &'static str, Trigger)> {
    LIMITS.into_iter().filter(|limit| subject.has_stage(limit.3))
}

fn value_of(subject: &Subject, key: &str) -> i64 {
    let (section, key) = key.split_once('.').unwrap();
    subject.settings.iter().find(|resolved| resolved.section == section).unwrap().values[key].as_integer().unwrap()
}

#[test]
fn every_work_limit_marks_its_event_and_spares_the_others() {
    let tested = RefCell::new(BTreeSet::new());
    for_every_chain(|subject| {
        for section in &subject.settings {
            let stated = section.docs.iter().filter(|(_, lines)| lines.concat().contains("Work limit"));
            for key in stated.map(|(key, _)| format!("{}.{key}", section.section)) {
                assert!(limits_of(subject).any(|limit| limit.0 == key), "{key} has no case");
            }
        }
        let subject = subject.ideal(1.0, &[]);
        let calm = Event::short(&subject, spray(3, 1), if subject.is_for_tpc() { 80 } else { 6 });
        for (key, value, note, stage, trigger) in limits_of(&subject) {
            // The first chain makes no search that could explode, and the second none for seeds.
            let is_off = stage == "fishbone"
                && subject.chain.settings.get(stage).is_some_and(|section| section.get("enabled").is_some());
            if is_off || (key == "follow.max_thousand_tries" && subject.has_stage("track_seeds")) {
                continue;
            }
            tested.borrow_mut().insert(key);
            let events = [calm.clone(), trigger(&subject), calm.clone()];
            let usual = subject.reconstruct(&cpu(), &events);
            assert!(!usual[0].found.is_empty(), "{key}: {usual:?}");
            assert!(!usual[1].notes.contains_key(note), "{key}: {usual:?}");
            let limited = subject.with(&[format!("{key}={value}")]);
            // The stages before the limit make the same of any value, so they can stay on the CPU.
            let on_cpu: Vec<_> =
                subject.stages.iter().map(|(name, _)| *name).take_while(|name| *name != stage).collect();
            for placement in backends() {
                let slot = &mut limited.slot(&Placement { on_cpu: on_cpu.clone(), ..placement.clone() });
                let [before, marked, after] = limited.run(slot, &events).try_into().unwrap();
                let is_emptied = marked.vertices == 0 && (marked.found.is_empty() || stage == "vertices");
                let must_stop = !SOFT.contains(&note) && !REGIONAL.contains(&key);
                assert!(marked.notes.contains_key(note), "{key} on the {}: {marked:?}", name_of(&placement));
                // An event that gets past this limit may still be stopped by a later stage, as it is without it.
                let is_stopped_anyway = marked.is_stopped && usual[1].is_stopped;
                assert!(
                    marked.is_stopped == must_stop || is_stopped_anyway,
                    "{key} on the {}: {marked:?}",
                    name_of(&placement)
                );
                assert!((is_emptied || !must_stop), "{key} on the {}: {marked:?}", name_of(&placement));
                let alone = limited.run(slot, &events[..1]).remove(0);
                assert!(before == alone, "{key}: {before:?}, {after:?}");
                assert!(after == alone, "{key}: {before:?}, {after:?}");
                assert!(alone.found == usual[0].found, "{key}: {before:?}, {after:?}");
            }
        }
    });
    assert_eq!(tested.into_inner(), BTreeSet::from(LIMITS.map(|(key, ..)| key)), "no chain reached these limits");
}

/// A million comparisons are 3906 units of 256, which is 63 times 62.
#[test]
fn both_backends_count_the_same_comparisons() {
    type Crowd = fn(&Subject, usize) -> Event;
    let cases =
        [("ca", kinked_doublets as Crowd, "too_many_links"), ("seeds-acts", bent_doublets, "too_many_triplets")];
    for (chain, crowd, note) in cases {
        let subject = subject(chain).with(&["links.max_million_tests=1", "seeds.max_million_tests=1"]);
        for placement in backends() {
            let outcomes = subject.reconstruct(&placement, &[crowd(&subject, 62), crowd(&subject, 63)]);
            let is_limited = |event: usize| outcomes[event].notes.contains_key(note);
            assert_eq!([is_limited(0), is_limited(1)], [false, true], "{chain}");
        }
    }
}

#[test]
fn the_busiest_real_events_stay_below_half_of_every_limit() {
    for_every_chain(|subject| {
        let stopping = limits_of(subject).filter(|limit| !SOFT.contains(&limit.2));
        let halved: Vec<_> = stopping.map(|(key, ..)| format!("{key}={}", value_of(subject, key) / 2)).collect();
        let halved = subject.with(&halved);
        let outcome = halved.reconstruct(&cpu(), &[subject.busiest()]).remove(0);
        assert!(!outcome.notes.keys().any(|note| note.starts_with("too_many")), "{outcome:?}");
        assert!(outcome.found.len() > 50, "{outcome:?}");
    });
}

/// The pile is sorted in one loop of more than 65,535 rounds, and is near nothing else.
#[test]
fn an_event_that_a_software_driver_cannot_finish_goes_to_the_cpu() {
    let Some(gpu) = gpu() else { return };
    let bins = [
        "hit_index.max_hits_per_bin",
        "seeds.max_points_per_bin",
        "follow.max_hits_per_cell",
        "tpc_grid.max_clusters_per_bin",
        "vertex.max_tracks_per_bin",
    ];
    for_every_chain(|subject| {
        let subject = subject.ideal(1.0, &[]).with(&bins.map(|key| format!("{key}=70000")));
        let pile = Event::stacked(&subject, Particle { phi: 1.25, cot: -0.9, z0: -50.0, ..PLAIN }, &[66_000]);
        let calm = [3, 4].map(|count| Event::of(&subject, spray(count, 2)));
        let events = [calm[0].clone(), calm[0].and(&pile), calm[1].clone()];
        let (mut engine, twin) = (subject.engine(&gpu, 1), subject.reconstruct(&cpu(), &events[1..2]).remove(0));
        let (mut outcomes, _) = subject.process(&mut engine, &events, events.len());
        let dense = outcomes.remove(1);
        assert_eq!(dense.notes.contains_key("events_left_to_the_cpu"), is_software(&gpu), "{dense:?}");
        assert!(dense.found == twin.found, "{dense:?} against {twin:?}");
        assert!(dense.is_stopped == twin.is_stopped, "{dense:?} against {twin:?}");
        // The pile has so many tracks at one z that it passes another work limit.
        assert_eq!(twin.found.is_empty(), subject.product == Product::Vertices, "{twin:?}");
        assert!(!outcomes[0].found.is_empty());
        assert!(outcomes == subject.process(&mut engine, &calm, 2).0);
    });
}

/// The last of them must reach a work limit.
fn pathological(subject: &Subject) -> Vec<Event> {
    let random = &mut Pcg64::seed_from_u64(8);
    let mut within = |width: f64| random.random_range(-0.5..0.5) * width;
    let jet = Vec::from_iter((0..200).map(|_| Particle {
        pt: 50.0,
        phi: PLAIN.phi + within(0.028),
        cot: PLAIN.cot + within(0.028),
        ..PLAIN
    }));
    let mut events = vec![Event::short(subject, jet, 20)];
    let mut shift = |width: f64| within(width) as f32;
    // 7,000 hits in a square centimetre, on one layer.
    events.push(
        match Event::stacked(
            subject,
            Particle { phi: 0.0, pt: if subject.is_for_tpc() { -0.5 } else { 50.0 }, ..PLAIN },
            &[0, 7000],
        ) {
            Event::Hits(hits) => Event::Hits(
                (0..7000)
                    .map(|row| hits.row(row))
                    .map(|hit| Hit { y: hit.y + shift(10.0), z: hit.z + shift(10.0), ..hit })
                    .collect(),
            ),
            Event::Clusters(clusters) => Event::Clusters(
                (0..7000)
                    .map(|row| clusters.row(row))
                    .map(|hit| TpcHit { y: hit.y + shift(10.0), z: hit.z + shift(10.0), ..hit })
                    .collect(),
            ),
            Event::Tracks(list) => {
                Event::Tracks((0..7000).map(|row| ListedTrack { z0: shift(10.0), ..list.row(row) }).collect())
            }
        },
    );
    events.push(Event::stacked(
        subject,
        PLAIN,
        &[if subject.product == Product::Vertices { 16_000 } else { 1000 }; 12],
    ));
    events
}

#[test]
#[cfg(target_os = "linux")]
fn pathological_events_end_within_a_cap_and_leave_the_others_as_they_are() {
    const KILOBYTES: u64 = 3 << 20;
    // A software driver takes up to minutes to reach the default limits.
    const LOWER_LIMITS: [&str; 7] = [
        "doublets.max_per_event=250000",
        "links.max_links=100000",
        "fishbone.max_million_tests=1",
        "seeds.max_doublets=100000",
        "follow.max_tries=500",
        "vertex.max_million_tests=1",
        "vertex.max_tracks_per_bin=10000",
    ];
    for_every_chain(|subject| {
        let (shell, bad) = (Shell::new(), pathological(subject));
        let write = |name: &str, events: &[(usize, &Event)], is_shuffled: bool| {
            let mut lines: Vec<_> = events.iter().flat_map(|(number, event)| event.csv(*number).1).collect();
            if is_shuffled {
                lines.shuffle(&mut Pcg64::seed_from_u64(3));
            }
            shell.write(name, &format!("{}\n{}\n", events[0].1.csv(0).0, lines.join("\n")));
        };
        let calm = [(0, &subject.busy[0]), (bad.len() + 1, &subject.busy[1])];
        write("calm.csv", &calm, false);
        write("mixed.csv", &Vec::from_iter(calm.into_iter().chain((1..).zip(&bad))), true);
        let lower = LOWER_LIMITS
            .iter()
            .filter(|limit| subject.settings.iter().any(|section| limit.starts_with(&format!("{}.", section.section))));
        let lower: String = lower.map(|limit| format!("--set {limit} ")).collect();
        let mut runs = Vec::from_iter(backends().map(|placement| (placement, "")));
        if let Some((software, _)) = runs.pop_if(|(placement, _)| is_software(placement)) {
            runs.extend([(cpu(), lower.as_str()), (software, lower.as_str())]);
        }
        let mut limited = Vec::new();
        for (index, (placement, limits)) in runs.into_iter().enumerate() {
            // A software driver also compiles within that time.
            let (backend, seconds) = (name_of(&placement), if placement.gpu.is_some() { 200 } else { 20 });
            let run = |input: &str, options: &str| {
                let chain =
                    format!("--detector {} --chain {} --backend {backend}", subject.detector_name, subject.name);
                let line =
                    format!("reconstruct {input}.csv {chain} {limits} {options} --format csv -o {input}-{index}");
                let ran = shell.run_capped(KILOBYTES, seconds, &line);
                assert_eq!(ran.status, Some(0), "{line}: {}", ran.err);
                serde_json::from_str::<serde_json::Value>(&shell.read(&format!("{input}-{index}/run.json"))).unwrap()
            };
            let (alone, mixed) = (run("calm", "--threads 1 --batch 1"), run("mixed", "--threads 2 --batch 8"));
            assert_eq!(mixed["device"].as_str().unwrap().contains("software"), is_software(&placement));
            for file in alone["files"].as_array().unwrap().iter().map(|file| file.as_str().unwrap()) {
                let [alone, mixed] = ["calm", "mixed"].map(|input| shell.read(&format!("{input}-{index}/{file}")));
                let is_bad = |line: &&str| {
                    line.split(',').next().unwrap().parse().is_ok_and(|event| (1..=bad.len()).contains(&event))
                };
                assert!(alone.lines().count() > 2, "{file} on the {backend}");
                assert!(mixed.lines().filter(|line| !is_bad(line)).eq(alone.lines()), "{file} on the {backend}");
            }
            let reasons = |event: &serde_json::Value| {
                let names = event["notes"].as_array().unwrap().iter().map(|name| name.as_str().unwrap().to_owned());
                (
                    event["event"].as_u64().unwrap(),
                    BTreeSet::from_iter(names.filter(|name| name.starts_with("too_many"))),
                )
            };
            let stopped = Vec::from_iter(mixed["stopped_events"].as_array().unwrap().iter().map(reasons));
            let mut counts = mixed["counts"].as_object().unwrap().clone();
            counts.retain(|name, _| name.starts_with("too_many"));
            assert!(!counts.is_empty(), "no work limit was reached on the {backend}");
            assert!(stopped.iter().all(|(event, _)| (1..=bad.len() as u64).contains(event)), "{stopped:?}");
            limited.push((stopped, counts));
        }
        assert_eq!(limited[limited.len().saturating_sub(2)], limited[limited.len() - 1]);
    });
}

pub fn is_work_limit(key: &str) -> bool {
    LIMITS.iter().any(|limit| limit.0 == key)
}
