//! Against Patatrack's own output on the reference events.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::common::{Shell, assert_within, gpu, read_csv, reference_data};

type HitSets = BTreeSet<(String, BTreeSet<String>)>;

fn peer_tracks(folder: &Path) -> HitSets {
    let track = |row: std::collections::HashMap<String, String>| {
        (
            row["event"].clone(),
            (0..5).map(|place| row[&format!("hit_{place}")].clone()).filter(|id| id != "-1").collect(),
        )
    };
    read_csv(&folder.join("peer_tracks.csv.gz")).into_iter().map(track).collect()
}

fn our_tracks(path: &Path) -> HitSets {
    let mut tracks = BTreeMap::<_, BTreeSet<_>>::new();
    for row in read_csv(path) {
        tracks.entry((row["event"].clone(), row["track_id"].clone())).or_default().insert(row["hit_id"].clone());
    }
    tracks.into_iter().map(|((event, _), hits)| (event, hits)).collect()
}

fn percent_same(ours: &HitSets, theirs: &HitSets) -> f64 {
    100.0 * ours.intersection(theirs).count() as f64 / ours.len().max(theirs.len()) as f64
}

fn around(name: &str, value: f64, margin: f64) -> (&str, f64, f64) {
    (name, value - margin, value + margin)
}

#[test]
fn patatrack_is_reproduced_on_both_backends() {
    let Some(data) = reference_data("cms-like-pu50") else { return };
    let shell = Shell::new();
    for folder in [data.join("opendata-event"), data.clone()] {
        let mut by_backend = Vec::new();
        for backend in ["cpu"].into_iter().chain(gpu().map(|_| "gpu")) {
            shell.ok(&format!(
                "reconstruct {} --detector cms-pixel --chain ca-patatrack --backend {backend} --format csv -o out",
                folder.display()
            ));
            by_backend.push(our_tracks(&shell.path("out/track_hits.csv")));
        }
        for ours in &by_backend {
            let as_patatrack = percent_same(ours, &peer_tracks(&folder));
            assert!(as_patatrack >= 99.0, "{as_patatrack} % of the tracks are Patatrack's");
            let as_cpu = percent_same(ours, &by_backend[0]);
            assert!(as_cpu >= 99.9, "{as_cpu} % of the tracks are the CPU's");
        }
    }
    let bounds = [
        around("efficiency_4_layers", 99.33, 0.5),
        around("efficiency_3_layers", 95.03, 0.5),
        around("fake", 26.72, 0.5),
        ("pt_resolution", 3.0, 3.8),
    ];
    assert_within(&shell.json(&format!("evaluate {} out --json --no-report", data.display())), &bounds);
}

#[test]
fn its_quadruplet_mode_is_reproduced() {
    let Some(data) = reference_data("cms-like-pu50") else { return };
    let (shell, data) = (Shell::new(), data.display());
    shell.ok(&format!("reconstruct {data} --detector cms-pixel --chain ca-patatrack --set walk.min_hits=4 -o out"));
    let peer = [
        ("efficiency_4_layers", 98.44),
        ("efficiency_3_layers", 80.98),
        ("efficiency_3_layers_near_beam", 83.48),
        ("efficiency_soft", 88.6),
        ("fake", 0.57),
    ];
    assert_within(
        &shell.json(&format!("evaluate {data} out --json --no-report")),
        &peer.map(|(name, value)| around(name, value, 0.5)),
    );
}

/// The expected figures are those of an independent scorer.
#[test]
fn evaluate_gives_the_known_figures_of_patatracks_output() {
    let Some(data) = reference_data("cms-like-pu50") else { return };
    let shell = Shell::new();
    let mut track_hits = "event,track_id,hit_id\n".to_owned();
    for row in read_csv(&data.join("peer_tracks.csv.gz")) {
        for id in (0..5).map(|place| &row[&format!("hit_{place}")]).filter(|id| *id != "-1") {
            track_hits += &format!("{},{},{id}\n", row["event"], row["track_id"]);
        }
    }
    shell.write("peer/track_hits.csv", &track_hits);
    for table in ["tracks", "vertices"] {
        std::fs::copy(data.join(format!("peer_{table}.csv.gz")), shell.path(&format!("peer/{table}.csv.gz"))).unwrap();
    }
    let known = [
        ("fake", 26.72),
        ("duplicate", 0.02),
        ("efficiency_4_layers", 99.33),
        ("efficiency_3_layers_near_beam", 97.51),
        ("efficiency_soft", 94.22),
        ("pt_bias", -0.05),
        ("pt_resolution", 3.6917),
        ("phi_resolution_mrad", 2.0941),
        ("qopt_pull", 0.8655),
        ("d0_pull", 1.0149),
        ("z0_pull", 1.1798),
        ("tracks_on_vertices", 11604.0),
        ("vertex_efficiency_all", 57.58),
        ("vertex_efficiency", 86.98),
        ("vertex_fake", 8.42),
        ("vertex_merged", 13.32),
        ("vertex_split", 6.31),
        ("vertex_z_pull", 1.4536),
    ];
    assert_within(
        &shell.json(&format!("evaluate {} peer --json --no-report", data.display())),
        &known.map(|(name, value)| around(name, value, 0.006)),
    );
}

