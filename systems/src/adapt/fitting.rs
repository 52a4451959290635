//! What the track fits assume of scattering and of the field.

use helixa_core::detector::Layer;

use super::Preset;
use crate::ca::fit::{FitSettings, Material};
use crate::physics::kalman::KalmanSettings;
use crate::prelude::*;
use crate::survey::Survey;

/// The scattering angle in one radiation length, times the momentum, in GeV.
const HIGHLAND_GEV: f64 = 0.0136;
/// Scattering that displaces a hit by less than this share of its error hardly changes a fit.
const NEGLIGIBLE_SHARE: f64 = 0.7;
/// No track has this pT in GeV.
const UNLIMITED_PT: f64 = 1e6;
/// The default `kalman.field_error` is that of an ideal solenoid, which only resembles a real magnet. This is a map's.
const MAP_ERROR: f64 = 0.002;

pub(super) fn adapt(preset: &mut Preset, detector: &Detector, survey: &Survey) -> Result<()> {
    if preset.has_stage("fit") {
        preset.edit(|fit: &mut FitSettings| {
            if fit.material == Material::Detector && sees_scattering(detector, survey, fit.max_scattering_pt) {
                fit.max_scattering_pt = UNLIMITED_PT;
            }
        })?;
    }
    if detector.description.field.map.is_some() && (preset.has_stage("follow") || preset.has_stage("kalman_fit")) {
        preset.edit(|kalman: &mut KalmanSettings| kalman.field_error = MAP_ERROR)?;
    }
    Ok(())
}

/// Whether a track of this pT in GeV scatters enough, from one barrel to the next, for the hits to show it.
fn sees_scattering(detector: &Detector, survey: &Survey, pt: f64) -> bool {
    let max_error = survey.max_layer_error();
    let is_fitted = |layer: &&Layer| layer.is_barrel && layer.sensor.sigma_v <= max_error;
    let mut barrels: Vec<_> = detector.layers.iter().filter(is_fitted).collect();
    barrels.sort_by(|a, b| a.r[0].total_cmp(&b.r[0]));
    barrels.windows(2).any(|pair| {
        let (inner, outer) = (pair[0], pair[1]);
        let angle = HIGHLAND_GEV / pt * inner.sensor.material.sqrt();
        angle * (outer.r[0] - inner.r[0]) > NEGLIGIBLE_SHARE * outer.sensor.sigma_u
    })
}
