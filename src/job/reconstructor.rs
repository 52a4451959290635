//! A [`ReconstructJob`] that is set up once and then run on many inputs, with its results in memory.

use std::sync::Arc;

use helixa_core::context::{Messages, Threads};
use helixa_core::detector::Detector;
use helixa_core::engine::{Engine, Load, Resources};
use helixa_core::gpu::GpuOptions;
use helixa_core::schedule::Slot;
use helixa_core::{ErrorKind, Result};
use helixa_io::dataset::{Dataset, MemoryTables};
use helixa_io::events::cells::CellLayout;
use helixa_io::events::times::StatedTimes;
use helixa_io::events::truth::has_truth;
use helixa_io::format::memory::MemoryTable;
use helixa_io::pool::bundles;
use helixa_io::run_json::RunInfo;
use helixa_io::stream::Stream;

use super::chain_input::ChainInput;
use super::checks::{InputChecks, Survey, Surveyor};
use super::collected::{Collected, Collector};
use super::environment::Environment;
use super::reconstruct::{ReconstructJob, with_truth_of};
use super::reconstructed::{Outline, Reconstructed};
use super::source::{DOCUMENTS, Prepared};
use super::totals::Totals;
use super::warnings::{HitSource, conclude, warn_of_empty_events};
use crate::export::Exports;

/// Keeps its device, its compiled kernels and its buffers from call to call.
///
/// The detector and the modules that the job leaves open come from each input. An input that brings others makes
/// it set up anew.
pub struct MemoryReconstructor {
    job: ReconstructJob,
    environment: Environment,
    last_setup: Option<(Geometry, Arc<Setup>)>,
    resources: Option<Resources>,
    compiled: Option<Compiled>,
}

/// What a job takes from an input in memory to set itself up.
#[derive(PartialEq)]
struct Geometry {
    detector: Option<toml::Table>,
    modules: Option<MemoryTable>,
    times: StatedTimes,
    /// Whether it has a table of hits, and one of cells.
    tables: [bool; 2],
}

struct Setup {
    prepared: Prepared,
    exports: Exports,
    /// What was said while it was made, which holds for every call that uses it.
    messages: Vec<String>,
}

struct Compiled {
    engine: Engine,
    detector: Arc<Detector>,
    outline: Outline,
    /// Whether the outline has the columns that need truth.
    with_truth: bool,
}

impl MemoryReconstructor {
    /// If the job has a detector, its settings are checked and its kernels compiled now, and else at the first call.
    pub fn new(job: ReconstructJob, environment: &Environment) -> Result<Self> {
        let environment = job.compute.enter(environment)?;
        let mut reconstructor = Self { job, environment, last_setup: None, resources: None, compiled: None };
        if reconstructor.job.source.detector.is_some() {
            // What only cells allow cannot be checked before they come.
            let config = reconstructor.environment.config(&reconstructor.job.changes, &DOCUMENTS)?;
            if !config.keeping(&reconstructor.job.keep).wants_cells() {
                let setup = reconstructor.setup_for(Dataset::Memory(&MemoryTables::default()))?;
                reconstructor.compile(&setup)?;
            }
        }
        Ok(reconstructor)
    }

    pub fn threads(&self) -> &Threads {
        self.environment.threads()
    }

    /// Replaces the job's [`from_table`](ReconstructJob::from_table) for the next calls.
    pub fn set_from_table(&mut self, table: Option<MemoryTable>) {
        self.job.from_table = table;
    }

    /// Reconstructs all events of an input. `messages` gets all that is said about this call.
    pub fn run(&mut self, input: Dataset, messages: &Messages) -> Result<Collected> {
        self.environment.context.messages = messages.clone();
        let outcome = self.work_on(input);
        let has_failed = outcome.as_ref().is_err_and(|error| error.kind() != ErrorKind::Input);
        // The device may be lost, so the next call opens it again.
        if has_failed && self.environment.context.interrupt.check().is_ok() {
            self.compiled = None;
            self.resources = None;
        }
        outcome
    }

    /// The `run.json` that an input would get, before its first event.
    pub fn outline(&mut self, input: Dataset) -> Result<RunInfo> {
        let setup = self.setup_for(input)?;
        let exports = with_truth_of(setup.exports.clone(), input)?;
        Ok(Outline::new(&setup.prepared.chain, &setup.prepared.detector, &exports)?.info)
    }

    fn work_on(&mut self, input: Dataset) -> Result<Collected> {
        let setup = self.setup_for(input)?;
        setup.messages.iter().for_each(|line| self.environment.messages().status(line));
        self.compile(&setup)?;
        let compiled = self.compiled.as_mut().expect("it was just compiled");
        let with_truth = setup.exports.needs_truth() && has_truth(input)?;
        let exports = setup.exports.clone().with_truth(with_truth)?;
        if compiled.with_truth != with_truth {
            compiled.outline = Outline::new(&setup.prepared.chain, &setup.prepared.detector, &exports)?;
            compiled.with_truth = with_truth;
        }
        let Compiled { engine, outline, .. } = compiled;
        let mut info = outline.info.clone();
        let of_input = input.info()?;
        self.job.describe(&mut info, of_input.as_ref());

        let context = &self.environment.context;
        let checks = InputChecks::start(&setup.prepared, &info, of_input.as_ref(), &context.messages);
        let mut found = None;
        self.job.stream(input, &setup.prepared, &exports, context, &mut |stream| {
            let surveyor = Surveyor::new(&setup.prepared.detector);
            found = Some(collect(engine, stream, outline, &exports, &surveyor, info.clone())?);
            Ok(())
        })?;
        let (Totals { mut info, empty_events }, survey, collector) =
            found.expect("a stream that ends well was consumed");
        checks.warn_of_events(&survey, &context.messages);
        info.fitted_beam = checks.fitted_beam(&survey);
        warn_of_empty_events(empty_events, checks.stated_empty_events, info.events, &context.messages);
        conclude(&mut info, HitSource::Input, engine, &setup.prepared.explanations, &context.messages);
        collector.finish(info)
    }

