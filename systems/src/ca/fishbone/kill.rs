//! Finds the cells to kill, on the CPU. A cell is compared with its siblings, the cells that share its outer hit.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x8, u32x8};
use helixa_core::hits::Hits;

use super::{Fishbone, TESTS_PER_UNIT};
use crate::ca::hit_index::Points;
use crate::ca::links::{Cells, CellsByHit, Links};
use crate::physics::lanes;
use crate::prelude::*;

/// The cells in one SIMD block. Few hits have more cells than this.
const WIDTH: usize = 8;

#[derive(Default)]
pub(super) struct Scratch {
    /// The x, y and z of the step from each cell's outer hit to its inner one.
    pub steps: [Vec<f32>; 3],
    pub length2: Vec<f32>,
    /// The innermost point of each link.
    link_starts: Vec<u32>,
}

#[derive(Clone, Copy)]
pub(super) struct Comparison<'a> {
    pub rules: &'a Fishbone,
    pub hits: &'a Hits,
    pub points: &'a Points,
    pub cells: &'a Cells,
    pub by_hit: &'a CellsByHit,
    pub links: &'a Links,
}

impl Comparison<'_> {
    /// Fills in `is_dead`. `most_tests` is the work limit: it gives the most comparisons for a cell of an event, and is
    /// asked only if a cell needs many. A cell that needs more stays alive.
    pub fn kill(&self, scratch: &mut Scratch, is_dead: &mut [u32], mut most_tests: impl FnMut(usize) -> usize) {
        let Self { points, cells, .. } = self;
        for (steps, column) in scratch.steps.iter_mut().zip([&points.x[..], &points.y, &points.z]) {
            steps.clear();
            let ends = cells.inner.iter().zip(&cells.outer);
            steps.extend(ends.map(|(&inner, &outer)| column[inner as usize] - column[outer as usize]));
        }
        let [x, y, z] = &scratch.steps;
        scratch.length2.clear();
        scratch.length2.extend(x.iter().zip(y).zip(z).map(|((x, y), z)| x * x + y * y + z * z));
        scratch.link_starts.clear();
        scratch.link_starts.extend(self.links.cell.iter().map(|&cell| cells.inner[cell as usize]));
        for event in 0..cells.events() {
            let rows = cells.event(event);
            let mut most = None;
            let verdicts = is_dead[rows.clone()].iter_mut().zip(&cells.outer[rows.clone()]).zip(rows);
            dispatch!(Level::new(), simd => for ((is_dead, &outer), cell) in verdicts {
                let (siblings, links) = self.rivals(outer);
                let tests = siblings.len() + links.len();
                if tests >= TESTS_PER_UNIT as usize && tests > *most.get_or_insert_with(|| most_tests(event)) {
                    continue;
                }
                let skips = self.rules.kill_skips != 0 && self.skips_a_hit(simd, scratch, cell, links);
                *is_dead = (skips | self.has_shorter_parallel(simd, scratch, cell, &siblings)).into();
            });
        }
    }

    /// Lists the number of comparisons that each cell of an event needs.
    pub fn tests(&self, event: usize) -> impl Iterator<Item = usize> {
        let rivals = self.cells.outer[self.cells.event(event)].iter().map(|&outer| self.rivals(outer));
        rivals.map(|(siblings, links)| siblings.len() + links.len())
    }

    /// Returns the cells and the links with which a cell that ends on the point `outer` is compared.
    #[inline(always)]
    fn rivals(&self, outer: u32) -> (Range<usize>, Range<usize>) {
        let siblings = self.by_hit.cells(outer as usize);
        let links = if self.rules.kill_skips != 0 { self.links_of(&siblings) } else { 0..0 };
        (siblings, links)
    }

    /// Returns the links of all the cells that end on one hit, which are consecutive rows.
    #[inline(always)]
    fn links_of(&self, siblings: &Range<usize>) -> Range<usize> {
        let (cells, last) = (self.cells, siblings.end - 1);
        cells.first_link[siblings.start] as usize..(cells.first_link[last] + cells.links[last]) as usize
    }

    /// Tells whether one of the siblings' `links` begins on the cell's inner hit, and so has a hit between its two.
    #[inline(always)]
    fn skips_a_hit<S: Simd>(&self, simd: S, scratch: &Scratch, cell: usize, links: Range<usize>) -> bool {
        let cells = self.cells;
        let Range { mut start, end } = links;
        let mut found = 0;
        loop {
            let starts: u32x8<S> = lanes::read(simd, &scratch.link_starts, start);
            found |= lanes::first_bits(starts.simd_eq(cells.inner[cell]), end - start);
            start += WIDTH;
            if start >= end {
                return found != 0;
            }
        }
    }

    /// Tells whether a sibling is parallel to the cell and kills it (Bocci et al., Front. Big Data 3, 2020).
    ///
    /// Two steps a and b are parallel if |a x b|^2 <= sin^2(`max_angle`) |a|^2 |b|^2. Patatrack tests the dot product,
    /// but the cross product keeps its precision at small angles.
    #[inline(always)]
    fn has_shorter_parallel<S: Simd>(&self, simd: S, scratch: &Scratch, cell: usize, siblings: &Range<usize>) -> bool {
        let Scratch { steps: [x, y, z], length2, .. } = scratch;
        let [cell_x, cell_y, cell_z] = [x[cell], y[cell], z[cell]];
        let cell_length2 = length2[cell];
        let mut start = siblings.start;
        while start < siblings.end {
            let [x, y, z, other_length2]: [f32x8<S>; 4] = [
                lanes::read(simd, x, start),
                lanes::read(simd, y, start),
                lanes::read(simd, z, start),
                lanes::read(simd, length2, start),
            ];
            let [a, b, c] = [z * cell_y - y * cell_z, x * cell_z - z * cell_x, y * cell_x - x * cell_y];
            let is_parallel = (a * a + b * b + c * c).simd_le(other_length2 * (self.rules.max_sin2 * cell_length2));
            let is_other = !u32x8::from_fn(simd, |lane| lane as u32).simd_eq(cell.wrapping_sub(start) as u32);
            let close =
                lanes::first_bits(is_parallel & is_other & other_length2.simd_le(cell_length2), siblings.end - start);
            if lanes::set_bits(close).any(|lane| self.kills(start + lane, cell, length2)) {
                return true;
            }
            start += WIDTH;
        }
        false
    }

    /// Tells whether `other` kills a `cell` that is parallel to it. It must be the shorter, and begin on another
    /// module, since two hits on one module are two particles.
    pub fn kills(&self, other: usize, cell: usize, length2: &[f32]) -> bool {
        let [hit, other_hit] = [cell, other].map(|cell| self.points.source[self.cells.inner[cell] as usize] as usize);
        let module = self.hits.module[hit];
        (length2[other], other_hit) < (length2[cell], hit) && (module != self.hits.module[other_hit] || module == NONE)
    }
}
