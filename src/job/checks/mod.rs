//! Checks of a run's input and results against the detector's description. Each contradiction becomes a warning.
//!
//! They look at a bounded [`Survey`] of the first events and never at the truth. A finding must be both significant
//! and large enough to cost tracks or vertices, so that clean input gives none however many or few events it has.

mod beam;
mod chi2;
mod hits;
mod origin;
mod quantiles;
mod simulated;
mod survey;

use helixa_core::context::Messages;
use helixa_core::detector::Description;
use helixa_io::run_json::{Contents, RunInfo};

pub(super) use self::simulated::check_simulation;
pub use self::survey::{Survey, Surveyor};
use super::source::{Prepared, Start};

/// The checks of a reconstruction whose hits come from an input.
pub(super) struct InputChecks<'a> {
    prepared: &'a Prepared,
    /// The detector in which the input's `run.json` says that it was simulated, if that is not the one in use.
    simulated_in: Option<Description>,
    /// The input was simulated without smearing or scattering, so that its tracks fit too well.
    is_idealised: bool,
}

impl<'a> InputChecks<'a> {
    /// `info` is the reconstruction's own `run.json`, and `of_input` is the input's.
    pub fn new(prepared: &'a Prepared, info: &RunInfo, of_input: Option<&RunInfo>) -> Self {
        let simulation = of_input.filter(|of_input| of_input.contents == Contents::Simulation);
        let other = simulation.filter(|simulation| simulation.detector != info.detector);
        // A description that this version cannot read is no reason to refuse hits that come with another one.
        let simulated_in = other.and_then(|other| Description::from_toml(other.detector.clone()).ok());
        Self { prepared, simulated_in, is_idealised: info.scenario.as_ref().is_some_and(simulated::is_idealised) }
    }

    /// Warns of what is known before the first event.
    pub fn warn_of_setup(&self, messages: &Messages) {
        let in_use = &self.prepared.detector;
        if let Some(simulated) = self.simulated_in.as_ref().filter(|_| self.prepared.start != Start::Tracks) {
            let findings = [origin::field(simulated, in_use), origin::beam(&simulated.beam, &in_use.description.beam)];
            findings.into_iter().flatten().for_each(|finding| messages.warn(finding));
        }
    }

    /// Warns of what the events show. A symptom is left out if its cause has a warning of its own.
    pub fn warn_of_events(&self, survey: &Survey, messages: &Messages) {
        let Prepared { detector, chain, start, .. } = self.prepared;
        if *start == Start::Tracks {
            return;
        }
        let in_use = &detector.description;
        let simulated = self.simulated_in.as_ref();
        let mut findings = Vec::new();
        findings.extend(hits::off_their_modules(survey));
        findings.extend(hits::errors(survey, detector));
        findings.extend(simulated.and_then(|simulated| origin::errors(simulated, detector, survey)));
        if findings.is_empty() {
            findings.extend(chi2::too_high(survey, in_use));
            findings.extend(chi2::too_low(survey).filter(|_| !self.is_idealised));
        }
        if chain.has_stage("doublets") {
            findings.extend(hits::sizes_in_pixels(survey));
        }
        if simulated.is_none_or(|simulated| origin::beam(&simulated.beam, &in_use.beam).is_none()) {
            findings.extend(beam::across(survey, &in_use.beam));
            findings.extend(beam::along(survey, &in_use.beam));
        }
        findings.into_iter().for_each(|finding| messages.warn(finding));
    }
}
