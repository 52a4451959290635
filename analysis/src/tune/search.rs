//! Which settings to try next.
//!
//! This is Bayesian optimisation. Trials are expensive. Therefore many random changes to the best settings so far are
//! first rated on a model, by their expected improvement times the probability that the limits hold. The choice depends
//! only on the seed and the earlier trials, so a resumed search goes on as an unbroken one would.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use toml::Value;

use super::Trial;
use super::figures::{Figures, Limit};
use super::model::Model;
use super::parameter::Parameter;

/// The number of random changes that are rated for each trial.
const CANDIDATES: usize = 1500;
/// A setting changes by up to one of these fractions of its range. The first, exploring trials use only the last two.
const STEPS: [f64; 4] = [0.04, 0.12, 0.35, 1.0];
/// The models are fitted to at most this number of trials, which are those nearest to the best.
const MAX_MODELLED_TRIALS: usize = 120;
/// One trial in this number aims at another value of the first limit, to trace the Pareto front.
const FRONT_PERIOD: usize = 6;
/// A logistic curve of this slope is within 0.01 of the cumulative normal distribution.
const LOGISTIC_SLOPE: f64 = 1.702;

/// Returns what the search maximises. Each halving of the missed particles raises it by the same amount.
fn objective(figures: &Figures) -> f64 {
    -((figures.selected - figures.found) as f64 + 1.0).ln()
}

/// Returns how far the figures are beyond the limits, which is 0 if they are within all.
pub fn violation(limits: &[Limit], figures: &Figures) -> f64 {
    limits.iter().map(|limit| limit.excess(figures).max(0.0)).sum()
}

/// Returns the most efficient trial within the limits, or else the one nearest to them.
///
/// A tie goes to the trial with the lower first cost, and then to the earlier one.
pub fn best(trials: &[Trial], limits: &[Limit]) -> usize {
    let rank = |&index: &usize| {
        let figures = &trials[index].figures;
        [violation(limits, figures), -objective(figures), limits[0].cost.of(figures)]
    };
    (0..trials.len()).min_by(|a, b| rank(a).partial_cmp(&rank(b)).unwrap_or(std::cmp::Ordering::Equal)).unwrap_or(0)
}

/// Returns ln(1 + e^x).
fn softplus(x: f64) -> f64 {
    x.max(0.0) + (-x.abs()).exp().ln_1p()
}

/// Gaussian processes that predict the outcome of a trial.
struct Predictions<'a> {
    /// There is a model of [`Limit::excess`] for each limit.
    excesses: Vec<Model<'a>>,
    /// This is `None` until some trial is within the limits, since only the limits matter until then.
    objective: Option<Model<'a>>,
    best_objective: f64,
}

impl<'a> Predictions<'a> {
    fn fit(points: &'a [Vec<f64>], figures: &[&Figures], limits: &[Limit], best: &Figures) -> Self {
        let model_of = |quantity: &dyn Fn(&Figures) -> f64| {
            let values: Vec<_> = figures.iter().copied().map(quantity).collect();
            Model::fit(points, &values)
        };
        Self {
            excesses: limits.iter().map(|limit| model_of(&|figures| limit.excess(figures))).collect(),
            objective: (violation(limits, best) == 0.0).then(|| model_of(&objective)),
            best_objective: objective(best),
        }
    }

    /// Returns the logarithm of the probability that all limits hold, times the expected improvement.
    ///
    /// A logistic curve stands in for the cumulative normal distribution, so both follow from [`softplus`].
    fn log_acquisition(&self, point: &[f64]) -> f64 {
        let log_probabilities = self.excesses.iter().map(|model| {
            let (excess, sigma) = model.predict(point);
            -softplus(LOGISTIC_SLOPE * excess / sigma)
        });
        let log_improvement = self.objective.as_ref().map(|model| {
            let (expected, sigma) = model.predict(point);
            (sigma * softplus(LOGISTIC_SLOPE * (expected - self.best_objective) / sigma)).ln()
        });
        log_probabilities.chain(log_improvement).sum()
    }
}

pub struct Search<'a> {
    pub parameters: &'a [Parameter],
    pub limits: &'a [Limit],
    pub seed: u64,
}

