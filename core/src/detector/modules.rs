//! The sensor planes, and how a description lays them out.

use std::f64::consts::TAU;

use glam::{DQuat, DVec3, Vec3};

use super::{Description, Sensor};
use crate::table;

table! {
    /// Flat, rectangular sensors with their in-plane unit vectors u and v.
    pub struct Modules("modules") of Module {
        layer: u32,
        center_x: f32,
        center_y: f32,
        center_z: f32,
        u_x: f32,
        u_y: f32,
        u_z: f32,
        v_x: f32,
        v_y: f32,
        v_z: f32,
        half_u: f32,
        half_v: f32,
    }
}

impl Module {
    pub fn center(&self) -> Vec3 {
        Vec3::new(self.center_x, self.center_y, self.center_z)
    }

    pub fn u(&self) -> Vec3 {
        Vec3::new(self.u_x, self.u_y, self.u_z)
    }

    pub fn v(&self) -> Vec3 {
        Vec3::new(self.v_x, self.v_y, self.v_z)
    }

    fn new(layer: usize, sensor: &Sensor, center: DVec3, u: DVec3, v: DVec3) -> Self {
        let [[center_x, center_y, center_z], [u_x, u_y, u_z], [v_x, v_y, v_z]] =
            [center, u, v].map(|vector| vector.as_vec3().to_array());
        let (half_u, half_v) = (sensor.half_u as f32, sensor.half_v as f32);
        Self { layer: layer as u32, center_x, center_y, center_z, u_x, u_y, u_z, v_x, v_y, v_z, half_u, half_v }
    }
}

fn in_turn(place: u32) -> f64 {
    if place.is_multiple_of(2) { -1.0 } else { 1.0 }
}

/// For each of `count` places around the beam: outward, sideways, and -1 or +1 in turn.
fn around(count: u32) -> impl Iterator<Item = (DVec3, DVec3, f64)> {
    (0..count).map(move |place| {
        let (sin, cos) = (TAU * f64::from(place) / f64::from(count)).sin_cos();
        (DVec3::new(cos, sin, 0.0), DVec3::new(-sin, cos, 0.0), in_turn(place))
    })
}

/// The modules of a description: layer by layer, then stave by stave or ring by ring.
pub(super) fn lay_out(description: &Description) -> Modules {
    let mut modules = Vec::new();
    for (index, layer) in description.layers.iter().enumerate() {
        let sensor = &description.sensors[&layer.sensor];
        if let Some(barrel) = &layer.barrel {
            let step = 2.0 * barrel.half_length / f64::from(barrel.modules_per_stave);
            for (outward, sideways, side) in around(barrel.staves) {
                for place in 0..barrel.modules_per_stave {
                    let z = (f64::from(place) + 0.5) * step - barrel.half_length;
                    let radius = barrel.radius + side * barrel.stagger + in_turn(place) * barrel.module_stagger;
                    let u = DQuat::from_rotation_z(barrel.tilt) * sideways;
                    modules.push(Module::new(index, sensor, outward * radius + DVec3::Z * z, u, DVec3::Z));
                }
            }
        }
        if let Some(disk) = &layer.disk {
            for ring in &disk.rings {
                let sensor = &Sensor { half_u: ring.half_u.unwrap_or(sensor.half_u), ..*sensor };
                for (outward, sideways, side) in around(ring.modules) {
                    let z = disk.z + disk.z.signum() * (ring.offset + side * disk.stagger);
                    let v = DQuat::from_axis_angle(sideways, disk.z.signum() * ring.lean) * outward;
                    let u = DQuat::from_axis_angle(v, ring.tilt) * sideways;
                    modules.push(Module::new(index, sensor, outward * ring.radius + DVec3::Z * z, u, v));
                }
            }
        }
    }
    modules.into_iter().collect()
}
