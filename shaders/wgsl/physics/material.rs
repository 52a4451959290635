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
/// The standard deviation of a fast particle's energy loss, as a share of that loss.
pub const STRAGGLING: f32 = 0.5;
/// The uncertainty of a slow particle's loss, as a share of it, if its mass is known and if that is only a guess.
pub const KNOWN_LOSS_ERROR: f32 = 0.1;
pub const GUESSED_LOSS_ERROR: f32 = 1.0;
/// No crossing takes more than this share of the momentum. Particles that stop are beyond this model.
pub const MAX_MOMENTUM_LOSS: f32 = 0.3;

/// Twice the electron's mass, in eV.
const TWO_ELECTRONS_EV: f32 = 1.022e6;
/// Collisions that transfer more than this, in eV, are left out of the loss. Few tracks have one, so correcting all
/// tracks for them would bias the median. Landau's median for a tenth of a radiation length corresponds to 1 MeV, and
/// the resolution of a tracker hides transfers of a few times as much.
const MAX_TRANSFER_EV: f32 = 3e6;
/// The square of the plasma energy of light solids, 30 eV, over Euler's number. It ends the relativistic rise.
const SCREENING_EV2: f32 = 331.0;
/// The mean excitation energy grows with Z, and the electrons in a radiation length fall with it. The product of that
/// energy and Landau's xi per radiation length, in eV GeV, is within 15 % of this from helium to argon.
const EXCITATION_TIMES_XI: f32 = 0.28;
/// Bethe's bracket fails for particles that are about to stop. This keeps them losing energy.
const LEAST_BRACKET: f32 = 2.0;

/// The natural logarithm within 0.03, from the bits of a positive number.
#[inline(always)]
fn rough_logarithm(value: f32) -> f32 {
    // The bits, as a number of units of the exponent, are log2 plus the exponent's bias, less 0.043 on average.
    ((value.to_bits() as i32) as f32 * (1.0 / 8_388_608.0) - 126.957) * std::f32::consts::LN_2
}

/// The momentum and speed of a particle. Its momentum and mass are both divided by the size of its charge.
#[derive(Clone, Copy, Debug)]
pub struct Kinematics {
    /// (p / pT)^2 = 1 + cot^2(theta), which is also the squared ratio of a path to its transverse part.
    pub secant2: f32,
    /// 1 / p^2 in 1/GeV^2.
    pub inverse_p2: f32,
    /// 1 / beta^2 = 1 + m^2 / p^2.
    pub inverse_beta2: f32,
    /// 1 / (beta gamma)^2 = m^2 / p^2.
    pub inverse_beta_gamma2: f32,
}

impl Kinematics {
    /// From q/pT in 1/GeV, cot(theta), and the squared mass in GeV^2.
    #[inline(always)]
    pub fn new(qopt: f32, cot: f32, mass2: f32) -> Self {
        let secant2 = 1.0 + cot * cot;
        let inverse_p2 = qopt * qopt / secant2;
        let inverse_beta_gamma2 = mass2 * inverse_p2;
        Self { secant2, inverse_p2, inverse_beta2: 1.0 + inverse_beta_gamma2, inverse_beta_gamma2 }
    }

    /// The variance in rad^2 of the projected scattering angle after `material` = x radiation lengths. It is the square
    /// of Highland's formula,
    ///
    /// ```text
    /// theta0 = 13.6 MeV / (beta p) * sqrt(x) * (1 + 0.038 ln(x / beta^2)).
    /// ```
    #[inline(always)]
    pub fn scattering_variance(self, material: f32) -> f32 {
        self.scattering_of_charge(material, 1.0)
    }

    /// The same for the squared charge `charge2`. With p per charge, that is left only as a factor in the logarithm.
    #[inline(always)]
    pub fn scattering_of_charge(self, material: f32, charge2: f32) -> f32 {
        let strength = self.inverse_p2 * self.inverse_beta2 * (HIGHLAND_GEV * HIGHLAND_GEV);
        let correction = 1.0 + (material * charge2 * self.inverse_beta2).max(LEAST_MATERIAL).ln() * HIGHLAND_LOG;
        strength * material * correction * correction
    }

    /// The share of its momentum that a particle of unit charge typically loses in `material` radiation lengths.
    ///
    /// `xi` is Landau's scale (K / 2) (Z / A) X0 in GeV per radiation length. This is Bethe's formula, restricted to
    /// transfers below T, and then dp / p = dE / (beta p):
    ///
    /// ```text
    /// dE = xi x / beta^2 * (ln(2 m_e (beta gamma)^2 T / I^2) - beta^2 (1 + T / T_max) - delta).
    /// ```
    ///
    /// T goes smoothly from T_max = 2 m_e (beta gamma)^2 to `MAX_TRANSFER_EV`, and the density effect delta from 0 to
    /// its asymptote. So both go inside the logarithm.
    #[inline(always)]
    pub fn momentum_loss(self, material: f32, xi: f32) -> f32 {
        let xi2 = xi * xi;
        let binding = self.inverse_beta_gamma2 * (EXCITATION_TIMES_XI * EXCITATION_TIMES_XI) + SCREENING_EV2 * xi2;
        let inverse_transfer = self.inverse_beta_gamma2 + TWO_ELECTRONS_EV / MAX_TRANSFER_EV;
        let logarithm =
            rough_logarithm(TWO_ELECTRONS_EV * TWO_ELECTRONS_EV * xi2) - rough_logarithm(binding * inverse_transfer);
        let beta2 = 1.0 / self.inverse_beta2;
        let bracket = (logarithm - beta2 * (2.0 - beta2)).max(LEAST_BRACKET);
        xi * material * bracket * self.inverse_beta2 * (self.inverse_beta2 * self.inverse_p2).sqrt()
    }

    /// The uncertainty of the energy loss, as a share of that loss. It goes from [`STRAGGLING`] for a fast particle to
    /// `slow_loss_error` for a slow one, whose loss hardly fluctuates, but depends strongly on its mass.
    #[inline(always)]
    pub fn loss_error(self, slow_loss_error: f32) -> f32 {
        slow_loss_error + (STRAGGLING - slow_loss_error) / self.inverse_beta2
    }

    /// Half of the power of q/p with which the change of q/p in some material grows. A slow particle's loss rises as it
    /// slows down.
    #[inline(always)]
    pub fn loss_growth(self) -> f32 {
        1.85 - 0.85 / self.inverse_beta2
    }
}
