//! Do the hits lie as far from their tracks as their errors and the material say?

use helixa_core::detector::Description;

use super::quantiles::{median, quantile};
use super::survey::Survey;

/// Decays, electrons and merged clusters make a tail, but leave the median χ² well below this multiple of its value.
const MAX_RATIO: f64 = 2.0;
/// Errors that are too large cost little, so they get a warning only if they are three times too large.
const MIN_RATIO: f64 = 1.0 / 9.0;
/// The median must pass a limit by this number of its own standard deviations.
const SIGMAS: f64 = 4.0;
const MIN_TRACKS: usize = 30;

/// The tracks' χ² over the median of the χ² distribution with as many degrees of freedom.
struct Ratios {
    tracks: usize,
    median: f64,
    /// The confidence interval of the median, which assumes no distribution.
    interval: [f64; 2],
}

impl Ratios {
    fn of(survey: &Survey) -> Option<Self> {
        let fitted = survey.tracks().filter(|track| track.ndof > 0);
        let ratios: Vec<_> = fitted.map(|track| f64::from(track.chi2) / median_chi2(track.ndof)).collect();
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

/// This is Wilson and Hilferty's approximation, which is good to 3 % even for one degree of freedom.
fn median_chi2(ndof: u32) -> f64 {
    let ndof = f64::from(ndof);
    ndof * (1.0 - 2.0 / (9.0 * ndof)).powi(3)
}

pub fn too_high(survey: &Survey, description: &Description) -> Option<String> {
    let Ratios { tracks, median, .. } = Ratios::of(survey).filter(|ratios| ratios.interval[0] > MAX_RATIO)?;
    let defects = &description.defects;
    let cause = if description.tpc.is_some() {
        "Raise `tpc.errors`, and check the field and `tpc.gas`."
    } else if defects.shift > 0.0 || defects.rotation > 0.0 {
        "`defects.shift` or `defects.rotation` has misaligned the modules. To allow for that, give `reconstruct` \
         `--ignore-column sigma_u --ignore-column sigma_v`, and raise the sensors' `sigma_u` and `sigma_v`."
    } else {
        "If the modules are misaligned, correct the hits' positions or widen their errors, which are the columns \
         `sigma_u` and `sigma_v`, or else the sensors'. Otherwise check the field's strength and the material."
    };
    Some(format!(
        "The median chi2 of {tracks} tracks is {median:.1} times what the hits' errors and the material allow, so \
         the hits scatter at least {:.1} times as widely as described. Tracks are lost, and the errors of the others \
         are too small. {cause}",
        median.sqrt()
    ))
}

pub fn too_low(survey: &Survey) -> Option<String> {
    let Ratios { tracks, median, .. } = Ratios::of(survey).filter(|ratios| ratios.interval[1] < MIN_RATIO)?;
    Some(format!(
        "The median chi2 of {tracks} tracks is only {median:.3} times what the hits' errors and the material \
         predict. The tracks' errors are too large, which lets in fakes and merges vertices. Check that the errors \
         are standard deviations in mm and the material is in radiation lengths, or lower them."
    ))
}
