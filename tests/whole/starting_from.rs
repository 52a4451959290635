//! `--from`, and the edges of `--keep doublets`, as a user of machine learning meets them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::common::{Shell, assert_within, gpu, read_csv, reference_data};

type Row = HashMap<String, String>;
/// By event and track id.
type ByTrack<T> = BTreeMap<(u64, u64), T>;

const NUMBERS: [&str; 8] = ["pt", "eta", "phi", "d0", "z0", "chi2", "var_d0", "var_z0"];

fn simulated(detector: &str) -> Shell {
    let shell = Shell::new();
    shell.ok(&format!("simulate --detector {detector} --set collisions.pileup=3 --events 3 --format csv -o sim"));
    shell
}

fn reconstruct(shell: &Shell, folder: &str, options: &str) {
    let backend = if options.contains("--backend") { "" } else { "--backend cpu" };
    shell.ok(&format!("reconstruct sim --format csv -o {folder} {backend} {options}"));
}

fn rows(shell: &Shell, folder: &str, table: &str) -> Vec<Row> {
    read_csv(&shell.path(&format!("{folder}/{table}.csv")))
}

fn id(row: &Row, column: &str) -> u64 {
    row[column].parse().unwrap()
}

fn hit_lists(shell: &Shell, folder: &str) -> ByTrack<Vec<u64>> {
    let mut lists = ByTrack::<Vec<u64>>::new();
    for row in rows(shell, folder, "track_hits") {
        lists.entry((id(&row, "event"), id(&row, "track_id"))).or_default().push(id(&row, "hit_id"));
    }
    lists
}

/// The share of the tracks with the same hits in both folders.
fn agreement(shell: &Shell, folders: [&str; 2]) -> f64 {
    let [a, b] = folders
        .map(|folder| BTreeSet::from_iter(hit_lists(shell, folder).into_iter().map(|(key, hits)| (key.0, hits))));
    assert!(a.len() > 100, "{} tracks", a.len());
    a.intersection(&b).count() as f64 / a.len().max(b.len()) as f64
}

fn counts(shell: &Shell, folder: &str) -> Value {
    serde_json::from_str::<Value>(&shell.read(&format!("{folder}/run.json"))).unwrap()["counts"].take()
}

/// Writes the rows in a random order, which also interleaves the events.
fn write_shuffled(shell: &Shell, name: &str, header: &str, lines: impl IntoIterator<Item = String>) {
    let mut lines = Vec::from_iter(lines);
    lines.shuffle(&mut rand_pcg::Pcg64::seed_from_u64(1));
    shell.write(name, &format!("{header}\n{}\n", lines.join("\n")));
}

fn write_tracks(shell: &Shell, name: &str, lists: &ByTrack<Vec<u64>>) {
    let lines =
        lists.iter().flat_map(|((event, track), hits)| hits.iter().map(move |hit| format!("{event},{track},{hit}")));
    write_shuffled(shell, name, "event,track_id,hit_id", lines);
}

/// The largest difference between two tracks, in units of its error.
fn largest_pull(ours: &Row, theirs: &Row) -> f64 {
    let number = |row: &Row, name: &str| row[name].parse::<f64>().unwrap();
    let pull = |name| (number(ours, name) - number(theirs, name)).abs() / number(ours, &format!("var_{name}")).sqrt();
    ["d0", "z0", "phi"].map(pull).into_iter().fold(0.0, f64::max)
}

/// The GPU's tracks must be the CPU's, with numbers that differ by rounding.
fn compare_twins(shell: &Shell, on_cpu: &str, options: &str) {
    if gpu().is_none() {
        return;
    }
    reconstruct(shell, "gpu", &format!("{options} --backend gpu --shader-checks --batch 2"));
    assert_eq!(hit_lists(shell, "gpu"), hit_lists(shell, on_cpu), "{options}");
    assert_eq!(counts(shell, "gpu"), counts(shell, on_cpu), "{options}");
    for (ours, theirs) in rows(shell, on_cpu, "tracks").iter().zip(rows(shell, "gpu", "tracks")) {
        assert!(largest_pull(ours, &theirs) < 0.05, "{options}: {ours:?} and {theirs:?}");
    }
    std::fs::remove_dir_all(shell.path("gpu")).unwrap();
}

