//! A Gaussian process, which predicts a figure from the trials so far, and knows its own error.
//!
//! The method is that of Rasmussen and Williams, "Gaussian Processes for Machine Learning".

/// What is tried for the distance over which each setting matters, and for the share of noise.
const LENGTHS: [f64; 5] = [0.15, 0.35, 0.8, 2.0, 6.0];
const NOISES: [f64; 4] = [1e-5, 1e-3, 1e-2, 1e-1];
/// The best length of one setting depends on the others and on the noise, so all are chosen again.
const ROUNDS: usize = 2;
const LEAST_VARIANCE: f64 = 1e-12;

pub struct Model<'a> {
    places: &'a [Vec<f64>],
    lengths: Vec<f64>,
    noise: f64,
    mean: f64,
    variance: f64,
    /// Cholesky's factor of the correlations, and the values' departures from the mean divided by it.
    factor: Vec<Vec<f64>>,
    whitened: Vec<f64>,
    log_likelihood: f64,
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Matérn's, of order 5/2.
fn correlation(a: &[f64], b: &[f64], lengths: &[f64]) -> f64 {
    let distance2: f64 = a.iter().zip(b).zip(lengths).map(|((a, b), length)| ((a - b) / length).powi(2)).sum();
    let scaled = (5.0 * distance2).sqrt();
    (1.0 + scaled + scaled * scaled / 3.0) * (-scaled).exp()
}

/// Divides by a lower triangular matrix.
fn solve(factor: &[Vec<f64>], values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut solved = Vec::with_capacity(factor.len() + 1);
    for (row, value) in factor.iter().zip(values) {
        solved.push((value - dot(row, &solved)) / row[solved.len()]);
    }
    solved
}

impl<'a> Model<'a> {
    /// Chooses the likeliest noise and lengths, one at a time.
    pub fn fit(places: &'a [Vec<f64>], values: &[f64]) -> Self {
        let mut best = Self::with(places, values, vec![LENGTHS[2]; places[0].len()], NOISES[2]);
        let keep = |best: Self, other: Self| if other.log_likelihood > best.log_likelihood { other } else { best };
        for _ in 0..ROUNDS {
            for axis in 0..best.lengths.len() {
                let (held, noise) = (best.lengths.clone(), best.noise);
                for length in LENGTHS.into_iter().filter(|&length| length != held[axis]) {
                    let mut lengths = held.clone();
                    lengths[axis] = length;
                    best = keep(best, Self::with(places, values, lengths, noise));
                }
            }
            let lengths = best.lengths.clone();
            best = NOISES.into_iter().map(|noise| Self::with(places, values, lengths.clone(), noise)).fold(best, keep);
        }
        best
    }

    fn with(places: &'a [Vec<f64>], values: &[f64], lengths: Vec<f64>, noise: f64) -> Self {
        let (count, mut factor) = (values.len() as f64, Vec::with_capacity(places.len()));
        for place in places {
            let mut row = solve(&factor, places.iter().map(|other| correlation(place, other, &lengths)));
            row.push((1.0 + noise - dot(&row, &row)).max(LEAST_VARIANCE).sqrt());
            factor.push(row);
        }
        let mean = values.iter().sum::<f64>() / count;
        let whitened = solve(&factor, values.iter().map(|value| value - mean));
        let variance = (dot(&whitened, &whitened) / count).max(LEAST_VARIANCE);
        let log_determinant: f64 = factor.iter().enumerate().map(|(index, row)| row[index].ln()).sum();
        let log_likelihood = -0.5 * count * variance.ln() - log_determinant;
        Self { places, lengths, noise, mean, variance, factor, whitened, log_likelihood }
    }

    /// The expected value and its error.
    pub fn predict(&self, place: &[f64]) -> (f64, f64) {
        let weights = solve(&self.factor, self.places.iter().map(|other| correlation(place, other, &self.lengths)));
        let unexplained = (1.0 - dot(&weights, &weights)).max(LEAST_VARIANCE);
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
        let mut place = || vec![random.random(), random.random(), random.random()];
        let truth = |place: &Vec<f64>| (5.0 * place[0]).sin() + place[1];
        let places: Vec<_> = (0..40).map(|_| place()).collect();
        let model = Model::fit(&places, &places.iter().map(truth).collect::<Vec<_>>());
        assert!(model.lengths[0] < model.lengths[2]);
        for place in (0..100).map(|_| place()) {
            let (value, error) = model.predict(&place);
            assert!((value - truth(&place)).abs() < (5.0 * error).min(0.1), "{place:?}: {value} +- {error}");
        }
    }
}
