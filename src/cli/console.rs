//! Results go to standard output. Messages and progress go to standard error.

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use helixa_core::context::{Context, Messages};
use helixa_core::{Error, Result};
use indicatif::{ProgressBar, ProgressStyle};

use crate::config::Registry;
use crate::job::{Activity, Environment, Progress};

const SPINNER_PERIOD: Duration = Duration::from_millis(120);

/// A reader that has gone away, such as `head`, is no error.
pub fn print(text: impl Display) -> Result<()> {
    match write!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Error::failure(format!("cannot print: {error}"))),
        _ => Ok(()),
    }
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print(serde_json::to_string_pretty(value).map_err(Error::failure)? + "\n")
}

pub fn message(text: impl Display) {
    // If this fails, there is nowhere left to say so.
    drop(writeln!(std::io::stderr(), "{text}"));
}

/// The environment of a job that talks to a terminal.
pub fn environment(registry: Registry) -> Environment {
    let terminal = Arc::new(Terminal(Mutex::new(ProgressBar::hidden())));
    let progress = terminal.clone();
    let messages = Messages::with_listener(move |line| terminal.bar().suspend(|| message(line)));
    Environment { registry, context: Context { messages, ..Context::default() }, progress: Some(progress) }
}

/// Holds the bar of the present activity, which is drawn only if standard error is a terminal.
struct Terminal(Mutex<ProgressBar>);

impl Terminal {
    fn bar(&self) -> ProgressBar {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn replace_bar(&self, bar: ProgressBar) {
        let old = std::mem::replace(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner), bar);
        old.finish_and_clear();
    }
}

impl Progress for Terminal {
    fn begin(&self, activity: Activity) {
        let style = |template| ProgressStyle::with_template(template).expect("the template is valid");
        let bar = match activity {
            Activity::Busy(what) => {
                let spinner = ProgressBar::new_spinner().with_message(what);
                spinner.enable_steady_tick(SPINNER_PERIOD);
                spinner
            }
            Activity::Counting { unit, total: Some(total) } => ProgressBar::new(total as u64)
                .with_style(style("{bar:40} {pos}/{len} {msg}, {eta} left"))
                .with_message(unit),
            Activity::Counting { unit, total: None } => {
                ProgressBar::no_length().with_style(style("{spinner} {pos} {msg}")).with_message(unit)
            }
        };
        self.replace_bar(bar);
    }

    fn advance(&self, count: usize) {
        self.bar().inc(count as u64);
    }

    fn skip_to(&self, count: usize) {
        let bar = self.bar();
        bar.set_position(count as u64);
        bar.reset_eta();
    }

    fn end(&self) {
        self.replace_bar(ProgressBar::hidden());
    }
}
