//! A module in double precision.

use glam::{DQuat, DVec2, DVec3};
use helixa_core::detector::{Defects, Module};

use crate::random::{Random, gaussian_vector};

#[derive(Clone, Copy, Debug)]
pub struct Plane {
    pub center: DVec3,
    pub normal: DVec3,
    pub u: DVec3,
    pub v: DVec3,
    /// Half the size along u and v.
    pub half: DVec2,
}

impl Plane {
    pub fn new(module: &Module) -> Self {
        let (u, v) = (module.u().as_dvec3(), module.v().as_dvec3());
        // The axes in a file may be rounded, so they are made orthonormal again.
        let (u, normal) = (u.normalize(), u.cross(v).normalize());
        let half = DVec2::new(module.half_u.into(), module.half_v.into());
        Self { center: module.center().as_dvec3(), normal, u, v: normal.cross(u), half }
    }

    #[must_use]
    pub fn misaligned(&self, defects: &Defects, random: &mut Random) -> Self {
        let center = self.center + defects.shift * gaussian_vector(random);
        let rotation = DQuat::from_scaled_axis(defects.rotation * gaussian_vector(random));
        Self { center, normal: rotation * self.normal, u: rotation * self.u, v: rotation * self.v, half: self.half }
    }

    /// A vector's components along u and v.
    pub fn project(&self, vector: DVec3) -> DVec2 {
        DVec2::new(vector.dot(self.u), vector.dot(self.v))
    }

    pub fn local(&self, point: DVec3) -> DVec2 {
        self.project(point - self.center)
    }

    pub fn global(&self, local: DVec2) -> DVec3 {
        self.center + local.x * self.u + local.y * self.v
    }

    pub fn contains(&self, point: DVec3, tolerance: f64) -> bool {
        self.local(point).abs().cmple(self.half + tolerance).all()
    }

    /// The four corners, in order around the edge.
    pub fn corners(&self) -> [DVec3; 4] {
        [[1.0, 1.0], [-1.0, 1.0], [-1.0, -1.0], [1.0, -1.0]].map(|signs| self.global(DVec2::from(signs) * self.half))
    }
}
