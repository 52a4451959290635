//! Multiple scattering after Highland, with the constants of Lynch and Dahl.

use fearless_simd::prelude::*;

use super::{Fitting, PassivePart};
use crate::physics::lanes::{Floats, ln};

pub(crate) const HIGHLAND_GEV: f32 = 0.0136;
const HIGHLAND_LOG: f32 = 0.038;
/// Keeps the logarithm finite.
const LEAST_MATERIAL: f32 = 1e-9;
/// A grazing track crosses at most 20 times the thickness.
const LEAST_COSINE: f32 = 0.05;

/// How one track scatters.
pub(super) struct Scattering<S: Simd> {
    /// (13.6 MeV / (beta p))^2.
    strength: Floats<S>,
    inverse_beta2: Floats<S>,
    /// Of the dip angle.
    cosine: Floats<S>,
    pub slope: Floats<S>,
    /// 1 + slope^2: the squared ratio of a path to its transverse part.
    pub secant2: Floats<S>,
}

impl<S: Simd> Scattering<S> {
    #[inline(always)]
    pub fn new(fitting: &Fitting, curvature: Floats<S>, slope: Floats<S>) -> Self {
        let secant2 = 1.0 + slope * slope;
        let inverse_pt = (curvature / fitting.bending).abs().max(fitting.min_inverse_pt);
        let inverse_p2 = inverse_pt * inverse_pt / secant2;
        let inverse_beta2 = 1.0 + inverse_p2 * fitting.mass2;
        let strength = inverse_p2 * inverse_beta2 * HIGHLAND_GEV.powi(2);
        Self { strength, inverse_beta2, cosine: 1.0 / secant2.sqrt(), slope, secant2 }
    }

    /// The variance of a projected angle after so many radiation lengths.
    #[inline(always)]
    pub fn variance(&self, material: Floats<S>) -> Floats<S> {
        let correction = 1.0 + ln((material * self.inverse_beta2).max(LEAST_MATERIAL)) * HIGHLAND_LOG;
        self.strength * material * correction * correction
    }

    /// Through a sheet. `projection` is its normal times the direction (cos phi, sin phi, slope).
    #[inline(always)]
    pub fn in_sheet(&self, material: Floats<S>, projection: Floats<S>) -> Floats<S> {
        self.variance(material / (projection.abs() * self.cosine).max(LEAST_COSINE))
    }

    /// What each end of a stretch of uniform material gets.
    #[inline(always)]
    pub fn in_uniform(&self, fitting: &Fitting, arc: Floats<S>) -> Floats<S> {
        self.variance(arc.abs() / self.cosine * fitting.radiation_lengths_per_mm) * fitting.uniform_share
    }

    /// The share of the way from `outer` to `inner`, both `[r, z]`, at which the track crosses a
    /// passive part, and the variance that this adds. That is zero if it does not, and `None` if no track does.
    #[inline(always)]
    pub fn in_passive(
        &self,
        part: &PassivePart,
        outer: [Floats<S>; 2],
        inner: [Floats<S>; 2],
    ) -> Option<[Floats<S>; 2]> {
        let ([from, outer], [to, inner]) =
            if part.is_tube != 0 { (outer, inner) } else { ([outer[1], outer[0]], [inner[1], inner[0]]) };
        let (simd, from, to) = (from.simd, from - part.position, to - part.position);
        let passes = (from * to).simd_lt(0.0);
        if passes.all_false() {
            return None;
        }
        let share = from / (from - to);
        let place = outer + share * (inner - outer);
        let crosses = passes & place.simd_gt(part.low) & place.simd_lt(part.high);
        let projection = if part.is_tube != 0 { Floats::splat(simd, 1.0) } else { self.slope };
        let variance = self.in_sheet(Floats::splat(simd, part.material), projection);
        Some([share, crosses.select(variance, Floats::splat(simd, 0.0))])
    }
}
