//! helixa simulates collisions in a particle detector, reconstructs tracks and vertices on any GPU
//! or on the CPU, and measures how well and how fast it did.
//!
//! Its stable interface is the command line, the settings and the files, which the manual under
//! `docs/` describes. The library has the commands as functions, such as [`simulate`] and
//! [`Reconstructor`], and makes a [`Program`] with a [`stage`] of your own.

mod api;
mod bench;
mod cli;
mod compare;
mod config;
mod display;
mod engine;
mod evaluate;
mod explain;
mod io;
mod page;
mod presets;
mod profile;
mod program;
mod report;
pub mod stage;
mod tune;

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
    pub use crate::config::{Chain, Config, Given};
    pub use crate::engine::Engine;
    pub use crate::io::input::{HitOptions, Input, read_hits, read_tpc_hits};
    pub use crate::io::modules::read as read_modules;
    pub use crate::io::output::Lock;
    pub use crate::io::parquet_pages::is_decoding;
    pub use crate::io::run_json::RunInfo;
    pub use crate::io::truth::{has_truth, read_truth};
}
