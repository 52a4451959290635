//! The TPC's geometry in single precision, as both backends read it.

use glam::Vec2;
use helixa_core::detector::ClusterErrors;
use helixa_core::gpu::Launch;
use helixa_shaders::physics::material::GUESSED_LOSS_ERROR;
use helixa_shaders::tpc::chamber::Geometry;
pub(super) use helixa_shaders::tpc::chamber::{Layout, PadRow};

use crate::physics::kalman::loss_per_radiation_length;
use crate::prelude::*;

constants! {
    /// The direction of a sector's x axis.
    pub(super) struct Axis { cos: f32, sin: f32 }
}

pub(super) struct Chamber {
    pub layout: Layout,
    pub rows: Vec<PadRow>,
    pub axes: Vec<Axis>,
}

impl Chamber {
    pub fn of(detector: &Detector) -> Result<Self> {
        let description = &detector.description;
        let Some(tpc) = &description.tpc else {
            return Err(Error::input(format!(
                "this chain is for a TPC, and detector `{}` has none; choose a detector with a `[tpc]` section, such \
                 as `alice-tpc`, or a chain for layers of sensors, such as `ca`",
                description.name
            )));
        };
        let rows: Vec<_> = tpc.rows().into_iter().map(|row| pad_row(row, &tpc.errors)).collect();
        let axis = |angle: f64| Axis { cos: angle.cos() as f32, sin: angle.sin() as f32 };
        let step = axis(tpc.sector_width());
        let layout = Layout {
            sectors_per_side: tpc.sectors_per_side,
            rows: rows.len() as u32,
            cos_step: step.cos,
            sin_step: step.sin,
            inverse_drift_length: tpc.drift_length.recip() as f32,
            turn: -detector.bending() as f32,
            gas: tpc.gas.radiation_length.recip() as f32,
            gas_loss: loss_per_radiation_length(&tpc.gas) as f32,
            charge2: 1.0,
            loss_factor: 1.0,
            slow_loss_error: GUESSED_LOSS_ERROR,
        };
        let axes = (0..tpc.sectors_per_side).map(|sector| axis(tpc.sector_angle(sector))).collect();
        Ok(Self { layout, rows, axes })
    }

    /// An event has one grid for each pad row of each sector.
    pub fn grids_per_event(&self) -> usize {
        2 * (self.layout.sectors_per_side * self.layout.rows) as usize
    }

    /// Binds the chamber's constants to a launch.
    pub fn bind<'a>(&self, launch: Launch<'a>) -> Launch<'a> {
        launch.constant("chamber", &self.layout).list("pad_rows", &self.rows).list("axes", &self.axes)
    }
}

/// Folds the row's pad length into the terms of [`ClusterErrors::variances`].
fn pad_row(row: helixa_core::detector::PadRow, errors: &ClusterErrors) -> PadRow {
    let relative_length = row.pad_length / ClusterErrors::REFERENCE_PAD_LENGTH_MM;
    PadRow {
        x: row.x as f32,
        half_width: row.half_width as f32,
        edge: row.edge as f32,
        base: errors.base.powi(2) as f32,
        angular: (errors.angular.powi(2) * relative_length) as f32,
        diffusion_y: (errors.diffusion_y.powi(2) / relative_length) as f32,
        diffusion_z: (errors.diffusion_z.powi(2) / relative_length) as f32,
    }
}

impl Geometry for Chamber {
    #[inline(always)]
    fn layout(&self) -> &Layout {
        &self.layout
    }

    #[inline(always)]
    fn axis(&self, sector: u32) -> Vec2 {
        let axis = self.axes[sector as usize];
        Vec2::new(axis.cos, axis.sin)
    }
}
