//! A particle's path through the field, and where it meets a surface.

use glam::{DVec2, DVec3};
use helixa_core::GEV_PER_TESLA_MM;
use helixa_core::detector::Field;

/// A step strays at most this far from its chord.
pub const MAX_SAGITTA_MM: f64 = 1.5;
/// Over a larger turn a parabola would be too poor a guess of the path.
const MAX_TURN_RAD: f64 = 0.35;
/// The longest step in a field that varies.
const MAX_STEP_MM: f64 = 100.0;
/// Newton's method stops this close to a surface.
const ON_SURFACE_MM: f64 = 1e-6;
/// Over a shorter way a path is a parabola to better than that.
const SHORT_WAY_MM: f64 = 0.05;
const MAX_NEWTON_STEPS: usize = 8;

/// A point of a path. Lengths along it are in three dimensions.
#[derive(Clone, Copy, Debug)]
pub struct Path {
    pub position: DVec3,
    /// A unit vector.
    pub direction: DVec3,
    /// Turn per mm and T: charge over momentum, in those units.
    pub bending: f64,
    /// The field here.
    field: DVec3,
}

pub fn bending(charge: i32, momentum: f64) -> f64 {
    GEV_PER_TESLA_MM * f64::from(charge) / momentum
}

fn field_at(field: &Field, position: DVec3) -> DVec3 {
    let radius = position.truncate().length();
    let [radial, along] = field.at(radius, position.z);
    (position.truncate() * (radial / radius.max(f64::MIN_POSITIVE))).extend(along)
}

/// sin x / x and cos x. For half of a step's turn these series are exact to 1e-12, and fast.
fn sinc_cos(angle: f64) -> (f64, f64) {
    let series = |terms: [f64; 5]| terms.iter().rev().fold(0.0, |sum, term| term - angle * angle * sum);
    (
        series([1.0, 1.0 / 6.0, 1.0 / 120.0, 1.0 / 5040.0, 1.0 / 362_880.0]),
        series([1.0, 1.0 / 2.0, 1.0 / 24.0, 1.0 / 720.0, 1.0 / 40_320.0]),
    )
}

/// The smallest x above `least` at which `constant + linear x + quadratic x²` is 0, or infinity.
pub fn first_root(constant: f64, linear: f64, quadratic: f64, least: f64) -> f64 {
    let discriminant = linear * linear - 4.0 * quadratic * constant;
    // This form loses no digits when the equation is nearly linear. NaN fails the comparison.
    let sum = -0.5 * (linear + discriminant.sqrt().copysign(linear));
    let ahead = |root: f64| if root > least { root } else { f64::INFINITY };
    ahead(constant / sum).min(ahead(sum / quadratic))
}

impl Path {
    pub fn new(field: &Field, position: DVec3, direction: DVec3, bending: f64) -> Self {
        Self { position, direction, bending, field: field_at(field, position) }
    }

    /// The change of direction per length.
    pub fn curvature(&self) -> DVec3 {
        self.bending * self.direction.cross(self.field)
    }

    /// The angle per length by which the path winds about the field.
    pub fn winding(&self) -> f64 {
        self.bending.abs() * self.field.length()
    }

    /// How far [`Self::advanced`] may go at once.
    pub fn longest_step(&self, field: &Field) -> f64 {
        if self.bending == 0.0 {
            return f64::INFINITY;
        }
        let by_sagitta = |curvature: f64| (8.0 * MAX_SAGITTA_MM / curvature).sqrt();
        let winding = self.winding();
        // Where the field varies, the curvature may grow to the winding within the step.
        let length = if field.is_uniform() {
            by_sagitta(self.curvature().length())
        } else {
            by_sagitta(winding).min(MAX_STEP_MM)
        };
        length.min(MAX_TURN_RAD / winding)
    }

    #[must_use]
    #[inline]
    pub fn advanced(&self, field: &Field, length: f64) -> Self {
        if self.bending != 0.0 && !field.is_uniform() {
            return self.runge_kutta(field, length);
        }
        let half_angle = -0.5 * self.bending * self.field.z * length;
        let (sinc, cos) = sinc_cos(half_angle);
        let half_turn = DVec2::new(cos, sinc * half_angle);
        let along_chord = half_turn.rotate(self.direction.truncate());
        Self {
            position: self.position + length * (sinc * along_chord).extend(self.direction.z),
            direction: half_turn.rotate(along_chord).extend(self.direction.z),
            ..*self
        }
    }

    /// One step of fourth order, in Nyström's form.
    fn runge_kutta(&self, field: &Field, length: f64) -> Self {
        let Self { position, direction, bending, .. } = *self;
        let (half, first) = (0.5 * length, self.curvature());
        let midway = field_at(field, position + half * (direction + 0.5 * half * first));
        let second = bending * (direction + half * first).cross(midway);
        let third = bending * (direction + half * second).cross(midway);
        let at_end = field_at(field, position + length * (direction + half * third));
        let fourth = bending * (direction + length * third).cross(at_end);
        Self {
            position: position + length * (direction + length / 6.0 * (first + second + third)),
            direction: (direction + length / 6.0 * (first + 2.0 * (second + third) + fourth)).normalize(),
            bending,
            field: at_end,
        }
    }

