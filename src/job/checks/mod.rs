//! Checks of a run's input and results against the detector's description. Each contradiction becomes a warning.
//!
//! They look at a bounded [`Survey`] of the first events and never at the truth. A finding must be both significant
//! and large enough to cost tracks or vertices, so that clean input gives none however many or few events it has.

mod alignment;
mod beam;
mod beam_line;
mod chi2;
mod crossing_layers;
mod gaps;
mod hits;
mod idle;
mod magnet;
mod origin;
mod quantiles;
mod sensors;
mod simulated;
mod survey;
mod times;
mod world;

use helixa_core::context::Messages;
use helixa_core::detector::{Description, Detector};
use helixa_io::run_json::{Contents, RunInfo};

use self::idle::IdleKeys;
pub(super) use self::simulated::check_simulation;
pub use self::survey::{Survey, Surveyor};
use super::source::{Prepared, Start};
use crate::config::{ChangedKeys, Config};

/// Warns of changes to a simulation that do nothing, of layers that have gaps or cross, and of absurd errors. `info` is its
/// `run.json`.
pub(super) fn warn_of_simulation_settings(
    config: &Config,
    detector: &Detector,
    info: &RunInfo,
    has_table_of_modules: bool,
    messages: &Messages,
) {
    let changed = config.changed_keys();
    let of_detector = changed.of(&info.detector);
    let mut of_layout = Vec::new();
    if !has_table_of_modules {
        of_layout.extend(gaps::in_changed_layers(detector, &of_detector));
        of_layout.extend(crossing_layers::first_pair(detector));
    }
    let is_stated = |key: &str| of_detector.iter().chain(config.keys_of_own_detector()).any(|stated| stated == key);
    of_layout.extend(world::within_sensors(detector, is_stated));
    let mut idle = IdleKeys::among([of_detector, changed.of(&info.settings)].concat());
    idle.in_detector(&detector.description, has_table_of_modules);
    idle.without_times(detector, &["physics.noise_delay"]);
    idle.in_scenario(&info.settings, &detector.description);
    let errors = sensors::unlikely_numbers(&detector.description);
    idle.warnings.into_iter().chain(of_layout).chain(errors).for_each(|warning| messages.warn(warning));
}

/// All that is doubtful in a detector by itself: gaps, layers that cross, absurd numbers, and changes without effect.
pub(super) fn doubts_of_detector(config: &Config, detector: &Detector, has_table_of_modules: bool) -> Vec<String> {
    let document = toml::Table::try_from(&detector.description).unwrap_or_default();
    let mut idle = IdleKeys::among(config.changed_keys().of(&document));
    idle.in_detector(&detector.description, has_table_of_modules);
    let mut doubts = idle.warnings;
    if !has_table_of_modules {
        doubts.extend(gaps::in_all_layers(detector));
        doubts.extend(crossing_layers::first_pair(detector));
    }
    doubts.extend(sensors::unlikely_numbers(&detector.description));
    doubts.extend(sensors::inside_every_tube(detector));
    doubts
}

/// Warns of changes to a chain that do nothing. `info` is the reconstruction's `run.json`.
pub(super) fn warn_of_chain_settings(changed: &ChangedKeys, info: &RunInfo, detector: &Detector, messages: &Messages) {
    let mut idle = IdleKeys::among(changed.of(&info.settings));
    idle.without_times(detector, &["*.time_sigmas", "selection.per_time_chi2"]);
    idle.in_chain(&info.settings);
    idle.in_planes(&info.settings, &detector.description);
    idle.warnings.into_iter().for_each(|warning| messages.warn(warning));
}

/// The checks of a reconstruction whose hits come from an input.
pub(super) struct InputChecks<'a> {
    prepared: &'a Prepared,
    /// The detector in which the input's `run.json` says that it was simulated, if that is not the one in use.
    simulated_in: Option<Description>,
    /// The input was simulated without smearing or scattering, so that its tracks fit too well.
    is_idealised: bool,
    /// The user's changes to the detector, but for those with which the input was simulated too.
    detector_keys: Vec<String>,
    /// The number of events that the input's `run.json` says were simulated without a hit.
    pub stated_empty_events: u64,
}

