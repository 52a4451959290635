//! The alignment error that explains the tracks' χ².

use std::collections::BTreeMap;

use helixa_core::detector::{Detector, Layer};

use super::chi2::ratio_of;
use super::quantiles::{median, quantile};
use super::survey::{Survey, SurveyedTrack};

/// The scattering angle in rad of a particle of 1 GeV in one radiation length, after Highland.
const SCATTERING_RAD: f64 = 0.0136;
/// A kink moves a hit off the line through its neighbours by half its angle times their distance, and the hits' errors
/// move it by √1.5 of their size. This is the ratio of the two factors.
const LEVER_SHARE: f64 = 0.41;
/// The search covers these errors in mm, and halves its range this number of times.
const RANGE_MM: [f64; 2] = [1e-4, 10.0];
const BISECTIONS: usize = 12;
/// This share of the tracks, from the lowest χ², is taken to be untouched by the chain's cuts.
const UNCUT_SHARE: f64 = 0.7;
/// The errors that are tried start from the one that mends the median, and grow by this factor in so many steps.
const STEP_FACTOR: f64 = 1.03;
const STEPS: std::ops::RangeInclusive<i32> = -5..=30;
/// Hardly any χ² of a track is beyond twice this number, in units of its scale.
const MAX_HALF_CHI2: f64 = 80.0;
/// The series of the incomplete gamma function ends with a term that is below this share of the sum.
const SERIES_PRECISION: f64 = 1e-6;
/// A helix has five parameters, and each hit measures two coordinates.
const HELIX_PARAMETERS: u32 = 5;

/// What makes a track's hit in one layer scatter, if the layer is aligned.
struct Spread {
    /// The variances in mm² of a hit along u and v.
    of_hit: [f64; 2],
    /// The variance in mm² that scattering adds at a pT of 1 GeV.
    of_scattering: f64,
}

/// Returns the error in mm that must be added in quadrature to all hits' errors, for the χ² to be right.
///
/// Misalignment shows less in soft tracks, whose residuals are those of scattering. So each track's χ² is compared with
/// what the error would make of it at that track's pT, in a model of the innermost layers.
pub fn missing_error(survey: &Survey, detector: &Detector) -> Option<f64> {
    let spreads = spreads_of(detector);
    let of_median = error_that_mends_the_median(survey, &spreads)?;
    // The chain has cut away the worst tracks, so that value falls short. The shape of what is left tells by how much.
    let uncut = uncut_tracks(survey);
    let log_likelihood = |error: f64| -> f64 {
        uncut.iter().map(|&(track, limit)| log_density(track, inflation(track, &spreads, error), limit)).sum()
    };
    let errors = STEPS.map(|step| of_median * STEP_FACTOR.powi(step));
    let best = errors.map(|error| (error, log_likelihood(error))).max_by(|a, b| a.1.total_cmp(&b.1));
    best.map(|(error, _)| error)
}

fn error_that_mends_the_median(survey: &Survey, spreads: &[Spread]) -> Option<f64> {
    let [mut low, mut high] = RANGE_MM;
    for _ in 0..BISECTIONS {
        let error = (low * high).sqrt();
        let left_over = |track| Some(ratio_of(track)? / inflation(track, spreads, error));
        if median(survey.tracks().filter_map(left_over))? > 1.0 {
            low = error;
        } else {
            high = error;
        }
    }
    Some(high)
}

/// The better tracks of each number of degrees of freedom, each with the χ² below which they were taken.
fn uncut_tracks(survey: &Survey) -> Vec<(&SurveyedTrack, f64)> {
    let mut by_ndof = BTreeMap::<u32, Vec<&SurveyedTrack>>::new();
    survey.tracks().filter(|track| track.ndof > 0).for_each(|track| by_ndof.entry(track.ndof).or_default().push(track));
    let mut uncut = Vec::new();
    for tracks in by_ndof.into_values() {
        let limit = quantile(tracks.iter().map(|track| track.chi2.into()), UNCUT_SHARE).unwrap_or(0.0);
        uncut.extend(tracks.into_iter().filter(|track| f64::from(track.chi2) < limit).map(|track| (track, limit)));
    }
    uncut
}

/// The logarithm of the density of a track's χ², up to a constant, if its distribution is stretched by `inflation` and
/// ends at `limit`.
fn log_density(track: &SurveyedTrack, inflation: f64, limit: f64) -> f64 {
    let (shape, scale) = (0.5 * f64::from(track.ndof), 2.0 * inflation);
    let below_limit = log_lower_gamma(shape, (limit / scale).min(MAX_HALF_CHI2));
    -shape * scale.ln() - f64::from(track.chi2) / scale - below_limit
}

/// The logarithm of the integral of t^(shape - 1) e^-t from 0 to `end`.
fn log_lower_gamma(shape: f64, end: f64) -> f64 {
    let mut term = shape.recip();
    let (mut sum, mut divisor) = (term, shape);
    while term > SERIES_PRECISION * sum {
        divisor += 1.0;
        term *= end / divisor;
        sum += term;
    }
    sum.ln() + shape * end.ln() - end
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
