//! Finds the primary vertex of an event with one collision.
//!
//! A robust mean of the tracks' z0 finds the centre. Let d be a track's distance from the centre, v its variance, and
//! W a common width. The centre minimises the Cauchy loss sum(ln(v + W^2 + d^2)), whose derivative vanishes at the mean
//! with the weights 1 / (v + W^2 + d^2). Each iteration takes that mean and halves W. So the search starts as wide as
//! the beam spot, where the loss is smooth, and ends at the tracks' errors, where outliers hardly pull.
//!
//! The tracks that are compatible with the centre then fit the vertex in x, y and z, starting from their weighted mean.

use std::ops::Range;

use helixa_core::results::{
    ListedTrack, NOT_SELECTED, TrackList, TrackVertex, TrackVertices, Tracks, UNATTACHED, Vertex, VertexPoints,
    Vertices,
};
use helixa_shaders::tpc as kernels;
use helixa_shaders::tpc::constants::{ANNEALING_FACTOR, ANNEALING_ROUNDS};
use helixa_shaders::vertexing::perigee::BeamLine;
use helixa_shaders::vertexing::point_fit::on_beam_line;

use crate::physics::kalman::TrackCouplings;
use crate::prelude::*;
use crate::vertexing::impacts::{self, TrackImpacts};
use crate::vertexing::points::{Perigees, WholeTracks, as_row, beam_for_fit};

/// The first width is this number of standard deviations of the beam spot in z.
const FIRST_WIDTH_IN_BEAM_SIGMAS: f64 = 2.0;
/// This length in mm is added to the first width in quadrature, so that a very short beam spot still gives one.
const MIN_FIRST_WIDTH_MM: f64 = 10.0;

settings! {
    pub struct TpcVertexSettings("tpc_vertex") {
        /// A track joins the primary vertex if its squared distance from it in z0, over its variance, is at most this.
        /// Raising it attaches more tracks, and lets outliers pull more.
        max_chi2: f64 = 9.0, positive;
        /// The fewest tracks that must join the primary vertex. An event with fewer has no vertex.
        min_tracks: u32 = 2, positive;
        /// The cap in GeV on each track's pT in the vertex's `sum_pt2`. It keeps one mismeasured track from dominating
        /// that sum, and has no effect on the position.
        pt_max: f64 = 75.0, between(0.001, 1e6);
        /// Whether the beam line, with its width, is a measurement in the fit of the vertex's x, y and z. Turn it off to
        /// measure the beam, or if its place is not known well.
        beam_constraint: bool = true;
    }
}

table! {
    /// The GPU's result for each event.
    struct Primaries("primaries") of Primary {
        /// The event's number of [`Vertices`], which is 0 or 1, and its row there.
        count: u32,
        first: u32,
        /// The robust mean in mm, by which the tracks were chosen.
        centre: f32,
        z: f32,
        weight: f32,
        chi2: f32,
        ndof: u32,
        sum_pt2: f32,
        /// The rest of the fitted point, with x and y measured from the beam spot.
        x: f32, y: f32, var_x: f32, var_y: f32, cov_xy: f32, cov_xz: f32, cov_yz: f32,
    }
}

constants! {
    struct PrimaryCuts { beam_z: f32, first_width2: f32, max_chi2: f32, min_tracks: u32, pt_max: f32 }
}

/// The stage `tpc_vertex`.
pub(crate) struct PrimaryVertexFinder {
    cuts: PrimaryCuts,
    beam: BeamLine,
}

impl Stage for PrimaryVertexFinder {
    const NAME: &'static str = "tpc_vertex";
    type Reads = (TrackList, Option<Tracks>, Option<TrackCouplings>);
    type Writes = (Vertices, TrackVertices, VertexPoints, TrackImpacts);

