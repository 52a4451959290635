//! Degenerate hits, the seam in azimuth, the edges of bins and cuts, and vertices at the extremes.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use glam::Vec2;
use helixa_core::hits::{Hit, TpcHit};
use helixa_core::results::{ListedTrack, TrackList, Vertices};
use helixa_core::results::{Track, TrackHits, Tracks};
use helixa_core::schedule::{Plugin, Schedule, Slot};
use helixa_core::table::Table;

use super::events::{Event, PLAIN, Particle, spray};
use super::outcome::tracks_by_vertex;
use super::subject::{Product, Subject, for_every_chain, name_of, subject};
use crate::common::{backends, cpu, gpu, pieces};

/// Each particle is found whole on both backends, and its fit gives it back.
pub fn assert_all_found(subject: &Subject, particles: &[Particle]) {
    // Each event costs a software driver time, so those that are far apart share one.
    let are_apart = |a: &Particle, b: &Particle| match subject.product {
        Product::Vertices => (a.z0 - b.z0).abs() > 5.0,
        _ => (a.phi - b.phi).cos() < 0.85 || (a.cot - b.cot).abs() > 0.25,
    };
    let mut groups: Vec<Vec<Particle>> = Vec::new();
    for &particle in particles {
        match groups.iter_mut().find(|group| group.iter().all(|other| are_apart(&particle, other))) {
            Some(group) => group.push(particle),
            None => groups.push(vec![particle]),
        }
    }
    let events: Vec<_> = groups.iter().map(|group| Event::of(subject, group.iter().copied())).collect();
    for placement in backends() {
        let slot = &mut subject.slot(&placement);
        for (event, outcome) in subject.run(slot, &events).iter().enumerate() {
            let mut first = 0;
            for &particle in &groups[event] {
                let (alone, backend) = (Event::of(subject, [particle]), name_of(&placement));
                let (rows, mut outcome) = (first..first + alone.rows() as u32, outcome.clone());
                outcome.found.retain(|found| found.iter().all(|row| rows.contains(row)));
                assert!(subject.has_found(&alone, &outcome), "{particle:?} on the {backend}: {outcome:?} of {rows:?}");
                // Seeds, links and lists of tracks are not fitted.
                if subject.product == Product::Tracks {
                    let (tracks, hits) = (slot.get::<Tracks>().unwrap(), slot.get::<TrackHits>().unwrap());
                    let id = hits.track_id[hits.event(event).find(|&row| rows.contains(&hits.hit[row])).unwrap()];
                    assert_fitted(subject, particle, tracks.row(tracks.event(event).start + id as usize));
                }
                first = rows.end;
            }
        }
    }
}

fn assert_fitted(subject: &Subject, particle: Particle, track: Track) {
    // A TPC packs its clusters into 16 bits, and measures far from the beam.
    let (close, near_mm) = if subject.is_for_tpc() { (5e-3, 2.0) } else { (2e-4, 0.01) };
    let errors = [
        (f64::from(track.charge as f32 / track.pt) - 1.0 / particle.pt) / (1.0 + 1.0 / particle.pt.abs()),
        (f64::from(track.phi) - particle.phi + PI).rem_euclid(TAU) - PI,
        f64::from(track.eta) - particle.cot.asinh(),
    ];
    let z0 = f64::from(track.z0) - subject.detector.description.beam.z - particle.z0;
    assert!(f64::from(track.d0.abs()) < near_mm, "{particle:?}: {track:?}");
    assert!(z0.abs() < near_mm, "{particle:?}: {track:?}");
    assert!(errors.iter().all(|error| error.abs() < close), "{particle:?}: {track:?}");
}

#[test]
fn particles_are_found_on_the_axes_the_seam_and_the_edges_of_bins() {
    for_every_chain(|subject| {
        let mut particles = Vec::new();
        // The last two are edges of bins in `hit_index` and in `follow`.
        for phi in
            [0.0, -0.0, -1e-8, 0.02, FRAC_PI_2, -FRAC_PI_2, PI, -PI, PI - 0.02, 0.02 - PI, TAU / 512.0, TAU / 128.0]
        {
            // A TPC's gaps lie on the axes, and only a track that bends gets out of them.
            let stiff: &[f64] = if subject.is_for_tpc() { &[] } else { &[1e4, f64::INFINITY] };
            particles.extend([0.7, -0.7].iter().chain(stiff).zip([0.3, -0.3, 0.6, -0.6]).map(|(&pt, cot)| Particle {
                pt,
                phi,
                cot,
                ..PLAIN
            }));
        }
        // z = 0 is the edge of a bin of vertices, and a TPC's central electrode.
        particles.extend([0.0, -0.0, -1e-8].map(|z0| Particle { z0, cot: z0, ..PLAIN }));
        particles.extend([1e4, -1e4, f64::INFINITY].map(|pt| Particle { pt, phi: 0.87, ..PLAIN }));
        assert_all_found(&subject.ideal(1.0, &[]), &particles);
    });
}

