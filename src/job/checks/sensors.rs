//! The sensors' errors against their own pitches.

use helixa_core::detector::Description;

/// Even a readout without charges has an error of 0.29 pitches, and alignment adds a few. An error that was meant in µm
/// is a hundred pitches or more.
const MAX_ERROR_IN_PITCHES: f64 = 30.0;

/// A warning for each sensor whose errors cannot be meant in mm.
pub fn errors_beyond_pitches(description: &Description) -> Vec<String> {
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
