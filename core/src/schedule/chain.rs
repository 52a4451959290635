//! A chain: the stages of a reconstruction with their settings.

use std::sync::Arc;

use super::{Plugin, Schedule};
use crate::Result;
use crate::detector::Detector;

/// A list of stages with their settings.
#[derive(Clone)]
pub struct Chain {
    pub plugins: Vec<Plugin>,
    pub settings: toml::Table,
}

impl Chain {
    /// Builds the stages for a detector, and checks their settings.
    pub fn schedule(&self, detector: &Arc<Detector>) -> Result<Schedule> {
        Schedule::new(&self.plugins, detector, &self.settings)
    }

    pub fn has_stage(&self, name: &str) -> bool {
        self.plugins.iter().any(|plugin| plugin.name == name)
    }

    /// Drops the sections of the settings that only the `former` stages of this chain read.
    #[must_use]
    pub fn without_settings_of(mut self, former: &[Plugin], detector: &Arc<Detector>) -> Self {
        let read_before = Schedule::sections(former, detector, &self.settings);
        let read_now = Schedule::sections(&self.plugins, detector, &self.settings);
        self.settings.retain(|section, _| read_now.contains(&section) || !read_before.contains(&section));
        self
    }
}
