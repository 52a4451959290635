//! A track's state: moving it, scattering it, and updating it with a hit.

use glam::{Mat3A, Vec2, Vec3A, Vec3Swizzles};

use super::{Medium, Surface};
use crate::ca::fit::HIGHLAND_GEV;

const HIGHLAND_LOG: f32 = 0.038;
/// A grazing track crosses at most so many times the material.
const MAX_PATH_FACTOR: f32 = 20.0;
/// The spread of the energy loss, as a share of its mean.
const STRAGGLING: f32 = 0.5;
/// No crossing takes more than this share of the momentum.
const MAX_LOSS: f32 = 0.3;
/// Where along a step the field is sampled: Gauss's two points.
const GAUSS_POINTS: [f32; 2] = [0.211_324_87, 0.788_675_1];

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Measurement {
    pub position: Vec3A,
    /// From [`error_axes`](crate::physics::sensors::error_axes).
    pub axes: [Vec3A; 2],
}

/// The errors are those of the offset to the left, the azimuth, q/pT, z and cot(theta).
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct State {
    pub position: Vec3A,
    /// The transverse direction of flight, a unit vector.
    pub tangent: Vec2,
    pub cot: f32,
    pub qopt: f32,
    /// The curvature per q/pT here. Anticlockwise is positive.
    pub turn: f32,
    /// The covariance of the first three.
    pub transverse: Mat3A,
    /// The covariance of the first three with z, and with cot(theta).
    pub with_z: Vec3A,
    pub with_cot: Vec3A,
    pub var_z: f32,
    pub cov_z_cot: f32,
    pub var_cot: f32,
}

/// How far a hit is from a state, split into two independent parts.
#[derive(Clone, Copy, Default)]
pub(crate) struct Residual {
    /// The arc from the state to the hit.
    pub arc: f32,
    pub values: Vec2,
    pub variances: Vec2,
    /// How much of the first part was taken out of the second.
    pub coupling: f32,
    pub chi2: f32,
}

/// (1 - cos a) / a^2 and (a - sin a) / a^3, for angles up to 2.
#[inline(always)]
pub(super) fn turn_series(angle2: f32) -> Vec2 {
    let term = |even: f32, odd: f32| Vec2::new(1.0 / even, 1.0 / odd);
    let tail = term(40_320.0, 362_880.0) - angle2 * term(3_628_800.0, 39_916_800.0);
    term(2.0, 6.0) - angle2 * (term(24.0, 120.0) - angle2 * (term(720.0, 5040.0) - angle2 * tail))
}

/// asin(x) / x, where x is half the curvature times the chord. Good to 0.1 % up to 0.7.
#[inline(always)]
pub(crate) fn arc_over_chord(x: f32) -> f32 {
    let square = (x * x).min(1.0);
    1.0 + square * (1.0 / 6.0 + square * (0.075 + square * (0.0446 + square * 0.05)))
}

/// The arc s for which tan(curvature s / 2) / curvature is `half`, by Padé's form of the arctangent.
#[inline(always)]
pub(super) fn arc_from_half(half: f32, curvature: f32) -> f32 {
    let square = (half * curvature) * (half * curvature);
    2.0 * half * (15.0 + 4.0 * square) / (15.0 + 9.0 * square)
}

/// The squared scattering angle times p^2 of a fast particle in so many radiation lengths.
#[inline(always)]
pub(crate) fn highland2(material: f32) -> f32 {
    let width = HIGHLAND_GEV * (1.0 + HIGHLAND_LOG * material.max(1e-6).ln());
    width * width * material
}

#[inline(always)]
fn outer(a: Vec3A, b: Vec3A) -> Mat3A {
    Mat3A::from_cols(a * b.x, a * b.y, a * b.z)
}

