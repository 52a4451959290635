//! The times of the stages, as text and as JSON.

use std::fmt::Write;

use helixa_core::schedule::{Clock, Times};
use serde_json::{Value, json};

const HEADINGS: [(Clock, &str); 3] = [
    (Clock::Cpu, "Stages on the CPU, in microseconds of one thread per event, by the wall clock"),
    (Clock::Gpu, "On the GPU, in microseconds per event by its timestamps"),
    (Clock::Host, "Host threads that feed the GPU, in microseconds of one thread per event, by the wall clock"),
];

pub fn microseconds_per_event(seconds: f64, events: usize) -> f64 {
    1e6 * seconds / events.max(1) as f64
}

pub fn has(times: &Times, clock: Clock) -> bool {
    times.parts.iter().any(|part| part.clock == clock)
}

/// Each stage's time per event, under the clock that measured it.
pub fn text(times: &Times, events: usize) -> String {
    let line = |name: &str, seconds| format!("  {name:<36}{:>12.2}\n", microseconds_per_event(seconds, events));
    let mut text = String::new();
    for (clock, heading) in HEADINGS.into_iter().filter(|&(clock, _)| has(times, clock)) {
        let _ = writeln!(text, "\n{heading}");
        let mut total = 0.0;
        for part in times.parts.iter().filter(|part| part.clock == clock) {
            text += &line(&part.name, part.seconds);
            total += part.seconds;
        }
        text += &line("total", total);
    }
    text + &remarks(times)
}

/// What a reader must know about the times, if anything.
pub fn remarks(times: &Times) -> String {
    let mut text = String::new();
    if has(times, Clock::Host) && !has(times, Clock::Gpu) {
        text += "\nThis GPU has no timestamps, so the time of all its stages is within `wait`.\n";
    }
    if times.reruns > 0 {
        let _ = writeln!(text, "\nBatches ran again {} times while the GPU's buffers grew.", times.reruns);
    }
    text
}

pub fn json(times: &Times, events: usize) -> Value {
    let stages = times.parts.iter().map(|part| {
        let microseconds = microseconds_per_event(part.seconds, events);
        json!({ "name": part.name, "clock": part.clock, "microseconds_per_event": microseconds })
    });
    stages.collect()
}
