//! `reconstruct`: tracks and vertices from hits.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::panic::resume_unwind;
use std::path::absolute;
use std::time::{Duration, Instant};

use helixa_analysis::bench::peak_memory_bytes;
use helixa_analysis::layers::LayerStudy;
use helixa_analysis::page::{Page, count_of};
use helixa_core::context::{Context, Messages};
use helixa_core::engine::{Engine, Load};
use helixa_core::export::Export;
use helixa_core::gpu::GpuOptions;
use helixa_core::schedule::Slot;
use helixa_core::table::Table;
use helixa_core::{Error, Result};
use helixa_io::dataset::Dataset;
use helixa_io::events::given::{GivenFile, GivenTable};
use helixa_io::events::truth::has_truth;
use helixa_io::events::{labels, modules};
use helixa_io::format::memory::{MemoryTable, Place};
use helixa_io::pool::bundles;
use helixa_io::run_json::{Contents, RunInfo};
use helixa_io::store::{self, Destination, Folder};
use helixa_io::stream::{Reader, Stream};
use serde::{Deserialize, Serialize};

use super::chain_input::ChainInput;
use super::checkpoints::Resumable;
use super::checks::{InputChecks, Survey, Surveyor};
use super::compute::Compute;
use super::environment::Environment;
use super::evaluate::write_report_if_possible;
use super::output::{OutputFolder, tell_of_earlier_results};
use super::reconstructed::{Outline, Reconstructed};
use super::run_folder::{LAYERS_PAGE, reports_on};
use super::source::{DOCUMENTS, Prepared, Source, Start};
use super::totals::Totals;
use super::warnings::{HitSource, conclude, warn_of_empty_events};
use crate::config::Changes;
use crate::export::{Exports, MATCHES};

#[derive(Clone, Default)]
pub struct ReconstructJob {
    pub source: Source,
    pub changes: Changes,
    pub compute: Compute,
    /// Intermediate tables that are wanted too.
    pub keep: Vec<String>,
    /// The user's own seeds or track candidates. With an input in memory, the path may name one of its tables.
    pub from: Option<GivenFile>,
    /// The rows of `from`, if they are in memory. Its path then only names them.
    pub from_table: Option<MemoryTable>,
    /// Adds a table in the form of the TrackML challenge.
    pub submission: bool,
}

#[derive(Clone, Debug)]
pub struct ReconstructOutcome {
    pub events: u64,
    /// The rows of each table that was written.
    pub rows: BTreeMap<String, usize>,
    /// If residuals were kept, the table of each layer's efficiency and resolution as text.
    pub layers: Option<String>,
}

/// Takes the events of an input. It must start afresh if it is called again, which happens if they are out of order.
pub(super) type Consumer<'a> = &'a mut dyn FnMut(Stream<ChainInput>) -> Result<()>;

impl ReconstructJob {
    /// Streams the results into a folder. [`MemoryReconstructor`](super::MemoryReconstructor) keeps them in memory.
    pub fn to_folder(
        &self,
        input: Dataset,
        folder: &OutputFolder,
        environment: &Environment,
    ) -> Result<ReconstructOutcome> {
        let start = Instant::now();
        let environment = &self.compute.enter(environment)?;
        // The input may be in that folder too.
        store::recover(&folder.path)?;
        let prepared = self.prepare(input, environment)?;
        let exports = with_truth_of(self.exports(&prepared, environment)?, input)?;
        let mut outline = Outline::new(&prepared.chain, &prepared.detector, &exports)?;
        let of_input = input.info()?;
        self.describe(&mut outline.info, of_input.as_ref());
        let guard = prepared.guard(input, folder.force).reading(self.from.iter().map(|file| &file.path));
        let tables = Folder { name: "", contents: Contents::Reconstruction, examples: outline.examples.clone() };
        let destination = folder.claim(vec![tables], guard, environment)?;
        let checks = InputChecks::start(&prepared, &outline.info, of_input.as_ref(), environment.messages());
        FolderRun { job: self, input, prepared: &prepared, checks, exports, outline, destination, environment, start }
            .run()
    }

