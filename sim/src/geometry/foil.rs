//! A layer as a neutral particle sees it.

use std::f64::consts::PI;

use glam::DVec3;
use helixa_core::detector::Layer;

use super::{Plane, Region};

/// A layer's material, spread evenly over a tube or a plate. A neutral particle leaves no hit, so it
/// is not worth finding the modules that it crosses.
pub struct Foil {
    pub region: Region,
    /// The mean number of modules on a path at right angles to it.
    pub cover: f64,
}

impl Foil {
    pub fn new<'a>(layer: &Layer, planes: impl Iterator<Item = &'a Plane>) -> Self {
        let Layer { r, z, position, .. } = *layer;
        let (region, area) = if layer.is_barrel {
            (Region { r: [position; 2], z }, 2.0 * PI * position * (z[1] - z[0]))
        } else {
            (Region { r, z: [position; 2] }, PI * (r[1] * r[1] - r[0] * r[0]))
        };
        Self { region, cover: planes.map(|plane| 4.0 * plane.half.element_product()).sum::<f64>() / area }
    }
}

/// The lengths ahead at which a straight line crosses a tube or a plate, with the cosine of its
/// angle to the normal.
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
    let (along, spread) = (point.dot(tangent), tangent.length_squared());
    let root = (along * along - spread * (point.length_squared() - r[0] * r[0])).sqrt();
    for length in [-root, root].map(|root| (root - along) * spread.recip()) {
        if length > 0.0 && (z[0]..=z[1]).contains(&(start.z + length * direction.z)) {
            found(length, root / r[0]);
        }
    }
}
