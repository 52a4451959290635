//! The options for those who design detectors.

use std::path::PathBuf;

use clap::Args;
use helixa_analysis::design::Measured;
use helixa_analysis::tune::Bound;
use helixa_core::Result;

use super::groups::{ChangeOptions, ForceOption, one_of};
use crate::config::Definition;
use crate::job::choices::MEASURED;
use crate::job::{DesignGoal, DetectorJob};

#[derive(Args)]
pub struct Detector {
    /// A preset or a TOML file. Up to six are drawn on top of each other
    #[arg(value_name = "DETECTOR", required = true)]
    detectors: Vec<String>,
    /// The names of the detectors in the plots [default: their own]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    labels: Option<Vec<String>>,
    /// A table with the exact position of every sensor, in place of the layout that the detector describes
    #[arg(long, value_name = "FILE")]
    modules: Option<PathBuf>,
    /// Write the page to this file, with its numbers beside it as JSON
    #[arg(short, long, value_name = "FILE", default_value = "detector.html")]
    output: PathBuf,
    /// Print the page's numbers as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    overwrite: ForceOption,
    #[command(flatten)]
    changes: ChangeOptions,
}

impl Detector {
    pub fn job(self) -> Result<DetectorJob> {
        Ok(DetectorJob {
            detectors: self.detectors.into_iter().map(Definition::Named).collect(),
            labels: self.labels,
            modules: self.modules,
            changes: self.changes.parse()?,
            output: Some(self.output),
            force: self.overwrite.force,
        })
    }
}

/// The options of `tune` that need events.
const FOR_CHAINS: [&str; 12] = [
    "detector",
    "modules",
    "chain",
    "ignore_column",
    "unit",
    "max_fake",
    "max_duplicate",
    "max_count",
    "max_time",
    "check_events",
    "resume",
    "criteria",
];

#[derive(Args)]
#[command(next_help_heading = "Tuning a detector")]
pub struct DesignOptions {
    /// Tune the detector INPUT for the best analytic resolution of this parameter, and not a chain for efficiency
    #[arg(long, alias = "minimize", value_parser = one_of(&MEASURED), conflicts_with_all = FOR_CHAINS)]
    minimise: Option<Measured>,
    /// The values of pT in GeV over which the resolution is averaged
    #[arg(long, value_name = "GEV", value_delimiter = ',', requires = "minimise", default_values_t = DesignGoal::USUAL_PTS)]
    at_pt: Vec<f64>,
    /// The resolution is averaged up to this |eta|, as far as the detector measures tracks before tuning
    #[arg(long, value_name = "ETA", requires = "minimise", default_value_t = DesignGoal::USUAL_MAX_ETA)]
    max_eta: f64,
    /// The largest area of silicon in m², or a multiple of that before tuning. Without any limit, the area may not grow
    #[arg(long, value_name = "LIMIT", requires = "minimise")]
    max_area: Option<Bound>,
    /// The most material in radiation lengths, as a mean over that range of eta
    #[arg(long, value_name = "LIMIT", requires = "minimise")]
    max_material: Option<Bound>,
}

impl DesignOptions {
    pub fn goal(&self) -> Option<DesignGoal> {
        let Self { minimise, ref at_pt, max_eta, max_area, max_material } = *self;
        Some(DesignGoal { minimise: minimise?, at_pt: at_pt.clone(), max_eta, max_area, max_material })
    }
}
