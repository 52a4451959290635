//! The time, the rows and the bytes of each stage and kernel.

use std::collections::HashMap;

use helixa_core::schedule::Part;
use helixa_core::schedule::{Clock, KernelPlan, StagePlan};
use serde::Serialize;

use super::{MICROSECONDS, Trial};
use crate::bench::{Measurement, Spread, TimedBatch};

#[derive(Serialize)]
pub struct TableSize {
    pub name: &'static str,
    /// A constant table, such as the detector's modules, is the same in every batch, and has no rows or bytes per
    /// event.
    pub is_constant: bool,
    pub rows_per_event: f64,
    pub bytes_per_event: f64,
    /// The table's largest size in one batch, including the spare capacity of its GPU buffer.
    pub peak_bytes: u64,
    /// How often a batch ran again because this table's buffer was too small, including in the warm-up.
    pub reruns: u64,
}

/// What a stage or a kernel costs.
#[derive(Serialize)]
pub struct Step {
    pub name: String,
    /// The spread is over the batches. It is `None` on a GPU without timestamps.
    pub microseconds_per_event: Option<Spread>,
    pub reads: Vec<&'static str>,
    pub writes: Vec<&'static str>,
    /// The rows per event of the longest table that it reads.
    pub rows_in: f64,
    /// The rows per event of the longest table that it writes.
    pub rows_out: f64,
    /// The bytes per event of all tables that it reads.
    pub bytes_in: f64,
    /// The bytes per event of all tables that it writes.
    pub bytes_out: f64,
    /// The peak size of the tables that it writes. For a stage, that includes those which only its kernels use.
    pub peak_bytes: u64,
    /// How often a batch ran again because one of the tables that it writes had to grow.
    pub reruns: u64,
}

#[derive(Serialize)]
pub struct Stage {
    #[serde(flatten)]
    pub step: Step,
    pub backend: &'static str,
    pub kernels: Vec<Step>,
    /// A stage that works in passes has the steps of each here, on either backend.
    pub parts: Vec<TimedPart>,
}

#[derive(Serialize)]
pub struct TimedPart {
    #[serde(flatten)]
    pub part: Part,
    pub microseconds_per_event: f64,
}

/// Adds up the times of equal parts, and orders them by pass.
fn summed(times: impl Iterator<Item = (Part, f64)>) -> Vec<TimedPart> {
    let mut parts: Vec<TimedPart> = Vec::new();
    for (part, microseconds_per_event) in times {
        match parts.iter_mut().find(|known| known.part == part) {
            Some(known) => known.microseconds_per_event += microseconds_per_event,
            None => parts.push(TimedPart { part, microseconds_per_event }),
        }
    }
    parts.sort_by_key(|timed| timed.part.pass);
    parts
}

/// Returns what each timed part of a stage on the CPU adds to the mean over the batches.
fn parts_on_cpu(stage: &str, batches: &[TimedBatch]) -> impl Iterator<Item = (Part, f64)> {
    batches.iter().flat_map(move |batch| {
        let parts = batch.log.parts.iter().filter(move |(name, ..)| *name == stage);
        parts.map(|&(_, part, seconds)| (part, MICROSECONDS * seconds / (batch.events * batches.len()) as f64))
    })
}

impl Step {
    pub fn mean_microseconds(&self) -> Option<f64> {
        self.microseconds_per_event.map(|spread| spread.mean)
    }
}

/// Returns the stage in a kernel's name, `stage/index:entry`. Any other name is returned whole.
pub fn stage_of(span: &str) -> &str {
    span.split_once('/').map_or(span, |(stage, _)| stage)
}

