//! `helixa reconstruct`, and the writing that `run` shares with it.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use helixa_core::detector::Detector;
use helixa_core::schedule::{Placement, Slot};
use helixa_core::table::Table;
use helixa_core::{Error, Result};

use super::arguments::{Kept, Reconstruct};
use super::console;
use super::resolve::{Job, Start, device_of};
use crate::config::Chain;
use crate::engine::{Engine, batches};
use crate::io::input::{Input, read_track_list};
use crate::io::output::Output;
use crate::io::run_json::{Contents, RunInfo, StoppedEvent};
use crate::io::sheets::{self, Extras, Names, Sheet};
use crate::io::truth::{has_truth, read_truth};
use crate::io::{Format, folder_of};

/// What one batch adds to a reconstruction's folder.
pub struct Reconstructed {
    sheets: Vec<Sheet>,
    events: Vec<EventNotes>,
}

struct EventNotes {
    event: u64,
    is_stopped: bool,
    notes: Vec<(&'static str, u32)>,
}

impl Reconstructed {
    pub fn of(slot: &Slot, numbers: &[u64], names: &[Names], extras: Extras) -> Self {
        let notes = slot.notes();
        let events = numbers.iter().enumerate().map(|(event, &number)| EventNotes {
            event: number,
            is_stopped: notes.is_stopped(event),
            notes: notes.of(event).collect(),
        });
        Self { sheets: sheets::reconstructed(slot, numbers, names, extras), events: events.collect() }
    }
}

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
        let schedule = chain.schedule(detector)?;
        let mut info = RunInfo::new(Contents::Reconstruction, &detector.description, schedule.settings());
        info.settings.insert("stages".to_owned(), schedule.stages().map(|(name, _)| name).collect::<Vec<_>>().into());
        let tables = extras.tables(&schedule);
        // A slot that has not run has empty tables, which give the columns.
        let examples = sheets::reconstructed(&Slot::new(schedule, &Placement::default(), &tables)?, &[], &[], extras);
        Ok(Self { output: Output::create(folder, format, Contents::Reconstruction, &examples)?, info, tables })
    }

    pub fn write(&mut self, mut batch: Reconstructed) -> Result<()> {
        for EventNotes { event, is_stopped, notes } in batch.events {
            self.info.events += 1;
            notes
                .iter()
                .for_each(|&(name, count)| *self.info.counts.entry(name.to_owned()).or_default() += u64::from(count));
            if is_stopped {
                self.info
                    .stopped_events
                    .push(StoppedEvent { event, notes: notes.iter().map(|(name, _)| (*name).to_owned()).collect() });
            }
        }
        // Evaluation may have added empty tables that the chain itself does not write.
        batch.sheets.retain(|sheet| self.output.has(sheet.name));
        self.output.write(batch.sheets)
    }

    pub fn finish(mut self, engine: &Engine) -> Result<()> {
        let (backend, device) = device_of(engine);
        (self.info.backend, self.info.device) = (backend.to_owned(), device);
        if let Some(first) = self.info.stopped_events.first() {
            let (count, event) = (self.info.stopped_events.len(), first.event);
            console::message(format!(
                "warning: events stopped at a work limit: {count}, the first being {event}; run.json lists them, and `helixa config` the limits"
            ));
        }
        self.info.counts.iter().for_each(|(name, count)| console::message(format!("warning: {name}: {count}")));
        self.output.finish(self.info)
    }
}

pub fn reconstruct(arguments: &Reconstruct) -> Result<()> {
    let job = arguments.source.resolve(&arguments.common.changes)?;
    match job.starts_from {
        Start::Hits => process(arguments, &job, &arguments.source.read_hits(&job)?),
        Start::TpcHits => process(arguments, &job, &arguments.source.read_tpc_hits(&job)?),
        Start::Tracks => process(
            arguments,
            &job,
            &console::while_busy("reading tracks", || read_track_list(&arguments.source.input))?,
        ),
    }
}

fn process<T: Table>(arguments: &Reconstruct, job: &Job, input: &Input<T>) -> Result<()> {
    let (common, events) = (&arguments.common, &input.events);
    let doublets = arguments.keep.contains(&Kept::Doublets);
    let extras = Extras {
        doublets,
        has_truth: doublets && has_truth(&arguments.source.input)?,
        seeds: arguments.keep.contains(&Kept::Seeds),
        links: arguments.keep.contains(&Kept::Links),
        submission: arguments.submission,
    };
    if extras.links && job.starts_from != Start::TpcHits {
        return Err(Error::input("`--keep links` needs a chain for a TPC"));
    }
    if extras.submission && !job.finds_tracks {
        return Err(Error::input("`--submission` needs a chain that finds tracks"));
    }
    let labels = if extras.has_truth { read_truth(&arguments.source.input, false)? } else { Default::default() };
    let source = folder_of(&arguments.source.input);
    let source_info = RunInfo::read(source)?;
    if source_info.as_ref().is_some_and(|info| info.contents == Contents::Reconstruction)
        && source.canonicalize().ok() == arguments.output.canonicalize().ok()
    {
        return Err(Error::input("this folder holds the input, which would be replaced; choose another with -o")
            .at(source.display()));
    }
    let mut folder = ReconstructionFolder::create(&arguments.output, common.format, &job.chain, &job.detector, extras)?;
    folder.info.seed = source_info.and_then(|info| info.seed);
    if folder.tables.contains(&"neighbours")
        && let Some(id) = events.iter().filter_map(|event| event.ids.last()).find(|&&id| id > i64::MAX as u64)
    {
        return Err(Error::input(format!("hit id {id} does not fit the signed columns of `links`"))
            .at(arguments.source.input.display()));
    }
    let mut engine = common.engine(&job.chain, &job.detector, &folder.tables, false)?;
    let mean_rows = events.iter().map(|event| event.ids.len()).sum::<usize>() / events.len().max(1);
    let batch = common.batch.unwrap_or_else(|| engine.default_batch(mean_rows));

    let work = |slot: &mut Slot, range: Range<usize>| {
        let events = &events[range];
        slot.run(&events.iter().map(|event| &event.table as &dyn Table).collect::<Vec<_>>())?;
        let numbers: Vec<_> = events.iter().map(|event| event.number).collect();
        let truth_of = |number| labels.get(number).map(|event| (&event.truth, 0));
        let names: Vec<_> =
            events.iter().map(|event| Names { ids: &event.ids, truth: truth_of(&event.number) }).collect();
        Ok(Reconstructed::of(slot, &numbers, &names, extras))
    };
    let (progress, mut totals) = (console::progress(events.len()), [0; 4]);
    engine.process(batches(events.len(), batch), work, |batch| {
        let rows = |name| batch.sheets.iter().filter(|sheet| sheet.name == name).map(Sheet::rows).sum::<usize>();
        totals.iter_mut().zip(["links", "seeds", "tracks", "vertices"]).for_each(|(total, name)| *total += rows(name));
        progress.inc(batch.events.len() as u64);
        folder.write(batch)
    })?;
    drop(progress);
    let [links, seeds, tracks, vertices] = totals;
    let found = if folder.tables[..].starts_with(&["seeds"]) {
        format!(" and {seeds} seeds")
    } else if folder.tables[..].starts_with(&["neighbours"]) {
        format!(" and the links of {links} clusters")
    } else {
        format!(", {tracks} tracks and {vertices} vertices")
    };
    folder.finish(&engine)?;
    console::print(format!("{} events{found} in {}\n", events.len(), arguments.output.display()))
}
