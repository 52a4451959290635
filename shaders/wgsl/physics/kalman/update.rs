//! Compares a hit with a state, and adds it to the state: the Kalman update of Frühwirth, NIM A 262 (1987) 444.
//!
//! The state need not be moved onto the hit. At a short arc s ahead it predicts two numbers,
//!
//! ```text
//! offset = u + s phi,    height = z + s cot(theta),
//! ```
//!
//! which are the rows of the measurement matrix H. Their residuals r have the covariance S = H C H^T + V, where C is
//! that of the state and V that of the hit. Taking `coupling` = S12 / S11 times the first residual from the second
//! makes them independent. Then no matrix needs inverting, and the update is a sum over the two:
//!
//! ```text
//! gain K = C h / S,    parameters += K r,    C -= K (C h)^T,    chi2 += r^2 / S.
//! ```

use glam::{Vec2, Vec3A, Vec3Swizzles};

use super::state::{Measurement, State, outer_product};

/// An update subtracts from the state's variance nearly all of it, if that is far above the hit's. Beyond this ratio of
/// the two, single precision would leave less than two digits.
const MAX_VARIANCE_RATIO: f32 = 5e4;
/// Such a hit is first added with this share of its weight, and then with the rest.
const FIRST_SHARE: f32 = 1e-3;

/// How far a hit is from a state, split into two independent parts.
#[derive(Clone, Copy, Debug, Default)]
pub struct Residual {
    /// The transverse arc in mm from the state to the hit.
    pub arc: f32,
    /// The residual of the offset, and the part of the height's that is independent of it, in mm.
    pub values: Vec2,
    pub variances: Vec2,
    /// The multiple of the first part that was taken out of the second.
    pub coupling: f32,
    pub chi2: f32,
}

/// A hit's covariance as a track sees it, in mm^2.
#[derive(Clone, Copy)]
pub(super) struct ProjectedErrors {
    pub var_offset: f32,
    pub cov_offset_z: f32,
    pub var_z: f32,
}

impl State {
    /// How much moving a hit by `shift` changes its residuals in the offset and in z.
    #[inline(always)]
    fn projected_shift(&self, shift: Vec3A) -> Vec2 {
        let local = self.local(shift.xy());
        Vec2::new(local.y, shift.z - self.cot * local.x)
    }

    #[inline(always)]
    pub(super) fn projected(&self, hit: &Measurement) -> ProjectedErrors {
        let u = self.projected_shift(hit.axes[0]);
        let v = self.projected_shift(hit.axes[1]);
        ProjectedErrors {
            var_offset: u.x * u.x + v.x * v.x,
            cov_offset_z: u.x * u.y + v.x * v.y,
            var_z: u.y * u.y + v.y * v.y,
        }
    }

    /// The residual of a hit within a layer's depth of the state. The track may have an unknown kink of the variance
    /// `kink` at the arc `kink_at`.
    #[inline(always)]
    pub fn residual(&self, hit: &Measurement, kink: f32, kink_at: f32) -> Residual {
        let gap = hit.position - self.position;
        let local = self.local(gap.xy());
        let curvature = self.curvature();
        let arc = local.x * (1.0 + curvature * local.y);
        let offset = local.y - 0.5 * curvature * arc * arc;
        let height = gap.z - self.cot * arc;

        let of_hit = self.projected(hit);
        let secant2 = 1.0 + self.cot * self.cot;
        let of_kink = kink * secant2 * (arc - kink_at) * (arc - kink_at);
        let offset_growth = arc * (2.0 * self.transverse.x_axis.y + arc * self.transverse.y_axis.y);
        let shared_growth = arc * (self.with_z.y + self.with_cot.x + arc * self.with_cot.y);
        let height_growth = arc * (2.0 * self.cov_z_cot + arc * self.var_cot);
        let var_offset = of_hit.var_offset + of_kink + self.transverse.x_axis.x + offset_growth;
        let covariance = of_hit.cov_offset_z + self.with_z.x + shared_growth;
        let var_height = of_hit.var_z + of_kink * secant2 + self.var_z + height_growth;

        let coupling = covariance / var_offset;
        let values = Vec2::new(offset, height - coupling * offset);
        let variances = Vec2::new(var_offset, var_height - coupling * covariance);
        Residual { arc, values, variances, coupling, chi2: values.dot(values / variances) }
    }

    /// Adds a hit at the state's place, however much more precise than the state it is. Returns its chi2.
    #[inline(always)]
    pub fn add_hit(&mut self, hit: &Measurement) -> f32 {
        let of_hit = self.projected(hit);
        let is_vague = self.transverse.x_axis.x > MAX_VARIANCE_RATIO * of_hit.var_offset
            || self.var_z > MAX_VARIANCE_RATIO * of_hit.var_z;
        let parts = if is_vague { 2u32 } else { 1u32 };
        let mut part = *hit;
        let mut chi2 = 0.0;
        for index in 0..parts {
            if is_vague {
                let share = if index == 0 { FIRST_SHARE } else { 1.0 - FIRST_SHARE };
                part.axes = [hit.axes[0] / share.sqrt(), hit.axes[1] / share.sqrt()];
            }
            let residual = self.residual(&part, 0.0, 0.0);
            self.update(&residual);
            chi2 += residual.chi2;
        }
        chi2
    }

    /// Adds the hit that has this residual.
    #[inline(always)]
    pub fn update(&mut self, residual: &Residual) {
        // C h for the first and the second part. Names that end in `_z` are for z and cot(theta), and the others are
        // for the transverse parameters.
        let arc = residual.arc;
        let first = self.transverse.x_axis + self.transverse.y_axis * arc;
        let first_z = Vec2::new(self.with_z.x + arc * self.with_z.y, self.with_cot.x + arc * self.with_cot.y);
        let height_z = Vec2::new(self.var_z + arc * self.cov_z_cot, self.cov_z_cot + arc * self.var_cot);
        let second = self.with_z + self.with_cot * arc - first * residual.coupling;
        let second_z = height_z - first_z * residual.coupling;

        let weights = residual.variances.recip();
        let first_gain = first * weights.x;
        let first_gain_z = first_z * weights.x;
        let second_gain = second * weights.y;
        let second_gain_z = second_z * weights.y;

        self.transverse -= outer_product(first_gain, first) + outer_product(second_gain, second);
        self.with_z -= first_gain * first_z.x + second_gain * second_z.x;
        self.with_cot -= first_gain * first_z.y + second_gain * second_z.y;
        self.var_z -= first_gain_z.x * first_z.x + second_gain_z.x * second_z.x;
        self.cov_z_cot -= first_gain_z.x * first_z.y + second_gain_z.x * second_z.y;
        self.var_cot -= first_gain_z.y * first_z.y + second_gain_z.y * second_z.y;

        let shift = first_gain * residual.values.x + second_gain * residual.values.y;
        let shift_z = first_gain_z * residual.values.x + second_gain_z * residual.values.y;
        self.shift_parameters(shift, shift_z);
    }

    #[inline(always)]
    fn shift_parameters(&mut self, shift: Vec3A, shift_z: Vec2) {
        self.position += Vec3A::from((self.tangent.perp() * shift.x, shift_z.x));
        let turned = self.global(Vec2::new(1.0, shift.y));
        self.tangent = turned / turned.length();
        self.qopt += shift.z;
        self.cot += shift_z.y;
    }
}