    fn new(setup: &mut Setup) -> Result<Self> {
        let TpcVertexSettings { max_chi2, min_tracks, pt_max, beam_constraint } = setup.settings()?;
        let beam = &setup.detector.description.beam;
        let cuts = PrimaryCuts {
            beam_z: beam.z as f32,
            first_width2: ((FIRST_WIDTH_IN_BEAM_SIGMAS * beam.sigma_z).powi(2) + MIN_FIRST_WIDTH_MM.powi(2)) as f32,
            max_chi2: max_chi2 as f32,
            min_tracks,
            pt_max: pt_max as f32,
        };
        Ok(Self { cuts, beam: beam_for_fit(setup.detector, beam_constraint) })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (list, tracks, couplings) = reads;
        let (vertices, assignments, points, impacts) = writes;
        let gpu = gpu.recorder();
        let primaries = &mut Primaries::default();
        gpu.shape_per_event(primaries, 1);
        gpu.shape_like(assignments, list);
        let whole = WholeTracks { beam: &self.beam, tracks, couplings };
        whole.bind(gpu.for_events(&kernels::PRIMARY)).read(list).write(primaries).constant("cuts", &self.cuts);
        gpu.scan(primaries, ["count", "first"], vertices, None);
        gpu.shape_like(points, vertices);
        let assign = gpu.for_rows(&kernels::ASSIGN, list).read(list).read(primaries);
        assign
            .write(vertices)
            .write(assignments)
            .write(points)
            .constant("cuts", &self.cuts)
            .constant("beam", &self.beam);
        impacts::record(gpu, whole, impacts::Primaries { list, assignments, vertices, points }, impacts);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (list, tracks, couplings) = reads;
        let (vertices, assignments, points, impacts) = writes;
        let (beam, perigees) = (&self.beam, &mut *batch.scratch::<Perigees>());
        perigees.fill(WholeTracks { beam, tracks, couplings });
        vertices.clear();
        points.clear();
        assignments.clear();
        for rows in list.offsets().ranges() {
            let centre = self.robust_centre(list, rows.clone());
            let vertex = self.fit_members(list, rows.clone(), centre);
            for track in rows.clone().map(|row| list.row(row)) {
                let is_attached = vertex.is_some() && self.is_member(&track, centre);
                let if_selected = if is_attached { 0 } else { UNATTACHED };
                let vertex_id = if track.is_selected != 0 { if_selected } else { NOT_SELECTED };
                assignments.push(TrackVertex { vertex_id });
            }
            if let Some(mut vertex) = vertex {
                let members = rows.filter(|&row| self.is_member(&list.row(row), centre)).map(|row| (row, 1.0));
                let fitted = perigees.fit(beam, vertex.z, members);
                if let Some(fitted) = &fitted {
                    (vertex.z, vertex.weight) = (fitted.position.z, 1.0 / fitted.covariance.diagonal.z);
                }
                points.push(as_row(beam, &fitted.unwrap_or_else(|| on_beam_line(beam, vertex.z)), 0.0, beam.var_t));
                vertices.push(vertex);
            }
            vertices.end_event();
            points.end_event();
            assignments.end_event();
        }
        impacts::compute(beam, &perigees.all, impacts::Primaries { list, assignments, vertices, points }, impacts);
    }

    fn exports() -> Vec<Export> {
        vec![impacts::export()]
    }
}

impl PrimaryVertexFinder {
    fn robust_centre(&self, list: &TrackList, rows: Range<usize>) -> f32 {
        let mut centre = self.cuts.beam_z;
        let mut width2 = self.cuts.first_width2;
        for _ in 0..ANNEALING_ROUNDS {
            let mut moment = 0.0;
            let mut weight = 0.0;
            for track in rows.clone().map(|row| list.row(row)).filter(|track| track.is_selected != 0) {
                let distance = track.z0 - centre;
                let widened_variance = track.var_z0 + width2 + distance * distance;
                moment += distance / widened_variance;
                weight += 1.0 / widened_variance;
            }
            centre += if weight > 0.0 { moment / weight } else { 0.0 };
            width2 *= ANNEALING_FACTOR;
        }
        centre
    }

    fn is_member(&self, track: &ListedTrack, centre: f32) -> bool {
        track.is_selected != 0 && (track.z0 - centre).powi(2) <= self.cuts.max_chi2 * track.var_z0
    }

    /// Returns the weighted mean of the tracks that are compatible with `centre`, if they are enough.
    fn fit_members(&self, list: &TrackList, rows: Range<usize>, centre: f32) -> Option<Vertex> {
        let mut n_tracks = 0;
        let mut weight = 0.0;
        let mut moment = 0.0;
        let mut chi2_at_centre = 0.0;
        let mut sum_pt2 = 0.0;
        for track in rows.map(|row| list.row(row)).filter(|track| self.is_member(track, centre)) {
            let distance = track.z0 - centre;
            let pt = track.pt.min(self.cuts.pt_max);
            n_tracks += 1;
            weight += 1.0 / track.var_z0;
            moment += distance / track.var_z0;
            chi2_at_centre += distance * distance / track.var_z0;
            sum_pt2 += pt * pt;
        }
        if n_tracks < self.cuts.min_tracks {
            return None;
        }
        let shift: f32 = moment / weight;
        // Moving from the centre to the mean lowers the chi2 by the weight times the squared shift.
        let chi2 = f32::max(chi2_at_centre - shift * moment, 0.0);
        Some(Vertex { vertex_id: 0, rank: 0, z: centre + shift, weight, chi2, ndof: n_tracks - 1, sum_pt2 })
    }
}
