//! The commands that need truth or draw pages.

use std::path::PathBuf;

use clap::Args;
use helixa_analysis::compare::Threshold;
use helixa_analysis::tune::Bound;
use helixa_core::Result;

use super::designing::DesignOptions;
use super::groups::{ChangeOptions, ColumnOptions, CommonOptions, CriteriaOption, ForceOption, SourceOptions};
use crate::config::Definition;
use crate::job::{CompareJob, DisplayJob, EvaluateJob, ExplainJob, ReportTarget, TuneJob};

#[derive(Args)]
#[command(override_usage = "helixa evaluate [OPTIONS] <INPUT> <RECO_DIR>")]
pub struct Evaluate {
    /// The folder with the hits and their truth
    pub input: PathBuf,
    /// The folder that `reconstruct` wrote, or a file with another program's table `track_hits`
    #[arg(value_name = "RECO_DIR")]
    pub reconstruction: Option<PathBuf>,
    /// Print the figures as JSON
    #[arg(long)]
    pub json: bool,
    /// Write the report to this file, with its numbers beside it as JSON [default: RECO_DIR/report.html]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print the figures, but do not draw the report
    #[arg(long, conflicts_with = "output")]
    no_report: bool,
    #[command(flatten)]
    overwrite: ForceOption,
    #[command(flatten)]
    criteria: CriteriaOption,
}

impl Evaluate {
    pub fn job(self) -> EvaluateJob {
        let report = match self.output {
            Some(path) => ReportTarget::File(path),
            None if self.no_report => ReportTarget::Nowhere,
            None => ReportTarget::Beside,
        };
        EvaluateJob { criteria: self.criteria.into(), report, force: self.overwrite.force }
    }
}

#[derive(Args)]
pub struct Explain {
    /// A folder with hits and their truth
    pub input: PathBuf,
    #[command(flatten)]
    source: SourceOptions,
    /// Use only the first N events [default: all]
    #[arg(long, value_name = "N")]
    events: Option<usize>,
    /// The number of missed particles that are listed one by one
    #[arg(long, value_name = "N", default_value_t = 20, conflicts_with = "json")]
    pub list: usize,
    /// Print the results as JSON
    #[arg(long)]
    pub json: bool,
    /// Also write losses.csv, cuts.csv and missed.csv into this folder
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// The number of CPU threads [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// This has no effect, since the cuts are always followed on the CPU
    #[arg(long, value_parser = ["auto", "cpu"])]
    backend: Option<String>,
    #[command(flatten)]
    overwrite: ForceOption,
    #[command(flatten)]
    criteria: CriteriaOption,
    #[command(flatten)]
    changes: ChangeOptions,
}

impl Explain {
    pub fn job(self) -> Result<ExplainJob> {
        Ok(ExplainJob {
            source: self.source.into(),
            changes: self.changes.parse()?,
            criteria: self.criteria.into(),
            events: self.events,
            threads: self.threads,
            output: self.output,
            force: self.overwrite.force,
        })
    }
}

#[derive(Args)]
pub struct Tune {
    /// A folder with hits and their truth. With `--minimise` it is a detector, as a preset or a TOML file
    pub input: PathBuf,
    #[command(flatten)]
    source: SourceOptions,
    /// A setting to optimise. KEY=LOW:HIGH gives a range, and KEY=A,B,C a list. KEY alone ranges from a
    /// third to three times its present value. It can be repeated
    #[arg(long, value_name = "KEY[=RANGE]", required = true)]
    vary: Vec<String>,
    /// The highest fake rate in percent. Any limit can also be a multiple of what the chain has before tuning, such
    /// as 1.5x. Without any limit, the fake rate may not rise
    #[arg(long, value_name = "LIMIT")]
    max_fake: Option<Bound>,
    /// The highest duplicate rate in percent
    #[arg(long, value_name = "LIMIT")]
    max_duplicate: Option<Bound>,
    /// The most tracks per event, or the most seeds if the chain ends with seeds
    #[arg(long, value_name = "LIMIT")]
    max_count: Option<Bound>,
    /// The longest time per event in ms, of one CPU thread or of the GPU
    #[arg(long, value_name = "LIMIT")]
    max_time: Option<Bound>,
    /// The number of combinations of settings to try, counting those from before a `--resume`
    #[arg(long, value_name = "N", default_value_t = TuneJob::default().trials)]
    trials: usize,
    /// Start no new trial after this many seconds
    #[arg(long)]
    seconds: Option<f64>,
    /// Keep the last N events out of the search, and use them to check its result [default: a third]
    #[arg(long, value_name = "N")]
    check_events: Option<usize>,
    /// The random seed of the search. The same seed gives the same trials, unless time is among the limits
    #[arg(long, value_name = "K", default_value_t = TuneJob::default().seed)]
    seed: u64,
    /// Continue from the trials in the output folder, even if that search has ended
    #[arg(long)]
    resume: bool,
    /// The folder that gets the tuned chain in tuned.toml, the page tune.html, and the trials
    #[arg(short, long, value_name = "DIR", default_value_os_t = TuneJob::default().output)]
    output: PathBuf,
    /// Print the results as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    overwrite: ForceOption,
    #[command(flatten)]
    criteria: CriteriaOption,
    #[command(flatten)]
    common: CommonOptions,
    #[command(flatten)]
    pub design: DesignOptions,
}

