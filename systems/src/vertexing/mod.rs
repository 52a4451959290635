//! Primary vertices from tracks.

pub mod load_tracks;
pub mod vertices;

use helixa_core::schedule::Plugin;

/// Lists the stages of this family.
pub(crate) fn plugins() -> Vec<Plugin> {
    vec![Plugin::built_in::<load_tracks::VertexTrackSelector>(), Plugin::built_in::<vertices::VertexFinder>()]
}
