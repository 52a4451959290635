//! Which particles of a record are followed, and which collisions they belong to.

use std::sync::Arc;

use glam::DVec3;
use helixa_shaders::simulation::generate::{HEPMC_RECORD, count_pileup, draw_pileup, event_stream, prepare_emitter};

use super::tests::collisions;
use super::{version2, version3};
use crate::collision::{Generated, GeneratedCollision};

/// A chargino is copied, flies 130 mm, and decays to a neutralino and two quarks, which become two pions.
const CHARGINO: &str = "E 0 4 9
P 1 0 2212 0 0 7000 7000 0.938 4
P 2 0 2212 0 0 -7000 7000 0.938 4
V -1 0 [1,2] @ 0 0 5 0
P 3 -1 1000024 30 40 120 400 378 22
P 4 3 1000024 30 40 120 400 378 62
V -3 0 [4] @ 30 40 125 400
P 5 -3 1000022 27 36 108 360 340 1
P 6 -3 2 2 2 6 7 0 23
P 7 -3 -1 1 2 6 7 0 23
V -4 0 [6,7]
P 8 -4 211 2 2 6 7 0.14 1
P 9 -4 111 1 2 6 7 0.135 1
";

/// The same event. Its vertices are not in the order of descent.
const CHARGINO_IN_HEPMC2: &str = "E 0 -1 91.2 0.1 0.007 1 -1 4 1 2 0 1 1.0
N 1 \"nominal\"
U GEV MM
C 1.5 0.1
V -1 0 0 0 5 0 2 1 0
P 1 2212 0 0 7000 7000 0.938 4 0 0 -1 0
P 2 2212 0 0 -7000 7000 0.938 4 0 0 -1 0
P 3 1000024 30 40 120 400 378 22 0 0 -7 0
V -3 0 30 40 125 400 0 3 0
P 15 1000022 27 36 108 360 340 1 0 0 0 0
P 16 2 2 2 6 7 0 23 0 0 -4 1 1 501
P 17 -1 1 2 6 7 0 23 0 0 -4 1 2 501
V -4 0 0 0 0 0 0 2 0
P 18 211 2 2 6 7 0.14 1 0 0 0 0
P 19 111 1 2 6 7 0.135 1 0 0 0 0
V -7 0 0 0 5 0 0 1 0
P 4 1000024 30 40 120 400 378 62 0 0 -3 0
";

/// Two collisions have the same position. In a third, which is diffractive, the beams share no vertex.
const MERGED: &str = "E 0 5 11
P 1 0 2212 0 0 7000 7000 0.938 4
P 2 0 2212 0 0 -7000 7000 0.938 4
V -1 0 [1,2] @ 0 0 -8 0
P 3 -1 13 3 0 0 3 0.1 1
P 4 0 2212 0 0 7000 7000 0.938 4
P 5 0 2212 0 0 -7000 7000 0.938 4
V -2 0 [4,5] @ 0 0 -8 0
P 6 -2 310 3 0 0 3 0.5 2
V -3 0 [6] @ 9 0 -8 9
P 7 -3 211 3 0 0 3 0.14 1
P 8 0 2212 0 0 7000 7000 0.938 4
P 9 0 2212 0 0 -7000 7000 0.938 4
V -4 0 [8] @ 0 0 21 0
P 10 -4 321 0 3 0 3 0.5 1
V -5 0 [9] @ 0 0 21 0
P 11 -5 -321 0 -3 0 3 0.5 1
";

fn read(start: &str, record: &str) -> Vec<GeneratedCollision> {
    collisions(&format!("{start}\n{record}")).unwrap()
}

fn codes(particles: &[Generated]) -> Vec<i32> {
    particles.iter().map(|particle| particle.species.pdg).collect()
}

#[test]
fn a_particle_that_flies_is_followed_whatever_its_status() {
    for status in [2, 3, 11, 44, 62, 104, -22] {
        let collision = read(version3::START, &CHARGINO.replace("378 62", &format!("378 {status}"))).remove(0);
        assert_eq!(codes(&collision.primaries), [1_000_024], "{status}");
        assert_eq!(codes(&collision.products), [1_000_022, 211, 111], "{status}");
        let decay = collision.primaries[0].decay.clone().unwrap();
        assert_eq!((decay.flight, decay.products), (130.0, 0..3), "{status}");
    }
}

