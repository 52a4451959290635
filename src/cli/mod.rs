//! The command line. It parses arguments into a job, runs the job, and prints what comes back.

mod allocator;
mod arguments;
mod commands;
mod console;
mod listings;
mod run_times;
mod times;

use std::ffi::OsString;
use std::panic::{AssertUnwindSafe, catch_unwind};

use clap::FromArgMatches;
use helixa_core::{Error, ErrorKind, Result};

use self::arguments::Arguments;
use crate::config::Registry;

const FAILURE: u8 = 1;
const BAD_INPUT: u8 = 2;

/// Runs a command line, whose first word names the program, and returns its exit status.
pub fn status_of(registry: Registry, words: Vec<OsString>) -> u8 {
    // The Parquet library panics on some damaged files, which the reader turns into an error of the input.
    // So a panic is shown only once the command is known to have failed for another reason.
    let (sender, panics) = std::sync::mpsc::channel();
    let earlier_hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| drop(sender.send(panic.to_string()))));
    let status = match catch_unwind(AssertUnwindSafe(|| run(registry, words))) {
        Ok(Ok(())) => 0,
        Ok(Err(error)) => report(&error),
        Err(_) => FAILURE,
    };
    std::panic::set_hook(earlier_hook);
    if status == FAILURE {
        panics.try_iter().for_each(|panic| console::message(format!("error: internal failure: {panic}")));
    }
    status
}

fn run(registry: Registry, words: Vec<OsString>) -> Result<()> {
    registry.check()?;
    let matches = Arguments::definition(&registry).get_matches_from(words);
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    commands::dispatch(arguments.command, &console::environment(registry))
}

/// Prints an error, and returns its exit status.
fn report(error: &Error) -> u8 {
    console::message(format!("error: {error}"));
    if error.kind() == ErrorKind::Input { BAD_INPUT } else { FAILURE }
}
