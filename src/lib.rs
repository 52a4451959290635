//! helixa simulates collisions in a particle detector, reconstructs tracks and vertices on any GPU
//! or on the CPU, and measures how well and how fast it did.
//!
//! Its stable interface is the command line, the settings and the files, which the manual under
//! `docs/` describes. The library has the commands as functions, such as [`simulate`] and
//! [`Reconstructor`], and makes a [`Program`] with a [`stage`] of your own.

mod api;
mod cli;
mod config;
mod export;
mod job;
mod presets;
mod program;
pub mod stage;

pub use helixa_core::{Error, ErrorKind, Result};

pub use self::api::{Column, Figures, Input, Options, Reconstructor, Tables, evaluate, simulate};
pub use self::program::Program;

/// Runs the `helixa` command line on the arguments of this process.
///
/// The status is 0, or 2 for bad usage or input, or 1 for any other failure.
pub fn main() -> std::process::ExitCode {
    cli::main()
}

/// For the project's own tests, benchmarks and Python package. Any release may change it.
#[doc(hidden)]
pub mod internal {
    pub use helixa_core::gpu::adapters;

    pub use crate::api::check_criteria;
    pub use crate::cli::status_of;
    pub use crate::config::Config;
    pub use helixa_core::engine::Engine;
    pub use helixa_core::imported::Given;
    pub use helixa_core::schedule::Chain;
    pub use helixa_io::events::input::{HitOptions, Input, read_hits, read_tpc_hits};
    pub use helixa_io::events::modules::read as read_modules;
    pub use helixa_io::events::truth::{has_truth, read_truth};
    pub use helixa_io::run_json::RunInfo;
    pub use helixa_io::store::Lock;
}
