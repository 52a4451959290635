//! The vertex finder on lists of tracks.

use std::collections::BTreeMap;

use helixa_core::results::{INVALID, ListedTrack, TrackList, TrackVertices, Vertices};
use helixa_core::schedule::Placement;
use helixa_core::table::Table;
use rand::{RngExt, SeedableRng};

use crate::common::{Rig, backends, gpu, pieces, read_csv, reference_data};

const METHODS: [&str; 4] = ["vertex.method=density", "vertex.method=dbscan", "vertex.method=iterative", ADAPTIVE];
const ADAPTIVE: &str = "vertex.method=adaptive";

fn track(z0: f32, sigma: f32) -> ListedTrack {
    ListedTrack { z0, var_z0: sigma * sigma, pt: 1.0, is_selected: 1 }
}

/// `count` tracks around `z`, spread evenly with the width of their errors.
fn cluster(z: f32, count: usize) -> impl Iterator<Item = ListedTrack> {
    (0..count).map(move |index| track(z + 0.17 * ((index as f32 + 0.5) / count as f32 - 0.5), 0.05))
}

/// Also checks that every vertex has as many tracks as its `ndof` says.
fn find(settings: &[&str], placement: &Placement, events: &[TrackList]) -> (Vertices, TrackVertices) {
    let mut slot = Rig::new("vertices", settings).slot(placement, &["vertices", "track_vertices"]);
    slot.run(&pieces(events)).unwrap();
    let (vertices, assigned) = (slot.get::<Vertices>().unwrap().clone(), slot.get::<TrackVertices>().unwrap().clone());
    for event in 0..events.len() {
        let mut counts = vec![0; vertices.event(event).len()];
        assigned.vertex_id[assigned.event(event)]
            .iter()
            .filter(|id| **id >= 0)
            .for_each(|&id| counts[id as usize] += 1);
        assert!(vertices.ndof[vertices.event(event)].iter().map(|ndof| ndof + 1).eq(counts), "{settings:?}");
        let invalid = assigned.vertex_id[assigned.event(event)].iter().filter(|id| **id == INVALID).count();
        assert_eq!(slot.notes().of(event).map(|(_, count)| count as usize).sum::<usize>(), invalid);
    }
    assert!(vertices.z.iter().chain(&vertices.weight).chain(&vertices.chi2).all(|value| value.is_finite()));
    (vertices, assigned)
}

#[test]
fn there_is_no_limit_on_tracks_or_vertices() {
    let many: TrackList = (0..1500).flat_map(|index| cluster(index as f32 - 750.0, 47)).collect();
    let events = [many, cluster(3.0, 5000).collect()];
    for (method, placement) in
        METHODS.into_iter().flat_map(|method| backends().map(move |placement| (method, placement)))
    {
        // The bins in z span the beam spot, and sorting is slow where all fall into the last.
        let (vertices, assigned) = find(&[method, "beam.sigma_z=200"], &placement, &events);
        assert_eq!(vertices.offsets().as_slice(), [0, 1500, 1501], "{method}");
        assert!(assigned.vertex_id.iter().all(|id| *id >= 0));
        assert!((vertices.z[1500] - 3.0).abs() < 1e-4);
        assert!(vertices.ndof[1500] == 4999);
    }
}

#[test]
fn small_and_degenerate_lists() {
    let outliers = [-0.3, -0.299, 0.299, 0.3].map(|z| track(z, 0.001));
    let events: [TrackList; 5] = [
        TrackList::from_iter([]),
        cluster(0.0, 2).collect(),
        [track(1.0, 0.05); 3].into_iter().collect(),
        cluster(0.0, 20).chain(cluster(0.5, 30)).collect(),
        outliers.into_iter().collect(),
    ];
    for placement in backends() {
        // DBSCAN joins the last two lists' groups: one is then split, and the other is all outliers.
        let (vertices, _) = find(&["vertex.method=dbscan"], &placement, &events);
        assert_eq!(vertices.offsets().as_slice(), [0, 0, 0, 1, 3, 3]);
        assert!((vertices.weight[0] - 1200.0).abs() < 0.1, "equal tracks keep their plain weight");
        let mut pair: Vec<_> = (1..3).map(|row| vertices.row(row)).collect();
        pair.sort_by_key(|vertex| vertex.rank);
        assert!((pair[0].z - 0.5).abs() < 0.02);
        assert!(pair[1].z.abs() < 0.02);
    }
}

