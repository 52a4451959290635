//! The cuts and work limits of the cellular automaton.

use helixa_core::detector::Sensor;

use super::{Goal, Preset, rounded, scale, widen, work_factor};
use crate::ca::doublets::{DoubletSettings, MAX_POSITION_ERROR_MM};
use crate::ca::fishbone::FishboneSettings;
use crate::ca::fit::FitSettings;
use crate::ca::links::LinkSettings;
use crate::ca::quality::QualitySettings;
use crate::ca::selection::SelectionSettings;
use crate::ca::walk_settings::WalkSettings;
use crate::prelude::*;
use crate::survey::Survey;

/// The tuned cuts allow for hit errors up to this, in mm.
const TUNED_HIT_ERROR_MM: f64 = 0.025;
/// The tuned cuts allow for modules up to this thickness, in radiation lengths.
const TUNED_MATERIAL: f64 = 0.016;
/// The tuned cuts allow for collisions up to this far from the beam's axis, in mm.
const TUNED_BEAM_REACH_MM: f64 = 0.1;
/// Cuts hold this many standard deviations of the hits' errors and of the beam's width.
const SIGMAS: f64 = 3.0;
/// The cut on kinks is not opened for momenta below this, in GeV, since it would then let nearly any three hits pass.
const LEAST_KINK_PT: f64 = 0.1;
/// The fitted pT of a track at the threshold is above this share of its true pT.
const LEAST_FITTED_PT_SHARE: f64 = 0.7;

/// What the layers that the automaton uses demand beyond the tuned cuts. Lengths are in mm.
struct Demands {
    /// The further error of a hit in azimuth, and in either direction.
    error_u: f64,
    error: f64,
    /// The factor on the scattering angle at a given momentum.
    scattering: f64,
    /// The further distance of a collision from the beam's axis.
    beam_reach: f64,
    /// The further distance of a track from the beam's axis, with `beam_reach`.
    d0: f64,
    innermost_r: f64,
}

impl Demands {
    fn new(detector: &Detector, max_layer_error: f64, max_d0: Goal) -> Self {
        let used = || detector.layers.iter().filter(|layer| layer.sensor.sigma_v <= max_layer_error);
        let largest = |of: fn(&Sensor) -> f64| used().map(|layer| of(&layer.sensor)).fold(0.0, f64::max);
        let beam_reach = (SIGMAS * detector.description.beam.spread_xy() - TUNED_BEAM_REACH_MM).max(0.0);
        Self {
            error_u: (largest(|sensor| sensor.sigma_u) - TUNED_HIT_ERROR_MM).max(0.0),
            error: (largest(|sensor| sensor.sigma_u.max(sensor.sigma_v)) - TUNED_HIT_ERROR_MM).max(0.0),
            scattering: (largest(|sensor| sensor.material) / TUNED_MATERIAL).max(1.0).sqrt(),
            beam_reach,
            d0: beam_reach + (max_d0.wanted - max_d0.tuned).max(0.0),
            innermost_r: used().map(|layer| layer.r[0]).fold(f64::INFINITY, f64::min),
        }
    }
}

pub(super) fn adapt(
    preset: &mut Preset,
    detector: &Detector,
    survey: &Survey,
    min_pt: Goal,
    max_d0: Goal,
) -> Result<()> {
    let max_layer_error = survey.max_layer_error();
    let demands = Demands::new(detector, max_layer_error, max_d0);
    let pt_ratio = min_pt.wanted / min_pt.tuned;
    let kink_ratio = kink_momentum(min_pt.wanted.clamp(LEAST_KINK_PT, min_pt.tuned)) / kink_momentum(min_pt.tuned);

    preset.edit(|doublets: &mut DoubletSettings| {
        doublets.min_pt = min_pt.wanted;
        doublets.max_layer_error = max_layer_error;
        // To the momentum cut, a track that misses the beam looks like one whose inner hit is displaced.
        widen(&mut doublets.position_error, SIGMAS * demands.error_u + demands.d0);
        doublets.position_error = doublets.position_error.min(MAX_POSITION_ERROR_MM);
    })?;
    preset.edit(|links: &mut LinkSettings| {
        scale(&mut links.min_pt, pt_ratio);
        scale(&mut links.reference_p, kink_ratio);
        scale(&mut links.theta_barrel, demands.scattering);
        scale(&mut links.theta_disk, demands.scattering);
        links.bending_pt.iter_mut().for_each(|pt| scale(pt, pt_ratio.min(1.0)));
        // The arc to the radius r is shorter by d0^2 / (2 r), which bends a track in (r, z) by up to a quarter of that.
        let sag = demands.d0.powi(2) / (8.0 * demands.innermost_r);
        widen(&mut links.position_error, SIGMAS * demands.error + sag);
        links.position_error = links.position_error.min(MAX_POSITION_ERROR_MM);
        for limit in [&mut links.max_d0, &mut links.max_d0_innermost] {
            *limit = max_d0.wanted;
            widen(limit, demands.beam_reach);
        }
    })?;
    preset.edit(|quality: &mut QualitySettings| {
        for limit in [&mut quality.min_pt, &mut quality.triplet_min_pt] {
            *limit = limit.min(rounded(LEAST_FITTED_PT_SHARE * min_pt.wanted));
        }
        widen(&mut quality.max_d0, demands.d0);
        widen(&mut quality.triplet_max_d0, demands.d0);
    })?;
    if min_pt.wanted < min_pt.tuned {
        preset.edit(|selection: &mut SelectionSettings| selection.soft_pt = Some(min_pt.tuned))?;
    }
    if survey.has_only_triplets() {
        trust_triplets(preset)?;
    }
    raise_work_limits(preset, work_factor(survey))
}

/// The p beta in GeV, to which the scattering angle is inversely proportional, of a central pion with this pT.
fn kink_momentum(pt: f64) -> f64 {
    pt * pt / pt.hypot(FitSettings::default().mass)
}

/// The tuned limits treat a triplet as a track that lacks a hit, and drop it in a crowded event. Where no track has more
/// layers, that would drop them all. These limits were found on simulated events in detectors of three barrels.
fn trust_triplets(preset: &mut Preset) -> Result<()> {
    const MIN_EVIDENCE: f64 = 15.0;
    const CONVINCING_EVIDENCE: f64 = 17.0;
    /// With one degree of freedom, a single hard scatter makes up all of chi2/ndof.
    const LEAST_CHI2_LIMIT: f64 = 20.0;
    preset.edit(|quality: &mut QualitySettings| quality.max_chi2_polynomial[0] = LEAST_CHI2_LIMIT)?;
    preset.edit(|selection: &mut SelectionSettings| {
        selection.min_evidence = MIN_EVIDENCE;
        selection.convincing_evidence = CONVINCING_EVIDENCE;
    })
}

fn raise_work_limits(preset: &mut Preset, factor: u32) -> Result<()> {
    preset.edit(|doublets: &mut DoubletSettings| {
        doublets.max_per_event *= factor;
        doublets.max_per_hit *= factor;
        doublets.max_tests_per_hit *= factor;
    })?;
    preset.edit(|links: &mut LinkSettings| {
        links.max_cells *= factor;
        links.max_links *= factor;
        links.max_million_tests *= factor;
    })?;
    preset.edit(|fishbone: &mut FishboneSettings| fishbone.max_million_tests *= factor)?;
    preset.edit(|walk: &mut WalkSettings| {
        walk.max_steps *= factor;
        walk.max_candidate_hits *= factor;
    })
}
