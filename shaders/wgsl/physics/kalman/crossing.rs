//! Takes a state through material.

use glam::Vec3Swizzles;

use super::medium::Environment;
use super::state::State;
use super::surface::Surface;
use crate::physics::material::{Kinematics, MAX_MOMENTUM_LOSS, MAX_PATH_FACTOR, STRAGGLING};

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
        Kinematics::new(self.qopt, self.cot, medium.physics().mass2).scattering_variance(material)
    }

    /// Passes through one module of a surface, or through its passive material.
    #[inline(always)]
    pub fn cross(&mut self, medium: &impl Environment, surface: &Surface, direction: f32) {
        self.pass(medium, self.material(surface), surface.energy_loss, direction);
    }

    /// Passes through `material` radiation lengths, each of which takes `energy_loss` GeV from a minimum-ionising
    /// particle.
    ///
    /// Scattering makes two independent kinks of equal variance. With sec^2 = 1 + cot^2(theta), one moves the azimuth
    /// by sec per radian. The other moves cot(theta) by sec^2, and, since p stays as it is, q/pT by q/pT cot(theta).
    #[inline(always)]
    pub fn pass(&mut self, medium: &impl Environment, material: f32, energy_loss: f32, direction: f32) {
        let particle = Kinematics::new(self.qopt, self.cot, medium.physics().mass2);
        let kink_variance = particle.scattering_variance(material);
        let qopt_by_kink = self.qopt * self.cot;
        let qopt_gain = self.qopt * particle.momentum_loss(material, energy_loss).min(MAX_MOMENTUM_LOSS);
        let straggling_variance = STRAGGLING * STRAGGLING * qopt_gain * qopt_gain;
        self.transverse.y_axis.y += kink_variance * particle.secant2;
        self.transverse.z_axis.z += kink_variance * qopt_by_kink * qopt_by_kink + straggling_variance;
        self.with_cot.z += kink_variance * particle.secant2 * qopt_by_kink;
        self.var_cot += kink_variance * particle.secant2 * particle.secant2;
        self.qopt += direction * qopt_gain;
    }
}
