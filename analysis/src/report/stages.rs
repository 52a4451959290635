//! Where the time went, and what is left after each step.

use helixa_core::schedule::Clock;
use helixa_io::run_json::RunInfo;

use crate::evaluate::Study;
use crate::page::{Axis, Bars, Page, count_of};

/// In `run` these stages surround the chain's, and `compile` happens once.
const NOT_RECONSTRUCTION: [&str; 3] = ["simulate", "evaluate", "compile"];

/// Adds a bar chart of the stages' times for each clock. Each run comes with its label.
pub fn add_times(page: &mut Page, runs: &[(&str, &RunInfo)]) {
    let clocks = [
        (Clock::Cpu, "cpu", "Stages on the CPU", "Wall time of one thread per event [ms]"),
        (Clock::Gpu, "gpu", "Stages on the GPU", "GPU time per event [ms]"),
        (Clock::Host, "host", "Host threads that feed the GPU", "Wall time of one thread per event [ms]"),
    ];
    if runs.iter().all(|(_, info)| info.times.is_empty()) {
        return;
    }
    page.section("Stage times");
    page.paragraph(
        "These times were taken during the reconstruction itself, without a warm-up. For a throughput to quote, use \
        the command “helixa bench”.",
    );
    for (clock, key, title, label) in clocks {
        let mut rows = milliseconds_per_event(runs, clock);
        if rows.is_empty() {
            continue;
        }
        let total = |run: usize| {
            let measured = rows.iter().map(|(_, times)| times[run]).filter(|time| time.is_finite());
            measured.reduce(|a, b| a + b).unwrap_or(f64::NAN)
        };
        rows.push(("total".to_owned(), (0..runs.len()).map(total).collect()));
        let mut bars = Bars::new(&format!("stage_times_{key}"), title, Axis::linear(label), rows);
        bars.legend = runs.iter().map(|(label, _)| (*label).to_owned()).collect();
        bars.notes =
            runs.iter().map(|(_, info)| format!("{} on {}", count_of(info.events, "event"), info.device)).collect();
        bars.notes.dedup();
        page.bars(&bars);
    }
}

/// Returns each stage with its time in every run. The time is NaN in a run that lacks the stage.
fn milliseconds_per_event(runs: &[(&str, &RunInfo)], clock: Clock) -> Vec<(String, Vec<f64>)> {
    let mut rows: Vec<(String, Vec<f64>)> = Vec::new();
    for (run, (_, info)) in runs.iter().enumerate() {
        for time in &info.times {
            if time.clock != clock || NOT_RECONSTRUCTION.contains(&time.name.as_str()) {
                continue;
            }
            let (_, times) = match rows.iter().position(|(name, _)| *name == time.name) {
                Some(row) => &mut rows[row],
                None => rows.push_mut((time.name.clone(), vec![f64::NAN; runs.len()])),
            };
            times[run] = 1000.0 * time.seconds / info.events.max(1) as f64;
        }
    }
    rows
}

/// Charts the particles that are left after each cut of the selection, and those of them that are found.
pub(super) fn selection_flow(study: &Study, sample: &str) -> Bars {
    let cuts = study.criteria.demands().into_iter().zip(study.selection_flow());
    let applied = cuts.filter_map(|(cut, left)| Some((cut?, left)));
    let steps = applied.chain([("found".to_owned(), study.efficiency.part)]);
    let rows = steps.map(|(name, left)| (name, vec![left as f64]));
    Bars {
        notes: vec![sample.to_owned()],
        ..Bars::new("selection_flow", "Selection of particles", Axis::linear("Particles left"), rows)
    }
}
