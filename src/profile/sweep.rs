//! Measurements that differ in one choice, and what follows from them.

use std::collections::BTreeSet;

use helixa_core::Result;
use helixa_core::settings::set;
use helixa_core::table::Table;
use serde::Serialize;

use super::stages::table_sizes;
use super::text::figure;
use super::{Subject, Summary};
use crate::engine::MAX_BATCH;

/// A smaller gain than this share is within the scatter of short measurements.
const WORTHWHILE_GAIN: f64 = 0.05;
/// The batches that are tried, in sixteenths of the present one.
const BATCH_SIXTEENTHS: [usize; 7] = [0, 1, 4, 8, 16, 32, 64];
const IN_FLIGHT: [usize; 6] = [1, 2, 3, 4, 6, 8];

#[derive(Clone, Copy, PartialEq, Serialize, clap::ValueEnum)]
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
    /// What selects it on the command line.
    pub options: String,
    /// Whether the others are compared with it.
    pub is_baseline: bool,
    #[serde(flatten)]
    pub summary: Summary,
    /// Of all the chain's tables. Only against pile-up.
    pub table_bytes_per_event: Option<f64>,
}

#[derive(Serialize)]
pub struct Sweep {
    pub sweep: Choice,
    /// Empty if the choice does not apply.
    pub points: Vec<Point>,
    /// Why each of the other points could not be measured.
    pub failures: Vec<String>,
    pub advice: String,
}

/// Makes the events of a pile-up.
pub type Simulate<'a, T> = dyn Fn(u32) -> Result<Vec<T>> + 'a;

impl Sweep {
    fn not_applicable(sweep: Choice, reason: &str) -> Self {
        Self { sweep, points: Vec::new(), failures: Vec::new(), advice: format!("Not measured: {reason}.") }
    }

    /// A point that fails, such as a pile-up too large for the device, does not cost the others.
    fn of(sweep: Choice, outcomes: impl Iterator<Item = Result<Point>>) -> Self {
        let (mut points, mut failures) = (Vec::new(), Vec::new());
        for outcome in outcomes {
            match outcome {
                Ok(point) => points.push(point),
                Err(error) => failures.push(error.to_string()),
            }
        }
        let advice = if sweep == Choice::Pileup { growth(&points) } else { advice(&points) };
        Self { sweep, points, failures, advice }
    }
}

fn advice(points: &[Point]) -> String {
    let Some(baseline) = points.iter().find(|point| point.is_baseline) else {
        return "There is no baseline to compare with.".to_owned();
    };
    let best = |merit: fn(&Summary) -> f64| {
        let best = points.iter().max_by(|a, b| merit(&a.summary).total_cmp(&merit(&b.summary))).unwrap_or(baseline);
        let gain = merit(&best.summary) / merit(&baseline.summary) - 1.0;
        (gain > WORTHWHILE_GAIN).then_some((best, gain))
    };
    let throughput = match best(|summary| summary.events_per_second) {
        Some((best, gain)) => format!("Use `{}`: {:.0} % more events/s.", best.options, 100.0 * gain),
        None => format!("Keep `{}`: nothing gains more than {:.0} %.", baseline.options, 100.0 * WORTHWHILE_GAIN),
    };
    let latency = best(|summary| 1.0 / summary.batch_latency_ms.median).map(|(best, _)| {
        format!(" `{}` has the lowest latency, {} ms.", best.options, figure(best.summary.batch_latency_ms.median))
    });
    throughput + &latency.unwrap_or_default()
}

fn growth(points: &[Point]) -> String {
    match points {
        [first, .., last] if first.summary.hits_per_event > 0.0 => {
            let ratio = |of: fn(&Point) -> f64| figure(of(last) / of(first));
            format!(
                "{} times the hits take {} times the time, and {} times the bytes in tables.",
                ratio(|point| point.summary.hits_per_event),
                ratio(|point| 1.0 / point.summary.events_per_second),
                ratio(|point| point.table_bytes_per_event.unwrap_or_default()),
            )
        }
        _ => "Growth needs two pile-ups with hits.".to_owned(),
    }
}

