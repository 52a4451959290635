//! A Gaussian process, which predicts a figure from the trials so far, with the prediction's uncertainty.
//!
//! The method is that of Rasmussen and Williams, "Gaussian Processes for Machine Learning".

/// The correlation lengths that are tried for each setting, in units of its range.
const LENGTHS: [f64; 5] = [0.15, 0.35, 0.8, 2.0, 6.0];
/// The noise variances that are tried, as fractions of the signal's variance.
const NOISES: [f64; 4] = [1e-5, 1e-3, 1e-2, 1e-1];
/// The best length of one setting depends on the others and on the noise, so all are chosen again.
const ROUNDS: usize = 2;
const MIN_VARIANCE: f64 = 1e-12;

pub struct Model<'a> {
    points: &'a [Vec<f64>],
    lengths: Vec<f64>,
    noise: f64,
    mean: f64,
    variance: f64,
    /// The lower triangular Cholesky factor L of the correlation matrix, row by row.
    factor: Vec<Vec<f64>>,
    /// This is L⁻¹ (values − mean).
    whitened: Vec<f64>,
    log_likelihood: f64,
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Returns the Matérn correlation of order 5/2 between two points.
fn correlation(a: &[f64], b: &[f64], lengths: &[f64]) -> f64 {
    let distance2: f64 = a.iter().zip(b).zip(lengths).map(|((a, b), length)| ((a - b) / length).powi(2)).sum();
    let scaled = (5.0 * distance2).sqrt();
    (1.0 + scaled + scaled * scaled / 3.0) * (-scaled).exp()
}

/// Solves `factor` x = `values` by forward substitution.
fn solve(factor: &[Vec<f64>], values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut solved = Vec::with_capacity(factor.len() + 1);
    for (row, value) in factor.iter().zip(values) {
        solved.push((value - dot(row, &solved)) / row[solved.len()]);
    }
    solved
}

impl<'a> Model<'a> {
    /// Chooses the noise and the lengths of the highest marginal likelihood, varying one at a time.
    pub fn fit(points: &'a [Vec<f64>], values: &[f64]) -> Self {
        let mut best = Self::with(points, values, vec![LENGTHS[2]; points[0].len()], NOISES[2]);
        let likelier = |best: Self, other: Self| if other.log_likelihood > best.log_likelihood { other } else { best };
        for _ in 0..ROUNDS {
            for axis in 0..best.lengths.len() {
                let (current, noise) = (best.lengths.clone(), best.noise);
                for length in LENGTHS.into_iter().filter(|&length| length != current[axis]) {
                    let mut lengths = current.clone();
                    lengths[axis] = length;
                    best = likelier(best, Self::with(points, values, lengths, noise));
                }
            }
            let lengths = best.lengths.clone();
            best =
                NOISES.into_iter().map(|noise| Self::with(points, values, lengths.clone(), noise)).fold(best, likelier);
        }
        best
    }

    fn with(points: &'a [Vec<f64>], values: &[f64], lengths: Vec<f64>, noise: f64) -> Self {
        let count = values.len() as f64;
        let mut factor = Vec::with_capacity(points.len());
        for point in points {
            let mut row = solve(&factor, points.iter().map(|other| correlation(point, other, &lengths)));
            row.push((1.0 + noise - dot(&row, &row)).max(MIN_VARIANCE).sqrt());
            factor.push(row);
        }
        let mean = values.iter().sum::<f64>() / count;
        let whitened = solve(&factor, values.iter().map(|value| value - mean));
        let variance = (dot(&whitened, &whitened) / count).max(MIN_VARIANCE);
        let log_determinant: f64 = factor.iter().enumerate().map(|(index, row)| row[index].ln()).sum();
        let log_likelihood = -0.5 * count * variance.ln() - log_determinant;
        Self { points, lengths, noise, mean, variance, factor, whitened, log_likelihood }
    }

    /// Returns the expected value at a point, and its standard deviation.
    pub fn predict(&self, point: &[f64]) -> (f64, f64) {
        let weights = solve(&self.factor, self.points.iter().map(|other| correlation(point, other, &self.lengths)));
        let unexplained = (1.0 - dot(&weights, &weights)).max(MIN_VARIANCE);
        (self.mean + dot(&weights, &self.whitened), (self.variance * unexplained).sqrt())
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn it_learns_a_smooth_function_and_which_setting_is_idle() {
        let mut random = rand_pcg::Pcg32::seed_from_u64(1);
        let mut point = || vec![random.random(), random.random(), random.random()];
        let truth = |point: &Vec<f64>| (5.0 * point[0]).sin() + point[1];
        let points: Vec<_> = (0..40).map(|_| point()).collect();
        let model = Model::fit(&points, &points.iter().map(truth).collect::<Vec<_>>());
        assert!(model.lengths[0] < model.lengths[2]);
        for point in (0..100).map(|_| point()) {
            let (value, error) = model.predict(&point);
            assert!((value - truth(&point)).abs() < (5.0 * error).min(0.1), "{point:?}: {value} +- {error}");
        }
    }
}
