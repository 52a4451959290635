//! The limits of the vertex finders.

use super::{Preset, rounded, scale};
use crate::prelude::*;
use crate::survey::{LEAST_LAYERS, Survey, resolved_beam_width};
use crate::vertexing::load_tracks::VertexTrackSettings;
use crate::vertexing::vertices::adaptive::AdaptiveSettings;
use crate::vertexing::vertices::settings::VertexSettings;

/// The error in mm of the z0 of a good track in the detectors for which the limits were tuned.
const TUNED_Z0_ERROR_MM: f64 = 0.07;
/// The tuned limits still hold for errors that are this much larger.
const TOLERATED_FACTOR: f64 = 2.0;
/// A track can join a vertex that is this many errors of a good track's z0 away.
const REACH_SIGMAS: f64 = 5.0;
/// It can also be this many widths of the beam away, which is three standard deviations at |eta| = 2.6.
const REACH_BEAM_WIDTHS: f64 = 20.0;

pub(super) fn adapt(preset: &mut Preset, detector: &Detector, survey: &Survey) -> Result<()> {
    let beam_width = resolved_beam_width(detector);
    preset.edit(|tracks: &mut VertexTrackSettings| {
        tracks.beam_width = beam_width;
        if survey.has_only_triplets() {
            tracks.min_hits = LEAST_LAYERS as u32;
        }
    })?;
    let Some(of_track) = survey.best_z0_error().filter(|_| preset.has_stage("vertices")) else { return Ok(()) };
    // At a typical slope of 1, the beam's width adds itself to the error.
    let error = of_track.hypot(beam_width.unwrap_or(0.0));
    let factor = error / TUNED_Z0_ERROR_MM;
    if factor <= TOLERATED_FACTOR {
        return Ok(());
    }
    preset.edit(|vertex: &mut VertexSettings| {
        scale(&mut vertex.max_seed_error, factor);
        vertex.max_distance = vertex.max_distance.max(rounded(error));
    })?;
    preset.edit(|adaptive: &mut AdaptiveSettings| {
        scale(&mut adaptive.max_seed_error, factor);
        scale(&mut adaptive.max_error, factor);
        let reach = (REACH_SIGMAS * error).max(REACH_BEAM_WIDTHS * beam_width.unwrap_or(0.0));
        adaptive.reach = adaptive.reach.max(rounded(reach));
    })
}
