//! What a reconstruction tells its user about events that were limited, failed or empty.

use helixa_core::context::Messages;
use helixa_core::engine::Engine;
use helixa_io::run_json::RunInfo;

/// Where the hits of a reconstruction come from.
#[derive(Clone, Copy, PartialEq)]
pub enum HitSource {
    Input,
    Simulator,
}

/// Warns of all that was limited or failed, and notes the warnings and the device in `info`.
///
/// `explanations` has the stages' wording for each key of `info.counts`.
pub fn conclude(
    info: &mut RunInfo,
    source: HitSource,
    engine: &Engine,
    explanations: &[(&'static str, String)],
    messages: &Messages,
) {
    let (backend, device) = engine.device();
    info.backend = backend.to_owned();
    info.device = device;
    if let Some(first) = info.stopped_events.first() {
        messages.warn(format!(
            "{} of {} events reached a work limit and have no tracks. The first is event {}, and run.json lists them \
             all under `stopped_events`. A warning below names the limit and the setting that raises it.",
            info.stopped_events.len(),
            info.events,
            first.event
        ));
    }
    for (key, count) in &info.counts {
        let explanation = explanations.iter().find(|(known, _)| known == key).map_or("", |(_, text)| text);
        messages.warn(format!("{explanation} ({key}: {count})").trim_start());
    }
    // A user who brings their own seeds or candidates may well bring only a few.
    if let Some(warning) = info.hit_usage.warning_if_low(source == HitSource::Input).filter(|_| info.from.is_none()) {
        messages.warn(warning);
    }
    warn_of_gpu_limits(engine, messages);
    info.warnings = messages.warnings();
}

/// A table that was cut off at the end of a line, or that has lost a part, shows in no other way.
///
/// The input's `run.json` may have `stated` that some events were empty from the start.
pub fn warn_of_empty_events(empty: usize, stated: u64, all: u64, messages: &Messages) {
    if empty as u64 > stated {
        messages.warn(format!(
            "{empty} of {all} events have no hit, and so no tracks. If you expect hits in them, check that the table of \
             hits is complete."
        ));
    }
}

pub fn warn_of_gpu_limits(engine: &Engine, messages: &Messages) {
    if engine.peak_device_bytes() > engine.gpu_budget() {
        let needed = engine.peak_device_bytes().div_ceil(1 << 20);
        messages.warn(format!(
            "single events needed {needed} MiB on the GPU, which is more than `--gpu-memory` allows. They got it, but ran \
             one at a time, which is slow. Raise `--gpu-memory` if the GPU has room."
        ));
    }
    if let Some(bytes) = engine.gpu().and_then(|gpu| gpu.memory_ceiling()) {
        messages.note(format!(
            "The GPU ran out of memory, so the batches were made smaller. No result has changed. To start that way, give \
            `--gpu-memory {}`.",
            (bytes >> 20).max(1)
        ));
    }
    if let events @ 1.. = engine.events_left_to_cpu() {
        messages.warn(format!(
            "the CPU took the events that were too large or too dense for this GPU, {events} in all. Their results are \
             complete, but took longer. If there are many, `--backend cpu` is quicker."
        ));
    }
}
