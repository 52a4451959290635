//! The settings of a detector, a scenario or a chain, each with its value and its description.

use helixa_core::settings::Resolved;
use toml::{Table, Value};

use crate::config::DETECTOR_KEYS;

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

/// Lists the values of a detector. Those of one section share its description.
pub(super) fn of_detector(document: Table) -> Vec<ListedSetting> {
    let mut listed = Vec::new();
    for (section, value) in document {
        let description = describe_detector_section(&section);
        add_values(section, value, &description, &mut listed);
    }
    listed
}

fn add_values(key: String, value: Value, description: &str, listed: &mut Vec<ListedSetting>) {
    match value {
        Value::Table(table) => {
            for (name, value) in table {
                add_values(format!("{key}.{name}"), value, description, listed);
            }
        }
        // A key chooses an entry of a list by its name, or else by its position.
        Value::Array(entries) if entries.iter().any(Value::is_table) => {
            for (position, entry) in entries.into_iter().enumerate() {
                let name = entry.get("name").and_then(Value::as_str).map_or(position.to_string(), str::to_owned);
                add_values(format!("{key}.{name}"), entry, description, listed);
            }
        }
        value => listed.push(ListedSetting { key, value: Some(value), description: description.to_owned() }),
    }
}

/// Returns a section's paragraph of [`DETECTOR_KEYS`], which starts with its name and goes on in indented lines.
fn describe_detector_section(section: &str) -> String {
    let lines = DETECTOR_KEYS.lines().map(|line| line.strip_prefix("# ").unwrap_or_default());
    let names_section =
        |line: &str| line.split(' ').next().is_some_and(|word| word.trim_matches(['[', ']', '.', '*']) == section);
    let mut from_heading = lines.skip_while(|line| !names_section(line));
    let heading = from_heading.next();
    let paragraph = heading.into_iter().chain(from_heading.take_while(|line| line.starts_with(' ')));
    let words: Vec<_> = paragraph.flat_map(str::split_whitespace).skip(1).collect();
    words.join(" ")
}
