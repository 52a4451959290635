//! The stages that start a chain from a user's own doublets, seeds or track candidates.
//!
//! Candidates get the fit that their chain has. No cut removes one: each becomes a track, or is
//! counted with the reason why it cannot be fitted.

mod admission;
mod candidates;
mod doublets;
mod kalman_fit;
mod seeds;
mod selection;

use helixa_core::schedule::Plugin;

/// Lists the stages of this family.
pub(crate) fn plugins() -> Vec<Plugin> {
    vec![
        Plugin::built_in::<doublets::DoubletImporter>(),
        Plugin::built_in::<seeds::SeedImporter>(),
        Plugin::built_in::<candidates::CandidateImporter>(),
        Plugin::built_in::<selection::ImportedSelector>(),
        Plugin::built_in::<kalman_fit::ImportedKalmanFit>(),
    ]
}
