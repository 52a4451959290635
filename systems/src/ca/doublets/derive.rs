//! Derives the layer pairs and their windows from the detector.
//!
//! Straight rays leave the beam region in every direction of the (r, z) plane. Two layers form a pair if some ray can
//! cross both, without surely crossing more layers between them than may be skipped. A pair's windows are the smallest
//! that hold all such rays.

use std::collections::BTreeMap;
use std::f64::consts::FRAC_PI_2;

use helixa_core::detector::Layer;

use super::pairs::Start;
use super::{DoubletSettings, PairSettings};
use crate::prelude::*;

/// The rays cover pseudorapidities up to this, on both sides.
const MAX_ETA: f64 = 6.0;
/// The number of directions on each side of eta = 0.
const ETA_STEPS: i32 = 300;
/// The number of origins on each side of the centre of the beam spot.
const ORIGIN_STEPS: i32 = 8;
/// The windows are widened by this, for the gaps between the rays and for the bending that they leave out.
const MARGIN_MM: f64 = 5.0;
/// No layer is taken to be nearer to the beam than this, in mm, which keeps the windows in azimuth finite.
const LEAST_RADIUS_MM: f64 = 1.0;

/// The line z = z0 + cot r.
#[derive(Clone, Copy)]
struct Ray {
    z0: f64,
    cot: f64,
}

/// Where a ray is inside the volume that a layer's modules take up.
struct Crossing<'a> {
    index: usize,
    layer: &'a Layer,
    /// The radii in mm at which the ray enters and leaves.
    r: [f64; 2],
}

impl Ray {
    fn crossing(self, index: usize, layer: &Layer) -> Option<Crossing<'_>> {
        let [a, b] = layer.z.map(|z| (z - self.z0) / self.cot);
        let enters = a.min(b).max(layer.r[0]);
        let leaves = a.max(b).min(layer.r[1]);
        (enters <= leaves).then_some(Crossing { index, layer, r: [enters, leaves] })
    }

    /// Tells whether the ray goes through the layer's mean surface, and does not just graze its volume.
    fn surely_crosses(self, layer: &Layer) -> bool {
        if layer.is_barrel {
            (layer.z[0]..layer.z[1]).contains(&(self.z0 + self.cot * layer.position))
        } else {
            (layer.r[0]..layer.r[1]).contains(&((layer.position - self.z0) / self.cot))
        }
    }
}

pub(super) fn derive(settings: &DoubletSettings, detector: &Detector) -> Vec<PairSettings> {
    let mut pairs = BTreeMap::<(usize, usize), PairSettings>::new();
    let seen_from_beam = |layer: &Layer| Layer { r: radii_from_beam(layer, detector), ..layer.clone() };
    let layers: Vec<_> = detector.layers.iter().map(seen_from_beam).collect();
    for ray in rays(detector.description.beam.z, settings.z0_half_range(detector)) {
        let crossings = crossings(ray, &layers, settings.max_layer_error);
        for (place, inner) in crossings.iter().enumerate() {
            let mut skipped = 0;
            for outer in &crossings[place + 1..] {
                let min_pt = if skipped == 0 { settings.min_pt } else { settings.min_pt.max(settings.skip_min_pt) };
                let bending = azimuth_change(detector, inner.r[0], outer.r[1], min_pt);
                let dphi = bending + settings.position_error / inner.r[0];

                let key = (inner.index, outer.index);
                let pair = pairs.entry(key).or_insert_with(|| empty_pair(settings, inner.layer, outer.layer));
                pair.max_dphi = pair.max_dphi.max(dphi).min(FRAC_PI_2);
                pair.min_pt = Some(pair.min_pt.map_or(min_pt, |known| known.min(min_pt)));
                widen_in_rz(pair, ray, inner, outer);

                skipped += u32::from(ray.surely_crosses(outer.layer));
                if skipped > settings.max_skipped_layers {
                    break;
                }
            }
        }
    }
    pairs.into_values().collect()
}

/// Returns the range of a layer's distance from the beam, in mm. Hits' radii are measured from there, and a beam that is
/// off the detector's axis is nearer to one side of each layer.
pub(super) fn radii_from_beam(layer: &Layer, detector: &Detector) -> [f64; 2] {
    let beam = &detector.description.beam;
    let shift = beam.x.hypot(beam.y);
    [(layer.r[0] - shift).max(LEAST_RADIUS_MM.min(layer.r[0])), layer.r[1] + shift]
}

/// Lists rays that are evenly spaced in z0 and in pseudorapidity. None has a `cot` of exactly 0.
fn rays(beam_z: f64, z0_half_range: f64) -> Vec<Ray> {
    let mut rays = Vec::new();
    for origin in -ORIGIN_STEPS..=ORIGIN_STEPS {
        let z0 = beam_z + z0_half_range * f64::from(origin) / f64::from(ORIGIN_STEPS);
        for step in -ETA_STEPS..ETA_STEPS {
            let eta = MAX_ETA * (f64::from(step) + 0.5) / f64::from(ETA_STEPS);
            rays.push(Ray { z0, cot: eta.sinh() });
        }
    }
    rays
}

/// Lists the crossings of a ray with the layers that are precise enough, from the inside out.
fn crossings(ray: Ray, layers: &[Layer], max_layer_error: f64) -> Vec<Crossing<'_>> {
    let precise = layers.iter().enumerate().filter(|(_, layer)| layer.sensor.sigma_v <= max_layer_error);
    let mut crossings: Vec<_> = precise.filter_map(|(index, layer)| ray.crossing(index, layer)).collect();
    crossings.sort_by(|a, b| a.r[0].total_cmp(&b.r[0]));
    crossings
}

/// Returns the change in azimuth, in rad, of a track from the beam between two radii.
///
/// On a circle of curvature k through the beam, the azimuth at the radius r is asin(k r / 2) from the initial
/// direction. If a track of this pT turns back before `outer_r`, the result is that of the softest track that gets
/// there.
fn azimuth_change(detector: &Detector, inner_r: f64, outer_r: f64, pt: f64) -> f64 {
    let outer_sin = (0.5 * detector.bending().abs() / pt * outer_r).min(1.0);
    outer_sin.asin() - (outer_sin * inner_r / outer_r).asin()
}

/// Makes a pair whose windows hold nothing yet.
fn empty_pair(settings: &DoubletSettings, inner: &Layer, outer: &Layer) -> PairSettings {
    PairSettings {
        inner: inner.name.clone(),
        outer: outer.name.clone(),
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
    }
}

/// Widens the pair's windows in r and z until they hold both crossings of the ray.
fn widen_in_rz(pair: &mut PairSettings, ray: Ray, inner: &Crossing, outer: &Crossing) {
    let [low, high] = pair.outer_r.unwrap_or([f64::MAX, f64::MIN]);
    pair.outer_r = Some([low.min(outer.r[0] - MARGIN_MM), high.max(outer.r[1] + MARGIN_MM)]);
    pair.max_dr = pair.max_dr.max(outer.r[1] - inner.r[0] + MARGIN_MM);
    for z in inner.r.map(|r| ray.z0 + ray.cot * r) {
        pair.z = [pair.z[0].min(z - MARGIN_MM), pair.z[1].max(z + MARGIN_MM)];
    }
}
