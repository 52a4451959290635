//! helixa simulates collisions in a particle detector, reconstructs tracks and vertices on any GPU
//! or on the CPU, and measures how well and how fast it did.
//!
//! ```
//! use helixa::{Backend, Chain, Criteria, Detector, Figures, Reconstructor, Scenario, Simulator};
//!
//! let detector = Detector::preset("cms-pixel")?;
//! let events = Simulator::new(&detector, Scenario::preset("muons")?).seed(1).events(0..2)?;
//! let chain = Chain::preset("ca")?.set("doublets.min_pt", 0.8)?;
//! let mut reconstructor = Reconstructor::builder().chain(chain).backend(Backend::Cpu).build()?;
//! let found = reconstructor.reconstruct(&events)?;
//! for event in found.events() {
//!     let pt: &[f32] = event.table("tracks")?.column("pt")?;
//!     println!("event {} has {} tracks", event.number(), pt.len());
//! }
//! let figures = Figures::of(&events, &found, &Criteria::default())?;
//! assert!(figures.get("efficiency_4_layers") > Some(90.0));
//! # Ok::<(), helixa::Error>(())
//! ```
//!
//! Units are mm, GeV, T and rad. [`Options`] names the same choices as the command line does, in strings. A [`stage`]
//! of your own can join a [`Chain`], or a [`Program`] that has the whole command line. The manual under `docs/`
//! describes the settings and the tables.

mod api;
mod cli;
mod config;
mod export;
mod job;
mod program;
pub mod stage;

pub use helixa_core::{Error, ErrorKind, Result};

pub use self::api::{
    Chain, Column, Criteria, Detector, Element, Event, Figures, Histogram, Input, Measurement, Options, Reconstructor,
    ReconstructorBuilder, Rows, Scenario, Setting, Simulator, Tables, Unit, evaluate, simulate,
};
pub use self::job::Backend;
pub use self::program::Program;

/// Runs the `helixa` command line on the arguments of this process.
///
/// The status is 0, or 2 for bad usage or input, or 1 for any other failure.
pub fn main() -> std::process::ExitCode {
    Program::new().main()
}

/// For the project's own tests, benchmarks and Python package. Any release may change it.
#[doc(hidden)]
pub mod internal {
    pub use helixa_core::engine::Engine;
    pub use helixa_core::gpu::{adapters, allotted};
    pub use helixa_core::imported::Given;
    pub use helixa_core::schedule::Chain;
    pub use helixa_io::events::input::{HitOptions, read_hits, read_tpc_hits};
    pub use helixa_io::events::modules::read as read_modules;
    pub use helixa_io::events::truth::{has_truth, read_truth};
    pub use helixa_io::run_json::RunInfo;
    pub use helixa_io::store::Lock;
    pub use helixa_io::stream::Input;

    pub use crate::config::Config;

    /// The typed jobs.
    pub mod job {
        pub use crate::job::*;
    }

    /// Runs a command line with the built-in stages, and returns its exit status.
    pub fn status_of(words: Vec<std::ffi::OsString>) -> u8 {
        crate::cli::status_of(crate::config::Registry::default(), words)
    }
}
