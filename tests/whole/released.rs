//! What has been released must keep working, and the published figures must stay true.
//!
//! The lists are in `tests/released`. With `HELIXA_RECORD=1`, the tests write them from the present program.

mod figures;
mod interface;
mod rust_api;

use std::path::{Path, PathBuf};

fn path_of(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released").join(file)
}

/// Whether the lists are to be written. They are checked afterwards all the same.
fn is_recording() -> bool {
    let is_asked = std::env::var_os("HELIXA_RECORD").is_some();
    assert!(!(is_asked && std::env::var_os("CI").is_some()), "CI must check the lists, and not write them");
    is_asked
}

fn is_comment(line: &str) -> bool {
    line.is_empty() || line.starts_with('#')
}
