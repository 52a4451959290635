//! A profile as text for a terminal.

use std::fmt::{self, Display, Formatter};

use super::stages::{Step, TimedPart};
use super::sweep::{Choice, Point, Sweep};
use super::{MICROSECONDS, Profile};
use crate::page::{Cell, Table, bytes, number};

/// With fewer batches than this, the 99th percentile is just the slowest.
const BATCHES_FOR_P99: usize = 100;

const STAGE_COLUMNS: [&str; 13] = [
    "stage",
    "on",
    "mean µs",
    "deviation",
    "median",
    "p99",
    "share",
    "rows in",
    "rows out",
    "read",
    "written",
    "memory",
    "reruns",
];
const STAGES_CAPTION: &str = "Times, rows and bytes are per event. The standard deviation, the median and the 99th \
    percentile are taken over the batches, in µs. Memory is the peak of one batch.";

fn percent(part: f64, whole: f64) -> String {
    format!("{:.1} %", if whole > 0.0 { 100.0 * part / whole } else { 0.0 })
}

fn size_cell(size: f64) -> Cell {
    Cell::WithUnit(bytes(size))
}

impl Display for Profile {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        self.write_summary(out)?;
        self.write_memory(out)?;
        self.write_phases(out)?;
        write!(out, "\n{}", self.stages_table().text_with_heading())?;
        self.passes_tables().try_for_each(|table| write!(out, "\n{}", table.text_with_heading()))?;
        self.write_schedule(out)?;
        self.sweeps.iter().try_for_each(|sweep| write!(out, "\n{sweep}"))
    }
}

impl Profile {
    fn write_summary(&self, out: &mut Formatter) -> fmt::Result {
        let summary = &self.summary;
        writeln!(out, "{} events/s on {}", number(summary.events_per_second), self.device)?;
        writeln!(
            out,
            "Measured: {} events in {:.2} s, with {} hits and {} tracks per event",
            summary.events,
            summary.seconds,
            number(summary.hits_per_event),
            number(summary.tracks_per_event)
        )?;
        writeln!(out, "Events per batch: {:.0}. Batches in flight at once: {}", summary.batch, summary.in_flight)?;
        let latency = summary.batch_latency_ms;
        writeln!(
            out,
            "Latency of a batch: median {} ms, 99th percentile {} ms",
            number(latency.median),
            number(latency.p99)
        )?;
        if summary.batches < BATCHES_FOR_P99 {
            writeln!(
                out,
                "A 99th percentile needs {BATCHES_FOR_P99} batches, so here it is just the slowest of {}. Raise \
                `--seconds` to measure more.",
                summary.batches
            )?;
        }
        if summary.stopped_events > 0 {
            writeln!(
                out,
                "{} events reached a work limit and were cut short, so the rate is too high. `reconstruct` on the same \
                events names the setting that raises the limit.",
                summary.stopped_events
            )?;
        }
        Ok(())
    }

    fn write_memory(&self, out: &mut Formatter) -> fmt::Result {
        if let Some(peak) = self.peak_memory_bytes {
            writeln!(out, "Peak host memory: {}, including the copies of the events", bytes(peak as f64))?;
        }
        if !self.uses_gpu() {
            return Ok(());
        }
        let summary = &self.summary;
        let peak = bytes(summary.device_memory_bytes as f64);
        writeln!(
            out,
            "Peak GPU memory: {peak}, of the {} that `--gpu-memory` allows",
            bytes(self.gpu_budget_bytes as f64)
        )?;
        writeln!(
            out,
            "Batches that ran again because a buffer had to grow: {} in the warm-up, and {} after it",
            summary.warm_up_reruns, summary.reruns
        )?;
        let [up, down] = [self.uploaded_bytes_per_event, self.read_back_bytes_per_event].map(bytes);
        writeln!(out, "Transfers per event: {up} uploaded, {down} read back")
    }

