//! The files that ACTS writes: CSV with a file for each event and table, or Parquet.

pub mod hits;
pub mod parquet;
pub mod truth;
