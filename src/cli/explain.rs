//! `helixa explain`, and the reading of events with their truth that `tune` shares with it.

use std::path::PathBuf;

use helixa_core::Result;

use super::arguments::{Changes, Source, count_up_to};
use super::console;
use super::evaluate::CriteriaOptions;
use super::resolve::{Job, Start};
use super::writing::{Overwrite, write_documents};
use crate::config::Config;
use helixa_analysis::evaluate::Criteria;
use helixa_analysis::explain::{self, Explanation, Labelled, Product};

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
    overwrite: Overwrite,
    #[command(flatten)]
    criteria: CriteriaOptions,
    #[command(flatten)]
    changes: Changes,
}

pub fn explain(arguments: &Explain) -> Result<()> {
    let job = arguments.source.resolve(&arguments.changes)?;
    let criteria = arguments.criteria.resolve(Criteria::usual(job.starts_from == Start::TpcHits))?;
    let guard = arguments.overwrite.guard_of(&arguments.source, &job);
    if let Some(folder) = &arguments.output {
        guard.check(&Explanation::empty_tables().map(|table| table.document(folder).0))?;
    }
    let mut events = read_labelled(&arguments.source, &job)?;
    events.truncate(arguments.events.unwrap_or(usize::MAX));
    let threads = arguments.threads.unwrap_or_else(helixa_core::context::Threads::all_cores);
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
        write_documents(&guard, tables.map(|table| table.document(folder)).into())?;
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
        Start::TpcHits => {
            Labelled::join(&source.input, source.read_tpc_hits(job)?, &job.detector, crate::cli::console::context())
        }
        _ => Labelled::join(&source.input, source.read_hits(job)?, &job.detector, crate::cli::console::context()),
    }
}
