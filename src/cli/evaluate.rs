//! `helixa evaluate`.

use std::path::PathBuf;

use helixa_core::Result;

use super::console;
use crate::evaluate::{Criteria, Report, evaluate_files};
use crate::io::run_json::RunInfo;

#[derive(clap::Args)]
pub struct Evaluate {
    /// The folder with the hits and their truth
    input: PathBuf,
    /// The folder that `reconstruct` wrote
    #[arg(value_name = "RECO_DIR")]
    reconstruction: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// Which particles count, and when a track has found one.
#[derive(clap::Args)]
pub struct CriteriaOptions {
    /// Which particles count, and when a track has found one: cms, acts, trackml or alice, and then changes such as
    /// min_pt=0.5,purity=1 [default: cms, and alice in a TPC]
    #[arg(long, value_name = "PRESET,KEY=VALUE", value_delimiter = ',')]
    criteria: Vec<String>,
}

impl CriteriaOptions {
    /// The criteria that were asked for, starting from `usual`, such as [`Criteria::usual`].
    pub fn resolve(&self, usual: Criteria) -> Result<Criteria> {
        usual.changed_by(&self.criteria)
    }
}

pub fn evaluate(Evaluate { input, reconstruction, json }: &Evaluate) -> Result<()> {
    let report = Report(console::while_busy("evaluating", || evaluate_files(input, reconstruction))?);
    if let Some(count) = RunInfo::read(reconstruction)?.map(|info| info.stopped_events.len()).filter(|&count| count > 0)
    {
        console::message(format!("warning: events stopped at a work limit, whose particles count as missed: {count}"));
    }
    if *json { console::print(format!("{:#}\n", report.json())) } else { console::print(report) }
}
