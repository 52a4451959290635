//! The files and settings of format version 1, in `tests/format-1`, keep their meaning.

use std::path::Path;

use parquet::file::reader::{FileReader, SerializedFileReader};
use serde_json::{Value, json};

use crate::common::{Shell, assert_within, read_csv};
use crate::writing::contents;

const STORED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/format-1");
const FORMATS: [&str; 2] = ["parquet", "csv"];

fn with_stored_files() -> Shell {
    let shell = Shell::new();
    for name in contents(Path::new(STORED)).keys() {
        std::fs::create_dir_all(shell.path(name).parent().unwrap()).unwrap();
        std::fs::copy(Path::new(STORED).join(name), shell.path(name)).unwrap();
    }
    shell
}

/// Later versions may add keys, and choose other defaults.
fn assert_has_keys_of(new: &Value, old: &Value, place: &str) {
    for (key, old) in old.as_object().into_iter().flatten() {
        assert!(new.get(key).is_some(), "{place}.{key} is gone");
        assert_has_keys_of(&new[key], old, &format!("{place}.{key}"));
    }
}

#[test]
fn stored_results_open_in_every_command_and_give_their_figures() {
    let shell = with_stored_files();
    for format in FORMATS {
        let figures = shell.json(&format!("evaluate {format}/sim {format}/reco --json"));
        let known = [
            ("events", 2.0),
            ("tracks", 8.0),
            ("efficiency_4_layers", 100.0),
            ("fake", 0.0),
            ("charge_right", 100.0),
            ("pt_bias", -0.926778),
            ("pt_resolution", 11.779460),
            ("phi_resolution_mrad", 1.584315),
            ("d0_resolution_mm", 0.076141),
            ("z0_resolution_mm", 0.027833),
            ("qopt_pull", 1.011747),
            ("d0_pull", 0.952260),
            ("z0_pull", 0.688805),
            ("tracks_on_vertices", 8.0),
            ("vertex_efficiency", 100.0),
            ("vertex_z_resolution_mm", 0.006520),
            ("vertex_z_pull", 0.223829),
        ];
        assert_within(&figures, &known.map(|(name, value)| (name, value - 1e-4, value + 1e-4)));
        // The cut flow runs the chain of run.json again, so all its settings are still known.
        let report: Value = serde_json::from_str(&shell.read(&format!("{format}/reco/report.json"))).unwrap();
        assert!(report["tables"]["cuts"].to_string().contains("walk.min_hits"), "{format}");
        assert!(shell.ok(&format!("display {format}")).starts_with("Event 5 with 16 hits"));
        assert_eq!(shell.json(&format!("explain {format}/sim --json"))["found"], 8);
    }
    shell.ok("compare parquet csv --threshold 0");
}

#[test]
fn stored_hits_give_the_stored_tracks() {
    let shell = with_stored_files();
    for format in FORMATS {
        shell.ok(&format!("reconstruct {format}/sim --chain chain.toml --backend cpu --format csv --force -o new"));
        for table in ["track_hits", "tracks", "vertices"] {
            let [new, old] = ["new", "csv/reco"].map(|folder| read_csv(&shell.path(&format!("{folder}/{table}.csv"))));
            assert_eq!(new.len(), old.len(), "{format}: {table}");
            for (column, new, old) in
                new.iter().zip(&old).flat_map(|(new, old)| old.keys().map(move |key| (key, new, old)))
            {
                let [new, old] = [new, old].map(|row| row[column].parse::<f64>().unwrap());
                // The stored vertices were fitted in z alone, with every track's weight damped by its chi2.
                let tolerance =
                    if table == "vertices" && ["weight", "chi2"].contains(&column.as_str()) { 0.25 } else { 0.01 };
                assert!(
                    (new - old).abs() <= tolerance * old.abs(),
                    "{format}: {column} of {table} is {new}, and was {old}"
                );
            }
        }
    }
}

#[test]
fn stored_settings_keep_their_values_and_new_files_have_all_that_the_stored_ones_have() {
    let shell = with_stored_files();
    let files = "--detector detector.toml --scenario scenario.toml --chain chain.toml --config changes.toml";
    shell.ok(&format!("run {files} --events 2 --first-event 5 --seed 3 --backend cpu --no-report -o new"));
    for folder in ["sim", "reco"] {
        let [new, old] = ["new", "parquet"].map(|run| shell.read(&format!("{run}/{folder}/run.json")));
        let [new, old]: [Value; 2] = [new, old].map(|text| serde_json::from_str(&text).unwrap());
        assert_has_keys_of(&new, &old, folder);
        for key in ["format_version", "contents", "files", "events", "first_event", "seed"] {
            assert_eq!(new[key], old[key], "{folder}: {key}");
        }
        let of_detector = [("/detector/field/uniform", json!(3.0)), ("/detector/layers/3/barrel/radius", json!(145.0))];
        let of_settings = match folder {
            "sim" => [("/settings/gun/count", json!(4)), ("/settings/gun/eta_max", json!(0.7))],
            _ => [("/settings/doublets/min_pt", json!(0.9)), ("/settings/links/max_d0", json!(1.25))],
        };
        for (key, value) in of_detector.iter().chain(&of_settings) {
            assert_eq!([new.pointer(key), old.pointer(key)], [Some(value); 2], "{folder}: {key}");
        }
        for file in old["files"].as_array().unwrap().iter().map(|name| name.as_str().unwrap()) {
            let [new, old] = ["new", "parquet"].map(|run| {
                let file = std::fs::File::open(shell.path(&format!("{run}/{folder}/{file}"))).unwrap();
                SerializedFileReader::new(file).unwrap().metadata().file_metadata().schema().get_fields().to_vec()
            });
            assert!(old.iter().all(|column| new.contains(column)), "{file}: {new:?}");
        }
    }
    // A stored folder is known as ours.
    shell.ok("run --scenario muons --events 1 --backend cpu --no-report -o csv");
    assert!(contents(&shell.path("csv/earlier/1")) == contents(&Path::new(STORED).join("csv")));
}

#[test]
fn a_stored_search_resumes() {
    let shell = with_stored_files();
    let stored = shell.read("tuned/trials.jsonl");
    let search = "tune csv/sim --chain chain.toml --vary doublets.min_pt --trials 3 --backend cpu -o tuned --resume";
    shell.refused(&format!("{search} --set links.max_d0=2"), &["differs in its settings"]);
    shell.ok(search);
    assert_eq!(shell.read("tuned/trials.jsonl").strip_prefix(&stored).map(|new| new.lines().count()), Some(1));
}