    pub(super) fn prepare(&self, input: Dataset, environment: &Environment) -> Result<Prepared> {
        let config = environment.config(&self.changes, &DOCUMENTS)?;
        let config = config.starting_from(self.from.as_ref().map(|file| file.given)).keeping(&self.keep);
        self.source.prepare(input, config, environment)
    }

    pub(super) fn exports(&self, prepared: &Prepared, environment: &Environment) -> Result<Exports> {
        if self.from.is_some() && self.keep.iter().any(|table| table == MATCHES) {
            return Err(Error::input("`--keep matches` cannot go with `--from`, beside which no truth is read"));
        }
        if self.from.is_some() && self.keep.iter().any(|table| table == "doublets") {
            return Err(Error::input(
                "`--from` takes the place of the stage that makes the table of `--keep doublets`",
            ));
        }
        if self.from.is_some() && prepared.start == Start::Cells {
            return Err(Error::input(
                "`--from` names hits, so it needs an input of hits; `--keep hits` writes those of cells",
            ));
        }
        let schedule = prepared.chain.schedule(&prepared.detector)?;
        self.keep.iter().try_for_each(|table| check_kept(table, schedule.exports(), environment))?;
        Exports::new(&schedule, &self.keep, self.submission)
    }

    /// Notes where the input came from, and what it takes to read it again.
    pub(super) fn describe(&self, info: &mut RunInfo, of_input: Option<&RunInfo>) {
        if let Some(of_input) = of_input {
            info.descend_from(of_input);
        }
        let modules = self.source.modules.as_ref().and_then(|path| absolute(modules::table_at(path).ok()?).ok());
        info.modules = modules.map(|path| path.display().to_string());
        info.ignored_columns.clone_from(&self.source.ignored_columns);
        info.unit = self.source.unit;
        info.from = self.from.as_ref().map(|file| format!("{}={}", file.given.name(), file.path.display()));
    }

    /// Reads whatever the chain starts from, and gives it to `consume`.
    pub(super) fn stream(
        &self,
        input: Dataset,
        prepared: &Prepared,
        exports: &Exports,
        context: &Context,
        consume: Consumer,
    ) -> Result<()> {
        if let Some(file) = &self.from {
            let hits = prepared.hits(input, context)?;
            let consume = |stream: Stream<_>| consume(stream.map(|_, joined| ChainInput::joined(joined)));
            let on_whole = |why: &str| tell_of_reading_whole(why, input, &context.messages);
            let table = users_table(file, self.from_table.as_ref(), input, context);
            return table.join(&hits, &prepared.detector, consume, on_whole);
        }
        let with_truth = exports.needs_truth() && has_truth(input)?;
        match prepared.start {
            Start::Cells => stream_alone(&prepared.cells(input, context)?, input, context, consume),
            Start::Hits if with_truth => stream_with_truth(&prepared.hits(input, context)?, input, context, consume),
            Start::Hits => stream_alone(&prepared.hits(input, context)?, input, context, consume),
            Start::TpcHits if with_truth => {
                stream_with_truth(&prepared.tpc_hits(input, context)?, input, context, consume)
            }
            Start::TpcHits => stream_alone(&prepared.tpc_hits(input, context)?, input, context, consume),
            Start::Tracks => stream_alone(&prepared.tracks(input, context)?, input, context, consume),
        }
    }
}

/// Refuses a table of `--keep` that the chain does not offer, and says what would work.
fn check_kept(table: &str, offered: &[Export], environment: &Environment) -> Result<()> {
    if table == MATCHES || offered.iter().any(|export| export.file == table) {
        return Ok(());
    }
    if ["hits", "hit_cells"].contains(&table) {
        return Err(Error::input(format!("`--keep {table}` writes what is made of cells, and this input has none")));
    }
    let mut message = format!("`--keep {table}` needs a chain that makes {table}");
    if let Some(preset) = environment.config(&Changes::default(), &[])?.chains_that_make(table).first() {
        message += &format!(", such as `{preset}`");
    }
    let available: BTreeSet<_> = offered.iter().filter_map(Export::keep_name).collect();
    let quoted: Vec<_> = available.iter().map(|name| format!("`{name}`")).collect();
    let choice = if quoted.is_empty() { "none".to_owned() } else { quoted.join(" or ") };
    Err(Error::input(format!("{message}. This chain has no table `{table}`, and can keep {choice}")))
}

