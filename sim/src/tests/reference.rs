//! A plain stepper in double precision, against which the simulator's paths are tested.

use glam::DVec3;
use helixa_core::GEV_PER_TESLA_MM;
use helixa_core::detector::Field;

#[derive(Clone, Copy, Debug)]
pub struct Stepper {
    pub position: DVec3,
    pub direction: DVec3,
    /// In 1/GeV.
    pub charge_over_momentum: f64,
}

impl Stepper {
    fn curvature(&self, field: &Field, position: DVec3, direction: DVec3) -> DVec3 {
        let radius = position.truncate().length();
        let [radial, axial] = field.at(radius, position.z);
        let tesla = (position.truncate() * (radial / radius.max(f64::MIN_POSITIVE))).extend(axial);
        GEV_PER_TESLA_MM * self.charge_over_momentum * direction.cross(tesla)
    }

    /// One step of the classical Runge-Kutta method.
    #[must_use]
    pub fn advanced(&self, field: &Field, length: f64) -> Self {
        let mut slopes = (self.direction, self.curvature(field, self.position, self.direction));
        let mut end = *self;
        for (weight, next_fraction) in [(1.0, 0.5), (2.0, 0.5), (2.0, 1.0), (1.0, 0.0)] {
            end.position += weight * length / 6.0 * slopes.0;
            end.direction += weight * length / 6.0 * slopes.1;
            let position = self.position + next_fraction * length * slopes.0;
            let direction = self.direction + next_fraction * length * slopes.1;
            slopes = (direction, self.curvature(field, position, direction));
        }
        end
    }
}
