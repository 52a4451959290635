//! Multiple scattering after Highland, with the constants of Lynch and Dahl.

use super::helix::{ONE, Real, ZERO};
use super::{Fitting, PassivePart};

pub(crate) const HIGHLAND_GEV: f32 = 0.0136;
const HIGHLAND_LOG: f32 = 0.038;
/// Keeps the logarithm finite.
const LEAST_MATERIAL: f32 = 1e-9;
/// A grazing track crosses at most 20 times the thickness.
const LEAST_COSINE: f32 = 0.05;

/// How one track scatters.
pub(super) struct Scattering {
    /// (13.6 MeV / (beta p))^2.
    strength: Real,
    inverse_beta2: Real,
    pub slope: Real,
    /// 1 + slope^2: the squared ratio of a path to its transverse part.
    pub secant2: Real,
}

impl Scattering {
    pub fn new(fitting: &Fitting, curvature: Real, slope: Real) -> Self {
        let secant2 = ONE + slope * slope;
        let inverse_pt = (curvature / fitting.bending).abs().max(Real::splat(fitting.min_inverse_pt));
        let inverse_p2 = inverse_pt * inverse_pt / secant2;
        let inverse_beta2 = ONE + inverse_p2 * fitting.mass2;
        Self { strength: inverse_p2 * inverse_beta2 * HIGHLAND_GEV.powi(2), inverse_beta2, slope, secant2 }
    }

    /// The variance of a projected angle after so many radiation lengths.
    pub fn variance(&self, material: Real) -> Real {
        let correction = ONE + (material * self.inverse_beta2).max(Real::splat(LEAST_MATERIAL)).ln() * HIGHLAND_LOG;
        self.strength * material * correction * correction
    }

    /// Through a sheet. `projection` is its normal times the direction (cos phi, sin phi, slope).
    pub fn in_sheet(&self, material: Real, projection: Real) -> Real {
        self.variance(material / (projection.abs() / self.secant2.sqrt()).max(Real::splat(LEAST_COSINE)))
    }

    /// What each end of a stretch of uniform material gets.
    pub fn in_uniform(&self, fitting: &Fitting, arc: Real) -> Real {
        self.variance(arc.abs() * self.secant2.sqrt() * fitting.radiation_lengths_per_mm) * fitting.uniform_share
    }

    /// The share of the way from `outer` to `inner`, both `[r, z]`, at which the track crosses a
    /// passive part, and the variance that this adds. Both are zero if it does not.
    pub fn in_passive(&self, part: &PassivePart, outer: [Real; 2], inner: [Real; 2]) -> (Real, Real) {
        let (across, along) = if part.is_tube != 0 { (0, 1) } else { (1, 0) };
        let (from, to) = (outer[across] - part.position, inner[across] - part.position);
        let share = from / (from - to);
        let place = outer[along] + share * (inner[along] - outer[along]);
        let crosses =
            (from * to).simd_lt(ZERO) & place.simd_gt(Real::splat(part.low)) & place.simd_lt(Real::splat(part.high));
        if crosses.none() {
            return (ZERO, ZERO);
        }
        let projection = if part.is_tube != 0 { ONE } else { self.slope };
        (crosses & share, crosses & self.in_sheet(Real::splat(part.material), projection))
    }
}
