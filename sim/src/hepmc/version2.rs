//! The lines of HepMC2's format `IO_GenEvent`, in which a particle follows its vertex, and names the one where it ends.

use glam::DVec4;

use super::fields::Fields;
use super::record::{Record, RecordedParticle, RecordedVertex};

pub const START: &str = "HepMC::IO_GenEvent-START_EVENT_LISTING";

pub fn event(line: usize, mut fields: Fields) -> Result<Record, String> {
    fields.integer::<i64>("event number")?;
    fields.skip(&["number of interactions", "scale", "QCD coupling", "QED coupling", "process id", "signal vertex"])?;
    Record::new(line, fields.integer("number of vertices")?, 0, DVec4::ZERO)
}

pub fn add_vertex(record: &mut Record, line: usize, mut fields: Fields) -> Result<(), String> {
    let id = fields.vertex_id()?;
    fields.integer::<i32>("status")?;
    let position = fields.vector(["x", "y", "z"])?.extend(fields.number("time")?);
    let without_source: u32 = fields.integer("number of incoming particles")?;
    let outgoing: u32 = fields.integer("number of outgoing particles")?;
    record.stated_particles += without_source as usize + outgoing as usize;
    // This format cannot leave a position out, so it has zeros there.
    let is_stated = position != DVec4::ZERO;
    record.vertices.push(RecordedVertex { line, id, incoming: Vec::new(), position: is_stated.then_some(position) });
    Ok(())
}

pub fn add_particle(record: &mut Record, line: usize, mut fields: Fields) -> Result<(), String> {
    let vertex = record.vertices.last().ok_or("a `P` line comes before the event's first `V` line")?.id;
    fields.integer::<i64>("barcode")?;
    let particle = RecordedParticle::read(line, &mut fields)?;
    fields.skip(&["polarisation's theta", "polarisation's phi"])?;
    let end = fields.integer("end vertex")?;
    // A particle that comes from no vertex, such as a beam, is listed under the one where it ends.
    let source = if end == vertex { 0 } else { vertex };
    record.particles.push(RecordedParticle { source, end, ..particle });
    Ok(())
}
