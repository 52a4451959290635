//! The table of the TPC's track states. Their Kalman filter is shared with the GPU:
//! see [`helixa_shaders::tpc::sector_state`].

use glam::Vec2;
pub use helixa_shaders::tpc::sector_state::{GasEffects, SectorState};

use crate::prelude::*;

macro_rules! table_of_states {
    ($(#[$meta:meta])* $table:ident($name:literal)) => {
        table! {
            $(#[$meta])*
            pub struct $table($name) of use SectorState {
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
    };
}

table_of_states! {
    /// The track state of each of the [`Pieces`](super::tracklets::Pieces), on its innermost cluster.
    SectorStates("sector_states")
}

table_of_states! {
    /// For each hit of a track, the state that the clusters further out predict there.
    InwardStates("inward_states")
}

/// Returns the y and z of a track.
#[inline(always)]
pub(super) fn predicted_point(track: &SectorState) -> Vec2 {
    Vec2::new(track.y, track.z)
}

/// Returns the variances of the y and z of a track.
#[inline(always)]
pub(super) fn position_variances(track: &SectorState) -> Vec2 {
    Vec2::new(track.var_y, track.var_z)
}

#[cfg(test)]
mod tests {
    use glam::Vec3A;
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
            gas_loss: 0.0025,
            charge2: 4.0,
            loss_factor: 2.0,
            slow_loss_error: 0.1,
        };
        let row = PadRow { base: 0.2, angular: 3.0, diffusion_y: 0.5, diffusion_z: 0.7, ..PadRow::default() };
        let axes = (0..SECTORS).map(direction).map(|axis| Axis { cos: axis.x, sin: axis.y });
        Chamber { layout, rows: vec![row], axes: axes.collect() }
    }

    fn draw_track(case: &mut Case) -> SectorState {
        let sector = case.draw_index(SECTORS as usize) as u32;
        let point = Vec3A::new(case.draw(1000.0..1100.0), case.draw(-150.0..150.0), case.draw(-2400.0..2400.0));
        let sine = case.draw(-1.0..1.0);
        let cot = case.draw(-4.0..4.0);
        let qopt = case.draw(-10.0..10.0);
        SectorState::new(sector, point, sine, cot, qopt, case.draw(0.01..0.05), case.draw(0.1..1.0))
    }

    #[test]
    fn the_filter_is_the_same_in_wgsl() {
        compare(
            &helixa_shaders::tpc::PROBE_FILTER,
            |launch| chamber().bind(launch.row_type(&SectorStates::default())),
            |case| {
                let chamber = chamber();
                let mut track = draw_track(case);
                let gas = track.gas_effects(&chamber, case.draw(0.0..1.0));
                case.expect([gas.var_phi, gas.var_cot, gas.var_qopt, gas.qopt_gain]);
                let has_moved = track.step(&chamber, &gas, case.draw(950.0..1150.0));
                let variances = track.cluster_variances(&chamber, &chamber.rows[0]);
                let residuals = case.draw2(-3.0..3.0);
                let weights = (Vec2::new(track.var_y, track.var_z) * case.uniform(1.5..3.0)).recip();
                track.update(residuals, case.input2(weights));
                let has_turned = track.rotate(&chamber, case.draw_sign());
                case.expect([has_moved.into(), variances.x, variances.y, has_turned.into()]);
                case.expect([track.x, track.y, track.z, track.sin, track.cos, track.cot, track.qopt]);
                case.expect([
                    track.var_y,
                    track.cov_y_sin,
                    track.cov_y_qopt,
                    track.var_sin,
                    track.cov_sin_qopt,
                    track.var_qopt,
                ]);
                case.expect([
                    track.var_z,
                    track.cov_z_cot,
                    track.var_cot,
                    track.chi2,
                    track.sector as f32,
                    track.n_fitted as f32,
                ]);
                let state = track.to_global(&chamber, case.draw2(-1.0..1.0));
                case.expect_state(&state);
            },
        );
    }

    /// Kernels get the struct from the table, and the shared code fills it in the order of its own fields.
    #[test]
    fn the_columns_are_in_the_order_of_the_fields() {
        let columns: Vec<&str> = SectorStates::default().schema().columns.iter().map(|column| column.0).collect();
        let fields: Vec<&str> = SectorState::FIELDS.iter().map(|field| field.0).collect();
        assert_eq!(columns, fields);
    }
}