pub fn table_sizes(trial: &mut Trial) -> Vec<TableSize> {
    let constants = trial.slot().constant_tables();
    let Measurement { logged, events, times, warm_up, .. } = &trial.measured;
    let new = |name| TableSize {
        name,
        is_constant: constants.contains(&name),
        rows_per_event: 0.0,
        bytes_per_event: 0.0,
        peak_bytes: 0,
        reruns: [times, warm_up].iter().filter_map(|times| times.overflows.get(name)).sum(),
    };
    let mut sizes: Vec<TableSize> = Vec::new();
    for table in logged.iter().flat_map(|batch| &batch.log.tables) {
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

/// Returns the microseconds per event of every stage and kernel, in each batch that ran it.
fn times_by_name(batches: &[TimedBatch]) -> HashMap<&str, Vec<f64>> {
    let mut times = HashMap::<&str, Vec<f64>>::new();
    for batch in batches {
        let mut seconds_in_batch = HashMap::<&str, f64>::new();
        for span in batch.log.spans.iter().filter(|span| span.clock == Clock::Cpu) {
            *seconds_in_batch.entry(span.name).or_default() += (span.end - span.start).as_secs_f64();
        }
        for span in batch.log.submissions.iter().flat_map(|submission| &submission.spans) {
            let seconds = span.end - span.start;
            *seconds_in_batch.entry(&span.name).or_default() += seconds;
            let stage = stage_of(&span.name);
            if stage != span.name {
                *seconds_in_batch.entry(stage).or_default() += seconds;
            }
        }
        for (name, seconds) in seconds_in_batch {
            times.entry(name).or_default().push(MICROSECONDS * seconds / batch.events as f64);
        }
    }
    times
}

/// The sizes of several tables, taken together.
#[derive(Default)]
struct Totals {
    longest_rows: f64,
    bytes: f64,
    peak_bytes: u64,
    reruns: u64,
}

impl Totals {
    fn of(names: &[&str], tables: &[TableSize]) -> Self {
        let mut totals = Self::default();
        for table in tables.iter().filter(|table| names.contains(&table.name)) {
            totals.longest_rows = totals.longest_rows.max(table.rows_per_event);
            totals.bytes += table.bytes_per_event;
            totals.peak_bytes += table.peak_bytes;
            totals.reruns += table.reruns;
        }
        totals
    }
}

/// Gives each stage of the plan, and each of its kernels, its times and sizes.
pub fn of(plan: &[StagePlan], batches: &[TimedBatch], tables: &[TableSize], is_gpu_timed: bool) -> Vec<Stage> {
    let times = times_by_name(batches);
    let step = |name: &str, reads: &[&'static str], writes: &[&'static str], is_timed: bool| {
        let read = Totals::of(reads, tables);
        let written = Totals::of(writes, tables);
        let spread = Spread::of(times.get(name).into_iter().flatten().copied());
        Step {
            name: name.to_owned(),
            microseconds_per_event: is_timed.then_some(spread),
            reads: reads.to_vec(),
            writes: writes.to_vec(),
            rows_in: read.longest_rows,
            rows_out: written.longest_rows,
            bytes_in: read.bytes,
            bytes_out: written.bytes,
            peak_bytes: written.peak_bytes,
            reruns: written.reruns,
        }
    };
    let kernel_step = |KernelPlan { name, reads, writes, .. }: &KernelPlan| step(name, reads, writes, is_gpu_timed);

    let mut stages = Vec::new();
    for StagePlan { name, on_gpu, reads, writes, kernels } in plan {
        let all_written: Vec<_> = kernels.iter().flat_map(|kernel| &kernel.writes).chain(writes).copied().collect();
        let Totals { peak_bytes, reruns, .. } = Totals::of(&all_written, tables);
        let on_device = kernels.iter().filter_map(|kernel| kernel.part.zip(kernel_step(kernel).mean_microseconds()));
        stages.push(Stage {
            parts: summed(on_device.chain(parts_on_cpu(name, batches))),
            step: Step { peak_bytes, reruns, ..step(name, reads, writes, is_gpu_timed || !on_gpu) },
            backend: if *on_gpu { "gpu" } else { "cpu" },
            kernels: kernels.iter().map(kernel_step).collect(),
        });
    }
    stages
}
