//! `run` without tables, its JSON and its times, and the same loop in memory.

use std::sync::{Arc, Mutex};

use helixa::internal::job::{Activity, Backend, Compute, Environment, OutputFolder, Progress, RunJob, Sample, ScanJob};
use helixa::{Chain, Criteria, Detector, Scenario, Simulator};
use serde_json::Value;

use crate::common::{Shell, gpu, read_csv};
use crate::writing::contents;

const SMALL: &str = "--events 3 --set collisions.pileup=2";
const MUONS: &str = "run --scenario muons --events 2 --backend cpu";

fn backends() -> impl Iterator<Item = &'static str> {
    ["cpu"].into_iter().chain(gpu().map(|_| "gpu"))
}

fn json_file(shell: &Shell, name: &str) -> Value {
    serde_json::from_str(&shell.read(name)).unwrap()
}

/// A `run.json` without its times and its list of tables.
fn description(shell: &Shell, folder: &str) -> Value {
    let mut info = json_file(shell, &format!("{folder}/run.json"));
    info.as_object_mut().unwrap().retain(|key, _| key != "times" && key != "files");
    info
}

#[test]
fn a_run_without_tables_prints_what_evaluate_finds_in_the_tables() {
    for backend in backends() {
        let (shell, run) = (Shell::new(), format!("run {SMALL} --backend {backend} --criteria min_pt=0.5"));
        shell.ok(&format!("{run} --batch 2 -o full"));
        let mut printed = shell.json(&format!("{run} --no-tables --json -o bare"));
        let rate = printed.as_object_mut().unwrap().shift_remove("events_per_second").unwrap();
        assert!(rate.as_f64().unwrap() > 0.0);
        assert_eq!(printed, shell.json("evaluate full/sim full/reco --criteria min_pt=0.5 --json --no-report"));

        assert!(contents(&shell.path("bare")).keys().eq([
            "reco/run.json",
            "report.html",
            "report.json",
            "sim/run.json"
        ]));
        for part in ["sim", "reco"] {
            assert_eq!(description(&shell, &format!("bare/{part}")), description(&shell, &format!("full/{part}")));
        }
        let [bare, full] = ["bare", "full"].map(|folder| json_file(&shell, &format!("{folder}/report.json")));
        for part in ["/plots/efficiency_vs_pt", "/bars/candidates_left"] {
            assert!(bare.pointer(part).is_some() && bare.pointer(part) == full.pointer(part), "{part}");
        }
    }
}

#[test]
fn warnings_and_counts_need_no_tables() {
    for backend in backends() {
        let (shell, run) = (Shell::new(), format!("run --scenario muons --events 2 --backend {backend} --no-report"));
        for (change, warning) in
            [("doublets.max_per_event=5", "reached a work limit"), ("doublets.min_pt=1000", "hits are on tracks")]
        {
            shell.ok(&format!("{run} --set {change} -o full"));
            shell.ok(&format!("{run} --set {change} --no-tables -o bare"));
            let info = description(&shell, "bare/reco");
            assert!(info["warnings"].to_string().contains(warning), "{change}: {}", info["warnings"]);
            assert_eq!(info, description(&shell, "full/reco"));
        }
    }
}

#[test]
fn commands_say_why_they_cannot_read_a_run_without_tables() {
    let shell = Shell::new();
    shell.ok(&format!("{MUONS} --no-tables --no-report -o out"));
    for line in [
        "evaluate out/sim out/reco",
        "display out",
        "compare out out",
        "explain out/sim",
        "reconstruct out/sim -o again",
    ] {
        shell.refused(line, &["--no-tables"]);
    }
    shell.refused(&format!("{MUONS} --no-tables --events-per-file 1"), &["--no-tables", "--events-per-file"]);
}

#[test]
fn runs_with_and_without_tables_move_each_other_aside_unless_force_is_given() {
    let shell = Shell::new();
    let mut results = Vec::new();
    for options in ["", "--no-tables", "--no-tables --seed 2", ""] {
        shell.ok(&format!("{MUONS} {options} -o out"));
        let mut files = contents(&shell.path("out"));
        files.retain(|name, _| !name.starts_with("earlier/"));
        assert_eq!(files.contains_key("sim/hits.parquet"), options.is_empty());
        results.push(files);
    }
    for (files, number) in results[..3].iter().zip(1..) {
        assert!(contents(&shell.path(&format!("out/earlier/{number}"))) == *files, "{number}");
    }
    (0..2).for_each(|_| drop(shell.ok(&format!("{MUONS} --no-tables --force -o out"))));
    assert!(!shell.path("out/earlier/4").exists() && !shell.path("out/reco/tracks.parquet").exists());
}

/// The rows of the printed table whose heading starts with `title`, each with its first number.
fn seconds_under(printed: &str, title: &str) -> Vec<(String, f64)> {
    let rows = printed.lines().skip_while(|line| !line.starts_with(title)).skip(1).take_while(|line| !line.is_empty());
    let parse = |row: &str| {
        let (name, numbers) = row.trim().split_once("  ").unwrap();
        (name.to_owned(), numbers.split_whitespace().next().unwrap().parse().unwrap())
    };
    rows.map(parse).collect()
}

