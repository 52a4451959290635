//! Groups the candidates by their number of hits, and fits each group in SIMD blocks.

use fearless_simd::{Level, dispatch};
use glam::{Vec2, Vec3};
use helixa_core::detector::Modules;
use helixa_core::hits::Hits;
use helixa_shaders::ca::fit::constants::HELIX_PARAMETERS;
use helixa_shaders::ca::fit::field::relative_field;

use super::broken_line::{self, PLAIN_VALUES, VALUES_PER_HIT};
use super::{FitModel, Fits};
use crate::ca::hit_index::Points;
use crate::physics::lanes::{self, LANES};

#[derive(Default)]
pub(super) struct Scratch {
    /// What the fit reads of each point. It is computed once, however many candidates share the point.
    by_point: Vec<[f32; VALUES_PER_HIT]>,
    is_used: Vec<bool>,
    used: Vec<u32>,
    /// The candidates, listed by their number of hits, so that all lanes of a block finish together.
    by_length: Vec<Vec<u32>>,
    measurements: Vec<[[f32; LANES]; VALUES_PER_HIT]>,
}

pub(super) struct Source<'a> {
    pub model: &'a FitModel,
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
            &points[..points.len().min(self.model.fitting.max_hits as usize)]
        };
        let Scratch { by_point, is_used, used, by_length, measurements } = scratch;
        by_length.iter_mut().for_each(Vec::clear);
        is_used.clear();
        is_used.resize(self.points.source.len(), false);
        for row in wanted.map(|row| row as u32) {
            let points = fitted(row);
            points.iter().for_each(|&point| is_used[point as usize] = true);
            if by_length.len() <= points.len() {
                by_length.resize(points.len() + 1, Vec::new());
            }
            by_length[points.len()].push(row);
        }
        by_point.resize(by_point.len().max(is_used.len()), [0.0; VALUES_PER_HIT]);
        lanes::filter(used, 0..is_used.len(), |point| is_used[point]);
        used.iter().for_each(|&point| by_point[point as usize] = self.load_measurement(point as usize));
        for (length, rows) in by_length.iter().enumerate() {
            measurements.resize(measurements.len().max(length), [[0.0; LANES]; VALUES_PER_HIT]);
            for rows in rows.chunks(LANES) {
                let tracks: [_; LANES] = std::array::from_fn(|lane| fitted(rows[lane.min(rows.len() - 1)]));
                let block = &mut measurements[..length];
                let results = if self.model.is_detailed {
                    gather::<VALUES_PER_HIT>(by_point, &tracks, block);
                    dispatch!(Level::new(), simd => broken_line::fit::<_, true>(simd, self.model, block))
                } else {
                    gather::<PLAIN_VALUES>(by_point, &tracks, block);
                    dispatch!(Level::new(), simd => broken_line::fit::<_, false>(simd, self.model, block))
                };
                store(fits, rows, &results, 2 * length as u32 - HELIX_PARAMETERS);
            }
        }
    }

    /// Returns a point's values in the order of the fit's `Measurement`.
    ///
    /// A hit without a module gets the axes of an ideal barrel or disk.
    #[inline]
    fn load_measurement(&self, point: usize) -> [f32; VALUES_PER_HIT] {
        let (points, hit) = (self.points, self.points.source[point] as usize);
        let layer = self.model.layers[usize::from(self.hits.layer[hit])];
        let (module, modules) = (self.hits.module[hit], self.modules);
        let (u, v) = if module < self.model.fitting.modules {
            let row = module as usize;
            (
                Vec3::new(modules.u_x[row], modules.u_y[row], modules.u_z[row]),
                Vec3::new(modules.v_x[row], modules.v_y[row], modules.v_z[row]),
            )
        } else {
            let outward = Vec3::new(points.x[point], points.y[point], 0.0) / points.r[point];
            (Vec3::Z.cross(outward), if layer.is_barrel != 0 { Vec3::Z } else { outward })
        };
        let var_u = self.hits.sigma_u[hit].powi(2) + points.spread_u[point].powi(2);
        let var_v = self.hits.sigma_v[hit].powi(2) + points.spread_v[point].powi(2);
        let (x, y, r, z) = (points.x[point], points.y[point], points.r[point], points.z[point]);
        let medium = &self.model.medium;
        let field_varies = self.model.is_detailed && medium.physics.is_uniform == 0;
        let field = if field_varies { relative_field(medium, r, z) } else { Vec2::Y };
        [x, y, r, z, u.x, u.y, u.z, v.x, v.y, v.z, var_u, var_v, layer.material, layer.energy_loss, field.x, field.y]
    }
}

/// Copies the first `VALUES` of each point of the `tracks` into their lanes.
#[inline(always)]
fn gather<const VALUES: usize>(
    by_point: &[[f32; VALUES_PER_HIT]],
    tracks: &[&[u32]; LANES],
    block: &mut [[[f32; LANES]; VALUES_PER_HIT]],
) {
    for (index, columns) in block.iter_mut().enumerate() {
        for (lane, track) in tracks.iter().enumerate() {
            let values = &by_point[track[index] as usize];
            (0..VALUES).for_each(|number| columns[number][lane] = values[number]);
        }
    }
}

/// Writes the `results` of one block, which are in the order of the columns, to the `rows` of its candidates.
#[inline(always)]
fn store(fits: &mut Fits, rows: &[u32], results: &[[f32; LANES]; 15], ndof: u32) {
    let columns = [
        &mut fits.chi2,
        &mut fits.phi,
        &mut fits.d0,
        &mut fits.qopt,
        &mut fits.cot,
        &mut fits.z0,
        &mut fits.var_phi,
        &mut fits.cov_phi_d0,
        &mut fits.cov_phi_qopt,
        &mut fits.var_d0,
        &mut fits.cov_d0_qopt,
        &mut fits.var_qopt,
        &mut fits.var_cot,
        &mut fits.cov_cot_z0,
        &mut fits.var_z0,
    ];
    for (column, values) in columns.into_iter().zip(results) {
        let column = &mut column[..];
        rows.iter().zip(values).for_each(|(&row, &value)| column[row as usize] = value);
    }
    rows.iter().for_each(|&row| fits.ndof[row as usize] = ndof);
}
