//! `helixa reconstruct`, and the writing that `run` shares with it.

use crate::job::reconstructed::Tallied;
use std::cell::LazyCell;
use std::panic::resume_unwind;
use std::path::absolute;
use std::time::{Duration, Instant};

use helixa_core::schedule::Slot;
use helixa_core::table::Table;
use helixa_core::{Error, Result};
use serde::{Deserialize, Serialize};

use super::arguments::{Kept, Reconstruct};
use super::console;
use super::evaluate::reports_on;
use super::resolve::{Job, Start, device_of, warn_if_over_budget};
use super::writing::{fingerprint_of, tell_kept, work_in_stretches};
use crate::export::Extras;
use crate::job::reconstructed::{EventTables, Outline, Reconstructed};
use helixa_analysis::bench::peak_memory_bytes;
use helixa_core::engine::{Engine, Load};
use helixa_core::imported::Given;
use helixa_io::events::input::{Event, tpc_hits, track_list};
use helixa_io::events::labels;
use helixa_io::events::truth::has_truth;
use helixa_io::folder::folder_of;
use helixa_io::format::batch::NamedBatch;
use helixa_io::pool::bundles;
use helixa_io::run_json::{Contents, RunInfo};
use helixa_io::store as output;
use helixa_io::store::{Destination, Folder};
use helixa_io::stream::{Reader, Stream};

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
    // A user may well give only a few seeds or candidates.
    info.harvest.warning().filter(|_| info.from.is_none()).into_iter().for_each(console::message);
    warn_if_over_budget(engine);
}

/// A table that was cut off at the end of a line, or has lost a part, shows in no other way.
pub fn warn_of_empty_events(empty: usize, all: u64) {
    if empty > 0 {
        console::message(format!("warning: events without any hit: {empty} of {all}"));
    }
}

pub fn reconstruct(arguments: &Reconstruct) -> Result<()> {
    let (source, start) = (&arguments.source, Instant::now());
    arguments.common.limit_threads();
    // The input may be in that folder too.
    output::recover(&arguments.output)?;
    let job = source.resolve_from(&arguments.common.changes, arguments.given())?;
    let task = Task::new(arguments, &job, start)?;
    if let Some(file) = &arguments.from {
        let hits = source.hits(&job)?;
        return task.run_on(|consume| {
            file.table(&crate::cli::console::context().threads).join(&hits, &job.detector, consume, tell_whole)
        });
    }
    match job.starts_from {
        Start::Hits => task.run(&source.hits(&job)?),
        Start::TpcHits => task.run(&tpc_hits(&source.input, job.tpc(), source.options(&job))?),
        Start::Tracks => task.run(&track_list(&source.input, source.unit, crate::cli::console::context())?),
    }
}

impl Reconstruct {
    pub fn given(&self) -> Option<Given> {
        self.from.as_ref().map(|file| file.given)
    }

    /// Notes where the input came from, and what it takes to read it again.
    pub fn describe(&self, info: &mut RunInfo, of_input: Option<&RunInfo>) {
        let Self { source, from, .. } = self;
        of_input.into_iter().for_each(|own| info.descend_from(own));
        info.modules = source.modules.as_ref().and_then(|path| Some(absolute(path).ok()?.display().to_string()));
        info.ignored_columns.clone_from(&source.ignore_column);
        info.unit = source.unit;
        info.from = from.as_ref().map(|file| format!("{}={}", file.given.name(), file.path.display()));
    }

    pub fn extras(&self, job: &Job, has_truth: impl FnOnce() -> Result<bool>) -> Result<Extras> {
        let doublets = self.keep.contains(&Kept::Doublets);
        let extras = Extras {
            doublets,
            has_truth: doublets && has_truth()?,
            seeds: self.keep.contains(&Kept::Seeds),
            links: self.keep.contains(&Kept::Links),
            submission: self.submission,
            own: Kept::own_among(&self.keep),
        };
        if doublets && self.from.is_some() {
            return Err(Error::input(
                "`--from` takes the place of the stage that makes the table of `--keep doublets`",
            ));
        }
        // A reconstructor asks in every call, and a schedule takes time to build.
        if !self.keep.is_empty() {
            extras.check(&job.chain.schedule(&job.detector)?)?;
        }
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
    /// The tables that must come back from the GPU.
    tables: Vec<&'static str>,
    /// Before the first event.
    info: RunInfo,
    destination: Destination,
    start: Instant,
}

/// What the events so far have given.
#[derive(Serialize, Deserialize)]
struct Sums {
    #[serde(with = "helixa_io::run_json::unabridged")]
    info: RunInfo,
    /// Of the tables `links`, `seeds`, `tracks` and `vertices`.
    rows: [usize; 4],
    empty_events: usize,
}

impl<'a> Task<'a> {
    fn new(arguments: &'a Reconstruct, job: &'a Job, start: Instant) -> Result<Self> {
        let input = &arguments.source.input;
        let extras = arguments.extras(job, || has_truth(input))?;
        let Outline { mut info, tables, examples } = Outline::of(&job.chain, &job.detector, extras)?;
        let Reconstruct { source, output, from, writing, common, .. } = arguments;
        arguments.describe(&mut info, RunInfo::read(folder_of(input))?.as_ref());
        let guard = writing.overwrite.guard_of(source, job).reading(from.iter().map(|file| &file.path));
        let folder = Folder { name: "", contents: Contents::Reconstruction, examples };
        let destination =
            Destination::claim(output, vec![folder], writing.storage(common)?, guard, crate::cli::console::context())?;
        Ok(Self { arguments, job, extras, tables, info, destination, start })
    }

