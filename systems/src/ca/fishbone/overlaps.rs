//! Finds the second hit that a cell's particle leaves in a layer where two modules overlap.
//!
//! The cell and the beam define a helix. It is followed from each of the cell's hits for the few mm to the neighbouring
//! modules, and the hit that agrees best with it is taken.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use glam::Vec2;
use helixa_core::hits::Hits;
use helixa_shaders::ca::fishbone::constants::MIN_SEPARATION_MM;

use super::{FishboneCleaner, Killed};
use crate::ca::hit_index::azimuth::find_window;
use crate::ca::hit_index::{PhiBins, Points};
use crate::ca::links::Cells;
use crate::physics::lanes::{self, LANES};
use crate::prelude::*;

#[derive(Default)]
pub(super) struct Scratch {
    /// The cells that are searched from.
    cells: Vec<u32>,
}

/// The state of a cell's track at one of its points.
struct TrackState {
    point: usize,
    /// The unit direction of flight in (x, y).
    tangent: Vec2,
    /// The curvature in 1/mm, positive for a clockwise turn.
    curvature: f32,
    /// The change in z per transverse length.
    slope: f32,
}

/// How far a hit is from the predicted track, in mm.
struct Residual {
    /// The residual in (x, y), to the left of the track.
    transverse: f32,
    z: f32,
    /// The squared length of the path from the first hit.
    path2: f32,
}

pub(super) struct Search<'a> {
    pub stage: &'a FishboneCleaner,
    pub hits: &'a Hits,
    pub points: &'a Points,
    pub bins: &'a PhiBins,
}

