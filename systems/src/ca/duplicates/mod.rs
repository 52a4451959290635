//! Removes duplicates among the good candidates: first by shared cell, then by shared hit.
//!
//! Each cell and each hit elects its best candidate from a frozen list, and only then are the
//! losers removed, so no order is involved. The last tie is broken by hit id.

mod audit;

use std::cmp::{Ordering, Reverse};

use helixa_shaders::ca::duplicates as kernels;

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
    /// One row for each of the [`Candidates`].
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
        let elections: [(&mut dyn Table, _); 2] = [
            (on_cell, [&kernels::CLAIM_CELLS, &kernels::JUDGE_CELLS]),
            (on_hit, [&kernels::CLAIM_HITS, &kernels::JUDGE_HITS]),
        ];
        for (best, steps) in elections {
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
        ranking.by_cell(grades, &mut on_cell.candidate, &mut survivors.is_kept);
        ranking.by_hit(&mut on_hit.candidate, &mut survivors.is_kept);
        if let Some(audit) = &self.audit {
            audit::run(audit, &ranking, grades, on_cell, survivors);
        }
    }

    fn cuts() -> &'static [&'static Step] {
        audit::STEPS
    }
}

pub(crate) struct Ranking<'a> {
    pub points: &'a Points,
    pub candidates: &'a Candidates,
    pub hits: &'a CandidateHits,
    pub cost: &'a [f32],
}

impl Ranking<'_> {
    /// The lower cost first, and then the higher hit ids.
    pub fn order(&self, a: usize, b: usize) -> Ordering {
        let ids = |row| self.hits.points(self.candidates, row).iter().map(|&point| self.points.source[point as usize]);
        self.cost[a].total_cmp(&self.cost[b]).then_with(|| ids(b).cmp(ids(a))).then(a.cmp(&b))
    }

    fn by_cell(&self, grades: &Grades, best: &mut [u32], is_kept: &mut [u32]) {
        let good = || (0..self.candidates.rows()).filter(|&row| grades.quality[row] != REJECTED);
        best.fill(NONE);
        for row in good() {
            claim(best, self.hits.cells(self.candidates, row), row, |holder| self.order(row, holder));
        }
        for row in good() {
            is_kept[row] = self.hits.cells(self.candidates, row).all(|cell| best[cell as usize] == row as u32).into();
        }
    }

    /// The longest tracks on a hit stay. If those have three hits, only the best of them does.
    fn by_hit(&self, best: &mut [u32], is_kept: &mut [u32]) {
        let n_hits = &self.candidates.n_hits;
        best.fill(NONE);
        for row in (0..is_kept.len()).filter(|&row| is_kept[row] != 0) {
            let order = |holder: usize| {
                Reverse(n_hits[row]).cmp(&Reverse(n_hits[holder])).then_with(|| self.order(row, holder))
            };
            claim(best, self.hits.points(self.candidates, row).iter().copied(), row, order);
        }
        for (row, is_kept) in is_kept.iter_mut().enumerate().filter(|(_, is_kept)| **is_kept != 0) {
            let may_share = |holder: usize| holder == row || (n_hits[holder] == n_hits[row] && n_hits[row] > 3);
            *is_kept = self
                .hits
                .points(self.candidates, row)
                .iter()
                .all(|&point| may_share(best[point as usize] as usize))
                .into();
        }
    }
}

fn claim(best: &mut [u32], places: impl Iterator<Item = u32>, row: usize, order: impl Fn(usize) -> Ordering) {
    for place in places {
        let holder = &mut best[place as usize];
        if *holder == NONE || order(*holder as usize).is_lt() {
            *holder = row as u32;
        }
    }
}
