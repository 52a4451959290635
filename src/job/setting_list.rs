//! The settings of a detector, a scenario or a chain, each with its value and its description.

use helixa_core::settings::Resolved;
use toml::{Table, Value};

use crate::config::DETECTOR_KEYS;

/// These keys of a detector are no settings, since only its own document can state them.
const FIXED_DETECTOR_KEYS: [&str; 2] = ["name", "chain"];

/// A line of [`DETECTOR_KEYS`] that is indented at least this far continues the description above it.
const CONTINUATION_INDENT: usize = 16;

#[derive(Clone, Debug)]
pub struct ListedSetting {
    /// The dotted key by which the setting is changed.
    pub key: String,
    /// `None` if the setting is optional and not set.
    pub value: Option<Value>,
    pub description: String,
}

/// Lists the settings of a scenario's or a chain's sections.
pub(super) fn of_sections(sections: &[Resolved]) -> Vec<ListedSetting> {
    let mut listed = Vec::new();
    for Resolved { section, values, docs } in sections {
        for (key, lines) in *docs {
            let lines: Vec<_> = lines.iter().map(|line| line.trim()).collect();
            let value = values.get(*key).cloned();
            listed.push(ListedSetting { key: format!("{section}.{key}"), value, description: lines.join(" ") });
        }
    }
    listed
}

/// Lists the values of a detector.
pub(super) fn of_detector(document: Table) -> Vec<ListedSetting> {
    let mut values = Vec::new();
    for (section, value) in document.into_iter().filter(|(key, _)| !FIXED_DETECTOR_KEYS.contains(&key.as_str())) {
        flatten(section, value, &mut values);
    }
    let entries = read_detector_keys();
    let list = |(key, value): (String, Value)| {
        let description = describe(&key, &entries);
        ListedSetting { key, value: Some(value), description }
    };
    values.into_iter().map(list).collect()
}

fn flatten(key: String, value: Value, values: &mut Vec<(String, Value)>) {
    match value {
        Value::Table(table) => {
            for (name, value) in table {
                flatten(format!("{key}.{name}"), value, values);
            }
        }
        // A key chooses an item of a list by its name, or else by its position.
        Value::Array(items) if items.iter().any(Value::is_table) => {
            for (position, item) in items.into_iter().enumerate() {
                let name = item.get("name").and_then(Value::as_str).map_or(position.to_string(), str::to_owned);
                flatten(format!("{key}.{name}"), item, values);
            }
        }
        value => values.push((key, value)),
    }
}

/// One row of [`DETECTOR_KEYS`], which describes one or several keys.
struct Entry {
    indent: usize,
    /// The position of the entry under which this one is indented.
    parent: Option<usize>,
    names: Vec<&'static str>,
    description: String,
}

fn read_detector_keys() -> Vec<Entry> {
    let mut entries: Vec<Entry> = Vec::new();
    for line in DETECTOR_KEYS.lines().filter_map(|line| line.strip_prefix("# ")) {
        let text = line.trim_start();
        let indent = line.len() - text.len();
        if indent >= CONTINUATION_INDENT {
            if let Some(entry) = entries.last_mut() {
                entry.description = format!("{} {text}", entry.description);
            }
        } else if let Some((names, description)) = text.split_once("  ") {
            entries.push(Entry {
                indent,
                parent: entries.iter().rposition(|entry| entry.indent < indent),
                names: names.split(", ").map(|name| name.trim_matches(['[', ']', '.', '*'])).collect(),
                description: description.trim().to_owned(),
            });
        }
    }
    entries
}

/// Returns the description of a key, or else that of the nearest section above it.
fn describe(key: &str, entries: &[Entry]) -> String {
    let mut found = None;
    // A part that names a layer or a sensor has no entry, and is passed over.
    for part in key.split('.') {
        found = entries.iter().position(|entry| entry.parent == found && entry.names.contains(&part)).or(found);
    }
    found.map_or_else(String::new, |position| entries[position].description.clone())
}
