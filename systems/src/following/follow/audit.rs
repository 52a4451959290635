//! What the cuts of one pass remove.

use std::cell::Cell;
use std::collections::HashSet;
use std::sync::Arc;

use super::grid::{Grid, Spot};
use super::settings::{Pass, PassKeys};
use super::triplets::{Doublet, MIN_GAP_MM, Search, Triplet};
use crate::audit::{Audit, Questions, Step, Verdict, pairs, steps, triples};
use crate::physics::kalman::State;
use crate::prelude::*;

steps! { "follow":
    LAYERS "sets of hits" {
        ON_LAYERS "seeding layers" "no three hits on layers that a pass seeds on" minor;
    }
    DOUBLETS "seed doublets" {
        GAP "radial gap" "gap in radius in mm";
        ROUGH_PT "pass.min_pt" "pT through the beam in GeV";
        Z0 "pass.z_sigmas" "|z0| in beam widths";
        TAKEN "hit taken" "a hit is on a track of an earlier pass" minor;
    }
    TRIPLETS "seed triplets" {
        MIN_PT "pass.min_pt" "pT in GeV";
        SEED_CHI2 "pass.seed_chi2" "chi2 of the bottom hit";
        WINDOW "search window" "a hit outside the cells that are searched";
    }
    SEEDS "seeds" {
        SEED_SCORE "pass.min_seed_score" "score";
        PER_HIT "pass.seeds_per_hit" "score, against the last that its middle hit keeps";
        THIN "pass.thin" "another seed stands for it" minor;
    }
    HITS "hits on the way" costs_hits {
        MAX_CHI2 "pass.max_chi2" "chi2 of a hit";
        UNLIKELY "likelier choice" "another hit or a hole is likelier" minor;
    }
    INNER "seeds followed inwards" {
        OWN_CHI2 "pass.max_chi2" "chi2 of a seed's own hit";
        HOLES "pass.max_holes" "the walk ends between the seed's hits";
        INNER_SCORE "pass.min_inner_score" "score at the beam";
    }
    CANDIDATES "candidates" {
        SCORE "pass.min_score" "score" needs_hits;
    }
    CONTEST "competing candidates" {
        MAX_LOST "pass.max_lost" "share of hits lost to other tracks";
        MIN_LAYERS "pass.min_layers" "layers" needs_hits;
        LEFT_SCORE "pass.min_score" "score without the hits lost";
        ROUNDS "follow.rounds" "undecided after the last round";
    }
}

pub(super) struct Auditor<'a> {
    pub audit: &'a Audit,
    pub questions: Arc<Questions>,
    pub pass: &'a Pass,
    pub keys: &'a PassKeys,
    pub grid: &'a Grid,
    /// For each hit: its spot, and where the grid has that, or [`NONE`] once it is on a track.
    pub spots: &'a [(Spot, u32)],
    /// The chi2 of the latest seed's own hit that did not fit.
    pub misfit: Cell<Option<f32>>,
}

