//! The passes and work limits of the track follower.

use toml::Value;

use super::{Goal, Preset, work_factor};
use crate::following::follow::settings::{FollowSettings, MAX_HITS, PassSettings};
use crate::prelude::*;
use crate::survey::{LEAST_LAYERS, Survey};

pub(super) fn adapt(preset: &mut Preset, survey: &Survey, min_pt: Goal, max_d0: Goal) -> Result<()> {
    let factor = work_factor(survey);
    let mut finds_seeds = false;
    preset.edit(|follow: &mut FollowSettings| {
        finds_seeds = !follow.passes.is_empty();
        follow.passes.iter_mut().for_each(|pass| adapt_pass(pass, min_pt, max_d0));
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
        // A seed has three hits, so strips must stand in for the pixel layers that are lacking.
        if survey.has_strips() {
            pass.strip_layers = LEAST_LAYERS.saturating_sub(survey.typical_pixel_layers()) as u32;
        }
    })
}

/// The passes that reach the preset's limits now reach the wanted ones, and no pass goes beyond those.
fn adapt_pass(pass: &mut toml::Table, min_pt: Goal, max_d0: Goal) {
    let number = |value: &Value| value.as_float().or(value.as_integer().map(|whole| whole as f64));
    if let Some(pt) = pass.get("min_pt").and_then(number)
        && (pt == min_pt.tuned || pt < min_pt.wanted)
    {
        pass.insert("min_pt".to_owned(), min_pt.wanted.into());
    }
    if let Some(d0) = pass.get("d0").and_then(number)
        && max_d0.wanted != max_d0.tuned
        && (d0 == max_d0.tuned || d0 > max_d0.wanted)
    {
        pass.insert("d0".to_owned(), max_d0.wanted.into());
    }
}
