//! No table, index or list has a fixed capacity.

use std::f64::consts::TAU;

use helixa_systems::ca::doublets::DoubletsByHit;

use super::events::{Event, PLAIN, Particle};
use super::subject::{Product, for_chains_of_every_kind, for_every_chain, is_software, name_of};
use crate::common::{backends, cpu, gpu, invented_detector};

#[test]
fn buffers_grow_from_their_smallest_size_and_then_stay() {
    let Some(gpu) = gpu() else { return };
    for_chains_of_every_kind(|subject| {
        let slot = &mut subject.slot(&gpu);
        let first = subject.run(slot, &subject.busy);
        assert!(slot.take_times().reruns > 0);
        assert_eq!(subject.run(slot, &subject.busy), first);
        assert_eq!(slot.take_times().reruns, 0);
        for (found, twin) in first.iter().zip(subject.reconstruct(&cpu(), &subject.busy)) {
            assert!(found.agreement(&twin) >= 0.99, "{found:?} against {twin:?}");
        }
    });
}

#[test]
fn an_event_may_have_seventy_thousand_tracks() {
    const TRACKS: usize = 70_000;
    // Stiff tracks from a narrow beam, on a lattice, leave no doubt which hits belong together.
    let narrow = [
        "doublets.min_pt=40",
        "doublets.skip_min_pt=40",
        "doublets.max_z0=0.3",
        "seeds.min_pt=40",
        "seeds.max_d0=0.02",
        "seeds.max_z0=0.3",
        "seeds.max_middle_r=100",
        "tpc.dzdr=0",
        "tpc.window=4",
        "tpc_tracklets.waves=[{min_length=3}]",
        "tpc_tracks.min_clusters=10",
        // They are far too many for one vertex.
        "vertex_tracks.min_hits=1000",
    ];
    for_every_chain(|subject| {
        // `edges` gives each vertex finder 70,000 tracks on 1,500 vertices.
        if subject.product == Product::Vertices {
            return;
        }
        let mut subject = subject.ideal(1.0, &["beam.sigma_z=0.01"]).with(&narrow);
        if subject.has_stage("follow") && !subject.has_stage("track_seeds") {
            subject = subject.with(&[
                "follow.passes=[{min_pt=40,z_sigmas=0.3,d0=0,min_seed_score=-50,min_inner_score=-50,min_score=-50}]",
            ]);
        }
        let (columns, hits) = if subject.is_for_tpc() { (180, 14) } else { (700, 4) };
        let (rows, step) = (TRACKS.div_ceil(columns), if subject.is_for_tpc() { 0.012 } else { 0.02 });
        let on_lattice = |index: usize| Particle {
            pt: 200.0,
            phi: TAU * ((index % columns) as f64 + 0.5) / columns as f64,
            cot: step * ((index / columns) as f64 - 0.5 * rows as f64 + 0.25),
            ..PLAIN
        };
        let event = Event::short(&subject, (0..TRACKS).map(on_lattice), hits);
        // A software driver takes ten seconds or more over such an event, so it gets one chain.
        let is_slow = subject.name != "ca-patatrack";
        for placement in backends().filter(|placement| !(is_slow && is_software(placement))) {
            let outcome = subject.reconstruct(&placement, std::slice::from_ref(&event)).remove(0);
            let particle = |row: &u32| *row as usize / hits;
            let pure = outcome.found.iter().filter(|rows| rows.iter().all(|row| particle(row) == particle(&rows[0])));
            let particles = std::collections::BTreeSet::from_iter(pure.map(|rows| particle(&rows[0])));
            assert_eq!(
                (event.rows(), particles.len()),
                (TRACKS * hits, TRACKS),
                "on the {}: {outcome:?}",
                name_of(&placement)
            );
        }
    });
}

#[test]
fn three_hundred_doublets_may_end_on_one_hit() {
    for_every_chain(|subject| {
        // A list of tracks has no doublets. A TPC has a stated cap on them, and counts the clusters that pass it.
        if subject.is_for_tpc() || subject.product == Product::Vertices {
            return;
        }
        let subject = subject.ideal(1.0, &[]);
        // The decoys come first in every order but that of their merit.
        let decoy = |index: u32| Particle { phi: PLAIN.phi - 0.002, z0: -3.0 - 0.15 * f64::from(index), ..PLAIN };
        let track = Event::of(&subject, [PLAIN]);
        let event = Event::short(&subject, (0..299).map(decoy), 1).and(&track);
        let outputs = [&subject.outputs[..], &["doublets_by_hit"][..subject.has_stage("doublets").into()]].concat();
        for placement in backends() {
            let slot = &mut subject.try_slot(&placement, &outputs).unwrap();
            let outcome = subject.run(slot, std::slice::from_ref(&event)).remove(0);
            assert!(outcome.found.iter().any(|rows| rows.starts_with(&[299, 300])), "{outcome:?}");
            let has_the_crowded_hit = slot.get::<DoubletsByHit>().is_some_and(|by_hit| by_hit.count.contains(&300));
            assert_eq!(has_the_crowded_hit, subject.has_stage("doublets"));
        }
    });
}

#[test]
fn a_track_may_cross_twelve_layers() {
    let folder = tempfile::tempdir().unwrap();
    let radii: Vec<f64> = (1..=12).map(|layer| 30.0 * f64::from(layer)).collect();
    let detector = invented_detector(folder.path(), 2.0, 400.0, &radii, &[]);
    let pair = |layer| format!("{{inner='L{layer}',outer='L{}',max_dphi=0.1,z=[-400,400],max_dr=50}}", layer + 1);
    let pairs = format!("doublets.pairs=[{}]", (0..11).map(pair).collect::<Vec<_>>().join(","));
    for_every_chain(|subject| {
        // Seeds and links have three hits, and a list has none.
        if subject.product != Product::Tracks {
            return;
        }
        let mut subject = if subject.is_for_tpc() { subject.ideal(1.0, &[]) } else { subject.on(&detector, &[]) };
        if subject.chain.settings.get("doublets").is_some_and(|section| section.get("pairs").is_some()) {
            subject = subject.with(&[&pairs]);
        }
        let event = Event::of(&subject, [PLAIN]);
        for placement in backends() {
            let slot =
                &mut subject.with(&["fit.max_hits=12", "kalman.energy_loss=0", "fit.energy_loss=0"]).slot(&placement);
            let outcome = subject.run(slot, std::slice::from_ref(&event)).remove(0);
            assert!(event.rows() >= 12, "{outcome:?}");
            assert!(subject.has_found(&event, &outcome), "{outcome:?}");
            let track = slot.get::<helixa_core::results::Tracks>().unwrap().row(0);
            assert!(track.ndof + 5 == 2 * track.n_hits, "{track:?}");
            assert!((f64::from(track.pt) / PLAIN.pt - 1.0).abs() < 0.01, "{track:?}");
        }
    });
}