    fn setup_for(&mut self, input: Dataset) -> Result<Arc<Setup>> {
        // Files may change between two calls, so nothing is kept of them.
        let Dataset::Memory(tables) = input else { return self.set_up(input) };
        let source = &self.job.source;
        let geometry = Geometry {
            detector: if source.detector.is_none() { input.info()?.map(|info| info.detector) } else { None },
            modules: tables.table("modules").filter(|_| source.modules.is_none()).cloned(),
            times: StatedTimes::of_hits_or_cells(
                input,
                CellLayout::of(input, false)?.as_ref(),
                &source.ignored_columns,
            ),
            tables: ["hits", "cells"].map(|name| tables.table(name).is_some()),
        };
        if let Some((_, setup)) = self.last_setup.as_ref().filter(|(last, _)| *last == geometry) {
            return Ok(setup.clone());
        }
        let setup = self.set_up(input)?;
        // The caller may change the arrays in place, and that must not go unnoticed.
        let modules = geometry.modules.as_ref().map(copy_of).transpose()?;
        self.last_setup = Some((Geometry { modules, ..geometry }, setup.clone()));
        Ok(setup)
    }

    fn set_up(&self, input: Dataset) -> Result<Arc<Setup>> {
        let mut environment = self.environment.clone();
        environment.context.messages = Messages::default();
        let prepared = self.job.prepare(input, &environment)?;
        let exports = self.job.exports(&prepared, &environment)?;
        Ok(Arc::new(Setup { prepared, exports, messages: environment.messages().lines() }))
    }

    fn compile(&mut self, setup: &Setup) -> Result<()> {
        let Prepared { chain, detector, .. } = &setup.prepared;
        if let Some(compiled) = self.compiled.as_mut().filter(|compiled| is_same(&compiled.detector, detector)) {
            compiled.detector = detector.clone();
            return Ok(());
        }
        // The old buffers go before the new ones come.
        self.compiled = None;
        let resources = match &self.resources {
            Some(resources) => resources,
            None => self.resources.insert(self.job.compute.open(chain, GpuOptions::default(), &self.environment)?),
        };
        let outline = Outline::new(chain, detector, &setup.exports)?;
        let mut engine = resources.clone().for_tables_in_memory().engine(chain, detector, &outline.tables)?;
        engine.compile()?;
        self.compiled = Some(Compiled { engine, detector: detector.clone(), outline, with_truth: false });
        Ok(())
    }
}

fn is_same(old: &Arc<Detector>, new: &Arc<Detector>) -> bool {
    let document = |detector: &Detector| toml::Table::try_from(&detector.description);
    let has_same_modules = || {
        old.modules == new.modules
            && old.module_ids == new.module_ids
            && old.shapes == new.shapes
            && old.known_dead_modules() == new.known_dead_modules()
    };
    Arc::ptr_eq(old, new)
        || ((old.has_times, old.has_cells) == (new.has_times, new.has_cells)
            && has_same_modules()
            && document(old) == document(new))
}

/// A table with buffers of its own.
fn copy_of(table: &MemoryTable) -> Result<MemoryTable> {
    let copy = |batch: &arrow_array::RecordBatch| {
        let rows = arrow_array::UInt64Array::from_iter_values(0..batch.num_rows() as u64);
        arrow_select::take::take_record_batch(batch, &rows).map_err(helixa_core::Error::failure)
    };
    Ok(MemoryTable { name: table.name.clone(), batches: table.batches.iter().map(copy).collect::<Result<_>>()? })
}

fn collect(
    engine: &mut Engine,
    mut stream: Stream<ChainInput>,
    outline: &Outline,
    exports: &Exports,
    surveyor: &Surveyor,
    info: RunInfo,
) -> Result<(Totals, Survey, Collector)> {
    let (hits_per_event, events) = stream.foresee()?;
    let batch_size = engine.batch_for(Load { hits_per_event, events, is_streamed: true });
    // An earlier call may have ended with an error.
    engine.reset_counts();
    let (mut totals, mut collector) = (Totals::new(info), Collector::new(&outline.examples));
    let mut survey = Survey::default();
    let work = |slot: &mut Slot, events: &[_]| Reconstructed::compute(slot, events, exports, surveyor);
    engine.process_lists(bundles(stream.events, batch_size, |_| 1), work, |(batch, of_batch)| {
        totals.add(&batch);
        surveyor.add(&mut survey, of_batch);
        collector.add(batch.numbers(), batch.tables)
    })?;
    totals.add_times(&engine.take_times());
    Ok((totals, survey, collector))
}
