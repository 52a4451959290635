//! A layer as a neutral particle sees it.

use std::f64::consts::PI;

use glam::DVec3;
use helixa_core::detector::Layer;

use super::{Plane, Region};

/// A layer's material, spread evenly over a tube or a plate. A neutral particle leaves no hit, so it
/// is not worth finding the modules that it crosses.
pub struct SmoothLayer {
    pub region: Region,
    /// The mean number of modules that a path crosses at normal incidence.
    pub coverage: f64,
}

impl SmoothLayer {
    pub fn new<'a>(layer: &Layer, planes: impl Iterator<Item = &'a Plane>) -> Self {
        let Layer { r, z, position, .. } = *layer;
        let (region, area) = if layer.is_barrel {
            (Region { r: [position; 2], z }, 2.0 * PI * position * (z[1] - z[0]))
        } else {
            (Region { r, z: [position; 2] }, PI * (r[1] * r[1] - r[0] * r[0]))
        };
        Self { region, coverage: planes.map(|plane| 4.0 * plane.half.element_product()).sum::<f64>() / area }
    }
}

/// Calls `found` for each crossing of a straight line with a tube or a plate. It gets the distance from `start`, and
/// the cosine of the angle of incidence.
#[inline]
pub fn crossings(start: DVec3, direction: DVec3, &Region { r, z }: &Region, mut found: impl FnMut(f64, f64)) {
    let (point, tangent) = (start.truncate(), direction.truncate());
    if z[0] == z[1] {
        let length = (z[0] - start.z) / direction.z;
        if length > 0.0 && (r[0] * r[0]..=r[1] * r[1]).contains(&(point + length * tangent).length_squared()) {
            found(length, direction.z.abs());
        }
        return;
    }
    let (projection, sin2_theta) = (point.dot(tangent), tangent.length_squared());
    let root = (projection * projection - sin2_theta * (point.length_squared() - r[0] * r[0])).sqrt();
    for length in [-root, root].map(|root| (root - projection) * sin2_theta.recip()) {
        if length > 0.0 && (z[0]..=z[1]).contains(&(start.z + length * direction.z)) {
            found(length, root / r[0]);
        }
    }
}
