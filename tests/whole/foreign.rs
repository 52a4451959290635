//! ACTS's and TrackML's files: reading them, and the results on them.

mod acts_forms;

use std::collections::BTreeSet;
use std::io::Read;
use std::path::Path;

use crate::common::{Shell, assert_within, gpu, read_csv, reference_data};

const GENERIC: &str = "--detector trackml --set field.uniform=2 --format csv";

pub fn text_of(path: &Path) -> String {
    let mut text = String::new();
    flate2::read::GzDecoder::new(std::fs::File::open(path).unwrap()).read_to_string(&mut text).unwrap();
    text
}

/// For a file of one event.
fn seed_set(path: &Path) -> BTreeSet<[String; 3]> {
    read_csv(path).into_iter().map(|row| ["bottom", "middle", "top"].map(|role| row[role].clone())).collect()
}

fn percent_same<T: Ord>(ours: &BTreeSet<T>, theirs: &BTreeSet<T>) -> f64 {
    100.0 * ours.intersection(theirs).count() as f64 / ours.len().max(theirs.len()) as f64
}

/// Unpacks some files of ACTS's first muon event, and its geometry, into the folder `in`.
pub fn muon_event(data: &Path, stems: &[&str]) -> Shell {
    let shell = Shell::new();
    shell.write("detectors.csv", &text_of(&data.join("detectors.csv.gz")));
    for name in stems.iter().map(|stem| format!("event000000000-{stem}.csv")) {
        shell.write(&format!("in/{name}"), &text_of(&data.join(format!("muons/{name}.gz"))));
    }
    shell
}

/// Rewrites each line of a file of that event, as its fields. The header is line 0.
fn edit(shell: &Shell, stem: &str, change: impl Fn(usize, &mut Vec<String>)) {
    let name = format!("in/event000000000-{stem}.csv");
    let line = |(index, line): (usize, &str)| {
        let mut fields = line.split(',').map(str::to_owned).collect();
        change(index, &mut fields);
        fields.join(",") + "\n"
    };
    shell.write(&name, &shell.read(&name).lines().enumerate().map(line).collect::<String>());
}

const ALL_STEMS: [&str; 5] = ["spacepoint", "measurements", "measurement-simhit-map", "hits", "particles_simulated"];

#[test]
fn the_seeds_of_acts_are_reproduced() {
    let Some(data) = reference_data("acts-generic") else { return };
    let shell = Shell::new();
    let same = |file: &str, options: &str, peer: &str| {
        let event = data.join(file).display().to_string();
        shell.ok(&format!("reconstruct {event} {GENERIC} {options} -o out"));
        percent_same(
            &seed_set(&shell.path("out/seeds.csv")),
            &seed_set(Path::new(&event.replace("measurements", peer).replace("spacepoint", peer))),
        )
    };
    let (busy, light) = ("pu200/event000000000-measurements.csv.gz", "pu50/event000000000-measurements.csv.gz");
    for backend in ["cpu"].into_iter().chain(gpu().map(|_| "gpu")) {
        assert!(same(busy, &format!("--chain seeds-acts --backend {backend}"), "seeds-oracle") >= 99.9, "{backend}");
    }
    assert!(same("pu200/event000000000-spacepoint.csv.gz", "--chain seeds-acts --backend cpu", "seeds-oracle") >= 99.5);
    let second = busy.replace("0-measurements", "1-measurements");
    let kept = [busy, &second].map(|event| same(event, "--chain seeds-sycl --backend cpu", "seeds-oracle"));
    assert!((93.5..94.5).contains(&(0.5 * (kept[0] + kept[1]))), "{kept:?}");
    shell.write("defaults.toml", "stages = ['seeds']");
    assert!(same(light, "--chain defaults.toml --backend cpu", "seeds-defaults") >= 99.5);
    assert!(same(light, "--chain seeds-confirm --backend cpu", "seeds-confirm") >= 98.0);
    // ACTS's own confirmed seeds have 92.15 and 7.35.
    let figures = shell.json(&format!("evaluate {} out --json", data.join(light).display()));
    assert_within(&figures, &[("seed_efficiency", 91.15, 93.15), ("seed_fake", 6.35, 8.35)]);
}

