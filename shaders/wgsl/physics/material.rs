//! What material does to a track: multiple scattering and energy loss.
//!
//! The formulae are those of the Particle Data Group's review "Passage of particles through matter".

/// The scale of Highland's formula in GeV, as fitted by Lynch and Dahl, NIM B 58 (1991) 6.
pub const HIGHLAND_GEV: f32 = 0.0136;
/// The coefficient of its logarithm.
pub const HIGHLAND_LOG: f32 = 0.038;
/// The logarithm is taken of at least this many radiation lengths, which keeps it finite.
pub const LEAST_MATERIAL: f32 = 1e-9;
/// A grazing track crosses at most this multiple of a surface's thickness.
pub const MAX_PATH_FACTOR: f32 = 20.0;
/// The cosine of the angle of incidence at which that limit is reached.
pub const LEAST_INCIDENCE_COSINE: f32 = 1.0 / MAX_PATH_FACTOR;
/// The standard deviation of the energy loss, as a share of its mean.
pub const STRAGGLING: f32 = 0.5;
/// No crossing takes more than this share of the momentum. Particles that stop are beyond this model.
pub const MAX_MOMENTUM_LOSS: f32 = 0.3;

/// The momentum and speed of a particle of unit charge.
#[derive(Clone, Copy, Debug)]
pub struct Kinematics {
    /// (p / pT)^2 = 1 + cot^2(theta), which is also the squared ratio of a path to its transverse part.
    pub secant2: f32,
    /// 1 / p^2 in 1/GeV^2.
    pub inverse_p2: f32,
    /// 1 / beta^2 = 1 + m^2 / p^2.
    pub inverse_beta2: f32,
}

impl Kinematics {
    /// From q/pT in 1/GeV, cot(theta), and the squared mass in GeV^2.
    #[inline(always)]
    pub fn new(qopt: f32, cot: f32, mass2: f32) -> Self {
        let secant2 = 1.0 + cot * cot;
        let inverse_p2 = qopt * qopt / secant2;
        Self { secant2, inverse_p2, inverse_beta2: 1.0 + mass2 * inverse_p2 }
    }

    /// The variance in rad^2 of the projected scattering angle after `material` = x radiation lengths. It is the square
    /// of Highland's formula,
    ///
    /// ```text
    /// theta0 = 13.6 MeV / (beta p) * sqrt(x) * (1 + 0.038 ln(x / beta^2)).
    /// ```
    #[inline(always)]
    pub fn scattering_variance(self, material: f32) -> f32 {
        let strength = self.inverse_p2 * self.inverse_beta2 * (HIGHLAND_GEV * HIGHLAND_GEV);
        let correction = 1.0 + (material * self.inverse_beta2).max(LEAST_MATERIAL).ln() * HIGHLAND_LOG;
        strength * material * correction * correction
    }

    /// The mean share of its momentum that the particle loses in `material` radiation lengths, each of which takes
    /// `energy_loss` GeV from a minimum-ionising particle.
    ///
    /// Of Bethe's formula this keeps the factor 1 / beta^2. Then dp / p = dE / (beta p).
    #[inline(always)]
    pub fn momentum_loss(self, material: f32, energy_loss: f32) -> f32 {
        energy_loss * material * self.inverse_beta2 * (self.inverse_beta2 * self.inverse_p2).sqrt()
    }
}
