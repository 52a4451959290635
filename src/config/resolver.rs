//! Loads documents, applies a user's changes to them, and says in which file and line a mistake is.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use helixa_core::context::Messages;
use helixa_core::detector::{Description, Detector};
use helixa_core::imported::Given;
use helixa_core::settings::decode;
use helixa_core::{Error, Result};
use helixa_sim::Scenario;
use toml::{Table, Value};

use super::auto::{AUTO, Choice};
use super::changed_keys::leaves;
use super::changes::{Change, Changes, overlay, owner_of};
use super::definition::Definition;
use super::document::{self, PATHS};
use super::lines::{find_key, line_at};
use super::presets::{DEFAULT_CHAIN, Kind};
use super::registry::Registry;
use super::{field_map, hints};

/// A longer line of `extends` is taken for a circle.
const MAX_EXTENDS: usize = 16;

/// One of the documents that extend each other.
pub(super) struct Layer {
    pub document: Table,
    /// Whether it is one of the program's own presets. Those come before all other layers.
    pub is_built_in: bool,
}

/// Makes the detector, the scenario and the chain of one job, and remembers the files that it has read.
#[derive(Default)]
pub struct Config {
    pub(super) registry: Registry,
    /// In the order in which they apply.
    pub(super) changes: Vec<Change>,
    /// The user's table that chains are to start from, beside the hits.
    pub(super) start: Option<Given>,
    /// The tables that are to be kept. Some of them add their stage to the chain.
    pub(super) kept_tables: Vec<String>,
    /// The detector for which `auto` chooses a preset, once one is known.
    pub(super) detector_for_auto: Option<Arc<Detector>>,
    /// The dotted keys that the user's own detector files state, as opposed to the presets that they extend.
    keys_of_own_detector: Vec<String>,
    pub(super) messages: Messages,
    /// Each with its text.
    files: Vec<(PathBuf, String)>,
}

impl Config {
    /// With the built-in stages only. `assignments` are `key=value`, and apply after the file.
    pub fn new(file: Option<&Path>, assignments: &[impl AsRef<str>]) -> Result<Self> {
        let mut changes = Changes { file: file.map(Path::to_owned), assignments: Vec::new() };
        assignments.iter().try_for_each(|assignment| changes.assign(assignment.as_ref()))?;
        Self::with(&Registry::default(), &changes, &Kind::ALL)
    }

    /// Fails if a change is meant for another kind of document than those that the job has.
    pub fn with(registry: &Registry, changes: &Changes, kinds: &[Kind]) -> Result<Self> {
        let mut config = Self::unchanged(registry);
        if let Some(path) = &changes.file {
            config.changes = Change::all_in(config.read(path)?);
        }
        for (key, value) in changes.assignments.iter().cloned() {
            config.changes.push(Change { key, value, is_assignment: true });
        }
        let Some(stray) = config.changes.iter().find(|change| !kinds.contains(&owner_of(&change.key))) else {
            return Ok(config);
        };
        let kinds: Vec<_> = kinds.iter().map(|kind| format!("those of the {}", kind.name())).collect();
        let taken = if kinds.is_empty() { "none".to_owned() } else { kinds.join(" and ") };
        Err(config.locate(Error::input(format!("unknown setting `{}`: this command takes {taken}", stray.key))))
    }

    pub fn unchanged(registry: &Registry) -> Self {
        Self { registry: registry.clone(), ..Self::default() }
    }

    /// Makes every chain start from a user's table. The changes then apply to what is left of the chain.
    #[must_use]
    pub fn starting_from(self, start: Option<Given>) -> Self {
        Self { start, ..self }
    }

    /// Adds to every chain the stage that runs only if one of its tables is among those that are to be kept.
    #[must_use]
    pub fn keeping(self, tables: &[String]) -> Self {
        Self { kept_tables: tables.to_vec(), ..self }
    }

    pub(super) fn keeps_any(&self, tables: &[&str]) -> bool {
        self.kept_tables.iter().any(|table| tables.contains(&table.as_str()))
    }

    /// Whether the job asks for something that only an input of cells gives.
    pub fn wants_cells(&self) -> bool {
        self.keeps_any(&["hits", "hit_cells"])
            || self.changes.iter().any(|change| change.section() == super::chain::CLUSTERS)
    }

    /// Says in `messages` which chain `auto` stands for.
    #[must_use]
    pub fn reporting_to(self, messages: &Messages) -> Self {
        Self { messages: messages.clone(), ..self }
    }

    pub fn detector(&mut self, definition: impl Into<Definition>) -> Result<Description> {
        let definition = definition.into();
        let mut document = Table::new();
        for layer in self.layers(Kind::Detector, &definition)? {
            let own = layer.document.iter().filter(|_| !layer.is_built_in);
            self.keys_of_own_detector.extend(own.flat_map(|(key, value)| leaves(key, value)).map(|(key, _)| key));
            overlay(&mut document, layer.document);
        }
        // A key that the whole document lacks has neither a parent key nor a line.
        self.detector_from(document).map_err(|error| match error.to_string().strip_prefix("setting ``: ") {
            Some(cause) => Error::input(cause).at(&definition),
            None => error,
        })
    }

    pub fn keys_of_own_detector(&self) -> &[String] {
        &self.keys_of_own_detector
    }

    /// For a document that is complete, such as the one in a `run.json`.
    pub fn detector_from(&self, document: Table) -> Result<Description> {
        let build = || Description::from_toml(with_field_map(self.changed(Kind::Detector, document)?)?);
        build().map_err(|error| self.locate(error))
    }

