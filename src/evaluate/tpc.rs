//! Matching a TPC's tracks to particles. A particle's first leg lasts until it turns back.

use helixa_core::table::Table;
use helixa_sim::truth::PROMPT;

use super::tracks::add_residuals;
use super::{EventView, Tally};

const MIN_PT_GEV: f32 = 0.2;
const MAX_ETA: f32 = 0.9;
const MIN_CLUSTERS: u32 = 70;

/// Returns, for each track of the event, the row of its particle.
pub(super) fn evaluate(view: &EventView, tally: &mut Tally) -> Vec<Option<usize>> {
    let (tracks, particles, labels) =
        (view.tracks.event(view.event), view.particles.event(view.event), view.truth.event(view.event));
    let (hit_ids, makers, legs) =
        (&view.truth.hit_id[labels.clone()], &view.truth.particle_id[labels.clone()], &view.truth.leg[labels]);
    let mut first_legs = vec![0; particles.len()];
    let on_first_leg = makers.iter().zip(legs).filter(|(_, leg)| **leg == 0);
    on_first_leg
        .filter_map(|(id, _)| view.particles.particle_id[particles.clone()].binary_search(id).ok())
        .for_each(|place| first_legs[place] += 1);
    let is_primary = |place: usize| view.particle(place).origin == PROMPT && view.particle(place).eta.abs() < MAX_ETA;
    let is_central = |place: usize| is_primary(place) && view.particle(place).pt > MIN_PT_GEV;
    let is_findable = |place: usize| is_central(place) && view.particle(place).n_hits >= MIN_CLUSTERS;

    let (mut is_found, mut is_touched) = (vec![false; particles.len()], vec![false; particles.len()]);
    tally.add("tpc", 1);
    tally.add("tracks", tracks.len());
    let judge_track = |(row, hits): (usize, &[u32])| {
        let matched = view.majority(hits).filter(|&(_, count)| 10 * count >= 9 * hits.len());
        tally.judge("fake", matched.is_none());
        let Some((place, count)) = matched else {
            tally.judge("clone_all_tracks", false);
            return None;
        };
        let particle = view.particle(place);
        let is_on_first_leg = |&&hit: &&u32| {
            let id = view.hit_ids[hit as usize];
            let mut rows =
                (hit_ids.partition_point(|&other| other < id)..hit_ids.len()).take_while(|&row| hit_ids[row] == id);
            rows.any(|row| makers[row] == particle.particle_id && legs[row] == 0)
        };
        let held = hits.iter().filter(is_on_first_leg).count();
        let is_clone = 2 * held > count && std::mem::replace(&mut is_touched[place], true);
        tally.judge("clone_all_tracks", is_clone);
        if is_findable(place) && 2 * held > count {
            tally.judge("clone", is_clone);
        }
        if held > 0
            && 2 * held >= first_legs[place]
            && !std::mem::replace(&mut is_found[place], true)
            && is_findable(place)
        {
            add_residuals(&view.tracks.row(row), &particle, view.beam, tally);
        }
        Some(particles.start + place)
    };
    let matches = tracks.zip(view.hit_lists()).map(judge_track).collect();
    for (place, is_found) in is_found.into_iter().enumerate() {
        let selections = [
            ("efficiency", is_findable(place)),
            ("efficiency_central", is_central(place)),
            ("efficiency_all_primaries", is_primary(place)),
        ];
        selections
            .into_iter()
            .filter(|(_, is_selected)| *is_selected)
            .for_each(|(name, _)| tally.judge(name, is_found));
    }
    matches
}
