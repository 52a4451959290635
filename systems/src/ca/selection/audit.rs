//! Tells `helixa explain` why good candidates were not kept.

use fearless_simd::{Level, dispatch};
use helixa_shaders::ca::selection::constants::{ACCEPTED, MAX_SUPPORT_EVIDENCE, UNDECIDED};

use super::cpu::{crowding, own_points, supported_evidence, weigh_block};
use super::{TrackSelector, Verdicts, Z0Counts};
use crate::audit::{Audit, Verdict, steps};
use crate::ca::audit::verdict_of_first;
use crate::ca::doublets::Doublets;
use crate::ca::duplicates::Survivors;
use crate::ca::fit::Fits;
use crate::ca::hit_index::Points;
use crate::ca::quality::{Grades, REJECTED};
use crate::ca::walk::{CandidateHits, Candidates};
use crate::prelude::*;

steps! { "selection":
    WEIGHED "good candidates" {
        LAYER_SHARE "selection.min_layer_share" "fraction of the crossed layers that have a hit" needs_hits;
        BEST_CASE "selection.min_evidence" "evidence, even with full support from tracks at its z0" needs_hits;
        TIMES "selection.per_time_chi2" "evidence after the chi2 of the hits' times, even with full support";
    }
    COMPETITION "competing candidates" {
        LIKELIER_TRACK "likelier track" "evidence, against that of a track that has one of its hits" needs_hits minor;
        ROUNDS "selection.rounds" "it was still competing for its hits after the last round";
    }
    WINNERS "winners" {
        EVIDENCE "selection.min_evidence" "evidence, with the support from tracks at its z0" needs_hits;
    }
}

pub(super) fn run(
    audit: &Audit,
    stage: &TrackSelector,
    (points, doublets, candidates, hits): (&Points, &Doublets, &Candidates, &CandidateHits),
    (fits, grades): (&Fits, &Grades),
    (verdicts, counts, survivors): (&Verdicts, &Z0Counts, &Survivors),
) {
    let crowding = crowding(points, doublets, 0);
    // For each point, this is the evidence of the track that has won it.
    let mut winner_on = vec![f32::NAN; points.rows()];
    for row in (0..candidates.rows()).filter(|&row| verdicts.state[row] == ACCEPTED) {
        own_points(points, candidates, hits, row)
            .iter()
            .for_each(|&point| winner_on[point as usize] = -verdicts.cost[row]);
    }
    for row in (0..candidates.rows()).filter(|&row| grades.quality[row] != REJECTED) {
        let track_points = hits.points(candidates, row);
        let state = verdicts.state[row];
        let report = |step, verdict: Verdict| {
            audit.judge(step, &points.hits(track_points), &verdict);
            verdict.passes()
        };
        let weighed = dispatch!(Level::new(), simd => {
            verdict_of_first([&LAYER_SHARE, &BEST_CASE], weigh_block(simd, stage, candidates, fits, crowding, row).1)
        });
        let (best_case, least) = (MAX_SUPPORT_EVIDENCE - verdicts.cost[row], stage.weights.min_evidence);
        let weighed = weighed.then(|verdict| verdict.test(&TIMES, best_case >= least, best_case, least));
        let contested = own_points(points, candidates, hits, row);
        let best_winner = contested.iter().map(|&point| winner_on[point as usize]).fold(f32::NAN, f32::max);
        let competition = Verdict::default()
            .demand(&ROUNDS, state != UNDECIDED)
            .then(|verdict| verdict.test(&LIKELIER_TRACK, state == ACCEPTED, -verdicts.cost[row], best_winner));
        if report(&WEIGHED, weighed) && report(&COMPETITION, competition) {
            let evidence = supported_evidence(&stage.weights, fits, verdicts, &counts.tracks, row);
            let is_kept = survivors.is_kept[row] != 0;
            report(&WINNERS, Verdict::default().test(&EVIDENCE, is_kept, evidence, stage.weights.min_evidence));
        }
    }
}