impl State {
    /// A state on `hit` that also passes `other`, which lies in `direction` from it. `spread` is
    /// the error of the azimuth, of q/pT, and of the polar angle over its sine.
    pub fn new(medium: &Medium, hit: &Measurement, other: Vec3A, direction: f32, qopt: f32, spread: Vec3A) -> Self {
        let (gap, middle) = ((other - hit.position) * direction, (other + hit.position) * 0.5);
        let turn = -medium.field(middle.xy().length_squared(), middle.z).y;
        let chord = gap.xy().length();
        let sin = (0.5 * turn * qopt * chord).clamp(-0.99, 0.99);
        let along_chord = gap.xy() / chord;
        let tangent = along_chord * (1.0 - sin * sin).sqrt() - along_chord.perp() * (sin * direction);
        let cot = gap.z / (chord * arc_over_chord(sin));
        let mut state = Self { tangent, cot, qopt, turn, ..Self::default() };
        state.restart(hit, state.variances_of(spread));
        state
    }

    pub fn variances_of(&self, spread: Vec3A) -> Vec3A {
        spread * spread * Vec3A::new(1.0, 1.0, 1.0 + self.cot * self.cot)
    }

    /// Starts again on `hit`, with these variances of the azimuth, q/pT and cot(theta).
    pub fn restart(&mut self, hit: &Measurement, variances: Vec3A) {
        self.transverse = Mat3A::from_diagonal(glam::Vec3::new(0.0, variances.x, variances.y));
        (self.with_z, self.with_cot, self.cov_z_cot, self.var_cot) = (Vec3A::ZERO, Vec3A::ZERO, 0.0, variances.z);
        self.position = hit.position;
        [self.transverse.x_axis.x, self.with_z.x, self.var_z] = self.projected(hit).to_array();
    }

    #[inline(always)]
    pub fn curvature(&self) -> f32 {
        self.turn * self.qopt
    }

    /// A transverse vector's parts along the flight and to its left.
    #[inline(always)]
    pub fn local(&self, vector: Vec2) -> Vec2 {
        Vec2::new(self.tangent.dot(vector), self.tangent.perp_dot(vector))
    }

    #[inline(always)]
    pub fn global(&self, local: Vec2) -> Vec2 {
        self.tangent * local.x + self.tangent.perp() * local.y
    }

    /// The arc to the closest approach to a point in the transverse plane.
    #[inline(always)]
    pub fn arc_to(&self, point: Vec2) -> f32 {
        let (gap, curvature) = (self.local(point - self.position.xy()), self.curvature());
        let from_centre = Vec2::new(curvature * gap.x, 1.0 - curvature * gap.y);
        arc_from_half(gap.x / (from_centre.length() + from_centre.y), curvature)
    }

    /// How fast the azimuth and the slope change per q/pT, after some arc.
    #[inline(always)]
    fn rates(&self, medium: &Medium, arc: f32) -> Vec2 {
        let angle = self.curvature() * arc;
        let point = self.local(self.position.xy()) + Vec2::new(arc, 0.5 * angle * arc);
        let field = medium.field(point.length_squared(), self.position.z + self.cot * arc);
        let radial = field.x * Vec2::new(point.x + angle * point.y, point.y - angle * point.x);
        Vec2::new(self.cot * radial.x - field.y, radial.y)
    }

    /// Moves by a transverse arc, which may be negative.
    #[inline(always)]
    pub fn advance(&mut self, medium: &Medium, arc: f32) {
        if medium.physics.is_uniform != 0 {
            return self.follow_helix(arc);
        }
        let [early, late] = GAUSS_POINTS.map(|share| self.rates(medium, share * arc));
        let (mean, change) = ((early + late) * 0.5, (late - early) / (GAUSS_POINTS[1] - GAUSS_POINTS[0]));
        self.turn = mean.x;
        self.follow_helix(arc);
        // What a field that changes linearly adds to the helix of its mean.
        let (kick, secant2) = (self.qopt * arc, 1.0 + self.cot * self.cot);
        let lift = kick * arc * secant2 * (0.5 * mean.y - change.y / 12.0);
        self.position += Vec3A::from((self.tangent.perp() * (-kick * arc * change.x / 12.0), lift));
        self.qopt *= 1.0 + kick * self.cot * mean.y;
        self.cot += kick * secant2 * mean.y;
        self.turn = late.x;
        let doubt =
            Vec3A::new(0.5 * arc, 1.0, 0.0) * (medium.physics.field_error * kick * (mean.x + medium.physics.bending));
        self.transverse += outer(doubt, doubt);
    }

