//! The groups of options that several commands share.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use helixa_core::Result;
use helixa_io::format::Format;
use helixa_io::unit::Unit;

use crate::config::{Changes, DEFAULT_DETECTOR, DEFAULT_SCENARIO, Definition};
use crate::job::choices::{BACKENDS, Choices, FORMATS, UNITS};
use crate::job::{Backend, Compute, CriteriaChoice, DEFAULT_GPU_MEBIBYTES, OutputFolder, Sample, Source};

/// Lets clap list, complete and check the words of an option.
pub fn one_of<T: Copy + Send + Sync>(choices: &'static Choices<T>) -> impl TypedValueParser<Value = T> {
    let words = choices.words.iter().map(|&(word, _, meaning)| match meaning {
        "" => PossibleValue::new(word),
        meaning => PossibleValue::new(word).help(meaning),
    });
    PossibleValuesParser::new(words).try_map(|word| choices.parse(&word))
}

#[derive(Args)]
pub struct SampleOptions {
    /// The detector to simulate, as a preset or a TOML file
    #[arg(long, default_value = DEFAULT_DETECTOR)]
    detector: String,
    /// A table with the exact position of every sensor, in place of the layout that the detector describes
    #[arg(long, value_name = "FILE")]
    modules: Option<PathBuf>,
    /// What collides and which physics is simulated, as a preset or a TOML file. ttbar-pu50 gives way to
    /// fixed-target on a target, and to test-beam in a parallel beam
    #[arg(long, default_value = DEFAULT_SCENARIO)]
    scenario: String,
    /// The number of events to simulate
    #[arg(long, value_name = "N", default_value_t = Sample::default().events)]
    events: u32,
    /// The number of the first event. Jobs with the same seed and different ranges of events make one sample
    #[arg(long, value_name = "M", default_value_t = Sample::default().first_event)]
    first_event: u64,
    /// The random seed. In one version of helixa, the same seed and event number give the same event
    #[arg(long, value_name = "K", default_value_t = Sample::default().seed)]
    seed: u64,
}

impl From<SampleOptions> for Sample {
    fn from(SampleOptions { detector, modules, scenario, events, first_event, seed }: SampleOptions) -> Self {
        let (detector, scenario) = (Definition::Named(detector), Definition::Named(scenario));
        Self { detector, modules, scenario, events, first_event, seed }
    }
}

#[derive(Args)]
pub struct SourceOptions {
    /// The detector of the hits, as a preset or a TOML file [default: the one in INPUT's run.json]
    #[arg(long)]
    detector: Option<String>,
    /// A table with the exact position of every sensor [default: the table `modules` or `detectors` in INPUT or its parent]
    #[arg(long, value_name = "FILE")]
    modules: Option<PathBuf>,
    /// The reconstruction stages and their settings, as a preset, a TOML file or `auto` [default: the detector's]
    #[arg(long)]
    chain: Option<String>,
    #[command(flatten)]
    columns: ColumnOptions,
}

impl From<SourceOptions> for Source {
    fn from(options: SourceOptions) -> Self {
        Self {
            detector: options.detector.map(Definition::Named),
            modules: options.modules,
            chain: options.chain.map(Definition::Named),
            ignored_columns: options.columns.ignore_column,
            unit: options.columns.unit,
        }
    }
}

#[derive(Args)]
pub struct ColumnOptions {
    /// Do not read this column of the hits, even if helixa knows its name or takes it for a misspelt one
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub ignore_column: Vec<String>,
    /// The unit of the positions and uncertainties in INPUT. Truth and results are always in mm [default: mm]
    #[arg(long, value_parser = one_of(&UNITS))]
    pub unit: Option<Unit>,
}

#[derive(Args)]
pub struct ChangeOptions {
    /// A TOML file of settings that override those of the detector, the scenario or the chain
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Change one setting, such as doublets.min_pt=0.35. It can be repeated, and `helixa config PRESET` explains the keys
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
}

impl ChangeOptions {
    pub fn parse(&self) -> Result<Changes> {
        let mut changes = Changes { file: self.config.clone(), assignments: Vec::new() };
        self.set.iter().try_for_each(|assignment| changes.assign(assignment))?;
        Ok(changes)
    }
}

#[derive(Args)]
pub struct CommonOptions {
    /// Where the stages run
    #[arg(long, value_parser = one_of(&BACKENDS), default_value = "auto")]
    backend: Backend,
    /// Use this GPU among those that `helixa devices` lists, counted from 0 [default: the first that is allotted]
    #[arg(long, value_name = "N")]
    device: Option<usize>,
    /// Run these stages on the CPU while the others run on the GPU
    #[arg(long, value_name = "STAGE", value_delimiter = ',')]
    on_cpu: Vec<String>,
    /// The number of CPU threads [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// The number of events that are processed together. Results do not depend on it [default: 1 on the CPU, and on a GPU enough to fill it]
    #[arg(long, value_name = "N")]
    batch: Option<usize>,
    /// The number of batches that are on their way through the GPU at once, so that copying overlaps with computing [default: up to 3]
    #[arg(long, value_name = "N")]
    in_flight: Option<usize>,
    /// The GPU memory in MiB that all those batches may use together. Batches shrink to fit, down to a single event
    #[arg(long, value_name = "MIB", default_value_t = DEFAULT_GPU_MEBIBYTES)]
    gpu_memory: usize,
    /// Guard the GPU kernels against endless loops and division by zero. This is slower, and helps in debugging a stage
    #[arg(long)]
    shader_checks: bool,
    /// The file format of the tables that are written
    #[arg(long, value_parser = one_of(&FORMATS), default_value = "parquet")]
    pub format: Format,
    #[command(flatten)]
    pub changes: ChangeOptions,
}

impl CommonOptions {
    pub fn compute(&self) -> Compute {
        Compute {
            backend: self.backend,
            device: self.device,
            on_cpu: self.on_cpu.clone(),
            threads: self.threads,
            batch: self.batch,
            in_flight: self.in_flight,
            gpu_mebibytes: self.gpu_memory,
            shader_checks: self.shader_checks,
        }
    }
}

#[derive(Args)]
pub struct ForceOption {
    /// Replace files that are in the way, and do not keep earlier results. The input is never replaced
    #[arg(long)]
    pub force: bool,
}

#[derive(Args)]
pub struct TableOptions {
    /// Split each table into files of N events, named TABLE/part-000000.parquet and so on
    #[arg(long, value_name = "N")]
    events_per_file: Option<usize>,
    #[command(flatten)]
    overwrite: ForceOption,
}

impl TableOptions {
    pub fn folder(&self, path: PathBuf, common: &CommonOptions) -> OutputFolder {
        OutputFolder { path, format: common.format, events_per_file: self.events_per_file, force: self.overwrite.force }
    }
}

#[derive(Args)]
pub struct CriteriaOption {
    /// Which particles count towards the efficiency, and when a track has found one. Give cms, acts, trackml, alice,
    /// planes or all, or changes such as min_pt=0.5,purity=1, or both [default: cms, alice in a TPC, and planes for the chains of planes]
    #[arg(long, value_name = "PRESET,KEY=VALUE", value_delimiter = ',')]
    criteria: Vec<String>,
}

impl From<CriteriaOption> for CriteriaChoice {
    fn from(option: CriteriaOption) -> Self {
        Self(option.criteria)
    }
}
