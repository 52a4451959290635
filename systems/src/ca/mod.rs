//! Pixel tracking with a cellular automaton, after CMS Patatrack: from hits to doublets, candidates and fitted tracks.
//!
//! The method is that of Bocci et al., Front. Big Data 3 (2020), and docs/reconstruction.md gives an overview. Each
//! stage has a folder here and one under `shaders/wgsl/ca`. A cut is derived where the CPU computes it, and its WGSL
//! copy has the same name. A stage's `audit.rs` tells `helixa explain` which cut removed what.

mod audit;
pub mod doublets;
pub mod duplicates;
pub mod early_duplicates;
pub mod fishbone;
pub mod fit;
pub mod hit_index;
pub mod links;
pub mod quality;
pub mod selection;
pub mod tracks;
pub mod walk;
pub(crate) mod walk_settings;

use helixa_core::schedule::Plugin;

/// Lists the stages of this family.
pub(crate) fn plugins() -> Vec<Plugin> {
    vec![
        Plugin::built_in::<hit_index::HitIndex>(),
        Plugin::built_in::<doublets::DoubletFinder>(),
        Plugin::built_in::<links::LinkFinder>(),
        Plugin::built_in::<fishbone::FishboneCleaner>(),
        Plugin::built_in::<walk::CandidateFinder>(),
        Plugin::built_in::<early_duplicates::EarlyDuplicateRemover>(),
        Plugin::built_in::<fit::HelixFit>(),
        Plugin::built_in::<quality::Grader>(),
        Plugin::built_in::<duplicates::DuplicateRemover>(),
        Plugin::built_in::<selection::TrackSelector>(),
        Plugin::built_in::<tracks::TrackWriter>(),
    ]
}
