//! What the filter knows of the detector, apart from its surfaces.

use bytemuck::{Pod, Zeroable};
use glam::Vec2;

/// The numbers that hold for the whole detector.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Physics {
    /// The position of the beam in mm.
    pub beam_x: f32,
    pub beam_y: f32,
    /// The field at the origin times the speed of light, in GeV/mm.
    pub bending: f32,
    /// The squared ratio of mass to charge in GeV^2 that every particle is taken to have.
    pub mass2: f32,
    /// The square of that charge.
    pub charge2: f32,
    /// The factor on the share of its momentum that a particle of unit charge would lose by ionisation.
    pub loss_factor: f32,
    /// The uncertainty of a slow particle's loss, as a share of it.
    pub slow_loss_error: f32,
    /// The relative variance that radiation adds to q/pT in a radiation length. It is 0 for all but electrons.
    pub radiation: f32,
    /// The uncertainty of the field, as a share of its departure from the field at the origin.
    pub field_error: f32,
    pub is_uniform: u32,
    /// The field is smooth enough for one step along a path, in r plus z, of 1 / this. It is 0 in a uniform field.
    pub steps_per_mm: f32,
    /// The field's grid has this many nodes in r^2 and in z.
    pub nodes_r2: u32,
    pub nodes_z: u32,
    pub nodes_per_mm2: f32,
    pub nodes_per_mm: f32,
    /// The z in mm of the grid's first nodes.
    pub field_low_z: f32,
    /// The list of surfaces has this many cylinders, by radius, and then the disks, by z.
    pub cylinders: u32,
    pub surfaces: u32,
}

/// The detector's data, which each backend keeps in its own way. `medium.wgsl` implements this for the GPU.
pub trait Environment {
    fn physics(&self) -> &Physics;

    /// Whether the field changes too quickly for one step from a layer to the next. A kernel knows that when it is
    /// compiled, and so has no loop otherwise.
    fn divides_steps(&self) -> bool;

    /// Whether some disk has long strips. Kernels for other detectors are compiled without the code for them.
    fn has_long_strips(&self) -> bool;

    /// B_r / r and B_z at a squared radius and a z, both times the speed of light in GeV / (T mm).
    fn field(&self, r2: f32, z: f32) -> Vec2;
}
