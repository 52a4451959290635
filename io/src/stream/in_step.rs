//! Several tables of the same events, such as truth and tracks, read in step.
//!
//! Each table is streamed for as long as its events ascend. One in which they do not is read whole into memory, and
//! the pass over the events starts again. Its consumer gets the same rows either way.

use std::ops::Range;
use std::sync::OnceLock;

use helixa_core::context::{Context, Threads};
use helixa_core::{ErrorKind, Result};
use rayon::ScopeFifo;

use super::Order;
use super::rows::{Held, Rows, Scan};
use super::side_by_side::{Numbered, all_side_by_side};
use crate::event_range::EventRange;
use crate::format::frame::{Frame, Kind, Wanted};
use crate::format::memory::Place;
use crate::format::pieces::Pieces;
use crate::pool::{self, ahead};

/// Some columns of a table whose rows belong to events.
pub struct EventTable<'a> {
    place: Place<'a>,
    columns: Vec<(&'static str, Kind)>,
    /// Its columns without any row.
    pub empty: Frame,
    /// An estimate, where the format gives one.
    rows: Option<usize>,
    written: Range<u64>,
    /// It is set once the table is known not to be in order.
    held: OnceLock<Result<Held>>,
}

impl<'a> EventTable<'a> {
    /// Reads only the header. `written` are the events that helixa is known to have written there, if any.
    pub fn open(place: Place<'a>, columns: &[(&'static str, Kind)], written: &Range<u64>) -> Result<Self> {
        let place = if let Place::File(path) = place { Place::keeping_pipe(path)? } else { place };
        let Pieces { empty, rows, .. } = Place::pieces(&place, Wanted::among_others(columns))?;
        let written = place.written_events(written);
        Ok(Self { place, columns: columns.to_vec(), empty, rows, written, held: OnceLock::new() })
    }

    /// The same table with other columns.
    pub(crate) fn with_columns(&self, columns: &[(&'static str, Kind)]) -> Result<Self> {
        Self::open(self.place.clone(), columns, &self.written)
    }

    fn pieces(&self) -> Result<Pieces<'_>> {
        Place::pieces(&self.place, Wanted::among_others(&self.columns))
    }

    /// The first piece that has a row.
    pub(crate) fn first_rows(&self) -> Result<Option<Frame>> {
        let mut frames = self.pieces()?.pieces.map(|piece| (piece?.decode)());
        frames.find(|frame| frame.as_ref().map_or(true, |frame| frame.rows > 0)).transpose()
    }

    pub(crate) fn has_rows(&self) -> Result<bool> {
        Ok(self.rows.is_some_and(|rows| rows > 0) || self.first_rows()?.is_some())
    }

    /// Decodes the whole table on all cores, and shows its pieces to `visit` in their order.
    pub(crate) fn visit_pieces(&self, threads: &Threads, mut visit: impl FnMut(&Frame)) -> Result<()> {
        pool::scope(threads, |scope| {
            let jobs = self.pieces()?.pieces.map(|piece| piece.map(|piece| piece.decode));
            ahead(scope, threads.count(), jobs).try_for_each(|frame| frame.map(|frame| visit(&frame)))
        })
    }

    /// Reads the whole table into memory, where all later passes find it.
    pub(crate) fn hold(&self, threads: &Threads) -> Result<&Held> {
        let read = || pool::scope(threads, |scope| Held::read(scope, threads.count(), self.pieces()?));
        self.held.get_or_init(read).as_ref().map_err(Clone::clone)
    }

    /// Holds the table in memory, and gives each row to the event that has the same row in `leader`.
    pub(crate) fn hold_in_order_of(&mut self, leader: &Held, threads: &Threads) -> Result<()> {
        let frame = self.hold(threads)?.frame.clone();
        self.held = OnceLock::from(Ok(Held { frame, rows_by_event: leader.rows_by_event.clone() }));
        Ok(())
    }

    pub(crate) fn is_held(&self) -> bool {
        self.held.get().is_some()
    }

    /// Goes through the table to its end, and holds it if its events do not ascend. Fails at the first bad value.
    fn check(&self, events: EventRange, threads: &Threads) -> Result<()> {
        if !self.is_held() {
            let order = Order::default();
            let scan = Scan { events, written: 0..0, window: threads.count() };
            let outcome = pool::scope(threads, |scope| {
                scan.start(scope, self.pieces()?, &order).try_for_each(|event| event.map(drop))
            });
            if order.unless_broken(outcome)?.is_some() {
                return Ok(());
            }
        }
        self.hold(threads).map(drop)
    }
}

