//! The wall time, divided by what the batches in flight were doing.
//!
//! Each batch in flight has a thread, which is in one phase at a time. So the mean over the threads
//! adds up to the wall time.

use helixa_core::schedule::{Clock, Submission};
use serde::Serialize;

use super::MICROSECONDS;
use crate::bench::Measurement;

/// Each phase is in microseconds of wall time per event. Those that need the GPU's clock are `None` without it.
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
    /// The time within a batch that belongs to no other phase.
    pub other: f64,
    /// The time between batches.
    pub idle: f64,
    pub wall: f64,
}

/// Splits a submission's seconds into the GPU's upload, compute and read-back, and the rest.
fn divide(submission: &Submission) -> ([f64; 3], f64) {
    let [mut upload, mut compute, mut read_back] = [0.0; 3];
    for span in &submission.spans {
        let seconds = span.end - span.start;
        match span.name.as_str() {
            "upload" => upload += seconds,
            "read-back" => read_back += seconds,
            _ => compute += seconds,
        }
    }
    let on_gpu = [upload, compute, read_back];
    let busy: f64 = on_gpu.iter().sum();
    let waited = (submission.not_after - submission.not_before).as_secs_f64();
    // The GPU cannot have taken longer than the host waited, whatever its clock says.
    if busy > waited { (on_gpu.map(|seconds| seconds * waited / busy), 0.0) } else { (on_gpu, waited - busy) }
}

/// Returns the length of the union of some intervals. They may overlap, since a GPU can work on two batches at once.
pub fn covered(intervals: impl Iterator<Item = [f64; 2]>) -> f64 {
    let mut intervals: Vec<_> = intervals.collect();
    intervals.sort_unstable_by(|a, b| a[0].total_cmp(&b[0]));
    let mut total = 0.0;
    let mut covered_until = f64::MIN;
    for [start, end] in intervals {
        total += (end - start.max(covered_until)).max(0.0);
        covered_until = covered_until.max(end);
    }
    total
}

impl Phases {
    pub fn of(measured: &Measurement, threads: usize, is_timed: bool) -> Self {
        // This turns the seconds of one thread into microseconds of wall time per event.
        let scale = MICROSECONDS / (measured.events * threads) as f64;
        let wall = MICROSECONDS * measured.seconds / measured.events as f64;
        let mut phases = Self { wall, idle: wall, ..Self::default() };
        let mut on_gpu = [0.0; 3];
        for batch in &measured.logged {
            let batch_time = scale * (batch.end - batch.start).as_secs_f64();
            phases.idle -= batch_time;
            phases.other += batch_time;
            let mut submissions = batch.log.submissions.iter();
            for span in &batch.log.spans {
                let mut time = scale * (span.end - span.start).as_secs_f64();
                match (span.clock, span.name) {
                    (Clock::Cpu, _) => phases.cpu_stages += time,
                    (_, "fill") => phases.fill += time,
                    (_, "unpack") => phases.unpack += time,
                    (_, "submit") if let Some(submission) = submissions.next() => {
                        let (gpu_seconds, rest) = divide(submission);
                        on_gpu.iter_mut().zip(gpu_seconds).for_each(|(total, seconds)| *total += scale * seconds);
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
