//! Hits and truth from the files of other programs.

pub mod acts;
pub mod trackml;
mod truth;
