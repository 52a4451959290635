//! Seeds, tracks and vertices by the rules that ACTS's users quote.

use helixa_core::table::Table;
use helixa_sim::truth::{PROMPT, Particle};

use super::tracks::{MAX_ETA, SOFT_PT_GEV, is_hard};
use super::{EventView, Tally, Vertexing};

const MIN_HITS: u32 = 9;
const MIN_PT_GEV: f32 = 1.0;
const MAX_VERTEX_DISTANCE_MM: f32 = 0.5;

fn is_findable(particle: &Particle) -> bool {
    particle.n_hits >= MIN_HITS && particle.eta.abs() < MAX_ETA && particle.pt >= SOFT_PT_GEV && particle.charge != 0
}

/// Judges some objects by their particles, under the names for efficiency, soft efficiency, fakes
/// and duplicates. Returns which particles were found.
fn judge(
    view: &EventView,
    matches: impl Iterator<Item = Option<usize>>,
    names: [&'static str; 4],
    tally: &mut Tally,
) -> Vec<bool> {
    let mut is_found = vec![false; view.particles.event(view.event).len()];
    for place in matches {
        tally.judge(names[2], place.is_none());
        tally.judge(names[3], place.is_some_and(|place| std::mem::replace(&mut is_found[place], true)));
    }
    for (place, &is_found) in is_found.iter().enumerate().filter(|(place, _)| is_findable(&view.particle(*place))) {
        tally.judge(names[usize::from(view.particle(place).pt < MIN_PT_GEV)], is_found);
    }
    is_found
}

pub(super) fn evaluate_seeds(view: &EventView, seeds: &[[u32; 3]], tally: &mut Tally) {
    tally.add("seeds", seeds.len());
    let matches =
        seeds.iter().map(|hits| view.majority(hits).filter(|&(_, count)| count == hits.len()).map(|(place, _)| place));
    let is_found =
        judge(view, matches, ["seed_efficiency", "seed_efficiency_soft", "seed_fake", "seed_duplicate"], tally);
    for (place, is_found) in is_found.into_iter().enumerate() {
        let particle = view.particle(place);
        if is_hard(&particle) && particle.n_layers >= 3 {
            tally.judge("seed_efficiency_3_layers", is_found);
        }
    }
}

pub(super) fn evaluate(view: &EventView, tally: &mut Tally) {
    let matched = |hits: &[u32]| {
        let (place, count) = view.majority(hits)?;
        (2 * count >= hits.len() && 2 * count >= view.particle(place).n_hits as usize).then_some(place)
    };
    judge(
        view,
        view.hit_lists().map(matched),
        ["acts_efficiency", "acts_efficiency_soft", "acts_fake", "acts_duplicate"],
        tally,
    );
    let Some(Vertexing { collisions, vertices, .. }) = view.vertexing else { return };
    let findable = view.particles.event(view.event).map(|row| view.particles.row(row)).filter(is_findable);
    let sources: Vec<u64> =
        findable.filter(|particle| particle.origin == PROMPT).map(|particle| particle.vertex_id).collect();
    let all = collisions.event(view.event);
    let is_visible = |row: &usize| sources.iter().filter(|&&id| id == collisions.vertex_id[*row]).count() >= 2;
    let visible: Vec<f32> = all.clone().filter(is_visible).map(|row| collisions.z[row]).collect();
    let found = &vertices.z[vertices.event(view.event)];
    let (seen, paired) = (pair_by_z(found, &visible), pair_by_z(found, &collisions.z[all]));
    (0..visible.len()).for_each(|index| tally.judge("acts_vertex_efficiency", index < seen));
    (0..found.len()).for_each(|index| tally.judge("acts_vertex_unmatched", index >= paired));
}

/// How many pairs there are.
fn pair_by_z(found: &[f32], true_z: &[f32]) -> usize {
    let all = (0..found.len()).flat_map(|a| (0..true_z.len()).map(move |b| ((found[a] - true_z[b]).abs(), a, b)));
    let mut pairs: Vec<_> = all.filter(|(distance, ..)| *distance < MAX_VERTEX_DISTANCE_MM).collect();
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut is_taken = [vec![false; found.len()], vec![false; true_z.len()]];
    pairs.retain(|&(_, a, b)| {
        let is_free = !is_taken[0][a] && !is_taken[1][b];
        (is_taken[0][a], is_taken[1][b]) = (is_taken[0][a] | is_free, is_taken[1][b] | is_free);
        is_free
    });
    pairs.len()
}