/// Some exported columns are there only if the input has truth.
pub(super) fn with_truth_of(exports: Exports, input: Dataset) -> Result<Exports> {
    let with_truth = exports.needs_truth() && has_truth(input)?;
    exports.with_truth(with_truth)
}

fn users_table<'a>(
    file: &GivenFile,
    in_memory: Option<&'a MemoryTable>,
    input: Dataset<'a>,
    context: &Context,
) -> GivenTable<'a> {
    let in_input = match (input, file.path.to_str()) {
        (Dataset::Memory(tables), Some(name)) => tables.table(name),
        _ => None,
    };
    let on_disk = file.table(&context.threads);
    match in_memory.or(in_input) {
        Some(table) => GivenTable { place: Place::Memory(table), ..on_disk },
        None => on_disk,
    }
}

fn stream_alone<T: Table>(reader: &Reader<T>, input: Dataset, context: &Context, consume: Consumer) -> Result<()> {
    let on_whole = || tell_of_reading_whole("the events are not in ascending order", input, &context.messages);
    reader.stream(|stream| consume(stream.map(|_, table| ChainInput::new(table, None))), on_whole)
}

fn stream_with_truth<T: Table>(reader: &Reader<T>, input: Dataset, context: &Context, consume: Consumer) -> Result<()> {
    let on_whole = || tell_of_reading_whole("hits and truth cannot be read in step", input, &context.messages);
    let consume = |stream: Stream<_>| consume(stream.map(|_, (table, truth)| ChainInput::new(table, truth)));
    labels::stream(reader, input, context, consume, on_whole)
}

fn tell_of_reading_whole(why: &str, input: Dataset, messages: &Messages) {
    if input.path().is_some() {
        messages.status(format!("{why}, so the input is read whole into memory"));
    }
}

/// A reconstruction into a folder.
struct FolderRun<'a> {
    job: &'a ReconstructJob,
    input: Dataset<'a>,
    prepared: &'a Prepared,
    checks: InputChecks<'a>,
    exports: Exports,
    outline: Outline,
    destination: Destination,
    environment: &'a Environment,
    start: Instant,
}

/// What the events so far have given.
#[derive(Serialize, Deserialize)]
struct Sums {
    totals: Totals,
    survey: Survey,
    #[serde(default)]
    layers: LayerStudy,
    rows: BTreeMap<String, usize>,
}

