//! Are the hits' times used, and are they in ns?

use helixa_core::context::Messages;
use helixa_core::detector::Detector;
use helixa_core::hits::LIGHT_MM_PER_NS;
use helixa_io::events::times::StatedTimes;

use super::beam::SIGMAS;
use super::quantiles::median;
use super::survey::{Survey, SurveyedHit};

/// Each unit that a time may have been meant in, with the number of them in a ns.
const UNITS: [(&str, f64); 5] =
    [("ps", 1e3), ("mm of light's path", 300.0), ("cm of light's path", 30.0), ("µs", 1e-3), ("s", 1e-9)];
/// Slow particles and late background do not move the typical time by this factor.
const MAX_FACTOR: f64 = 10.0;
/// A sensor that only tells the bunch crossing has a resolution of 7 ns. A larger one was meant in ps.
pub const MAX_LIKELY_ERROR_NS: f64 = 9.0;
/// Errors of single hits stay within this factor of their sensors' resolution.
const MAX_ERROR_FACTOR: f64 = 6.0;
const MIN_HITS: usize = 10;

/// Many simulations write a true time beside each hit, so an unused one is no fault.
pub fn tell_if_unused(stated: StatedTimes, detector: &Detector, ignored_columns: &[String], messages: &Messages) {
    let has_timed_sensor = detector.has_timed_sensor();
    let is_ignored = ignored_columns.iter().any(|column| column == "t" || column == "time");
    match stated {
        StatedTimes::WithoutErrors if !has_timed_sensor => messages.note(
            "The hits' times `t` are not used, because nothing says how precise they are. To use them, add a column \
             `sigma_t`, or give the sensors a `sigma_t`, both in ns.",
        ),
        StatedTimes::None if has_timed_sensor && !is_ignored => messages.warn(
            "The detector's sensors have a `sigma_t`, but the hits have no times, so tracks and vertices get none. \
             Name the column of the times `t`. `--ignore-column t` ends this warning.",
        ),
        _ => (),
    }
}

/// Each fault would give the later warnings too, so only the first is returned.
pub fn contradiction(survey: &Survey, detector: &Detector) -> Option<String> {
    in_another_unit(survey, detector)
        .or_else(|| before_light(survey, detector))
        .or_else(|| unlike_sensors(survey, detector))
}

/// The ratios of the hits' errors to those of their sensors.
fn error_ratios(survey: &Survey, detector: &Detector) -> Vec<f64> {
    let ratio =
        |hit: &SurveyedHit| Some(f64::from(hit.time?[1]) / detector.layers[usize::from(hit.layer)].sensor.sigma_t?);
    survey.hits().filter_map(ratio).collect()
}

pub fn have_own_errors(survey: &Survey, detector: &Detector) -> bool {
    error_ratios(survey, detector).iter().any(|ratio| (ratio - 1.0).abs() > 1e-5)
}

fn unlike_sensors(survey: &Survey, detector: &Detector) -> Option<String> {
    let ratio = median(error_ratios(survey, detector))?;
    (ratio.max(ratio.recip()) > MAX_ERROR_FACTOR).then(|| {
        format!(
            "The hits' `sigma_t` is typically {ratio:.3} times that of their sensors. It must be a standard deviation in \
             ns, and not a variance. One that is too small loses tracks and splits vertices."
        )
    })
}

/// Only its collision's own time lets a hit come before light from the crossing.
fn before_light(survey: &Survey, detector: &Detector) -> Option<String> {
    let times: Vec<_> = survey.hits().filter_map(|hit| hit.time).collect();
    let lead = median(times.iter().map(|[time, _, flight]| f64::from(flight - time)))?;
    let error = median(times.iter().map(|[_, error, _]| f64::from(*error)))?;
    let beam = &detector.description.beam;
    let spread = beam.spread_t().hypot(beam.sigma_z / f64::from(LIGHT_MM_PER_NS)).hypot(error);
    let collisions: usize = survey.events.iter().map(|event| event.collisions.len().max(1)).sum();
    let by_chance = spread * (SIGMAS / (collisions as f64).sqrt()).max(1.0);
    (times.len() >= MIN_HITS && lead > by_chance).then(|| {
        format!(
            "The hits come typically {lead:.2} ns before light from the beam spot could. Their `t` must count from the \
             bunch crossing, and include the time of flight. Otherwise tracks are lost and vertices are split."
        )
    })
}

/// Compares the typical time with that which light takes to the hits.
fn in_another_unit(survey: &Survey, detector: &Detector) -> Option<String> {
    let times: Vec<_> = survey.hits().filter_map(|hit| hit.time).collect();
    let typical = |part: usize| median(times.iter().map(|time| f64::from(time[part].abs())));
    let (time, error, flight) = (typical(0)?, typical(1)?, typical(2)?);
    let expected = flight.hypot(detector.description.beam.spread_t());
    let is_too_late = time > MAX_FACTOR * expected.hypot(error.min(MAX_LIKELY_ERROR_NS));
    if times.len() >= MIN_HITS && (is_too_late || time < flight / MAX_FACTOR) {
        let misfit = |per_ns: f64| (time / expected / per_ns).ln().abs();
        let (unit, _) = UNITS.into_iter().min_by(|a, b| misfit(a.1).total_cmp(&misfit(b.1)))?;
        return Some(format!(
            "The hits' times are typically {time:.3e}, but light takes {flight:.2} ns to reach them. They seem to be in \
             {unit}, or to count from another moment than the bunch crossing, and the time cuts may lose most tracks. \
             Give `t` and `sigma_t` in ns, or state the unit in the header, as in `t [ps]`."
        ));
    }
    (error > MAX_LIKELY_ERROR_NS).then(|| {
        format!(
            "The hits' `sigma_t` is typically {error} ns, which makes their times useless. If it is meant in ps, divide \
             it by 1000, or name the column `sigma_t [ps]`."
        )
    })
}