#[test]
fn a_rotated_event_loses_nothing() {
    for_every_chain(|subject| {
        // A list of tracks has no azimuth.
        if subject.product == Product::Vertices {
            return;
        }
        let turned = |angle: f32| match &subject.busy[0] {
            Event::Hits(hits) => {
                let turn = |hit: Hit| {
                    let [x, y] = Vec2::from_angle(angle).rotate(Vec2::new(hit.x, hit.y)).to_array();
                    // Past the detector's modules, so that the errors turn with the hit.
                    Hit { x, y, module: hit.module + 1_000_000, ..hit }
                };
                Event::Hits((0..hits.rows()).map(|row| turn(hits.row(row))).collect())
            }
            Event::Clusters(clusters) => {
                let sectors = subject.detector.description.tpc.as_ref().unwrap().sectors_per_side as u16;
                let next = |sector: u16| sector - sector % sectors + (sector + (3.0 * angle) as u16) % sectors;
                let turn = |hit: TpcHit| TpcHit { sector: next(hit.sector), ..hit };
                Event::Clusters((0..clusters.rows()).map(|row| turn(clusters.row(row))).collect())
            }
            Event::Tracks(_) => unreachable!(),
        };
        for placement in backends() {
            let outcomes = subject.reconstruct(&placement, &[turned(0.0), turned(2.5)]);
            assert!(
                outcomes[0].agreement(&outcomes[1]) >= 0.98,
                "{}: {outcomes:?}",
                outcomes[0].agreement(&outcomes[1])
            );
        }
    });
}

/// Every [`Outcome`](super::outcome::Outcome) checks that its numbers are finite.
#[test]
fn degenerate_hits_give_no_number_that_is_not_finite() {
    for_every_chain(|subject| {
        let subject = subject.ideal(1.0, &[]);
        let (track, three) = (Event::of(&subject, [PLAIN]), Event::of(&subject, spray(3, 1)));
        let changed = |change: &dyn Fn(Hit) -> Hit, list: &dyn Fn(ListedTrack) -> ListedTrack| match &three {
            Event::Hits(hits) => Event::Hits((0..hits.rows()).map(|row| change(hits.row(row))).collect()),
            Event::Tracks(tracks) => Event::Tracks((0..tracks.rows()).map(|row| list(tracks.row(row))).collect()),
            // Clusters bring neither errors nor radii. These are on the sectors' axes, and on the electrode.
            Event::Clusters(clusters) => Event::Clusters(
                (0..clusters.rows()).map(|row| TpcHit { y: 0.0, z: 0.0, ..clusters.row(row) }).collect(),
            ),
        };
        let with_errors = |sigma: f32| {
            changed(&|hit| Hit { sigma_u: sigma, sigma_v: sigma, ..hit }, &|track| ListedTrack {
                var_z0: sigma * sigma,
                ..track
            })
        };
        let at = |x: f32, z: f32| {
            changed(&|hit| Hit { x, y: 0.0, z, ..hit }, &|track| ListedTrack { z0: z, pt: 0.0, ..track })
        };
        let looper = Particle { pt: 0.3 * subject.detector.bending().abs() * 1000.0, cot: 0.01, ..PLAIN };
        let mut events = vec![
            track.and(&track),
            with_errors(0.0),
            with_errors(f32::INFINITY),
            with_errors(1e-20),
            with_errors(1e18),
        ];
        events.extend([at(60.0, 10.0), at(0.0, 0.0), at(1e-30, 0.0)]);
        events.extend(
            [looper, Particle { pt: looper.pt / 3.0, ..looper }]
                .map(|particle| Event::of(&subject, [particle, Particle { pt: -particle.pt, ..particle }])),
        );
        events.push(three.clone());
        for placement in backends() {
            let slot = &mut subject.slot(&placement);
            let outcomes = subject.run(slot, &events);
            assert!(!outcomes[0].found.is_empty(), "doubled hits on the {}: {outcomes:?}", name_of(&placement));
            assert_eq!(outcomes.last(), subject.run(slot, std::slice::from_ref(&three)).first());
        }
    });
}

