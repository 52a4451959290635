//! The stages and presets that settings can name.

use helixa_core::schedule::Plugin;
use helixa_core::{Error, Result};

use super::presets::Kind;

/// The built-in stages and presets, with any that a user has added.
#[derive(Clone, Default)]
pub struct Registry {
    /// The latest comes first, since it replaces any other of its name.
    user_stages: Vec<Plugin>,
    user_chains: Vec<(&'static str, &'static str)>,
}

impl Registry {
    pub fn add_stage(&mut self, stage: Plugin) {
        self.user_stages.insert(0, stage);
    }

    pub fn add_chain(&mut self, name: &'static str, toml: &'static str) {
        self.user_chains.insert(0, (name, toml));
    }

    /// Fails if a user's chain is not TOML, which is a mistake in the program and not in its input.
    pub fn check(&self) -> Result<()> {
        for (name, text) in &self.user_chains {
            text.parse::<toml::Table>().map_err(|error| Error::failure(format!("chain `{name}`: {error}")))?;
        }
        Ok(())
    }

    pub fn has_user_stages(&self) -> bool {
        !self.user_stages.is_empty()
    }

    /// Every stage, with one for each name.
    pub fn stages(&self) -> Vec<Plugin> {
        let mut stages: Vec<Plugin> = Vec::new();
        for stage in self.user_stages.iter().cloned().chain(helixa_systems::plugins()) {
            if stages.iter().all(|known| known.name != stage.name) {
                stages.push(stage);
            }
        }
        stages
    }

    /// The names that `--keep` takes in some chain.
    pub fn kept_tables(&self) -> Vec<&'static str> {
        let mut names: Vec<_> = self.stages().iter().flat_map(Plugin::exported_tables).collect();
        // Their stage always writes these, and to name one adds that stage.
        names.extend(super::chain::SECONDARY_TABLES);
        names.push(crate::export::MATCHES);
        names.sort_unstable();
        names.dedup();
        names
    }

    /// The tables that the user's stages export.
    pub fn user_tables(&self) -> Vec<&'static str> {
        self.user_stages.iter().flat_map(Plugin::exported_tables).collect()
    }

    /// Each preset's name and text.
    pub fn presets(&self, kind: Kind) -> Vec<(&'static str, &'static str)> {
        let added = if kind == Kind::Chain { &self.user_chains[..] } else { &[] };
        let is_replaced = |name: &str| added.iter().any(|(added_name, _)| *added_name == name);
        added.iter().chain(kind.built_in().iter().filter(|(name, _)| !is_replaced(name))).copied().collect()
    }

    /// Whether a name stands for a built-in preset, which no user's chain has replaced.
    pub fn is_built_in(&self, kind: Kind, name: &str) -> bool {
        self.preset(kind, name).is_some_and(|text| kind.built_in().contains(&(name, text)))
    }

    pub fn preset(&self, kind: Kind, name: &str) -> Option<&'static str> {
        self.presets(kind).into_iter().find(|(known, _)| *known == name).map(|(_, text)| text)
    }
}
