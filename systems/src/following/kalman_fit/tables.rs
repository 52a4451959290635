//! The tables that only the kernels of the final fit use.

use crate::prelude::*;

table! {
    /// For each hit, whether it is the innermost of a track (its head), and if so its row of [`Heads`].
    pub(super) struct HeadPlaces("head_places") of HeadPlace { is_head: u32, head: u32 }
}

table! {
    /// The innermost own hit of each track.
    pub(super) struct Heads("heads") of Head {
        source: u32,
        /// The numbers and the first rows of its tracks (0 or 1) and of its hits in the output.
        tracks: u32,
        track: u32,
        hits: u32,
        first_hit: u32,
        /// Its keys for the sort into [`LegBins`]. Only a track that may loop has a bin, and the fields of a `Leg`.
        bin: u32,
        key: u32,
        slot: u32,
        grouped: u32,
        phi: f32,
        d0: f32,
        radius: f32,
        cot: f32,
        z0: f32,
        var_kink: f32,
        shrinkage: f32,
        var_log_radius: f32,
        usualness: f32,
        stray_sense: f32,
        rank: f32,
    }
}

table! {
    /// The rows of [`SortedLegs`] in each bin of azimuth.
    pub(super) struct LegBins("leg_bins") of LegBin { count: u32, first: u32 }
}

table! {
    /// The rows of [`Heads`] that may loop, by azimuth.
    pub(super) struct SortedLegs("sorted_legs") of SortedLeg { source: u32 }
}

table! {
    /// The state at the beam of each of the [`Heads`]. A name of two parameters is their covariance.
    pub(super) struct FittedStates("fitted_states") of FittedState {
        chi2: f32,
        x: f32,
        y: f32,
        z: f32,
        tangent_x: f32,
        tangent_y: f32,
        cot: f32,
        qopt: f32,
        var_offset: f32,
        offset_phi: f32,
        offset_qopt: f32,
        var_phi: f32,
        phi_qopt: f32,
        var_qopt: f32,
        offset_z: f32,
        phi_z: f32,
        qopt_z: f32,
        offset_cot: f32,
        phi_cot: f32,
        qopt_cot: f32,
        var_z: f32,
        z_cot: f32,
        var_cot: f32,
    }
}
