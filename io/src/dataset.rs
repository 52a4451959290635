//! The tables of one input, on disk or in memory.

use std::ops::Range;
use std::path::{Path, PathBuf};

use helixa_core::{Error, Result};

use crate::events::input::simulated_events;
use crate::folder::{file_or_table, find_table, folder_of, require_table};
use crate::format::memory::{MemoryTable, Place};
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

    /// The table with this name, if there is one. Beside a single file, it is looked for in that file's folder.
    pub fn find(self, name: &str) -> Result<Option<Place<'a>>> {
        match self {
            Self::Path(path) => Ok(find_table(folder_of(path), name)?.map(Place::File)),
            Self::Memory(tables) => Ok(tables.table(name).map(Place::Memory)),
        }
    }

    /// As [`Self::find`], for a table that must be there.
    pub fn require(self, name: &str) -> Result<Place<'a>> {
        match self {
            Self::Path(path) => require_table(folder_of(path), name).map(Place::File),
            Self::Memory(tables) => tables.require(name).map(Place::Memory),
        }
    }

    /// The table that a command works on. A single file is that table, whatever its name.
    pub fn main_table(self, name: &str) -> Result<Place<'a>> {
        match self {
            Self::Path(path) => file_or_table(path, name).map(Place::File),
            Self::Memory(_) => self.require(name),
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

    /// The numbers of its events if it is a folder that `simulate` wrote, and otherwise none.
    pub fn simulated_events(self) -> Range<u64> {
        let is_folder = self.path().is_some_and(Path::is_dir);
        // This only spares some reading, so a `run.json` that is broken is left to those who need it.
        simulated_events(self.info().ok().flatten().filter(|_| is_folder).as_ref())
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
