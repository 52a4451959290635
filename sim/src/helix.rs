//! A path in a uniform field along z, and where it meets surfaces.

use std::f64::consts::PI;

use glam::{DVec2, DVec3};

/// Newton's method stops this close to a plane, in mm.
const PLANE_TOLERANCE_MM: f64 = 1e-6;
const MAX_NEWTON_STEPS: usize = 8;
/// Straighter paths are given this curvature in 1/mm, a sagitta of 0.1 nm in a metre.
const LEAST_CURVATURE: f64 = 1e-12;

/// Lengths along it are transverse arcs.
#[derive(Clone, Copy, Debug)]
pub struct Helix {
    pub position: DVec3,
    /// The transverse direction, a unit vector.
    pub tangent: DVec2,
    /// dz per arc.
    pub slope: f64,
    /// Positive is clockwise.
    pub curvature: f64,
}

impl Helix {
    /// `bending` is curvature times pT for this charge.
    pub fn new(position: DVec3, momentum: DVec3, bending: f64) -> Self {
        let pt = momentum.truncate().length();
        let curvature = (bending / pt).abs().max(LEAST_CURVATURE).copysign(bending);
        Self { position, tangent: momentum.truncate() / pt, slope: momentum.z / pt, curvature }
    }

    pub fn direction(&self) -> DVec3 {
        self.tangent.extend(self.slope).normalize()
    }

    #[must_use]
    pub fn advanced(&self, arc: f64) -> Self {
        let half_turn = DVec2::from_angle(-0.5 * self.curvature * arc);
        let along_chord = half_turn.rotate(self.tangent);
        let chord = -2.0 * half_turn.y / self.curvature;
        let position = self.position + (along_chord * chord).extend(self.slope * arc);
        Self { position, tangent: half_turn.rotate(along_chord), ..*self }
    }

    /// The arc to where the path is furthest from the beam and turns back.
    pub fn arc_to_turning_point(&self) -> f64 {
        let (along, left) =
            (self.position.truncate().dot(self.tangent), self.tangent.perp_dot(self.position.truncate()));
        (PI - (self.curvature.abs() * along).atan2(1.0 - self.curvature * left)) / self.curvature.abs()
    }

    /// The arc to where it crosses a radius on its way out. That may lie behind.
    pub fn arc_to_radius(&self, radius: f64) -> Option<f64> {
        // With h = tan(curvature arc / 2) / curvature, the condition is a quadratic in h.
        let point = self.position.truncate();
        let (along, left, gap) =
            (point.dot(self.tangent), self.tangent.perp_dot(point), point.length_squared() - radius * radius);
        let quadratic = 4.0 * (1.0 - self.curvature * left) + gap * self.curvature * self.curvature;
        let discriminant = 4.0 * along * along - quadratic * gap;
        (discriminant > 0.0).then(|| {
            let (top, bottom) = if along > 0.0 {
                (-gap, 2.0 * along + discriminant.sqrt())
            } else {
                (discriminant.sqrt() - 2.0 * along, quadratic)
            };
            2.0 * (self.curvature * top).atan2(bottom) / self.curvature
        })
    }

    pub fn arc_to_z(&self, z: f64) -> Option<f64> {
        Some((z - self.position.z) / self.slope).filter(|arc| arc.is_finite())
    }

    /// The arc to a nearby plane, and the path there.
    pub fn meet_plane(&self, point: DVec3, normal: DVec3) -> Option<(f64, Self)> {
        let (mut arc, mut there) = (0.0, *self);
        for _ in 0..MAX_NEWTON_STEPS {
            let distance = (point - there.position).dot(normal);
            if distance.abs() < PLANE_TOLERANCE_MM {
                return Some((arc, there));
            }
            arc += distance / there.tangent.extend(there.slope).dot(normal);
            there = self.advanced(arc);
        }
        None
    }

    /// `d0` and `z0` at the closest approach to a line along z.
    pub fn impact(&self, beam: DVec2) -> (f64, f64) {
        let point = self.position.truncate() - beam;
        let (along, left) = (point.dot(self.tangent), self.tangent.perp_dot(point));
        let closest = self.advanced(-(self.curvature * along).atan2(1.0 - self.curvature * left) / self.curvature);
        ((closest.position.truncate() - beam).perp_dot(closest.tangent), closest.position.z)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_positive_particle_turns_clockwise() {
        let quarter = Helix::new(DVec3::ZERO, DVec3::new(1.0, 0.0, 2.0), 0.01).advanced(50.0 * PI);
        assert!(quarter.position.distance(DVec3::new(100.0, -100.0, 100.0 * PI)) < 1e-9);
        assert!(quarter.tangent.distance(DVec2::NEG_Y) < 1e-12);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn crossings_and_impacts_are_exact(phi in -PI..PI, bending in -0.004..0.004f64, d0 in -5.0..5.0f64, arc in 0.0..300.0f64, radius in 20.0..400.0f64) {
            let tangent = DVec2::from_angle(phi);
            let start = Helix::new((-d0 * tangent.perp()).extend(7.0), tangent.extend(0.5), bending);
            let later = start.advanced(arc);
            let there = later.advanced(later.arc_to_radius(radius).unwrap());
            prop_assert!((there.position.truncate().length() - radius).abs() < 1e-6);
            prop_assert!(there.position.truncate().dot(there.tangent) > 0.0);
            let (found_d0, found_z0) = later.impact(DVec2::ZERO);
            prop_assert!((found_d0 - d0).abs() < 1e-6 && (found_z0 - 7.0).abs() < 1e-6);
            prop_assert!((later.arc_to_turning_point() + arc - PI / start.curvature.abs()).abs() * start.curvature.abs() < 1e-6);
        }
    }
}
