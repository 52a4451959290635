//! Finding a table in a folder, as a file or as a folder of parts.

use std::path::{Path, PathBuf};

use helixa_core::{Error, Result};

use crate::format::SUFFIXES;
use crate::{layout, run_json, swap_plan};

pub use crate::layout::parquet_parts;

pub fn has_parts(folder: &Path) -> bool {
    let is_part = |part: &PathBuf| part.file_name().is_some_and(|name| name.to_string_lossy().starts_with("part-"));
    folder.is_dir() && layout::parquet_parts(folder).is_ok_and(|parts| parts.iter().any(is_part))
}

/// The file of a table in a folder, or the folder of its parts, if there is one.
pub fn find_table(folder: &Path, name: &str) -> Result<Option<PathBuf>> {
    swap_plan::refuse_half_swapped(folder)?;
    let files = SUFFIXES.iter().map(|suffix| folder.join(format!("{name}.{suffix}"))).filter(|path| path.is_file());
    let mut found = files.chain(Some(folder.join(name)).filter(|parts| has_parts(parts)));
    match (found.next(), found.next()) {
        (Some(first), Some(second)) => Err(Error::input(format!(
            "{} and {} are both the table `{name}`: keep one",
            first.display(),
            second.display()
        ))),
        (Some(parts), _) if parts.is_dir() => check_parts(folder, name).map(|()| Some(parts)),
        (first, _) => Ok(first),
    }
}

/// A copy that was cut short would otherwise pass for a table with fewer events.
fn check_parts(folder: &Path, table: &str) -> Result<()> {
    let info = run_json::RunInfo::read(folder).ok().flatten().filter(|info| info.files.iter().any(|own| own == table));
    let mut parts =
        (0..info.and_then(|info| info.parts).unwrap_or(0)).map(|index| folder.join(table).join(part_name(index)));
    let cause = "this part is missing; to read the others all the same, remove `parts` from run.json";
    parts.find(|part| !part.exists()).map_or(Ok(()), |part| Err(Error::input(cause).at(part.display())))
}

pub fn part_name(index: usize) -> String {
    format!("part-{index:06}.parquet")
}

/// Whether a folder holds nothing but parts, and the marks that other writers leave beside theirs.
pub fn has_only_parts(folder: &Path) -> bool {
    let is_part = |name: &str| ["part-", "_", "."].iter().any(|start| name.starts_with(start));
    folder.read_dir().is_ok_and(|entries| entries.flatten().all(|entry| is_part(&entry.file_name().to_string_lossy())))
}

/// Whether a path is one table, as a file or as a folder of parts, and not a folder of tables.
pub fn is_table(path: &Path) -> bool {
    path.is_file() || path.file_name().is_some() && has_only_parts(path) && has_parts(path)
}

pub fn require_table(folder: &Path, name: &str) -> Result<PathBuf> {
    find_table(folder, name)?.ok_or_else(|| {
        let cause = if folder.exists() {
            format!("no {name}.parquet, {name}.csv or {name}.csv.gz here")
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
    match input.parent() {
        Some(parent) if is_table(input) => {
            if parent.as_os_str().is_empty() {
                Path::new(".")
            } else {
                parent
            }
        }
        _ => input,
    }
}
