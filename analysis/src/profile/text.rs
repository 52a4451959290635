//! A profile as text for a terminal.

use std::fmt::{self, Display, Formatter};

use super::stages::Step;
use super::sweep::{Choice, Point, Sweep};
use super::{Profile, Summary};

/// With fewer batches than this, the 99th percentile is just the slowest.
const BATCHES_FOR_P99: usize = 100;

/// Three significant digits, or all of a larger number's whole part.
pub fn figure(value: f64) -> String {
    let decimals = if value > 0.0 { (2.0 - value.log10().floor()).clamp(0.0, 3.0) as usize } else { 0 };
    format!("{:.decimals$}", value.max(0.0))
}

pub fn bytes(count: f64) -> String {
    match [(1e9, "GB"), (1e6, "MB"), (1e3, "kB")].into_iter().find(|(unit, _)| count >= *unit) {
        Some((unit, name)) => format!("{} {name}", figure(count / unit)),
        None => format!("{count:.0} B"),
    }
}

fn percent(part: f64, whole: f64) -> String {
    format!("{:.1} %", if whole > 0.0 { 100.0 * part.max(0.0) / whole } else { 0.0 })
}

/// The first column is aligned to the left, and the others to the right.
fn write_table(out: &mut Formatter, header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> fmt::Result {
    let rows: Vec<_> = [header.iter().map(|name| (*name).to_owned()).collect()].into_iter().chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..header.len()).map(width).collect();
    for row in &rows {
        write!(out, "  {:<1$}", row[0], widths[0])?;
        row.iter().zip(&widths).skip(1).try_for_each(|(cell, width)| write!(out, "  {cell:>width$}"))?;
        writeln!(out)?;
    }
    Ok(())
}

impl Display for Profile {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        self.write_summary(out)?;
        self.write_phases(out)?;
        self.write_stages(out)?;
        self.write_schedule(out)?;
        self.sweeps.iter().try_for_each(|sweep| write!(out, "\n{sweep}"))
    }
}

impl Profile {
    fn write_summary(&self, out: &mut Formatter) -> fmt::Result {
        let Summary { events, seconds, in_flight, batch, reruns, warm_up_reruns, stopped_events, .. } = self.summary;
        let Summary { events_per_second, hits_per_event, tracks_per_event, batch_latency_ms, .. } = self.summary;
        let [rate, hits, tracks, median, p99] =
            [events_per_second, hits_per_event, tracks_per_event, batch_latency_ms.median, batch_latency_ms.p99]
                .map(figure);
        writeln!(out, "{rate} events/s on {}", self.device)?;
        writeln!(out, "{events} events in {seconds:.2} s, with {hits} hits and {tracks} tracks each")?;
        writeln!(out, "Batch: {batch:.0}, in flight: {in_flight}; latency: {median} ms, 99th percentile {p99} ms")?;
        if self.summary.batches < BATCHES_FOR_P99 {
            let batches = self.summary.batches;
            writeln!(out, "Batches measured: {batches}, too few for a 99th percentile. Give more `--seconds`.")?;
        }
        if let Some(peak) = self.peak_memory_bytes {
            writeln!(out, "Host memory: at most {}, with the copies of the events", bytes(peak as f64))?;
        }
        if self.timestamps.is_some() {
            let [peak, budget] = [self.summary.device_memory_bytes, self.gpu_budget_bytes].map(|own| bytes(own as f64));
            writeln!(out, "GPU memory: at most {peak}, of a budget of {budget}")?;
            writeln!(out, "Reruns after growth: {warm_up_reruns} in the warm-up, and {reruns} since")?;
            let [up, down] = [self.uploaded_bytes_per_event, self.read_back_bytes_per_event].map(bytes);
            writeln!(out, "Transfers per event: {up} uploaded, {down} read back")?;
        }
        if stopped_events > 0 {
            writeln!(out, "{stopped_events} events were stopped at a work limit, which flatters the rate.")?;
        }
        Ok(())
    }

    fn write_phases(&self, out: &mut Formatter) -> fmt::Result {
        let (phases, on_gpu) = (&self.phases, |time| self.timestamps.map(|_| time));
        let rows = [
            ("fill", on_gpu(phases.fill)),
            ("submit", on_gpu(phases.submit)),
            ("upload", phases.upload),
            ("compute", phases.compute),
            ("read-back", phases.read_back),
            ("waiting", on_gpu(phases.waiting)),
            ("unpack", on_gpu(phases.unpack)),
            ("CPU stages", Some(phases.cpu_stages).filter(|time| *time > 0.0)),
            ("other", Some(phases.other)),
            ("idle", Some(phases.idle)),
            ("wall time", Some(phases.wall)),
        ];
        let row =
            |(name, time): (&str, Option<f64>)| Some(vec![name.to_owned(), figure(time?), percent(time?, phases.wall)]);
        writeln!(out, "\nWall time, as the mean over the batches in flight")?;
        write_table(out, &["phase", "µs/event", "share"], rows.into_iter().filter_map(row))?;
        match (self.timestamps, self.gpu_busy) {
            (Some(false), _) => {
                writeln!(out, "There are no GPU timestamps, so upload, compute and read-back are within `waiting`.")
            }
            (_, Some(share)) => {
                let busy = percent(share, 1.0);
                writeln!(
                    out,
                    "The GPU was busy for {busy} of the wall time. Timestamps slow it, so take the rate from `bench`."
                )
            }
            _ => Ok(()),
        }
    }

