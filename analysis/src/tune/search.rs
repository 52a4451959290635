//! Which settings to try next.
//!
//! Trials are dear, so many random changes to the best settings so far are first rated on a model:
//! by the improvement that it expects, times the chance that the limits hold. The choice depends
//! only on the seed and the earlier trials, so a resumed search goes on as an unbroken one would.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use toml::Value;

use super::Trial;
use super::figures::{Figures, Limit};
use super::model::Model;
use super::space::Knob;

const CANDIDATES: usize = 1500;
/// A setting changes by up to one of these shares of its range.
const STEPS: [f64; 4] = [0.04, 0.12, 0.35, 1.0];
/// The model learns from so many trials: those nearest to the best.
const MOST_REMEMBERED: usize = 120;
/// One trial in so many takes another value of the first limit, to trace the front.
const FRONT_PERIOD: usize = 6;
/// A logistic curve this steep is within 1 % of the normal distribution.
const LOGISTIC_SLOPE: f64 = 1.702;

/// Higher is better, and each halving of the missed particles counts the same.
fn merit(figures: &Figures) -> f64 {
    -((figures.selected - figures.found) as f64 + 1.0).ln()
}

pub fn violation(limits: &[Limit], figures: &Figures) -> f64 {
    limits.iter().map(|limit| limit.excess(figures).max(0.0)).sum()
}

/// The most efficient within the limits, or else the nearest to them. Ties go to the cheaper, and then the earlier.
pub fn best(trials: &[Trial], limits: &[Limit]) -> usize {
    let rank = |&index: &usize| {
        let figures = &trials[index].figures;
        [violation(limits, figures), -merit(figures), limits[0].cost.of(figures)]
    };
    (0..trials.len()).min_by(|a, b| rank(a).partial_cmp(&rank(b)).unwrap_or(std::cmp::Ordering::Equal)).unwrap_or(0)
}

/// The logarithm of 1 + e^x.
fn softplus(x: f64) -> f64 {
    x.max(0.0) + (-x.abs()).exp().ln_1p()
}

pub struct Search<'a> {
    pub knobs: &'a [Knob],
    pub limits: &'a [Limit],
    pub seed: u64,
}

impl Search<'_> {
    fn place_of(&self, values: &[Value]) -> Vec<f64> {
        let value = |index: usize, knob: &Knob| knob.place_of(values.get(index).or(knob.start.as_ref()));
        self.knobs.iter().enumerate().map(|(index, knob)| value(index, knob)).collect()
    }

    /// Values that no trial has had, the most promising first.
    pub fn candidates(&self, trials: &[Trial]) -> Vec<Vec<Value>> {
        let mut random = Pcg64::seed_from_u64(self.seed);
        random.advance((trials.len() as u128) << 64);
        let mut limits = self.limits.to_vec();
        if trials.len().is_multiple_of(FRONT_PERIOD) {
            limits[0].most = limits[0].cost.of(&trials[random.random_range(0..trials.len())].figures);
        }
        let leader = &trials[best(trials, &limits)];
        let (centre, is_exploring) = (self.place_of(&leader.values), trials.len() <= self.knobs.len() + 1);
        let mut candidates: Vec<_> = (0..CANDIDATES).map(|_| self.near(&centre, is_exploring, &mut random)).collect();
        candidates.retain(|values| trials.iter().all(|trial| trial.values != *values));
        if is_exploring {
            return candidates;
        }

        let distance2 = |place: &[f64]| place.iter().zip(&centre).map(|(a, b)| (a - b).powi(2)).sum::<f64>();
        let mut known: Vec<_> = trials.iter().map(|trial| (self.place_of(&trial.values), &trial.figures)).collect();
        known.sort_by(|a, b| distance2(&a.0).total_cmp(&distance2(&b.0)));
        let (places, figures): (Vec<_>, Vec<&Figures>) = known.into_iter().take(MOST_REMEMBERED).unzip();
        let model =
            |of: &dyn Fn(&Figures) -> f64| Model::fit(&places, &figures.iter().map(|own| of(own)).collect::<Vec<_>>());
        let costs: Vec<_> = limits.iter().map(|limit| model(&|own| limit.excess(own))).collect();
        // Until some trial is within the limits, those alone matter.
        let gain = (violation(&limits, &leader.figures) == 0.0).then(|| model(&merit));
        let log_promise = |values: &[Value]| {
            let place = self.place_of(values);
            let chances = costs
                .iter()
                .map(|cost| cost.predict(&place))
                .map(|(excess, error)| -softplus(LOGISTIC_SLOPE * excess / error));
            let improvement = gain.as_ref().map(|gain| gain.predict(&place)).map(|(value, error)| {
                (error * softplus(LOGISTIC_SLOPE * (value - merit(&leader.figures)) / error)).ln()
            });
            chances.chain(improvement).sum::<f64>()
        };
        let mut rated: Vec<_> = candidates.into_iter().map(|values| (log_promise(&values), values)).collect();
        rated.sort_by(|a, b| b.0.total_cmp(&a.0));
        rated.into_iter().map(|(_, values)| values).collect()
    }

    /// Changes some of the settings, or all of them widely while `is_exploring`.
    fn near(&self, centre: &[f64], is_exploring: bool, random: &mut Pcg64) -> Vec<Value> {
        let (surely, chance) = (random.random_range(0..centre.len()), random.random::<f64>().powi(2));
        let step = *STEPS[if is_exploring { 2 } else { 0 }..].choose(random).unwrap_or(&1.0);
        let change = |(index, (knob, place)): (usize, (&Knob, &f64))| {
            let moves = is_exploring || index == surely || random.random_bool(chance);
            let shift = if moves { random.random_range(-step..step) } else { 0.0 };
            knob.value_at((place + shift).clamp(0.0, 1.0))
        };
        self.knobs.iter().zip(centre).enumerate().map(change).collect()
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
        let knobs = ["s.a=0:5", "s.b=0:5", "s.c=0:5"].map(|text| Knob::parse(text, &toml::Table::new()).unwrap());
        for seed in 0..4 {
            let start = vec![0.5.into(); 3];
            let mut trials = vec![Trial { figures: figures(&start), values: start }];
            let limits = [Bound::Absolute(2.0).limit(Cost::Fake, &trials[0].figures)];
            while trials.len() < 40 {
                let values = Search { knobs: &knobs, limits: &limits, seed }.candidates(&trials).swap_remove(0);
                trials.push(Trial { figures: figures(&values), values });
            }
            let best = trials[best(&trials, &limits)].figures;
            assert!(best.fakes <= 200 && best.found >= 967, "seed {seed}: {best:?}");
        }
    }
}
