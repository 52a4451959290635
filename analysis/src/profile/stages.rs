//! The time, the rows and the bytes of each stage and kernel.

use std::collections::HashMap;

use helixa_core::schedule::{Clock, KernelPlan, StagePlan};
use serde::Serialize;

use super::MICROSECONDS;
use super::Trial;
use crate::bench::{Lap, Measurement, Spread};

#[derive(Serialize)]
pub struct TableSize {
    pub name: &'static str,
    /// The same in every batch, as the detector is. It then has no rows or bytes per event.
    pub is_constant: bool,
    pub rows_per_event: f64,
    pub bytes_per_event: f64,
    /// The most that it took in one batch, with the room that a GPU's buffer has to spare.
    pub peak_bytes: u64,
    /// How often a batch ran again because this table was short, with the warm-up.
    pub reruns: u64,
}

/// What a stage or a kernel costs.
#[derive(Serialize)]
pub struct Step {
    pub name: String,
    /// Over the batches. `None` on a GPU without timestamps.
    pub microseconds_per_event: Option<Spread>,
    pub reads: Vec<&'static str>,
    pub writes: Vec<&'static str>,
    /// Per event, of the longest table that it reads or writes.
    pub rows_in: f64,
    pub rows_out: f64,
    /// Per event, of all the tables that it reads or writes.
    pub bytes_in: f64,
    pub bytes_out: f64,
    /// Both are of the tables that it writes, and for a stage of those that only its kernels use.
    pub peak_bytes: u64,
    pub reruns: u64,
}

#[derive(Serialize)]
pub struct Stage {
    #[serde(flatten)]
    pub step: Step,
    pub backend: &'static str,
    pub kernels: Vec<Step>,
}

impl Step {
    pub fn mean_microseconds(&self) -> Option<f64> {
        self.microseconds_per_event.map(|spread| spread.mean)
    }
}

/// A kernel is named `stage/index:entry`.
pub fn stage_of(span: &str) -> &str {
    span.split_once('/').map_or(span, |(stage, _)| stage)
}

pub fn table_sizes(trial: &mut Trial) -> Vec<TableSize> {
    let constants = trial.slot().constant_tables();
    let Measurement { laps, events, times, warm_up, .. } = &trial.measured;
    let new = |name| TableSize {
        name,
        is_constant: constants.contains(&name),
        rows_per_event: 0.0,
        bytes_per_event: 0.0,
        peak_bytes: 0,
        reruns: [times, warm_up].iter().filter_map(|times| times.overflows.get(name)).sum(),
    };
    let mut sizes: Vec<TableSize> = Vec::new();
    for table in laps.iter().flat_map(|lap| &lap.log.tables) {
        let (name, bytes) = (table.schema.name, table.rows * table.schema.row_bytes() as u64);
        let size = match sizes.iter().position(|size| size.name == name) {
            Some(index) => &mut sizes[index],
            None => sizes.push_mut(new(name)),
        };
        if !size.is_constant {
            size.rows_per_event += table.rows as f64 / *events as f64;
            size.bytes_per_event += bytes as f64 / *events as f64;
        }
        size.peak_bytes = size.peak_bytes.max(bytes).max(table.device_bytes);
    }
    sizes
}

/// The microseconds per event of every stage and kernel, in each batch that ran it.
fn times_by_name(laps: &[Lap]) -> HashMap<&str, Vec<f64>> {
    let mut times = HashMap::<&str, Vec<f64>>::new();
    for lap in laps {
        let mut own = HashMap::<&str, f64>::new();
        for span in lap.log.spans.iter().filter(|span| span.clock == Clock::Cpu) {
            *own.entry(span.name).or_default() += (span.end - span.start).as_secs_f64();
        }
        for span in lap.log.submissions.iter().flat_map(|submission| &submission.spans) {
            let stage = Some(stage_of(&span.name)).filter(|stage| *stage != span.name);
            for name in stage.into_iter().chain([span.name.as_str()]) {
                *own.entry(name).or_default() += span.end - span.start;
            }
        }
        for (name, seconds) in own {
            times.entry(name).or_default().push(MICROSECONDS * seconds / lap.events as f64);
        }
    }
    times
}

pub fn of(plan: &[StagePlan], laps: &[Lap], tables: &[TableSize], is_gpu_timed: bool) -> Vec<Stage> {
    let times = times_by_name(laps);
    let sizes = |names: &[&str]| tables.iter().filter(|table| names.contains(&table.name)).collect::<Vec<_>>();
    let peak_bytes = |names: &[&str]| sizes(names).iter().map(|table| table.peak_bytes).sum();
    let reruns = |names: &[&str]| sizes(names).iter().map(|table| table.reruns).sum();
    let step = |name: &str, reads: &[&'static str], writes: &[&'static str], is_timed: bool| {
        let [(rows_in, bytes_in), (rows_out, bytes_out)] = [reads, writes].map(|names| {
            let add = |(rows, bytes): (f64, f64), table: &TableSize| {
                (rows.max(table.rows_per_event), bytes + table.bytes_per_event)
            };
            sizes(names).into_iter().fold((0.0, 0.0), add)
        });
        Step {
            name: name.to_owned(),
            microseconds_per_event: is_timed.then(|| Spread::of(times.get(name).into_iter().flatten().copied())),
            reads: reads.to_vec(),
            writes: writes.to_vec(),
            rows_in,
            rows_out,
            bytes_in,
            bytes_out,
            peak_bytes: peak_bytes(writes),
            reruns: reruns(writes),
        }
    };
    let stage = |StagePlan { name, on_gpu, reads, writes, kernels }: &StagePlan| {
        let written: Vec<_> = kernels.iter().flat_map(|kernel| &kernel.writes).chain(writes).copied().collect();
        let kernel = |KernelPlan { name, reads, writes }: &KernelPlan| step(name, reads, writes, is_gpu_timed);
        Stage {
            step: Step {
                peak_bytes: peak_bytes(&written),
                reruns: reruns(&written),
                ..step(name, reads, writes, is_gpu_timed || !on_gpu)
            },
            backend: if *on_gpu { "gpu" } else { "cpu" },
            kernels: kernels.iter().map(kernel).collect(),
        }
    };
    plan.iter().map(stage).collect()
}
