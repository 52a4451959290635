//! Reconstruction. Each folder is one stage: its settings, its tables, its system and its CPU
//! kernels. The GPU kernels are in the folder of the same name in `helixa-shaders`.
//!
//! This crate does not depend on the simulator, so it cannot see truth. It is internal: only what
//! the `helixa` crate re-exports is stable.

// A system's parameters are its tables, and a kernel's are its columns.
#![allow(clippy::too_many_arguments)]

pub mod audit;
pub mod doublets;
pub mod duplicates;
pub mod early_duplicates;
pub mod fishbone;
pub mod fit;
pub mod follow;
pub mod given;
pub mod hit_index;
pub mod kalman;
pub mod kalman_fit;
mod lanes;
pub mod links;
pub mod load_tracks;
pub mod quality;
pub mod seeds;
pub mod selection;
mod sensors;
pub mod tpc;
pub mod track_seeds;
pub mod tracks;
pub mod vertices;
pub mod walk;

use helixa_core::schedule::Plugin;

/// Every stage that a chain file can name.
pub fn plugins() -> Vec<Plugin> {
    vec![
        Plugin::new("hit_index", hit_index::plugin),
        Plugin::new("doublets", doublets::plugin),
        Plugin::new("links", links::plugin),
        Plugin::new("fishbone", fishbone::plugin),
        Plugin::new("walk", walk::plugin),
        Plugin::new("early_duplicates", early_duplicates::plugin),
        Plugin::new("fit", fit::plugin),
        Plugin::new("quality", quality::plugin),
        Plugin::new("duplicates", duplicates::plugin),
        Plugin::new("selection", selection::plugin),
        Plugin::new("tracks", tracks::plugin),
        Plugin::new("seeds", seeds::plugin),
        Plugin::new("track_seeds", track_seeds::plugin),
        Plugin::new("follow", follow::plugin),
        Plugin::new("kalman_fit", kalman_fit::plugin),
        Plugin::new("given_seeds", given::seeds::plugin),
        Plugin::new("given_candidates", given::candidates::plugin),
        Plugin::new("given_selection", given::selection::plugin),
        Plugin::new("given_kalman_fit", given::kalman_fit::plugin),
        Plugin::new("tpc_grid", tpc::grid::plugin),
        Plugin::new("tpc_links", tpc::links::plugin),
        Plugin::new("tpc_cleaner", tpc::cleaner::plugin),
        Plugin::new("tpc_tracklets", tpc::tracklets::plugin),
        Plugin::new("tpc_merge", tpc::merge::plugin),
        Plugin::new("tpc_loopers", tpc::loopers::plugin),
        Plugin::new("tpc_tracks", tpc::tracks::plugin),
        Plugin::new("tpc_vertex", tpc::vertex::plugin),
        Plugin::new("load_tracks", load_tracks::plugin),
        Plugin::new("vertices", vertices::plugin),
    ]
}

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
