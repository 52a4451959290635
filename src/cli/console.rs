//! Results go to standard output, and everything else to standard error.

use std::cell::RefCell;
use std::fmt::{Display, Write as _};
use std::io::{ErrorKind, Write};
use std::time::Duration;

use helixa_core::schedule::{Clock, Times};
use helixa_core::{Error, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

const SPINNER_PERIOD: Duration = Duration::from_millis(120);

/// A reader that has gone away, such as `head`, is no error.
pub fn print(text: impl Display) -> Result<()> {
    match write!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Error::failure(format!("cannot print: {error}"))),
        _ => Ok(()),
    }
}

thread_local! {
    static COLLECTED: RefCell<Option<Vec<String>>> = const { RefCell::new(None) };
}

pub fn message(text: impl Display) {
    COLLECTED.with_borrow_mut(|collected| match collected {
        Some(messages) => messages.push(text.to_string()),
        // There is nowhere left to report that this failed.
        None => drop(writeln!(std::io::stderr(), "{text}")),
    });
}

/// Returns the messages of this thread instead of printing them.
pub fn collect<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, Vec<String>)> {
    let outer = COLLECTED.replace(Some(Vec::new()));
    let outcome = work();
    let messages = COLLECTED.replace(outer).unwrap_or_default();
    outcome.map(|value| (value, messages))
}

/// Drawn only on a terminal.
pub fn progress(events: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:40} {pos}/{len} events, {eta} left").expect("the template is valid");
    ProgressBar::new(events as u64).with_style(style).with_finish(ProgressFinish::AndClear)
}

/// As [`progress`], where the number of events may be unknown.
pub fn progress_towards(events: Option<usize>) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {pos} events").expect("the template is valid");
    events.map_or_else(|| ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear), progress)
}

/// Shows a spinner during work of unknown length.
pub fn while_busy<T>(what: &'static str, work: impl FnOnce() -> T) -> T {
    let spinner = ProgressBar::new_spinner().with_message(what).with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(SPINNER_PERIOD);
    work()
}

/// Each stage's time per event, under the clock that measured it.
pub fn stage_times(times: &Times, events: usize) -> String {
    let headings = [
        (Clock::Cpu, "Stages on the CPU, in microseconds of one thread per event"),
        (Clock::Gpu, "On the GPU, in microseconds per event by its timestamps"),
        (Clock::Host, "Host threads that feed the GPU, in microseconds of one thread per event"),
    ];
    let mut text = String::new();
    for (clock, heading) in headings {
        let parts: Vec<_> = times
            .parts
            .iter()
            .filter(|part| part.clock == clock)
            .map(|part| (part.name.as_str(), part.seconds))
            .collect();
        if !parts.is_empty() {
            let total = ("total", parts.iter().map(|(_, seconds)| seconds).sum());
            let _ = writeln!(text, "\n{heading}");
            for (name, seconds) in parts.into_iter().chain([total]) {
                let _ = writeln!(text, "  {name:<36}{:>12.2}", 1e6 * seconds / events.max(1) as f64);
            }
        }
    }
    let has = |clock| times.parts.iter().any(|part| part.clock == clock);
    if has(Clock::Host) && !has(Clock::Gpu) {
        text += "\nThis GPU has no timestamps, so its stages are all within `wait`.\n";
    }
    if times.reruns > 0 {
        let _ = writeln!(text, "\nBatches ran again {} times while the GPU's buffers grew.", times.reruns);
    }
    text
}

pub static THREADS: std::sync::OnceLock<helixa_core::context::Threads> = std::sync::OnceLock::new();

pub fn context() -> &'static helixa_core::context::Context {
    use helixa_core::context::{Context, Messages};
    static CONTEXT: std::sync::OnceLock<Context> = std::sync::OnceLock::new();
    CONTEXT.get_or_init(|| Context {
        messages: Messages::with_listener(|line| message(line)),
        threads: THREADS.get_or_init(Default::default).clone(),
    })
}