/// The expected figures are ACTS's own counts, and an independent scorer's.
#[test]
fn evaluate_gives_the_known_figures_of_acts() {
    let Some(data) = reference_data("acts-generic/pu200") else { return };
    let shell = Shell::new();
    let mut seeds = "event,bottom,middle,top\n".to_owned();
    let mut tracks = "event,track_id,vertex_id,charge,pt,phi,d0,z0,var_qopt,var_d0,var_z0\n".to_owned();
    let mut hits = "event,track_id,hit_id\n".to_owned();
    for event in 0..2 {
        for row in read_csv(&data.join(format!("event00000000{event}-seeds-oracle.csv.gz"))) {
            seeds += &format!("{event},{},{},{}\n", row["bottom"], row["middle"], row["top"]);
        }
        for row in read_csv(&data.join(format!("event00000000{event}-tracks_ambi.csv.gz"))) {
            tracks += &format!("{event},{},-1,1,1,0,0,0,1,1,1\n", row["track_id"]);
            let ids = row["Measurements_ID"].split(['[', ',', ']']).filter(|id| !id.is_empty());
            hits.extend(ids.map(|id| format!("{event},{},{id}\n", row["track_id"])));
        }
    }
    [("seeds", seeds), ("tracks", tracks), ("track_hits", hits)]
        .iter()
        .for_each(|(name, text)| shell.write(&format!("peer/{name}.csv"), text));
    let known = [
        ("seed_efficiency", 92.52),
        ("seed_fake", 56.38),
        ("seed_duplicate", 33.6),
        ("acts_efficiency", 92.6),
        ("acts_efficiency_soft", 87.3),
        ("acts_fake", 0.43),
    ];
    assert_within(
        &shell.json(&format!("evaluate {} peer --json", data.display())),
        &known.map(|(name, value)| (name, value - 0.06, value + 0.06)),
    );
}

#[test]
fn triplet_beats_acts_on_its_events() {
    let Some(data) = reference_data("acts-generic/pu200") else { return };
    let (shell, data) = (Shell::new(), data.display());
    shell.ok(&format!("reconstruct {data} {GENERIC} --chain triplet --backend cpu --keep seeds -o out"));
    let at_least = [
        ("acts_efficiency", 97.5),
        ("acts_efficiency_soft", 93.0),
        ("acts_vertex_efficiency", 75.0),
        ("seed_efficiency", 90.0),
    ];
    let at_most = [("acts_fake", 0.5), ("acts_duplicate", 0.5), ("acts_vertex_unmatched", 6.0)];
    let figures = shell.json(&format!("evaluate {data} out --json"));
    assert_within(&figures, &at_least.map(|(name, low)| (name, low, 100.0)));
    assert_within(&figures, &at_most.map(|(name, high)| (name, 0.0, high)));
}

#[test]
fn triplet_scores_on_trackml_and_writes_a_submission() {
    let Some(data) = reference_data("trackml") else { return };
    let shell = Shell::new();
    shell.ok(&format!(
        "reconstruct {} --detector trackml --chain triplet --backend cpu --submission -o out",
        data.display()
    ));
    let bounds = [
        ("trackml_score_primary", 0.945, 1.0),
        ("trackml_fake", 0.0, 3.0),
        ("trackml_duplicate", 0.0, 1.0),
        ("shared_hits", 0.0, 0.0),
    ];
    let figures = shell.json(&format!("evaluate {} out --json", data.display()));
    assert_within(&figures, &bounds);
    let rows = read_csv(&shell.path("out/submission.csv"));
    let distinct =
        |column: &str| rows.iter().map(|row| (&row["event_id"], &row[column])).collect::<BTreeSet<_>>().len();
    assert_eq!((rows.len(), distinct("hit_id")), (95_224 + 110_023, 95_224 + 110_023));
    assert_eq!(distinct("track_id") as u64, figures["tracks"].as_u64().unwrap() + 2);
}

