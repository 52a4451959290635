//! What the search for triplets reads of the hits, as columns from which it loads whole blocks.

use std::ops::Range;

use fearless_simd::prelude::*;
use glam::Vec3Swizzles;

use super::grid::{Grid, GridHit};
use super::layer_links::LayerLinks;
use crate::physics::kalman::Medium;
use crate::physics::lanes::{Floats, LANES, Permutation, Words, gather};

/// Lengths are in mm from the beam.
#[derive(Clone, Copy)]
pub(super) struct SeedHit {
    pub x: f32,
    pub y: f32,
    pub z: f32,
    pub r: f32,
    /// The variance across a track, for which that along the sensor's axis u stands, and that of skew strips.
    pub var_across: f32,
    /// The parts of the variance along the sensor's axis v that lie in z and in radius.
    pub var_z: f32,
    pub var_r: f32,
    /// The azimuth in integer units.
    pub phi: i32,
    pub surface: usize,
}

/// The number of a hit's values that [`TopHits`] holds.
const TOP_VALUES: usize = 7;

impl SeedHit {
    #[inline(always)]
    pub fn new(medium: &Medium, hit: &GridHit) -> Self {
        let surface = usize::from(hit.surface);
        let skew_error = medium.surfaces[surface].skew_error;
        let [x, y, z] = hit.position().to_array();
        let [u, v] = hit.measurement.axes;
        let var_across = u.length_squared() + skew_error * skew_error;
        let var_r = v.xy().length_squared();
        Self { x, y, z, r: hit.r, var_across, var_z: v.z * v.z, var_r, phi: hit.phi.into(), surface }
    }

    #[inline(always)]
    fn values(&self) -> [f32; TOP_VALUES] {
        [self.x, self.y, self.z, self.r, self.var_across, self.var_z, self.var_r]
    }
}

/// The positions of a block of hits.
#[derive(Clone, Copy)]
pub(super) struct Places<S: Simd> {
    pub x: Floats<S>,
    pub y: Floats<S>,
    pub z: Floats<S>,
    pub r: Floats<S>,
}

impl<S: Simd> Places<S> {
    #[inline(always)]
    pub fn minus(&self, hit: &SeedHit) -> [Floats<S>; 3] {
        [self.x - hit.x, self.y - hit.y, self.z - hit.z]
    }
}

/// A block of [`SeedHit`]s.
#[derive(Clone, Copy)]
pub(super) struct TopHits<S: Simd> {
    pub place: Places<S>,
    pub var_across: Floats<S>,
    pub var_z: Floats<S>,
    pub var_r: Floats<S>,
}

impl<S: Simd> TopHits<S> {
    #[inline(always)]
    fn new([x, y, z, r, var_across, var_z, var_r]: [Floats<S>; TOP_VALUES]) -> Self {
        Self { place: Places { x, y, z, r }, var_across, var_z, var_r }
    }

    /// The same hit in every lane.
    #[inline(always)]
    pub fn splat(simd: S, hit: &SeedHit) -> Self {
        let mut blocks = [Floats::splat(simd, 0.0); TOP_VALUES];
        for (block, value) in blocks.iter_mut().zip(hit.values()) {
            *block = Floats::splat(simd, value);
        }
        Self::new(blocks)
    }

    #[inline(always)]
    pub fn permuted(&self, order: Permutation<S>) -> Self {
        let Places { x, y, z, r } = self.place;
        let place = Places { x: order.of(x), y: order.of(y), z: order.of(z), r: order.of(r) };
        Self { place, var_across: order.of(self.var_across), var_z: order.of(self.var_z), var_r: order.of(self.var_r) }
    }
}

/// Some hits, with a block of spare room after them in every column.
#[derive(Default)]
pub(super) struct HitColumns {
    values: [Vec<f32>; TOP_VALUES],
}

impl HitColumns {
    fn make_room(&mut self, hits: usize) {
        for column in &mut self.values {
            column.resize(column.len().max(hits + LANES), 0.0);
        }
    }

    #[inline(always)]
    pub fn block<S: Simd>(&self, simd: S, start: usize) -> TopHits<S> {
        let mut blocks = [Floats::splat(simd, 0.0); TOP_VALUES];
        for (block, column) in blocks.iter_mut().zip(&self.values) {
            *block = Floats::from_slice(simd, &column[start..start + LANES]);
        }
        TopHits::new(blocks)
    }
}

/// The hits of the grid, in its order.
#[derive(Default)]
pub(super) struct SeedColumns {
    hits: HitColumns,
    pub phi: Vec<i32>,
}

impl SeedColumns {
    /// Leaves out the hits that no link leads to.
    pub fn fill(&mut self, medium: &Medium, grid: &Grid, links: &LayerLinks) {
        self.hits.make_room(grid.hits.len());
        self.phi.resize(grid.hits.len() + LANES, 0);
        let linked = medium.surfaces.iter().zip(&links.ranges).filter(|(_, links)| links.first < links.end);
        for number in linked.flat_map(|(surface, _)| grid.hits_on(surface)) {
            let hit = SeedHit::new(medium, &grid.hits[number]);
            self.phi[number] = hit.phi;
            for (column, value) in self.hits.values.iter_mut().zip(hit.values()) {
                column[number] = value;
            }
        }
    }

    #[inline(always)]
    pub fn z_and_r(&self) -> [&[f32]; 2] {
        [&self.hits.values[2], &self.hits.values[3]]
    }

    #[inline(always)]
    pub fn places<S: Simd>(&self, numbers: Words<S>) -> Places<S> {
        let [x, y, z, r, ..] = &self.hits.values;
        Places { x: gather(x, numbers), y: gather(y, numbers), z: gather(z, numbers), r: gather(r, numbers) }
    }
}

/// The hits in a window, joined so that they fill whole blocks.
#[derive(Default)]
pub(super) struct TopList {
    pub hits: HitColumns,
    /// Their numbers in the grid, with spare room after the first `count`.
    pub numbers: Vec<u32>,
    pub count: usize,
}

impl TopList {
    #[inline(always)]
    pub fn append<S: Simd>(&mut self, simd: S, all: &SeedColumns, run: Range<usize>) {
        let end = self.count + run.len();
        if self.numbers.len() < end + LANES {
            self.numbers.resize(end + LANES, 0);
            self.hits.make_room(end);
        }
        let lanes = Words::from_fn(simd, |lane| lane as u32);
        let (mut from, mut to) = (run.start, self.count);
        // Most runs are shorter than a block. Copying one even for an empty run leaves no branch to mispredict.
        loop {
            (lanes + from as u32).store_slice(&mut self.numbers[to..to + LANES]);
            for (column, source) in self.hits.values.iter_mut().zip(&all.hits.values) {
                Floats::from_slice(simd, &source[from..from + LANES]).store_slice(&mut column[to..to + LANES]);
            }
            from += LANES;
            to += LANES;
            if to >= end {
                break;
            }
        }
        self.count = end;
    }
}
