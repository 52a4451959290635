//! Seeds, tracks and vertices by the rules that ACTS's users quote.

use helixa_core::table::Table;
use helixa_sim::truth::PROMPT;

use super::tracks::{SOFT_PT_GEV, is_hard};
use super::{Criteria, EventView, Tally, TruthView, Verdicts, Vertexing};

const MAX_VERTEX_DISTANCE_MM: f32 = 0.5;

/// ACTS's criteria, with the soft particles too.
fn findable() -> Criteria {
    Criteria { min_pt: SOFT_PT_GEV.into(), ..Criteria::acts() }
}

/// The names are those for efficiency, soft efficiency, fakes and duplicates.
fn add_verdicts(known: &TruthView, verdicts: &Verdicts, names: [&'static str; 4], tally: &mut Tally) {
    for track in &verdicts.tracks {
        tally.judge(names[2], track.particle.is_none());
        tally.judge(names[3], track.is_duplicate);
    }
    let hard = Criteria::acts();
    for (particle, verdict) in known.all_particles().zip(&verdicts.particles).filter(|(_, own)| own.is_selected) {
        tally.judge(names[usize::from(!hard.selects(&particle, known.beam))], verdict.track.is_some());
    }
}

pub(super) fn evaluate_seeds(known: &TruthView, seeds: &[[u32; 3]], tally: &mut Tally) {
    tally.add("seeds", seeds.len());
    let verdicts = known.judge(&findable().for_seeds(), seeds.iter().map(|hits| &hits[..]));
    add_verdicts(known, &verdicts, ["seed_efficiency", "seed_efficiency_soft", "seed_fake", "seed_duplicate"], tally);
    for (particle, verdict) in known.all_particles().zip(verdicts.particles) {
        if is_hard(&particle) && particle.n_layers >= 3 {
            tally.judge("seed_efficiency_3_layers", verdict.track.is_some());
        }
    }
}

pub(super) fn evaluate(view: &EventView, tally: &mut Tally) {
    let (known, criteria) = (&view.known, findable());
    let verdicts = known.judge(&criteria, view.hit_lists());
    add_verdicts(known, &verdicts, ["acts_efficiency", "acts_efficiency_soft", "acts_fake", "acts_duplicate"], tally);
    let Some(Vertexing { collisions, vertices, .. }) = view.vertexing() else { return };
    let findable = known.all_particles().filter(|particle| criteria.selects(particle, known.beam));
    let sources: Vec<u64> =
        findable.filter(|particle| particle.origin == PROMPT).map(|particle| particle.vertex_id).collect();
    let all = collisions.event(known.event);
    let is_visible = |row: &usize| sources.iter().filter(|&&id| id == collisions.vertex_id[*row]).count() >= 2;
    let visible: Vec<f32> = all.clone().filter(is_visible).map(|row| collisions.z[row]).collect();
    let found = &vertices.z[vertices.event(known.event)];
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
