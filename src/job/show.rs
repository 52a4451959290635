//! `config`: a detector, a scenario or a chain as commented TOML, with all its defaults.

use std::sync::Arc;

use helixa_core::detector::Detector;
use helixa_core::schedule::{Schedule, commented, commented_chain};
use helixa_core::settings::Resolved;
use helixa_core::{Error, Result};

use super::environment::Environment;
use super::setting_list::{self, ListedSetting};
use crate::config::{Changes, DETECTOR_KEYS, Definition, Kind};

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
            Kind::Chain => {
                let (schedule, tracking) = self.chain(environment)?;
                commented_chain(&schedule) + &tracking.as_ref().map_or(String::new(), commented_out)
            }
        };
        Ok(text.trim_end().to_owned() + "\n")
    }

    /// Returns the same settings one by one, for a program to read.
    pub fn list(&self, environment: &Environment) -> Result<Vec<ListedSetting>> {
        let config = || environment.config(&self.changes, &[self.kind]);
        match self.kind {
            Kind::Detector => {
                let document = toml::Table::try_from(config()?.detector(&self.definition)?).map_err(Error::failure)?;
                Ok(setting_list::of_detector(document))
            }
            Kind::Scenario => Ok(setting_list::of_sections(&config()?.scenario(&self.definition)?.settings())),
            Kind::Chain => {
                let (schedule, tracking) = self.chain(environment)?;
                // As in the text, these have no value, because a complete chain derives nothing from them.
                let tracking = tracking.map(|section| Resolved { values: toml::Table::new(), ..section });
                let sections = [schedule.settings(), tracking.as_slice()].concat();
                let names: Vec<_> = schedule.stages().map(|(name, _)| name).collect();
                let description = "The stages of the chain, in the order in which they run.".to_owned();
                let stages = ListedSetting { key: "stages".to_owned(), value: Some(names.into()), description };
                Ok([vec![stages], setting_list::of_sections(&sections)].concat())
            }
        }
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

    /// Returns the chain's schedule, and the section `tracking` if its settings were derived from that.
    fn chain(&self, environment: &Environment) -> Result<(Schedule, Option<Resolved>)> {
        let mut config = environment.config(&self.changes, &[Kind::Detector, Kind::Chain])?;
        let usual = config.usual_detector(&self.definition)?;
        let description = config.detector(self.detector.clone().unwrap_or(usual.into()))?;
        let detector = Arc::new(Detector::new(description)?);
        let schedule = config.chain(&self.definition, &detector)?.schedule(&detector)?;
        Ok((schedule, config.tracking(&self.definition)?))
    }
}

/// The printed chain states every setting, so that the values from which they were derived can only be comments.
fn commented_out(tracking: &Resolved) -> String {
    let mut text =
        "# The settings above were derived from these values. To change one, give `--set tracking.KEY=VALUE`\n\
        # with the preset, or state it in a file that `extends` the preset.\n"
            .to_owned();
    for line in commented(std::slice::from_ref(tracking)).lines() {
        let prefix = if line.is_empty() || line.starts_with('#') { "" } else { "# " };
        text += &format!("{prefix}{line}\n");
    }
    text
}
