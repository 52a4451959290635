//! Parquet, from and to Arrow arrays. The `parquet` crate reads it, and writes its footers.

mod delta;
mod limits;
pub mod parts;
pub(super) mod reader;
pub mod writer;
