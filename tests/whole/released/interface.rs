//! The released commands, settings and outputs. Help texts and messages are free to change.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{is_comment, is_recording, path_of};
use crate::common::Shell;

/// Words by topic. In a file, each line is a topic, a colon, and its words.
#[derive(Default)]
struct Facts(BTreeMap<String, BTreeSet<String>>);

impl Facts {
    fn add(&mut self, topic: &str, word: impl Into<String>) {
        self.0.entry(topic.to_owned()).or_default().insert(word.into());
    }

    fn add_lines(&mut self, text: &str) {
        for line in text.lines().filter(|line| !is_comment(line)) {
            let (topic, words) = line.split_once(": ").unwrap_or_else(|| panic!("no topic in `{line}`"));
            words.split(' ').for_each(|word| self.add(topic, word));
        }
    }

    /// Adds the keys of every object in `value`, under the path to that object.
    fn add_keys(&mut self, source: &str, path: &str, value: &Value) {
        match value {
            Value::Array(entries) => {
                entries.iter().for_each(|entry| self.add_keys(source, &format!("{path}[]"), entry))
            }
            Value::Object(entries) => {
                for (key, entry) in entries {
                    let key = key.replace(' ', "%20");
                    self.add(format!("{source} {path}").trim_end(), &key);
                    // All figures have the same details, and all plots the same form.
                    let step = if ["details", "plots"].contains(&path) { "*" } else { &key };
                    self.add_keys(source, format!("{path}.{step}").trim_start_matches('.'), entry);
                }
            }
            _ => (),
        }
    }

    fn lines(&self) -> String {
        let line = |(topic, words): (&String, &BTreeSet<String>)| {
            format!("{topic}: {}\n", Vec::from_iter(words.iter().map(String::as_str)).join(" "))
        };
        self.0.iter().map(line).collect()
    }

    /// What `self` has and `present` lacks.
    fn without(&self, present: &Self) -> Self {
        let mut missing = Self::default();
        for (topic, words) in &self.0 {
            let is_missing = |word: &&String| present.0.get(topic).is_none_or(|present| !present.contains(*word));
            words.iter().filter(is_missing).for_each(|word| missing.add(topic, word));
        }
        missing
    }
}

/// Recording adds to the file, and takes nothing out of it.
fn assert_still_there(file: &str, listed: &str, present: &Facts) {
    let mut released = Facts::default();
    released.add_lines(listed);
    if is_recording() {
        released.add_lines(&present.lines());
        let header: String =
            listed.lines().take_while(|line| is_comment(line)).map(|line| format!("{line}\n")).collect();
        std::fs::write(path_of(file), header + &released.lines()).unwrap();
    }
    assert!(released.0.len() > 50, "{file} lists only {} topics", released.0.len());
    let missing = released.without(present).lines();
    assert!(missing.is_empty(), "These have been released, and are gone:\n{missing}");
}

#[test]
fn an_addition_passes_and_a_removal_does_not() {
    let [mut released, mut present] = [Facts::default(), Facts::default()];
    released.add_lines("# Options.\nrun: --events --seed\nbench: --json");
    present.add_lines("run: --events --seed --new\nbench: --json\nnew: --json");
    assert_eq!(released.without(&present).lines(), "");
    assert_eq!(present.without(&released).lines(), "new: --json\nrun: --new\n");
}

/// The text of `[label: ...]` in a help text.
fn remark<'a>(help: &'a str, label: &str) -> Option<&'a str> {
    help.split_once(&format!("[{label}: "))?.1.split_once(']').map(|(text, _)| text)
}

/// The options and arguments in a command's help, each as its words.
fn help_entries(help: &str) -> Vec<Vec<&str>> {
    /// A description that has a line to itself is indented further.
    const DEEPEST_INDENT: usize = 6;
    let mut entries: Vec<Vec<&str>> = Vec::new();
    for line in help.lines().skip_while(|line| !line.starts_with("Usage:")).filter(|line| line.starts_with(' ')) {
        let indent = line.len() - line.trim_start().len();
        match entries.last_mut() {
            Some(entry) if indent > DEEPEST_INDENT => entry.extend(line.split_whitespace()),
            _ => entries.push(line.split_whitespace().collect()),
        }
    }
    entries
}

