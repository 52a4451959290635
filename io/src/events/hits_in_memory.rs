//! The quick way from a table of hits in memory to events, if these ascend.
//!
//! One job converts a few events and builds their hits at once, while their columns are in the cache. Any other table
//! is streamed as a file would be.

use std::ops::Range;

use helixa_core::Result;
use helixa_core::context::Threads;
use helixa_core::hits::Hits;
use helixa_core::reading::MAX_ROWS_PER_EVENT;
use rayon::prelude::*;

use crate::event_range::EventRange;
use crate::format::frame::{Frame, Wanted};
use crate::format::memory::{MemoryTable, Span};
use crate::pool;
use crate::stream::{Event, Size, Source};

/// A job takes events of this many rows in all, so that small events share its overhead.
const ROWS_PER_JOB: usize = 30_000;

/// Where the rows of an event are.
struct Located<'a> {
    number: u64,
    spans: Vec<Span<'a>>,
}

impl Located<'_> {
    fn rows(&self) -> usize {
        self.spans.iter().map(|span| span.rows.len()).sum()
    }
}

/// `None` unless the events ascend and are all those that were `simulated`. `build` makes an event of a frame's rows.
pub(crate) fn source<'a>(
    table: &'a MemoryTable,
    simulated: &Range<u64>,
    wanted: Wanted,
    threads: &Threads,
    build: impl Fn(&Frame, u64, Range<usize>) -> Result<Event<Hits>> + Sync + 'a,
) -> Result<Option<Source<'a, Hits>>> {
    let empty = table.empty(wanted)?;
    let numbers = empty.with_columns(|name| name == "event");
    let others = empty.with_columns(|name| name != "event");
    let Some(events) = threads.install(|| locate(&numbers, &table.spans()))?? else { return Ok(None) };
    let lacks_some = !simulated.is_empty() && !events.iter().map(|event| event.number).eq(simulated.clone());
    if events.is_empty() || lacks_some || events.iter().any(|event| event.rows() > MAX_ROWS_PER_EVENT) {
        return Ok(None);
    }
    let size = Size::Events(events.len());
    let jobs = pool::bundles(events.into_iter().map(Ok), ROWS_PER_JOB, Located::rows).collect::<Result<Vec<_>>>()?;
    let range_of = |job: &Vec<Located>| EventRange { first: job[0].number, last: job[job.len() - 1].number };
    let events = jobs.iter().map(range_of).collect();
    let read = move |some: Range<usize>| {
        let mut events = Vec::new();
        for neighbours in jobs[some].iter().flat_map(|job| job.chunk_by(are_in_one_batch)) {
            let frame = read_together(&others, neighbours)?;
            let mut start = 0;
            for event in neighbours {
                events.push(build(&frame, event.number, start..start + event.rows())?);
                start += event.rows();
            }
        }
        Ok(events)
    };
    Ok(Some(Source::Files { events, size, read: Box::new(read) }))
}

/// The rows of each event, if the events ascend. `numbers` reads just the column `event`.
fn locate<'a>(numbers: &Frame, spans: &[Span<'a>]) -> Result<Option<Vec<Located<'a>>>> {
    let runs: Vec<_> = spans.par_iter().map(|span| ascending_runs(numbers, span)).collect();
    let mut events: Vec<Located> = Vec::new();
    for runs in runs {
        let Some(runs) = runs? else { return Ok(None) };
        for (number, span) in runs {
            match events.last_mut() {
                Some(last) if last.number == number => last.spans.push(span),
                Some(last) if last.number > number => return Ok(None),
                _ => events.push(Located { number, spans: vec![span] }),
            }
        }
    }
    Ok(Some(events))
}

/// The rows of each event within a span, if its events ascend.
fn ascending_runs<'a>(numbers: &Frame, span: &Span<'a>) -> Result<Option<Vec<(u64, Span<'a>)>>> {
    let mut runs = Vec::<(u64, Span)>::new();
    for (number, rows) in span.read(numbers)?.runs_of_events() {
        if runs.last().is_some_and(|last| last.0 > number) {
            return Ok(None);
        }
        runs.push((number, span.part(rows)));
    }
    Ok(Some(runs))
}

fn are_in_one_batch(first: &Located, second: &Located) -> bool {
    first.spans[first.spans.len() - 1].is_followed_by(&second.spans[0])
}

/// Consecutive events as one frame. Columns of the right type are copied only if they come from several batches.
fn read_together(empty: &Frame, events: &[Located]) -> Result<Frame> {
    let mut spans = Vec::<Span>::new();
    for span in events.iter().flat_map(|event| &event.spans) {
        match spans.last_mut() {
            Some(last) if last.is_followed_by(span) => last.rows.end = span.rows.end,
            _ => spans.push(span.clone()),
        }
    }
    let frames = spans.iter().map(|span| span.read(empty)).collect::<Result<Vec<_>>>()?;
    Ok(empty.joined(frames.iter().map(|frame| (frame, 0..frame.rows))))
}