    fn write_stages(&self, out: &mut Formatter) -> fmt::Result {
        let total: f64 = self.stages.iter().filter_map(|stage| stage.step.mean_microseconds()).sum();
        let row = |name: String, backend: &str, step: &Step| {
            let times = step.microseconds_per_event.map_or(["-"; 5].map(str::to_owned), |time| {
                let [mean, deviation, median, p99] = [time.mean, time.deviation, time.median, time.p99].map(figure);
                [mean, deviation, median, p99, percent(time.mean, total)]
            });
            let rows = [step.rows_in, step.rows_out].map(|rows| format!("{rows:.0}"));
            let sizes = [step.bytes_in, step.bytes_out, step.peak_bytes as f64].map(bytes);
            let reruns = step.reruns.to_string();
            [name, backend.to_owned()].into_iter().chain(times).chain(rows).chain(sizes).chain([reruns]).collect()
        };
        let rows = self.stages.iter().flat_map(|stage| {
            let short = |kernel: &Step| format!("  {}", &kernel.name[stage.step.name.len() + 1..]);
            let kernels = stage.kernels.iter().map(move |kernel| row(short(kernel), "", kernel));
            [row(stage.step.name.clone(), stage.backend, &stage.step)].into_iter().chain(kernels)
        });
        writeln!(out, "\nStages and kernels, per event. The spread is over batches, and memory is that of one batch.")?;
        let times = ["stage", "on", "mean µs", "deviation", "median", "p99", "share"];
        write_table(out, &[&times[..], &["rows in", "rows out", "read", "written", "memory", "reruns"]].concat(), rows)
    }

    fn write_schedule(&self, out: &mut Formatter) -> fmt::Result {
        writeln!(out, "\nSchedule, with the tables that each stage reads and writes")?;
        let width = self.stages.iter().map(|stage| stage.step.name.len()).max().unwrap_or(0);
        for step in self.stages.iter().map(|stage| &stage.step) {
            let mark = if self.is_critical(step) { '*' } else { ' ' };
            writeln!(out, "{mark} {:<width$}  {} -> {}", step.name, step.reads.join(", "), step.writes.join(", "))?;
        }
        let Some(path) = &self.critical_path else { return writeln!(out, "The critical path needs GPU timestamps.") };
        let total = figure(self.stages.iter().filter_map(|stage| stage.step.mean_microseconds()).sum());
        writeln!(out, "The critical path (*) takes {} of the {total} µs.", figure(path.microseconds_per_event))
    }
}

impl Display for Sweep {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let title = match self.sweep {
            Choice::Batch => "the events in a batch",
            Choice::InFlight => "the batches in flight",
            Choice::Fused => "staged and fused vertexing",
            Choice::Pileup => "the pile-up",
            Choice::Backend => "each stage's backend",
        };
        writeln!(out, "Sweep of {title}")?;
        let mut header =
            vec!["options", "events/s", "median ms", "p99 ms", "batches", "batch", "in flight", "GPU memory"];
        header.extend(["hits", "µs/event", "tables/event"].into_iter().filter(|_| self.sweep == Choice::Pileup));
        let row = |Point { options, is_baseline, summary, table_bytes_per_event }: &Point| {
            let latency = summary.batch_latency_ms;
            let mut cells = vec![format!("{options}{}", if *is_baseline { " (baseline)" } else { "" })];
            cells.extend([summary.events_per_second, latency.median, latency.p99].map(figure));
            cells.extend([summary.batches.to_string(), format!("{:.0}", summary.batch), summary.in_flight.to_string()]);
            cells.push(bytes(summary.device_memory_bytes as f64));
            if let Some(tables) = table_bytes_per_event {
                let time = super::MICROSECONDS / summary.events_per_second;
                cells.extend([figure(summary.hits_per_event), figure(time), bytes(*tables)]);
            }
            cells
        };
        if !self.points.is_empty() {
            write_table(out, &header, self.points.iter().map(row))?;
        }
        for Point { options, summary, .. } in self.points.iter().filter(|point| point.summary.stopped_events > 0) {
            writeln!(
                out,
                "With `{options}`, {} of {} events were stopped at a work limit.",
                summary.stopped_events, summary.events
            )?;
        }
        self.failures.iter().try_for_each(|failure| writeln!(out, "Failed with {failure}"))?;
        writeln!(out, "{}", self.advice)
    }
}
