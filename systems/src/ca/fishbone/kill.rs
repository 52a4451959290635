//! Finds the cells to kill, on the CPU.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x8, u32x8};
use helixa_core::hits::Hits;

use super::Fishbone;
use crate::ca::hit_index::Points;
use crate::ca::links::{Cells, CellsByHit, Links};
use crate::physics::lanes;
use crate::prelude::*;

/// Few hits have more cells than this.
const WIDTH: usize = 8;

#[derive(Default)]
pub(super) struct Scratch {
    /// From each cell's outer hit to its inner one, in x, y and z.
    pub steps: [Vec<f32>; 3],
    pub length2: Vec<f32>,
    /// The innermost point of each link.
    link_starts: Vec<u32>,
}

#[derive(Clone, Copy)]
pub(super) struct Rivals<'a> {
    pub rules: &'a Fishbone,
    pub hits: &'a Hits,
    pub points: &'a Points,
    pub cells: &'a Cells,
    pub by_hit: &'a CellsByHit,
    pub links: &'a Links,
}

impl Rivals<'_> {
    /// `may_test` is asked about each cell and its number of comparisons. A cell that it refuses is killed.
    pub fn kill(&self, scratch: &mut Scratch, is_dead: &mut [u32], mut may_test: impl FnMut(usize, usize) -> bool) {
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
        dispatch!(Level::new(), simd => for (cell, (is_dead, &outer)) in is_dead.iter_mut().zip(&cells.outer).enumerate() {
            let rivals = self.by_hit.cells(outer as usize);
            let links = if self.rules.kill_skips != 0 { self.links_of(&rivals) } else { 0..0 };
            if !may_test(cell, rivals.len() + links.len()) {
                *is_dead = 1;
                continue;
            }
            let is_skip = self.rules.kill_skips != 0 && self.is_skip(simd, scratch, cell, links);
            *is_dead = (is_skip | self.has_shorter_rival(simd, scratch, cell, &rivals)).into();
        });
    }

    /// The links of the cells that end on one hit are consecutive rows.
    #[inline(always)]
    fn links_of(&self, rivals: &Range<usize>) -> Range<usize> {
        let (cells, last) = (self.cells, rivals.end - 1);
        cells.first_link[rivals.start] as usize..(cells.first_link[last] + cells.links[last]) as usize
    }

    #[inline(always)]
    fn is_skip<S: Simd>(&self, simd: S, scratch: &Scratch, cell: usize, links: Range<usize>) -> bool {
        let (cells, Range { mut start, end }) = (self.cells, links);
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

    #[inline(always)]
    fn has_shorter_rival<S: Simd>(&self, simd: S, scratch: &Scratch, cell: usize, rivals: &Range<usize>) -> bool {
        let Scratch { steps: [x, y, z], length2, .. } = scratch;
        let ([own_x, own_y, own_z], own_length2) = ([x[cell], y[cell], z[cell]], length2[cell]);
        let mut start = rivals.start;
        while start < rivals.end {
            let [x, y, z, theirs2]: [f32x8<S>; 4] = [
                lanes::read(simd, x, start),
                lanes::read(simd, y, start),
                lanes::read(simd, z, start),
                lanes::read(simd, length2, start),
            ];
            // The cross product keeps its precision at small angles. The dot product would not.
            let [a, b, c] = [z * own_y - y * own_z, x * own_z - z * own_x, y * own_x - x * own_y];
            let is_parallel = (a * a + b * b + c * c).simd_le(theirs2 * (self.rules.max_sin2 * own_length2));
            let is_other = !u32x8::from_fn(simd, |lane| lane as u32).simd_eq(cell.wrapping_sub(start) as u32);
            let close = lanes::first_bits(is_parallel & is_other & theirs2.simd_le(own_length2), rivals.end - start);
            if lanes::set_bits(close).any(|lane| self.wins(start + lane, cell, length2)) {
                return true;
            }
            start += WIDTH;
        }
        false
    }

    /// Whether a parallel cell is the shorter, and begins on another module.
    pub fn wins(&self, rival: usize, cell: usize, length2: &[f32]) -> bool {
        let [own_hit, rival_hit] =
            [cell, rival].map(|cell| self.points.source[self.cells.inner[cell] as usize] as usize);
        let module = self.hits.module[own_hit];
        (length2[rival], rival_hit) < (length2[cell], own_hit)
            && (module != self.hits.module[rival_hit] || module == NONE)
    }
}
