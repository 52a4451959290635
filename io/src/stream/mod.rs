//! The events of an input in ascending order, read ahead on all cores in bounded memory.
//!
//! That needs files whose events ascend. Whether they do shows only on the way. If they do not, the
//! consumer gets an error, and is then called again with the events of the whole input.
//!
//! A [`Reader`] does this for the table that a chain starts from, and [`read_in_step`] for several tables at once.

mod in_step;
mod rows;
mod side_by_side;

use std::iter::Peekable;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use helixa_core::context::Threads;
use helixa_core::{Error, Result};
use rayon::ScopeFifo;

pub use self::in_step::{EventTable, Pass, TableRows, read_in_step};
use self::rows::{Held, Located, Rows, Scan, with_empty_events};
pub use self::side_by_side::{Numbered, all_side_by_side, side_by_side};
use crate::event_range::EventRange;
use crate::format::frame::{Frame, Wanted};
use crate::format::memory::Place;
use crate::pool::{self, ahead, bundles, unbundle};

/// The rows that one job converts, in as many events as that takes, so that small events share its overhead.
const ROWS_PER_JOB: usize = 10_000;
/// The overhead of an event, as a number of rows.
const ROWS_PER_EMPTY_EVENT: usize = 10;
/// Such jobs are short, so each thread needs several in store.
const JOBS_PER_THREAD: usize = 4;
/// The rows that are read ahead to estimate the size of the events.
const FORESEEN_ROWS: usize = 100_000;

/// One event. Its rows are in ascending order of their ids, whatever their order in the file.
pub struct Event<T> {
    pub number: u64,
    pub table: T,
    pub ids: Vec<u64>,
}

/// The events in ascending order.
pub struct Input<T> {
    pub events: Vec<Event<T>>,
}

/// Makes an event of its number and its rows.
pub type Convert<'a, T> = dyn Fn(&Frame, u64, Vec<usize>) -> Result<Event<T>> + Sync + 'a;
/// Returns the events of some of an input's files in ascending order.
pub type ReadFiles<'a, T> = dyn Fn(Range<usize>) -> Result<Vec<Event<T>>> + Sync + 'a;

/// One table for all events.
pub struct Table<'a, T> {
    pub place: Place<'a>,
    pub wanted: Wanted<'a>,
    /// Events that exist even without a row.
    pub simulated: Range<u64>,
    pub convert: Box<Convert<'a, T>>,
}

/// An input's events, and the threads that read them.
pub struct Reader<'a, T> {
    pub source: Source<'a, T>,
    pub threads: Threads,
    /// All others are passed over, and are not even decoded where the files say which events they hold.
    pub events: EventRange,
}

pub enum Source<'a, T> {
    Table(Table<'a, T>),
    /// Files, or sets of files, that hold whole events.
    Files {
        /// The events that each may hold.
        events: Vec<EventRange>,
        size: Size,
        read: Box<ReadFiles<'a, T>>,
    },
}

/// What is known of an input before it is read.
#[derive(Clone, Copy)]
pub enum Size {
    Events(usize),
    Rows(usize),
    Unknown,
}

impl<'a, T: 'a> Reader<'a, T> {
    /// Turns each event into another on the thread that has read it.
    pub fn converted<U>(self, change: impl Fn(Event<T>) -> Result<Event<U>> + Sync + 'a) -> Reader<'a, U> {
        let source = match self.source {
            Source::Table(Table { place, wanted, simulated, convert }) => {
                let convert = Box::new(move |frame: &Frame, number, rows| change(convert(frame, number, rows)?));
                Source::Table(Table { place, wanted, simulated, convert })
            }
            Source::Files { events, size, read } => Source::Files {
                events,
                size,
                read: Box::new(move |some| read(some)?.into_iter().map(&change).collect()),
            },
        };
        Reader { source, threads: self.threads, events: self.events }
    }
}

pub struct Stream<'a, T> {
    pub events: Box<dyn Iterator<Item = Result<Event<T>>> + Send + 'a>,
    size: Size,
}

