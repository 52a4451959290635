//! Puts a user's candidates in the place of the cellular automaton's, for `fit`.

use helixa_core::hits::Hits;
use helixa_shaders::imported as kernels;

use super::Gate;
use crate::ca::early_duplicates::Shadowed;
use crate::ca::hit_index::Points;
use crate::ca::walk::{Candidate, CandidateHit, CandidateHits, Candidates};
use crate::prelude::*;
use helixa_core::imported::{GivenHits, GivenTracks};

table! {
    /// For each of the [`Hits`], its row of [`Points`].
    struct HitPoints("hit_points") of HitPoint { point: u32 }
}

pub(crate) fn plugin(setup: &mut Setup) -> Result<()> {
    let gate = Gate::new(setup)?;
    setup.table::<Candidates>()?.table::<CandidateHits>()?.table::<Shadowed>()?.resource(gate).system(list_candidates)
}

fn list_candidates(
    InMut(backend): On,
    gate: Res<Gate>,
    (hits, points): (Reads<Hits>, Reads<Points>),
    (given, given_hits): (Reads<GivenTracks>, Reads<GivenHits>),
    (mut candidates, mut candidate_hits): (Writes<Candidates>, Writes<CandidateHits>),
    mut skipped: Writes<Shadowed>,
    mut hit_points: Local<HitPoints>,
) {
    let (hits, points, given, given_hits, hit_points) = (*hits, *points, *given, *given_hits, &mut *hit_points);
    let (candidates, candidate_hits, skipped) = (&mut **candidates, &mut **candidate_hits, &mut **skipped);
    match backend {
        Backend::Gpu(gpu) => {
            gpu.shape_like(hit_points, hits);
            gpu.shape_like(candidate_hits, given_hits);
            gpu.shape_like(candidates, given);
            gpu.shape_like(skipped, given);
            gpu.fill(hit_points, "point", 0);
            gpu.for_rows(&kernels::INVERT, points).read(points).write(hit_points);
            gpu.for_rows(&kernels::POINTS, given_hits).read(given_hits).read(hit_points).write(candidate_hits);
            let launch = gpu.for_rows(&kernels::CANDIDATE, given).read(given).read(given_hits).read(points);
            launch.write(candidates).write(skipped).constant("admission", &gate.constants()).notes();
        }
        Backend::Cpu(notes) => {
            hit_points.shape_like(hits);
            candidate_hits.shape_like(given_hits);
            candidates.shape_like(given);
            skipped.shape_like(given);
            points.source.iter().zip(0..).for_each(|(&hit, point)| hit_points.point[hit as usize] = point);
            for event in 0..given.events() {
                for row in given_hits.event(event) {
                    let point = hit_points.point[hits.event(event).start + given_hits.hit[row] as usize];
                    candidate_hits.set(row, CandidateHit { point, cell: NONE });
                }
                for row in given.event(event) {
                    let own = given.row(row);
                    let first = own.rows(given_hits.event(event).start).start as u32;
                    candidates.set(row, Candidate { first, n_hits: own.n_hits, n_layers: own.n_layers });
                    // An event that was stopped has no points.
                    let is_fitted = gate.admits(own, event, notes) && !points.event(event).is_empty();
                    skipped.is_duplicate[row] = (!is_fitted).into();
                }
            }
        }
    }
}
