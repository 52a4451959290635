//! What a stage is for, as far as `--from` needs to know.

use crate::imported::Given;

/// What becomes of a stage when a chain starts from a user's own seeds or track candidates, with `--from`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Role {
    /// The stage stays in the chain. Vertexing and analyses of finished tracks have this role.
    Other,
    /// The stage is one of those that lead from hits to fitted tracks. They all give way to the stages that follow the
    /// user's seeds or fit the user's candidates.
    Tracking,
    /// The stage reads the user's table.
    #[doc(hidden)]
    Import(&'static Import),
}

/// How a chain gets from a user's table to fitted tracks.
#[derive(Debug)]
pub struct Import {
    pub table: Given,
    /// If set, this import serves only chains that have the stage of this name, and is preferred for them.
    pub for_chains_with: Option<&'static str>,
    /// The stages that take the place of the chain's tracking stages.
    pub stages: &'static [&'static str],
    /// Adapts the chain's settings to these stages.
    pub adapt_settings: fn(&mut toml::Table),
}
