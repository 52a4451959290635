//! The single settings that a user's changes name.

use toml::{Table, Value};

use super::resolver::Config;

/// Dotted keys, each of one value or list.
#[derive(Clone, Debug, Default)]
pub struct ChangedKeys {
    assigned: Vec<String>,
    in_file: Vec<String>,
}

impl Config {
    pub fn changed_keys(&self) -> ChangedKeys {
        let mut keys = ChangedKeys::default();
        for change in &self.changes {
            // The value of a file's change is its whole section.
            let (list, key) = if change.is_assignment {
                (&mut keys.assigned, &change.key[..])
            } else {
                (&mut keys.in_file, change.section())
            };
            list.extend(leaves(key, &change.value).into_iter().map(|(key, _)| key));
        }
        keys
    }
}

impl ChangedKeys {
    /// Returns the keys that belong to a document, whose settings are `in_use`.
    ///
    /// A file that has every key of a section was printed by `helixa config`, so those keys are not the user's choice.
    pub fn of(&self, in_use: &Table) -> Vec<String> {
        let mut keys = Vec::new();
        for (section, values) in in_use {
            let is_in_section = |key: &&String| key.split('.').next() == Some(section);
            let is_printed = leaves(section, values).iter().all(|(key, _)| self.in_file.contains(key));
            let in_file = self.in_file.iter().filter(|_| !is_printed);
            for key in in_file.chain(&self.assigned).filter(is_in_section) {
                if !keys.contains(key) {
                    keys.push(key.clone());
                }
            }
        }
        keys
    }
}

/// Returns everything under `key` that is no table, each with its dotted key.
pub fn leaves<'a>(key: &str, value: &'a Value) -> Vec<(String, &'a Value)> {
    match value {
        Value::Table(table) => table.iter().flat_map(|(name, value)| leaves(&format!("{key}.{name}"), value)).collect(),
        _ => vec![(key.to_owned(), value)],
    }
}
