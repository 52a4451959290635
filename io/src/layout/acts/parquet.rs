//! ACTS's Parquet tables, which have a row for each event and a list in every column. A hit's id
//! is its place in that list.

use std::path::{Path, PathBuf};

use glam::Vec3;
use helixa_core::hits::Hits;
use helixa_core::{Error, Result};
use helixa_sim::truth::NOISE;

use crate::events::hit_maker::{HitMaker, Stated};
use crate::events::input::Event;
use crate::events::truth::{ByEvent, EventTruth};
use crate::format::frame::Kind::{Finite, Id};
use crate::format::frame::{Frame, Kind};
use crate::layout::foreign_truth::{Label, Listed, assemble, momenta};
use crate::layout::module_keys;
use crate::layout::parquet_parts;

const MODULE: [(&str, Kind); 3] = [("volume_id", Id), ("layer_id", Id), ("surface_id", Id)];

/// Calls `read` with the rows of each event of some files.
fn for_events<T>(
    parts: &[PathBuf],
    columns: &[(&'static str, Kind)],
    mut read: impl FnMut(&Frame, u64, Vec<usize>) -> Result<T>,
) -> Result<ByEvent<T>> {
    let mut events = ByEvent::new();
    for path in parts {
        let (frame, own) = Frame::read_lists(path, "event_id", columns)?;
        for (number, rows) in own {
            if events.insert(number, read(&frame, number, rows.collect())?).is_some() {
                return Err(Error::input(format!("event {number} is there twice")).at(path.display()));
            }
        }
    }
    Ok(events)
}

pub fn read_hits(parts: &[PathBuf], maker: &mut HitMaker) -> Result<Vec<Event<Hits>>> {
    let columns = [MODULE, ["x", "y", "z"].map(|name| (name, Finite))].concat();
    let events = for_events(parts, &columns, |frame, number, rows| {
        let (position, modules) = (frame.all_floats(["x", "y", "z"])?, module_keys::Columns::of(frame, "surface_id")?);
        maker.event(frame, number, rows, "hit_id", |_, row| {
            let position = Vec3::from(position.map(|column| column[row]));
            Ok(Stated { position, module: Some(modules.key(row)?), ..Stated::default() })
        })
    });
    Ok(events?.into_values().collect())
}

/// ACTS numbers particles from 0 and noise 2^64 - 1. Here they are one higher, and noise is 0.
pub fn read_truth(folder: &Path, hit_parts: &[PathBuf]) -> Result<ByEvent<EventTruth>> {
    let columns =
        [&[("particle_id", Id), ("vertex_primary", Id), ("primary", Id), ("charge", Finite)], &Listed::COLUMNS[..]]
            .concat();
    let particle_parts = parquet_parts(&folder.join("particles"))?;
    let mut particles = for_events(&particle_parts, &columns, |frame, _, rows| {
        let (ids, collisions, primary) =
            (frame.ids("particle_id")?, frame.ids("vertex_primary")?, frame.ids("primary")?);
        let (charges, momenta) = (frame.floats("charge")?, momenta(frame)?);
        let listed = |row: usize| Listed {
            id: ids[row].wrapping_add(1),
            collision: collisions[row],
            is_primary: primary[row] != 0,
            charge: charges[row].round() as i32,
            start: momenta(row),
        };
        Ok((rows.into_iter().map(listed).collect::<Vec<_>>(), frame.path.clone()))
    })?;
    for_events(hit_parts, &[&MODULE[..], &[("particle_id", Id)]].concat(), |frame, number, rows| {
        let missing = || Error::input(format!("event {number} has no row here")).at(folder.join("particles").display());
        let (listed, path) = particles.remove(&number).ok_or_else(missing)?;
        let (ids, modules) = (frame.ids("particle_id")?, module_keys::Columns::of(frame, "surface_id")?);
        let label = |(&row, hit_id): (&usize, u64)| {
            let layer = module_keys::layer_of(modules.key(row).map_err(|cause| frame.error(row, cause))?);
            Ok(Label { hit_id, particle_id: ids[row].checked_add(1).unwrap_or(NOISE), layer, weights: [0.0; 2], row })
        };
        let labels = rows.iter().zip(0..).map(label).collect::<Result<_>>()?;
        assemble((0..rows.len() as u64).collect(), labels, frame, Some((listed, &path)))
    })
}