    #[inline(always)]
    fn follow_helix(&mut self, arc: f32) {
        let curvature = self.curvature();
        let angle = curvature * arc;
        let series = turn_series(angle * angle);
        let (forward, sideways) = (arc * (1.0 - angle * angle * series.y), arc * angle * series.x);
        let (sin, cos) = (curvature * forward, 1.0 - curvature * sideways);
        self.position += Vec3A::from((self.global(Vec2::new(forward, sideways)), self.cot * arc));
        self.tangent = self.global(Vec2::new(cos, sin));

        // A neighbouring track needs another arc to get here, and so gains in z.
        let lag = Vec3A::new(sin, sideways, self.turn * arc * arc * angle * series.y) * -self.cot;
        let (drifted, spread) = (self.with_z + self.with_cot * arc, self.transverse * lag);
        self.var_z += arc * (2.0 * self.cov_z_cot + arc * self.var_cot) + lag.dot(drifted * 2.0 + spread);
        self.cov_z_cot += arc * self.var_cot + lag.dot(self.with_cot);
        let jacobian = Mat3A::from_cols(
            Vec3A::new(cos, -curvature * sin, 0.0),
            Vec3A::new(forward, cos, 0.0),
            Vec3A::new(self.turn * arc * arc * series.x, self.turn * forward, 1.0),
        );
        self.with_z = jacobian * (drifted + spread);
        self.with_cot = jacobian * self.with_cot;
        self.transverse = jacobian * (jacobian * self.transverse).transpose();
    }

    /// The area across the track, in offset and z, that a unit of a surface's area covers.
    #[inline(always)]
    pub fn exposure(&self, surface: &Surface) -> f32 {
        let point = self.position.xy();
        if surface.is_tube != 0 { self.tangent.dot(point) / point.length() } else { self.cot }.abs()
    }

    /// The radiation lengths of one crossing of a surface.
    #[inline(always)]
    pub fn material(&self, surface: &Surface) -> f32 {
        surface.material * ((1.0 + self.cot * self.cot).sqrt() / self.exposure(surface)).min(MAX_PATH_FACTOR)
    }

    /// The variance of the scattering angle in so many radiation lengths.
    #[inline(always)]
    pub fn scattering(&self, medium: &Medium, material: f32) -> f32 {
        let inverse_p2 = self.qopt * self.qopt / (1.0 + self.cot * self.cot);
        highland2(material) * inverse_p2 * (1.0 + medium.physics.mass2 * inverse_p2)
    }

    /// Passes through one module of a surface, or through its passive material.
    #[inline(always)]
    pub fn cross(&mut self, medium: &Medium, surface: &Surface, direction: f32) {
        self.pass(medium, self.material(surface), surface.energy_loss, direction);
    }

    /// Passes through so many radiation lengths, which each take `energy_loss` from a fast particle.
    #[inline(always)]
    pub fn pass(&mut self, medium: &Medium, material: f32, energy_loss: f32, direction: f32) {
        let (angle2, secant2) = (self.scattering(medium, material), 1.0 + self.cot * self.cot);
        let inverse_p2 = self.qopt * self.qopt / secant2;
        let inverse_beta2 = 1.0 + medium.physics.mass2 * inverse_p2;
        let loss = energy_loss * material * inverse_beta2 * (inverse_beta2 * inverse_p2).sqrt();
        let (change, tilt) = (self.qopt * loss.min(MAX_LOSS), self.qopt * self.cot);
        self.transverse.y_axis.y += angle2 * secant2;
        self.transverse.z_axis.z += angle2 * tilt * tilt + STRAGGLING * STRAGGLING * change * change;
        self.with_cot.z += angle2 * secant2 * tilt;
        self.var_cot += angle2 * secant2 * secant2;
        self.qopt += direction * change;
    }

