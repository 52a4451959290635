//! Moves a state and its covariance along the track.
//!
//! # The Jacobian of a helix step
//!
//! The method is that of Strandlie and Wittek, NIM A 566 (2006) 687: vary the helix at a fixed arc, and then correct
//! the arc. The parameters are the perigee parameters of Billoir and Qian, NIM A 311 (1992) 139, taken about the
//! state's own position: the offset u to the left, the azimuth phi, q/pT, z, and t = cot(theta). The curvature is k =
//! `turn` q/pT.
//!
//! Let the track start at the origin along x. After a transverse arc s it has turned by a = k s, and
//!
//! ```text
//! position = (forward, sideways) = (sin a, 1 - cos a) / k,    flight T = (cos a, sin a),    left N = (-sin a, cos a).
//! ```
//!
//! A neighbouring track differs in one parameter. After the same arc s it is displaced from this one:
//!
//! ```text
//! by    displacement                         along N            along T ("lead")    in azimuth
//! u     (0, 1)                               cos a              sin a               0
//! phi   (-sideways, forward)                 forward            sideways            1
//! k     integral of r N(r) dr from 0 to s    (1 - cos a) / k^2  (a - sin a) / k^2   s
//! ```
//!
//! The first row is a shift, and the second a rotation about the start. In the third, the azimuth differs by r dk after
//! an arc r, which pushes the track along the N of that place.
//!
//! The new parameters are those at the neighbour's closest approach to the new position, so the neighbour must go back
//! by its lead. To first order that leaves u as it is, takes k times the lead from phi, and t times the lead from z:
//!
//! ```text
//!          by u        by phi                     by k
//! u'       cos a       forward                    (1 - cos a) / k^2
//! phi'     -k sin a    1 - k sideways = cos a     s - (a - sin a) / k = forward
//! z'       -t sin a    -t sideways                -t (a - sin a) / k^2
//! ```
//!
//! The last column times `turn` is the one by q/pT. Also z' has the derivatives 1 by z and s by t, and q/pT and t do
//! not change. So with x = (u, phi, q/pT), the 3 x 3 block J and the row L of z',
//!
//! ```text
//! x' = J x,    z' = z + s t + L x,    t' = t,
//! ```
//!
//! and `follow_helix` writes out the covariance of these, block by block.
//!
//! # A field that is not uniform
//!
//! The step is the helix of the mean field along it, corrected for a field that changes linearly. The Jacobian stays
//! that of the helix. The covariance instead gains the uncertainty of the field. Where the field changes too quickly for
//! that, the step is divided.

use glam::{Mat3A, Vec2, Vec3A, Vec3Swizzles};

use super::constants::MAX_FIELD_STEPS;
use super::medium::Environment;
use super::state::{State, outer_product};
use crate::physics::helix::turn_series;

/// The shares of a step at which the field is sampled: the two points of Gauss's quadrature, (1 -+ 1 / sqrt(3)) / 2.
pub const EARLY_SAMPLE: f32 = 0.211_324_87;
pub const LATE_SAMPLE: f32 = 0.788_675_1;

impl State {
    /// Moves by a transverse arc in mm, which may be negative.
    #[inline(always)]
    pub fn advance(&mut self, medium: &impl Environment, arc: f32) {
        let mut steps = 1u32;
        let mut step = arc;
        if medium.divides_steps() {
            let further_steps = arc.abs() * (1.0 + self.cot.abs()) * medium.physics().steps_per_mm;
            steps += (further_steps as u32).min(MAX_FIELD_STEPS - 1);
            step /= steps as f32;
        }
        for _ in 0..steps {
            self.take_field_step(medium, step);
        }
    }

    #[inline(always)]
    fn take_field_step(&mut self, medium: &impl Environment, arc: f32) {
        let field_varies = medium.physics().is_uniform == 0;
        let mut early = Vec2::ZERO;
        let mut late = Vec2::ZERO;
        if field_varies {
            early = self.bending_rates(medium, EARLY_SAMPLE * arc);
            late = self.bending_rates(medium, LATE_SAMPLE * arc);
            self.turn = (early.x + late.x) * 0.5;
        }
        self.follow_helix(arc);
        if field_varies {
            self.correct_for_field_change(medium, arc, early, late);
        }
    }

