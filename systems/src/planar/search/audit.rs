//! Tells `explain` what the search does to each particle's own hits.
//!
//! Every proposal of every pass is reported as it competes. The pairs of a particle's hits are also tried in the last
//! pass that allows for the layers between them, whether or not the search has come to them.

use std::sync::Arc;

use helixa_shaders::planar::cuts::LineCuts;
use helixa_shaders::planar::geometry::{Planes, off_beam, station_of_layer};
use helixa_shaders::planar::index::{FreeHit, azimuths_apart, diamond_angle};
use helixa_shaders::planar::pairs::{
    Pointing, SeedPair, allowed_miss, is_apart, pair_time_chi2, partner_reach, pointing_of,
};
use helixa_shaders::planar::seed::{follow_pair, follow_straight, pair_of, straight_pair};

use super::cpu::{EMPTY_TRAIL, Index};
use crate::audit::{Audit, Questions, Verdict, pairs, steps};
use crate::planar::view::View;

steps! { "plane_search":
    PAIRS "pairs" costs_hits {
        FREE "hits taken by other tracks" "";
        SKIPS "planes.passes.skips" "skipped layers";
        POINTING "planes.passes.d0" "miss of the beam spot [mm], or of the beam's direction [rad]";
        TURN "planes.passes.max_turn" "difference in azimuth [rad]";
        PAIR_TIME "planes.time_sigmas" "difference in time [σ]";
    }
    CANDIDATES "candidates" {
        MIN_HITS "planes.min_hits" "hits within planes.max_chi2 of the track";
        MIN_SCORE "planes.passes.min_score" "log-likelihood ratio";
    }
    TRACKS "tracks" {
        MAX_LOST "planes.max_lost" "share of hits lost to better candidates" minor;
    }
}

pub(super) struct Auditor<'a> {
    audit: &'a Audit,
    view: View<'a, false>,
    passes: &'a [LineCuts],
    questions: Arc<Questions>,
}

impl<'a> Auditor<'a> {
    pub fn new(audit: &'a Audit, view: View<'a, false>, passes: &'a [LineCuts]) -> Self {
        Self { audit, view, passes, questions: audit.questions() }
    }

    pub fn judge_competition(&self, cuts: &LineCuts, hits: &[u32], own: usize, is_track: bool) {
        let lost = 1.0 - own as f32 / hits.len() as f32;
        let (count, least) = (hits.len() as f32, cuts.min_hits as f32);
        self.audit.judge(&CANDIDATES, hits, &Verdict::default().test(&MIN_HITS, count >= least, count, least));
        if count < least {
            return;
        }
        self.audit.judge(&TRACKS, hits, &Verdict::default().test(&MAX_LOST, is_track, lost, cuts.max_lost));
    }

    /// `index` has the hits that are free before the last pass.
    pub fn judge_particles(&self, index: &Index, is_taken: &[bool]) {
        let station_of = |hit: u32| station_of_layer(&self.view, self.view.hits.layer[hit as usize].into());
        for group in &self.questions.groups {
            if group.iter().all(|&hit| is_taken[hit as usize]) {
                continue;
            }
            let mut hits = group.clone();
            hits.retain(|&hit| self.view.station(station_of(hit)).is_searched != 0);
            hits.sort_by_key(|&hit| station_of(hit));
            let is_next = |first: u32, second: u32| {
                !hits.iter().any(|&hit| station_of(first) < station_of(hit) && station_of(hit) < station_of(second))
            };
            for [first, second] in pairs(&hits)
                .filter(|&[first, second]| station_of(first) != station_of(second) && is_next(first, second))
            {
                // Among barrels and disks, the order of the stations is not that of the flight.
                let is_partner = |before: u32, seed: u32| self.partner(station_of(before), station_of(seed)).is_some();
                let pair = if is_partner(second, first) && !is_partner(first, second) {
                    [second, first]
                } else {
                    [first, second]
                };
                self.judge_pair(index, pair, pair.map(station_of), pair.iter().all(|&hit| !is_taken[hit as usize]));
            }
        }
    }

    fn partner(&self, before: u32, seed: u32) -> Option<u32> {
        let station = self.view.station(seed);
        (station.first_partner..station.first_partner + station.partners)
            .find(|&index| self.view.partner(index).station == before)
    }

    fn judge_pair(&self, index: &Index, hits: [u32; 2], stations: [u32; 2], is_free: bool) {
        let view = &self.view;
        let [before, seed] = hits.map(|hit| FreeHit { position: view.position(hit), hit });
        let verdict = Verdict::default().demand(&FREE, is_free);
        let partner = self.partner(stations[0], stations[1]).filter(|_| is_apart(view, before.position, seed.position));
        let Some(partner) = partner.map(|index| view.partner(index)) else {
            return self.audit.judge(&PAIRS, &hits, &verdict.demand(&SKIPS, false));
        };
        let passes_that_skip = self.passes.iter().rev().filter(|cuts| cuts.skips >= partner.skipped);
        let Some(cuts) = passes_that_skip.chain(self.passes.iter().max_by_key(|cuts| cuts.skips)).next() else {
            return;
        };
        let pair =
            SeedPair { seed, before, station: stations[1], station_before: stations[0], skipped: partner.skipped };
        let pointing = pointing_of(view, cuts, partner, pair.station, before.position, seed.position);
        let allowed = allowed_miss(view, cuts, &pointing);
        let reach = partner_reach(view, cuts, partner, pair.station, seed.position);
        let turn = azimuths_apart(
            diamond_angle(off_beam(view, before.position)),
            diamond_angle(off_beam(view, seed.position)),
        );
        let time_chi2 = pair_time_chi2(view, view, &pointing, &pair);
        let verdict = verdict
            .test(&SKIPS, partner.skipped <= cuts.skips, partner.skipped as f32, cuts.skips as f32)
            .test(&POINTING, pointing.miss <= allowed, pointing.miss, allowed)
            .test(&TURN, turn <= reach, turn, reach)
            .test(&PAIR_TIME, time_chi2 <= cuts.time_sigmas2, time_chi2.sqrt(), cuts.time_sigmas2.sqrt());
        self.audit.judge(&PAIRS, &hits, &verdict);
        if verdict.passes() {
            self.judge_candidate(index, cuts, &pointing, &pair);
        }
    }

    fn judge_candidate(&self, index: &Index, cuts: &LineCuts, pointing: &Pointing, pair: &SeedPair) {
        let (view, mut trails) = (&self.view, EMPTY_TRAIL);
        trails.at_hand[..2].copy_from_slice(&[pair.seed.hit, pair.before.hit]);
        let (hits, score) = if view.is_simple() {
            let start = straight_pair(view, view, index, cuts, pointing, pair);
            let walk = follow_straight(view, view, index, &mut trails, cuts, pair, start);
            (walk.hits, walk.score)
        } else {
            let in_frame = pair_of(view, view, index, cuts, pointing, pair.before.hit, pair.seed.hit);
            let walk = follow_pair(view, view, index, &mut trails, cuts, &in_frame, 0);
            (walk.hits, walk.score)
        };
        let verdict = Verdict::default()
            .test(&MIN_HITS, hits >= cuts.min_hits, hits as f32, cuts.min_hits as f32)
            .then(|verdict| verdict.test(&MIN_SCORE, score > cuts.min_score, score, cuts.min_score));
        // One that passes is reported if its seed proposes it.
        if !verdict.passes() {
            self.audit.judge(&CANDIDATES, &trails.at_hand[..hits as usize], &verdict);
        }
    }
}
