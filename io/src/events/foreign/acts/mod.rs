//! The files that ACTS writes: CSV with a file for each event and table, or Parquet.

pub mod hits;
pub mod parquet;
mod space_points;
pub mod truth;
