//! Which layer a seed's next hit can be on, found by tracing tracks through the detector.

use std::collections::BTreeMap;

use super::settings::{Pass, PassSettings};
use crate::physics::kalman::{Medium, Surface};
use crate::physics::sensors;
use crate::prelude::*;

const MAX_ETA: f32 = 5.0;
const ETA_SAMPLES: i32 = 250;
const Z_SAMPLES: i32 = 4;
/// Ranges are widened by so many mm and by this share, for the tracks between those traced.
const MARGIN_MM: f32 = 5.0;
const MARGIN_SHARE: f32 = 0.03;

constants! {
    /// From a middle hit to another layer, with the coordinates along both that tracks connect.
    pub(super) struct Step { surface: u32, chance: f32, from_low: f32, from_high: f32, to_low: f32, to_high: f32 }
}

constants! {
    /// A surface's steps: inwards from `first`, and outwards from `first_outwards` to `end`.
    pub(super) struct Fan { first: u32, first_outwards: u32, end: u32 }
}

pub(super) struct Steps {
    pub steps: Vec<Step>,
    pub fans: Vec<Fan>,
}

impl Steps {
    pub fn derive(detector: &Detector, medium: &Medium, settings: &PassSettings, pass: &Pass) -> Self {
        let mut has_strips = vec![None; medium.surfaces.len()];
        for (layer, sensor) in (0..).zip(detector.layers.iter().map(|layer| &layer.sensor)) {
            has_strips[medium.surface_of(layer) as usize] = Some(sensors::has_strips(sensor));
        }
        let is_used =
            |&index: &u32| has_strips[index as usize].is_some_and(|strips| !strips || settings.strip_layers > 0);
        let seeding: Vec<u32> = (0..medium.physics.surfaces).filter(is_used).collect();
        // By the surface that they start from, whether they lead outwards, and where they end.
        let mut found: BTreeMap<(u32, bool, u32), Step> = BTreeMap::new();
        let mut add = |(from, at): (u32, f32), outwards: bool, (to, there): (u32, f32), chance: f32| {
            let fresh = Step { surface: to, chance, from_low: at, from_high: at, to_low: there, to_high: there };
            let step = found.entry((from, outwards, to)).or_insert(fresh);
            (step.from_low, step.from_high) = (step.from_low.min(at), step.from_high.max(at));
            (step.to_low, step.to_high) = (step.to_low.min(there), step.to_high.max(there));
            step.chance = step.chance.max(chance);
        };
        let mut crossings = Vec::new();
        for (bend, place) in
            [1e-9, pass.max_bend].into_iter().flat_map(|bend| (-Z_SAMPLES..=Z_SAMPLES).map(move |place| (bend, place)))
        {
            let z0 = pass.beam_z + pass.z_reach * place as f32 / Z_SAMPLES as f32;
            for sample in -ETA_SAMPLES..ETA_SAMPLES {
                let cot = (MAX_ETA * (sample as f32 + 0.5) / ETA_SAMPLES as f32).sinh();
                let crossing = |&index: &u32| {
                    cross(&medium.surfaces[index as usize], bend, z0, cot).map(|(arc, at)| (arc, (index, at)))
                };
                crossings.clear();
                crossings.extend(seeding.iter().filter_map(crossing));
                crossings.sort_by(|a, b| a.0.total_cmp(&b.0));
                let mut strip_layers = 0;
                crossings.retain(|(_, (index, _))| {
                    let is_strips = has_strips[*index as usize] == Some(true);
                    strip_layers += u32::from(is_strips);
                    !is_strips || strip_layers <= settings.strip_layers
                });
                for (gap, chance) in [(1, 1.0), (2, pass.hole_chance)].into_iter().take(1 + usize::from(settings.skips))
                {
                    for run in crossings.windows(gap + 1) {
                        add(run[0].1, true, run[gap].1, chance);
                        add(run[gap].1, false, run[0].1, chance);
                    }
                }
            }
        }
        let before = |from: u32, outwards: bool| found.range(..(from, outwards, 0)).count() as u32;
        let fan = |from: u32| Fan {
            first: before(from, false),
            first_outwards: before(from, true),
            end: before(from + 1, false),
        };
        let margin = |value: f32| MARGIN_MM + MARGIN_SHARE * value.abs();
        let widened = |step: &Step| Step {
            from_low: step.from_low - margin(step.from_low),
            from_high: step.from_high + margin(step.from_high),
            to_low: step.to_low - margin(step.to_low),
            to_high: step.to_high + margin(step.to_high),
            ..*step
        };
        Self { fans: (0..medium.physics.surfaces).map(fan).collect(), steps: found.values().map(widened).collect() }
    }
}

/// The arc to a surface and the coordinate along it, for a track from the beam on its way out.
fn cross(surface: &Surface, bend: f32, z0: f32, cot: f32) -> Option<(f32, f32)> {
    let (arc, along) = if surface.is_cylinder != 0 {
        let arc = (bend * surface.position).asin() / bend;
        (arc, z0 + cot * arc)
    } else {
        let arc = (surface.position - z0) / cot;
        (arc, (bend * arc).sin() / bend)
    };
    (arc > 0.0 && bend * arc < std::f32::consts::FRAC_PI_2 && along > surface.low && along < surface.high)
        .then_some((arc, along))
}
