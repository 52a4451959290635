//! From a HepMC record's graph to primaries and their planned decays.

use std::collections::HashMap;

use glam::DVec3;
use helixa_core::reading::MAX_ROWS_PER_EVENT;

use crate::collision::{Generated, GeneratedCollision, PlannedDecay};
use crate::species::{Species, charge_in_thirds};

const FINAL: i32 = 1;
const DECAYED: i32 = 2;

/// A line and what is wrong with it.
pub type Fault = (usize, String);

pub struct RecordedParticle {
    pub line: usize,
    /// The id of its vertex if negative, of its one parent if positive, or 0.
    pub source: i32,
    pub pdg: i32,
    pub momentum: DVec3,
    pub mass: f64,
    pub status: i32,
}

pub struct RecordedVertex {
    pub line: usize,
    pub id: i32,
    /// Particle ids.
    pub incoming: Vec<usize>,
    pub position: Option<DVec3>,
}

/// One event as the file states it.
pub struct Record {
    line: usize,
    /// The numbers of vertices and particles on the `E` line.
    stated: [usize; 2],
    position: DVec3,
    /// GeV and mm per unit.
    pub units: [f64; 2],
    pub particles: Vec<RecordedParticle>,
    pub vertices: Vec<RecordedVertex>,
}

/// How a particle was made.
struct Production {
    position: DVec3,
    /// The row of the particle whose decay made it.
    parent: Option<usize>,
}

impl RecordedParticle {
    /// Whether the particle is simulated. Other statuses mark beams, partons and a generator's bookkeeping.
    fn is_real(&self) -> bool {
        matches!(self.status, FINAL | DECAYED)
    }
}

impl Record {
    pub fn new(line: usize, stated: [usize; 2], position: DVec3) -> Self {
        Self { line, stated, position, units: [1.0; 2], particles: Vec::new(), vertices: Vec::new() }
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

    /// For each particle, the row of the vertex that it comes from. This adds the vertices that the
    /// file leaves out because they have one parent and no position.
    fn link(&mut self) -> Result<Vec<Option<usize>>, Fault> {
        let count = self.particles.len();
        self.check_count("particles", self.stated[1], count)?;
        let (mut by_id, mut end_vertices) = (HashMap::new(), vec![None; count]);
        for (row, vertex) in self.vertices.iter().enumerate() {
            if by_id.insert(vertex.id, row).is_some() {
                return Err((vertex.line, format!("there are two vertices {}", vertex.id)));
            }
            for &id in &vertex.incoming {
                let end = end_vertices.get_mut(id.wrapping_sub(1));
                *end.ok_or_else(|| (vertex.line, format!("this event has no particle {id}")))? = Some(row);
            }
        }
        let mut sources = Vec::with_capacity(count);
        for &RecordedParticle { line, source, .. } in &self.particles {
            let missing = |kind: &str| (line, format!("its parent, {kind} {source}, is not in this event"));
            let vertex = match source {
                0 => None,
                ..0 => Some(*by_id.get(&source).ok_or_else(|| missing("vertex"))?),
                _ => {
                    let parent = source as usize;
                    let end = end_vertices.get_mut(parent - 1).ok_or_else(|| missing("particle"))?;
                    if end.is_none() {
                        *end = Some(self.vertices.len());
                        self.vertices.push(RecordedVertex { line, id: 0, incoming: vec![parent], position: None });
                    }
                    *end
                }
            };
            sources.push(vertex);
        }
        self.check_count("vertices", self.stated[0], self.vertices.len()).map(|()| sources)
    }

    fn productions(&self, sources: &[Option<usize>]) -> Vec<Production> {
        let mut productions: Vec<Production> = Vec::with_capacity(sources.len());
        for vertex in sources.iter().map(|source| source.map(|row| &self.vertices[row])) {
            let incoming = vertex.map_or(&[][..], |vertex| &vertex.incoming);
            // A vertex without a position is where its parent was made.
            let inherited =
                incoming.first().and_then(|id| productions.get(id - 1)).map(|production| production.position);
            let position = vertex.and_then(|vertex| vertex.position).or(inherited).unwrap_or(self.position);
            let parent = match *incoming {
                [id] if self.particles[id - 1].status == DECAYED => Some(id - 1),
                _ => None,
            };
            productions.push(Production { position, parent });
        }
        productions
    }

    /// The rows of the simulated particles: those that no decay made, and for each particle those that its decay made.
    fn primaries_and_products(&self, productions: &[Production]) -> Result<(Vec<usize>, Vec<Vec<usize>>), Fault> {
        let mut primaries = Vec::new();
        let mut products = vec![Vec::new(); productions.len()];
        for (row, particle) in self.particles.iter().enumerate().filter(|(_, particle)| particle.is_real()) {
            if particle.status == FINAL && charge_in_thirds(particle.pdg) % 3 != 0 {
                let cause = format!(
                    "the final-state particle with PDG code {} has a fractional charge; \
                     turn on hadronisation in the generator",
                    particle.pdg
                );
                return Err((particle.line, cause));
            }
            match productions[row].parent {
                Some(parent) => products[parent].push(row),
                None => primaries.push(row),
            }
        }
        Ok((primaries, products))
    }

    pub fn collision(mut self) -> Result<GeneratedCollision, Fault> {
        let sources = self.link()?;
        let productions = self.productions(&sources);
        let [gev, mm] = self.units;
        // The first particle that has a vertex comes from where the beams meet.
        let origin = sources.iter().position(Option::is_some).map_or(self.position, |row| productions[row].position);
        let (mut queue, mut products) = self.primaries_and_products(&productions)?;
        let primaries = queue.len();
        let mut generated = Vec::new();
        // The order is breadth first, so that the products of one decay are adjacent.
        while let Some(&row) = queue.get(generated.len()) {
            let particle = &self.particles[row];
            let start = productions[row].position;
            let daughters = std::mem::take(&mut products[row]);
            let first_product = queue.len() - primaries;
            let decay = (particle.status == DECAYED).then(|| PlannedDecay {
                flight: daughters.first().map_or(0.0, |&daughter| mm * productions[daughter].position.distance(start)),
                products: first_product..first_product + daughters.len(),
            });
            queue.extend(daughters);
            generated.push(Generated {
                species: Species::with_mass(particle.pdg, gev * particle.mass),
                momentum: gev * particle.momentum,
                offset: mm * (start - origin),
                decay,
            });
        }
        if let Some(row) = products.iter().position(|unreached| !unreached.is_empty()) {
            return Err((self.particles[row].line, "this particle's ancestors form a circle".to_owned()));
        }
        let products = generated.split_off(primaries);
        Ok(GeneratedCollision { position: mm * origin, primaries: generated, products })
    }
}
