//! The walk on the CPU.

use super::{Candidate, CandidateHits, Candidates, Walk};
use crate::ca::fishbone::Killed;
use crate::ca::hit_index::Points;
use crate::ca::links::{Cells, Links};
use crate::physics::lanes;
use crate::prelude::*;

/// Whether the line through two points `[r, z]` reaches the hole's radius inside the hole.
/// Nothing is divided, so equal radii simply miss.
fn points_at_hole(walk: &Walk, first: [f32; 2], last: [f32; 2]) -> bool {
    let dr = last[0] - first[0];
    let z_times_dr = (first[1] * dr + (walk.hole_radius - first[0]) * (last[1] - first[1])).abs();
    z_times_dr > walk.hole_z_min * dr.abs() && z_times_dr < walk.hole_z_max * dr.abs()
}

#[derive(Default)]
pub(super) struct Scratch {
    /// How many living cells can follow each one outwards, counted as far as it matters.
    continued: Vec<u32>,
    pub roots: Vec<u32>,
    trail: Trail,
}

/// The hits of the present path. They are written backwards, so its end is a candidate's rows.
#[derive(Default)]
struct Trail {
    point: Vec<u32>,
    cell: Vec<u32>,
    last_point: u32,
}

pub(super) struct Walker<'a> {
    pub walk: &'a Walk,
    pub points: &'a Points,
    pub cells: &'a Cells,
    pub links: &'a Links,
    pub killed: &'a Killed,
    pub candidates: &'a mut Candidates,
    pub hits: &'a mut CandidateHits,
    pub steps: u32,
}

impl Walker<'_> {
    pub fn walk_all(&mut self, limit: &Limit, max_layers: u32, scratch: &mut Scratch, notes: &mut Notes) {
        let (Scratch { continued, roots, trail }, cells, is_dead) = (scratch, self.cells, &self.killed.is_dead[..]);
        continued.clear();
        continued.resize(cells.rows(), 0);
        for level in 0..=self.walk.fall_back {
            for (&inner, &outer) in self.links.cell.iter().zip(&self.links.outer) {
                let counts = (is_dead[outer as usize] == 0) & (continued[outer as usize] >= level);
                continued[inner as usize] = continued[inner as usize].max(u32::from(counts) * (level + 1));
            }
        }
        let room = 2 * max_layers as usize;
        trail.point.resize(room, 0);
        trail.cell.resize(room, 0);
        self.candidates.clear();
        self.hits.clear();
        for event in 0..cells.events() {
            let fall_back = self.walk.fall_back;
            let is_root =
                |cell: usize| (is_dead[cell] == 0) & (continued[cell] <= fall_back) & (cells.links[cell] != 0);
            lanes::filter(roots, cells.event(event), is_root);
            let mut largest = 0;
            for root in roots.iter().map(|&root| root as usize) {
                (self.steps, trail.last_point) = (0, cells.outer[root]);
                let start = self.add_layer(trail, room, cells.outer[root], NONE, self.killed.outer_twin[root]);
                let start = self.add_layer(trail, start, cells.inner[root], root as u32, self.killed.inner_twin[root]);
                if !self.go_inwards(trail, start, root, 3) {
                    largest = Limit::EXCEEDED;
                }
                if limit.is_passed(self.hits, largest) {
                    break;
                }
            }
            if !limit.end_event(self.hits, largest, notes) {
                self.candidates.discard_open_event();
            }
            self.candidates.end_event();
        }
    }

    /// Puts a point and its twin before `start`, and returns the trail's new start.
    #[inline(always)]
    fn add_layer(&self, trail: &mut Trail, start: usize, point: u32, cell: u32, twin: u32) -> usize {
        if twin == NONE {
            (trail.point[start - 1], trail.cell[start - 1]) = (point, cell);
            return start - 1;
        }
        let is_inside = usize::from(self.points.r[twin as usize] < self.points.r[point as usize]);
        (trail.point[start - 2 + is_inside], trail.cell[start - 2 + is_inside]) = (point, cell);
        (trail.point[start - 1 - is_inside], trail.cell[start - 1 - is_inside]) = (twin, NONE);
        start - 2
    }

    /// Tries each cell that continues `outer`, which gives so many layers. Returns false if the walk
    /// ran out of steps.
    fn go_inwards(&mut self, trail: &mut Trail, start: usize, outer: usize, n_layers: u32) -> bool {
        let (cells, links) = (self.cells, self.links);
        self.steps += cells.links[outer];
        if self.steps > self.walk.max_steps {
            return false;
        }
        for &cell in &links.cell[cells.first_link[outer] as usize..][..cells.links[outer] as usize] {
            let row = cell as usize;
            if self.killed.is_dead[row] != 0 {
                continue;
            }
            let start = self.add_layer(trail, start, cells.inner[row], cell, self.killed.inner_twin[row]);
            if self.is_candidate(row, trail.last_point, n_layers) {
                let (first, n_hits) = (self.hits.rows() as u32, (trail.point.len() - start) as u32);
                self.candidates.push(Candidate { first, n_hits, n_layers });
                self.hits.point.extend_from_slice(&trail.point[start..]);
                self.hits.cell.extend_from_slice(&trail.cell[start..]);
            }
            if cells.links[row] != 0 && !self.go_inwards(trail, start, row, n_layers + 1) {
                return false;
            }
        }
        true
    }

    #[inline(always)]
    fn is_candidate(&self, innermost: usize, last_point: u32, n_layers: u32) -> bool {
        self.is_long_enough(n_layers)
            && self.may_start(innermost)
            && self.keeps_hole_rule(innermost, last_point, n_layers)
    }

    #[inline(always)]
    pub fn is_long_enough(&self, n_layers: u32) -> bool {
        n_layers >= self.walk.min_hits
    }

    #[inline(always)]
    pub fn may_start(&self, cell: usize) -> bool {
        self.cells.starts[cell] != 0
    }

    #[inline(always)]
    pub fn keeps_hole_rule(&self, innermost: usize, last_point: u32, n_layers: u32) -> bool {
        let rz = |point: u32| [self.points.r[point as usize], self.points.z[point as usize]];
        self.walk.hole_rule == 0
            || n_layers > 3
            || points_at_hole(self.walk, rz(self.cells.inner[innermost]), rz(last_point))
    }
}
