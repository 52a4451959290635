//! Does a barrel still close around the beam after a change of its radius, its staves or its sensors?

use std::f64::consts::TAU;

use helixa_core::detector::{Detector, Module};

/// Even a hermetic layer loses about this share of its hits, so smaller gaps do not show.
const MAX_OPEN_SHARE: f64 = 0.01;

/// Returns a warning for each barrel that has gaps in azimuth, among those whose layout the `changed` keys touch.
///
/// A detector file may have gaps on purpose, as real detectors do, so the other layers are left alone.
pub fn in_barrels(detector: &Detector, changed: &[String]) -> Vec<String> {
    let mut warnings = Vec::new();
    for (index, layer) in detector.description.layers.iter().enumerate() {
        let Some(barrel) = &layer.barrel else { continue };
        let name = &layer.name;
        let layout = [
            format!("layers.{name}.barrel."),
            format!("layers.{index}.barrel."),
            format!("sensors.{}.half_u", layer.sensor),
        ];
        if !changed.iter().any(|key| layout.iter().any(|start| key.starts_with(start))) {
            continue;
        }
        // A barrel's modules are listed stave by stave, and the first of each stands for all.
        let rows = (0..detector.modules.layer.len()).filter(|&row| detector.modules.layer[row] as usize == index);
        let per_stave = barrel.modules_per_stave * detector.layers[index].sensor.sides();
        let staves = rows.step_by(per_stave as usize).map(|row| detector.modules.row(row));
        let covered = covered_share(staves.map(azimuths).collect());
        if covered < 1.0 - MAX_OPEN_SHARE {
            // Staggered staves come in pairs.
            let enough = 2.0 * (0.5 * f64::from(barrel.staves) / covered).ceil();
            warnings.push(format!(
                "At a radius of {} mm, the {} staves of layer {name} cover only {:.0} % of the azimuth. Particles that \
                 pass through the gaps leave no hit there, and an efficiency that counts only particles with enough \
                 hits does not show that loss. Give `--set layers.{name}.barrel.staves={enough}` to close them.",
                barrel.radius,
                barrel.staves,
                100.0 * covered
            ));
        }
    }
    warnings
}

/// Returns the azimuths in rad of a module's edges, as seen from the axis. The lower one is from 0 to 2π.
fn azimuths(module: Module) -> [f64; 2] {
    let [first, second] = [-1.0, 1.0].map(|side| (module.center() + side * module.half_u * module.u()).truncate());
    let width = f64::from(first.angle_to(second));
    let low = (f64::from(first.to_angle()) + width.min(0.0)).rem_euclid(TAU);
    [low, low + width.abs()]
}

/// Returns the share of the circle that at least one of the arcs covers.
fn covered_share(mut arcs: Vec<[f64; 2]>) -> f64 {
    arcs.sort_by(|a, b| a[0].total_cmp(&b[0]));
    // An arc that passes 2π has covered the start of the circle already.
    let mut reached = arcs.iter().map(|arc| arc[1] - TAU).fold(0.0, f64::max);
    let mut covered = 0.0;
    for [low, high] in arcs {
        covered += (high - low.max(reached)).max(0.0);
        reached = reached.max(high);
    }
    covered / TAU
}
