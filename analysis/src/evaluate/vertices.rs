//! Matching vertices to collisions, by the tracks that they hold.

use helixa_core::table::Table;
use helixa_io::events::truth::{Quantity, is_listed};

use super::tally::Tally;
use super::tracks::{is_hard, is_near_beam};
use super::verdicts::{TrackVerdict, by_frequency};
use super::view::{EventView, Vertexing};

const MAX_DISTANCE_MM: f32 = 1.0;
const MAX_TPC_DISTANCE_MM: f32 = 10.0;
/// The tracks that a collision must give to a vertex, to match it or to count as merged into it.
const MIN_TRACKS: usize = 2;
/// A collision is reconstructable if at least this many of its particles are hard, near the beam, and on enough layers.
const MIN_GOOD_PARTICLES: usize = 3;
const MIN_GOOD_LAYERS: u32 = 4;
/// A particle from near the beam is visible if it has hits on this many layers, whatever its pT.
const MIN_VISIBLE_LAYERS: u32 = 3;

pub(super) struct VertexVerdict {
    pub tracks: usize,
    pub is_fake: bool,
    /// The residual in z in mm, and its pull. Only the first vertex of a collision has them.
    pub residual: Option<[f32; 2]>,
}

#[derive(Clone, Default)]
pub(super) struct CollisionVerdict {
    pub is_found: bool,
    pub visible_particles: usize,
    good_particles: usize,
}

pub(super) struct VertexVerdicts {
    /// All vertices of the event, with those that the truth does not allow to judge.
    pub count: usize,
    pub vertices: Vec<VertexVerdict>,
    pub collisions: Vec<CollisionVerdict>,
}

/// Where the tracks of one vertex come from.
#[derive(Clone, Default)]
struct Members {
    tracks: usize,
    /// The tracks of unlisted particles, whose collision is not known.
    unlisted: usize,
    /// The collision of each track that matches a listed particle.
    collisions: Vec<u64>,
}

fn members_of_vertices(view: &EventView, vertexing: Vertexing, tracks: &[TrackVerdict]) -> Vec<Members> {
    let known = &view.known;
    let mut all = vec![Members::default(); vertexing.vertices.event(known.event).len()];
    let assigned = &vertexing.assigned.vertex_id[vertexing.assigned.event(known.event)];
    for (&vertex, track) in assigned.iter().zip(tracks) {
        let Ok(vertex) = usize::try_from(vertex) else { continue };
        let members = &mut all[vertex];
        members.tracks += 1;
        match track.particle.map(|index| known.particle(index)) {
            Some(particle) if is_listed(&particle) => members.collisions.push(particle.vertex_id),
            Some(_) => members.unlisted += 1,
            None => {}
        }
    }
    all
}

pub(super) fn evaluate(
    view: &EventView,
    vertexing: Vertexing,
    tracks: &[TrackVerdict],
    tally: &mut Tally,
) -> VertexVerdicts {
    let members = members_of_vertices(view, vertexing, tracks);
    tally.add("vertices", members.len());
    tally.add("tracks_on_vertices", members.iter().map(|members| members.tracks).sum());
    let mut verdicts = VertexVerdicts { count: members.len(), vertices: Vec::new(), collisions: Vec::new() };
    if view.knows(Quantity::Collision) {
        verdicts.collisions = count_particles(view, vertexing);
        judge_vertices(view, vertexing, members, &mut verdicts, tally);
    }
    for collision in &verdicts.collisions {
        tally.judge("vertex_efficiency_all", collision.is_found);
        if collision.good_particles >= MIN_GOOD_PARTICLES {
            tally.judge("vertex_efficiency", collision.is_found);
        }
    }
    verdicts
}

/// The index of a collision within its event.
fn collision_index(view: &EventView, vertexing: Vertexing, id: u64) -> Option<usize> {
    vertexing.collisions.vertex_id[vertexing.collisions.event(view.known.event)].binary_search(&id).ok()
}

/// A verdict for each collision, as yet not found.
fn count_particles(view: &EventView, vertexing: Vertexing) -> Vec<CollisionVerdict> {
    let known = &view.known;
    let mut collisions = vec![CollisionVerdict::default(); vertexing.collisions.event(known.event).len()];
    for particle in known.all_particles().filter(|particle| is_near_beam(particle, known.beam)) {
        if let Some(index) = collision_index(view, vertexing, particle.vertex_id) {
            collisions[index].good_particles += usize::from(is_hard(&particle) && particle.n_layers >= MIN_GOOD_LAYERS);
            collisions[index].visible_particles += usize::from(particle.n_layers >= MIN_VISIBLE_LAYERS);
        }
    }
    collisions
}

/// Vertices are taken by rank, so that of two vertices of one collision the worse counts as split.
fn judge_vertices(
    view: &EventView,
    vertexing: Vertexing,
    mut members: Vec<Members>,
    verdicts: &mut VertexVerdicts,
    tally: &mut Tally,
) {
    let Vertexing { collisions, vertices, .. } = vertexing;
    let true_z = &collisions.z[collisions.event(view.known.event)];
    let max_distance = if view.is_tpc { MAX_TPC_DISTANCE_MM } else { MAX_DISTANCE_MM };
    let mut by_rank: Vec<_> = vertices.event(view.known.event).map(|row| vertices.row(row)).collect();
    by_rank.sort_by_key(|vertex| vertex.rank);
    for vertex in by_rank {
        let members = &mut members[vertex.vertex_id as usize];
        let voters = members.tracks - members.unlisted;
        if members.unlisted > 0 && voters < MIN_TRACKS {
            // The truth cannot tell whether this vertex is real.
            continue;
        }
        let votes = by_frequency(&mut members.collisions);
        let majority = votes.first().filter(|&&(_, count)| count >= MIN_TRACKS && 2 * count >= voters);
        let collision = majority.and_then(|&(id, _)| collision_index(view, vertexing, id));
        let matched = collision.filter(|&index| (vertex.z - true_z[index]).abs() <= max_distance);
        let has_second = votes.get(1).is_some_and(|&(_, count)| count >= MIN_TRACKS && 5 * count >= voters);
        let is_split = matched.is_some_and(|index| verdicts.collisions[index].is_found);
        tally.judge("vertex_fake", matched.is_none());
        tally.judge("vertex_merged", matched.is_some() && has_second);
        tally.judge("vertex_split", is_split);
        let mut residual = None;
        if let Some(index) = matched.filter(|_| !is_split) {
            verdicts.collisions[index].is_found = true;
            let distance = vertex.z - true_z[index];
            let pull = distance * vertex.weight.sqrt();
            tally.sample("vertex_z_resolution_mm", distance);
            tally.sample("vertex_z_pull", pull);
            residual = Some([distance, pull]);
        }
        verdicts.vertices.push(VertexVerdict { tracks: members.tracks, is_fake: matched.is_none(), residual });
    }
}
