//! Seeds, tracks and vertices by the rules that ACTS's users quote.

use helixa_core::table::Table;
use helixa_sim::truth::PROMPT;

use super::criteria::Criteria;
use super::tally::Tally;
use super::tracks::{SOFT_PT_GEV, is_hard};
use super::verdicts::{TruthView, Verdicts};
use super::view::{EventView, Vertexing};

const MAX_VERTEX_DISTANCE_MM: f32 = 0.5;
/// A collision is visible if it has this many findable primaries.
const MIN_PRIMARIES: usize = 2;

/// The names of the figures that tracks and seeds have in common.
struct Names {
    efficiency: &'static str,
    soft_efficiency: &'static str,
    fake: &'static str,
    duplicate: &'static str,
}

const OF_SEEDS: Names = Names {
    efficiency: "seed_efficiency",
    soft_efficiency: "seed_efficiency_soft",
    fake: "seed_fake",
    duplicate: "seed_duplicate",
};
const OF_TRACKS: Names = Names {
    efficiency: "acts_efficiency",
    soft_efficiency: "acts_efficiency_soft",
    fake: "acts_fake",
    duplicate: "acts_duplicate",
};

/// ACTS's criteria, with the soft particles too.
fn findable() -> Criteria {
    Criteria { min_pt: SOFT_PT_GEV.into(), ..Criteria::acts() }
}

fn add_verdicts(known: &TruthView, verdicts: &Verdicts, names: &Names, tally: &mut Tally) {
    for track in &verdicts.tracks {
        tally.judge(names.fake, track.particle.is_none());
        tally.judge(names.duplicate, track.is_duplicate);
    }
    let hard = Criteria::acts();
    for (particle, verdict) in known.all_particles().zip(&verdicts.particles) {
        if verdict.is_selected {
            let name = if hard.selects(&particle, known.beam) { names.efficiency } else { names.soft_efficiency };
            tally.judge(name, verdict.track.is_some());
        }
    }
}

pub(super) fn evaluate_seeds(known: &TruthView, seeds: &[[u32; 3]], tally: &mut Tally) {
    tally.add("seeds", seeds.len());
    let verdicts = known.judge(&findable().for_seeds(), seeds.iter().map(|hits| &hits[..]));
    add_verdicts(known, &verdicts, &OF_SEEDS, tally);
    for (particle, verdict) in known.all_particles().zip(verdicts.particles) {
        if is_hard(&particle) && particle.n_layers >= 3 {
            tally.judge("seed_efficiency_3_layers", verdict.track.is_some());
        }
    }
}

pub(super) fn evaluate(view: &EventView, tally: &mut Tally) {
    let verdicts = view.known.judge(&findable(), view.hit_lists());
    add_verdicts(&view.known, &verdicts, &OF_TRACKS, tally);
    if let Some(vertexing) = view.vertexing() {
        evaluate_vertices(&view.known, vertexing, tally);
    }
}

fn evaluate_vertices(known: &TruthView, Vertexing { collisions, vertices, .. }: Vertexing, tally: &mut Tally) {
    let criteria = findable();
    let primaries = known.all_particles().filter(|particle| particle.origin == PROMPT);
    let findable = primaries.filter(|particle| criteria.selects(particle, known.beam));
    let sources: Vec<u64> = findable.map(|particle| particle.vertex_id).collect();
    let rows = collisions.event(known.event);
    let is_visible =
        |&row: &usize| sources.iter().filter(|&&id| id == collisions.vertex_id[row]).count() >= MIN_PRIMARIES;
    let visible_z: Vec<f32> = rows.clone().filter(is_visible).map(|row| collisions.z[row]).collect();
    let found_z = &vertices.z[vertices.event(known.event)];

    let found_collisions = count_pairs(found_z, &visible_z);
    (0..visible_z.len()).for_each(|index| tally.judge("acts_vertex_efficiency", index < found_collisions));
    let paired_vertices = count_pairs(found_z, &collisions.z[rows]);
    (0..found_z.len()).for_each(|index| tally.judge("acts_vertex_unmatched", index >= paired_vertices));
}

/// Pairs vertices with collisions one to one, the closest first, and returns the number of pairs.
fn count_pairs(found_z: &[f32], true_z: &[f32]) -> usize {
    let mut close = Vec::new();
    for (vertex, found) in found_z.iter().enumerate() {
        for (collision, truth) in true_z.iter().enumerate() {
            let distance = (found - truth).abs();
            if distance < MAX_VERTEX_DISTANCE_MM {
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
