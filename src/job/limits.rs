//! The ranges that the numbers of a job must lie in.

use std::time::Duration;

use helixa_core::{Error, Result};

const MAX_SECONDS: f64 = 1e6;
/// The most events that an option can count.
pub const MAX_EVENTS: usize = u32::MAX as usize;

/// A count that is not given is fine.
pub fn check_count(option: &str, count: impl Into<Option<usize>>, most: usize) -> Result<()> {
    match count.into() {
        Some(count) if count == 0 || count > most => {
            Err(Error::input(format!("`{option}` must be from 1 to {most}, not {count}")))
        }
        _ => Ok(()),
    }
}

/// The value of `--seconds`.
pub fn duration_of(seconds: f64) -> Result<Duration> {
    if seconds > 0.0 && seconds <= MAX_SECONDS {
        return Ok(Duration::from_secs_f64(seconds));
    }
    Err(Error::input(format!("`--seconds` must be above 0 and at most {MAX_SECONDS}, not {seconds}")))
}
