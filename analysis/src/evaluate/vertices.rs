//! Matching vertices to collisions: by the tracks that they hold, and as ACTS does, by z alone.
//!
//! The kernels' twin is `shaders/wgsl/evaluate/match_vertices.wgsl`.

use glam::Vec3;
use helixa_core::table::Table;
use helixa_io::events::truth::Quantity;
use helixa_shaders::evaluate::count_points::count_point;
use helixa_shaders::evaluate::count_vertices::{
    CollisionContents, JudgedVertex, MAX_PAIRING_DISTANCE_MM, MIN_FINDABLE_PRIMARIES, MIN_VOTES, count_collision,
    count_vertex, is_close_to_collision, is_majority, is_sizeable,
};
use helixa_shaders::evaluate::rules::EvaluationRules;
use helixa_shaders::evaluate::sums::{
    Accumulator, EVENT_TRACKS_ON_VERTICES, EVENT_VERTICES, SHARE_ACTS_VERTEX_EFFICIENCY, SHARE_ACTS_VERTEX_UNMATCHED,
    SHARE_LEADING_IS_HARD,
};

use super::collector::Collector;
use super::leading::index_of;
use super::rules::ParticleColumns;
use super::view::{EventView, Vertexing};

/// Where the tracks of one vertex come from.
#[derive(Clone, Default)]
struct Members {
    tracks: u32,
    /// The tracks of unlisted particles, whose collision is not known.
    unlisted: u32,
    /// The id of each collision that has tracks here, with their number.
    votes: Vec<(u64, u32)>,
}

impl Members {
    fn add_vote(&mut self, collision: u64) {
        match self.votes.iter_mut().find(|(id, _)| *id == collision) {
            Some((_, votes)) => *votes += 1,
            None => self.votes.push((collision, 1)),
        }
    }

    fn voters(&self) -> u32 {
        self.tracks - self.unlisted
    }

    /// If two collisions each have half of the votes, the one with the lower id wins.
    fn majority(&self) -> Option<u64> {
        self.votes.iter().filter(|&&(_, votes)| is_majority(votes, self.voters())).map(|&(id, _)| id).min()
    }

    fn is_mixed(&self) -> bool {
        self.votes.iter().filter(|&&(_, votes)| is_sizeable(votes, self.voters())).count() >= 2
    }
}

/// `particles_of_tracks` has the particle that each track matches, and `contents` a row for each collision.
pub(super) fn evaluate(
    view: &EventView,
    vertexing: Vertexing,
    particles_of_tracks: &[Option<usize>],
    contents: &[CollisionContents],
    rules: &EvaluationRules,
    sums: &mut Collector,
) {
    let members = members_of_vertices(view, vertexing, particles_of_tracks);
    sums.add_to_event(EVENT_VERTICES, members.len() as u32);
    sums.add_to_event(EVENT_TRACKS_ON_VERTICES, members.iter().map(|members| members.tracks).sum());
    if view.knows(Quantity::Collision) {
        let finders = count_vertices(view.known.event, vertexing, &members, rules, sums);
        for (contents, finder) in contents.iter().zip(&finders) {
            count_collision(sums, rules, contents, finder.is_some());
        }
        if let Some(of_first) = finders.first() {
            sums.judge(SHARE_LEADING_IS_HARD, of_first.is_some_and(|row| vertexing.vertices.rank[row] == 0));
        }
        count_points(view, vertexing, &finders, sums);
    }
    if view.kind == super::TrackKind::Helices {
        count_pairs_by_z(view.known.event, vertexing, contents, sums);
    }
}

fn members_of_vertices(view: &EventView, vertexing: Vertexing, particles_of_tracks: &[Option<usize>]) -> Vec<Members> {
    let known = &view.known;
    let mut all = vec![Members::default(); vertexing.vertices.event(known.event).len()];
    let assigned = &vertexing.assigned.vertex_id[vertexing.assigned.event(known.event)];
    let columns = ParticleColumns::of(known);
    for (&vertex, &particle) in assigned.iter().zip(particles_of_tracks) {
        let Ok(vertex) = usize::try_from(vertex) else { continue };
        let members = &mut all[vertex];
        members.tracks += 1;
        match particle {
            Some(index) if columns.is_listed(index) => members.add_vote(columns.vertex_id[index]),
            Some(_) => members.unlisted += 1,
            None => {}
        }
    }
    all
}

