//! Which particle made each hit, read in step with the hits where the files allow that.

use std::ops::Range;

use helixa_core::Result;
use helixa_core::context::{Context, Messages};
use helixa_sim::truth::{Truth, TruthRow};

use super::foreign::{acts, trackml};
use super::truth::{EventTruth, read_truth};
use super::truth_gaps::warn_of_unlabelled_event;
use crate::dataset::Dataset;
use crate::format::frame::Kind::{self, Id};
use crate::format::frame::{Frame, Wanted};
use crate::format::memory::Place;
use crate::layout::{EventFiles, Layout};
use crate::stream::{Event, Reader, Size, Source, Stream, Table};

const COLUMNS: &[(&str, Kind)] = &[("event", Id), ("hit_id", Id), ("particle_id", Id)];

/// An event's table, with its labels if they were read.
pub type Labelled<T> = (T, Option<Truth>);

/// Gives the events of `hits` to `consume`, which must start afresh if it is called a second time.
/// `on_whole` is called before the input is read whole.
pub fn stream<'a, T: Send + 'static, R>(
    hits: &Reader<T>,
    input: impl Into<Dataset<'a>>,
    context: &Context,
    mut consume: impl FnMut(Stream<Labelled<T>>) -> Result<R>,
    on_whole: impl FnOnce(),
) -> Result<R> {
    let input = input.into();
    let attach = |event, labels| attach(event, labels, &context.messages);
    if let Some(labels) = reader(input)?.map(|source| Reader::new(source, &context.threads))
        && let Some(outcome) = hits.stream_with(&labels, attach, &mut consume)?
    {
        return Ok(outcome);
    }
    on_whole();
    // This also finds the line of a label that fits no hit.
    let mut truths = read_truth(input, false, context)?;
    let label = move |number, table| (table, truths.remove(&number).map(|event| event.truth));
    hits.stream_whole(|stream| consume(stream.map(label)))
}

/// `None` if a label's hit is not in the event.
fn attach<T>(
    Event { number, table, ids }: Event<T>,
    labels: Option<Event<Truth>>,
    messages: &Messages,
) -> Option<Event<Labelled<T>>> {
    if labels.is_none() && !ids.is_empty() {
        warn_of_unlabelled_event(messages);
    }
    let (truth, named) = labels.map_or_else(|| (Truth::from_iter([]), Vec::new()), |labels| (labels.table, labels.ids));
    named.iter().all(|id| ids.binary_search(id).is_ok()).then(|| Event { number, table: (table, Some(truth)), ids })
}

/// An event's ids are those of the hits that it must have. `None` if the labels cannot be streamed.
fn reader(input: Dataset<'_>) -> Result<Option<Source<'_, Truth>>> {
    Ok(match Layout::of(input)? {
        Layout::Native => {
            let place = input.require("truth")?;
            // Labels without ids go by their place in the whole table.
            let has_ids = place.pieces(Wanted::among_others(COLUMNS))?.empty.has_column("hit_id");
            has_ids.then(|| label_table(place))
        }
        Layout::TrackMl(events) => Some(of_files(events, |files| trackml::read_truth(files, false))),
        Layout::ActsCsv(events) => Some(of_files(events, acts::truth::read)),
        Layout::ActsParquet(..) => None,
    })
}

fn label_table(place: Place<'_>) -> Source<'_, Truth> {
    let wanted = Wanted::among_others(COLUMNS);
    Source::Table(Table { place, wanted, simulated: 0..0, convert: Box::new(labels_of_event) })
}

fn labels_of_event(frame: &Frame, number: u64, mut rows: Vec<usize>) -> Result<Event<Truth>> {
    let hits = frame.ids("hit_id")?;
    let particles = frame.ids("particle_id")?;
    rows.sort_by_key(|&row| hits[row]);
    let label = |&row: &usize| TruthRow { hit_id: hits[row], particle_id: particles[row], ..TruthRow::default() };
    let table: Truth = rows.iter().map(label).collect();
    Ok(Event { number, ids: table.hit_id.clone(), table })
}

/// `read` checks the labels against the hits, so the events need no ids.
fn of_files(events: Vec<EventFiles>, read: fn(&EventFiles) -> Result<EventTruth>) -> Source<'static, Truth> {
    let ranges: Vec<_> = events.iter().map(EventFiles::range).collect();
    let event =
        move |files: &EventFiles| Ok(Event { number: files.number, table: read(files)?.truth, ids: Vec::new() });
    let read = Box::new(move |some: Range<usize>| events[some].iter().map(event).collect());
    Source::Files { size: Size::Events(ranges.len()), events: ranges, read }
}