impl<'a, T: Send + 'a> Stream<'a, T> {
    pub fn of(events: Vec<Event<T>>) -> Self {
        Self { size: Size::Events(events.len()), events: Box::new(events.into_iter().map(Ok)) }
    }

    /// Estimates from the first events how many rows an event has, and how many events there are.
    pub fn foresee(&mut self) -> Result<(usize, Option<usize>)> {
        let mut rest = std::mem::replace(&mut self.events, Box::new(std::iter::empty())).peekable();
        let (mut first, mut rows) = (Vec::new(), 0);
        while rows < FORESEEN_ROWS
            && let Some(event) = rest.next().transpose()?
        {
            rows += event.ids.len() + ROWS_PER_EMPTY_EVENT;
            first.push(event);
        }
        let rows_per_event = first.iter().map(|event| event.ids.len()).sum::<usize>() / first.len().max(1);
        let events = match (rest.peek(), self.size) {
            (None, _) => Some(first.len()),
            (_, Size::Events(events)) => Some(events),
            (_, Size::Rows(rows)) => Some(rows.div_ceil(rows_per_event.max(1))),
            (_, Size::Unknown) => None,
        };
        self.events = Box::new(first.into_iter().map(Ok).chain(rest));
        Ok((rows_per_event, events))
    }

    /// Passes the events through an iterator that keeps their number.
    pub fn adapt<U, I: Iterator<Item = Result<Event<U>>> + Send + 'a>(
        self,
        adapter: impl FnOnce(Box<dyn Iterator<Item = Result<Event<T>>> + Send + 'a>) -> I,
    ) -> Stream<'a, U> {
        Stream { events: Box::new(adapter(self.events)), size: self.size }
    }

    /// Changes each event's table, given its number.
    pub fn map<U>(self, mut change: impl FnMut(u64, T) -> U + Send + 'a) -> Stream<'a, U> {
        let mut change = move |Event { number, table, ids }| Event { number, table: change(number, table), ids };
        Stream { events: Box::new(self.events.map(move |event| event.map(&mut change))), size: self.size }
    }
}

/// Notices when event numbers do not ascend.
#[derive(Default)]
struct Order {
    is_broken: AtomicBool,
}

impl Order {
    fn broken(&self) -> Error {
        self.is_broken.store(true, Ordering::Relaxed);
        Error::input("the events are not in ascending order")
    }

    /// Gives `None` in place of an error that may be due to the order of the events.
    fn unless_broken<R>(self, outcome: Result<R>) -> Result<Option<R>> {
        if outcome.is_err() && self.is_broken.into_inner() { Ok(None) } else { outcome.map(Some) }
    }

    /// Takes the next of `others` if it has this `number`. A lower number has no partner, which breaks the order.
    fn partner<U>(
        &self,
        others: &mut Peekable<impl Iterator<Item = Result<Event<U>>>>,
        number: u64,
    ) -> Result<Option<Event<U>>> {
        let is_later = |other: &Result<Event<U>>| other.as_ref().is_ok_and(|other| other.number > number);
        match others.next_if(|other| !is_later(other)).transpose()? {
            Some(other) if other.number < number => Err(self.broken()),
            partner => Ok(partner),
        }
    }

    fn check<T>(
        &self,
        events: impl Iterator<Item = Result<T>>,
        number: impl Fn(&T) -> u64,
    ) -> impl Iterator<Item = Result<T>> {
        let mut last = None;
        events.map(move |event| {
            let event = event?;
            if last.replace(number(&event)) >= Some(number(&event)) {
                return Err(self.broken());
            }
            Ok(event)
        })
    }
}

impl<'a, T: Send> Reader<'a, T> {
    /// A reader of all events.
    pub fn new(source: Source<'a, T>, threads: &Threads) -> Self {
        Self { source, threads: threads.clone(), events: EventRange::ALL }
    }

    /// Leaves out the events after those whose weights first add up to `full`.
    ///
    /// It reads no further than that. If the events turn out not to ascend, more of them may be left than are needed.
    pub fn end_after(&mut self, full: usize, weight: impl Fn(&Event<T>) -> usize) -> Result<()> {
        let last_needed = |stream: Stream<T>| {
            let mut total = 0;
            for event in stream.events {
                let event = event?;
                total += weight(&event);
                if total >= full {
                    return Ok(event.number);
                }
            }
            Ok(self.events.last)
        };
        self.events.last = self.stream(last_needed, || ())?;
        Ok(())
    }

    /// Reads the first events, until their weights add up to `full`. Those without weight are left out.
    pub fn read_first(&mut self, full: usize, weight: impl Fn(&Event<T>) -> usize) -> Result<Vec<Event<T>>> {
        self.end_after(full, &weight)?;
        let first = |stream: Stream<T>| {
            let (mut first, mut total) = (Vec::new(), 0);
            // Only the end of the stream shows that these events are complete.
            for event in stream.events {
                let event = event?;
                if total < full && weight(&event) > 0 {
                    total += weight(&event);
                    first.push(event);
                }
            }
            Ok(first)
        };
        self.stream(first, || ())
    }

    /// Gives the events to `consume`, which must start afresh if it is called a second time. Before
    /// that, `on_disorder` is called.
    pub fn stream<R>(&self, mut consume: impl FnMut(Stream<T>) -> Result<R>, on_disorder: impl FnOnce()) -> Result<R> {
        let order = Order::default();
        let outcome = pool::scope(&self.threads, |scope| consume(self.start(scope, Some(&order))?));
        if let Some(outcome) = order.unless_broken(outcome)? {
            return Ok(outcome);
        }
        on_disorder();
        self.stream_whole(consume)
    }