#[test]
fn the_adaptive_method_splits_again_and_again() {
    let event: TrackList = [-0.25, 0.0, 0.25, 0.5].into_iter().flat_map(|z| cluster(z, 25)).collect();
    for placement in backends() {
        // So wide a compatibility leaves a single density peak to start from.
        let found = |split| {
            find(
                &[ADAPTIVE, "adaptive.seed_chi2=400", "adaptive.rounds=6", split],
                &placement,
                std::slice::from_ref(&event),
            )
            .0
        };
        assert_eq!(found("vertex.split=false").rows(), 1);
        let vertices = found("vertex.split=true");
        assert!(vertices.rows() == 4, "{vertices:?}");
        assert!(
            vertices.z.iter().zip([-0.25, 0.0, 0.25, 0.5]).all(|(z, true_z)| (z - true_z).abs() < 0.02),
            "{vertices:?}"
        );
    }
}

#[test]
fn impossible_tracks_are_flagged_and_change_no_vertex() {
    let bad = [
        track(0.0, 0.0),
        track(0.0, f32::INFINITY),
        track(0.0, f32::NAN),
        track(f32::NAN, 0.05),
        track(f32::INFINITY, 0.05),
    ];
    let bad: Vec<_> = bad
        .into_iter()
        .chain([ListedTrack { var_z0: -1.0, ..bad[0] }, ListedTrack { pt: f32::NAN, ..track(0.0, 0.05) }])
        .collect();
    for (method, placement) in
        METHODS.into_iter().flat_map(|method| backends().map(move |placement| (method, placement)))
    {
        let (clean, _) = find(&[method], &placement, &[cluster(0.0, 10).collect()]);
        let (vertices, assigned) =
            find(&[method], &placement, &[cluster(0.0, 10).chain(bad.iter().copied()).collect()]);
        assert!(clean.rows() == 1, "{method}");
        assert!(vertices == clean, "{method}");
        assert!(assigned.vertex_id[10..] == [INVALID; 7], "{method}");
    }
}

#[test]
fn the_cap_on_pt_keeps_one_track_from_choosing_the_leading_vertex() {
    let event: TrackList =
        cluster(0.0, 40).chain(cluster(9.0, 5)).chain([ListedTrack { pt: 500.0, ..track(9.0, 0.05) }]).collect();
    for placement in backends() {
        assert_eq!(find(&[], &placement, std::slice::from_ref(&event)).0.rank, [1, 0]);
        let capped = find(&["vertex.pt_max=5"], &placement, std::slice::from_ref(&event)).0;
        assert_eq!((capped.rank, capped.sum_pt2), (vec![0, 1], vec![40.0, 30.0]));
    }
}

#[test]
fn the_fused_kernel_and_both_backends_agree_on_random_events() {
    let Some(gpu) = gpu() else { return };
    let random = &mut rand_pcg::Pcg64::seed_from_u64(2);
    let mut event = |vertices: usize| -> TrackList {
        let centres: Vec<f32> = (0..vertices).map(|_| random.random_range(-0.6..0.6) * vertices as f32).collect();
        let track_of = |index: usize| {
            let sigma = random.random_range(0.02..0.2);
            track(
                centres[index % vertices] + sigma * (0..3).map(|_| random.random_range(-1.0..1.0)).sum::<f32>(),
                sigma,
            )
        };
        (0..15 * vertices).map(track_of).collect()
    };
    let events: Vec<_> = (0..40).map(&mut event).collect();
    // The fused kernel refuses this one, and the batch runs again without it.
    let with_large = [events[39].clone(), event(150)];
    for (method, events) in METHODS.into_iter().flat_map(|method| [(method, &events[..]), (method, &with_large[..])]) {
        let staged = find(&[method], &gpu, events);
        assert!(find(&[method, "vertex.fused=true"], &gpu, events) == staged, "{method}");
        let twin = find(&[method], &Placement::default(), events);
        assert!(twin.1 == staged.1, "{method}");
        assert!(twin.0.z.iter().zip(&staged.0.z).all(|(a, b)| (a - b).abs() < 1e-4), "{method}");
    }
}

