//! The TPC as its track filter sees it.

use bytemuck::{Pod, Zeroable};
use glam::Vec2;

/// A cluster's errors stop growing at this sine of the track's angle to the sector's x axis.
pub const CLUSTER_MAX_SIN_PHI: f64 = 0.95;
/// A cluster's errors stop growing at this dz per transverse length, beyond which it would fall apart.
pub const CLUSTER_MAX_SLOPE: f64 = 3.0;

/// One row of pads. Its lengths are in mm, and the terms of its clusters' variances in mm^2.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct PadRow {
    pub x: f32,
    /// The |y| at which the pads end.
    pub half_width: f32,
    /// The |y| at which the next sector begins.
    pub edge: f32,
    /// The variance of a cluster of a radial track, with no drift.
    pub base: f32,
    /// The variance that a squared slope of 1 across the row adds.
    pub angular: f32,
    /// The variances that diffusion over the full drift length adds, in y and in z.
    pub diffusion_y: f32,
    pub diffusion_z: f32,
}

/// The numbers that hold for the whole chamber.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Layout {
    pub sectors_per_side: u32,
    pub rows: u32,
    /// The cosine and sine of the angle from one sector to the next.
    pub cos_step: f32,
    pub sin_step: f32,
    /// In 1/mm.
    pub inverse_drift_length: f32,
    /// The curvature per q/pT, in GeV/mm. Anticlockwise is positive.
    pub turn: f32,
    /// The radiation lengths in a mm of gas.
    pub gas: f32,
    /// The scale of the loss by ionisation in the gas, Landau's xi, in GeV per radiation length.
    pub gas_loss: f32,
    /// These three describe the particle, as in `Physics`.
    pub charge2: f32,
    pub loss_factor: f32,
    pub slow_loss_error: f32,
}

/// The chamber's data, which each backend stores differently. `sector_state.wgsl` implements this for the GPU.
pub trait Geometry {
    fn layout(&self) -> &Layout;

    /// The direction of a sector's x axis.
    fn axis(&self, sector: u32) -> Vec2;
}
