//! Ideal barrels and disks, whose modules meet edge to edge. None is larger than its sensor's `half_u` and `half_v`.

use std::f64::consts::PI;

use super::description::{Barrel, Ring, Sensor};

/// A polygon with this many sides is within 0.12 % of its circle.
const LEAST_MODULES_AROUND: f64 = 64.0;

fn modules_around(radius: f64, sensor: &Sensor) -> f64 {
    (PI * radius / sensor.half_u).ceil().max(LEAST_MODULES_AROUND)
}

fn modules_along(length: f64, sensor: &Sensor) -> f64 {
    (0.5 * length / sensor.half_v).ceil()
}

/// The numbers of staves, and of modules on each.
pub(super) fn barrel_tiling(barrel: &Barrel, sensor: &Sensor) -> [u32; 2] {
    [modules_around(barrel.radius, sensor), modules_along(2.0 * barrel.half_length, sensor)].map(|count| count as u32)
}

/// The sensor with the size that closes the barrel.
pub(super) fn sensor_of_barrel(barrel: &Barrel, sensor: &Sensor) -> Sensor {
    let [staves, modules] = barrel_tiling(barrel, sensor).map(f64::from);
    Sensor { half_u: barrel.radius * (PI / staves).tan(), half_v: barrel.half_length / modules, ..*sensor }
}

pub(super) fn most_modules_of_disk([inner, outer]: [f64; 2], sensor: &Sensor) -> f64 {
    modules_along(outer - inner, sensor) * modules_around(outer, sensor)
}

/// The rings of a disk, and the sensor with their height. It is an annulus.
pub(super) fn rings_of_disk([inner, outer]: [f64; 2], sensor: &Sensor) -> (Vec<Ring>, Sensor) {
    let count = modules_along(outer - inner, sensor);
    let half_v = 0.5 * (outer - inner) / count;
    let ring = |index: u32| {
        let radius = inner + f64::from(2 * index + 1) * half_v;
        let modules = modules_around(radius + half_v, sensor);
        let half_u = Some(PI * radius / modules);
        Ring { radius, modules: modules as u32, offset: 0.0, tilt: 0.0, lean: 0.0, half_u, half_u_narrow: None }
    };
    ((0..count as u32).map(ring).collect(), Sensor { half_v, shape: super::SensorShape::Annulus, ..*sensor })
}
