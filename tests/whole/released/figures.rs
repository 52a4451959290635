//! The physics figures that the README and the manual publish, each pinned within its statistical error.

use std::sync::Mutex;

use serde_json::Value;

use super::{is_comment, is_recording, path_of};
use crate::common::{Shell, reference_data};

/// Compiled in, so that the test binary also works away from the sources.
const PINNED: &str = include_str!("../../released/figures.txt");

/// The error of a figure, by the kind of quantity that it is.
fn statistical_error(figures: &Value, name: &str) -> f64 {
    let number = |value: &Value| value.as_f64().unwrap_or_else(|| panic!("`evaluate` lacks a number for `{name}`"));
    let (value, details) = (number(&figures[name]), &figures["details"][name]);
    match details["interval"].as_array() {
        // A rate has a confidence interval of 68 %.
        Some(ends) => 0.5 * (number(&ends[1]) - number(&ends[0])),
        // A score is a weighted share of the particles, of which there are about as many as tracks.
        None if name.starts_with("trackml_score") => (value * (1.0 - value) / number(&figures["tracks"])).sqrt(),
        None if name.ends_with("_pull") || name.ends_with("_resolution") => {
            value / (2.0 * number(&details["denominator"])).sqrt()
        }
        // A count.
        None => value.sqrt(),
    }
}

/// The line with today's value and error in place of the pinned ones.
fn updated(line: &str, sample: &str, figures: &Value) -> String {
    let name = line.split_whitespace().nth(1).unwrap();
    let error = statistical_error(figures, name);
    format!("{sample:<16}{name:<32}{:>12.4}{error:>10.4}", figures[name].as_f64().unwrap())
}

fn is_of(sample: &str, line: &str) -> bool {
    !is_comment(line) && line.split_whitespace().next() == Some(sample)
}

/// Rewrites the lines of one sample, and returns the whole file.
fn record(sample: &str, figures: &Value) -> String {
    static ONE_WRITER: Mutex<()> = Mutex::new(());
    let _guard = ONE_WRITER.lock().unwrap();
    let mut text = String::new();
    for line in std::fs::read_to_string(path_of("figures.txt")).unwrap().lines() {
        text += &if is_of(sample, line) { updated(line, sample, figures) } else { line.to_owned() };
        text.push('\n');
    }
    std::fs::write(path_of("figures.txt"), &text).unwrap();
    text
}

fn assert_pinned(sample: &str, figures: &Value) {
    let pinned = if is_recording() { record(sample, figures) } else { PINNED.to_owned() };
    let lines = Vec::from_iter(pinned.lines().filter(|line| is_of(sample, line)));
    assert!(lines.len() >= 3, "figures.txt has only {} figures of `{sample}`", lines.len());
    let mut diff = String::new();
    for line in lines {
        let [_, name, value, tolerance] = Vec::from_iter(line.split_whitespace())[..] else { panic!("{line}") };
        let found = figures[name].as_f64().unwrap_or_else(|| panic!("`evaluate` gives no `{name}`"));
        println!("{line}   found {found:.4}");
        if (found - value.parse::<f64>().unwrap()).abs() > tolerance.parse().unwrap() {
            diff += &format!("-{line}\n+{}\n", updated(line, sample, figures));
        }
    }
    assert!(diff.is_empty(), "These figures have moved. tests/released/figures.txt says how to accept that.\n{diff}");
}

fn assert_pinned_on(data: &str, sample: &str, options: &str) {
    let Some(events) = reference_data(data) else { return };
    let shell = Shell::new();
    shell.ok(&format!("reconstruct {} {options} --backend cpu --threads 1 -o out", events.display()));
    assert_pinned(sample, &shell.json(&format!("evaluate {} out --json --no-report", events.display())));
}

#[test]
fn ca_on_cms_like_events() {
    assert_pinned_on("cms-like-pu50", "ca", "--detector cms-pixel --chain ca");
}

#[test]
fn patatracks_rules_on_cms_like_events() {
    let chain = "--detector cms-pixel --chain ca-patatrack";
    assert_pinned_on("cms-like-pu50", "ca-patatrack", chain);
    assert_pinned_on("cms-like-pu50", "quadruplets", &format!("{chain} --set walk.min_hits=4"));
}

#[test]
fn triplet_on_the_events_of_acts() {
    assert_pinned_on("acts-generic/pu200", "acts", "--detector trackml --set field.uniform=2 --chain triplet");
}

#[test]
fn triplet_on_the_events_of_trackml() {
    assert_pinned_on("trackml", "trackml", "--detector trackml --chain triplet");
}

#[test]
fn tpc_on_central_lead_collisions() {
    let shell = Shell::new();
    let sample = "--detector alice-tpc --scenario pbpb-central --events 6 --seed 101";
    shell.ok(&format!("run {sample} --backend cpu --threads 1 --no-report -o out"));
    assert_pinned("tpc", &shell.json("evaluate out/sim out/reco --json --no-report"));
}
