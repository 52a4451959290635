//! Finds the second hit that a cell's track leaves where modules overlap.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use glam::Vec2;
use helixa_core::hits::Hits;

use super::{Killed, Rules};
use crate::hit_index::azimuth::window;
use crate::hit_index::{PhiBins, Points};
use crate::lanes::{self, LANES};
use crate::links::Cells;
use crate::prelude::*;

/// Two hits closer than this along the track, in mm, are on one module.
const MIN_SEPARATION_MM: f32 = 0.2;

/// The points' x, y and z, long enough for a whole block at any row.
#[derive(Default)]
pub(super) struct Padded([Vec<f32>; 3]);

/// A track where it crosses a point.
struct Passage {
    point: usize,
    tangent: Vec2,
    curvature: f32,
    slope: f32,
}

pub(super) struct Search<'a> {
    pub rules: &'a Rules,
    pub hits: &'a Hits,
    pub points: &'a Points,
    pub bins: &'a PhiBins,
}

impl Search<'_> {
    /// Fills in the twins of the living cells.
    pub fn run(&self, cells: &Cells, padded: &mut Padded, killed: &mut Killed) {
        for (padded, column) in padded.0.iter_mut().zip([&self.points.x, &self.points.y, &self.points.z]) {
            lanes::pad(padded, column.iter().copied());
        }
        dispatch!(Level::new(), simd => for cell in 0..cells.rows() {
            if killed.is_dead[cell] == 0 {
                let [inner, outer] = self.passages(cells.inner[cell] as usize, cells.outer[cell] as usize);
                killed.inner_twin[cell] = self.twin(simd, padded, &inner);
                killed.outer_twin[cell] = self.twin(simd, padded, &outer);
            }
        });
    }

    /// On the circle through both points and the beam.
    #[inline(always)]
    fn passages(&self, inner: usize, outer: usize) -> [Passage; 2] {
        let points = self.points;
        let (from, to) = (Vec2::new(points.x[inner], points.y[inner]), Vec2::new(points.x[outer], points.y[outer]));
        let (chord, inverse) = (to - from, 1.0 / (to - from).length());
        let sin = to.perp_dot(from) / (points.r[inner] * points.r[outer]);
        let (along, left) = ((1.0 - sin * sin).max(0.0).sqrt() * chord * inverse, sin * chord.perp() * inverse);
        let (curvature, slope) = (2.0 * sin * inverse, (points.z[outer] - points.z[inner]) * inverse);
        [
            Passage { point: inner, tangent: along + left, curvature, slope },
            Passage { point: outer, tangent: along - left, curvature, slope },
        ]
    }

    #[inline(always)]
    fn twin<S: Simd>(&self, simd: S, Padded([x, y, z]): &Padded, passage: &Passage) -> u32 {
        let (&Passage { point, tangent, curvature, slope }, points) = (passage, self.points);
        let reach = self.rules.layers[usize::from(self.hits.layer[points.source[point] as usize])].reach;
        let limit = self.rules.fishbone.max_twin_distance2;
        let (mut best, mut least) = (NONE, self.rules.fishbone.max_twin_chi2);
        for run in window(self.bins, points.layer_key[point], points.phi[point], reach) {
            let mut start = run.start;
            while start < run.end {
                let (dx, dy, dz) = (
                    lanes::load(simd, x, start) - x[point],
                    lanes::load(simd, y, start) - y[point],
                    lanes::load(simd, z, start) - z[point],
                );
                let along = dx * tangent.x + dy * tangent.y;
                let (aside, above) =
                    (dy * tangent.x - dx * tangent.y + along * along * (0.5 * curvature), dz - along * slope);
                let path2 = along * along + dz * dz;
                let is_close = (aside * aside).simd_le(limit) & (above * above).simd_le(limit * (1.0 + slope * slope));
                let mut close = lanes::first_bits(is_close & path2.simd_gt(MIN_SEPARATION_MM.powi(2)), run.end - start);
                while close != 0 {
                    let lane = close.trailing_zeros() as usize;
                    if let Some(chi2) = self.chi2(passage, start + lane, [aside[lane], above[lane], path2[lane]])
                        && chi2 < least
                    {
                        (best, least) = ((start + lane) as u32, chi2);
                    }
                    close &= close - 1;
                }
                start += LANES;
            }
        }
        best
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