/// The rows that one event has in some tables.
#[derive(Default)]
pub struct TableRows<'a>(Vec<(&'a EventTable<'a>, Rows)>);

impl TableRows<'_> {
    /// Those in one table, in the order of its file.
    pub fn of(&self, table: &EventTable) -> Frame {
        let found = self.0.iter().find(|(other, _)| std::ptr::eq(&other.empty, &table.empty));
        found.map_or_else(|| table.empty.clone(), |(_, rows)| rows.frame(&table.empty))
    }

    /// Their number in all tables.
    pub fn count(&self) -> usize {
        self.0.iter().map(|(_, rows)| rows.count()).sum()
    }
}

/// One attempt to go through the events.
pub struct Pass<'s, 'scope> {
    scope: &'s ScopeFifo<'scope>,
    pub events: EventRange,
    threads: usize,
    /// The rows of the longest table.
    most_rows: usize,
    order: Order,
}

impl<'scope> Pass<'_, 'scope> {
    /// Every event that has a row in any of these tables, which must be among those of [`read_in_step`].
    pub fn rows_of(&self, tables: &[&'scope EventTable<'scope>]) -> Result<Numbered<'_, TableRows<'scope>>> {
        let streams = tables.iter().map(|table| self.start(table)).collect::<Result<_>>()?;
        let tables = tables.to_vec();
        let with_tables = move |(number, rows): (u64, Vec<Option<Rows>>)| {
            let present = tables.iter().zip(rows).filter_map(|(table, rows)| Some((*table, rows?)));
            (number, TableRows(present.collect()))
        };
        Ok(Box::new(all_side_by_side(streams).map(move |event| event.map(&with_tables))))
    }

    /// The results of `jobs` in their order, which run ahead on the threads that decode the tables.
    pub(crate) fn ahead<T: Send + 'scope>(
        &self,
        jobs: impl Iterator<Item = Result<impl FnOnce() -> Result<T> + Send + 'scope>> + Send,
    ) -> impl Iterator<Item = Result<T>> + Send {
        ahead(self.scope, self.threads, jobs)
    }

    fn start(&self, table: &'scope EventTable<'scope>) -> Result<Numbered<'_, Rows>> {
        if let Some(held) = table.held.get() {
            let held = held.as_ref().map_err(Clone::clone)?;
            return Ok(Box::new(held.located(self.events).into_iter().map(Ok)));
        }
        // A piece of a short table lasts for many events. Fewer of them reach as far ahead, and take less memory.
        let share = table.rows.map_or(1.0, |rows| rows as f64 / self.most_rows.max(1) as f64);
        let window = (share * self.threads as f64).ceil() as usize;
        let scan = Scan { events: self.events, written: table.written.clone(), window };
        Ok(Box::new(scan.start(self.scope, table.pieces()?, &self.order)))
    }
}

/// Calls `read`, which must follow its streams to their ends, and must start afresh if it is called again.
///
/// A fault that `read` finds may only mean that the rest of an event comes later. So the tables are then checked one by
/// one. If all are in order, the error is that of their first bad value, or else that of `read`.
pub fn read_in_step<'scope, R>(
    tables: &[&'scope EventTable<'scope>],
    events: EventRange,
    context: &Context,
    mut read: impl FnMut(&Pass<'_, 'scope>) -> Result<R>,
) -> Result<R> {
    let threads = &context.threads;
    let most_rows = tables.iter().filter_map(|table| table.rows).max().unwrap_or(0);
    let held = || tables.iter().filter(|table| table.is_held());
    loop {
        for table in held() {
            context.messages.note(format!(
                "{} is read whole into memory, since its rows are not known to be in ascending order of event",
                table.empty.path.display()
            ));
        }
        let held_before = held().count();
        let outcome = pool::scope(threads, |scope| {
            read(&Pass { scope, events, threads: threads.count(), most_rows, order: Order::default() })
        });
        if !outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Input) {
            return outcome;
        }
        tables.iter().try_for_each(|table| table.check(events, threads))?;
        if held().count() == held_before {
            return outcome;
        }
    }
}
