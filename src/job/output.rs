//! The folders and documents that jobs write.

use std::path::PathBuf;

use helixa_core::Result;
use helixa_io::format::Format;
use helixa_io::store::{Destination, Document, Folder, Guard, Storage};

use super::environment::Environment;
use super::limits::{MAX_EVENTS, check_count};

/// Where a job's tables go, and in what form.
#[derive(Clone, Debug)]
pub struct OutputFolder {
    pub path: PathBuf,
    pub format: Format,
    /// With this, each table is a folder of parts.
    pub events_per_file: Option<usize>,
    /// Replaces what is in the way, instead of keeping or refusing it.
    pub force: bool,
}

impl OutputFolder {
    /// One Parquet file for each table.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), format: Format::Parquet, events_per_file: None, force: false }
    }

    /// Locks the folder, and refuses now what could not be replaced at the end. `guard` knows the job's input.
    pub(super) fn claim(&self, folders: Vec<Folder>, guard: Guard, environment: &Environment) -> Result<Destination> {
        check_count("--events-per-file", self.events_per_file, MAX_EVENTS)?;
        let storage = Storage::new(self.format, self.events_per_file)?;
        Destination::claim(&self.path, folders, storage, guard, &environment.context)
    }
}

pub(super) fn tell_of_earlier_results(folders: Vec<PathBuf>, environment: &Environment) {
    for folder in folders {
        let folder = folder.strip_prefix(".").unwrap_or(&folder).display();
        environment.messages().status(format!("earlier results moved to {folder}; `--force` replaces them instead"));
    }
}

pub(super) fn write_documents(guard: &Guard, documents: Vec<Document>, environment: &Environment) -> Result<()> {
    guard.write(documents).map(|folders| tell_of_earlier_results(folders, environment))
}
