//! Where results go, and what they may replace.

#[cfg(unix)]
mod failures;

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::file::statistics::Statistics;

use crate::common::Shell;

const MUONS: &str = "--scenario muons --backend cpu";
const MOVED: &str = "earlier results moved to";

/// The names and bytes of all files in and under a folder.
pub fn contents(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in folder.read_dir().unwrap().map(Result::unwrap) {
        let (name, path) = (entry.file_name().into_string().unwrap(), entry.path());
        if path.is_dir() {
            files.extend(contents(&path).into_iter().map(|(inner, bytes)| (format!("{name}/{inner}"), bytes)));
        } else if name == "run.json" {
            // The stages' times are the one thing that differs between runs.
            let mut info: serde_json::Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
            info.as_object_mut().unwrap().remove("times");
            files.insert(name, info.to_string().into_bytes());
        } else {
            files.insert(name, std::fs::read(path).unwrap());
        }
    }
    files
}

/// The messages of a command that must succeed.
fn messages(shell: &Shell, line: &str) -> String {
    let ran = shell.run_with(&[], line);
    assert_eq!(ran.status, Some(0), "{line}: {}", ran.err);
    ran.err
}

/// The first and the last event of each part, by its statistics.
fn events_in_parts(table: &Path) -> Vec<Option<[i64; 2]>> {
    let range = |index: usize| {
        let file = SerializedFileReader::new(File::open(table.join(format!("part-{index:06}.parquet"))).unwrap());
        file.unwrap().metadata().row_groups().first().map(|group| match group.column(0).statistics() {
            Some(Statistics::Int64(events)) => [*events.min_opt().unwrap(), *events.max_opt().unwrap()],
            other => panic!("{other:?}"),
        })
    };
    (0..table.read_dir().unwrap().count()).map(range).collect()
}

#[test]
fn parts_hold_the_same_events_in_every_table_and_read_back_as_single_files_do() {
    let (shell, events) = (Shell::new(), format!("{MUONS} --first-event 10 --events 7 --no-report"));
    shell.ok(&format!("run {events} -o whole"));
    shell.ok(&format!("run {events} --events-per-file 3 -o parts"));
    shell.ok(&format!("run {events} --events-per-file 3 --batch 5 --threads 3 -o batched"));
    assert!(contents(&shell.path("parts")) == contents(&shell.path("batched")));
    for table in ["sim/hits", "sim/truth", "sim/particles", "sim/vertices", "reco/tracks", "reco/track_hits"] {
        assert_eq!(events_in_parts(&shell.path("parts").join(table)), [[10, 12], [13, 15], [16, 16]].map(Some));
    }
    let info: serde_json::Value = serde_json::from_str(&shell.read("parts/sim/run.json")).unwrap();
    let listed = ["hits", "truth", "particles", "ancestors", "vertices", "modules.parquet"];
    assert_eq!(info["files"], serde_json::json!(listed));

    let read_back = |run: &str| {
        shell.ok(&format!("reconstruct {run}/sim --backend cpu --keep doublets -o {run}/again"));
        shell.ok(&format!("reconstruct {run}/reco --backend cpu --chain vertices -o {run}/again/vertexed"));
        shell.ok(&format!("display {run} --event 14 -o {run}/again/event.html"));
        let printed = [format!("evaluate {run}/sim {run}/reco --json"), format!("explain {run}/sim --json")];
        (printed.map(|line| shell.ok(&line)), contents(&shell.path(run).join("again")))
    };
    assert!(read_back("whole") == read_back("parts"));
    shell.ok("compare whole parts --threshold 0");
    shell.refused(&format!("run {events} --events-per-file 3 --format csv"), &["--events-per-file", "Parquet"]);
}

#[test]
fn a_part_without_rows_is_written_too() {
    let shell = Shell::new();
    shell.ok(&format!("simulate {MUONS} --events 4 --format csv -o sim"));
    let is_kept = |row: &&str| !row.starts_with("0,") && !row.starts_with("1,");
    shell.write("sim/hits.csv", &shell.read("sim/hits.csv").split_inclusive('\n').filter(is_kept).collect::<String>());
    shell.ok("reconstruct sim --backend cpu --events-per-file 2 --submission -o reco");
    assert_eq!(events_in_parts(&shell.path("reco/tracks")), [None, Some([2, 3])]);
    assert!(shell.read("reco/submission.csv").starts_with("event_id,hit_id,track_id\n2,"));
    assert!(shell.ok("reconstruct reco --chain vertices --backend cpu -o vertices").starts_with("2 events"));

    shell.ok(&format!("simulate {MUONS} --events 0 --events-per-file 2 -o none"));
    assert_eq!(events_in_parts(&shell.path("none/hits")), [None]);
}

#[test]
fn earlier_results_move_aside_whole_unless_they_are_the_same_or_force_is_given() {
    let (shell, run) = (Shell::new(), format!("run {MUONS} --events 2 -o out"));
    shell.ok(&run);
    assert!(!messages(&shell, &run).contains(MOVED) && !shell.path("out/earlier").exists());
    let (first, figures) = (contents(&shell.path("out")), shell.ok("evaluate out/sim out/reco --no-report"));

    let told = messages(&shell, &format!("{run} --seed 2 --events-per-file 1 --no-report"));
    assert_eq!(told.lines().filter(|line| line.contains("out/earlier/1") && line.contains("--force")).count(), 1);
    assert!(contents(&shell.path("out/earlier/1")) == first && !shell.path("out/sim/hits.parquet").exists());
    assert_eq!(shell.ok("evaluate out/earlier/1/sim out/earlier/1/reco --no-report"), figures);

    assert!(messages(&shell, &format!("{run} --seed 3 --no-report")).contains("out/earlier/2"));
    assert!(
        shell.path("out/earlier/2/reco/tracks/part-000001.parquet").exists() && !shell.path("out/reco/tracks").exists()
    );
    assert!(!messages(&shell, &format!("{run} --force --no-report")).contains(MOVED));
    assert!(!shell.path("out/earlier/3").exists() && shell.ok("evaluate out/sim out/reco --no-report") == figures);
}

