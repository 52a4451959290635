//! Seeds of three hits, from which a follower starts.

pub mod seeds;
pub mod track_seeds;

use helixa_core::schedule::Plugin;

/// Lists the stages of this family.
pub(crate) fn plugins() -> Vec<Plugin> {
    vec![Plugin::built_in::<seeds::SeedFinder>(), Plugin::built_in::<track_seeds::TrackSeeder>()]
}
