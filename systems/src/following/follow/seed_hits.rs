//! What the search for triplets reads of the hits, as columns from which it loads whole blocks.

use std::ops::Range;

use fearless_simd::prelude::*;
use glam::Vec3Swizzles;

use super::grid::{Grid, GridHit};
use super::layer_links::LayerLinks;
use crate::physics::kalman::Medium;
use crate::physics::lanes::{Floats, LANES, Permutation, Words, gather_fours};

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

/// The hits of the grid, in its order.
#[derive(Default)]
pub(super) struct SeedColumns {
    /// These have a block of spare room on either side, so that a load can put any hit into any lane.
    values: [Vec<f32>; TOP_VALUES],
    /// These have a block of spare room after the hits.
    pub phi: Vec<i32>,
    /// x, y, z and r again, for reading hits that are far apart.
    places: Vec<[f32; 4]>,
}

/// Top hits that are searched at once.
pub(super) struct TopBlock<S: Simd> {
    pub hits: TopHits<S>,
    /// Their numbers in the grid.
    pub numbers: Words<S>,
    pub count: usize,
}

impl SeedColumns {
    /// Leaves out the hits that no link leads to.
    pub fn fill(&mut self, medium: &Medium, grid: &Grid, links: &LayerLinks) {
        self.values.iter_mut().for_each(|column| column.resize(grid.hits.len() + 2 * LANES, 0.0));
        self.phi.resize(grid.hits.len() + LANES, 0);
        self.places.resize(grid.hits.len(), [0.0; 4]);
        let linked = medium.surfaces.iter().zip(&links.ranges).filter(|(_, links)| links.first < links.end);
        for number in linked.flat_map(|(surface, _)| grid.hits_on(surface)) {
            let hit = SeedHit::new(medium, &grid.hits[number]);
            self.phi[number] = hit.phi;
            self.places[number] = [hit.x, hit.y, hit.z, hit.r];
            for (column, value) in self.values.iter_mut().zip(hit.values()) {
                column[LANES + number] = value;
            }
        }
    }

    #[inline(always)]
    pub fn z_and_r(&self) -> [&[f32]; 2] {
        [&self.values[2][LANES..], &self.values[3][LANES..]]
    }

    /// The places of a block of hits. A number past the last hit gives that one's.
    #[inline(always)]
    pub fn places<S: Simd>(&self, numbers: Words<S>) -> Places<S> {
        let [x, y, z, r] = gather_fours(&self.places, numbers);
        Places { x, y, z, r }
    }

    /// Takes up to `width` hits from `run`, and from the `later_runs` when that is used up.
    #[inline(always)]
    pub fn take_block<S: Simd>(
        &self,
        simd: S,
        run: &mut Range<usize>,
        later_runs: &mut impl Iterator<Item = Range<usize>>,
        width: usize,
    ) -> TopBlock<S> {
        let lanes = Words::from_fn(simd, |lane| lane as u32);
        let mut blocks = [Floats::splat(simd, 0.0); TOP_VALUES];
        let mut numbers = lanes;
        let mut count = 0;
        loop {
            // Loading from `count` hits before the run puts its first hit into the first free lane.
            let start = LANES + run.start - count;
            let is_free = lanes.simd_ge(count as u32);
            numbers = is_free.select(lanes + start as u32 - LANES as u32, numbers);
            for (block, column) in blocks.iter_mut().zip(&self.values) {
                *block = is_free.select(Floats::from_slice(simd, &column[start..start + LANES]), *block);
            }
            let taken = (run.end - run.start).min(width - count);
            run.start += taken;
            count += taken;
            let Some(next) = (count < width).then(|| later_runs.next()).flatten() else { break };
            *run = next;
        }
        TopBlock { hits: TopHits::new(blocks), numbers, count }
    }
}
