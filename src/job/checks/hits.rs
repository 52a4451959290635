//! Do the hits' modules, errors and sizes agree with the detector?

use helixa_core::detector::{Detector, Sensor};

use super::quantiles::median;
use super::survey::{Survey, SurveyedHit};

/// A single odd hit says nothing about a whole column.
const MIN_HITS: usize = 10;
/// A hit's own error varies with its cluster, but the typical one is within this factor of the sensor's resolution.
/// The nearest wrong unit is a factor of 10 away.
const MAX_ERROR_FACTOR: f64 = 6.0;
/// A mistake explains the errors if they are within this factor of the sensors' once it is undone.
const MAX_FACTOR_IF_EXPLAINED: f64 = 2.5;
/// `size_v` counts eighths of a pixel, and no cluster is shorter than a pixel.
const SIZE_OF_ONE_PIXEL: i16 = 8;

pub const ERROR_COLUMNS: [&str; 2] = ["sigma_u", "sigma_v"];

/// Returns a sensor's resolution along u and v, in mm.
pub fn resolution(sensor: &Sensor) -> [f64; 2] {
    [sensor.sigma_u, sensor.sigma_v]
}

fn resolution_at(hit: &SurveyedHit, detector: &Detector) -> [f64; 2] {
    resolution(&detector.layers[usize::from(hit.layer)].sensor)
}

/// Tells whether the input states errors along an axis, so that the hits do not take those of their sensors.
pub fn have_own_errors(survey: &Survey, detector: &Detector, axis: usize) -> bool {
    survey.hits().any(|hit| hit.errors[axis] != resolution_at(hit, detector)[axis] as f32)
}

pub fn off_their_modules(survey: &Survey) -> Option<String> {
    let distances: Vec<_> = survey.hits().filter_map(|hit| hit.stray).map(f64::from).collect();
    let (strays, all) = (distances.len(), survey.hits().count());
    let distance = median(distances)?;
    Some(format!(
        "{strays} of {all} hits that were checked lie outside the module that their `module_id` names, typically by \
         {distance:.1} mm. Their errors are then taken along the wrong axes, and if an axis of the hits is mirrored, \
         every charge is wrong. Check that the hits and the table of modules have the same frame and numbering, or \
         give `--ignore-column module_id`."
    ))
}

/// A usual mistake in a column of errors.
struct Mistake {
    /// Turns a stated value into a standard deviation in mm.
    undo: fn(f64) -> f64,
    /// What the values are, in place of that.
    meaning: &'static str,
    /// The unit that the header can state.
    unit: Option<&'static str>,
}

const MISTAKES: [Mistake; 6] = [
    Mistake { undo: |value| 1e-3 * value, meaning: "in µm", unit: Some("um") },
    Mistake { undo: |value| 10.0 * value, meaning: "in cm", unit: Some("cm") },
    Mistake { undo: |value| 1e3 * value, meaning: "in m", unit: Some("m") },
    Mistake { undo: f64::sqrt, meaning: "variances", unit: None },
    Mistake { undo: |value| 10.0 * value.sqrt(), meaning: "variances in cm²", unit: None },
    Mistake { undo: |value| value.sqrt().recip(), meaning: "weights, which are inverse variances", unit: None },
];

impl Mistake {
    fn advice(&self, column: &str) -> String {
        let cure = match self.unit {
            Some(unit) => format!("state the unit in the header, as in `{column} [{unit}]`"),
            None => "give standard deviations in mm".to_owned(),
        };
        format!("They seem to be {}: {cure}", self.meaning)
    }
}

/// Compares the errors that the hits state with the resolution of their sensors.
pub fn errors(survey: &Survey, detector: &Detector) -> Option<String> {
    if survey.hits().count() < MIN_HITS {
        return None;
    }
    let log_ratios = |axis: usize, undo: fn(f64) -> f64| {
        survey.hits().map(move |hit| (undo(hit.errors[axis].into()) / resolution_at(hit, detector)[axis]).ln())
    };
    let ratios = [0, 1].map(|axis| median(log_ratios(axis, |value| value)).unwrap_or(0.0).exp());
    let wrong_axes: Vec<_> = (0..2).filter(|&axis| ratios[axis].ln().abs() > MAX_ERROR_FACTOR.ln()).collect();
    let first_column = ERROR_COLUMNS[*wrong_axes.first()?];

    let misfit = |mistake: &Mistake| {
        let of_axis = |&axis: &usize| median(log_ratios(axis, mistake.undo).map(f64::abs)).unwrap_or(f64::MAX);
        wrong_axes.iter().map(of_axis).fold(0.0, f64::max)
    };
    let best = MISTAKES.iter().min_by(|a, b| misfit(a).total_cmp(&misfit(b)));
    let advice = match best.filter(|mistake| misfit(mistake) < MAX_FACTOR_IF_EXPLAINED.ln()) {
        Some(mistake) => mistake.advice(first_column),
        None => "Give standard deviations in the unit of the positions, correct the sensors".to_owned(),
    };
    let measured = wrong_axes.iter().map(|&axis| format!("`{}` is {}", ERROR_COLUMNS[axis], factor(ratios[axis])));
    let options = wrong_axes.iter().map(|&axis| format!("--ignore-column {}", ERROR_COLUMNS[axis]));
    Some(format!(
        "The hits' errors contradict the detector: their typical {} the resolution of their sensors. That costs \
         tracks and vertices, and spoils the errors of the rest. {advice}, or take the sensors' errors with `{}`.",
        measured.collect::<Vec<_>>().join(" and "),
        options.collect::<Vec<_>>().join(" ")
    ))
}

fn factor(ratio: f64) -> String {
    if ratio >= 1.0 { format!("{ratio:.0} times") } else { format!("1/{:.0} of", ratio.recip()) }
}

pub fn sizes_in_pixels(survey: &Survey) -> Option<String> {
    let known = survey.hits().filter(|hit| hit.size_v > 0).count();
    let short = survey.hits().filter(|hit| (1..SIZE_OF_ONE_PIXEL).contains(&hit.size_v)).count();
    // Steep tracks leave clusters of eight pixels and more, so even sizes in pixels are not all below that.
    (short >= MIN_HITS && 3 * short > known).then(|| {
        format!(
            "{short} of {known} hits that were checked have a `size_v` below {SIZE_OF_ONE_PIXEL}, which is less than \
             one pixel, because it counts eighths of a pixel. The cuts on the clusters' lengths then lose many tracks. \
             If the column is in pixels, multiply it by {SIZE_OF_ONE_PIXEL}, or give `--ignore-column size_v`."
        )
    })
}