#[test]
fn the_trackml_score_keeps_all_bits_of_ids_and_counts_strict_majorities() {
    let shell = Shell::new();
    let (mut hits, mut truth) =
        ("hit_id,x,y,z,volume_id,layer_id,module_id\n".to_owned(), "hit_id,particle_id,weight\n".to_owned());
    // Three particles with ids that differ in the last bit only make four hits each.
    let (hit, particle) = (|index: u64| u64::MAX - index, |index: u64| (1 << 63) + index);
    for index in 0..12 {
        hits += &format!("{},32,0,{index},8,2,1\n", hit(index));
        truth += &format!("{},{},{}\n", hit(index), particle(index / 4), 1 + index / 4);
    }
    shell.write("in/event7-hits.csv", &hits);
    shell.write("in/event7-truth.csv", &truth);
    let particles: String = (0..3).map(|index| format!("{},0,0,0,1,0,0,1\n", particle(index))).collect();
    shell.write("in/event7-particles.csv", &format!("particle_id,vx,vy,vz,px,py,pz,q\n{particles}"));
    // The first scores three hits of weight 1. The second is half pure, and the third has half of its particle.
    let tracks: [&[u64]; 3] = [&[0, 1, 2, 8], &[4, 5, 3, 9], &[10, 11, 6, 0]];
    let rows: String =
        (0..3).flat_map(|id| tracks[id].iter().map(move |&index| format!("7,{id},{}\n", hit(index)))).collect();
    shell.write("out/track_hits.csv", &format!("event,track_id,hit_id\n{rows}"));
    let rows: String = (0..3).map(|id| format!("7,{id},-1,1,1,0,0,0,1,1,1\n")).collect();
    shell.write(
        "out/tracks.csv",
        &format!("event,track_id,vertex_id,charge,pt,phi,d0,z0,var_qopt,var_d0,var_z0\n{rows}"),
    );
    let expected = [("trackml_score", 3.0 / 24.0), ("trackml_fake", 200.0 / 3.0), ("shared_hits", 100.0 / 12.0)];
    assert_within(
        &shell.json("evaluate in out --json"),
        &expected.map(|(name, value)| (name, value - 1e-5, value + 1e-5)),
    );

    shell.ok("reconstruct in --detector trackml --chain triplet --submission -o found");
    assert!(shell.read("found/submission.csv").ends_with(&format!("7,{},0\n", u64::MAX)));
    shell.write("in/event7-truth.csv", &truth.replace(&particle(2).to_string(), "5"));
    let unlisted = shell.run_with(&[], "evaluate in out --no-report");
    assert!(unlisted.status == Some(0) && unlisted.err.contains("1 in all, the first in event 7"), "{}", unlisted.err);
    shell.write("in/event8-truth.csv", &truth);
    shell.refused("reconstruct in --detector trackml -o found", &["event8-hits.csv", "missing"]);
}

