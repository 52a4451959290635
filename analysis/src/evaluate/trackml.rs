//! The score of the TrackML challenge (Amrouche et al., arXiv:1904.06778).

use super::criteria::Criteria;
use super::tally::Tally;
use super::verdicts::TruthView;
use super::view::EventView;

/// The score by each of a hit's two weights.
const SCORES: [&str; 2] = ["trackml_score", "trackml_score_primary"];

/// `weights` has a row for each row of the truth, and so for each hit. Without any, there is no score.
pub(super) fn evaluate(view: &EventView, weights: &[[f32; 2]], tally: &mut Tally) {
    let totals = [0, 1].map(|column| weights.iter().map(|hit| f64::from(hit[column])).sum::<f64>());
    if totals[0] <= 0.0 {
        return;
    }
    let known = view.known;
    let verdicts = known.judge(&Criteria::trackml(), view.hit_lists());
    let mut is_taken = vec![false; known.hit_ids.len()];
    let mut scored = [0.0; 2];
    for (hits, verdict) in view.hit_lists().zip(verdicts.tracks) {
        tally.judge("trackml_fake", verdict.particle.is_none());
        tally.judge("trackml_duplicate", verdict.is_duplicate);
        let mut unshared = Vec::new();
        for &hit in hits {
            let is_shared = std::mem::replace(&mut is_taken[hit as usize], true);
            tally.judge("shared_hits", is_shared);
            if !is_shared {
                unshared.push(hit);
            }
        }
        let Some(particle_id) = double_majority(&known, &unshared) else { continue };
        for hit in unshared.into_iter().filter(|&hit| known.truth.particle_id[hit as usize] == particle_id) {
            scored[0] += f64::from(weights[hit as usize][0]);
            scored[1] += f64::from(weights[hit as usize][1]);
        }
    }
    for ((name, scored), total) in SCORES.into_iter().zip(scored).zip(totals) {
        if total > 0.0 {
            tally.sample(name, (scored / total) as f32);
        }
    }
}

/// The id of the particle that made more than half of these hits, if they are also more than half of its hits.
fn double_majority(known: &TruthView, hits: &[u32]) -> Option<u64> {
    let (index, count) = known.majority(hits)?;
    let particle = known.particle(index);
    (2 * count > hits.len() && 2 * count > particle.n_hits as usize).then_some(particle.particle_id)
}