impl Search<'_> {
    /// Fills in the overlap hits of the living cells.
    pub fn run(&self, cells: &Cells, scratch: &mut Scratch, killed: &mut Killed, notes: &mut Notes) {
        for (is_outer, overlaps) in [(false, &mut killed.inner_overlap), (true, &mut killed.outer_overlap)] {
            for event in 0..cells.events() {
                let is_wanted = |cell: usize| (killed.is_dead[cell] == 0) & (!is_outer | (cells.links[cell] != 0));
                lanes::filter(&mut scratch.cells, cells.event(event), is_wanted);
                let first_key = event * self.stage.layers.len();
                dispatch!(Level::new(), simd => for block in scratch.cells.chunks(LANES) {
                    let [x, y, curvature, slope] = self.track_states(simd, cells, block, is_outer);
                    let ends = if is_outer { &cells.outer } else { &cells.inner };
                    for (lane, &cell) in (0..LANES).zip(block) {
                        let state = TrackState {
                            point: ends[cell as usize] as usize,
                            tangent: Vec2::new(x[lane], y[lane]),
                            curvature: curvature[lane],
                            slope: slope[lane],
                        };
                        overlaps[cell as usize] = self.find_overlap(simd, &state, first_key, notes);
                    }
                });
            }
        }
    }

    /// Returns the tangent's x and y, the curvature and the slope of each cell of a block, at its inner or outer hit.
    ///
    /// On a circle through the beam, the angle between a chord and the tangent at either end equals the angle dphi that
    /// the chord subtends at the beam. The curvature is 2 sin(dphi) over the chord's length.
    #[inline(always)]
    fn track_states<S: Simd>(&self, simd: S, cells: &Cells, block: &[u32], is_outer: bool) -> [[f32; LANES]; 4] {
        let points = self.points;
        let mut gathered = [[1.0; LANES]; 6];
        for (lane, &cell) in (0..LANES).zip(block) {
            let inner = cells.inner[cell as usize] as usize;
            let outer = cells.outer[cell as usize] as usize;
            let dz = points.z[outer] - points.z[inner];
            let radii = points.r[inner] * points.r[outer];
            let values = [points.x[inner], points.y[inner], points.x[outer], points.y[outer], dz, radii];
            gathered.iter_mut().zip(values).for_each(|(column, value)| column[lane] = value);
        }
        let [inner_x, inner_y, outer_x, outer_y, dz, radii] = lanes::blocks(simd, &gathered);
        let (dx, dy) = (outer_x - inner_x, outer_y - inner_y);
        let inverse_chord = 1.0 / (dx * dx + dy * dy).sqrt();
        let sin = (outer_x * inner_y - outer_y * inner_x) / radii;
        let along = (1.0 - sin * sin).max(0.0).sqrt() * inverse_chord;
        let left = if is_outer { -sin } else { sin } * inverse_chord;
        [
            (along * dx - left * dy).to_array(),
            (along * dy + left * dx).to_array(),
            (sin * inverse_chord * 2.0).to_array(),
            (dz * inverse_chord).to_array(),
        ]
    }

    /// Returns the point of the same layer that agrees best with the track, or [`NONE`] if none is good enough.
    ///
    /// Over so short a distance s along the tangent, the track is a parabola: it moves k s^2 / 2 to the right, for a
    /// curvature k, and by `slope` times s in z.
    #[inline(always)]
    fn find_overlap<S: Simd>(&self, simd: S, state: &TrackState, first_key: usize, notes: &mut Notes) -> u32 {
        let &TrackState { point, tangent, curvature, slope } = state;
        let points = self.points;
        let (x, y, z) = (&points.x[..], &points.y[..points.x.len()], &points.z[..points.x.len()]);
        let half_width = self.stage.layers[points.layer_key[point] as usize - first_key].half_width;
        let max_distance2 = self.stage.fishbone.max_overlap_distance2;
        let [mut run, mut wrapped] = find_window(self.bins, points.layer_key[point], points.phi[point], half_width);
        if run.len() + wrapped.len() > self.stage.fishbone.max_overlap_window as usize {
            notes.give_up_part(first_key / self.stage.layers.len(), self.stage.note);
            return NONE;
        }
        let mut best = NONE;
        let mut best_chi2 = self.stage.fishbone.max_overlap_chi2;
        loop {
            let dx = lanes::load(simd, x, run.start) - x[point];
            let dy = lanes::load(simd, y, run.start) - y[point];
            let dz = lanes::load(simd, z, run.start) - z[point];
            let along = dx.mul_add(tangent.x, dy * tangent.y);
            let transverse = (along * along).mul_add(0.5 * curvature, dy.mul_sub(tangent.x, dx * tangent.y));
            let in_z = along.mul_add(-slope, dz);
            let path2 = dz.mul_add(dz, along * along);
            let is_close = (transverse * transverse).simd_le(max_distance2)
                & (in_z * in_z).simd_le(max_distance2 * (1.0 + slope * slope));
            let is_separate = path2.simd_gt(MIN_SEPARATION_MM.powi(2));
            let close = lanes::first_bits(is_close & is_separate, run.end - run.start);
            if close != 0 {
                let (transverse, in_z, path2) = (transverse.to_array(), in_z.to_array(), path2.to_array());
                for lane in lanes::set_bits(close) {
                    let residual = Residual { transverse: transverse[lane], z: in_z[lane], path2: path2[lane] };
                    if let Some(chi2) = self.chi2(state, run.start + lane, residual)
                        && chi2 < best_chi2
                    {
                        best = (run.start + lane) as u32;
                        best_chi2 = chi2;
                    }
                }
            }
            run.start += LANES;
            if run.start >= run.end {
                if wrapped.is_empty() {
                    return best;
                }
                run = std::mem::take(&mut wrapped);
            }
        }
    }

    /// Returns the chi2 of the point `other` as a second hit, or `None` if it is on the same module as the first.
    ///
    /// Each residual has the errors of both hits, and that of the direction times the path. On a disk, a hit's error
    /// along v is radial, and the slope turns it into one in z.
    fn chi2(&self, state: &TrackState, other: usize, residual: Residual) -> Option<f32> {
        let hits = self.hits;
        let hit = self.points.source[state.point] as usize;
        let other_hit = self.points.source[other] as usize;
        let slope2 = state.slope * state.slope;
        let of_both_hits = |sigma: &[f32]| sigma[hit].powi(2) + sigma[other_hit].powi(2);
        let from_direction = self.stage.fishbone.overlap_angle2 * residual.path2;
        let z_per_v2 = if self.stage.layers[usize::from(hits.layer[hit])].is_barrel != 0 { 1.0 } else { slope2 };
        let transverse_variance = of_both_hits(&hits.sigma_u) + from_direction;
        let z_variance = of_both_hits(&hits.sigma_v) * z_per_v2 + from_direction * (1.0 + slope2);
        let chi2 =
            residual.transverse * residual.transverse / transverse_variance + residual.z * residual.z / z_variance;
        (hits.module[hit] != hits.module[other_hit] || hits.module[hit] == NONE).then_some(chi2)
    }
}
