//! The truth that comes with an input, in any layout.

use helixa_core::Result;
use helixa_core::context::{Context, Messages};

pub use super::event_truth::{ByEvent, EventTruth, Quantity, UNKNOWN_CHARGE, UNKNOWN_COLLISION_ID, is_listed, labels};
use super::foreign::acts::parquet::Shard;
use super::foreign::{acts, trackml};
use super::native_truth::NativeTruth;
use super::truth_gaps::TruthGaps;
use crate::dataset::Dataset;
use crate::event_range::EventRange;
use crate::layout::{EventFiles, Layout};
use crate::pool::{bundles, unbundle};
use crate::stream::{EventTable, Numbered, Pass, TableRows, read_in_step};

/// The rows of all tables that one job converts, in as many events as that takes.
const ROWS_PER_JOB: usize = 30_000;
/// The overhead of an event, as a number of rows.
const ROWS_PER_EMPTY_EVENT: usize = 200;

pub fn has_truth<'a>(input: impl Into<Dataset<'a>>) -> Result<bool> {
    let input = input.into();
    Ok(match Layout::of(input)? {
        Layout::Native => input.find("truth")?.is_some(),
        Layout::TrackMl(events) => events.iter().any(|files| files.find(trackml::LABELS).is_some()),
        Layout::ActsCsv(events) => events.iter().any(|files| files.find(acts::truth::MAP).is_some()),
        Layout::ActsParquet(folder, _) => folder.join("particles").is_dir(),
    })
}

/// Reads the truth of every event into memory, and warns if it is incomplete.
///
/// Without `with_particles`, the labels of the hits are enough, and particles and collisions may be left out.
pub fn read_truth<'a>(
    input: impl Into<Dataset<'a>>,
    with_particles: bool,
    context: &Context,
) -> Result<ByEvent<EventTruth>> {
    TruthReader::open(input.into(), with_particles, context)?.read(EventRange::ALL, |_| true, context)
}

/// An input's truth, which can be streamed any number of times.
pub struct TruthReader<'a> {
    input: Dataset<'a>,
    with_particles: bool,
    source: Source<'a>,
}

enum Source<'a> {
    Tables(Box<NativeTruth<'a>>),
    /// The files of each event, and how to read them.
    EventFiles(Vec<EventFiles>, fn(&EventFiles) -> Result<EventTruth>),
    Shards(Vec<Shard>),
}

/// Reads the truth of a few events, in ascending order.
type Job<'a> = Box<dyn FnOnce() -> Result<Vec<(u64, EventTruth)>> + Send + 'a>;

impl<'a> TruthReader<'a> {
    /// `with_particles` is as for [`read_truth`].
    pub fn open(input: Dataset<'a>, with_particles: bool, context: &Context) -> Result<Self> {
        let source = match Layout::of(input)? {
            Layout::Native => Source::Tables(Box::new(NativeTruth::open(input, with_particles, context)?)),
            Layout::TrackMl(events) if with_particles && trackml::have_particles(&events) => {
                Source::EventFiles(events, |files| trackml::read_truth(files, true))
            }
            Layout::TrackMl(events) => Source::EventFiles(events, |files| trackml::read_truth(files, false)),
            Layout::ActsCsv(events) => Source::EventFiles(events, acts::truth::read),
            Layout::ActsParquet(folder, parts) => Source::Shards(Shard::all(&folder, &parts)?),
        };
        Ok(Self { input, with_particles, source })
    }

    pub fn is_tpc(&self) -> bool {
        matches!(&self.source, Source::Tables(tables) if tables.is_tpc())
    }

    /// The tables that [`events`](Self::events) reads, for [`read_in_step`].
    pub fn tables(&self) -> Vec<&EventTable<'a>> {
        if let Source::Tables(tables) = &self.source { tables.tables() } else { Vec::new() }
    }

    /// How many of its tables are known not to be in order, and are held in memory.
    pub fn held_tables(&self) -> usize {
        self.tables().into_iter().filter(|table| table.is_held()).count()
    }

    /// Reads those events of a range that are `wanted` into memory, and warns of what the truth of the range lacks.
    pub fn read(
        &self,
        events: EventRange,
        is_wanted: impl Fn(u64) -> bool,
        context: &Context,
    ) -> Result<ByEvent<EventTruth>> {
        read_in_step(&self.tables(), events, context, |pass| {
            let is_kept = |event: &Result<(u64, _)>| event.as_ref().map_or(true, |(number, _)| is_wanted(*number));
            self.events(pass, &context.messages)?.filter(is_kept).collect()
        })
    }

    /// The events of a pass, converted ahead on all cores. After the last, it warns of what their truth lacks.
    pub fn events<'s, 'scope>(
        &'scope self,
        pass: &'s Pass<'_, 'scope>,
        messages: &'s Messages,
    ) -> Result<Numbered<'s, EventTruth>> {
        let wanted = pass.events;
        let with_gaps = move |job: Job<'scope>| {
            move || -> Result<Vec<_>> {
                let events = job()?.into_iter().filter(|(number, _)| wanted.contains(*number));
                Ok(events.map(|(number, event)| (number, TruthGaps::of(number, &event), event)).collect())
            }
        };
        let mut events = unbundle(pass.ahead(self.jobs(pass)?.map(move |job| job.map(with_gaps))));
        let mut all_gaps = TruthGaps::default();
        let next = move || {
            let Some(event) = events.next() else {
                self.warn_of(&all_gaps, messages);
                return None;
            };
            Some(event.map(|(number, gaps, event)| {
                all_gaps.add(gaps);
                (number, event)
            }))
        };
        Ok(Box::new(std::iter::from_fn(next).fuse()))
    }

    fn jobs<'s, 'scope>(
        &'scope self,
        pass: &'s Pass<'_, 'scope>,
    ) -> Result<Box<dyn Iterator<Item = Result<Job<'scope>>> + Send + 's>> {
        let wanted = pass.events;
        Ok(match &self.source {
            Source::Tables(tables) => {
                let job = move |events: Vec<(u64, TableRows<'scope>)>| -> Job<'scope> {
                    let event = move |(number, rows): (u64, TableRows)| Ok((number, tables.event(number, &rows)?));
                    Box::new(move || events.into_iter().map(event).collect())
                };
                let rows = pass.rows_of(&tables.tables())?;
                let bundles = bundles(rows, ROWS_PER_JOB, |(_, rows)| rows.count() + ROWS_PER_EMPTY_EVENT);
                Box::new(bundles.map(move |events| events.map(job)))
            }
            Source::EventFiles(events, read) => {
                let job = move |files: &'scope EventFiles| -> Result<Job<'scope>> {
                    Ok(Box::new(move || Ok(vec![(files.number, read(files)?)])))
                };
                Box::new(events.iter().filter(move |files| wanted.contains(files.number)).map(job))
            }
            Source::Shards(shards) => {
                let job = |shard: &'scope Shard| -> Result<Job<'scope>> {
                    Ok(Box::new(move || Ok(shard.read_truth()?.into_iter().collect())))
                };
                Box::new(shards.iter().filter(move |shard| wanted.overlaps(shard.events)).map(job))
            }
        })
    }

    fn warn_of(&self, gaps: &TruthGaps, messages: &Messages) {
        if matches!(self.source, Source::Tables(_)) {
            gaps.warn_of_labels(messages);
        }
        if self.with_particles {
            gaps.warn_of_particles(self.input.name(), messages);
        }
    }
}
