//! `tune`, `run --scan`, `config`, completions, and the tutorial that joins them.

use serde_json::Value;

use crate::common::{Shell, assert_within, read_csv, reference_data};

const SIMULATE: &str = "simulate --scenario ttbar-pu50 --set collisions.pileup=4 --events 6 --seed 3 -o sim";
/// It starts from a cut that is far too tight.
const TUNE: &str = "tune sim --backend cpu --set doublets.min_pt=1.5 \
    --vary doublets.min_pt=0.3:2 --vary fishbone.enabled --max-fake 3";

fn simulated() -> Shell {
    let shell = Shell::new();
    shell.ok(SIMULATE);
    shell
}

/// Those of a search, without their times.
fn trials(shell: &Shell, folder: &str) -> Vec<Value> {
    let trial = |line| {
        let mut trial: Value = serde_json::from_str(line).unwrap();
        trial["figures"]["seconds"].take();
        trial
    };
    shell.read(&format!("{folder}/trials.jsonl")).lines().skip(1).map(trial).collect()
}

#[test]
fn the_tuned_chain_gives_the_figures_that_tune_states() {
    let shell = simulated();
    let outcome = shell.json(&format!("{TUNE} --trials 12 --json -o out"));
    let [start, tuned] = [2, 3].map(|row| &outcome["tables"]["figures"][row]);
    assert!(tuned["sample"] == "check" && tuned["events"] == 2, "{tuned}");
    assert!(tuned["efficiency"].as_f64().unwrap() > start["efficiency"].as_f64().unwrap() + 5.0, "{start} {tuned}");

    shell.ok(&SIMULATE.replace("--events 6", "--first-event 4 --events 2").replace("-o sim", "-o check"));
    shell.ok("reconstruct check --chain out/tuned.toml --backend cpu -o reco");
    let around = |name: &str| tuned[name].as_f64().map(|value| (value - 0.01, value + 0.01)).unwrap();
    let ((least, most), (fewest, most_fakes)) = (around("efficiency"), around("fake"));
    let bounds = [("efficiency_4_layers", least, most), ("fake", fewest, most_fakes)];
    assert_within(&shell.json("evaluate check reco --json"), &bounds);

    let front = outcome["tables"]["front"].as_array().unwrap();
    assert!(["fake", "efficiency"].iter().all(|name| front.is_sorted_by(|a, b| a[name].as_f64() < b[name].as_f64())));
}

#[test]
fn a_search_depends_on_its_seed_alone_and_resumes_as_if_unbroken() {
    let shell = simulated();
    shell.ok(&format!("{TUNE} --trials 8 --threads 2 -o whole"));
    shell.ok(&format!("{TUNE} --trials 5 --threads 1 -o parts"));
    let written = shell.read("parts/trials.jsonl");
    shell.write("parts/trials.jsonl", &written[..written.len() - 20]);
    shell.ok(&format!("{TUNE} --trials 8 --resume -o parts"));
    assert_eq!(trials(&shell, "whole").len(), 8);
    assert_eq!(trials(&shell, "parts"), trials(&shell, "whole"));
    assert_eq!(shell.read("parts/tuned.toml"), shell.read("whole/tuned.toml"));

    shell.ok(&format!("{TUNE} --trials 3 --seed 2 -o other"));
    assert_ne!(trials(&shell, "other"), trials(&shell, "whole")[..3]);
    shell.refused(&format!("{TUNE} -o whole"), &["trials.jsonl", "--resume"]);
    shell.refused(&format!("{TUNE} --resume --seed 2 -o whole"), &["trials.jsonl:1", "seed"]);
    shell.write("whole/trials.jsonl", &(shell.read("whole/trials.jsonl") + "{}\n"));
    shell.refused(&format!("{TUNE} --resume -o whole"), &["trials.jsonl:10"]);
}

#[test]
fn tune_refuses_what_it_cannot_search_and_says_when_it_misses_a_limit() {
    let shell = simulated();
    shell.write("mine/tuned.toml", "extends = 'ca'\n");
    for (options, word) in [
        ("--vary links.nothing", "links.nothing"),
        ("--vary links.nothing=1:2", "links.nothing"),
        ("--vary links.max_d0=2:1", "the lower first"),
        ("--vary links.max_d0=-2:-1", "above 0"),
        ("--vary links.max_d0 --vary links.max_d0", "twice"),
        ("--vary links.max_d0 --check-events 6", "none is left"),
        ("--vary links.max_d0 --max-fake lots", "--max-fake"),
        ("--vary links.max_d0 --criteria min_pt=1e5", "no particle"),
        ("--vary links.max_d0 -o mine", "tuned.toml"),
    ] {
        shell.refused(&format!("tune sim --backend cpu {options}"), &[word]);
    }
    assert_eq!(shell.read("mine/tuned.toml"), "extends = 'ca'\n");
    let narrow =
        "tune sim --backend cpu --set doublets.min_pt=3 --vary doublets.min_pt=2:3 --max-fake 9 --trials 8 -o end";
    assert!(shell.run_with(&[], narrow).err.contains("doublets.min_pt = 2.0 is at the end of its range"));
    let ran = shell.run_with(&[], "tune sim --backend cpu --vary links.max_d0 --max-count 1 --trials 2");
    assert!(ran.status == Some(1) && ran.err.contains("no trial is within the limits"), "{}", ran.err);
}

