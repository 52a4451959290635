//! When a vertex matches a collision, and what each of the two adds to the figures.

use super::bins::{NO_BIN, multiplicity_bin};
use super::rules::*;
use super::sums::*;

/// A vertex matches a collision only within this distance in z.
const MAX_VERTEX_DISTANCE_MM: f32 = 1.0;
const MAX_TPC_VERTEX_DISTANCE_MM: f32 = 10.0;
/// ACTS pairs a vertex with a collision by z alone, if they are closer than this.
pub const MAX_PAIRING_DISTANCE_MM: f32 = 0.5;
/// ACTS expects a vertex for a collision that has this number of findable primaries.
pub const MIN_FINDABLE_PRIMARIES: u32 = 2;
/// The tracks that a collision must give to a vertex, to match it or to count as merged into it.
pub const MIN_VOTES: u32 = 2;
/// A collision is reconstructable if at least this many of its particles are hard, near the beam, and on enough layers.
const MIN_GOOD_PARTICLES: u32 = 3;
const MIN_GOOD_LAYERS: u32 = 4;
/// A particle from near the beam is visible if it has hits on this many layers, whatever its pT.
const MIN_VISIBLE_LAYERS: u32 = 3;

/// How many particles of each kind a collision has.
#[derive(Clone, Copy, Debug, Default)]
pub struct CollisionContents {
    pub good: u32,
    pub visible: u32,
    pub findable_primaries: u32,
}

/// A vertex that has been matched.
#[derive(Clone, Copy, Debug)]
pub struct JudgedVertex {
    pub n_tracks: u32,
    pub is_match: bool,
    /// Whether at least two collisions have a sizeable part in it.
    pub is_mixed: bool,
    /// Whether a vertex of better rank matches the same collision.
    pub is_split: bool,
    /// Its z less that of its collision, in mm.
    pub residual: f32,
    /// One over the variance of its z, in 1/mm².
    pub weight: f32,
}

/// Returns what one particle adds to its collision.
#[inline]
pub fn contribution_of(rules: &EvaluationRules, particle: &TrueParticle) -> CollisionContents {
    let is_near = is_near_beam(particle);
    CollisionContents {
        good: u32::from(
            is_near && (rules.scope.is_planar != 0 || is_hard(particle)) && particle.n_layers >= MIN_GOOD_LAYERS,
        ),
        visible: u32::from(is_near && particle.n_layers >= MIN_VISIBLE_LAYERS),
        findable_primaries: u32::from(particle.is_prompt && failed_demands(&rules.acts, particle) == 0),
    }
}

/// Each track of a vertex is a voter, and votes for the collision of the particle that it matches.
pub fn is_majority(votes: u32, voters: u32) -> bool {
    votes >= MIN_VOTES && 2 * votes >= voters
}

/// Tells whether a collision has a sizeable part in a vertex, which is a fifth.
pub fn is_sizeable(votes: u32, voters: u32) -> bool {
    votes >= MIN_VOTES && 5 * votes >= voters
}

pub fn is_close_to_collision(rules: &EvaluationRules, residual: f32) -> bool {
    let max_distance = if rules.scope.is_tpc != 0 { MAX_TPC_VERTEX_DISTANCE_MM } else { MAX_VERTEX_DISTANCE_MM };
    residual.abs() <= max_distance
}

pub fn count_vertex(sums: &mut impl Accumulator, vertex: &JudgedVertex) {
    sums.judge(SHARE_VERTEX_FAKE, !vertex.is_match);
    sums.judge(SHARE_VERTEX_MERGED, vertex.is_match && vertex.is_mixed);
    sums.judge(SHARE_VERTEX_SPLIT, vertex.is_split);
    sums.add_to_event(EVENT_JUDGED_VERTICES, 1);
    sums.add_to_event(EVENT_FAKE_VERTICES, u32::from(!vertex.is_match));
    let bin = multiplicity_bin(vertex.n_tracks);
    if bin == NO_BIN {
        // A vertex without tracks is a fake, and lies off the logarithmic axis.
        return;
    }
    sums.count(VERTEX_FAKE_CELLS + bin * CELLS_PER_RATE + u32::from(!vertex.is_match));
    if vertex.is_match && !vertex.is_split {
        let pull = vertex.residual * vertex.weight.sqrt();
        sums.add_to_spread(SPREAD_VERTEX_Z, vertex.residual);
        sums.add_to_spread(SPREAD_VERTEX_PULL, pull);
        sums.add_to_distribution(DISTRIBUTION_VERTEX_Z, vertex.residual);
        sums.add_to_distribution(DISTRIBUTION_VERTEX_PULL, pull);
        sums.add_to_slice(VERTEX_Z_SLICES + bin, vertex.residual);
    }
}

pub fn count_collision(
    sums: &mut impl Accumulator,
    rules: &EvaluationRules,
    contents: &CollisionContents,
    is_found: bool,
) {
    sums.judge(SHARE_VERTEX_EFFICIENCY_ALL, is_found);
    if contents.good >= MIN_GOOD_PARTICLES {
        sums.judge(SHARE_VERTEX_EFFICIENCY, is_found);
    }
    sums.add_to_event(EVENT_JUDGED_COLLISIONS, 1);
    sums.add_to_event(EVENT_FOUND_COLLISIONS, u32::from(is_found));
    let bin = multiplicity_bin(contents.visible);
    if rules.scope.knows_visibility != 0 && bin != NO_BIN {
        sums.count(VERTEX_EFFICIENCY_CELLS + bin * CELLS_PER_RATE + u32::from(is_found));
    }
}
