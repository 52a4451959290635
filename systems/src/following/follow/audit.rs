//! Tells `helixa explain` and the cut flow what each cut of one pass removed.
//!
//! Every decision is made by the function that the stage itself calls. The values beside it are only for display.

use std::cell::Cell;
use std::collections::HashSet;
use std::sync::Arc;

use helixa_shaders::following::follow::constants::MIN_GAP_MM;

use super::bottoms::BottomList;
use super::config::{Pass, PassKeys};
use super::grid::{Grid, GridHit, Window};
use super::layer_links::LayerLink;
use super::one_seed::{Doublet, TripletFit};
use super::seeds::{PassSeeds, SeedHits};
use super::triplets::{SeedSearch, Triplet};
use crate::audit::{Audit, Questions, Step, Verdict, pairs, steps, triples};
use crate::physics::kalman::State;
use crate::prelude::*;

steps! { "follow":
    LAYERS "sets of hits" {
        ON_LAYERS "seeding layers" "the particle has no three hits on neighbouring layers that a pass seeds on" minor;
    }
    DOUBLETS "seed doublets" {
        GAP "radial gap" "difference in radius between the middle and the top hit in mm";
        DOUBLET_PT "pass.min_pt" "pT of the helix through the beam and two hits in GeV";
        Z0 "pass.z_sigmas" "|z0| from the beam spot in standard deviations of the beam spot";
        TOP_TIME "follow.time_sigmas" "standard deviations by which the top hit is earlier than light or later than a proton";
        TAKEN "hit taken" "a hit of the seed is already on a track of an earlier pass" minor;
    }
    TRIPLETS "seed triplets" {
        MIN_PT "pass.min_pt" "pT of the triplet in GeV";
        SEED_CHI2 "pass.seed_chi2" "chi2 of the bottom hit against the helix through the beam and the other two";
        BOTTOM_TIME "follow.time_sigmas" "standard deviations by which the bottom hit is out of time with the middle one";
        WINDOW "search window" "a hit is outside the window that `min_pt`, `d0` and `seed_chi2` open";
    }
    SEEDS "seeds" {
        SEED_SCORE "pass.min_seed_score" "score (log-likelihood ratio) of the seed";
        PER_HIT "pass.seeds_per_hit" "score of the seed, against the lowest that its middle hit keeps";
        THIN "pass.thin" "a likelier seed has the same top hit, or another continues this one outwards" minor;
    }
    HITS "hits on the way" costs_hits {
        MAX_CHI2 "pass.max_chi2" "chi2 of a hit against the track's prediction";
        UNLIKELY "likelier choice" "another hit, or a hole, was likelier on this layer" minor;
    }
    INNER "seeds followed inwards" {
        SEED_HIT_CHI2 "pass.max_chi2" "chi2 of one of the seed's hits against the track's prediction";
        HOLES "pass.max_holes" "following ended before it had reached all hits of the seed";
        INNER_SCORE "pass.min_inner_score" "score (log-likelihood ratio) after following inwards to the beam";
    }
    CANDIDATES "candidates" {
        SCORE "pass.min_score" "score (log-likelihood ratio) of the candidate" needs_hits;
        IN_A_CORE "jet core" "the candidate has crowded hits, and was left to the pass `follow.cores`" minor;
    }
    COMPETITION "competing candidates" {
        MAX_LOST "pass.max_lost" "fraction of the candidate's hits that other tracks have won";
        MIN_LAYERS "pass.min_layers" "number of layers on which the candidate has a free hit" needs_hits;
        REMAINING_SCORE "pass.min_score" "score of the candidate without the hits that other tracks have won";
        ROUNDS "follow.rounds" "the candidate was still competing for its hits after the last round";
    }
}

/// A hit as the auditor remembers it, even after a track has taken it out of the grid.
#[derive(Clone, Copy, Default)]
pub(super) struct AuditedHit {
    hit: GridHit,
    /// Its number in the grid while it is free.
    number: Option<u32>,
}

