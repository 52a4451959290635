//! Gathers candidates into the lanes of the fit.

use glam::Vec3;
use helixa_core::detector::Modules;
use helixa_core::hits::Hits;

use super::broken_line::{self, Measurement};
use super::helix::{LANES, Real};
use super::{Fit, Fits, Rules};
use crate::hit_index::Points;

#[derive(Default)]
pub(super) struct Scratch {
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
        for rows in scratch.order.chunks(LANES) {
            let tracks: [_; LANES] = std::array::from_fn(|lane| fitted(rows[lane.min(rows.len() - 1)]));
            scratch.measurements.clear();
            scratch.measurements.resize(tracks[LANES - 1].len(), Measurement::default());
            for (index, measurement) in scratch.measurements.iter_mut().enumerate() {
                for (lane, track) in tracks.iter().enumerate() {
                    self.load(measurement, lane, track[index.min(track.len() - 1)] as usize, index < track.len());
                }
            }
            for ((&row, track), fit) in rows.iter().zip(tracks).zip(broken_line::fit(self.rules, &scratch.measurements))
            {
                fits.set(row as usize, Fit { ndof: 2 * track.len() as u32 - 5, ..fit });
            }
        }
    }

    #[inline]
    fn load(&self, into: &mut Measurement, lane: usize, point: usize, counts: bool) {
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
        let put = |column: &mut Real, value: f32| column.as_mut_array()[lane] = value;
        for axis in 0..3 {
            put(&mut into.u[axis], u[axis]);
            put(&mut into.v[axis], v[axis]);
        }
        put(&mut into.counts, u8::from(counts).into());
        put(&mut into.xy[0], points.x[point]);
        put(&mut into.xy[1], points.y[point]);
        put(&mut into.rz[0], points.r[point]);
        put(&mut into.rz[1], points.z[point]);
        put(&mut into.var_u, self.hits.sigma_u[hit].powi(2));
        put(&mut into.var_v, self.hits.sigma_v[hit].powi(2));
        put(&mut into.material, layer.material);
    }
}
