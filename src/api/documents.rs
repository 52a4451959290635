//! Detectors, scenarios and chains. Each is a TOML document whose settings are changed by their keys.

use std::fmt;
use std::path::Path;

use helixa_core::schedule::Plugin;
use helixa_core::settings::Resolved;
use helixa_core::{Error, Result};
use toml::{Table, Value};

use super::setting::Setting;
use crate::config::{AUTO, Changes, Config, Definition, Kind, Registry, owner_of};
use crate::stage::Stage;

macro_rules! constructors {
    ($kind:expr) => {
        /// One of the presets that `helixa config` lists.
        pub fn preset(name: &str) -> Result<Self> {
            Self::load(preset($kind, name)?)
        }

        /// Reads a TOML file.
        pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
            Self::load(Definition::File(path.as_ref().to_owned()))
        }

        /// Reads the text of a TOML file. The files that it names are relative to the working directory.
        pub fn from_toml(text: &str) -> Result<Self> {
            Self::load(Definition::Table(text.parse().map_err(Error::input)?))
        }
    };
}

fn preset(kind: Kind, name: &str) -> Result<Definition> {
    match Registry::default().preset(kind, name) {
        Some(_) => Ok(name.into()),
        None if kind == Kind::Chain && name == AUTO => Ok(name.into()),
        None => Err(Config::default().unknown_preset(kind, name)),
    }
}

/// One change to a document, which must be of the kind that the key belongs to.
fn config_with(kind: Kind, key: &str, value: Setting) -> Result<Config> {
    check_owner(kind, key)?;
    Config::with(&Registry::default(), &Changes::default().with(key, value.0), &[kind])
}

fn check_owner(kind: Kind, key: &str) -> Result<()> {
    if owner_of(key) == kind {
        return Ok(());
    }
    Err(Error::input(format!("`{key}` is not a setting of a {}", kind.name())))
}

/// The sensors, the material, the magnetic field and the beam spot.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Detector(Table);

impl Detector {
    constructors!(Kind::Detector);

    /// Changes one setting, such as `"field.uniform"` or `"layers.B1.barrel.radius"`, and checks the result.
    pub fn set(self, key: &str, value: impl Into<Setting>) -> Result<Self> {
        Self::resolve(config_with(Kind::Detector, key, value.into())?, self.definition())
    }

    fn load(definition: Definition) -> Result<Self> {
        Self::resolve(Config::default(), definition)
    }

    fn resolve(mut config: Config, definition: Definition) -> Result<Self> {
        Table::try_from(config.detector(definition)?).map(Self).map_err(Error::failure)
    }

    pub(super) fn definition(&self) -> Definition {
        Definition::Table(self.0.clone())
    }
}

/// What collides, and which physics is simulated.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Scenario(Table);

impl Scenario {
    constructors!(Kind::Scenario);

    /// Changes one setting, such as `"collisions.pileup"`, and checks the result.
    pub fn set(self, key: &str, value: impl Into<Setting>) -> Result<Self> {
        Self::resolve(config_with(Kind::Scenario, key, value.into())?, self.definition())
    }

    fn load(definition: Definition) -> Result<Self> {
        Self::resolve(Config::default(), definition)
    }

    fn resolve(mut config: Config, definition: Definition) -> Result<Self> {
        Ok(Self(config.scenario(definition)?.settings().iter().map(Resolved::entry).collect()))
    }

    pub(super) fn definition(&self) -> Definition {
        Definition::Table(self.0.clone())
    }
}

/// The stages of a reconstruction, with their settings.
///
/// Whether a chain is valid depends on the detector, so its settings are checked by the
/// [`Reconstructor`](crate::Reconstructor) that gets it.
#[derive(Clone)]
#[must_use]
pub struct Chain {
    pub(super) definition: Definition,
    pub(super) changes: Changes,
    pub(super) registry: Registry,
    /// The stages to run after those of the definition, which include its own `more_stages`.
    more_stages: Vec<Value>,
}

impl Chain {
    constructors!(Kind::Chain);

    /// Changes one setting, such as `"doublets.min_pt"`.
    pub fn set(mut self, key: &str, value: impl Into<Setting>) -> Result<Self> {
        check_owner(Kind::Chain, key)?;
        let Setting(value) = value.into();
        if let ("more_stages", Value::Array(stages)) = (key, &value) {
            self.more_stages.clone_from(stages);
        }
        self.changes.assignments.push((key.to_owned(), value));
        Ok(self)
    }

    /// Adds a [`stage`](crate::stage) of your own, or replaces the stage of the same name.
    pub fn stage<S: Stage>(mut self) -> Self {
        self.registry.add_stage(Plugin::of::<S>());
        if !self.more_stages.contains(&S::NAME.into()) {
            self.more_stages.push(S::NAME.into());
        }
        self.changes.assignments.push(("more_stages".to_owned(), self.more_stages.clone().into()));
        self
    }

    fn load(definition: Definition) -> Result<Self> {
        let document = Config::default().document(Kind::Chain, &definition)?;
        let more_stages = document.get("more_stages").and_then(Value::as_array).cloned().unwrap_or_default();
        Ok(Self { definition, changes: Changes::default(), registry: Registry::default(), more_stages })
    }
}

impl fmt::Debug for Chain {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Chain").field("definition", &self.definition).field("changes", &self.changes).finish()
    }
}