impl Search<'_> {
    /// Returns the position of each parameter. The first trial has no values, and lies at the chain's own.
    fn point_of(&self, values: &[Value]) -> Vec<f64> {
        let parameters = self.parameters.iter().enumerate();
        parameters
            .map(|(index, parameter)| parameter.position_of(values.get(index).or(parameter.start.as_ref())))
            .collect()
    }

    /// Returns sets of values that no trial has had, the most promising first.
    pub fn candidates(&self, trials: &[Trial]) -> Vec<Vec<Value>> {
        let mut random = Pcg64::seed_from_u64(self.seed);
        random.advance((trials.len() as u128) << 64);
        let mut limits = self.limits.to_vec();
        if trials.len().is_multiple_of(FRONT_PERIOD) {
            limits[0].max = limits[0].cost.of(&trials[random.random_range(0..trials.len())].figures);
        }
        let leader = &trials[best(trials, &limits)];
        let centre = self.point_of(&leader.values);
        // A model needs more trials than there are parameters.
        let is_exploring = trials.len() <= self.parameters.len() + 1;
        let mut candidates: Vec<_> = (0..CANDIDATES).map(|_| self.near(&centre, is_exploring, &mut random)).collect();
        candidates.retain(|values| trials.iter().all(|trial| trial.values != *values));
        if is_exploring {
            return candidates;
        }

        let (points, figures) = self.nearest_trials(trials, &centre);
        let predictions = Predictions::fit(&points, &figures, &limits, &leader.figures);
        let rate = |values: Vec<Value>| (predictions.log_acquisition(&self.point_of(&values)), values);
        let mut rated: Vec<_> = candidates.into_iter().map(rate).collect();
        rated.sort_by(|a, b| b.0.total_cmp(&a.0));
        rated.into_iter().map(|(_, values)| values).collect()
    }

    /// Returns the points and the figures of the trials that the models are fitted to.
    fn nearest_trials<'t>(&self, trials: &'t [Trial], centre: &[f64]) -> (Vec<Vec<f64>>, Vec<&'t Figures>) {
        let distance2 = |point: &[f64]| point.iter().zip(centre).map(|(a, b)| (a - b).powi(2)).sum::<f64>();
        let mut located: Vec<_> = trials.iter().map(|trial| (self.point_of(&trial.values), &trial.figures)).collect();
        located.sort_by(|a, b| distance2(&a.0).total_cmp(&distance2(&b.0)));
        located.into_iter().take(MAX_MODELLED_TRIALS).unzip()
    }

    /// Draws values near `centre`. It changes some of the settings, or all of them widely while `is_exploring`.
    fn near(&self, centre: &[f64], is_exploring: bool, random: &mut Pcg64) -> Vec<Value> {
        let always_moved = random.random_range(0..centre.len());
        let chance_to_move = random.random::<f64>().powi(2);
        let steps = if is_exploring { &STEPS[2..] } else { &STEPS[..] };
        let step = *steps.choose(random).unwrap_or(&1.0);
        let mut values = Vec::new();
        for (index, (parameter, position)) in self.parameters.iter().zip(centre).enumerate() {
            let moves = is_exploring || index == always_moved || random.random_bool(chance_to_move);
            let shift = if moves { random.random_range(-step..step) } else { 0.0 };
            values.push(parameter.value_at((position + shift).clamp(0.0, 1.0)));
        }
        values
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tune::{Bound, Cost};

    /// Each of two settings buys efficiency with fakes, at its own price, and a third is idle.
    /// Within 200 fakes, the fewest missed are 1000 exp(-3.5), or 30, at a = 2 and b = 1.5.
    fn figures(values: &[Value]) -> Figures {
        let [a, b] = [0, 1].map(|index| values[index].as_float().unwrap());
        let (missed, fakes) = (1000.0 * (-a - b).exp(), 200.0 / 7.0 * (a * a + b * b / 0.75));
        Figures {
            events: 1,
            selected: 1000,
            found: 1000 - missed as u64,
            made: 10_000,
            fakes: fakes as u64,
            ..Figures::default()
        }
    }

    #[test]
    fn it_finds_a_known_optimum_on_a_limit_in_forty_trials() {
        let parameters =
            ["s.a=0:5", "s.b=0:5", "s.c=0:5"].map(|text| Parameter::parse(text, &toml::Table::new()).unwrap());
        for seed in 0..4 {
            let start = vec![0.5.into(); 3];
            let mut trials = vec![Trial { figures: figures(&start), values: start }];
            let limits = [Bound::Absolute(2.0).limit(Cost::Fake, &trials[0].figures)];
            while trials.len() < 40 {
                let values =
                    Search { parameters: &parameters, limits: &limits, seed }.candidates(&trials).swap_remove(0);
                trials.push(Trial { figures: figures(&values), values });
            }
            let best = trials[best(&trials, &limits)].figures;
            assert!(best.fakes <= 200 && best.found >= 967, "seed {seed}: {best:?}");
        }
    }
}
