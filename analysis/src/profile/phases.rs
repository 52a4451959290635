//! The wall time, divided by what the batches in flight were doing.
//!
//! Each batch in flight has a thread, which is in one phase at a time. So the mean over the threads
//! adds up to the wall time.

use helixa_core::schedule::{Clock, Submission};
use serde::Serialize;

use super::MICROSECONDS;
use crate::bench::Measurement;

/// The GPU's spans that are no stage.
pub const TRANSFERS: [&str; 2] = ["upload", "read-back"];

/// In microseconds of wall time per event. What only the GPU's clock can tell is `None` without it.
#[derive(Default, Serialize)]
pub struct Phases {
    pub fill: f64,
    pub submit: f64,
    pub upload: Option<f64>,
    pub compute: Option<f64>,
    pub read_back: Option<f64>,
    pub waiting: f64,
    pub unpack: f64,
    pub cpu_stages: f64,
    /// Within a batch, and in none of the above.
    pub other: f64,
    /// Between batches.
    pub idle: f64,
    pub wall: f64,
}

/// The seconds of upload, compute and read-back, and those that are left of the submission.
fn divide(submission: &Submission) -> ([f64; 3], f64) {
    let mut on_gpu = [0.0; 3];
    for span in &submission.spans {
        let transfer = TRANSFERS.iter().position(|name| *name == span.name);
        on_gpu[transfer.map_or(1, |direction| 2 * direction)] += span.end - span.start;
    }
    let (whole, busy) = ((submission.not_after - submission.not_before).as_secs_f64(), on_gpu.iter().sum::<f64>());
    // The GPU cannot have taken longer than the host waited, whatever its clock says.
    if busy > whole { (on_gpu.map(|seconds| seconds * whole / busy), 0.0) } else { (on_gpu, whole - busy) }
}

/// The time within any of the intervals. A GPU may work on two batches at once.
pub fn covered(intervals: impl Iterator<Item = [f64; 2]>) -> f64 {
    let mut intervals: Vec<_> = intervals.collect();
    intervals.sort_unstable_by(|a, b| a[0].total_cmp(&b[0]));
    let add = |(total, reached): (f64, f64), [start, end]: [f64; 2]| {
        (total + (end - start.max(reached)).max(0.0), reached.max(end))
    };
    intervals.into_iter().fold((0.0, f64::MIN), add).0
}

impl Phases {
    pub fn of(measured: &Measurement, threads: usize, is_timed: bool) -> Self {
        let scale = MICROSECONDS / (measured.events * threads) as f64;
        let wall = MICROSECONDS * measured.seconds / measured.events as f64;
        let (mut phases, mut on_gpu) = (Self { wall, idle: wall, ..Self::default() }, [0.0; 3]);
        for lap in &measured.laps {
            let whole = scale * (lap.end - lap.start).as_secs_f64();
            phases.idle -= whole;
            phases.other += whole;
            let mut submissions = lap.log.submissions.iter();
            for span in &lap.log.spans {
                let mut time = scale * (span.end - span.start).as_secs_f64();
                match (span.clock, span.name) {
                    (Clock::Cpu, _) => phases.cpu_stages += time,
                    (_, "fill") => phases.fill += time,
                    (_, "unpack") => phases.unpack += time,
                    (_, "submit") if let Some(submission) = submissions.next() => {
                        let (own, rest) = divide(submission);
                        on_gpu.iter_mut().zip(own).for_each(|(total, seconds)| *total += scale * seconds);
                        // The GPU may start before the call that submits has returned.
                        let submitting = time.min(scale * rest);
                        phases.submit += submitting;
                        phases.waiting += scale * rest - submitting;
                        time = scale * (submission.not_after - submission.not_before).as_secs_f64();
                    }
                    _ => continue,
                }
                phases.other -= time;
            }
        }
        [phases.upload, phases.compute, phases.read_back] = on_gpu.map(|time| is_timed.then_some(time));
        phases
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, Instant};

    use helixa_core::schedule::GpuSpan;

    use super::*;

    #[test]
    fn overlapping_work_counts_once() {
        assert_eq!(covered([[6.0, 7.0], [-1.0, 3.0], [0.0, 1.0], [2.0, 4.0]].into_iter()), 6.0);
    }

    #[test]
    fn the_gpus_times_are_held_to_what_the_host_waited() {
        let within = |seconds| {
            let span = |(name, start, end): (&str, f64, f64)| GpuSpan { name: name.to_owned(), start, end };
            let spans = [("upload", 0.0, 1.0), ("fit/0:a", 1.0, 2.0), ("fit/1:b", 2.0, 5.0), ("read-back", 5.0, 8.0)];
            let (not_before, spans) = (Instant::now(), spans.map(span).into());
            let not_after = not_before + Duration::from_secs(seconds);
            divide(&Submission { not_before, not_after, spans, uploaded_bytes: 0, read_back_bytes: 0 })
        };
        assert_eq!(within(10), ([1.0, 4.0, 3.0], 2.0));
        assert_eq!(within(4), ([0.5, 2.0, 1.5], 0.0));
    }
}