#[test]
fn a_chains_own_tracks_come_back_with_their_parameters_under_the_users_ids() {
    let cases = [("cms-pixel", &["ca", "ca-patatrack", "ca-follow"][..]), ("trackml", &["triplet"])];
    for (shell, chains) in cases.map(|(detector, chains)| (simulated(detector), chains)) {
        for &chain in chains {
            let (again, renamed) = (&format!("{chain}-again"), |track: u64| u64::MAX - 1_000_000 + 3 * track);
            // A list of hits does not say where the follower allowed a kink or shared a cluster.
            let plain = if chain == "triplet" { "--set follow.kink_chance=0 --set follow.core_runs=0" } else { "" };
            reconstruct(&shell, chain, &format!("--chain {chain} {plain}"));
            let lists =
                hit_lists(&shell, chain).into_iter().map(|((event, track), hits)| ((event, renamed(track)), hits));
            let lists: ByTrack<_> = lists.collect();
            write_tracks(&shell, "mine.csv", &lists);
            let options = &format!("--chain {chain} --from track_hits=mine.csv");
            reconstruct(&shell, again, options);
            let (returned, mut same, mut close) = (hit_lists(&shell, again), 0, 0);
            assert!(lists.len() > 100 && returned.keys().eq(lists.keys()), "{chain}");
            for (ours, theirs) in rows(&shell, chain, "tracks").iter().zip(rows(&shell, again, "tracks")) {
                let key = (id(ours, "event"), renamed(id(ours, "track_id")));
                assert_eq!(key.1, id(&theirs, "track_id"));
                assert_eq!(BTreeSet::from_iter(&lists[&key]), BTreeSet::from_iter(&returned[&key]), "{chain}");
                if lists[&key] == returned[&key] {
                    assert_eq!(NUMBERS.map(|name| &ours[name]), NUMBERS.map(|name| &theirs[name]), "{chain}");
                    same += 1;
                }
                close += usize::from(largest_pull(ours, &theirs) < 0.1);
            }
            if chain == "triplet" {
                // Two hits on modules that lie in one plane have no order, and the follower may have had the other.
                assert!(
                    100 * same > 85 * lists.len() && 100 * close > 99 * lists.len(),
                    "{same} and {close} of {}",
                    lists.len()
                );
            } else {
                assert_eq!(same, lists.len(), "{chain}");
                assert_eq!(rows(&shell, chain, "vertices"), rows(&shell, again, "vertices"), "{chain}");
            }
            if matches!(chain, "ca" | "triplet") {
                compare_twins(&shell, again, options);
            }
        }
    }
}

#[test]
fn true_tracks_are_all_found_or_counted() {
    for shell in ["cms-pixel", "trackml"].map(simulated) {
        let mut lists = ByTrack::<Vec<u64>>::new();
        for row in rows(&shell, "sim", "truth").iter().filter(|row| row["particle_id"] != "0") {
            lists.entry((id(row, "event"), id(row, "particle_id"))).or_default().push(id(row, "hit_id"));
        }
        write_tracks(&shell, "true.csv", &lists);
        let ran = shell.run_with(&[], "reconstruct sim --backend cpu --format csv --from track_hits=true.csv -o reco");
        assert!(ran.err.contains("(candidates_with_too_few_layers: "), "{}", ran.err);
        let counted: u64 = counts(&shell, "reco").as_object().unwrap().values().filter_map(Value::as_u64).sum();
        assert_eq!(hit_lists(&shell, "reco").len() + counted as usize, lists.len());
        assert_within(
            &shell.json("evaluate sim reco --json"),
            &[("efficiency_4_layers", 99.5, 100.0), ("fake", 0.0, 0.0)],
        );
        let report = shell.read("reco/report.html");
        assert!(
            report.contains("The stages and their cuts are not shown") && report.contains("--from track_hits=FILE")
        );
        assert!(report.contains("from track_hits=true.csv"));
        shell.ok("display sim reco");
    }
}

#[test]
fn kept_seeds_grow_into_the_same_tracks() {
    for (detector, chain, least) in [("cms-pixel", "ca-follow", 0.99), ("trackml", "triplet", 0.9)] {
        let shell = simulated(detector);
        reconstruct(&shell, "own", &format!("--chain {chain} --keep seeds"));
        // The default chain, `ca`, has no follower of its own.
        reconstruct(&shell, "again", "--from seeds=own/seeds.csv --keep seeds");
        let share = agreement(&shell, ["own", "again"]);
        assert!(share >= least, "{chain}: {share}");
        assert!(!rows(&shell, "again", "vertices").is_empty());

        let reversed = |row: &Row| ["event", "top", "middle", "bottom"].map(|name| row[name].as_str()).join(",");
        write_shuffled(
            &shell,
            "bare.csv",
            "event,bottom,middle,top",
            rows(&shell, "own", "seeds").iter().map(reversed),
        );
        reconstruct(&shell, "bare", "--from seeds=bare.csv");
        assert!(agreement(&shell, ["again", "bare"]) >= 0.99, "{chain}");
        reconstruct(&shell, "strict", "--from seeds=bare.csv --set follow.given.min_score=1000");
        assert!(hit_lists(&shell, "strict").is_empty());
        if detector == "cms-pixel" {
            compare_twins(&shell, "again", "--from seeds=own/seeds.csv");
        }
    }
}

