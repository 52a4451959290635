//! `--chain auto`, and the default scenario: the presets that suit a detector best.

use std::fmt;

use helixa_core::detector::{BeamKind, Description, Detector};
use helixa_systems::survey::Survey;

use super::{DEFAULT_SCENARIO, Definition};

/// The name that stands for the chosen preset, wherever a chain's name is taken.
pub const AUTO: &str = "auto";

/// From this number of layers on a track, following it with a Kalman filter beats the cellular automaton, whose links
/// multiply with every layer.
const MANY_LAYERS: usize = 6;
/// The automaton takes tracks for straight in (r, z). That fails where a track of 1 GeV meets the outermost layer at an
/// angle whose sine is above this.
const MAX_AUTOMATON_SINE: f64 = 0.12;

/// A preset, and why it suits the detector.
pub(super) struct Choice {
    pub chain: &'static str,
    reason: String,
}

impl Choice {
    pub fn for_detector(detector: &Detector) -> Self {
        if detector.description.tpc.is_some() {
            return Self { chain: "tpc", reason: "the detector is a time projection chamber".to_owned() };
        }
        let description = &detector.description;
        if description.beam.is_parallel() {
            return Self { chain: "beam-tracks", reason: "the particles are those of a parallel beam".to_owned() };
        }
        if description.needs_planar_tracking() && description.has_barrels() {
            return Self { chain: "straight", reason: "the barrels are in no solenoid".to_owned() };
        }
        if description.needs_planar_tracking() {
            let reason = if description.field.is_off() {
                "tracks are straight without a field"
            } else {
                "tracks cross planes, and are no helices about the beam"
            };
            return Self { chain: "planes", reason: reason.to_owned() };
        }
        let survey = Survey::of(detector);
        let layers = survey.typical_layers(|_| true);
        let (chain, reason) = if survey.has_strips() {
            ("triplet", "the detector has strips, through which a Kalman filter must follow the tracks".to_owned())
        } else if layers >= MANY_LAYERS {
            ("triplet", format!("a typical track crosses {layers} layers, and a Kalman filter uses so many best"))
        } else if survey.outermost_sine() > MAX_AUTOMATON_SINE {
            ("triplet", "soft tracks bend too much in this field and size for the cellular automaton".to_owned())
        } else if survey.field_changes_much() {
            (
                "triplet",
                "the field on the layers is far from that at the origin, which the cellular automaton takes".to_owned(),
            )
        } else if !survey.automaton_uses_all_layers() {
            ("triplet", "some layers are too coarse for the cellular automaton".to_owned())
        } else {
            ("ca", format!("a typical track crosses only {layers} pixel layers, where a cellular automaton is best"))
        };
        Self { chain, reason }
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "the chain `{AUTO}` is `{}` here, because {}", self.chain, self.reason)
    }
}

/// The scenario that a name stands for. The default needs a collider, and so gives way to that of any other beam.
pub fn scenario_for(scenario: &Definition, detector: &Description) -> Definition {
    match detector.beam.kind {
        _ if *scenario != DEFAULT_SCENARIO.into() => scenario.clone(),
        Some(BeamKind::Parallel) => "test-beam".into(),
        Some(BeamKind::Target) => "fixed-target".into(),
        _ => DEFAULT_SCENARIO.into(),
    }
}
