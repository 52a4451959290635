//! The table of the TPC's track states. Their filter is shared with the GPU: see [`helixa_shaders::tpc::ray`].

pub use helixa_shaders::tpc::ray::{Gas, Ray};

use crate::prelude::*;

table! {
    /// The track state of each of the [`Pieces`](super::tracklets::Pieces), on its innermost cluster.
    pub struct Rays("rays") of use Ray {
        sector: u32,
        x: f32,
        y: f32,
        z: f32,
        sin: f32,
        cos: f32,
        cot: f32,
        qopt: f32,
        var_y: f32,
        cov_y_sin: f32,
        cov_y_qopt: f32,
        var_sin: f32,
        cov_sin_qopt: f32,
        var_qopt: f32,
        var_z: f32,
        cov_z_cot: f32,
        var_cot: f32,
        chi2: f32,
        n_fitted: u32,
    }
}

#[cfg(test)]
mod tests {
    use glam::{Vec2, Vec3A};
    use helixa_core::gpu::Constants;

    use super::*;
    use crate::physics::probe::{Case, compare};
    use crate::tpc::chamber::{Axis, Chamber, Layout, PadRow};

    const SECTORS: u32 = 18;

    fn chamber() -> Chamber {
        let direction = |sector: u32| Vec2::from_angle(sector as f32 * std::f32::consts::TAU / SECTORS as f32);
        let layout = Layout {
            sectors_per_side: SECTORS,
            rows: 1,
            cos_step: direction(1).x,
            sin_step: direction(1).y,
            inverse_drift_length: 4e-4,
            turn: -1.5e-4,
            gas: 4e-6,
            gas_loss: 0.06,
        };
        let row = PadRow { base: 0.2, angular: 3.0, diffusion_y: 0.5, diffusion_z: 0.7, ..PadRow::default() };
        let axes = (0..SECTORS).map(direction).map(|axis| Axis { cos: axis.x, sin: axis.y });
        Chamber { layout, rows: vec![row], axes: axes.collect() }
    }

    fn draw_track(case: &mut Case) -> Ray {
        let sector = case.draw_index(SECTORS as usize) as u32;
        let point = Vec3A::new(case.draw(1000.0..1100.0), case.draw(-150.0..150.0), case.draw(-2400.0..2400.0));
        let sine = case.draw(-1.0..1.0);
        let cot = case.draw(-4.0..4.0);
        let qopt = case.draw(-10.0..10.0);
        Ray::new(sector, point, sine, cot, qopt, case.draw(0.01..0.05), case.draw(0.1..1.0))
    }

    #[test]
    fn the_filter_is_the_same_in_wgsl() {
        compare(
            &helixa_shaders::tpc::PROBE_FILTER,
            |launch| chamber().give(launch.row_type(&Rays::default())),
            |case| {
                let chamber = chamber();
                let mut ray = draw_track(case);
                let gas = ray.gas(&chamber, case.draw(0.0..1.0));
                case.expect([gas.var_phi, gas.var_cot, gas.var_qopt, gas.qopt_gain]);
                let has_moved = ray.step(&chamber, &gas, case.draw(950.0..1150.0));
                let variances = ray.cluster_variances(&chamber, &chamber.rows[0]);
                let residuals = case.draw2(-3.0..3.0);
                let weights = (Vec2::new(ray.var_y, ray.var_z) * case.uniform(1.5..3.0)).recip();
                ray.update(residuals, case.input2(weights));
                let has_turned = ray.rotate(&chamber, case.draw_sign());
                case.expect([has_moved.into(), variances.x, variances.y, has_turned.into()]);
                case.expect([ray.x, ray.y, ray.z, ray.sin, ray.cos, ray.cot, ray.qopt]);
                case.expect([ray.var_y, ray.cov_y_sin, ray.cov_y_qopt, ray.var_sin, ray.cov_sin_qopt, ray.var_qopt]);
                case.expect([ray.var_z, ray.cov_z_cot, ray.var_cot, ray.chi2, ray.sector as f32, ray.n_fitted as f32]);
                let state = ray.state(&chamber, case.draw2(-1.0..1.0));
                case.expect_state(&state);
            },
        );
    }

    /// Kernels get the struct from the table, and the shared code fills it in the order of its own fields.
    #[test]
    fn the_columns_are_in_the_order_of_the_fields() {
        let columns: Vec<&str> = Rays::default().schema().columns.iter().map(|column| column.0).collect();
        let fields: Vec<&str> = Ray::FIELDS.iter().map(|field| field.0).collect();
        assert_eq!(columns, fields);
    }
}