/// A follower gives up on such hits before it fits them, and seeds and links are not fitted.
#[test]
fn a_fit_without_errors_fails_and_is_counted() {
    let cases = [
        ("ca", "failed_fits"),
        ("ca-patatrack", "failed_fits"),
        ("ca-early", "failed_fits"),
        ("ca-follow", "failed_fits"),
        ("vertices", "invalid_vertex_tracks"),
    ];
    for (chain, note) in cases {
        let subject = subject(chain).ideal(1.0, &[]);
        let mut event = Event::of(&subject, spray(3, 1));
        match &mut event {
            Event::Hits(hits) => {
                hits.sigma_u.fill(0.0);
                hits.sigma_v.fill(0.0);
            }
            Event::Tracks(list) => list.var_z0.fill(0.0),
            Event::Clusters(_) => unreachable!("clusters have no errors"),
        }
        for placement in backends() {
            let outcome = subject.reconstruct(&placement, std::slice::from_ref(&event)).remove(0);
            assert!(outcome.found.is_empty(), "{chain}: {outcome:?}");
            assert!(outcome.notes.contains_key(note), "{chain}: {outcome:?}");
        }
    }
}

#[test]
fn without_a_field_a_chain_works_or_names_the_setting() {
    for_every_chain(|subject| {
        let fieldless = subject.ideal(0.0, &[]);
        match fieldless.try_slot(&cpu(), &[]) {
            Ok(_) => assert_all_found(&fieldless, &[PLAIN]),
            Err(error) => assert!(error.to_string().contains("field.uniform"), "{error}"),
        }
    });
}

/// The backends' edges of a cut may differ by this fraction.
const EDGE_STEP: f32 = 0.002;
/// In a chain that follows tracks they may differ by this many steps.
const FOLLOWER_STEPS: usize = 10;
/// The follower starts from wide errors. In single precision, that blurs an edge by up to 30 steps on either backend.
const BLUR_STEPS: i32 = 40;

/// A particle is spoilt in one way after another, until the CPU just loses it. The GPU may decide otherwise within
/// rounding of that edge, and nowhere else. The place of a blurred edge is found by counting the particles that are kept.
#[test]
fn both_backends_put_every_cut_in_the_same_place() {
    let Some(gpu) = gpu() else { return };
    for_every_chain(|subject| {
        let subject = subject.ideal(1.0, &[]);
        let of = |particle| Event::of(&subject, [particle]);
        let odd_hits_from = |other| {
            let (plain, other) = (of(PLAIN), of(other));
            let is_odd = |event: &Event, row: usize| {
                (if subject.is_for_tpc() { event.layer(row) as usize / 2 } else { row }) % 2 == 1
            };
            plain.filter(|row| !is_odd(&plain, row)).and(&other.filter(|row| is_odd(&other, row)))
        };
        let ways: [(&str, &dyn Fn(f64) -> Event); 5] = [
            ("curvature", &|amount| of(Particle { pt: PLAIN.pt / (1.0 + 100.0 * amount), ..PLAIN })),
            ("z0", &|amount| of(Particle { z0: -280.0 * amount, ..PLAIN })),
            ("d0", &|amount| of(Particle { d0: 25.0 * amount, ..PLAIN })),
            ("zigzag in z", &|amount| odd_hits_from(Particle { z0: 60.0 * amount, ..PLAIN })),
            ("zigzag in azimuth", &|amount| odd_hits_from(Particle { phi: PLAIN.phi + 0.1 * amount, ..PLAIN })),
        ];
        let ([twin, slot], mut edges) = (&mut [&cpu(), &gpu].map(|placement| subject.slot(placement)), 0);
        for (way, spoil) in ways {
            let verdicts = |slot: &mut Slot, amounts: &[f32]| -> Vec<bool> {
                let events: Vec<_> = amounts.iter().map(|&amount| spoil(amount.into())).collect();
                subject
                    .run(slot, &events)
                    .iter()
                    .zip(&events)
                    .map(|(outcome, event)| subject.has_found(event, outcome))
                    .collect()
            };
            // Not every chain cuts on everything.
            let (mut kept, mut lost) = (0.0_f32, 1.0_f32);
            if verdicts(twin, &[kept, lost]) != [true, false] {
                continue;
            }
            while kept.next_up() < lost {
                let middle = 0.5 * (kept + lost);
                *(if verdicts(twin, &[middle])[0] { &mut kept } else { &mut lost }) = middle;
            }
            let near_edge = |steps: i32| kept * (1.0 + EDGE_STEP * steps as f32);
            // An edge is blurred if the CPU's own verdict goes back and forth around it.
            let amounts = Vec::from_iter((-BLUR_STEPS..=BLUR_STEPS).map(near_edge));
            let all_verdicts =
                |slot: &mut Slot| Vec::from_iter(amounts.chunks(16).flat_map(|part| verdicts(slot, part)));
            let on_cpu = if subject.has_stage("follow") { all_verdicts(twin) } else { Vec::new() };
            if !on_cpu.is_sorted_by_key(|is_kept| !is_kept) {
                let [on_cpu, on_gpu] =
                    [on_cpu, all_verdicts(slot)].map(|all| all.iter().filter(|&&is_kept| is_kept).count());
                assert!(on_cpu.abs_diff(on_gpu) <= FOLLOWER_STEPS, "{way} at {kept}: {on_cpu} and {on_gpu} are kept");
            } else {
                let margin = if subject.has_stage("follow") { FOLLOWER_STEPS as i32 } else { 1 };
                let nearby = [near_edge(-margin), near_edge(margin)];
                assert_eq!(verdicts(slot, &nearby), verdicts(twin, &nearby), "{way} at {kept}");
            }
            edges += 1;
        }
        assert!(edges >= if subject.product == Product::Vertices { 1 } else { 2 }, "{edges} edges");
    });
}

