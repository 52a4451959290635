//! From a crossing to a measured hit.

use glam::DVec3;
use helixa_core::detector::Detector;
use helixa_core::hits::Hit;
use rand::RngExt;

use crate::geometry::Geometry;
use crate::transport::Crossing;
use crate::truth::HitExtra;
use crate::{Random, gaussian};

const SIZE_UNITS_PER_PIXEL: f64 = 8.0;
/// A cluster of more pixels is cut off, as a read-out chip's would be.
const MAX_CLUSTER_PIXELS: f64 = 60.0;
/// A noise cluster looks like a crossing with this spread of slopes.
const NOISE_SIGMA_SLOPE: f64 = 0.7;

pub fn digitise(
    detector: &Detector,
    geometry: &Geometry,
    smears: bool,
    crossing: &Crossing,
    random: &mut Random,
) -> (Hit, HitExtra) {
    let layer = detector.modules.layer[crossing.module as usize];
    let (plane, sensor) = (&geometry.planes[crossing.module as usize], &detector.layers[layer as usize].sensor);
    let mut position = crossing.position;
    if smears {
        position += plane.u * sensor.sigma_u * gaussian(random) + plane.v * sensor.sigma_v * gaussian(random);
    }
    let size = |axis: DVec3, half: f64, pitch: f64| {
        let slope = crossing.momentum.dot(axis) / crossing.momentum.dot(plane.normal);
        let length = (slope.abs() * sensor.thickness / pitch).min(MAX_CLUSTER_PIXELS);
        let from_edge = ((crossing.position - plane.center).dot(axis) + half) / pitch;
        let is_at_edge = from_edge - 0.5 * length < 1.0 || from_edge + 0.5 * length > 2.0 * half / pitch - 1.0;
        cluster_size(from_edge - 0.5 * length, length) * if is_at_edge { -1 } else { 1 }
    };
    let [x, y, z] = position.as_vec3().to_array();
    let (sigma_u, sigma_v) = (sensor.sigma_u as f32, sensor.sigma_v as f32);
    let hit = Hit {
        x,
        y,
        z,
        sigma_u,
        sigma_v,
        module: crossing.module,
        layer: layer as u16,
        size_v: size(plane.v, plane.half[1], sensor.pitch_v),
    };
    (hit, HitExtra { size_u: size(plane.u, plane.half[0], sensor.pitch_u) })
}

/// In eighths of a pixel: the pixels spanned, less the imbalance of charge between the two ends.
fn cluster_size(start: f64, length: f64) -> i16 {
    let end = start + length;
    let pixels = end.floor() - start.floor() + 1.0;
    let (first, last) = (start.floor() + 1.0 - start, end - end.floor());
    let imbalance = if pixels > 1.0 { (first - last).abs() / (first + last) } else { 0.0 };
    (SIZE_UNITS_PER_PIXEL * pixels - (SIZE_UNITS_PER_PIXEL * imbalance).floor()) as i16
}

/// A crossing anywhere on any module.
pub fn noise(geometry: &Geometry, random: &mut Random) -> Crossing {
    let module = random.random_range(0..geometry.planes.len() as u32);
    let plane = &geometry.planes[module as usize];
    let [along_u, along_v] = plane.half.to_array().map(|half| random.random_range(-half..half));
    let tilt = NOISE_SIGMA_SLOPE * (plane.u * gaussian(random) + plane.v * gaussian(random));
    Crossing { module, position: plane.center + plane.u * along_u + plane.v * along_v, momentum: plane.normal + tilt }
}
