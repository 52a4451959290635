//! The command line.

mod arguments;
mod bench;
mod console;
mod inspect;
mod reconstruct;
mod resolve;
mod simulate;

use std::process::ExitCode;

use clap::Parser;
use helixa_core::{ErrorKind, Result};

use self::arguments::{Arguments, Command};
use crate::evaluate::{Report, evaluate_files};
use crate::io::run_json::RunInfo;

const BAD_INPUT: u8 = 2;

pub fn main() -> ExitCode {
    let command = Arguments::parse().command;
    std::panic::set_hook(Box::new(|panic| console::message(format!("error: internal failure: {panic}"))));
    match std::panic::catch_unwind(|| dispatch(command)) {
        Ok(Ok(())) => ExitCode::SUCCESS,
        Ok(Err(error)) => {
            console::message(format!("error: {error}"));
            if error.kind() == ErrorKind::Input { ExitCode::from(BAD_INPUT) } else { ExitCode::FAILURE }
        }
        Err(_) => ExitCode::FAILURE,
    }
}

fn dispatch(command: Command) -> Result<()> {
    match command {
        Command::Run(arguments) => simulate::run(&arguments),
        Command::Simulate(arguments) => simulate::simulate(&arguments),
        Command::Reconstruct(arguments) => reconstruct::reconstruct(&arguments),
        Command::Evaluate { input, reconstruction, json } => {
            let report = Report(console::while_busy("evaluating", || evaluate_files(&input, &reconstruction))?);
            if let Some(count) =
                RunInfo::read(&reconstruction)?.map(|info| info.stopped_events.len()).filter(|&count| count > 0)
            {
                console::message(format!(
                    "warning: events stopped at a work limit, whose particles count as missed: {count}"
                ));
            }
            if json { console::print(format!("{:#}\n", report.json())) } else { console::print(report) }
        }
        Command::Bench(arguments) => bench::bench(&arguments),
        Command::Config(arguments) => inspect::config(&arguments),
        Command::Devices => inspect::devices(),
    }
}
