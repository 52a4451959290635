//! Layers and passive material as the filter sees them.

use bytemuck::{Pod, Zeroable};

/// A layer or some passive material, as a cylinder or a disk about the beam. Lengths are in mm.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Surface {
    pub is_cylinder: u32,
    /// The radius of a cylinder, or the z of a disk.
    pub position: f32,
    /// How far from that position a hit can be.
    pub depth: f32,
    /// The extent in z of a cylinder, or in r of a disk.
    pub low: f32,
    pub high: f32,
    /// The thickness in radiation lengths.
    pub material: f32,
    /// The scale of the loss by ionisation, Landau's xi, in GeV per radiation length.
    pub energy_loss: f32,
    /// The resolution of its sensors.
    pub sigma_u: f32,
    pub sigma_v: f32,
    /// The size of their pixels or strips.
    pub pitch_u: f32,
    pub pitch_v: f32,
    /// The error in azimuth times radius that `sigma_v` causes where strips are skew, as stereo strips are.
    pub skew_error: f32,
    /// 1 if its modules have two sides at a stereo angle, so that a track leaves its hits in pairs.
    pub has_pairs: u32,
    /// Its part of the list of modules that are known to be dead, which is in the order of the layers.
    pub first_dead: u32,
    pub end_dead: u32,
    /// Its hits are indexed in rows along its extent, and these are its rows among those of all surfaces. Passive
    /// material has none.
    pub first_row: u32,
    pub rows: u32,
    pub rows_per_mm: f32,
    /// A look-up table that shares this list: entry `n` holds the index of the surface of layer `n`.
    pub of_layer: u32,
}

impl Surface {
    /// The coordinate in which the surface extends.
    #[inline(always)]
    pub fn along(self, r: f32, z: f32) -> f32 {
        if self.is_cylinder != 0 { z } else { r }
    }

    /// The row that is nearest to that coordinate.
    #[inline(always)]
    pub fn row_at(self, along: f32) -> u32 {
        (((along - self.low) * self.rows_per_mm) as i32).clamp(0, self.rows as i32 - 1) as u32
    }
}
