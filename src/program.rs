//! The command line with a user's own stages and chains in it.

use std::ffi::OsString;
use std::process::ExitCode;

use helixa_core::schedule::Plugin;

use crate::cli;
use crate::config::Registry;
use crate::stage::Stage;

/// The whole `helixa` command line, with stages and chains of your own. See [`stage`](crate::stage) for an example.
#[derive(Default)]
#[must_use]
pub struct Program {
    registry: Registry,
}

impl Program {
    /// `helixa` as it is.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a stage that chains can list, or replaces the one of the same name.
    pub fn stage<S: Stage>(mut self) -> Self {
        self.registry.add_stage(Plugin::of::<S>());
        self
    }

    /// Adds a preset for `--chain`. `toml` is the text of a chain file, and `helixa config` lists its first line.
    pub fn chain(mut self, name: &'static str, toml: &'static str) -> Self {
        self.registry.add_chain(name, toml);
        self
    }

    /// Runs the command line of this process, as [`main`](crate::main) does.
    pub fn main(self) -> ExitCode {
        self.main_with(std::env::args_os())
    }

    /// Runs a command line of other `arguments`, of which the first is the program's name.
    pub fn main_with(self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
        let words: Vec<OsString> = arguments.into_iter().map(Into::into).collect();
        cli::status_of(self.registry, words).into()
    }
}
