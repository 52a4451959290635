//! The sensors' numbers against each other, and against what a sensor can be.

use helixa_core::detector::{Beam, BeamKind, Description, Detector, Readout, Sensor};

use super::times::MAX_LIKELY_ERROR_NS;

/// Even a readout without charges has an error of 0.29 pitches, and alignment adds a few. An error that was meant in µm
/// is a hundred pitches or more.
const MAX_ERROR_IN_PITCHES: f64 = 30.0;
/// A strip tells nothing along its length, so its error there is 0.29 of that. This is well below.
const LEAST_ERROR_ALONG_STRIP: f64 = 0.1;
/// The heaviest modules have a few percent of a radiation length.
const MAX_MATERIAL: f64 = 0.145;
/// The heaviest supports and services have a few tenths of one.
const MAX_PASSIVE_MATERIAL: f64 = 0.49;
/// No tracker's solenoid is stronger than this, in T.
const MAX_FIELD_TESLA: f64 = 9.0;
/// A collider's beams are far narrower than this, in mm.
const MAX_BEAM_WIDTH_MM: f64 = 1.5;
/// No silicon sensor measures across the track worse than this, in mm.
const MAX_LIKELY_ERROR_MM: f64 = 1.0;

pub fn unlikely_numbers(description: &Description) -> Vec<String> {
    let of_sensor = |(name, sensor): (&String, &Sensor)| {
        let material = material(&format!("sensor `{name}`"), &format!("sensors.{name}"), sensor.material, MAX_MATERIAL);
        [error_along_strips(name, sensor), material, time_error(name, sensor), coarse_without_pitch(name, sensor)]
    };
    let of_layers = description.layers.iter().filter(|layer| !layer.is_twin).filter_map(|layer| {
        material(&format!("layer `{}`", layer.name), &format!("layers.{}", layer.name), layer.material?, MAX_MATERIAL)
    });
    let of_parts = description.passive.iter().filter(|part| !part.is_twin).filter_map(|part| {
        material(
            &format!("passive part `{}`", part.name),
            &format!("passive.{}", part.name),
            part.material,
            MAX_PASSIVE_MATERIAL,
        )
    });
    errors_beyond_pitches(description)
        .into_iter()
        .chain(description.sensors.iter().flat_map(of_sensor).flatten())
        .chain(of_layers)
        .chain(of_parts)
        .chain([strong_field(description), wide_beam(description)].into_iter().flatten())
        .collect()
}

fn strong_field(description: &Description) -> Option<String> {
    let tesla = description.field.uniform.filter(|tesla| tesla.abs() > MAX_FIELD_TESLA)?;
    Some(format!("The field is {tesla} T. If it is meant in kG, give `--set field.uniform={}`.", tesla / 10.0))
}

fn wide_beam(description: &Description) -> Option<String> {
    let Beam { kind, sigma_xy, .. } = description.beam;
    (kind.is_none_or(|kind| kind == BeamKind::Collider) && sigma_xy > MAX_BEAM_WIDTH_MM).then(|| {
        format!(
            "The beams are {sigma_xy} mm wide. If that is meant in µm, give `--set beam.sigma_xy={}`.",
            sigma_xy / 1e3
        )
    })
}

fn error_along_strips(name: &str, sensor: &Sensor) -> Option<String> {
    (sensor.readout == Readout::Strips && sensor.sigma_v < LEAST_ERROR_ALONG_STRIP * sensor.pitch_v).then(|| {
        format!(
            "The sensor `{name}` has strips of {} mm, but a `sigma_v` of only {} mm, which costs hits and spoils the \
             fits. It is the error of one side, also with a stereo angle. Give `--set sensors.{name}.sigma_v={:.3}`.",
            sensor.pitch_v,
            sensor.sigma_v,
            sensor.pitch_v / 12f64.sqrt()
        )
    })
}

fn time_error(name: &str, sensor: &Sensor) -> Option<String> {
    let sigma_t = sensor.sigma_t.filter(|&sigma_t| sigma_t > MAX_LIKELY_ERROR_NS)?;
    Some(format!(
        "The sensor `{name}` has a `sigma_t` of {sigma_t} ns, which makes its times useless. If it is meant in ps, give \
         `--set sensors.{name}.sigma_t={}`.",
        sigma_t / 1e3
    ))
}

fn material(subject: &str, section: &str, material: f64, most: f64) -> Option<String> {
    (material > most).then(|| {
        format!(
            "The {subject} has a `material` of {material} radiation lengths, which is very much. If it is meant in \
             percent, give `--set {section}.material={}`.",
            material / 100.0
        )
    })
}

/// A pitch that was derived from the error cannot show that the error is in the wrong unit.
fn coarse_without_pitch(name: &str, sensor: &Sensor) -> Option<String> {
    (sensor.sigma_u >= MAX_LIKELY_ERROR_MM && sensor.pitch_u == sensor.sigma_u * 12f64.sqrt()).then(|| {
        format!(
            "The sensor `{name}` has a `sigma_u` of {} mm. If its errors are meant in µm, divide them by 1000. If not, \
             state its `pitch_u`.",
            sensor.sigma_u
        )
    })
}

/// A warning for each sensor whose errors cannot be meant in mm.
fn errors_beyond_pitches(description: &Description) -> Vec<String> {
    let mut warnings = Vec::new();
    for (name, sensor) in &description.sensors {
        let axes = [("u", sensor.sigma_u, sensor.pitch_u), ("v", sensor.sigma_v, sensor.pitch_v)];
        let too_large = Vec::from_iter(axes.iter().filter(|(_, error, pitch)| *error > MAX_ERROR_IN_PITCHES * pitch));
        let Some(&&(axis, error, pitch)) = too_large.first() else { continue };
        let cure =
            too_large.iter().map(|(axis, error, _)| format!("--set sensors.{name}.sigma_{axis}={}", error / 1e3));
        warnings.push(format!(
            "The sensor `{name}` has a `sigma_{axis}` of {error} mm, which is {:.0} times its pitch. That costs tracks and \
             makes fakes. If it is meant in µm, give `{}`.",
            error / pitch,
            Vec::from_iter(cure).join(" ")
        ));
    }
    warnings
}

/// A sensor may lie within the beam pipe, as ALICE 3's do, but then it has a foil of its own.
pub fn inside_every_tube(detector: &Detector) -> Option<String> {
    let tubes = detector.description.passive.iter().filter(|part| part.is_tube() && part.z[0] < 0.0 && part.z[1] > 0.0);
    let pipe = tubes.min_by(|a, b| a.r[0].total_cmp(&b.r[0]))?;
    let barrels = || detector.layers.iter().filter(|layer| layer.is_barrel);
    let inside: Vec<_> = barrels().filter(|layer| layer.r[0] <= pipe.r[0]).collect();
    // A tube outside several barrels is a support, and the file has no pipe.
    let [layer] = inside[..] else { return None };
    Some(format!(
        "Layer `{}` is not outside `{}`, the innermost tube. Check its radius, which is in mm.",
        layer.name, pipe.name
    ))
}
