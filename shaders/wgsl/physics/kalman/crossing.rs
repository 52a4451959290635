//! Takes a state through material.

use glam::{Vec3A, Vec3Swizzles};

use super::medium::Environment;
use super::state::State;
use super::surface::Surface;
use crate::physics::material::{Kinematics, MAX_MOMENTUM_LOSS, MAX_PATH_FACTOR};

/// This keeps a track that runs along a surface from dividing by zero, whose result a GPU does not define.
const LEAST_EXPOSURE: f32 = 1e-9;

impl State {
    /// How far inside the edges of a surface the state is, in mm.
    #[inline(always)]
    pub fn inside_by(&self, surface: &Surface) -> f32 {
        let along = surface.along(self.position.xy().length(), self.position.z);
        (along - surface.low).min(surface.high - along)
    }

    /// The area across the track, in offset and z, that a unit of a surface's area covers. It is the cosine of the
    /// angle of incidence times p / pT.
    #[inline(always)]
    pub fn exposure(&self, surface: &Surface) -> f32 {
        let point = self.position.xy();
        let along_normal = if surface.is_cylinder != 0 { self.tangent.dot(point) / point.length() } else { self.cot };
        along_normal.abs()
    }

    /// The radiation lengths of one crossing of a surface.
    #[inline(always)]
    pub fn material(&self, surface: &Surface) -> f32 {
        let path_factor = (1.0 + self.cot * self.cot).sqrt() / self.exposure(surface).max(LEAST_EXPOSURE);
        surface.material * path_factor.min(MAX_PATH_FACTOR)
    }

    /// The variance of the projected scattering angle in `material` radiation lengths.
    #[inline(always)]
    pub fn scattering(&self, medium: &impl Environment, material: f32) -> f32 {
        Kinematics::new(self.qopt, self.cot, medium.physics().mass2)
            .scattering_of_charge(material, medium.physics().charge2)
    }

    /// Passes through one module of a surface, or through its passive material.
    #[inline(always)]
    pub fn cross(&mut self, medium: &impl Environment, surface: &Surface, direction: f32) {
        self.pass(medium, self.material(surface), surface.energy_loss, direction);
    }

    /// Passes through `material` radiation lengths, whose `energy_loss` is as in [`Surface`].
    ///
    /// An electron most likely radiates next to nothing, so only the variance of its q/pT allows for radiation.
    #[inline(always)]
    pub fn pass(&mut self, medium: &impl Environment, material: f32, energy_loss: f32, direction: f32) {
        self.scatter_and_ionise(medium, material, energy_loss, direction);
        self.transverse.z_axis.z += medium.physics().radiation * material * self.qopt * self.qopt;
    }

    /// All of [`pass`](Self::pass) but radiation.
    ///
    /// Scattering makes two independent kinks of equal variance. With sec^2 = 1 + cot^2(theta), one moves the azimuth
    /// by sec per radian. The other moves cot(theta) by sec^2, and, since p stays as it is, q/pT by q/pT cot(theta).
    #[inline(always)]
    pub fn scatter_and_ionise(&mut self, medium: &impl Environment, material: f32, energy_loss: f32, direction: f32) {
        let particle = Kinematics::new(self.qopt, self.cot, medium.physics().mass2);
        let kink_variance = particle.scattering_of_charge(material, medium.physics().charge2);
        let qopt_by_kink = self.qopt * self.cot;
        let loss = particle.momentum_loss(material * medium.physics().loss_factor, energy_loss).min(MAX_MOMENTUM_LOSS);
        // The rate of the loss changes within the material. This is its mean over its first value, to second order.
        let growth = 1.0 / (1.0 - direction * particle.loss_growth() * loss);
        let qopt_gain = self.qopt * loss * growth;
        let straggling = particle.loss_error(medium.physics().slow_loss_error) * qopt_gain;
        self.stretch_qopt_error(growth * growth);
        self.transverse.y_axis.y += kink_variance * particle.secant2;
        self.transverse.z_axis.z += kink_variance * qopt_by_kink * qopt_by_kink + straggling * straggling;
        self.with_cot.z += kink_variance * particle.secant2 * qopt_by_kink;
        self.var_cot += kink_variance * particle.secant2 * particle.secant2;
        self.qopt += direction * qopt_gain;
    }

    /// Multiplies the row and the column of q/pT in the covariance.
    #[inline(always)]
    pub fn stretch_qopt_error(&mut self, factor: f32) {
        let factors = Vec3A::new(1.0, 1.0, factor);
        self.transverse.x_axis *= factors;
        self.transverse.y_axis *= factors;
        self.transverse.z_axis *= factors * factor;
        self.with_z *= factors;
        self.with_cot *= factors;
    }
}