#[test]
fn a_fused_fit_may_have_any_number_of_rounds() {
    let events = [[-5.0, 0.0, 5.0].into_iter().flat_map(|z| cluster(z, 10)).collect()];
    let settings = [ADAPTIVE, "vertex.fused=true", "adaptive.rounds=30", "adaptive.iterations=30"];
    backends().for_each(|placement| assert_eq!(find(&settings, &placement, &events).0.ndof, [9; 3]));
}

#[test]
fn every_golden_case_matches_in_all_six_variants() {
    let Some(folder) = reference_data("vertex-golden") else { return };
    let (tracks, golden) = (read_csv(&folder.join("tracks.csv.gz")), read_csv(&folder.join("vertices.csv.gz")));
    let number = |row: &std::collections::HashMap<String, String>, name: &str| row[name].parse::<f32>().unwrap();
    let listed =
        |row| ListedTrack { z0: number(row, "z"), var_z0: number(row, "var_z"), pt: number(row, "pt"), is_selected: 1 };
    let cases = read_csv(&folder.join("cases.csv")).len();
    let events: Vec<TrackList> = (0..cases)
        .map(|case| tracks.iter().filter(|row| row["case"] == case.to_string()).map(listed).collect())
        .collect();
    for variant in ["density", "density_split", "dbscan", "dbscan_split", "iterative", "iterative_split"] {
        let settings = [
            format!("vertex.method={}", variant.trim_end_matches("_split")),
            format!("vertex.split={}", variant.ends_with("_split")),
        ];
        for placement in backends() {
            let (vertices, assigned) = find(&settings.each_ref().map(String::as_str), &placement, &events);
            let mut ours_of = BTreeMap::new();
            for (row, &ours) in tracks.iter().zip(&assigned.vertex_id) {
                let theirs = number(row, variant) as i32;
                assert_eq!(
                    *ours_of.entry((number(row, "case") as usize, theirs)).or_insert(ours),
                    ours,
                    "{variant}: {row:?}"
                );
                assert_eq!(theirs < 0, ours < 0, "{variant}: {row:?}");
            }
            let expected: Vec<_> = golden.iter().filter(|row| row["variant"] == variant).collect();
            assert_eq!(expected.len(), vertices.rows(), "{variant}");
            for row in expected {
                let case = number(row, "case") as usize;
                let ours = vertices
                    .row(vertices.event(case).start + ours_of[&(case, number(row, "vertex_id") as i32)] as usize);
                assert!((ours.z - number(row, "z")).abs() <= 2e-4, "{ours:?} for {row:?}");
                assert!((ours.weight / number(row, "weight") - 1.0).abs() <= 5e-3, "{ours:?} for {row:?}");
                assert!((ours.chi2 - number(row, "chi2")).abs() <= 2e-3 * (1.0 + ours.chi2), "{ours:?} for {row:?}");
                assert!((ours.sum_pt2 / number(row, "sum_pt2") - 1.0).abs() <= 1e-5, "{ours:?} for {row:?}");
                assert!(
                    [ours.ndof, ours.rank] == ["ndof", "rank"].map(|name| number(row, name) as u32),
                    "{ours:?} for {row:?}"
                );
            }
        }
    }
}