#[test]
fn older_spellings_and_parquet_give_the_same_tracks() {
    let Some(data) = reference_data("acts-generic") else { return };
    let shell = muon_event(&data, &ALL_STEMS);
    let results = |input: &str| {
        shell.ok(&format!("reconstruct {input} {GENERIC} --chain triplet -o out"));
        assert_within(
            &shell.json(&format!("evaluate {input} out --json")),
            &[("acts_efficiency", 100.0, 100.0), ("acts_fake", 0.0, 0.0)],
        );
        shell
            .read("out/track_hits.csv")
            .lines()
            .filter(|line| line.starts_with("0,"))
            .map(str::to_owned)
            .collect::<BTreeSet<_>>()
    };
    let expected = results("in");
    assert!(
        expected.len() > 200 && percent_same(&results(data.join("muons/parquet").to_str().unwrap()), &expected) > 98.0
    );
    for stem in ["hits", "particles_simulated"] {
        edit(&shell, stem, |line, fields| {
            let packed = || {
                fields
                    .iter()
                    .zip([12, 12, 16, 8, 16])
                    .fold(0u64, |id, (field, bits)| id << bits | field.parse::<u64>().unwrap())
            };
            let id = if line == 0 { "particle_id".to_owned() } else { packed().to_string() };
            fields.splice(..5, [id]);
        });
    }
    edit(&shell, "measurements", |_, fields| fields.truncate(13));
    edit(&shell, "spacepoint", |line, fields| {
        *fields = [0, 4, 5, 6, 8, 9].map(|column| fields[column].clone()).into();
        if line == 0 {
            *fields = ["measurement_id", "sp_x", "sp_y", "sp_z", "sp_covr", "sp_covz"].map(str::to_owned).into();
        }
    });
    assert_eq!(results("in"), expected);
    std::fs::remove_file(shell.path("detectors.csv")).unwrap();
    shell.ok(&format!("reconstruct in {GENERIC} --chain seeds-acts -o seeds"));
    assert_eq!(
        seed_set(&shell.path("seeds/seeds.csv")),
        seed_set(&data.join("muons/event000000000-seeds-oracle.csv.gz"))
    );
    shell
        .refused(&format!("reconstruct in {GENERIC} --chain triplet -o out"), &["measurements.csv:2", "detectors.csv"]);
    shell.write("points.csv", &shell.read("in/event000000000-spacepoint.csv"));
    shell.ok(&format!("reconstruct points.csv {GENERIC} --chain seeds-acts -o renamed"));
    assert_eq!(shell.read("renamed/seeds.csv"), shell.read("seeds/seeds.csv"));
}

#[test]
fn a_missing_or_inconsistent_file_is_named() {
    let Some(data) = reference_data("acts-generic") else { return };
    let reconstruct = format!("reconstruct in {GENERIC} --chain triplet -o out");
    for stem in &ALL_STEMS[2..] {
        let shell = muon_event(&data, &ALL_STEMS);
        std::fs::remove_file(shell.path(&format!("in/event000000000-{stem}.csv"))).unwrap();
        shell.ok(&reconstruct);
        shell.refused("evaluate in out", &[&format!("event000000000-{stem}.csv"), "missing"]);
    }
    muon_event(&data, &ALL_STEMS[2..]).refused(&reconstruct, &["event000000000-measurements.csv", "missing"]);

    let broken = |stem: &str, column: usize, value: &str| {
        let shell = muon_event(&data, &ALL_STEMS);
        shell.ok(&reconstruct);
        edit(&shell, stem, |line, fields| {
            fields[column] = if line == 3 { value.to_owned() } else { fields[column].clone() }
        });
        shell
    };
    broken("spacepoint", 4, "30").refused(&reconstruct, &["spacepoint.csv:4", "measurements.csv:"]);
    broken("spacepoint", 0, "9999").refused(&reconstruct, &["spacepoint.csv:4", "no measurement 9999"]);
    broken("measurements", 1, "77").refused(&reconstruct, &["measurements.csv:4", "detectors.csv"]);
    broken("measurement-simhit-map", 1, "9999").refused("evaluate in out", &["map.csv:4", "hits.csv"]);
    let unlisted = broken("hits", 2, "9999").run_with(&[], "evaluate in out --no-report");
    assert!(unlisted.status == Some(0) && unlisted.err.contains("1 in all, the first in event 0"), "{}", unlisted.err);
    broken("measurement-simhit-map", 1, "200").refused("evaluate in out", &["map.csv:4", "different modules"]);
    let shell = muon_event(&data, &ALL_STEMS);
    shell.ok(&reconstruct);
    shell.refused(&format!("evaluate {} out", data.join("muons").display()), &["1 events", "has 10"]);
    shell.refused(&format!("evaluate {} out", data.join("muons/event000000001-hits.csv.gz").display()), &["event 0"]);
    edit(&shell, "measurement-simhit-map", |line, fields| fields.retain(|_| line < 100));
    shell.refused("evaluate in out", &["measurements.csv:", "map.csv has no row"]);
    let other_geometry = data.join("../trackml/detectors.csv.gz");
    muon_event(&data, &ALL_STEMS).refused(
        &format!("{reconstruct} --modules {}", other_geometry.display()),
        &["measurements.csv:", "detectors.csv"],
    );
}
