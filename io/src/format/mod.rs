//! Tables as CSV, as Parquet, or in memory.

pub mod batch;
pub mod cells;
pub(crate) mod column_names;
pub(crate) mod csv_file;
pub(crate) mod csv_header;
pub(crate) mod csv_numbers;
pub mod frame;
pub mod memory;
pub(crate) mod parquet_file;
pub mod parquet_pages;
pub(crate) mod parquet_writer;
pub(crate) mod pieces;

use std::fmt::Display;
use std::path::Path;

use helixa_core::Error;

pub(crate) const SUFFIXES: [&str; 3] = ["parquet", "csv", "csv.gz"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Parquet,
    Csv,
}

impl Format {
    pub fn suffix(self) -> &'static str {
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
pub(crate) fn is_parquet(path: &Path) -> bool {
    path.is_dir() || path.extension().is_some_and(|suffix| suffix.eq_ignore_ascii_case("parquet"))
}
