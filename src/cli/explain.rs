//! `helixa explain`, and the reading of events with their truth that `tune` shares with it.

use std::path::{Path, PathBuf};

use helixa_core::{Error, Result};

use super::arguments::{Changes, Source, count_up_to};
use super::console;
use super::evaluate::CriteriaOptions;
use super::resolve::{Job, Start};
use crate::config::Config;
use crate::evaluate::Criteria;
use crate::explain::{self, Labelled, Product};
use crate::io::{cannot_write, pool};
use crate::page::Table;

#[derive(clap::Args)]
pub struct Explain {
    #[command(flatten)]
    source: Source,
    /// Only the first so many events [default: all]
    #[arg(long, value_name = "N", value_parser = count_up_to(u32::MAX.into()))]
    events: Option<usize>,
    /// How many missed particles the text lists
    #[arg(long, value_name = "N", default_value_t = 20, conflicts_with = "json")]
    list: usize,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Also write losses.csv, cuts.csv and missed.csv into this folder
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// CPU threads [default: all cores]
    #[arg(long, value_name = "N", value_parser = count_up_to(4096))]
    threads: Option<usize>,
    /// The cuts are followed on the CPU
    #[arg(long, value_parser = ["auto", "cpu"])]
    backend: Option<String>,
    #[command(flatten)]
    criteria: CriteriaOptions,
    #[command(flatten)]
    changes: Changes,
}

pub fn explain(arguments: &Explain) -> Result<()> {
    let job = arguments.source.resolve(&arguments.changes)?;
    let criteria = arguments.criteria.resolve(Criteria::usual(job.starts_from == Start::TpcHits))?;
    let mut events = read_labelled(&arguments.source, &job)?;
    events.truncate(arguments.events.unwrap_or(usize::MAX));
    let threads = arguments.threads.unwrap_or_else(pool::all_cores);
    let progress = console::progress(events.len());
    // It may well be the changes that make the chain valid.
    let name = arguments.source.chain.as_ref().unwrap_or(&job.detector.description.chain);
    let unchanged = Config::default().chain(name, &job.detector).ok();
    let explanation =
        explain::explain((&job.chain, &job.detector), unchanged.as_ref(), &criteria, &events, threads, || {
            progress.inc(1)
        })?;
    drop(progress);
    if let Some(folder) = &arguments.output {
        let tables = [explanation.losses_table(), explanation.cuts_table(true), explanation.missed_table(usize::MAX)];
        tables.iter().try_for_each(|table| write_csv(folder, table))?;
    }
    console::print(if arguments.json {
        format!("{:#}\n", explanation.json())
    } else {
        explanation.text(arguments.list)
    })
}

pub fn read_labelled(source: &Source, job: &Job) -> Result<Vec<Labelled>> {
    Product::of(&job.chain.schedule(&job.detector)?)?;
    match job.starts_from {
        Start::TpcHits => Labelled::join(&source.input, source.read_tpc_hits(job)?, &job.detector),
        _ => Labelled::join(&source.input, source.read_hits(job)?, &job.detector),
    }
}

/// Writes `NAME.csv`. It replaces only a file with the same first columns; a scan's later ones vary.
pub fn write_csv(folder: &Path, table: &Table) -> Result<()> {
    const TELLING_COLUMNS: usize = 4;
    let (path, text) = (folder.join(format!("{}.csv", table.name)), table.csv());
    let start = text.split_inclusive([',', '\n']).take(TELLING_COLUMNS).collect::<String>();
    if std::fs::read(&path).is_ok_and(|old| !old.is_empty() && !old.starts_with(start.as_bytes())) {
        return Err(Error::input("this is here already, and is not from an earlier run; choose another folder")
            .at(path.display()));
    }
    let written = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&path, text));
    written.map_err(|error| cannot_write(&path, error))
}
