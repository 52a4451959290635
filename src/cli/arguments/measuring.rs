//! The commands that measure speed.

use std::path::PathBuf;

use clap::Args;
use helixa_analysis::profile::sweep::Choice;
use helixa_core::Result;

use super::groups::{CommonOptions, ForceOption, SourceOptions, one_of};
use crate::config::{DEFAULT_SCENARIO, Definition};
use crate::job::choices::SWEEPS;
use crate::job::{BenchJob, DEFAULT_MEGABYTES, ProfileJob};

#[derive(Args)]
pub struct Bench {
    /// A file or a folder of hits, as for `reconstruct`
    pub input: PathBuf,
    #[command(flatten)]
    source: SourceOptions,
    /// How long to measure in seconds, after a warm-up
    #[arg(long, default_value_t = 5.0)]
    seconds: f64,
    /// Repeat the events until they fill this many MB, so that the CPU's caches cannot hold them. Events beyond
    /// that are not read
    #[arg(long, default_value_t = DEFAULT_MEGABYTES)]
    megabytes: usize,
    /// Time each GPU kernel instead of each stage
    #[arg(long)]
    kernels: bool,
    /// Print the results as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    common: CommonOptions,
}

impl Bench {
    pub fn job(self) -> Result<BenchJob> {
        Ok(BenchJob {
            source: self.source.into(),
            changes: self.common.changes.parse()?,
            compute: self.common.compute(),
            seconds: self.seconds,
            megabytes: self.megabytes,
            time_kernels: self.kernels,
        })
    }
}

#[derive(Args)]
pub struct Profile {
    /// A file or a folder of hits, as for `reconstruct` [default: simulated events, in cms-pixel unless --detector is given]
    pub input: Option<PathBuf>,
    #[command(flatten)]
    source: SourceOptions,
    /// What to simulate if there is no INPUT, and for the sweep of pile-up, as a preset or a TOML file
    #[arg(long, default_value = DEFAULT_SCENARIO)]
    scenario: String,
    /// The number of events to simulate
    #[arg(long, value_name = "N", default_value_t = ProfileJob::default().events)]
    events: usize,
    /// The random seed of the simulated events
    #[arg(long, value_name = "K", default_value_t = ProfileJob::default().seed)]
    seed: u64,
    /// How long each measurement takes in seconds, after a warm-up
    #[arg(long, default_value_t = ProfileJob::default().seconds)]
    seconds: f64,
    /// Repeat the events until they fill this many MB, so that the CPU's caches cannot hold them. Events beyond
    /// that are not read
    #[arg(long, default_value_t = DEFAULT_MEGABYTES)]
    megabytes: usize,
    /// Also measure how the speed depends on these choices. Without a value, it tries them all
    #[arg(long, value_name = "CHOICE", value_delimiter = ',', num_args = 0..=1, value_parser = one_of(&SWEEPS))]
    sweep: Option<Vec<Choice>>,
    /// The mean numbers of pile-up collisions for `--sweep pileup`
    #[arg(long, value_name = "N", value_delimiter = ',', default_value = "50,200,500", requires = "sweep")]
    pileups: Vec<u32>,
    /// Do not read the GPU's clock, as on a device that has none. Its stages then have no times of their own
    #[arg(long)]
    no_timestamps: bool,
    /// Write a timeline of all batches to this file, for ui.perfetto.dev
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Write a graph of the stages and their tables to this file, for Graphviz
    #[arg(long, value_name = "FILE")]
    graph: Option<PathBuf>,
    /// Print the results as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    overwrite: ForceOption,
    #[command(flatten)]
    common: CommonOptions,
}

impl Profile {
    pub fn job(self) -> Result<ProfileJob> {
        let sweeps = match self.sweep {
            Some(chosen) if chosen.is_empty() => SWEEPS.all(),
            chosen => chosen.unwrap_or_default(),
        };
        Ok(ProfileJob {
            source: self.source.into(),
            changes: self.common.changes.parse()?,
            compute: self.common.compute(),
            scenario: Definition::Named(self.scenario),
            events: self.events,
            seed: self.seed,
            seconds: self.seconds,
            megabytes: self.megabytes,
            sweeps,
            pileups: self.pileups,
            no_timestamps: self.no_timestamps,
            trace: self.trace,
            graph: self.graph,
            force: self.overwrite.force,
        })
    }
}
