//! `helixa reconstruct`, and the writing that `run` shares with it.

use std::cell::LazyCell;
use std::panic::resume_unwind;
use std::path::{Path, absolute};
use std::sync::Arc;
use std::time::{Duration, Instant};

use helixa_core::detector::Detector;
use helixa_core::schedule::Slot;
use helixa_core::table::Table;
use helixa_core::{Error, Result};

use super::arguments::{Kept, Reconstruct, Source};
use super::console;
use super::evaluate::remove_outdated_reports;
use super::resolve::{Job, Start, device_of, warn_if_over_budget};
use crate::bench::peak_memory_bytes;
use crate::config::Chain;
use crate::engine::{Engine, Load};
use crate::io::input::{Event, tpc_hits, track_list};
use crate::io::labels::{self, Labelled};
use crate::io::output::Output;
use crate::io::pool::bundles;
use crate::io::reconstructed::{Outline, Reconstructed};
use crate::io::run_json::{Contents, RunInfo};
use crate::io::sheets::{Extras, Sheet};
use crate::io::stream::{Reader, Stream};
use crate::io::truth::has_truth;
use crate::io::{Format, folder_of};

pub struct ReconstructionFolder {
    output: Output,
    pub info: RunInfo,
    /// The tables that must come back from the GPU.
    pub tables: Vec<&'static str>,
}

impl ReconstructionFolder {
    pub fn create(
        folder: &Path,
        format: Format,
        chain: &Chain,
        detector: &Arc<Detector>,
        extras: Extras,
    ) -> Result<Self> {
        let Outline { info, tables, examples } = Outline::of(chain, detector, extras)?;
        Ok(Self { output: Output::create(folder, format, Contents::Reconstruction, &examples)?, info, tables })
    }

    pub fn write(&mut self, mut batch: Reconstructed) -> Result<()> {
        batch.events.iter().for_each(|event| self.info.add(event));
        // Evaluation may have added empty tables that the chain itself does not write.
        batch.sheets.retain(|sheet| self.output.has(sheet.name));
        self.output.write(batch.sheets)
    }

    pub fn finish(mut self, engine: &Engine) -> Result<()> {
        conclude(&mut self.info, engine);
        self.output.finish(self.info)
    }
}

/// Notes the device, and warns of all that was limited or failed.
pub fn conclude(info: &mut RunInfo, engine: &Engine) {
    let (backend, device) = device_of(engine);
    (info.backend, info.device) = (backend.to_owned(), device);
    if let Some(first) = info.stopped_events.first() {
        let (count, event) = (info.stopped_events.len(), first.event);
        console::message(format!(
            "warning: events stopped at a work limit: {count}, the first being {event}; run.json lists them, and `helixa config` the limits"
        ));
    }
    info.counts.iter().for_each(|(name, count)| console::message(format!("warning: {name}: {count}")));
    info.harvest.warning().into_iter().for_each(console::message);
    warn_if_over_budget(engine);
}

pub fn reconstruct(arguments: &Reconstruct) -> Result<()> {
    let (source, start) = (&arguments.source, Instant::now());
    arguments.common.limit_threads();
    let job = source.resolve(&arguments.common.changes)?;
    let task = Task::new(arguments, &job, start)?;
    match job.starts_from {
        Start::Hits => task.run(&source.hits(&job)?),
        Start::TpcHits => task.run(&tpc_hits(&source.input, job.tpc(), source.options(&job))?),
        Start::Tracks => task.run(&track_list(&source.input, source.unit)?),
    }
}

impl Reconstruct {
    pub fn extras(&self, job: &Job, has_truth: impl FnOnce() -> Result<bool>) -> Result<Extras> {
        let doublets = self.keep.contains(&Kept::Doublets);
        let extras = Extras {
            doublets,
            has_truth: doublets && has_truth()?,
            seeds: self.keep.contains(&Kept::Seeds),
            links: self.keep.contains(&Kept::Links),
            submission: self.submission,
        };
        if extras.links && job.starts_from != Start::TpcHits {
            return Err(Error::input("`--keep links` needs a chain for a TPC"));
        }
        if extras.submission && !job.finds_tracks {
            return Err(Error::input("`--submission` needs a chain that finds tracks"));
        }
        Ok(extras)
    }
}

struct Task<'a> {
    arguments: &'a Reconstruct,
    job: &'a Job,
    extras: Extras,
    source_info: Option<RunInfo>,
    start: Instant,
}

