//! What both finders of primary vertices share of the fit in x, y and z, which
//! [`helixa_shaders::vertexing::point_fit`] explains.

use glam::Vec3;
use helixa_core::gpu::Launch;
use helixa_core::results::{Tracks, VertexPoint, VertexPoints, Vertices};
use helixa_shaders::vertexing::perigee::{BeamLine, Perigee, approach};
use helixa_shaders::vertexing::point_fit::{
    FittedPoint, Members, PointSums, Symmetric, fit_primary, has_converged, outlier_weight, with_track,
};

use super::{beam_line, perigee_of};
use crate::physics::kalman::TrackCouplings;
use crate::prelude::*;

/// Without the constraint, the beam line enters a fit with this variance in mm^2, which only holds parallel tracks.
const VAR_WITHOUT_CONSTRAINT: f32 = 100.0;
/// A vertex may then be further from the beam line than that is wide, and needs this many iterations.
const ITERATIONS_WITHOUT_CONSTRAINT: u32 = 4;

/// The beam line as the fit of a primary vertex takes it.
pub(crate) fn beam_for_fit(detector: &Detector, is_constraint: bool) -> BeamLine {
    let beam = beam_line(detector);
    if is_constraint {
        return beam;
    }
    let iterations = beam.iterations.max(ITERATIONS_WITHOUT_CONSTRAINT);
    BeamLine { var_constraint: VAR_WITHOUT_CONSTRAINT, iterations, ..beam }
}

/// The whole tracks, with a row for each row of the `TrackList`. A chain that starts from such a list has none.
#[derive(Clone, Copy)]
pub(crate) struct WholeTracks<'a> {
    pub beam: &'a BeamLine,
    pub tracks: Option<&'a Tracks>,
    pub couplings: Option<&'a TrackCouplings>,
}

impl WholeTracks<'_> {
    pub fn bind<'a>(self, launch: Launch<'a>) -> Launch<'a> {
        launch.read_optional(self.tracks).read_optional(self.couplings).constant("beam", self.beam)
    }
}

/// The memory for a batch's tracks, which is reused for the next.
#[derive(Default)]
pub(crate) struct Perigees {
    pub all: Vec<Perigee>,
    /// The rows of the tracks of one vertex, each with its weight.
    members: Vec<(usize, f32)>,
}

impl Perigees {
    pub fn fill(&mut self, WholeTracks { beam, tracks, couplings }: WholeTracks) {
        self.all.clear();
        if let Some(tracks) = tracks {
            self.all.extend((0..tracks.rows()).map(|row| perigee_of(beam, tracks, couplings, row)));
        }
    }

    /// Fits the vertex that was found at `z`, if there are whole tracks.
    pub fn fit(&mut self, beam: &BeamLine, z: f32, members: impl Iterator<Item = (usize, f32)>) -> Option<FittedPoint> {
        self.all.first()?;
        self.members.clear();
        self.members.extend(members);
        Some(fit_primary(self, beam, z)).filter(has_converged)
    }
}

impl Members for Perigees {
    fn sums_at(&self, point: Vec3, spread: f32) -> PointSums {
        self.members.iter().fold(PointSums::default(), |sums, &(row, weight)| {
            let near = approach(&self.all[row], point);
            with_track(sums, &near, weight * outlier_weight(&near, spread))
        })
    }
}

pub(crate) fn as_row(beam: &BeamLine, fitted: &FittedPoint, t: f32, var_t: f32) -> VertexPoint {
    let Symmetric { diagonal, mixed } = fitted.covariance;
    let [cov_xy, cov_xz, cov_yz] = mixed.to_array();
    let (x, y) = (beam.x + fitted.position.x, beam.y + fitted.position.y);
    VertexPoint { x, y, var_x: diagonal.x, var_y: diagonal.y, cov_xy, cov_xz, cov_yz, t, var_t }
}

pub(crate) fn primary_at(beam: &BeamLine, vertices: &Vertices, points: &VertexPoints, row: usize) -> FittedPoint {
    let point = points.row(row);
    let diagonal = Vec3::new(point.var_x, point.var_y, 1.0 / vertices.weight[row]);
    let covariance = Symmetric { diagonal, mixed: Vec3::new(point.cov_xy, point.cov_xz, point.cov_yz) };
    FittedPoint { position: Vec3::new(point.x - beam.x, point.y - beam.y, vertices.z[row]), covariance, chi2: 0.0 }
}
