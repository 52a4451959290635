//! Tables as CSV, as Parquet, or in memory.
//!
//! Whatever its format, a table is cut into `pieces` that any thread can decode. Each becomes a [`frame::Frame`]:
//! an Arrow record batch of the columns that were asked for, checked and converted, which can name the file and line
//! of each row. Results leave as the record batches of [`batch`].

pub mod batch;
pub mod column_names;
mod convert;
pub(crate) mod csv;
pub mod frame;
mod header;
pub mod memory;
pub(crate) mod parquet;
pub(crate) mod pieces;
mod source;
mod units;

use std::fmt::Display;
use std::path::Path;

use helixa_core::Error;

pub(crate) use self::convert::first_bad;
pub(crate) use self::source::{has_parquet_suffix, is_pipe};

/// The endings under which a table is looked for in a folder.
pub(crate) const SUFFIXES: [&str; 4] = ["parquet", "pq", "csv", "csv.gz"];

/// The format of the tables that are written.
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
