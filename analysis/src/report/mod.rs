//! The page that `run` and `evaluate` write, and the plots that `compare` overlays.

mod cut_flow;
mod expected;
mod histograms;
mod hits;
mod overlay;
mod provenance;
mod rates;
mod replay;
mod stages;
mod vertices;
mod widths;

use helixa_io::run_json::RunInfo;

pub use self::cut_flow::CutFlow;
pub use self::histograms::{Histogram, histograms};
pub use self::overlay::Overlay;
pub use self::provenance::{add_criteria, add_settings};
pub use self::replay::{HitFiles, Replay, Sample, clustered, sample_of};
pub use self::stages::add_times;
use crate::evaluate::{Evaluation, Share};
use crate::page::{Card, Page, count_of};
use crate::settings_text::abridged_info;

/// What a report is about.
pub struct Subject<'a> {
    /// The name in the title, such as the folder's.
    pub name: String,
    pub evaluation: &'a Evaluation,
    pub reconstruction: Option<&'a RunInfo>,
    pub simulation: Option<&'a RunInfo>,
    /// The cut flow, or why there is none.
    pub cut_flow: Result<CutFlow, String>,
}

/// Describes the events in a few words, such as `cms-pixel, pile-up 50, 100 events`.
pub fn describe_sample(events: u64, reconstruction: Option<&RunInfo>, simulation: Option<&RunInfo>) -> String {
    let detector = reconstruction.or(simulation).and_then(|info| info.detector.get("name")?.as_str());
    let pile_up = simulation.and_then(|info| info.settings.get("collisions")?.get("pileup")?.as_float());
    let parts = [
        detector.map(str::to_owned),
        pile_up.filter(|&mean| mean > 0.0).map(|mean| format!("pile-up {mean}")),
        Some(count_of(events, "event")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn card(label: &str, share: Share, of: &str) -> Card {
    let value = share.percent().map_or("-".to_owned(), |value| format!("{value:.2} %"));
    let interval = share.interval().map_or(String::new(), |[low, high]| format!("[{low:.2}, {high:.2}]; "));
    Card { label: label.to_owned(), value, detail: format!("{interval}{} of {} {of}", share.part, share.whole) }
}

impl Subject<'_> {
    /// Says which events these are, and what reconstructed them.
    fn subtitle(&self, sample: &str) -> String {
        let mut text = sample.to_owned();
        if let Some(seed) = self.simulation.and_then(|info| info.seed) {
            text += &format!(" with random seed {seed}");
        }
        if let Some(info) = self.reconstruction {
            text += &format!("; reconstructed by helixa {} on {}", info.program_version, info.device);
            text.extend(info.from.as_ref().map(|given| format!(", starting from {given}")));
        }
        text
    }

    pub fn page(&self) -> Page {
        let Evaluation { report, study } = self.evaluation;
        let sample = describe_sample(study.events, self.reconstruction, self.simulation);
        let expected = self.cut_flow.as_ref().ok().and_then(|cut_flow| cut_flow.expected.as_ref());
        let overlay = Overlay { studies: vec![("", study)], sample: sample.clone(), expected };
        let mut page = Page::new(format!("Tracking report: {}", self.name), self.subtitle(&sample));

        // They come before the figures, which they may well explain.
        if let Some(info) = self.reconstruction {
            add_warnings(&mut page, "", info);
        }
        let nouns = format!("{}s", overlay.noun());
        page.cards(&[
            card("Efficiency", study.efficiency, "selected particles"),
            card("Fake rate", study.fakes, &nouns),
            card("Duplicate rate", study.duplicates, &nouns),
        ]);
        page.data("efficiency", study.efficiency.percent()).data("fake", study.fakes.percent());
        page.data("duplicate", study.duplicates.percent());
        for note in report.notes() {
            page.warning(&note);
        }
        overlay.add_to(&mut page);
        self.cut_flow.iter().for_each(|sample| sample.add_layers(&mut page));

        page.section("Cut flow").bars(&stages::selection_flow(study, &sample));
        match &self.cut_flow {
            Ok(cut_flow) => cut_flow.add_to(&mut page, study.events),
            Err(reason) => _ = page.paragraph(&format!("The stages and their cuts are not shown: {reason}.")),
        }
        if let Some(info) = self.reconstruction {
            add_times(&mut page, &[("", info)]);
        }
        page.section("All figures").paragraph(
            "These are the figures that “helixa evaluate” prints. Each table states its selection and matching rule. \
            Rates are in percent, and “from” and “to” are the ends of the 68 % interval.",
        );
        provenance::add_figures(&mut page, report);
        add_criteria(page.section("Definitions"), &study.criteria);
        if self.reconstruction.or(self.simulation).is_some() {
            add_settings(page.section("Settings"), "", self.reconstruction, self.simulation);
        }
        page.data("reconstruction", self.reconstruction.map(abridged_info));
        page.data("simulation", self.simulation.map(abridged_info));
        page
    }
}

/// Repeats the reconstruction's warnings. `prefix` is empty, or a label with its colon.
pub fn add_warnings(page: &mut Page, prefix: &str, info: &RunInfo) {
    let is_of_count =
        |warning: &str| info.counts.iter().any(|(key, count)| warning.contains(&format!("{key}: {count}")));
    for warning in info.warnings.iter().filter(|warning| !is_of_count(warning) && !warning.contains("`stopped_events`"))
    {
        page.warning(&format!("{prefix}{warning}"));
    }
    if !info.stopped_events.is_empty() {
        page.warning(&format!(
            "{prefix}{} of {} events reached a work limit and have no tracks, so all their particles count as missed. \
            run.json lists them under “stopped_events”.",
            info.stopped_events.len(),
            info.events
        ));
    }
    for (key, count) in &info.counts {
        let counted = format!("{key}: {count}");
        // The run.json of an earlier version may have the count without a warning that explains it.
        match info.warnings.iter().find(|warning| warning.contains(&counted)) {
            Some(warning) => page.warning(&format!("{prefix}{warning}")),
            None => page.warning(&format!("{prefix}The reconstruction reached a limit or a step failed ({counted}).")),
        };
    }
}
