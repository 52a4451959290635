//! The limits of the vertex finders. The adaptive method derives its own from the tracks of each event.

use super::{Preset, rounded, scale};
use crate::prelude::*;
use crate::survey::{LEAST_LAYERS, Survey, resolved_width};
use crate::vertexing::load_tracks::VertexTrackSettings;
use crate::vertexing::vertices::settings::VertexSettings;

/// The error in mm of the z0 of a good track in the detectors for which the limits were tuned.
const TUNED_Z0_ERROR_MM: f64 = 0.07;
/// The tuned limits still hold for errors that are this much larger.
const TOLERATED_FACTOR: f64 = 2.0;

pub(super) fn adapt(preset: &mut Preset, detector: &Detector, survey: &Survey) -> Result<()> {
    let beam_width = resolved_width(detector.description.beam.sigma_xy, detector);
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
    })
}