#[test]
fn ca_meets_its_physics_targets() {
    let Some(data) = reference_data("cms-like-pu50") else { return };
    let (shell, data) = (Shell::new(), data.display());
    let figures_with = |settings: &str| {
        shell.ok(&format!("reconstruct {data} --detector cms-pixel {settings} -o out"));
        shell.json(&format!("evaluate {data} out --json --no-report"))
    };
    let at_least = [
        ("efficiency_4_layers", 99.2),
        ("efficiency_3_layers_near_beam", 97.0),
        ("efficiency_soft", 94.0),
        ("charge_right", 99.0),
        ("vertex_efficiency_all", 65.0),
        ("tracks_on_vertices", 11604.0),
    ];
    let at_most = [
        ("fake", 3.0),
        ("duplicate", 0.2),
        ("pt_resolution", 3.69),
        ("vertex_fake", 4.0),
        ("vertex_split", 4.0),
        ("vertex_merged", 10.0),
    ];
    let figures = figures_with("");
    assert_within(&figures, &at_least.map(|(name, low)| (name, low, f64::MAX)));
    assert_within(&figures, &at_most.map(|(name, high)| (name, 0.0, high)));
    assert_within(&figures, &["qopt_pull", "d0_pull", "z0_pull"].map(|name| around(name, 1.0, 0.15)));
    assert_within(&figures, &[around("pt_bias", 0.0, 1.0), ("vertex_z_pull", 0.85, 1.2)]);
    assert_within(
        &figures_with("--set fit.method=riemann"),
        &[around("pt_resolution", figures["pt_resolution"].as_f64().unwrap(), 0.1)],
    );
}

#[test]
fn ca_finds_the_tracks_in_trackmls_pixels() {
    let Some(data) = reference_data("trackml/partial") else { return };
    let (shell, hits) = (Shell::new(), data.join("pixel000021000-hits.csv.gz"));
    shell.ok(&format!("reconstruct {} --detector trackml --format csv -o out", hits.display()));
    let labels = read_csv(&data.join("pixel000021000-labels.csv.gz"));
    let labels: BTreeMap<_, _> =
        labels.iter().filter(|row| row["particle_id"] != "0").map(|row| (&row["hit_id"], row)).collect();
    let mut layers = BTreeMap::<_, BTreeSet<_>>::new();
    for hit in read_csv(&hits) {
        if let Some(label) = labels.get(&hit["hit_id"]).filter(|label| label["pt"].parse::<f64>().unwrap() > 0.9) {
            layers
                .entry(&label["particle_id"])
                .or_default()
                .insert((hit["volume_id"].clone(), hit["layer_id"].clone()));
        }
    }
    let tracks = our_tracks(&shell.path("out/track_hits.csv"));
    assert!(tracks.iter().all(|(event, _)| event == "21000"));
    let owner = |(_, hits): &(String, BTreeSet<String>)| {
        let makers: Vec<_> = hits.iter().filter_map(|hit| Some(&labels.get(hit)?["particle_id"])).collect();
        makers.iter().copied().find(|&id| 4 * makers.iter().filter(|other| **other == id).count() >= 3 * hits.len())
    };
    let matched: Vec<_> = tracks.iter().filter_map(owner).collect();
    let found: BTreeSet<_> = matched.iter().copied().collect();
    layers.retain(|_, crossed| crossed.len() >= 4);
    assert!(100 * layers.keys().filter(|id| found.contains(*id)).count() >= 97 * layers.len());
    assert!(100 * matched.len() >= 95 * tracks.len());
    assert!(100 * (matched.len() - found.len()) <= tracks.len());
}
