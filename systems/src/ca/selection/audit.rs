//! Why good candidates were not kept.

use crate::ca::audit::verdict_of_first;
use fearless_simd::{Level, dispatch};

use super::cpu::{crowding, supported_evidence, weigh_block};
use super::{ACCEPTED, TrackSelector, UNDECIDED, Verdicts, Z0Counts};
use crate::audit::{Audit, Verdict, steps};
use crate::ca::doublets::Doublets;
use crate::ca::duplicates::Survivors;
use crate::ca::fit::Fits;
use crate::ca::hit_index::Points;
use crate::ca::quality::{Grades, REJECTED};
use crate::ca::walk::{CandidateHits, Candidates};
use crate::prelude::*;

steps! { "selection":
    WEIGHED "good candidates" {
        LAYER_SHARE "selection.min_layer_share" "share of the crossed layers that have a hit" needs_hits;
        CHANCE "selection.min_evidence" "evidence, with the most support" needs_hits;
    }
    CONTEST "competing candidates" {
        RIVAL "likelier track" "evidence, against that of a track that has one of its hits" needs_hits minor;
        ROUNDS "selection.rounds" "undecided after the last round";
    }
    WINNERS "winners" {
        EVIDENCE "selection.min_evidence" "evidence, with its support" needs_hits;
    }
}

pub(super) fn run(
    audit: &Audit,
    stage: &TrackSelector,
    (points, doublets, candidates, hits): (&Points, &Doublets, &Candidates, &CandidateHits),
    (fits, grades): (&Fits, &Grades),
    (verdicts, counts, survivors): (&Verdicts, &Z0Counts, &Survivors),
) {
    let (crowding, mut winner_on) = (crowding(points, doublets, 0), vec![f32::NAN; points.rows()]);
    for row in (0..candidates.rows()).filter(|&row| verdicts.state[row] == ACCEPTED) {
        hits.points(candidates, row).iter().for_each(|&point| winner_on[point as usize] = -verdicts.cost[row]);
    }
    for row in (0..candidates.rows()).filter(|&row| grades.quality[row] != REJECTED) {
        let (own, state) = (hits.points(candidates, row), verdicts.state[row]);
        let goes_on = |step, verdict: Verdict| {
            audit.judge(step, &points.hits(own), &verdict);
            verdict.passes()
        };
        let weighed = dispatch!(Level::new(), simd => {
            verdict_of_first([&LAYER_SHARE, &CHANCE], weigh_block(simd, stage, candidates, fits, crowding, row).1)
        });
        let rival = own.iter().map(|&point| winner_on[point as usize]).fold(f32::NAN, f32::max);
        let contest = Verdict::default()
            .demand(&ROUNDS, state != UNDECIDED)
            .then(|verdict| verdict.test(&RIVAL, state == ACCEPTED, -verdicts.cost[row], rival));
        if goes_on(&WEIGHED, weighed) && goes_on(&CONTEST, contest) {
            let evidence = supported_evidence(&stage.weights, fits, verdicts, &counts.tracks, row);
            let is_kept = survivors.is_kept[row] != 0;
            goes_on(&WINNERS, Verdict::default().test(&EVIDENCE, is_kept, evidence, stage.weights.min_evidence));
        }
    }
}
