//! Layer pairs and their windows, worked out from the detector.
//!
//! Straight rays leave the beam region in every direction. Two layers form a pair if some ray may
//! cross both, without surely crossing more layers between them than may be skipped.

use std::collections::BTreeMap;
use std::f64::consts::FRAC_PI_2;

use helixa_core::detector::Layer;

use super::pairs::Start;
use super::{DoubletSettings, PairSettings};
use crate::prelude::*;

const MAX_ETA: f64 = 6.0;
const ETA_STEPS: i32 = 300;
const ORIGIN_STEPS: i32 = 8;
/// Room in mm for the gaps between the rays, and for the bending that they leave out.
const MARGIN_MM: f64 = 5.0;

/// The radii between which a ray is inside a layer's space.
fn crossing(layer: &Layer, z0: f64, cot: f64) -> Option<[f64; 2]> {
    let [a, b] = layer.z.map(|z| (z - z0) / cot);
    let (low, high) = (a.min(b).max(layer.r[0]), a.max(b).min(layer.r[1]));
    (low <= high).then_some([low, high])
}

/// Whether a ray goes through the layer's mean surface.
fn surely_crosses(layer: &Layer, z0: f64, cot: f64) -> bool {
    let (place, [low, high]) =
        if layer.is_barrel { (z0 + cot * layer.position, layer.z) } else { ((layer.position - z0) / cot, layer.r) };
    (low..high).contains(&place)
}

pub(super) fn derive(settings: &DoubletSettings, detector: &Detector) -> Vec<PairSettings> {
    // Where the softest track turns back early, the one that just reaches the outer radius turns most.
    let turn = |inner: f64, outer: f64, pt: f64| {
        let sin = (0.5 * detector.bending().abs() / pt * outer).min(1.0);
        sin.asin() - (sin * inner / outer).asin()
    };
    let precise =
        || detector.layers.iter().enumerate().filter(|(_, layer)| layer.sensor.sigma_v <= settings.max_layer_error);
    let mut pairs = BTreeMap::<(usize, usize), PairSettings>::new();
    for (origin, step) in
        (-ORIGIN_STEPS..=ORIGIN_STEPS).flat_map(|origin| (-ETA_STEPS..ETA_STEPS).map(move |step| (origin, step)))
    {
        let z0 =
            detector.description.beam.z + settings.z0_reach(detector) * f64::from(origin) / f64::from(ORIGIN_STEPS);
        let cot = (MAX_ETA * (f64::from(step) + 0.5) / f64::from(ETA_STEPS)).sinh();
        let mut crossed: Vec<_> =
            precise().filter_map(|(index, layer)| Some((index, layer, crossing(layer, z0, cot)?))).collect();
        crossed.sort_by(|a, b| a.2[0].total_cmp(&b.2[0]));
        for (place, &(inner, inner_layer, inner_r)) in crossed.iter().enumerate() {
            let mut skipped = 0;
            for &(outer, outer_layer, outer_r) in &crossed[place + 1..] {
                let pair = pairs.entry((inner, outer)).or_insert_with(|| PairSettings {
                    inner: inner_layer.name.clone(),
                    outer: outer_layer.name.clone(),
                    max_dphi: 0.0,
                    z: [f64::MAX, f64::MIN],
                    max_dr: 0.0,
                    outer_r: None,
                    min_pt: None,
                    start: Start::Always,
                    triplets_only: false,
                    max_size_difference: Some(settings.max_size_difference),
                    size_from_slope: true,
                    size_offset: settings.size_offset,
                    min_size: None,
                });
                let pt = if skipped == 0 { settings.min_pt } else { settings.min_pt.max(settings.skip_min_pt) };
                let dphi = turn(inner_r[0], outer_r[1], pt) + settings.position_error / inner_r[0];
                pair.max_dphi = pair.max_dphi.max(dphi).min(FRAC_PI_2);
                pair.min_pt = Some(pair.min_pt.map_or(pt, |known| known.min(pt)));
                let [low, high] = pair.outer_r.unwrap_or([f64::MAX, f64::MIN]);
                pair.outer_r = Some([low.min(outer_r[0] - MARGIN_MM), high.max(outer_r[1] + MARGIN_MM)]);
                pair.max_dr = pair.max_dr.max(outer_r[1] - inner_r[0] + MARGIN_MM);
                for z in inner_r.map(|r| z0 + cot * r) {
                    pair.z = [pair.z[0].min(z - MARGIN_MM), pair.z[1].max(z + MARGIN_MM)];
                }
                skipped += u32::from(surely_crosses(outer_layer, z0, cot));
                if skipped > settings.max_skipped_layers {
                    break;
                }
            }
        }
    }
    pairs.into_values().collect()
}
