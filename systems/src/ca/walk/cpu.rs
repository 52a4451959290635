//! The walk on the CPU.

use helixa_shaders::ca::walk::constants::TRIPLET;

use super::{Candidate, CandidateHits, Candidates, Walk};
use crate::ca::fishbone::Killed;
use crate::ca::hit_index::Points;
use crate::ca::links::{Cells, Links};
use crate::physics::lanes;
use crate::prelude::*;

/// Tests the hole rule of the first cellular automaton in CMSSW, given a triplet's first and last hit as `[r, z]`.
///
/// A real track has only three hits if it passes through the gap between the barrel and the first disk. The line
/// through the two hits reaches the radius of the gap at z = z_first + (hole_radius - r_first) dz / dr, and |z| must be
/// inside the gap. The test is multiplied by |dr|, so two hits at the same radius simply fail.
fn points_at_hole(walk: &Walk, [first_r, first_z]: [f32; 2], [last_r, last_z]: [f32; 2]) -> bool {
    let dr = last_r - first_r;
    let dz = last_z - first_z;
    let z_times_dr = (first_z * dr + (walk.hole_radius - first_r) * dz).abs();
    z_times_dr > walk.hole_z_min * dr.abs() && z_times_dr < walk.hole_z_max * dr.abs()
}

#[derive(Default)]
pub(super) struct Scratch {
    /// For each cell, the length of the longest path outwards from it, counted up to `fall_back + 1`.
    continued: Vec<u32>,
    /// The cells of the current event at which a walk begins.
    pub roots: Vec<u32>,
    path: Path,
}

/// The hits of the current path. They are written from the back, so the filled part is in a candidate's order.
#[derive(Default)]
struct Path {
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
    /// The links that may still be followed from the current root.
    pub steps_left: u32,
}