#[test]
fn nonsense_is_fitted_or_counted_and_never_reaches_a_file_as_nan() {
    let (shell, mut random) = (simulated("cms-pixel"), rand_pcg::Pcg64::seed_from_u64(2));
    let hits: Vec<_> =
        rows(&shell, "sim", "hits").iter().filter(|row| row["event"] == "1").map(|row| id(row, "hit_id")).collect();
    let mut any = |count: usize| Vec::from_iter((0..count).map(|_| hits[random.random_range(0..hits.len())]));
    let mut lists: ByTrack<_> = (0..300).map(|track| ((1, track), any(1 + track as usize % 12))).collect();
    lists.insert((1, 300), hits.clone());
    write_tracks(&shell, "tracks.csv", &lists);
    let seeds = (0..300).map(|_| any(3)).chain([vec![hits[0], hits[5], hits[0]]]);
    let seeds = seeds.map(|hits| format!("1,{},{},{}", hits[0], hits[1], hits[2]));
    write_shuffled(&shell, "seeds.csv", "event,bottom,middle,top", seeds);
    for backend in ["cpu"].into_iter().chain(gpu().map(|_| "gpu")) {
        for chain in ["ca", "ca-follow"] {
            let folder = &format!("{chain}-{backend}");
            reconstruct(&shell, folder, &format!("--chain {chain} --from track_hits=tracks.csv --backend {backend}"));
            let (counts, tracks) = (counts(&shell, folder), rows(&shell, folder, "tracks"));
            assert_eq!(counts["candidates_with_too_many_hits"], json!(1));
            let lost = ["candidates_with_too_few_layers", "failed_fits"].map(|name| counts[name].as_u64().unwrap_or(0));
            assert_eq!(tracks.len() as u64 + lost[0] + lost[1], 300, "{folder}: {counts}");
            assert!(tracks.iter().flat_map(Row::values).all(|value| value.parse::<f64>().unwrap().is_finite()));
        }
        reconstruct(&shell, backend, &format!("--from seeds=seeds.csv --keep seeds --backend {backend}"));
        let refused = counts(&shell, backend)["seeds_without_a_helix"].as_u64().unwrap();
        assert_eq!(rows(&shell, backend, "seeds").len() as u64 + refused, 301);
        assert!(hit_lists(&shell, backend).len() < 5);
    }
}

#[test]
fn foreign_layouts_and_parquet_come_back_too() {
    for (data, options) in [("trackml", ""), ("acts-generic/pu50", "--set field.uniform=2")] {
        let Some(folder) = reference_data(data) else { continue };
        let is_hits = |name: &String| name.contains("-hits.") && data == "trackml" || name.contains("-measurements.");
        let names = std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let (input, shell) = (folder.join(names.filter(is_hits).min().unwrap()), Shell::new());
        let command =
            format!("reconstruct {} --detector trackml --chain triplet --backend cpu {options}", input.display());
        shell.ok(&format!("{command} --set follow.passes=[{{min_pt=2}}] -o own"));
        shell.ok(&format!("{command} --from track_hits=own/track_hits.parquet -o again"));
        let [first, again] =
            ["own", "again"].map(|folder| std::fs::read(shell.path(folder).join("vertices.parquet")).unwrap());
        assert!(first == again, "{data}");
    }
}

#[test]
fn parts_are_streamed_and_interleaved_hits_are_no_missing_ones() {
    let shell = simulated("cms-pixel");
    reconstruct(&shell, "own", "");
    shell.ok("reconstruct sim --backend cpu --events-per-file 2 -o parts");
    let command = "reconstruct sim --backend cpu --format csv --from track_hits=parts/track_hits";
    let ran = shell.run_with(&[], &format!("{command} -o streamed"));
    assert!(ran.status == Some(0) && !ran.err.contains("read whole"), "{}", ran.err);
    let hits = shell.read("sim/hits.csv");
    let (header, lines) = hits.split_once('\n').unwrap();
    write_shuffled(&shell, "sim/hits.csv", header, lines.lines().map(str::to_owned));
    shell.ok(&format!("{command} -o interleaved"));
    for folder in ["streamed", "interleaved"] {
        assert_eq!(shell.read(&format!("{folder}/track_hits.csv")), shell.read("own/track_hits.csv"));
    }
}

