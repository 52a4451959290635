//! A kink far beyond multiple scattering, as when a hadron scatters elastically off a nucleus.

use super::state::State;

/// The momentum in GeV that such a kink gives across the flight, in each projection. That is the width of the
/// diffraction peak of a light nucleus.
const KICK_GEV: f32 = 0.1;

impl State {
    /// Allows for a kink anywhere between here and the transverse `arc`, which may be negative.
    ///
    /// A kink by the angle a at the arc s looks from here like an offset of -a s. The mean over s gives the terms.
    #[inline(always)]
    pub fn allow_for_kink(&mut self, arc: f32) {
        let var_azimuth = KICK_GEV * KICK_GEV * self.qopt * self.qopt;
        let var_cot = var_azimuth * (1.0 + self.cot * self.cot);
        let mean_lever = -0.5 * arc;
        let mean_lever2 = arc * arc / 3.0;
        self.transverse.x_axis.x += var_azimuth * mean_lever2;
        self.transverse.x_axis.y += var_azimuth * mean_lever;
        self.transverse.y_axis.x += var_azimuth * mean_lever;
        self.transverse.y_axis.y += var_azimuth;
        self.var_z += var_cot * mean_lever2;
        self.cov_z_cot += var_cot * mean_lever;
        self.var_cot += var_cot;
        // The particle keeps its momentum, so its pT follows the polar angle.
        self.transverse.z_axis.z +=
            var_azimuth * self.qopt * self.qopt * self.cot * self.cot / (1.0 + self.cot * self.cot);
    }
}
