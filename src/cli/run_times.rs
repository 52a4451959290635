//! Where the time of `run` went, as tables that add up.

use std::fmt::Write;

use helixa_core::schedule::Clock;

use super::times::{has, microseconds_per_event, remarks};
use crate::job::{LoopTimes, RunTimes, Stopwatch};

pub fn text(times: &RunTimes) -> String {
    let stages = &times.event_loop.stages;
    let mut text = phases(&times.stopwatch) + &batch_threads(&times.event_loop);
    if has(stages, Clock::Gpu) {
        text += &gpu(&times.event_loop);
    }
    if !times.beside.is_empty() {
        text += &heading("Meanwhile on other threads, their wall time summed", ["s", ""]);
        text.extend(times.beside.iter().map(|&(name, seconds)| row(name, seconds, None)));
    }
    text + &remarks(stages)
}

fn heading(title: &str, [first, second]: [&str; 2]) -> String {
    format!("\n{title:<58}{first:>10}{second:>16}").trim_end().to_owned() + "\n"
}

fn row(name: &str, seconds: f64, second_column: Option<f64>) -> String {
    let mut line = format!("  {name:<56}{seconds:>10.3}");
    if let Some(value) = second_column {
        let _ = write!(line, "{value:>16.2}");
    }
    line + "\n"
}

/// The wall times add up to that of the command.
fn phases(stopwatch: &Stopwatch) -> String {
    let total = stopwatch.total();
    let cpu_column = if total.cpu_seconds.is_some() { "CPU s" } else { "" };
    let mut text = heading("Time of the command", ["wall s", cpu_column]);
    for phase in stopwatch.phases().iter().chain([&total]) {
        text += &row(phase.name, phase.wall_seconds, phase.cpu_seconds);
    }
    text
}

/// Each thread does one thing at a time, so the means over the threads add up to the wall time of the loop.
fn batch_threads(times: &LoopTimes) -> String {
    let on_host = times.stages.parts.iter().filter(|part| part.clock != Clock::Gpu);
    let mut parts: Vec<_> = on_host.map(|part| (part.name.as_str(), part.seconds)).collect();
    if times.copying_seconds > 0.0 {
        parts.push(("copying columns for the files", times.copying_seconds));
    }
    let threads = times.threads as f64;
    let total = threads * times.wall_seconds;
    let busy: f64 = parts.iter().map(|(_, seconds)| seconds).sum();
    parts.extend([("between batches", total - busy), ("total", total)]);

    let title = format!("Running the events, mean of the batches' threads ({})", times.threads);
    let mut text = heading(&title, ["wall s", "thread µs/event"]);
    for (name, seconds) in parts {
        text += &row(name, seconds / threads, Some(microseconds_per_event(seconds, times.events)));
    }
    text
}

fn gpu(times: &LoopTimes) -> String {
    let on_gpu = times.stages.parts.iter().filter(|part| part.clock == Clock::Gpu);
    let mut parts: Vec<_> = on_gpu.map(|part| (part.name.as_str(), part.seconds)).collect();
    parts.push(("total", parts.iter().map(|(_, seconds)| seconds).sum()));
    let mut text = heading("Meanwhile on the GPU, by its timestamps", ["GPU s", "GPU µs/event"]);
    for (name, seconds) in parts {
        text += &row(name, seconds, Some(microseconds_per_event(seconds, times.events)));
    }
    text
}
