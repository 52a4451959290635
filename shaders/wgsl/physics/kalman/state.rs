//! The state of a track in the Kalman filter, and how it starts.
//!
//! `transport.rs` moves it, `crossing.rs` takes it through material, and `update.rs` adds a hit to it.

use glam::{Mat3A, Vec2, Vec3A, Vec3Swizzles};

use super::medium::Environment;
use crate::physics::helix::{arc_from_tangent, arc_over_chord, half_curvature};

/// The sine of the angle between the first chord and the track is kept below this, so that its cosine is not zero.
const MAX_CHORD_SINE: f32 = 0.99;

/// A hit: a point in mm with a flat error ellipse.
#[derive(Clone, Copy, Debug, Default)]
pub struct Measurement {
    pub position: Vec3A,
    /// The sensor's axes u and v, each as long as the hit's error along it.
    pub axes: [Vec3A; 2],
}

/// A point of a track, with the covariance of the five perigee parameters about that point.
///
/// The parameters are the offset to the left of the flight in mm, the azimuth, q/pT, z and cot(theta). The first three
/// are called transverse. x and y are measured from the beam.
#[derive(Clone, Copy, Debug, Default)]
pub struct State {
    pub position: Vec3A,
    /// The transverse direction of flight, a unit vector.
    pub tangent: Vec2,
    /// cot(theta), which is dz per transverse arc.
    pub cot: f32,
    /// q/pT in 1/GeV.
    pub qopt: f32,
    /// The curvature per q/pT in the field here, in GeV/mm. Anticlockwise is positive.
    pub turn: f32,
    /// The covariance of the transverse parameters.
    pub transverse: Mat3A,
    /// Their covariance with z.
    pub with_z: Vec3A,
    /// Their covariance with cot(theta).
    pub with_cot: Vec3A,
    pub var_z: f32,
    pub cov_z_cot: f32,
    pub var_cot: f32,
}

/// q/pT of the helix through three points, in the field at the middle one.
#[inline]
pub fn qopt_through(medium: &impl Environment, bottom: Vec3A, middle: Vec3A, top: Vec3A) -> f32 {
    let first = (middle - bottom).xy();
    let second = (top - middle).xy();
    let curvature = 2.0 * half_curvature(first, second, first + second);
    -curvature / medium.field(middle.xy().length_squared(), middle.z).y
}

/// The matrix a b^T.
#[inline(always)]
pub(super) fn outer_product(a: Vec3A, b: Vec3A) -> Mat3A {
    Mat3A::from_cols(a * b.x, a * b.y, a * b.z)
}

impl State {
    /// A new state, as [`start`](Self::start) leaves it.
    #[inline]
    pub fn new(
        medium: &impl Environment,
        hit: &Measurement,
        other: Vec3A,
        direction: f32,
        qopt: f32,
        spread: Vec3A,
    ) -> Self {
        let mut state = Self::default();
        state.start(medium, hit, other, direction, qopt, spread);
        state
    }

    /// Starts on `hit`, on the helix that also passes the point `other`, which lies in `direction` from it. `spread` is
    /// as in [`variances_of`](Self::variances_of).
    #[inline(always)]
    pub fn start(
        &mut self,
        medium: &impl Environment,
        hit: &Measurement,
        other: Vec3A,
        direction: f32,
        qopt: f32,
        spread: Vec3A,
    ) {
        let gap = (other - hit.position) * direction;
        let middle = (other + hit.position) * 0.5;
        self.turn = -medium.field(middle.xy().length_squared(), middle.z).y;
        let chord = gap.xy().length();
        let along_chord = gap.xy() / chord;
        // The tangent differs from the chord by half of the angle that the track turns.
        let sine = (0.5 * self.turn * qopt * chord).clamp(-MAX_CHORD_SINE, MAX_CHORD_SINE);
        self.tangent = along_chord * (1.0 - sine * sine).sqrt() - along_chord.perp() * (sine * direction);
        self.cot = gap.z / (chord * arc_over_chord(sine));
        self.qopt = qopt;
        self.restart(hit, self.variances_of(spread));
    }

    /// The variances of the azimuth, q/pT and cot(theta). `spread` holds the errors of the first two, and that of theta
    /// over its sine.
    #[inline(always)]
    pub fn variances_of(&self, spread: Vec3A) -> Vec3A {
        spread * spread * Vec3A::new(1.0, 1.0, 1.0 + self.cot * self.cot)
    }

    /// Moves onto `hit` and forgets the covariance. `variances` are the new ones of the azimuth, q/pT and cot(theta).
    #[inline]
    pub fn restart(&mut self, hit: &Measurement, variances: Vec3A) {
        let of_hit = self.projected(hit);
        self.position = hit.position;
        self.transverse = Mat3A::from_cols(
            Vec3A::new(of_hit.var_offset, 0.0, 0.0),
            Vec3A::new(0.0, variances.x, 0.0),
            Vec3A::new(0.0, 0.0, variances.y),
        );
        self.with_z = Vec3A::new(of_hit.cov_offset_z, 0.0, 0.0);
        self.with_cot = Vec3A::ZERO;
        self.var_z = of_hit.var_z;
        self.cov_z_cot = 0.0;
        self.var_cot = variances.z;
    }

    /// Scales the whole covariance.
    #[inline(always)]
    pub fn inflate(&mut self, factor: f32) {
        self.transverse *= factor;
        self.with_z *= factor;
        self.with_cot *= factor;
        self.var_z *= factor;
        self.cov_z_cot *= factor;
        self.var_cot *= factor;
    }

    /// In 1/mm. Anticlockwise is positive.
    #[inline(always)]
    pub fn curvature(&self) -> f32 {
        self.turn * self.qopt
    }

    /// A transverse vector's components along the flight and to its left.
    #[inline(always)]
    pub fn local(&self, vector: Vec2) -> Vec2 {
        Vec2::new(self.tangent.dot(vector), self.tangent.perp_dot(vector))
    }

    /// The inverse of [`local`](Self::local).
    #[inline(always)]
    pub fn global(&self, local: Vec2) -> Vec2 {
        self.tangent * local.x + self.tangent.perp() * local.y
    }

    /// The transverse arc in mm to the closest approach to a point.
    #[inline(always)]
    pub fn arc_to(&self, point: Vec2) -> f32 {
        let gap = self.local(point - self.position.xy());
        let curvature = self.curvature();
        // Seen from the circle's centre, these go as the sine and the cosine of the angle from the state to the point.
        let from_centre = Vec2::new(curvature * gap.x, 1.0 - curvature * gap.y);
        arc_from_tangent(gap.x / (from_centre.length() + from_centre.y), curvature)
    }
}