impl Walker<'_> {
    pub fn walk_all(&mut self, ration: &Ration, scratch: &mut Scratch, notes: &mut Notes) {
        let Scratch { continued, roots, path } = scratch;
        let cells = self.cells;
        let is_dead = &self.killed.is_dead[..];
        self.mark_continued(continued);
        // Each layer can have an overlap hit.
        let room = 2 * self.walk.max_layers as usize;
        path.point.resize(room, 0);
        path.cell.resize(room, 0);
        self.candidates.clear();
        self.hits.clear();
        for event in 0..cells.events() {
            let fall_back = self.walk.fall_back;
            let is_root =
                |cell: usize| (is_dead[cell] == 0) & (continued[cell] <= fall_back) & (cells.links[cell] != 0);
            lanes::filter(roots, cells.event(event), is_root);
            let limit = &ration.limit;
            let is_within_limits = roots.iter().all(|&root| {
                self.walk_all_links(path, root as usize, self.walk.max_steps) && !limit.is_passed(self.hits, 0)
            });
            if !is_within_limits {
                self.walk_rationed(path, roots, ration, event, notes);
            }
            self.hits.end_event();
            self.candidates.end_event();
        }
    }

    /// Walks an event that exceeds a limit twice more: to count the hits of each root, and to keep those that fit.
    #[cold]
    fn walk_rationed(&mut self, path: &mut Path, roots: &[u32], ration: &Ration, event: usize, notes: &mut Notes) {
        notes.give_up_part(event, ration.limit.note);
        self.candidates.discard_open_event();
        self.hits.discard_open_event();
        let empty = self.rows();
        let mut counts = Vec::with_capacity(roots.len());
        for &root in roots {
            self.walk_by_density(path, root as usize);
            counts.push((self.hits.rows() - empty[1]) as u32);
            self.cut_back(empty);
        }
        ration.apply(&mut counts, event, notes);
        for (&root, _) in roots.iter().zip(counts).filter(|&(_, count)| count != 0) {
            self.walk_by_density(path, root as usize);
        }
    }

    /// Follows all links from a root, or only the best ones if it is in a dense region.
    fn walk_by_density(&mut self, path: &mut Path, root: usize) {
        let before = self.rows();
        if self.has_many_siblings(root) || !self.walk_all_links(path, root, self.walk.dense_steps) {
            self.cut_back(before);
            self.walk_best_links(path, root);
        }
    }

    /// Returns the rows of the candidates and of their hits.
    fn rows(&self) -> [usize; 2] {
        [self.candidates.rows(), self.hits.rows()]
    }

    fn cut_back(&mut self, [candidates, hits]: [usize; 2]) {
        self.candidates.set_rows(candidates);
        self.hits.set_rows(hits);
    }

    /// Returns false if there are more than `most_steps` links to follow.
    #[inline(always)]
    fn walk_all_links(&mut self, path: &mut Path, root: usize, most_steps: u32) -> bool {
        self.steps_left = most_steps;
        let start = self.begin_path(path, root);
        self.go_inwards(path, start, root, TRIPLET)
    }

    fn walk_best_links(&mut self, path: &mut Path, root: usize) {
        let mut start = self.begin_path(path, root);
        let mut outer = root;
        for n_layers in TRIPLET..=self.walk.max_layers {
            let Some(cell) = self.best_link(outer) else { return };
            start = self.extend_path(path, start, cell, n_layers);
            outer = cell;
        }
    }

    /// Makes the path of the root alone, and returns its start.
    #[inline(always)]
    fn begin_path(&self, path: &mut Path, root: usize) -> usize {
        let Self { cells, killed, .. } = *self;
        path.last_point = cells.outer[root];
        let start = self.add_layer(path, path.point.len(), cells.outer[root], NONE, killed.outer_overlap[root]);
        self.add_layer(path, start, cells.inner[root], root as u32, killed.inner_overlap[root])
    }

    /// Extends the path to `n_layers` by a cell, and writes it if it is a candidate. Returns the path's new start.
    #[inline(always)]
    fn extend_path(&mut self, path: &mut Path, start: usize, cell: usize, n_layers: u32) -> usize {
        let start = self.add_layer(path, start, self.cells.inner[cell], cell as u32, self.killed.inner_overlap[cell]);
        if self.is_candidate(cell, path.last_point, n_layers) {
            let (first, n_hits) = (self.hits.rows() as u32, (path.point.len() - start) as u32);
            self.candidates.push(Candidate { first, n_hits, n_layers });
            self.hits.point.extend_from_slice(&path.point[start..]);
            self.hits.cell.extend_from_slice(&path.cell[start..]);
        }
        start
    }

    /// Fills [`Scratch::continued`]. Each pass over the links counts one more cell outwards.
    #[inline(always)]
    fn mark_continued(&self, continued: &mut Vec<u32>) {
        let is_dead = &self.killed.is_dead[..];
        continued.clear();
        continued.resize(self.cells.rows(), 0);
        for level in 0..=self.walk.fall_back {
            for (&inner, &outer) in self.links.cell.iter().zip(&self.links.outer) {
                let goes_on = (is_dead[outer as usize] == 0) & (continued[outer as usize] >= level);
                continued[inner as usize] = continued[inner as usize].max(u32::from(goes_on) * (level + 1));
            }
        }
    }

    /// Puts a point and its overlap hit, if any, before `start` in order of radius. Returns the path's new start.
    #[inline(always)]
    fn add_layer(&self, path: &mut Path, start: usize, point: u32, cell: u32, overlap: u32) -> usize {
        if overlap == NONE {
            (path.point[start - 1], path.cell[start - 1]) = (point, cell);
            return start - 1;
        }
        let is_inside = usize::from(self.points.r[overlap as usize] < self.points.r[point as usize]);
        (path.point[start - 2 + is_inside], path.cell[start - 2 + is_inside]) = (point, cell);
        (path.point[start - 1 - is_inside], path.cell[start - 1 - is_inside]) = (overlap, NONE);
        start - 2
    }

    /// Extends the path to `n_layers` by each cell that is linked inside `outer`, and goes on from there.
    ///
    /// Returns false if that needs more steps than are left.
    fn go_inwards(&mut self, path: &mut Path, start: usize, outer: usize, n_layers: u32) -> bool {
        let (cells, links) = (self.cells, self.links);
        let Some(steps_left) = self.steps_left.checked_sub(cells.links[outer]) else { return false };
        self.steps_left = steps_left;
        for &cell in &links.cell[cells.first_link[outer] as usize..][..cells.links[outer] as usize] {
            let row = cell as usize;
            if self.killed.is_dead[row] != 0 {
                continue;
            }
            let start = self.extend_path(path, start, row, n_layers);
            let goes_on = cells.links[row] != 0 && n_layers < self.walk.max_layers;
            if goes_on && !self.go_inwards(path, start, row, n_layers + 1) {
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
            || n_layers > TRIPLET
            || points_at_hole(self.walk, rz(self.cells.inner[innermost]), rz(last_point))
    }
}
