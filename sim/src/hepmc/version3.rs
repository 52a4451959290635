//! The lines of HepMC3's ASCII format, in which a particle names its parent, and a vertex its incoming particles.

use super::fields::Fields;
use super::record::{Record, RecordedParticle, RecordedVertex};

pub const START: &str = "HepMC::Asciiv3-START_EVENT_LISTING";

pub fn event(line: usize, mut fields: Fields) -> Result<Record, String> {
    fields.integer::<i64>("event number")?;
    let vertices = fields.integer("number of vertices")?;
    let particles = fields.integer("number of particles")?;
    Record::new(line, vertices, particles, fields.position()?.unwrap_or_default())
}

pub fn add_particle(record: &mut Record, line: usize, mut fields: Fields) -> Result<(), String> {
    let id: usize = fields.integer("particle id")?;
    let expected_id = record.particles.len() + 1;
    if id != expected_id {
        return Err(format!("particles are numbered from 1 in order, so this must be {expected_id}, not {id}"));
    }
    let source = fields.integer("parent id")?;
    let particle = RecordedParticle::read(line, &mut fields)?;
    record.particles.push(RecordedParticle { source, ..particle });
    fields.end()
}

pub fn add_vertex(record: &mut Record, line: usize, text: &str) -> Result<(), String> {
    let parts = text.split_once('[').and_then(|(before, rest)| Some((before, rest.split_once(']')?)));
    let (before, (list, after)) = parts.ok_or("a vertex needs a list of incoming particles, such as [1,2]")?;
    let mut fields = Fields::of(before);
    let id = fields.vertex_id()?;
    fields.integer::<i32>("status")?;
    fields.end()?;
    let ids = list.split(',').map(str::trim).filter(|word| !word.is_empty());
    let incoming = ids.map(|word| word.parse().map_err(|_| format!("`{word}` is not a valid particle id")));
    let incoming = incoming.collect::<Result<_, _>>()?;
    record.vertices.push(RecordedVertex { line, id, incoming, position: Fields::of(after).position()? });
    Ok(())
}