impl<'a> InputChecks<'a> {
    /// Warns of what is known before the first event. `info` is the reconstruction's own `run.json`, and `of_input`
    /// is the input's.
    pub fn start(prepared: &'a Prepared, info: &RunInfo, of_input: Option<&RunInfo>, messages: &Messages) -> Self {
        let simulation = of_input.filter(|of_input| of_input.contents == Contents::Simulation);
        let other = simulation.filter(|simulation| simulation.detector != info.detector);
        // A description that this version cannot read is no reason to refuse hits that come with another one.
        let simulated_in = other.and_then(|other| Description::from_toml(other.detector.clone()).ok());
        let is_idealised = info.scenario.as_ref().is_some_and(simulated::is_idealised);
        let is_as_simulated = |key: &String| {
            let section = key.split('.').next().unwrap_or_default();
            simulation.is_some_and(|simulation| simulation.detector.get(section) == info.detector.get(section))
        };
        let mut detector_keys = prepared.changed_keys.of(&info.detector);
        detector_keys.retain(|key| !is_as_simulated(key));

        let stated_empty_events = simulation.map_or(0, |simulation| simulation.empty_events);
        let checks = Self { prepared, simulated_in, is_idealised, detector_keys, stated_empty_events };
        checks.warn_of_origin(messages);
        checks.warn_of_idle_options(messages);
        if prepared.start == Start::Hits {
            times::tell_if_unused(
                prepared.stated_times,
                &prepared.detector,
                &prepared.source.ignored_columns,
                messages,
            );
        }
        warn_of_chain_settings(&prepared.changed_keys, info, &prepared.detector, messages);
        checks
    }

    fn warn_of_idle_options(&self, messages: &Messages) {
        let Prepared { source, detector, start, .. } = self.prepared;
        let mut idle = IdleKeys::among(self.detector_keys.clone());
        idle.in_detector(&detector.description, self.prepared.has_table_of_modules());
        idle.without_simulation(&detector.description.defects);
        idle.warnings.into_iter().for_each(|warning| messages.warn(warning));
        let for_hits =
            [("--modules", source.modules.is_some()), ("--ignore-column", !source.ignored_columns.is_empty())];
        for (option, _) in for_hits.into_iter().filter(|&(_, is_given)| is_given && *start == Start::Tracks) {
            messages.warn(format!("`{option}` has no effect, because this chain reads tracks and no hits."));
        }
    }

    fn warn_of_origin(&self, messages: &Messages) {
        let in_use = &self.prepared.detector;
        if let Some(simulated) = self.simulated_in.as_ref().filter(|_| self.prepared.start != Start::Tracks) {
            let findings = [origin::field(simulated, in_use), origin::beam(&simulated.beam, &in_use.description.beam)];
            findings.into_iter().flatten().for_each(|finding| messages.warn(finding));
        }
    }

    /// The beam line that the events show, as keys of `[beam]`.
    pub fn fitted_beam(&self, survey: &Survey) -> Option<toml::Table> {
        let beam = Some(&self.prepared.detector.description.beam).filter(|beam| !beam.is_parallel())?;
        beam_line::BeamLine::fit(survey, beam).map(|line| line.as_settings())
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
        let of_sensors = sensors::unlikely_numbers(in_use);
        if of_sensors.is_empty() {
            findings.extend(hits::errors(survey, detector));
            findings.extend(times::contradiction(survey, detector));
        }
        findings.extend(of_sensors);
        findings.extend(simulated.and_then(|simulated| origin::errors(simulated, detector, survey)));
        if findings.is_empty() {
            findings.extend(chi2::too_high(survey, detector));
            findings.extend(chi2::too_low(survey).filter(|_| !self.is_idealised));
        }
        if chain.has_stage("doublets") {
            findings.extend(hits::sizes_in_pixels(survey));
        }
        if let Some(of_magnet) = magnet::hardly_crossed(survey, in_use) {
            findings.push(of_magnet);
        } else if simulated.is_none_or(|simulated| origin::beam(&simulated.beam, &in_use.beam).is_none()) {
            findings.extend(beam::contradictions(survey, &in_use.beam));
        }
        let mut idle = IdleKeys::among(self.detector_keys.clone());
        idle.beside_errors_of_hits(survey, detector);
        findings.into_iter().chain(idle.warnings).for_each(|finding| messages.warn(finding));
    }
}
