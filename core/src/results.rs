//! What chains produce: seeds, tracks and vertices. Files, evaluation and users' stages know only these tables.

use crate::table;

table! {
    /// Each seed is three hits that may be of one track, with the helix through them.
    pub struct Seeds("seeds") of Seed {
        /// The innermost hit is this row of the hits, from 0 in each event.
        bottom: u32,
        /// The middle hit is this row of the hits, from 0 in each event.
        middle: u32,
        /// The outermost hit is this row of the hits, from 0 in each event.
        top: u32,
        /// A seed with a higher quality is better. The scale is that of the stage that made the seed.
        quality: f32,
        /// The line through the bottom and the middle hit meets the beam at this z, in mm.
        z_vertex: f32,
        /// The helix has this azimuth at the bottom hit, in rad.
        phi: f32,
        /// The helix has this slope, dz per transverse length, which is the cotangent of the polar angle.
        cot: f32,
        /// The helix has this charge over transverse momentum, in 1/GeV.
        qopt: f32,
    }
}

table! {
    /// Each fitted track is described at its closest approach to the beam line. Below, q/pT is the charge over the
    /// transverse momentum, and the slope is dz per transverse length.
    pub struct Tracks("tracks") of Track {
        /// The track has this number, from 0 in each event.
        track_id: u32,
        /// The track has this number of rows in [`TrackHits`].
        n_hits: u32,
        /// A loose track has 1 and a tight one has 2. A user's candidate that fails the cuts has 0.
        quality: u32,
        /// The charge is 1 or -1, in units of the elementary charge.
        charge: i32,
        /// This is the transverse momentum, in GeV.
        pt: f32,
        /// This is the pseudorapidity of the momentum.
        eta: f32,
        /// This is the azimuth of the momentum, in rad.
        phi: f32,
        /// This is the signed transverse distance from the beam line, in mm. The closest approach lies at (d0 sin phi,
        /// -d0 cos phi) from the beam. That is the sign of CMS's `d0`, and the opposite of ACTS's.
        d0: f32,
        /// The closest approach lies at this z, in mm.
        z0: f32,
        /// This is the chi2 of the fit.
        chi2: f32,
        /// The fit has this number of degrees of freedom.
        ndof: u32,
        /// This is the variance of `phi`, in rad².
        var_phi: f32,
        /// This is the covariance of `phi` and `d0`, in rad mm.
        cov_phi_d0: f32,
        /// This is the covariance of `phi` and q/pT, in rad/GeV.
        cov_phi_qopt: f32,
        /// This is the variance of `d0`, in mm².
        var_d0: f32,
        /// This is the covariance of `d0` and q/pT, in mm/GeV.
        cov_d0_qopt: f32,
        /// This is the variance of q/pT, in 1/GeV².
        var_qopt: f32,
        /// This is the variance of the slope, which has no unit.
        var_cot: f32,
        /// This is the covariance of the slope and `z0`, in mm.
        cov_cot_z0: f32,
        /// This is the variance of `z0`, in mm².
        var_z0: f32,
    }
}

table! {
    /// The hits of the tracks are listed track by track, and within a track from the inside out.
    pub struct TrackHits("track_hits") of TrackHit {
        /// The track is this row of [`Tracks`], from 0 in each event.
        track_id: u32,
        /// The hit is this row of [`Hits`](crate::hits::Hits), from 0 in each event.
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
    /// This is all that vertexing reads of a track.
    pub struct TrackList("track_list") of ListedTrack {
        /// The track passes the beam line at this z, in mm.
        z0: f32,
        /// This is the variance of `z0`, in mm².
        var_z0: f32,
        /// This is the transverse momentum, in GeV.
        pt: f32,
        /// Vertexing uses the tracks that have 1 here, and leaves out those that have 0.
        is_selected: u32,
    }
}

table! {
    /// Each vertex is a collision that was found along the beam line.
    pub struct Vertices("vertices") of Vertex {
        /// The vertex has this number, from 0 in each event.
        vertex_id: u32,
        /// The vertex with the event's largest `sum_pt2` has rank 0, the next has 1, and so on.
        rank: u32,
        /// The vertex lies at this z, in mm.
        z: f32,
        /// This is one over the variance of `z`, in 1/mm².
        weight: f32,
        /// This is the chi2 of the vertex fit.
        chi2: f32,
        /// The fit has this number of degrees of freedom.
        ndof: u32,
        /// This is the sum of the squared transverse momenta of the vertex's tracks, in GeV².
        sum_pt2: f32,
    }
}

table! {
    /// This table has one row for each track, which names its vertex.
    pub struct TrackVertices("track_vertices") of TrackVertex {
        /// This is the `vertex_id` in [`Vertices`]. It is -1 for a track that was not selected for vertexing, -2 for
        /// one that joined no vertex, and -3 for one whose z0, error or momentum is impossible.
        vertex_id: i32,
    }
}
