//! Changes to single settings, and how they are laid over a document.

use std::path::PathBuf;

use helixa_core::detector::{Description, Tpc};
use helixa_core::settings::{merge, set, value_of};
use helixa_core::{Error, Result};
use helixa_sim::Scenario;
use toml::{Table, Value};

use super::presets::Kind;

/// The kinds of magnetic field. Each hides those after it.
const FIELDS: [&str; 4] = ["uniform", "map", "dipole", "solenoid"];

/// What a user changes in the detector, the scenario and the chain of a job.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    /// A TOML file of settings.
    pub file: Option<PathBuf>,
    /// Dotted keys with their values. They apply in order, after the file.
    pub assignments: Vec<(String, Value)>,
}

impl Changes {
    /// Adds an assignment that is written as `key=value`.
    pub fn assign(&mut self, assignment: &str) -> Result<()> {
        let malformed = || Error::input(format!("`--set {assignment}`: expected key=value"));
        let (key, text) = assignment.split_once('=').ok_or_else(malformed)?;
        self.assignments.push((key.trim().to_owned(), value_of(text)));
        Ok(())
    }

    /// The same changes with one more.
    #[must_use]
    pub fn with(&self, key: &str, value: Value) -> Self {
        let mut changes = self.clone();
        changes.assignments.push((key.to_owned(), value));
        changes
    }

    pub fn is_empty(&self) -> bool {
        self.file.is_none() && self.assignments.is_empty()
    }
}

/// One section of the file, or one assignment.
pub(super) struct Change {
    pub key: String,
    pub value: Value,
    /// An assignment replaces what is at its key, whereas a section of a file is merged with it.
    pub is_assignment: bool,
}

impl Change {
    /// A file's sections. That of `tpc` is taken apart, since some of its keys are the detector's and some the chain's.
    pub fn all_in(document: Table) -> Vec<Self> {
        let section = |key, value| Self { key, value, is_assignment: false };
        let mut changes = Vec::new();
        for (name, value) in document {
            match value {
                Value::Table(table) if name == "tpc" => {
                    for entry in table {
                        changes.push(section(format!("tpc.{}", entry.0), Table::from_iter([entry]).into()));
                    }
                }
                value => changes.push(section(name, value)),
            }
        }
        changes
    }

    pub fn section(&self) -> &str {
        self.key.split('.').next().unwrap_or_default()
    }

    /// Whether its key chooses an entry of a list by its position.
    pub fn has_position(&self) -> bool {
        self.key.split('.').any(|part| part.parse::<usize>().is_ok())
    }

    pub fn apply(&self, document: &mut Table) -> Result<()> {
        if !self.is_assignment {
            overlay(document, Table::from_iter([(self.section().to_owned(), self.value.clone())]));
            return Ok(());
        }
        let parts: Vec<_> = self.key.split('.').collect();
        uncover_field(document, |kind| parts.starts_with(&["field", kind]));
        set(document, &self.key, self.value.clone())
    }
}

/// The kind of document that a dotted key belongs to.
pub fn owner_of(key: &str) -> Kind {
    let mut parts = key.split('.');
    match parts.next().unwrap_or_default() {
        "tpc" if parts.next().is_some_and(|part| Tpc::KEYS.contains(&part)) => Kind::Detector,
        section if Description::SECTIONS.contains(&section) => Kind::Detector,
        section if Scenario::SECTIONS.contains(&section) => Kind::Scenario,
        _ => Kind::Chain,
    }
}

/// Lays one document over another.
pub(super) fn overlay(document: &mut Table, changes: Table) {
    uncover_field(document, |kind| changes.get("field").is_some_and(|field| field.get(kind).is_some()));
    merge(document, changes);
}

/// Removes the kinds of field that would hide the one that is about to be set.
fn uncover_field(document: &mut Table, is_set: impl Fn(&str) -> bool) {
    if let (Some(Value::Table(field)), Some(rank)) = (document.get_mut("field"), FIELDS.into_iter().position(is_set)) {
        for kind in &FIELDS[..rank] {
            field.remove(*kind);
        }
    }
}
