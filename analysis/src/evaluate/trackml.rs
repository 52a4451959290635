//! The score of the TrackML challenge (Amrouche et al., arXiv:1904.06778).

use super::{Criteria, EventView, Tally};

/// `weights` has a row for each of the truth's, and so for each hit. Without any, there is no score.
pub(super) fn evaluate(view: &EventView, weights: &[[f32; 2]], tally: &mut Tally) {
    let total = |column: usize| weights.iter().map(|own| f64::from(own[column])).sum::<f64>();
    if total(0) <= 0.0 {
        return;
    }
    let (known, criteria) = (view.known, Criteria::trackml());
    let (mut is_taken, mut won) = (vec![false; known.hit_ids.len()], [0.0; 2]);
    let pure = |hits: &[u32]| known.majority(hits).filter(|&(_, count)| 2 * count > hits.len());
    for (hits, verdict) in view.hit_lists().zip(known.judge(&criteria, view.hit_lists()).tracks) {
        tally.judge("trackml_fake", verdict.particle.is_none());
        tally.judge("trackml_duplicate", verdict.is_duplicate);
        let mut own = hits.to_vec();
        own.retain(|&hit| {
            let is_shared = std::mem::replace(&mut is_taken[hit as usize], true);
            tally.judge("shared_hits", is_shared);
            !is_shared
        });
        let Some((place, _)) = pure(&own).filter(|&(place, count)| 2 * count > known.particle(place).n_hits as usize)
        else {
            continue;
        };
        for &hit in
            own.iter().filter(|&&hit| known.truth.particle_id[hit as usize] == known.particle(place).particle_id)
        {
            (0..2).for_each(|column| won[column] += f64::from(weights[hit as usize][column]));
        }
    }
    for (column, name) in
        ["trackml_score", "trackml_score_primary"].into_iter().enumerate().filter(|(column, _)| total(*column) > 0.0)
    {
        tally.sample(name, (won[column] / total(column)) as f32);
    }
}