    /// A hit's variance in the offset, its covariance with z, and its variance in z.
    #[inline(always)]
    fn projected(&self, hit: &Measurement) -> Vec3A {
        let [u, v] = hit.axes.map(|axis| {
            let local = self.local(axis.xy());
            Vec2::new(local.y, axis.z - self.cot * local.x)
        });
        Vec3A::new(u.x * u.x + v.x * v.x, u.x * u.y + v.x * v.y, u.y * u.y + v.y * v.y)
    }

    /// For a hit within a layer's depth of the state. `kink` is the variance of an unknown
    /// scattering angle at the arc `kink_at`.
    #[inline(always)]
    pub fn residual(&self, hit: &Measurement, kink: f32, kink_at: f32) -> Residual {
        let gap = hit.position - self.position;
        let (local, curvature) = (self.local(gap.xy()), self.curvature());
        let arc = local.x * (1.0 + curvature * local.y);
        let (offset, rise) = (local.y - 0.5 * curvature * arc * arc, gap.z - self.cot * arc);
        let (own, secant2) = (self.projected(hit), 1.0 + self.cot * self.cot);
        let blur = kink * secant2 * (arc - kink_at) * (arc - kink_at);
        let (by_offset, by_azimuth) = (self.transverse.x_axis, self.transverse.y_axis);
        let var_offset = own.x + blur + by_offset.x + arc * (2.0 * by_offset.y + arc * by_azimuth.y);
        let both = own.y + self.with_z.x + arc * (self.with_z.y + self.with_cot.x + arc * self.with_cot.y);
        let var_rise = own.z + blur * secant2 + self.var_z + arc * (2.0 * self.cov_z_cot + arc * self.var_cot);
        let coupling = both / var_offset;
        let values = Vec2::new(offset, rise - coupling * offset);
        let variances = Vec2::new(var_offset, var_rise - coupling * both);
        Residual { arc, values, variances, coupling, chi2: values.dot(values / variances) }
    }

    #[inline(always)]
    pub fn update(&mut self, residual: &Residual) {
        let arc = residual.arc;
        // The covariance of the parameters with each part of the residual.
        let first = self.transverse.x_axis + self.transverse.y_axis * arc;
        let first_z = Vec2::new(self.with_z.x + arc * self.with_z.y, self.with_cot.x + arc * self.with_cot.y);
        let second = self.with_z + self.with_cot * arc - first * residual.coupling;
        let second_z = Vec2::new(self.var_z + arc * self.cov_z_cot, self.cov_z_cot + arc * self.var_cot)
            - first_z * residual.coupling;
        let weights = residual.variances.recip();
        let (gain, gain_z) = ([first * weights.x, second * weights.y], [first_z * weights.x, second_z * weights.y]);
        let shift = gain[0] * residual.values.x + gain[1] * residual.values.y;
        let shift_z = gain_z[0] * residual.values.x + gain_z[1] * residual.values.y;

        self.transverse -= outer(gain[0], first) + outer(gain[1], second);
        self.with_z -= gain[0] * first_z.x + gain[1] * second_z.x;
        self.with_cot -= gain[0] * first_z.y + gain[1] * second_z.y;
        self.var_z -= gain_z[0].x * first_z.x + gain_z[1].x * second_z.x;
        self.cov_z_cot -= gain_z[0].x * first_z.y + gain_z[1].x * second_z.y;
        self.var_cot -= gain_z[0].y * first_z.y + gain_z[1].y * second_z.y;
        self.position += Vec3A::from((self.tangent.perp() * shift.x, shift_z.x));
        let turned = self.global(Vec2::new(1.0, shift.y));
        self.tangent = turned / turned.length();
        self.qopt += shift.z;
        self.cot += shift_z.y;
    }

    #[inline(always)]
    pub fn inflate(&mut self, factor: f32) {
        self.transverse *= factor;
        self.with_z *= factor;
        self.with_cot *= factor;
        self.var_z *= factor;
        self.cov_z_cot *= factor;
        self.var_cot *= factor;
    }
}
