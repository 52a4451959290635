//! From presets, files and `--set` to a detector, a scenario and a chain.

mod document;
mod field_map;
mod files;
mod hints;
mod lines;
mod start;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use helixa_core::detector::{Description, Detector, Tpc};
use helixa_core::schedule::Plugin;
use helixa_core::settings::{Resolved, decode, merge, set};
use helixa_core::{Error, Result};
use helixa_sim::Scenario;
use toml::{Table, Value};

use self::lines::{find_key, line_at};
use crate::Program;
use crate::presets::Kind;
use helixa_core::imported::Given;
use helixa_core::schedule::Chain;
use helixa_core::settings::value_of;

/// A longer line of `extends` is taken for a circle.
const MAX_EXTENDS: usize = 16;
/// The kinds of field. Each replaces those after it.
const FIELDS: [&str; 3] = ["uniform", "map", "solenoid"];

const FIRST_TPC_STAGE: &str = "tpc_grid";

enum Change {
    Merge(Value),
    Set(Value),
}

/// The user's changes, and the files that were read.
#[derive(Default)]
pub struct Config {
    /// By dotted key, in the order in which they apply.
    changes: Vec<(String, Change)>,
    files: Vec<(PathBuf, String)>,
    /// What chains are to start from, beside the hits.
    given: Option<Given>,
}

fn chain_of(name: &str, mut settings: Table) -> Result<Chain> {
    let missing = || Error::input(format!("chain `{name}` has neither `stages` nor `extends`"));
    let mut stages: Vec<String> = decode("stages", settings.remove("stages").ok_or_else(missing)?)?;
    let more: Vec<String> =
        settings.remove("more_stages").map_or(Ok(Vec::new()), |more| decode("more_stages", more))?;
    stages.extend(Vec::from_iter(more.into_iter().filter(|stage| !stages.contains(stage))));
    if stages.is_empty() {
        return Err(Error::input("setting `stages`: the list is empty"));
    }
    Ok(Chain { plugins: stages.iter().map(|stage| plugin_named(stage)).collect::<Result<_>>()?, settings })
}

/// Drops the settings of those of our stages that a user's have replaced.
fn without_replaced_settings(chain: Chain, detector: &Arc<Detector>) -> Chain {
    if Program::running().is_none() {
        return chain;
    }
    let ours = helixa_systems::plugins();
    let original = |own: &Plugin| ours.iter().find(|plugin| plugin.name == own.name).unwrap_or(own).clone();
    let former: Vec<_> = chain.plugins.iter().map(original).collect();
    chain.without_settings_of(&former, detector)
}

fn document_of(chain: Chain) -> Table {
    let stages: Vec<_> = chain.plugins.iter().map(|plugin| plugin.name).collect();
    [("stages".to_owned(), stages.into())].into_iter().chain(chain.settings).collect()
}

fn owner_of(key: &str) -> Kind {
    let mut parts = key.split('.');
    match parts.next().unwrap_or_default() {
        "tpc" if parts.next().is_some_and(|part| Tpc::KEYS.contains(&part)) => Kind::Detector,
        section if Description::SECTIONS.contains(&section) => Kind::Detector,
        section if Scenario::SECTIONS.contains(&section) => Kind::Scenario,
        _ => Kind::Chain,
    }
}

/// A file's sections by their keys. That of `tpc` is taken apart, since it has two owners.
fn sections_of(document: Table) -> Vec<(String, Change)> {
    let sections = document.into_iter().flat_map(|(section, value)| match value {
        Value::Table(table) if section == "tpc" => {
            table.into_iter().map(|entry| (format!("tpc.{}", entry.0), Table::from_iter([entry]).into())).collect()
        }
        value => vec![(section, value)],
    });
    sections.map(|(key, value)| (key, Change::Merge(value))).collect()
}

/// Removes the kinds of field that would hide the one that is about to be set.
fn uncover_field(document: &mut Table, is_set: impl Fn(&str) -> bool) {
    if let (Some(Value::Table(field)), Some(rank)) = (document.get_mut("field"), FIELDS.into_iter().position(is_set)) {
        FIELDS[..rank].iter().for_each(|kind| drop(field.remove(*kind)));
    }
}

fn overlay(document: &mut Table, changes: Table) {
    uncover_field(document, |kind| changes.get("field").is_some_and(|field| field.get(kind).is_some()));
    merge(document, changes);
}

