//! The tables of one input, on disk or in memory.

use std::path::{Path, PathBuf};

use helixa_core::{Error, Result};

use crate::folder::folder_of;
use crate::format::memory::MemoryTable;
use crate::run_json::{self, RunInfo};

/// What a folder of tables would hold.
#[derive(Clone, Debug, Default)]
pub struct MemoryTables {
    pub tables: Vec<MemoryTable>,
    /// The text of its `run.json`.
    pub run_json: Option<String>,
}

impl MemoryTables {
    pub fn table(&self, name: &str) -> Option<&MemoryTable> {
        self.tables.iter().find(|table| table.name == name)
    }

    pub fn require(&self, name: &str) -> Result<&MemoryTable> {
        self.table(name).ok_or_else(|| Error::input(format!("the input has no table `{name}`")))
    }
}

/// Where an input is.
#[derive(Clone, Copy, Debug)]
pub enum Dataset<'a> {
    /// A folder, or one table in it.
    Path(&'a Path),
    Memory(&'a MemoryTables),
}

impl<'a> Dataset<'a> {
    /// What messages call it.
    pub fn name(self) -> &'a Path {
        self.path().unwrap_or(Path::new("the input"))
    }

    pub fn path(self) -> Option<&'a Path> {
        match self {
            Self::Path(path) => Some(path),
            Self::Memory(_) => None,
        }
    }

    /// Its `run.json`, if it has one.
    pub fn info(self) -> Result<Option<RunInfo>> {
        match self {
            Self::Path(path) => RunInfo::read(folder_of(path)),
            Self::Memory(tables) => {
                tables.run_json.as_ref().map(|text| RunInfo::parse(text, Path::new(run_json::FILE_NAME))).transpose()
            }
        }
    }
}

impl<'a> From<&'a Path> for Dataset<'a> {
    fn from(path: &'a Path) -> Self {
        Self::Path(path)
    }
}

impl<'a> From<&'a PathBuf> for Dataset<'a> {
    fn from(path: &'a PathBuf) -> Self {
        Self::Path(path)
    }
}

impl<'a> From<&'a MemoryTables> for Dataset<'a> {
    fn from(tables: &'a MemoryTables) -> Self {
        Self::Memory(tables)
    }
}
