//! From tracks to their times, to primary vertices, and to secondary ones.

pub(crate) mod impacts;
pub mod load_tracks;
pub(crate) mod points;
mod secondary_vertices;
mod track_times;
pub mod vertices;

use std::ops::Range;

use glam::{Vec2, Vec3};
use helixa_core::results::{TrackHits, Tracks};
use helixa_core::schedule::Plugin;
use helixa_shaders::vertexing::perigee::{BeamLine, Perigee};

use crate::physics::kalman::TrackCouplings;
use crate::prelude::*;
use crate::survey::{finest_error, resolved_width};

/// A narrower beam counts as this wide in mm, so that its weight stays finite.
const LEAST_BEAM_WIDTH_MM: f64 = 1e-4;
/// Each iteration of a vertex's fit narrows the region in which it seeks the vertex by this factor.
const NARROWING_PER_ITERATION: f64 = 4.0;

/// Lists the stages of this family.
pub(crate) fn plugins() -> Vec<Plugin> {
    vec![
        Plugin::built_in::<track_times::TrackTimer>(),
        Plugin::built_in::<load_tracks::VertexTrackSelector>(),
        Plugin::built_in::<vertices::VertexFinder>(),
        Plugin::built_in::<secondary_vertices::SecondaryVertexFinder>(),
    ]
}

pub(crate) fn beam_line(detector: &Detector) -> BeamLine {
    let beam = &detector.description.beam;
    let [dxdz, dydz] = beam.slopes().map(|slope| slope as f32);
    let var_xy = beam.sigma_xy.max(LEAST_BEAM_WIDTH_MM).powi(2) as f32;
    let narrowings = |width: f64| (width / finest_error(detector)).log(NARROWING_PER_ITERATION).ceil() as u32;
    BeamLine {
        x: beam.x as f32,
        y: beam.y as f32,
        z: beam.z as f32,
        dxdz,
        dydz,
        var_xy,
        var_t: beam.spread_t().powi(2) as f32,
        var_constraint: var_xy,
        iterations: resolved_width(beam.sigma_xy, detector).map_or(1, |width| 2 + narrowings(width)),
        bending: detector.bending() as f32,
    }
}

#[inline(always)]
pub(crate) fn perigee_of(beam: &BeamLine, tracks: &Tracks, couplings: Option<&TrackCouplings>, row: usize) -> Perigee {
    let track = tracks.row(row);
    let per_qopt = -beam.bending;
    let growth = track.eta.exp();
    Perigee {
        tangent: Vec2::from_angle(track.phi),
        d0: track.d0,
        z0: track.z0,
        cot: 0.5 * (growth - 1.0 / growth),
        curvature: per_qopt * track.charge as f32 / track.pt,
        pt: track.pt,
        transverse: Vec3::new(track.var_d0, track.var_phi, per_qopt * per_qopt * track.var_qopt),
        transverse_mixed: Vec3::new(track.cov_phi_d0, per_qopt * track.cov_d0_qopt, per_qopt * track.cov_phi_qopt),
        longitudinal: Vec3::new(track.var_z0, track.cov_cot_z0, track.var_cot),
        cov_d0_z0: couplings.map_or(0.0, |couplings| couplings.cov_d0_z0[row]),
    }
}

/// The rows of `track_hits` that list the hits of one track.
pub(crate) fn rows_of_hits(track_hits: &TrackHits, event: usize, track_id: u32) -> Range<usize> {
    let rows = track_hits.event(event);
    let first_of = |track_id: u32| rows.start + track_hits.track_id[rows.clone()].partition_point(|&id| id < track_id);
    first_of(track_id)..first_of(track_id + 1)
}
