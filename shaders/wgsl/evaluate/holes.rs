//! A track's holes: the layers that it crosses between its first and its last hit, and on which it has none.

use bytemuck::{Pod, Zeroable};

use super::residuals::{FittedTrack, hyperbolic_sine};
use crate::physics::helix::arc_over_chord;

/// A crossing counts if it is this far inside a layer's edges, in mm and as a share of its distance from the origin.
const EDGE_MM: f32 = 0.5;
const EDGE_SHARE: f32 = 0.01;
/// Beyond this half of its turn, in rad, the helix is no guide to where a track was.
const MAX_HALF_TURN: f32 = 0.8;

/// A layer as a cylinder or a disk about the beam, in mm.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct LayerSpan {
    pub is_barrel: u32,
    pub position: f32,
    pub low: f32,
    pub high: f32,
}

/// The detector's layers, and those of the track at hand. In a TPC they are pad rows.
pub trait TrackLayers {
    fn layer_count(&self) -> u32;
    fn layer_span(&self, layer: u32) -> LayerSpan;
    fn hit_count(&self) -> u32;
    fn layer_of_hit(&self, place: u32) -> u32;
}

#[derive(Clone, Copy, Debug)]
struct LayerCrossing {
    /// The transverse path from the closest approach to the beam, in mm.
    arc: f32,
    is_inside: bool,
}

/// `curvature` is in 1/mm, and has no sign.
#[inline]
fn crossing_of(span: LayerSpan, track: &FittedTrack, cot: f32, curvature: f32) -> LayerCrossing {
    let mut arc = (span.position - track.z0) / if cot == 0.0 { 1e-9 } else { cot };
    let turn2 = (0.5 * curvature * arc) * (0.5 * curvature * arc);
    let chord = arc * (1.0 - turn2 / 6.0 * (1.0 - turn2 / 20.0));
    let mut along = (track.d0 * track.d0 + chord * chord).sqrt();
    if span.is_barrel != 0 {
        let to_barrel = (span.position * span.position - track.d0 * track.d0).max(0.0).sqrt();
        arc = to_barrel * arc_over_chord((0.5 * curvature * to_barrel).min(1.0));
        along = track.z0 + cot * arc;
    }
    let edge = EDGE_MM + EDGE_SHARE * along.abs();
    let is_reached = 0.5 * curvature * arc.abs() < MAX_HALF_TURN;
    LayerCrossing { arc, is_inside: is_reached && along > span.low + edge && along < span.high - edge }
}

/// `bending` is the curvature in 1/mm at a pT of 1 GeV.
#[inline]
pub fn holes_in_layers(layers: &impl TrackLayers, track: &FittedTrack, bending: f32) -> u32 {
    let cot = hyperbolic_sine(track.eta);
    let curvature = if track.charge == 0.0 { 0.0 } else { bending.abs() / track.pt };
    let mut first = 1e30;
    let mut last = -1e30;
    for place in 0..layers.hit_count() {
        let arc = crossing_of(layers.layer_span(layers.layer_of_hit(place)), track, cot, curvature).arc;
        first = arc.min(first);
        last = arc.max(last);
    }
    let mut holes = 0u32;
    for layer in 0..layers.layer_count() {
        let crossing = crossing_of(layers.layer_span(layer), track, cot, curvature);
        if crossing.is_inside && crossing.arc > first && crossing.arc < last {
            let mut has_hit = false;
            for other in 0..layers.hit_count() {
                has_hit = has_hit || layers.layer_of_hit(other) == layer;
            }
            holes += u32::from(!has_hit);
        }
    }
    holes
}

#[inline]
pub fn holes_in_pad_rows(layers: &impl TrackLayers) -> u32 {
    let mut lowest = u32::MAX;
    let mut highest = 0u32;
    for place in 0..layers.hit_count() {
        lowest = lowest.min(layers.layer_of_hit(place));
        highest = highest.max(layers.layer_of_hit(place));
    }
    (highest + 1 - lowest.min(highest)).max(layers.hit_count()) - layers.hit_count()
}
