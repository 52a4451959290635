//! Fits a preset's settings to a detector, and to the tracks that the user wants.
//!
//! The presets were tuned on the preset detectors. Each rule here starts from the tuned value, and moves it as far as
//! the physics of another detector demands. Both backends read the result as ordinary settings.

mod automaton;
mod chamber;
mod fitting;
mod follower;
mod vertexing;

use helixa_core::settings::{Resolved, Settings, section};
use toml::Value;

use crate::prelude::*;
use crate::survey::Survey;

/// Derived numbers are rounded to this many digits, so that they read well and are the same on every platform.
const DIGITS: usize = 3;

settings! {
    /// The tracks that a chain is to find. No stage reads this section: other settings are derived from it.
    pub struct TrackingSettings("tracking") {
        /// The lowest transverse momentum in GeV of the tracks that are sought.
        min_pt: Option<f64> = None, between(0.02, 1000.0);
        /// The largest distance in mm, across the beam, between the beam spot and the tracks that are sought.
        max_d0: Option<f64> = None, between(0.001, 500.0);
    }
}

/// A value of `[tracking]`: the one for which the preset was tuned, and the one that is wanted now.
#[derive(Clone, Copy)]
struct Goal {
    tuned: f64,
    wanted: f64,
}

impl Goal {
    fn new(tuned: Option<f64>, wanted: Option<f64>) -> Option<Self> {
        tuned.map(|tuned| Self { tuned, wanted: wanted.unwrap_or(tuned) })
    }
}

/// A preset's document while it is adapted.
struct Preset<'a>(&'a mut toml::Table);

impl Preset<'_> {
    fn has_stage(&self, name: &str) -> bool {
        let stages = self.0.get("stages").and_then(Value::as_array);
        stages.is_some_and(|stages| stages.iter().any(|stage| stage.as_str() == Some(name)))
    }

    /// Edits one section, and writes back only the keys that have changed.
    fn edit<T: Settings>(&mut self, edit: impl FnOnce(&mut T)) -> Result<()> {
        let mut settings: T = section(self.0)?;
        let before = Resolved::of(&settings).values;
        edit(&mut settings);
        for (key, value) in Resolved::of(&settings).values {
            if before.get(&key) != Some(&value) {
                helixa_core::settings::set(self.0, &format!("{}.{key}", T::SECTION), value)?;
            }
        }
        Ok(())
    }
}

/// Adapts the `document` of a preset, whose own `[tracking]` says what it was tuned for.
pub fn adapt(document: &mut toml::Table, detector: &Detector, wanted: &TrackingSettings) -> Result<()> {
    let tuned: TrackingSettings = section(document)?;
    let goals = Goal::new(tuned.min_pt, wanted.min_pt).zip(Goal::new(tuned.max_d0, wanted.max_d0));
    let survey = Survey::of(detector);
    let mut preset = Preset(document);
    if let Some((min_pt, max_d0)) = goals {
        if preset.has_stage("doublets") {
            automaton::adapt(&mut preset, detector, &survey, min_pt, max_d0)?;
        }
        if preset.has_stage("follow") {
            follower::adapt(&mut preset, detector, &survey, min_pt, max_d0)?;
        }
    }
    if let Some(tpc) = detector.description.tpc.as_ref().filter(|_| preset.has_stage("tpc_tracks")) {
        chamber::adapt(&mut preset, tpc)?;
    }
    fitting::adapt(&mut preset, detector, &survey)?;
    vertexing::adapt(&mut preset, detector, &survey)
}

fn rounded(value: f64) -> f64 {
    format!("{value:.*e}", DIGITS - 1).parse().unwrap_or(value)
}

/// Multiplies a setting by a factor. A factor of 1 keeps all its digits.
fn scale(setting: &mut f64, factor: f64) {
    if factor != 1.0 {
        *setting = rounded(*setting * factor);
    }
}

/// Adds to a setting, if `amount` is positive.
fn widen(setting: &mut f64, amount: f64) {
    if amount > 0.0 {
        *setting = rounded(*setting + amount);
    }
}

/// The factor on the work limits. The presets' limits were set for four barrels of pixels. Every further one adds hits,
/// and adds partners for each of them.
fn work_factor(survey: &Survey) -> u32 {
    const TUNED_BARRELS: f64 = 4.0;
    /// Memory must stay bounded on any detector.
    const MAX_FACTOR: f64 = 10.0;
    (survey.pixel_barrels() as f64 / TUNED_BARRELS).powi(2).ceil().clamp(1.0, MAX_FACTOR) as u32
}
