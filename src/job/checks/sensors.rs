//! The sensors' numbers against each other, and against what a sensor can be.

use helixa_core::detector::{Description, Readout, Sensor};

use super::times::MAX_LIKELY_ERROR_NS;

/// Even a readout without charges has an error of 0.29 pitches, and alignment adds a few. An error that was meant in µm
/// is a hundred pitches or more.
const MAX_ERROR_IN_PITCHES: f64 = 30.0;
/// A strip tells nothing along its length, so its error there is 0.29 of that. This is well below.
const LEAST_ERROR_ALONG_STRIP: f64 = 0.1;
/// The heaviest modules have a few percent of a radiation length.
const MAX_MATERIAL: f64 = 0.75;

pub fn unlikely_numbers(description: &Description) -> Vec<String> {
    let of_sensor = |(name, sensor): (&String, &Sensor)| {
        [error_along_strips(name, sensor), material(name, sensor), time_error(name, sensor)]
    };
    errors_beyond_pitches(description)
        .into_iter()
        .chain(description.sensors.iter().flat_map(of_sensor).flatten())
        .collect()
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

fn material(name: &str, sensor: &Sensor) -> Option<String> {
    (sensor.material > MAX_MATERIAL).then(|| {
        format!(
            "The sensor `{name}` has a `material` of {} radiation lengths, which few tracks survive. If it is meant in \
             percent, give `--set sensors.{name}.material={}`.",
            sensor.material,
            sensor.material / 100.0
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