pub(super) struct Auditor<'a> {
    audit: &'a Audit,
    questions: Arc<Questions>,
    pass: &'a Pass,
    keys: &'a PassKeys,
    grid: &'a Grid,
    /// One for each row of the table of hits.
    all_hits: &'a [AuditedHit],
    /// The chi2 with which one of the current seed's hits has failed `max_chi2`, if any has.
    pub failed_seed_chi2: Cell<Option<f32>>,
}

impl<'a> Auditor<'a> {
    /// Brings `all_hits` up to date with the grid. It must be kept from one pass to the next.
    pub fn new(
        audit: &'a Audit,
        pass: &'a Pass,
        keys: &'a PassKeys,
        grid: &'a Grid,
        all_hits: &'a mut [AuditedHit],
    ) -> Self {
        all_hits.iter_mut().for_each(|audited| audited.number = None);
        for (&hit, number) in grid.hits.iter().zip(0..) {
            all_hits[hit.source as usize] = AuditedHit { hit, number: Some(number) };
        }
        Self { audit, questions: audit.questions(), pass, keys, grid, all_hits, failed_seed_chi2: Cell::default() }
    }
}

impl Auditor<'_> {
    /// Reports a verdict, naming the keys of this pass where it overrides those of `[pass]`.
    pub fn judge(&self, step: &'static Step, hits: &[u32], verdict: Verdict) {
        self.audit.judge(step, hits, &verdict.keyed(|cut| self.keys.of(cut.name)));
    }

    /// Turns numbers in the grid into rows of the table of hits.
    pub fn sources(&self, numbers: &[u32]) -> Vec<u32> {
        numbers.iter().map(|&number| self.grid.hits[number as usize].source).collect()
    }

    fn doublet_verdict(&self, search: &SeedSearch, doublet: &Doublet) -> Verdict {
        let pass = self.pass;
        let Doublet { top, tests: [is_stiff, is_apart, meets_beam], .. } = *doublet;
        let sigma_z = pass.var_beam_z.sqrt();
        let time_sigmas = search.time_sigmas(doublet.bend, doublet.middle, top);
        Verdict::default()
            .test(&GAP, is_apart, top.r - doublet.middle.r, MIN_GAP_MM)
            .test(&DOUBLET_PT, is_stiff, search.pt_of(doublet.bend), search.pt_of(pass.max_bend))
            .test(&Z0, meets_beam, (doublet.z0 - pass.beam_z).abs() / sigma_z, pass.max_z0 / sigma_z)
            .then(|verdict| verdict.test(&TOP_TIME, time_sigmas <= pass.time_sigmas, time_sigmas, pass.time_sigmas))
    }

    fn triplet_verdict(&self, search: &SeedSearch, doublet: &Doublet, bottom: &GridHit, fit: &TripletFit) -> Verdict {
        let [is_stiff, fits] = fit.tests;
        let time_sigmas = search.time_sigmas(doublet.bend, bottom, doublet.middle);
        Verdict::default()
            .test(&MIN_PT, is_stiff, search.pt_of(fit.bend), search.pt_of(self.pass.max_bend))
            .test(&SEED_CHI2, fits, fit.chi2, self.pass.seed_chi2)
            .test(&BOTTOM_TIME, time_sigmas <= self.pass.time_sigmas, time_sigmas, self.pass.time_sigmas)
    }

    /// Repeats the search that has led to `found`, and answers the questions about particles.
    pub fn judge_seeding(&self, search: &SeedSearch, found: &PassSeeds) {
        let seeds: HashSet<_> = found.seeds.iter().collect();
        let list = &mut BottomList::default();
        for ((middle, best), number) in self.grid.hits.iter().zip(&found.triplets).zip(0..) {
            if self.questions.skips_counts && self.questions.around(&[middle.source]).is_empty() {
                continue;
            }
            let kept = &best[..self.pass.seeds_per_hit as usize];
            let lowest_kept = kept.iter().rfind(|kept| kept.top != NONE).map_or(f32::NAN, |kept| kept.odds.ln());
            for triplet in self.tally_search(search, middle, list) {
                let hits = [triplet.top, number, triplet.bottom];
                let score = triplet.odds.ln();
                let is_kept = kept.iter().any(|kept| kept.top == triplet.top && kept.bottom == triplet.bottom);
                let verdict = Verdict::default()
                    .test(&SEED_SCORE, search.passes_min_seed_score(&triplet), score, self.pass.min_seed_odds.ln())
                    .then(|verdict| verdict.test(&PER_HIT, is_kept, score, lowest_kept))
                    .then(|verdict| verdict.demand(&THIN, seeds.contains(&hits)));
                self.judge(&SEEDS, &self.sources(&hits), verdict);
            }
        }
        self.questions.groups.iter().for_each(|group| self.answer(search, group, list));
    }

    /// The numbers of the hits that a middle hit tries as its top hit on one link.
    fn tops_tried(&self, search: &SeedSearch, middle: &GridHit, link: &LayerLink) -> impl Iterator<Item = usize> {
        self.grid.runs(search.top_window(middle, link, search.reach()).unwrap_or(Window::EMPTY)).flatten()
    }

    /// Tallies all that the search around a middle hit tries, and returns the triplets that pass.
    fn tally_search(&self, search: &SeedSearch, middle: &GridHit, list: &mut BottomList) -> Vec<Triplet> {
        let mut passed = Vec::new();
        let inward_links: Vec<_> = search.inward_links(middle).collect();
        for outward in search.outward_links(middle).filter(|_| !inward_links.is_empty()) {
            for top_number in self.tops_tried(search, middle, outward) {
                let top = &self.grid.hits[top_number];
                let doublet = search.doublet(middle, top);
                let verdict = self.doublet_verdict(search, &doublet);
                self.audit.tally(&DOUBLETS, &[middle.source], top.source, &verdict);
                for inward in inward_links.iter().filter(|_| verdict.passes()) {
                    for (bottom_number, fit) in search.fit_window(&doublet, inward, list) {
                        let bottom = &self.grid.hits[bottom_number as usize];
                        let verdict = self.triplet_verdict(search, &doublet, bottom, &fit);
                        self.audit.tally(&TRIPLETS, &[middle.source, top.source], bottom.source, &verdict);
                        if verdict.passes() {
                            let odds = inward.chance * fit.odds * (outward.chance * doublet.odds);
                            passed.push(Triplet { bottom: bottom_number, top: top_number as u32, odds });
                        }
                    }
                }
            }
        }
        passed
    }

    /// Judges every doublet and triplet among one particle's hits.
    fn answer(&self, search: &SeedSearch, group: &[u32], list: &mut BottomList) {
        let mut hits: Vec<_> = group.iter().map(|&hit| &self.all_hits[hit as usize]).collect();
        // A particle whose hits are all on tracks cannot be seeded any more.
        if hits.iter().all(|audited| audited.number.is_none()) {
            return;
        }
        hits.sort_by(|a, b| a.hit.r.total_cmp(&b.hit.r));
        for pair in pairs(&hits).filter(|pair| pair.iter().all(|audited| audited.number.is_some())) {
            let [middle, top] = pair.map(|audited| &audited.hit);
            if link_to(top, search.outward_links(middle)).is_some() && search.inward_links(middle).next().is_some() {
                let verdict = self.doublet_verdict(search, &search.doublet(middle, top));
                self.judge(&DOUBLETS, &[middle.source, top.source], verdict);
            }
        }
        let mut is_on_layers = false;
        for triplet in triples(&hits) {
            if let Some(verdict) = self.asked_triplet_verdict(search, triplet, list) {
                self.judge(&TRIPLETS, &triplet.map(|audited| audited.hit.source), verdict);
                is_on_layers = true;
            }
        }
        let verdict = Verdict::default().demand(&ON_LAYERS, is_on_layers);
        if !is_on_layers {
            // The step of the triplets needs a verdict too, although the particle has none.
            self.judge(&TRIPLETS, group, verdict.clone());
        }
        self.judge(&LAYERS, group, verdict);
    }

    /// Returns `None` if the layers of the three hits are not linked.
    fn asked_triplet_verdict(
        &self,
        search: &SeedSearch,
        triplet: [&AuditedHit; 3],
        list: &mut BottomList,
    ) -> Option<Verdict> {
        let [bottom, middle, top] = triplet.map(|audited| &audited.hit);
        let inward = link_to(bottom, search.inward_links(middle))?;
        let outward = link_to(top, search.outward_links(middle))?;
        let doublet = search.doublet(middle, top);
        let mut is_searched = || {
            let bottoms = search.fit_window(&doublet, inward, list);
            self.tops_tried(search, middle, outward).any(|number| Some(number as u32) == triplet[2].number)
                && bottoms.iter().any(|&(number, _)| Some(number) == triplet[0].number)
        };
        let verdict = self
            .doublet_verdict(search, &doublet)
            .demand(&TAKEN, triplet.iter().all(|audited| audited.number.is_some()))
            .then(|_| self.triplet_verdict(search, &doublet, bottom, &search.fit_triplet(&doublet, bottom)))
            .then(|verdict| verdict.demand(&WINDOW, is_searched()));
        Some(verdict)
    }

    fn hit_verdict(&self, chi2: f32, is_taken: bool) -> Verdict {
        let verdict = Verdict::default().test(&MAX_CHI2, self.pass.passes_max_chi2(chi2), chi2, self.pass.max_chi2);
        verdict.then(|verdict| verdict.demand(&UNLIKELY, is_taken))
    }

    /// A path from `seed` has reached `surface` in `state` and searched `window`. Its hits are now `taken`.
    pub fn crossed_layer(&self, seed: SeedHits, state: &State, surface: u32, window: Window, taken: &[u32]) {
        let chi2 = |hit: &GridHit| state.residual(&hit.measurement, 0.0, 0.0).chi2;
        let seed = self.sources(&seed);
        for (hit, number) in self.grid.runs(window).flat_map(|run| self.grid.numbered(run)) {
            self.audit.tally(&HITS, &seed, hit.source, &self.hit_verdict(chi2(hit), taken.contains(&number)));
        }
        for AuditedHit { hit, number } in self.questions.around(&seed).iter().map(|&row| &self.all_hits[row as usize]) {
            let Some(number) = number.filter(|_| u32::from(hit.surface) == surface) else { continue };
            let verdict = if taken.contains(&number) { Verdict::default() } else { self.hit_verdict(chi2(hit), false) };
            self.judge(&HITS, &[seed[1], hit.source], verdict);
        }
    }

    /// The way inwards has ended with these `hits`. There are none if no path passed all hits of the seed.
    pub fn reached_beam(&self, seed: SeedHits, hits: &[u32], score: f32) {
        let pass = self.pass;
        let failed_chi2 = self.failed_seed_chi2.take();
        let verdict = if !hits.is_empty() {
            Verdict::default().test(&INNER_SCORE, pass.passes_min_inner_score(score), score, pass.min_inner_score)
        } else if let Some(chi2) = failed_chi2 {
            Verdict::default().test(&SEED_HIT_CHI2, false, chi2, pass.max_chi2)
        } else {
            Verdict::default().demand(&HOLES, false)
        };
        self.judge(&INNER, &self.sources(if hits.is_empty() { &seed } else { hits }), verdict);
    }
}

/// The one of `links` that leads to the hit's surface.
fn link_to<'a>(hit: &GridHit, mut links: impl Iterator<Item = &'a LayerLink>) -> Option<&'a LayerLink> {
    links.find(|link| link.surface == u32::from(hit.surface))
}
