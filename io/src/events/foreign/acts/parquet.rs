//! ACTS's Parquet tables, which have a row for each event and a list in every column.
//!
//! A hit's id is its place in that list. The list has every simulated hit, and the position is NaN for those that gave
//! no cluster. They are no hits for reconstruction or for evaluation.

use std::ops::Range;
use std::path::{Path, PathBuf};

use helixa_core::hits::Hits;
use helixa_core::{Error, Result};
use helixa_sim::truth::NOISE;

use crate::event_range::EventRange;
use crate::events::event_truth::{ByEvent, EventTruth};
use crate::events::foreign::truth::{Label, ListedParticle, ParticleList, Production, assemble, vector_at};
use crate::events::hit_maker::{HitMaker, Stated};
use crate::folder::parquet_parts;
use crate::format::frame::Kind::{AnyFloat, Finite, Id};
use crate::format::frame::{Frame, Kind, Wanted};
use crate::layout::module_keys;
use crate::stream::Event;

const HIT_COLUMNS: &[(&str, Kind)] =
    &[("volume_id", Id), ("layer_id", Id), ("surface_id", Id), ("x", AnyFloat), ("y", AnyFloat), ("z", AnyFloat)];
const PARTICLE_COLUMNS: &[(&str, Kind)] =
    &[("particle_id", Id), ("vertex_primary", Id), ("primary", Id), ("charge", Finite)];

