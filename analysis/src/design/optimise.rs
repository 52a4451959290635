//! Searches a detector's numbers for the best analytic resolution, within limits on its area and its material.

use std::time::Instant;

use helixa_core::detector::Detector;
use helixa_core::{Error, Result};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use rayon::prelude::*;
use toml::Value;

use super::profile::material_at;
use super::resolution::Resolution;
use super::tracer::Tracer;
use super::{Measured, is_symmetric, silicon_area};
use crate::page::{Cell, Table, number};
use crate::tune::{Bound, Budget, Parameter, cell_of};

/// The goal is taken at values of eta that are this far apart.
const ETA_STEP: f64 = 0.25;
/// A round tries this number of changes to the best values so far, whatever the number of threads.
const TRIALS_PER_ROUND: usize = 4;
/// A value changes by up to a share of its range. That starts at the first of these, and starts again below the second.
const STEP_SHARES: [f64; 2] = [0.5, 0.004];
/// The factors on that share after a round with a gain, and after one without.
const STEP_FACTORS: [f64; 2] = [1.5, 0.7];
/// A cost that is above its limit by less than this share is so only by rounding.
const ROUNDING: f64 = 1e-5;
/// A limit on the material of this many times what there is must be in another unit.
const LOOSEST_LIMIT: f64 = 20.0;
/// The names of the two costs, in the order of all lists of them.
const COSTS: [&str; 2] = ["silicon area [m²]", "mean material [X₀]"];

pub struct Goal {
    pub measured: Measured,
    pub pts: Vec<f64>,
    pub max_eta: f64,
    /// The limits on the area in m² and on the mean material in radiation lengths.
    pub bounds: [Option<Bound>; 2],
}

#[derive(Clone)]
pub struct Layout {
    /// There is one for each parameter, or none for the detector as it was given.
    pub values: Vec<Value>,
    /// The geometric mean over the goal's points, in the unit of its plots.
    resolution: f64,
    costs: [f64; 2],
}

pub struct Optimiser<'a> {
    pub parameters: Vec<Parameter>,
    pub goal: Goal,
    /// Makes the detector with these values, or says why there is none.
    pub build: &'a (dyn Fn(&[Value]) -> Result<Detector> + Sync),
}

pub struct Optimum<'a> {
    optimiser: &'a Optimiser<'a>,
    start: Layout,
    pub best: Layout,
    limits: [f64; 2],
    trials: usize,
}

/// The pT and eta at which every layout must measure tracks.
struct Points(Vec<[f64; 2]>);

impl Points {
    /// Those of the goal at which the detector measures tracks as it is.
    fn of(goal: &Goal, detector: &Detector) -> Self {
        let tracer = Tracer::new(detector);
        let last = (goal.max_eta / ETA_STEP) as i32;
        let etas = (if is_symmetric(detector) { 0 } else { -last }..=last).map(|step| ETA_STEP * f64::from(step));
        let all = etas.flat_map(|eta| goal.pts.iter().map(move |&pt| [pt, eta]));
        let is_measured =
            |&[pt, eta]: &[f64; 2]| Resolution::at(&tracer, pt, eta).and_then(|at| at.of(goal.measured)).is_some();
        Self(all.filter(is_measured).collect())
    }

    fn measure(&self, measured: Measured, detector: &Detector, values: Vec<Value>) -> Option<Layout> {
        let tracer = Tracer::new(detector);
        let logarithms = self.0.iter().map(|&[pt, eta]| Some(Resolution::at(&tracer, pt, eta)?.of(measured)?.ln()));
        let resolution = measured.scale() * (logarithms.sum::<Option<f64>>()? / self.0.len() as f64).exp();
        let mut etas: Vec<_> = self.0.iter().map(|&[_, eta]| eta).collect();
        etas.dedup();
        let material = etas.iter().map(|&eta| material_at(&tracer, eta)).sum::<f64>() / etas.len() as f64;
        Some(Layout { values, resolution, costs: [silicon_area(detector), material] })
    }
}

/// Tells of each layer whether it is outside the innermost tube. No layout may move one through that, as it is the beam pipe.
fn sides_of_pipe(detector: &Detector) -> Vec<bool> {
    let tubes = detector.description.passive.iter().filter(|part| part.is_tube());
    let pipe = tubes.map(|tube| tube.r[0]).reduce(f64::min).unwrap_or(0.0);
    detector.layers.iter().map(|layer| layer.r[0] > pipe).collect()
}

fn excess(layout: &Layout, limits: [f64; 2]) -> f64 {
    layout
        .costs
        .iter()
        .zip(limits)
        .map(|(cost, limit)| (cost - limit * (1.0 + ROUNDING)).max(0.0) / cost.max(1e-12))
        .sum()
}