impl Auditor<'_> {
    pub fn judge(&self, step: &'static Step, hits: &[u32], verdict: Verdict) {
        self.audit.judge(step, hits, &verdict.keyed(|cut| self.keys.of(cut.name)));
    }

    pub fn hits(&self, spots: &[u32]) -> Vec<u32> {
        spots.iter().map(|&spot| self.grid.spots[spot as usize].source).collect()
    }

    fn doublet<'a>(&self, search: &Search, middle: &'a Spot, top: &'a Spot) -> (Verdict, Doublet<'a>) {
        let (pass, [is_stiff, is_apart]) = (self.pass, search.rough_tests(middle, top));
        let (doublet, pt_of) = (search.helix(middle, top), |bend: f32| search.pt_of(bend));
        let width = pass.var_beam_z.sqrt();
        let verdict = Verdict::default()
            .test(&GAP, is_apart, top.r - middle.r, MIN_GAP_MM)
            .test(&ROUGH_PT, is_stiff, pt_of(doublet.bend), pt_of(pass.max_bend))
            .test(&Z0, search.meets_beam(&doublet), (doublet.z0 - pass.beam_z).abs() / width, pass.z_reach / width);
        (verdict, doublet)
    }

    /// With the bottom hit's odds.
    fn triplet(&self, search: &Search, doublet: &Doublet, bottom: &Spot, along: f32) -> (Verdict, f32) {
        let (pass, fit) = (self.pass, search.fit(doublet, bottom, along));
        let [is_stiff, fits] = fit.tests(pass);
        let verdict = Verdict::default()
            .test(&MIN_PT, is_stiff, search.pt_of(fit.bend), search.pt_of(pass.max_bend))
            .test(&SEED_CHI2, fits, fit.chi2, pass.seed_chi2);
        (verdict, fit.odds)
    }

    /// `best` has each spot's best triplets, and `seeds` those that were kept.
    pub fn seeding(&self, search: &Search, best: &[[Triplet; 2]], seeds: &[[u32; 3]]) {
        let seeds: HashSet<_> = seeds.iter().collect();
        for ((middle, best), index) in self.grid.spots.iter().zip(best).zip(0..) {
            let kept = &best[..self.pass.seeds_per_hit as usize];
            self.replay(search, middle, |triplet| {
                let (spots, least) = ([triplet.top, index, triplet.bottom], self.pass.min_seed_odds);
                let is_kept = kept.iter().any(|own| (own.top, own.bottom) == (triplet.top, triplet.bottom));
                let last = kept.iter().rfind(|own| own.top != NONE).map_or(f32::NAN, |own| own.odds);
                let verdict = Verdict::default()
                    .test(&SEED_SCORE, search.is_likely(&triplet), triplet.odds.ln(), least.ln())
                    .then(|verdict| verdict.test(&PER_HIT, is_kept, triplet.odds.ln(), last.ln()))
                    .then(|verdict| verdict.demand(&THIN, seeds.contains(&spots)));
                self.judge(&SEEDS, &self.hits(&spots), verdict);
            });
        }
        self.questions.groups.iter().for_each(|group| self.answer(search, group));
    }

    /// Tallies what the search around a middle hit tries, and hands on the triplets that pass.
    fn replay(&self, search: &Search, middle: &Spot, passed: impl Fn(Triplet)) {
        let inwards: Vec<_> = search.inwards(middle).collect();
        for outward in search.outwards(middle).filter(|_| !inwards.is_empty()) {
            for index in
                search.top_window(middle, outward).into_iter().flat_map(|window| self.grid.runs(window)).flatten()
            {
                let top = &self.grid.spots[index];
                let (verdict, doublet) = self.doublet(search, middle, top);
                self.audit.tally(&DOUBLETS, &[middle.source], top.source, &verdict);
                for inward in inwards.iter().filter(|_| verdict.passes()) {
                    let Some(aim) = search.aim(&doublet, inward) else { continue };
                    for bottom in self.grid.runs(aim.window).flatten() {
                        let spot = &self.grid.spots[bottom];
                        if aim.holds(middle, spot) {
                            let (verdict, odds) = self.triplet(search, &doublet, spot, aim.along);
                            self.audit.tally(&TRIPLETS, &[middle.source, top.source], spot.source, &verdict);
                            if verdict.passes() {
                                let odds = inward.chance * odds * (outward.chance * search.doublet_odds(&doublet));
                                passed(Triplet { bottom: bottom as u32, top: index as u32, odds });
                            }
                        }
                    }
                }
            }
        }
    }

    fn answer(&self, search: &Search, group: &[u32]) {
        let mut spots: Vec<_> = group.iter().map(|&hit| &self.spots[hit as usize]).collect();
        // The hits of a particle that has been found, or taken by others, are of no interest any more.
        if spots.iter().all(|own| own.1 == NONE) {
            return;
        }
        spots.sort_by(|a, b| a.0.r.total_cmp(&b.0.r));
        let outward = |from: &Spot, to: &Spot| search.outwards(from).find(|step| step.surface == u32::from(to.surface));
        for [(middle, _), (top, _)] in pairs(&spots).filter(|pair| pair.iter().all(|own| own.1 != NONE)) {
            if outward(middle, top).is_some() && search.inwards(middle).next().is_some() {
                self.judge(&DOUBLETS, &[middle.source, top.source], self.doublet(search, middle, top).0);
            }
        }
        let mut is_on_layers = false;
        for own @ [(bottom, _), (middle, _), (top, top_index)] in triples(&spots) {
            let Some(inward) = search.inwards(middle).find(|step| step.surface == u32::from(bottom.surface)) else {
                continue;
            };
            let Some(outward) = outward(middle, top) else { continue };
            let (verdict, doublet) = self.doublet(search, middle, top);
            let is_searched = || {
                let mut runs = search.top_window(middle, outward).into_iter().flat_map(|window| self.grid.runs(window));
                runs.any(|run| run.contains(&(*top_index as usize)))
                    && search.aim(&doublet, inward).is_some_and(|aim| aim.holds(middle, bottom))
            };
            let verdict = verdict
                .demand(&TAKEN, own.iter().all(|own| own.1 != NONE))
                .then(|_| self.triplet(search, &doublet, bottom, 0.0).0)
                .then(|verdict| verdict.demand(&WINDOW, is_searched()));
            self.judge(&TRIPLETS, &[bottom.source, middle.source, top.source], verdict);
            is_on_layers = true;
        }
        let verdict = Verdict::default().demand(&ON_LAYERS, is_on_layers);
        if !is_on_layers {
            // It stands for the triplets that there are not.
            self.judge(&TRIPLETS, group, verdict.clone());
        }
        self.judge(&LAYERS, group, verdict);
    }

    /// A hit in the window of a walk from `seed`.
    fn tried(&self, seed: [u32; 3], hit: u32, chi2: f32, is_taken: bool) {
        self.audit.tally(
            &HITS,
            &seed.map(|spot| self.grid.spots[spot as usize].source),
            hit,
            &self.hit(chi2, is_taken),
        );
    }

    fn hit(&self, chi2: f32, is_taken: bool) -> Verdict {
        let verdict = Verdict::default().test(&MAX_CHI2, self.pass.fits(chi2), chi2, self.pass.max_chi2);
        verdict.then(|verdict| verdict.demand(&UNLIKELY, is_taken))
    }

    /// A walk from `seed` came to a surface in `state`, searched the `runs` of spots, and has now `taken` these.
    pub fn crossed(
        &self,
        seed: [u32; 3],
        (state, surface): (&State, u32),
        runs: impl Iterator<Item = std::ops::Range<usize>>,
        taken: &[u32],
    ) {
        let chi2 = |spot: &Spot| state.residual(&spot.hit, 0.0, 0.0).chi2;
        for index in runs.flatten() {
            let spot = &self.grid.spots[index];
            self.tried(seed, spot.source, chi2(spot), taken.contains(&(index as u32)));
        }
        let hits = self.hits(&seed);
        for (spot, index) in self.questions.around(&hits).iter().map(|&hit| &self.spots[hit as usize]) {
            if u32::from(spot.surface) == surface && *index != NONE {
                let verdict = if taken.contains(index) { Verdict::default() } else { self.hit(chi2(spot), false) };
                self.judge(&HITS, &[hits[1], spot.source], verdict);
            }
        }
    }

    /// The walk inwards ended with these `spots`: none if it never passed the seed's own.
    pub fn reached_beam(&self, seed: [u32; 3], spots: &[u32], score: f32) {
        let (pass, verdict) = (self.pass, Verdict::default());
        let verdict = match self.misfit.take() {
            _ if !spots.is_empty() => verdict.test(&INNER_SCORE, pass.is_promising(score), score, pass.min_inner_score),
            Some(chi2) => verdict.test(&OWN_CHI2, false, chi2, pass.max_chi2),
            None => verdict.demand(&HOLES, false),
        };
        self.judge(&INNER, &self.hits(if spots.is_empty() { &seed } else { spots }), verdict);
    }
}
