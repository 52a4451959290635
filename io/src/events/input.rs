//! What a chain starts from: hits, or a list of tracks.

use std::ops::Range;
use std::path::{Path, PathBuf};

use helixa_core::Result;
use helixa_core::context::Context;
use helixa_core::detector::{Detector, Tpc};
use helixa_core::hits::{Hits, TpcHits};
use helixa_core::results::{ListedTrack, TrackList};

use super::cluster_maker::ClusterMaker;
use super::foreign::{acts, trackml};
use super::hit_maker::HitMaker;
pub use super::hit_maker::HitOptions;
use super::{hit_table, hits_in_memory};
use crate::event_range::EventRange;
use crate::folder::file_or_table;
use crate::format::frame::Kind::{AnyFloat, Finite, Id};
use crate::format::frame::{Frame, Kind, Wanted};
use crate::format::memory::{MemoryTable, Place};
use crate::layout::{EventFiles, Layout};
use crate::run_json::RunInfo;
use crate::stream::{Event, Input, Reader, Size, Source, Table};
use crate::unit::Unit;

const TPC_COLUMNS: &[(&str, Kind)] =
    &[("event", Id), ("hit_id", Id), ("sector", Id), ("row", Id), ("y", Finite), ("z", Finite)];
const TRACK_COLUMNS: &[(&str, Kind)] =
    &[("event", Id), ("track_id", Id), ("z0", AnyFloat), ("var_z0", AnyFloat), ("pt", AnyFloat)];

/// Where the rows come from.
pub enum Supply<'a> {
    /// A folder, or the file of the table.
    Path(PathBuf),
    /// A table, and the numbers of the events that exist even without a row.
    Memory(&'a MemoryTable, Range<u64>),
}

impl<P: AsRef<Path> + ?Sized> From<&P> for Supply<'_> {
    fn from(input: &P) -> Self {
        Self::Path(input.as_ref().to_owned())
    }
}

impl<'a> Supply<'a> {
    /// `info` is the `run.json` that comes with the table.
    pub fn in_memory(table: &'a MemoryTable, info: Option<&RunInfo>) -> Self {
        Self::Memory(table, simulated_events(info))
    }

    fn place(&self, table: &str) -> Result<Place<'a>> {
        match self {
            Self::Path(input) => Place::keeping_pipe(file_or_table(input, table)?),
            Self::Memory(table, _) => Ok(Place::Memory(table)),
        }
    }
}

/// The numbers of a simulation's events, among which may be empty ones.
pub(crate) fn simulated_events(info: Option<&RunInfo>) -> Range<u64> {
    match info {
        Some(&RunInfo { first_event: Some(first), events, .. }) => first..first.saturating_add(events),
        _ => 0..0,
    }
}

fn table_of_hits<'a, T>(
    input: Supply<'a>,
    wanted: Wanted<'a>,
    convert: impl Fn(&Frame, u64, Vec<usize>) -> Result<Event<T>> + Sync + 'a,
) -> Result<Source<'a, T>> {
    let place = input.place("hits")?;
    let simulated = match input {
        Supply::Path(folder) if folder.is_dir() => simulated_events(RunInfo::read(&folder)?.as_ref()),
        Supply::Path(_) => 0..0,
        Supply::Memory(_, simulated) => simulated,
    };
    Ok(Source::Table(Table { place, wanted, simulated, convert: Box::new(convert) }))
}

fn event_files<'a>(
    events: &'a [EventFiles],
    read: impl Fn(&EventFiles) -> Result<Event<Hits>> + Sync + 'a,
) -> Source<'a, Hits> {
    let read = Box::new(move |some: Range<usize>| events[some].iter().map(&read).collect());
    Source::Files { events: events.iter().map(EventFiles::range).collect(), size: Size::Events(events.len()), read }
}

pub fn read_hits(input: &Path, detector: &Detector, options: &HitOptions) -> Result<Input<Hits>> {
    hits(input, &Layout::of(input)?, detector, *options)?.read_all()
}

