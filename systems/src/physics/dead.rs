//! Where the modules are that are known to be dead. A track that crosses one has no hole there.

use std::ops::Range;

use glam::{Vec2, Vec3, Vec3Swizzles};
use helixa_core::detector::Module;
use helixa_shaders::physics::dead_patch::is_in_sector;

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
    /// Also gives the batch the table that the kernels read.
    pub fn new(setup: &mut Setup) -> Result<Self> {
        let detector = setup.detector;
        let mut modules =
            Vec::from_iter(detector.known_dead_modules().iter().map(|&row| detector.modules.row(row as usize)));
        modules.sort_by_key(|module| module.layer);
        let patches: Self = modules.iter().map(|module| patch_of(detector, module)).collect();
        setup.constant_table(patches.clone())?;
        Ok(patches)
    }

    /// The first row of a layer, and the one after its last.
    pub fn rows_of(detector: &Detector, layer: u32) -> [u32; 2] {
        let layers = || detector.known_dead_modules().iter().map(|&row| detector.modules.layer[row as usize]);
        [layer, layer + 1].map(|bound| layers().filter(|&other| other < bound).count() as u32)
    }

    /// Whether one of these rows is within `margin` mm of a transverse point and a coordinate along their layer.
    #[inline(always)]
    pub fn cover(&self, rows: Range<u32>, point: Vec2, along: f32, margin: f32) -> bool {
        rows.map(|row| self.row(row as usize)).any(|dead| {
            let towards = Vec2::new(dead.towards_x, dead.towards_y);
            along > dead.low - margin
                && along < dead.high + margin
                && is_in_sector(point, towards, dead.half_width, margin)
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
