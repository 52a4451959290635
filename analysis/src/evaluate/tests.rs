//! Small made-up events whose figures can be counted by eye.

use helixa_core::results::{Track, TrackHit, TrackVertex, Vertex};
use helixa_shaders::evaluate::bins;
use helixa_shaders::evaluate::matching::{demanded_share, reaches};
use helixa_shaders::evaluate::rules::TrueParticle;
use helixa_sim::truth::{Collision, Particle, Particles, Truth, TruthRow};

use super::*;

/// Particle p, from 1, makes the hits 10 p to 10 p + 9, and descends from collision (p - 1) / 4.
/// The hits below 10 are noise. Collision c is at z = 10 c.
fn truth_of(hit_ids: &[u64]) -> (Truth, Particles) {
    let label = |&hit_id: &u64| TruthRow { hit_id, particle_id: hit_id / 10, ..TruthRow::default() };
    let particle = |particle_id| Particle {
        particle_id,
        vertex_id: (particle_id - 1) / 4,
        pt: 1.0,
        charge: 1,
        n_hits: 10,
        n_layers: 4,
        ..Particle::default()
    };
    (hit_ids.iter().map(label).collect(), (1..hit_ids.len() as u64 / 10).map(particle).collect())
}

fn tally(particles: u64, tracks: &[(&[u32], i32)], vertex_zs: &[f32]) -> Tally {
    let hit_ids: Vec<u64> = (0..10 * (particles + 1)).collect();
    let (truth, listed) = truth_of(&hit_ids);
    let vertex = |(vertex_id, &z)| Vertex { vertex_id, rank: vertex_id, z, weight: 1.0, ..Vertex::default() };
    let track_hits = tracks
        .iter()
        .zip(0..)
        .flat_map(|((hits, _), track_id)| hits.iter().map(move |&hit| TrackHit { track_id, hit }));
    let mut tally = Tally::default();
    EventView {
        kind: super::TrackKind::Helices,
        states: None,
        unknown: &Default::default(),
        known: TruthView {
            event: 0,
            beam: [0.0; 2],
            hit_ids: &hit_ids,
            truth: &truth,
            particles: &listed,
            first_collision: None,
        },
        surfaces: &Default::default(),
        layers_of_hits: &[],
        finds: Finds::FittedTracks,
        assumed_beam: [0.0; 2],
        seeds: None,
        points: None,
        track_times: None,
        secondary: None,
        tracks: &(0..tracks.len() as u32)
            .map(|track_id| Track { track_id, pt: 1.0, charge: 1, ..Track::default() })
            .collect(),
        track_hits: &track_hits.collect(),
        collisions: Some(
            &(0..particles.div_ceil(4))
                .map(|id| Collision { vertex_id: id, z: 10.0 * id as f32, ..Collision::default() })
                .collect(),
        ),
        vertices: Some((
            &(0..).zip(vertex_zs).map(vertex).collect(),
            &tracks.iter().map(|&(_, vertex_id)| TrackVertex { vertex_id }).collect(),
        )),
    }
    .add_to(&mut tally, &mut Study::default(), &Criteria::cms());
    tally
}

fn share(part: u64, whole: u64) -> Share {
    Share { part, whole }
}

#[test]
fn tracks_match_at_three_quarters() {
    let tracks: [&[u32]; 7] = [
        &[10, 11, 12],
        &[13, 14, 15, 0],
        &[20, 21, 30, 31],
        &[20, 21],
        &[20, 21, 22, 0, 1],
        &[0, 1, 2],
        &[40, 41, 42, 43, 30],
    ];
    let tally = tally(4, &tracks.map(|hits| (hits, -1)), &[]);
    assert_eq!(
        ["efficiency_4_layers", "fake", "duplicate"].map(|name| tally.share(name)),
        [share(2, 4), share(4, 7), share(1, 7)]
    );
}

#[test]
fn vertices_are_fake_merged_or_split() {
    let hits: Vec<[u32; 3]> = (1..=16).map(|particle| [0, 1, 2].map(|hit| 10 * particle + hit)).collect();
    let vertex_ids = [0, 0, 1, 1, 2, 2, 2, -2, 2, 2, -1, -1, 3, 3, 3, 3];
    let tracks: Vec<_> = hits.iter().map(|hits| &hits[..]).zip(vertex_ids).collect();
    let tally = tally(16, &tracks, &[0.1, -0.1, 10.0, 31.5]);
    let names = ["vertex_efficiency_all", "vertex_fake", "vertex_merged", "vertex_split"];
    assert_eq!(names.map(|name| tally.share(name)), [share(2, 4), share(1, 4), share(1, 4), share(1, 4)]);
}

#[test]
fn an_empty_denominator_gives_no_figure() {
    let figures = Report(tally(0, &[(&[0, 1, 2], -1)], &[])).json();
    assert!(figures["efficiency_4_layers"].is_null() && figures["pt_resolution"].is_null() && figures["fake"] == 100.0);
}

#[test]
fn intervals_are_wilsons() {
    let [low, high] = share(0, 9).interval().unwrap();
    assert!(low.abs() < 1e-9 && (high - 10.0).abs() < 1e-9);
    let [low, high] = share(50, 100).interval().unwrap();
    assert!((low - 45.0248).abs() < 1e-4 && (high - 54.9752).abs() < 1e-4);
}

