//! Files: tables as CSV or Parquet, and the folders that hold them.

mod acts;
pub mod as_base64;
pub mod cells;
mod cluster_maker;
mod column_names;
mod csv_file;
mod csv_header;
mod csv_numbers;
mod foreign_truth;
pub mod frame;
pub mod given;
mod harvest;
mod hit_maker;
pub mod input;
pub mod labels;
pub mod layout;
mod lent_hits;
pub mod memory;
mod module_keys;
pub mod modules;
mod notice;
pub mod output;
mod parquet_file;
pub mod parquet_pages;
mod parquet_writer;
mod pieces;
pub mod pool;
pub mod reconstructed;
pub mod results;
pub mod run_json;
pub mod sheets;
pub mod simulated;
pub mod stream;
mod table_writer;
mod trackml;
pub mod truth;
pub mod unit;

use std::fmt::Display;
use std::path::{Path, PathBuf};

use helixa_core::{Error, Result};

const SUFFIXES: [&str; 3] = ["parquet", "csv", "csv.gz"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Parquet,
    Csv,
}

impl Format {
    fn suffix(self) -> &'static str {
        match self {
            Self::Parquet => "parquet",
            Self::Csv => "csv",
        }
    }
}

pub fn cannot_write(path: &Path, cause: impl Display) -> Error {
    Error::failure(format!("cannot write {}: {cause}", path.display()))
}

/// Whether a table's path is a Parquet file, or a folder of such parts.
fn is_parquet(path: &Path) -> bool {
    path.is_dir() || path.extension().is_some_and(|suffix| suffix.eq_ignore_ascii_case("parquet"))
}

fn has_parts(folder: &Path) -> bool {
    let is_part = |part: &PathBuf| part.file_name().is_some_and(|name| name.to_string_lossy().starts_with("part-"));
    folder.is_dir() && layout::parquet_parts(folder).is_ok_and(|parts| parts.iter().any(is_part))
}

/// The file of a table in a folder, or the folder of its parts, if there is one.
fn find_table(folder: &Path, name: &str) -> Result<Option<PathBuf>> {
    output::refuse_half_swapped(folder)?;
    let files = SUFFIXES.iter().map(|suffix| folder.join(format!("{name}.{suffix}"))).filter(|path| path.is_file());
    let mut found = files.chain(Some(folder.join(name)).filter(|parts| has_parts(parts)));
    match (found.next(), found.next()) {
        (Some(first), Some(second)) => Err(Error::input(format!(
            "{} and {} are both the table `{name}`: keep one",
            first.display(),
            second.display()
        ))),
        (first, _) => Ok(first),
    }
}

fn require_table(folder: &Path, name: &str) -> Result<PathBuf> {
    find_table(folder, name)?.ok_or_else(|| {
        let cause = if folder.exists() {
            format!("no {name}.parquet, {name}.csv or {name}.csv.gz here")
        } else {
            "no such file or folder".to_owned()
        };
        Error::input(cause).at(folder.display())
    })
}

/// `input` itself if it is a file, and otherwise the table in that folder.
fn file_or_table(input: &Path, name: &str) -> Result<PathBuf> {
    if input.is_file() { Ok(input.to_owned()) } else { require_table(input, name) }
}

/// The folder that `input` is, or is in.
pub fn folder_of(input: &Path) -> &Path {
    match input.parent() {
        Some(parent) if input.is_file() => {
            if parent.as_os_str().is_empty() {
                Path::new(".")
            } else {
                parent
            }
        }
        _ => input,
    }
}
