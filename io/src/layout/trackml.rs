//! The files of the TrackML challenge: `eventN-hits`, `-truth` or `-labels`, and `-particles`.

use glam::Vec3;
use helixa_core::hits::Hits;
use helixa_core::{Error, Result};

use super::EventFiles;
use super::foreign_truth::{Label, Listed, assemble, momenta};
use super::module_keys;
use crate::events::hit_maker::{HitMaker, Stated};
use crate::events::input::Event;
use crate::events::truth::EventTruth;
use crate::format::frame::Kind::{Finite, Id, Integer};
use crate::format::frame::{Frame, Kind, Wanted};

pub const LABELS: &[&str] = &["truth", "labels"];
const HIT_COLUMNS: &[(&str, Kind)] = &[
    ("hit_id", Id),
    ("x", Finite),
    ("y", Finite),
    ("z", Finite),
    ("volume_id", Id),
    ("layer_id", Id),
    ("module_id", Id),
];
/// Where the collision's number and the generation are in a particle's id.
const COLLISION_SHIFT: u32 = 52;
const GENERATION_BITS: u64 = 0xfff << 24;

pub fn read_hits(
    files: &EventFiles,
    maker: &mut HitMaker,
    ignored_columns: (&[String], &helixa_core::context::Messages),
) -> Result<Event<Hits>> {
    let frame = Frame::read(files.require(&["hits"])?, Wanted::among_others(HIT_COLUMNS).of_hits(ignored_columns))?;
    let (keys, position) = (module_keys::of_all_rows(&frame)?, frame.all_floats(["x", "y", "z"])?);
    maker.event(&frame, files.number, (0..frame.rows).collect(), "hit_id", |_, row| {
        Ok(Stated {
            position: Vec3::from(position.map(|column| column[row])),
            module: Some(keys[row]),
            ..Stated::default()
        })
    })
}

pub fn read_truth(files: &EventFiles, with_particles: bool) -> Result<EventTruth> {
    let hits = Frame::read(files.require(&["hits"])?, Wanted::among_others(HIT_COLUMNS))?;
    let (keys, mut rows) = (module_keys::of_all_rows(&hits)?, Vec::from_iter(0..hits.rows));
    let hit_ids = hits.sort_by_id(&mut rows, "hit_id")?;
    let columns = [("hit_id", Id), ("particle_id", Id), ("weight", Finite), ("weight_primary", Finite)];
    let truth = Frame::read(files.require(LABELS)?, Wanted::among_others(&columns))?;
    let (stated_hits, particle_ids) = (truth.ids("hit_id")?, truth.ids("particle_id")?);
    truth.sort_by_id(&mut Vec::from_iter(0..truth.rows), "hit_id")?;
    let weights = ["weight", "weight_primary"].map(|name| truth.optional_floats(name));
    let label = |row: usize| {
        let missing = |_| truth.error(row, format!("{} has no hit {}", hits.path.display(), stated_hits[row]));
        let place = hit_ids.binary_search(&stated_hits[row]).map_err(missing)?;
        let weights = weights.map(|column| column.map_or(0.0, |column| column[row]));
        Ok(Label {
            hit_id: stated_hits[row],
            particle_id: particle_ids[row],
            layer: module_keys::layer_of(keys[rows[place]]),
            weights,
            row,
        })
    };
    let labels = (0..truth.rows).map(label).collect::<Result<Vec<_>>>()?;
    if truth.rows != hits.rows {
        let cause = format!("it has {} rows for the {} hits of {}", truth.rows, hits.rows, hits.path.display());
        return Err(Error::input(cause).at(truth.path.display()));
    }
    if !with_particles {
        return assemble(hit_ids, labels, &truth, None);
    }
    let columns: Vec<_> = [("particle_id", Id), ("q", Integer)].into_iter().chain(Listed::COLUMNS).collect();
    let frame = Frame::read(files.require(&["particles"])?, Wanted::among_others(&columns))?;
    let (ids, charges, momenta) = (frame.ids("particle_id")?, frame.integers("q")?, momenta(&frame)?);
    let listed = |row: usize| Listed {
        id: ids[row],
        collision: ids[row] >> COLLISION_SHIFT,
        is_primary: ids[row] & GENERATION_BITS == 0,
        charge: charges[row] as i32,
        start: momenta(row),
    };
    assemble(hit_ids, labels, &truth, Some(((0..frame.rows).map(listed).collect(), &frame.path)))
}