    /// Reads all events first, so their order does not matter.
    pub fn stream_whole<R>(&self, consume: impl FnOnce(Stream<T>) -> Result<R>) -> Result<R> {
        pool::scope(&self.threads, |scope| consume(self.start(scope, None)?))
    }

    /// Joins each event with that of the same number in `other`, if there is one. `None` if either
    /// does not ascend, if `other` has an event that this lacks, or if `join` refuses.
    pub fn stream_with<U: Send, V, R>(
        &self,
        other: &Reader<U>,
        join: impl Fn(Event<T>, Option<Event<U>>) -> Option<Event<V>> + Sync,
        consume: impl FnOnce(Stream<V>) -> Result<R>,
    ) -> Result<Option<R>> {
        let order = Order::default();
        let outcome = pool::scope(&self.threads, |scope| {
            let Stream { mut events, size } = self.start(scope, Some(&order))?;
            let mut others = other.start(scope, Some(&order))?.events.peekable();
            let mut next = || match events.next().transpose()? {
                Some(event) => {
                    let partner = order.partner(&mut others, event.number)?;
                    join(event, partner).map(Some).ok_or_else(|| order.broken())
                }
                None => others.next().transpose()?.map_or(Ok(None), |_| Err(order.broken())),
            };
            consume(Stream { events: Box::new(std::iter::from_fn(|| next().transpose())), size })
        });
        order.unless_broken(outcome)
    }

    pub fn read_all(&self) -> Result<Input<T>> {
        self.stream(|stream| stream.events.collect(), || ()).map(|events| Input { events })
    }

    /// Without an `order` to trust, it reads everything first.
    fn start<'s, 'scope>(
        &'scope self,
        scope: &'s ScopeFifo<'scope>,
        order: Option<&'s Order>,
    ) -> Result<Stream<'s, T>> {
        let threads = self.threads.count();
        let wanted = self.events;
        let (events, size, read) = match &self.source {
            Source::Table(table) => return table.start(scope, threads, wanted, order),
            Source::Files { events, size, read } => (events, *size, read),
        };
        let read = move |files: Range<usize>| -> Result<Vec<Event<T>>> {
            Ok(read(files)?.into_iter().filter(|event| wanted.contains(event.number)).collect())
        };
        let Some(order) = order else {
            return Ok(Stream { events: Box::new(read(0..events.len())?.into_iter().map(Ok)), size });
        };
        let files = (0..events.len()).filter(move |&file| events[file].overlaps(wanted));
        let jobs = files.map(move |file| Ok(move || read(file..file + 1)));
        let events = order.check(unbundle(ahead(scope, threads, jobs)), |event| event.number);
        Ok(Stream { events: Box::new(events), size })
    }
}

impl<T: Send> Table<'_, T> {
    fn start<'s, 'scope>(
        &'scope self,
        scope: &'s ScopeFifo<'scope>,
        threads: usize,
        events: EventRange,
        order: Option<&'s Order>,
    ) -> Result<Stream<'s, T>> {
        let pieces = self.place.pieces(self.wanted)?;
        let (empty, rows) = (Arc::new(pieces.empty.clone()), pieces.rows);
        // A column that is missing is an error even if there is no event.
        (self.convert)(&empty, 0, Vec::new())?;
        let located: Box<dyn Iterator<Item = Result<Located>> + Send> = match order {
            Some(order) => {
                let scan = Scan { events, written: self.place.written_events(&self.simulated), window: threads };
                Box::new(scan.start(scope, pieces, order))
            }
            None => Box::new(Held::read(scope, threads, pieces)?.located(events).into_iter().map(Ok)),
        };
        let simulated = events.among(&self.simulated);
        let located = with_empty_events(located.peekable(), simulated.clone());
        let job = move |events: Vec<Located>| {
            let empty = empty.clone();
            move || events.into_iter().map(|event| self.event(event, &empty)).collect()
        };
        let jobs = bundles(located, ROWS_PER_JOB, |(_, rows)| rows.count() + ROWS_PER_EMPTY_EVENT);
        let events = ahead(scope, JOBS_PER_THREAD * threads, jobs.map(move |events| events.map(&job)));
        let size = match simulated.end - simulated.start {
            0 => rows.map_or(Size::Unknown, Size::Rows),
            events => Size::Events(events as usize),
        };
        Ok(Stream { events: Box::new(unbundle(events)), size })
    }

    fn event(&self, (number, rows): Located, empty: &Frame) -> Result<Event<T>> {
        match rows {
            Rows::Scattered(frame, rows) => (self.convert)(&frame, number, rows.to_vec()),
            Rows::Runs(runs) if runs.len() == 1 => (self.convert)(&runs[0].0, number, runs[0].1.clone().collect()),
            Rows::Runs(_) => {
                let joined = rows.frame(empty);
                (self.convert)(&joined, number, (0..joined.rows).collect())
            }
        }
    }
}
