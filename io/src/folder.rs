//! Finding a table in a folder, as a file or as a folder of parts.

use std::path::{Path, PathBuf};

use helixa_core::{Error, Result};

use crate::disk::{entries, folder_above};
pub use crate::format::parquet::parts::parquet_parts;
use crate::format::parquet::parts::{is_bookkeeping, partition_of};
use crate::format::{SUFFIXES, has_parquet_suffix, is_pipe};
use crate::run_json::{self, RunInfo};
use crate::swap_plan::refuse_half_swapped;

/// Whether this is a partition such as `event=5`, or a Parquet file that is named as writers name the parts of a table:
/// `part-00000-….snappy.parquet`, `part.0.parquet`, `data_0.parquet`, or anything else that ends in a number.
fn is_part(path: &Path) -> bool {
    if path.is_dir() {
        return partition_of(path).is_some();
    }
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    // ACTS's files, such as `hits_000000-001000.parquet`, belong to another layout.
    let event_range = stem.rsplit_once('_').and_then(|(_, range)| range.split_once('-'));
    let is_of_acts = event_range.is_some_and(|(first, end)| is_number(first) && is_number(end));
    let is_numbered = stem.split('.').next().is_some_and(|name| name.ends_with(|last: char| last.is_ascii_digit()));
    has_parquet_suffix(path) && (stem.starts_with("part-") || stem.starts_with("part.") || is_numbered && !is_of_acts)
}

/// Whether a folder holds the parts of a table. In a folder such as `hits.parquet`, they may have any names.
pub fn has_parts(folder: &Path) -> bool {
    let is_named_as_parts = || has_parquet_suffix(folder) || entries(folder).iter().any(|entry| is_part(entry));
    folder.is_dir() && is_named_as_parts() && parquet_parts(folder).is_ok()
}

/// The file of a table in a folder, or the folder of its parts, if there is one.
pub fn find_table(folder: &Path, name: &str) -> Result<Option<PathBuf>> {
    refuse_half_swapped(folder)?;
    let files = SUFFIXES.iter().map(|suffix| folder.join(format!("{name}.{suffix}")));
    let files = files.filter(|path| path.is_file() || has_parts(path));
    let mut found = files.chain(Some(folder.join(name)).filter(|parts| has_parts(parts)));
    match (found.next(), found.next()) {
        (Some(first), Some(second)) => Err(Error::input(format!(
            "{} and {} are both the table `{name}`: keep one",
            first.display(),
            second.display()
        ))),
        (Some(parts), _) if parts.is_dir() && parts.ends_with(name) => check_parts(folder, name).map(|()| Some(parts)),
        (None, _) if is_without_tables(folder) => {
            let cause = "`run --no-tables` wrote this folder, so it holds no events; run again without that option";
            Err(Error::input(cause).at(folder.display()))
        }
        (first, _) => Ok(first),
    }
}

/// Whether the folder is one of a run that has kept only its figures.
pub fn is_without_tables(folder: &Path) -> bool {
    // Most folders show a table at a glance, which saves reading a run.json that may hold a whole field map.
    let has_table_suffix = |path: &PathBuf| SUFFIXES.iter().any(|suffix| path.to_string_lossy().ends_with(suffix));
    folder.join(run_json::FILE_NAME).is_file()
        && !entries(folder).iter().any(|entry| has_table_suffix(entry) || has_parts(entry))
        && RunInfo::read(folder).is_ok_and(|info| info.is_some_and(|info| info.files.is_empty()))
}

/// A copy that was cut short would otherwise pass for a table with fewer events.
fn check_parts(folder: &Path, table: &str) -> Result<()> {
    let info = RunInfo::read(folder).ok().flatten().filter(|info| info.files.iter().any(|file| file == table));
    let count = info.and_then(|info| info.parts).unwrap_or(0);
    let missing = (0..count).map(|index| folder.join(table).join(part_name(index))).find(|part| !part.exists());
    let cause = "this part is missing; to read the others all the same, remove `parts` from run.json";
    missing.map_or(Ok(()), |part| Err(Error::input(cause).at(part.display())))
}

/// The name that helixa gives to a part.
pub fn part_name(index: usize) -> String {
    format!("part-{index:06}.parquet")
}

/// Whether a folder holds nothing but files that are named as helixa's parts are, and writers' bookkeeping.
/// Only such a folder is ever replaced.
pub fn has_only_parts(folder: &Path) -> bool {
    let is_named_as_ours =
        |path: &Path| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("part-"));
    folder.read_dir().is_ok() && entries(folder).iter().all(|entry| is_named_as_ours(entry) || is_bookkeeping(entry))
}

/// Whether a path is one table, as a file, a pipe or a folder of parts, and not a folder of tables.
pub fn is_table(path: &Path) -> bool {
    if path.is_file() || is_pipe(path) {
        return true;
    }
    let holds_nothing_else = || entries(path).iter().all(|entry| is_part(entry) || is_bookkeeping(entry));
    path.file_name().is_some() && (has_only_parts(path) || holds_nothing_else()) && has_parts(path)
}

pub fn require_table(folder: &Path, name: &str) -> Result<PathBuf> {
    find_table(folder, name)?.ok_or_else(|| {
        let cause = if folder.exists() {
            format!("there is no {name}.parquet, {name}.csv or {name}.csv.gz here")
        } else {
            "no such file or folder".to_owned()
        };
        Error::input(cause).at(folder.display())
    })
}

/// `input` itself if it is a table, and otherwise the table in that folder.
pub fn file_or_table(input: &Path, name: &str) -> Result<PathBuf> {
    if is_table(input) { Ok(input.to_owned()) } else { require_table(input, name) }
}

/// The folder that `input` is, or is in.
pub fn folder_of(input: &Path) -> &Path {
    if is_table(input) { folder_above(input) } else { input }
}