/// Replaces the name of a map's file by its contents, so that `run.json` holds the whole detector.
fn with_field_map(mut document: Table) -> Result<Table> {
    if let Some(map) = document.get_mut("field").and_then(|field| field.get_mut("map"))
        && let Some(path) = map.as_str()
    {
        *map = Value::try_from(field_map::read(Path::new(path))?).map_err(Error::failure)?;
    }
    Ok(document)
}

impl Config {
    /// `assignments` are `key=value`, and apply after the file.
    pub fn new(file: Option<&Path>, assignments: &[impl AsRef<str>]) -> Result<Self> {
        let mut config = Self::default();
        if let Some(path) = file {
            config.changes = sections_of(config.read(path)?);
        }
        for assignment in assignments.iter().map(AsRef::as_ref) {
            let (key, text) = assignment
                .split_once('=')
                .ok_or_else(|| Error::input(format!("`--set {assignment}`: expected key=value")))?;
            config.changes.push((key.trim().to_owned(), Change::Set(value_of(text))));
        }
        Ok(config)
    }

    /// Makes every chain start from a user's table. The changes then apply to what is left of it.
    #[must_use]
    pub fn starting_from(self, given: Option<Given>) -> Self {
        Self { given, ..self }
    }

    /// Fails if a change is meant for something that the command does not use.
    pub fn allow_only(&self, kinds: &[Kind]) -> Result<()> {
        match self.changes.iter().find(|(key, _)| !kinds.contains(&owner_of(key))) {
            Some((key, _)) => {
                let kinds: Vec<_> = kinds.iter().map(|kind| kind.name()).collect();
                Err(self.locate(Error::input(format!(
                    "unknown setting `{key}`: this command takes those of the {}",
                    kinds.join(" and the ")
                ))))
            }
            None => Ok(()),
        }
    }

    /// `name` is a preset or a file.
    pub fn detector(&mut self, name: &str) -> Result<Description> {
        let document = self.load(Kind::Detector, name, Path::new(""), 0)?;
        // What the whole file lacks has neither a key nor a line.
        self.detector_from(document).map_err(|error| match error.to_string().strip_prefix("setting ``: ") {
            Some(cause) => Error::input(cause).at(name),
            None => error,
        })
    }

    pub fn detector_from(&self, document: Table) -> Result<Description> {
        self.changed(Kind::Detector, document)
            .and_then(with_field_map)
            .and_then(Description::from_toml)
            .map_err(|error| self.locate(error))
    }

    pub fn scenario(&mut self, name: &str) -> Result<Scenario> {
        let document = self.load(Kind::Scenario, name, Path::new(""), 0)?;
        self.changed(Kind::Scenario, document)
            .and_then(|document| Scenario::from_toml(&document))
            .map_err(|error| self.locate(error))
    }

    /// The chain, checked against a detector.
    pub fn chain(&mut self, name: &str, detector: &Arc<Detector>) -> Result<Chain> {
        let document = self.load(Kind::Chain, name, Path::new(""), 0)?;
        self.chain_from(name, document, detector)
    }

    pub fn chain_from(&self, name: &str, document: Table, detector: &Arc<Detector>) -> Result<Chain> {
        let build = || {
            // Settings that have lost their stage are dropped before the changes, so that none of those is ignored.
            let adapted = chain_of(name, document.clone())
                .and_then(|chain| self.adapted(without_replaced_settings(chain, detector), detector));
            let mut document = adapted.map_or(document, document_of);
            // An entry of a list can be changed only once the list is there, which may be by default.
            let has_position = |key: &str| key.split('.').any(|part| part.parse::<usize>().is_ok());
            if self.changes.iter().any(|(key, _)| has_position(key))
                && let Ok(schedule) = chain_of(name, document.clone()).and_then(|chain| chain.schedule(detector))
            {
                let is_changed = |section: &str| {
                    self.changes.iter().any(|(key, _)| has_position(key) && key.split('.').next() == Some(section))
                };
                let sections = schedule.settings().iter().filter(|resolved| is_changed(resolved.section));
                document.extend(sections.map(Resolved::entry));
            }
            let chain = chain_of(name, self.changed(Kind::Chain, document)?)?;
            let chain = self.adapted(chain, detector)?;
            chain.schedule(detector).map(|_| chain)
        };
        build().map_err(|error| self.locate(error))
    }