/// Calls `read` with the number and the rows of each event of some files.
fn for_events<T>(
    parts: &[PathBuf],
    columns: &[(&'static str, Kind)],
    mut read: impl FnMut(&Frame, u64, Range<usize>) -> Result<T>,
) -> Result<ByEvent<T>> {
    let mut events = ByEvent::new();
    for path in parts {
        let (frame, rows_of_events) = Frame::read_lists(path, "event_id", columns)?;
        for (number, rows) in rows_of_events {
            if events.insert(number, read(&frame, number, rows)?).is_some() {
                return Err(Error::input(format!("event {number} is in this table twice")).at(path.display()));
            }
        }
    }
    Ok(events)
}

/// Those of an event's rows that have a cluster.
fn rows_with_cluster(frame: &Frame, rows: Range<usize>) -> Result<Vec<usize>> {
    let position = frame.all_floats(["x", "y", "z"])?;
    let mut kept = Vec::with_capacity(rows.len());
    for row in rows {
        let point = vector_at(position, row);
        if point.is_finite() {
            kept.push(row);
        } else if !point.is_nan_mask().all() {
            let cause = "`x`, `y` and `z` must be finite numbers, or all be NaN for a hit that gave no cluster";
            return Err(frame.error(row, cause));
        }
    }
    Ok(kept)
}

pub fn read_hits(parts: &[PathBuf], maker: &mut HitMaker) -> Result<Vec<Event<Hits>>> {
    let events = for_events(parts, HIT_COLUMNS, |frame, number, rows| hits_of_event(frame, number, rows, maker))?;
    Ok(events.into_values().collect())
}

fn hits_of_event(frame: &Frame, number: u64, rows: Range<usize>, maker: &mut HitMaker) -> Result<Event<Hits>> {
    let position = frame.all_floats(["x", "y", "z"])?;
    let modules = module_keys::Columns::of(frame, "surface_id")?;
    let kept = rows_with_cluster(frame, rows.clone())?;
    let ids = kept.iter().map(|row| (row - rows.start) as u64).collect();
    let event = maker.event(frame, number, kept, "hit_id", |_, row| {
        Ok(Stated { position: vector_at(position, row), module: Some(modules.key(row)?), ..Stated::default() })
    })?;
    Ok(Event { ids, ..event })
}

/// The files of both tables that hold the truth of a range of events. No other file has any of these events.
pub struct Shard {
    pub events: EventRange,
    hits: Vec<PathBuf>,
    particles: Vec<PathBuf>,
    particle_folder: PathBuf,
}

impl Shard {
    /// Groups the files as finely as their events allow, in ascending order.
    pub fn all(folder: &Path, hit_parts: &[PathBuf]) -> Result<Vec<Self>> {
        let particle_folder = folder.join("particles");
        let particle_files = with_ranges(&parquet_parts(&particle_folder)?)?;
        let hit_files = with_ranges(hit_parts)?;
        let mut ranges: Vec<_> = particle_files.iter().chain(&hit_files).map(|(_, events)| *events).collect();
        ranges.sort_by_key(|events| events.first);
        let mut separate = Vec::<EventRange>::new();
        for events in ranges {
            match separate.last_mut() {
                Some(last) if last.overlaps(events) => *last = last.joined(events),
                _ => separate.push(events),
            }
        }
        let shard = |events: EventRange| {
            let [hits, particles] = [&hit_files, &particle_files].map(|files| {
                files.iter().filter(|(_, in_file)| in_file.overlaps(events)).map(|(path, _)| path.clone()).collect()
            });
            Self { events, hits, particles, particle_folder: particle_folder.clone() }
        };
        Ok(separate.into_iter().map(shard).collect())
    }

    /// ACTS numbers particles from 0, and noise 2^64 - 1. Here they are one higher, and noise is 0.
    pub fn read_truth(&self) -> Result<ByEvent<EventTruth>> {
        let columns = [PARTICLE_COLUMNS, &Production::COLUMNS].concat();
        let mut lists = for_events(&self.particles, &columns, |frame, _, rows| particles(frame, rows))?;
        for_events(&self.hits, &[HIT_COLUMNS, &[("particle_id", Id)]].concat(), |frame, number, rows| {
            let missing =
                || Error::input(format!("this table has no row for event {number}")).at(self.particle_folder.display());
            let list = lists.remove(&number).ok_or_else(missing)?;
            let labels = labels(frame, rows)?;
            assemble(labels.iter().map(|label| label.hit_id).collect(), labels, Some(list))
        })
    }
}

/// The events that a file holds. `None` if it has none.
pub fn events_in(path: &Path) -> Result<Option<EventRange>> {
    let frame = Frame::read(path, Wanted::among_others(&[("event_id", Id)]))?;
    Ok(EventRange::around(frame.ids("event_id")?.iter().copied()))
}

/// Those of the files that hold any event, each with its events.
fn with_ranges(parts: &[PathBuf]) -> Result<Vec<(PathBuf, EventRange)>> {
    let mut files = Vec::new();
    for path in parts {
        files.extend(events_in(path)?.map(|events| (path.clone(), events)));
    }
    Ok(files)
}

fn particles(frame: &Frame, rows: Range<usize>) -> Result<ParticleList> {
    let ids = frame.ids("particle_id")?;
    let collisions = frame.ids("vertex_primary")?;
    let is_primary = frame.ids("primary")?;
    let charges = frame.floats("charge")?;
    let production = Production::reader(frame)?;
    let particle = |row: usize| ListedParticle {
        id: ids[row].wrapping_add(1),
        collision: collisions[row],
        is_primary: is_primary[row] != 0,
        pdg: 0,
        charge: charges[row].round() as i32,
        production: production(row),
    };
    Ok(ParticleList { particles: rows.map(particle).collect(), path: frame.path.clone() })
}

fn labels(frame: &Frame, rows: Range<usize>) -> Result<Vec<Label>> {
    let particle_ids = frame.ids("particle_id")?;
    let modules = module_keys::Columns::of(frame, "surface_id")?;
    let mut labels = Vec::with_capacity(rows.len());
    for row in rows_with_cluster(frame, rows.clone())? {
        let key = modules.key(row).map_err(|cause| frame.error(row, cause))?;
        labels.push(Label {
            hit_id: (row - rows.start) as u64,
            particle_id: particle_ids[row].checked_add(1).unwrap_or(NOISE),
            layer: module_keys::layer_of(key),
            weights: [0.0; 2],
        });
    }
    Ok(labels)
}
