//! Do the modules of a layer that is tiled by hand close it?

use std::f64::consts::TAU;

use helixa_core::detector::{Barrel, Detector, Disk, Module, Sensor, SensorShape};

/// Even a hermetic layer loses about this share of its hits, so smaller gaps do not show.
const MAX_OPEN_SHARE: f64 = 0.01;
/// Modules that follow each other along v commonly leave this share open, for their frames.
const MAX_OPEN_SHARE_ALONG_V: f64 = 0.05;
const COST: &str = "Particles that pass through the gaps leave no hit there, and an efficiency that counts only \
    particles with enough hits does not show that loss.";

/// Returns a warning for each kind of gap in a layer, if the `changed` keys bear on it.
///
/// A detector file may have gaps on purpose, as real detectors do, so the other layers are left alone.
pub fn in_changed_layers(detector: &Detector, changed: &[String]) -> Vec<String> {
    in_layers(detector, |index, of_layer, of_sensor| {
        let layer = &detector.description.layers[index];
        let of_layer = of_layer.iter().chain(&["sensor"]);
        let starts = of_layer.flat_map(|key| [format!("layers.{}.{key}", layer.name), format!("layers.{index}.{key}")]);
        let mut starts = starts.chain([format!("sensors.{}.{of_sensor}", layer.sensor)]);
        starts.any(|start| changed.iter().any(|key| key.starts_with(&start)))
    })
}

pub fn in_all_layers(detector: &Detector) -> Vec<String> {
    in_layers(detector, |_, _, _| true)
}

/// `is_asked` gets a layer's index, with the keys of the layer and the key of its sensor that decide a kind of gap.
fn in_layers(detector: &Detector, is_asked: impl Fn(usize, &[&str], &str) -> bool) -> Vec<String> {
    let mut warnings = Vec::new();
    let layers = detector.description.layers.iter().enumerate();
    for (index, layer) in layers.filter(|(_, layer)| !layer.is_ideal() && !layer.is_twin) {
        let (name, sensor) = (&layer.name, &detector.layers[index].sensor);
        if let Some(barrel) = &layer.barrel {
            if is_asked(index, &["barrel."], "half_u") {
                warnings.extend(between_staves(detector, index, barrel));
            }
            if is_asked(index, &["barrel.half_length", "barrel.modules_per_stave"], "half_v") {
                warnings.extend(along_staves(name, sensor, barrel));
            }
        }
        if let Some(disk) = &layer.disk {
            if is_asked(index, &["disk.rings"], "half_u") {
                warnings.extend(within_rings(name, sensor, disk));
            }
            if is_asked(index, &["disk.rings"], "half_v") {
                warnings.extend(between_rings(name, sensor, disk));
            }
        }
    }
    warnings
}

fn between_staves(detector: &Detector, index: usize, barrel: &Barrel) -> Option<String> {
    let layer = &detector.layers[index];
    // A barrel's modules are listed stave by stave, and the first of each stands for all.
    let rows = (0..detector.modules.layer.len()).filter(|&row| detector.modules.layer[row] as usize == index);
    let [stave_count, modules_per_stave] = barrel.tiling(&layer.sensor);
    let per_stave = modules_per_stave * layer.sensor.sides();
    let staves = rows.step_by(per_stave as usize).map(|row| detector.modules.row(row));
    let covered = covered_share(staves.map(azimuths).collect());
    (covered < 1.0 - MAX_OPEN_SHARE).then(|| {
        format!(
            "At a radius of {} mm, the {} staves of layer {name} cover only {:.0} % of the azimuth. {COST} Give \
             `--set layers.{name}.barrel.staves={}` to close them.",
            barrel.radius,
            stave_count,
            100.0 * covered,
            enough_pairs(stave_count, covered),
            name = layer.name
        )
    })
}

/// The number of staves or modules that closes a circle. Staggered ones come in pairs.
fn enough_pairs(count: u32, covered: f64) -> f64 {
    2.0 * (0.5 * f64::from(count) / covered).ceil()
}

fn along_staves(name: &str, sensor: &Sensor, barrel: &Barrel) -> Option<String> {
    let needed = barrel.half_length / sensor.half_v;
    let [_, modules] = barrel.tiling(sensor);
    let covered = f64::from(modules) / needed;
    (covered < 1.0 - MAX_OPEN_SHARE_ALONG_V).then(|| {
        format!(
            "The {} modules of a stave of layer {name} cover only {:.0} % of its length. {COST} Give \
             `--set layers.{name}.barrel.modules_per_stave={}` to close them.",
            modules,
            100.0 * covered,
            needed.ceil()
        )
    })
}

/// Judges each ring at the radius of its modules' centres, and names the one with the widest gaps.
fn within_rings(name: &str, sensor: &Sensor, disk: &Disk) -> Option<String> {
    let coverage = |index: usize| {
        let ring = &disk.rings[index];
        let sized = ring.sized(sensor);
        let half_width = 0.5 * (sized.half_u + sized.half_u_narrow.unwrap_or(sized.half_u)) * ring.tilt.cos();
        let slope = half_width / ring.radius;
        let half_angle = if sensor.shape == SensorShape::Annulus { slope } else { slope.min(1.0).asin() };
        (index, f64::from(ring.modules) * 2.0 * half_angle / TAU)
    };
    let (index, covered) = (0..disk.rings.len()).map(coverage).min_by(|a, b| a.1.total_cmp(&b.1))?;
    let ring = &disk.rings[index];
    (covered < 1.0 - MAX_OPEN_SHARE).then(|| {
        format!(
            "At a radius of {} mm, the {} modules of ring {index} of layer {name} cover only {:.0} % of the azimuth. \
             {COST} Give `--set layers.{name}.disk.rings.{index}.modules={}` to close them.",
            ring.radius,
            ring.modules,
            100.0 * covered,
            enough_pairs(ring.modules, covered)
        )
    })
}

fn between_rings(name: &str, sensor: &Sensor, disk: &Disk) -> Option<String> {
    let mut spans = Vec::from_iter(disk.rings.iter().map(|ring| {
        let reach = sensor.half_v * ring.lean.cos();
        [ring.radius - reach, ring.radius + reach]
    }));
    spans.sort_by(|a, b| a[0].total_cmp(&b[0]));
    let mut gaps = spans.windows(2).map(|pair| [pair[0][1], pair[1][0]]);
    let [start, end] = gaps.find(|[start, end]| end - start > MAX_OPEN_SHARE_ALONG_V * 2.0 * sensor.half_v)?;
    Some(format!(
        "The rings of layer {name} leave the radii from {start:.0} to {end:.0} mm open. {COST} Move the rings closer, \
         or add one."
    ))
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
