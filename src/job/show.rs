//! `config`: a detector, a scenario or a chain as commented TOML, with all its defaults.

use std::sync::Arc;

use helixa_core::detector::Detector;
use helixa_core::schedule::{commented, commented_chain};
use helixa_core::{Error, Result};

use super::environment::Environment;
use crate::config::{Changes, DEFAULT_DETECTOR, DEFAULT_TPC, DETECTOR_KEYS, Definition, Kind};

#[derive(Clone, Debug)]
pub struct ShowJob {
    pub kind: Kind,
    pub definition: Definition,
    /// What a chain is checked against. By default, a preset that suits it.
    pub detector: Option<Definition>,
    pub changes: Changes,
}

impl ShowJob {
    /// Returns the TOML.
    pub fn run(&self, environment: &Environment) -> Result<String> {
        let text = match self.kind {
            Kind::Detector => self.detector_text(environment)?,
            Kind::Scenario => {
                commented(&environment.config(&self.changes, &[self.kind])?.scenario(&self.definition)?.settings())
            }
            Kind::Chain => self.chain_text(environment)?,
        };
        Ok(text.trim_end().to_owned() + "\n")
    }

    fn detector_text(&self, environment: &Environment) -> Result<String> {
        let description = environment.config(&self.changes, &[self.kind])?.detector(&self.definition)?;
        // The text of an unchanged preset has comments that are worth keeping.
        let preset = match &self.definition {
            Definition::Named(name) if self.changes.is_empty() => environment.registry.preset(self.kind, name),
            _ => None,
        };
        let text = match preset {
            Some(text) => text.to_owned(),
            None => toml::to_string(&description).map_err(Error::failure)?,
        };
        Ok(format!("{text}\n{DETECTOR_KEYS}"))
    }

    fn chain_text(&self, environment: &Environment) -> Result<String> {
        let mut config = environment.config(&self.changes, &[Kind::Detector, Kind::Chain])?;
        let usual = if config.is_for_tpc(&self.definition)? { DEFAULT_TPC } else { DEFAULT_DETECTOR };
        let description = config.detector(self.detector.clone().unwrap_or(usual.into()))?;
        let detector = Arc::new(Detector::new(description)?);
        Ok(commented_chain(&config.chain(&self.definition, &detector)?.schedule(&detector)?))
    }
}
