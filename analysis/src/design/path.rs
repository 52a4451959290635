//! The path of a particle that does not scatter, and how it moves with each of the five track parameters.

use glam::DVec3;
use helixa_core::GEV_PER_TESLA_MM;
use helixa_core::detector::Field;

/// The parameters are d0, z0, phi, cot(theta) and q/pT, in this order.
pub(super) const PARAMETERS: usize = 5;

/// A position in mm and a direction with q/p in 1/GeV, or a small change of those.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Motion {
    pub position: DVec3,
    pub direction: DVec3,
    pub qop: f64,
}

impl Motion {
    fn plus(self, rate: Self, length: f64) -> Self {
        let (position, direction) = (self.position + rate.position * length, self.direction + rate.direction * length);
        Self { position, direction, qop: self.qop }
    }

    fn towards(self, other: Self, share: f64) -> Self {
        let (position, direction) =
            (self.position.lerp(other.position, share), self.direction.lerp(other.direction, share));
        Self { position, direction, qop: self.qop }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct PathPoint {
    pub at: Motion,
    /// The derivatives by each parameter, at a fixed length of the path.
    pub by: [Motion; PARAMETERS],
}

impl PathPoint {
    /// A track at its closest approach to the beam. With a `qopt` of 0 it is straight.
    pub fn start(origin: DVec3, phi: f64, eta: f64, qopt: f64) -> Self {
        let (cot, sin_theta) = (eta.sinh(), eta.cosh().recip());
        let forwards = DVec3::new(phi.cos(), phi.sin(), 0.0);
        let left = DVec3::Z.cross(forwards);
        let direction = (forwards + DVec3::Z * cot) * sin_theta;
        let sin_by_cot = -cot * sin_theta.powi(3);
        let turned = DVec3::Z * sin_theta + (forwards + DVec3::Z * cot) * sin_by_cot;
        let none = Motion::default();
        let by = [
            Motion { position: -left, ..none },
            Motion { position: DVec3::Z, ..none },
            Motion { direction: left * sin_theta, ..none },
            Motion { direction: turned, qop: qopt * sin_by_cot, ..none },
            Motion { qop: sin_theta, ..none },
        ];
        Self { at: Motion { position: origin, direction, qop: qopt * sin_theta }, by }
    }

    /// The change of the direction with the path, in 1/mm, for a q/p of 1.
    pub fn turning(&self, field: &Field) -> DVec3 {
        self.at.direction.cross(field.at_point(self.at.position) * GEV_PER_TESLA_MM)
    }

    /// The Lorentz force, and its linear change with each parameter. The field's gradient is left out of that.
    fn rate(&self, field: DVec3) -> Self {
        let turning = self.at.direction.cross(field);
        let of_change = |change: Motion| Motion {
            position: change.direction,
            direction: change.direction.cross(field) * self.at.qop + turning * change.qop,
            qop: 0.0,
        };
        let at = Motion { position: self.at.direction, direction: turning * self.at.qop, qop: 0.0 };
        Self { at, by: self.by.map(of_change) }
    }

    fn plus(&self, rate: &Self, length: f64) -> Self {
        Self {
            at: self.at.plus(rate.at, length),
            by: std::array::from_fn(|index| self.by[index].plus(rate.by[index], length)),
        }
    }

    /// One step of the midpoint rule. The derivatives of a straight track are not needed, and stay as they are.
    pub fn advanced(&self, field: &Field, length: f64) -> Self {
        if self.at.qop == 0.0 {
            let position = self.at.position + self.at.direction * length;
            return Self { at: Motion { position, ..self.at }, by: self.by };
        }
        let field = field.at_point(self.at.position + self.at.direction * (0.5 * length)) * GEV_PER_TESLA_MM;
        let middle = self.plus(&self.rate(field), 0.5 * length);
        let mut end = self.plus(&middle.rate(field), length);
        end.at.direction = end.at.direction.normalize();
        end
    }

    /// The point at this share of the way to the end of a step.
    pub fn towards(&self, end: &Self, share: f64) -> Self {
        let by = std::array::from_fn(|index| self.by[index].towards(end.by[index], share));
        Self { at: self.at.towards(end.at, share), by }
    }
}