    fn uses_gpu(&self) -> bool {
        self.timestamps.is_some()
    }

    fn write_phases(&self, out: &mut Formatter) -> fmt::Result {
        let phases = &self.phases;
        let if_gpu = |time| self.uses_gpu().then_some(time);
        let rows = [
            ("fill", if_gpu(phases.fill)),
            ("submit", if_gpu(phases.submit)),
            ("upload", phases.upload),
            ("compute", phases.compute),
            ("read-back", phases.read_back),
            ("waiting", if_gpu(phases.waiting)),
            ("unpack", if_gpu(phases.unpack)),
            ("CPU stages", Some(phases.cpu_stages).filter(|time| *time > 0.0)),
            ("other", Some(phases.other)),
            ("idle", Some(phases.idle)),
            ("wall time", Some(phases.wall)),
        ];
        let mut table = Table::new("phases", "Wall time by phase", &["phase", "µs/event", "share"])
            .with_caption("Each batch in flight has a thread, and these times are the mean over those threads.");
        for (name, time) in rows {
            let Some(time) = time else { continue };
            // `other` and `idle` are differences, which rounding can take below zero.
            let time = time.max(0.0);
            table.row([name.into(), time.into(), Cell::WithUnit(percent(time, phases.wall))]);
        }
        write!(out, "\n{}", table.text_with_heading())?;
        if self.timestamps == Some(false) {
            writeln!(out, "There are no GPU timestamps, so `waiting` includes upload, compute and read-back.")?;
        } else if let Some(busy) = self.gpu_busy {
            writeln!(out, "The GPU was busy for {} of the wall time.", percent(busy, 1.0))?;
            writeln!(out, "Reading its clock after every kernel slows it, so quote the rate that `bench` measures.")?;
        }
        Ok(())
    }

    /// Returns the sum of the stages' mean times per event.
    fn total_microseconds(&self) -> f64 {
        self.stages.iter().filter_map(|stage| stage.step.mean_microseconds()).sum()
    }

    fn stages_table(&self) -> Table {
        let total = self.total_microseconds();
        let mut table = Table::new("stages", "Stages and their kernels", &STAGE_COLUMNS).with_caption(STAGES_CAPTION);
        for stage in &self.stages {
            table.row(step_cells(&stage.step.name, stage.backend, &stage.step, total));
            for kernel in &stage.kernels {
                let name_within_stage = &kernel.name[stage.step.name.len() + 1..];
                table.row(step_cells(&format!("  {name_within_stage}"), "", kernel, total));
            }
        }
        table
    }

    /// Returns a table for each stage that works in passes, with a row for each pass and a column for each step.
    fn passes_tables(&self) -> impl Iterator<Item = Table> {
        self.stages.iter().filter(|stage| !stage.parts.is_empty()).map(|stage| {
            let mut steps = Vec::new();
            for timed in &stage.parts {
                if !steps.contains(&timed.part.step) {
                    steps.push(timed.part.step);
                }
            }
            let title = format!("The stage `{}` by pass and step, in µs per event", stage.step.name);
            let columns = [&["pass"], &steps[..], &["all", "share"]].concat();
            let mut table = Table::new("passes", &title, &columns);
            let sum = |parts: &[TimedPart]| parts.iter().map(|timed| timed.microseconds_per_event).sum::<f64>();
            for pass in stage.parts.chunk_by(|a, b| a.part.pass == b.part.pass) {
                let time_of =
                    |step| pass.iter().find(|timed| timed.part.step == step).map(|timed| timed.microseconds_per_event);
                let mut cells = vec![Cell::from(pass[0].part.pass as u64)];
                cells.extend(steps.iter().map(|&step| Cell::from(time_of(step))));
                cells.extend([sum(pass).into(), Cell::WithUnit(percent(sum(pass), sum(&stage.parts)))]);
                table.row(cells);
            }
            table
        })
    }

