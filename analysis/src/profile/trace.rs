//! The batches on a time line, in the JSON trace format that Perfetto opens.

use std::time::Instant;

use helixa_core::schedule::GpuSpan;
use serde_json::{Value, json};

use super::MICROSECONDS;
use super::stages::stage_of;
use crate::bench::Measurement;

/// How every file of a trace starts.
pub const OPENING: &str = r#"{"displayTimeUnit":"ms","traceEvents":"#;
/// Only the first batches are written, since more would only make the file large.
const MAX_BATCHES: usize = 500;
const HOST: u32 = 1;
const GPU: u32 = 2;
/// Each slice is shortened by this time at both ends, so that rounding cannot break the slices' nesting.
const MARGIN_MICROSECONDS: f64 = 0.002;

/// A process and one of its threads, as the format has it.
type Track = (u32, usize);

#[derive(Default)]
struct Trace(Vec<Value>);

impl Trace {
    /// `ends` are in seconds. `depth` counts the slices around this one.
    fn slice(&mut self, (process, thread): Track, name: &str, ends: [f64; 2], depth: u8, batch: usize) {
        let margin = MARGIN_MICROSECONDS * f64::from(depth + 1);
        let [start, end] = ends.map(|end| MICROSECONDS * end);
        let length = end - start - 2.0 * margin;
        if length > 0.0 {
            self.0.push(json!({
                "name": name, "ph": "X", "pid": process, "tid": thread_id((process, thread)),
                "ts": start + margin, "dur": length, "args": { "batch": batch },
            }));
        }
    }

    fn name_tracks(&mut self, process: u32, name: &str, threads: usize, thread_name: &str) {
        for thread in 0..threads {
            let names = [("process_name", name.to_owned()), ("thread_name", format!("{thread_name} {thread}"))];
            for (kind, name) in names.into_iter().skip(usize::from(thread > 0)) {
                let id = thread_id((process, thread));
                self.0.push(json!({ "name": kind, "ph": "M", "pid": process, "tid": id, "args": { "name": name } }));
            }
        }
    }
}

/// Returns a number that is unique among all processes, as Perfetto expects.
fn thread_id((process, thread): Track) -> usize {
    10_000 * process as usize + thread
}

/// Replaces the first item that `fits` by `new`, or appends `new` if none does. Returns its index.
fn assign_track<T>(items: &mut Vec<T>, fits: impl Fn(&T) -> bool, new: T) -> usize {
    let index = items.iter().position(fits).unwrap_or(items.len());
    match items.get_mut(index) {
        Some(item) => *item = new,
        None => items.push(new),
    }
    index
}

pub fn of(measured: &Measurement, device: &str) -> Value {
    let mut trace = Trace::default();
    let seconds = |instant: Instant| (instant - measured.start).as_secs_f64();
    let (mut threads, mut submissions) = (Vec::new(), Vec::new());
    for (batch, timed) in measured.logged.iter().take(MAX_BATCHES).enumerate() {
        let track = (HOST, assign_track(&mut threads, |thread| *thread == timed.thread, timed.thread));
        trace.slice(track, "batch", [timed.start, timed.end].map(seconds), 0, batch);
        for span in &timed.log.spans {
            trace.slice(track, span.name, [span.start, span.end].map(seconds), 1, batch);
        }
        let with_timestamps = timed.log.submissions.iter().filter(|submission| !submission.spans.is_empty());
        submissions.extend(with_timestamps.map(|submission| (batch, submission)));
    }

    // The two clocks share no origin. The GPU's gets the smallest offset at which nothing starts before its submission.
    let lags = submissions.iter().map(|(_, submission)| seconds(submission.not_before) - submission.spans[0].start);
    let offset = lags.fold(f64::MIN, f64::max);
    let ends = |spans: &[GpuSpan]| [spans[0].start + offset, spans[spans.len() - 1].end + offset];
    submissions.sort_by(|a, b| a.1.spans[0].start.total_cmp(&b.1.spans[0].start));
    // Batches that overlap on the GPU need a track each.
    let mut busy_until = Vec::new();
    for (batch, submission) in submissions {
        let [start, end] = ends(&submission.spans);
        let track = (GPU, assign_track(&mut busy_until, |until| *until <= start, end));
        for kernels in submission.spans.chunk_by(|a, b| stage_of(&a.name) == stage_of(&b.name)) {
            let stage = stage_of(&kernels[0].name);
            trace.slice(track, stage, ends(kernels), 0, batch);
            for kernel in kernels.iter().filter(|kernel| kernel.name != stage) {
                trace.slice(track, &kernel.name, ends(std::slice::from_ref(kernel)), 1, batch);
            }
        }
    }
    trace.name_tracks(HOST, "Host", threads.len(), "thread");
    trace.name_tracks(GPU, &format!("GPU: {device}"), busy_until.len(), "queue");
    json!({ "displayTimeUnit": "ms", "traceEvents": trace.0 })
}
