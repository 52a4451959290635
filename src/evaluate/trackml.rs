//! The score of the TrackML challenge (Amrouche et al., arXiv:1904.06778).

use helixa_core::table::Table;

use super::{EventView, Tally};

/// `weights` has a row for each of the truth's, and so for each hit. Without any, there is no score.
pub(super) fn evaluate(view: &EventView, weights: &[[f32; 2]], tally: &mut Tally) {
    let total = |column: usize| weights.iter().map(|own| f64::from(own[column])).sum::<f64>();
    if total(0) <= 0.0 {
        return;
    }
    let pure = |hits: &[u32]| view.majority(hits).filter(|&(_, count)| 2 * count > hits.len());
    let (mut is_taken, mut is_found) =
        (vec![false; view.hit_ids.len()], vec![false; view.particles.event(view.event).len()]);
    let mut won = [0.0; 2];
    for hits in view.hit_lists() {
        let place = pure(hits).map(|(place, _)| place);
        tally.judge("trackml_fake", place.is_none());
        tally.judge("trackml_duplicate", place.is_some_and(|place| std::mem::replace(&mut is_found[place], true)));
        let mut own = hits.to_vec();
        own.retain(|&hit| {
            let is_shared = std::mem::replace(&mut is_taken[hit as usize], true);
            tally.judge("shared_hits", is_shared);
            !is_shared
        });
        let Some((place, _)) = pure(&own).filter(|&(place, count)| 2 * count > view.particle(place).n_hits as usize)
        else {
            continue;
        };
        for &hit in own.iter().filter(|&&hit| view.truth.particle_id[hit as usize] == view.particle(place).particle_id)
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
