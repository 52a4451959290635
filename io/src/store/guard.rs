//! What a command may replace: never its input, and the files of others only with `--force`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use helixa_core::{Error, Result};

use crate::disk::{entries, identity};
use crate::folder::{folder_of, has_parts, is_table, parquet_parts};
use crate::format::SUFFIXES;
use crate::run_json::{self, Contents, RunInfo};

const EVENT_TABLES: &[&str] = &["hits", "cells", "truth", "particles", "ancestors", "vertices"];
/// They may also be in the folder above.
const MODULE_TABLES: &[&str] = &["modules", "detectors"];
const RESULT_TABLES: &[&str] = &["tracks", "track_hits", "vertices", "seeds", "doublets", "links"];

#[derive(Clone, Default)]
pub struct Guard {
    pub force: bool,
    inputs: Vec<PathBuf>,
}

impl Guard {
    pub fn new(force: bool) -> Self {
        Self { force, inputs: Vec::new() }
    }

    /// Adds files to the input. A folder stands for its Parquet files.
    pub fn reading(mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        for path in paths {
            match path.as_ref() {
                folder if folder.is_dir() => self.inputs.extend(parquet_parts(folder).unwrap_or_default()),
                file => self.inputs.push(file.to_owned()),
            }
        }
        self
    }

    /// Adds hits with all that belongs to them, in any layout.
    pub fn reading_events(self, input: &Path) -> Self {
        let (folder, above) = (folder_of(input), folder_of(input).join(".."));
        // Such as event000021069-hits.
        let is_of_one_event = |name: &str| {
            name.match_indices('-').any(|(dash, _)| name[..dash].ends_with(|last: char| last.is_ascii_digit()))
        };
        let is_of_parts = has_parts(folder) || folder.canonicalize().is_ok_and(|folder| folder.ends_with("hits"));
        let mut beside = run_in(folder, |name| EVENT_TABLES.contains(&name) || MODULE_TABLES.contains(&name));
        // What an earlier reconstruction has written beside the hits does not belong to them.
        if let Ok(Some(RunInfo { contents: Contents::Reconstruction, files, .. })) = RunInfo::read(folder) {
            let results = files.iter().filter(|file| RESULT_TABLES.iter().any(|table| file.starts_with(table)));
            let results: Vec<_> = results.map(String::as_str).chain([run_json::FILE_NAME]).collect();
            beside.retain(|path| !results.iter().any(|result| path.ends_with(result)));
        }
        self.reading(Some(input).filter(|input| is_table(input)))
            .reading(beside)
            .reading(tables_in(folder, is_of_one_event).filter(|path| path.is_file()))
            .reading(is_of_parts.then_some(folder))
            .reading(tables_in(&above, |name| {
                MODULE_TABLES.contains(&name) || is_of_parts && EVENT_TABLES.contains(&name)
            }))
    }

    /// Adds a reconstruction, or a file of tracks.
    pub fn reading_results(self, input: &Path) -> Self {
        self.reading(Some(input).filter(|input| is_table(input)))
            .reading(run_in(folder_of(input), |name| RESULT_TABLES.contains(&name)))
    }

    /// The name, size and time of every input.
    pub fn stamps(&self) -> impl std::fmt::Debug {
        let stamp = |path: &PathBuf| {
            (path.canonicalize().ok(), path.metadata().ok().map(|file| (file.len(), file.modified().ok())))
        };
        self.inputs.iter().map(stamp).collect::<Vec<_>>()
    }

    /// Fails if to replace these paths would touch an input, by whatever names the two go.
    pub fn spare_inputs(&self, targets: impl IntoIterator<Item = PathBuf>) -> Result<()> {
        let targets: HashMap<_, _> = targets.into_iter().filter_map(|path| Some((identity(&path)?, path))).collect();
        let has_folder = targets.values().any(|target| target.is_dir());
        for input in self.inputs.iter().filter(|_| !targets.is_empty()) {
            let real = has_folder.then(|| input.canonicalize().ok()).flatten();
            let above = real.iter().flat_map(|real| real.ancestors().chain(input.ancestors()));
            if let Some(target) = above.chain([input.as_path()]).find_map(|path| targets.get(&identity(path)?)) {
                let cause = format!(
                    "this is or holds the input {}, which is never replaced; choose another place for the output",
                    input.display()
                );
                return Err(Error::input(cause).at(target.display()));
            }
        }
        Ok(())
    }

    /// Fails without `--force`. `path` is in the way, and is not ours.
    pub fn allow_foreign(&self, path: &Path, what: &str) -> Result<()> {
        let cause = format!("{what}; choose another place for the output, or give `--force` to replace it");
        if self.force { Ok(()) } else { Err(Error::input(cause).at(path.display())) }
    }
}

/// What [`Guard::allow_foreign`] says of a single file.
pub const NOT_OURS: &str = "this is here already, and no earlier run wrote it";

/// Any Parquet file that is put into such a folder would be read as one of its parts.
pub(super) fn is_table_in_parts(folder: &Path) -> bool {
    let is_named_as_table = |real: PathBuf| EVENT_TABLES.iter().chain(RESULT_TABLES).any(|name| real.ends_with(name));
    folder.canonicalize().is_ok_and(is_named_as_table) && has_parts(folder)
}

/// The `run.json` of a folder, and some of its tables.
fn run_in(folder: &Path, is_wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let description = Some(folder.join(run_json::FILE_NAME)).filter(|file| file.is_file());
    description.into_iter().chain(tables_in(folder, is_wanted)).collect()
}

/// The files of tables, and the folders of their parts.
fn tables_in(folder: &Path, is_wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = PathBuf> {
    entries(folder).into_iter().filter(move |path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let stem = SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix)?.strip_suffix('.'));
        stem.map_or_else(|| is_wanted(&name) && path.is_dir(), &is_wanted)
    })
}
