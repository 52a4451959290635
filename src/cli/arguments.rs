//! The arguments as typed.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::OnceLock;

use clap::builder::{PossibleValue, RangedU64ValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};

use super::bench::{DEFAULT_MEGABYTES, MAX_MEGABYTES};
use super::writing::Writing;
use super::{compare, completions, display, evaluate, explain, profile, scan, tune};
use crate::Program;
use helixa_core::engine::MAX_BATCH;
use helixa_io::events::given::GivenFile;
use helixa_io::events::unit::Unit;
use helixa_io::format::Format;

pub const DEFAULT_DETECTOR: &str = "cms-pixel";
const MAX_THREADS: u64 = 4096;
const MAX_SECONDS: f64 = 1e6;
/// The most MiB that are within 4 GB.
const DEFAULT_GPU_MEBIBYTES: usize = 4_000_000_000 >> 20;

pub fn count_up_to(most: u64) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=most)
}

pub fn seconds(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|&value| value > 0.0 && value <= MAX_SECONDS)
        .ok_or_else(|| format!("expected seconds above 0, up to {MAX_SECONDS}"))
}

/// Simulates particle collisions, and reconstructs tracks and vertices on any GPU or none.
///
/// Units are mm, GeV, T and rad. `helixa config` lists the presets.
#[derive(Parser)]
#[command(name = "helixa", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Simulate, reconstruct and evaluate, and print physics and stage times
    Run(Run),
    /// Write simulated hits and their truth
    Simulate(Simulate),
    /// Find tracks and vertices in files of hits
    Reconstruct(Reconstruct),
    /// Compare a reconstruction with the truth of its input
    Evaluate(evaluate::Evaluate),
    /// Measure throughput, from hits in host memory to tracks and vertices in host memory
    Bench(Bench),
    /// Show where time and memory go, and find the best schedule
    Profile(profile::Profile),
    /// Name the cut that lost each missed particle
    Explain(explain::Explain),
    /// Optimise settings on events with truth
    Tune(tune::Tune),
    /// Overlay two reconstructions
    Compare(compare::Compare),
    /// Draw one event
    Display(display::Display),
    /// List the presets, or print one as TOML to start from
    Config(Show),
    /// List the GPUs, and say which backend `auto` takes
    Devices,
    /// Print a script of completions for a shell
    Completions(completions::Completions),
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub events: Events,
    /// A preset or a TOML file [default: the detector's]
    #[arg(long)]
    pub chain: Option<String>,
    /// The folder for `sim`, `reco` and `report.html`
    #[arg(short, long, value_name = "DIR", default_value = "helixa-out")]
    pub output: PathBuf,
    /// Write no report
    #[arg(long, conflicts_with = "scan")]
    pub no_report: bool,
    #[command(flatten)]
    pub writing: Writing,
    #[command(flatten)]
    pub scan: scan::Scan,
    #[command(flatten)]
    pub criteria: evaluate::CriteriaOptions,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Simulate {
    #[command(flatten)]
    pub events: Events,
    #[arg(short, long, value_name = "DIR")]
    pub output: PathBuf,
    #[command(flatten)]
    pub writing: Writing,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Reconstruct {
    #[command(flatten)]
    pub source: Source,
    #[arg(short, long, value_name = "DIR")]
    pub output: PathBuf,
    /// Also write these intermediate tables
    #[arg(long, value_name = "TABLE", value_delimiter = ',')]
    pub keep: Vec<Kept>,
    /// Start from your own seeds or track candidates: seeds=FILE or track_hits=FILE
    #[arg(long, value_name = "TABLE=FILE", value_parser = GivenFile::parse)]
    pub from: Option<GivenFile>,
    /// Also write submission.csv, in the form of the TrackML challenge
    #[arg(long)]
    pub submission: bool,
    #[command(flatten)]
    pub writing: Writing,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kept {
    Doublets,
    Seeds,
    Links,
    /// A table of a user's stage.
    Own(&'static str),
}

impl Kept {
    /// Each once. Only a command of a user's [`Program`] can have any, so no memory is lost over time.
    pub fn own_among(kept: &[Self]) -> &'static [&'static str] {
        let names = kept.iter().filter_map(|table| if let Self::Own(name) = table { Some(*name) } else { None });
        Vec::from_iter(BTreeSet::from_iter(names)).leak()
    }
}

impl ValueEnum for Kept {
    fn value_variants<'a>() -> &'a [Self] {
        const OURS: [Kept; 3] = [Kept::Doublets, Kept::Seeds, Kept::Links];
        static ALL: OnceLock<Vec<Kept>> = OnceLock::new();
        let Some(program) = Program::running() else { return &OURS };
        ALL.get_or_init(|| OURS.into_iter().chain(program.tables.iter().copied().map(Self::Own)).collect())
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(match self {
            Self::Doublets => "doublets",
            Self::Seeds => "seeds",
            Self::Links => "links",
            Self::Own(name) => name,
        }))
    }
}

#[derive(Args)]
pub struct Bench {
    #[command(flatten)]
    pub source: Source,
    /// How long to measure, after the warm-up
    #[arg(long, default_value_t = 5.0, value_parser = seconds)]
    pub seconds: f64,
    /// The events are copied until they fill so much memory
    #[arg(long, default_value_t = DEFAULT_MEGABYTES, value_parser = count_up_to(MAX_MEGABYTES))]
    pub megabytes: usize,
    /// Time each GPU kernel instead of each stage
    #[arg(long)]
    pub kernels: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Show {
    /// A preset of any kind
    #[arg(conflicts_with_all = ["scenario", "chain"])]
    pub preset: Option<String>,
    /// Print this detector, or check the chain against it
    #[arg(long)]
    pub detector: Option<String>,
    /// Print this scenario
    #[arg(long, conflicts_with = "chain")]
    pub scenario: Option<String>,
    /// Print this chain
    #[arg(long)]
    pub chain: Option<String>,
    #[command(flatten)]
    pub changes: Changes,
}

/// Which events to simulate.
#[derive(Args)]
pub struct Events {
    /// A preset or a TOML file
    #[arg(long, default_value = DEFAULT_DETECTOR)]
    pub detector: String,
    /// Exact sensor planes, in place of those that the detector lays out
    #[arg(long, value_name = "FILE")]
    pub modules: Option<PathBuf>,
    /// A preset or a TOML file
    #[arg(long, default_value = "ttbar-pu50")]
    pub scenario: String,
    /// How many events
    #[arg(long, value_name = "N", default_value_t = 100)]
    pub events: u32,
    /// The number of the first
    #[arg(long, value_name = "M", default_value_t = 0, value_parser = clap::value_parser!(u64).range(..1 << 63))]
    pub first_event: u64,
    /// With its number, this decides an event
    #[arg(long, value_name = "K", default_value_t = 1)]
    pub seed: u64,
}

/// What to reconstruct, and how.
#[derive(Args, Debug)]
pub struct Source {
    /// A folder with a table `hits` or with ACTS's or TrackML's events, or one such file. The chain `vertices` reads `tracks`
    pub input: PathBuf,
    /// A preset or a TOML file [default: the one in INPUT's run.json]
    #[arg(long)]
    pub detector: Option<String>,
    /// Exact sensor planes [default: the table `modules` or `detectors` in INPUT or its parent]
    #[arg(long, value_name = "FILE")]
    pub modules: Option<PathBuf>,
    /// A preset or a TOML file [default: the detector's]
    #[arg(long)]
    pub chain: Option<String>,
    /// Skip this column of the hits without a word, even if it seems to be a misspelt one
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub ignore_column: Vec<String>,
    /// The unit of the input's lengths and errors. Truth and results are always in mm [default: mm]
    #[arg(long, value_parser = unit)]
    pub unit: Option<Unit>,
}

#[derive(Args)]
pub struct Changes {
    /// A TOML file of settings to change
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Change one setting, such as walk.min_hits=4
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Backend {
    /// A hardware GPU if there is one, else the CPU
    Auto,
    /// The best GPU, even one in software
    Gpu,
    Cpu,
}

#[derive(Args)]
pub struct Common {
    #[arg(long, value_enum, default_value_t = Backend::Auto)]
    pub backend: Backend,
    /// Take this GPU of those that `helixa devices` lists, counted from 0 [default: the first]
    #[arg(long, value_name = "N")]
    pub device: Option<usize>,
    /// Keep these stages on the CPU, and run the others on the GPU
    #[arg(long, value_name = "STAGE", value_delimiter = ',')]
    pub on_cpu: Vec<String>,
    /// CPU threads [default: all cores]
    #[arg(long, value_name = "N", value_parser = count_up_to(MAX_THREADS))]
    pub threads: Option<usize>,
    /// Events in a batch [default: 1 on the CPU, and on a GPU what suits it and the events]
    #[arg(long, value_name = "N", value_parser = count_up_to(MAX_BATCH as u64))]
    pub batch: Option<usize>,
    /// Batches that a GPU works on at once [default: what suits it, the cores and the events]
    #[arg(long, value_name = "N", value_parser = count_up_to(64))]
    pub in_flight: Option<usize>,
    /// GPU memory for all batches in flight. They shrink to fit, down to one event alone
    #[arg(long, value_name = "MIB", default_value_t = DEFAULT_GPU_MEBIBYTES, value_parser = count_up_to(1 << 24))]
    pub gpu_memory: usize,
    /// Keep wgpu's loop and division guards in the kernels
    #[arg(long)]
    pub shader_checks: bool,
    /// The format of the files that are written
    #[arg(long, value_parser = format, default_value = "parquet")]
    pub format: Format,
    #[command(flatten)]
    pub changes: Changes,
}

pub fn unit(text: &str) -> Result<Unit, &'static str> {
    [Unit::Mm, Unit::Cm, Unit::M].into_iter().find(|unit| unit.to_string() == text).ok_or("possible values: mm, cm, m")
}

fn format(text: &str) -> Result<Format, &'static str> {
    [Format::Parquet, Format::Csv]
        .into_iter()
        .find(|format| format.suffix() == text)
        .ok_or("possible values: parquet, csv")
}