impl<T: Table + Clone> Subject<'_, T> {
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

    fn point(&self, options: String, is_baseline: bool, change: impl FnOnce(&mut Self)) -> Result<Point> {
        let mut changed = self.clone();
        change(&mut changed);
        let trial = changed.try_out(false).map_err(|error| error.at(format!("`{options}`")))?;
        Ok(Point { options, is_baseline, summary: Summary::of(&trial), table_bytes_per_event: None })
    }

    fn sweep_batch(&self) -> Result<Sweep> {
        let present = self.engine()?.1;
        let batches =
            BTreeSet::from(BATCH_SIXTEENTHS.map(|sixteenths| (present * sixteenths / 16).clamp(1, MAX_BATCH)));
        let point =
            |batch| self.point(format!("--batch {batch}"), batch == present, |own| own.resources.batch = Some(batch));
        Ok(Sweep::of(Choice::Batch, batches.into_iter().map(point)))
    }

    fn sweep_in_flight(&self) -> Result<Sweep> {
        let present = self.engine()?.0.in_flight();
        let (option, counts) = match self.resources.placement.gpu {
            Some(_) => ("--in-flight", IN_FLIGHT.into()),
            None => ("--threads", Vec::from_iter((0..=present.ilog2()).map(|power| 1 << power))),
        };
        let point = |count| {
            self.point(format!("{option} {count}"), count == present, |own| {
                (own.resources.in_flight, own.resources.threads) = (Some(count), count);
            })
        };
        let counts = BTreeSet::from_iter(counts.into_iter().chain([present]));
        Ok(Sweep::of(Choice::InFlight, counts.into_iter().map(point)))
    }

    fn sweep_fused(&self) -> Result<Sweep> {
        let schedule = self.chain.schedule(self.detector)?;
        let vertex = schedule.settings().iter().find(|resolved| resolved.section == "vertex");
        let Some(present) = vertex.and_then(|resolved| resolved.values.get("fused")?.as_bool()) else {
            return Ok(Sweep::not_applicable(Choice::Fused, "this chain has no stage with a fused kernel"));
        };
        let point = |is_fused: bool| {
            let mut settings = self.chain.settings.clone();
            set(&mut settings, "vertex.fused", is_fused.into())?;
            self.point(format!("--set vertex.fused={is_fused}"), is_fused == present, |own| {
                own.chain.settings = settings
            })
        };
        Ok(Sweep::of(Choice::Fused, [false, true].into_iter().map(point)))
    }

    fn sweep_backend(&self) -> Result<Sweep> {
        let present = &self.resources.placement.on_cpu;
        let stages: Vec<_> = self.chain.schedule(self.detector)?.stages().map(|(name, _)| name).collect();
        let point = |moved: Option<&str>| {
            let is_on_cpu = |stage: &&str| present.contains(stage) != (moved == Some(stage));
            let on_cpu: Vec<_> = stages.iter().copied().filter(is_on_cpu).collect();
            let options =
                if on_cpu.is_empty() { "--backend gpu".to_owned() } else { format!("--on-cpu {}", on_cpu.join(",")) };
            self.point(options, moved.is_none(), |own| own.resources.placement.on_cpu = on_cpu)
        };
        let without_gpu = || self.point("--backend cpu".to_owned(), false, |own| own.resources.placement.gpu = None);
        let moved = [None].into_iter().chain(stages.iter().copied().map(Some));
        Ok(Sweep::of(Choice::Backend, moved.map(point).chain(std::iter::once_with(without_gpu))))
    }

    fn sweep_pileup(&self, pileups: &[u32], simulate: &Simulate<T>) -> Sweep {
        let point = |&pileup: &u32| {
            let options = format!("--set collisions.pileup={pileup}");
            let trial = simulate(pileup).and_then(|events| Subject { events: &events, ..self.clone() }.try_out(true));
            let trial = trial.map_err(|error| error.at(format!("`{options}`")))?;
            let bytes = table_sizes(&trial.measured.laps).iter().map(|table| table.bytes_per_event).sum();
            Ok(Point { options, is_baseline: false, summary: Summary::of(&trial), table_bytes_per_event: Some(bytes) })
        };
        Sweep::of(Choice::Pileup, BTreeSet::from_iter(pileups).into_iter().map(point))
    }
}