/// Vertices are taken by rank, so that of two vertices of one collision the worse counts as split.
///
/// Returns the row of the vertex that finds each collision.
fn count_vertices(
    event: usize,
    vertexing: Vertexing,
    members: &[Members],
    rules: &EvaluationRules,
    sums: &mut Collector,
) -> Vec<Option<usize>> {
    let Vertexing { collisions, vertices, .. } = vertexing;
    let true_z = &collisions.z[collisions.event(event)];
    let mut finders = vec![None; true_z.len()];
    let mut by_rank: Vec<_> = vertices.event(event).map(|row| (row, vertices.row(row))).collect();
    by_rank.sort_by_key(|(_, vertex)| vertex.rank);
    for (row, vertex) in by_rank {
        let members = &members[vertex.vertex_id as usize];
        if members.unlisted > 0 && members.voters() < MIN_VOTES {
            // The truth cannot tell whether this vertex is real.
            continue;
        }
        let collision = members.majority().and_then(|id| index_of(vertexing.collision_ids(event), id));
        let matched = collision.filter(|&index| is_close_to_collision(rules, vertex.z - true_z[index]));
        let judged = JudgedVertex {
            n_tracks: members.tracks,
            is_match: matched.is_some(),
            is_mixed: members.is_mixed(),
            is_split: matched.is_some_and(|index| finders[index].is_some()),
            residual: matched.map_or(0.0, |index| vertex.z - true_z[index]),
            weight: vertex.weight,
        };
        count_vertex(sums, &judged);
        if let Some(index) = matched {
            finders[index].get_or_insert(row);
        }
    }
    finders
}

fn count_points(view: &EventView, vertexing: Vertexing, finders: &[Option<usize>], sums: &mut Collector) {
    let Some(points) = view.points else { return };
    for (collision, &finder) in vertexing.collisions.event(view.known.event).zip(finders) {
        let Some(point) = finder.map(|row| points.row(row)) else { continue };
        let truth = vertexing.collisions.row(collision);
        let residual = Vec3::new(point.x - truth.x, point.y - truth.y, point.t - truth.t);
        count_point(sums, residual, Vec3::new(point.var_x, point.var_y, point.var_t), view.track_times.is_some());
    }
}

fn count_pairs_by_z(event: usize, vertexing: Vertexing, contents: &[CollisionContents], sums: &mut Collector) {
    let found_z = &vertexing.vertices.z[vertexing.vertices.event(event)];
    let true_z = &vertexing.collisions.z[vertexing.collisions.event(event)];
    let findable = true_z.iter().zip(contents).filter(|(_, of)| of.findable_primaries >= MIN_FINDABLE_PRIMARIES);
    let findable_z: Vec<f32> = findable.map(|(&z, _)| z).collect();

    let found_collisions = count_pairs(found_z, &findable_z);
    (0..findable_z.len()).for_each(|index| sums.judge(SHARE_ACTS_VERTEX_EFFICIENCY, index < found_collisions));
    let paired_vertices = count_pairs(found_z, true_z);
    (0..found_z.len()).for_each(|index| sums.judge(SHARE_ACTS_VERTEX_UNMATCHED, index >= paired_vertices));
}

/// Pairs vertices with collisions one to one, the closest first, and returns the number of pairs.
fn count_pairs(found_z: &[f32], true_z: &[f32]) -> usize {
    let mut close = Vec::new();
    for (vertex, found) in found_z.iter().enumerate() {
        for (collision, truth) in true_z.iter().enumerate() {
            let distance = (found - truth).abs();
            if distance < MAX_PAIRING_DISTANCE_MM {
                close.push((distance, vertex, collision));
            }
        }
    }
    close.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut is_vertex_paired = vec![false; found_z.len()];
    let mut is_collision_paired = vec![false; true_z.len()];
    let mut pairs = 0;
    for (_, vertex, collision) in close {
        if !is_vertex_paired[vertex] && !is_collision_paired[collision] {
            is_vertex_paired[vertex] = true;
            is_collision_paired[collision] = true;
            pairs += 1;
        }
    }
    pairs
}
