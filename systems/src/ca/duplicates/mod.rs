//! Removes duplicates among the good candidates: first by shared cell, then by shared hit.
//!
//! The rules are Patatrack's (Bocci et al., Front. Big Data 3, 2020). Of two duplicates the one with the smaller |d0|
//! stays, since a wrong hit tends to pull a track away from the beam. Each cell and each hit first finds its best
//! candidate, and only then are the others removed, so the result does not depend on their order.

mod audit;

use std::cmp::Ordering;

use helixa_shaders::ca::duplicates as kernels;
use helixa_shaders::ca::walk::constants::TRIPLET;

use crate::audit::Audit;
use crate::ca::hit_index::Points;
use crate::ca::links::Cells;
use crate::ca::quality::{Grades, REJECTED};
use crate::ca::walk::{CandidateHits, Candidates};
use crate::prelude::*;

table! {
    /// The best good candidate on each of the [`Cells`], or [`NONE`].
    pub struct BestOnCell("best_on_cell") of BestOnCellRow { candidate: u32 }
}

table! {
    /// The best remaining candidate on each of the [`Points`], or [`NONE`].
    pub struct BestOnHit("best_on_hit") of BestOnHitRow { candidate: u32 }
}

table! {
    /// For each of the [`Candidates`], 1 if it becomes a track.
    pub struct Survivors("survivors") of Survivor { is_kept: u32 }
}

/// The stage `duplicates`.
pub(crate) struct DuplicateRemover {
    audit: Option<Audit>,
}

impl Stage for DuplicateRemover {
    const NAME: &'static str = "duplicates";
    const ROLE: Role = Role::Tracking;
    type Reads = (Points, Cells, Candidates, CandidateHits, Grades);
    type Writes = (BestOnCell, BestOnHit, Survivors);

    fn new(setup: &mut Setup) -> Result<Self> {
        Ok(Self { audit: setup.audit() })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (points, cells, candidates, hits, grades) = reads;
        let (on_cell, on_hit, survivors) = writes;
        let gpu = gpu.recorder();
        gpu.shape_like(on_cell, cells);
        gpu.shape_like(on_hit, points);
        gpu.shape_like(survivors, candidates);
        let passes: [(&mut dyn Table, _); 2] = [
            (on_cell, [&kernels::CLAIM_CELLS, &kernels::JUDGE_CELLS]),
            (on_hit, [&kernels::CLAIM_HITS, &kernels::JUDGE_HITS]),
        ];
        for (best, steps) in passes {
            gpu.fill(best, "candidate", NONE);
            for kernel in steps {
                gpu.for_rows(kernel, candidates)
                    .read(points)
                    .read(candidates)
                    .read(hits)
                    .read(grades)
                    .atomic(best)
                    .write(survivors);
            }
        }
    }

    fn on_cpu(&self, _: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (points, cells, candidates, hits, grades) = reads;
        let (on_cell, on_hit, survivors) = writes;
        on_cell.shape_like(cells);
        on_hit.shape_like(points);
        survivors.shape_like(candidates);
        let ranking = Ranking { points, candidates, hits, cost: &grades.cost };
        ranking.judge_by_cell(grades, &mut on_cell.candidate, &mut survivors.is_kept);
        ranking.judge_by_hit(&mut on_hit.candidate, &mut survivors.is_kept);
        if let Some(audit) = &self.audit {
            audit::run(audit, &ranking, grades, on_cell, survivors);
        }
    }

    fn cuts() -> &'static [&'static Step] {
        audit::STEPS
    }
}

/// Orders candidates from the best to the worst.
pub(crate) struct Ranking<'a> {
    pub points: &'a Points,
    pub candidates: &'a Candidates,
    pub hits: &'a CandidateHits,
    pub cost: &'a [f32],
}

impl Ranking<'_> {
    /// Puts the lower cost first. Ties go to the higher hit ids, which are the same on every backend.
    pub fn order(&self, a: usize, b: usize) -> Ordering {
        let ids = |row| self.hits.points(self.candidates, row).iter().map(|&point| self.points.source[point as usize]);
        self.cost[a].total_cmp(&self.cost[b]).then_with(|| ids(b).cmp(ids(a))).then(a.cmp(&b))
    }

    /// Keeps the good candidates that are the best on all their cells.
    fn judge_by_cell(&self, grades: &Grades, best: &mut [u32], is_kept: &mut [u32]) {
        let good = || (0..self.candidates.rows()).filter(|&row| grades.quality[row] != REJECTED);
        best.fill(NONE);
        for row in good() {
            claim(best, self.hits.cells(self.candidates, row), row, |holder| self.order(row, holder));
        }
        for row in good() {
            is_kept[row] = self.hits.cells(self.candidates, row).all(|cell| best[cell as usize] == row as u32).into();
        }
    }

    /// Keeps the candidates that are the longest on all their hits.
    ///
    /// Tracks of equal length may share a hit, as two particles may share a cluster. Triplets may not, because a shared
    /// hit more likely means that one of them is a fake.
    fn judge_by_hit(&self, best: &mut [u32], is_kept: &mut [u32]) {
        let n_hits = &self.candidates.n_hits;
        best.fill(NONE);
        for row in (0..is_kept.len()).filter(|&row| is_kept[row] != 0) {
            let longer_or_better =
                |holder: usize| n_hits[holder].cmp(&n_hits[row]).then_with(|| self.order(row, holder));
            claim(best, self.hits.points(self.candidates, row).iter().copied(), row, longer_or_better);
        }
        for (row, is_kept) in is_kept.iter_mut().enumerate().filter(|(_, is_kept)| **is_kept != 0) {
            let may_share = |holder: usize| holder == row || (n_hits[holder] == n_hits[row] && n_hits[row] > TRIPLET);
            let points = self.hits.points(self.candidates, row);
            *is_kept = points.iter().all(|&point| may_share(best[point as usize] as usize)).into();
        }
    }
}

/// Makes the candidate `row` the holder of each of its cells or hits, where `order` puts it before the current holder.
fn claim(best: &mut [u32], places: impl Iterator<Item = u32>, row: usize, order: impl Fn(usize) -> Ordering) {
    for place in places {
        let holder = &mut best[place as usize];
        if *holder == NONE || order(*holder as usize).is_lt() {
            *holder = row as u32;
        }
    }
}
