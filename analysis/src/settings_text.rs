//! Settings in the forms in which pages and tables show them.

use std::hash::{DefaultHasher, Hash, Hasher};

use helixa_io::run_json::RunInfo;
use toml::{Table, Value};

use crate::page::number;

/// A list with more values than this, such as a field map's, is summarised.
const MAX_LISTED_VALUES: usize = 200;

/// Returns each value of a document under its dotted key, as `--set` takes it.
pub fn flattened(document: &Table) -> Vec<(String, String)> {
    let mut entries = Vec::new();
    for (key, value) in document {
        flatten_into(&mut entries, key.clone(), value);
    }
    entries
}

fn flatten_into(entries: &mut Vec<(String, String)>, key: String, value: &Value) {
    match value {
        Value::Table(table) => {
            for (name, inner) in table {
                flatten_into(entries, format!("{key}.{name}"), inner);
            }
        }
        Value::Array(items) if items.iter().any(Value::is_table) => {
            for (index, item) in items.iter().enumerate() {
                flatten_into(entries, format!("{key}.{index}"), item);
            }
        }
        _ => entries.push((key, value.to_string())),
    }
}

/// Returns a copy in which each long list is replaced by a sentence about it.
pub fn abridged(document: &Table) -> Table {
    document.iter().map(|(key, value)| (key.clone(), abridged_value(value))).collect()
}

/// Returns a `run.json` with its long lists summarised.
pub fn abridged_info(info: &RunInfo) -> RunInfo {
    RunInfo {
        settings: abridged(&info.settings),
        detector: abridged(&info.detector),
        scenario: info.scenario.as_ref().map(abridged),
        ..info.clone()
    }
}

fn abridged_value(value: &Value) -> Value {
    match value {
        Value::Table(table) => abridged(table).into(),
        Value::Array(items) if items.iter().any(Value::is_table) => {
            Value::Array(items.iter().map(abridged_value).collect())
        }
        _ => summary_if_long(value).map_or_else(|| value.clone(), Value::from),
    }
}

/// The checksum lets a reader, and `compare`, tell two long lists apart.
fn summary_if_long(list: &Value) -> Option<String> {
    let mut numbers = Vec::new();
    collect_numbers(list, &mut numbers);
    if numbers.len() <= MAX_LISTED_VALUES {
        return None;
    }
    let mut hasher = DefaultHasher::new();
    numbers.iter().for_each(|value| value.to_bits().hash(&mut hasher));
    let lowest = number(numbers.iter().copied().fold(f64::INFINITY, f64::min));
    let highest = number(numbers.iter().copied().fold(f64::NEG_INFINITY, f64::max));
    let checksum = hasher.finish() as u32;
    let count = numbers.len();
    Some(format!("{count} numbers from {lowest} to {highest}, with checksum {checksum:08x}; run.json lists them"))
}

fn collect_numbers(value: &Value, numbers: &mut Vec<f64>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| collect_numbers(item, numbers)),
        Value::Float(value) => numbers.push(*value),
        Value::Integer(value) => numbers.push(*value as f64),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_grid(rows: usize, last: f64) -> Table {
        let mut grid = vec![vec![2.0; 20]; rows];
        grid[rows - 1][19] = last;
        format!("[[layers]]\nname = 'A'\nmap = {{ r = [0, 1], bz = {grid:?} }}").parse().unwrap()
    }

    #[test]
    fn only_long_lists_are_summarised_and_one_changed_number_shows() {
        assert_eq!(abridged(&with_grid(10, 1.0)), with_grid(10, 1.0));
        let [first, second] = [2.0, 2.000_000_1].map(|last| flattened(&abridged(&with_grid(11, last))));
        let differing: Vec<_> = first.iter().filter(|entry| !second.contains(entry)).collect();
        assert_eq!(differing.len(), 1);
        assert_eq!(differing[0].0, "layers.0.map.bz");
        assert!(differing[0].1.contains("220 numbers from 2 to 2"), "{differing:?}");
    }
}
