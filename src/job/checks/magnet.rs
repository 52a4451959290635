//! Does the described field lie where the tracks bend?

use helixa_core::detector::Description;

use super::survey::Survey;

const MIN_TRACKS: usize = 50;
/// Behind a magnet that is described rightly, more than this percentage of the tracks have a momentum.
const LEAST_MEASURED_PERCENT: usize = 10;

pub fn hardly_crossed(survey: &Survey, detector: &Description) -> Option<String> {
    let (all, measured) = (survey.tracks().count(), survey.tracks().filter(|track| !track.is_straight).count());
    let has_magnet = detector.needs_planar_tracking() && !detector.field.is_off();
    (has_magnet && all >= MIN_TRACKS && 100 * measured < LEAST_MEASURED_PERCENT * all).then(|| {
        format!(
            "The field has measured the momenta of only {measured} of {all} tracks, so the others may be cut in two at the \
             magnet. Check that the field is in T and its place in mm, that there are planes behind it, and that \
             `scattering.min_momentum` suits the particles."
        )
    })
}