fn add_command(facts: &mut Facts, command: &str, help: &str) {
    let usage = help.lines().find(|line| line.starts_with("Usage:")).unwrap();
    let mut arguments = 0;
    for entry in help_entries(help) {
        let short = entry[0].strip_suffix(',');
        let words = &entry[usize::from(short.is_some())..];
        let is_option = words[0].starts_with("--");
        arguments += usize::from(!is_option);
        let name = if is_option { words[0].trim_end_matches('.').to_owned() } else { format!("argument-{arguments}") };
        let topic = format!("{command} {name}");
        let value = if is_option { words.get(1).copied().unwrap_or("") } else { "<ARGUMENT>" };
        if value.starts_with('<') || value.starts_with("[<") {
            facts.add(&topic, "takes-a-value");
        }
        if !value.starts_with('<') {
            facts.add(&topic, "stands-alone");
        }
        let is_required = if is_option { usage.split(' ').any(|word| word == name) } else { words[0].starts_with('<') };
        if !is_required {
            facts.add(&topic, "optional");
        }
        short.into_iter().for_each(|short| facts.add(&topic, short));
        let text = words.join(" ");
        let values = remark(&text, "possible values").into_iter().flat_map(|values| values.split(", "));
        values.for_each(|value| facts.add(&topic, format!("value={value}")));
        // A default of several words is a description, which may be reworded.
        let default = remark(&text, "default").filter(|default| !default.contains(' '));
        default.into_iter().for_each(|default| facts.add(&topic, format!("default={default}")));
    }
}

#[test]
fn every_command_and_option_is_still_there() {
    let (shell, mut facts) = (Shell::new(), Facts::default());
    for entry in help_entries(&shell.ok("-h")) {
        let names = entry.iter().take_while(|word| word.starts_with('-'));
        names.for_each(|name| facts.add("helixa", name.trim_end_matches(',')));
        if !entry[0].starts_with('-') && entry[0] != "help" {
            facts.add("helixa", entry[0]);
            add_command(&mut facts, entry[0], &shell.ok(&format!("{} -h", entry[0])));
        }
    }
    assert_still_there("commands.txt", include_str!("../../released/commands.txt"), &facts);
}

/// What `helixa config` prints for a preset, with a value for each key that it lists as not set.
fn settings_of(shell: &Shell, preset: &str) -> Value {
    let mut text = String::new();
    for line in shell.ok(&format!("config {preset}")).lines() {
        let unset = line.strip_prefix("# ").and_then(|line| line.strip_suffix(" is not set"));
        text += &unset.filter(|key| !key.contains(' ')).map_or(format!("{line}\n"), |key| format!("{key} = 0\n"));
    }
    serde_json::to_value(text.parse::<toml::Table>().unwrap()).unwrap()
}

#[test]
fn every_preset_and_setting_is_still_there() {
    let (shell, mut facts) = (Shell::new(), Facts::default());
    let listing = shell.ok("config");
    let mut kind = "";
    for line in listing.lines().filter(|line| line.starts_with([' ', '-'])) {
        let word = line.split_whitespace().next().unwrap();
        if word.starts_with("--") {
            kind = word;
            continue;
        }
        facts.add(&format!("presets of {kind}"), word);
        let settings = settings_of(&shell, word);
        facts.add_keys(word, "", &settings);
        let stages = settings["stages"].as_array().into_iter().flatten();
        stages.for_each(|stage| facts.add("stages", stage.as_str().unwrap()));
        if kind == "--detector" {
            // `config` prints a detector's file, and run.json has the keys that this leaves at their defaults.
            shell.ok(&format!("simulate --detector {word} --scenario muons --events 1 --threads 1 -o {word}"));
            facts.add_keys(word, "", &read_json(&shell, &format!("{word}/run.json"))["detector"]);
        }
    }
    assert_still_there("settings.txt", include_str!("../../released/settings.txt"), &facts);
}