#[test]
fn plot_bins_hold_every_entry_once() {
    use rand::{RngExt, SeedableRng};

    let mut random = rand_pcg::Pcg64::seed_from_u64(4);
    for _ in 0..300 {
        let (mut binned, entries, spread) =
            (Binned::default(), random.random_range(1..3000), random.random_range(0.1..60.0));
        // The tangent gives the long tails in which bins are joined.
        (0..entries).for_each(|_| binned.add((spread * random.random_range(-1.5..1.5f64).tan()) as i32, 1));
        let bins = binned.plot_bins();
        assert!(bins.len() <= 50 && bins.windows(2).all(|pair| pair[0].end == pair[1].start), "{bins:?}");
        assert_eq!(bins.iter().map(|range| binned.within(range).entries).sum::<u64>(), entries);
        assert!(bins.iter().all(|range| binned.within(range).entries > 0), "{bins:?}");
    }
}

#[test]
fn both_ends_of_the_azimuth_fall_into_its_bins() {
    use std::f32::consts::PI;

    let places = [-PI, PI, PI.next_down(), -0.0, -1e-8, 7.0].map(bins::phi_place);
    assert!(places.iter().all(|place| Variable::Phi.places().any(|(_, other)| other == *place)), "{places:?}");
    let at_radius = |x| bins::radius_place(&TrueParticle { x, ..TrueParticle::default() });
    assert_eq!([bins::pt_place(0.0), bins::eta_place(f32::NAN), at_radius(f32::NAN)], [bins::NO_BIN; 3]);
    assert_eq!(at_radius(0.0), bins::FIRST_RADIUS_PLACE);
}

#[test]
fn every_fine_bin_holds_the_values_that_its_plot_shows_for_it() {
    type PlaceOf = fn(f32) -> u32;
    let places_of: [(Variable, PlaceOf); 4] = [
        (Variable::Pt, bins::pt_place),
        (Variable::Eta, bins::eta_place),
        (Variable::Phi, bins::phi_place),
        (Variable::Radius, |r| bins::radius_place(&TrueParticle { x: 0.6 * r, y: -0.8 * r, ..Default::default() })),
    ];
    for (variable, place_of) in places_of {
        for (bin, place) in variable.places() {
            let [low, middle, high] = variable.extent(&(bin..bin + 1));
            let margin = 1e-4 * (high - low);
            for value in [low + margin, middle, high - margin] {
                assert_eq!(place_of(value as f32), place, "{variable:?} of {value}");
            }
        }
    }
    for count in (1..3000).chain([70_000]) {
        let bin = bins::multiplicity_bin(count) as i32;
        let [low, _, high] = Variable::Multiplicity.extent(&(bin..bin + 1));
        assert!((low..high).contains(&f64::from(count)), "{count}");
    }
    // A particle gun's round momenta lie on edges, and belong to the bin above.
    assert_eq!([0.1, 1.0, 10.0, 100.0].map(bins::pt_place), [7, 27, 47, 67]);
    let beyond = [bins::pt_place(1e-9), bins::pt_place(1e30), bins::eta_place(-1e30), bins::eta_place(1e30)];
    assert_eq!(beyond, [0, bins::PT_BINS - 1, bins::FIRST_ETA_PLACE, bins::FIRST_PHI_PLACE - 1]);
}

#[test]
fn shares_in_integers_decide_as_a_division_does() {
    let sizes = (1..170).chain([1000, 70_000]).flat_map(|whole| (0..=whole).map(move |part| (part, whole)));
    for (part, whole) in sizes {
        let share = f64::from(part) / f64::from(whole);
        for demanded in [0.0, 0.1, 1.0 / 3.0, 0.5, 0.7, 0.75, 0.9, 1.0] {
            let decisions = [false, true].map(|strict| reaches(part, whole, demanded_share(demanded, strict)));
            assert_eq!(decisions, [share >= demanded, share > demanded], "{part} of {whole} against {demanded}");
        }
    }
}

#[test]
fn each_preset_matches_by_its_rule() {
    // Of a particle's 10 hits: a short pure piece, half and half with noise, and 6 of 8.
    let tracks: [&[u32]; 3] = [&[10, 11, 12], &[20, 21, 22, 23, 24, 0, 1, 2, 3, 4], &[30, 31, 32, 33, 34, 35, 0, 1]];
    let hit_ids: Vec<u64> = (0..40).collect();
    let (truth, particles) = truth_of(&hit_ids);
    let known = TruthView {
        event: 0,
        beam: [0.0; 2],
        hit_ids: &hit_ids,
        truth: &truth,
        particles: &particles,
        first_collision: None,
    };
    let outcome = |criteria: Criteria| {
        let verdicts = known.judge(&criteria, tracks);
        [0, 1, 2].map(|at| (verdicts.tracks[at].particle.is_some(), verdicts.particles[at].track.is_some()))
    };
    let (found, piece, fake) = ((true, true), (true, false), (false, false));
    assert_eq!(outcome(Criteria::cms()), [found, fake, found]);
    assert_eq!(outcome(Criteria::acts()), [fake, found, found]);
    assert_eq!(outcome(Criteria::trackml()), [piece, fake, found]);
    assert_eq!(outcome(Criteria::alice()), [piece, fake, fake]);
}