/// A vertex with this number of tracks around `z`, spread evenly with the width of their errors.
fn vertex(z: f32, tracks: usize) -> impl Iterator<Item = ListedTrack> {
    let z0 = move |index: usize| z + 0.17 * ((index as f32 + 0.5) / tracks as f32 - 0.5);
    (0..tracks).map(move |index| ListedTrack { z0: z0(index), var_z0: 0.0025, pt: 1.0, is_selected: 1 })
}

#[test]
fn vertices_have_any_number_of_tracks() {
    let outlier = |z0| ListedTrack { z0, var_z0: 1e-6, pt: 1.0, is_selected: 1 };
    let lists: [TrackList; 5] = [
        vertex(1.0, 1).chain(vertex(1.01, 1)).collect(),
        vertex(3.0, 5000).collect(),
        vertex(0.0, 20).chain(vertex(0.5, 30)).collect(),
        [-0.3, -0.1, 0.15, 0.4].map(outlier).into_iter().collect(),
        (0..1500).flat_map(|index| vertex(index as f32 - 750.0, 47)).collect(),
    ];
    for_every_chain(|subject| {
        // Chains that end with seeds or links find no vertices.
        if matches!(subject.product, Product::Seeds | Product::Links) {
            return;
        }
        let finder = subject.chain.plugins.last().unwrap();
        let plugins = [Plugin::new("list", |setup| setup.input::<TrackList>().map(drop)), finder.clone()];
        // The bins in z span the beam spot, and sorting is slow where all fall into the last.
        let wide = subject.on(subject.detector_name, &["beam.sigma_z=200"][..usize::from(!subject.is_for_tpc())]);
        let mut settings = subject.chain.settings.clone();
        settings.retain(|section, _| ["vertex", "adaptive", "tpc_vertex"].contains(&section));
        for placement in backends() {
            let schedule = Schedule::new(&plugins, &wide.detector, &settings).unwrap();
            let mut slot = Slot::new(schedule, &placement, &["vertices", "track_vertices"]).unwrap();
            slot.run(&pieces(&lists)).unwrap();
            let sizes =
                [0, 1, 2, 3, 4].map(|event| Vec::from_iter(tracks_by_vertex(&slot, event).iter().map(Vec::len)));
            // Patatrack's rules ask for three tracks, and a TPC has one vertex.
            let is_cms =
                settings.get("vertex").is_none_or(|section| section.get("method").is_none()) && !subject.is_for_tpc();
            assert_eq!(sizes[..2], [vec![2; usize::from(!is_cms)], vec![5000]], "on the {}", name_of(&placement));
            let expected = if subject.is_for_tpc() {
                [vec![30], vec![], vec![47]]
            } else {
                [vec![20, 30], vec![], vec![47; 1500]]
            };
            assert!(sizes[2..] == expected, "on the {}: {:?}", name_of(&placement), &sizes[2..4]);
            let vertices = slot.get::<Vertices>().unwrap();
            assert!((vertices.z[vertices.event(1).start] - 3.0).abs() < 1e-3);
        }
    });
}