pub fn read_tpc_hits(input: &Path, tpc: &Tpc, options: HitOptions) -> Result<Input<TpcHits>> {
    tpc_hits(input, tpc, options)?.read_all()
}

pub fn hits<'a>(
    input: impl Into<Supply<'a>>,
    layout: &'a Layout,
    detector: &'a Detector,
    options: HitOptions<'a>,
) -> Result<Reader<'a, Hits>> {
    let maker = move || HitMaker::new(detector, options, true);
    let source = match layout {
        Layout::Native => native_hits(input.into(), detector, options)?,
        Layout::TrackMl(events) => event_files(events, move |files| trackml::read_hits(files, &mut maker())),
        Layout::ActsCsv(events) => {
            event_files(events, move |files| acts::hits::read(files, &mut maker(), options.space_points_suffice))
        }
        Layout::ActsParquet(_, parts) => {
            let read = Box::new(move |some: Range<usize>| acts::parquet::read_hits(&parts[some], &mut maker()));
            // What is wrong with a file is reported when its hits are read.
            let events_in = |path: &PathBuf| acts::parquet::events_in(path).ok().flatten().unwrap_or(EventRange::ALL);
            Source::Files { events: parts.iter().map(events_in).collect(), size: Size::Unknown, read }
        }
    };
    Ok(Reader::new(source, &options.context.threads))
}

/// Hits in helixa's layout, which is one table for all events.
fn native_hits<'a>(input: Supply<'a>, detector: &'a Detector, options: HitOptions<'a>) -> Result<Source<'a, Hits>> {
    let wanted = options.wanted(hit_table::columns_for(detector)).with_layer_names(&detector.description);
    let maker = move || HitMaker::new(detector, options, false);
    if let Supply::Memory(table, simulated) = &input {
        let build = move |frame: &Frame, number, rows| hit_table::consecutive(frame, number, rows, maker());
        if let Some(source) = hits_in_memory::source(table, simulated, wanted, &options.context.threads, build)? {
            return Ok(source);
        }
    }
    table_of_hits(input, wanted, move |frame, number, rows| hit_table::event(frame, number, rows, maker()))
}

pub fn tpc_hits<'a>(
    input: impl Into<Supply<'a>>,
    tpc: &'a Tpc,
    options: HitOptions<'a>,
) -> Result<Reader<'a, TpcHits>> {
    let wanted = options.wanted(TPC_COLUMNS);
    let maker = ClusterMaker::new(tpc, options.unit);
    let source = table_of_hits(input.into(), wanted, move |frame, number, rows| maker.event(frame, number, rows))?;
    Ok(Reader::new(source, &options.context.threads))
}

/// Reads a user's tracks for the vertex finder. All are selected, and the finder flags those with impossible values.
pub fn track_list<'a>(
    input: impl Into<Supply<'a>>,
    unit: Option<Unit>,
    context: &Context,
) -> Result<Reader<'a, TrackList>> {
    let mm = unit.unwrap_or_default().in_mm();
    let convert = move |frame: &Frame, number, mut rows: Vec<usize>| {
        let [z0, var_z0, pt] = frame.all_floats(["z0", "var_z0", "pt"])?;
        frame.ids("event")?;
        frame.ids("track_id")?;
        let ids = frame.sort_by_id(&mut rows, "track_id")?;
        let track =
            |&row: &usize| ListedTrack { z0: mm * z0[row], var_z0: mm * mm * var_z0[row], pt: pt[row], is_selected: 1 };
        Ok(Event { number, table: rows.iter().map(track).collect(), ids })
    };
    let place = input.into().place("tracks")?;
    let wanted = Wanted::among_others(TRACK_COLUMNS).in_unit(mm);
    let source = Source::Table(Table { place, wanted, simulated: 0..0, convert: Box::new(convert) });
    Ok(Reader::new(source, &context.threads))
}