impl Tune {
    pub fn job(self) -> Result<TuneJob> {
        Ok(TuneJob {
            source: self.source.into(),
            changes: self.common.changes.parse()?,
            compute: self.common.compute(),
            criteria: self.criteria.into(),
            vary: self.vary,
            max_fake: self.max_fake,
            max_duplicate: self.max_duplicate,
            max_count: self.max_count,
            max_time: self.max_time,
            trials: self.trials,
            seconds: self.seconds,
            check_events: self.check_events,
            seed: self.seed,
            resume: self.resume,
            output: self.output,
            force: self.overwrite.force,
        })
    }
}

#[derive(Args)]
pub struct Compare {
    /// The reference. It is a folder that `run` or `reconstruct` wrote, or a file with another program's table `track_hits`
    a: PathBuf,
    /// What is compared with the reference, in any of the same forms
    b: PathBuf,
    /// Up to four more, each of which is compared with the reference too
    more: Vec<PathBuf>,
    /// The folder with the hits and truth for a side that `run` did not write [default: those of the other side]
    #[arg(long)]
    input: Option<PathBuf>,
    /// The names of the sides in the plots [default: their paths]
    #[arg(long, value_name = "A,B")]
    labels: Option<String>,
    /// End with status 1 if the efficiency, the fake rate or the duplicate rate differ by more than LIMIT percentage
    /// points. FIGURE=0.5 limits one named figure instead, FIGURE=-0.5 only its fall, and FIGURE=+0.5 only its rise
    #[arg(long, value_name = "[FIGURE=]LIMIT", value_delimiter = ',')]
    threshold: Vec<Threshold>,
    /// Write the page to this file, with its numbers beside it as JSON
    #[arg(short, long, value_name = "FILE", default_value = "compare.html")]
    output: PathBuf,
    /// Print the page's numbers as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    overwrite: ForceOption,
    #[command(flatten)]
    criteria: CriteriaOption,
}

impl Compare {
    pub fn job(self) -> CompareJob {
        let count = 2 + self.more.len();
        CompareJob {
            sides: [self.a, self.b].into_iter().chain(self.more).collect(),
            input: self.input,
            labels: self.labels.map(|text| text.splitn(count, ',').map(|label| label.trim().to_owned()).collect()),
            thresholds: self.threshold,
            criteria: self.criteria.into(),
            output: self.output,
            force: self.overwrite.force,
        }
    }
}

#[derive(Args)]
pub struct Display {
    /// The folder that `run` wrote, or any hits that `reconstruct` can read
    #[arg(default_value = "helixa-out")]
    input: PathBuf,
    /// The folder that `reconstruct` wrote, or a file with another program's table `track_hits`. The hits are then read
    /// with the detector, the modules and the unit of that reconstruction
    #[arg(value_name = "RECO_DIR")]
    reconstruction: Option<PathBuf>,
    /// The number of the event to draw [default: the first]
    #[arg(long, value_name = "N")]
    event: Option<u64>,
    /// Write the page to this file [default: event-N.html]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The detector of the hits, as a preset or a TOML file [default: the one in the run.json of RECO_DIR, or else of INPUT]
    #[arg(long)]
    detector: Option<String>,
    /// A table with the exact position of every sensor [default: the table `modules` or `detectors` in INPUT or its parent]
    #[arg(long, value_name = "FILE")]
    modules: Option<PathBuf>,
    #[command(flatten)]
    columns: ColumnOptions,
    #[command(flatten)]
    overwrite: ForceOption,
    #[command(flatten)]
    criteria: CriteriaOption,
    #[command(flatten)]
    changes: ChangeOptions,
}

impl Display {
    pub fn job(self) -> Result<DisplayJob> {
        Ok(DisplayJob {
            input: self.input,
            reconstruction: self.reconstruction,
            event: self.event,
            detector: self.detector.map(Definition::Named),
            modules: self.modules,
            ignored_columns: self.columns.ignore_column,
            unit: self.columns.unit,
            changes: self.changes.parse()?,
            criteria: self.criteria.into(),
            output: self.output,
            force: self.overwrite.force,
        })
    }
}