    fn run<T: Table>(&self, reader: &Reader<T>) -> Result<()> {
        self.run_on(|consume| {
            if self.extras.has_truth {
                let on_whole = || tell_whole("hits and truth cannot be read in step");
                return labels::stream(
                    reader,
                    &self.arguments.source.input,
                    crate::cli::console::context(),
                    consume,
                    on_whole,
                );
            }
            let on_whole = || tell_whole("the events are not in ascending order");
            reader.stream(|stream| consume(stream.map(|_, table| (table, None))), on_whole)
        })
    }

    /// Opens the backend and compiles its kernels while `feed` reads the first events.
    fn run_on<E: EventTables>(
        &self,
        feed: impl FnOnce(&mut dyn FnMut(Stream<E>) -> Result<()>) -> Result<()>,
    ) -> Result<()> {
        let Job { chain, detector, .. } = self.job;
        let mut pass = 0;
        std::thread::scope(|scope| {
            let opening = scope.spawn(|| {
                let mut engine = self.arguments.common.engine(chain, detector, &self.tables, false)?;
                engine.compile().map(|()| engine)
            });
            let mut engine = LazyCell::new(|| opening.join().unwrap_or_else(|panic| resume_unwind(panic)));
            feed(&mut |mut stream| {
                pass += 1;
                let (hits_per_event, events) = stream.foresee()?;
                let engine = (*engine).as_mut().map_err(|error| error.clone())?;
                self.process(engine, stream, Load { hits_per_event, events, is_streamed: true }, pass)
            })
        })
    }

    /// A second `pass` follows one that was given up, because the events were out of order.
    fn process<E: EventTables>(&self, engine: &mut Engine, stream: Stream<E>, load: Load, pass: u32) -> Result<()> {
        let Reconstruct { source, output: folder, common, .. } = self.arguments;
        let fingerprint = fingerprint_of(&self.destination.guard, engine.gpu(), common)
            .with("settings", (&self.info, source.input.canonicalize().ok()))
            .with("order of events", pass);
        engine.take_times();
        let (batch, progress) = (engine.adapt_to(load), console::progress_towards(load.events));
        let work = |slot: &mut Slot, events: &[Event<E>]| Reconstructed::run(slot, events, self.extras);
        let mut sums = Sums { info: self.info.clone(), rows: [0; 4], empty_events: 0 };
        let (run, mut first_result, mut new_events) = ((&self.destination, fingerprint), None, 0);
        let output = work_in_stretches(run, (stream.events, &progress), &mut sums, |events, output, sums| {
            engine.process_lists(bundles(events, batch, |_| 1), work, |batch| {
                sums.empty_events += batch.events.iter().filter(|event| event.is_empty).count();
                first_result.get_or_insert_with(|| self.start.elapsed());
                for (total, name) in sums.rows.iter_mut().zip(["links", "seeds", "tracks", "vertices"]) {
                    *total +=
                        batch.sheets.iter().filter(|sheet| sheet.name == name).map(NamedBatch::rows).sum::<usize>();
                }
                batch.events.iter().for_each(|event| sums.info.add(event));
                new_events += batch.events.len() as u64;
                progress.inc(batch.events.len() as u64);
                output.write(&batch.events.iter().map(|own| own.event).collect::<Vec<_>>(), [batch.sheets])
            })?;
            sums.info.add_times(&engine.take_times());
            Ok(())
        })?;
        drop(progress);
        let Sums { mut info, rows: [links, seeds, tracks, vertices], empty_events } = sums;
        let events = info.events;
        let found = if self.tables[..].starts_with(&["seeds"]) {
            format!(" and {seeds} seeds")
        } else if self.tables[..].starts_with(&["neighbours"]) {
            format!(" and the links of {links} clusters")
        } else {
            format!(", {tracks} tracks and {vertices} vertices")
        };
        warn_of_empty_events(empty_events, events);
        conclude(&mut info, engine);
        tell_kept(output.finish([info], &reports_on(folder))?);
        first_result.into_iter().for_each(|first| tell_speed(new_events, self.start.elapsed(), first));
        console::print(format!("{events} events{found} in {}\n", folder.display()))
    }
}

fn tell_whole(why: &str) {
    console::message(format!("{why}, so the input is read whole into memory"));
}

/// Both times count from the start of the command.
fn tell_speed(events: u64, whole: Duration, first_result: Duration) {
    let (seconds, first) = (whole.as_secs_f64(), first_result.as_secs_f64());
    let memory = peak_memory_bytes().map_or(String::new(), |bytes| format!(", peak memory {} MB", bytes / 1_000_000));
    let rate = events as f64 / seconds;
    console::message(format!("speed: {rate:.1} events/s over {seconds:.2} s, first result after {first:.2} s{memory}"));
}
