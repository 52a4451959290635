//! Every key of a detector and of a scenario is explained in the manual and by `helixa config`.

use std::collections::BTreeSet;

use toml::{Table, Value};

use crate::common::{Shell, assert_within};

const DETECTORS_PAGE: &str = include_str!("../../../docs/detectors.md");
const SIMULATION_PAGE: &str = include_str!("../../../docs/simulation.md");

/// Adds the last part of every key that holds a value rather than further keys.
fn add_keys(key: &str, value: &Value, keys: &mut BTreeSet<String>) {
    match value {
        Value::Table(table) => table.iter().for_each(|(key, value)| add_keys(key, value, keys)),
        Value::Array(items) if !items.is_empty() => items.iter().for_each(|item| add_keys(key, item, keys)),
        _ => _ = keys.insert(key.to_owned()),
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
}

/// The first column of every table of a page.
fn first_cells(page: &str) -> impl Iterator<Item = &str> {
    page.lines().filter_map(|line| line.strip_prefix('|')?.split('|').next())
}

#[test]
fn every_key_of_a_detector_is_explained() {
    let shell = Shell::new();
    let tabulated: BTreeSet<_> = first_cells(DETECTORS_PAGE).flat_map(words).collect();
    for preset in ["cms-pixel", "trackml", "alice-tpc"] {
        // With a change, `config` prints the keys that the preset leaves at their defaults too.
        let text = shell.ok(&format!("config {preset} --set world.half_length=4000"));
        let explained: BTreeSet<_> = text.lines().filter(|line| line.starts_with('#')).flat_map(words).collect();
        let mut keys = BTreeSet::new();
        add_keys("", &text.parse::<Table>().unwrap().into(), &mut keys);
        assert!(keys.len() > 30, "{keys:?}");
        for key in keys {
            assert!(explained.contains(key.as_str()), "`helixa config {preset}` does not explain `{key}`");
            assert!(tabulated.contains(key.as_str()), "docs/detectors.md does not list `{key}`");
        }
    }
}

#[test]
fn every_setting_of_a_scenario_is_explained() {
    let tabulated: BTreeSet<_> = first_cells(SIMULATION_PAGE).flat_map(|cell| cell.split('`')).collect();
    let sections = helixa_sim::Scenario::from_toml(&Table::new()).unwrap().settings();
    assert_eq!(sections.len(), helixa_sim::Scenario::SECTIONS.len());
    for section in sections {
        for (key, description) in section.docs {
            let key = format!("{}.{key}", section.section);
            assert!(description.last().is_some_and(|line| line.ends_with('.')), "`{key}` has no description");
            assert!(tabulated.contains(key.as_str()), "docs/simulation.md does not list `{key}`");
        }
    }
}

#[test]
fn the_detector_in_the_manual_finds_its_muons() {
    let shell = Shell::new();
    let example = DETECTORS_PAGE.split("```toml\n").nth(1).unwrap().split("```").next().unwrap();
    shell.write("mine.toml", example);
    shell.ok("run --detector mine.toml --scenario muons --events 3 --backend cpu --no-report -o out");
    assert_within(&shell.json("evaluate out/sim out/reco --no-report --json"), &[("efficiency_4_layers", 97.0, 100.0)]);
}