#[test]
fn bookkeeping_and_partons_are_not_followed() {
    let prompt = CHARGINO.replace("@ 30 40 125 400", "@ 0 0 5 0");
    let gluon = CHARGINO.replace("P 4 3 1000024", "P 4 3 21");
    for record in [prompt, gluon] {
        assert_eq!(codes(&read(version3::START, &record)[0].primaries), [1_000_022, 211, 111], "{record}");
    }
}

#[test]
fn both_versions_of_the_format_give_the_same_collision() {
    let [two, three] = [read(version2::START, CHARGINO_IN_HEPMC2), read(version3::START, CHARGINO)];
    assert_eq!(format!("{two:?}"), format!("{three:?}"));
}

#[test]
fn a_malformed_record_of_hepmc2_is_blamed_on_its_line() {
    let cases = [
        ("-1 4 1 2", "-1 5 1 2", 2, "5 vertices, but has 4"),
        ("400 0 3 0", "400 0 4 0", 2, "10 particles, but has 9"),
        ("C 1.5 0.1", "P 9 22 0 0 1 1 0 1 0 0 0 0", 5, "first `V` line"),
        ("V -1 0", "V 1 0", 6, "negative"),
        ("22 0 0 -7 0", "22 0 0 -8 0", 9, "vertex -8"),
        ("22 0 0 -7 0", "22 0 0", 9, "end vertex"),
    ];
    for (old, new, line, words) in cases {
        let text = format!("{}\n{}", version2::START, CHARGINO_IN_HEPMC2.replacen(old, new, 1));
        let fault = collisions(&text).unwrap_err();
        assert!(fault.0 == line && fault.1.contains(words), "{new}: {fault:?}");
    }
}

#[test]
fn each_pair_of_beams_is_a_collision() {
    let found = read(version3::START, MERGED);
    let summary = Vec::from_iter(found.iter().map(|collision| (collision.position.z, codes(&collision.primaries))));
    assert_eq!(summary, [(-8.0, vec![13]), (-8.0, vec![310]), (21.0, vec![321, -321])]);
    assert_eq!(codes(&found[1].products), [211]);
    assert!(found.iter().flat_map(|collision| &collision.primaries).all(|primary| primary.offset == DVec3::ZERO));
}

#[test]
fn each_collision_of_a_record_has_an_emitter() {
    use helixa_core::detector::{Description, Detector};

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("{}\n{MERGED}", version3::START)).unwrap();
    let description = include_str!("../../../presets/detectors/cms-pixel.toml").parse().unwrap();
    let detector = Arc::new(Detector::new(Description::from_toml(description).unwrap()).unwrap());
    for (key, of_signal, per_pileup) in [("signal", 3, 1), ("pileup", 0, 3)] {
        let path = file.path().display();
        let settings = format!(
            "collisions = {{ pileup = 6.0, signal = 'none' }}\nhepmc = {{ {key} = '{path}', beam_spot = false }}"
        );
        let scenario = crate::Scenario::from_toml(&settings.parse().unwrap()).unwrap();
        let simulator = crate::Simulator::new(detector.clone(), scenario, 3);
        let (model, (mut collisions, mut particles)) = (&*simulator.model, Default::default());
        let mut fetcher = crate::recorded::Fetcher { collisions: &mut collisions, particles: &mut particles };
        fetcher.add_event(&simulator.scenario, model, 0).unwrap();
        let records = crate::history::Records { collisions: &collisions, particles: &particles };
        let of_event = event_stream(model, 0, 0);
        let count = of_signal.min(1) + count_pileup(model, &records, of_event, 0);
        assert_eq!(count, of_signal + per_pileup * draw_pileup(model, of_event), "{key}");
        let emitters = Vec::from_iter((0..count).map(|number| prepare_emitter(model, &records, of_event, 0, number)));
        assert!(emitters.iter().map(|emitter| emitter.collision).eq(0..count), "{key}");
        let recorded =
            Vec::from_iter(emitters.iter().filter(|it| it.kind == HEPMC_RECORD).map(|it| (it.z, it.primaries)));
        let records = if of_signal > 0 { 1 } else { count as usize / 3 };
        assert!(count > 3 && recorded == [(-8.0, 1), (-8.0, 1), (21.0, 2)].repeat(records), "{key}: {recorded:?}");
    }
}
