//! The command line.

pub mod arguments;
mod bench;
mod compare;
mod completions;
pub mod console;
mod display;
pub mod evaluate;
mod explain;
mod inspect;
mod profile;
pub mod reconstruct;
pub mod resolve;
mod scan;
mod simulate;
pub mod simulation;
mod tune;
mod writing;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;
use helixa_core::{Error, ErrorKind, Result};

use self::arguments::{Arguments, Command};

const FAILURE: u8 = 1;
const BAD_INPUT: u8 = 2;

pub fn main() -> ExitCode {
    status_of(std::env::args_os()).into()
}

/// Runs a command line, whose first word names the program.
pub fn status_of(words: impl IntoIterator<Item = OsString>) -> u8 {
    let command = Arguments::parse_from(words).command;
    // The Parquet library panics on some damaged files, which the reader turns into an error of the input.
    // So a panic is shown only once the command is known to have failed for another reason.
    let (sender, panics) = std::sync::mpsc::channel();
    std::panic::set_hook(Box::new(move |panic| drop(sender.send(panic.to_string()))));
    let status = match std::panic::catch_unwind(|| dispatch(command)) {
        Ok(Ok(())) => 0,
        Ok(Err(error)) => report(&error),
        Err(_) => FAILURE,
    };
    if status == FAILURE {
        panics.try_iter().for_each(|panic| console::message(format!("error: internal failure: {panic}")));
    }
    status
}

/// Prints an error, and returns its status.
pub fn report(error: &Error) -> u8 {
    console::message(format!("error: {error}"));
    if error.kind() == ErrorKind::Input { BAD_INPUT } else { FAILURE }
}

fn dispatch(command: Command) -> Result<()> {
    match command {
        Command::Run(arguments) if arguments.scan.is_asked() => scan::scan(&arguments),
        Command::Run(arguments) => simulate::run(&arguments),
        Command::Simulate(arguments) => simulate::simulate(&arguments),
        Command::Reconstruct(arguments) => reconstruct::reconstruct(&arguments),
        Command::Evaluate(arguments) => evaluate::evaluate(&arguments),
        Command::Profile(arguments) => profile::profile(&arguments),
        Command::Explain(arguments) => explain::explain(&arguments),
        Command::Tune(arguments) => tune::tune(&arguments),
        Command::Compare(arguments) => compare::compare(&arguments),
        Command::Display(arguments) => display::display(&arguments),
        Command::Completions(arguments) => completions::completions(&arguments),
        Command::Bench(arguments) => bench::bench(&arguments),
        Command::Config(arguments) => inspect::config(&arguments),
        Command::Devices => inspect::devices(),
    }
}
