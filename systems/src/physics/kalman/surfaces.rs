//! Turns a detector's layers and passive material into the filter's surfaces.

use helixa_core::detector::{Layer, Passive, Substance};

use super::Surface;
use super::medium::{KalmanSettings, loss_per_radiation_length};
use crate::physics::dead::DeadPatches;
use crate::physics::sensors::has_strips;
use crate::prelude::*;

/// A surface's hits are indexed in rows of about this many mm along z or r.
const ROW_MM: f64 = 16.0;
/// No surface has more rows than this.
const MAX_ROWS: f64 = 64.0;

/// The sides of a stereo module differ by more than this angle in rad.
const MIN_STEREO_RAD: f32 = 0.005;

/// How the axes v of a layer's modules run in azimuth. It comes from the modules, because a table of them may be all
/// that states a stereo angle.
#[derive(Clone, Copy)]
struct Skews {
    /// The least and the largest share of v that runs in azimuth at a module's centre.
    range: [f32; 2],
    /// The largest size of that share, as a mean over a module.
    largest: f32,
}

fn skews(detector: &Detector) -> Vec<Skews> {
    let mut layers = vec![Skews { range: [f32::INFINITY, f32::NEG_INFINITY], largest: 0.0 }; detector.layers.len()];
    for module in (0..detector.modules.rows()).map(|row| detector.modules.row(row)) {
        let (centre, v) = (module.center().truncate(), module.v().truncate());
        let at_centre = centre.normalize_or_zero().perp_dot(v);
        // On a disk, parallel strips are radial only in the middle of their module.
        let off_centre = v.length() * module.half_u / (3f32.sqrt() * centre.length().max(module.half_u));
        let Skews { range: [low, high], largest } = &mut layers[module.layer as usize];
        *low = low.min(at_centre);
        *high = high.max(at_centre);
        *largest = largest.max(at_centre.hypot(off_centre));
    }
    layers
}

/// All layers and passive material: first the cylinders by radius, and then the disks by z.
pub(super) fn surfaces(detector: &Detector, settings: &KalmanSettings) -> Vec<Surface> {
    let loss_in = |substance: Substance| loss_per_radiation_length(&substance.matter()) as f32;
    let beam = &detector.description.beam;
    let beam_shift = beam.x.hypot(beam.y);
    let skews = skews(detector);
    let of_layer = |((layer, skews), number): ((&Layer, Skews), u32)| {
        let (across, [low, high]) = if layer.is_barrel { (layer.r, layer.z) } else { (layer.z, layer.r) };
        let [first_dead, end_dead] = DeadPatches::rows_of(detector, number);
        let depth = (across[1] - layer.position).max(layer.position - across[0]);
        let rows = ((high - low) / ROW_MM).ceil().clamp(1.0, MAX_ROWS);
        Surface {
            is_cylinder: layer.is_barrel.into(),
            position: layer.position as f32,
            depth: (depth + if layer.is_barrel { beam_shift } else { 0.0 }) as f32,
            low: low as f32,
            high: high as f32,
            material: (layer.sensor.material * settings.material_scale) as f32,
            energy_loss: loss_in(layer.sensor.substance),
            sigma_u: layer.sensor.sigma_u as f32,
            sigma_v: layer.sensor.sigma_v as f32,
            pitch_u: layer.sensor.pitch_u as f32,
            pitch_v: layer.sensor.pitch_v as f32,
            skew_error: skews.largest * layer.sensor.sigma_v as f32,
            has_pairs: (has_strips(&layer.sensor) && skews.range[1] - skews.range[0] > MIN_STEREO_RAD).into(),
            first_dead,
            end_dead,
            rows: rows as u32,
            rows_per_mm: (rows / (high - low).max(1.0)) as f32,
            ..Surface::default()
        }
    };
    let of_passive = |part: &Passive| {
        let (position, [low, high]) = if part.is_tube() { (part.r[0], part.z) } else { (part.z[0], part.r) };
        Surface {
            is_cylinder: part.is_tube().into(),
            position: position as f32,
            low: low as f32,
            high: high as f32,
            material: (part.material * settings.material_scale) as f32,
            energy_loss: loss_in(part.substance),
            ..Surface::default()
        }
    };
    let layers = detector.layers.iter().zip(skews).zip(0..).map(of_layer);
    let passive = detector.description.tubes_and_plates();
    let all = layers.chain(passive.iter().map(of_passive));
    let mut numbered: Vec<(usize, Surface)> = all.enumerate().collect();
    numbered.sort_by(|(_, a), (_, b)| b.is_cylinder.cmp(&a.is_cylinder).then(a.position.total_cmp(&b.position)));
    let mut surfaces: Vec<_> = numbered.iter().map(|(_, surface)| *surface).collect();
    let mut rows = 0;
    for (place, (number, surface)) in numbered.into_iter().enumerate() {
        surfaces[number].of_layer = place as u32;
        surfaces[place].first_row = rows;
        rows += surface.rows;
    }
    surfaces
}
