//! Reports to `explain` what the cuts on chains, clusters, tracklets and pieces removed.

use std::cell::RefCell;
use std::sync::Arc;

use glam::Vec2;

use super::construct::is_in_window;
use super::{TrackletCuts, TrackletFinder};
use crate::audit::{Audit, Questions, Step, Verdict, steps};
use crate::chain;
use crate::tpc::cleaner::Chains;
use crate::tpc::grid::{Clusters, RowGrid};
use crate::tpc::sector_state::{SectorState, predicted_point};

steps! { "tpc_tracklets":
    STARTS "chains" {
        WAVES "tpc_tracklets.waves" "number of clusters in a chain that no wave takes" needs_hits;
        NO_SEED "no start" "the chain has fewer than three free clusters, or runs nearly along the pad rows" minor;
    }
    CLUSTERS "clusters on the way" costs_hits {
        SIGMAS "tpc_tracklets.sigmas" "distance of the cluster from the prediction, in standard deviations";
        REACH "tpc_tracklets.max_reach" "distance of the cluster from the prediction, in mm";
        TAKEN "cluster taken" "the cluster is already on a piece from an earlier wave" minor;
        RIVAL "nearer cluster" "another cluster in the same pad row has a lower chi2" minor;
        KINK "tpc_tracklets.kink_sum" "running sum of residuals before this cluster, in standard deviations";
        MISSES "tpc_tracklets.max_misses" "number of pad rows without a cluster just before this one";
    }
    TRACKLETS "tracklets" {
        LENGTH "tpc_tracklets.min_clusters" "number of clusters on the tracklet" needs_hits;
    }
    PIECES "competing tracklets" {
        WON "longer tracklet" "number of clusters in the longest piece that longer tracklets have left it" minor;
    }
}

pub(super) struct Auditor<'a> {
    audit: &'a Audit,
    stage: &'a TrackletFinder,
    clusters: &'a Clusters,
    grids: &'a [RowGrid],
    questions: Arc<Questions>,
    cluster_of_hit: Vec<u32>,
    current: RefCell<Current>,
}

/// The tracklet that is being constructed.
#[derive(Default)]
struct Current {
    /// The first hits of its chain.
    seed: Vec<u32>,
    /// The clusters of the particle that made those hits, if `explain` asked about it.
    asked: Vec<u32>,
    /// The clusters that were tried in the latest pad row, with their residuals.
    tried: Vec<(u32, Vec2)>,
}

impl<'a> Auditor<'a> {
    pub fn new(audit: &'a Audit, stage: &'a TrackletFinder, clusters: &'a Clusters, grids: &'a [RowGrid]) -> Self {
        let questions = audit.questions();
        let cluster_of_hit = clusters.by_hit();
        Self { audit, stage, clusters, grids, questions, cluster_of_hit, current: RefCell::default() }
    }

    fn judge(&self, step: &'static Step, clusters: impl Iterator<Item = u32>, verdict: &Verdict) {
        self.audit.judge(step, &self.clusters.hits(clusters), verdict);
    }

    fn grid(&self, cluster: u32) -> &RowGrid {
        &self.grids[self.clusters.grid[cluster as usize] as usize]
    }

    /// Blames the chains that no wave took on the wave with the lowest `min_length`.
    pub fn left_over(&self, starts: &[u32], chains: &Chains) {
        let waves = self.stage.waves.iter().enumerate();
        let Some((index, loosest)) = waves.min_by_key(|(_, wave)| wave.min_length) else { return };
        let key: Arc<str> = format!("tpc_tracklets.waves.{index}.min_length").into();
        for &start in starts {
            let length = chains.length[start as usize];
            let verdict = if length < loosest.min_length {
                Verdict::default()
                    .test(&WAVES, false, length as f32, loosest.min_length as f32)
                    .keyed(|_| Some(key.clone()))
            } else {
                Verdict::default().demand(&WAVES, false)
            };
            self.judge(&STARTS, chain(start, &chains.up), &verdict);
        }
    }

    /// A tracklet starts from these clusters.
    pub fn begin(&self, seed: &[u32]) {
        let current = &mut *self.current.borrow_mut();
        current.seed = self.clusters.hits(seed.iter().copied());
        current.asked =
            self.questions.around(&current.seed).iter().map(|&hit| self.cluster_of_hit[hit as usize]).collect();
    }