#[test]
fn a_scan_gives_what_single_runs_give() {
    let shell = Shell::new();
    let run = "run --backend cpu --events 2 --set collisions.pileup=3";
    for (key, values) in
        [("doublets.min_pt", ["0.5", "2"]), ("field.uniform", ["3", "1"]), ("collisions.pileup", ["9", "1"])]
    {
        shell.ok(&format!("{run} --scan {key}={} -o scan", values.join(",")));
        shell.ok(&format!("{run} --set {key}={} -o single", values[1]));
        let rows = read_csv(&shell.path("scan/scan.csv"));
        assert!(rows.len() == 2 && rows[0]["count_per_event"] != rows[1]["count_per_event"], "{rows:?}");
        let efficiency: f64 = rows[1]["efficiency"].parse().unwrap();
        let bounds = [("efficiency_4_layers", efficiency - 0.01, efficiency + 0.01)];
        assert_within(&shell.json("evaluate single/sim single/reco --json"), &bounds);
        assert!(shell.read("scan/scan.html").contains("<svg"));
    }
    shell.refused("run --scan doublets.min_pt", &["key=a,b,c"]);
    shell.refused("run --scan doublets.min_pt=1,-1", &["doublets.min_pt", "-1"]);
}

#[test]
fn every_preset_prints_as_commented_toml_that_loads_back() {
    let (shell, mut option, mut count) = (Shell::new(), String::new(), 0);
    for line in shell.ok("config").lines() {
        let name = line.split_whitespace().next().unwrap();
        if name.starts_with("--") {
            option = name.to_owned();
            continue;
        }
        let printed = shell.ok(&format!("config {name}"));
        assert!(printed.lines().filter(|line| line.starts_with('#')).count() >= 4, "{name}");
        shell.write("printed.toml", &printed);
        // A change makes a detector's preset print as a file does, with its defaults.
        let change = if option == "--detector" { "--set beam.z=0" } else { "" };
        let [preset, file] = [name, "printed.toml"].map(|name| shell.ok(&format!("config {option} {name} {change}")));
        // A preset ends with comments on the `[tracking]` from which it was derived. The file derives nothing.
        let rest = preset.strip_prefix(&file).unwrap_or_else(|| panic!("{name}: {preset}\n{file}"));
        assert!(rest.is_empty() || rest.contains("# [tracking]"), "{name}: {rest}");
        assert!(rest.parse::<toml::Table>().unwrap().is_empty(), "{name}: {rest}");
        count += 1;
    }
    assert!(count >= 19, "{count}");
}

#[test]
fn completions_know_the_commands_and_their_options() {
    let shell = Shell::new();
    for name in ["bash", "zsh", "fish"] {
        let script = shell.ok(&format!("completions {name}"));
        assert!(["explain", "max-fake", "scan"].iter().all(|word| script.contains(word)), "{name}");
    }
}

#[test]
fn the_tutorial_leads_from_a_detector_to_a_tuned_chain_and_a_report() {
    let shell = Shell::new();
    shell.write("examples/six-layers.toml", include_str!("../../examples/six-layers.toml"));
    let printed = shell.follow_tutorial(2);

    let losses = printed[2].lines().filter(|line| line.contains("doublets.min_pt"));
    let percent: f64 = losses.filter_map(|line| line.split_whitespace().nth(3)?.parse().ok()).next().unwrap();
    assert!(percent > 20.0, "{}", printed[2]);
    let outcome: Value = serde_json::from_str(&shell.read("study/tuned/tune.json")).unwrap();
    let [start, tuned] = [2, 3].map(|row| &outcome["tables"]["figures"][row]);
    assert_within(start, &[("efficiency", 60.0, 64.0)]);
    assert_within(tuned, &[("efficiency", 90.0, 94.0), ("fake", 0.0, 0.6)]);
    for page in ["tuned/tune.html", "final/report.html", "field/scan.html"] {
        assert!(shell.read(&format!("study/{page}")).contains("<svg"), "{page}");
    }
}

#[test]
fn tuning_the_seeds_of_acts_gains_on_another_event_with_no_more_seeds() {
    let Some(events) = reference_data("acts-generic/pu200") else { return };
    let outcome = Shell::new().json(&format!(
        "tune {} --detector trackml --set field.uniform=2 --chain seeds-acts --criteria acts --backend cpu --json \
        --vary seeds.min_gap=1:30 --vary seeds.max_gap=100:300 --vary seeds.scattering_sigmas=1:5 \
        --vary seeds.d0_weight=1:300 --max-count 1x --trials 12",
        events.display()
    ));
    let [start, tuned] = [2, 3].map(|row| &outcome["tables"]["figures"][row]);
    assert_within(start, &[("efficiency", 90.0, 94.0)]);
    let seeds = start["count_per_event"].as_f64().unwrap();
    assert_within(tuned, &[("efficiency", 97.0, 100.0), ("count_per_event", 0.0, seeds)]);
}
