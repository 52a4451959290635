//! Follows a record's graph from its roots, to find where each particle starts, how far it flies, and what made it.

use glam::DVec4;
use helixa_shaders::simulation::history::PROMPT_MM;

use super::record::{Links, Record, RecordedParticle};

/// These are the statuses that mean the same in every generator.
pub const FINAL: i32 = 1;
pub const DECAYED: i32 = 2;
const BEAM: i32 = 4;

/// A vertex, or the start of a particle that has none.
#[derive(Clone, Copy)]
pub struct Origin {
    /// In mm, with the time as its fourth coordinate.
    pub position: DVec4,
    /// The row of the simulated particle that decays here.
    pub parent: Option<usize>,
    /// The row of the particle that has flown here. Its decay may take several steps of the generator's bookkeeping.
    arrival: Option<usize>,
    /// The index of its tree.
    pub tree: usize,
}

/// All that descends from one particle or vertex without a parent, and from no earlier one.
pub struct Tree {
    /// Where its beam ends, or else where it starts, in mm.
    pub position: DVec4,
    /// Its own beam, and those of the trees that join it.
    pub beams: usize,
    /// The earlier tree that it grows into, and which joins no other.
    pub joins: Option<usize>,
}

pub struct Descent<'a> {
    record: &'a Record,
    links: &'a Links,
    /// For each vertex, the rows of the particles that start there.
    outgoing: Vec<Vec<usize>>,
    /// A vertex that no root leads to has none.
    of_vertices: Vec<Option<Origin>>,
    /// For each particle, its origin, unless its ancestors form a circle.
    pub origins: Vec<Option<Origin>>,
    /// For each particle that the generator has decayed, its path length in mm.
    pub flights: Vec<Option<f64>>,
    pub trees: Vec<Tree>,
}

/// Quarks, gluons, diquarks and a generator's strings and clusters never fly, wherever their vertices lie.
fn is_confined(particle: &RecordedParticle) -> bool {
    let code = particle.pdg.unsigned_abs();
    let is_diquark = (1000..10_000).contains(&code) && code % 100 < 10;
    matches!(code, 0..=6 | 9 | 21 | 81..=100) || is_diquark
}

impl<'a> Descent<'a> {
    pub fn of(record: &'a Record, links: &'a Links) -> Self {
        let mut descent = Self {
            record,
            links,
            outgoing: vec![Vec::new(); record.vertices.len()],
            of_vertices: vec![None; record.vertices.len()],
            origins: vec![None; record.particles.len()],
            flights: vec![None; record.particles.len()],
            trees: Vec::new(),
        };
        for (row, source) in links.sources.iter().enumerate() {
            source.iter().for_each(|&vertex| descent.outgoing[vertex].push(row));
        }
        for (row, &source) in links.sources.iter().enumerate() {
            let is_root = source.is_none_or(|vertex| record.vertices[vertex].incoming.is_empty());
            if is_root && descent.origins[row].is_none() {
                descent.add_tree(row);
            }
        }
        descent
    }

    /// Whether a particle gets away from its origin before it decays.
    pub fn flies(&self, row: usize) -> bool {
        self.flights[row].is_some_and(|flight| flight > PROMPT_MM.into()) && !is_confined(&self.record.particles[row])
    }

    /// Not all generators give their beams the status for it. Theirs run along z, or meet in one vertex.
    fn is_beam(&self, row: usize) -> bool {
        let RecordedParticle { status, momentum, .. } = self.record.particles[row];
        let (None, Some(end)) = (self.links.sources[row], self.links.ends[row]) else { return false };
        let meets_another = self.record.vertices[end].incoming.len() > 1;
        status == BEAM || (status != FINAL && (momentum.truncate().length() == 0.0 || meets_another))
    }

    fn stated_position(&self, vertex: usize) -> Option<DVec4> {
        let [_, mm] = self.record.units;
        self.record.vertices[vertex].position.map(|position| mm * position)
    }

    /// Adds the tree of the particle in the row `root`, which has no parent.
    fn add_tree(&mut self, root: usize) {
        let [_, mm] = self.record.units;
        let source = self.links.sources[root];
        let position = source.and_then(|vertex| self.stated_position(vertex)).unwrap_or(mm * self.record.position);
        let start = Origin { position, parent: None, arrival: None, tree: self.trees.len() };
        self.trees.push(Tree { position, beams: 0, joins: None });
        let roots = source.map_or_else(|| vec![root], |vertex| self.outgoing[vertex].clone());
        let mut pending = Vec::from_iter(roots.into_iter().map(|row| (row, start)));
        while let Some((row, origin)) = pending.pop() {
            self.origins[row] = Some(origin);
            if let Some((vertex, end)) = self.follow(row, origin) {
                pending.extend(self.outgoing[vertex].iter().map(|&product| (product, end)));
            }
        }
        if self.is_beam(root) {
            self.add_beam(root, start.tree);
        }
    }

    /// Follows a particle to its end. Returns that vertex, if no particle has reached it before.
    fn follow(&mut self, row: usize, origin: Origin) -> Option<(usize, Origin)> {
        let vertex = self.links.ends[row]?;
        let reached = self.of_vertices[vertex];
        // A vertex without a position is where its parent was made.
        let position = reached.map(|end| end.position).or(self.stated_position(vertex)).unwrap_or(origin.position);
        let distance = (position - origin.position).truncate().length();
        let status = self.record.particles[row].status;
        let decays = !matches!(status, FINAL | BEAM) && !self.is_beam(row);
        self.flights[row] = decays.then_some(distance);
        if let Some(end) = reached {
            self.join(origin.tree, end.tree);
            return None;
        }
        let is_same_place = distance <= PROMPT_MM.into();
        let arrival = if self.flies(row) { Some(row) } else { origin.arrival.filter(|_| is_same_place) };
        let is_sole_parent = decays && status == DECAYED && self.record.vertices[vertex].incoming.len() == 1;
        let parent = if is_sole_parent { Some(row) } else { arrival };
        let end = Origin { position, parent, arrival, tree: origin.tree };
        self.of_vertices[vertex] = Some(end);
        Some((vertex, end))
    }

    fn join(&mut self, tree: usize, earlier: usize) {
        if earlier != tree {
            let trunk = self.trees[earlier].joins.unwrap_or(earlier);
            self.trees[tree].joins.get_or_insert(trunk);
        }
    }

    fn add_beam(&mut self, row: usize, tree: usize) {
        let end = self.links.ends[row].and_then(|vertex| self.of_vertices[vertex]).expect("a beam has an end");
        let trunk = self.trees[tree].joins.unwrap_or(tree);
        let trunk = &mut self.trees[trunk];
        if trunk.beams == 0 {
            trunk.position = end.position;
        }
        trunk.beams += 1;
    }

    /// Whether the particle is simulated. The others are beams, partons and a generator's bookkeeping.
    pub fn is_real(&self, row: usize) -> bool {
        (matches!(self.record.particles[row].status, FINAL | DECAYED) && !self.is_beam(row)) || self.flies(row)
    }
}
