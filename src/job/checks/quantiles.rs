//! Statistics that fake tracks and decays do not move.

/// The standard deviation of a Gaussian, in units of its median absolute deviation.
pub const SIGMAS_PER_MEDIAN_DEVIATION: f64 = 1.4826;

/// Returns the value that has this `fraction` of the values below it, or `None` if there are none.
pub fn quantile(values: impl IntoIterator<Item = f64>, fraction: f64) -> Option<f64> {
    let mut values = Vec::from_iter(values);
    let last = values.len().checked_sub(1)?;
    let rank = last.min((fraction * values.len() as f64) as usize);
    Some(*values.select_nth_unstable_by(rank, f64::total_cmp).1)
}

pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    quantile(values, 0.5)
}

/// Returns the median, and the width of the Gaussian that has the same median distance from it.
pub fn centre_and_width(values: &[f64]) -> Option<(f64, f64)> {
    let centre = median(values.iter().copied())?;
    let deviation = median(values.iter().map(|value| (value - centre).abs()))?;
    Some((centre, SIGMAS_PER_MEDIAN_DEVIATION * deviation))
}
