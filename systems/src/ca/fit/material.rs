//! Multiple scattering for several tracks at once. `helixa_shaders::physics::material` has the formula for one.

use fearless_simd::prelude::*;
use helixa_shaders::physics::material::{HIGHLAND_GEV, HIGHLAND_LOG, LEAST_INCIDENCE_COSINE, LEAST_MATERIAL};

use super::{Fitting, PassivePart};
use crate::physics::lanes::{Floats, Mask, ln};

/// How one track scatters.
pub(super) struct Scattering<S: Simd> {
    /// The factor (13.6 MeV / (beta p))^2 of Highland's formula.
    strength: Floats<S>,
    inverse_beta2: Floats<S>,
    /// The cosine of the dip angle.
    cosine: Floats<S>,
    pub slope: Floats<S>,
    /// The squared ratio of a path to its transverse part, which is 1 + slope^2.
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

    /// The variance of a projected angle after `material` radiation lengths, as `Kinematics::scattering_variance`.
    #[inline(always)]
    pub fn scattering_variance(&self, material: Floats<S>) -> Floats<S> {
        let correction = 1.0 + ln((material * self.inverse_beta2).max(LEAST_MATERIAL)) * HIGHLAND_LOG;
        self.strength * material * correction * correction
    }

    /// The variance in a thin surface. `projection` is its normal times the direction (cos phi, sin phi, slope).
    #[inline(always)]
    pub fn in_surface(&self, material: Floats<S>, projection: Floats<S>) -> Floats<S> {
        self.scattering_variance(self.path_through(material, projection))
    }

    /// The radiation lengths that the track crosses in such a surface.
    #[inline(always)]
    pub fn path_through(&self, material: Floats<S>, projection: Floats<S>) -> Floats<S> {
        material / (projection.abs() * self.cosine).max(LEAST_INCIDENCE_COSINE)
    }

    /// The variance that each end of a stretch of uniform material gets.
    #[inline(always)]
    pub fn in_uniform(&self, fitting: &Fitting, arc: Floats<S>) -> Floats<S> {
        self.scattering_variance(arc.abs() / self.cosine * fitting.radiation_lengths_per_mm) * fitting.uniform_share
    }

    /// Returns the fraction of the way from `outer` to `inner`, both `[r, z]`, at which each track crosses a passive
    /// part, and the variance that this adds.
    ///
    /// The variance is zero for a track that misses the part. The result is `None` if no track reaches its surface.
    #[inline(always)]
    pub fn in_passive(
        &self,
        part: &PassivePart,
        outer: [Floats<S>; 2],
        inner: [Floats<S>; 2],
    ) -> Option<[Floats<S>; 2]> {
        let simd = outer[0].simd;
        let (share, crosses) = passage(part, outer, inner)?;
        let projection = if part.is_cylinder != 0 { Floats::splat(simd, 1.0) } else { self.slope };
        let variance = self.in_surface(Floats::splat(simd, part.material), projection);
        Some([share, crosses.select(variance, Floats::splat(simd, 0.0))])
    }
}

/// Returns the fraction of the way from `outer` to `inner` at which each track meets a passive part's surface, and
/// whether it crosses the part there. The result is `None` if no track reaches that surface.
#[inline(always)]
pub(super) fn passage<S: Simd>(
    part: &PassivePart,
    outer: [Floats<S>; 2],
    inner: [Floats<S>; 2],
) -> Option<(Floats<S>, Mask<S>)> {
    let is_cylinder = part.is_cylinder != 0;
    // Each point's coordinate across the part, and the one along it.
    let [outer_across, outer_along] = if is_cylinder { outer } else { [outer[1], outer[0]] };
    let [inner_across, inner_along] = if is_cylinder { inner } else { [inner[1], inner[0]] };
    let from = outer_across - part.position;
    let to = inner_across - part.position;
    let passes = (from * to).simd_lt(0.0);
    if passes.all_false() {
        return None;
    }
    let share = from / (from - to);
    let place = outer_along + share * (inner_along - outer_along);
    Some((share, passes & place.simd_gt(part.low) & place.simd_lt(part.high)))
}
