//! The detectors, scenarios and chains that are built into the program.

use crate::Program;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Detector,
    Scenario,
    Chain,
}

macro_rules! presets {
    ($folder:literal: $($name:literal),+) => {
        &[$(($name, include_str!(concat!("../presets/", $folder, "/", $name, ".toml")))),+]
    };
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::Detector, Self::Scenario, Self::Chain];

    pub fn name(self) -> &'static str {
        match self {
            Self::Detector => "detector",
            Self::Scenario => "scenario",
            Self::Chain => "chain",
        }
    }

    /// Each preset's name and text.
    pub fn presets(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Chain if let Some(program) = Program::running() => &program.chains,
            Self::Detector => presets!("detectors": "cms-pixel", "trackml", "alice-tpc"),
            Self::Scenario => presets!("scenarios": "muons", "ttbar-pu50", "ttbar-pu200", "pp", "pbpb-central"),
            Self::Chain => {
                presets!("chains": "ca", "ca-patatrack", "ca-early", "ca-follow", "triplet", "seeds-acts", "seeds-sycl", "seeds-confirm", "tpc", "tpc-links", "vertices")
            }
        }
    }

    pub fn preset(self, name: &str) -> Option<&'static str> {
        self.presets().iter().find(|(own, _)| *own == name).map(|(_, text)| *text)
    }
}
