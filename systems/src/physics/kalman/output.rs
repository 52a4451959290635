//! A state at the beam as rows of the output.

use glam::Vec3Swizzles;
use helixa_core::results::Track;
use helixa_shaders::physics::constants::{MAX_PT, TIGHT};

use super::State;
use crate::prelude::*;

table! {
    /// For each of the [`Tracks`](helixa_core::results::Tracks), the terms that join its transverse
    /// parameters with the others.
    pub struct TrackCouplings("track_couplings") of TrackCoupling {
        cov_phi_cot: f32,
        cov_phi_z0: f32,
        cov_d0_cot: f32,
        cov_d0_z0: f32,
        cov_qopt_cot: f32,
        cov_qopt_z0: f32,
    }
}

/// Whether a fit has ended with finite parameters and positive variances.
fn is_sound(state: &State, chi2: f32) -> bool {
    let State { position, tangent, cot, qopt, transverse, var_z, var_cot, .. } = *state;
    let variances = [transverse.x_axis.x, transverse.y_axis.y, transverse.z_axis.z, var_z, var_cot];
    let sum = chi2 + position.element_sum() + tangent.x + cot + qopt + variances.iter().sum::<f32>();
    sum.is_finite() && variances.iter().all(|&variance| variance > 0.0)
}

/// The rows of a state at the beam, or `None` if the fit has failed. `n_fitted` of the hits make up the chi2.
pub(crate) fn describe(
    state: &State,
    track_id: u32,
    n_hits: u32,
    chi2: f32,
    n_fitted: u32,
) -> Option<(Track, TrackCoupling)> {
    let State { position, tangent, cot, qopt, transverse, with_z, with_cot, var_z, cov_z_cot, var_cot, .. } = *state;
    // d0 is the offset to the right.
    let track = Track {
        track_id,
        n_hits,
        quality: TIGHT,
        charge: if qopt < 0.0 { -1 } else { 1 },
        pt: 1.0 / qopt.abs().max(1.0 / MAX_PT),
        eta: cot.asinh(),
        phi: tangent.to_angle(),
        d0: -state.local(position.xy()).y,
        z0: position.z,
        chi2,
        ndof: 2 * n_fitted - 5,
        var_phi: transverse.y_axis.y,
        cov_phi_d0: -transverse.x_axis.y,
        cov_phi_qopt: transverse.y_axis.z,
        var_d0: transverse.x_axis.x,
        cov_d0_qopt: -transverse.x_axis.z,
        var_qopt: transverse.z_axis.z,
        var_cot,
        cov_cot_z0: cov_z_cot,
        var_z0: var_z,
    };
    let coupling = TrackCoupling {
        cov_phi_cot: with_cot.y,
        cov_phi_z0: with_z.y,
        cov_d0_cot: -with_cot.x,
        cov_d0_z0: -with_z.x,
        cov_qopt_cot: with_cot.z,
        cov_qopt_z0: with_z.z,
    };
    is_sound(state, chi2).then_some((track, coupling))
}