    pub fn tried(&self, cluster: u32, residuals: Vec2) {
        self.current.borrow_mut().tried.push((cluster, residuals));
    }

    /// A track whose residuals have these `errors` has searched a pad row, and has `chosen` a cluster or none.
    pub fn searched(&self, track: &SectorState, row: i32, errors: Vec2, chosen: u32, is_used: &[bool]) {
        let current = &mut *self.current.borrow_mut();
        let verdict = |cluster: u32, residuals: Vec2| {
            judge_window(&self.stage.cuts, residuals, errors)
                .then(|verdict| verdict.demand(&TAKEN, !is_used[cluster as usize]))
                .then(|verdict| verdict.demand(&RIVAL, cluster == chosen))
        };
        let hit = |cluster: u32| self.clusters.source[cluster as usize];
        for (cluster, residuals) in current.tried.drain(..) {
            self.audit.tally(&CLUSTERS, &current.seed, hit(cluster), &verdict(cluster, residuals));
        }
        for &cluster in &current.asked {
            let grid = self.grid(cluster);
            if grid.pad_row as i32 == row && grid.sector == track.sector {
                let residuals = grid.unpack(self.clusters.packed[cluster as usize]) - predicted_point(track);
                self.audit.judge(&CLUSTERS, &[current.seed[0], hit(cluster)], &verdict(cluster, residuals));
            }
        }
    }

    /// The search in one `direction` has ended before `row`. Only the particle's next cluster is reported as lost by
    /// that. If the search ended at a kink, `kink` holds the largest sum and its limit.
    pub fn ended(&self, row: i32, direction: i32, misses: u32, kink: Option<[f32; 2]>) {
        let max_misses = self.stage.cuts.max_misses;
        let current = self.current.borrow();
        let rows_ahead = |cluster: &&u32| (self.grid(**cluster).pad_row as i32 - row) * direction;
        let clusters_ahead = current.asked.iter().filter(|cluster| rows_ahead(cluster) >= 0);
        let Some(&next) = clusters_ahead.min_by_key(rows_ahead) else { return };
        let verdict = match kink {
            Some([sum, limit]) => Verdict::default().test(&KINK, false, sum, limit),
            None => Verdict::default().test(&MISSES, misses < max_misses, misses as f32, max_misses as f32),
        };
        if !verdict.passes() {
            self.audit.judge(&CLUSTERS, &[current.seed[0], self.clusters.source[next as usize]], &verdict);
        }
    }

    /// A chain has grown into a tracklet with the clusters `found`, which is `None` if the chain gave no seed.
    pub fn constructed(&self, chain: impl Iterator<Item = u32>, found: Option<&[u32]>) {
        self.judge(&STARTS, chain, &Verdict::default().demand(&NO_SEED, found.is_some()));
        if let Some(found) = found.filter(|found| !found.is_empty()) {
            self.judge_length(&TRACKLETS, found, found.len());
        }
    }

    /// Judges a step whose only cut is `min_clusters`.
    pub fn judge_length(&self, step: &'static Step, clusters: &[u32], length: usize) {
        let cuts = &self.stage.cuts;
        let passes = cuts.is_long_enough(length);
        let verdict = Verdict::default().test(step.cuts[0], passes, length as f32, cuts.min_clusters as f32);
        self.judge(step, clusters.iter().copied(), &verdict);
    }
}

/// A cluster outside the window has failed `sigmas`, `max_reach` or both.
fn judge_window(cuts: &TrackletCuts, residuals: Vec2, errors: Vec2) -> Verdict {
    let pull = (residuals.abs() / errors).max_element();
    let is_in_reach = is_in_window(residuals, Vec2::splat(cuts.max_reach));
    let is_accepted = is_in_window(residuals, cuts.window_half_size(errors));
    let fails_only_reach = !is_in_reach && pull <= cuts.sigmas;
    let verdict = Verdict::default().test(&SIGMAS, is_accepted || fails_only_reach, pull, cuts.sigmas);
    verdict.test(&REACH, is_in_reach, residuals.abs().max_element(), cuts.max_reach)
}
