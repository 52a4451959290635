//! One event as a HepMC file states it, and the links between its particles and its vertices.

use std::collections::HashMap;

use glam::{DVec3, DVec4};
use helixa_core::reading::MAX_ROWS_PER_EVENT;

use super::fields::Fields;

/// A line and what is wrong with it.
pub type Fault = (usize, String);

pub struct RecordedParticle {
    pub line: usize,
    /// The id of its vertex if negative, of its one parent if positive, or 0.
    pub source: i32,
    /// The id of the vertex where it ends, or 0 if its own line does not say.
    pub end: i32,
    pub pdg: i32,
    pub momentum: DVec3,
    pub mass: f64,
    pub status: i32,
}

pub struct RecordedVertex {
    pub line: usize,
    pub id: i32,
    /// Particle ids, which count from 1 in the order of their lines.
    pub incoming: Vec<usize>,
    /// The fourth coordinate is the time, as the distance that light covers in it.
    pub position: Option<DVec4>,
}

pub struct Record {
    line: usize,
    stated_vertices: usize,
    pub stated_particles: usize,
    pub position: DVec4,
    /// GeV and mm per unit.
    pub units: [f64; 2],
    pub particles: Vec<RecordedParticle>,
    pub vertices: Vec<RecordedVertex>,
}

/// For each particle, the rows of the vertices where it starts and where it ends.
pub struct Links {
    pub sources: Vec<Option<usize>>,
    pub ends: Vec<Option<usize>>,
}

impl RecordedParticle {
    /// Reads the fields from the PDG code to the status, which both versions of the format have in this order.
    pub fn read(line: usize, fields: &mut Fields) -> Result<Self, String> {
        let pdg = fields.integer("PDG code")?;
        let momentum = fields.vector(["px", "py", "pz"])?;
        fields.number("energy")?;
        let mass = fields.number("mass")?;
        Ok(Self { line, source: 0, end: 0, pdg, momentum, mass, status: fields.integer("status")? })
    }
}

impl Record {
    pub fn new(line: usize, stated_vertices: usize, stated_particles: usize, position: DVec4) -> Result<Self, String> {
        if stated_vertices.max(stated_particles) > MAX_ROWS_PER_EVENT {
            return Err(format!("this event has more than the limit of {MAX_ROWS_PER_EVENT} vertices or particles"));
        }
        let (particles, vertices) = (Vec::new(), Vec::new());
        Ok(Self { line, stated_vertices, stated_particles, position, units: [1.0; 2], particles, vertices })
    }

    /// Whether the record exceeds the limit on an event. A smaller excess over its `E` line is reported when it ends.
    pub fn is_overfull(&self) -> bool {
        self.particles.len().max(self.vertices.len()) > MAX_ROWS_PER_EVENT
    }

    fn check_count(&self, name: &str, stated: usize, found: usize) -> Result<(), Fault> {
        if stated == found {
            return Ok(());
        }
        Err((self.line, format!("this event states {stated} {name}, but has {found}")))
    }

    /// This adds the vertices that the file leaves out because they have one parent and no position.
    pub fn link(&mut self) -> Result<Links, Fault> {
        self.check_count("particles", self.stated_particles, self.particles.len())?;
        let mut by_id = HashMap::new();
        for (row, vertex) in self.vertices.iter().enumerate() {
            if by_id.insert(vertex.id, row).is_some() {
                return Err((vertex.line, format!("there are two vertices {}", vertex.id)));
            }
        }
        let mut ends = self.link_ends(&by_id)?;
        let mut sources = Vec::with_capacity(ends.len());
        for &RecordedParticle { line, source, .. } in &self.particles {
            let missing = |kind: &str| (line, format!("its parent, {kind} {source}, is not in this event"));
            let vertex = match source {
                0 => None,
                ..0 => Some(*by_id.get(&source).ok_or_else(|| missing("vertex"))?),
                _ => {
                    let parent = source as usize;
                    let end = ends.get_mut(parent - 1).ok_or_else(|| missing("particle"))?;
                    if end.is_none() {
                        *end = Some(self.vertices.len());
                        self.vertices.push(RecordedVertex { line, id: 0, incoming: vec![parent], position: None });
                    }
                    *end
                }
            };
            sources.push(vertex);
        }
        self.check_count("vertices", self.stated_vertices, self.vertices.len())?;
        Ok(Links { sources, ends })
    }

    /// `by_id` gives the row of each vertex.
    fn link_ends(&mut self, by_id: &HashMap<i32, usize>) -> Result<Vec<Option<usize>>, Fault> {
        for (particle, id) in self.particles.iter().zip(1..).filter(|(particle, _)| particle.end != 0) {
            let missing = || (particle.line, format!("its end, vertex {}, is not in this event", particle.end));
            self.vertices[*by_id.get(&particle.end).ok_or_else(missing)?].incoming.push(id);
        }
        let mut ends = vec![None; self.particles.len()];
        for (row, vertex) in self.vertices.iter().enumerate() {
            for &id in &vertex.incoming {
                let missing = || (vertex.line, format!("this event has no particle {id}"));
                let end = ends.get_mut(id.wrapping_sub(1)).ok_or_else(missing)?;
                if end.replace(row).is_some_and(|earlier| earlier != row) {
                    return Err((vertex.line, format!("particle {id} has already ended in another vertex")));
                }
            }
        }
        Ok(ends)
    }
}
