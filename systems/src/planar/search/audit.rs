//! Tells `explain` what the search does to each particle's own hits.
//!
//! Every proposal of every pass is reported as it competes. The pairs of a particle's hits are also tried in the last
//! pass, which is the widest, whether or not the search has come to them.

use std::sync::Arc;

use helixa_shaders::planar::follow::LineCuts;
use helixa_shaders::planar::geometry::{Planes, station_of_layer};
use helixa_shaders::planar::seed::{allowed_miss, follow_pair, is_apart, pair_of, pointing_of};

use super::cpu::{Index, Trails};
use crate::audit::{Audit, Questions, Verdict, pairs, steps};
use crate::planar::view::View;

steps! { "plane_search":
    PAIRS "pairs" costs_hits {
        FREE "hits taken by other tracks" "";
        SKIPS "planes.passes.skips" "skipped layers";
        POINTING "planes.passes.d0" "miss of the beam spot [mm], or of the beam's direction [rad]";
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
        self.audit.judge(&CANDIDATES, hits, &Verdict::default());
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
        let (view, Some(cuts)) = (&self.view, self.passes.last()) else { return };
        let [before, seed] = hits.map(|hit| view.position(hit));
        let verdict = Verdict::default().demand(&FREE, is_free);
        let partner = self.partner(stations[0], stations[1]).filter(|_| is_apart(view, before, seed));
        let Some(partner) = partner.map(|index| view.partner(index)) else {
            return self.audit.judge(&PAIRS, &hits, &verdict.demand(&SKIPS, false));
        };
        let pointing = pointing_of(view, cuts, partner, stations[1], before, seed);
        let pair = pair_of(view, view, index, cuts, &pointing, hits[0], hits[1]);
        let allowed = allowed_miss(view, cuts, &pointing);
        let verdict = verdict
            .test(&SKIPS, partner.skipped <= cuts.skips, partner.skipped as f32, cuts.skips as f32)
            .test(&POINTING, pointing.miss <= allowed, pointing.miss, allowed)
            .test(&PAIR_TIME, pair.time_chi2 <= cuts.time_sigmas2, pair.time_chi2.sqrt(), cuts.time_sigmas2.sqrt());
        self.audit.judge(&PAIRS, &hits, &verdict);
        if !verdict.passes() {
            return;
        }
        let mut trails = Trails::default();
        trails.at_hand[..2].copy_from_slice(&hits);
        let walk = follow_pair(view, view, index, &mut trails, cuts, &pair, 0);
        let verdict = Verdict::default()
            .test(&MIN_HITS, walk.hits >= cuts.min_hits, walk.hits as f32, cuts.min_hits as f32)
            .then(|verdict| verdict.test(&MIN_SCORE, walk.score > cuts.min_score, walk.score, cuts.min_score));
        // One that passes is reported if its seed proposes it.
        if !verdict.passes() {
            self.audit.judge(&CANDIDATES, &trails.at_hand[..walk.hits as usize], &verdict);
        }
    }
}
