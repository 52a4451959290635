//! Where the time went, and what is left after each step.

use helixa_core::schedule::Clock;

use crate::evaluate::Study;
use crate::page::{Axis, Bars, Page};
use helixa_io::run_json::RunInfo;

/// In `run` these stages surround the chain's, and `compile` happens once.
const NOT_RECONSTRUCTION: [&str; 3] = ["simulate", "evaluate", "compile"];

/// Each run comes with its label. A stage that only some have gets no bar for the others.
pub fn add_times(page: &mut Page, runs: &[(&str, &RunInfo)]) {
    let clocks = [
        (Clock::Cpu, "cpu", "Stages on the CPU", "Time of one thread per event [ms]"),
        (Clock::Gpu, "gpu", "Stages on the GPU", "Time per event by its timestamps [ms]"),
        (Clock::Host, "host", "Host threads that feed the GPU", "Time of one thread per event [ms]"),
    ];
    if runs.iter().all(|(_, info)| info.times.is_empty()) {
        return;
    }
    page.section("Stage times");
    page.paragraph(
        "Measured once, during the reconstruction, with no warm-up. The command “helixa bench” measures throughput.",
    );
    for (clock, key, title, label) in clocks {
        let mut rows: Vec<(String, Vec<f64>)> = Vec::new();
        for (column, (_, info)) in runs.iter().enumerate() {
            for time in info
                .times
                .iter()
                .filter(|time| time.clock == clock && !NOT_RECONSTRUCTION.contains(&time.name.as_str()))
            {
                let row = rows.iter().position(|(name, _)| *name == time.name).unwrap_or_else(|| {
                    rows.push((time.name.clone(), vec![f64::NAN; runs.len()]));
                    rows.len() - 1
                });
                rows[row].1[column] = 1000.0 * time.seconds / info.events.max(1) as f64;
            }
        }
        if rows.is_empty() {
            continue;
        }
        let total =
            |column: usize| rows.iter().map(|(_, own)| own[column]).filter(|own| own.is_finite()).reduce(|a, b| a + b);
        rows.push(("total".to_owned(), (0..runs.len()).map(|column| total(column).unwrap_or(f64::NAN)).collect()));
        let mut bars = Bars::new(&format!("stage_times_{key}"), title, Axis::linear(label), rows);
        bars.legend = runs.iter().map(|(label, _)| (*label).to_owned()).collect();
        bars.notes =
            runs.iter().map(|(_, info)| format!("{} on {}", super::count_events(info.events), info.device)).collect();
        bars.notes.dedup();
        page.bars(&bars);
    }
}

/// The particles after each demand of the selection, and those found.
pub(super) fn selection_flow(study: &Study, sample: &str) -> Bars {
    let steps = study.criteria.demands().into_iter().zip(study.selection_flow);
    let steps =
        steps.filter_map(|(demand, left)| Some((demand?, left))).chain([("found".to_owned(), study.efficiency.part)]);
    let rows = steps.map(|(name, left)| (name, vec![left as f64]));
    Bars {
        notes: vec![sample.to_owned()],
        ..Bars::new("selection_flow", "Selection of particles", Axis::linear("Particles left"), rows)
    }
}
