//! The alignment error that explains the tracks' χ².

use helixa_core::detector::{Detector, Layer};

use super::chi2::ratio_of;
use super::quantiles::median;
use super::survey::{Survey, SurveyedTrack};

/// The scattering angle in rad of a particle of 1 GeV in one radiation length, after Highland.
const SCATTERING_RAD: f64 = 0.0136;
/// A kink moves a hit off the line through its neighbours by half its angle times their distance, and the hits' errors
/// move it by √1.5 of their size. This is the ratio of the two factors.
const LEVER_SHARE: f64 = 0.41;
/// The search covers these errors in mm, and halves its range this number of times.
const RANGE_MM: [f64; 2] = [1e-4, 10.0];
const BISECTIONS: usize = 12;
/// A helix has five parameters, and each hit measures two coordinates.
const HELIX_PARAMETERS: u32 = 5;

/// What makes a track's hit in one layer scatter, if the layer is aligned.
struct Spread {
    /// The variances in mm² of a hit along u and v.
    of_hit: [f64; 2],
    /// The variance in mm² that scattering adds at a pT of 1 GeV.
    of_scattering: f64,
}

/// Returns the error in mm that must be added in quadrature to all hits' errors, for the median χ² to be right.
///
/// Misalignment shows less in soft tracks, whose residuals are those of scattering. So each track's χ² is compared with
/// what the error would make of it at that track's pT, in a model of the innermost layers.
pub fn missing_error(survey: &Survey, detector: &Detector) -> Option<f64> {
    let spreads = spreads_of(detector);
    let [mut low, mut high] = RANGE_MM;
    for _ in 0..BISECTIONS {
        let error = (low * high).sqrt();
        let left_over = |track| Some(ratio_of(track)? / inflation(track, &spreads, error));
        if median(survey.tracks().filter_map(left_over))? > 1.0 {
            low = error;
        } else {
            high = error;
        }
    }
    Some(high)
}

/// The barrels from the inside out, or the disks if there are too few barrels for a track.
fn spreads_of(detector: &Detector) -> Vec<Spread> {
    let has_barrels = detector.layers.iter().filter(|layer| layer.is_barrel).count() >= 3;
    let mut layers: Vec<&Layer> = detector.layers.iter().filter(|layer| layer.is_barrel || !has_barrels).collect();
    layers.sort_by(|a, b| a.position.abs().total_cmp(&b.position.abs()));
    let spread = |(index, layer): (usize, &&Layer)| {
        let lever = LEVER_SHARE * layer.position.abs() / (index + 1) as f64;
        Spread {
            of_hit: [layer.sensor.sigma_u.powi(2), layer.sensor.sigma_v.powi(2)],
            of_scattering: (SCATTERING_RAD * lever).powi(2) * layer.sensor.material,
        }
    };
    layers.iter().enumerate().map(spread).collect()
}

/// The factor by which a further `error` in mm of every hit raises a track's χ².
fn inflation(track: &SurveyedTrack, spreads: &[Spread], error: f64) -> f64 {
    let hits = (track.ndof + HELIX_PARAMETERS).div_ceil(2) as usize;
    let crossed = &spreads[..hits.min(spreads.len())];
    let inverse_pt2 = f64::from(track.pt).powi(-2);
    let variances = crossed.iter().flat_map(|spread| spread.of_hit.map(|hit| hit + spread.of_scattering * inverse_pt2));
    let mean_weight = variances.map(f64::recip).sum::<f64>() / (2 * crossed.len()) as f64;
    1.0 + error * error * mean_weight
}

/// Returns the options that add `missing` mm to the alignment errors in use.
pub fn options_to_add(missing: f64, detector: &Detector) -> String {
    let description = &detector.description;
    let option = |key: &str, in_use: f64| format!("--set {key}={}", two_digits(in_use.hypot(missing)));
    let of_sensors = description
        .sensors
        .iter()
        .filter_map(|(name, sensor)| Some(option(&format!("sensors.{name}.alignment_error"), sensor.alignment_error?)));
    let of_all = description.layers.iter().any(|layer| description.sensors[&layer.sensor].alignment_error.is_none());
    let of_detector = of_all.then(|| option("alignment_error", description.alignment_error));
    Vec::from_iter(of_detector.into_iter().chain(of_sensors)).join(" ")
}

pub fn two_digits(value: f64) -> String {
    let decimals = (1.0 - value.log10().floor()).max(0.0) as usize;
    format!("{value:.decimals$}")
}
