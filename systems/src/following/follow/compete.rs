//! Ambiguity resolution: the candidates of a pass compete for their hits.
//!
//! In each round every candidate claims its free hits with its score, and one that has the best claim on all of them
//! becomes a track. The others go into the next round without the hits that they lost. This approximates taking the
//! candidates one by one in order of score. But no candidate looks at another, so a round can run in parallel.
//!
//! Most losers are duplicates that grew from another seed of the winner's particle. They lose nearly all their hits,
//! and `max_lost` removes them. A different particle that shared a hit or two survives.
//!
//! In the pass for the cores of jets a candidate keeps the hits that it has lost, at the odds of a merged cluster.

use std::ops::Range;

use helixa_shaders::following::follow::constants::{BORROWED, ENTRIES_PER_HIT};
use helixa_shaders::following::follow::likelihood::{claim_of, score_after_losses};

use super::LinkedHits;
use super::audit::{Auditor, COMPETITION, MAX_LOST, MIN_LAYERS, REMAINING_SCORE, ROUNDS};
use super::config::Pass;
use super::grid::Grid;
use super::linked::NewTrack;
use super::seeds::SeedHits;
use super::walk::BestPath;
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
    /// The number of its hits before its kink, or 0 if it has none.
    before_kink: usize,
    dead_layers: u32,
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
    /// All hits of a winner, and those that it owns, as rows of the table of hits.
    won: [Vec<u32>; 2],
}

/// What is left of a candidate after other tracks have won some of its hits.
struct Remainder {
    lost: f32,
    layers: u32,
    score: f32,
    /// Whether its own hits have room for its list of hits.
    fits: bool,
}

impl Remainder {
    #[inline(always)]
    fn of(candidate: &Candidate, hits: &[u32], pass: &Pass, grid: &Grid, tracks: &LinkedHits) -> Self {
        let borrows = pass.is_for_cores != 0;
        let mut lost = 0;
        let mut layers = 0;
        let mut last_surface = NONE;
        let mut with_borrowed = candidate.score;
        for &number in hits {
            let hit = &grid.hits[number as usize];
            let is_free = tracks.is_used[hit.source as usize] == 0;
            lost += usize::from(!is_free);
            if is_free || borrows {
                layers += u32::from(u32::from(hit.surface) != last_surface);
                last_surface = hit.surface.into();
            }
            if borrows && !is_free && grid.weight(number).role != BORROWED {
                with_borrowed += grid.weight(number).score_of_sharing();
            }
        }
        let without = score_after_losses(candidate.score, hits.len() as f32, lost as f32, pass.loss_penalty);
        let fits = !borrows || hits.len() <= ENTRIES_PER_HIT * (hits.len() - lost);
        Self { lost: lost as f32, layers, score: if borrows { with_borrowed } else { without }, fits }
    }
}

impl Competition {
    pub fn enter(&mut self, number: u32, seed: SeedHits, path: &BestPath, hits: &[u32]) {
        let first = self.hits.len();
        self.hits.extend(hits);
        let BestPath { score, before_kink, dead_layers, .. } = *path;
        self.candidates.push(Candidate {
            number,
            seed,
            score,
            hits: first..first + hits.len(),
            before_kink,
            dead_layers,
            claim: 0,
        });
    }

    /// Adds the winners to `tracks`, returns their number, and forgets all candidates.
    pub fn resolve<'a>(
        &mut self,
        pass: &Pass,
        rounds: u32,
        grid: &Grid,
        tracks: &mut LinkedHits,
        watch: impl Watch<Auditor<'a>>,
    ) -> usize {
        let mut winners = 0;
        for _ in 0..rounds {
            if self.candidates.is_empty() {
                break;
            }
            self.claim_free_hits(pass, grid, tracks, watch);
            let claimants = self.candidates.len();
            self.decide_candidates(pass, grid, tracks, watch);
            winners += claimants - self.candidates.len();
        }
        watch.report(|auditor| {
            for candidate in &self.candidates {
                judge(auditor, &self.hits[candidate.hits.clone()], Verdict::default().demand(&ROUNDS, false));
            }
        });
        self.candidates.clear();
        self.hits.clear();
        winners
    }

    /// Every candidate claims its free hits, or gives up if too few are left.
    fn claim_free_hits<'a>(&mut self, pass: &Pass, grid: &Grid, tracks: &LinkedHits, watch: impl Watch<Auditor<'a>>) {
        self.claims.clear();
        self.claims.resize(grid.hits.len(), 0);
        let is_free = |hit: &&u32| tracks.is_used[grid.hits[**hit as usize].source as usize] == 0;
        self.candidates.retain_mut(|candidate| {
            let hits = &self.hits[candidate.hits.clone()];
            let Remainder { lost, layers, score, fits } = Remainder::of(candidate, hits, pass, grid, tracks);
            let n_hits = hits.len() as f32;
            let keeps_enough = fits && pass.passes_max_lost(lost, n_hits);
            let has_layers = pass.passes_min_layers(layers, candidate.dead_layers);
            if !(keeps_enough && has_layers && pass.passes_min_score(score)) {
                watch.report(|auditor| {
                    let verdict = Verdict::default()
                        .test(&MAX_LOST, keeps_enough, lost / n_hits, pass.max_lost)
                        .test(&MIN_LAYERS, has_layers, layers as f32, pass.min_layers as f32)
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
        pass: &Pass,
        grid: &Grid,
        tracks: &mut LinkedHits,
        watch: impl Watch<Auditor<'a>>,
    ) {
        let Self { candidates, hits, claims, won: [all_hits, own_hits] } = self;
        let source = |hit: &u32| grid.hits[*hit as usize].source;
        candidates.retain(|candidate| {
            let hits = &hits[candidate.hits.clone()];
            if hits.iter().any(|&hit| claims[hit as usize] > candidate.claim) {
                return true;
            }
            watch.report(|auditor| judge(auditor, hits, Verdict::default()));
            let is_own = |hit: &&u32| claims[**hit as usize] == candidate.claim;
            let is_kept = |hit: &&u32| pass.is_for_cores != 0 || is_own(hit);
            own_hits.clear();
            own_hits.extend(hits.iter().filter(is_own).map(source));
            all_hits.clear();
            all_hits.extend(hits.iter().filter(is_kept).map(source));
            let after_kink = hits[candidate.before_kink..].iter().find(is_kept).filter(|_| candidate.before_kink > 0);
            tracks.link(&NewTrack {
                hits: all_hits,
                own_hits,
                seed: candidate.seed.each_ref().map(source),
                after_kink: after_kink.map_or(NONE, source),
                score: candidate.score,
            });
            false
        });
    }
}

fn judge(auditor: &Auditor, hits: &[u32], verdict: Verdict) {
    auditor.judge(&COMPETITION, &auditor.sources(hits), verdict);
}
