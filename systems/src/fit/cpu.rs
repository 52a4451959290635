//! Gathers candidates into the lanes of the fit.

use glam::Vec3;
use helixa_core::detector::Modules;
use helixa_core::hits::Hits;

use super::broken_line::{self, Measurement};
use super::helix::{LANES, Real};
use super::{Fit, Fits, Rules};
use crate::hit_index::Points;

/// All that the fit reads of a point, in one cache line.
type Described = [Real; 2];

#[derive(Default)]
pub(super) struct Scratch {
    described: Vec<Described>,
    is_used: Vec<bool>,
    order: Vec<u32>,
    measurements: Vec<Measurement>,
}

pub(super) struct Source<'a> {
    pub rules: &'a Rules,
    pub modules: &'a Modules,
    pub hits: &'a Hits,
    pub points: &'a Points,
}

impl Source<'_> {
    /// Fits the `wanted` rows. No result depends on which other tracks share the lanes.
    pub fn fit_all<'p>(
        &self,
        wanted: impl Iterator<Item = usize>,
        points_of: impl Fn(usize) -> &'p [u32],
        scratch: &mut Scratch,
        fits: &mut Fits,
    ) {
        let fitted = |row: u32| {
            let points = points_of(row as usize);
            &points[..points.len().min(self.rules.fitting.max_hits as usize)]
        };
        scratch.order.clear();
        scratch.order.extend(wanted.map(|row| row as u32));
        // Tracks of one length waste no lane.
        scratch.order.sort_unstable_by_key(|&row| fitted(row).len());
        scratch.described.resize(self.points.source.len(), Described::default());
        scratch.is_used.clear();
        scratch.is_used.resize(self.points.source.len(), false);
        scratch.order.iter().flat_map(|&row| fitted(row)).for_each(|&point| scratch.is_used[point as usize] = true);
        for (point, _) in scratch.is_used.iter().enumerate().filter(|(_, is_used)| **is_used) {
            scratch.described[point] = self.describe(point);
        }
        for rows in scratch.order.chunks(LANES) {
            let tracks: [_; LANES] = std::array::from_fn(|lane| fitted(rows[lane.min(rows.len() - 1)]));
            scratch.measurements.clear();
            scratch
                .measurements
                .extend((0..tracks[LANES - 1].len()).map(|index| gather(&scratch.described, &tracks, index)));
            for ((&row, track), fit) in rows.iter().zip(tracks).zip(broken_line::fit(self.rules, &scratch.measurements))
            {
                fits.set(row as usize, Fit { ndof: 2 * track.len() as u32 - 5, ..fit });
            }
        }
    }

    fn describe(&self, point: usize) -> Described {
        let (points, hit) = (self.points, self.points.source[point] as usize);
        let layer = self.rules.layers[usize::from(self.hits.layer[hit])];
        let (module, modules) = (self.hits.module[hit], self.modules);
        let (u, v) = if module < self.rules.fitting.modules {
            let row = module as usize;
            (
                Vec3::new(modules.u_x[row], modules.u_y[row], modules.u_z[row]),
                Vec3::new(modules.v_x[row], modules.v_y[row], modules.v_z[row]),
            )
        } else {
            let outward = Vec3::new(points.x[point], points.y[point], 0.0) / points.r[point];
            (Vec3::Z.cross(outward), if layer.is_barrel != 0 { Vec3::Z } else { outward })
        };
        let (var_u, var_v) = (self.hits.sigma_u[hit].powi(2), self.hits.sigma_v[hit].powi(2));
        [
            Real::from([
                points.x[point],
                points.y[point],
                points.r[point],
                points.z[point],
                var_u,
                var_v,
                layer.material,
                0.0,
            ]),
            Real::from([u.x, u.y, u.z, v.x, v.y, v.z, 0.0, 0.0]),
        ]
    }
}

/// The hit at `index` of each track.
fn gather(described: &[Described], tracks: &[&[u32]; LANES], index: usize) -> Measurement {
    let points = tracks.map(|track| &described[track[index.min(track.len() - 1)] as usize]);
    let [x, y, r, z, var_u, var_v, material, _] = Real::transpose(points.map(|point| point[0]));
    let [u_x, u_y, u_z, v_x, v_y, v_z, ..] = Real::transpose(points.map(|point| point[1]));
    let counts = Real::from(tracks.map(|track| f32::from(u8::from(index < track.len()))));
    Measurement { counts, xy: [x, y], rz: [r, z], u: [u_x, u_y, u_z], v: [v_x, v_y, v_z], var_u, var_v, material }
}
