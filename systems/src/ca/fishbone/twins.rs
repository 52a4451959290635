//! Finds the second hit that a cell's track leaves where modules overlap.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use glam::Vec2;
use helixa_core::hits::Hits;

use super::{FishboneCleaner, Killed};
use crate::ca::hit_index::azimuth::window;
use crate::ca::hit_index::{PhiBins, Points};
use crate::ca::links::Cells;
use crate::physics::lanes::{self, LANES};
use crate::prelude::*;

/// Two hits closer than this along the track, in mm, are on one module.
const MIN_SEPARATION_MM: f32 = 0.2;

#[derive(Default)]
pub(super) struct Scratch {
    /// The cells whose twins are looked for, at one of their ends.
    cells: Vec<u32>,
}

/// A track where it crosses a point.
struct Passage {
    point: usize,
    tangent: Vec2,
    curvature: f32,
    slope: f32,
}

pub(super) struct Search<'a> {
    pub rules: &'a FishboneCleaner,
    pub hits: &'a Hits,
    pub points: &'a Points,
    pub bins: &'a PhiBins,
}

impl Search<'_> {
    /// Fills in the twins of the living cells.
    pub fn run(&self, cells: &Cells, scratch: &mut Scratch, killed: &mut Killed, notes: &mut Notes) {
        for (is_outer, twins) in [(false, &mut killed.inner_twin), (true, &mut killed.outer_twin)] {
            for event in 0..cells.events() {
                let is_wanted = |cell: usize| (killed.is_dead[cell] == 0) & (!is_outer | (cells.links[cell] != 0));
                lanes::filter(&mut scratch.cells, cells.event(event), is_wanted);
                let first_key = event * self.rules.layers.len();
                dispatch!(Level::new(), simd => for block in scratch.cells.chunks(LANES) {
                    let [x, y, curvature, slope] = self.passages(simd, cells, block, is_outer);
                    let ends = if is_outer { &cells.outer } else { &cells.inner };
                    for (lane, &cell) in (0..LANES).zip(block) {
                        let (point, tangent) = (ends[cell as usize] as usize, Vec2::new(x[lane], y[lane]));
                        let passage = Passage { point, tangent, curvature: curvature[lane], slope: slope[lane] };
                        twins[cell as usize] = self.twin(simd, &passage, first_key, notes);
                    }
                });
            }
        }
    }

    /// The tangent's x and y, the curvature and the slope, on the circle through a cell and the beam.
    #[inline(always)]
    fn passages<S: Simd>(&self, simd: S, cells: &Cells, block: &[u32], is_outer: bool) -> [[f32; LANES]; 4] {
        let (points, mut gathered) = (self.points, [[1.0; LANES]; 6]);
        for (lane, &cell) in (0..LANES).zip(block) {
            let (inner, outer) = (cells.inner[cell as usize] as usize, cells.outer[cell as usize] as usize);
            let (dz, radii) = (points.z[outer] - points.z[inner], points.r[inner] * points.r[outer]);
            let own = [points.x[inner], points.y[inner], points.x[outer], points.y[outer], dz, radii];
            gathered.iter_mut().zip(own).for_each(|(column, value)| column[lane] = value);
        }
        let [from_x, from_y, to_x, to_y, dz, radii] = lanes::blocks(simd, &gathered);
        let (x, y) = (to_x - from_x, to_y - from_y);
        let (inverse, sin) = (1.0 / (x * x + y * y).sqrt(), (to_x * from_y - to_y * from_x) / radii);
        let (along, left) = ((1.0 - sin * sin).max(0.0).sqrt() * inverse, if is_outer { -sin } else { sin } * inverse);
        [
            (along * x - left * y).to_array(),
            (along * y + left * x).to_array(),
            (sin * inverse * 2.0).to_array(),
            (dz * inverse).to_array(),
        ]
    }

    #[inline(always)]
    fn twin<S: Simd>(&self, simd: S, passage: &Passage, first_key: usize, notes: &mut Notes) -> u32 {
        let (&Passage { point, tangent, curvature, slope }, points) = (passage, self.points);
        let (x, y, z) = (&points.x[..], &points.y[..points.x.len()], &points.z[..points.x.len()]);
        let reach = self.rules.layers[points.layer_key[point] as usize - first_key].reach;
        let limit = self.rules.fishbone.max_twin_distance2;
        let (mut best, mut least) = (NONE, self.rules.fishbone.max_twin_chi2);
        let [mut run, mut rest] = window(self.bins, points.layer_key[point], points.phi[point], reach);
        if !self.rules.allowance.covers(notes, points, point, run.len() + rest.len()) {
            return NONE;
        }
        loop {
            let (dx, dy, dz) = (
                lanes::load(simd, x, run.start) - x[point],
                lanes::load(simd, y, run.start) - y[point],
                lanes::load(simd, z, run.start) - z[point],
            );
            let along = dx.mul_add(tangent.x, dy * tangent.y);
            let aside = (along * along).mul_add(0.5 * curvature, dy.mul_sub(tangent.x, dx * tangent.y));
            let (above, path2) = (along.mul_add(-slope, dz), dz.mul_add(dz, along * along));
            let is_close = (aside * aside).simd_le(limit) & (above * above).simd_le(limit * (1.0 + slope * slope));
            let close = lanes::first_bits(is_close & path2.simd_gt(MIN_SEPARATION_MM.powi(2)), run.end - run.start);
            if close != 0 {
                let (aside, above, path2) = (aside.to_array(), above.to_array(), path2.to_array());
                for lane in lanes::set_bits(close) {
                    if let Some(chi2) = self.chi2(passage, run.start + lane, [aside[lane], above[lane], path2[lane]])
                        && chi2 < least
                    {
                        (best, least) = ((run.start + lane) as u32, chi2);
                    }
                }
            }
            run.start += LANES;
            if run.start >= run.end {
                if rest.is_empty() {
                    return best;
                }
                run = std::mem::take(&mut rest);
            }
        }
    }

    /// `None` if both points are on one module.
    fn chi2(&self, passage: &Passage, other: usize, [aside, above, path2]: [f32; 3]) -> Option<f32> {
        let (hits, slope2) = (self.hits, passage.slope * passage.slope);
        let (hit, other_hit) = (self.points.source[passage.point] as usize, self.points.source[other] as usize);
        let variance = |sigma: &[f32]| sigma[hit].powi(2) + sigma[other_hit].powi(2);
        let drift = self.rules.fishbone.twin_angle2 * path2;
        let v_in_z2 = if self.rules.layers[usize::from(hits.layer[hit])].is_barrel != 0 { 1.0 } else { slope2 };
        let chi2 = aside * aside / (variance(&hits.sigma_u) + drift)
            + above * above / (variance(&hits.sigma_v) * v_in_z2 + drift * (1.0 + slope2));
        (hits.module[hit] != hits.module[other_hit] || hits.module[hit] == NONE).then_some(chi2)
    }
}
