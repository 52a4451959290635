//! Reconstruction. Each family of algorithms has a folder, whose `mod.rs` lists its stages. A stage holds its settings,
//! its tables and its CPU twin. Its GPU kernels are in the folder of the same name in `helixa-shaders`.
//!
//! This crate does not depend on the simulator, so it cannot see truth. It is internal: only what
//! the `helixa` crate re-exports is stable.

// A stage's functions take its tables, and a kernel takes its columns.
#![allow(clippy::too_many_arguments)]

pub mod adapt;
mod audit;
pub mod ca;
pub mod cells;
pub mod following;
pub mod imported;
pub mod physics;
pub mod planar;
pub mod seeding;
pub mod survey;
pub mod tpc;
pub mod vertexing;

use helixa_core::export::{Export, Part};
use helixa_core::schedule::Plugin;

/// Every stage that a chain file can name.
pub fn plugins() -> Vec<Plugin> {
    [
        ca::plugins(),
        seeding::plugins(),
        following::plugins(),
        imported::plugins(),
        tpc::plugins(),
        vertexing::plugins(),
        cells::plugins(),
        planar::plugins(),
    ]
    .concat()
}

/// The explanation of the note `failed_fits`, which every fit shares.
const FAILED_FITS: &str = "The fit of some track candidates gave numbers that are not finite, so they were left out. \
    A few are normal, for loopers and for chance combinations of hits. If there are many, check the hits' errors and \
    that `--detector` has the right field.";

/// Adds the covariances between the bending plane and the slope, which only a Kalman filter has, to the tracks' file.
fn couplings_export() -> Export {
    Export::table::<physics::kalman::TrackCouplings>().named("tracks").as_part(Part::MoreColumns)
}

/// For the stages that start from hits on layers.
fn require_layers(detector: &helixa_core::detector::Detector) -> helixa_core::Result<()> {
    let refusal =
        || format!("this chain is for layers of sensors, and detector `{}` is a TPC", detector.description.name);
    if detector.layers.is_empty() { Err(helixa_core::Error::input(refusal())) } else { Ok(()) }
}

/// Makes a chain demand the hits' times if they have any, so that its kernels are compiled for them from the start.
fn expect_times(setup: &mut helixa_core::stage::Setup) -> helixa_core::Result<()> {
    if setup.detector.has_times {
        setup.input::<helixa_core::hits::HitTimes>()?;
    }
    Ok(())
}

/// The rows of a linked list, from `first` on. `links` holds each row's successor, or `NONE`.
fn chain(first: u32, links: &[u32]) -> impl Iterator<Item = u32> {
    std::iter::successors(Some(first), |&row| Some(links[row as usize]).filter(|&next| next != helixa_core::NONE))
}

/// What most stages import.
mod prelude {
    pub use helixa_core::audit::Step;
    pub use helixa_core::detector::Detector;
    pub use helixa_core::export::Export;
    pub use helixa_core::primitives::{Limit, Ration};
    pub use helixa_core::schedule::{Allowance, Note, Notes, Role};
    pub use helixa_core::stage::{Batch, Gpu, Muts, Refs, Setup, Stage};
    pub use helixa_core::table::Table;
    pub use helixa_core::{Error, NONE, Result, constants, settings, table};
}
