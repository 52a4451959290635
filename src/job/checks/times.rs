//! Are the hits' times used, and are they in ns?

use helixa_core::detector::Detector;
use helixa_io::events::times::StatedTimes;

use super::quantiles::median;
use super::survey::Survey;

/// Each unit that a time may have been meant in, with the number of them in a ns.
const UNITS: [(&str, f64); 5] =
    [("ps", 1e3), ("mm of light's path", 300.0), ("cm of light's path", 30.0), ("µs", 1e-3), ("s", 1e-9)];
/// Slow particles and late background do not move the typical time by this factor.
const MAX_FACTOR: f64 = 10.0;
/// A sensor that only tells the bunch crossing has a resolution of 7 ns. A larger one was meant in ps.
pub const MAX_LIKELY_ERROR_NS: f64 = 9.0;
const MIN_HITS: usize = 10;

pub fn unused(stated: StatedTimes, detector: &Detector, ignored_columns: &[String]) -> Option<String> {
    let has_timed_sensor = detector.layers.iter().any(|layer| layer.sensor.sigma_t.is_some());
    let is_ignored = ignored_columns.iter().any(|column| column == "t" || column == "time");
    match stated {
        StatedTimes::WithoutErrors if !has_timed_sensor => Some(
            "The hits have a column `t`, which is not used, because nothing says how precise it is. Add a column \
             `sigma_t`, or give the sensors a `sigma_t`, both in ns. `--ignore-column t` ends this warning."
                .to_owned(),
        ),
        StatedTimes::None if has_timed_sensor && !is_ignored => Some(
            "The detector's sensors have a `sigma_t`, but the hits have no times, so tracks and vertices get none. \
             Name the column of the times `t`. `--ignore-column t` ends this warning."
                .to_owned(),
        ),
        _ => None,
    }
}

/// Compares the typical time with that which light takes to the hits.
pub fn in_another_unit(survey: &Survey, detector: &Detector) -> Option<String> {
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
