//! The sensor planes, and how a description lays them out.

use std::f64::consts::TAU;

use glam::{DQuat, DVec3, Vec3};

use super::description::{Barrel, Disk};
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
        let [center_x, center_y, center_z] = center.as_vec3().to_array();
        let [u_x, u_y, u_z] = u.as_vec3().to_array();
        let [v_x, v_y, v_z] = v.as_vec3().to_array();
        let (half_u, half_v) = (sensor.half_u as f32, sensor.half_v as f32);
        Self { layer: layer as u32, center_x, center_y, center_z, u_x, u_y, u_z, v_x, v_y, v_z, half_u, half_v }
    }
}

/// The direction in which a stave or a module is staggered: -1 for an even index and +1 for an odd one.
fn stagger_sign(index: u32) -> f64 {
    if index.is_multiple_of(2) { -1.0 } else { 1.0 }
}

/// The radial and the azimuthal unit vector at one of `count` evenly spaced azimuths. The first is on the x axis.
fn axes_at(index: u32, count: u32) -> (DVec3, DVec3) {
    let (sin, cos) = (TAU * f64::from(index) / f64::from(count)).sin_cos();
    (DVec3::new(cos, sin, 0.0), DVec3::new(-sin, cos, 0.0))
}

/// The modules of a description: layer by layer, then stave by stave or ring by ring.
pub(super) fn lay_out(description: &Description) -> Modules {
    let mut modules = Vec::new();
    for (index, layer) in description.layers.iter().enumerate() {
        let sensor = &description.sensors[&layer.sensor];
        if let Some(barrel) = &layer.barrel {
            lay_out_barrel(index, sensor, barrel, &mut modules);
        }
        if let Some(disk) = &layer.disk {
            lay_out_disk(index, sensor, disk, &mut modules);
        }
    }
    modules.into_iter().collect()
}

fn lay_out_barrel(layer: usize, sensor: &Sensor, barrel: &Barrel, modules: &mut Vec<Module>) {
    let spacing = 2.0 * barrel.half_length / f64::from(barrel.modules_per_stave);
    for stave in 0..barrel.staves {
        let (radial, azimuthal) = axes_at(stave, barrel.staves);
        let stave_radius = barrel.radius + stagger_sign(stave) * barrel.stagger;
        let u = DQuat::from_rotation_z(barrel.tilt) * azimuthal;
        for index in 0..barrel.modules_per_stave {
            let z = (f64::from(index) + 0.5) * spacing - barrel.half_length;
            let radius = stave_radius + stagger_sign(index) * barrel.module_stagger;
            modules.push(Module::new(layer, sensor, radial * radius + DVec3::Z * z, u, DVec3::Z));
        }
    }
}

fn lay_out_disk(layer: usize, sensor: &Sensor, disk: &Disk, modules: &mut Vec<Module>) {
    let side = disk.z.signum();
    for ring in &disk.rings {
        let sensor = &Sensor { half_u: ring.half_u.unwrap_or(sensor.half_u), ..*sensor };
        for index in 0..ring.modules {
            let (radial, azimuthal) = axes_at(index, ring.modules);
            let z = disk.z + side * (ring.offset + stagger_sign(index) * disk.stagger);
            let v = DQuat::from_axis_angle(azimuthal, side * ring.lean) * radial;
            let u = DQuat::from_axis_angle(v, ring.tilt) * azimuthal;
            modules.push(Module::new(layer, sensor, radial * ring.radius + DVec3::Z * z, u, v));
        }
    }
}
