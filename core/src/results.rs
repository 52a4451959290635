//! What chains produce: seeds, tracks and vertices. Files, evaluation and users' stages know only these tables.

pub use helixa_shaders::vertexing::constants::{INVALID, NOT_SELECTED, UNATTACHED};

use crate::table;

table! {
    /// Each seed is three hits that may belong to one track, with the helix through them.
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
        /// This is cot θ, the cotangent of the helix's polar angle, which is dz per transverse path length.
        cot: f32,
        /// This is the helix's charge over its transverse momentum, q/pT, in 1/GeV.
        qopt: f32,
    }
}

table! {
    /// Each fitted track is described at its closest approach to the beam line, the perigee.
    ///
    /// The covariance is that of the five parameters `phi`, `d0`, q/pT, cot θ and `z0`. Here q/pT is the charge over
    /// the transverse momentum, and θ is the polar angle.
    pub struct Tracks("tracks") of Track {
        /// This is the track's number, from 0 in each event.
        track_id: u32,
        /// This is the number of the track's hits, which are rows of [`TrackHits`].
        n_hits: u32,
        /// The quality is 1 for a loose track, 2 for a tight one, and 0 for a user's candidate that fails the cuts.
        quality: u32,
        /// The charge is 1 or -1, in units of the elementary charge.
        charge: i32,
        /// This is the transverse momentum, in GeV.
        pt: f32,
        /// This is the pseudorapidity of the momentum.
        eta: f32,
        /// This is the azimuth of the momentum at the closest approach to the beam line, in rad.
        phi: f32,
        /// This is the signed transverse distance from the beam line, in mm. The closest approach lies at (d0 sin phi,
        /// -d0 cos phi) from the beam. That is the sign of CMS's `d0`, and the opposite of ACTS's.
        d0: f32,
        /// This is the z of the closest approach to the beam line, in mm.
        z0: f32,
        /// This is the χ² of the track fit, not divided by `ndof`.
        chi2: f32,
        /// This is the track fit's number of degrees of freedom.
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
        /// This is the variance of cot θ, which has no unit.
        var_cot: f32,
        /// This is the covariance of cot θ and `z0`, in mm.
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
        /// This is the vertex's number, from 0 in each event.
        vertex_id: u32,
        /// The vertex with the event's largest `sum_pt2` has rank 0, the next has 1, and so on.
        rank: u32,
        /// The vertex lies at this z, in mm.
        z: f32,
        /// This is one over the variance of `z`, in 1/mm².
        weight: f32,
        /// This is the χ² of the vertex fit, not divided by `ndof`.
        chi2: f32,
        /// This is the vertex fit's number of degrees of freedom.
        ndof: u32,
        /// This is the sum of the squared transverse momenta of the vertex's tracks, in GeV².
        sum_pt2: f32,
    }
}

table! {
    /// This table has one row for each track, which names its vertex.
    pub struct TrackVertices("track_vertices") of TrackVertex {
        /// This is the `vertex_id` in [`Vertices`]. It is -1 for a track that was not selected for vertexing, -2 for
        /// one that joined no vertex, and -3 for one whose z0, uncertainty or momentum is impossible.
        vertex_id: i32,
    }
}
