//! The command line with a user's own stages and chains in it.

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::OnceLock;

use helixa_core::schedule::Plugin;
use helixa_core::{Error, Result};

use crate::cli;
use crate::presets::Kind;
use crate::stage::{Stage, plugin};

/// The program that runs in this process. Commands look up stages and chains by name in many places, as they do ours.
static RUNNING: OnceLock<Program> = OnceLock::new();

/// The whole `helixa` command line, with stages and chains of your own. See [`stage`](crate::stage) for an example.
#[derive(Default)]
#[must_use]
pub struct Program {
    pub(crate) plugins: Vec<Plugin>,
    /// Each name with its text. Once the program runs, ours follow.
    pub(crate) chains: Vec<(&'static str, &'static str)>,
    /// Those that `--keep` takes beside ours.
    pub(crate) tables: Vec<&'static str>,
}

impl Program {
    /// `helixa` as it is.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a stage that chains can list, or replaces the one of the same name.
    pub fn stage<S: Stage>(mut self) -> Self {
        self.plugins.insert(0, plugin::plugin::<S>());
        self.tables.extend(plugin::own_tables::<S>());
        self
    }

    /// Adds a preset for `--chain`. `toml` is the text of a chain file, and `helixa config` lists its first line.
    pub fn chain(mut self, name: &'static str, toml: &'static str) -> Self {
        self.chains.insert(0, (name, toml));
        self
    }

    /// Runs the command line of this process, as [`main`](crate::main) does. A process can run one program, once.
    pub fn main(self) -> ExitCode {
        self.main_with(std::env::args_os())
    }

    /// The same with other `arguments`, of which the first is the program's name.
    pub fn main_with(self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
        match self.install() {
            Ok(()) => cli::status_of(arguments.into_iter().map(Into::into)).into(),
            Err(error) => cli::report(&error).into(),
        }
    }

    fn install(mut self) -> Result<()> {
        for (name, text) in &self.chains {
            text.parse::<toml::Table>().map_err(|error| Error::failure(format!("chain `{name}`: {error}")))?;
        }
        let is_replaced = |name| self.chains.iter().any(|(own, _)| own == name);
        let ours: Vec<_> = Kind::Chain.presets().iter().filter(|(name, _)| !is_replaced(name)).collect();
        self.chains.extend(ours);
        RUNNING.set(self).map_err(|_| Error::failure("a process can run only one `Program`"))
    }

    pub(crate) fn running() -> Option<&'static Self> {
        RUNNING.get()
    }
}