#[test]
fn the_printed_times_add_up_to_the_wall_time() {
    for backend in backends() {
        let start = std::time::Instant::now();
        let printed = Shell::new().ok(&format!("run --events 12 --set collisions.pileup=20 --backend {backend}"));
        let outside = start.elapsed().as_secs_f64();
        let [phases, threads] =
            ["Time of the command", "Running the events"].map(|title| seconds_under(&printed, title));
        let seconds = |rows: &[(String, f64)], name| rows.iter().find(|row| row.0 == name).expect(name).1;
        for rows in [&phases, &threads] {
            let sum: f64 = rows[..rows.len() - 1].iter().map(|row| row.1).sum();
            assert!((sum - seconds(rows, "total")).abs() < 0.02 && rows.iter().all(|row| row.1 >= 0.0), "{printed}");
        }
        assert!((0.7 * outside..outside).contains(&seconds(&phases, "total")), "{outside} s: {printed}");
        assert!((seconds(&threads, "total") - seconds(&phases, "running the events")).abs() < 0.002, "{printed}");
        assert!(seconds_under(&printed, "Meanwhile on other threads").iter().all(|row| row.1 > 0.0), "{printed}");
    }
}

#[test]
fn a_measurement_in_memory_has_the_figures_and_the_bins_of_the_report() {
    let scenario = Scenario::preset("ttbar-pu50").unwrap().set("collisions.pileup", 2.0).unwrap();
    let simulator = Simulator::new(&Detector::preset("cms-pixel").unwrap(), scenario).seed(4).backend(Backend::Cpu);
    let chain = Chain::preset("ca").unwrap().set("doublets.min_pt", 1.0).unwrap();
    let measured = simulator.measure(5..8, &chain, &Criteria::preset("acts").unwrap()).unwrap();

    let shell = Shell::new();
    shell.ok(&format!(
        "run {SMALL} --first-event 5 --seed 4 --set doublets.min_pt=1 --criteria acts --backend cpu -o out"
    ));
    let report = json_file(&shell, "out/report.json");
    assert_eq!(serde_json::from_str::<Value>(&measured.figures.json()).unwrap(), report["figures"]);
    for name in ["efficiency_vs_eta", "fake_vs_pt", "duplicate_vs_phi", "fake_vs_radius", "vertex_fake_vs_pileup"] {
        let histogram = &measured.histograms[name];
        assert_eq!(histogram.edges.len(), histogram.denominators.len() + 1);
        let filled: Vec<_> = (0..histogram.denominators.len()).filter(|&bin| histogram.denominators[bin] > 0).collect();
        let points = report["plots"][name]["series"][0]["points"].as_array().unwrap();
        assert_eq!(filled.len(), points.len(), "{name}");
        for (bin, point) in filled.into_iter().zip(points) {
            let percent = 100.0 * histogram.numerators[bin] as f64 / histogram.denominators[bin] as f64;
            assert_eq!(point["bin"], serde_json::json!(histogram.edges[bin..bin + 2]), "{name}");
            assert!(point["entries"] == histogram.denominators[bin] && point["y"] == percent, "{name}: {point}");
        }
    }
}

/// Notes what a job counts.
#[derive(Default)]
struct Units(Mutex<Vec<&'static str>>);

impl Progress for Units {
    fn begin(&self, activity: Activity) {
        if let Activity::Counting { unit, .. } = activity {
            self.0.lock().unwrap().push(unit);
        }
    }

    fn advance(&self, _: usize) {}

    fn skip_to(&self, _: usize) {}

    fn end(&self) {}
}

#[test]
fn only_a_scan_of_the_chain_simulates_its_events_beforehand() {
    let shell = Shell::new();
    for (values, expected) in
        [("doublets.min_pt=1,2,3", &["simulated events", "events"][..]), ("field.uniform=2,3", &["events"])]
    {
        let sample = Sample { scenario: "muons".into(), events: 2, ..Sample::default() };
        let run =
            RunJob { sample, compute: Compute { backend: Backend::Cpu, ..Compute::default() }, ..RunJob::default() };
        let units = Arc::new(Units::default());
        let environment = Environment { progress: Some(units.clone()), ..Environment::default() };
        ScanJob::parse(run, OutputFolder::new(shell.path("scan")), &[values.into()])
            .unwrap()
            .run(&environment)
            .unwrap();
        assert_eq!(*units.0.lock().unwrap(), expected);
    }
}

#[test]
fn kept_events_give_the_figures_of_fresh_ones_for_tracks_and_for_seeds() {
    let seeding = "--detector trackml --chain seeds-acts --events 2 --set collisions.pileup=0";
    for backend in backends() {
        for (options, key) in [(SMALL, "doublets.min_pt"), (seeding, "seeds.min_pt")] {
            let (shell, run) = (Shell::new(), format!("run {options} --backend {backend} --batch 2"));
            // A single value is not worth keeping the events for.
            let [mut kept, mut fresh] = ["0.6,2", "2"].map(|values| {
                assert_eq!(shell.json(&format!("{run} --scan {key}={values} --json -o scan"))["key"], key);
                read_csv(&shell.path("scan/scan.csv"))
            });
            kept.iter_mut().chain(&mut fresh).for_each(|row| drop(row.remove("ms_per_event")));
            assert!(kept[1] == fresh[0] && kept[0]["efficiency"] != kept[1]["efficiency"], "{kept:?}\n{fresh:?}");
        }
    }
}
