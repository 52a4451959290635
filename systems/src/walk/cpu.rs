//! The walk on the CPU.

use super::{Candidate, CandidateHit, CandidateHits, Candidates, Walk, WalkCount, WalkCounts};
use crate::fishbone::Killed;
use crate::hit_index::Points;
use crate::links::{Cells, Links};
use crate::prelude::*;

/// Whether the line through two points `[r, z]` reaches the hole's radius inside the hole.
/// Nothing is divided, so equal radii simply miss.
fn points_at_hole(walk: &Walk, first: [f32; 2], last: [f32; 2]) -> bool {
    let dr = last[0] - first[0];
    let z_times_dr = (first[1] * dr + (walk.hole_radius - first[0]) * (last[1] - first[1])).abs();
    z_times_dr > walk.hole_z_min * dr.abs() && z_times_dr < walk.hole_z_max * dr.abs()
}

pub(super) struct Walker<'a> {
    pub walk: &'a Walk,
    pub points: &'a Points,
    pub cells: &'a Cells,
    pub links: &'a Links,
    pub killed: &'a Killed,
    pub candidates: &'a mut Candidates,
    pub hits: &'a mut CandidateHits,
    /// Cells from the outside in.
    pub path: &'a mut Vec<u32>,
    pub steps: u32,
}

impl<'a> Walker<'a> {
    pub fn walk_all(&mut self, limit: &Limit, counts: &mut WalkCounts, notes: &mut Notes) {
        counts.shape_like(self.cells);
        for level in 0..=self.walk.fall_back {
            for cell in 0..self.cells.rows() {
                if self.killed.is_dead[cell] == 0 && counts.continued[cell] >= level {
                    self.inward(cell).iter().for_each(|&inner| counts.continued[inner as usize] = level + 1);
                }
            }
        }
        self.candidates.clear();
        self.hits.clear();
        for event in 0..self.cells.events() {
            let mut largest = 0;
            for cell in self.cells.event(event) {
                let (first_candidate, first_hit) = (self.candidates.rows() as u32, self.hits.rows() as u32);
                let continued = counts.continued[cell];
                self.steps = 0;
                if self.killed.is_dead[cell] == 0 && continued <= self.walk.fall_back && !self.visit(cell as u32) {
                    largest = Limit::EXCEEDED;
                }
                let (candidates, hits) =
                    (self.candidates.rows() as u32 - first_candidate, self.hits.rows() as u32 - first_hit);
                counts.set(cell, WalkCount { continued, candidates, first_candidate, hits, first_hit });
                if limit.is_passed(self.hits, largest) {
                    break;
                }
            }
            if !limit.end_event(self.hits, largest, notes) {
                self.candidates.discard_open_event();
                let (first_candidate, first_hit) = (self.candidates.rows() as u32, self.hits.rows() as u32);
                for cell in self.cells.event(event) {
                    counts.set(
                        cell,
                        WalkCount { candidates: 0, first_candidate, hits: 0, first_hit, ..counts.row(cell) },
                    );
                }
            }
            self.candidates.end_event();
        }
    }

    fn inward(&self, cell: usize) -> &'a [u32] {
        &self.links.cell[self.cells.first_link[cell] as usize..][..self.cells.links[cell] as usize]
    }

    /// Returns false if the walk ran out of steps.
    fn visit(&mut self, cell: u32) -> bool {
        self.path.push(cell);
        if self.is_candidate(cell as usize) {
            self.emit();
        }
        let is_complete = self.inward(cell as usize).iter().all(|&inner| {
            self.steps += 1;
            self.steps <= self.walk.max_steps && (self.killed.is_dead[inner as usize] != 0 || self.visit(inner))
        });
        self.path.pop();
        is_complete
    }

    fn is_candidate(&self, innermost: usize) -> bool {
        let n_hits = self.path.len() as u32 + 1;
        let rz = |point: u32| [self.points.r[point as usize], self.points.z[point as usize]];
        let at_hole =
            || points_at_hole(self.walk, rz(self.cells.inner[innermost]), rz(self.cells.outer[self.path[0] as usize]));
        n_hits >= self.walk.min_hits
            && self.cells.starts[innermost] != 0
            && (n_hits > 3 || self.walk.hole_rule == 0 || at_hole())
    }

    fn emit(&mut self) {
        let first = self.hits.rows() as u32;
        let mut push = |point: u32, cell: u32, twin: u32| {
            let (own, other) = (CandidateHit { point, cell }, CandidateHit { point: twin, cell: NONE });
            if twin == NONE {
                return self.hits.push(own);
            }
            let is_inside = self.points.r[twin as usize] < self.points.r[point as usize];
            if is_inside { [other, own] } else { [own, other] }.into_iter().for_each(|hit| self.hits.push(hit));
        };
        for &cell in self.path.iter().rev() {
            push(self.cells.inner[cell as usize], cell, self.killed.inner_twin[cell as usize]);
        }
        push(self.cells.outer[self.path[0] as usize], NONE, self.killed.outer_twin[self.path[0] as usize]);
        self.candidates.push(Candidate {
            first,
            n_hits: self.hits.rows() as u32 - first,
            n_layers: self.path.len() as u32 + 1,
        });
    }
}
