//! Settings that are valid, but can have no effect beside the others or on this input.

use helixa_core::detector::{Defects, Description, Detector};
use helixa_sim::Scenario;
use toml::{Table, Value};

use super::hits::{ERROR_COLUMNS, have_own_errors};
use super::survey::Survey;
use crate::config::leaves;

/// The signals that have a section of their own.
const GENERATORS: [&str; 4] = ["gun", "jets", "ions", "displaced"];
/// The signals that are soft collisions, or have an underlying event.
const SIGNALS_WITH_MINBIAS: [&str; 4] = ["minbias", "jets", "ttbar", "displaced"];

/// The keys that a user has changed, and a warning for each reason why some of them do nothing.
pub struct IdleKeys {
    unblamed: Vec<String>,
    pub warnings: Vec<String>,
}

/// A pattern matches the keys that start with its parts, of which `*` stands for any name.
fn matches(pattern: &str, key: &str) -> bool {
    let mut parts = key.split('.');
    pattern.split('.').all(|wanted| parts.next().is_some_and(|part| wanted == "*" || wanted == part))
}

/// Looks up a key of the form `section.name`.
pub fn setting<'a>(document: &'a Table, key: &str) -> Option<&'a Value> {
    let (section, name) = key.split_once('.')?;
    document.get(section)?.get(name)
}

pub fn is_off(document: &Table, key: &str) -> bool {
    setting(document, key) == Some(&Value::Boolean(false))
}

impl IdleKeys {
    pub fn among(changed: Vec<String>) -> Self {
        Self { unblamed: changed, warnings: Vec::new() }
    }

    /// Warns of the keys that match one of the `patterns`. Each key gets only the first reason that applies to it.
    fn blame(&mut self, patterns: &[&str], reason: &str) {
        let is_idle = |key: &mut String| patterns.iter().any(|pattern| matches(pattern, key));
        let idle: Vec<_> = self.unblamed.extract_if(.., is_idle).map(|key| format!("`{key}`")).collect();
        match &idle[..] {
            [] => (),
            [key] => self.warnings.push(format!("The setting {key} has no effect, because {reason}.")),
            keys => self.warnings.push(format!("The settings {} have no effect, because {reason}.", keys.join(", "))),
        }
    }

    /// Blames the keys that a switch in the same document has turned off.
    fn blame_if_off(&mut self, document: &Table, switch: &str, patterns: &[&str]) {
        if is_off(document, switch) {
            self.blame(patterns, &format!("`{switch}` is false"));
        }
    }

    /// Also takes in what the scenario's own file sets, unless the changes have put other generators in its place.
    pub fn in_scenario(&mut self, scenario: &Table, detector: &Description) {
        // The scenario's own file may have inherited its signal, so only a change of it is blamed.
        let is_changed = |key: &String| matches("collisions", key) || matches("hepmc", key);
        let has_other_generators = self.unblamed.iter().any(is_changed);
        if setting(scenario, "hepmc.signal").is_some() {
            self.blame(&["collisions.signal"], "the file `hepmc.signal` takes the place of the built-in signal");
        }
        if !has_other_generators {
            let mut own = keys_unlike_the_defaults(scenario);
            own.retain(|key| !matches("physics", key) && !self.unblamed.contains(key));
            self.unblamed.extend(own);
        }
        self.in_generators(scenario);
        self.unblamed.retain(|key| key != "cells.enabled");
        if setting(scenario, "cells.enabled").and_then(Value::as_bool) != Some(true) {
            self.blame(&["cells"], "no cells are simulated. Give `--set cells.enabled=true` for those");
        }
        self.blame_if_off(scenario, "physics.scattering", &["physics.scattering_tails"]);
        if detector.tpc.is_some() {
            self.blame(&["physics.cluster_sizes"], "a TPC's clusters have no size");
        } else {
            self.blame(&["physics.diffusion", "physics.sector_gaps"], "this detector is no TPC");
        }
        let defects = &detector.defects;
        if defects.dead_fraction == 0.0 && defects.shift == 0.0 && defects.rotation == 0.0 {
            self.blame(&["defects.seed"], "`defects.dead_fraction`, `defects.shift` and `defects.rotation` are all 0");
        }
    }

    fn in_generators(&mut self, scenario: &Table) {
        let [has_signal_file, has_pileup_file] =
            ["hepmc.signal", "hepmc.pileup"].map(|key| setting(scenario, key).is_some());
        let signal = setting(scenario, "collisions.signal").and_then(Value::as_str).unwrap_or_default();
        if has_signal_file {
            self.blame(&GENERATORS, "the file `hepmc.signal` takes the place of the built-in signal");
        } else {
            for generator in GENERATORS.into_iter().filter(|&generator| generator != signal) {
                let cure = format!("Give `--set collisions.signal={generator}` to use that generator");
                self.blame(&[generator], &format!("`collisions.signal` is \"{signal}\". {cure}"));
            }
            self.blame(&["hepmc.repeat"], "`hepmc.signal` names no file");
        }
        if !has_signal_file && !has_pileup_file {
            self.blame(&["hepmc.beam_spot"], "neither `hepmc.signal` nor `hepmc.pileup` names a file");
        }
        let has_pileup = setting(scenario, "collisions.pileup").and_then(Value::as_float) > Some(0.0);
        let is_in_signal = !has_signal_file && SIGNALS_WITH_MINBIAS.contains(&signal);
        let is_in_pileup = has_pileup && !has_pileup_file;
        if !is_in_signal && !is_in_pileup {
            self.blame(&["minbias"], "neither the signal nor any pile-up comes from the built-in soft collisions");
        }
    }