    /// The Lorentz force some arc ahead, per q/pT. With the field's components along T, N and z,
    ///
    /// ```text
    /// dphi / ds = q/pT (t B_T - B_z),    dt / ds = q/pT (1 + t^2) B_N.
    /// ```
    ///
    /// This returns t B_T - B_z and B_N.
    #[inline(always)]
    fn bending_rates(&self, medium: &impl Environment, arc: f32) -> Vec2 {
        let angle = self.curvature() * arc;
        // A parabola is close enough to the track for looking up the field.
        let point = self.local(self.position.xy()) + Vec2::new(arc, 0.5 * angle * arc);
        let field = medium.field(point.length_squared(), self.position.z + self.cot * arc);
        let radial = field.x * Vec2::new(point.x + angle * point.y, point.y - angle * point.x);
        Vec2::new(self.cot * radial.x - field.y, radial.y)
    }

    /// The top of this file derives it.
    #[inline(always)]
    fn follow_helix(&mut self, arc: f32) {
        let curvature = self.curvature();
        let angle = curvature * arc;
        let series = turn_series(angle * angle);
        let forward = arc * (1.0 - angle * angle * series.y);
        let sideways = arc * angle * series.x;
        let sine = curvature * forward;
        let cosine = 1.0 - curvature * sideways;
        self.position += Vec3A::from((self.global(Vec2::new(forward, sideways)), self.cot * arc));
        self.tangent = self.global(Vec2::new(cosine, sine));

        let lead = Vec3A::new(sine, sideways, self.turn * arc * arc * angle * series.y);
        let z_row = lead * -self.cot;
        // The covariance of x with z + s t, and that of x with L x.
        let with_straight = self.with_z + self.with_cot * arc;
        let with_lead = self.transverse * z_row;
        self.var_z += arc * (2.0 * self.cov_z_cot + arc * self.var_cot) + z_row.dot(with_straight * 2.0 + with_lead);
        self.cov_z_cot += arc * self.var_cot + z_row.dot(self.with_cot);

        let by_offset = Vec3A::new(cosine, -curvature * sine, 0.0);
        let by_azimuth = Vec3A::new(forward, cosine, 0.0);
        let by_qopt = Vec3A::new(self.turn * arc * arc * series.x, self.turn * forward, 1.0);
        let jacobian = Mat3A::from_cols(by_offset, by_azimuth, by_qopt);
        self.with_z = jacobian * (with_straight + with_lead);
        self.with_cot = jacobian * self.with_cot;
        self.transverse = jacobian * (jacobian * self.transverse).transpose();
    }

    /// Adds what the helix of the mean field lacks. `early` and `late` are the bending rates at the two samples.
    ///
    /// A rate that has the mean m and changes by c over the step gives s^2 (m / 2 - c / 12) when it is integrated
    /// twice. The helix has the first term of the offset already, and neither term of z.
    #[inline(always)]
    fn correct_for_field_change(&mut self, medium: &impl Environment, arc: f32, early: Vec2, late: Vec2) {
        let mean = (early + late) * 0.5;
        let change = (late - early) / (LATE_SAMPLE - EARLY_SAMPLE);
        let kick = self.qopt * arc;
        let secant2 = 1.0 + self.cot * self.cot;
        let offset = -kick * arc * change.x / 12.0;
        let lift = kick * arc * secant2 * (0.5 * mean.y - change.y / 12.0);
        self.position += Vec3A::from((self.tangent.perp() * offset, lift));
        // The field keeps p as it is, so pT follows the polar angle.
        self.qopt *= 1.0 + kick * self.cot * mean.y;
        self.cot += kick * secant2 * mean.y;
        self.turn = late.x;

        // An error in the turned angle builds up evenly, so it moves the offset by half the arc.
        let angle_error = medium.physics().field_error * kick * (mean.x + medium.physics().bending);
        let errors = Vec3A::new(0.5 * arc, 1.0, 0.0) * angle_error;
        self.transverse += outer_product(errors, errors);
    }
}
