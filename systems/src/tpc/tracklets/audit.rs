//! What the cuts on chains, clusters, tracklets and pieces remove.

use std::cell::RefCell;
use std::sync::Arc;

use glam::Vec2;

use super::construct::is_within;
use super::{Tracking, TrackletFinder};
use crate::audit::{Audit, Questions, Step, Verdict, steps};
use crate::chain;
use crate::tpc::cleaner::Chains;
use crate::tpc::grid::{Clusters, RowGrid};
use crate::tpc::ray::Ray;

steps! { "tpc_tracklets":
    STARTS "chains" {
        WAVES "tpc_tracklets.waves" "clusters of a chain that no wave takes" needs_hits;
        NO_SEED "no start" "too few free clusters, or too steep to a row" minor;
    }
    CLUSTERS "clusters on the way" costs_hits {
        SIGMAS "tpc_tracklets.sigmas" "residual in errors";
        REACH "tpc_tracklets.max_reach" "residual in mm";
        TAKEN "cluster taken" "it is on a piece of an earlier wave" minor;
        RIVAL "nearer cluster" "another has a lower chi2" minor;
        KINK "tpc_tracklets.kink_sum" "sum of residuals in errors, before this cluster";
        MISSES "tpc_tracklets.max_misses" "rows without a cluster, before this one";
    }
    TRACKLETS "tracklets" {
        LENGTH "tpc_tracklets.min_clusters" "clusters" needs_hits;
    }
    PIECES "competing tracklets" {
        WON "longer tracklet" "clusters in its longest run that no other has won" minor;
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
    /// The clusters of the group around them.
    asked: Vec<u32>,
    /// Those tried in the latest row, with their residuals.
    tried: Vec<(u32, Vec2)>,
}

impl<'a> Auditor<'a> {
    pub fn new(audit: &'a Audit, stage: &'a TrackletFinder, clusters: &'a Clusters, grids: &'a [RowGrid]) -> Self {
        let (questions, cluster_of_hit) = (audit.questions(), clusters.by_hit());
        Self { audit, stage, clusters, grids, questions, cluster_of_hit, current: RefCell::default() }
    }

    fn judge(&self, step: &'static Step, clusters: impl Iterator<Item = u32>, verdict: &Verdict) {
        self.audit.judge(step, &self.clusters.hits(clusters), verdict);
    }

    fn grid(&self, cluster: u32) -> &RowGrid {
        &self.grids[self.clusters.place[cluster as usize] as usize]
    }

    pub fn left_over(&self, starts: &[u32], chains: &Chains) {
        let waves = self.stage.waves.iter().enumerate();
        let Some((index, widest)) = waves.min_by_key(|(_, wave)| wave.min_length) else { return };
        let key: Arc<str> = format!("tpc_tracklets.waves.{index}.min_length").into();
        for &start in starts {
            let length = chains.length[start as usize];
            let verdict = if length < widest.min_length {
                Verdict::default()
                    .test(&WAVES, false, length as f32, widest.min_length as f32)
                    .keyed(|_| Some(key.clone()))
            } else {
                Verdict::default().demand(&WAVES, false)
            };
            self.judge(&STARTS, chain(start, &chains.up), &verdict);
        }
    }

    pub fn begin(&self, seed: &[u32]) {
        let current = &mut *self.current.borrow_mut();
        current.seed = self.clusters.hits(seed.iter().copied());
        current.asked =
            self.questions.around(&current.seed).iter().map(|&hit| self.cluster_of_hit[hit as usize]).collect();
    }

    pub fn tried(&self, cluster: u32, residuals: Vec2) {
        self.current.borrow_mut().tried.push((cluster, residuals));
    }

    /// A ray with these `errors` has searched a row, and has `chosen` a cluster or none.
    pub fn searched(&self, ray: &Ray, row: i32, errors: Vec2, chosen: u32, is_used: &[bool]) {
        let (tracking, current) = (&self.stage.tracking, &mut *self.current.borrow_mut());
        let verdict = |cluster: u32, residuals: Vec2| {
            let (is_near, pull) =
                (is_within(residuals, tracking.reach(errors)), (residuals.abs() / errors).max_element());
            let is_in_reach = is_within(residuals, Vec2::splat(tracking.max_reach));
            Verdict::default()
                .test(&SIGMAS, is_near || (!is_in_reach && pull <= tracking.sigmas), pull, tracking.sigmas)
                .test(&REACH, is_in_reach, residuals.abs().max_element(), tracking.max_reach)
                .then(|verdict| verdict.demand(&TAKEN, !is_used[cluster as usize]))
                .then(|verdict| verdict.demand(&RIVAL, cluster == chosen))
        };
        let hit = |cluster: u32| self.clusters.source[cluster as usize];
        for (cluster, residuals) in current.tried.drain(..) {
            self.audit.tally(&CLUSTERS, &current.seed, hit(cluster), &verdict(cluster, residuals));
        }
        let is_here =
            |&&cluster: &&u32| (self.grid(cluster).pad_row as i32, self.grid(cluster).sector) == (row, ray.sector);
        for &cluster in current.asked.iter().filter(is_here) {
            let residuals = self.grid(cluster).unpack(self.clusters.packed[cluster as usize]) - Vec2::new(ray.y, ray.z);
            self.audit.judge(&CLUSTERS, &[current.seed[0], hit(cluster)], &verdict(cluster, residuals));
        }
    }

    /// The search in one `way` has ended before `row`. That counts against the next cluster alone.
    pub fn ended(&self, row: i32, way: i32, misses: u32, kink: Option<[f32; 2]>) {
        let (tracking, current) = (&self.stage.tracking, self.current.borrow());
        let ahead = |cluster: &&u32| (self.grid(**cluster).pad_row as i32 - row) * way;
        let Some(&next) = current.asked.iter().filter(|cluster| ahead(cluster) >= 0).min_by_key(ahead) else { return };
        let verdict = match kink {
            Some([sum, limit]) => Verdict::default().test(&KINK, false, sum, limit),
            None => Verdict::default().test(
                &MISSES,
                misses < tracking.max_misses,
                misses as f32,
                tracking.max_misses as f32,
            ),
        };
        if !verdict.passes() {
            self.audit.judge(&CLUSTERS, &[current.seed[0], self.clusters.source[next as usize]], &verdict);
        }
    }

    /// `found` is `None` if the chain gave no start.
    pub fn constructed(&self, chain: impl Iterator<Item = u32>, found: Option<&[u32]>) {
        self.judge(&STARTS, chain, &Verdict::default().demand(&NO_SEED, found.is_some()));
        if let Some(found) = found.filter(|found| !found.is_empty()) {
            self.judge_length(&TRACKLETS, found, found.len());
        }
    }

    /// For a step whose one cut is the least number of clusters.
    pub fn judge_length(&self, step: &'static Step, clusters: &[u32], length: usize) {
        let tracking: &Tracking = &self.stage.tracking;
        let verdict = Verdict::default().test(
            step.cuts[0],
            tracking.is_long_enough(length),
            length as f32,
            tracking.min_clusters as f32,
        );
        self.judge(step, clusters.iter().copied(), &verdict);
    }
}
