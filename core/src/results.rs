//! What chains produce: seeds, tracks and vertices. Files, evaluation and users' stages know only these tables.

use crate::table;

table! {
    /// Three hits that may be of one track, as rows of the hits from 0 in each event.
    pub struct Seeds("seeds") of Seed {
        /// The innermost hit.
        bottom: u32,
        /// The next.
        middle: u32,
        /// The outermost.
        top: u32,
        /// Higher is better.
        quality: f32,
        /// Where the line through the bottom and the middle hit meets the beam.
        z_vertex: f32,
        /// The azimuth of the helix through the three, at the bottom hit.
        phi: f32,
        /// Its dz per transverse length.
        cot: f32,
        /// Its charge over pT.
        qopt: f32,
    }
}

table! {
    /// Fitted tracks at their closest approach to the beam, which is at (d0 sin phi, -d0 cos phi) from it.
    pub struct Tracks("tracks") of Track {
        /// From 0 in each event.
        track_id: u32,
        /// Its rows of [`TrackHits`].
        n_hits: u32,
        /// 1 is loose and 2 is tight. A user's candidate that fails the cuts has 0.
        quality: u32,
        /// 1 or -1.
        charge: i32,
        /// Transverse momentum.
        pt: f32,
        /// Pseudorapidity.
        eta: f32,
        /// The azimuth of the momentum.
        phi: f32,
        /// The signed distance from the beam.
        d0: f32,
        /// The place along the beam.
        z0: f32,
        /// That of the fit.
        chi2: f32,
        /// Its degrees of freedom.
        ndof: u32,
        /// The variance of `phi`.
        var_phi: f32,
        /// The covariance of `phi` and `d0`.
        cov_phi_d0: f32,
        /// That of `phi` and charge over pT.
        cov_phi_qopt: f32,
        /// The variance of `d0`.
        var_d0: f32,
        /// The covariance of `d0` and charge over pT.
        cov_d0_qopt: f32,
        /// The variance of charge over pT.
        var_qopt: f32,
        /// The variance of dz per transverse length.
        var_cot: f32,
        /// The covariance of that slope and `z0`.
        cov_cot_z0: f32,
        /// The variance of `z0`.
        var_z0: f32,
    }
}

table! {
    /// The hits of the tracks: track by track, from the inside out.
    pub struct TrackHits("track_hits") of TrackHit {
        /// The row of [`Tracks`], from 0 in each event.
        track_id: u32,
        /// The row of [`Hits`], from 0 in each event.
        hit: u32,
    }
}

/// The `vertex_id` of a track that was not selected.
pub const NOT_SELECTED: i32 = -1;
/// The `vertex_id` of a selected track that is noise or an outlier.
pub const UNATTACHED: i32 = -2;
/// The `vertex_id` of a track with an impossible position, error or momentum.
pub const INVALID: i32 = -3;

table! {
    /// All that vertexing reads of a track.
    pub struct TrackList("track_list") of ListedTrack { z0: f32, var_z0: f32, pt: f32, is_selected: u32 }
}

table! {
    /// The collisions along the beam.
    pub struct Vertices("vertices") of Vertex {
        /// From 0 in each event.
        vertex_id: u32,
        /// 0 for the largest `sum_pt2`.
        rank: u32,
        /// The place along the beam.
        z: f32,
        /// One over the variance of z.
        weight: f32,
        /// That of the fit.
        chi2: f32,
        /// Its degrees of freedom.
        ndof: u32,
        /// The squares of the pT of its tracks, added up.
        sum_pt2: f32,
    }
}

table! {
    /// One row for each track.
    pub struct TrackVertices("track_vertices") of TrackVertex {
        /// Its vertex. -1: not selected for vertexing. -2: it joined none. -3: its numbers are impossible.
        vertex_id: i32,
    }
}
