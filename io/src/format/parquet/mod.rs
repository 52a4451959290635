//! Parquet, read and written as Arrow arrays by the `parquet` crate.

mod limits;
pub mod parts;
pub(super) mod reader;
pub mod writer;