    /// The length to a surface that is about `guess` ahead, and the path there. `surface` gives a
    /// point's height above the surface, and the direction in which that grows.
    #[inline]
    pub fn meet(&self, field: &Field, guess: f64, surface: impl Fn(DVec3) -> (f64, DVec3)) -> Option<(f64, Self)> {
        let (mut length, mut there) = (guess, self.advanced(field, guess));
        for _ in 0..MAX_NEWTON_STEPS {
            let (height, normal) = surface(there.position);
            if height.abs() < ON_SURFACE_MM {
                return Some((length, there));
            }
            let further = -height / there.direction.dot(normal);
            // A grazing path can send the method anywhere.
            if further.is_nan() || further.abs() > guess.abs() + MAX_SAGITTA_MM {
                return None;
            }
            length += further;
            if further.abs() < SHORT_WAY_MM && (further * self.bending).abs() < ON_SURFACE_MM {
                let turn = further * there.curvature();
                there.position += further * (there.direction + 0.5 * turn);
                there.direction += turn;
            } else {
                there = there.advanced(field, further);
            }
        }
        None
    }
}

/// `d0` and `z0` at the closest approach to a beam along z. `bending` is curvature times pT.
pub fn impact(position: DVec3, momentum: DVec3, bending: f64, beam: DVec2) -> (f64, f64) {
    let (point, pt) = (position.truncate() - beam, momentum.truncate().length());
    let (tangent, curvature) = (momentum.truncate() / pt, bending / pt);
    let (along, left) = (point.dot(tangent), tangent.perp_dot(point));
    // The beam as seen from the circle's centre, in units of its radius.
    let from_centre = DVec2::new(1.0 - curvature * left, curvature * along);
    let arc = if curvature == 0.0 { along } else { from_centre.to_angle() / curvature };
    let d0 = (curvature * point.length_squared() - 2.0 * left) / (1.0 + from_centre.length());
    (d0, position.z - arc * momentum.z / pt)
}

#[cfg(test)]
mod tests {
    use std::f64::consts::PI;

    use helixa_core::detector::Solenoid;
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn uniform() -> Field {
        Field { uniform: Some(2.0), ..Field::default() }
    }

    fn coil(half_length: f64) -> Field {
        Field { solenoid: Some(Solenoid { strength: 2.0, half_length, radius: 1400.0, z: 0.0 }), ..Field::default() }
    }

    fn follow(field: &Field, mut path: Path, mut length: f64, longest: f64) -> Path {
        while length > 0.0 {
            let step = path.longest_step(field).min(longest).min(length);
            (path, length) = (path.advanced(field, step), length - step);
        }
        path
    }

    #[test]
    fn a_positive_particle_turns_clockwise() {
        // So long a coil is uniform, and tests the integration against the circle.
        for (field, tolerance) in [(uniform(), 1e-9), (coil(1e8), 1e-2)] {
            let start = Path::new(&field, DVec3::ZERO, DVec3::new(0.6, 0.0, 0.8), 0.001);
            let quarter = follow(&field, start, 250.0 * PI, f64::INFINITY);
            assert!(quarter.position.distance(DVec3::new(300.0, -300.0, 200.0 * PI)) < tolerance);
            assert!(quarter.direction.distance(DVec3::new(0.0, -0.6, 0.8)) < tolerance / 100.0);
        }
    }

    proptest! {
        #![proptest_config(seeded())]
        #[test]
        fn shorter_steps_change_nothing_in_a_solenoid(pt in 0.3..10.0f64, slope in -8.0..8.0f64) {
            let (field, momentum) = (coil(2700.0), pt * DVec3::new(1.0, 0.0, slope));
            let start = Path::new(&field, DVec3::ZERO, momentum.normalize(), bending(1, momentum.length()));
            let length = 1000.0 * slope.hypot(1.0).min(3.0);
            let [coarse, fine] = [f64::INFINITY, 5.0].map(|longest| follow(&field, start, length, longest));
            prop_assert!(coarse.position.distance(fine.position) < 5e-3);
        }

        #[test]
        fn impacts_are_exact(phi in -PI..PI, bending in -0.002..0.002f64, d0 in -5.0..5.0f64, length in 0.0..300.0f64) {
            let (field, tangent) = (uniform(), DVec2::from_angle(phi));
            let start = Path::new(&field, (-d0 * tangent.perp()).extend(7.0), tangent.extend(0.5).normalize(), bending);
            let later = follow(&field, start, length, f64::INFINITY);
            let (found_d0, found_z0) = impact(later.position, later.direction, 2.0 * bending, DVec2::ZERO);
            prop_assert!((found_d0 - d0).abs() < 1e-6 && (found_z0 - 7.0).abs() < 1e-6);
        }
    }
}
