//! The files of the TrackML challenge: `eventN-hits`, `-truth` or `-labels`, and `-particles`.

use std::path::Path;

use helixa_core::hits::Hits;
use helixa_core::{Error, Result};

use super::truth::{Label, ListedParticle, PDG_COLUMN, ParticleList, Production, assemble, pdg_in, vector_at};
use crate::events::event_truth::EventTruth;
use crate::events::hit_maker::{HitMaker, Stated};
use crate::format::frame::Kind::{Finite, Id, Integer};
use crate::format::frame::{Frame, Kind, Wanted};
use crate::layout::{EventFiles, module_keys};
use crate::stream::Event;

pub const LABELS: &[&str] = &["truth", "labels"];
const PARTICLES: &[&str] = &["particles"];
const HIT_COLUMNS: &[(&str, Kind)] = &[
    ("hit_id", Id),
    ("x", Finite),
    ("y", Finite),
    ("z", Finite),
    ("volume_id", Id),
    ("layer_id", Id),
    ("module_id", Id),
];
const LABEL_COLUMNS: &[(&str, Kind)] =
    &[("hit_id", Id), ("particle_id", Id), ("weight", Finite), ("weight_primary", Finite)];
/// A particle's id has the number of its collision from this bit on.
const COLLISION_SHIFT: u32 = 52;
/// These bits of a particle's id hold its generation, which is 0 for a primary.
const GENERATION_BITS: u64 = 0xfff << 24;

pub fn read_hits(files: &EventFiles, maker: &mut HitMaker) -> Result<Event<Hits>> {
    let frame = Frame::read(files.require(&["hits"])?, maker.options.wanted(HIT_COLUMNS))?;
    let keys = module_keys::of_all_rows(&frame)?;
    let position = frame.all_floats(["x", "y", "z"])?;
    maker.event(&frame, files.number, (0..frame.rows).collect(), "hit_id", |_, row| {
        Ok(Stated { position: vector_at(position, row), module: Some(keys[row]), ..Stated::default() })
    })
}

/// If no event has a file of particles, the labels are all the truth that there is.
pub fn have_particles(events: &[EventFiles]) -> bool {
    events.iter().any(|files| files.find(PARTICLES).is_some())
}

pub fn read_truth(files: &EventFiles, with_particles: bool) -> Result<EventTruth> {
    let hits = Frame::read(files.require(&["hits"])?, Wanted::among_others(HIT_COLUMNS))?;
    let keys = module_keys::of_all_rows(&hits)?;
    let mut hit_rows = Vec::from_iter(0..hits.rows);
    let hit_ids = hits.sort_by_id(&mut hit_rows, "hit_id")?;

    let truth = Frame::read(files.require(LABELS)?, Wanted::among_others(LABEL_COLUMNS))?;
    let stated_hits = truth.ids("hit_id")?;
    let particle_ids = truth.ids("particle_id")?;
    // This refuses a hit that is labelled twice.
    truth.sort_by_id(&mut Vec::from_iter(0..truth.rows), "hit_id")?;
    let weights = ["weight", "weight_primary"].map(|name| truth.optional_floats(name));
    let mut labels = Vec::with_capacity(truth.rows);
    for (row, &hit_id) in stated_hits.iter().enumerate() {
        let missing = |_| truth.error(row, format!("{} has no hit {hit_id}", hits.path.display()));
        let hit = hit_ids.binary_search(&hit_id).map_err(missing)?;
        labels.push(Label {
            hit_id,
            particle_id: particle_ids[row],
            layer: module_keys::layer_of(keys[hit_rows[hit]]),
            weights: weights.map(|column| column.map_or(0.0, |column| column[row])),
        });
    }
    if truth.rows != hits.rows {
        let cause = format!("this file has {} rows for the {} hits of {}", truth.rows, hits.rows, hits.path.display());
        return Err(Error::input(cause).at(truth.path.display()));
    }
    let list = if with_particles { Some(read_particles(files.require(PARTICLES)?)?) } else { None };
    assemble(hit_ids, labels, list)
}

fn read_particles(path: &Path) -> Result<ParticleList> {
    let columns = [&[("particle_id", Id), ("q", Integer), PDG_COLUMN][..], &Production::COLUMNS].concat();
    let frame = Frame::read(path, Wanted::among_others(&columns))?;
    let ids = frame.ids("particle_id")?;
    let charges = frame.integers("q")?;
    let production = Production::reader(&frame)?;
    let particle = |row: usize| ListedParticle {
        id: ids[row],
        collision: ids[row] >> COLLISION_SHIFT,
        is_primary: ids[row] & GENERATION_BITS == 0,
        pdg: pdg_in(&frame, row),
        charge: charges[row] as i32,
        production: production(row),
    };
    Ok(ParticleList { particles: (0..frame.rows).map(particle).collect(), path: path.to_owned() })
}
