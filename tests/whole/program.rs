//! The commands, as a user runs them.

use rand::SeedableRng;
use rand::seq::SliceRandom;

use crate::common::{Shell, assert_within, gaussian_physics, gpu, read_csv};

const SMALL: &str = "--events 4 --set collisions.pileup=5";
const TABLES: [&str; 3] = ["tracks", "track_hits", "vertices"];

fn tables(shell: &Shell, folder: &str) -> [String; 3] {
    TABLES.map(|table| shell.read(&format!("{folder}/{table}.csv")))
}

#[test]
fn run_prints_what_evaluate_finds_in_its_files() {
    let shell = Shell::new();
    let printed = shell.ok(&format!("run --events 5 --backend cpu {}", gaussian_physics()));
    assert!(printed.contains(&shell.ok("evaluate helixa-out/sim helixa-out/reco")), "{printed}");
    assert!(
        ["simulate", "doublets", "vertices", "evaluate", "total"]
            .iter()
            .all(|stage| printed.contains(&format!("\n  {stage} ")))
    );
    let figures = shell.json("evaluate helixa-out/sim helixa-out/reco --json");
    assert_within(
        &figures,
        &[("efficiency_4_layers", 98.5, 100.0), ("vertex_efficiency", 75.0, 100.0), ("events", 5.0, 5.0)],
    );
}

#[test]
fn formats_threads_batches_and_row_order_change_no_byte() {
    let shell = Shell::new();
    for backend in ["cpu"].into_iter().chain(gpu().map(|_| "gpu")) {
        shell.ok(&format!("simulate {SMALL} --backend {backend} --force -o parquet"));
        shell.ok(&format!("simulate {SMALL} --backend {backend} --force --format csv -o csv"));
        let text = shell.read("csv/hits.csv");
        let mut lines: Vec<_> = text.lines().collect();
        lines[1..].shuffle(&mut rand_pcg::Pcg64::seed_from_u64(3));
        shell.write("csv/shuffled.csv", &lines.join("\n"));
        shell.ok(&format!("run {SMALL} --backend {backend} --format csv -o all"));
        for options in ["parquet --threads 1", "csv --threads 3 --batch 1", "csv/shuffled.csv --batch 3"] {
            shell.ok(&format!("reconstruct {options} --backend {backend} --format csv -o out"));
            assert!(tables(&shell, "out") == tables(&shell, "all/reco"), "{options} on {backend}");
        }
    }
}

#[test]
fn only_positions_are_essential() {
    let shell = Shell::new();
    shell.ok("simulate --scenario muons --events 1 --format csv -o sim");
    let rows = read_csv(&shell.path("sim/hits.csv"))
        .into_iter()
        .map(|row| format!("{},{},{}\n", row["z"], row["x"], row["y"]));
    shell.write("bare/hits.csv", &("z,x,y\n".to_owned() + &rows.collect::<String>()));
    shell.ok("reconstruct bare --detector cms-pixel -o out");
    assert_within(&shell.json("evaluate sim out --json"), &[("efficiency_4_layers", 97.0, 100.0), ("fake", 0.0, 2.0)]);
}

#[test]
fn ids_keep_all_their_bits() {
    let shell = Shell::new();
    let row = |(index, x): (u64, u32)| format!("{},{},{x},0,{x}\n", u64::MAX, u64::MAX - index);
    shell.write(
        "hits.csv",
        &("event,hit_id,x,y,z\n".to_owned() + &(0..).zip([29, 68, 109, 160]).map(row).collect::<String>()),
    );
    shell.ok("reconstruct hits.csv --detector cms-pixel --format csv -o out");
    let expected = (0..4).map(|index| format!("{},0,{}", u64::MAX, u64::MAX - index));
    assert!(shell.read("out/track_hits.csv").lines().skip(1).eq(expected));
}

#[test]
fn a_trackml_folder_has_a_file_for_each_event() {
    let shell = Shell::new();
    let row = |(id, x): (u32, u32)| format!("{id}, {x},0,{x},8,{},1\n", 2 * id);
    let hits = "hit_id,x,y,z,volume_id,layer_id,module_id\n".to_owned()
        + &(1..).zip([32, 72, 116, 172]).map(row).collect::<String>();
    ["event000000012", "event000001000"].iter().for_each(|event| shell.write(&format!("in/{event}-hits.csv"), &hits));
    shell.ok("reconstruct in --detector trackml --format csv -o out");
    let expected = [12, 1000].into_iter().flat_map(|event| (1..=4).map(move |id| format!("{event},0,{id}")));
    assert!(shell.read("out/track_hits.csv").lines().skip(1).eq(expected));
}

#[test]
fn empty_events_are_normal() {
    let shell = Shell::new();
    for format in ["csv", "parquet"] {
        shell.ok(&format!("run --scenario muons --set gun.count=0 --events 3 --format {format} -o out"));
        assert!(shell.ok("reconstruct out/sim -o again").starts_with("3 events, 0 tracks"));
        assert!(shell.json("evaluate out/sim again --json")["fake"].is_null());
    }
    shell.write("none/hits.csv", "x,y,z\n");
    shell.ok("reconstruct none --detector cms-pixel --format csv -o nothing");
    assert_eq!(shell.read("nothing/track_hits.csv"), "event,track_id,hit_id\n");
}

