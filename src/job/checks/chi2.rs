//! Do the hits lie as far from their tracks as their errors and the material say?

use helixa_core::detector::Detector;

use super::alignment::{missing_error, options_to_add, two_digits};
use super::quantiles::{median, quantile};
use super::survey::{Survey, SurveyedTrack};

/// Decays, electrons and merged clusters make a tail, but leave the median χ² well below this multiple of its value.
const MAX_RATIO: f64 = 2.0;
/// Errors that are too large cost little, so they get a warning only if they are three times too large.
const MIN_RATIO: f64 = 1.0 / 9.0;
/// The median must pass a limit by this number of its own standard deviations.
const SIGMAS: f64 = 4.0;
const MIN_TRACKS: usize = 30;
const IN_PLANES: &str = "If the modules may be misplaced, run `helixa align`. Otherwise check the material, the field, and \
    the momentum by which tracks scatter (`beam.momentum`, or the section `scattering`).";

/// The tracks' χ² over the median of the χ² distribution with as many degrees of freedom.
struct Ratios {
    tracks: usize,
    median: f64,
    /// The confidence interval of the median, which assumes no distribution.
    interval: [f64; 2],
}

impl Ratios {
    fn of(survey: &Survey) -> Option<Self> {
        let ratios: Vec<_> = survey.tracks().filter_map(ratio_of).collect();
        if ratios.len() < MIN_TRACKS {
            return None;
        }
        // The share of the values that lie below the true median is binomial.
        let margin = SIGMAS * 0.5 / (ratios.len() as f64).sqrt();
        let low = quantile(ratios.iter().copied(), 0.5 - margin)?;
        let high = quantile(ratios.iter().copied(), 0.5 + margin)?;
        Some(Self { tracks: ratios.len(), median: median(ratios)?, interval: [low, high] })
    }
}

/// A track's χ² over the median that it should have.
pub fn ratio_of(track: &SurveyedTrack) -> Option<f64> {
    (track.ndof > 0).then(|| f64::from(track.chi2) / median_chi2(track.ndof))
}

/// This is Wilson and Hilferty's approximation, which is good to 3 % even for one degree of freedom.
fn median_chi2(ndof: u32) -> f64 {
    let ndof = f64::from(ndof);
    ndof * (1.0 - 2.0 / (9.0 * ndof)).powi(3)
}

pub fn too_high(survey: &Survey, detector: &Detector) -> Option<String> {
    let Ratios { tracks, median, .. } = Ratios::of(survey).filter(|ratios| ratios.interval[0] > MAX_RATIO)?;
    let cause = match detector.description.tpc {
        Some(_) => "Raise `tpc.errors`, and check the field and `tpc.gas`.".to_owned(),
        None if detector.description.needs_planar_tracking() => IN_PLANES.to_owned(),
        None => misalignment(survey, detector)?,
    };
    Some(format!(
        "The median chi2 of {tracks} tracks is {median:.1} times what the hits' errors and the material allow, so \
         the hits scatter at least {:.1} times as widely as described. Tracks are lost, and the errors of the others \
         are too small. {cause}",
        median.sqrt()
    ))
}

/// Words the misalignment that would explain the χ², and the setting that allows for it.
fn misalignment(survey: &Survey, detector: &Detector) -> Option<String> {
    let missing = missing_error(survey, detector)?;
    let (size, options) = (two_digits(missing), options_to_add(missing, detector));
    let defects = &detector.description.defects;
    Some(if defects.shift > 0.0 || defects.rotation > 0.0 {
        format!(
            "`defects.shift` or `defects.rotation` has misaligned the modules, by about {size} mm more than the \
             errors allow for. Give `{options}`, or run `helixa align` on simulated events."
        )
    } else {
        format!(
            "A misalignment of the modules by about {size} mm would explain that: run `helixa align`, or \
             give `{options}`. Otherwise check the field's strength and the material."
        )
    })
}

pub fn too_low(survey: &Survey) -> Option<String> {
    let Ratios { tracks, median, .. } = Ratios::of(survey).filter(|ratios| ratios.interval[1] < MIN_RATIO)?;
    Some(format!(
        "The median chi2 of {tracks} tracks is only {median:.3} times what the hits' errors and the material \
         predict. The tracks' errors are too large, which lets in fakes and merges vertices. Check that the errors \
         are standard deviations in mm and the material is in radiation lengths, or lower them."
    ))
}