    pub fn scenario(&mut self, definition: impl Into<Definition>) -> Result<Scenario> {
        let document = self.document(Kind::Scenario, &definition.into())?;
        let build = || Scenario::from_toml(&self.changed(Kind::Scenario, document)?);
        build().map_err(|error| self.locate(error))
    }

    /// The TOML files that were read so far, and the files that they or the changes name.
    pub fn files(&self) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for (path, text) in &self.files {
            let document: Table = text.parse().unwrap_or_default();
            let named = PATHS.iter().filter_map(|[section, key]| document.get(*section)?.get(key)?.as_str());
            paths.extend(named.map(|name| path.with_file_name("").join(name)));
            paths.push(path.clone());
        }
        for Change { key, value, .. } in &self.changes {
            let named = PATHS.iter().filter_map(|path| match key.split_once('.') {
                Some(parts) => Some(value).filter(|_| parts == (*path).into()),
                None => value.get(path[1]).filter(|_| key == path[0]),
            });
            paths.extend(named.filter_map(Value::as_str).map(PathBuf::from));
        }
        paths
    }

    /// A document with all that it extends, and without the changes.
    pub fn document(&mut self, kind: Kind, definition: &Definition) -> Result<Table> {
        let mut document = Table::new();
        for layer in self.layers(kind, definition)? {
            overlay(&mut document, layer.document);
        }
        Ok(document)
    }

    /// A document and those that it extends, starting with the base.
    pub(super) fn layers(&mut self, kind: Kind, definition: &Definition) -> Result<Vec<Layer>> {
        let (mut layers, mut next, mut folder) = (Vec::new(), definition.clone(), PathBuf::new());
        loop {
            let is_auto = kind == Kind::Chain && next == AUTO.into() && self.registry.preset(kind, AUTO).is_none();
            if is_auto {
                next = self.choose_chain().into();
            }
            let mut document = self.load(kind, &next, &mut folder)?;
            let base = document.remove("extends");
            let is_built_in = matches!(&next, Definition::Named(name) if self.registry.is_built_in(kind, name));
            layers.insert(0, Layer { document, is_built_in });
            let Some(base) = base else { return Ok(layers) };
            if layers.len() > MAX_EXTENDS {
                return Err(Error::input("`extends` leads in a circle").at(&next));
            }
            next = Definition::Named(decode("extends", base).map_err(|error| self.locate(error))?);
        }
    }

    /// Returns the preset that `auto` stands for, and says why.
    fn choose_chain(&self) -> &'static str {
        let Some(detector) = &self.detector_for_auto else { return DEFAULT_CHAIN };
        let choice = Choice::for_detector(detector);
        self.messages.note(&choice);
        choice.chain
    }

    /// A file's name is relative to `folder`, which then becomes the folder of that file.
    fn load(&mut self, kind: Kind, definition: &Definition, folder: &mut PathBuf) -> Result<Table> {
        let path = match definition {
            Definition::Table(table) => return Ok(table.clone()),
            Definition::File(path) => folder.join(path),
            Definition::Named(name) => {
                if let Some(text) = self.registry.preset(kind, name) {
                    return text.parse().map_err(|error| Error::failure(error).at(name));
                }
                let path = folder.join(name);
                if !path.exists() && path.extension().is_none() {
                    return Err(self.unknown_preset(kind, name));
                }
                path
            }
        };
        *folder = path.with_file_name("");
        self.read(&path)
    }

    pub fn unknown_preset(&self, kind: Kind, name: &str) -> Error {
        let mut names: Vec<_> = self.registry.presets(kind).iter().map(|(name, _)| *name).collect();
        names.extend((kind == Kind::Chain).then_some(AUTO));
        let cause = format!("unknown {} `{name}`: give a TOML file, or one of {}", kind.name(), names.join(", "));
        self.locate(Error::input(cause))
    }

    fn read(&mut self, path: &Path) -> Result<Table> {
        let (document, text) = document::read(path)?;
        self.files.push((path.to_owned(), text));
        Ok(document)
    }

    pub(super) fn changed(&self, kind: Kind, mut document: Table) -> Result<Table> {
        for change in self.changes.iter().filter(|change| owner_of(&change.key) == kind) {
            change.apply(&mut document)?;
        }
        Ok(document)
    }

    /// Adds a usual cause to an error, and the file and line if it names a "setting `key`" which came from a file.
    pub(super) fn locate(&self, error: Error) -> Error {
        let message = error.to_string();
        let error = hints::for_message(&message).map_or(error, |hint| Error::input(format!("{message}; {hint}")));
        let Some(key) = message.split("setting `").nth(1).and_then(|rest| rest.split(['`', ' ']).next()) else {
            return error;
        };
        if self.changes.iter().any(|change| change.is_assignment && change.key.starts_with(key)) {
            return error;
        }
        // Files are read before those that they override, so the first of the deepest matches wins.
        let places = self.files.iter().rev().filter_map(|(path, text)| Some((find_key(text, key)?, path, text)));
        match places.max_by_key(|((depth, _), ..)| *depth) {
            Some(((_, start), path, text)) => error.at(format!("{}:{}", path.display(), line_at(text, start))),
            None => error,
        }
    }
}

/// Replaces the name of a field map's file by its contents, so that `run.json` holds the whole detector.
fn with_field_map(mut document: Table) -> Result<Table> {
    if let Some(map) = document.get_mut("field").and_then(|field| field.get_mut("map"))
        && let Some(path) = map.as_str()
    {
        *map = Value::try_from(field_map::read(Path::new(path))?).map_err(Error::failure)?;
    }
    Ok(document)
}
