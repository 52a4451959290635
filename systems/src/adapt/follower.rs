//! The passes and work limits of the track follower.

use toml::Value;

use super::{Goal, Preset, rounded, work_factor};
use crate::following::follow::settings::{FollowSettings, MAX_HITS, PassSettings};
use crate::prelude::*;
use crate::survey::{LEAST_LAYERS, Survey};

/// The preset's scores are within reach of a track with this number of layers.
const TUNED_LAYERS: usize = 8;
/// No early pass asks for a lower score than this, at which a candidate is 20 times likelier real than not.
const LEAST_EARLY_SCORE: f64 = 3.0;
/// A layer adds about this to the score of a track in the core of a jet.
const CORE_SCORE_PER_LAYER: f64 = 3.0;
/// A soft track on three or four layers is told from chance only with all its hits and from the beam. So the wide passes
/// raise their `min_pt` by up to this multiple of itself, which also keeps them quick.
const WIDE_PASS_PT_GAIN: f64 = 2.0;
/// Beyond this `d0` in mm, a helix through the beam is no guide, and tracks are left to the pass off the beam.
const MAX_D0_THROUGH_BEAM_MM: f64 = 30.0;
/// If such tracks are asked for, that pass runs in every event, and searches windows with up to this number of hits.
const MAX_TOPS_ON_REQUEST: i64 = 400;

pub(super) fn adapt(
    preset: &mut Preset,
    detector: &Detector,
    survey: &Survey,
    min_pt: Goal,
    max_d0: Goal,
) -> Result<()> {
    let factor = work_factor(survey);
    let central_layers = survey.central_layers().clamp(LEAST_LAYERS, TUNED_LAYERS);
    // A seed has three hits, so strips must stand in for the pixel layers that are lacking.
    let lacking_pixels = LEAST_LAYERS.saturating_sub(survey.typical_pixel_layers()) as u32;
    // Only the pass that skips layers finds a track that lacks a hit, or that has scattered hard. Where a track needs all
    // of four layers, that pass adds few soft ones, unless they cross dead modules.
    let needs_soft_skips =
        central_layers != PassSettings::default().min_layers as usize || !detector.known_dead_modules().is_empty();
    let mut finds_seeds = false;
    preset.edit(|follow: &mut FollowSettings| {
        finds_seeds = !follow.passes.is_empty();
        for pass in follow.passes.iter_mut().chain([&mut follow.cores]) {
            adapt_to_pt(pass, min_pt);
            adapt_to_d0(pass, max_d0);
        }
        if central_layers < TUNED_LAYERS {
            follow.passes.iter_mut().for_each(|pass| adapt_to_layers(pass, central_layers, needs_soft_skips));
            change(&mut follow.cores, "min_score", |score| {
                score - CORE_SCORE_PER_LAYER * (TUNED_LAYERS - central_layers) as f64
            });
        }
        if let Some(Value::Integer(strip_layers)) = follow.cores.get_mut("strip_layers") {
            *strip_layers += i64::from(lacking_pixels);
        }
        follow.max_tries *= factor;
        follow.max_thousand_tries *= factor;
        // A track may have a second hit on every layer, where modules overlap.
        follow.max_hits = follow.max_hits.max((2 * survey.typical_layers(|_| true) as u32).min(MAX_HITS));
    })?;
    if !finds_seeds {
        return Ok(());
    }
    preset.edit(|pass: &mut PassSettings| {
        let layers = survey.typical_layers(|_| true).max(LEAST_LAYERS);
        pass.min_layers = pass.min_layers.min(layers as u32);
        if survey.has_strips() {
            pass.strip_layers = lacking_pixels;
        }
    })
}

fn is_set(pass: &toml::Table, key: &str) -> bool {
    pass.get(key).and_then(Value::as_bool).unwrap_or(false)
}

/// Changes a number that the pass states.
fn change(pass: &mut toml::Table, key: &str, rule: impl FnOnce(f64) -> f64) {
    let number = |value: &Value| value.as_float().or(value.as_integer().map(|whole| whole as f64));
    if let Some(old) = pass.get(key).and_then(number) {
        let new = rule(old);
        if new != old {
            pass.insert(key.to_owned(), new.into());
        }
    }
}

/// The passes that reach the preset's lowest pT now reach the wanted one, and no pass goes below that.
fn adapt_to_pt(pass: &mut toml::Table, min_pt: Goal) {
    change(pass, "min_pt", |pt| if pt == min_pt.tuned || pt < min_pt.wanted { min_pt.wanted } else { pt });
}

/// Likewise for d0. The pass off the beam goes beyond the preset's limit, but only where that costs little.
fn adapt_to_d0(pass: &mut toml::Table, max_d0: Goal) {
    if max_d0.wanted == max_d0.tuned {
        return;
    }
    if is_set(pass, "off_beam") && max_d0.wanted > max_d0.tuned {
        change(pass, "d0", |d0| d0.max(max_d0.wanted));
        if max_d0.wanted > MAX_D0_THROUGH_BEAM_MM {
            pass.insert("max_tops".to_owned(), MAX_TOPS_ON_REQUEST.into());
            pass.insert("max_event_hits".to_owned(), i64::from(u32::MAX).into());
        }
        return;
    }
    let wanted = max_d0.wanted.min(MAX_D0_THROUGH_BEAM_MM);
    change(pass, "d0", |d0| if d0 == max_d0.tuned || d0 > wanted { wanted } else { d0 });
}

/// Three hits only fix a helix, and each further layer adds to its score. Tracks that miss the early passes' scores
/// would leave all their hits to the wide passes, which are slow.
fn adapt_to_layers(pass: &mut toml::Table, layers: usize, needs_soft_skips: bool) {
    let share = (layers - LEAST_LAYERS) as f64 / (TUNED_LAYERS - LEAST_LAYERS) as f64;
    if is_set(pass, "thin") {
        change(pass, "min_score", |score| rounded(score * share).max(LEAST_EARLY_SCORE.min(score)));
        change(pass, "min_inner_score", |score| rounded(score * share));
    } else if !(is_set(pass, "off_beam") || (is_set(pass, "skips") && needs_soft_skips)) {
        change(pass, "min_pt", |pt| rounded(pt * (1.0 + WIDE_PASS_PT_GAIN * (1.0 - share))));
    }
}