impl FolderRun<'_> {
    /// Opens the backend and compiles its kernels while the first events are read.
    fn run(&self) -> Result<ReconstructOutcome> {
        let mut outcome = None;
        std::thread::scope(|scope| {
            let opening = scope.spawn(|| self.open_engine());
            let mut engine = LazyCell::new(|| opening.join().unwrap_or_else(|panic| resume_unwind(panic)));
            let mut pass = 0;
            self.job.stream(self.input, self.prepared, &self.exports, &self.environment.context, &mut |mut stream| {
                pass += 1;
                let (hits_per_event, events) = stream.foresee()?;
                let engine = (*engine).as_mut().map_err(|error| error.clone())?;
                outcome = Some(self.write(engine, stream, Load { hits_per_event, events, is_streamed: true }, pass)?);
                Ok(())
            })
        })?;
        Ok(outcome.expect("a stream that ends well was consumed"))
    }

    fn open_engine(&self) -> Result<Engine> {
        let Prepared { chain, detector, .. } = self.prepared;
        let resources = self.job.compute.open(chain, GpuOptions::default(), self.environment)?;
        let mut engine = resources.engine(chain, detector, &self.outline.tables)?;
        engine.compile()?;
        Ok(engine)
    }

    /// A second `pass` follows one that was given up because the events were out of order.
    fn write(
        &self,
        engine: &mut Engine,
        stream: Stream<ChainInput>,
        load: Load,
        pass: u32,
    ) -> Result<ReconstructOutcome> {
        let messages = self.environment.messages();
        let input = self.input.path().and_then(|path| path.canonicalize().ok());
        let reads_memory = self.input.path().is_none() || self.job.from_table.is_some();
        let fingerprint = (self.job.compute.fingerprint(&self.destination.guard, engine.gpu()))
            .with("settings", (&self.outline.info, input))
            .with("order of events", pass)
            // Tables in memory have no file whose time would show that they are still the same.
            .with("input in memory", reads_memory.then(std::time::SystemTime::now));
        engine.reset_counts();
        let batch_size = engine.adapt_to(load);
        let rows = self.outline.examples.iter().map(|example| (example.name.to_owned(), 0)).collect();
        let mut sums = Sums {
            totals: Totals::new(self.outline.info.clone()),
            survey: Survey::default(),
            layers: LayerStudy::default(),
            rows,
        };
        let (mut first_result, mut new_events) = (None, 0);

        let meter = self.environment.counting("events", load.events);
        let run = Resumable { destination: &self.destination, fingerprint, meter: &meter, messages };
        let surveyor = Surveyor::new(&self.prepared.detector);
        let work = |slot: &mut Slot, events: &[_]| Reconstructed::compute(slot, events, &self.exports, &surveyor);
        let output = run.work_through(stream.events, &mut sums, |events, output, sums| {
            engine.process_lists(bundles(events, batch_size, |_| 1), work, |(batch, survey)| {
                first_result.get_or_insert_with(|| self.start.elapsed());
                new_events += batch.events.len();
                meter.advance(batch.events.len());
                sums.add(&batch);
                surveyor.add(&mut sums.survey, survey);
                output.write(&batch.numbers(), [batch.tables])
            })?;
            sums.totals.add_times(&engine.take_times());
            Ok(())
        })?;
        drop(meter);

        let Totals { mut info, empty_events } = sums.totals;
        let events = info.events;
        self.checks.warn_of_events(&sums.survey, messages);
        sums.layers.warnings(&self.prepared.detector).into_iter().for_each(|warning| messages.warn(warning));
        info.fitted_beam = self.checks.fitted_beam(&sums.survey);
        warn_of_empty_events(empty_events, self.checks.stated_empty_events, events, messages);
        conclude(&mut info, HitSource::Input, engine, &self.prepared.explanations, messages);
        tell_of_earlier_results(output.finish([info], &reports_on(&self.destination.root))?, self.environment);
        if let Some(first_result) = first_result {
            messages.status(describe_speed(new_events, self.start.elapsed(), first_result));
        }
        let layers = (!sums.layers.is_empty()).then(|| self.report_on_layers(&sums.layers, events));
        Ok(ReconstructOutcome { events, rows: sums.rows, layers })
    }

    /// Writes the page of the residuals, and returns its table as text.
    fn report_on_layers(&self, layers: &LayerStudy, events: u64) -> String {
        let (detector, messages) = (&self.prepared.detector, self.environment.messages());
        let mut page = Page::new(format!("Layers of {}", detector.description.name), count_of(events, "event"));
        layers.add_to(&mut page, detector);
        let path = self.destination.root.join(LAYERS_PAGE);
        if write_report_if_possible(&page, &path, &self.destination.guard, messages) {
            messages.status(format!("residuals: {}", path.display()));
        }
        layers.table(detector).text_with_heading()
    }
}

impl Sums {
    fn add(&mut self, batch: &Reconstructed) {
        self.totals.add(batch);
        self.layers.add(&batch.probes);
        for table in &batch.tables {
            self.rows.get_mut(table.name).into_iter().for_each(|rows| *rows += table.rows());
        }
    }
}

/// Both times count from the start of the job.
fn describe_speed(events: usize, whole: Duration, first_result: Duration) -> String {
    let (seconds, first) = (whole.as_secs_f64(), first_result.as_secs_f64());
    let memory = peak_memory_bytes().map_or(String::new(), |bytes| format!(", peak memory {} MB", bytes / 1_000_000));
    let rate = events as f64 / seconds;
    format!("speed: {rate:.1} events/s over {seconds:.2} s, first result after {first:.2} s{memory}")
}
