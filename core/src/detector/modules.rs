//! The sensor planes, and how a description lays them out.

use std::f64::consts::TAU;

use glam::{DQuat, DVec3, Vec2, Vec3};

use super::description::{Barrel, Disk, SensorShape};
use super::{Annulus, Description, Sensor, Shape, ideal};
use crate::table;

table! {
    /// Flat sensors with their in-plane unit vectors u and v, and the rectangles that hold them.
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
        /// This is 1 if the strips point at the focus, and 0 if they run along v.
        has_radial_strips: u32,
        /// This is the focus of radial strips, in mm from the centre.
        focus_u: f32,
        focus_v: f32,
    }
}

/// A module with all that a description or a file states of it.
#[derive(Clone, Copy, Debug)]
pub struct StatedModule {
    pub module: Module,
    pub shape: Shape,
    pub is_known_dead: bool,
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

    /// The point with these u and v from the centre.
    pub fn point(&self, local: Vec2) -> Vec3 {
        self.center() + local.x * self.u() + local.y * self.v()
    }

    /// A module with parallel strips, if any.
    pub fn new(layer: u32, center: Vec3, [u, v]: [Vec3; 2], [half_u, half_v]: [f32; 2]) -> Self {
        let [center_x, center_y, center_z] = center.to_array();
        let [u_x, u_y, u_z] = u.to_array();
        let [v_x, v_y, v_z] = v.to_array();
        Self { layer, center_x, center_y, center_z, u_x, u_y, u_z, v_x, v_y, v_z, half_u, half_v, ..Self::default() }
    }

    /// The same module in another place.
    #[must_use]
    pub fn placed(self, center: Vec3, axes: [Vec3; 2]) -> Self {
        let Self { has_radial_strips, focus_u, focus_v, .. } = self;
        Self { has_radial_strips, focus_u, focus_v, ..Self::new(self.layer, center, axes, [self.half_u, self.half_v]) }
    }

    pub fn normal(&self) -> Vec3 {
        self.u().cross(self.v())
    }

    /// The u and v of a point from the centre, and its height above the module.
    pub fn local(&self, point: Vec3) -> Vec3 {
        let offset = point - self.center();
        Vec3::new(offset.dot(self.u()), offset.dot(self.v()), offset.dot(self.normal()))
    }

    /// The u and v of the point of its rectangle that is nearest to where the z axis meets its plane.
    pub(super) fn nearest_to_axis(&self) -> Vec2 {
        let on_axis = self.local(Vec3::Z * self.center().dot(self.normal()) / self.normal().z).truncate();
        let half = Vec2::new(self.half_u, self.half_v);
        if on_axis.is_finite() { on_axis.clamp(-half, half) } else { Vec2::ZERO }
    }

    /// The same module with strips that point at `focus`.
    #[must_use]
    pub fn with_radial_strips(self, focus: Vec2) -> Self {
        Self { has_radial_strips: 1, focus_u: focus.x, focus_v: focus.y, ..self }
    }
}

/// What the sensors of one barrel or ring have in common.
struct Template<'a> {
    layer: u32,
    sensor: &'a Sensor,
    shape: Shape,
    half_sizes: [f32; 2],
}

impl<'a> Template<'a> {
    /// `radius` is that of the sensors' centres.
    fn new(layer: u32, sensor: &'a Sensor, radius: f64) -> Self {
        let (half_u, half_v) = (sensor.half_u as f32, sensor.half_v as f32);
        if sensor.shape == SensorShape::Annulus {
            let radius = radius as f32;
            let annulus = Annulus::sector([radius - half_v, radius + half_v], half_u / radius);
            return Self { layer, sensor, shape: Shape::Annulus(annulus), half_sizes: annulus.half_sizes().into() };
        }
        let shape = Shape::tapering(half_u, sensor.half_u_narrow.map_or(half_u, |half| half as f32));
        Self { layer, sensor, shape, half_sizes: [half_u, half_v] }
    }

