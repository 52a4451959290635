//! Ambiguity resolution. In each round every candidate claims its free hits, and one that has the
//! best claim on all of them becomes a track. No candidate looks at another, so order is no matter.

use std::ops::Range;

use super::audit::{Auditor, CONTEST, LEFT_SCORE, MAX_LOST, MIN_LAYERS, ROUNDS};
use super::grid::Spot;
use super::settings::{CANDIDATE_BITS, Pass};
use super::{Strand, Strands};
use crate::audit::{Verdict, Watch};
use crate::prelude::NONE;

/// A claim's upper bits hold the score in steps of one over this, from the pass's lowest.
pub(super) const CLAIMS_PER_SCORE: f32 = 16.0;

pub(super) struct Candidate {
    /// The number of its seed in the event.
    pub number: u32,
    pub score: f32,
    pub spots: Range<usize>,
    /// The rows of the hits, from the bottom.
    pub seed: [u32; 3],
    pub claim: u32,
}

#[derive(Default)]
pub(super) struct Contest {
    pub candidates: Vec<Candidate>,
    pub spots: Vec<u32>,
    /// The best claim on each spot, or 0.
    claims: Vec<u32>,
}

impl Contest {
    pub fn resolve<'a>(
        &mut self,
        pass: &Pass,
        rounds: u32,
        spots: &[Spot],
        strands: &mut Strands,
        watch: impl Watch<Auditor<'a>>,
    ) {
        let judge = |auditor: &Auditor, candidate: &Candidate, verdict| {
            auditor.judge(&CONTEST, &auditor.hits(&self.spots[candidate.spots.clone()]), verdict);
        };
        for _ in 0..rounds {
            self.claims.clear();
            self.claims.resize(spots.len(), 0);
            self.candidates.retain_mut(|candidate| {
                let is_free = |index: &&u32| strands.is_used[spots[**index as usize].source as usize] == 0;
                let free = || self.spots[candidate.spots.clone()].iter().filter(is_free);
                let (mut kept, mut layers, mut last) = (0, 0, NONE);
                for surface in free().map(|&index| u32::from(spots[index as usize].surface)) {
                    (kept, layers, last) = (kept + 1, layers + u32::from(surface != last), surface);
                }
                let (all, lost) = (candidate.spots.len() as f32, (candidate.spots.len() - kept) as f32);
                let score = candidate.score * (1.0 - lost / all) - pass.loss_penalty * lost;
                let (is_whole, is_long) = (lost <= pass.max_lost * all, layers >= pass.min_layers);
                if !(is_whole && is_long && pass.is_convincing(score)) {
                    watch.report(|auditor| {
                        let verdict = Verdict::default()
                            .test(&MAX_LOST, is_whole, lost / all, pass.max_lost)
                            .test(&MIN_LAYERS, is_long, layers as f32, pass.min_layers as f32)
                            .test(&LEFT_SCORE, pass.is_convincing(score), score, pass.min_score);
                        judge(auditor, candidate, verdict);
                    });
                    return false;
                }
                let steps =
                    (((score - pass.min_score) * CLAIMS_PER_SCORE) as u32).min((u32::MAX >> CANDIDATE_BITS) - 1);
                candidate.claim = (steps + 1) << CANDIDATE_BITS | candidate.number;
                free()
                    .for_each(|&index| self.claims[index as usize] = self.claims[index as usize].max(candidate.claim));
                true
            });
            self.candidates.retain(|candidate| {
                let own = &self.spots[candidate.spots.clone()];
                let has_won = own.iter().all(|&index| self.claims[index as usize] <= candidate.claim);
                if has_won {
                    watch.report(|auditor| judge(auditor, candidate, Verdict::default()));
                    let won = own.iter().filter(|&&index| self.claims[index as usize] == candidate.claim);
                    link(candidate, won.map(|&index| spots[index as usize].source), strands);
                }
                !has_won
            });
        }
        watch.report(|auditor| {
            self.candidates
                .iter()
                .for_each(|candidate| judge(auditor, candidate, Verdict::default().demand(&ROUNDS, false)));
        });
        self.candidates.clear();
        self.spots.clear();
    }
}

fn link(candidate: &Candidate, hits: impl Iterator<Item = u32>, strands: &mut Strands) {
    let ([bottom, middle, top], mut head, mut previous) = (candidate.seed, NONE, NONE);
    for hit in hits {
        strands.set(hit as usize, Strand { is_used: 1, next: NONE, previous, ..Strand::default() });
        if previous == NONE {
            head = hit;
            strands
                .set(hit as usize, Strand { bottom, middle, top, score: candidate.score, ..strands.row(hit as usize) });
        } else {
            strands.next[previous as usize] = hit;
        }
        strands.n_hits[head as usize] += 1;
        previous = hit;
    }
}
