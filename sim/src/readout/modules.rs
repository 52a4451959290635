//! Pixel and strip modules.

use glam::{DVec2, DVec3, Vec2};
use helixa_core::detector::{self, Detector, Sensor};
use helixa_core::hits::Hit;
use rand::RngExt;

use super::{Cluster, Readout, anywhere_within};
use crate::event::SimulatedEvent;
use crate::geometry::Geometry;
use crate::random::{Random, gaussian_pair};
use crate::scenario::Physics;
use crate::transport::Crossing;
use crate::truth::HitExtra;

const SIZE_UNITS_PER_PIXEL: f32 = 8.0;
/// A cluster of more pixels is cut off, as a read-out chip's would be.
const MAX_CLUSTER_PIXELS: f64 = 60.0;
/// A noise cluster looks like a crossing with this spread of slopes.
const NOISE_SIGMA_SLOPE: f64 = 0.7;

/// Reads out modules. The extents of its clusters are in pixels from the module's corner.
pub struct ModuleReadout<'a> {
    pub detector: &'a Detector,
    pub geometry: &'a Geometry,
    pub physics: &'a Physics,
}

fn pitch_of(sensor: &Sensor) -> DVec2 {
    DVec2::new(sensor.pitch_u, sensor.pitch_v)
}

impl ModuleReadout<'_> {
    fn sensor(&self, module: u32) -> &Sensor {
        &self.detector.layers[self.layer(module)].sensor
    }

    /// The cluster of a crossing at `local`. `slopes` are du and dv per unit of depth in the sensor.
    fn cluster(&self, random: &mut Random, module: u32, local: DVec2, slopes: DVec2, ionisation: f32) -> Cluster {
        let (sensor, half) = (self.sensor(module), self.geometry.planes[module as usize].half);
        let (pitch, mut measured) = (pitch_of(sensor), local);
        if self.physics.smearing {
            measured += DVec2::new(sensor.sigma_u, sensor.sigma_v) * gaussian_pair(random);
        }
        let mut middle = (local + half) / pitch;
        let mut lengths = (slopes.abs() * sensor.thickness / pitch).min(DVec2::splat(MAX_CLUSTER_PIXELS));
        if sensor.readout == detector::Readout::Strips {
            let strip = middle.y.floor();
            (middle.y, lengths.y) = (strip + 0.5, 0.0);
            // The last strip may be cut short by the module's edge.
            measured.y = 0.5 * (strip * pitch.y + ((strip + 1.0) * pitch.y).min(2.0 * half.y)) - half.y;
        }
        let extent = [middle - 0.5 * lengths, middle + 0.5 * lengths].map(|corner| corner.as_vec2());
        let path = (lengths * pitch).extend(sensor.thickness).length();
        Cluster { element: module, local: measured.as_vec2(), extent, charge: ionisation * path as f32 }
    }

    /// The cluster's sizes along u and v. A size is negative if the cluster touches the module's edge.
    fn sizes(&self, cluster: &Cluster) -> [i16; 2] {
        if !self.physics.cluster_sizes {
            return [0; 2];
        }
        let pixels = 2.0 * self.geometry.planes[cluster.element as usize].half / pitch_of(self.sensor(cluster.element));
        [0, 1].map(|axis| {
            let [start, end] = cluster.extent.map(|corner| corner[axis]);
            let is_at_edge = start < 1.0 || end > pixels[axis] as f32 - 1.0;
            cluster_size(start, end) * if is_at_edge { -1 } else { 1 }
        })
    }
}

/// Rounds down. On baseline x86-64, `floor` would be a slow library call.
fn pixel_of(coordinate: f32) -> f32 {
    let towards_zero = coordinate as i32;
    (towards_zero - i32::from(coordinate < towards_zero as f32)) as f32
}

/// A cluster's size in eighths of a pixel: the pixels spanned, less the imbalance of charge between the two ends.
fn cluster_size(start: f32, end: f32) -> i16 {
    let (first_pixel, last_pixel) = (pixel_of(start), pixel_of(end));
    let (first, last) = (first_pixel + 1.0 - start, end - last_pixel);
    let imbalance = if last_pixel > first_pixel { (first - last).abs() / (first + last) } else { 0.0 };
    (SIZE_UNITS_PER_PIXEL * (last_pixel - first_pixel + 1.0)) as i16 - (SIZE_UNITS_PER_PIXEL * imbalance) as i16
}

impl Readout for ModuleReadout<'_> {
    fn measure(&self, random: &mut Random, crossing: &Crossing) -> Option<Cluster> {
        let (plane, momentum) = (&self.geometry.planes[crossing.element as usize], crossing.momentum.as_dvec3());
        let slopes = plane.project(momentum) / momentum.dot(plane.normal);
        Some(self.cluster(random, crossing.element, plane.local(crossing.position), slopes, crossing.ionisation))
    }

    fn noise(&self, random: &mut Random) -> Option<(Cluster, DVec3)> {
        let module = random.random_range(0..self.geometry.planes.len() as u32);
        let plane = &self.geometry.planes[module as usize];
        let local = anywhere_within(random, plane.half);
        let slopes = NOISE_SIGMA_SLOPE * gaussian_pair(random);
        let is_alive = !self.geometry.is_dead[module as usize];
        is_alive.then(|| (self.cluster(random, module, local, slopes, 1.0), plane.global(local)))
    }

    /// Pixels join by their sides and corners, and strips only by their long sides.
    fn footprint(&self, cluster: &Cluster) -> [Vec2; 2] {
        let has_strips = self.sensor(cluster.element).readout == detector::Readout::Strips;
        let reach = Vec2::new(0.75, if has_strips { 0.25 } else { 0.75 });
        [cluster.extent[0].map(pixel_of) - reach, cluster.extent[1].map(pixel_of) + reach]
    }

    fn layer(&self, module: u32) -> usize {
        self.detector.modules.layer[module as usize] as usize
    }

    fn add_hit(&self, cluster: &Cluster, event: &mut SimulatedEvent) {
        let module = cluster.element;
        let sensor = self.sensor(module);
        let [size_u, size_v] = self.sizes(cluster);
        // An experiment knows only where the module should be, so misalignment displaces the hit.
        let nominal = &self.geometry.nominal_planes[module as usize];
        let [x, y, z] = nominal.global(cluster.local.as_dvec2()).as_vec3().to_array();
        let (sigma_u, sigma_v) = (sensor.sigma_u as f32, sensor.sigma_v as f32);
        event.hits.push(Hit { x, y, z, sigma_u, sigma_v, module, layer: self.layer(module) as u16, size_v });
        event.extras.push(HitExtra { size_u });
    }
}