#[test]
fn a_stopped_event_is_reported() {
    let shell = Shell::new();
    let ran =
        shell.run_with(&[], "run --scenario muons --events 2 --first-event 7 --set doublets.max_per_event=5 -o out");
    assert_eq!(ran.status, Some(0), "{}", ran.err);
    for words in ["2 of 2 events reached a work limit", "The first is event 7", "`doublets.max_per_event`"] {
        assert!(ran.err.contains(words), "{}", ran.err);
    }
    let info: serde_json::Value = serde_json::from_str(&shell.read("out/reco/run.json")).unwrap();
    assert_eq!(
        (info["counts"]["too_many_doublets"].as_u64(), info["stopped_events"][1]["event"].as_u64()),
        (Some(2), Some(8))
    );
}

#[test]
fn kept_doublets_know_their_truth() {
    let shell = Shell::new();
    shell.ok("simulate --scenario muons --events 2 --format csv -o sim");
    shell.ok("reconstruct sim --keep doublets --batch 2 --format csv -o out");
    let (truth, doublets) = (read_csv(&shell.path("sim/truth.csv")), read_csv(&shell.path("out/doublets.csv")));
    for row in &doublets {
        let particle = |end: &str| {
            &truth.iter().find(|hit| hit["event"] == row["event"] && hit["hit_id"] == row[end]).unwrap()["particle_id"]
        };
        assert_eq!(row["is_true"] == "1", particle("inner") == particle("outer"));
    }
    assert!(["0", "1"].iter().all(|value| doublets.iter().any(|row| row["is_true"] == *value)));
}

#[test]
fn the_vertices_chain_takes_a_list_of_tracks() {
    let shell = Shell::new();
    shell.write(
        "list.csv",
        "event,track_id,z0,var_z0,pt\n4,9,1.0,0.0025,1\n4,7,1.5,nan,1\n4,3,1.02,0.0025,2\n4,5,0.98,0.0025,2\n",
    );
    shell.ok("reconstruct list.csv --chain vertices --set vertex.method=dbscan --format csv -o out");
    assert_eq!(shell.read("out/tracks.csv"), "event,track_id,vertex_id\n4,3,0\n4,5,0\n4,7,-3\n4,9,0\n");
    assert!(shell.read("out/run.json").contains("\"invalid_vertex_tracks\": 1"));
}

#[test]
fn what_config_prints_runs_the_same() {
    let shell = Shell::new();
    for chain in ["ca", "ca-early"] {
        for (file, preset) in [("d", "cms-pixel --set beam.x=0"), ("s", "muons"), ("c", chain)] {
            shell.write(&format!("{file}.toml"), &shell.ok(&format!("config {preset}")));
        }
        shell.ok(&format!("run --events 2 --format csv --scenario muons --chain {chain} -o presets"));
        shell.ok("run --events 2 --format csv --detector d.toml --scenario s.toml --chain c.toml -o files");
        assert!(tables(&shell, "presets/reco") == tables(&shell, "files/reco"));
    }
    assert!(shell.ok("config").contains("ttbar-pu200"));
}

#[test]
fn bench_counts_the_same_tracks_as_reconstruct() {
    let shell = Shell::new();
    shell.ok("run --scenario muons --events 1 --format csv --backend cpu -o out");
    let report = shell.json("bench out/sim --backend cpu --threads 2 --seconds 0.2 --megabytes 1 --json");
    assert_eq!(report["tracks_per_event"].as_f64(), Some(read_csv(&shell.path("out/reco/tracks.csv")).len() as f64));
    assert!(report["backend"] == "cpu" && report["threads"] == 2 && report["stages"][1]["name"] == "doublets");
    assert!(
        ["device", "events_per_second", "hits_per_second", "peak_memory_bytes"]
            .iter()
            .all(|key| report.get(key).is_some())
    );
}

#[test]
#[cfg(target_os = "linux")]
fn without_a_driver_auto_takes_the_cpu_and_gpu_says_what_to_install() {
    let (shell, no_driver) = (Shell::new(), [("VK_DRIVER_FILES", "none.json"), ("VK_ICD_FILENAMES", "none.json")]);
    let auto = shell.run_with(&no_driver, "run --scenario muons --events 1");
    assert!(auto.status == Some(0) && auto.err.contains("backend: cpu"), "{}", auto.err);
    let forced = shell.run_with(&no_driver, "run --scenario muons --events 1 --backend gpu");
    assert!(forced.status == Some(1) && forced.err.contains("install the Vulkan driver"), "{}", forced.err);
    assert!(shell.run_with(&no_driver, "devices").out.contains("none found"));
    if let Some(gpu) = gpu().and_then(|placement| placement.gpu) {
        assert_eq!(shell.ok("devices").lines().next().unwrap().contains("software"), gpu.adapter().is_software());
    }
}
