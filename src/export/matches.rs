//! The table `matches`: each track with the particle that made most of its hits.

use std::cmp::Reverse;
use std::collections::HashMap;

use arrow_array::ArrayRef;
use helixa_analysis::evaluate::hit_lists;
use helixa_core::results::{TrackHits, Tracks};
use helixa_core::table::{Column, Table};
use helixa_io::events::truth::labels;
use helixa_io::format::batch::{array_of, id_array};
use helixa_sim::truth::NOISE;

use super::Names;

pub const MATCHES: &str = "matches";

/// Returns the columns after `track_id`, with a row for each track.
pub(super) fn columns(tracks: &Tracks, track_hits: &TrackHits, names: &[Names]) -> [(&'static str, ArrayRef); 4] {
    let (mut particles, mut common, mut purities, mut completenesses) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (event, names) in names.iter().enumerate() {
        let mut hits_of_particle = HashMap::<u64, u32>::new();
        if let Some((truth, event)) = names.truth {
            truth.particle_id[truth.event(event)].iter().for_each(|&id| *hits_of_particle.entry(id).or_default() += 1);
        }
        for hits in hit_lists(tracks, track_hits, event) {
            let (particle, count) = leading_particle(hits, names).unwrap_or((NOISE, 0));
            particles.push(particle);
            common.push(count);
            purities.push(count as f32 / hits.len().max(1) as f32);
            completenesses.push(count as f32 / hits_of_particle.get(&particle).map_or(1.0, |&all| all as f32));
        }
    }
    [
        ("particle_id", id_array(particles)),
        ("purity", array_of(Column::F32(&purities))),
        ("completeness", array_of(Column::F32(&completenesses))),
        ("n_common", array_of(Column::U32(&common))),
    ]
}

/// Returns the particle and the number of the hits that it made. Of two with as many, the one with the lower id leads.
fn leading_particle(hits: &[u32], names: &Names) -> Option<(u64, u32)> {
    let (truth, event) = names.truth?;
    let of_hit =
        |&hit: &u32| labels(truth, event, names.ids[hit as usize]).iter().map(move |&particle| (particle, hit));
    let mut makers: Vec<_> = hits.iter().flat_map(of_hit).filter(|&(particle, _)| particle != NOISE).collect();
    makers.sort_unstable();
    makers.dedup();
    makers.chunk_by(|a, b| a.0 == b.0).map(|run| (run[0].0, run.len() as u32)).min_by_key(|&(_, count)| Reverse(count))
}