impl<'a> Task<'a> {
    fn new(arguments: &'a Reconstruct, job: &'a Job, start: Instant) -> Result<Self> {
        let input = &arguments.source.input;
        let extras = arguments.extras(job, || has_truth(input))?;
        let source = folder_of(input);
        let source_info = RunInfo::read(source)?;
        if source_info.as_ref().is_some_and(|info| info.contents == Contents::Reconstruction)
            && source.canonicalize().ok() == arguments.output.canonicalize().ok()
        {
            return Err(Error::input("this folder holds the input, which would be replaced; choose another with -o")
                .at(source.display()));
        }
        Ok(Self { arguments, job, extras, source_info, start })
    }

    /// Opens the backend and compiles its kernels while the first events are read.
    fn run<T: Table>(&self, reader: &Reader<T>) -> Result<()> {
        let Job { chain, detector, .. } = self.job;
        let tables = self.extras.tables(&chain.schedule(detector)?);
        std::thread::scope(|scope| {
            let opening = scope.spawn(|| {
                let mut engine = self.arguments.common.engine(chain, detector, &tables, false)?;
                engine.compile().map(|()| engine)
            });
            let mut engine = LazyCell::new(|| opening.join().unwrap_or_else(|panic| resume_unwind(panic)));
            let mut consume = |mut stream: Stream<Labelled<T>>| {
                let (hits_per_event, events) = stream.foresee()?;
                let engine = (*engine).as_mut().map_err(|error| error.clone())?;
                self.process(engine, stream, Load { hits_per_event, events, is_streamed: true })
            };
            let tell = |why| move || console::message(format!("{why}, so the input is read whole into memory"));
            if self.extras.has_truth {
                let why = "hits and truth cannot be read in step";
                return labels::stream(reader, &self.arguments.source.input, consume, tell(why));
            }
            let why = "the events are not in ascending order";
            reader.stream(|stream| consume(stream.map(|_, table| (table, None))), tell(why))
        })
    }

    fn process<T: Table>(&self, engine: &mut Engine, stream: Stream<Labelled<T>>, load: Load) -> Result<()> {
        let (Reconstruct { output, common, .. }, Job { chain, detector, .. }) = (self.arguments, self.job);
        let mut folder = ReconstructionFolder::create(output, common.format, chain, detector, self.extras)?;
        let Source { modules, ignore_column, unit, .. } = &self.arguments.source;
        self.source_info.iter().for_each(|source| folder.info.descend_from(source));
        folder.info.modules = modules.as_ref().and_then(|path| Some(absolute(path).ok()?.display().to_string()));
        folder.info.ignored_columns.clone_from(ignore_column);
        folder.info.unit = *unit;
        // An earlier pass may have been given up, because the events were out of order.
        engine.take_times();
        let batches = bundles(stream.events, engine.adapt_to(load), |_| 1);
        let (progress, mut totals, mut first_result) = (console::progress_towards(load.events), [0; 4], None);
        let work = |slot: &mut Slot, events: &[Event<Labelled<T>>]| {
            let empty = events.iter().filter(|event| event.ids.is_empty()).count();
            Reconstructed::run(slot, events, self.extras).map(|batch| (batch, empty))
        };
        let mut empty_events = 0;
        engine.process_lists(batches, work, |(batch, empty)| {
            empty_events += empty;
            first_result.get_or_insert_with(|| self.start.elapsed());
            for (total, name) in totals.iter_mut().zip(["links", "seeds", "tracks", "vertices"]) {
                *total += batch.sheets.iter().filter(|sheet| sheet.name == name).map(Sheet::rows).sum::<usize>();
            }
            progress.inc(batch.events.len() as u64);
            folder.write(batch)
        })?;
        drop(progress);
        let (events, [links, seeds, tracks, vertices]) = (folder.info.events, totals);
        let found = if folder.tables[..].starts_with(&["seeds"]) {
            format!(" and {seeds} seeds")
        } else if folder.tables[..].starts_with(&["neighbours"]) {
            format!(" and the links of {links} clusters")
        } else {
            format!(", {tracks} tracks and {vertices} vertices")
        };
        // A table that was cut off at the end of a line shows in no other way.
        if empty_events > 0 {
            console::message(format!("warning: events without any hit: {empty_events} of {events}"));
        }
        folder.info.times = engine.take_times().parts;
        folder.finish(engine)?;
        remove_outdated_reports(output)?;
        first_result.into_iter().for_each(|first| tell_speed(events, self.start.elapsed(), first));
        console::print(format!("{events} events{found} in {}\n", output.display()))
    }
}

/// Both times count from the start of the command.
fn tell_speed(events: u64, whole: Duration, first_result: Duration) {
    let (seconds, first) = (whole.as_secs_f64(), first_result.as_secs_f64());
    let memory = peak_memory_bytes().map_or(String::new(), |bytes| format!(", peak memory {} MB", bytes / 1_000_000));
    let rate = events as f64 / seconds;
    console::message(format!("speed: {rate:.1} events/s over {seconds:.2} s, first result after {first:.2} s{memory}"));
}