#[test]
fn every_kind_of_file_is_kept_if_it_is_ours_and_needs_force_if_it_is_not() {
    let shell = Shell::new();
    shell.ok(&format!("run {MUONS} --events 2 --no-report -o run"));
    let (scan, cut) = (format!("run {MUONS} --events 1 --scan gun.count=2 -o DIR"), "--set doublets.min_pt=20");
    let profile = "profile run/sim --backend cpu --seconds 0.01 --megabytes 1 --trace DIR/trace.json";
    for (command, change, file) in [
        ("reconstruct run/sim --backend cpu -o DIR", cut, "tracks.parquet"),
        ("explain run/sim -o DIR", cut, "cuts.csv"),
        ("evaluate run/sim run/reco -o DIR/mine.html", "--criteria min_pt=20", "mine.json"),
        ("compare run run -o DIR/both.html", "--labels a,b", "both.html"),
        ("display run -o DIR/event.html", "--event 1", "event.html"),
        (&scan, cut, "scan.csv"),
        (profile, cut, "trace.json"),
    ] {
        let folder = file.replace('.', "-");
        let (line, path) = (command.replace("DIR", &folder), format!("{folder}/{file}"));
        shell.write(&path, "precious");
        let refusal = shell.run_with(&[], &line);
        let is_early = !refusal.err.contains("backend:") && refusal.out.is_empty();
        assert!(refusal.status == Some(2) && refusal.err.contains("--force") && is_early, "{line}: {}", refusal.err);
        assert!(contents(&shell.path(&folder)) == [(file.to_owned(), b"precious".to_vec())].into(), "{line}");

        shell.ok(&format!("{line} --force"));
        let first = contents(&shell.path(&folder));
        assert!(first[file] != b"precious" && !shell.path(&folder).join("earlier").exists(), "{line}");
        assert!(messages(&shell, &format!("{line} {change}")).contains(MOVED), "{line}");
        assert!(contents(&shell.path(&folder).join("earlier/1")) == first, "{line}");
    }
}

#[test]
fn force_replaces_a_search() {
    let (shell, tune) = (Shell::new(), "tune sim --backend cpu --vary links.max_d0 --trials 2 -o");
    shell.ok(&format!("simulate {MUONS} --events 3 -o sim"));
    shell.ok(&format!("{tune} out"));
    shell.ok(&format!("{tune} out --seed 2 --force"));
    assert!(contents(&shell.path("out")).keys().eq(["trials.jsonl", "tune.html", "tune.json", "tuned.toml"]));
    assert!(
        shell.read("out/trials.jsonl").contains("\"seed\":2") && shell.read("out/trials.jsonl").lines().count() == 3
    );
    shell.write("mine.toml", "extends = 'out/tuned.toml'\n");
    shell.refused(&format!("{tune} out --chain mine.toml --force"), &["tuned.toml", "the input"]);
}

#[test]
#[cfg(unix)]
fn no_flag_and_no_other_name_lets_a_command_replace_its_input() {
    let shell = Shell::new();
    shell.ok(&format!("run {MUONS} --events 2 --events-per-file 1 --no-report -o run"));
    shell.ok(&format!("simulate {MUONS} --events 1 --format csv -o csv"));
    shell.write("bare/hits.csv", &shell.read("csv/hits.csv"));
    shell.write("bare/vertices.csv", &shell.read("csv/vertices.csv"));
    shell.write("settings/tracks.csv", "[walk]\nmin_hits = 4\n");
    shell.write("settings/scan.csv", "extends = 'ca'\n");
    std::os::unix::fs::symlink("run/sim", shell.path("link")).unwrap();
    std::os::unix::fs::symlink("csv/truth.csv", shell.path("page.html")).unwrap();
    let before = contents(shell.0.path());
    for line in [
        "reconstruct run/sim -o run/sim",
        "reconstruct link -o run/reco/../sim",
        "reconstruct run/sim -o new/../link",
        "reconstruct run/reco --chain vertices -o run/reco",
        "reconstruct csv/hits.csv -o csv",
        "reconstruct bare --detector cms-pixel -o bare",
        "reconstruct csv --config settings/tracks.csv -o settings",
        "reconstruct bare/hits.csv --detector cms-pixel --modules link/modules.parquet -o run/sim",
        "simulate --events 1 --modules link/modules.parquet -o run/sim",
        "run --events 1 --modules link/modules.parquet -o run",
        "run --events 1 --chain settings/scan.csv --scan walk.min_hits=3 -o settings",
        "evaluate run/sim run/reco -o run/reco/run.html",
        "evaluate run/sim run/reco -o link/hits/part-000001.parquet",
        "compare run run -o run/reco/tracks/part-000000.parquet",
        "display csv -o page.html",
        "display csv -o new/../csv/modules.csv",
        "profile csv --trace csv/hits.csv",
        "profile --config settings/tracks.csv --graph settings/tracks.csv",
    ] {
        shell.refused(&format!("{line} --force"), &["the input"]);
        assert!(contents(shell.0.path()) == before && !shell.path("new").exists(), "{line}");
    }
    shell.refused("reconstruct run/sim -o run/sim/hits --force", &["a table in parts"]);
    // Beside the input there is room.
    shell.ok("reconstruct bare/hits.csv --detector cms-pixel --backend cpu -o bare/reco");
    (0..2).for_each(|_| drop(shell.ok("explain csv -o csv")));
}
