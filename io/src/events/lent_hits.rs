//! The quick way from hits in memory to events, for rows that are in order and need no remark.
//!
//! It goes column by column, straight from the caller's memory. Any other event is read as a file's
//! would be, which also words every error.

use std::ops::Range;

use glam::Vec3;
use helixa_core::Result;
use helixa_core::hits::Hits;
use helixa_core::reading::MAX_ROWS_PER_EVENT;
use helixa_core::table::Table;
use rayon::prelude::*;

use super::hit_maker::HitMaker;
use super::input::Event;
use super::unit::Unit;
use crate::format::cells::Cell;
use crate::format::frame::{Frame, Wanted};
use crate::format::memory::{MemoryTable, Span};
use crate::pool;
use crate::stream::{Size, Source};

/// A job takes events of so many rows in all, so that small events share its overhead.
const ROWS_PER_JOB: usize = 30_000;
/// So many event numbers are compared at once.
const STRIDE: usize = 256;

/// An event's number and its rows.
type Located<'a> = (u64, Vec<Span<'a>>);

/// `None` unless the events ascend and are all those that were `simulated`. `general` reads any event.
pub(crate) fn reader<'a>(
    (table, simulated): (&'a MemoryTable, &Range<u64>),
    wanted: Wanted,
    threads: &helixa_core::context::Threads,
    maker: impl Fn() -> HitMaker<'a> + Sync + 'a,
    general: impl Fn(&Frame, u64, Vec<usize>) -> Result<Event<Hits>> + Sync + 'a,
) -> Result<Option<Source<'a, Hits>>> {
    let (empty, spans) = table.spans(wanted)?;
    let Some(events) = threads.install(|| locate(&empty, &spans))? else { return Ok(None) };
    let rows = |(_, spans): &Located| spans.iter().map(|span| span.rows.len()).sum::<usize>();
    let lacks_some = !simulated.is_empty() && !events.iter().map(|event| event.0).eq(simulated.clone());
    if events.is_empty() || lacks_some || events.iter().any(|event| rows(event) > MAX_ROWS_PER_EVENT) {
        return Ok(None);
    }
    let size = Size::Events(events.len());
    let jobs = pool::bundles(events.into_iter().map(Ok), ROWS_PER_JOB, rows).collect::<Result<Vec<_>>>()?;
    let count = jobs.len();
    let event = move |(number, spans): &Located| match plain(&empty, spans, maker()) {
        Some((table, ids)) => Ok(Event { number: *number, table, ids }),
        None => {
            let frame = crate::format::pieces::join(empty.clone(), spans.iter().map(|span| span.read(&empty)))?;
            general(&frame, *number, (0..frame.rows).collect())
        }
    };
    let read = Box::new(move |some: Range<usize>| jobs[some].iter().flatten().map(&event).collect());
    Ok(Some(Source::Files { count, size, read }))
}

fn position(empty: &Frame, name: &str) -> Option<usize> {
    empty.columns.iter().find(|column| column.name == name).map(|column| column.position)
}

fn locate<'a>(empty: &Frame, spans: &[Span<'a>]) -> Option<Vec<Located<'a>>> {
    let column = position(empty, "event");
    let runs: Option<Vec<_>> = spans.par_iter().map(|span| runs_of(span, column)).collect();
    let mut events: Vec<Located> = Vec::new();
    for (number, span) in runs?.into_iter().flatten() {
        match events.last_mut() {
            Some((last, spans)) if *last == number => spans.push(span),
            Some((last, _)) if *last > number => return None,
            _ => events.push((number, vec![span])),
        }
    }
    Some(events)
}

/// The rows of each event within a span, if its events ascend.
fn runs_of<'a>(span: &Span<'a>, column: Option<usize>) -> Option<Vec<(u64, Span<'a>)>> {
    let Some(numbers) = column.map(|column| span.chunk[column].1) else { return Some(vec![(0, span.clone())]) };
    let (mut runs, mut start) = (Vec::<(u64, Span)>::new(), span.rows.start);
    while start < span.rows.end {
        let number = numbers.cell(start).whole().filter(|&own| runs.last().is_none_or(|last| last.0 < own))?;
        let mut end = start + 1;
        for stride in [STRIDE, 1] {
            while end + stride <= span.rows.end && numbers.is_constant(end - 1..end + stride) {
                end += stride;
            }
        }
        runs.push((number, Span { rows: start..end, ..span.clone() }));
        start = end;
    }
    Some(runs)
}

/// The outer `None` is for a bad value, and the inner one for a column that is absent.
fn gather<T: Default>(
    (empty, spans): (&Frame, &[Span]),
    name: &str,
    convert: impl Fn(Cell) -> Option<T> + Copy,
) -> Option<Option<Vec<T>>> {
    let Some(column) = position(empty, name) else { return Some(None) };
    let mut values = Vec::with_capacity(spans.iter().map(|span| span.rows.len()).sum());
    let is_good = spans.iter().all(|span| span.chunk[column].1.convert_into(&mut values, span.rows.clone(), convert));
    is_good.then_some(Some(values))
}

fn plain(empty: &Frame, spans: &[Span], mut maker: HitMaker) -> Option<(Hits, Vec<u64>)> {
    let (event, mut hits) = ((empty, spans), Hits::default());
    let ids = gather(event, "hit_id", Cell::whole::<u64>)?;
    if maker.unit != Unit::Mm || ids.as_ref().is_some_and(|ids| !ids.is_sorted_by(u64::lt)) {
        return None;
    }
    let finite = |name| gather(event, name, |cell| Some(cell.float()).filter(|value| value.is_finite()))?;
    (hits.x, hits.y, hits.z) = (finite("x")?, finite("y")?, finite("z")?);
    let (layers, modules) = (gather(event, "layer", Cell::whole::<u16>)?, gather(event, "module_id", Cell::whole)?);
    let rows = hits.x.len();
    let point = |row: usize| Vec3::new(hits.x[row], hits.y[row], hits.z[row]);
    (hits.layer, hits.module) = (vec![0; rows], vec![0; rows]);
    for row in 0..rows {
        let (layer, module) = (layers.as_ref().map(|own| own[row].into()), modules.as_ref().map(|own| own[row]));
        (hits.layer[row], hits.module[row]) = maker.locate(point(row), layer, module).ok()?;
    }
    maker.check_event_unit(empty, rows, |row| Some(point(row))).ok()?;
    let error = |name, axis: usize| {
        let stated = gather(event, name, |cell| Some(cell.float()).filter(|&own| own > 0.0 && own.is_finite()))?;
        Some(stated.unwrap_or_else(|| hits.layer.iter().map(|&layer| maker.nominal_errors(layer)[axis]).collect()))
    };
    (hits.sigma_u, hits.sigma_v) = (error("sigma_u", 0)?, error("sigma_v", 1)?);
    hits.size_v = gather(event, "size_v", Cell::whole)?.unwrap_or_else(|| vec![0; rows]);
    gather(event, "size_u", |cell| cell.whole::<i64>().map(drop))?;
    hits.end_event();
    Some((hits, ids.unwrap_or_else(|| (0..rows as u64).collect())))
}
