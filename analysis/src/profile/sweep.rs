//! Measurements that differ in one choice, and what follows from them.

use std::collections::BTreeSet;

use helixa_core::engine::MAX_BATCH;
use helixa_core::settings::set;
use helixa_core::table::Table;
use helixa_core::{Error, Result};
use serde::Serialize;

use super::stages::table_sizes;
use super::{Subject, Summary};
use crate::page::number;

/// A relative gain below this is within the scatter of short measurements.
const WORTHWHILE_GAIN: f64 = 0.05;
/// A choice is advised only after it and the present one have been measured so many more times, in turn.
const REPEATS: usize = 3;
/// The batch sizes that are tried, in sixteenths of the present one. The 0 becomes a single event.
const BATCH_SIXTEENTHS: [usize; 7] = [0, 1, 4, 8, 16, 32, 64];
const IN_FLIGHT: [usize; 6] = [1, 2, 3, 4, 6, 8];
const NO_ADVICE: &str = "There is no advice, as a measurement that it needs has failed.";

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Choice {
    /// Events in a batch
    Batch,
    /// Batches in flight, or threads on the CPU
    InFlight,
    /// One vertex kernel, or one for each step
    Fused,
    /// Simulated events of each of `--pileups`
    Pileup,
    /// Each stage in turn on the other backend
    Backend,
}

#[derive(Serialize)]
pub struct Point {
    /// The options that select this point on the command line.
    pub options: String,
    /// The baseline has the user's own options, and the other points are compared with it.
    pub is_baseline: bool,
    #[serde(flatten)]
    pub summary: Summary,
    /// The size of all the chain's tables. Only the sweep of pile-up measures it.
    pub table_bytes_per_event: Option<f64>,
}

#[derive(Serialize)]
pub struct Sweep {
    pub sweep: Choice,
    /// There are no points if the choice does not apply.
    pub points: Vec<Point>,
    /// The cause for each point that could not be measured.
    pub failures: Vec<String>,
    pub advice: String,
}

/// Makes the events of a pile-up.
pub type Simulate<'a, T> = dyn Fn(u32) -> Result<Vec<T>> + 'a;

impl Sweep {
    fn not_applicable(sweep: Choice, reason: &str) -> Self {
        let advice = format!("This sweep was left out, because {reason}.");
        Self { sweep, points: Vec::new(), failures: Vec::new(), advice }
    }

    /// A point that fails, such as a pile-up too large for the device, does not stop the others.
    fn of(
        sweep: Choice,
        outcomes: impl Iterator<Item = Result<Point>>,
        advise: impl FnOnce(&[Point]) -> Result<String>,
    ) -> Self {
        let mut failures = Vec::new();
        let mut note = |error: Error| failures.push(error.to_string());
        let points: Vec<_> = outcomes.filter_map(|outcome| outcome.map_err(&mut note).ok()).collect();
        let advice = advise(&points).map_err(note).unwrap_or_else(|()| NO_ADVICE.to_owned());
        Self { sweep, points, failures, advice }
    }

    fn comparing<'a, T: Table + 'a>(sweep: Choice, variants: impl Iterator<Item = Variant<'a, T>>) -> Self {
        let variants: Vec<_> = variants.collect();
        let measure_again = |point: &Point| {
            let variant =
                variants.iter().find(|variant| variant.options == point.options).expect("a point has its variant");
            variant.measure().map(|point| point.summary)
        };
        Self::of(sweep, variants.iter().map(Variant::measure), |points| advice(points, measure_again))
    }
}

/// A point before it is measured.
struct Variant<'a, T> {
    options: String,
    is_baseline: bool,
    subject: Subject<'a, T>,
}

impl<T: Table> Variant<'_, T> {
    fn measure(&self) -> Result<Point> {
        let (options, is_baseline) = (self.options.clone(), self.is_baseline);
        let trial = self.subject.try_out(false).map_err(|error| error.at(format!("`{options}`")))?;
        Ok(Point { options, is_baseline, summary: Summary::of(&trial), table_bytes_per_event: None })
    }
}

