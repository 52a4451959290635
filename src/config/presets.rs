//! The detectors, scenarios and chains that are built into the program.

pub const DEFAULT_DETECTOR: &str = "cms-pixel";
/// What a chain for a TPC is checked against if no detector is named.
pub const DEFAULT_TPC: &str = "alice-tpc";
/// What `auto` stands for while no detector is known. It is the choice for the default detector.
pub const DEFAULT_CHAIN: &str = "ca";
pub const DEFAULT_SCENARIO: &str = "ttbar-pu50";

/// What a TOML document describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Detector,
    Scenario,
    Chain,
}

macro_rules! presets {
    ($folder:literal: $($name:literal),+) => {
        &[$(($name, include_str!(concat!("../../presets/", $folder, "/", $name, ".toml")))),+]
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

    /// Each built-in preset's name and text.
    pub fn built_in(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Detector => {
                presets!("detectors": "cms-pixel", "trackml", "alice-tpc", "lhcb-velo", "telescope", "spectrometer", "odd", "alice3", "cld", "cms-phase2")
            }
            Self::Scenario => {
                presets!("scenarios": "muons", "fixed-pt", "ttbar-pu50", "ttbar-pu200", "pp", "pbpb-central", "test-beam", "fixed-target")
            }
            Self::Chain => {
                presets!("chains": "ca", "ca-patatrack", "ca-early", "ca-follow", "triplet", "seeds-acts", "seeds-sycl", "seeds-confirm", "tpc", "tpc-links", "planes", "straight", "beam-tracks", "vertices")
            }
        }
    }
}