    fn write_schedule(&self, out: &mut Formatter) -> fmt::Result {
        writeln!(out, "\nThe stages in running order, with the tables that each reads -> writes")?;
        let width = self.stages.iter().map(|stage| stage.step.name.len()).max().unwrap_or(0);
        for step in self.stages.iter().map(|stage| &stage.step) {
            let mark = if self.is_critical(step) { '*' } else { ' ' };
            writeln!(out, "{mark} {:<width$}  {} -> {}", step.name, step.reads.join(", "), step.writes.join(", "))?;
        }
        let Some(path) = &self.critical_path else { return writeln!(out, "The critical path needs GPU timestamps.") };
        writeln!(
            out,
            "The critical path (*) is the slowest sequence of dependent stages. It takes {} of the {} µs per event.",
            number(path.microseconds_per_event),
            number(self.total_microseconds())
        )
    }
}

/// Returns a row of [`STAGE_COLUMNS`] for a stage or a kernel.
fn step_cells(name: &str, backend: &str, step: &Step, total_microseconds: f64) -> Vec<Cell> {
    let time = step.microseconds_per_event;
    vec![
        name.into(),
        backend.into(),
        time.map(|time| time.mean).into(),
        time.map(|time| time.deviation).into(),
        time.map(|time| time.median).into(),
        time.map(|time| time.p99).into(),
        time.map_or(Cell::Empty, |time| Cell::WithUnit(percent(time.mean, total_microseconds))),
        step.rows_in.round().into(),
        step.rows_out.round().into(),
        size_cell(step.bytes_in),
        size_cell(step.bytes_out),
        size_cell(step.peak_bytes as f64),
        step.reruns.into(),
    ]
}

impl Sweep {
    fn table(&self) -> Table {
        let title = match self.sweep {
            Choice::Batch => "Sweep of the number of events in a batch",
            Choice::InFlight => "Sweep of the number of batches in flight",
            Choice::Fused => "Sweep of vertexing, in one fused kernel or in a kernel for each step",
            Choice::Pileup => "Sweep of the pile-up",
            Choice::Backend => "Sweep of each stage's backend",
        };
        let mut columns =
            vec!["options", "events/s", "median ms", "p99 ms", "batches", "batch", "in flight", "GPU memory"];
        if self.sweep == Choice::Pileup {
            columns.extend(["hits", "µs/event", "tables/event"]);
        }
        let mut table = Table::new("sweep", title, &columns).with_caption(
            "The median and p99 are of a batch's latency. `batches` were measured, each with `batch` events.",
        );
        for Point { options, is_baseline, summary, table_bytes_per_event } in &self.points {
            let mut cells = vec![
                format!("{options}{}", if *is_baseline { " (baseline)" } else { "" }).into(),
                summary.events_per_second.into(),
                summary.batch_latency_ms.median.into(),
                summary.batch_latency_ms.p99.into(),
                summary.batches.into(),
                summary.batch.round().into(),
                summary.in_flight.into(),
                size_cell(summary.device_memory_bytes as f64),
            ];
            if let Some(table_bytes) = table_bytes_per_event {
                let time = MICROSECONDS / summary.events_per_second;
                cells.extend([summary.hits_per_event.into(), time.into(), size_cell(*table_bytes)]);
            }
            table.row(cells);
        }
        table
    }
}

impl Display for Sweep {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let table = self.table();
        if self.points.is_empty() {
            writeln!(out, "{}", table.title)?;
        } else {
            write!(out, "{}", table.text_with_heading())?;
        }
        for Point { options, summary, .. } in self.points.iter().filter(|point| point.summary.stopped_events > 0) {
            writeln!(
                out,
                "With `{options}`, {} of {} events reached a work limit and were cut short, so that rate is too high.",
                summary.stopped_events, summary.events
            )?;
        }
        self.failures.iter().try_for_each(|failure| writeln!(out, "The measurement failed with {failure}"))?;
        writeln!(out, "{}", self.advice)
    }
}