#[test]
fn mistakes_are_named() {
    let shell = simulated("cms-pixel");
    let refused = |options: &str, words: &[&str]| {
        shell.refused(&format!("reconstruct sim --backend cpu -o out {options}"), words)
    };
    shell.write("hit.csv", "event,track_id,hit_id\n0,1,2\n2,1,3\n2,1,999999\n");
    refused("--from track_hits=hit.csv", &["hit.csv:4", "event 2 has no hit 999999"]);
    shell.write("event.csv", "event,bottom,middle,top\n0,1,2,3\n7,1,2,3\n");
    refused("--from seeds=event.csv", &["event.csv:3", "no event 7"]);
    refused("--from track_hits=event.csv", &["event.csv:1", "no column `track_id`"]);
    refused("--from seeds=absent.csv", &["absent.csv"]);
    refused("--from links=hit.csv", &["`seeds` or `track_hits`"]);
    refused("--from seeds=event.csv --set doublets.min_pt=1", &["unknown setting `doublets.min_pt`"]);
    refused("--from seeds=event.csv --chain seeds-acts", &["fits no tracks"]);
    refused("--from track_hits=hit.csv --detector alice-tpc", &["TPC"]);
    refused("--chain triplet --keep doublets", &["`--keep doublets`", "`ca`"]);
    assert!(!shell.path("out/run.json").exists());
    reconstruct(&shell, "own", "");
    let before = shell.read("own/track_hits.csv");
    let onto_itself = "reconstruct sim --backend cpu --from track_hits=own/track_hits.csv -o own";
    assert_eq!((shell.run_with(&[], onto_itself).status, shell.read("own/track_hits.csv")), (Some(2), before));
}

#[test]
fn an_edge_is_true_if_one_particle_made_both_hits() {
    let shell = simulated("cms-pixel");
    let mut particles = HashMap::<_, BTreeSet<u64>>::new();
    for row in rows(&shell, "sim", "truth").iter().filter(|row| row["particle_id"] != "0") {
        particles.entry((id(row, "event"), id(row, "hit_id"))).or_default().insert(id(row, "particle_id"));
    }
    shell.write("edges.toml", "stages = ['hit_index', 'doublets']");
    for (index, chain) in ["ca", "ca-patatrack", "ca-follow", "edges.toml"].into_iter().enumerate() {
        reconstruct(&shell, &index.to_string(), &format!("--chain {chain} --keep doublets --batch 2"));
        let edges = rows(&shell, &index.to_string(), "doublets");
        for edge in &edges {
            let [inner, outer] = ["inner", "outer"].map(|end| particles.get(&(id(edge, "event"), id(edge, end))));
            assert_eq!(edge["is_true"] == "1", inner.zip(outer).is_some_and(|(a, b)| !a.is_disjoint(b)), "{edge:?}");
        }
        let true_edges = edges.iter().filter(|edge| edge["is_true"] == "1").count();
        assert!(true_edges > 300 && true_edges < edges.len(), "{chain}: {true_edges} of {}", edges.len());
    }
}

#[test]
fn the_automaton_makes_its_own_tracks_of_its_own_doublets_and_heeds_scores() {
    let shell = simulated("cms-pixel");
    reconstruct(&shell, "own", "--keep doublets");
    let mut lines = Vec::new();
    for row in rows(&shell, "own", "doublets") {
        let [event, inner, outer, score] = ["event", "inner", "outer", "is_true"].map(|column| &row[column]);
        // An undirected graph lists each edge both ways.
        lines.extend([format!("{event},{outer},{inner},{score}"), format!("{event},{inner},{outer},-1")]);
    }
    lines.shuffle(&mut rand_pcg::Pcg64Mcg::seed_from_u64(2));
    shell.write("edges.csv", &format!("event,inner,outer,score\n{}\n0,5,5,1\n", lines.join("\n")));
    let tracks = |folder: &str| BTreeSet::from_iter(hit_lists(&shell, folder).into_values());
    for backend in ["cpu"].into_iter().chain(gpu().map(|_| "gpu")) {
        reconstruct(
            &shell,
            backend,
            &format!("--from doublets=edges.csv --set given_doublets.min_score=0 --backend {backend}"),
        );
        assert!(tracks(backend).len() > 100 && tracks(backend) == tracks("own"), "{backend}");
        assert!(shell.read(&format!("{backend}/run.json")).contains("\"doublets_of_unpaired_layers\": 1"), "{backend}");
    }
    reconstruct(&shell, "none-pass", "--from doublets=edges.csv --set given_doublets.min_score=1.5");
    assert!(tracks("none-pass").is_empty());
    shell.refused("reconstruct sim --from doublets=edges.csv --chain triplet -o none", &["links no doublets"]);
    shell.write("wrong.csv", "event,inner,outer\n0,1,2\n0,1,999999\n");
    shell.refused("reconstruct sim --from doublets=wrong.csv -o none", &["wrong.csv:3", "no hit 999999"]);
}
