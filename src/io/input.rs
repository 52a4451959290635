//! What a chain starts from: hits, or a list of tracks.

use std::collections::BTreeMap;
use std::path::Path;

use glam::Vec3;
use helixa_core::Result;
use helixa_core::detector::{Detector, Tpc};
use helixa_core::hits::{Hits, TpcHit, TpcHits};
use helixa_systems::vertices::{ListedTrack, TrackList};

use super::frame::Kind::{AnyFloat, Finite, Id, Integer};
use super::frame::{Frame, Kind, Wanted};
use super::hit_maker::{HitMaker, Stated};
use super::layout::Layout;
use super::modules::ModuleIds;
use super::run_json::RunInfo;
use super::{acts, file_or_table, folder_of, trackml};

const HIT_COLUMNS: &[(&str, Kind)] = &[
    ("event", Id),
    ("hit_id", Id),
    ("layer", Id),
    ("module_id", Id),
    ("x", Finite),
    ("y", Finite),
    ("z", Finite),
    ("sigma_u", Finite),
    ("sigma_v", Finite),
    ("size_u", Integer),
    ("size_v", Integer),
];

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

#[derive(Default)]
pub struct HitOptions<'a> {
    /// Without them, a module id only tells modules apart.
    pub modules: Option<&'a ModuleIds>,
    pub ignored_columns: &'a [String],
    /// The chain ends with seeds, so it can do without ACTS's measurements.
    pub space_points_suffice: bool,
}

/// The rows of each event, with the empty events of a simulation.
fn events_of(frame: &Frame, input: &Path) -> Result<BTreeMap<u64, Vec<usize>>> {
    let mut events = frame.rows_by_event();
    if input.is_dir()
        && let Some(RunInfo { first_event: Some(first), events: count, .. }) = RunInfo::read(folder_of(input))?
    {
        (first..first.saturating_add(count)).for_each(|number| _ = events.entry(number).or_default());
    }
    Ok(events)
}

pub fn read_hits(input: &Path, detector: &Detector, options: &HitOptions) -> Result<Input<Hits>> {
    let layout = Layout::of(input)?;
    let maker = &mut HitMaker::new(detector, options.modules, !matches!(layout, Layout::Own));
    let events = match layout {
        Layout::Own => read_own_hits(input, maker, options.ignored_columns),
        Layout::TrackMl(events) => {
            events.iter().map(|files| trackml::read_hits(files, maker, options.ignored_columns)).collect()
        }
        Layout::ActsCsv(events) => {
            events.iter().map(|files| acts::hits::read(files, maker, options.space_points_suffice)).collect()
        }
        Layout::ActsParquet(_, parts) => acts::parquet::read_hits(&parts, maker),
    };
    Ok(Input { events: events? })
}

fn read_own_hits(input: &Path, maker: &mut HitMaker, ignored_columns: &[String]) -> Result<Vec<Event<Hits>>> {
    let frame =
        Frame::read(&file_or_table(input, "hits")?, Wanted { columns: HIT_COLUMNS, only_also: Some(ignored_columns) })?;
    let (position, sigmas) =
        (frame.all_floats(["x", "y", "z"])?, ["sigma_u", "sigma_v"].map(|name| frame.optional_floats(name)));
    let ([layers, modules], sizes) =
        (["layer", "module_id"].map(|name| frame.optional_ids(name)), frame.optional_integers("size_v"));
    let state = |row: usize| Stated {
        position: Vec3::from(position.map(|column| column[row])),
        layer: layers.map(|column| column[row]),
        module: modules.map(|column| column[row]),
        sigmas: sigmas.map(|column| column.map(|column| column[row])),
        size_v: sizes.map_or(0, |column| column[row]),
    };
    let event = |(number, rows)| maker.event(&frame, number, rows, "hit_id", |_, row| Ok(state(row)));
    events_of(&frame, input)?.into_iter().map(event).collect()
}

pub fn read_tpc_hits(input: &Path, tpc: &Tpc, ignored_columns: &[String]) -> Result<Input<TpcHits>> {
    let columns = [("event", Id), ("hit_id", Id), ("sector", Id), ("row", Id), ("y", Finite), ("z", Finite)];
    let frame =
        Frame::read(&file_or_table(input, "hits")?, Wanted { columns: &columns, only_also: Some(ignored_columns) })?;
    let (sectors, rows, [y, z], pad_rows) =
        (frame.ids("sector")?, frame.ids("row")?, frame.all_floats(["y", "z"])?, tpc.rows());
    let hit = |&at: &usize| {
        tpc.check_cluster(&pad_rows, sectors[at], rows[at], y[at].into(), z[at].into())
            .map_err(|cause| frame.error(at, cause))?;
        Ok(TpcHit { sector: sectors[at] as u16, row: rows[at] as u16, y: y[at], z: z[at] })
    };
    let event = |(number, mut rows): (u64, Vec<usize>)| {
        let ids = frame.sort_by_id(&mut rows, "hit_id")?;
        Ok(Event { number, table: rows.iter().map(hit).collect::<Result<_>>()?, ids })
    };
    Ok(Input { events: events_of(&frame, input)?.into_iter().map(event).collect::<Result<_>>()? })
}

/// A user's own tracks for the vertex finder, all selected. It flags those with impossible values.
pub fn read_track_list(input: &Path) -> Result<Input<TrackList>> {
    let columns = [("event", Id), ("track_id", Id), ("z0", AnyFloat), ("var_z0", AnyFloat), ("pt", AnyFloat)];
    let frame = Frame::read(&file_or_table(input, "tracks")?, Wanted::among_others(&columns))?;
    let [z0, var_z0, pt] = frame.all_floats(["z0", "var_z0", "pt"])?;
    frame.ids("event")?;
    frame.ids("track_id")?;
    let event = |(number, mut rows): (u64, Vec<usize>)| {
        let ids = frame.sort_by_id(&mut rows, "track_id")?;
        let table = rows
            .iter()
            .map(|&row| ListedTrack { z0: z0[row], var_z0: var_z0[row], pt: pt[row], is_selected: 1 })
            .collect();
        Ok(Event { number, table, ids })
    };
    Ok(Input { events: frame.rows_by_event().into_iter().map(event).collect::<Result<_>>()? })
}
