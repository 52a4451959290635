//! The events of an input in ascending order, read ahead on all cores in bounded memory.
//!
//! That needs files whose events ascend. Whether they do shows only on the way. If they do not, the
//! consumer gets an error, and is then called again with the events of the whole input.

use std::iter::Peekable;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use helixa_core::context::Threads;
use helixa_core::reading::MAX_ROWS_PER_EVENT;
use helixa_core::{Error, Result};
use rayon::ScopeFifo;

use crate::format::frame::{Frame, Wanted};
use crate::format::memory::Place;
use crate::format::pieces::{self, Pieces};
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
}

pub enum Source<'a, T> {
    Table(Table<'a, T>),
    /// Files, or sets of files, that hold whole events.
    Files {
        count: usize,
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
        let first = bundles(&mut rest, FORESEEN_ROWS, |event| event.ids.len() + ROWS_PER_EMPTY_EVENT).next();
        let first = first.transpose()?.unwrap_or_default();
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

impl<T: Send> Reader<'_, T> {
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
        match (&self.source, order) {
            (Source::Table(table), _) => table.start(scope, threads, order),
            (Source::Files { count, size, read }, Some(order)) => {
                let jobs = (0..*count).map(move |file| Ok(move || read(file..file + 1)));
                let events = order.check(unbundle(ahead(scope, threads, jobs)), |event| event.number);
                Ok(Stream { events: Box::new(events), size: *size })
            }
            (Source::Files { count, size, read }, None) => {
                Ok(Stream { events: Box::new(read(0..*count)?.into_iter().map(Ok)), size: *size })
            }
        }
    }
}

/// Where the rows of an event are.
enum Rows {
    /// One after another, in one piece of the table or in several.
    Runs(Vec<(Arc<Frame>, Range<usize>)>),
    Scattered(Arc<Frame>, Vec<usize>),
}

type Located = (u64, Rows);

impl Rows {
    fn count(&self) -> usize {
        match self {
            Self::Runs(runs) => runs.iter().map(|(_, rows)| rows.len()).sum(),
            Self::Scattered(_, rows) => rows.len(),
        }
    }
}

impl<T: Send> Table<'_, T> {
    fn start<'s, 'scope>(
        &'scope self,
        scope: &'s ScopeFifo<'scope>,
        threads: usize,
        order: Option<&'s Order>,
    ) -> Result<Stream<'s, T>> {
        let Pieces { empty, rows, pieces } = self.place.pieces(self.wanted)?;
        // A column that is missing is an error even if there is no event.
        (self.convert)(&empty, 0, Vec::new())?;
        let located: Box<dyn Iterator<Item = Result<Located>> + Send> = match order {
            Some(order) => {
                let jobs = pieces.map(|piece| piece.map(|decode| || decode().map(runs_of)));
                let runs = unbundle(ahead(scope, threads, jobs));
                Box::new(order.check(joined_runs(runs.peekable()), |(number, _)| *number))
            }
            None => {
                let whole = Arc::new(pieces::join(empty.clone(), ahead(scope, threads, pieces))?);
                let events = whole.rows_by_event().into_iter();
                Box::new(events.map(move |(number, rows)| Ok((number, Rows::Scattered(whole.clone(), rows)))))
            }
        };
        let located = with_empty_events(located.peekable(), self.simulated.clone());
        let empty = Arc::new(empty);
        let job = move |events: Vec<Located>| {
            let empty = empty.clone();
            move || events.into_iter().map(|event| self.event(event, &empty)).collect()
        };
        let jobs = bundles(located, ROWS_PER_JOB, |(_, rows)| rows.count() + ROWS_PER_EMPTY_EVENT);
        let events = ahead(scope, JOBS_PER_THREAD * threads, jobs.map(move |events| events.map(&job)));
        let size = match self.simulated.end - self.simulated.start {
            0 => rows.map_or(Size::Unknown, Size::Rows),
            events => Size::Events(events as usize),
        };
        Ok(Stream { events: Box::new(unbundle(events)), size })
    }

    fn event(&self, (number, rows): Located, empty: &Frame) -> Result<Event<T>> {
        match rows {
            Rows::Scattered(frame, rows) => (self.convert)(&frame, number, rows),
            Rows::Runs(runs) if runs.len() == 1 => (self.convert)(&runs[0].0, number, runs[0].1.clone().collect()),
            Rows::Runs(runs) => {
                let joined = empty.joined(runs.iter().map(|(frame, rows)| (&**frame, rows.clone())));
                (self.convert)(&joined, number, (0..joined.rows).collect())
            }
        }
    }
}

/// Consecutive rows of one event.
type Run = (u64, Arc<Frame>, Range<usize>);

fn runs_of(frame: Frame) -> Vec<Run> {
    let frame = Arc::new(frame);
    frame.runs_of_events().map(|(number, rows)| (number, frame.clone(), rows)).collect()
}

/// Joins the runs of an event that goes on in the next piece.
fn joined_runs(mut runs: Peekable<impl Iterator<Item = Result<Run>>>) -> impl Iterator<Item = Result<Located>> {
    std::iter::from_fn(move || {
        Some(runs.next()?.and_then(|(number, frame, rows)| {
            let mut count = rows.len();
            let mut parts = vec![(frame, rows)];
            while let Some(Ok((_, frame, rows))) = runs.next_if(|run| run.as_ref().is_ok_and(|run| run.0 == number)) {
                if count + rows.len() > MAX_ROWS_PER_EVENT {
                    return Err(frame.overfull(rows.start + MAX_ROWS_PER_EVENT.saturating_sub(count)));
                }
                count += rows.len();
                parts.push((frame, rows));
            }
            Ok((number, Rows::Runs(parts)))
        }))
    })
}

/// Inserts the `simulated` events that have no row.
fn with_empty_events(
    mut events: Peekable<impl Iterator<Item = Result<Located>>>,
    mut simulated: Range<u64>,
) -> impl Iterator<Item = Result<Located>> {
    std::iter::from_fn(move || {
        let next = match events.peek() {
            Some(Ok((number, _))) => Some(*number),
            Some(Err(_)) => return events.next(),
            None => None,
        };
        if !simulated.is_empty() && next.is_none_or(|next| simulated.start <= next) {
            let number = simulated.next()?;
            if next != Some(number) {
                return Some(Ok((number, Rows::Runs(Vec::new()))));
            }
        }
        events.next()
    })
}
