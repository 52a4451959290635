//! The keys that a detector file may leave out, and that follow from others.

use toml::{Table, Value};

use super::Substance;
use super::description::{Beam, BeamKind};
use crate::settings::decode;

/// A plane without a stated size covers this number of the beam's widths to either side, and this length in mm.
const COVERED_WIDTHS: f64 = 6.0;
const LEAST_HALF_SIZE_MM: f64 = 5.0;
/// Behind collisions it covers the tracks up to this slope.
const COVERED_SLOPE: f64 = 0.5;
/// The modules of an ideal layer are at most twice this size in mm, unless their sensor states one.
const IDEAL_HALF_SIZE_MM: f64 = 50.0;
/// The depth in mm of the sensitive volume of a sensor that states none.
const USUAL_THICKNESS_MM: f64 = 0.2;
/// On an ideal layer it is no more than this share of the material, and no less than this depth in mm.
const SENSITIVE_SHARE: f64 = 0.3;
const LEAST_THICKNESS_MM: f64 = 0.01;
/// The Gaussian width in mm along the beam of a target that states none.
const USUAL_TARGET_MM: f64 = 0.5;

/// Completes a target, and the sensors of planes and ideal layers. Whatever is wrong with the document is left for its
/// decoding to report.
pub(super) fn fill_in(document: &mut Table) {
    if let Some(Value::Table(beam)) = document.get_mut("beam")
        && beam.get("kind").and_then(Value::as_str) == Some("target")
    {
        beam.entry("sigma_z").or_insert(USUAL_TARGET_MM.into());
    }
    let beam: Beam = document.get("beam").and_then(|beam| decode("beam", beam.clone()).ok()).unwrap_or_default();
    let layers = document.get("layers").and_then(Value::as_array).cloned().unwrap_or_default();
    let Some(Value::Table(sensors)) = document.get_mut("sensors") else { return };
    for (name, sensor) in sensors.iter_mut() {
        let is_user = |layer: &&Value| layer.get("sensor").and_then(Value::as_str) == Some(name);
        let users: Vec<_> = layers.iter().filter(is_user).collect();
        if let (Value::Table(sensor), false) = (sensor, users.iter().any(|layer| is_tiled_by_hand(layer))) {
            let planes: Vec<_> = users.iter().filter_map(|layer| layer.get("plane")).collect();
            fill_in_pitches(sensor);
            if planes.is_empty() { fill_in_ideal(sensor) } else { fill_in_planar(sensor, &planes, &beam) }
        }
    }
}

fn is_tiled_by_hand(layer: &Value) -> bool {
    let has = |shape: &str, key: &str| layer.get(shape).is_some_and(|shape| shape.get(key).is_some());
    // A barrel with only one of its numbers is refused later, with a better message than that of a missing size.
    (has("barrel", "staves") && has("barrel", "modules_per_stave")) || has("disk", "rings")
}

/// These are the pitches of a binary readout with the sensor's resolution.
fn fill_in_pitches(sensor: &mut Table) {
    for axis in ["u", "v"] {
        let pitch = number_in(sensor.get(&format!("sigma_{axis}"))).map_or(1.0, |sigma| sigma.abs() * 12f64.sqrt());
        sensor.entry(format!("pitch_{axis}")).or_insert(pitch.max(1e-4).into());
    }
}

fn fill_in_ideal(sensor: &mut Table) {
    // A module holds a whole number of strips along v.
    let has_strips = sensor.get("readout").and_then(Value::as_str) == Some("strips");
    let half_strip =
        number_in(sensor.get("pitch_v")).filter(|&pitch| has_strips && pitch > 0.0).map(|pitch| 0.5 * pitch);
    let half_v = half_strip.map_or(IDEAL_HALF_SIZE_MM, |half| half * (IDEAL_HALF_SIZE_MM / half).floor().max(1.0));
    sensor.entry("half_u").or_insert(IDEAL_HALF_SIZE_MM.into());
    sensor.entry("half_v").or_insert(half_v.into());
    let as_silicon = number_in(sensor.get("material")).unwrap_or(0.0) * Substance::Silicon.matter().radiation_length;
    let thickness = (SENSITIVE_SHARE * as_silicon).max(LEAST_THICKNESS_MM);
    sensor.entry("thickness").or_insert(((1e3 * thickness.min(USUAL_THICKNESS_MM)).round() / 1e3).into());
}

fn fill_in_planar(sensor: &mut Table, planes: &[&Value], beam: &Beam) {
    // The size of a tile cannot be guessed.
    if planes.iter().all(|plane| plane.get("tiles").is_none()) {
        let distances = planes.iter().map(|plane| (number_in(plane.get("z")).unwrap_or(0.0) - beam.z).abs());
        let half_size = covering_half_size(beam, distances.fold(0.0, f64::max));
        sensor.entry("half_u").or_insert(half_size.into());
        sensor.entry("half_v").or_insert(half_size.into());
    }
    sensor.entry("thickness").or_insert(USUAL_THICKNESS_MM.into());
}

fn number_in(value: Option<&Value>) -> Option<f64> {
    value.and_then(|value| value.as_float().or(value.as_integer().map(|whole| whole as f64)))
}

fn covering_half_size(beam: &Beam, distance: f64) -> f64 {
    let slope = if beam.kind == Some(BeamKind::Parallel) { COVERED_WIDTHS * beam.divergence() } else { COVERED_SLOPE };
    (COVERED_WIDTHS * beam.sigma_xy + slope * distance).max(LEAST_HALF_SIZE_MM).ceil()
}