impl Optimiser<'_> {
    /// This is an evolution strategy with one parent. `progress` gets the trials of each round, and may end the search.
    pub fn run(
        &self,
        budget: &Budget,
        seed: u64,
        mut progress: impl FnMut(usize) -> Result<()>,
    ) -> Result<Optimum<'_>> {
        let (began, goal, detector) = (Instant::now(), &self.goal, (self.build)(&[])?);
        let points = Points::of(goal, &detector);
        let Some(start) = points.measure(goal.measured, &detector, Vec::new()).filter(|_| !points.0.is_empty()) else {
            return Err(Error::input(format!(
                "detector `{}` measures the {} of no track within `--at-pt` and `--max-eta`; `helixa detector` shows which \
                 tracks it measures",
                detector.description.name,
                goal.measured.symbol()
            )));
        };
        let limits = [0, 1].map(|cost| goal.bounds[cost].map_or(f64::INFINITY, |bound| bound.given(start.costs[cost])));
        if matches!(goal.bounds[1], Some(Bound::Absolute(limit)) if limit > LOOSEST_LIMIT * start.costs[1]) {
            return Err(Error::input(format!(
                "`--max-material` is in radiation lengths, of which the detector has only {}; if you mean percent, divide by 100",
                number(start.costs[1])
            )));
        }
        let rank = |layout: &Layout| [excess(layout, limits), layout.resolution];
        let (mut best, mut trials, mut step) = (start.clone(), 1, STEP_SHARES[0]);
        let sides = sides_of_pipe(&detector);
        let mut random = Pcg64::seed_from_u64(seed);
        while trials < budget.trials && budget.time.is_none_or(|time| began.elapsed() < time) {
            let count = TRIALS_PER_ROUND.min(budget.trials - trials);
            let tried: Vec<_> = (0..count).map(|_| self.near(&best, step, &mut random)).collect();
            let measure = |values: Vec<Value>| {
                let changed = (self.build)(&values).ok().filter(|changed| sides_of_pipe(changed) == sides)?;
                points.measure(goal.measured, &changed, values)
            };
            let layouts: Vec<_> = tried.into_par_iter().filter_map(measure).collect();
            let rank_before = rank(&best);
            best = layouts.into_iter().fold(best, |best, other| if rank(&other) < rank(&best) { other } else { best });
            step *= STEP_FACTORS[usize::from(rank(&best) == rank_before)];
            step = if step < STEP_SHARES[1] { STEP_SHARES[0] } else { step.min(1.0) };
            trials += count;
            progress(count)?;
        }
        Ok(Optimum { optimiser: self, start, best, limits, trials })
    }

    fn near(&self, layout: &Layout, step: f64, random: &mut Pcg64) -> Vec<Value> {
        let always_moved = random.random_range(0..self.parameters.len());
        let moved = |(index, parameter): (usize, &Parameter)| {
            let present = layout.values.get(index).or(parameter.start.as_ref());
            let shift = if index == always_moved || random.random() { random.random_range(-step..step) } else { 0.0 };
            parameter.value_at((parameter.position_of(present) + shift).clamp(0.0, 1.0))
        };
        self.parameters.iter().enumerate().map(moved).collect()
    }
}

impl Optimum<'_> {
    pub fn is_within_limits(&self) -> bool {
        excess(&self.best, self.limits) == 0.0
    }

    pub fn summary(&self) -> String {
        let Goal { measured, pts, max_eta, .. } = &self.optimiser.goal;
        let pts: Vec<_> = pts.iter().map(|&pt| number(pt)).collect();
        format!(
            "{} layouts were tried for the best resolution of {}, as a geometric mean over pT = {} GeV and |η| up to {max_eta}. \
            Each must still measure all those tracks that the start does.",
            self.trials,
            measured.symbol(),
            pts.join(", ")
        )
    }

    pub fn table(&self) -> Table {
        let mut table = Table::new("tuning", "Before and after tuning", &["what", "start", "tuned", "range or limit"]);
        for (index, parameter) in self.optimiser.parameters.iter().enumerate() {
            let [start, tuned] =
                [None, self.best.values.get(index)].map(|value| value.or(parameter.start.as_ref()).map(cell_of));
            table.row([parameter.key.as_str().into(), start.into(), tuned.into(), parameter.describe().into()]);
        }
        table.row([
            self.optimiser.goal.measured.label().into(),
            self.start.resolution.into(),
            self.best.resolution.into(),
        ]);
        for (cost, name) in COSTS.into_iter().enumerate() {
            let limit = self.limits[cost].is_finite().then(|| format!("at most {}", number(self.limits[cost])));
            table.row([name.into(), self.start.costs[cost].into(), self.best.costs[cost].into(), Cell::from(limit)]);
        }
        table
    }

    pub fn warnings(&self) -> Vec<String> {
        if self.best.values.is_empty() {
            return vec!["no layout is better than the start, so the detector is unchanged. Raise `--trials` or a limit, or give \
                `--vary` other settings or ranges.".to_owned()];
        }
        let values = self.optimiser.parameters.iter().zip(&self.best.values);
        values.filter_map(|(parameter, value)| parameter.warning_of_end(value)).collect()
    }
}
