//! The score of the TrackML challenge (Amrouche et al., arXiv:1904.06778).

use super::criteria::Criteria;
use super::leading::{Claims, Labels};
use super::tally::{Share, Tally};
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
    let mut labels = Labels::new(known, false);
    let mut claims = Claims::new(Criteria::trackml().cuts(), known.particle_ids().len());
    let mut is_taken = vec![false; known.hit_ids.len()];
    let mut unshared = Vec::new();
    let mut scored = [0.0; 2];
    let [mut fakes, mut duplicates, mut shared_hits] = [Share::default(); 3];
    for hits in view.hit_lists() {
        let standing = claims.judge(&labels.leading(hits));
        fakes.judge(!standing.is_match);
        duplicates.judge(standing.is_duplicate);
        unshared.clear();
        for &hit in hits {
            let is_shared = std::mem::replace(&mut is_taken[hit as usize], true);
            shared_hits.judge(is_shared);
            if !is_shared {
                unshared.push(hit);
            }
        }
        let Some(particle) = double_majority(&mut labels, &unshared) else { continue };
        let particle_id = known.particle_ids()[particle];
        for &hit in unshared.iter().filter(|&&hit| known.truth.particle_id[hit as usize] == particle_id) {
            scored[0] += f64::from(weights[hit as usize][0]);
            scored[1] += f64::from(weights[hit as usize][1]);
        }
    }
    tally.add_share("trackml_fake", fakes);
    tally.add_share("trackml_duplicate", duplicates);
    tally.add_share("shared_hits", shared_hits);
    for ((name, scored), total) in SCORES.into_iter().zip(scored).zip(totals) {
        if total > 0.0 {
            tally.sample(name, (scored / total) as f32);
        }
    }
}

/// The particle that made more than half of these hits, if they are also more than half of its hits.
fn double_majority(labels: &mut Labels, hits: &[u32]) -> Option<usize> {
    let leading = labels.leading(hits);
    let overlap = leading.overlap;
    leading.particle.filter(|_| 2 * overlap.shared_hits > overlap.track_hits.max(overlap.particle_hits))
}
