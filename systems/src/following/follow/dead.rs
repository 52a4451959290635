//! Where the modules are that are known to be dead. A track that crosses one has no hole there.

use glam::{Vec2, Vec3, Vec3Swizzles};
use helixa_core::detector::Module;
use helixa_shaders::following::follow::geometry::is_in_sector;

use crate::physics::kalman::{State, Surface};
use crate::prelude::*;

table! {
    /// The part of its layer that each dead module covers, seen from the beam. The rows are in the order of the layers.
    pub(crate) struct DeadPatches("dead_patches") of DeadPatch {
        /// The transverse unit vector to its centre.
        towards_x: f32,
        towards_y: f32,
        /// The tangent of half its width in azimuth.
        half_width: f32,
        /// Its extent along the layer, in mm.
        low: f32,
        high: f32,
    }
}

impl DeadPatches {
    pub(super) fn of(detector: &Detector) -> Self {
        let mut modules =
            Vec::from_iter(detector.known_dead_modules().iter().map(|&row| detector.modules.row(row as usize)));
        modules.sort_by_key(|module| module.layer);
        modules.iter().map(|module| patch_of(detector, module)).collect()
    }

    /// Whether a track passes a dead module of the surface that it is on, give or take `margin` mm.
    #[inline(always)]
    pub(super) fn cover(&self, surface: &Surface, state: &State, margin: f32) -> bool {
        let point = state.position.xy();
        (surface.first_dead as usize..surface.end_dead as usize).any(|row| {
            let along = surface.along(point.length(), state.position.z);
            let towards = Vec2::new(self.towards_x[row], self.towards_y[row]);
            along > self.low[row] - margin
                && along < self.high[row] + margin
                && is_in_sector(point, towards, self.half_width[row], margin)
        })
    }
}

fn patch_of(detector: &Detector, module: &Module) -> DeadPatch {
    let beam = &detector.description.beam;
    let from_beam = |local: Vec2| module.point(local) - Vec3::new(beam.x as f32, beam.y as f32, 0.0);
    let towards = from_beam(Vec2::ZERO).xy().normalize_or(Vec2::X);
    let half_size = Vec2::new(module.half_u, module.half_v);
    // The middle of an edge is nearest to the beam on a disk, and a corner is furthest.
    let rim = [(-1.0, -1.0), (0.0, -1.0), (1.0, -1.0), (-1.0, 1.0), (0.0, 1.0), (1.0, 1.0)];
    let rim = rim.map(|(u, v)| from_beam(Vec2::new(u, v) * half_size));
    let is_barrel = detector.layers[module.layer as usize].is_barrel;
    let along = rim.map(|point| if is_barrel { point.z } else { point.xy().length() });
    let tangents = rim.map(|point| towards.perp_dot(point.xy()).abs() / towards.dot(point.xy()).max(1.0));
    DeadPatch {
        towards_x: towards.x,
        towards_y: towards.y,
        half_width: tangents.into_iter().fold(0.0, f32::max),
        low: along.into_iter().fold(f32::INFINITY, f32::min),
        high: along.into_iter().fold(f32::NEG_INFINITY, f32::max),
    }
}