fn read_json(shell: &Shell, name: &str) -> Value {
    serde_json::from_str(&shell.read(name)).unwrap()
}

/// Adds the keys of a folder's run.json, and the columns of its tables, which are CSV files.
fn add_folder(facts: &mut Facts, shell: &Shell, folder: &str) {
    let mut info = read_json(shell, &format!("{folder}/run.json"));
    for file in info["files"].as_array().unwrap().iter().filter_map(|file| file.as_str()?.strip_suffix(".csv")) {
        let table = shell.read(&format!("{folder}/{file}.csv"));
        table.lines().next().unwrap().split(',').for_each(|column| facts.add(&format!("{folder}/{file}"), column));
    }
    // The keys of settings have a list of their own, and which counts there are depends on the events.
    for key in ["settings", "detector", "scenario", "counts"] {
        info.get_mut(key).into_iter().for_each(|value| *value = Value::Null);
    }
    facts.add_keys(&format!("{folder}/run.json"), "", &info);
}

#[test]
fn every_key_and_column_of_the_outputs_is_still_there() {
    const CPU: &str = "--backend cpu --threads 1";
    const BRIEFLY: &str = "--seconds 0.01 --megabytes 1";
    let (shell, mut facts) = (Shell::new(), Facts::default());
    shell.write("mine.csv", "event,track_id,hit_id\n0,0,0\n");
    let runs = [
        ("pixel", "run --events 3 --set collisions.pileup=10 --no-report"),
        ("tpc", "run --detector alice-tpc --scenario pp --events 5 --no-report"),
    ];
    for (folder, line) in runs {
        shell.ok(&format!("{line} {CPU} --format csv -o {folder}"));
        ["sim", "reco"].into_iter().for_each(|part| add_folder(&mut facts, &shell, &format!("{folder}/{part}")));
    }
    let reconstructions = [
        ("doublets", "pixel/sim --keep doublets --format csv"),
        ("seeds", "pixel/sim --chain triplet --keep seeds --format csv"),
        ("links", "tpc/sim --keep links --format csv"),
        ("imported", "pixel/sim --from track_hits=mine.csv --format csv"),
        ("options", "pixel/sim --modules pixel/sim/modules.csv --ignore-column size_v --unit mm --events-per-file 2"),
        ("stopped", "pixel/sim --set doublets.max_per_event=1"),
    ];
    for (folder, options) in reconstructions {
        shell.ok(&format!("reconstruct {options} {CPU} -o {folder}"));
        add_folder(&mut facts, &shell, folder);
    }
    let outputs = [
        ("evaluate", "evaluate pixel/sim pixel/reco --no-report".to_owned()),
        ("evaluate-seeds", "evaluate pixel/sim seeds --no-report".to_owned()),
        ("evaluate-tpc", "evaluate tpc/sim tpc/reco --no-report".to_owned()),
        ("bench", format!("bench pixel/sim {CPU} {BRIEFLY}")),
        ("profile", format!("profile pixel/sim {CPU} {BRIEFLY} --sweep pileup --pileups 1 --events 1")),
        ("explain", "explain pixel/sim --threads 1 --events 1 --set doublets.min_pt=2".to_owned()),
        ("tune", format!("tune pixel/sim {CPU} --vary doublets.min_pt --trials 2")),
        ("compare", "compare pixel/reco seeds --input pixel/sim --threshold 100".to_owned()),
    ];
    for (name, line) in outputs {
        facts.add_keys(name, "", &shell.json(&format!("{line} --json")));
    }
    assert_still_there("outputs.txt", include_str!("../../released/outputs.txt"), &facts);
}
