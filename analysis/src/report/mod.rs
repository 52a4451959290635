//! The page that `run` and `evaluate` write, and the plots that `compare` overlays.

mod cut_flow;
mod overlay;
mod provenance;
mod rates;
mod replay;
mod stages;
mod vertices;
mod widths;

pub use self::cut_flow::CutFlow;
pub use self::overlay::Overlay;
pub use self::provenance::{add_criteria, add_settings};
pub use self::replay::{HitFiles, Replay, sample_of};
pub use self::stages::add_times;
use crate::evaluate::{Evaluation, Share};
use crate::page::{Card, Page};
use crate::settings_text::abridged_info;
use helixa_io::run_json::RunInfo;

/// What a report is about.
pub struct Subject<'a> {
    /// Such as the folder's name.
    pub name: String,
    pub evaluation: &'a Evaluation,
    pub reconstruction: Option<&'a RunInfo>,
    pub simulation: Option<&'a RunInfo>,
    /// Or why there is none.
    pub cut_flow: Result<CutFlow, String>,
}

fn count_events(count: u64) -> String {
    format!("{count} event{}", if count == 1 { "" } else { "s" })
}

/// Such as `cms-pixel, pile-up 50, 100 events`.
pub fn describe_sample(events: u64, reconstruction: Option<&RunInfo>, simulation: Option<&RunInfo>) -> String {
    let detector = reconstruction.or(simulation).and_then(|info| info.detector.get("name")?.as_str());
    let pile_up = simulation.and_then(|info| info.settings.get("collisions")?.get("pileup")?.as_float());
    let parts = [
        detector.map(str::to_owned),
        pile_up.filter(|&mean| mean > 0.0).map(|mean| format!("pile-up {mean}")),
        Some(count_events(events)),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn card(label: &str, share: Share, of: &str) -> Card {
    let value = share.percent().map_or("-".to_owned(), |value| format!("{value:.2} %"));
    let interval = share.interval().map_or(String::new(), |[low, high]| format!("[{low:.2}, {high:.2}]; "));
    Card { label: label.to_owned(), value, detail: format!("{interval}{} of {} {of}", share.part, share.whole) }
}

impl Subject<'_> {
    pub fn page(&self) -> Page {
        let Evaluation { report, study } = self.evaluation;
        let sample = describe_sample(study.events, self.reconstruction, self.simulation);
        let overlay = Overlay { studies: vec![("", study)], sample: sample.clone() };
        let made = self
            .reconstruction
            .map(|info| format!("; reconstructed by helixa {} on {}", info.program_version, info.device));
        let seed = self.simulation.and_then(|info| info.seed).map(|seed| format!(" of seed {seed}"));
        let from = self.reconstruction.and_then(|info| info.from.as_ref()).map(|from| format!(", from {from}"));
        let subtitle = sample.clone() + &[seed, made, from].map(Option::unwrap_or_default).concat();
        let mut page = Page::new(format!("Tracking report: {}", self.name), subtitle);

        let nouns = format!("{}s", overlay.noun());
        page.cards(&[
            card("Efficiency", study.efficiency, "selected particles"),
            card("Fake rate", study.fakes, &nouns),
            card("Duplicate rate", study.duplicates, &nouns),
        ]);
        page.data("efficiency", study.efficiency.percent()).data("fake", study.fakes.percent());
        page.data("duplicate", study.duplicates.percent());
        self.reconstruction.into_iter().for_each(|info| add_warnings(&mut page, "", info));
        report.notes().iter().for_each(|note| _ = page.warning(note));
        overlay.add_to(&mut page);

        page.section("Cut flow").bars(&stages::selection_flow(study, &sample));
        match &self.cut_flow {
            Ok(cut_flow) => cut_flow.add_to(&mut page),
            Err(reason) => _ = page.paragraph(&format!("The stages and their cuts are not shown: {reason}.")),
        }
        self.reconstruction.into_iter().for_each(|info| add_times(&mut page, &[("", info)]));
        page.section("All figures").paragraph("Each has its own fixed rule. Shares are in percent.");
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

/// What was limited or failed. `whose` is empty, or a label with its colon.
pub fn add_warnings(page: &mut Page, whose: &str, info: &RunInfo) {
    if !info.stopped_events.is_empty() {
        let count = info.stopped_events.len();
        page.warning(&format!("{whose}{count} events stopped at a work limit. Their particles count as missed."));
    }
    for (name, count) in &info.counts {
        page.warning(&format!("{whose}{name}: {count}"));
    }
}
