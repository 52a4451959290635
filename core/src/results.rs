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
    /// This table completes each of the [`Tracks`] through planes with its state at its first hit, where it arrives.
    pub struct PlaneStates("plane_states") of PlaneState {
        /// The track passes this point, in mm. `z` is that of its first hit.
        x: f32,
        y: f32,
        z: f32,
        /// These are its slopes dx/dz and dy/dz.
        tx: f32,
        ty: f32,
        /// This is its charge over its momentum, in 1/GeV.
        qop: f32,
        /// These are the terms of the covariance, in the units of those parameters.
        var_x: f32,
        var_y: f32,
        var_tx: f32,
        var_ty: f32,
        var_qop: f32,
        cov_x_tx: f32,
        cov_y_ty: f32,
        /// These are its slopes and its q/p where it began, with their variances: at the beam line, or ahead of all
        /// material in a parallel beam.
        tx0: f32,
        ty0: f32,
        qop0: f32,
        var_tx0: f32,
        var_ty0: f32,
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

table! {
    /// This table completes each of the [`Vertices`] with its place across the beam, and with its time.
    pub struct VertexPoints("vertex_points") of VertexPoint {
        /// The vertex lies at this x and y in the detector's frame, in mm.
        x: f32,
        y: f32,
        /// These are the terms of its covariance, in mm². The variance of z is one over its `weight`.
        var_x: f32,
        var_y: f32,
        cov_xy: f32,
        cov_xz: f32,
        cov_yz: f32,
        /// This is its time in ns, and the variance of that in ns². Without hit times they are those of the beam spot.
        t: f32,
        var_t: f32,
    }
}

table! {
    /// This table has the time of each of the [`Tracks`] at its perigee, in ns. It exists only if hits have times.
    pub struct TrackTimes("track_times") of TrackTime {
        /// This is the time for the likeliest mass.
        t0: f32,
        /// This is the variance of `t0` in ns², which allows for the chance of another mass.
        var_t0: f32,
        /// This is the likeliest mass in GeV, among those of the pion, the kaon and the proton.
        mass: f32,
        /// These are the times for each mass.
        pion_t0: f32,
        kaon_t0: f32,
        proton_t0: f32,
        /// This is the variance of each of those three, in ns².
        var_of_each: f32,
        /// These are the probabilities of the two larger masses, by the track's own hits alone.
        kaon_share: f32,
        proton_share: f32,
    }
}

table! {
    /// Each secondary vertex is a point away from the collisions at which tracks begin.
    pub struct SecondaryVertices("secondary_vertices") of SecondaryVertex {
        /// This is the vertex's number, from 0 in each event.
        vertex_id: u32,
        /// The vertex lies at this point in the detector's frame, in mm.
        x: f32,
        y: f32,
        z: f32,
        /// This is the χ² of its fit, which has 2 `n_tracks` - 3 degrees of freedom.
        chi2: f32,
        /// This is the invariant mass of its tracks in GeV. They count as pions, but for a Λ and a conversion.
        mass: f32,
        n_tracks: u32,
        /// This is 310 for a K0S, ±3122 for a Λ, 22 for a photon's conversion, and 0 for any other vertex.
        pdg: i32,
        /// This is the `vertex_id` of the primary vertex that it points to, or -1.
        primary_id: i32,
        /// This is the sum of its tracks' momenta, in GeV.
        px: f32,
        py: f32,
        pz: f32,
        /// These are the terms of its position's covariance, in mm².
        var_x: f32,
        var_y: f32,
        var_z: f32,
        cov_xy: f32,
        cov_xz: f32,
        cov_yz: f32,
    }
}

table! {
    /// The tracks of the [`SecondaryVertices`] are listed vertex by vertex.
    pub struct SecondaryTracks("secondary_tracks") of SecondaryTrack {
        vertex_id: u32,
        /// The track is this row of [`Tracks`], from 0 in each event.
        track_id: u32,
    }
}
