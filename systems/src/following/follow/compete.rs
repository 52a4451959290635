//! Ambiguity resolution: the candidates of a pass compete for their hits.
//!
//! In each round every candidate claims its free hits with its score, and one that has the best claim on all of them
//! becomes a track. The others go into the next round without the hits that they lost. This approximates taking the
//! candidates one by one in order of score. But no candidate looks at another, so a round can run in parallel.
//!
//! Most losers are duplicates that grew from another seed of the winner's particle. They lose nearly all their hits,
//! and `max_lost` removes them. A different particle that shared a hit or two survives.

use std::ops::Range;

use helixa_shaders::following::follow::likelihood::{claim_of, score_after_losses};

use super::audit::{Auditor, COMPETITION, MAX_LOST, MIN_LAYERS, REMAINING_SCORE, ROUNDS};
use super::config::Pass;
use super::grid::GridHit;
use super::seeds::SeedHits;
use super::{LinkedHit, LinkedHits};
use crate::audit::{Verdict, Watch};
use crate::prelude::NONE;

struct Candidate {
    /// The number of its seed in the pass.
    number: u32,
    seed: SeedHits,
    /// Its score with all its hits.
    score: f32,
    /// Its part of [`Competition::hits`].
    hits: Range<usize>,
    /// Its claim in the current round.
    claim: u32,
}

#[derive(Default)]
pub(super) struct Competition {
    candidates: Vec<Candidate>,
    /// The hits of all candidates, each from the inside out, as numbers in the grid.
    hits: Vec<u32>,
    /// The best claim on each hit of the grid, or 0.
    claims: Vec<u32>,
}

impl Competition {
    pub fn enter(&mut self, number: u32, seed: SeedHits, score: f32, hits: &[u32]) {
        let first = self.hits.len();
        self.hits.extend(hits);
        self.candidates.push(Candidate { number, seed, score, hits: first..first + hits.len(), claim: 0 });
    }

    /// Adds the winners to `tracks`, and forgets all candidates.
    pub fn resolve<'a>(
        &mut self,
        pass: &Pass,
        rounds: u32,
        grid_hits: &[GridHit],
        tracks: &mut LinkedHits,
        watch: impl Watch<Auditor<'a>>,
    ) {
        for _ in 0..rounds {
            self.claim_free_hits(pass, grid_hits, tracks, watch);
            self.decide_candidates(grid_hits, tracks, watch);
        }
        watch.report(|auditor| {
            for candidate in &self.candidates {
                judge(auditor, &self.hits[candidate.hits.clone()], Verdict::default().demand(&ROUNDS, false));
            }
        });
        self.candidates.clear();
        self.hits.clear();
    }

    /// Every candidate claims its free hits, or gives up if too few are left.
    fn claim_free_hits<'a>(
        &mut self,
        pass: &Pass,
        grid_hits: &[GridHit],
        tracks: &LinkedHits,
        watch: impl Watch<Auditor<'a>>,
    ) {
        self.claims.clear();
        self.claims.resize(grid_hits.len(), 0);
        let is_free = |hit: &&u32| tracks.is_used[grid_hits[**hit as usize].source as usize] == 0;
        self.candidates.retain_mut(|candidate| {
            let hits = &self.hits[candidate.hits.clone()];
            let (kept, layers) = count_hits_and_layers(hits.iter().filter(is_free), grid_hits);
            let n_hits = hits.len() as f32;
            let lost = (hits.len() - kept) as f32;
            let score = score_after_losses(candidate.score, n_hits, lost, pass.loss_penalty);
            if !(pass.passes_max_lost(lost, n_hits) && pass.passes_min_layers(layers) && pass.passes_min_score(score)) {
                watch.report(|auditor| {
                    let verdict = Verdict::default()
                        .test(&MAX_LOST, pass.passes_max_lost(lost, n_hits), lost / n_hits, pass.max_lost)
                        .test(&MIN_LAYERS, pass.passes_min_layers(layers), layers as f32, pass.min_layers as f32)
                        .test(&REMAINING_SCORE, pass.passes_min_score(score), score, pass.min_score);
                    judge(auditor, hits, verdict);
                });
                return false;
            }
            candidate.claim = claim_of(score - pass.min_score, candidate.number);
            for &hit in hits.iter().filter(is_free) {
                self.claims[hit as usize] = self.claims[hit as usize].max(candidate.claim);
            }
            true
        });
    }

    /// A candidate with the best claim on all its free hits becomes a track.
    fn decide_candidates<'a>(
        &mut self,
        grid_hits: &[GridHit],
        tracks: &mut LinkedHits,
        watch: impl Watch<Auditor<'a>>,
    ) {
        let source = |hit: u32| grid_hits[hit as usize].source;
        self.candidates.retain(|candidate| {
            let hits = &self.hits[candidate.hits.clone()];
            let has_won = hits.iter().all(|&hit| self.claims[hit as usize] <= candidate.claim);
            if has_won {
                watch.report(|auditor| judge(auditor, hits, Verdict::default()));
                let won = hits.iter().filter(|&&hit| self.claims[hit as usize] == candidate.claim);
                link_track(won.map(|&hit| source(hit)), candidate.seed.map(source), candidate.score, tracks);
            }
            !has_won
        });
    }
}

fn judge(auditor: &Auditor, hits: &[u32], verdict: Verdict) {
    auditor.judge(&COMPETITION, &auditor.sources(hits), verdict);
}

/// The hits must be in their order along the track.
#[inline(always)]
fn count_hits_and_layers<'a>(hits: impl Iterator<Item = &'a u32>, grid_hits: &[GridHit]) -> (usize, u32) {
    let mut count = 0;
    let mut layers = 0;
    let mut last_surface = NONE;
    for &hit in hits {
        let surface = u32::from(grid_hits[hit as usize].surface);
        count += 1;
        layers += u32::from(surface != last_surface);
        last_surface = surface;
    }
    (count, layers)
}

/// Writes a track whose `hits` and seed are rows of the table of hits.
fn link_track(hits: impl Iterator<Item = u32>, [top, middle, bottom]: [u32; 3], score: f32, tracks: &mut LinkedHits) {
    let mut head = NONE;
    let mut previous = NONE;
    for hit in hits {
        let linked = LinkedHit { is_used: 1, next: NONE, previous, ..LinkedHit::default() };
        if previous == NONE {
            head = hit;
            tracks.set(hit as usize, LinkedHit { bottom, middle, top, score, ..linked });
        } else {
            tracks.set(hit as usize, linked);
            tracks.next[previous as usize] = hit;
        }
        tracks.n_hits[head as usize] += 1;
        previous = hit;
    }
}
