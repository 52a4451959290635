use glam::DVec3;
use proptest::prelude::*;

use super::record::Fault;
use super::*;
use crate::tests::seeded;

/// The beams make a gluon, and that a K0S. It decays to two π0, of which one decays at once.
const RECORD: &str = "HepMC::Version 3.03.01
HepMC::Asciiv3-START_EVENT_LISTING
W nominal
E 7 4 8 @ 1 2 3 0
U MEV CM
A 0 alphaQCD 0.1
P 1 0 2212 0 0 7e6 7e6 938.3 4
P 2 0 2212 0 0 -7e6 7e6 938.3 4
V -1 0 [1,2]
P 3 -1 21 1000 0 0 1000 0 23
P 4 3 310 1000 0 0 1117 497.6 2
V -3 0 [4] @ 4 2 3 3.3
P 5 -3 111 500 206 0 557 135 2
P 6 -3 111 500 -206 0 557 135 1
P 7 5 22 250 103 67 278 0 1
P 8 5 22 250 103 -67 278 0 1
HepMC::Asciiv3-END_EVENT_LISTING
";

pub(super) fn collisions(text: &str) -> Result<Vec<GeneratedCollision>, Fault> {
    let mut parser = Parser::new(text.as_bytes());
    let records = std::iter::from_fn(|| parser.next_record().transpose());
    records.map(|record| collisions_of(record?)).collect::<Result<Vec<_>, _>>().map(|records| records.concat())
}

#[test]
fn a_record_becomes_primaries_and_decays_in_gev_and_mm() {
    let collision = collisions(RECORD).unwrap().remove(0);
    let summary = |particle: &Generated| {
        (particle.species.pdg, particle.decay.as_ref().map(|decay| (decay.flight, decay.products.clone())))
    };
    assert!(collision.primaries.iter().map(summary).eq([(310, Some((30.0, 0..2)))]));
    assert!(collision.products.iter().map(summary).eq([(111, Some((0.0, 2..4))), (111, None), (22, None), (22, None)]));
    assert_eq!((collision.position, collision.primaries[0].offset), (DVec3::new(10.0, 20.0, 30.0), DVec3::ZERO));
    assert_eq!(collision.primaries[0].momentum, DVec3::X);
}

#[test]
fn a_malformed_record_is_blamed_on_its_line() {
    let cases = [
        ("Asciiv3-START", "IO_GenEvent-START", 3, "HepMC2"),
        ("HepMC::Asciiv3-START_EVENT_LISTING", "", 3, "no HepMC3"),
        ("W nominal", "U GEV MM", 3, "before the first `E`"),
        ("E 7 4 8", "E 7 4 9", 4, "9 particles, but has 8"),
        ("E 7 4 8", "E 7 5 8", 4, "5 vertices, but has 4"),
        ("E 7 4 8", "E 7 4 -8", 4, "`-8`"),
        ("MEV CM", "TEV CM", 5, "GEV or MEV"),
        ("MEV CM", "MEV", 5, "length unit"),
        ("A 0 alpha", "Q 0 alpha", 6, "not `Q`"),
        ("[1,2]", "[1,20]", 9, "no particle 20"),
        ("[1,2]", "[0]", 9, "no particle 0"),
        ("[1,2]", "[1,2,4]", 12, "particle 4 has already ended"),
        ("[1,2]", "1,2", 9, "list of incoming"),
        ("V -1", "V 1", 9, "negative"),
        ("1000 0 23", "1000 0 1 1", 10, "follows"),
        ("P 4 3", "P 5 3", 11, "must be 4"),
        ("P 4 3", "P 4 5", 4, "vertices"),
        ("V -3", "V -1", 12, "two vertices -1"),
        ("@ 4 2 3 3.3", "@ 4 2 3", 12, "its time"),
        ("P 5 -3", "P 5 -9", 13, "vertex -9"),
        ("500 -206", "500 nan", 14, "its py"),
        ("P 7 5 22", "P 7 5 2", 15, "fractional"),
        ("P 7 5 22", "P 7 5 10000050", 15, "charge of 0.50"),
        ("P 8 5", "P 8 50", 16, "particle 50"),
        ("-67 278 0 1", "-67 27", 16, "its mass"),
    ];
    for (old, new, line, words) in cases {
        let fault = collisions(&RECORD.replacen(old, new, 1)).unwrap_err();
        assert!(fault.0 == line && fault.1.contains(words), "{new}: {fault:?}");
    }
    let circle = collisions(&RECORD.replace("P 4 3", "P 4 5").replace("E 7 4", "E 7 3")).unwrap_err();
    assert!(circle.0 == 11 && circle.1.contains("circle"), "{circle:?}");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, ..seeded() })]
    #[test]
    fn a_damaged_file_gives_an_error_or_a_sound_collision(
        damage in prop::collection::vec((0..RECORD.len(), prop::sample::select(b"0123459- \n@[,]PVE".to_vec())), 1..4),
    ) {
        let mut bytes = RECORD.as_bytes().to_vec();
        damage.into_iter().for_each(|(place, byte)| bytes[place] = byte);
        let text = String::from_utf8(bytes).unwrap();
        match collisions(&text) {
            Err((line, _)) => prop_assert!((1..=text.lines().count()).contains(&line)),
            Ok(collisions) => for GeneratedCollision { primaries, products, .. } in collisions {
                // Each product belongs to exactly one decay.
                let decays = primaries.iter().chain(&products).filter_map(|particle| particle.decay.clone());
                prop_assert!(decays.flat_map(|decay| decay.products).eq(0..products.len()));
            },
        }
    }
}