    /// A section that no stage reads is an error. These are the keys that a stage reads, and then passes over.
    pub fn in_chain(&mut self, chain: &Table) {
        let splitting =
            ["vertex.split_chi2", "vertex.split_min_ndof", "vertex.split_min_separation", "vertex.final_outlier_chi2"];
        match setting(chain, "vertex.method").and_then(Value::as_str) {
            Some("adaptive") => {
                let clustering =
                    ["vertex.max_chi2", "vertex.max_seed_error", "vertex.min_neighbours", "vertex.outlier_chi2"];
                let reason = "`vertex.method` is \"adaptive\", which has the section `adaptive`";
                self.blame(&[clustering, splitting].concat(), reason);
            }
            Some(method) => self.blame(&["adaptive"], &format!("`vertex.method` is \"{method}\", not \"adaptive\"")),
            None => (),
        }
        self.blame_if_off(chain, "vertex.split", &splitting);
        if setting(chain, "doublets.pairs").and_then(Value::as_array).is_some_and(|pairs| !pairs.is_empty()) {
            let deriving = [
                "doublets.max_skipped_layers",
                "doublets.skip_min_pt",
                "doublets.max_layer_error",
                "doublets.max_size_difference",
                "doublets.size_offset",
            ];
            self.blame(&deriving, "this chain lists its `doublets.pairs`, each with its own cuts");
        }
        self.blame_if_off(chain, "doublets.cluster_cuts", &["doublets.max_size_difference", "doublets.size_offset"]);
        // The switch itself has its effect.
        self.unblamed.retain(|key| key != "confirmation.enabled");
        self.blame_if_off(chain, "confirmation.enabled", &["confirmation"]);
    }

    pub fn in_planes(&mut self, chain: &Table, detector: &Description) {
        if detector.field.is_off() {
            self.blame(&["scattering.min_momentum", "planes.branches"], "this detector has no field");
        }
        if detector.beam.is_parallel() {
            self.blame(&["scattering.typical_pt", "planes.z_sigmas"], "the particles are those of a parallel beam");
        }
        if setting(chain, "scattering.momentum").is_some() {
            self.blame(&["scattering.typical_pt"], "`scattering.momentum` is given");
        }
    }

    pub fn without_times(&mut self, detector: &Detector, patterns: &[&str]) {
        if !detector.has_times {
            self.blame(patterns, "the hits have no times. Give a sensor a `sigma_t` for those");
        }
    }

    pub fn in_detector(&mut self, detector: &Description, has_table_of_modules: bool) {
        for name in detector.sensors.keys().filter(|&name| detector.layers.iter().all(|layer| layer.sensor != *name)) {
            self.blame(&[&format!("sensors.{name}")], &format!("no layer has the sensor `{name}`"));
        }
        for name in detector.sensors.keys() {
            if detector.layers.iter().all(|layer| layer.sensor != *name || layer.material.is_some()) {
                self.blame(&[&format!("sensors.{name}.material")], "each of its layers has a `material` of its own");
            }
        }
        if detector.layers.iter().all(|layer| detector.sensors[&layer.sensor].alignment_error.is_some()) {
            self.blame(&["alignment_error"], "every layer's sensor has an `alignment_error` of its own");
        }
        if detector.defects.dead_modules.is_empty() && detector.defects.dead_fraction == 0.0 {
            self.blame(
                &["defects.known"],
                "it applies to `defects.dead_modules` and `defects.dead_fraction`, which kill no module",
            );
        }
        if has_table_of_modules {
            let outlines = ["sensors.*.half_u", "sensors.*.half_u_narrow", "sensors.*.half_v", "sensors.*.shape"];
            self.blame(
                &[&["layers.*.barrel", "layers.*.disk", "layers.*.plane", "tilings"][..], &outlines].concat(),
                "a table of modules, from `--modules` or from the input, gives the place and the size of every sensor",
            );
        }
    }

    pub fn without_simulation(&mut self, defects: &Defects) {
        let mut for_reconstruction = vec!["defects.known", "defects.known_dead_modules"];
        if defects.known {
            for_reconstruction.extend(["defects.dead_modules", "defects.dead_fraction", "defects.seed"]);
        }
        self.unblamed.retain(|key| !for_reconstruction.contains(&key.as_str()));
        self.blame(&["defects", "world"], "that concerns only the simulator, and these hits are read from an input");
    }

    /// Only the hits tell whether the input states errors, since each format has its own way to do so.
    pub fn beside_errors_of_hits(&mut self, survey: &Survey, detector: &Detector) {
        for (axis, column) in ERROR_COLUMNS.into_iter().enumerate() {
            if have_own_errors(survey, detector, axis) {
                let cure = format!("Give `--ignore-column {column}` to fit with the sensors' errors");
                self.blame(&[&format!("sensors.*.{column}")], &format!("the hits carry their own errors. {cure}"));
            }
        }
        if super::times::have_own_errors(survey, detector) {
            let cure = "Give `--ignore-column sigma_t` to fit with the sensors' errors";
            self.blame(&["sensors.*.sigma_t"], &format!("the hits carry their own errors. {cure}"));
        }
    }
}

fn keys_unlike_the_defaults(scenario: &Table) -> Vec<String> {
    let defaults = Scenario::from_toml(&Table::new()).expect("the defaults are valid").settings();
    let defaults: Table = defaults.iter().map(|section| section.entry()).collect();
    let all = scenario.iter().flat_map(|(section, values)| leaves(section, values));
    all.filter(|(key, value)| setting(&defaults, key) != Some(value)).map(|(key, _)| key).collect()
}
