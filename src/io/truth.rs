//! The truth that comes with an input.

use std::collections::BTreeMap;
use std::path::Path;

use helixa_core::table::Table;
use helixa_core::{Error, Result};
use helixa_sim::truth::{Collision, Collisions, Particle, Particles, Truth, TruthRow};

use super::frame::Kind::{Finite, Id, Integer};
use super::frame::{Frame, Wanted};
use super::{file_or_table, find_table, folder_of, require_table, trackml};

/// A table for each event number.
pub type ByEvent<T> = BTreeMap<u64, T>;

/// The particles that made a hit. An event's truth is in ascending order of hit id.
pub fn labels(truth: &Truth, event: usize, hit_id: u64) -> &[u64] {
    let rows = truth.event(event);
    let ids = &truth.hit_id[rows.clone()];
    &truth.particle_id[rows][ids.partition_point(|&id| id < hit_id)..ids.partition_point(|&id| id <= hit_id)]
}

pub fn has_truth(input: &Path) -> Result<bool> {
    Ok(find_table(folder_of(input), "truth")?.is_some())
}

/// The ids of each event's hits, in ascending order, and their truth.
pub fn read_labels(input: &Path) -> Result<ByEvent<(Vec<u64>, Truth)>> {
    if !trackml::hit_files(input)?.is_empty() {
        return Err(Error::input("the truth of TrackML files cannot be read, only their hits").at(input.display()));
    }
    let hits = Frame::read(&file_or_table(input, "hits")?, Wanted::among_others(&[("event", Id), ("hit_id", Id)]))?;
    let columns = [("event", Id), ("hit_id", Id), ("particle_id", Id)];
    let truth = Frame::read(&require_table(folder_of(input), "truth")?, Wanted::among_others(&columns))?;
    let (particle_ids, stated_ids) = (truth.ids("particle_id")?, truth.optional_ids("hit_id"));
    if stated_ids.is_none() && truth.rows != hits.rows {
        let cause = format!("without `hit_id` it needs a row for each hit, but has {} for {}", truth.rows, hits.rows);
        return Err(Error::input(cause).at(truth.path.display()));
    }
    let mut truth_rows = if stated_ids.is_some() { truth.rows_by_event() } else { BTreeMap::new() };
    let mut events = ByEvent::new();
    for (number, mut rows) in hits.rows_by_event() {
        let ids = hits.sort_by_id(&mut rows, "hit_id")?;
        let mut pairs: Vec<(u64, usize)> = match stated_ids {
            Some(stated) => {
                truth_rows.remove(&number).unwrap_or_default().into_iter().map(|row| (stated[row], row)).collect()
            }
            None => ids.iter().copied().zip(rows).collect(),
        };
        for &(hit_id, row) in &pairs {
            if ids.binary_search(&hit_id).is_err() {
                return Err(truth.error(row, format!("event {number} has no hit {hit_id}")));
            }
            if truth.optional_ids("event").is_some_and(|stated| stated[row] != number) {
                return Err(truth.error(row, format!("the hit in this position is of event {number}")));
            }
        }
        pairs.sort_by_key(|&(hit_id, row)| (hit_id, particle_ids[row]));
        pairs.dedup_by_key(|&mut (hit_id, row)| (hit_id, particle_ids[row]));
        let table = pairs.iter().map(|&(hit_id, row)| TruthRow {
            hit_id,
            particle_id: particle_ids[row],
            ..TruthRow::default()
        });
        events.insert(number, (ids, table.collect()));
    }
    match truth_rows.first_key_value() {
        Some((number, rows)) => Err(truth.error(rows[0], format!("event {number} has no hits"))),
        None => Ok(events),
    }
}

/// Each event's particles in ascending order of id, with the columns that evaluation reads.
pub fn read_particles(input: &Path) -> Result<ByEvent<Particles>> {
    const NUMBERS: [&str; 6] = ["pt", "eta", "phi", "vx", "vy", "vz"];
    let whole =
        [("event", Id), ("particle_id", Id), ("vertex_id", Id), ("origin", Id), ("n_layers", Id), ("charge", Integer)];
    let columns: Vec<_> = whole.into_iter().chain(NUMBERS.map(|name| (name, Finite))).collect();
    let frame = Frame::read(&require_table(folder_of(input), "particles")?, Wanted::among_others(&columns))?;
    let (particle_id, vertex_id, origin) = (frame.ids("particle_id")?, frame.ids("vertex_id")?, frame.ids("origin")?);
    let (n_layers, charge, numbers) = (frame.ids("n_layers")?, frame.integers("charge")?, frame.all_floats(NUMBERS)?);
    let particle = |row: usize| {
        let [pt, eta, phi, vx, vy, vz] = numbers.map(|column| column[row]);
        let (origin, n_layers, charge) = (origin[row] as u32, n_layers[row] as u32, charge[row] as i32);
        Particle {
            particle_id: particle_id[row],
            vertex_id: vertex_id[row],
            origin,
            charge,
            pt,
            eta,
            phi,
            vx,
            vy,
            vz,
            n_layers,
            ..Particle::default()
        }
    };
    frame.tables_by_id("particle_id", particle)
}

/// Each event's collisions in ascending order of id. `None` if the input has no such table.
pub fn read_collisions(input: &Path) -> Result<Option<ByEvent<Collisions>>> {
    let Some(path) = find_table(folder_of(input), "vertices")? else { return Ok(None) };
    let frame = Frame::read(&path, Wanted::among_others(&[("event", Id), ("vertex_id", Id), ("z", Finite)]))?;
    let (vertex_id, z) = (frame.ids("vertex_id")?, frame.floats("z")?);
    frame
        .tables_by_id("vertex_id", |row| Collision { vertex_id: vertex_id[row], z: z[row], ..Collision::default() })
        .map(Some)
}
