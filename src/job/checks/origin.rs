//! Is the detector in use the one in which the input's `run.json` says that the hits were simulated?

use glam::DVec3;
use helixa_core::detector::{Beam, Description, Detector};

use super::beam::{LEAST_LENGTH_MM, MAX_WIDTH_FACTOR};
use super::hits::{ERROR_COLUMNS, have_own_errors, resolution};
use super::survey::Survey;
use super::world::extent;

/// The best tracks have a pT that is good to about this fraction, so a smaller error of the field does not show.
const MAX_FIELD_ERROR: f64 = 0.005;
/// A smaller shift of the beam in mm is lost in the d0 resolution of any detector.
const LEAST_SHIFT_MM: f64 = 0.005;
/// An error that is wrong by this factor doubles or halves the χ².
const MAX_ERROR_FACTOR: f64 = std::f64::consts::SQRT_2;

/// A field across the beam is compared at this number of places on each side of the origin.
const FIELD_STEPS: i32 = 500;

const OR_OMIT: &str = "or omit `--detector` and the changes to it, which takes the detector from run.json";

/// Compares the fields at the origin, and then halfway to the sensors' ends, where a solenoid has begun to fade.
pub fn field(simulated: &Description, in_use: &Detector) -> Option<String> {
    if !simulated.field.is_symmetric() || !in_use.description.field.is_symmetric() {
        return field_across_the_beam(simulated, in_use);
    }
    let [r, z] = extent(in_use).map(|length| 0.5 * length);
    let fields_at = |[r, z]: [f64; 2]| [simulated, &in_use.description].map(|detector| detector.field.at(r, z)[1]);
    let differ = |[real, taken]: [f64; 2]| (taken - real).abs() > MAX_FIELD_ERROR * real.abs();
    let place = [[0.0, 0.0], [r, 0.0], [r, z], [r, -z]].into_iter().find(|&place| differ(fields_at(place)))?;
    let [real, taken] = fields_at(place);

    let mut costs = Vec::new();
    if real * taken < 0.0 {
        costs.push("every charge is wrong".to_owned());
    }
    if real == 0.0 || taken == 0.0 {
        costs.push("no pT has a meaning".to_owned());
    } else if differ([real.abs(), taken.abs()]) {
        let bias = 100.0 * ((taken / real).abs() - 1.0);
        costs.push(format!("the pT of tracks there is off by {bias:+.1} %"));
    }
    let cure = match simulated.field.uniform {
        Some(tesla) => format!("Give `--set field.uniform={tesla}`"),
        None => "Copy the field from there".to_owned(),
    };
    Some(format!(
        "The input's run.json says that it was simulated in a field of {real:.3} T at r = {:.0}, z = {:.0} mm, but \
         the detector in use has {taken:.3} T, so {}. {cure}, {OR_OMIT}.",
        place[0],
        place[1],
        costs.join(" and ")
    ))
}

/// Compares the fields along the axis.
fn field_across_the_beam(simulated: &Description, in_use: &Detector) -> Option<String> {
    let [_, half_length] = extent(in_use);
    let places = (-FIELD_STEPS..=FIELD_STEPS).map(|step| half_length * f64::from(step) / f64::from(FIELD_STEPS));
    let fields =
        places.map(|z| (z, [simulated, &in_use.description].map(|detector| detector.field.at_point(DVec3::Z * z))));
    let fields = Vec::from_iter(fields);
    let strongest = fields.iter().map(|(_, [real, _])| real.length()).fold(0.0, f64::max);
    let (z, [real, taken]) =
        fields.into_iter().find(|(_, [real, taken])| real.distance(*taken) > MAX_FIELD_ERROR * strongest)?;
    Some(format!(
        "The input's run.json says that it was simulated in a field of {real:.3} T at z = {z:.0} mm on the axis, but the \
         detector in use has {taken:.3} T, so the momenta are wrong. Copy the field from there, {OR_OMIT}."
    ))
}

/// A beam spot that is described as wider than it is loses nothing, so only one that is too narrow counts.
pub fn beam(simulated: &Beam, in_use: &Beam) -> Option<String> {
    let width = in_use.sigma_xy.max(LEAST_SHIFT_MM);
    let length = in_use.sigma_z.max(LEAST_LENGTH_MM);
    let ([real_dxdz, real_dydz], [dxdz, dydz]) = (simulated.slopes(), in_use.slopes());
    let keys = [
        ("dxdz", real_dxdz, dxdz, (real_dxdz - dxdz).abs() * simulated.sigma_z > width),
        ("dydz", real_dydz, dydz, (real_dydz - dydz).abs() * simulated.sigma_z > width),
        ("x", simulated.x, in_use.x, (simulated.x - in_use.x).abs() > width),
        ("y", simulated.y, in_use.y, (simulated.y - in_use.y).abs() > width),
        ("z", simulated.z, in_use.z, (simulated.z - in_use.z).abs() > 0.5 * length),
        ("sigma_xy", simulated.sigma_xy, in_use.sigma_xy, simulated.sigma_xy > MAX_WIDTH_FACTOR * width),
        ("sigma_z", simulated.sigma_z, in_use.sigma_z, simulated.sigma_z > MAX_WIDTH_FACTOR * length),
    ];
    let wrong = keys.into_iter().filter(|&(.., is_wrong)| is_wrong);
    differences("another beam spot", wrong.map(|(key, real, taken, _)| (format!("beam.{key}"), real, taken)))
}

/// Compares the errors that the hits take from the description.
pub fn errors(simulated: &Description, in_use: &Detector, survey: &Survey) -> Option<String> {
    let mut keys = Vec::new();
    if let (Some(real), Some(taken)) = (&simulated.tpc, &in_use.description.tpc) {
        let (real, taken) = (real.errors, taken.errors);
        let parts = [
            ("base", real.base, taken.base),
            ("angular", real.angular, taken.angular),
            ("diffusion_y", real.diffusion_y, taken.diffusion_y),
            ("diffusion_z", real.diffusion_z, taken.diffusion_z),
        ];
        keys.extend(parts.map(|(key, real, taken)| (format!("tpc.errors.{key}"), real, taken)));
    }
    // Wider errors are the cure for misaligned modules, and the χ² tells whether they are wide enough.
    let is_aligned = simulated.defects.shift == 0.0 && simulated.defects.rotation == 0.0;
    for axis in (0..2).filter(|&axis| is_aligned && !have_own_errors(survey, in_use, axis)) {
        for (name, taken) in &in_use.description.sensors {
            let Some(real) = simulated.sensors.get(name) else { continue };
            let key = format!("sensors.{name}.{}", ERROR_COLUMNS[axis]);
            keys.push((key, resolution(real)[axis], resolution(taken)[axis]));
        }
    }
    keys.retain(|(_, real, taken)| real.max(*taken) > MAX_ERROR_FACTOR * real.min(*taken));
    differences("other errors", keys.into_iter())
}

/// Words a warning about settings, each with its simulated value and the one in use.
fn differences(what: &str, keys: impl Iterator<Item = (String, f64, f64)>) -> Option<String> {
    let (mut values, mut options) = (Vec::new(), Vec::new());
    for (key, real, taken) in keys {
        values.push(format!("`{key}` was {real} mm and is {taken}"));
        options.push(format!("--set {key}={real}"));
    }
    (!values.is_empty()).then(|| {
        format!(
            "The input's run.json says that it was simulated with {what} than the detector in use has: {}. That costs \
             tracks and vertices. Give `{}`, {OR_OMIT}.",
            values.join(", "),
            options.join(" ")
        )
    })
}
