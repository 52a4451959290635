//! Reconstruction. Each folder is one stage: its settings, its tables, its system and its CPU
//! kernels. The GPU kernels are in the folder of the same name in `helixa-shaders`.
//!
//! This crate does not depend on the simulator, so it cannot see truth. It is internal: only what
//! the `helixa` crate re-exports is stable.

// A system's parameters are its tables, and a kernel's are its columns.
#![allow(clippy::too_many_arguments)]

mod audit;
pub mod ca;
pub mod following;
pub mod imported;
pub mod physics;
pub mod seeding;
pub mod tpc;
pub mod vertexing;

use helixa_core::schedule::Plugin;

/// Every stage that a chain file can name.
pub fn plugins() -> Vec<Plugin> {
    vec![
        Plugin::new("hit_index", ca::hit_index::plugin),
        Plugin::new("doublets", ca::doublets::plugin),
        Plugin::new("links", ca::links::plugin),
        Plugin::new("fishbone", ca::fishbone::plugin),
        Plugin::new("walk", ca::walk::plugin),
        Plugin::new("early_duplicates", ca::early_duplicates::plugin),
        Plugin::new("fit", ca::fit::plugin),
        Plugin::new("quality", ca::quality::plugin),
        Plugin::new("duplicates", ca::duplicates::plugin),
        Plugin::new("selection", ca::selection::plugin),
        Plugin::new("tracks", ca::tracks::plugin),
        Plugin::new("seeds", seeding::seeds::plugin),
        Plugin::new("track_seeds", seeding::track_seeds::plugin),
        Plugin::new("follow", following::follow::plugin),
        Plugin::new("kalman_fit", following::kalman_fit::plugin),
        Plugin::new("given_seeds", imported::seeds::plugin),
        Plugin::new("given_candidates", imported::candidates::plugin),
        Plugin::new("given_selection", imported::selection::plugin),
        Plugin::new("given_kalman_fit", imported::kalman_fit::plugin),
        Plugin::new("tpc_grid", tpc::grid::plugin),
        Plugin::new("tpc_links", tpc::links::plugin),
        Plugin::new("tpc_cleaner", tpc::cleaner::plugin),
        Plugin::new("tpc_tracklets", tpc::tracklets::plugin),
        Plugin::new("tpc_merge", tpc::merge::plugin),
        Plugin::new("tpc_loopers", tpc::loopers::plugin),
        Plugin::new("tpc_tracks", tpc::tracks::plugin),
        Plugin::new("tpc_vertex", tpc::vertex::plugin),
        Plugin::new("load_tracks", vertexing::load_tracks::plugin),
        Plugin::new("vertices", vertexing::vertices::plugin),
    ]
}

/// The explanation of the note `failed_fits`, which every fit shares.
const FAILED_FITS: &str = "The fit of some track candidates gave numbers that are not finite, so they were left out. \
    A few are normal, for loopers and for chance combinations of hits. If there are many, check the hits' errors and \
    that `--detector` has the right field.";

/// For the stages that start from hits on layers.
fn require_layers(detector: &helixa_core::detector::Detector) -> helixa_core::Result<()> {
    let refusal =
        || format!("this chain is for layers of sensors, and detector `{}` is a TPC", detector.description.name);
    if detector.layers.is_empty() { Err(helixa_core::Error::input(refusal())) } else { Ok(()) }
}

/// The rows of a linked list, from `first` on. `links` holds each row's successor, or `NONE`.
fn chain(first: u32, links: &[u32]) -> impl Iterator<Item = u32> {
    std::iter::successors(Some(first), |&row| Some(links[row as usize]).filter(|&next| next != helixa_core::NONE))
}

/// What most stages import.
mod prelude {
    pub use bevy_ecs::prelude::{Local, Res, Resource};
    pub use bevy_ecs::system::InMut;
    pub use helixa_core::detector::Detector;
    pub use helixa_core::primitives::Limit;
    pub use helixa_core::schedule::{Allowance, Backend, Note, Notes, On, Reads, Setup, Writes};
    pub use helixa_core::table::Table;
    pub use helixa_core::{Error, NONE, Result, constants, settings, table};
}
