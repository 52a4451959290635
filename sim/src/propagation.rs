//! Propagates a particle through the magnetic field, and intersects its path with a surface.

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
/// Over a shorter step, a parabola follows the path to within [`ON_SURFACE_MM`].
const SHORT_STEP_MM: f64 = 0.05;
const MAX_NEWTON_STEPS: usize = 8;

/// A particle at one point of its path. Path lengths are measured in three dimensions.
#[derive(Clone, Copy, Debug)]
pub struct TrackState {
    pub position: DVec3,
    /// A unit vector.
    pub direction: DVec3,
    /// Charge over momentum, in rad per mm and T.
    pub bending: f64,
    /// The field at `position`, in T.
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

impl TrackState {
    pub fn new(field: &Field, position: DVec3, direction: DVec3, bending: f64) -> Self {
        Self { position, direction, bending, field: field_at(field, position) }
    }

    /// The change of direction per length.
    pub fn curvature(&self) -> DVec3 {
        self.bending * self.direction.cross(self.field)
    }

    /// The angle in rad per mm of path by which the particle turns about the field.
    pub fn turn_rate(&self) -> f64 {
        self.bending.abs() * self.field.length()
    }

    /// How far [`Self::advanced`] may go at once.
    pub fn longest_step(&self, field: &Field) -> f64 {
        if self.bending == 0.0 {
            return f64::INFINITY;
        }
        let by_sagitta = |curvature: f64| (8.0 * MAX_SAGITTA_MM / curvature).sqrt();
        let turn_rate = self.turn_rate();
        // Where the field varies, the curvature may grow to the turn rate within the step.
        let length = if field.is_uniform() {
            by_sagitta(self.curvature().length())
        } else {
            by_sagitta(turn_rate).min(MAX_STEP_MM)
        };
        length.min(MAX_TURN_RAD / turn_rate)
    }

    /// The state after a step of `length`: along a helix in a uniform field, and by Runge-Kutta in any other.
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

    /// One Runge-Kutta-Nyström step of fourth order.
    fn runge_kutta(&self, field: &Field, length: f64) -> Self {
        let Self { position, direction, bending, .. } = *self;
        let half = 0.5 * length;
        let first = self.curvature();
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

    /// Finds by Newton's method the path length to a surface that is about `guess` ahead, and the state there.
    /// `surface` gives a point's signed distance from the surface, and the surface's normal.
    #[inline]
    pub fn intersect(&self, field: &Field, guess: f64, surface: impl Fn(DVec3) -> (f64, DVec3)) -> Option<(f64, Self)> {
        let (mut length, mut state) = (guess, self.advanced(field, guess));
        for _ in 0..MAX_NEWTON_STEPS {
            let (height, normal) = surface(state.position);
            if height.abs() < ON_SURFACE_MM {
                return Some((length, state));
            }
            let correction = -height / state.direction.dot(normal);
            // A grazing path can send the method anywhere.
            if correction.is_nan() || correction.abs() > guess.abs() + MAX_SAGITTA_MM {
                return None;
            }
            length += correction;
            if correction.abs() < SHORT_STEP_MM && (correction * self.bending).abs() < ON_SURFACE_MM {
                let turn = correction * state.curvature();
                state.position += correction * (state.direction + 0.5 * turn);
                state.direction += turn;
            } else {
                state = state.advanced(field, correction);
            }
        }
        None
    }
}

/// `d0` and `z0` at the closest approach to a beam along z. `bending` is the signed curvature times pT.
pub fn impact_parameters(position: DVec3, momentum: DVec3, bending: f64, beam: DVec2) -> (f64, f64) {
    let point = position.truncate() - beam;
    let pt = momentum.truncate().length();
    let tangent = momentum.truncate() / pt;
    let curvature = bending / pt;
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

    fn follow(field: &Field, mut state: TrackState, mut length: f64, longest: f64) -> TrackState {
        while length > 0.0 {
            let step = state.longest_step(field).min(longest).min(length);
            (state, length) = (state.advanced(field, step), length - step);
        }
        state
    }

    #[test]
    fn a_positive_particle_turns_clockwise() {
        // A very long coil has a uniform field, so it tests the Runge-Kutta steps against a circle.
        for (field, tolerance) in [(uniform(), 1e-9), (coil(1e8), 1e-2)] {
            let start = TrackState::new(&field, DVec3::ZERO, DVec3::new(0.6, 0.0, 0.8), 0.001);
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
            let start = TrackState::new(&field, DVec3::ZERO, momentum.normalize(), bending(1, momentum.length()));
            let length = 1000.0 * slope.hypot(1.0).min(3.0);
            let [coarse, fine] = [f64::INFINITY, 5.0].map(|longest| follow(&field, start, length, longest));
            prop_assert!(coarse.position.distance(fine.position) < 5e-3);
        }

        #[test]
        fn impact_parameters_are_exact(
            phi in -PI..PI,
            bending in -0.002..0.002f64,
            d0 in -5.0..5.0f64,
            length in 0.0..300.0f64,
        ) {
            let (field, tangent) = (uniform(), DVec2::from_angle(phi));
            let perigee = (-d0 * tangent.perp()).extend(7.0);
            let start = TrackState::new(&field, perigee, tangent.extend(0.5).normalize(), bending);
            let later = follow(&field, start, length, f64::INFINITY);
            let (found_d0, found_z0) = impact_parameters(later.position, later.direction, 2.0 * bending, DVec2::ZERO);
            prop_assert!((found_d0 - d0).abs() < 1e-6 && (found_z0 - 7.0).abs() < 1e-6);
        }
    }
}
