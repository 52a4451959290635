//! `helixa tune`.

use std::path::PathBuf;
use std::time::Duration;

use helixa_core::gpu::GpuOptions;
use helixa_core::{Error, Result};

use super::arguments::{Common, Source, count_up_to, seconds};
use super::console;
use super::evaluate::CriteriaOptions;
use super::explain::read_labelled;
use super::resolve::Start;
use super::writing::{Overwrite, fingerprint_of, write_documents};
use helixa_analysis::evaluate::Criteria;
use helixa_analysis::page::{Page, number};
use helixa_analysis::tune::{
    Bound, Budget, CHAIN_FILE, Cost, Figures, PAGE_FILE, Store, Study, chain_target, check_journal,
};
use helixa_io::store::Lock;

/// By default, one event in so many is kept for the check.
const CHECK_ONE_IN: usize = 3;

#[derive(clap::Args)]
pub struct Tune {
    #[command(flatten)]
    source: Source,
    /// A setting of the chain: KEY=LOW:HIGH, KEY=A,B,C, or KEY for a third to three times its value
    #[arg(long, value_name = "KEY[=RANGE]", required = true)]
    vary: Vec<String>,
    /// Fakes in percent. Any limit may be a multiple of the start, such as 1.5x [default without other limits: 1x]
    #[arg(long, value_name = "LIMIT")]
    max_fake: Option<Bound>,
    /// Duplicates in percent
    #[arg(long, value_name = "LIMIT")]
    max_duplicate: Option<Bound>,
    /// Tracks per event, or seeds if the chain ends with those
    #[arg(long, value_name = "LIMIT")]
    max_count: Option<Bound>,
    /// Milliseconds per event, of one thread or of the GPU
    #[arg(long, value_name = "LIMIT")]
    max_time: Option<Bound>,
    /// The search ends with so many trials, those before a `--resume` included
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = count_up_to(100_000))]
    trials: usize,
    /// It starts no trial after so many seconds
    #[arg(long, value_parser = seconds)]
    seconds: Option<f64>,
    /// The last so many events are kept from the search, to check its result [default: a third]
    #[arg(long, value_name = "N", value_parser = count_up_to(u32::MAX.into()))]
    check_events: Option<usize>,
    /// The same seed gives the same trials, unless time is limited
    #[arg(long, value_name = "K", default_value_t = 1)]
    seed: u64,
    /// Go on from the trials in the output folder, also if that search has ended
    #[arg(long)]
    resume: bool,
    /// The folder for tuned.toml, tune.html and the trials
    #[arg(short, long, value_name = "DIR", default_value = "helixa-tune")]
    output: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    overwrite: Overwrite,
    #[command(flatten)]
    criteria: CriteriaOptions,
    #[command(flatten)]
    common: Common,
}

pub fn tune(arguments: &Tune) -> Result<()> {
    let Tune { source, common, output, .. } = arguments;
    let job = source.resolve(&common.changes)?;
    let criteria = arguments.criteria.resolve(Criteria::usual(job.starts_from == Start::TpcHits))?;
    let bounds = [arguments.max_fake, arguments.max_duplicate, arguments.max_count, arguments.max_time];
    let bounds = Cost::ALL.into_iter().zip(bounds).filter_map(|(cost, bound)| Some((cost, bound?))).collect();
    let study = Study::new((&job.chain, &job.detector), &arguments.vary, &criteria, bounds, arguments.seed)?;

    let (guard, _lock) = (arguments.overwrite.guard_of(source, &job), Lock::for_documents(output, "tune")?);
    guard.check(Page::targets(&output.join(PAGE_FILE))?.iter().chain([&chain_target(output)]))?;
    check_journal(output, &guard, arguments.resume)?;

    let events = read_labelled(source, &job)?;
    let kept = arguments.check_events.unwrap_or((events.len() / CHECK_ONE_IN).max(1));
    if kept >= events.len() {
        let cause = format!("it has {} events, and the check takes {kept}: none is left for the search", events.len());
        return Err(Error::input(cause).at(source.input.display()));
    }
    let resources = common.resources(&job.chain, GpuOptions::default())?;
    let budget = Budget { trials: arguments.trials, time: arguments.seconds.map(Duration::from_secs_f64) };
    let bar = console::progress(budget.trials).with_style(
        indicatif::ProgressStyle::with_template("{bar:40} {pos}/{len} trials, {eta} left")
            .expect("the template is valid"),
    );
    let progress = |trials: usize, best: Option<&Figures>| {
        bar.set_position(trials as u64);
        if let Some(best) = best {
            let costs = Cost::ALL.map(|cost| format!("{} {}", cost.name(), number(cost.of(best)))).join(", ");
            let efficiency = number(best.efficiency().percent().unwrap_or(0.0));
            bar.suspend(|| console::message(format!("trial {}: efficiency {efficiency}, {costs}", trials - 1)));
        }
    };
    let store = Store {
        folder: output,
        guard: &guard,
        resume: arguments.resume,
        fingerprint: fingerprint_of(&guard, resources.placement.gpu.as_deref(), common),
        on_resume: &|trials| {
            bar.suspend(|| {
                console::message(format!("resuming the search in {} after {trials} trials", output.display()))
            });
        },
    };
    let outcome = study.run(events.split_at(events.len() - kept), &resources, &store, &budget, progress)?;
    drop(bar);

    write_documents(&guard, outcome.documents(output)?)?;
    outcome.tidy();
    outcome.warnings().iter().for_each(|warning| console::message(format!("warning: {warning}")));
    let [chain, page] = [CHAIN_FILE, PAGE_FILE].map(|name| output.join(name).display().to_string());
    let text = || format!("{}\nWrote {chain} and {page}.\n", outcome.text());
    console::print(if arguments.json { format!("{:#}\n", outcome.page().json()) } else { text() })?;
    if outcome.is_within_limits() {
        Ok(())
    } else {
        Err(Error::failure("no trial is within the limits; the nearest was written"))
    }
}
