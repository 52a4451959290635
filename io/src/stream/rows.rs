//! Finds the rows of each event in a table, while its pieces are decoded on all cores.

use std::collections::BTreeMap;
use std::iter::Peekable;
use std::ops::Range;
use std::sync::Arc;

use helixa_core::Result;
use helixa_core::reading::MAX_ROWS_PER_EVENT;
use rayon::ScopeFifo;

use super::Order;
use crate::event_range::EventRange;
use crate::format::frame::Frame;
use crate::format::pieces::{self, Piece, Pieces};
use crate::pool::{ahead, unbundle};

/// Where the rows of an event are.
pub(super) enum Rows {
    /// One after another, in one piece of the table or in several.
    Runs(Vec<(Arc<Frame>, Range<usize>)>),
    Scattered(Arc<Frame>, Arc<[usize]>),
}

/// An event's number and its rows.
pub(super) type Located = (u64, Rows);

impl Rows {
    pub fn count(&self) -> usize {
        match self {
            Self::Runs(runs) => runs.iter().map(|(_, rows)| rows.len()).sum(),
            Self::Scattered(_, rows) => rows.len(),
        }
    }

    /// These rows alone. `empty` has the columns of their table. A single run is not copied.
    pub fn frame(&self, empty: &Frame) -> Frame {
        match self {
            Self::Runs(runs) => empty.joined(runs.iter().map(|(frame, rows)| (&**frame, rows.clone()))),
            Self::Scattered(frame, rows) => frame.picked(rows.clone()),
        }
    }
}

/// A whole table in memory, whose rows may be in any order.
pub(crate) struct Held {
    pub frame: Arc<Frame>,
    pub rows_by_event: BTreeMap<u64, Arc<[usize]>>,
}

impl Held {
    pub(super) fn read<'scope>(scope: &ScopeFifo<'scope>, window: usize, table: Pieces<'scope>) -> Result<Self> {
        let jobs = table.pieces.map(|piece| piece.map(|piece| piece.decode));
        let frame = pieces::join(table.empty, ahead(scope, window, jobs))?;
        let rows_by_event = frame.rows_by_event().into_iter().map(|(number, rows)| (number, rows.into())).collect();
        Ok(Self { frame: Arc::new(frame), rows_by_event })
    }

    pub(super) fn located(&self, events: EventRange) -> Vec<Located> {
        let chosen = self.rows_by_event.range(events.first..=events.last);
        chosen.map(|(&number, rows)| (number, Rows::Scattered(self.frame.clone(), rows.clone()))).collect()
    }
}

/// How to go through a table whose events are expected to ascend.
pub(super) struct Scan {
    pub events: EventRange,
    /// The events that helixa wrote into this table, in ascending order. It is empty for any other table.
    ///
    /// Once all of them that are wanted have come, and a later one has begun, the rest of the table is left unread.
    /// Any other table is followed to its end, since more rows of an event may come there.
    pub written: Range<u64>,
    /// The number of pieces that are decoded ahead.
    pub window: usize,
}

impl Scan {
    /// The rows of each wanted event. It ends with an error where the events do not ascend.
    pub fn start<'s, 'scope>(
        self,
        scope: &'s ScopeFifo<'scope>,
        table: Pieces<'scope>,
        order: &'s Order,
    ) -> impl Iterator<Item = Result<Located>> + Send + use<'s, 'scope> {
        let (empty, events) = (Arc::new(table.empty), self.events);
        let job = move |piece: Piece<'scope>| {
            let empty = empty.clone();
            move || runs_of(piece, events, empty)
        };
        let decoded = ahead(scope, self.window, table.pieces.map(move |piece| piece.map(&job)));
        // All of a piece is checked at once, because the scan may end within it.
        let ascending =
            |runs: Vec<Run>| if runs.is_sorted_by_key(|run| run.0) { Ok(runs) } else { Err(order.broken()) };
        let runs = unbundle(decoded.map(move |runs| runs.and_then(ascending)));
        self.wanted(order.check(joined_runs(runs.peekable()), |(number, _)| *number))
    }

    fn wanted(self, mut located: impl Iterator<Item = Result<Located>>) -> impl Iterator<Item = Result<Located>> {
        let expected = self.events.among(&self.written);
        let mut missing = expected.end - expected.start;
        let next = move || {
            loop {
                let event = located.next()?;
                let Ok((number, _)) = event else { return Some(event) };
                if self.events.contains(number) {
                    missing -= u64::from(expected.contains(&number));
                    return Some(event);
                }
                if number > self.events.last && !expected.is_empty() && missing == 0 {
                    return None;
                }
            }
        };
        std::iter::from_fn(next).fuse()
    }
}

/// Consecutive rows of one event.
type Run = (u64, Arc<Frame>, Range<usize>);

/// A piece that cannot have any of the `wanted` events is not decoded. Two runs without rows mark its place.
fn runs_of(piece: Piece, wanted: EventRange, empty: Arc<Frame>) -> Result<Vec<Run>> {
    if !piece.events.overlaps(wanted) {
        return Ok(vec![(piece.events.first, empty.clone(), 0..0), (piece.events.last, empty, 0..0)]);
    }
    let frame = Arc::new((piece.decode)()?);
    Ok(frame.runs_of_events().map(|(number, rows)| (number, frame.clone(), rows)).collect())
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
pub(super) fn with_empty_events(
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
