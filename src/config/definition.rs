//! Where a detector, a scenario or a chain is written down.

use std::fmt;
use std::path::PathBuf;

use toml::Table;

/// A TOML document, before any changes.
#[derive(Clone, Debug, PartialEq)]
pub enum Definition {
    /// A preset, or else a file of that name.
    Named(String),
    /// A file, even if a preset has the same name.
    File(PathBuf),
    /// A document in memory. It may have `extends`, as a file may.
    Table(Table),
}

impl fmt::Display for Definition {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(name) => formatter.write_str(name),
            Self::File(path) => path.display().fmt(formatter),
            Self::Table(_) => formatter.write_str("(given in memory)"),
        }
    }
}

impl From<&str> for Definition {
    fn from(name: &str) -> Self {
        Self::Named(name.to_owned())
    }
}

impl From<&String> for Definition {
    fn from(name: &String) -> Self {
        Self::Named(name.clone())
    }
}

impl From<&Self> for Definition {
    fn from(definition: &Self) -> Self {
        definition.clone()
    }
}