    fn adapted(&self, chain: Chain, detector: &Arc<Detector>) -> Result<Chain> {
        match (self.given, start::imported_table(&chain).map(Given::name)) {
            (Some(given), _) => start::starting_from(&chain, given, detector, &known_plugins()),
            (None, Some(table)) => Err(Error::input(format!(
                "the chain starts from a user's own `{table}`, and runs only in `reconstruct --from {table}=FILE`"
            ))),
            (None, None) => Ok(chain),
        }
    }

    /// Whether a chain starts from a TPC's clusters.
    pub fn is_for_tpc(&mut self, name: &str) -> Result<bool> {
        let document = self.load(Kind::Chain, name, Path::new(""), 0)?;
        let stages = self.changed(Kind::Chain, document).and_then(|document| chain_of(name, document));
        Ok(stages.map_err(|error| self.locate(error))?.has_stage(FIRST_TPC_STAGE))
    }

    fn changed(&self, kind: Kind, mut document: Table) -> Result<Table> {
        for (key, change) in self.changes.iter().filter(|(key, _)| owner_of(key) == kind) {
            let parts: Vec<_> = key.split('.').collect();
            match change {
                Change::Merge(value) => {
                    overlay(&mut document, Table::from_iter([(parts[0].to_owned(), value.clone())]))
                }
                Change::Set(value) => {
                    uncover_field(&mut document, |kind| parts.starts_with(&["field", kind]));
                    set(&mut document, key, value.clone())?;
                }
            }
        }
        Ok(document)
    }

    fn load(&mut self, kind: Kind, name: &str, folder: &Path, depth: usize) -> Result<Table> {
        let path = folder.join(name);
        let mut document: Table = match kind.preset(name) {
            Some(text) => text.parse().expect("the presets are valid TOML"),
            None if path.exists() || path.extension().is_some() => self.read(&path)?,
            None => {
                let names: Vec<_> = kind.presets().iter().map(|(name, _)| *name).collect();
                return Err(self.locate(Error::input(format!(
                    "unknown {} `{name}`: give a TOML file, or one of {}",
                    kind.name(),
                    names.join(", ")
                ))));
            }
        };
        let Some(base) = document.remove("extends") else { return Ok(document) };
        if depth == MAX_EXTENDS {
            return Err(Error::input(format!("{}: `extends` leads in a circle", path.display())));
        }
        let base: String = decode("extends", base).map_err(|error| self.locate(error))?;
        let mut merged = self.load(kind, &base, path.parent().unwrap_or(folder), depth + 1)?;
        overlay(&mut merged, document);
        Ok(merged)
    }

    fn read(&mut self, path: &Path) -> Result<Table> {
        let (document, text) = document::read(path)?;
        self.files.push((path.to_owned(), text));
        Ok(document)
    }

    /// Adds a usual cause to an error, and the file and line if it names a "setting `key`" which came from a file.
    fn locate(&self, error: Error) -> Error {
        let message = error.to_string();
        let error = hints::for_message(&message).map_or(error, |hint| Error::input(format!("{message}; {hint}")));
        let Some(key) = message.split("setting `").nth(1).and_then(|rest| rest.split(['`', ' ']).next()) else {
            return error;
        };
        if self.changes.iter().any(|(own, change)| matches!(change, Change::Set(_)) && own.starts_with(key)) {
            return error;
        }
        // Files are read before those that they override, so the first of the deepest wins.
        let places = self.files.iter().rev().filter_map(|(path, text)| Some((find_key(text, key)?, path, text)));
        match places.max_by_key(|((depth, _), ..)| *depth) {
            Some(((_, start), path, text)) => error.at(format!("{}:{}", path.display(), line_at(text, start))),
            None => error,
        }
    }
}

fn known_plugins() -> Vec<Plugin> {
    let of_user = Program::running().map_or(&[][..], |program| &program.plugins);
    [of_user, &helixa_systems::plugins()].concat()
}

fn plugin_named(name: &str) -> Result<Plugin> {
    let known = known_plugins();
    known.iter().find(|plugin| plugin.name == name).cloned().ok_or_else(|| {
        let names: Vec<_> = known.iter().map(|plugin| plugin.name).collect();
        Error::input(format!("setting `stages`: unknown stage `{name}`; there are {}", names.join(", ")))
    })
}