/// What a sweep shows of one figure of merit.
enum Finding<'a> {
    NoGain,
    /// The point looked better, but its repeats overlap with those of the baseline.
    Noise(&'a Point),
    /// The ratio is that of the point's worst repeat to the baseline's best.
    Gain(&'a Point, f64),
}

/// The best of many points is often the luckiest, so only its repeats count.
fn finding<'a>(
    (points, baseline): (&'a [Point], &Point),
    merit: fn(&Summary) -> f64,
    measure_again: &impl Fn(&Point) -> Result<Summary>,
) -> Result<Finding<'a>> {
    let is_worthwhile = |ratio: f64| ratio > 1.0 + WORTHWHILE_GAIN;
    let best = points.iter().max_by(|a, b| merit(&a.summary).total_cmp(&merit(&b.summary)));
    let Some(best) = best.filter(|best| is_worthwhile(merit(&best.summary) / merit(&baseline.summary))) else {
        return Ok(Finding::NoGain);
    };
    let (mut worst_of_best, mut best_of_baseline) = (merit(&best.summary), merit(&baseline.summary));
    for _ in 0..REPEATS {
        worst_of_best = worst_of_best.min(merit(&measure_again(best)?));
        best_of_baseline = best_of_baseline.max(merit(&measure_again(baseline)?));
        if !is_worthwhile(worst_of_best / best_of_baseline) {
            return Ok(Finding::Noise(best));
        }
    }
    Ok(Finding::Gain(best, worst_of_best / best_of_baseline))
}

fn advice(points: &[Point], measure_again: impl Fn(&Point) -> Result<Summary>) -> Result<String> {
    let Some(baseline) = points.iter().find(|point| point.is_baseline) else { return Ok(NO_ADVICE.to_owned()) };
    let present = &baseline.options;
    let throughput = match finding((points, baseline), |summary| summary.events_per_second, &measure_again)? {
        Finding::Gain(best, ratio) => {
            format!("Use `{}`, which gives at least {} times the throughput.", best.options, number(ratio))
        }
        Finding::Noise(best) => {
            format!("Keep `{present}`. The gain of `{}` is within the scatter of repeated measurements.", best.options)
        }
        Finding::NoGain => {
            format!("Keep `{present}`. No other choice is more than {:.0} % faster.", 100.0 * WORTHWHILE_GAIN)
        }
    };
    Ok(match finding((points, baseline), |summary| 1.0 / summary.batch_latency_ms.median, &measure_again)? {
        Finding::Gain(best, _) => {
            let latency = number(best.summary.batch_latency_ms.median);
            format!("{throughput} `{}` has the lowest latency, {latency} ms.", best.options)
        }
        Finding::Noise(_) | Finding::NoGain => throughput,
    })
}

fn growth(points: &[Point]) -> String {
    match points {
        [first, .., last] if first.summary.hits_per_event > 0.0 => {
            let ratio = |of: fn(&Point) -> f64| number(of(last) / of(first));
            format!(
                "From the lowest pile-up to the highest, the hits grow by a factor of {}, the time by {}, and the \
                size of the tables by {}.",
                ratio(|point| point.summary.hits_per_event),
                ratio(|point| 1.0 / point.summary.events_per_second),
                ratio(|point| point.table_bytes_per_event.unwrap_or_default()),
            )
        }
        _ => "To see how time and memory grow, give `--pileups` at least two values that leave hits.".to_owned(),
    }
}

impl<'a, T: Table + Clone> Subject<'a, T> {
    pub fn sweep(&self, choice: Choice, pileups: &[u32], simulate: &Simulate<T>) -> Result<Sweep> {
        match choice {
            Choice::Batch => self.sweep_batch(),
            Choice::InFlight => self.sweep_in_flight(),
            Choice::Pileup => Ok(self.sweep_pileup(pileups, simulate)),
            _ if self.resources.placement.gpu.is_none() => Ok(Sweep::not_applicable(choice, "it needs a GPU")),
            Choice::Fused => self.sweep_fused(),
            Choice::Backend => self.sweep_backend(),
        }
    }