    /// Adds the modules of one sensor. Of two sides, the one that faces the collisions comes first.
    fn place(&self, center: DVec3, [u, v]: [DVec3; 2], modules: &mut Vec<StatedModule>) {
        if self.sensor.sides() == 1 {
            return modules.push(self.side(center, [u, v]));
        }
        let normal = u.cross(v);
        let outward = if normal.dot(center) < 0.0 { -normal } else { normal };
        for share in [-0.5, 0.5] {
            let turn = DQuat::from_axis_angle(outward, share * self.sensor.stereo);
            modules.push(self.side(center + share * self.sensor.stereo_gap * outward, [turn * u, turn * v]));
        }
    }

    fn side(&self, center: DVec3, axes: [DVec3; 2]) -> StatedModule {
        let module = Module::new(self.layer, center.as_vec3(), axes.map(|axis| axis.as_vec3()), self.half_sizes);
        StatedModule { module, shape: self.shape, is_known_dead: false }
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
pub(super) fn lay_out(description: &Description) -> Vec<StatedModule> {
    let mut modules = Vec::new();
    for (layer, index) in description.layers.iter().zip(0..) {
        let sensor = &description.sensors[&layer.sensor];
        if let Some(barrel) = &layer.barrel {
            lay_out_barrel(index, sensor, barrel, &mut modules);
        }
        if let Some(disk) = &layer.disk {
            lay_out_disk(index, sensor, disk, &mut modules);
        }
        if let Some(plane) = &layer.plane {
            let template = Template::new(index, sensor, 0.0);
            for (center, axes) in plane.placements(description, sensor) {
                template.place(center, axes, &mut modules);
            }
        }
    }
    modules
}

fn lay_out_barrel(layer: u32, sensor: &Sensor, barrel: &Barrel, modules: &mut Vec<StatedModule>) {
    let [staves, modules_per_stave] = barrel.tiling(sensor);
    let sized = if barrel.is_ideal() { ideal::sensor_of_barrel(barrel, sensor) } else { sensor.clone() };
    let template = Template::new(layer, &sized, barrel.radius);
    let (first, spacing) = (modules.len(), 2.0 * barrel.half_length / f64::from(modules_per_stave));
    for stave in 0..staves {
        let (radial, azimuthal) = axes_at(stave, staves);
        let stave_radius = barrel.radius + stagger_sign(stave) * barrel.stagger;
        let u = DQuat::from_rotation_z(barrel.tilt) * azimuthal;
        for index in 0..modules_per_stave {
            let z = (f64::from(index) + 0.5) * spacing - barrel.half_length;
            let radius = stave_radius + stagger_sign(index) * barrel.module_stagger;
            template.place(radial * radius + DVec3::Z * z, [u, DVec3::Z], modules);
        }
    }
    // Each side of an ideal barrel closes at its own radius.
    for StatedModule { module, .. } in modules[first..].iter_mut().filter(|_| barrel.is_ideal() && sensor.sides() > 1) {
        module.half_u *= module.center().truncate().length() / barrel.radius as f32;
    }
}

fn lay_out_disk(layer: u32, sensor: &Sensor, disk: &Disk, modules: &mut Vec<StatedModule>) {
    let side = disk.z.signum();
    let of_ideal = disk.ideal_radii().map(|radii| ideal::rings_of_disk(radii, sensor));
    let (rings, sensor) = of_ideal.as_ref().map_or((&disk.rings, sensor), |(rings, sensor)| (rings, sensor));
    for ring in rings {
        let sensor = ring.sized(sensor);
        let template = Template::new(layer, &sensor, ring.radius);
        for index in 0..ring.modules {
            let (radial, azimuthal) = axes_at(index, ring.modules);
            let z = disk.z + side * (ring.offset + stagger_sign(index) * disk.stagger);
            let v = DQuat::from_axis_angle(azimuthal, side * ring.lean) * radial;
            let u = DQuat::from_axis_angle(v, ring.tilt) * azimuthal;
            template.place(radial * ring.radius + DVec3::Z * z, [u, v], modules);
        }
    }
}
