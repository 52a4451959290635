//! Modules and the rings around them, in double precision.

use glam::{DQuat, DVec2, DVec3};
use helixa_core::detector::{Fault, Module};
use helixa_shaders::simulation::apparatus::Plane;

/// The rectangle that holds a module.
#[derive(Clone, Copy, Debug)]
pub struct Rectangle {
    pub center: DVec3,
    normal: DVec3,
    u: DVec3,
    v: DVec3,
    /// Half the size along u and v.
    half: DVec2,
    pub layer: u32,
}

/// The space between two radii and two values of z.
#[derive(Clone, Copy, Debug)]
pub struct Region {
    pub r: [f64; 2],
    pub z: [f64; 2],
}

impl Rectangle {
    pub fn new(module: &Module) -> Self {
        let (u, v) = (module.u().as_dvec3(), module.v().as_dvec3());
        // The axes in a file may be rounded, so they are made orthonormal again.
        let (u, normal) = (u.normalize(), u.cross(v).normalize());
        let half = DVec2::new(module.half_u.into(), module.half_v.into());
        Self { center: module.center().as_dvec3(), normal, u, v: normal.cross(u), half, layer: module.layer }
    }

    #[must_use]
    pub fn misaligned(&self, fault: &Fault) -> Self {
        let center = self.center + fault.shift;
        let rotation = DQuat::from_scaled_axis(fault.rotation);
        Self { center, normal: rotation * self.normal, u: rotation * self.u, v: rotation * self.v, ..*self }
    }

    pub fn as_plane(&self, is_dead: bool) -> Plane {
        Plane {
            center: self.center.as_vec3(),
            layer: self.layer,
            normal: self.normal.as_vec3(),
            is_dead: is_dead.into(),
            u: self.u.as_vec3(),
            half_u: self.half.x as f32,
            v: self.v.as_vec3(),
            half_v: self.half.y as f32,
        }
    }

    /// The four corners, in order around the edge.
    pub fn corners(&self) -> [DVec3; 4] {
        let corner = |[along_u, along_v]: [f64; 2]| {
            self.center + along_u * self.half.x * self.u + along_v * self.half.y * self.v
        };
        [[1.0, 1.0], [-1.0, 1.0], [-1.0, -1.0], [1.0, -1.0]].map(corner)
    }

    fn is_pierced_by_z_axis(&self) -> bool {
        let offset = DVec3::Z * self.center.dot(self.normal) / self.normal.z - self.center;
        offset.dot(self.u).abs() <= self.half.x && offset.dot(self.v).abs() <= self.half.y
    }

    /// The smallest region that contains the module.
    pub fn region(&self) -> Region {
        let corners = self.corners();
        let mut region = Region::EMPTY;
        for (index, corner) in corners.iter().enumerate() {
            let start = corner.truncate();
            let edge = corners[(index + 1) % 4].truncate() - start;
            let nearest = (-start.dot(edge) / edge.length_squared().max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
            region = region.joined(Region { r: [(start + nearest * edge).length(), start.length()], z: [corner.z; 2] });
        }
        if self.is_pierced_by_z_axis() {
            region.r[0] = 0.0;
        }
        region
    }
}

impl Region {
    pub const EMPTY: Self = Self { r: [f64::MAX, 0.0], z: [f64::MAX, f64::MIN] };

    #[must_use]
    pub fn joined(self, other: Self) -> Self {
        let join = |a: [f64; 2], b: [f64; 2]| [a[0].min(b[0]), a[1].max(b[1])];
        Self { r: join(self.r, other.r), z: join(self.z, other.z) }
    }

    #[must_use]
    pub fn widened(self, margin: f64) -> Self {
        Self { r: [(self.r[0] - margin).max(0.0), self.r[1] + margin], z: [self.z[0] - margin, self.z[1] + margin] }
    }
}
