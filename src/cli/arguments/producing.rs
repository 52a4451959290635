//! The commands that write tables.

use std::path::PathBuf;

use clap::Args;
use helixa_analysis::align::Expectation;
use helixa_core::{Error, Result};
use helixa_io::events::given::GivenFile;

use super::groups::{CommonOptions, CriteriaOption, ForceOption, SampleOptions, SourceOptions, TableOptions};
use crate::config::Definition;
use crate::job::{AlignJob, Keep, OutputFolder, ReconstructJob, RunJob, SimulateJob};

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    sample: SampleOptions,
    /// The reconstruction stages and their settings, as a preset, a TOML file or `auto` [default: the detector's]
    #[arg(long)]
    chain: Option<String>,
    /// The folder that gets the simulation in `sim`, the reconstruction in `reco`, and `report.html`
    #[arg(short, long, value_name = "DIR", default_value = "helixa-out")]
    output: PathBuf,
    /// Print the figures, but do not draw the report
    #[arg(long, conflicts_with = "scan")]
    no_report: bool,
    /// Keep only the figures, the report and run.json. No hit or track then leaves the GPU, which is far quicker
    #[arg(long, conflicts_with = "events_per_file")]
    no_tables: bool,
    /// Also find secondary vertices and evaluate them, find unbiased residuals, or match tracks with particles, and write
    /// their tables
    #[arg(long = "keep", value_name = "TABLE", value_delimiter = ',', conflicts_with = "scan")]
    #[arg(value_parser = ["secondary_vertices", "residuals", "crossings", "matches"])]
    kept_tables: Vec<String>,
    /// Print the figures as JSON, with the events per second of the whole command
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    tables: TableOptions,
    /// Run once for each value of a setting, and write scan.html and scan.csv instead of the events. KEY can also be
    /// `detector`, `scenario` or `chain`, with presets or files as its values. Give it twice for a grid
    #[arg(long, value_name = "KEY=A,B,C", conflicts_with = "events_per_file")]
    pub scan: Vec<String>,
    #[command(flatten)]
    criteria: CriteriaOption,
    #[command(flatten)]
    common: CommonOptions,
}

impl Run {
    pub fn keep(&self) -> Keep {
        if self.no_tables { Keep::OnlyRunJson } else { Keep::Tables }
    }

    pub fn job(self) -> Result<(RunJob, OutputFolder)> {
        if self.no_tables && self.kept_tables.iter().any(|table| table == "matches") {
            return Err(Error::input("`--keep matches` writes a table, so it cannot go with `--no-tables`"));
        }
        let job = RunJob {
            sample: self.sample.into(),
            chain: self.chain.map(Definition::Named),
            changes: self.common.changes.parse()?,
            compute: self.common.compute(),
            criteria: self.criteria.into(),
            with_report: !self.no_report,
            keep: self.kept_tables,
        };
        Ok((job, self.tables.folder(self.output, &self.common)))
    }
}

#[derive(Args)]
pub struct Simulate {
    #[command(flatten)]
    sample: SampleOptions,
    /// The folder that gets the hits, the truth and run.json
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Write the fired pixels and strips as a table `cells`, in place of the hits
    #[arg(long)]
    cells: bool,
    #[command(flatten)]
    tables: TableOptions,
    #[command(flatten)]
    common: CommonOptions,
}

impl Simulate {
    pub fn job(self) -> Result<(SimulateJob, OutputFolder)> {
        let Self { sample, output, cells, tables, common } = self;
        let changes = common.changes.parse()?;
        let changes = if cells { changes.with("cells.enabled", true.into()) } else { changes };
        let job = SimulateJob { sample: sample.into(), changes, compute: common.compute() };
        Ok((job, tables.folder(output, &common)))
    }
}

#[derive(Args)]
pub struct Reconstruct {
    /// A file of hits or cells, or a folder with a table `hits` or `cells` or with ACTS's or TrackML's events. The
    /// chain `vertices` reads a table `tracks` instead
    pub input: PathBuf,
    #[command(flatten)]
    source: SourceOptions,
    /// The folder that gets the tracks, their hits, the vertices and run.json
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Also write these intermediate tables
    #[arg(long, value_name = "TABLE", value_delimiter = ',')]
    keep: Vec<String>,
    /// Start from your own scored edges, seeds or track candidates. Give doublets=FILE, seeds=FILE or track_hits=FILE
    #[arg(long, value_name = "TABLE=FILE", value_parser = GivenFile::parse)]
    from: Option<GivenFile>,
    /// Also write submission.csv, in the format of the TrackML challenge
    #[arg(long)]
    submission: bool,
    #[command(flatten)]
    tables: TableOptions,
    #[command(flatten)]
    common: CommonOptions,
}

impl Reconstruct {
    pub fn job(self) -> Result<(ReconstructJob, OutputFolder)> {
        let job = ReconstructJob {
            source: self.source.into(),
            changes: self.common.changes.parse()?,
            compute: self.common.compute(),
            keep: self.keep,
            from: self.from,
            from_table: None,
            submission: self.submission,
        };
        Ok((job, self.tables.folder(self.output, &self.common)))
    }
}

#[derive(Args)]
pub struct Align {
    /// A file of hits or cells, or a folder with such a table or with ACTS's or TrackML's events
    pub input: PathBuf,
    #[command(flatten)]
    source: SourceOptions,
    /// The folder that gets the table `modules` and the page alignment.html
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Use only this number of the first events [default: as many as hold 20 million hits]
    #[arg(long, value_name = "N")]
    events: Option<usize>,
    /// How far a module is typically off, in mm. Planes in a beam may be off by far more, since correlations shift them first
    #[arg(long, value_name = "MM", default_value_t = AlignJob::USUAL.shift)]
    shift: f64,
    /// How far a module is typically turned, in rad
    #[arg(long, value_name = "RAD", default_value_t = AlignJob::USUAL.rotation)]
    rotation: f64,
    /// Do not hold the tracks from collisions to the beam line, whose place may not be known
    #[arg(long)]
    free_beam: bool,
    /// Print the page's numbers as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    overwrite: ForceOption,
    #[command(flatten)]
    common: CommonOptions,
}

impl Align {
    pub fn job(self) -> Result<(AlignJob, OutputFolder)> {
        let Self { source, output, events, shift, rotation, free_beam, overwrite, common, .. } = self;
        let expectation = Expectation { shift, rotation, uses_beam: !free_beam };
        let job = AlignJob {
            source: source.into(),
            changes: common.changes.parse()?,
            compute: common.compute(),
            events,
            expectation,
        };
        Ok((job, OutputFolder { format: common.format, force: overwrite.force, ..OutputFolder::new(output) }))
    }
}