    fn variant(&self, options: String, is_baseline: bool, change: impl FnOnce(&mut Self)) -> Variant<'a, T> {
        let mut subject = self.clone();
        change(&mut subject);
        Variant { options, is_baseline, subject }
    }

    fn sweep_batch(&self) -> Result<Sweep> {
        let present = self.engine()?.1;
        let batches =
            BTreeSet::from(BATCH_SIXTEENTHS.map(|sixteenths| (present * sixteenths / 16).clamp(1, MAX_BATCH)));
        let variant = |batch| {
            self.variant(format!("--batch {batch}"), batch == present, |subject| subject.resources.batch = Some(batch))
        };
        Ok(Sweep::comparing(Choice::Batch, batches.into_iter().map(variant)))
    }

    fn sweep_in_flight(&self) -> Result<Sweep> {
        let present = self.engine()?.0.in_flight();
        let (option, counts) = match self.resources.placement.gpu {
            Some(_) => ("--in-flight", IN_FLIGHT.into()),
            None => ("--threads", Vec::from_iter((0..=present.ilog2()).map(|power| 1 << power))),
        };
        let variant = |count| {
            self.variant(format!("{option} {count}"), count == present, |subject| {
                (subject.resources.in_flight, subject.resources.threads) = (Some(count), count);
            })
        };
        let counts = BTreeSet::from_iter(counts.into_iter().chain([present]));
        Ok(Sweep::comparing(Choice::InFlight, counts.into_iter().map(variant)))
    }

    fn sweep_fused(&self) -> Result<Sweep> {
        let schedule = self.chain.schedule(self.detector)?;
        let vertex = schedule.settings().iter().find(|resolved| resolved.section == "vertex");
        let Some(present) = vertex.and_then(|resolved| resolved.values.get("fused")?.as_bool()) else {
            return Ok(Sweep::not_applicable(Choice::Fused, "this chain has no stage with a fused kernel"));
        };
        let variant = |is_fused: bool| {
            let mut settings = self.chain.settings.clone();
            set(&mut settings, "vertex.fused", is_fused.into())?;
            let options = format!("--set vertex.fused={is_fused}");
            Ok::<_, Error>(self.variant(options, is_fused == present, |subject| subject.chain.settings = settings))
        };
        Ok(Sweep::comparing(Choice::Fused, [variant(false)?, variant(true)?].into_iter()))
    }

    fn sweep_backend(&self) -> Result<Sweep> {
        let present = &self.resources.placement.on_cpu;
        let stages: Vec<_> = self.chain.schedule(self.detector)?.stages().map(|(name, _)| name).collect();
        let variant = |moved: Option<&str>| {
            // The stage that is `moved` changes sides, and the others stay where the user put them.
            let is_on_cpu = |stage: &&str| present.contains(stage) != (moved == Some(stage));
            let on_cpu: Vec<_> = stages.iter().copied().filter(is_on_cpu).collect();
            let options =
                if on_cpu.is_empty() { "--backend gpu".to_owned() } else { format!("--on-cpu {}", on_cpu.join(",")) };
            self.variant(options, moved.is_none(), |subject| subject.resources.placement.on_cpu = on_cpu)
        };
        let without_gpu =
            self.variant("--backend cpu".to_owned(), false, |subject| subject.resources.placement.gpu = None);
        let moved = [None].into_iter().chain(stages.iter().copied().map(Some));
        Ok(Sweep::comparing(Choice::Backend, moved.map(variant).chain([without_gpu])))
    }

    fn sweep_pileup(&self, pileups: &[u32], simulate: &Simulate<T>) -> Sweep {
        let point = |&pileup: &u32| {
            let options = format!("--set collisions.pileup={pileup}");
            let trial = simulate(pileup).and_then(|events| Subject { events: &events, ..self.clone() }.try_out(true));
            let mut trial = trial.map_err(|error| error.at(format!("`{options}`")))?;
            let bytes = table_sizes(&mut trial).iter().map(|table| table.bytes_per_event).sum();
            Ok(Point { options, is_baseline: false, summary: Summary::of(&trial), table_bytes_per_event: Some(bytes) })
        };
        Sweep::of(Choice::Pileup, BTreeSet::from_iter(pileups).into_iter().map(point), |points| Ok(growth(points)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn point(options: &str, events_per_second: f64) -> Point {
        let summary = Summary { events_per_second, ..Summary::default() };
        Point { options: options.to_owned(), is_baseline: options == "old", summary, table_bytes_per_event: None }
    }

    #[test]
    fn only_a_gain_beyond_the_scatter_is_advised() {
        let advise = |first, repeats: [f64; 2 * REPEATS]| {
            let repeats = std::cell::RefCell::new(repeats.into_iter());
            let measure_again = |_: &Point| Ok(point("", repeats.borrow_mut().next().unwrap()).summary);
            advice(&[point("slow", 10.0), point("old", 100.0), point("new", first)], measure_again).unwrap()
        };
        let steady = [130.0, 100.0, 120.0, 95.0, 140.0, 90.0];
        assert_eq!(advise(150.0, steady), "Use `new`, which gives at least 1.2 times the throughput.");
        // Each pair shows a gain, but the baseline alone scatters by as much.
        let drifting = [130.0, 100.0, 150.0, 120.0, 160.0, 135.0];
        assert_eq!(
            advise(150.0, drifting),
            "Keep `old`. The gain of `new` is within the scatter of repeated measurements."
        );
        assert_eq!(advise(104.0, steady), "Keep `old`. No other choice is more than 5 % faster.");
    }

    #[test]
    fn a_failed_point_leaves_the_others() {
        let outcomes = [Err(Error::failure("too dense")), Ok(point("new", 1.0))];
        let sweep = Sweep::of(Choice::Batch, outcomes.into_iter(), |points| advice(points, |_| Ok(Summary::default())));
        assert_eq!(sweep.points.len(), 1);
        assert_eq!(sweep.failures, ["too dense"]);
        assert_eq!(sweep.advice, NO_ADVICE);
    }
}
