//! `run.json`: how the files of a folder were made.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use helixa_core::detector::Description;
use helixa_core::reading::read_text;
use helixa_core::schedule::Time;
use helixa_core::settings::Resolved;
use helixa_core::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::hit_usage::HitUsage;
use crate::unit::Unit;

pub const FILE_NAME: &str = crate::swap_plan::RUN_JSON;
const FORMAT_VERSION: u32 = 1;
/// The size limit of the file, which leaves room for the largest field map.
const MAX_MIB: u64 = 128;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Contents {
    Simulation,
    Reconstruction,
    Alignment,
}

impl fmt::Display for Contents {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Simulation => "simulation",
            Self::Reconstruction => "reconstruction",
            Self::Alignment => "alignment",
        })
    }
}

/// An event that reached a work limit, and so has no tracks.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoppedEvent {
    pub event: u64,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunInfo {
    pub format_version: u32,
    pub program_version: String,
    pub contents: Contents,
    pub files: Vec<String>,
    /// The number of parts in each of the `files` that is a folder of parts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parts: Option<usize>,
    pub events: u64,
    /// The number of a simulation's events in which no particle has left a hit.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub empty_events: u64,
    /// A simulation's events are numbered from here, the empty ones too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_event: Option<u64>,
    /// The random seed of the simulation, which a reconstruction of it repeats.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seed: Option<u64>,
    /// In a reconstruction, the settings of that simulation. Earlier versions of the program wrote none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scenario: Option<toml::Table>,
    /// In a reconstruction, a checksum of that simulation's detector, which need not be the one that it assumes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub simulated_detector_crc32: Option<u32>,
    /// In a reconstruction of an input, the beam line as the tracks of its first events show it, by its keys in `[beam]`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fitted_beam: Option<toml::Table>,
    /// What `--modules`, `--ignore-column` and `--unit` named, so that the input can be read again in the same way.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub modules: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ignored_columns: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<Unit>,
    #[serde(skip)]
    pub hit_usage: HitUsage,
    /// What `--from` named.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    pub backend: String,
    pub device: String,
    /// Anything that was limited or failed, summed over the events.
    pub counts: BTreeMap<String, u64>,
    pub stopped_events: Vec<StoppedEvent>,
    /// The warnings that the run gave.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// Each stage's time, summed over the events. Earlier versions of the program wrote none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub times: Vec<Time>,
    /// Every setting of the scenario or the chain.
    pub settings: toml::Table,
    pub detector: toml::Table,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl RunInfo {
    /// A run of no events on the CPU.
    pub fn new(contents: Contents, detector: &Description, settings: &[Resolved]) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            program_version: env!("CARGO_PKG_VERSION").to_owned(),
            contents,
            files: Vec::new(),
            parts: None,
            events: 0,
            empty_events: 0,
            first_event: None,
            seed: None,
            scenario: None,
            simulated_detector_crc32: None,
            fitted_beam: None,
            modules: None,
            ignored_columns: Vec::new(),
            unit: None,
            hit_usage: HitUsage::default(),
            from: None,
            backend: "cpu".to_owned(),
            device: "CPU".to_owned(),
            counts: BTreeMap::new(),
            stopped_events: Vec::new(),
            warnings: Vec::new(),
            times: Vec::new(),
            settings: settings.iter().map(Resolved::entry).collect(),
            detector: toml::Table::try_from(detector).expect("a detector is a TOML table"),
        }
    }

    /// Notes the simulation that the input, described by `source`, came from.
    pub fn descend_from(&mut self, source: &Self) {
        self.seed = source.seed;
        self.scenario = source.simulated_with().cloned();
        self.simulated_detector_crc32 = source.simulated_detector();
    }

    /// A checksum of the detector in which the events were simulated, if that is known.
    pub fn simulated_detector(&self) -> Option<u32> {
        if self.contents != Contents::Simulation {
            return self.simulated_detector_crc32;
        }
        let mut detector = serde_json::to_value(&self.detector).ok()?;
        detector.sort_all_objects();
        let mut checksum = flate2::Crc::new();
        checksum.update(detector.to_string().as_bytes());
        Some(checksum.sum())
    }

    pub fn simulated_with(&self) -> Option<&toml::Table> {
        if self.contents == Contents::Simulation { Some(&self.settings) } else { self.scenario.as_ref() }
    }

    /// `None` if the folder has no such file.
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(FILE_NAME);
        if !path.is_file() {
            return crate::swap_plan::refuse_half_swapped(folder).map(|()| None);
        }
        let text = read_text(&path, MAX_MIB)?;
        Self::parse(&text, &path).map(Some)
    }

    pub fn parse(text: &str, path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format_version: u32,
        }
        let explain =
            |error: serde_json::Error| Error::input(&error).at(format!("{}:{}", path.display(), error.line()));
        let Version { format_version } = serde_json::from_str(text).map_err(explain)?;
        if format_version != FORMAT_VERSION {
            let cause = format!(
                "this file has format version {format_version}, but this helixa reads only version {FORMAT_VERSION}; \
                 use the release that wrote it, or a later one"
            );
            return Err(Error::input(cause).at(path.display()));
        }
        serde_json::from_str(text).map_err(explain)
    }
}

/// For `#[serde(with)]` in a checkpoint, which needs what `run.json` leaves out.
pub mod unabridged {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::RunInfo;

    pub fn serialize<S: Serializer>(info: &RunInfo, serializer: S) -> Result<S::Ok, S::Error> {
        (info, info.hit_usage).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<RunInfo, D::Error> {
        Deserialize::deserialize(deserializer).map(|(info, hit_usage)| RunInfo { hit_usage, ..info })
    }
}
