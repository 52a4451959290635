//! Pixel tracking with a cellular automaton, after CMS Patatrack: from hits to doublets, candidates and fitted tracks.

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
mod walk_settings;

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
